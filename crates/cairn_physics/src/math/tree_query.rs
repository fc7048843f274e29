//! Queries for the branch-and-bound search of a bounding-volume tree. A query gives each box a
//! cost, and the search skips the boxes that cost more than its limit. This file has the queries,
//! and the trees have the searches.

use glam::{Vec3A, Vec4};

use super::{Aabb, MinMax, max};

/// Four bounding boxes, stored axis by axis so that one vector operation tests all four.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Aabb4 {
    pub min: [Vec4; 3],
    pub max: [Vec4; 3],
}

impl Aabb4 {
    /// Four empty boxes.
    pub const EMPTY: Self = Self { min: [Vec4::MAX; 3], max: [Vec4::MIN; 3] };

    pub fn get(&self, index: usize) -> Aabb {
        let corner = |axes: [Vec4; 3]| Vec3A::from(axes.map(|axis| axis[index]));
        Aabb { min: corner(self.min), max: corner(self.max) }
    }

    pub fn set(&mut self, index: usize, bounds: Aabb) {
        for axis in 0..3 {
            (self.min[axis][index], self.max[axis][index]) = (bounds.min[axis], bounds.max[axis]);
        }
    }

    /// Each box, grown to hold `other`.
    pub fn union(&self, other: Aabb) -> Self {
        Self {
            min: [0, 1, 2].map(|axis| self.min[axis].at_most(Vec4::splat(other.min[axis]))),
            max: [0, 1, 2].map(|axis| self.max[axis].at_least(Vec4::splat(other.max[axis]))),
        }
    }

    /// The box around all four.
    #[inline]
    pub fn total(&self) -> Aabb {
        let [min, max] = [self.min.map(MinMax::least), self.max.map(MinMax::greatest)];
        Aabb { min: min.into(), max: max.into() }
    }
}

/// What a bounding-volume tree is searched for.
pub(crate) trait TreeQuery {
    /// A lower bound on the cost of anything inside `bounds`, or infinity if nothing there counts.
    fn cost(&self, bounds: &Aabb) -> f32;

    /// The [`cost`](Self::cost) of four boxes at once.
    fn costs(&self, boxes: &Aabb4) -> Vec4;
}

/// A query that can be restated for a tree with another origin.
pub(crate) trait MovableQuery: TreeQuery {
    /// This query moved by `shift`. It is widened by the rounding of `shift`, so that it misses no
    /// box.
    fn shifted(&self, shift: Vec3A) -> Self;
}

/// A box that moves along a straight path. The cost of another box is the fraction of the path at
/// which the two meet, by the slab test.
///
/// A ray is a swept box with no size, and an overlap test is one with no path.
#[derive(Clone, Copy)]
pub(crate) struct SweptAabb {
    /// The corner that leads along the path.
    front: Vec3A,
    /// The corner that trails along the path.
    back: Vec3A,
    /// One over each component of the path, kept finite so that no product is NaN.
    inverse_path: Vec3A,
}

/// The relative margin of the slab test. Without it, rounding would hide a box that a ray only
/// grazes, as rays do along the lines of a grid.
const ROUNDING_MARGIN: f32 = 5e-7;

/// The margin of the slab test near the origin, where the relative one vanishes, in metres.
const ABSOLUTE_MARGIN: f32 = 1e-9;

/// The cap on the coordinates that set the margin, and on the inverse of the path.
const MAX_MAGNITUDE: f32 = 1e30;

impl SweptAabb {
    #[inline]
    pub fn new(bounds: Aabb, path: Vec3A) -> Self {
        let pad = bounds.min.abs().at_least(bounds.max.abs()).at_most(Vec3A::splat(MAX_MAGNITUDE))
            * ROUNDING_MARGIN
            + ABSOLUTE_MARGIN;
        let (low, high) = (bounds.min - pad, bounds.max + pad);
        let inverse_path = path
            .recip()
            .at_least(Vec3A::splat(-MAX_MAGNITUDE))
            .at_most(Vec3A::splat(MAX_MAGNITUDE));
        let forward = inverse_path.cmpgt(Vec3A::ZERO);
        let (front, back) = (Vec3A::select(forward, high, low), Vec3A::select(forward, low, high));
        Self { front, back, inverse_path }
    }

