//! Rays, sweeps, points and overlaps against one part of a shape.

use glam::{Vec3, Vec3A};

pub(crate) use super::geometry::Separation;
use super::geometry::{Query, Sweep};
use crate::Shape;
use crate::math::{Aabb, Placement, PointQuery, Pose, SweptAabb, TreeQuery};
use crate::shape::{Convex, Facet, Flat, Geometry};

/// A sweep arrives within this share of the thinner shape's width, up to a metre.
const ARRIVAL: f32 = 2e-5;

/// A sweep that goes no deeper than this share of that width only grazes.
const GRAZE: f32 = 0.005;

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
    kind: Kind<'a>,
    pose: Pose,
    direction: Vec3A,
    pub(crate) limit: f32,
    solid: bool,
    clearance: f32,
    skips_leaving: bool,
}

#[derive(Clone, Copy, Debug)]
enum Kind<'a> {
    Ray,
    Point,
    Sweep(&'a Shape),
    Overlap(&'a Shape),
    Bounds(Aabb),
}

/// Where a [`Probe`] met a shape.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// How far a ray or sweep went, how far a point is from `point`, or the `gap` of an overlap.
    pub distance: f32,
    /// From the shape to the probe along `normal`. It is negative in overlap, and for a point inside.
    pub gap: f32,
    /// On the shape.
    pub point: Vec3,
    /// The surface's normal there. For a ray, and on a mesh, it is on the side of the probe.
    pub normal: Vec3,
    /// The index of the part, among those of a compound once it is flattened.
    pub child: u32,
    /// On a mesh, the index of the triangle among those that it was given.
    pub triangle: Option<u32>,
}

/// A part where it lies in the world.
pub(crate) type Solid<'a> = (&'a Geometry, &'a Pose);

impl<'a> Probe<'a> {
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

    /// Whether a ray or point inside a convex part hits it at once, as by default, or its surface.
    pub fn solid(self, solid: bool) -> Self {
        Self { solid, ..self }
    }

    /// Has a sweep stop at this gap.
    pub fn with_clearance(self, clearance: f32) -> Self {
        Self { clearance, ..self }
    }

    /// Whether a sweep passes what it starts in touch with and does not move further into, and what it only grazes.
    pub fn skipping_what_it_leaves(self, skips_leaving: bool) -> Self {
        Self { skips_leaving, ..self }
    }

    pub(crate) fn is_valid(&self) -> bool {
        self.pose.position.is_finite()
            && self.direction.is_finite()
            && self.limit >= 0.0
            && (0.0..f32::MAX).contains(&self.clearance)
    }

    /// Whether nearer boxes can hold only nearer hits, so that a search may stop early.
    pub(crate) fn is_ordered(&self) -> bool {
        !matches!(self.kind, Kind::Overlap(_))
    }

    /// Calls `search` with the tree_query for this probe.
    #[inline]
    pub(crate) fn seek(&self, search: impl Search) {
        let around = |shape: &Shape| shape.bounds_at(&self.pose);
        match self.kind {
            Kind::Ray => search.with(&SweptAabb::new(Aabb::at(self.pose.position), self.direction)),
            Kind::Point => search.with(&PointQuery(self.pose.position)),
            Kind::Sweep(shape) => {
                search.with(&SweptAabb::new(around(shape).grown(self.clearance), self.direction))
            }
            Kind::Overlap(shape) => search.with(&SweptAabb::still(around(shape).grown(self.limit))),
            Kind::Bounds(bounds) => search.with(&SweptAabb::still(bounds)),
        }
    }

    /// The nearest hit on a part, within `limit`.
    #[inline]
    pub(crate) fn test(&self, solid: Solid, mut limit: f32) -> Option<Hit> {
        let shape = match self.kind {
            Kind::Ray => return ray(solid, self, limit),
            Kind::Point => return project(solid, self.pose.position, self.solid, limit),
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
                    let counts = |arrival: &Arrival| !self.skips_leaving || arrival.leads_in();
                    sweep([solid, mover], self.direction, limit, self.clearance, counts)
                }
                _ => overlap([solid, mover], limit),
            };
            (nearest, limit) = (hit.or(nearest), hit.map_or(limit, |hit| hit.distance));
        }
        nearest
    }
}

