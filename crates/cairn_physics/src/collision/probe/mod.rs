//! Scene queries: the public [`Probe`], which is a ray, a sweep, a point, an overlap test or a box,
//! and its dispatch to the tests against one *part*: a convex solid or mesh of a shape. A probe
//! changes nothing.

mod element;
mod part;

pub(crate) use element::PlacedPart;
pub(super) use element::{Element, visit_elements};
use glam::{Vec3, Vec3A};
pub use part::Hit;
pub(super) use part::is_within;
pub(crate) use part::{SweepCandidate, overlap, sweep};
use part::{cast_ray, project_point};

use crate::Shape;
use crate::math::{Aabb, MovableQuery, PointQuery, Pose, SweptAabb};

/// Something to look for colliders with. One that is not finite finds nothing.
///
/// ```
/// use cairn_physics::{Pose, Probe, Shape, glam::Vec3};
///
/// let down = Probe::ray(Vec3::Y * 3.0, Vec3::NEG_Y).within(10.0);
/// let hit = Shape::sphere(1.0)?.probe(Pose::IDENTITY, &down).unwrap();
/// assert_eq!((hit.distance, hit.normal), (2.0, Vec3::Y));
/// # Ok::<(), cairn_physics::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Probe<'a> {
    /// What kind of query this is.
    kind: Kind<'a>,
    /// The pose of a probing shape, the origin of a ray, or the position of a point.
    pose: Pose,
    /// The unit direction of a ray or a sweep.
    direction: Vec3A,
    /// The largest [`Hit::distance`] that counts.
    pub(crate) limit: f32,
    /// Whether a ray or point inside a convex part hits it at once.
    solid: bool,
    /// The gap at which a sweep stops, in metres.
    clearance: f32,
    /// Whether a sweep ignores what it moves away from or only grazes.
    skips_leaving: bool,
}

