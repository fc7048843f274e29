//! A mesh on a convex solid that is larger than itself, such as a floor.

use glam::Vec3A;

use super::{Approach, BEHIND, PatchFinder, Visitor};
use crate::collision::encounter::Encounter;
use crate::collision::geometry::{ContactPoint, Query};
use crate::collision::seam::{Surroundings, faces_of_solid, smoothed_points};
use crate::math::{Placement, best_by};
use crate::shape::{Convex, Mesh, Plane};

impl PatchFinder {
    pub(super) fn mesh_on_solid(
        &mut self,
        encounter: &Encounter,
        around: Surroundings,
        (solid, mesh): (&Convex, &Mesh),
        approach: Approach,
    ) {
        let front = match solid {
            Convex::HalfSpace => Some(Plane { normal: Vec3A::Y, offset: 0.0 }),
            _ => solid
                .best_face(|face| face.height_of(approach.center))
                .filter(|face| face.height_of(approach.center) > 0.0),
        };
        // A face that only the rim of the mesh is over may be buried in a seam.
        let open = front.filter(|face| {
            !encounter.proxies[0].has_seams || is_over(encounter, solid, face, approach.center)
        });
        encounter.visit_facets(mesh, |facet| {
            let corners = facet.corners().map(|corner| encounter.placement.apply(corner));
            match open.filter(|face| meets_face_on(encounter, solid, face, corners)) {
                Some(face) => self.on_face(encounter, face, corners),
                None => encounter.with_visitor(facet, approach, |visitor| {
                    self.on_solid(encounter, around, (solid, front), visitor)
                }),
            }
        });
    }

    fn on_face(&mut self, encounter: &Encounter, face: Plane, corners: [Vec3A; 3]) {
        let range = encounter.standing_range + (-encounter.path.dot(face.normal)).max(0.0);
        for position in corners.into_iter().filter(|&corner| face.height_of(corner) <= range) {
            let gap = face.height_of(position) - encounter.skin;
            self.found.push((face.normal, ContactPoint { position, gap }));
        }
    }

    /// `front` is the face of the solid that the mesh is in front of.
    fn on_solid(
        &mut self,
        encounter: &Encounter,
        around: Surroundings,
        (solid, front): (&Convex, Option<Plane>),
        visitor: &Visitor,
    ) {
        let (placement, size, range) = (visitor.placement, encounter.size, encounter.range());
        let query = Query { first: solid, second: visitor.solid, placement, size, range };
        let frames = [&Placement::IDENTITY, &visitor.frame];
        let Some(mut meeting) =
            encounter.meet(query, query.separation(Vec3A::ZERO), encounter.path, frames)
        else {
            return;
        };
        let (query, found) = (meeting.query, meeting.separation);
        if found.gap > encounter.reach(&meeting) {
            return;
        }
        let is_face_on = front.is_some_and(|face| face.normal == found.normal)
            && visitor.admits_face(found.normal, encounter);
        if !is_face_on && !visitor.admits(found.normal, encounter) {
            // Where a mesh has sunk in, its lowest triangles may be out of reach, beyond a thin solid.
            let is_past_middle = |face: &Plane| face.normal.dot(found.normal) < -0.5;
            let normal = front.filter(is_past_middle).map_or(found.normal, |face| face.normal);
            let own_face = query.along(placement.rotation.y_axis);
            meeting.separation = match found.gap < -BEHIND * size
                && visitor.faces(normal, encounter)
            {
                true => query.along(normal),
                false if found.gap < 0.0 && own_face.gap > found.gap - BEHIND * size => own_face,
                false => return,
            };
        }
        let mut points = query.candidates(&meeting.separation, encounter.reach(&meeting));
        if let Some((deepest, _)) =
            best_by(&points, |point| -point.gap).filter(|_| encounter.proxies[0].has_seams)
        {
            let faces =
                |spot, near| faces_of_solid(solid, visitor.center + meeting.shift, spot, near);
            if let Some(smooth) =
                around.smooth(encounter.proxies, frames[0], (&meeting, deepest), faces)
            {
                meeting.separation = smooth;
                points = smoothed_points(&meeting, encounter.reach(&meeting), &points);
            }
        }
        let normal = meeting.separation.normal;
        self.found
            .extend(points.into_iter().map(|point| (normal, encounter.rewind(&meeting, point))));
    }
}

/// Whether a point is over a face and clear of its edges, where it may only graze.
fn is_over(encounter: &Encounter, solid: &Convex, face: &Plane, point: Vec3A) -> bool {
    let inset = BEHIND * encounter.size;
    solid.face_holds(point - face.normal * (face.height_of(point) + 2.0 * inset), -inset)
}

/// Whether a triangle can meet a solid only with its corners, on this face.
fn meets_face_on(encounter: &Encounter, solid: &Convex, face: &Plane, corners: [Vec3A; 3]) -> bool {
    let is_over = |point| is_over(encounter, solid, face, point);
    let middle = corners.into_iter().sum::<Vec3A>() / 3.0;
    // Past the middle of a thin solid it is nearer to the far face, but has come from this one.
    let has_come_this_way = |nearest: Plane| {
        nearest == *face
            || nearest.normal.dot(face.normal) < -0.5
                && nearest.height_of(middle) < -BEHIND * encounter.size
    };
    corners.into_iter().all(|corner| is_over(corner) && is_over(corner + encounter.path))
        && solid.best_face(|plane| plane.height_of(middle)).is_none_or(has_come_this_way)
}
