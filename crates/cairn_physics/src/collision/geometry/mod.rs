//! Contact points between two convex solids. This module reads nothing but the two solids.
//!
//! Every pair takes two steps. First the direction that separates the solids best is found, by
//! whichever method suits them. Then the features that face each other along that direction are
//! clipped against one another, and at most four points are kept. A *feature* is a vertex, an edge
//! or a face. A solid's *core* is the solid without its convex radius: a point for a sphere, a
//! segment for a capsule, and otherwise the whole solid.
//!
//! All results are in the frame of the first solid, where a large floor's plane is exact. A
//! half-space or a triangle has the normal +Y in its own frame.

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
pub(super) use reduce::{reduce, reduce_around_deepest};
pub(super) use sweep::Sweep;

use crate::math::Placement;
use crate::shape::{Convex, Polyhedron};

/// The most points in a contact manifold.
pub(crate) const MAX_POINTS: usize = 4;

/// Above this many vertices a hull has too many pairs of edges for the separating-axis test.
const MAX_SAT_VERTICES: usize = 48;

/// Two convex solids to be tested against each other.
#[derive(Clone, Copy)]
pub(crate) struct ConvexQuery<'a> {
    /// The solid in whose frame all results are.
    pub first: &'a Convex,
    pub second: &'a Convex,
    /// The transform from the second solid's frame to the first's.
    pub placement: Placement,
    /// The width of the thinner solid, of which tolerances are fractions.
    pub size: f32,
    /// The gap in metres beyond which the solids are *out of range*. A search may then stop early,
    /// and return only a lower bound on the gap.
    pub range: f32,
}

/// A separating axis, and how far apart two solids are along it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Separation {
    /// The unit direction from the first solid to the second.
    pub normal: Vec3A,
    /// The distance along `normal`, negative in overlap. It never exceeds the true distance.
    pub gap: f32,
    /// The nearest point of the second solid. It may be left out where clipping is sure to find it.
    pub witness: Option<Vec3A>,
}

/// A point on the surface of the second solid, and the gap to the first along the normal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ContactPoint {
    pub position: Vec3A,
    pub gap: f32,
}

/// The points of one manifold.
pub(crate) type ContactPoints = ArrayVec<ContactPoint, MAX_POINTS>;

