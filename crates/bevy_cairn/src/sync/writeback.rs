//! Copies the results of a step from the engine to the ECS: poses, velocities, bounds, `Sleeping`
//! and the state of joints. Only the bodies that have moved are touched, and `sync::transforms`
//! writes their `Transform`s later, from the registry's lists and the flags that are set here. It
//! also disables and reports broken joints, removes and reports bodies that left the engine's
//! limits, and updates the bounds of teleported bodies.
//!
//! A body's `BodyLink` gets a copy of each value, so that it is not taken for an edit by the game.

use std::sync::Mutex;

use bevy::ecs::system::SystemChangeTick;
use bevy::prelude::*;
use cairn_physics::{BodyId, BodyKind, BodyRef, ColliderRef, Error, Velocity};

use super::Simulations;
use super::change_ticks::WritebackTicks;
use crate::body::{AngularVelocity, BodyLink, LinearVelocity, Position, Rotation, Sleeping};
use crate::collider::ColliderAabb;
use crate::engine::entity;
use crate::joint::{JointBroken, JointDisabled, JointForces, JointPosition};
use crate::parallel::Threads;
use crate::registry::{MovedBodies, MovedBodySearch};
use crate::worlds::{InWorld, WorldState, Worlds};

type Row = (
    Entity,
    &'static mut BodyLink,
    (&'static mut Position, &'static mut Rotation),
    (&'static mut LinearVelocity, &'static mut AngularVelocity),
    Option<&'static mut ColliderAabb>,
);

/// Writes the pose, velocity, bounds and sleep of each body that the step has moved.
pub(crate) fn write_bodies(
    (worlds, mut found, threads): (Res<Worlds>, ResMut<MovedBodies>, Res<Threads>),
    mut queries: ParamSet<(Query<Row>, Query<&mut ColliderAabb>)>,
    (ticks, mut written): (SystemChangeTick, ResMut<WritebackTicks>),
    mut deferred: Local<Mutex<Vec<DeferredWrite>>>,
    mut commands: Commands,
) {
    // This tick tells these writes from the game's edits.
    written.bodies = ticks.this_run();
    let rows = worlds.states.iter().map(|world| world.engine.stats().bodies).sum();
    let awake = worlds.stepping().map(|world| world.engine.stats().awake_bodies).sum();
    let search = MovedBodySearch::new(awake, rows, *threads);
    let moved = || {
        let bodies = worlds.stepping().flat_map(|world| world.engine.moved_bodies());
        bodies.filter_map(|body| entity(body.desc().user_data))
    };
    found.search = search;
    if search == MovedBodySearch::ByList {
        found.listed.extend(moved());
    }
    // `visit` may run on several threads, and on bodies that did not move. The threads share this
    // list under a lock, but few bodies need it.
    let shared = &*deferred;
    search.visit(&mut queries.p0(), moved(), |row| {
        let (entity, mut link, (mut position, mut rotation), (mut linear, mut angular), aabb) = row;
        let Some(WorldState { engine, .. }) = worlds.stepping_of(entity) else { return };
        let link = link.bypass_change_detection();
        let is_own = |body: &BodyRef| body.has_moved() && body.desc().user_data == entity.to_bits();
        let Some(body) = link.id.and_then(|id| engine.body(id)).filter(is_own) else { return };
        let pose = body.pose();
        (link.position, link.rotation) = (Position(pose.position.into()), Rotation(pose.rotation));
        (*position, *rotation) = (link.position, link.rotation);
        // A kinematic body without a velocity of its own follows the `Transform` that the game
        // sets, so neither that nor its velocity is written. The kind is tested last, since it is
        // seldom in the cache.
        if link.own_velocity() != Velocity::ZERO || body.desc().kind == BodyKind::Dynamic {
            link.note_velocity(body.velocity());
            Velocity { linear: linear.0, angular: angular.0 } = body.velocity();
            link.transform_is_stale = true;
        }

        let (mut aabb, mut has_children) = (aabb, false);
        for collider in body.colliders() {
            match aabb.as_mut().filter(|_| collider.desc().user_data == entity.to_bits()) {
                Some(aabb) => _ = aabb.set_if_neq(bounds_of(collider)),
                None => has_children = true,
            }
        }
        let toggled = std::mem::replace(&mut link.asleep, body.is_asleep()) != link.asleep;
        if (toggled || has_children)
            && let Ok(mut deferred) = shared.lock()
        {
            deferred.push(DeferredWrite { id: body.id(), entity, toggled });
        }
    });

    let Ok(deferred) = deferred.get_mut() else { return };
    let index_of = |world: InWorld| worlds.states.subs.get_index_of(&world.entity()?);
    deferred.sort_unstable_by_key(|it| (worlds.homes.of(it.entity).and_then(index_of), it.id));
    let mut bounds = queries.p1();
    for DeferredWrite { entity, toggled, .. } in deferred.drain(..) {
        let Some(body) = worlds.body(entity) else { continue };
        body.colliders().for_each(|collider| write_aabb(&mut bounds, collider));
        match (toggled, body.is_asleep()) {
            (true, true) => _ = commands.entity(entity).try_insert(Sleeping),
            (true, false) => _ = commands.entity(entity).try_remove::<Sleeping>(),
            (false, _) => {}
        }
    }
}

