//! All physics state at one moment, and the way back to it.

mod columns;
#[cfg(feature = "serialize")]
mod file;
mod identity;
mod ledger;
mod likeness;
mod restore;

use std::sync::Arc;
use std::time::Duration;

use bevy::ecs::change_detection::Tick;
use bevy::ecs::entity::{ComponentCloneCtx, EntityHashMap, EntityHashSet, SourceComponent};
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::system::SystemChangeTick;
use bevy::prelude::*;
pub use columns::SnapshotApp;
use columns::{Column, Kinds};
use identity::Origin;
pub(crate) use identity::Provenance;

use super::Registry;
use crate::InputError;
use crate::contact::events::Announced;
use crate::engine::Engine;
use crate::error::Faults;
use crate::prelude::*;

/// Names a body, collider, joint or parent in a way that outlasts its `Entity`. No two may have the same.
///
/// A snapshot finds an entity by it after that was respawned, or in another app. What is spawned for one
/// step enters the engine in its order, so that results do not depend on the order of spawning.
///
/// A clone of an entity does not get its id. Scenes, snapshots and components that are moved to another entity keep it.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Reflect)]
#[component(clone_behavior = Custom(move_but_never_clone))]
#[require(InSnapshots)]
#[reflect(Component, Default)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct PhysicsId(pub u64);

/// The clone behaviour of [`PhysicsId`]. `Ignore` would also drop the id from scenes, and from components that are moved.
fn move_but_never_clone(source: &SourceComponent, context: &mut ComponentCloneCtx) {
    if let Some(&id) = source.read::<PhysicsId>().filter(|_| context.moving()) {
        context.write_target_component(id);
    }
}

/// Makes an entity part of snapshots, as every body, collider and joint is.
///
/// A restore puts such an entity back in its place, respawns it if it has gone, and despawns it if it was spawned
/// since. So give this beforehand to a prop that is to become a body later.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[reflect(Component, Default)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct InSnapshots;

/// The entities that a snapshot holds, besides their ancestors' places.
type Tracked = (
    Or<(
        With<RigidBody>,
        With<Collider>,
        With<Joint>,
        With<InSnapshots>,
        With<ColliderConstructorHierarchy>,
    )>,
    Allow<Disabled>,
);

/// When physics last looked for changes. A snapshot must keep later ones as changes.
#[derive(Resource, Default)]
pub(crate) struct Seen(pub Tick);

/// All physics state, hidden state included. Clones share everything, and shapes are never copied.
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

struct Contents {
    origin: Origin,
    engine: cairn_physics::World,
    registry: Registry,
    announced: Announced,
    /// The physics clock, and the count of steps.
    elapsed: (Duration, u64),
    /// The tracked entities, and then their other ancestors.
    members: Vec<Member>,
    columns: Vec<Box<dyn Column>>,
}

#[derive(Clone)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
struct Member {
    entity: Entity,
    id: Option<PhysicsId>,
    #[cfg_attr(feature = "serialize", serde(default))]
    name: Option<Name>,
    parent: Option<Entity>,
    /// Its index among its parent's children.
    #[cfg_attr(feature = "serialize", serde(default))]
    rank: u32,
    disabled: bool,
    /// For an entity that only lies above tracked ones: its place, which is all that is kept of it.
    frame: Option<Transform>,
    /// Whether physics has yet to see that it was moved or given this parent.
    unseen: bool,
}

impl PhysicsSnapshot {
    fn take(world: &mut World) -> Self {
        let members = world.run_system_cached(members).unwrap_or_default();
        let columns = world.resource_scope(|world, mut kinds: Mut<Kinds>| kinds.capture(world));
        // So that a later write cannot have the tick of one that was captured.
        let tick = world.increment_change_tick();
        Self(Arc::new(Contents {
            origin: world.resource::<Provenance>().origin_at(tick),
            engine: (**world.resource::<Engine>()).clone(),
            registry: world.resource::<Registry>().clone(),
            announced: world.resource::<Announced>().clone(),
            elapsed: (
                world.get_resource_or_init::<Time<Physics>>().elapsed(),
                world.get_resource_or_init::<SolverStats>().step,
            ),
            members,
            columns,
        }))
    }