    /// A query for the boxes that overlap `bounds`. Each of them costs zero.
    #[inline]
    pub fn stationary(bounds: Aabb) -> Self {
        Self::new(bounds, Vec3A::ZERO)
    }
}

impl MovableQuery for SweptAabb {
    #[inline]
    fn shifted(&self, shift: Vec3A) -> Self {
        let pad = (shift * ROUNDING_MARGIN).copysign(self.inverse_path);
        Self { front: self.front + shift + pad, back: self.back + shift - pad, ..*self }
    }
}

impl TreeQuery for SweptAabb {
    #[inline]
    fn cost(&self, bounds: &Aabb) -> f32 {
        let forward = self.inverse_path.cmpgt(Vec3A::ZERO);
        let enter =
            (Vec3A::select(forward, bounds.min, bounds.max) - self.front) * self.inverse_path;
        let leave =
            (Vec3A::select(forward, bounds.max, bounds.min) - self.back) * self.inverse_path;
        let enter = max(enter.greatest(), 0.0) * (1.0 - ROUNDING_MARGIN);
        if enter <= leave.least() { enter } else { f32::INFINITY }
    }

    #[inline]
    fn costs(&self, boxes: &Aabb4) -> Vec4 {
        let (mut enter, mut leave) = (Vec4::ZERO, Vec4::INFINITY);
        for axis in 0..3 {
            let (inverse_path, low, high) =
                (self.inverse_path[axis], boxes.min[axis], boxes.max[axis]);
            let (near, far) = if inverse_path > 0.0 { (low, high) } else { (high, low) };
            enter = enter.at_least((near - self.front[axis]) * inverse_path);
            leave = leave.at_most((far - self.back[axis]) * inverse_path);
        }
        let enter = enter * (1.0 - ROUNDING_MARGIN);
        Vec4::select(enter.cmple(leave), enter, Vec4::INFINITY)
    }
}

/// A search for the nearest thing to a point. The point is kept as a tiny box, which covers the
/// rounding of a shift. The cost of another box is its distance from this one.
#[derive(Clone, Copy)]
pub(crate) struct PointQuery(Aabb);

impl PointQuery {
    pub fn new(point: Vec3A) -> Self {
        Self(Aabb::from_point(point))
    }
}

impl MovableQuery for PointQuery {
    fn shifted(&self, shift: Vec3A) -> Self {
        Self(self.0.shifted_outwards(shift))
    }
}

impl TreeQuery for PointQuery {
    #[inline]
    fn cost(&self, bounds: &Aabb) -> f32 {
        (bounds.min - self.0.max).at_least(self.0.min - bounds.max).at_least(Vec3A::ZERO).length()
    }

    #[inline]
    fn costs(&self, boxes: &Aabb4) -> Vec4 {
        let outside = |axis: usize| {
            (boxes.min[axis] - self.0.max[axis])
                .at_least(self.0.min[axis] - boxes.max[axis])
                .at_least(Vec4::ZERO)
        };
        let [x, y, z] = [0, 1, 2].map(outside);
        (x * x + y * y + z * z).map(f32::sqrt)
    }
}

/// A search for the support point along a direction. The cost of a box is minus how far it reaches
/// along the direction.
pub(crate) struct SupportQuery(pub Vec3A);

impl TreeQuery for SupportQuery {
    fn cost(&self, bounds: &Aabb) -> f32 {
        -(bounds.min * self.0).at_least(bounds.max * self.0).element_sum()
    }

    fn costs(&self, boxes: &Aabb4) -> Vec4 {
        let along =
            |axis: usize| (boxes.min[axis] * self.0[axis]).at_least(boxes.max[axis] * self.0[axis]);
        -(along(0) + along(1) + along(2))
    }
}
