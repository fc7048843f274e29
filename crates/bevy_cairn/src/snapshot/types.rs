//! The list of components and resources that snapshots hold, to which a game adds by
//! [`SnapshotApp`]. It copies their values from the world into columns, and writes them back.
//!
//! A *column* is the values of one type in a snapshot, with a *row* for each entity. A restore
//! sets, inserts and removes only values of the listed types, with any components that those
//! require. It skips a value whose change *tick* shows that it has not changed since the snapshot.

use std::any::TypeId;

use bevy::ecs::change_detection::Tick;
use bevy::ecs::component::{ComponentId, Mutable};
use bevy::ecs::entity::EntityHashSet;
use bevy::prelude::*;
use bevy::reflect::GetTypeRegistration;

use super::columns::{Column, ComponentValues, ResourceValues, Values};
use super::entity_map::EntityMap;
use super::records::Tracked;
use super::worlds::Scope;
use crate::body::{BodyLink, Loads};
use crate::query::{RayCaster, ShapeCaster};
use crate::sync::LastScan;
use crate::worlds::{InWorld, Worlds};

/// Methods on `App` that add your own components and resources to what a
/// [`PhysicsSnapshot`](crate::PhysicsSnapshot) holds.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// #[derive(Component, Clone, Reflect)]
/// struct Fuel(f32);
///
/// App::new().add_plugins(PhysicsPlugins::default()).snapshot_component::<Fuel>();
/// ```
///
/// A stored snapshot identifies each type by its name without the path, so that name must be unique
/// and must not change.
pub trait SnapshotApp: sealed::Sealed {
    /// Makes snapshots hold this component on bodies, colliders, joints and entities with
    /// [`InSnapshots`](crate::InSnapshots). Fields marked `#[entities]` follow entities that are
    /// respawned. Writes that bypass change detection may be missed.
    fn snapshot_component<C>(&mut self) -> &mut Self
    where
        C: Component<Mutability = Mutable> + Clone + FromReflect + TypePath + GetTypeRegistration;

    /// Makes snapshots hold this resource whenever it exists.
    fn snapshot_resource<R>(&mut self) -> &mut Self
    where
        R: Resource + Clone + FromReflect + TypePath + GetTypeRegistration;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for bevy::app::App {}
}

impl SnapshotApp for App {
    fn snapshot_component<C>(&mut self) -> &mut Self
    where
        C: Component<Mutability = Mutable> + Clone + FromReflect + TypePath + GetTypeRegistration,
    {
        let world = self.register_type::<C>().world_mut();
        let snapshot_type = SnapshotType {
            id: TypeId::of::<C>(),
            name: C::short_type_path(),
            component: Some(world.register_component::<C>()),
            new_values: || Box::new(ComponentValues::<C>(Vec::new())),
        };
        SnapshotTypes::add(world, snapshot_type);
        self
    }

    fn snapshot_resource<R>(&mut self) -> &mut Self
    where
        R: Resource + Clone + FromReflect + TypePath + GetTypeRegistration,
    {
        let snapshot_type = SnapshotType {
            id: TypeId::of::<R>(),
            name: R::short_type_path(),
            component: None,
            new_values: || Box::new(ResourceValues::<R>(Vec::new())),
        };
        SnapshotTypes::add(self.register_type::<R>().world_mut(), snapshot_type);
        self
    }
}

/// One component or resource that snapshots hold.
pub(super) struct SnapshotType {
    pub id: TypeId,
    /// The type's name without its path.
    name: &'static str,
    /// `None` for a resource.
    component: Option<ComponentId>,
    /// Creates an empty list for values of this type.
    new_values: fn() -> Box<dyn Values>,
}

impl SnapshotType {
    pub fn empty_column(&self) -> Column {
        let values = (self.new_values)();
        Column { name: self.name, entities: Vec::new(), ticks: Vec::new(), values }
    }

    /// Whether physics writes this type without marking it as changed, so that its ticks tell
    /// nothing.
    fn bypasses_change_detection(&self) -> bool {
        [
            TypeId::of::<BodyLink>(),
            TypeId::of::<Loads>(),
            TypeId::of::<RayCaster>(),
            TypeId::of::<ShapeCaster>(),
        ]
        .contains(&self.id)
    }
}

/// Every type that snapshots hold.
#[derive(Resource)]
pub(super) struct SnapshotTypes {
    /// The types, in the order in which they are restored.
    types: Vec<SnapshotType>,
    /// Matches the *tracked* entities, whose components snapshots hold: bodies, colliders, joints,
    /// entities with `InSnapshots`, and scenes that wait for colliders.
    tracked: QueryState<(), Tracked>,
}

impl FromWorld for SnapshotTypes {
    fn from_world(world: &mut World) -> Self {
        Self { types: Vec::new(), tracked: QueryState::new(world) }
    }
}

impl SnapshotTypes {
    fn add(world: &mut World, new: SnapshotType) {
        let mut all = world.get_resource_or_init::<Self>();
        match all.find(new.name) {
            None => all.types.push(new),
            Some(known) if known.id == new.id => {}
            Some(_) => error!("snapshots already hold another type named {}", new.name),
        }
    }

