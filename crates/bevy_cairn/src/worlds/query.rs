//! Tells a game's systems which world an entity is in, and whether that world is taking a step.

use std::time::Duration;

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;

use super::{InWorld, Worlds};

/// A system parameter for games with several physics worlds.
///
/// The [`PhysicsSchedule`](crate::PhysicsSchedule) runs once for all the worlds that take a step,
/// and their steps may differ in length. A system there that keeps state should ask for the step of
/// each entity. One that only applies forces need not, since those have no effect on a world that
/// takes no step.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// #[derive(Component)]
/// struct Fuel(f32);
///
/// fn burn(mut tanks: Query<(Entity, &mut Fuel)>, worlds: SubWorlds) {
///     for (entity, mut fuel) in &mut tanks {
///         fuel.0 -= worlds.step_of(entity).unwrap_or_default().as_secs_f32();
///     }
/// }
/// App::new().add_systems(PhysicsSchedule, burn.in_set(PhysicsStepSystems::First));
/// ```
#[derive(SystemParam)]
pub struct SubWorlds<'w> {
    worlds: Res<'w, Worlds>,
}

impl SubWorlds<'_> {
    /// The world that an entity was in when physics last ran. It is `None` if the entity names a
    /// world that does not exist.
    pub fn world_of(&self, entity: Entity) -> Option<InWorld> {
        self.worlds.homes.of(entity)
    }

    /// The length of the step that an entity's world is taking. It is `None` between steps, and
    /// while only other worlds step.
    pub fn step_of(&self, entity: Entity) -> Option<Duration> {
        Some(self.worlds.of(entity)?.step?.delta())
    }

    /// Whether an entity should be left alone, because another world is being
    /// [stepped alone](crate::PhysicsWorld::step_world). Unlike [`step_of`](Self::step_of), this
    /// also serves in the [`PrePhysicsSchedule`](crate::PrePhysicsSchedule).
    pub fn is_frozen(&self, entity: Entity) -> bool {
        self.worlds.is_frozen(entity)
    }
}
