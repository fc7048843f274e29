//! A convex solid on the triangles of a mesh.

use glam::Vec3A;

use super::{BEHIND, PatchFinder, Visitor};
use crate::collision::encounter::{Encounter, Meeting};
use crate::collision::geometry::{Candidates, ContactPoint, Query, Separation};
use crate::collision::seam::{Surroundings, faces_of_mesh, smoothed_points};
use crate::math::{Aabb, Placement, SweptAabb, best_by};
use crate::shape::{Convex, Facet, Flat, Mesh};

impl Visitor<'_> {
    /// Visits the triangles of the first proxy that its box may reach.
    #[inline]
    pub(super) fn search<'m>(
        &self,
        encounter: &Encounter,
        mesh: &'m Mesh,
        mut visit: impl FnMut(Facet<'m>),
    ) {
        let bounds = self.solid.bounds(&self.placement).grown(encounter.standing_range);
        mesh.search(&SweptAabb::new(bounds, encounter.path), &mut 1.0, |facet, _| visit(facet));
    }

    /// The normal of a triangle on the side of its eye.
    #[inline]
    pub(super) fn side_of(&self, mesh: &Mesh, facet: Facet) -> Vec3A {
        // The middle of a wall is on either side of the faces of a small mesh that touches it.
        let outward =
            (!mesh.bounds.contains(&Aabb::at(self.eye))).then(|| facet.outward()).flatten();
        outward.unwrap_or_else(|| facet.normal_towards(self.eye))
    }

    /// Whether it may come down to the plane of a triangle, from the side of `up`.
    #[inline]
    pub(super) fn reaches(&self, encounter: &Encounter, facet: Facet, up: Vec3A) -> bool {
        let lowest = self.placement.apply(self.solid.core_support(self.placement.unturn(-up)));
        let height = (lowest - facet.corners()[0]).dot(up) - self.solid.rounding();
        height + encounter.path.dot(up).min(0.0) <= encounter.standing_range
    }
}

impl PatchFinder {
    #[inline]
    pub(super) fn solid_on_mesh(
        &mut self,
        encounter: &Encounter,
        around: Surroundings,
        (mesh, solid): (&Mesh, &Convex),
    ) {
        let (placement, eye) = (encounter.placement, encounter.placement.position);
        let visitor =
            Visitor { solid, facet: None, frame: Placement::IDENTITY, placement, eye, center: eye };
        visitor.search(encounter, mesh, |facet| {
            let up = visitor.side_of(mesh, facet);
            if visitor.reaches(encounter, facet, up) {
                self.on_triangle(encounter, around, (mesh, facet, facet.laid_flat(up)), &visitor);
            }
        });
    }

