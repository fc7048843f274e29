//! Limit analysis of a round arch or dome.
//!
//! By Heyman's safe theorem, dry masonry stands if some line of thrust in equilibrium with the
//! loads lies inside the masonry, and crosses each joint within the angle of friction. A dome
//! stands if each of its lunes (its slices between two meridians) does, as half an arch that leans
//! on the crown.

use std::f32::consts::FRAC_PI_2;

use glam::Vec2;

/// The search tries the line at the ends of this many equal intervals, across the top joint and
/// across the bottom one.
const SEARCH_INTERVALS: u32 = 16;

/// The section of half an arch, or of a lune, with a mean radius of one. X points outward and Y up.
#[derive(Clone, Copy)]
pub(super) struct Section {
    /// The number of stones from the ground up to the keystone, which is not counted.
    pub courses: u32,
    /// The angle from the vertical to the joint under the keystone, in radians.
    pub crown: f32,
    /// The radial thickness of the stones, over the mean radius.
    pub thickness: f32,
    /// Whether the stones widen with their distance from the axis, as those of a lune do.
    pub tapered: bool,
}

impl Section {
    /// The angle that a course spans.
    pub fn pitch(&self) -> f32 {
        (FRAC_PI_2 - self.crown) / self.courses as f32
    }

    /// The direction of the joint under a course. The keystone is the last course.
    fn joint(&self, course: u32) -> Vec2 {
        Vec2::from_angle(course as f32 * self.pitch())
    }

    /// The corners of a stone, anticlockwise from the inner end of its lower joint. The keystone's
    /// section ends on the axis.
    pub fn corners(&self, course: u32) -> [Vec2; 4] {
        let [inner, outer] = [-0.5, 0.5].map(|side| 1.0 + side * self.thickness);
        let lower = self.joint(course);
        let upper = if course < self.courses { self.joint(course + 1) } else { lower.with_x(0.0) };
        [lower * inner, lower * outer, upper * outer, upper * inner]
    }

    /// A stone's volume for a unit of depth or of angle as `x`, and the volume's moment about the
    /// axis as `y`.
    pub fn volume_and_moment(&self, course: u32) -> Vec2 {
        // The midpoints of a triangle's sides integrate a quadratic exactly.
        let integral = |a: Vec2, b: Vec2, c: Vec2| {
            let at =
                |point: Vec2| Vec2::new(1.0, point.x) * if self.tapered { point.x } else { 1.0 };
            (b - a).perp_dot(c - a) / 6.0
                * (at(a.midpoint(b)) + at(b.midpoint(c)) + at(c.midpoint(a)))
        };
        let [a, b, c, d] = self.corners(course);
        integral(a, b, c) + integral(a, c, d)
    }

    /// The least coefficient of friction that any line of thrust needs, among those that stay
    /// within the middle `share` of every joint. It is `None` if no such line was found. `load`
    /// lies on the crown, and is given as a volume of stone.
    pub fn friction_needed(&self, load: f32, share: f32) -> Option<f32> {
        // For each joint from the top down: its direction, and the weight (`x`) and moment (`y`) of
        // all above the joint.
        let mut above = Vec2::X * load;
        let joints: Vec<_> = (0..=self.courses)
            .rev()
            .map(|course| {
                above += self.volume_and_moment(course);
                (self.joint(course), above)
            })
            .collect();

        let half = 0.5 * share * self.thickness;
        // The factor of 0.999 keeps the outermost lines inside despite rounding.
        let radius = |i: u32| 1.0 + half * 0.999 * (2.0 * i as f32 / SEARCH_INTERVALS as f32 - 1.0);
        let friction_of_line = |(top, bottom): (f32, f32)| {
            // A thrust H at height h, and weights W of moment M, cross a joint where
            // W·x + H·y = M + H·h. Two such points give H and H·h.
            let ((first, upper), (_, lower)) = (joints[0], joints[joints.len() - 1]);
            let thrust_moment = lower.x * bottom - lower.y;
            let thrust = (thrust_moment - (upper.x * top * first.x - upper.y)) / (top * first.y);
            joints.iter().try_fold(0.0, |friction: f32, &(joint, above)| {
                let normal = Vec2::new(above.x, thrust).dot(joint);
                let shear = Vec2::new(thrust, -above.x).dot(joint).abs();
                let inside = ((above.y + thrust_moment) / normal - 1.0).abs() <= half;
                (thrust > 0.0 && inside).then(|| friction.max(shear / normal))
            })
        };
        let lines = (0..=SEARCH_INTERVALS)
            .flat_map(|i| (0..=SEARCH_INTERVALS).map(move |j| (radius(i), radius(j))));
        lines.filter_map(friction_of_line).reduce(f32::min)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether an arch of this thickness stands with `load` on its crown.
    fn stands(thickness: f32, load: f32) -> bool {
        let section = Section { courses: 90, crown: 0.01, thickness, tapered: false };
        section.friction_needed(load, 1.0).is_some()
    }

    /// Milankovitch's value is 0.1075 of the radius.
    #[test]
    fn a_half_circle_needs_the_known_thickness() {
        assert!(stands(0.109, 0.0) && !stands(0.106, 0.0));
    }

    /// The line runs straight from the crown to the foot, so the inner radius is the outer over √2,
    /// and the thickness is 2·(√2 − 1)/(√2 + 1) = 0.343.
    #[test]
    fn under_a_great_load_a_straight_line_must_fit() {
        assert!(stands(0.35, 1e6) && !stands(0.335, 1e6));
    }

    /// A sector of a ring has the area θ·r·t, and the lune of a shell the volume r²·t for each
    /// radian.
    #[test]
    fn the_stones_add_up_to_the_ring_and_the_shell() {
        for (tapered, expected) in [(false, FRAC_PI_2 * 0.1), (true, 0.1)] {
            let section = Section { courses: 90, crown: 0.01, thickness: 0.1, tapered };
            let volume: f32 = (0..=90).map(|course| section.volume_and_moment(course).x).sum();
            assert!((volume / expected - 1.0).abs() < 0.002);
        }
    }
}