    /// What [`physics_hash`](PhysicsWorld::physics_hash) gave when it was taken.
    pub fn state_hash(&self) -> u64 {
        self.0.engine.state_hash()
    }
}

type Place = (Option<&'static Name>, Option<Ref<'static, ChildOf>>, Has<Disabled>);

fn members(
    tracked: Query<(Entity, Option<&PhysicsId>, Place), Tracked>,
    frames: Query<(Option<Ref<Transform>>, Place), Allow<Disabled>>,
    children: Query<&Children, Allow<Disabled>>,
    (seen, now): (Res<Seen>, SystemChangeTick),
) -> Vec<Member> {
    let is_new =
        |tick: Option<Tick>| tick.is_some_and(|tick| tick.is_newer_than(seen.0, now.this_run()));
    let member =
        |entity, (name, parent, disabled): (Option<&Name>, Option<Ref<ChildOf>>, bool)| Member {
            entity,
            id: None,
            name: name.cloned(),
            unseen: is_new(parent.as_ref().map(Ref::last_changed)),
            parent: parent.map(|parent| parent.parent()),
            rank: 0,
            disabled,
            frame: None,
        };
    let own = tracked
        .iter()
        .map(|(entity, id, place)| Member { id: id.copied(), ..member(entity, place) });
    let mut members: Vec<_> = own.collect();
    let (mut parents, mut ranks) = (EntityHashSet::new(), EntityHashMap::new());
    let mut next = 0;
    while let Some(&Member { entity, parent, .. }) = members.get(next) {
        if let Some(parent) = parent.filter(|&parent| parents.insert(parent)) {
            ranks.extend(children.get(parent).into_iter().flatten().copied().zip(0..));
            if let Some((transform, place)) =
                frames.get(parent).ok().filter(|_| !tracked.contains(parent))
            {
                let mut member = member(parent, place);
                member.unseen |= is_new(transform.as_ref().map(Ref::last_changed));
                member.frame = Some(transform.as_deref().copied().unwrap_or_default());
                members.push(member);
            }
        }
        members[next].rank = parent.and_then(|_| ranks.get(&entity).copied()).unwrap_or(0);
        next += 1;
    }
    members
}

/// Snapshots and steps by hand, on Bevy's `World`. Call them between steps, not from within one.
pub trait PhysicsWorld: sealed::Sealed {
    /// Takes a snapshot.
    fn snapshot_physics(&mut self) -> PhysicsSnapshot;

    /// Goes back to a snapshot, in the engine and in the ECS. It sends no contact events.
    ///
    /// Bodies, colliders and joints that were spawned since are despawned, and older entities lose the physics
    /// components that they have gained. Those that went are spawned again, with only their `Name` and the
    /// components that [snapshots hold](SnapshotApp). The result maps each entity of the snapshot that is now another
    /// to that one.
    ///
    /// In another app or run, entities are found by their [`PhysicsId`]s, or else by their names and places. Where that
    /// is ambiguous nothing is touched, and a [`PhysicsError`] says why.
    fn restore_physics(&mut self, snapshot: &PhysicsSnapshot) -> EntityHashMap<Entity>;

    /// The same, but a refusal is returned.
    fn try_restore_physics(
        &mut self,
        snapshot: &PhysicsSnapshot,
    ) -> Result<EntityHashMap<Entity>, InputError>;

    /// A digest of every body's pose, velocity and sleep, and of every contact's and joint's forces, as of
    /// the last run of physics. It does not depend on entities, but a later release may give another.
    fn physics_hash(&self) -> u64;

    /// Takes one step of this length now, even while paused, with nothing cut to meet a budget. From within a step
    /// it is refused.
    fn step_physics(&mut self, delta: Duration);
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for bevy::ecs::world::World {}
    impl Sealed for bevy::app::App {}
}

impl PhysicsWorld for World {
    fn snapshot_physics(&mut self) -> PhysicsSnapshot {
        PhysicsSnapshot::take(self)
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
