//! The joints of a mechanism stay closed, in line and within their limits.

use std::f32::consts::PI;

use cairn_scenes::{Joint, JointKind, Pose, Scene};
use glam::{Vec3, Vec3Swizzles};

use crate::mechanism::State;

/// A joint's gap in sizes, how far it is out of line in radians, and how far it is past a limit in half turns.
/// One that can break may have any.
pub(super) fn errors(scene: &Scene, joint: &Joint, states: &[State]) -> [(&'static str, f32); 3] {
    let [first, second] = [0, 1].map(|side| states[joint.bodies[side]].pose * joint.frames[side]);
    let Pose { position: offset, rotation } = first.inverse() * second;
    let (gap, stretch) = (offset.length(), || offset.length() - scene.joint_length(joint));
    let axis = rotation * Vec3::X;
    let (lean, twist) = (axis.yz().length().atan2(axis.x), 2.0 * (rotation.x / rotation.w).atan());
    let turn = 2.0 * rotation.xyz().length().atan2(rotation.w.abs());
    let [gap, bend, excess] = match joint.kind {
        _ if joint.break_force.is_some() => [0.0; 3],
        JointKind::Fixed => [gap, turn, 0.0],
        JointKind::Ball => [gap, 0.0, 0.0],
        JointKind::Hinge | JointKind::Motor(_) | JointKind::Brake(_) => [gap, lean, 0.0],
        JointKind::Knee(max) => [gap, lean, (-twist).max(twist - max)],
        JointKind::Socket { swing, twist: most } => {
            [gap, 0.0, (lean - swing).max(twist.abs() - most)]
        }
        JointKind::Slider => [offset.yz().length(), turn, 0.0],
        JointKind::Rod => [stretch().abs(), 0.0, 0.0],
        JointKind::Rope => [stretch(), 0.0, 0.0],
        JointKind::Gear(_) | JointKind::Rack(_) => [0.0; 3],
    };
    [("anchor", gap), ("axis", bend), ("limit", excess / PI)]
}
