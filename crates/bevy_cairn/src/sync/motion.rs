//! Hands the poses and velocities that the game has changed to the engine, each time physics runs
//! and again just before a step. It compares `Transform`, `Position`, `Rotation` and the velocities
//! with their copies in the body's `BodyLink`. It writes the engine, the link, `Position`,
//! `Rotation` and the registry's lists, and removes and reports a body whose values are invalid.
//!
//! A new pose is a teleport, except for a kinematic body that has no velocity of its own and was
//! moved by its `Transform`. That pose becomes its *target*, which `sync::kinematic` makes it
//! follow.

use bevy::ecs::change_detection::Tick;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::{Velocity, WorldPose};

use super::Simulations;
use super::change_ticks::{ChangeScanner, for_each_changed};
use super::hierarchy::Hierarchy;
use crate::body::{AngularVelocity, BodyLink, LinearVelocity, Position, RigidBody, Rotation};
use crate::registry::Phase;
use crate::time::{PhysicsClocks, PhysicsTime};

/// Compares by bits, so that a NaN that is still there does not count as a change.
fn same_bits<const N: usize>(a: impl Into<[f32; N]>, b: impl Into<[f32; N]>) -> bool {
    a.into().map(f32::to_bits) == b.into().map(f32::to_bits)
}

/// The components whose changes this module looks for.
type Motion = (
    Ref<'static, Transform>,
    Ref<'static, Position>,
    Ref<'static, Rotation>,
    Ref<'static, LinearVelocity>,
    Ref<'static, AngularVelocity>,
    // A link is marked as changed when, for example, an ancestor of its body has moved.
    Ref<'static, BodyLink>,
);

type Row = (
    Entity,
    &'static mut BodyLink,
    &'static Transform,
    (&'static mut Position, &'static mut Rotation),
    (&'static LinearVelocity, &'static AngularVelocity),
);

/// The tick at which [`track_motion`] last ran.
#[derive(Resource, Default)]
pub(crate) struct LastMotionScan(Tick);

/// What handing the game's moves to the engine reads and writes.
#[derive(SystemParam)]
#[allow(clippy::type_complexity)]
pub(crate) struct MotionTracker<'w, 's> {
    sims: Simulations<'w>,
    queries: ParamSet<
        'w,
        's,
        (Query<'static, 'static, (Entity, Motion), With<RigidBody>>, Query<'static, 'static, Row>),
    >,
    scanner: ChangeScanner<'w, 's>,
    edited: Local<'s, Vec<Entity>>,
    hierarchy: Hierarchy<'w, 's>,
    clocks: PhysicsClocks<'w, 's>,
}

/// Hands over the moves that the game has made since physics last ran.
pub(crate) fn track_motion(tracker: MotionTracker, mut last: ResMut<LastMotionScan>) {
    let ticks = tracker.scanner.ticks;
    last.0 = ticks.this_run();
    track(tracker, Some(ticks.last_run()));
}

/// Hands over the moves that the game has made since [`track_motion`], just before a step.
pub(crate) fn track_late_motion(mut tracker: MotionTracker, last: Res<LastMotionScan>) {
    let only_physics_ran = tracker.sims.worlds.watch.check(tracker.scanner.ticks.this_run());
    track(tracker, (!only_physics_ran).then_some(last.0));
}

