//! Kinematic bodies whose `Transform` is animated get the velocity that takes them there, so that they
//! push and carry.
//!
//! A change made in the fixed loop is made up in one step. One made once a frame is spread over as much
//! time as the frame stood for, so a steady animation gives a steady velocity at any frame rate.

use bevy::prelude::*;
use cairn_physics::{Pose, Velocity};

use super::{BodyLink, Bridge, Hierarchy, Registry};
use crate::{Position, Rotation};

/// In m/s and rad/s. Anything faster is a teleport.
const MAX_SPEED: f32 = 50.0;

#[derive(Clone, Copy)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Glide {
    phase: Phase,
    /// Where the hierarchy last had the body.
    seen: Pose,
    /// The time of the frames whose changes have yet to be made up.
    lead: f32,
}

#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
enum Phase {
    Still,
    Heading(Pose),
    /// The last step took it there, but for rounding.
    Arrived(Pose),
}

impl Glide {
    pub fn at(pose: Pose) -> Self {
        Self { phase: Phase::Still, seen: pose, lead: 0.0 }
    }

    pub fn head_for(&mut self, target: Pose) {
        (self.phase, self.seen) = (Phase::Heading(target), target);
    }
}

/// Before the fixed loop: notes which bodies the last frame moved.
pub(crate) fn sample_glides(
    mut registry: ResMut<Registry>,
    hierarchy: Hierarchy,
    time: Res<Time>,
    mut last_frame: Local<f32>,
) {
    let frame = std::mem::replace(&mut *last_frame, time.delta_secs());
    for (&entity, glide) in &mut registry.glides {
        let pose = hierarchy.pose_of(entity);
        if std::mem::replace(&mut glide.seen, pose) != pose {
            glide.lead += frame;
        }
    }
}

/// At the end of a tick: what has moved by then was not moved by a frame.
pub(crate) fn resample_glides(mut registry: ResMut<Registry>, hierarchy: Hierarchy) {
    registry.glides.iter_mut().for_each(|(&entity, glide)| glide.seen = hierarchy.pose_of(entity));
}

pub(crate) fn steer_glides(
    mut bridge: Bridge,
    mut bodies: Query<(&mut BodyLink, &mut Position, &mut Rotation)>,
    (time, fixed): (Res<Time>, Option<Res<Time<Fixed>>>),
) {
    // Frames count the app's time, which physics may run slower than.
    let tick =
        fixed.map(|fixed| fixed.delta_secs()).filter(|&tick| tick > 0.0).unwrap_or(f32::INFINITY);
    let Bridge { engine, registry, .. } = &mut bridge;
    let mut refused = Vec::new();
    for (&entity, glide) in &mut registry.glides {
        let steps = (glide.lead / tick).max(1.0);
        glide.lead = if glide.phase == Phase::Still { 0.0 } else { (glide.lead - tick).max(0.0) };
        let (Phase::Heading(target) | Phase::Arrived(target)) = glide.phase else { continue };
        let Ok((mut link, mut position, mut rotation)) = bodies.get_mut(entity) else { continue };
        let link = link.bypass_change_detection();
        let Some(body) = link.id.and_then(|id| engine.body(id)).filter(|_| link.gliding) else {
            glide.phase = Phase::Still;
            continue;
        };

        let (id, velocity) = (body.id(), body.velocity_to_reach(target, steps * time.delta_secs()));
        let Velocity { linear, angular } = velocity;
        let result = if glide.phase != Phase::Arrived(target)
            && linear.length().max(angular.length()) <= MAX_SPEED
        {
            glide.phase = if steps > 1.0 { glide.phase } else { Phase::Arrived(target) };
            engine.set_velocity(id, velocity)
        } else {
            (glide.phase, link.gliding) = (Phase::Still, false);
            (link.position, link.rotation) =
                (Position(target.position.into()), Rotation(target.rotation));
            (*position, *rotation) = (link.position, link.rotation);
            engine.set_pose(id, target).and_then(|()| engine.set_velocity(id, link.own_velocity()))
        };
        refused.extend(result.err().map(|cause| (entity, cause)));
    }
    for (entity, cause) in refused {
        if let Ok((mut link, ..)) = bodies.get_mut(entity) {
            bridge.set_aside(entity, link.bypass_change_detection(), cause);
        }
    }
}
