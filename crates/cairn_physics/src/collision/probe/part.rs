//! Ray casts, shape casts, point projections and overlap tests against one part of a shape. An
//! *element* is a convex part, or one triangle of a mesh. Points and directions, given or returned,
//! are in the frame that the part's pose is in.

use glam::{Vec3, Vec3A};

use super::element::{Element, PlacedPart, SWEEP_TOLERANCE, visit_element_pairs, visit_elements};
use crate::collision::geometry::{ConvexQuery, Separation, Sweep};
use crate::math::{Placement, PointQuery, Pose};
use crate::shape::{Convex, Geometry};

/// A sweep only grazes a shape if it would go no deeper than this fraction of the thinner shape's
/// width.
const MAX_GRAZE_DEPTH: f32 = 0.005;

/// A path leads into a shape that it touches if its cosine with the inward normal is above this.
const MIN_CLOSING_COSINE: f32 = 1e-5;

/// A point has no width, so its tolerances are based on this fraction of the other shape's.
const POINT_WIDTH: f32 = 0.01;

/// Where a [`Probe`](crate::Probe) met a shape.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// How far a ray or sweep went, how far a point is from `point`, or the `gap` of an overlap.
    pub distance: f32,
    /// The signed distance from the shape to the probe along `normal`. It is negative in overlap,
    /// and for a point inside.
    pub gap: f32,
    /// The point that was hit, on the shape.
    pub point: Vec3,
    /// The surface's normal at `point`. For a ray, and on a mesh, it is on the side of the probe.
    pub normal: Vec3,
    /// The index of the part that was hit, among those of a compound once nested compounds are
    /// flattened.
    pub child: u32,
    /// On a mesh, the index of the triangle in the list that the mesh was built from.
    pub triangle: Option<u32>,
    /// The index of that triangle's material, if the collider has
    /// [`TriangleMaterials`](crate::TriangleMaterials).
    pub material: Option<u8>,
}

/// The hit on a part, within `limit`, of a ray from `start` along the unit `heading`. A ray that
/// starts inside a convex part hits at once if `solid` is set.
#[inline]
pub(super) fn cast_ray(
    (geometry, pose): PlacedPart,
    start: Vec3A,
    heading: Vec3A,
    solid: bool,
    limit: f32,
) -> Option<Hit> {
    let origin = pose.inverse_transform_point(start);
    let direction = pose.rotation.conjugate() * heading;
    let (distance, normal, triangle) = match geometry {
        Geometry::Convex(convex) => {
            let (distance, normal) = convex.cast_ray(origin, direction, solid)?;
            (distance, normal, None)
        }
        Geometry::Mesh(mesh) => {
            let (facet, distance) = mesh.cast_ray(origin, direction, limit)?;
            (
                distance,
                facet.normal_towards(facet.corners()[0] - direction),
                Some(facet.source_index()),
            )
        }
    };
    let (point, normal) = (start + heading * distance, pose.rotation * normal);
    (distance <= limit).then(|| Hit {
        distance,
        point: point.into(),
        normal: normal.into(),
        triangle,
        ..Hit::default()
    })
}

/// Turns a separation in the frame of one element into a hit, in the frame that the part's `pose`
/// is in.
fn hit(
    pose: &Pose,
    element: &Element,
    query: &ConvexQuery,
    separation: &Separation,
    distance: f32,
) -> Hit {
    Hit {
        distance,
        gap: separation.gap,
        point: pose
            .transform_point(element.frame.transform_point(query.nearest_point(separation)))
            .into(),
        normal: (pose.rotation * (element.frame.rotation * separation.normal)).into(),
        child: 0,
        material: None,
        triangle: element.facet.map(|facet| facet.source_index()),
    }
}

