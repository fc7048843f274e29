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

use arrayvec::ArrayVec;
use glam::{Mat3A, Vec3A};

use crate::math::Pose;
use crate::shape::{Convex, Polyhedron};

pub(crate) const MAX_POINTS: usize = 4;

/// Above this many vertices a hull has too many pairs of edges for the separating-axis test.
const MAX_SAT_VERTICES: usize = 48;

/// Two solids, and where the second lies in the frame of the first.
pub(crate) struct Query<'a> {
    pub first: &'a Convex,
    pub second: &'a Convex,
    pub placement: Placement,
    /// The width of the thinner solid.
    pub size: f32,
    /// Solids farther apart than this need no exact answer.
    pub range: f32,
}

/// A rigid map, as a matrix because it is applied many times.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    pub rotation: Mat3A,
    pub position: Vec3A,
}

impl Placement {
    /// Where `second` lies as seen from `first`.
    #[inline]
    pub fn between(first: &Pose, second: &Pose) -> Self {
        let rotation = Mat3A::from_quat(first.rotation.conjugate() * second.rotation);
        Self { rotation, position: first.inverse_transform_point(second.position) }
    }

    #[inline]
    fn apply(&self, point: Vec3A) -> Vec3A {
        self.rotation * point + self.position
    }

    #[inline]
    fn inverse(&self) -> Self {
        let rotation = self.rotation.transpose();
        Self { rotation, position: rotation * -self.position }
    }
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
        use Convex::{Capsule, Cuboid, HalfSpace, Hull, Sphere};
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
            _ => search::separation(self, hint),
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
            _ => {
                points =
                    reduce::reduce(&clip::facing_points(self, separation, range), normal, self.size)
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
    fn second_support(&self, direction: Vec3A) -> Vec3A {
        let local = self.placement.rotation.mul_transpose_vec3a(direction);
        self.placement.apply(self.second.core_support(local))
    }

    fn rounding(&self) -> f32 {
        self.first.rounding() + self.second.rounding()
    }

    /// The exact separation along one unit direction.
    #[inline]
    fn along(&self, normal: Vec3A) -> Separation {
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
