//! The cross-section of a friction cone: Coulomb's circle, or a polygon inscribed in it, which
//! makes the cone a pyramid. These are pure functions for the solver's sweeps: the speed of
//! sliding, the projection on the pyramid, and the step that limits sliding.
//!
//! Vectors of two numbers lie in a contact's tangent plane, and those of three have the normal
//! first.

use std::f64::consts::PI;

use crate::Cone;
use crate::cone::norm;

/// The cross-section of a friction cone, at a unit radius.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Section {
    Circle,
    Polygon(Polygon),
}

/// A regular polygon with m corners, which are the unit vectors dₖ at the angles 2πk/m.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Polygon {
    /// Half the angle between neighbouring corners, π/m.
    half_angle: f64,
}

impl Section {
    /// The polygon with this many facets, or the circle for `None`.
    pub fn new(facets: Option<u32>) -> Self {
        facets.map_or(Self::Circle, |m| Self::Polygon(Polygon { half_angle: PI / f64::from(m) }))
    }

    /// The section that `cone` has: only the cone of a contact point can have facets.
    #[inline]
    pub fn for_cone(self, cone: Cone) -> Self {
        if matches!(cone, Cone::Friction { .. }) { self } else { Self::Circle }
    }

    /// The speed of sliding, as Anitescu and Hart measure it: the greatest −dₖ·u over the polygon's
    /// corners dₖ, where u is the tangential velocity. For the circle that is ‖u‖.
    #[inline]
    pub fn slip(self, u: &[f64]) -> f64 {
        match self {
            Self::Circle => norm(u),
            Self::Polygon(polygon) => polygon.corner_facing([-u[0], -u[1]]).1[0].max(0.0),
        }
    }

    /// Subtracts from `z` its projection on the set of all w with `dₖ·w ≤ bound` at every corner
    /// dₖ, which for the circle is the disc of radius `bound`.
    ///
    /// This is the friction step of Anitescu and Hart's method LCP2, which limits the speed of
    /// sliding instead of the impulse. `z` is the friction impulse after an unconstrained step, and
    /// `bound` is the step length times the speed limit. The result is the impulse that the limit
    /// needs (Moreau's decomposition).
    pub fn shrink(self, z: &mut [f64], bound: f64) {
        match self {
            Self::Circle => {
                let length = norm(z);
                let kept = if length > bound { 1.0 - bound / length } else { 0.0 };
                z.iter_mut().for_each(|component| *component *= kept);
            }
            Self::Polygon(polygon) => {
                let (corner, [along, across]) = polygon.corner_facing([z[0], z[1]]);
                let reach = bound * polygon.half_angle.tan();
                let beyond = [(along - bound).max(0.0), across - across.max(-reach).min(reach)];
                z.copy_from_slice(&corner.rotate(beyond));
            }
        }
    }
}

impl Polygon {
    /// The direction of the corner nearest to `v`, and the components of `v` along and across that
    /// direction.
    fn corner_facing(self, v: [f64; 2]) -> (Direction, [f64; 2]) {
        self.nearest_direction(v, 0.0)
    }

    /// The direction nearest to `v` among those that lie the angle `phase` past each corner, and
    /// the components of `v` along and across that direction.
    fn nearest_direction(self, v: [f64; 2], phase: f64) -> (Direction, [f64; 2]) {
        let pitch = 2.0 * self.half_angle;
        let (sin, cos) = (phase + pitch * ((v[1].atan2(v[0]) - phase) / pitch).round()).sin_cos();
        (Direction { sin, cos }, Direction { sin: -sin, cos }.rotate(v))
    }

    /// The point nearest to `point` in the pyramid whose edges are `(1, slope·dₖ)`, where `slope`
    /// is the friction coefficient. For a point outside, by symmetry the answer lies on the facet
    /// that faces the point, or on one of that facet's edges.
    pub fn project_on_cone(self, point @ [normal, x, y]: [f64; 3], slope: f64) -> [f64; 3] {
        let (facet, [along, across]) = self.nearest_direction([x, y], self.half_angle);
        // The facet's distance from the axis, and half its width, at a unit height.
        let (apothem, half_width) = (slope * self.half_angle.cos(), slope * self.half_angle.sin());
        if normal >= 0.0 && along <= apothem * normal && across.abs() <= half_width * normal {
            return point;
        }
        let height = (normal + apothem * along) / (1.0 + apothem * apothem);
        let (height, across) = if across.abs() < half_width * height {
            (height, across)
        } else {
            let on_edge =
                (normal + apothem * along + half_width * across.abs()) / (1.0 + slope * slope);
            (on_edge.max(0.0), (half_width * on_edge.max(0.0)).copysign(across))
        };
        let [x, y] = facet.rotate([apothem * height, across]);
        [height, x, y]
    }
}

/// A direction in the tangent plane, by the sine and cosine of its angle.
#[derive(Clone, Copy)]
struct Direction {
    sin: f64,
    cos: f64,
}

impl Direction {
    /// Rotates a vector by the direction's angle.
    fn rotate(self, [x, y]: [f64; 2]) -> [f64; 2] {
        [self.cos * x - self.sin * y, self.sin * x + self.cos * y]
    }
}
