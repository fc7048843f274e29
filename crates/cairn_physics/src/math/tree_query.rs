//! What a tree of boxes is searched with.

use glam::{Vec3A, Vec4};

use super::{Aabb, max};
use crate::math::MinMax;

/// Four boxes, by axis.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Aabb4 {
    pub min: [Vec4; 3],
    pub max: [Vec4; 3],
}

impl Aabb4 {
    pub const NOWHERE: Self = Self { min: [Vec4::MAX; 3], max: [Vec4::MIN; 3] };

    pub fn get(&self, index: usize) -> Aabb {
        let corner = |axes: [Vec4; 3]| Vec3A::from(axes.map(|axis| axis[index]));
        Aabb { min: corner(self.min), max: corner(self.max) }
    }

    pub fn set(&mut self, index: usize, bounds: Aabb) {
        for axis in 0..3 {
            (self.min[axis][index], self.max[axis][index]) = (bounds.min[axis], bounds.max[axis]);
        }
    }
}

/// Gives a box a cost that nothing in it can beat, or infinity if nothing in it counts.
pub(crate) trait TreeQuery {
    fn cost(&self, bounds: &Aabb) -> f32;

    fn costs(&self, boxes: &Aabb4) -> Vec4;
}

/// A box that moves along a path. The cost is the share of the path at which it arrives.
///
/// A ray is a beam without size, and a plain box one without a path.
#[derive(Clone, Copy)]
pub(crate) struct SweptAabb {
    /// The corners that lead and trail along the path.
    front: Vec3A,
    back: Vec3A,
    /// One over the path, kept finite so that no product is NaN.
    pace: Vec3A,
}

/// Rounding must not hide a box that a ray only grazes, as it does along the lines of a grid.
const GRAZE: f32 = 5e-7;

impl SweptAabb {
    #[inline]
    pub fn new(bounds: Aabb, path: Vec3A) -> Self {
        let pad =
            bounds.min.abs().at_least(bounds.max.abs()).at_most(Vec3A::splat(1e30)) * GRAZE + 1e-9;
        let (low, high) = (bounds.min - pad, bounds.max + pad);
        let pace = path.recip().at_least(Vec3A::splat(-1e30)).at_most(Vec3A::splat(1e30));
        let forward = pace.cmpgt(Vec3A::ZERO);
        let (front, back) = (Vec3A::select(forward, high, low), Vec3A::select(forward, low, high));
        Self { front, back, pace }
    }

    #[inline]
    pub fn still(bounds: Aabb) -> Self {
        Self::new(bounds, Vec3A::ZERO)
    }
}

impl TreeQuery for SweptAabb {
    #[inline]
    fn cost(&self, bounds: &Aabb) -> f32 {
        let forward = self.pace.cmpgt(Vec3A::ZERO);
        let enter = (Vec3A::select(forward, bounds.min, bounds.max) - self.front) * self.pace;
        let leave = (Vec3A::select(forward, bounds.max, bounds.min) - self.back) * self.pace;
        let enter = max(enter.greatest(), 0.0) * (1.0 - GRAZE);
        if enter <= leave.least() { enter } else { f32::INFINITY }
    }

    #[inline]
    fn costs(&self, boxes: &Aabb4) -> Vec4 {
        let (mut enter, mut leave) = (Vec4::ZERO, Vec4::INFINITY);
        for axis in 0..3 {
            let (pace, low, high) = (self.pace[axis], boxes.min[axis], boxes.max[axis]);
            let (near, far) = if pace > 0.0 { (low, high) } else { (high, low) };
            enter = enter.at_least((near - self.front[axis]) * pace);
            leave = leave.at_most((far - self.back[axis]) * pace);
        }
        let enter = enter * (1.0 - GRAZE);
        Vec4::select(enter.cmple(leave), enter, Vec4::INFINITY)
    }
}

/// A point. The cost is the distance from it.
#[derive(Clone, Copy)]
pub(crate) struct PointQuery(pub Vec3A);

impl TreeQuery for PointQuery {
    #[inline]
    fn cost(&self, bounds: &Aabb) -> f32 {
        (bounds.min - self.0).at_least(self.0 - bounds.max).at_least(Vec3A::ZERO).length()
    }

    #[inline]
    fn costs(&self, boxes: &Aabb4) -> Vec4 {
        let outside = |axis: usize| {
            (boxes.min[axis] - self.0[axis])
                .at_least(self.0[axis] - boxes.max[axis])
                .at_least(Vec4::ZERO)
        };
        let [x, y, z] = [0, 1, 2].map(outside);
        (x * x + y * y + z * z).map(f32::sqrt)
    }
}

/// A direction. The cost is less the further along it a box reaches.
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