    pub(super) fn on_triangle(
        &mut self,
        encounter: &Encounter,
        around: Surroundings,
        (mesh, facet, Flat { frame, solid, plain }): (&Mesh, Facet, Flat),
        visitor: &Visitor,
    ) {
        // A plain triangle is only ever met face on, so its plane alone decides when.
        let query = Query {
            first: if plain { &Convex::HalfSpace } else { &solid },
            second: visitor.solid,
            placement: frame.sees(&visitor.placement),
            size: encounter.size,
            range: encounter.range(),
        };
        let (now, path) = (query.separation(Vec3A::ZERO), frame.unturn(encounter.path));
        let Some(mut meeting) = encounter.meet(query, now, path, [&frame, &visitor.frame]) else {
            return;
        };
        meeting.query.first = &solid;
        let Meeting { query, separation: found, .. } = meeting;
        if found.gap > encounter.reach(&meeting) {
            return;
        }

        // In a closed mesh a normal that leans further is a neighbour's. From here it could lead out of a room.
        let least_rise = if facet.outward().is_some() { 1e-3 } else { -0.999 };
        let admitted = |normal: Vec3A| {
            let outer = frame.rotation * normal;
            match normal == Vec3A::Y {
                true => visitor.admits_face(outer, encounter),
                false => {
                    normal.y > least_rise && facet.admits(outer) && visitor.admits(outer, encounter)
                }
            }
        };
        if !admitted(found.normal) {
            // What passes a corner of the surface by may yet cross the plane of a face.
            if meeting.is_ghost(&query.along(Vec3A::Y)) {
                return;
            }
            // The triangle of a visiting mesh has +Y towards its inside.
            let other_face = visitor.facet.map(|_| query.placement.rotation.y_axis);
            let Some(normal) =
                [Vec3A::Y].into_iter().chain(other_face).find(|&normal| admitted(normal))
            else {
                return;
            };
            // A path that comes to an edge which the surface does not have goes on to the plane of the face.
            let plane = Query {
                first: &Convex::HalfSpace,
                placement: frame.sees(&visitor.placement),
                ..query
            };
            match (normal == Vec3A::Y && meeting.shift != Vec3A::ZERO).then(|| plane.along(normal))
            {
                Some(now) if now.gap > -BEHIND * encounter.size => {
                    let Some(on_plane) = encounter.meet(plane, now, path, [&frame, &visitor.frame])
                    else {
                        return;
                    };
                    meeting =
                        Meeting { query: Query { first: &solid, ..on_plane.query }, ..on_plane };
                }
                _ => meeting.separation = query.along(normal),
            }
            // A mesh that dips into something larger is held by its corners. Its faces would lead far through, as
            // would the far face of a thin one, and the back of a triangle that a long solid touches beyond a ridge.
            let [own, other] = encounter.proxies.map(|proxy| proxy.geometry.core_radius());
            if (own < other
                || visitor.facet.is_some()
                || found.normal.y < -0.5 && 2.0 * found.gap > meeting.separation.gap
                || frame.unturn(visitor.eye - frame.position).y < 0.0)
                && meeting.separation.gap < found.gap.min(0.0) - BEHIND * encounter.size
            {
                return;
            }
        }

        let mut points = candidates(encounter, &meeting);
        let deep = -BEHIND * encounter.size;
        if points.iter().any(|point| point.gap < deep) {
            // It may only reach under the triangle from elsewhere, as round the edge of a table.
            let gap = if plain { query.separation(Vec3A::ZERO).gap } else { found.gap };
            points.retain(|point| gap <= 0.0 || point.gap >= deep);
        }
        if let Some((deepest, _)) = best_by(&points, |point| -point.gap).filter(|_| facet.borders())
        {
            // By the time that a trailing triangle arrives, the middle of its mesh would be beyond the surface.
            let shift = if visitor.facet.is_some() { Vec3A::ZERO } else { meeting.shift };
            let eye = frame.unturn(visitor.center - frame.position) + shift;
            let faces = |spot, near| faces_of_mesh(mesh, &frame, eye, spot, near);
            if let Some(smooth) =
                around.smooth(encounter.proxies, &frame, (&meeting, deepest), faces)
            {
                meeting.separation = smooth;
                points = smoothed_points(&meeting, encounter.reach(&meeting), &points);
            }
        }

        let normal = frame.rotation * meeting.separation.normal;
        self.found.extend(points.into_iter().map(|point| {
            let ContactPoint { position, gap } = encounter.rewind(&meeting, point);
            (normal, ContactPoint { position: frame.apply(position), gap })
        }));
    }
}

fn candidates(encounter: &Encounter, meeting: &Meeting) -> Candidates {
    let Meeting { query, separation: Separation { normal, .. }, .. } = meeting;
    match (query.first, query.second) {
        // A ball that stays beside the face is for the neighbour to hold.
        (Convex::Triangle(triangle), Convex::Sphere { .. })
            if *normal == Vec3A::Y
                && !triangle.lies_under_path(
                    query.placement.position,
                    meeting.rest,
                    1e-3 * query.size,
                ) =>
        {
            Candidates::new()
        }
        _ => query.candidates(&meeting.separation, encounter.reach(meeting)),
    }
}
