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
mod one_world;
mod records;
mod restore;
mod types;
mod worlds;

use std::sync::Arc;
use std::time::Duration;

use bevy::ecs::entity::EntityHashMap;
use bevy::prelude::*;
pub(crate) use builtin::register_builtin_types;
use contents::Contents;
pub(crate) use history::RestoreHistory;
pub use types::SnapshotApp;
use worlds::{Scope, combined_hash};

use crate::InputError;
use crate::error::Faults;
use crate::schedule::{Others, step_by_hand};
use crate::worlds::{InWorld, Worlds};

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
    /// The value that [`physics_hash`](PhysicsWorld::physics_hash) had when the snapshot was taken,
    /// or for a snapshot of one world, that of [`world_hash`](PhysicsWorld::world_hash).
    pub fn state_hash(&self) -> u64 {
        combined_hash(self.0.worlds.iter().map(|world| &world.engine))
    }
}

/// Methods on Bevy's `World` that take and restore snapshots, and step physics by hand. Call them
/// between steps, not from within a step.
pub trait PhysicsWorld: sealed::Sealed {
    /// Takes a snapshot of all physics worlds.
    fn snapshot_physics(&mut self) -> PhysicsSnapshot;

    /// Takes a snapshot of one world. Restoring it leaves the other worlds and the origin as they
    /// are. Resources belong to the default world. The snapshot of a world that does not exist is
    /// empty, and cannot be restored.
    fn snapshot_world(&mut self, world: impl Into<InWorld>) -> PhysicsSnapshot;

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

    /// As [`physics_hash`](Self::physics_hash), for one world, if that exists.
    fn world_hash(&self, world: impl Into<InWorld>) -> Option<u64>;

    /// Takes one step of this length now, even while paused, with nothing cut to meet a budget. A
    /// call from within a step is refused.
    ///
    /// Each [`SubWorld`](crate::SubWorld) steps as its own clock would have it in a tick of this
    /// length, so a paused one takes no step.
    fn step_physics(&mut self, delta: Duration);

    /// As [`step_physics`](Self::step_physics), but for one world. No bit of any other changes.
    ///
    /// ```
    /// # use bevy::prelude::*;
    /// # use bevy_cairn::prelude::*;
    /// let mut app = App::new();
    /// let world = app.add_plugins((MinimalPlugins, PhysicsPlugins::default())).world_mut();
    /// let preview = world.spawn((SubWorld::default(), WorldTime::paused())).id();
    /// let shot = (RigidBody::Dynamic, Collider::sphere(0.1), LinearVelocity(Vec3::X * 10.0));
    /// let shot = world.spawn((shot, InWorld::Sub(preview))).id();
    /// for _ in 0..50 {
    ///     world.step_world(preview, std::time::Duration::from_millis(20));
    /// }
    /// assert!(world.get::<Position>(shot).unwrap().distance(Vec3::new(10.0, -4.9, 0.0)) < 0.1);
    /// ```
    fn step_world(&mut self, world: impl Into<InWorld>, delta: Duration);
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for bevy::ecs::world::World {}
}

impl PhysicsWorld for World {
    fn snapshot_physics(&mut self) -> PhysicsSnapshot {
        PhysicsSnapshot(Arc::new(Contents::capture(self, Scope::All)))
    }

    fn snapshot_world(&mut self, world: impl Into<InWorld>) -> PhysicsSnapshot {
        PhysicsSnapshot(Arc::new(Contents::capture(self, Scope::One(world.into()))))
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
        let states = self.resource::<Worlds>().states.iter();
        combined_hash(states.filter(|world| !world.is_closing).map(|world| &world.engine))
    }

    fn world_hash(&self, world: impl Into<InWorld>) -> Option<u64> {
        let state = self.resource::<Worlds>().states.get(world.into())?;
        (!state.is_closing).then(|| state.engine.state_hash())
    }

    fn step_physics(&mut self, delta: Duration) {
        step_by_hand(self, "step_physics", (InWorld::Default, Others::Follow), delta);
    }

    fn step_world(&mut self, world: impl Into<InWorld>, delta: Duration) {
        step_by_hand(self, "step_world", (world.into(), Others::Freeze), delta);
    }
}
