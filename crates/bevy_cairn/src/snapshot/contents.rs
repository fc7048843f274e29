//! What a snapshot holds, and how that is copied from the world. A capture changes no physics
//! state.

use std::time::Duration;

use bevy::ecs::entity::EntityHashMap;
use bevy::prelude::*;

use super::columns::Column;
use super::history::{Origin, RestoreHistory};
use super::records::{EntityRecord, record_entities};
use super::types::SnapshotTypes;
use crate::contact::events::ReportedContacts;
use crate::engine::Engine;
use crate::registry::Registry;
use crate::stats::SolverStats;
use crate::time::Physics;

/// The data of a [`PhysicsSnapshot`](crate::PhysicsSnapshot).
pub(super) struct Contents {
    /// The run of the app that took the snapshot, and its change tick. This is not the floating
    /// origin, which `engine` holds.
    pub origin: Origin,
    pub engine: cairn_physics::World,
    /// The engine's id for each entity.
    pub registry: Registry,
    /// The contacts for which `CollisionStart` has been sent, and `CollisionEnd` has not.
    pub reported: ReportedContacts,
    /// The time on the physics clock, and the count of steps.
    pub elapsed: (Duration, u64),
    /// The entities whose components the snapshot holds, such as bodies, colliders and joints, and
    /// then their other ancestors.
    pub records: Vec<EntityRecord>,
    /// The saved values, in one column for each type of component or resource.
    pub columns: Vec<Column>,
}

impl Contents {
    /// Copies the physics state out of `world`, and advances the world's change tick.
    pub fn capture(world: &mut World) -> Self {
        let records = world.run_system_cached(record_entities).unwrap_or_default();
        let columns =
            world.resource_scope(|world, mut types: Mut<SnapshotTypes>| types.capture(world));
        // Later writes get a newer change tick, so a restore can tell them from captured values.
        let tick = world.increment_change_tick();
        Self {
            origin: world.resource::<RestoreHistory>().origin_at(tick),
            engine: (**world.resource::<Engine>()).clone(),
            registry: world.resource::<Registry>().clone(),
            reported: world.resource::<ReportedContacts>().clone(),
            elapsed: (
                world.get_resource_or_init::<Time<Physics>>().elapsed(),
                world.get_resource_or_init::<SolverStats>().step,
            ),
            records,
            columns,
        }
    }

    /// The value of the component `C` for each entity that has it in the snapshot.
    pub fn values<C: TypePath>(&self) -> EntityHashMap<&C> {
        let mut values = EntityHashMap::new();
        for column in self.columns.iter().filter(|column| column.name == C::short_type_path()) {
            for (row, &entity) in column.entities.iter().enumerate() {
                if let Some(value) = column.values.get(row).try_downcast_ref() {
                    values.insert(entity, value);
                }
            }
        }
        values
    }
}
