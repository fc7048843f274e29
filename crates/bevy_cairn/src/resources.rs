//! Adds the public resources of physics, which a game can remove because it can name their types.
//!
//! [`init`] runs when the plugin is built and whenever physics runs, so a resource that is removed
//! comes back with its default. Until then the systems that need it are skipped, because they take
//! it through Bevy's `If`.

use bevy::prelude::*;

use crate::budget::{PhysicsBudget, PhysicsClock, PhysicsOverload};
use crate::config::{
    DefaultFriction, DefaultRestitution, Gravity, SolverConfig, SubWorld, SubstepCount,
    TimeToSleep, WorldSolverConfig,
};
use crate::contact::{CollisionEnd, CollisionImpact, CollisionStart};
use crate::error::PhysicsError;
use crate::joint::JointBroken;
use crate::stats::{SolverStats, WorldStats};
use crate::time::{Physics, WorldTime};
use crate::worlds::Worlds;

/// Adds each public resource of physics that is missing, with its default.
pub(crate) fn init(world: &mut World) {
    macro_rules! init {
        ($($resource:ty),*) => { $(
            // `init_resource` would also register the type, each time that physics runs.
            if !world.contains_resource::<$resource>() {
                world.init_resource::<$resource>();
            }
        )* };
    }
    init!(Gravity, SubstepCount, TimeToSleep, SolverConfig, DefaultFriction, DefaultRestitution);
    init!(PhysicsBudget, PhysicsClock, SolverStats, Time<Physics>);
    init!(Messages<PhysicsError>, Messages<PhysicsOverload>, Messages<JointBroken>);
    init!(Messages<CollisionStart>, Messages<CollisionEnd>, Messages<CollisionImpact>);

    // A sub-world has components in place of some of those resources.
    for entity in Vec::from_iter(world.resource::<Worlds>().states.subs.keys().copied()) {
        if let Ok(mut entity) = world.get_entity_mut(entity)
            && entity.contains::<SubWorld>()
            && entity.get_components::<(&WorldSolverConfig, &WorldTime, &WorldStats)>().is_err()
        {
            entity.insert_if_new(<(WorldSolverConfig, WorldTime, WorldStats)>::default());
        }
    }
}
