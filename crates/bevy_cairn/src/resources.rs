//! The resources that a game can name, and so remove.
//!
//! One that is removed comes back with its default when physics next runs. Until then the systems that need it are
//! skipped, by `If`.

use bevy::prelude::*;

use crate::prelude::*;

/// Adds those that are missing.
pub(crate) fn init(world: &mut World) {
    macro_rules! init {
        ($($resource:ty),*) => { $(world.init_resource::<$resource>();)* };
    }
    init!(Gravity, SubstepCount, TimeToSleep, SolverConfig, DefaultFriction, DefaultRestitution);
    init!(PhysicsBudget, PhysicsClock, SolverStats, Time<Physics>);
    init!(Messages<PhysicsError>, Messages<PhysicsOverload>, Messages<JointBroken>);
    init!(Messages<CollisionStart>, Messages<CollisionEnd>, Messages<CollisionImpact>);
}
