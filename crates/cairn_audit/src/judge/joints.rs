//! Measures how far the joints of a mechanism are open, out of line and past their limits.

use std::f32::consts::PI;

use cairn_scenes::{Joint, JointKind, Pose, Scene};
use glam::{Vec3, Vec3Swizzles};

use crate::mechanism::State;

/// A joint's errors by name: its gap in lengths of a body, its misalignment in radians, and how far
/// it is past a limit in half turns. All are zero for a breakable joint, a gear and a rack.
pub(super) fn errors(scene: &Scene, joint: &Joint, states: &[State]) -> [(&'static str, f32); 3] {
    let [first, second] = [0, 1].map(|side| states[joint.bodies[side]].pose * joint.frames[side]);
    let Pose { position: offset, rotation } = first.inverse() * second;
    let (gap, stretch) = (offset.length(), || offset.length() - scene.joint_length(joint));
    let axis = rotation * Vec3::X;
    let (swing_angle, twist_angle) =
        (axis.yz().length().atan2(axis.x), 2.0 * (rotation.x / rotation.w).atan());
    let total_angle = 2.0 * rotation.xyz().length().atan2(rotation.w.abs());
    let [gap, misalignment, excess] = match joint.kind {
        _ if joint.break_force.is_some() => [0.0; 3],
        JointKind::Fixed => [gap, total_angle, 0.0],
        JointKind::Ball => [gap, 0.0, 0.0],
        JointKind::Hinge | JointKind::Motor(_) | JointKind::Brake(_) => [gap, swing_angle, 0.0],
        JointKind::Knee(max) => [gap, swing_angle, (-twist_angle).max(twist_angle - max)],
        JointKind::Socket { swing: max_swing, twist: max_twist } => {
            [gap, 0.0, (swing_angle - max_swing).max(twist_angle.abs() - max_twist)]
        }
        JointKind::Slider => [offset.yz().length(), total_angle, 0.0],
        JointKind::Rod => [stretch().abs(), 0.0, 0.0],
        JointKind::Rope => [stretch(), 0.0, 0.0],
        JointKind::Gear(_) | JointKind::Rack(_) => [0.0; 3],
    };
    [("anchor", gap), ("axis", misalignment), ("limit", excess / PI)]
}
