//! The rotation between two directions, and a hash of numbers. Both give the same bits on every
//! platform.

use bevy::prelude::*;
use cairn_physics::Norm;

/// The shortest rotation from one unit vector to another. It replaces glam's
/// `Quat::from_rotation_arc`, whose result differs in the last bits on ARM's NEON.
pub(crate) fn rotation_arc(from: Vec3, to: Vec3) -> Quat {
    const PARALLEL: f32 = 1.0 - 2.0 * f32::EPSILON;
    match from.dot(to) {
        cosine if cosine > PARALLEL => Quat::IDENTITY,
        // Between opposite vectors, half a turn about any perpendicular axis will do.
        cosine if cosine < -PARALLEL => Quat::from_vec4(from.any_orthonormal_vector().extend(0.0)),
        cosine => Quat::from_vec4(from.cross(to).extend(1.0 + cosine)).unit(),
    }
}

/// A hash of some numbers, to store in their place where it only matters whether they change.
pub(crate) fn digest<'a>(values: impl Iterator<Item = &'a f32>) -> u64 {
    values.fold(1, |hash, value| {
        (hash.rotate_left(23) ^ u64::from(value.to_bits())).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    })
}