/// Teleports each body that the game has moved, or gives it a kinematic target, and sets the
/// velocities that the game has changed. Where the game has changed both, [`Position`] and
/// [`Rotation`] win over the `Transform`. Without a tick to scan from, only the bodies that the
/// registries list are looked at.
fn track(tracker: MotionTracker, since: Option<Tick>) {
    let MotionTracker { mut sims, mut queries, mut scanner, mut edited, hierarchy, clocks } =
        tracker;
    if let Some(since) = since {
        for_each_changed!(scanner, queries.p0(), since, |entity| edited.push(entity));
    }
    // The edits of a frozen world wait until it thaws.
    edited.retain(|&entity| {
        let frozen = sims.worlds.of_mut(entity).filter(|world| world.is_frozen);
        frozen.map(|world| world.registry.edited.insert(entity)).is_none()
    });
    sims.for_each_thawed(|sim| edited.extend(sim.registry.edited.drain(..)));
    // A child's `f64` position is computed from where the engine has its root, the ancestor without
    // a parent. So roots are moved last, or the result would depend on the order of the query.
    edited.sort_by_cached_key(|&entity| !hierarchy.has_parent(entity));
    let mut bodies = queries.p1();
    let mut rows = bodies.iter_many_mut(edited.drain(..));
    while let Some(row) = rows.fetch_next() {
        let (entity, mut link, transform, (mut position, mut rotation), (linear, angular)) = row;
        let Some(mut sim) = sims.of(entity) else { continue };
        let link = link.bypass_change_detection();
        // A placeholder asks for the value to be taken from the `Transform`.
        let unset = [*position == Position::PLACEHOLDER, *rotation == Rotation::PLACEHOLDER];
        if unset != [false; 2] {
            link.forget_transform();
        }
        let position_edited = !unset[0] && !same_bits(position.0, link.position.0);
        let rotation_edited = !unset[1] && !same_bits(rotation.0, link.rotation.0);
        // The `Transform` must then be written from the new pose, even if no step moves the body.
        if position_edited || rotation_edited {
            sim.registry.stale_transforms.push(entity);
        }
        let velocity = Velocity { linear: linear.0, angular: angular.0 };
        let velocity_edited =
            !same_bits(linear.0, link.linear) || !same_bits(angular.0, link.angular);
        // The first run in a pause finds the kinematic moves that were made before the pause. Those
        // moves wait for the next step, as they would have without the pause. Later moves are
        // teleports, so that queries see them.
        let dragged =
            sim.registry.was_paused && clocks.of(sim.name).is_paused() && !link.has_seen(transform);
        // With `custom_integration` the game moves the body, so its velocity components are
        // ignored.
        let may_follow = !(position_edited || rotation_edited || unset != [false; 2] || dragged)
            && (velocity == Velocity::ZERO || link.custom_integration);
        let interrupted = link.follows_target && !may_follow;
        if interrupted {
            link.follows_target = false;
            link.forget_transform();
        }

        // `placed` is the `f64` position that the `Transform`s give the body, if they set its
        // position. `needs_update` says that the engine needs an update even if the pose and velocity are
        // the same.
        let (mut needs_update, mut placed) = (interrupted, None);
        if !link.has_seen(transform) {
            let (old, world) = (link.transform.replace(*transform), hierarchy.rooted(entity));
            let exact = world.pose(sim.locator(), &hierarchy.exact);
            link.parent_digest = hierarchy.parent_digest(entity);
            if let Some(target) =
                sim.registry.kinematic_targets.get_mut(&entity).filter(|_| may_follow)
            {
                (target.phase, target.sampled_pose) =
                    (Phase::MovingTo(exact), hierarchy.pose_of(entity));
                link.follows_target = true;
            } else {
                if !position_edited
                    && !old.is_some_and(|old| same_bits(old.translation, transform.translation))
                {
                    position.0 = (exact.position - sim.engine.origin()).into();
                    placed = Some(exact.position);
                }
                if !rotation_edited
                    && !old.is_some_and(|old| same_bits(old.rotation, transform.rotation))
                {
                    rotation.0 = exact.rotation;
                }
            }
            // The stretch is the body's scale, mirror and shear in the world.
            needs_update |= sim.set_stretch(entity, link, world.rest.stretch);
        }

        let teleported = !same_bits(position.0, link.position.0)
            || !same_bits(rotation.0, link.rotation.0)
            || placed.zip(sim.locator().in_engine(entity)).is_some_and(|(new, old)| new != old);
        if !(teleported || velocity_edited || needs_update) {
            continue;
        }
        (link.position, link.rotation) = (*position, *rotation);
        link.note_velocity(velocity);
        // A body that is not in the engine is left to `reconcile`. The link's id is not enough to
        // tell, since it may be out of date if the entity was disabled.
        let Some(id) = link.id.filter(|&id| sim.registry.body(entity) == Some(id)) else {
            sim.registry.dirty.insert(entity);
            continue;
        };
        let mut result = Ok(());
        if teleported {
            sim.registry.teleported.push(entity);
            let exact = hierarchy.exact.get(entity).ok();
            let position = placed.unwrap_or(sim.locator().unround(entity, position.0, exact));
            result = sim.engine.set_world_pose(id, WorldPose { position, rotation: rotation.0 });
        }
        if !link.follows_target {
            result = result.and_then(|()| sim.engine.set_velocity(id, link.own_velocity()));
        }
        if let Err(cause) = result {
            sim.reject(entity, link, cause);
        }
    }
    sims.for_each_thawed(|sim| sim.registry.was_paused = clocks.of(sim.name).is_paused());
}
