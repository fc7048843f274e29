//! Clips a convex polygon between two planes normal to an axis (Sutherland and Hodgman, 1974).

use glam::DVec3;
use smallvec::SmallVec;

/// The corners of a convex polygon in order. A triangle that is clipped to a box has up to nine.
pub(super) type Polygon = SmallVec<[DVec3; 9]>;

/// The part of `polygon` whose coordinate along `axis` is from `low` to `high`, both included.
pub(super) fn to_slab(polygon: &[DVec3], axis: usize, [low, high]: [f64; 2]) -> Polygon {
    let above = to_half_space(polygon, |point| point[axis] - low);
    to_half_space(&above, |point| high - point[axis])
}

/// The part of `polygon` where `depth`, an affine function, is not negative.
fn to_half_space(polygon: &[DVec3], depth: impl Fn(DVec3) -> f64) -> Polygon {
    let mut kept = Polygon::new();
    for (&a, &b) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
        let (from, to) = (depth(a), depth(b));
        if from >= 0.0 {
            kept.push(a);
        }
        if from * to < 0.0 {
            kept.push(a + (b - a) * (from / (from - to)));
        }
    }
    kept
}
