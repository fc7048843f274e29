//! Copies all physics state from the engine and the ECS, and puts it back. This file has the public
//! interface, which also hashes the state and takes a step on demand.
//!
//! [`contents`] takes a snapshot: a list of entities with their hierarchy ([`records`]), and the
//! values ([`columns`]) of each listed component and resource ([`types`]). [`restore`] writes one
//! to the world, once [`matching`] has found its entities there. `file` turns one into bytes and
//! back.

mod builtin;
mod columns;
mod contents;
mod entity_map;
#[cfg(feature = "serialize")]
mod file;
mod history;
mod matching;
mod records;
mod restore;
mod types;

use std::sync::Arc;
use std::time::Duration;

use bevy::ecs::entity::EntityHashMap;
use bevy::prelude::*;
pub(crate) use builtin::register_builtin_types;
use contents::Contents;
pub(crate) use history::RestoreHistory;
pub use types::SnapshotApp;

use crate::InputError;
use crate::engine::Engine;
use crate::error::Faults;

/// A copy of all physics state, including the solver's internal state. Clones of a snapshot share
/// all their data, and shapes are never copied.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// let mut app = App::new();
/// let world = app.add_plugins((MinimalPlugins, PhysicsPlugins::default())).world_mut();
/// let ball = world.spawn((RigidBody::Dynamic, Collider::sphere(0.5))).id();
/// let step = std::time::Duration::from_millis(10);
///
/// let start = world.snapshot_physics();
/// world.step_physics(step);
/// let hash = world.physics_hash();
///
/// world.despawn(ball);
/// let renamed = world.restore_physics(&start);
/// world.step_physics(step);
/// assert!(world.physics_hash() == hash && world.get::<Position>(renamed[&ball]).is_some());
/// ```
#[derive(Clone)]
pub struct PhysicsSnapshot(Arc<Contents>);

impl PhysicsSnapshot {
    /// The value that [`physics_hash`](PhysicsWorld::physics_hash) had when the snapshot was taken.
    pub fn state_hash(&self) -> u64 {
        self.0.engine.state_hash()
    }
}

/// Methods on Bevy's `World` that take and restore snapshots, and step physics by hand. Call them
/// between steps, not from within a step.
pub trait PhysicsWorld: sealed::Sealed {
    /// Takes a snapshot.
    fn snapshot_physics(&mut self) -> PhysicsSnapshot;

    /// Restores a snapshot, in the simulation and in the ECS. No contact events are sent. The
    /// [origin](crate::MoveOrigin) goes back to where it was.
    ///
    /// Bodies, colliders and joints that were spawned after the snapshot are despawned, and older
    /// entities lose the physics components that they have gained. Entities that were despawned are
    /// spawned again, with only their `Name` and the components that [snapshots hold](SnapshotApp).
    /// For each entity of the snapshot that now has another `Entity`, the returned map leads from
    /// the old one to the new.
    ///
    /// In another app or run, entities are found by their [`PhysicsId`](crate::PhysicsId)s, or else
    /// by their names and places. If the match is ambiguous, nothing is changed, and a
    /// [`PhysicsError`](crate::PhysicsError) says why.
    fn restore_physics(&mut self, snapshot: &PhysicsSnapshot) -> EntityHashMap<Entity>;

    /// As [`restore_physics`](Self::restore_physics), but a refusal is returned and not sent as a
    /// message.
    fn try_restore_physics(
        &mut self,
        snapshot: &PhysicsSnapshot,
    ) -> Result<EntityHashMap<Entity>, InputError>;

    /// A hash of every body's pose, velocity and sleep state, and of every contact's and joint's
    /// forces, as of the last run of physics. The hash does not depend on `Entity` ids, but may
    /// differ in a later release.
    fn physics_hash(&self) -> u64;

    /// Takes one step of this length now, even while paused, with nothing cut to meet a budget. A
    /// call from within a step is refused.
    fn step_physics(&mut self, delta: Duration);
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for bevy::ecs::world::World {}
}

impl PhysicsWorld for World {
    fn snapshot_physics(&mut self) -> PhysicsSnapshot {
        PhysicsSnapshot(Arc::new(Contents::capture(self)))
    }

    fn restore_physics(&mut self, snapshot: &PhysicsSnapshot) -> EntityHashMap<Entity> {
        self.try_restore_physics(snapshot).unwrap_or_else(|cause| {
            self.resource_mut::<Faults>().refuse("restore_physics", cause);
            _ = self.run_system_cached(crate::error::publish);
            default()
        })
    }

    fn try_restore_physics(
        &mut self,
        snapshot: &PhysicsSnapshot,
    ) -> Result<EntityHashMap<Entity>, InputError> {
        restore::restore(self, &snapshot.0)
    }

    fn physics_hash(&self) -> u64 {
        self.resource::<Engine>().state_hash()
    }

    fn step_physics(&mut self, delta: Duration) {
        crate::schedule::step_by_hand(self, delta);
    }
}