/// A body whose `Sleeping`, or the bounds of whose descendants, must be written after the parallel
/// pass.
pub(crate) struct DeferredWrite {
    id: BodyId,
    entity: Entity,
    /// Whether the body fell asleep or woke. If not, it is listed because it has colliders on its
    /// descendants.
    toggled: bool,
}

/// Removes from the engine, and reports, the bodies that the step would have taken beyond the
/// engine's limits.
pub(crate) fn reject_runaway_bodies(mut sims: Simulations, mut links: Query<&mut BodyLink>) {
    sims.for_each_stepping(|sim, _| {
        let runaway = |&id| entity(sim.engine.body(id)?.desc().user_data);
        for entity in sim.engine.runaway_bodies().iter().filter_map(runaway).collect::<Vec<_>>() {
            if let Ok(mut link) = links.get_mut(entity) {
                let cause =
                    Error::invalid("the next pose", "out of range", "within the engine's limits");
                sim.reject(entity, link.bypass_change_detection(), cause);
            }
        }
    });
}

#[inline]
fn bounds_of(collider: ColliderRef) -> ColliderAabb {
    let [min, max] = collider.bounds();
    ColliderAabb { min, max }
}

/// Writes a collider's `ColliderAabb`.
pub(crate) fn write_aabb(bounds: &mut Query<&mut ColliderAabb>, collider: ColliderRef) {
    if let Some(mut aabb) =
        entity(collider.desc().user_data).and_then(|entity| bounds.get_mut(entity).ok())
    {
        aabb.set_if_neq(bounds_of(collider));
    }
}

/// Writes the bounds of the bodies that the game has teleported, which a step may not have moved.
pub(crate) fn write_teleported_bounds(
    mut worlds: ResMut<Worlds>,
    mut bounds: Query<&mut ColliderAabb>,
) {
    for world in worlds.states.iter_mut().filter(|world| !world.is_frozen) {
        let bodies = world.registry.teleported.iter().filter_map(|&entity| world.body(entity));
        bodies.flat_map(|body| body.colliders()).for_each(|it| write_aabb(&mut bounds, it));
        world.registry.teleported.clear();
    }
}

/// Disables and reports the joints that broke, and writes `JointForces` and `JointPosition`.
pub(crate) fn write_joints(
    worlds: Res<Worlds>,
    mut joints: Query<(Entity, AnyOf<(&mut JointForces, &mut JointPosition)>)>,
    mut breaks: If<MessageWriter<JointBroken>>,
    mut commands: Commands,
) {
    let broken = worlds.stepping().flat_map(|world| world.engine.broken_joints());
    for entity in broken.filter_map(|&(_, data)| entity(data)) {
        commands.entity(entity).try_insert(JointDisabled);
        breaks.write(JointBroken { entity });
        commands.trigger(JointBroken { entity });
    }
    for (entity, (forces, position)) in &mut joints {
        let Some(WorldState { engine, registry, .. }) = worlds.stepping_of(entity) else {
            continue;
        };
        let state = registry.joints.get(&entity).and_then(|&(id, _)| engine.joint_state(id));
        if let Some(mut forces) = forces {
            forces.set_if_neq(state.map_or(default(), |state| JointForces {
                force: state.force,
                torque: state.torque,
            }));
        }
        if let Some((mut position, state)) = position.zip(state) {
            position.set_if_neq(JointPosition {
                angle: state.angle,
                offset: state.offset.x,
                distance: state.offset.length(),
            });
        }
    }
}
