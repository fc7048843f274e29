//! Casts rays against convex solids, in closed form and in the solid's own frame.
//!
//! A line meets a convex solid in one interval, and each solid here is an intersection or a union
//! of slabs and quadrics, so it is enough to combine intervals.

use glam::Vec3A;

use super::{Convex, Plane, Polyhedron};

/// Where a line crosses a surface.
#[derive(Clone, Copy)]
struct Crossing {
    /// The signed distance along the line from its origin.
    distance: f32,
    /// The outward normal of the surface, of any length.
    normal: Vec3A,
}

/// The interval of a line that lies inside a solid.
#[derive(Clone, Copy)]
struct Interval {
    enter: Crossing,
    leave: Crossing,
}

impl Interval {
    const ALL: Self = Self {
        enter: Crossing { distance: f32::NEG_INFINITY, normal: Vec3A::ZERO },
        leave: Crossing { distance: f32::INFINITY, normal: Vec3A::ZERO },
    };

    fn intersection(self, other: Self) -> Option<Self> {
        let enter =
            if other.enter.distance > self.enter.distance { other.enter } else { self.enter };
        let leave =
            if other.leave.distance < self.leave.distance { other.leave } else { self.leave };
        (enter.distance <= leave.distance).then_some(Self { enter, leave })
    }

    /// The smallest interval that holds both.
    fn union(self, other: Self) -> Self {
        let enter =
            if other.enter.distance < self.enter.distance { other.enter } else { self.enter };
        let leave =
            if other.leave.distance > self.leave.distance { other.leave } else { self.leave };
        Self { enter, leave }
    }
}

/// An infinite line, with a unit `direction`.
#[derive(Clone, Copy)]
struct Line {
    origin: Vec3A,
    direction: Vec3A,
}

impl Line {
    /// The interval that lies behind all of `planes`.
    fn behind(self, mut planes: impl Iterator<Item = Plane>) -> Option<Interval> {
        planes.try_fold(Interval::ALL, |span, plane| {
            let (height, rate) = (plane.height_of(self.origin), plane.normal.dot(self.direction));
            let crossing = Crossing { distance: -height / rate, normal: plane.normal };
            match rate {
                0.0 => (height <= 0.0).then_some(span),
                ..0.0 => span.intersection(Interval { enter: crossing, ..Interval::ALL }),
                _ => span.intersection(Interval { leave: crossing, ..Interval::ALL }),
            }
        })
    }

    /// The interval where `x² + k·(y − center)² + z² ≤ radius²`. That is a sphere for k = 1 and an
    /// infinite cylinder for k = 0. For k < 0 it is the lower half of a double cone whose tip is at
    /// y = `center`, if `radius` is zero.
    fn in_quadric(self, k: f32, center: f32, radius: f32) -> Option<Interval> {
        let (weights, origin) = (Vec3A::new(1.0, k, 1.0), self.origin - Vec3A::Y * center);
        let (w, o, d) = (weights.as_dvec3(), origin.as_dvec3(), self.direction.as_dvec3());
        // The line meets the surface at the distances t for which a·t² + 2b·t + c = 0.
        let (a, b, c) =
            ((w * d).dot(d), (w * d).dot(o), (w * o).dot(o) - f64::from(radius).powi(2));
        if a == 0.0 && b == 0.0 {
            return (c <= 0.0).then_some(Interval::ALL);
        }
        // A line that is steeper than a cone's flank cannot miss the cone, whatever rounding says.
        let discriminant = if a < 0.0 { (b * b - a * c).max(0.0) } else { b * b - a * c };
        if discriminant < 0.0 {
            return None;
        }
        let q = -(b + discriminant.sqrt().copysign(b));
        let roots = if q == 0.0 { [0.0; 2] } else { [q / a, c / q] };
        let crossing =
            |t: f64| Crossing { distance: t as f32, normal: (w * (o + d * t)).as_vec3a() };
        let (first, last) = (crossing(roots[0].min(roots[1])), crossing(roots[0].max(roots[1])));
        // If a < 0, the line runs through both halves of the cone, and only the lower counts.
        Some(match (a >= 0.0, d.y < 0.0) {
            (true, _) => Interval { enter: first, leave: last },
            (false, true) => Interval { enter: last, ..Interval::ALL },
            (false, false) => Interval { leave: first, ..Interval::ALL },
        })
    }

    /// The interval where |y| ≤ `half_height`.
    fn in_slab(self, half_height: f32) -> Option<Interval> {
        let caps = [Vec3A::Y, Vec3A::NEG_Y].map(|normal| Plane { normal, offset: half_height });
        self.behind(caps.into_iter())
    }

    fn in_cylinder(self, radius: f32, half_height: f32) -> Option<Interval> {
        self.in_quadric(0.0, 0.0, radius)?.intersection(self.in_slab(half_height)?)
    }

    /// The interval that lies inside `convex`.
    fn inside(self, convex: &Convex) -> Option<Interval> {
        match *convex {
            Convex::Sphere { radius } => self.in_quadric(1.0, 0.0, radius),
            Convex::Cylinder { radius, half_height } => self.in_cylinder(radius, half_height),
            Convex::Capsule { radius, half_length } => [-half_length, half_length]
                .into_iter()
                .filter_map(|center| self.in_quadric(1.0, center, radius))
                .chain(self.in_cylinder(radius, half_length))
                .reduce(Interval::union),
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
    /// A ray that starts inside hits at once if `solid` is set, and otherwise where it leaves.
    pub fn cast_ray(&self, origin: Vec3A, direction: Vec3A, solid: bool) -> Option<(f32, Vec3A)> {
        let Interval { enter, leave } = Line { origin, direction }.inside(self)?;
        let Crossing { distance, normal } = match (enter.distance >= 0.0, leave.distance >= 0.0) {
            (true, _) => enter,
            (false, true) if solid => Crossing { distance: 0.0, normal: -direction },
            (false, true) => Crossing { normal: -leave.normal, ..leave },
            (false, false) => return None,
        };
        distance.is_finite().then(|| (distance, normal.normalize_or(-direction)))
    }
}