    pub fn find(&self, name: &str) -> Option<&SnapshotType> {
        self.types.iter().find(|it| it.name == name)
    }

    /// A column for each type of which `scope` has any value. Resources belong to the default world.
    pub fn capture(&mut self, world: &World, scope: Scope) -> Vec<Column> {
        self.tracked.update_archetypes(world);
        let (mut archetypes, homes) = (Vec::new(), &world.resource::<Worlds>().homes);
        for archetype in self.tracked.matched_archetypes().map(|id| &world.archetypes()[id]) {
            let all = archetype.entities().iter().map(|it| it.id());
            let entities = all.filter(|&it| scope.has_entity(it, homes));
            let entities: Vec<_> = entities.map(|it| world.entity(it)).collect();
            archetypes.extend((!entities.is_empty()).then_some((archetype, entities)));
        }

        let (last_scan, now) = (world.resource::<LastScan>().0, world.read_change_tick());
        let mut columns = Vec::new();
        for snapshot_type in &self.types {
            let mut column = snapshot_type.empty_column();
            if let Some(component) = snapshot_type.component {
                for (_, entities) in archetypes.iter().filter(|(it, _)| it.contains(component)) {
                    column.entities.extend(entities.iter().map(EntityRef::id));
                    column.values.read(world, entities, &mut column.ticks);
                }
            } else if scope.has(InWorld::Default) {
                column.values.read(world, &[], &mut column.ticks);
                column.entities.resize(column.ticks.len(), Entity::PLACEHOLDER);
            }
            // A row without a tick is always restored. It loses its tick if that is unreliable, or if
            // physics, which last looked for changes at `last_scan`, has not yet seen the change.
            let ignores_ticks = snapshot_type.bypasses_change_detection();
            for tick in &mut column.ticks {
                tick.take_if(|tick| ignores_ticks || tick.is_newer_than(last_scan, now));
            }
            columns.extend((!column.entities.is_empty()).then_some(column));
        }
        columns
    }

    /// Writes the columns to the world. A tracked entity loses each component for which it has no
    /// row, unless it is one of the `unmatched` entities, which the snapshot does not hold. For a
    /// snapshot of one world, `members` are its tracked entities, and no others are looked at.
    pub fn restore(
        &mut self,
        world: &mut World,
        columns: &[Column],
        map: &EntityMap,
        unmatched: &[Entity],
        members: Option<&[Entity]>,
    ) {
        let mut present = Vec::new();
        for snapshot_type in &self.types {
            let column = columns.iter().find(|column| column.name == snapshot_type.name);
            let entities = column.map_or(&[][..], |column| &column.entities);

            // Restoring an earlier type may have inserted this one as a required component, so its
            // entities are listed only now.
            present.clear();
            match (snapshot_type.component, members) {
                (Some(component), Some(members)) => {
                    let members = members.iter().filter_map(|&it| world.get_entity(it).ok());
                    present
                        .extend(members.filter(|it| it.contains_id(component)).map(|it| it.id()));
                }
                (Some(component), None) => {
                    self.tracked.update_archetypes(world);
                    let all = self.tracked.matched_archetypes().map(|id| &world.archetypes()[id]);
                    for archetype in all.filter(|it| it.contains(component)) {
                        present.extend(archetype.entities().iter().map(|it| it.id()));
                    }
                }
                (None, _) => {}
            }
            // Usually the same entities have the component in the same order, and most are
            // unchanged. Only the rows before the first difference in that order may be skipped, and
            // only if their change tick is still the captured one.
            let is_in_order = |&(a, b): &(&Entity, &Entity)| a == b && map.is_identity();
            let in_order = present.iter().zip(entities).take_while(is_in_order).count();
            if let Some(component) = snapshot_type.component
                && in_order < present.len()
            {
                let mapped = entities.iter().map(|&entity| map.get(entity));
                let keep: EntityHashSet = mapped.chain(unmatched.iter().copied()).collect();
                for &entity in present.iter().filter(|entity| !keep.contains(*entity)) {
                    _ = world.get_entity_mut(entity).map(|mut it| _ = it.remove_by_id(component));
                }
            }

            let Some(column) = column else { continue };
            for (row, (&entity, &tick)) in entities.iter().zip(&column.ticks).enumerate() {
                let last_changed = || {
                    let entity = world.get_entity(entity).ok()?;
                    Some(entity.get_change_ticks_by_id(snapshot_type.component?)?.changed)
                };
                if row >= in_order || tick.is_none() || tick != last_changed() {
                    column.values.write(row, world, map.get(entity), map);
                }
            }
        }
    }

    /// Removes the components of these types that an entity has gained after `tick`, but for its
    /// `Transform`.
    pub fn remove_newer(&self, entity: &mut EntityWorldMut, tick: Tick) {
        let types = self.types.iter().filter(|it| it.id != TypeId::of::<Transform>());
        for component in types.filter_map(|it| it.component) {
            let now = entity.world().read_change_tick();
            let ticks = entity.get_change_ticks_by_id(component);
            if ticks.is_some_and(|ticks| ticks.added.is_newer_than(tick, now)) {
                entity.remove_by_id(component);
            }
        }
    }
}
