//! Builds the collider of each `ColliderConstructor`, off the main thread if that is slow. Equal
//! meshes with equal constructors share one shape.
//!
//! [`poll_builds`] runs in `PreUpdate` and before each run of physics. It reads mesh assets,
//! replaces each finished constructor by a `Collider`, and triggers [`ColliderConstructorReady`]. A
//! failed build gives a `Collider` that holds the error, and no event.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::task::Poll;

use bevy::ecs::entity::EntityHashMap;
use bevy::ecs::system::SystemParam;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use bevy::tasks::futures::check_ready;
use bevy::tasks::{AsyncComputeTaskPool, Task};
use cairn_physics::Error;

use super::{ColliderConstructor, ColliderConstructorReady, Triangles};
use crate::collider::Collider;

/// The builds that are running, and the finished ones whose shapes can still be shared.
#[derive(Resource, Default)]
pub(crate) struct ColliderBuilds {
    all: HashMap<BuildKey, Build>,
    /// The build that each entity with a constructor waits for.
    waiting: EntityHashMap<BuildKey>,
}

/// Identifies a build. Entities with the same key share one shape.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum BuildKey {
    /// A hash of the mesh and the constructor.
    Shared(u64),
    /// A constructor that needs no mesh, whose shape is not shared.
    Own(Entity),
}

enum Build {
    Running(Task<Collider>),
    Done(Collider),
}

impl ColliderBuilds {
    /// Whether no build is running, or kept for sharing.
    pub(super) fn is_idle(&self) -> bool {
        self.all.is_empty()
    }
}

impl Build {
    /// Builds the collider at once if that is quick or there is no task pool, and else in a task.
    fn start(constructor: ColliderConstructor, mesh: Arc<Triangles>) -> Self {
        match AsyncComputeTaskPool::try_get().filter(|_| !constructor.is_quick(&mesh)) {
            Some(pool) => Self::Running(pool.spawn(async move { constructor.build(&mesh, 0) })),
            None => Self::Done(constructor.build(&mesh, 0)),
        }
    }

    /// The collider, if the build has finished.
    fn result(&mut self) -> Option<Collider> {
        match self {
            Self::Running(task) => {
                check_ready(task).inspect(|collider| *self = Self::Done(collider.clone()))
            }
            Self::Done(collider) => Some(collider.clone()),
        }
    }
}

/// A mesh's triangles and a hash of them, or why they cannot be read.
type Source = Result<(Arc<Triangles>, u64), Error>;

#[cfg(feature = "collider-from-mesh")]
#[derive(SystemParam)]
pub(super) struct Meshes<'w, 's> {
    handles: Query<'w, 's, &'static Mesh3d>,
    assets: Option<Res<'w, Assets<Mesh>>>,
    server: Option<Res<'w, AssetServer>>,
    /// The meshes that this run of [`poll_builds`] has read.
    read: Local<'s, HashMap<AssetId<Mesh>, Source>>,
}

#[cfg(feature = "collider-from-mesh")]
impl Meshes<'_, '_> {
    /// The triangles of an entity's mesh. The result is pending until the entity has a loaded mesh.
    fn of(&mut self, entity: Entity) -> Poll<Source> {
        let Ok(Mesh3d(handle)) = self.handles.get(entity) else { return Poll::Pending };
        let Some(mesh) = self.assets.as_ref().and_then(|assets| assets.get(handle)) else {
            return load_error(self.server.as_deref(), handle.id().untyped(), "the mesh").map(Err);
        };
        let read = || {
            let (source, mut hasher) = (Triangles::of(mesh)?, DefaultHasher::new());
            source.triangles.hash(&mut hasher);
            source
                .vertices
                .iter()
                .for_each(|vertex| vertex.to_array().map(f32::to_bits).hash(&mut hasher));
            Ok((Arc::new(source), hasher.finish()))
        };
        Poll::Ready(self.read.entry(handle.id()).or_insert_with(read).clone())
    }

    fn clear_cache(&mut self) {
        self.read.clear();
    }
}

#[cfg(not(feature = "collider-from-mesh"))]
#[derive(SystemParam)]
pub(super) struct Meshes;

#[cfg(not(feature = "collider-from-mesh"))]
impl Meshes {
    fn of(&mut self, _: Entity) -> Poll<Source> {
        Poll::Ready(Err(Error::invalid("the feature `collider-from-mesh`", "off", "on")))
    }

    fn clear_cache(&mut self) {}
}

/// The error for a missing asset. The result is pending while the asset may still load.
#[cfg(any(feature = "collider-from-mesh", feature = "bevy_scene"))]
pub(super) fn load_error(
    server: Option<&AssetServer>,
    id: bevy::asset::UntypedAssetId,
    field: &'static str,
) -> Poll<Error> {
    use bevy::asset::LoadState;
    match server.and_then(|server| server.get_load_state(id)) {
        Some(LoadState::Failed(cause)) => {
            Poll::Ready(Error::invalid(field, format_args!("missing ({cause})"), "loaded"))
        }
        Some(_) => Poll::Pending,
        None => Poll::Ready(Error::invalid(field, "missing", "loaded or loading")),
    }
}

/// Drops the builds that nothing needs, starts those of new constructors, and hands out the
/// finished ones.
pub(super) fn poll_builds(
    constructors: Query<(Entity, Ref<ColliderConstructor>)>,
    mut builds: ResMut<ColliderBuilds>,
    mut meshes: Meshes,
    mut commands: Commands,
) {
    let ColliderBuilds { all, waiting } = &mut *builds;
    waiting.retain(|&entity, _| {
        constructors.get(entity).is_ok_and(|(_, constructor)| !constructor.is_changed())
    });
    let awaited: bevy::platform::collections::HashSet<_> = waiting.values().copied().collect();
    all.retain(|key, build| {
        // A finished shape is kept for sharing while something besides this cache holds it.
        let in_use = matches!((key, build), (BuildKey::Shared(_), Build::Done(Collider(Ok(shape)))) if !shape.is_unique());
        in_use || awaited.contains(key)
    });

    for (entity, constructor) in &constructors {
        let mut start = || {
            let (mesh, key) = match constructor.requires_mesh() {
                false => (Arc::default(), BuildKey::Own(entity)),
                true => {
                    let ((mesh, digest), mut hasher) =
                        (std::task::ready!(meshes.of(entity))?, DefaultHasher::new());
                    (digest, format!("{:?}", *constructor)).hash(&mut hasher);
                    (mesh, BuildKey::Shared(hasher.finish()))
                }
            };
            all.entry(key).or_insert_with(|| Build::start((*constructor).clone(), mesh));
            Poll::Ready(Ok(key))
        };
        let collider =
            match waiting.get(&entity).map_or_else(&mut start, |&key| Poll::Ready(Ok(key))) {
                Poll::Pending => None,
                Poll::Ready(Err(cause)) => Some(Collider(Err(cause))),
                Poll::Ready(Ok(key)) => {
                    waiting.insert(entity, key);
                    all.get_mut(&key).and_then(Build::result)
                }
            };
        if let Some(collider) = collider {
            waiting.remove(&entity);
            let is_valid = collider.0.is_ok();
            commands.entity(entity).try_insert(collider).try_remove::<ColliderConstructor>();
            if is_valid {
                commands.trigger(ColliderConstructorReady { entity });
            }
        }
    }
    meshes.clear_cache();
}
