//! Where two convex solids touch.
//!
//! Every pair takes the same two steps. First the direction that separates the solids best is found,
//! by whichever method suits them. Then the features that face each other along it are clipped
//! against one another, and at most four points are kept.
//!
//! All of it happens in the frame of the first solid, where a large floor's plane is exact.

mod clip;
mod gjk;
mod reduce;
mod round;
mod sat;
mod search;
mod sweep;

use arrayvec::ArrayVec;
pub(super) use clip::Candidates;
use glam::Vec3A;
pub(super) use reduce::{next_to_touch, reduce};
pub(super) use sweep::Sweep;

use crate::math::Placement;
use crate::shape::{Convex, Polyhedron};

pub(crate) const MAX_POINTS: usize = 4;

/// Above this many vertices a hull has too many pairs of edges for the separating-axis test.
const MAX_SAT_VERTICES: usize = 48;

/// Two solids, and where the second lies in the frame of the first.
#[derive(Clone, Copy)]
pub(crate) struct Query<'a> {
    pub first: &'a Convex,
    pub second: &'a Convex,
    pub placement: Placement,
    /// The width of the thinner solid.
    pub size: f32,
    /// Solids farther apart than this need no exact answer.
    pub range: f32,
}

/// A direction from the first solid to the second, and how far apart they are along it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Separation {
    pub normal: Vec3A,
    /// Negative in overlap. Never more than the true distance.
    pub gap: f32,
    /// Where the second solid comes nearest, unless clipping is sure to find that.
    pub witness: Option<Vec3A>,
}

/// A point on the surface of the second solid, and the gap to the first along the normal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ContactPoint {
    pub position: Vec3A,
    pub gap: f32,
}

pub(crate) type ContactPoints = ArrayVec<ContactPoint, MAX_POINTS>;

impl Query<'_> {
    /// Finds the separating direction. `hint` is the last one found for this pair, or zero.
    ///
    /// The second solid is never a half-space.
    #[inline]
    pub fn separation(&self, hint: Vec3A) -> Separation {
        use Convex::{Capsule, Cuboid, HalfSpace, Hull, Sphere, Triangle};
        let small = |vertices: &[Vec3A]| vertices.len() <= MAX_SAT_VERTICES;
        match (self.first, self.second) {
            (HalfSpace, _) => self.along(Vec3A::Y),
            (Sphere { .. } | Capsule { .. }, Sphere { .. } | Capsule { .. }) => round::cores(self),
            (Cuboid(cuboid), Sphere { radius }) => round::cuboid_sphere(self, cuboid, *radius),
            (Cuboid(first), Cuboid(second)) => sat::cuboids(self, first, second),
            (Cuboid(first), Hull(second)) if small(&second.vertices) => {
                self.sat(first, &**second, hint)
            }
            (Hull(first), Cuboid(second)) if small(&first.vertices) => {
                self.sat(&**first, second, hint)
            }
            (Hull(first), Hull(second)) if small(&first.vertices) && small(&second.vertices) => {
                self.sat(&**first, &**second, hint)
            }
            (Triangle(triangle), Sphere { .. } | Capsule { .. }) => round::triangle(self, triangle),
            (Triangle(first), Cuboid(second)) => self.sat(first, second, hint),
            (Cuboid(first), Triangle(second)) => self.sat(first, second, hint),
            (Hull(first), Triangle(second)) if small(&first.vertices) => {
                self.sat(&**first, second, hint)
            }
            (Triangle(first), Triangle(second)) => {
                sat::with_rims(self, [first, second], self.sat(first, second, hint))
            }
            (Triangle(first), Hull(second)) if small(&second.vertices) => {
                self.sat(first, &**second, hint)
            }
            _ => search::separation(self, hint),
        }
    }

    /// As [`separation`](Self::separation), with the true distance where the solids are apart.
    pub fn distance(&self, hint: Vec3A) -> Separation {
        self.refined(self.separation(hint))
    }

    /// The true distance from a separation that may be only near it, or along a preferred face.
    pub fn refined(&self, rough: Separation) -> Separation {
        let apart = rough.gap + self.rounding() > self.face_preference();
        let worthwhile = apart && rough.gap <= self.range && *self.first != Convex::HalfSpace;
        let exact = worthwhile.then(|| gjk::nearest(self, rough.normal, 0.0)).flatten();
        exact.filter(|exact| exact.gap >= rough.gap).unwrap_or(rough)
    }

    /// The middle of where the first solid is nearest to the second.
    pub fn nearest_point(&self, separation: &Separation) -> Vec3A {
        let Separation { normal, gap, witness } = *separation;
        let points = self.points(separation, gap + self.face_preference());
        let on_second = match points.len() {
            0 => witness.unwrap_or(self.second_support(-normal) - normal * self.second.rounding()),
            count => points.iter().map(|point| point.position).sum::<Vec3A>() / count as f32,
        };
        on_second - normal * gap
    }

    /// All points of the facing features with a gap of at most `range`.
    #[inline]
    pub(super) fn candidates(&self, separation: &Separation, range: f32) -> Candidates {
        match self.second {
            Convex::Sphere { .. } => self.points(separation, range).into_iter().collect(),
            _ => clip::facing_points(self, separation, range),
        }
    }

    /// The contact points with a gap of at most `range`.
    #[inline]
    pub fn points(&self, separation: &Separation, range: f32) -> ContactPoints {
        let mut points = ContactPoints::new();
        let Separation { normal, gap, .. } = *separation;
        match (self.first, self.second) {
            _ if gap > range => {}
            (_, &Convex::Sphere { radius }) => {
                points.push(ContactPoint {
                    position: self.placement.position - normal * radius,
                    gap,
                });
            }
            (&Convex::Sphere { radius }, _) => {
                points.push(ContactPoint { position: normal * (radius + gap), gap });
            }
            (first, second) => {
                let all = clip::facing_points(self, separation, range);
                let is_uneven = all.len() > MAX_POINTS && (first.is_uneven() || second.is_uneven());
                points = if is_uneven { next_to_touch } else { reduce }(&all, normal, self.size);
            }
        }
        points
    }

    fn sat(&self, first: &impl Polyhedron, second: &impl Polyhedron, hint: Vec3A) -> Separation {
        self.out_of_range(hint).unwrap_or_else(|| sat::polyhedra(self, first, second))
    }

    /// The separation along `hint`, if that alone shows the solids to be out of range.
    fn out_of_range(&self, hint: Vec3A) -> Option<Separation> {
        (hint != Vec3A::ZERO).then(|| self.along(hint)).filter(|along| along.gap > self.range)
    }

    /// The point of the second core that lies farthest along `direction`.
    #[inline]
    pub fn second_support(&self, direction: Vec3A) -> Vec3A {
        let local = self.placement.rotation.mul_transpose_vec3a(direction);
        self.placement.apply(self.second.core_support(local))
    }

    fn rounding(&self) -> f32 {
        self.first.rounding() + self.second.rounding()
    }

    /// The exact separation along one unit direction.
    #[inline]
    pub fn along(&self, normal: Vec3A) -> Separation {
        let span = self.second_support(-normal) - self.first.core_support(normal);
        Separation { normal, gap: span.dot(normal) - self.rounding(), witness: None }
    }

    /// How much better another direction must be to displace a flat face. Without such a lead,
    /// solids that lie flush would flicker between equally good answers.
    fn face_preference(&self) -> f32 {
        crate::tuning::FACE_PREFERENCE * self.size
    }
}

#[cfg(test)]
mod tests;
