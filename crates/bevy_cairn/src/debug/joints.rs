//! Draws joints: their anchors, the gap between the anchors, and their limits. It reads each
//! `Joint` and the engine's poses, and writes only gizmos.

use std::f32::consts::{PI, TAU};

use bevy::prelude::*;
use cairn_physics::{Coordinate, Pose, Rule};

use super::DebugGizmos;
use crate::prelude::*;
use crate::worlds::Worlds;

/// The radius of the arcs that show angles, in metres.
const ARC_RADIUS: f32 = 0.35;

/// Draws every enabled joint, except one that physics has yet to complete from its bodies' poses.
pub(super) fn draw(
    mut gizmos: DebugGizmos,
    worlds: Res<Worlds>,
    joints: Query<&Joint, Without<JointDisabled>>,
) {
    let &PhysicsGizmos { joint_anchor_color, joint_separation_color, joint_limit_color, .. } =
        gizmos.config_ext;
    if joint_anchor_color.or(joint_separation_color).or(joint_limit_color).is_none() {
        return;
    }
    let pose = |entity| Some(worlds.body(entity)?.pose());
    for joint in joints.iter().filter(|joint| !joint.needs_body_poses()) {
        let (Some(first), Some(second), Ok(desc)) =
            (pose(joint.body1), pose(joint.body2), joint.describe(default()))
        else {
            continue;
        };
        let frames = [first * desc.frames[0], second * desc.frames[1]];
        let mut line = |a: Pose, b: Pose, color: Option<Color>| {
            color
                .into_iter()
                .for_each(|color| gizmos.line(a.position.into(), b.position.into(), color));
        };
        line(first, frames[0], joint_anchor_color);
        line(second, frames[1], joint_anchor_color);
        line(frames[0], frames[1], joint_separation_color);
        for &(coordinate, rule) in &desc.rules {
            if let (Rule::Limit { min, max }, Some(color)) = (rule, joint_limit_color) {
                limit(&mut gizmos, frames, coordinate, [min, max], color);
            }
        }
    }
}

/// Draws the `range` to which a limit confines one coordinate of a joint, such as an offset or an
/// angle. `first` and `second` are the joint's frames on its two bodies, in the world.
fn limit(
    gizmos: &mut DebugGizmos,
    [first, second]: [Pose; 2],
    coordinate: Coordinate,
    range: [f32; 2],
    color: Color,
) {
    let origin = Vec3::from(first.position);
    let axis = |frame: Pose, index: usize| frame.rotation * Vec3::AXES[index % 3];
    // The points at the tip of `spoke`, as it turns about an axis from one angle to another.
    let arc = |about: Vec3, spoke: Vec3, [from, to]: [f32; 2]| {
        (0..=24).map(move |i| {
            origin + Quat::from_axis_angle(about, from.lerp(to, i as f32 / 24.0)) * spoke
        })
    };
    match coordinate {
        Coordinate::Linear(along) => {
            let ends =
                range.map(|end| origin + axis(first, along as usize) * end.clamp(-100.0, 100.0));
            gizmos.line(ends[0], ends[1], color);
            ends.into_iter().for_each(|end| gizmos.cross(end, 0.1 * ARC_RADIUS, color));
        }
        Coordinate::Angular(about) => {
            let (about, range) = (about as usize, range.map(|end| end.clamp(-TAU, TAU)));
            let rim = arc(axis(first, about), axis(first, about + 1) * ARC_RADIUS, range);
            gizmos.linestrip([origin].into_iter().chain(rim).chain([origin]), color);
            gizmos.ray(origin, axis(second, about + 1) * 1.2 * ARC_RADIUS, color);
        }
        Coordinate::Swing => {
            let spoke = Quat::from_axis_angle(axis(first, 1), range[1].min(PI))
                * axis(first, 0)
                * ARC_RADIUS;
            gizmos.linestrip(arc(axis(first, 0), spoke, [0.0, TAU]), color);
            arc(axis(first, 0), spoke, [0.0, TAU])
                .step_by(6)
                .for_each(|rim| gizmos.line(origin, rim, color));
            gizmos.ray(origin, axis(second, 0) * 1.2 * ARC_RADIUS, color);
        }
        Coordinate::Distance => {
            let direction = Vec3::from(second.position - first.position).normalize_or(Vec3::Y);
            let ends = range.into_iter().filter(|end| end.is_finite());
            ends.for_each(|end| gizmos.cross(origin + direction * end, 0.1 * ARC_RADIUS, color));
        }
        _ => {}
    }
}
