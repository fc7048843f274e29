//! Differences and blends of poses, for grabs and ragdolls. They are pure functions, which give the
//! same bits on every platform.

use bevy::prelude::*;
use cairn_physics::Norm;

/// The axis of a rotation times its angle in radians, by the shorter way round.
pub(super) fn scaled_axis(rotation: Quat) -> Vec3 {
    (rotation * rotation.w.signum()).to_scaled_axis()
}

/// The pose that is this `share` of the way from one pose to another.
pub(super) fn blend(from: Isometry3d, to: Isometry3d, share: f32) -> Isometry3d {
    let turn = scaled_axis(to.rotation * from.rotation.conjugate());
    let rotation = (Quat::from_scaled_axis(turn * share) * from.rotation).unit();
    Isometry3d::new(from.translation.lerp(to.translation, share), rotation)
}
