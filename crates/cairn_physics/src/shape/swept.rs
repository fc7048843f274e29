//! The tree query of a convex solid that moves in a straight line. It culls a mesh's triangles four
//! at a time, so that few are left for the exact tests.

use glam::{Vec3A, Vec4};

use super::Convex;
use crate::math::{Aabb, Aabb4, MinMax, Placement, SweptAabb, TreeQuery, Triangle4, Vec3x4};

/// The most that rounding changes a gap, as a fraction of the coordinates that it is found from.
const GAP_ERROR: f32 = 1e-6;

/// A solid that moves along a path. The cost of a box or a triangle is a fraction of the path
/// before which the solid stays further from it than a margin.
pub(crate) struct SweptSolid<'a> {
    solid: &'a Convex,
    placement: &'a Placement,
    bounds: SweptAabb,
    /// The bounds and the path in the solid's own frame, where a long solid's box is far tighter.
    local_bounds: SweptAabb,
    path: Vec3A,
    /// The margin around the solid's core.
    radius: f32,
}

impl<'a> SweptSolid<'a> {
    /// `placement` and `path` are in the frame of the tree. The solid must not be a half-space.
    #[inline]
    pub fn new(solid: &'a Convex, placement: &'a Placement, path: Vec3A, margin: f32) -> Self {
        let bounds = solid.bounds(placement).grown(margin);
        let margin = margin + GAP_ERROR * (bounds.min.abs() + bounds.max.abs()).element_sum();
        let local_path = placement.inverse_rotate(path);
        Self {
            solid,
            placement,
            bounds: SweptAabb::new(bounds, path),
            local_bounds: SweptAabb::new(
                solid.bounds(&Placement::IDENTITY).grown(margin),
                local_path,
            ),
            path: local_path,
            radius: solid.convex_radius() + margin,
        }
    }
}

impl TreeQuery for SweptSolid<'_> {
    #[inline]
    fn cost(&self, bounds: &Aabb) -> f32 {
        self.bounds.cost(bounds)
    }

    #[inline(always)]
    fn costs(&self, boxes: &Aabb4) -> Vec4 {
        self.bounds.costs(boxes)
    }

    /// The solid can touch a triangle only while it reaches the triangle's plane, and the three
    /// planes that stand on its sides. Each plane limits that interval of the path at one end.
    #[inline]
    fn triangle_costs(&self, triangles: &Triangle4, limit: f32) -> Vec4 {
        let (mut enter, mut leave) = (self.costs(&triangles.bounds()), Vec4::splat(limit));
        if !enter.cmple(leave).any() {
            return enter;
        }
        let Placement { rotation, position } = self.placement;
        let local = |corner: Vec3x4| (corner - Vec3x4::splat(*position)).along(rotation);
        let (a, b, c) = (local(triangles.0[0]), local(triangles.0[1]), local(triangles.0[2]));
        let error = (a.taxicab_length() + b.taxicab_length() + c.taxicab_length()) * GAP_ERROR;
        enter =
            enter.at_least(self.local_bounds.costs(&Triangle4([a, b, c]).bounds().grown(error)));
        if !enter.cmple(leave).any() {
            return enter;
        }
        let normal = (b - a).cross(c - a);
        let normal = normal * normal.length().recip();
        let down = normal * Vec4::ONE.copysign(normal.dot(a));
        let side = |start: Vec3x4, end: Vec3x4| {
            let inward = normal.cross(end - start);
            (inward, inward.dot(start))
        };
        // A sliver's normal is unreliable, so the plane of the face is put at the nearest corner.
        let face = (down, down.dot(a).at_most(down.dot(b)).at_most(down.dot(c)));
        for (inward, offset) in &[face, side(a, b), side(b, c), side(c, a)] {
            let gap =
                offset - self.solid.core_reach(inward) - (error + self.radius) * inward.length();
            // Adding zero turns −0 into 0. A time of NaN, from a triangle with no area, limits
            // nothing.
            let closing = inward.dot(Vec3x4::splat(self.path)) + 0.0;
            let (time, is_leaving) = (gap / closing, closing.cmplt(Vec4::ZERO));
            enter = Vec4::select(is_leaving, enter, time.at_least(enter));
            leave = Vec4::select(is_leaving, time.at_most(leave), leave);
        }
        Vec4::select(enter.cmple(leave), enter, Vec4::INFINITY)
    }
}