/// The kinds of [`Probe`], one for each constructor.
#[derive(Clone, Copy, Debug)]
enum Kind<'a> {
    Ray,
    Point,
    Sweep(&'a Shape),
    Overlap(&'a Shape),
    Bounds(Aabb),
}

impl<'a> Probe<'a> {
    /// A probe of any kind. A bad pose or direction becomes NaN, so that the probe is not valid.
    fn new(kind: Kind<'a>, pose: Pose, direction: Vec3, limit: f32) -> Self {
        let direction = Vec3A::from(direction).try_normalize().unwrap_or(Vec3A::NAN);
        let pose = pose.checked().unwrap_or(Pose::at(Vec3A::NAN));
        Self { kind, pose, direction, limit, solid: true, clearance: 0.0, skips_leaving: false }
    }

    /// An endless ray. The length of `direction` does not matter.
    pub fn ray(origin: Vec3, direction: Vec3) -> Self {
        Self::new(Kind::Ray, Pose::at(origin), direction, f32::MAX)
    }

    /// A shape that moves without end and without turning. A half-space finds nothing.
    pub fn sweep(shape: &'a Shape, pose: Pose, direction: Vec3) -> Self {
        Self::new(Kind::Sweep(shape), pose, direction, f32::MAX)
    }

    /// A point, which finds the nearest point of a shape at any distance.
    pub fn point(point: Vec3) -> Self {
        Self::new(Kind::Point, Pose::at(point), Vec3::X, f32::MAX)
    }

    /// A shape, which finds what it overlaps, and where most deeply. A half-space finds nothing.
    pub fn overlap(shape: &'a Shape, pose: Pose) -> Self {
        Self::new(Kind::Overlap(shape), pose, Vec3::X, 0.0)
    }

    /// A box, which finds the parts whose own boxes it overlaps.
    pub fn bounds(min: Vec3, max: Vec3) -> Self {
        let limit = if min.cmple(max).all() { 0.0 } else { f32::NAN };
        Self::new(
            Kind::Bounds(Aabb { min: min.into(), max: max.into() }),
            Pose::IDENTITY,
            Vec3::X,
            limit,
        )
    }

    /// Finds only hits up to this [`distance`](Hit::distance).
    pub fn within(self, distance: f32) -> Self {
        Self { limit: if distance > f32::MAX { f32::MAX } else { distance }, ..self }
    }

    /// Sets whether a ray or point inside a convex part hits it at once, as by default, or hits its
    /// surface.
    pub fn solid(self, solid: bool) -> Self {
        Self { solid, ..self }
    }

    /// Makes a sweep stop when its gap to a shape falls to this many metres.
    pub fn with_clearance(self, clearance: f32) -> Self {
        Self { clearance, ..self }
    }

    /// Sets whether a sweep ignores shapes that it only grazes, and shapes that it touches at the
    /// start and does not move further into.
    pub fn skipping_what_it_leaves(self, skips_leaving: bool) -> Self {
        Self { skips_leaving, ..self }
    }

    /// Whether the probe is finite and has no negative limit or clearance.
    pub(crate) fn is_valid(&self) -> bool {
        self.pose.position.is_finite()
            && self.direction.is_finite()
            && self.limit >= 0.0
            && (0.0..f32::MAX).contains(&self.clearance)
    }

    /// This probe moved to the origin, and the position that it had.
    #[inline]
    pub(crate) fn centered(&self) -> (Self, Vec3A) {
        (Self { pose: Pose::new(Vec3A::ZERO, self.pose.rotation), ..*self }, self.pose.position)
    }

    /// Whether a hit's distance may serve as the limit of a tree search, so that farther boxes are
    /// skipped. The distance of an overlap may not, since it can be negative.
    pub(crate) fn is_ordered(&self) -> bool {
        !matches!(self.kind, Kind::Overlap(_))
    }

    /// Calls `search` with the tree query that finds the boxes which this probe may hit.
    #[inline]
    pub(crate) fn with_tree_query(&self, search: impl WithTreeQuery) {
        let around = |shape: &Shape| shape.bounds_at(&self.pose);
        match self.kind {
            Kind::Ray => {
                search.with(&SweptAabb::new(Aabb::from_point(self.pose.position), self.direction))
            }
            Kind::Point => search.with(&PointQuery::new(self.pose.position)),
            Kind::Sweep(shape) => {
                search.with(&SweptAabb::new(around(shape).grown(self.clearance), self.direction))
            }
            Kind::Overlap(shape) => {
                search.with(&SweptAabb::stationary(around(shape).grown(self.limit)))
            }
            Kind::Bounds(bounds) => search.with(&SweptAabb::stationary(bounds)),
        }
    }

    /// The nearest hit on a part, within `limit`.
    #[inline]
    pub(crate) fn test(&self, solid: PlacedPart, mut limit: f32) -> Option<Hit> {
        let shape = match self.kind {
            Kind::Ray => {
                return cast_ray(solid, self.pose.position, self.direction, self.solid, limit);
            }
            Kind::Point => return project_point(solid, self.pose.position, self.solid, limit),
            Kind::Bounds(bounds) => {
                return solid.0.bounds(solid.1).intersects(&bounds).then(Hit::default);
            }
            Kind::Sweep(shape) | Kind::Overlap(shape) => shape,
        };
        let mut nearest = None;
        for part in shape.parts().iter().filter(|part| !part.geometry.is_unbounded()) {
            let mover = (&part.geometry, &(self.pose * part.pose));
            let hit = match self.kind {
                Kind::Sweep(_) => {
                    let counts =
                        |arrival: &SweepCandidate| !self.skips_leaving || arrival.penetrates();
                    sweep([solid, mover], self.direction, limit, self.clearance, counts)
                }
                _ => overlap([solid, mover], limit),
            };
            (nearest, limit) = (hit.or(nearest), hit.map_or(limit, |hit| hit.distance));
        }
        nearest
    }
}

/// A closure that is generic over the type of tree query.
pub(crate) trait WithTreeQuery {
    fn with(self, tree_query: &impl MovableQuery);
}

impl Shape {
    /// The nearest hit of a probe on this shape at `pose`.
    pub fn probe(&self, pose: Pose, probe: &Probe) -> Option<Hit> {
        let pose = pose.checked().ok().filter(|_| probe.is_valid())?;
        self.parts().iter().zip(0..).fold(None, |nearest: Option<Hit>, (part, child)| {
            let limit = nearest.map_or(probe.limit, |hit| hit.distance);
            let hit = probe.test((&part.geometry, &(pose * part.pose)), limit);
            hit.map(|hit| Hit { child, ..hit }).or(nearest)
        })
    }
}
