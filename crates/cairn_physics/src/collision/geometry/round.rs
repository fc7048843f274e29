//! Separations in closed form for pairs with a sphere or a capsule, whose *core* is its centre
//! point or segment.
//!
//! Results are in the first solid's frame, with the normal towards the second solid. In its own
//! frame a capsule lies along Y, and a triangle lies in the plane y = 0.

use glam::{Vec3A, Vec4};

use super::{ConvexQuery, Separation};
use crate::math::{MinMax, Norm, Vec3x4, least_lane};
use crate::shape::{Cuboid, Triangle};

/// Cores nearer than this fraction of the thinner solid's width give no direction, and count as
/// crossing.
const MIN_CORE_DISTANCE: f32 = 1e-4;

/// The separation of two spheres or capsules, from the nearest points of their cores.
#[inline]
pub(super) fn cores(query: &ConvexQuery) -> Separation {
    let center = query.placement.position;
    let half1 = Vec3A::Y * query.first.core_bounding_radius();
    let half2 = query.placement.rotation.y_axis * query.second.core_bounding_radius();
    let [near1, near2] = nearest_points([-half1, half1], [center - half2, center + half2]);
    let span = near2 - near1;
    let normal = if span.length() > MIN_CORE_DISTANCE * query.size {
        span.unit()
    } else {
        // The cores cross, so take a normal that is perpendicular to both.
        half1.cross(half2).try_normalize().unwrap_or_else(|| {
            half1
                .try_normalize()
                .or(half2.try_normalize())
                .map_or(Vec3A::Y, |axis| axis.any_orthonormal_vector())
        })
    };
    let witness = Some(near2 - normal * query.second.convex_radius());
    Separation { normal, gap: span.dot(normal) - query.convex_radii(), witness }
}

/// The separation of a box and a sphere of this `radius`.
#[inline]
pub(super) fn cuboid_sphere(query: &ConvexQuery, cuboid: &Cuboid, radius: f32) -> Separation {
    let center = query.placement.position;
    let heights = center.abs() - cuboid.half;
    let outside = heights.at_least(Vec3A::ZERO);
    let (direction, distance) = match outside.try_normalize() {
        Some(direction) => (direction, outside.length()),
        None => (Vec3A::AXES[heights.max_position()], heights.greatest()),
    };
    Separation { normal: direction.copysign(center), gap: distance - radius, witness: None }
}

/// The separation of a triangle and a sphere or capsule. The normal is the triangle's own if the
/// core's end that is lowest over the plane, or the point where the core crosses the plane,
/// projects into the triangle. Otherwise it comes from the nearest side.
#[inline]
pub(super) fn triangle(query: &ConvexQuery, triangle: &Triangle) -> Separation {
    let (center, radius) = (query.placement.position, query.second.convex_radius());
    let up = Vec3A::Y * 1f32.copysign(center.y);
    let lowest = query.second_support(-up);
    let core = [lowest, 2.0 * center - lowest];
    let (low, high) = (core[0].dot(up), core[1].dot(up));
    let face = |witness| Separation { normal: up, gap: low - radius, witness };
    let meets_plane = if low < 0.0 { core[0].lerp(core[1], low / (low - high)) } else { lowest };
    if triangle.contains_projected(meets_plane, 0.0) {
        return face(Some(meets_plane - up * radius).filter(|_| low >= 0.0));
    }
    let [near1, near2] = nearest_to_sides(triangle, core);
    if near1.distance(near2) <= MIN_CORE_DISTANCE * query.size {
        return face(None);
    }
    let normal = (near2 - near1).unit();
    Separation {
        normal,
        gap: near1.distance(near2) - radius,
        witness: Some(near2 - normal * radius),
    }
}

/// The [`nearest_points`] of a triangle's outline and a segment, with a side in each lane.
#[inline(always)]
fn nearest_to_sides(triangle: &Triangle, [from, to]: [Vec3A; 2]) -> [Vec3A; 2] {
    let ((starts, d1), d2) = (triangle.sides_in_lanes(), Vec3x4::splat(to - from));
    // A share of NaN, along a segment of no length, becomes zero.
    let share = |part: Vec4, whole: Vec4| (part / whole).at_least(Vec4::ZERO).at_most(Vec4::ONE);
    let mut near2 = Vec3x4::splat(from);
    if from != to {
        let (normal, offset) = (d1.cross(d2), near2 - starts);
        let s = share(offset.cross(d2).dot(normal), normal.dot(normal));
        near2 = near2 + d2 * share((d1 * s - offset).dot(d2), d2.dot(d2));
    }
    let near1 = starts + d1 * share((near2 - starts).dot(d1), d1.dot(d1));
    let side = least_lane((near2 - near1).dot(near2 - near1));
    [near1.lane(side), near2.lane(side)]
}

/// The nearest point on each of two segments, either of which may be a single point.
#[inline]
pub(super) fn nearest_points(first: [Vec3A; 2], second: [Vec3A; 2]) -> [Vec3A; 2] {
    let (d1, d2) = (first[1] - first[0], second[1] - second[0]);
    let share =
        |part: f32, whole: f32| if whole > 0.0 { (part / whole).clamp(0.0, 1.0) } else { 0.0 };
    let onto =
        |point: Vec3A, start: Vec3A, d: Vec3A| start + d * share((point - start).dot(d), d.dot(d));
    // Cross products keep their digits when the segments are nearly parallel.
    let normal = d1.cross(d2);
    let s = share((second[0] - first[0]).cross(d2).dot(normal), normal.dot(normal));
    let near2 = onto(first[0] + d1 * s, second[0], d2);
    [onto(near2, first[0], d1), near2]
}