/// A closure over any tree_query.
pub(crate) trait Search {
    fn with(self, tree_query: &impl TreeQuery);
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

#[inline]
fn ray((geometry, pose): Solid, probe: &Probe, limit: f32) -> Option<Hit> {
    let origin = pose.inverse_transform_point(probe.pose.position);
    let direction = pose.rotation.conjugate() * probe.direction;
    let (distance, normal, triangle) = match geometry {
        Geometry::Convex(convex) => {
            let (distance, normal) = convex.cast_ray(origin, direction, probe.solid)?;
            (distance, normal, None)
        }
        Geometry::Mesh(mesh) => {
            let (facet, distance) = mesh.cast_ray(origin, direction, limit)?;
            (distance, facet.normal_towards(facet.corners()[0] - direction), Some(facet.name()))
        }
    };
    let (point, normal) =
        (probe.pose.position + probe.direction * distance, pose.rotation * normal);
    (distance <= limit).then(|| Hit {
        distance,
        point: point.into(),
        normal: normal.into(),
        triangle,
        ..Hit::default()
    })
}

/// One convex solid of a part: the part itself, or a triangle.
pub(super) struct Element<'a> {
    pub solid: &'a Convex,
    /// Where it lies in the part.
    pub frame: Placement,
    facet: Option<Facet<'a>>,
}

/// Visits the elements whose boxes cost at most `limit`. Triangles face `eye`.
#[inline]
pub(super) fn elements(
    geometry: &Geometry,
    (tree_query, eye): (&impl TreeQuery, Vec3A),
    limit: &mut f32,
    mut visit: impl FnMut(&Element, &mut f32),
) {
    match geometry {
        Geometry::Convex(solid) => {
            visit(&Element { solid, frame: Placement::IDENTITY, facet: None }, limit)
        }
        Geometry::Mesh(mesh) => mesh.search(tree_query, limit, |facet, limit| {
            let Flat { frame, solid, .. } = facet.laid_flat(facet.normal_towards(eye));
            visit(&Element { solid: &solid, frame, facet: Some(facet) }, limit);
        }),
    }
}

/// Visits the pairs of elements that may come within `margin` while the second part moves along
/// `direction` by up to `limit`, each with that direction in the frame of its first element.
#[inline]
fn element_pairs(
    [first, second]: [Solid; 2],
    (direction, margin): (Vec3A, f32),
    limit: &mut f32,
    mut visit: impl FnMut(Query, &Element, Vec3A, &mut f32),
) {
    let (placement, path) =
        (Placement::between(first.1, second.1), first.1.rotation.conjugate() * direction);
    let size = first.0.width().min(second.0.width()).min(1.0);
    let mut against_first = |inner: &Element, limit: &mut f32| {
        let placement = placement * inner.frame;
        let beam = SweptAabb::new(inner.solid.bounds(&placement).grown(margin), path);
        elements(first.0, (&beam, placement.position), limit, |outer, limit| {
            let placement = outer.frame.sees(&placement);
            let query = Query {
                first: outer.solid,
                second: inner.solid,
                placement,
                size,
                range: f32::INFINITY,
            };
            visit(query, outer, outer.frame.unturn(path), limit);
        });
    };
    match second.0 {
        Geometry::Convex(solid) => {
            against_first(&Element { solid, frame: Placement::IDENTITY, facet: None }, limit)
        }
        Geometry::Mesh(_) => {
            let back = SweptAabb::new(
                first.0.bounds_at(&placement.inverse()).grown(margin),
                placement.unturn(-path),
            );
            elements(second.0, (&back, Vec3A::ZERO), limit, against_first);
        }
    }
}

