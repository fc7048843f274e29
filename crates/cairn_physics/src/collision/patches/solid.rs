//! Contacts of a mesh with a convex solid that is larger than itself, such as a floor. Here the
//! solid is the first proxy. Vectors are in its frame, and normals point towards the mesh. A
//! triangle that can meet only one face gets a point at each corner, and any other takes the
//! general convex test.
//!
//! A *proxy* is one convex solid or mesh of a collider. These methods only append to `found`, the
//! list of contact points in the [`PatchFinder`]. They read the surrounding proxies to correct
//! contacts at seams.

use glam::Vec3A;

use super::{Approach, IncidentSolid, MAX_DEPTH_BEHIND, PatchFinder};
use crate::collision::geometry::{Candidates, ContactPoint, ConvexQuery};
use crate::collision::seam::{Surroundings, faces_of_solid};
use crate::collision::speculative::{ContactInstant, PairMotion};
use crate::math::Placement;
use crate::shape::{Convex, Facet, Mesh, Plane};

/// Two normals belong to opposite sides of a solid if their cosine is below this.
const OPPOSITE_FACE_COSINE: f32 = -0.5;

impl PatchFinder {
    /// Adds the contact points of each nearby triangle of the second proxy with the convex first.
    pub(super) fn collide_convex_mesh(
        &mut self,
        motion: &PairMotion,
        surroundings: Surroundings,
        solid: &Convex,
        mesh: &Mesh,
        approach: Approach,
    ) {
        let front = match solid {
            Convex::HalfSpace => Some(Plane { normal: Vec3A::Y, offset: 0.0 }),
            _ => solid
                .best_face(approach.center.extend(1.0))
                .filter(|face| face.height_of(approach.center) > 0.0),
        };
        // If the mesh's centre is not over the face, the face may be buried in a seam, where
        // another solid lies flush against this one. Only the general test allows for that.
        let open = front.filter(|face| {
            !motion.proxies[0].has_seams || is_over(motion, solid, face, approach.center)
        });
        motion.visit_facets(mesh, |facet| {
            let corners = facet.corners().map(|corner| motion.placement.transform_point(corner));
            match open.filter(|face| meets_face_on(motion, solid, face, corners)) {
                Some(face) => self.collide_with_face(motion, face, facet, corners),
                None => motion.with_incident(facet, approach, |incident| {
                    self.collide_with_solid(motion, surroundings, solid, front, incident)
                }),
            }
        });
    }

    /// Adds a contact point for each corner of a triangle that may reach `face` within the step.
    fn collide_with_face(
        &mut self,
        motion: &PairMotion,
        face: Plane,
        facet: Facet,
        corners: [Vec3A; 3],
    ) {
        let materials = motion.materials_at([None, Some(facet)]);
        let range = motion.base_range + (-motion.path.dot(face.normal)).max(0.0);
        for position in corners.into_iter().filter(|&corner| face.height_of(corner) <= range) {
            let gap = face.height_of(position) - motion.skin;
            self.found.push((face.normal, ContactPoint { position, gap }, materials));
        }
    }

    /// Adds the contact points of one triangle with the solid, by the general test. `front` is the
    /// face of the solid that the mesh's centre is in front of.
    fn collide_with_solid(
        &mut self,
        motion: &PairMotion,
        surroundings: Surroundings,
        solid: &Convex,
        front: Option<Plane>,
        incident: &IncidentSolid,
    ) {
        let (placement, size, range) = (incident.placement, motion.size, motion.range());
        let query = ConvexQuery { first: solid, second: incident.solid, placement, size, range };
        let frames = [&Placement::IDENTITY, &incident.frame];
        let mut instant =
            ContactInstant::at_start(query, query.separation(Vec3A::ZERO), motion.path);
        if !motion.advance(&mut instant, frames) {
            return;
        }
        let (query, found) = (instant.query, instant.separation);
        if found.gap > motion.max_gap(&instant) {
            return;
        }
        let is_face_on = front.is_some_and(|face| face.normal == found.normal)
            && incident.admits_face_normal(found.normal, motion);
        if !is_face_on && !incident.admits_normal(found.normal, motion) {
            // The normal belongs to an internal edge or vertex of the mesh. A triangle that is deep
            // in the solid gets a contact even so, since the mesh's lowest triangles may be out of
            // reach, beyond a thin solid. Another that overlaps may use its own normal.
            let is_past_middle =
                |face: &Plane| face.normal.dot(found.normal) < OPPOSITE_FACE_COSINE;
            let normal = front.filter(is_past_middle).map_or(found.normal, |face| face.normal);
            let own_face = query.separation_along(placement.rotation.y_axis);
            instant.separation = match found.gap < -MAX_DEPTH_BEHIND * size
                && incident.is_pushed_from_outside(normal, motion)
            {
                true => query.separation_along(normal),
                false if found.gap < 0.0 && own_face.gap > found.gap - MAX_DEPTH_BEHIND * size => {
                    own_face
                }
                false => return,
            };
        }
        let mut points = Candidates::new();
        query.add_candidates(&instant.separation, motion.max_gap(&instant), &mut points);
        if motion.proxies[0].has_seams {
            let viewpoint = incident.center + instant.shift;
            let faces = |spot, near| faces_of_solid(solid, viewpoint, spot, near);
            points = surroundings
                .correct_for_seam(motion, frames[0], &mut instant, &points, faces)
                .unwrap_or(points);
        }
        let normal = instant.separation.normal;
        let materials = motion.materials_at([None, incident.facet]);
        self.found.extend(
            points.into_iter().map(|point| (normal, motion.rewind(&instant, point), materials)),
        );
    }
}

/// Whether a point lies over a face and clear of the face's edges, which it might only graze.
fn is_over(motion: &PairMotion, solid: &Convex, face: &Plane, point: Vec3A) -> bool {
    let inset = MAX_DEPTH_BEHIND * motion.size;
    solid.face_contains(point - face.normal * (face.height_of(point) + 2.0 * inset), -inset)
}

/// Whether a triangle can meet the solid only with its corners, and only on `face`.
fn meets_face_on(motion: &PairMotion, solid: &Convex, face: &Plane, corners: [Vec3A; 3]) -> bool {
    let is_over = |point| is_over(motion, solid, face, point);
    let middle = corners.into_iter().sum::<Vec3A>() / 3.0;
    // A triangle past the middle of a thin solid is nearer to the far face, but has come through
    // this one.
    let has_come_this_way = |nearest: Plane| {
        nearest == *face
            || nearest.normal.dot(face.normal) < OPPOSITE_FACE_COSINE
                && nearest.height_of(middle) < -MAX_DEPTH_BEHIND * motion.size
    };
    corners.into_iter().all(|corner| is_over(corner) && is_over(corner + motion.path))
        && solid.best_face(middle.extend(1.0)).is_none_or(has_come_this_way)
}
