//! Queries for the branch-and-bound search of a bounding-volume tree. A query gives each box a
//! cost, and the search skips the boxes that cost more than its limit. This file has the queries,
//! and the trees have the searches.

use std::hint::select_unpredictable;

use glam::{BVec4A, Vec3A, Vec4};

use super::{Aabb, MinMax, Vec3x4, max};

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

    /// Each box with every side moved out by its own margin.
    #[inline(always)]
    pub fn grown(&self, margins: Vec4) -> Self {
        let Self { min, max } = self;
        Self {
            min: [min[0] - margins, min[1] - margins, min[2] - margins],
            max: [max[0] + margins, max[1] + margins, max[2] + margins],
        }
    }

    /// Whether each box overlaps `other`.
    #[inline(always)]
    pub fn overlap(&self, other: &Aabb) -> BVec4A {
        let meets = |axis: usize| {
            self.min[axis].cmple(Vec4::splat(other.max[axis]))
                & self.max[axis].cmpge(Vec4::splat(other.min[axis]))
        };
        meets(0) & meets(1) & meets(2)
    }

    /// The box around all four.
    #[inline]
    pub fn total(&self) -> Aabb {
        let Self { min, max } = self;
        Aabb {
            min: Vec3A::new(min[0].least(), min[1].least(), min[2].least()),
            max: Vec3A::new(max[0].greatest(), max[1].greatest(), max[2].greatest()),
        }
    }
}

/// The corners of four triangles, with one triangle in each lane.
#[derive(Clone, Copy)]
pub(crate) struct Triangle4(pub [Vec3x4; 3]);

impl Triangle4 {
    #[inline(always)]
    pub fn new([a, b, c, d]: [[Vec3A; 3]; 4]) -> Self {
        let corner = |i: usize| Vec3x4::new([a[i], b[i], c[i], d[i]]);
        Self([corner(0), corner(1), corner(2)])
    }

    #[inline(always)]
    pub fn bounds(&self) -> Aabb4 {
        let [a, b, c] = self.0;
        let least = |a: Vec4, b, c| a.at_most(b).at_most(c);
        let greatest = |a: Vec4, b, c| a.at_least(b).at_least(c);
        Aabb4 {
            min: [least(a.x, b.x, c.x), least(a.y, b.y, c.y), least(a.z, b.z, c.z)],
            max: [greatest(a.x, b.x, c.x), greatest(a.y, b.y, c.y), greatest(a.z, b.z, c.z)],
        }
    }
}

/// What a bounding-volume tree is searched for.
pub(crate) trait TreeQuery {
    /// A lower bound on the cost of anything inside `bounds`, or infinity if nothing there counts.
    fn cost(&self, bounds: &Aabb) -> f32;

    /// The [`cost`](Self::cost) of four boxes at once.
    fn costs(&self, boxes: &Aabb4) -> Vec4;

    /// A lower bound on the cost of each of four triangles. A bound that is above `limit` need not
    /// be improved.
    #[inline(always)]
    fn triangle_costs(&self, triangles: &Triangle4, _limit: f32) -> Vec4 {
        self.costs(&triangles.bounds())
    }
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

    #[inline(always)]
    fn costs(&self, boxes: &Aabb4) -> Vec4 {
        let slab = |axis: usize| {
            let (inverse_path, low, high) =
                (self.inverse_path[axis], &boxes.min[axis], &boxes.max[axis]);
            let (near, far) = select_unpredictable(inverse_path > 0.0, (low, high), (high, low));
            let early = inverse_path * (1.0 - ROUNDING_MARGIN);
            ((near - self.front[axis]) * early, (far - self.back[axis]) * inverse_path)
        };
        let (x, y, z) = (slab(0), slab(1), slab(2));
        let enter = x.0.at_least(y.0).at_least(z.0.at_least(Vec4::ZERO));
        let meets = enter.cmple(x.1.at_most(y.1).at_most(z.1));
        enter.at_least(Vec4::select(meets, Vec4::ZERO, Vec4::INFINITY))
    }
}

/// A ray with a unit direction. The cost of a box is the distance to it. A triangle has the cost of
/// its box, unless the ray clearly misses it.
pub(crate) struct RayQuery {
    slabs: SweptAabb,
    origin: Vec3A,
    /// Two unit vectors that are perpendicular to the ray and to each other.
    across: (Vec3A, Vec3A),
}

/// The most that rounding moves a point across a ray, as a fraction of its distance.
const PROJECTION_ERROR: f32 = 4e-6;

impl RayQuery {
    #[inline]
    pub fn new(origin: Vec3A, direction: Vec3A) -> Self {
        let slabs = SweptAabb::new(Aabb::from_point(origin), direction);
        Self { slabs, origin, across: direction.any_orthonormal_pair() }
    }
}

impl TreeQuery for RayQuery {
    #[inline]
    fn cost(&self, bounds: &Aabb) -> f32 {
        self.slabs.cost(bounds)
    }

    #[inline(always)]
    fn costs(&self, boxes: &Aabb4) -> Vec4 {
        self.slabs.costs(boxes)
    }

    /// Seen along itself the ray is a point, and it misses a triangle if it is clearly to the left
    /// of one side and to the right of another.
    #[inline(always)]
    fn triangle_costs(&self, triangles: &Triangle4, _: f32) -> Vec4 {
        let (origin, [a, b, c]) = (Vec3x4::splat(self.origin), triangles.0);
        let (a, b, c) = (a - origin, b - origin, c - origin);
        let error =
            (a.taxicab_length() + b.taxicab_length() + c.taxicab_length()) * PROJECTION_ERROR;
        let (u, v) = (Vec3x4::splat(self.across.0), Vec3x4::splat(self.across.1));
        let (x, y) = (
            Vec3x4 { x: a.dot(u), y: b.dot(u), z: c.dot(u) },
            Vec3x4 { x: a.dot(v), y: b.dot(v), z: c.dot(v) },
        );
        let (areas, tolerance) =
            (x.cross(y), error * (x.taxicab_length() + y.taxicab_length() + error));
        let misses = areas.x.at_least(areas.y).at_least(areas.z).cmpgt(tolerance)
            & areas.x.at_most(areas.y).at_most(areas.z).cmplt(-tolerance);
        Vec4::select(misses, Vec4::INFINITY, self.costs(&triangles.bounds()))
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
        Vec3x4 { x: outside(0), y: outside(1), z: outside(2) }.length()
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
