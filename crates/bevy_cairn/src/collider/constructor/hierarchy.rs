//! Gives the descendants of a [`ColliderConstructorHierarchy`] their constructors, collision layers
//! and densities, once its scene has been spawned. When all the colliders are built, it removes
//! that component and triggers [`ColliderConstructorHierarchyReady`]. A scene that fails to load is
//! reported to [`Faults`].
//!
//! The systems run in `PreUpdate` and before each run of physics, around those that build
//! colliders.

use std::task::Poll;

use bevy::ecs::system::SystemParam;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use cairn_physics::Error;

use super::ColliderConstructor;
use crate::collider::{Collider, ColliderDensity, CollisionLayers};
use crate::error::{FaultKind, Faults};

/// Gives colliders to the descendants of its entity, once any scene on that entity has been
/// spawned. The component is removed when all the colliders are built.
///
/// Settings can be given by `Name`. A name may be that of a glTF node, whose settings then apply to
/// the meshes below it, or that of one mesh as Bevy gives it: `mesh.material`. An entity that
/// already has a collider keeps it, unless a constructor is set for its name.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// # fn setup(mut commands: Commands, scene: impl Bundle) {
/// let colliders = ColliderConstructorHierarchy::new(ColliderConstructor::TrimeshFromMesh)
///     .with_constructor_for_name("Boulder", ColliderConstructor::ConvexHullFromMesh)
///     .without_constructor_for_name("Banner");
/// commands
///     .spawn((scene, RigidBody::Static, colliders))
///     .observe(|_: On<ColliderConstructorHierarchyReady>| info!("the level is solid"));
/// # }
/// ```
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct ColliderConstructorHierarchy {
    /// The constructor for entities that `config` does not name.
    pub default_constructor: Option<ColliderConstructor>,
    /// The layers for entities that `config` does not name.
    pub default_layers: CollisionLayers,
    /// The density for entities that `config` does not name.
    pub default_density: ColliderDensity,
    /// The settings for each `Name`. `None` stands for no collider.
    pub config: HashMap<String, Option<ColliderConstructorHierarchyConfig>>,
}

/// The settings for one name, which override the defaults of a [`ColliderConstructorHierarchy`].
#[derive(Clone, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct ColliderConstructorHierarchyConfig {
    /// The constructor of the shape, or `None` to inherit it.
    pub constructor: Option<ColliderConstructor>,
    /// The collision layers, or `None` to inherit them.
    pub layers: Option<CollisionLayers>,
    /// The density, or `None` to inherit it.
    pub density: Option<ColliderDensity>,
}

/// An event that every collider of a [`ColliderConstructorHierarchy`] has been built or refused. It
/// goes to the observers of the root entity. The built colliders all take part in the next step.
#[derive(EntityEvent, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColliderConstructorHierarchyReady {
    /// The root of the hierarchy.
    pub entity: Entity,
}

impl ColliderConstructorHierarchy {
    /// Creates a hierarchy with this constructor, or none, for the entities that are not named.
    pub fn new(default_constructor: impl Into<Option<ColliderConstructor>>) -> Self {
        Self { default_constructor: default_constructor.into(), ..default() }
    }

    /// Sets the layers of the entities that are not named.
    pub fn with_default_layers(self, default_layers: CollisionLayers) -> Self {
        Self { default_layers, ..self }
    }

    /// Sets the density of the entities that are not named.
    pub fn with_default_density(self, density: impl Into<ColliderDensity>) -> Self {
        Self { default_density: density.into(), ..self }
    }

    /// Sets the constructor for a name. A constructor that needs no mesh applies to the named
    /// entity alone, and not to its descendants.
    pub fn with_constructor_for_name(
        mut self,
        name: &str,
        constructor: ColliderConstructor,
    ) -> Self {
        self.named(name).constructor = Some(constructor);
        self
    }

    /// Sets the layers for a name.
    pub fn with_layers_for_name(mut self, name: &str, layers: CollisionLayers) -> Self {
        self.named(name).layers = Some(layers);
        self
    }

    /// Sets the density for a name.
    pub fn with_density_for_name(
        mut self,
        name: &str,
        density: impl Into<ColliderDensity>,
    ) -> Self {
        self.named(name).density = Some(density.into());
        self
    }

    /// Leaves the entities with this name without a collider.
    pub fn without_constructor_for_name(mut self, name: &str) -> Self {
        self.config.insert(name.into(), None);
        self
    }

    fn named(&mut self, name: &str) -> &mut ColliderConstructorHierarchyConfig {
        self.config.entry(name.into()).or_default().get_or_insert_default()
    }
}

