//! Schedules the systems of a component that describes the [`CustomConstraints`] of its entity, as
//! a vehicle and a path joint do. It also inserts that component where it is missing, and empties
//! it when its owner is removed.

use bevy::ecs::schedule::IntoScheduleConfigs;
use bevy::ecs::system::ScheduleSystem;
use bevy::prelude::*;

use crate::prelude::*;

/// Runs `describe` before each step. Each entity with `C` has `CustomConstraints` by then, and they
/// are emptied when it loses `C`.
pub(super) fn add_systems<C: Component, M>(
    app: &mut App,
    describe: impl IntoScheduleConfigs<ScheduleSystem, M>,
) {
    // A saved game may have `C` without its `CustomConstraints`.
    let equip = |bare: Query<Entity, (With<C>, Without<CustomConstraints>)>,
                 mut commands: Commands| {
        bare.iter().for_each(|entity| {
            _ = commands.entity(entity).try_insert(CustomConstraints::default())
        });
    };
    let strip = |event: On<Remove, C>, mut owners: Query<&mut CustomConstraints>| {
        if let Ok(mut custom) = owners.get_mut(event.entity) {
            *custom = default();
        }
    };
    let systems =
        (equip, describe).chain().after(PhysicsStepSystems::First).before(PhysicsStepSystems::Sync);
    app.add_systems(PhysicsSchedule, systems).add_observer(strip);
}
