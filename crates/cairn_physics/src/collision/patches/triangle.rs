//! Contacts of a convex solid, or one triangle of a second mesh, with the triangles of a mesh.
//!
//! A surface *admits* a normal where no neighbouring triangle rises above that normal's plane.
//! Other normals belong to internal edges.
//!
//! A *proxy* is one convex solid or mesh of a collider, and a *facet* is a triangle of a mesh. The
//! mesh is the first proxy. A triangle is tested in a frame of its own, where its normal on the
//! solid's side is +Y. An *instant* holds the two as they lie at the moment of the step at which
//! their contact is made.
//!
//! The methods of [`PatchFinder`] only append to `found`, its list of contact points in the mesh's
//! frame. They read the surrounding proxies to correct contacts at seams between flush colliders.

use glam::Vec3A;

use super::{IncidentSolid, MAX_DEPTH_BEHIND, PatchFinder};
use crate::collision::geometry::{Candidates, ContactPoint, ConvexQuery, Separation};
use crate::collision::seam::{Surroundings, faces_of_mesh};
use crate::collision::speculative::{ContactInstant, PairMotion};
use crate::math::{Aabb, Placement, SweptAabb};
use crate::shape::{Convex, Facet, LocalTriangle, Mesh, SweptSolid};

/// The least cosine between a contact normal and its triangle's normal, in a closed mesh.
const MIN_CLOSED_RISE: f32 = 1e-3;

/// The least cosine between a contact normal and its triangle's normal, in an open mesh.
const MIN_OPEN_RISE: f32 = -0.999;

/// A ball is over a triangle if its centre passes within this fraction of the thinner shape's
/// width.
const BALL_PATH_TOLERANCE: f32 = 1e-3;

/// A normal points out of the back of a triangle if its cosine with the triangle's normal is below
/// this.
const BACK_SIDE_COSINE: f32 = -0.5;

impl IncidentSolid<'_> {
    /// Visits the triangles of the first proxy whose boxes this solid's swept bounds reach.
    #[inline]
    pub(super) fn visit_near_facets<'m>(
        &self,
        motion: &PairMotion,
        mesh: &'m Mesh,
        visit: impl FnMut(Facet<'m>),
    ) {
        let bounds = self.solid.bounds(&self.placement).grown(motion.base_range);
        mesh.visit_within(&SweptAabb::new(bounds, motion.path), 1.0, visit);
    }

    /// The normal of a triangle of the first proxy, on the side where this solid is.
    #[inline]
    pub(super) fn side_of(&self, mesh: &Mesh, facet: Facet) -> Vec3A {
        // The centre of a large wall can lie on either side of the faces of a small mesh that
        // touches it, so those faces use their outward normals.
        let outward = (!mesh.bounds.contains(&Aabb::from_point(self.inner_point)))
            .then(|| facet.outward_normal())
            .flatten();
        outward.unwrap_or_else(|| facet.normal_towards(self.inner_point))
    }

    /// Whether this solid may come down to a triangle's plane within the step, from the side of
    /// `up`.
    #[inline]
    pub(super) fn reaches_plane(&self, motion: &PairMotion, facet: Facet, up: Vec3A) -> bool {
        let support = self.solid.core_support(self.placement.inverse_rotate(-up));
        let height = (self.placement.transform_point(support) - facet.corners()[0]).dot(up);
        height - self.solid.convex_radius() + motion.path.dot(up).min(0.0) <= motion.base_range
    }
}

impl PatchFinder {
    /// Adds the contact points of a convex second proxy with each nearby triangle of the first.
    #[inline]
    pub(super) fn collide_mesh_convex(
        &mut self,
        motion: &PairMotion,
        surroundings: Surroundings,
        mesh: &Mesh,
        solid: &Convex,
    ) {
        let (placement, center) = (motion.placement, motion.placement.position);
        let incident = IncidentSolid {
            solid,
            facet: None,
            frame: Placement::IDENTITY,
            placement,
            inner_point: center,
            center,
        };
        let swept = SweptSolid::new(solid, &placement, motion.path, motion.base_range);
        mesh.visit_within(&swept, 1.0, |facet| {
            let triangle = facet.in_local_frame(incident.side_of(mesh, facet));
            self.collide_with_triangle(motion, surroundings, mesh, facet, &triangle, &incident);
        });
    }