impl ConvexQuery<'_> {
    /// Finds the separating axis. `hint` is the last normal that was found for this pair, or zero
    /// if there is none.
    ///
    /// The second solid must not be a half-space.
    #[inline]
    pub fn separation(&self, hint: Vec3A) -> Separation {
        use Convex::{Capsule, Cuboid, HalfSpace, Hull, Sphere, Triangle};
        let small = |vertices: &[Vec3A]| vertices.len() <= MAX_SAT_VERTICES;
        match (self.first, self.second) {
            (HalfSpace, _) => self.separation_along(Vec3A::Y),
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
            (Triangle(first), Cuboid(second)) => sat::triangle(self, first, second),
            (Cuboid(first), Triangle(second)) => self.against_triangle(first, second),
            (Hull(first), Triangle(second)) if small(&first.vertices) => {
                self.against_triangle(&**first, second)
            }
            (Triangle(first), Triangle(second)) => {
                sat::with_side_normals(self, [first, second], self.sat(first, second, hint))
            }
            (Triangle(first), Hull(second)) if small(&second.vertices) => {
                sat::triangle(self, first, &**second)
            }
            _ => search::separation(self, hint),
        }
    }

    /// The test of [`sat::triangle`], with the two solids exchanged.
    fn against_triangle(
        &self,
        first: &impl Polyhedron,
        second: &crate::shape::Triangle,
    ) -> Separation {
        let placement = self.placement.inverse();
        let swapped = ConvexQuery { first: self.second, second: self.first, placement, ..*self };
        let Separation { normal, gap, witness } = sat::triangle(&swapped, second, first);
        let witness = witness.map(|it| self.placement.transform_point(it - normal * gap));
        Separation { normal: self.placement.rotation * -normal, gap, witness }
    }

    /// As [`separation`](Self::separation), with the true distance where the solids are apart.
    pub fn distance(&self, hint: Vec3A) -> Separation {
        self.refined(self.separation(hint))
    }

    /// Improves a `rough` separation, which may be approximate or along a face normal that is not
    /// quite the best axis, to the true distance by GJK. Solids whose cores touch, or that are out
    /// of range, keep the rough one.
    pub fn refined(&self, rough: Separation) -> Separation {
        let apart = rough.gap + self.convex_radii() > self.face_preference();
        let worthwhile = apart && rough.gap <= self.range && !self.has_closed_form();
        let exact = worthwhile.then(|| gjk::nearest(self, rough.normal, 0.0)).flatten();
        exact.filter(|exact| exact.gap >= rough.gap).unwrap_or(rough)
    }

    /// Whether the [`separation`](Self::separation) of solids that are apart is their distance.
    fn has_closed_form(&self) -> bool {
        use Convex::{Capsule, Cuboid, HalfSpace, Sphere, Triangle};
        matches!(
            (self.first, self.second),
            (HalfSpace, _)
                | (Sphere { .. } | Capsule { .. }, Sphere { .. } | Capsule { .. })
                | (Cuboid(_) | Triangle(_), Sphere { .. })
        )
    }

    /// The middle of the region of the first solid that is nearest to the second.
    pub fn nearest_point(&self, separation: &Separation) -> Vec3A {
        let Separation { normal, gap, witness } = *separation;
        let points = self.contact_points(separation, gap + self.face_preference());
        let on_second = match points.len() {
            0 => witness
                .unwrap_or(self.second_support(-normal) - normal * self.second.convex_radius()),
            count => points.iter().map(|point| point.position).sum::<Vec3A>() / count as f32,
        };
        on_second - normal * gap
    }

    /// Adds all points of the facing features with a gap of at most `range` to the empty list
    /// `points`, without any reduction.
    #[inline]
    pub(super) fn add_candidates(
        &self,
        separation: &Separation,
        range: f32,
        points: &mut Candidates,
    ) {
        match self.second {
            Convex::Sphere { .. } => {
                self.contact_points(separation, range).iter().for_each(|&it| points.push(it))
            }
            _ => clip::facing_points(self, separation, range, points),
        }
    }

    /// Up to four contact points with a gap of at most `range`.
    #[inline]
    pub fn contact_points(&self, separation: &Separation, range: f32) -> ContactPoints {
        let mut points = ContactPoints::new();
        self.add_contact_points(separation, range, &mut points);
        points
    }

    /// Adds the [`contact_points`](Self::contact_points) to an empty list, which spares a copy.
    #[inline(always)]
    pub fn add_contact_points(
        &self,
        separation: &Separation,
        range: f32,
        points: &mut ContactPoints,
    ) {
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
                let mut all = Candidates::new();
                clip::facing_points(self, separation, range, &mut all);
                let is_uneven =
                    all.len() > MAX_POINTS && (first.has_uneven_side() || second.has_uneven_side());
                *points =
                    if is_uneven { reduce_around_deepest } else { reduce }(&all, normal, self.size);
            }
        }
    }

    /// The separating-axis test, unless `hint` alone shows the solids to be out of range.
    fn sat(&self, first: &impl Polyhedron, second: &impl Polyhedron, hint: Vec3A) -> Separation {
        self.out_of_range(hint).unwrap_or_else(|| sat::polyhedra(self, first, second))
    }

    /// The separation along `hint`, if that alone shows the solids to be out of range.
    fn out_of_range(&self, hint: Vec3A) -> Option<Separation> {
        (hint != Vec3A::ZERO && self.range < f32::INFINITY)
            .then(|| self.separation_along(hint))
            .filter(|along| along.gap > self.range)
    }

    /// The support point of the second solid's core along `direction`, in the first solid's frame.
    #[inline]
    pub fn second_support(&self, direction: Vec3A) -> Vec3A {
        let local = self.placement.rotation.mul_transpose_vec3a(direction);
        self.placement.transform_point(self.second.core_support(local))
    }

    /// The sum of the two solids' convex radii.
    fn convex_radii(&self) -> f32 {
        self.first.convex_radius() + self.second.convex_radius()
    }

    /// The exact separation along one unit direction.
    #[inline]
    pub fn separation_along(&self, normal: Vec3A) -> Separation {
        let span = self.second_support(-normal) - self.first.core_support(normal);
        Separation { normal, gap: span.dot(normal) - self.convex_radii(), witness: None }
    }

    /// How much larger another direction's gap must be to displace a flat face, in metres. Without
    /// this lead, solids that lie flush would flicker between equally good normals.
    fn face_preference(&self) -> f32 {
        crate::tuning::FACE_PREFERENCE * self.size
    }
}

#[cfg(test)]
mod tests;