/// A sweep's hit on one element, in that element's frame, for the caller to accept or reject.
pub(crate) struct SweepCandidate<'a> {
    query: ConvexQuery<'a>,
    /// The separation at the start of the sweep.
    pub start: Separation,
    /// The displacement in one unit of time.
    pub path: Vec3A,
    /// The time of impact, which is zero if the two touch from the start.
    pub time: f32,
    /// The gap that counts as a hit.
    target: f32,
}

impl SweepCandidate<'_> {
    /// Whether the path leads further into the element. One that only grazes it, as on reaching the
    /// next tile of a floor, does not.
    pub(super) fn penetrates(&self) -> bool {
        let &Self { query, start, path, time, target } = self;
        if time == 0.0 {
            return start.normal.dot(path) < -MIN_CLOSING_COSINE * path.length();
        }
        let depth = MAX_GRAZE_DEPTH
            * query.size.min(query.second.core_bounding_radius() + query.second.convex_radius());
        let deeper =
            Sweep { path, duration: f32::MAX, target: target - depth, tolerance: 0.1 * depth };
        query.sweep(start, deeper).is_ok()
    }
}

/// The first hit as the second part moves along `direction` by up to `limit` times its length,
/// until its gap to the first is `target`. An element that it reaches is a hit only if `counts`
/// accepts it.
pub(crate) fn sweep(
    solids: [PlacedPart; 2],
    direction: Vec3A,
    mut limit: f32,
    target: f32,
    counts: impl Fn(&SweepCandidate) -> bool,
) -> Option<Hit> {
    let mut first: Option<Hit> = None;
    visit_element_pairs(solids, direction, target, &mut limit, |query, element, path, limit| {
        let tolerance =
            SWEEP_TOLERANCE * query.size + 4.0 * f32::EPSILON * query.placement.position.length();
        let start =
            if target > 0.0 { query.distance(Vec3A::ZERO) } else { query.separation(Vec3A::ZERO) };
        if let Ok((time, end)) =
            query.sweep(start, Sweep { path, duration: *limit, target, tolerance })
            && first.is_none_or(|first| (time, end.gap) < (first.distance, first.gap))
            && counts(&SweepCandidate { query, start, path, time, target })
        {
            let there = query.moved(path * time);
            first = Some(hit(solids[0].1, element, &there, &there.refined(end), time));
            *limit = time;
        }
    });
    first
}

/// The deepest overlap of two parts, or else their least gap up to `limit`.
pub(crate) fn overlap(solids: [PlacedPart; 2], mut limit: f32) -> Option<Hit> {
    let mut deepest = None;
    visit_element_pairs(solids, Vec3A::ZERO, limit.max(0.0), &mut 0.0, |query, element, _, _| {
        let separation = ConvexQuery { range: limit.max(0.0), ..query }.distance(Vec3A::ZERO);
        if separation.gap <= limit {
            limit = separation.gap;
            deepest = Some(hit(solids[0].1, element, &query, &separation, limit));
        }
    });
    deepest
}

/// The nearest point of a part to `point`, within `limit`. If `solid` is set, a point inside a
/// convex part is its own nearest point.
pub(super) fn project_point(
    (geometry, pose): PlacedPart,
    point: Vec3A,
    solid: bool,
    mut limit: f32,
) -> Option<Hit> {
    let (local, mut nearest) = (pose.inverse_transform_point(point), None);
    let (second, size) = (&Convex::Sphere { radius: 0.0 }, geometry.width().min(1.0) * POINT_WIDTH);
    visit_elements(geometry, &PointQuery::new(local), local, &mut limit, |element, limit| {
        let placement = element.frame.inverse_mul(&Placement::IDENTITY.translated(local));
        let query =
            ConvexQuery { first: element.solid, second, placement, size, range: f32::INFINITY };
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

/// Whether a point lies inside a convex part, or within `distance` of any part's surface.
pub(in crate::collision) fn is_within(solid: PlacedPart, point: Vec3A, distance: f32) -> bool {
    project_point(solid, point, true, distance).is_some()
}