    /// Adds the contact points of a solid with one triangle of the first proxy, whose +Y is on the
    /// solid's side. A normal that the surface does not admit is replaced by that of a face, or
    /// gives no points.
    pub(super) fn collide_with_triangle(
        &mut self,
        motion: &PairMotion,
        surroundings: Surroundings,
        mesh: &Mesh,
        facet: Facet,
        triangle: &LocalTriangle,
        incident: &IncidentSolid,
    ) {
        let pair = TrianglePair { motion, facet, triangle, incident };
        // A triangle that can only be met face on is swept as its plane alone.
        let query =
            pair.query(if triangle.is_face_only { &Convex::HalfSpace } else { &triangle.solid });
        let now = query.separation(Vec3A::ZERO);
        if now.gap > query.range {
            return;
        }
        let mut nearest = ContactInstant::at_start(query, now, pair.path());
        if !pair.advance(&mut nearest) || nearest.separation.gap > motion.max_gap(&nearest) {
            return;
        }
        let mut on_face = None;
        if !pair.admits(nearest.separation.normal) {
            on_face = pair.along_face_normal(&nearest);
            if on_face.is_none() {
                return;
            }
        }

        let mut points = Candidates::new();
        add_candidates(motion, on_face.as_ref().unwrap_or(&nearest), &mut points);
        pair.drop_points_behind(&mut points, &nearest);
        if points.is_empty() {
            return;
        }
        let (frame, instant) = (&triangle.frame, on_face.as_mut().unwrap_or(&mut nearest));
        if facet.has_sharp_vertex() {
            // The viewpoint tells which faces are turned towards the solid. For a second mesh it
            // stays at the start of the step, since by the time that a triangle at the mesh's rear
            // arrives, the mesh's centre would be beyond the surface.
            let shift = if incident.facet.is_some() { Vec3A::ZERO } else { instant.shift };
            let viewpoint = frame.inverse_rotate(incident.center - frame.position) + shift;
            let faces = |spot, near| faces_of_mesh(mesh, frame, viewpoint, spot, near);
            if let Some(corrected) =
                surroundings.correct_for_seam(motion, frame, instant, &points, faces)
            {
                points = corrected;
            }
        }

        let normal = frame.rotation * instant.separation.normal;
        let materials = motion.materials_at([Some(facet), incident.facet]);
        self.found.extend(points.iter().map(|&point| {
            let ContactPoint { position, gap } = motion.rewind(instant, point);
            (normal, ContactPoint { position: frame.transform_point(position), gap }, materials)
        }));
    }
}

/// One triangle of the first proxy, and the solid that may meet it. Normals and points are in the
/// triangle's frame, whose +Y is on the solid's side.
struct TrianglePair<'a> {
    motion: &'a PairMotion<'a>,
    facet: Facet<'a>,
    triangle: &'a LocalTriangle,
    incident: &'a IncidentSolid<'a>,
}

