//! What glam has too, but with other bits on other platforms.

use bevy::prelude::*;
use cairn_physics::Norm;

/// The least rotation from one unit vector to another.
pub(crate) fn rotation_arc(from: Vec3, to: Vec3) -> Quat {
    const PARALLEL: f32 = 1.0 - 2.0 * f32::EPSILON;
    match from.dot(to) {
        cosine if cosine > PARALLEL => Quat::IDENTITY,
        cosine if cosine < -PARALLEL => Quat::from_vec4(from.any_orthonormal_vector().extend(0.0)),
        cosine => Quat::from_vec4(from.cross(to).extend(1.0 + cosine)).unit(),
    }
}
