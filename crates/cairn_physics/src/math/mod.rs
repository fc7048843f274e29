//! Maths on top of glam: poses, places in the world, twists (a linear and an angular vector),
//! bounding boxes, tree queries, and operations that give the same bits on every platform.

mod aabb;
mod placement;
mod portable;
mod pose;
mod tree_query;
mod twist;
mod vec3x4;
mod world;

pub(crate) use aabb::Aabb;
use glam::{Mat3A, Vec3A};
pub(crate) use placement::Placement;
pub(crate) use portable::MinMax;
pub use portable::Norm;
pub use pose::Pose;
pub(crate) use tree_query::{
    Aabb4, MovableQuery, PointQuery, RayQuery, SupportQuery, SweptAabb, TreeQuery, Triangle4,
};
pub(crate) use twist::{
    MAX_HALF_ANGLE_SQUARED, TANGENT_SERIES, Twist, large_rotation_by, rotation_by,
};
pub(crate) use vec3x4::{Vec3x4, in_fours, index_of_highest, least_lane, set_bits};
pub(crate) use world::{Sector, WorldAabb};
pub use world::{WorldPoint, WorldPose};

/// The outer product `a bᵀ`.
pub(crate) fn outer(a: Vec3A, b: Vec3A) -> Mat3A {
    Mat3A::from_cols(a * b.x, a * b.y, a * b.z)
}

/// The sum of a matrix's diagonal.
pub(crate) fn trace(m: Mat3A) -> f32 {
    m.x_axis.x + m.y_axis.y + m.z_axis.z
}

/// The inverse of an inertia tensor, in `f64` so that its determinant stays in range.
pub(crate) fn invert_inertia(m: Mat3A) -> Mat3A {
    m.as_dmat3().inverse().as_mat3().into()
}

/// `x.min(y)` without the handling of NaN, which costs several instructions.
#[inline(always)]
pub(crate) fn min(x: f32, y: f32) -> f32 {
    if x < y { x } else { y }
}

/// `x.max(y)` without the handling of NaN.
#[inline(always)]
pub(crate) fn max(x: f32, y: f32) -> f32 {
    if x > y { x } else { y }
}

/// The item with the highest score, and that score. The earliest item wins a tie.
#[inline(always)]
pub(crate) fn best_by<T>(
    items: impl IntoIterator<Item = T>,
    mut score: impl FnMut(&T) -> f32,
) -> Option<(T, f32)> {
    let scored = items.into_iter().map(|item| {
        let score = score(&item);
        (item, score)
    });
    scored.reduce(|best, next| if next.1 > best.1 { next } else { best })
}