impl<'a> TrianglePair<'a> {
    /// The query of `first`, which is the triangle or its plane, with the solid at the start of the
    /// step.
    #[inline]
    fn query(&self, first: &'a Convex) -> ConvexQuery<'a> {
        ConvexQuery {
            first,
            second: self.incident.solid,
            placement: self.triangle.frame.inverse_mul(&self.incident.placement),
            size: self.motion.size,
            range: self.motion.range(),
        }
    }

    /// The solid's displacement over the step.
    #[inline]
    fn path(&self) -> Vec3A {
        self.triangle.frame.inverse_rotate(self.motion.path)
    }

    /// As [`PairMotion::advance`]. The instant then holds the triangle itself, even if its plane
    /// was swept.
    #[inline(always)]
    fn advance(&self, instant: &mut ContactInstant<'a>) -> bool {
        let may_meet = self.motion.advance(instant, [&self.triangle.frame, &self.incident.frame]);
        instant.query.first = &self.triangle.solid;
        may_meet
    }

    /// Whether the surfaces of both shapes admit a contact normal.
    #[inline]
    fn admits(&self, normal: Vec3A) -> bool {
        let Self { motion, facet, triangle, incident } = *self;
        let in_mesh = triangle.frame.rotation * normal;
        if normal == Vec3A::Y {
            return incident.admits_face_normal(in_mesh, motion);
        }
        // In a closed mesh, a normal that leans past the triangle's plane belongs to a neighbour.
        // From this triangle it could push a solid that is inside the mesh out through the wall.
        let least_rise =
            if facet.outward_normal().is_some() { MIN_CLOSED_RISE } else { MIN_OPEN_RISE };
        normal.y > least_rise
            && facet.admits_normal(in_mesh)
            && incident.admits_normal(in_mesh, motion)
    }

    /// The contact along the normal of a face, to replace the `nearest` one, along the best
    /// separating axis, whose normal is not admitted. `None` if no face should make a contact.
    fn along_face_normal(&self, nearest: &ContactInstant<'a>) -> Option<ContactInstant<'a>> {
        let query = &nearest.query;
        // A solid that misses a corner of the surface may still cross the plane of a face, and a
        // contact with that plane would be a ghost collision.
        if nearest.is_ghost_plane(&query.separation_along(Vec3A::Y)) {
            return None;
        }
        // A triangle of the second mesh has +Y towards the inside of that mesh.
        let other_face = self.incident.facet.map(|_| query.placement.rotation.y_axis);
        let normal =
            [Vec3A::Y].into_iter().chain(other_face).find(|&normal| self.admits(normal))?;
        // A path that reaches an internal edge goes on to the plane of the face.
        let plane = self.query(&Convex::HalfSpace);
        let goes_on = normal == Vec3A::Y && nearest.shift != Vec3A::ZERO;
        let instant = match goes_on.then(|| plane.separation_along(normal)) {
            Some(now) if now.gap > -MAX_DEPTH_BEHIND * self.motion.size => {
                let mut instant = ContactInstant::at_start(plane, now, self.path());
                self.advance(&mut instant).then_some(instant)?
            }
            _ => ContactInstant { separation: query.separation_along(normal), ..*nearest },
        };
        (!self.leads_far_through(&instant.separation, &nearest.separation)).then_some(instant)
    }

    /// Whether the separation along a `face` is much deeper than the `nearest` one, in a place
    /// where pushing along the face's normal would lead far through a shape.
    fn leads_far_through(&self, face: &Separation, nearest: &Separation) -> bool {
        let Self { motion, triangle: LocalTriangle { frame, .. }, incident, .. } = *self;
        // A mesh that dips into something larger, or into another mesh, is kept out by the contacts
        // at its vertices.
        let [own, other] = motion.proxies.map(|proxy| proxy.geometry.core_bounding_radius());
        let dips_in = own < other || incident.facet.is_some();
        // The far face of a thin mesh is turned away from the solid.
        let is_far_face = frame.inverse_rotate(incident.inner_point - frame.position).y < 0.0;
        (dips_in || is_beyond_ridge(face, nearest) || is_far_face)
            && face.gap < nearest.gap.min(0.0) - MAX_DEPTH_BEHIND * motion.size
    }

    /// Drops the points that lie deep behind the triangle, unless the solid really overlaps it at
    /// the `nearest` instant. The solid may only reach under the triangle from elsewhere, as round
    /// the edge of a table.
    #[inline]
    fn drop_points_behind(&self, points: &mut Candidates, nearest: &ContactInstant) {
        let deep = -MAX_DEPTH_BEHIND * self.motion.size;
        if points.iter().any(|point| point.gap < deep) {
            let exact = match self.triangle.is_face_only {
                true => nearest.query.separation(Vec3A::ZERO),
                false => nearest.separation,
            };
            let overlaps = exact.gap <= 0.0 && !is_beyond_ridge(&nearest.separation, &exact);
            points.retain(|point| overlaps || point.gap >= deep);
        }
    }
}

/// Whether a solid only touches the back of a triangle, as a long one may beyond a ridge, though it
/// is deep along the triangle's `face`. `nearest` is its least separation from the triangle.
fn is_beyond_ridge(face: &Separation, nearest: &Separation) -> bool {
    nearest.normal.y < BACK_SIDE_COSINE && 2.0 * nearest.gap > face.gap
}

/// Adds the unreduced contact points of a solid with one triangle to the empty list `points`.
#[inline(always)]
fn add_candidates(motion: &PairMotion, instant: &ContactInstant, points: &mut Candidates) {
    let ContactInstant { query, separation: Separation { normal, .. }, .. } = instant;
    match (query.first, query.second) {
        // A ball that stays beside the face is left to the neighbouring triangle.
        (Convex::Triangle(triangle), Convex::Sphere { .. })
            if *normal == Vec3A::Y
                && !triangle.meets_projected_path(
                    query.placement.position,
                    instant.remaining_path,
                    BALL_PATH_TOLERANCE * query.size,
                ) => {}
        _ => query.add_candidates(&instant.separation, motion.max_gap(instant), points),
    }
}
