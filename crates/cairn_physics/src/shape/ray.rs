//! Rays against convex solids, in closed form.
//!
//! A line meets a convex solid in one interval, and each solid here is an intersection or a union
//! of slabs and quadrics, so it is enough to combine intervals.

use glam::Vec3A;

use super::{Convex, Plane, Polyhedron};

/// Where a line crosses a surface, with the outward normal there, of any length.
#[derive(Clone, Copy)]
struct Crossing(f32, Vec3A);

/// The part of a line that lies inside a solid.
#[derive(Clone, Copy)]
struct Span {
    enter: Crossing,
    leave: Crossing,
}

impl Span {
    const ALL: Self = Self {
        enter: Crossing(f32::NEG_INFINITY, Vec3A::ZERO),
        leave: Crossing(f32::INFINITY, Vec3A::ZERO),
    };

    fn intersection(self, other: Self) -> Option<Self> {
        let enter = if other.enter.0 > self.enter.0 { other.enter } else { self.enter };
        let leave = if other.leave.0 < self.leave.0 { other.leave } else { self.leave };
        (enter.0 <= leave.0).then_some(Self { enter, leave })
    }

    fn union(self, other: Self) -> Self {
        let enter = if other.enter.0 < self.enter.0 { other.enter } else { self.enter };
        let leave = if other.leave.0 > self.leave.0 { other.leave } else { self.leave };
        Self { enter, leave }
    }
}

#[derive(Clone, Copy)]
struct Line {
    origin: Vec3A,
    direction: Vec3A,
}

impl Line {
    fn behind(self, mut planes: impl Iterator<Item = Plane>) -> Option<Span> {
        planes.try_fold(Span::ALL, |span, plane| {
            let (height, rate) = (plane.height_of(self.origin), plane.normal.dot(self.direction));
            let crossing = Crossing(-height / rate, plane.normal);
            match rate {
                0.0 => (height <= 0.0).then_some(span),
                ..0.0 => span.intersection(Span { enter: crossing, ..Span::ALL }),
                _ => span.intersection(Span { leave: crossing, ..Span::ALL }),
            }
        })
    }

    /// Where `x² + k·(y − center)² + z² ≤ r²`: a ball for k = 1, a tube for 0, and for k < 0 the
    /// lower half of a double cone, where `center` is its tip.
    fn in_quadric(self, k: f32, center: f32, radius: f32) -> Option<Span> {
        let (weights, origin) = (Vec3A::new(1.0, k, 1.0), self.origin - Vec3A::Y * center);
        let (w, o, d) = (weights.as_dvec3(), origin.as_dvec3(), self.direction.as_dvec3());
        let (a, b, c) =
            ((w * d).dot(d), (w * d).dot(o), (w * o).dot(o) - f64::from(radius).powi(2));
        if a == 0.0 && b == 0.0 {
            return (c <= 0.0).then_some(Span::ALL);
        }
        // Steeper than a cone's flank, a line cannot miss it, whatever rounding says.
        let discriminant = if a < 0.0 { (b * b - a * c).max(0.0) } else { b * b - a * c };
        if discriminant < 0.0 {
            return None;
        }
        let q = -(b + discriminant.sqrt().copysign(b));
        let roots = if q == 0.0 { [0.0; 2] } else { [q / a, c / q] };
        let crossing = |t: f64| Crossing(t as f32, (w * (o + d * t)).as_vec3a());
        let (first, last) = (crossing(roots[0].min(roots[1])), crossing(roots[0].max(roots[1])));
        Some(match (a >= 0.0, d.y < 0.0) {
            (true, _) => Span { enter: first, leave: last },
            (false, true) => Span { enter: last, ..Span::ALL },
            (false, false) => Span { leave: first, ..Span::ALL },
        })
    }

    fn in_slab(self, half_height: f32) -> Option<Span> {
        let caps = [Vec3A::Y, Vec3A::NEG_Y].map(|normal| Plane { normal, offset: half_height });
        self.behind(caps.into_iter())
    }

    fn in_cylinder(self, radius: f32, half_height: f32) -> Option<Span> {
        self.in_quadric(0.0, 0.0, radius)?.intersection(self.in_slab(half_height)?)
    }

    fn inside(self, convex: &Convex) -> Option<Span> {
        match *convex {
            Convex::Sphere { radius } => self.in_quadric(1.0, 0.0, radius),
            Convex::Cylinder { radius, half_height } => self.in_cylinder(radius, half_height),
            Convex::Capsule { radius, half_length } => [-half_length, half_length]
                .into_iter()
                .filter_map(|center| self.in_quadric(1.0, center, radius))
                .chain(self.in_cylinder(radius, half_length))
                .reduce(Span::union),
            Convex::Cone { radius, half_height } => {
                let slope = radius / (2.0 * half_height);
                let flank = self.in_quadric(-slope * slope, half_height, 0.0)?;
                flank.intersection(self.in_slab(half_height)?)
            }
            Convex::Cuboid(ref cuboid) => self.behind(cuboid.planes()),
            Convex::Hull(ref hull) => self.behind(hull.planes()),
            // A mesh casts rays at its own triangles, so that none passes between two.
            Convex::Triangle(_) => None,
            Convex::HalfSpace => self.behind([Plane { normal: Vec3A::Y, offset: 0.0 }].into_iter()),
        }
    }
}

impl Convex {
    /// The distance to the surface along a unit `direction`, and the normal that faces the ray.
    ///
    /// From inside, a `solid` shape is hit at once, and a hollow one where the ray leaves it.
    pub fn cast_ray(&self, origin: Vec3A, direction: Vec3A, solid: bool) -> Option<(f32, Vec3A)> {
        let Span { enter, leave } = Line { origin, direction }.inside(self)?;
        let Crossing(distance, normal) = match (enter.0 >= 0.0, leave.0 >= 0.0) {
            (true, _) => enter,
            (false, true) if solid => Crossing(0.0, -direction),
            (false, true) => Crossing(leave.0, -leave.1),
            (false, false) => return None,
        };
        distance.is_finite().then(|| (distance, normal.normalize_or(-direction)))
    }
}
