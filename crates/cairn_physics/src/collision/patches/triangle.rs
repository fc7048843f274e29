//! Contacts of a convex solid, or one triangle of a second mesh, with the triangles of a mesh.
//!
//! A surface *admits* a normal where no neighbouring triangle rises above that normal's plane.
//! Other normals belong to internal edges.

use glam::Vec3A;

use super::{IncidentSolid, MAX_DEPTH_BEHIND, PatchFinder};
use crate::collision::geometry::{Candidates, ContactPoint, ConvexQuery, Separation};
use crate::collision::seam::{Surroundings, corrected_points, faces_of_mesh};
use crate::collision::speculative::{ContactInstant, PairMotion};
use crate::math::{Aabb, Placement, SweptAabb, best_by};
use crate::shape::{Convex, Facet, LocalTriangle, Mesh};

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
    /// Visits the triangles of the first proxy that this solid's swept bounds reach.
    #[inline]
    pub(super) fn visit_near_facets<'m>(
        &self,
        motion: &PairMotion,
        mesh: &'m Mesh,
        mut visit: impl FnMut(Facet<'m>),
    ) {
        let bounds = self.solid.bounds(&self.placement).grown(motion.base_range);
        mesh.search(&SweptAabb::new(bounds, motion.path), &mut 1.0, |facet, _| visit(facet));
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
        let lowest = self
            .placement
            .transform_point(self.solid.core_support(self.placement.inverse_rotate(-up)));
        let height = (lowest - facet.corners()[0]).dot(up) - self.solid.convex_radius();
        height + motion.path.dot(up).min(0.0) <= motion.base_range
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
        incident.visit_near_facets(motion, mesh, |facet| {
            let up = incident.side_of(mesh, facet);
            if incident.reaches_plane(motion, facet, up) {
                self.collide_with_triangle(
                    motion,
                    surroundings,
                    mesh,
                    facet,
                    facet.in_local_frame(up),
                    &incident,
                );
            }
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
        LocalTriangle { frame, solid, is_face_only }: LocalTriangle,
        incident: &IncidentSolid,
    ) {
        // A triangle that can only be met face on is swept as its plane alone.
        let query = ConvexQuery {
            first: if is_face_only { &Convex::HalfSpace } else { &solid },
            second: incident.solid,
            placement: frame.inverse_mul(&incident.placement),
            size: motion.size,
            range: motion.range(),
        };
        let (now, path) = (query.separation(Vec3A::ZERO), frame.inverse_rotate(motion.path));
        let Some(mut instant) = motion.find_instant(query, now, path, [&frame, &incident.frame])
        else {
            return;
        };
        instant.query.first = &solid;
        let ContactInstant { query, separation: found, .. } = instant;
        if found.gap > motion.max_gap(&instant) {
            return;
        }

        // In a closed mesh, a normal that leans past the triangle's plane belongs to a neighbour.
        // From this triangle it could lead out of a room.
        let least_rise =
            if facet.outward_normal().is_some() { MIN_CLOSED_RISE } else { MIN_OPEN_RISE };
        let admitted = |normal: Vec3A| {
            let outer = frame.rotation * normal;
            match normal == Vec3A::Y {
                true => incident.admits_face_normal(outer, motion),
                false => {
                    normal.y > least_rise
                        && facet.admits_normal(outer)
                        && incident.admits_normal(outer, motion)
                }
            }
        };
        if !admitted(found.normal) {
            // A solid that misses a corner of the surface may still cross the plane of a face.
            if instant.is_ghost_plane(&query.separation_along(Vec3A::Y)) {
                return;
            }
            // A triangle of the second mesh has +Y towards the inside of that mesh.
            let other_face = incident.facet.map(|_| query.placement.rotation.y_axis);
            let Some(normal) =
                [Vec3A::Y].into_iter().chain(other_face).find(|&normal| admitted(normal))
            else {
                return;
            };
            // A path that reaches an internal edge goes on to the plane of the face.
            let plane = ConvexQuery {
                first: &Convex::HalfSpace,
                placement: frame.inverse_mul(&incident.placement),
                ..query
            };
            match (normal == Vec3A::Y && instant.shift != Vec3A::ZERO)
                .then(|| plane.separation_along(normal))
            {
                Some(now) if now.gap > -MAX_DEPTH_BEHIND * motion.size => {
                    let Some(on_plane) =
                        motion.find_instant(plane, now, path, [&frame, &incident.frame])
                    else {
                        return;
                    };
                    instant = ContactInstant {
                        query: ConvexQuery { first: &solid, ..on_plane.query },
                        ..on_plane
                    };
                }
                _ => instant.separation = query.separation_along(normal),
            }
            // Drop a face normal that is much deeper than the true one, where it would lead far
            // through: on a mesh that dips into something larger, which its vertices hold; on the
            // far face of a thin mesh; and on the back of a triangle that a long solid touches
            // beyond a ridge.
            // `own` and `other` are how far each shape reaches from its origin.
            let [own, other] = motion.proxies.map(|proxy| proxy.geometry.core_radius());
            if (own < other
                || incident.facet.is_some()
                || found.normal.y < BACK_SIDE_COSINE && 2.0 * found.gap > instant.separation.gap
                || frame.inverse_rotate(incident.inner_point - frame.position).y < 0.0)
                && instant.separation.gap < found.gap.min(0.0) - MAX_DEPTH_BEHIND * motion.size
            {
                return;
            }
        }

        let mut points = candidates(motion, &instant);
        let deep = -MAX_DEPTH_BEHIND * motion.size;
        if points.iter().any(|point| point.gap < deep) {
            // The solid may only reach under the triangle from elsewhere, as round the edge of a
            // table.
            let gap = if is_face_only { query.separation(Vec3A::ZERO).gap } else { found.gap };
            points.retain(|point| gap <= 0.0 || point.gap >= deep);
        }
        if let Some((deepest, _)) =
            best_by(&points, |point| -point.gap).filter(|_| facet.has_sharp_vertex())
        {
            // By the time that a trailing triangle arrives, the centre of its mesh would be beyond
            // the surface, so that centre is not advanced.
            let shift = if incident.facet.is_some() { Vec3A::ZERO } else { instant.shift };
            let viewpoint = frame.inverse_rotate(incident.center - frame.position) + shift;
            let faces = |spot, near| faces_of_mesh(mesh, &frame, viewpoint, spot, near);
            if let Some(corrected) =
                surroundings.correct_for_seam(motion.proxies, &frame, &instant, deepest, faces)
            {
                instant.separation = corrected;
                points = corrected_points(&instant, motion.max_gap(&instant), &points);
            }
        }

        let normal = frame.rotation * instant.separation.normal;
        self.found.extend(points.into_iter().map(|point| {
            let ContactPoint { position, gap } = motion.rewind(&instant, point);
            (normal, ContactPoint { position: frame.transform_point(position), gap })
        }));
    }
}

/// The unreduced contact points of a solid with one triangle.
fn candidates(motion: &PairMotion, instant: &ContactInstant) -> Candidates {
    let ContactInstant { query, separation: Separation { normal, .. }, .. } = instant;
    match (query.first, query.second) {
        // A ball that stays beside the face is left to the neighbouring triangle.
        (Convex::Triangle(triangle), Convex::Sphere { .. })
            if *normal == Vec3A::Y
                && !triangle.meets_projected_path(
                    query.placement.position,
                    instant.remaining_path,
                    BALL_PATH_TOLERANCE * query.size,
                ) =>
        {
            Candidates::new()
        }
        _ => query.candidates(&instant.separation, motion.max_gap(instant)),
    }
}