/// The descendants that were given constructors which have not been built yet. Snapshots store this
/// type under the name that is given here.
#[derive(Component, Clone, Reflect)]
#[component(clone_behavior = Ignore)]
#[type_path = "bevy_cairn::collider::constructor::hierarchy"]
#[type_name = "HandedDown"]
pub(crate) struct PendingColliders(#[entities] Vec<Entity>);

#[cfg(feature = "collider-from-mesh")]
type HasMesh = With<Mesh3d>;
#[cfg(not(feature = "collider-from-mesh"))]
type HasMesh = ();

#[cfg(feature = "bevy_scene")]
#[derive(SystemParam)]
pub(super) struct Scenes<'w, 's> {
    roots: Query<
        'w,
        's,
        (
            AnyOf<(Ref<'static, WorldAssetRoot>, Ref<'static, DynamicWorldRoot>)>,
            Option<Ref<'static, bevy::world_serialization::WorldInstance>>,
        ),
    >,
    spawner: Option<Res<'w, WorldInstanceSpawner>>,
    server: Option<Res<'w, AssetServer>>,
    ticks: bevy::ecs::system::SystemChangeTick,
}

#[cfg(feature = "bevy_scene")]
impl Scenes<'_, '_> {
    /// Whether the scene on this entity has been spawned. The result is an error if the scene
    /// failed to load, and is ready at once if the entity has no scene.
    fn spawned(&self, entity: Entity) -> Poll<Result<(), Error>> {
        let Ok(((plain, dynamic), instance)) = self.roots.get(entity) else {
            return Poll::Ready(Ok(()));
        };
        // When the entity is given another scene, its instance is that of the old scene until the
        // spawner has seen the change.
        let asked =
            plain.as_ref().map(Ref::last_changed).or(dynamic.as_ref().map(Ref::last_changed));
        let is_stale =
            |made| asked.is_some_and(|asked| asked.is_newer_than(made, self.ticks.this_run()));
        if instance
            .filter(|instance| !is_stale(instance.last_changed()))
            .zip(self.spawner.as_ref())
            .is_some_and(|(instance, spawner)| spawner.instance_is_ready(**instance))
        {
            return Poll::Ready(Ok(()));
        }
        // A scene that was made in code has no load state, and is spawned within the frame.
        let id = plain.map(|root| root.id().untyped()).or(dynamic.map(|root| root.id().untyped()));
        match id.zip(self.server.as_deref()).filter(|&(id, server)| server.is_managed(id)) {
            Some((id, server)) => super::builds::load_error(Some(server), id, "the scene").map(Err),
            None => Poll::Pending,
        }
    }
}

#[cfg(not(feature = "bevy_scene"))]
#[derive(SystemParam)]
pub(super) struct Scenes;

#[cfg(not(feature = "bevy_scene"))]
impl Scenes {
    fn spawned(&self, _: Entity) -> Poll<Result<(), Error>> {
        Poll::Ready(Ok(()))
    }
}

/// Gives each descendant of a new hierarchy the constructor, layers and density that it inherits or
/// is named for.
pub(super) fn assign_constructors(
    roots: Query<(Entity, &ColliderConstructorHierarchy), Without<PendingColliders>>,
    nodes: Query<(Option<&Name>, Option<&Children>, Has<Collider>, Has<ColliderConstructor>)>,
    with_mesh: Query<(), HasMesh>,
    scenes: Scenes,
    mut faults: ResMut<Faults>,
    mut commands: Commands,
) {
    for (root, hierarchy) in &roots {
        let Poll::Ready(spawned) = scenes.spawned(root) else { continue };
        if faults.check(root, FaultKind::Scene, spawned).is_none() {
            continue;
        }
        let defaults = (
            hierarchy.default_constructor.as_ref(),
            hierarchy.default_layers,
            hierarchy.default_density,
        );
        let (mut pending, mut assigned) = (vec![(root, defaults, 0)], Vec::new());
        while let Some((entity, (mut constructor, mut layers, mut density), depth)) = pending.pop()
        {
            let Ok((name, children, has_collider, has_constructor)) = nodes.get(entity) else {
                continue;
            };
            let named = name
                .and_then(|name| hierarchy.config.get(name.as_str()))
                .filter(|_| entity != root);
            // The constructor that is set for this entity's name, as opposed to an inherited one.
            let own = named.and_then(|config| config.as_ref()?.constructor.as_ref());
            match named {
                Some(Some(config)) => {
                    constructor = own.or(constructor).or(hierarchy.default_constructor.as_ref());
                    (layers, density) =
                        (config.layers.unwrap_or(layers), config.density.unwrap_or(density));
                }
                Some(None) => constructor = None,
                None => {}
            }
            let may_assign =
                entity != root && (own.is_some() || !(has_collider || has_constructor));
            if let Some(constructor) = constructor
                .filter(|new| may_assign && (!new.requires_mesh() || with_mesh.contains(entity)))
            {
                commands.entity(entity).try_insert((constructor.clone(), layers, density));
                assigned.push(entity);
            }
            // What the children inherit. A named constructor that needs no mesh is not inherited.
            let below = (
                constructor.filter(|_| own.is_none_or(ColliderConstructor::requires_mesh)),
                layers,
                density,
            );
            let children =
                children.into_iter().flatten().filter(|_| depth < crate::limits::MAX_NESTING);
            pending.extend(children.rev().map(|&child| (child, below, depth + 1)));
        }
        commands.entity(root).try_insert(PendingColliders(assigned));
    }
}

/// Makes a hierarchy that was replaced assign its constructors afresh, even if the colliders of the
/// old one are not built yet.
pub(crate) fn restart_hierarchy(
    insert: On<Insert, ColliderConstructorHierarchy>,
    mut commands: Commands,
) {
    commands.entity(insert.entity).try_remove::<PendingColliders>();
}

/// Removes each hierarchy whose colliders have all been built, and tells its observers.
pub(super) fn trigger_ready(
    mut roots: Query<(Entity, &mut PendingColliders)>,
    unbuilt: Query<(), With<ColliderConstructor>>,
    mut commands: Commands,
) {
    for (entity, mut assigned) in &mut roots {
        assigned.0.retain(|&child| unbuilt.contains(child));
        if assigned.0.is_empty() {
            commands
                .entity(entity)
                .try_remove::<(ColliderConstructorHierarchy, PendingColliders)>();
            commands.trigger(ColliderConstructorHierarchyReady { entity });
        }
    }
}
