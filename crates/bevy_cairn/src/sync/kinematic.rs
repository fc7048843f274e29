//! Gives each kinematic body whose `Transform` is animated the velocity that takes the body to that
//! `Transform`, its *target*, so that it pushes and carries other bodies. A body that is too far
//! from its target is teleported instead, and one whose target is invalid is removed and reported.
//! `sync::motion` sets the targets. This file reads the hierarchy and the clocks, and writes the
//! registry's kinematic targets, the engine, and the body's `Position`, `Rotation` and `BodyLink`.
//!
//! A move that is made in the fixed loop is covered in one step. A move that is made once a frame
//! is spread over the length of that frame, so a steady animation gives a steady velocity at any
//! frame rate.

use bevy::prelude::*;
use cairn_physics::Velocity;

use super::{Hierarchy, Simulation, Simulations};
use crate::body::{BodyLink, Position, Rotation};
use crate::parallel::TooShortToSend;
use crate::registry::Phase;
use crate::worlds::{WorldState, Worlds};

/// The highest speed at which a body follows its target, in m/s and rad/s. A faster move is a
/// teleport.
const MAX_SPEED: f32 = 50.0;

/// Runs before the fixed loop. A body that was moved in the last frame gets the length of that
/// frame in which to follow the move.
pub(crate) fn detect_frame_moves(
    mut worlds: ResMut<Worlds>,
    hierarchy: Hierarchy,
    time: Res<Time>,
) {
    for WorldState { registry, .. } in worlds.states.iter_mut() {
        let frame = std::mem::replace(&mut registry.last_frame, time.delta_secs());
        for (&entity, state) in &mut registry.kinematic_targets {
            let pose = hierarchy.pose_of(entity);
            if std::mem::replace(&mut state.sampled_pose, pose) != pose {
                state.time_left += frame;
            }
        }
    }
}

/// Runs at the end of each *tick*, or pass, of the fixed loop. It notes each body's pose, so that
/// `detect_frame_moves` does not take a move within the loop for a move of the frame.
pub(crate) fn skip_tick_moves(mut worlds: ResMut<Worlds>, hierarchy: Hierarchy, _: TooShortToSend) {
    let targets = worlds.states.iter_mut().flat_map(|world| &mut world.registry.kinematic_targets);
    targets.for_each(|(&entity, state)| state.sampled_pose = hierarchy.pose_of(entity));
}

/// Runs before a step. Sets the velocity that takes each body to its target in the time that is
/// left. A body that has arrived, or would be too fast, is put exactly at its target.
pub(crate) fn drive_to_targets(
    mut sims: Simulations,
    mut bodies: Query<(&mut BodyLink, &mut Position, &mut Rotation)>,
    fixed: Option<Res<Time<Fixed>>>,
) {
    // `time_left` is in the app's time, and physics may run slower than that, so it is counted in
    // ticks. Without a fixed loop the tick is infinite, and every move takes one step.
    let tick =
        fixed.map(|fixed| fixed.delta_secs()).filter(|&tick| tick > 0.0).unwrap_or(f32::INFINITY);
    sims.for_each_stepping(|sim, dt| drive_world(sim, &mut bodies, tick, dt));
}

/// Drives one world's bodies through a step of `dt` seconds, in a `tick` of the app's time.
fn drive_world(
    sim: &mut Simulation,
    bodies: &mut Query<(&mut BodyLink, &mut Position, &mut Rotation)>,
    tick: f32,
    dt: f32,
) {
    let Simulation { engine, registry, .. } = sim;
    let mut errors = Vec::new();
    for (&entity, state) in &mut registry.kinematic_targets {
        let steps = (state.time_left / tick).max(1.0);
        state.time_left =
            if state.phase == Phase::Still { 0.0 } else { (state.time_left - tick).max(0.0) };
        let (Phase::MovingTo(target) | Phase::Arrived(target)) = state.phase else { continue };
        let Ok((mut link, mut position, mut rotation)) = bodies.get_mut(entity) else { continue };
        let link = link.bypass_change_detection();
        let Some(body) = link.id.and_then(|id| engine.body(id)).filter(|_| link.follows_target)
        else {
            state.phase = Phase::Still;
            continue;
        };

        let (id, velocity) = (body.id(), body.velocity_to_world_pose(target, steps * dt));
        let Velocity { linear, angular } = velocity;
        let result = if state.phase != Phase::Arrived(target)
            && linear.length().max(angular.length()) <= MAX_SPEED
        {
            // `Arrived` marks the last step of the move. The next one removes its rounding error.
            state.phase = if steps > 1.0 { state.phase } else { Phase::Arrived(target) };
            engine.set_velocity(id, velocity)
        } else {
            (state.phase, link.follows_target) = (Phase::Still, false);
            (link.position, link.rotation) =
                (Position((target.position - engine.origin()).into()), Rotation(target.rotation));
            (*position, *rotation) = (link.position, link.rotation);
            engine
                .set_world_pose(id, target)
                .and_then(|()| engine.set_velocity(id, link.own_velocity()))
        };
        errors.extend(result.err().map(|cause| (entity, cause)));
    }
    for (entity, cause) in errors {
        if let Ok((mut link, ..)) = bodies.get_mut(entity) {
            sim.reject(entity, link.bypass_change_detection(), cause);
        }
    }
}