fn hit(
    pose: &Pose,
    element: &Element,
    query: &Query,
    separation: &Separation,
    distance: f32,
) -> Hit {
    Hit {
        distance,
        gap: separation.gap,
        point: pose.transform_point(element.frame.apply(query.nearest_point(separation))).into(),
        normal: (pose.rotation * (element.frame.rotation * separation.normal)).into(),
        child: 0,
        triangle: element.facet.map(|facet| facet.name()),
    }
}

/// How a sweep has come to one element, in the frame of that.
pub(crate) struct Arrival<'a> {
    query: Query<'a>,
    pub start: Separation,
    pub path: Vec3A,
    /// Zero if it touches from the start.
    pub time: f32,
    target: f32,
}

impl Arrival<'_> {
    /// Whether the path leads further in, and does not only graze the element, as it does the next tile of a floor.
    fn leads_in(&self) -> bool {
        let &Self { query, start, path, time, target } = self;
        if time == 0.0 {
            return start.normal.dot(path) < -1e-5 * path.length();
        }
        let depth = GRAZE * query.size.min(query.second.core_radius() + query.second.rounding());
        let deeper =
            Sweep { path, duration: f32::MAX, target: target - depth, tolerance: 0.1 * depth };
        query.sweep(start, deeper).is_ok()
    }
}

/// The second part moves. An element that it comes to is a hit only if that `counts`.
pub(crate) fn sweep(
    solids: [Solid; 2],
    direction: Vec3A,
    mut limit: f32,
    target: f32,
    counts: impl Fn(&Arrival) -> bool,
) -> Option<Hit> {
    let mut first: Option<Hit> = None;
    element_pairs(solids, (direction, target), &mut limit, |query, element, path, limit| {
        let tolerance =
            ARRIVAL * query.size + 4.0 * f32::EPSILON * query.placement.position.length();
        let start =
            if target > 0.0 { query.distance(Vec3A::ZERO) } else { query.separation(Vec3A::ZERO) };
        if let Ok((time, end)) =
            query.sweep(start, Sweep { path, duration: *limit, target, tolerance })
            && first.is_none_or(|first| (time, end.gap) < (first.distance, first.gap))
            && counts(&Arrival { query, start, path, time, target })
        {
            let there = query.moved(path * time);
            first = Some(hit(solids[0].1, element, &there, &there.refined(end), time));
            *limit = time;
        }
    });
    first
}

/// The deepest overlap, or the least gap up to `limit`.
pub(crate) fn overlap(solids: [Solid; 2], mut limit: f32) -> Option<Hit> {
    let mut deepest = None;
    element_pairs(solids, (Vec3A::ZERO, limit.max(0.0)), &mut 0.0, |query, element, _, _| {
        let separation = Query { range: limit.max(0.0), ..query }.distance(Vec3A::ZERO);
        if separation.gap <= limit {
            limit = separation.gap;
            deepest = Some(hit(solids[0].1, element, &query, &separation, limit));
        }
    });
    deepest
}

fn project((geometry, pose): Solid, point: Vec3A, solid: bool, mut limit: f32) -> Option<Hit> {
    let (local, mut nearest) = (pose.inverse_transform_point(point), None);
    let (second, size) = (&Convex::Sphere { radius: 0.0 }, geometry.width().min(1.0) * 0.01);
    elements(geometry, (&PointQuery(local), local), &mut limit, |element, limit| {
        let placement = element.frame.sees(&Placement::IDENTITY.shifted(local));
        let query = Query { first: element.solid, second, placement, size, range: f32::INFINITY };
        let separation = query.distance(Vec3A::ZERO);
        let within = solid && separation.gap < 0.0;
        let distance = if within { 0.0 } else { separation.gap.abs() };
        if distance <= *limit {
            let hit = hit(pose, element, &query, &separation, distance);
            (nearest, *limit) =
                (Some(if within { Hit { point: point.into(), ..hit } } else { hit }), distance);
        }
    });
    nearest
}

/// Whether a point lies in a part, or within `distance` of it.
pub(super) fn is_within(solid: Solid, point: Vec3A, distance: f32) -> bool {
    project(solid, point, true, distance).is_some()
}
