//! Contacts between two meshes.
//!
//! Two meshes touch at their vertices and edges. Once one has sunk in, its vertices may lie far
//! beyond the other's triangles, so triangles that cross get contacts too.
//!
//! The *size* is the width of the thinner mesh. A triangle of the first mesh is called `facet`, and
//! one of the second `own`, or `incident` as a solid. Vectors are in the first mesh's frame. A mesh
//! is *closed* if it has an inside, and so outward normals, and otherwise *open*. A triangle's
//! *front* is its normal on the side to which the second body must go.
//!
//! These methods write only two lists of the [`PatchFinder`]: `found`, of contact points, and
//! `crossings`, of the places where triangles cross.

use std::cell::LazyCell;

use glam::Vec3A;

use super::{Approach, Crossing, IncidentSolid, MAX_DEPTH_BEHIND, OrientedPoint, PatchFinder};
use crate::BodyKind;
use crate::collision::geometry::{ContactPoint, ConvexQuery, Separation};
use crate::collision::seam::Surroundings;
use crate::collision::speculative::PairMotion;
use crate::math::{MinMax, best_by};
use crate::shape::{Facet, LocalTriangle, Mesh};

/// Triangles that cross by less than this fraction of the size count as only touching.
const MIN_CROSSING_DEPTH: f32 = 1e-3;

/// The greatest depth of a contact between crossing triangles, as a fraction of the size. A deeper
/// contact whose normal opposes the triangle's front has been found from the wrong side, and is
/// dropped.
const MAX_CROSSING_DEPTH: f32 = 0.1;

/// A mesh fits inside another only if it has under this fraction of the other's volume.
const MAX_CONTAINED_VOLUME: f32 = 0.9;

/// A triangle that is clear of another lies behind it if the cosine between their separating normal
/// and the other's front is below this.
const BEHIND_COSINE: f32 = -0.1;

/// A triangle that crosses another came from behind if the cosine between the last contact normal
/// and the other's front is below this.
const FROM_BEHIND_COSINE: f32 = -0.5;

impl PatchFinder {
    /// Adds the contact points of each pair of nearby triangles of two meshes. If closed meshes
    /// overlap deeply, the points are then replaced by ones with a single normal.
    pub(super) fn collide_meshes(
        &mut self,
        motion: &PairMotion,
        surroundings: Surroundings,
        [first_mesh, second_mesh]: [&Mesh; 2],
        approach: Approach,
    ) {
        self.crossings.clear();
        let is_in_room = LazyCell::new(|| may_be_inside(motion, [first_mesh, second_mesh]));
        motion.visit_facets(second_mesh, |own| {
            motion.with_incident(own, approach, |incident| {
                incident.visit_near_facets(motion, first_mesh, |facet| {
                    let [up, front] = match (own.outward_normal(), facet.outward_normal()) {
                        (_, Some(outward)) if !*is_in_room => [outward; 2],
                        (Some(_), _) => [
                            incident.side_of(first_mesh, facet),
                            facet.normal_towards(incident.center),
                        ],
                        (None, _) => [side_of_open_mesh(motion, facet, incident, approach); 2],
                    };
                    if incident.reaches_plane(motion, facet, up) {
                        self.collide_triangles(
                            motion,
                            surroundings,
                            (first_mesh, facet),
                            [up, front],
                            (own, incident),
                        );
                    }
                });
            });
        });
        if !self.crossings.is_empty() && !*is_in_room {
            self.separate_as_solids(motion, [first_mesh, second_mesh], approach);
        }
    }

    /// Adds the contact points of the triangle `own` of the second mesh with `facet` of the first,
    /// and records where the two cross. `up` is the normal of `facet` on the side of `own`, and
    /// `front` the normal on the side to which the second body must go.
    fn collide_triangles(
        &mut self,
        motion: &PairMotion,
        surroundings: Surroundings,
        (first_mesh, facet): (&Mesh, Facet),
        [up, front]: [Vec3A; 2],
        (own, incident): (Facet, &IncidentSolid),
    ) {
        let before = self.found.len();
        self.collide_with_triangle(
            motion,
            surroundings,
            first_mesh,
            facet,
            &facet.in_local_frame(up),
            incident,
        );

        let Some(crossing) = Crossing::of(motion, facet, own) else { return };
        self.crossings.push(crossing);
        let is_wrong = |(normal, point, _): &OrientedPoint| {
            normal.dot(front) < 0.0 && point.gap < -MAX_CROSSING_DEPTH * motion.size
        };
        if self.found[before..].iter().any(is_wrong) {
            self.found.truncate(before);
        }
        if self.found.len() == before {
            self.add_crossing_contact(motion, (facet, front), incident, crossing.point);
        }
    }

    /// Adds the contact of two triangles that cross at `point`, along whichever of their face
    /// normals is the shorter way out.
    fn add_crossing_contact(
        &mut self,
        motion: &PairMotion,
        (facet, front): (Facet, Vec3A),
        incident: &IncidentSolid,
        point: Vec3A,
    ) {
        let LocalTriangle { frame, solid, .. } = facet.in_local_frame(front);
        let (placement, size) = (frame.inverse_mul(&incident.placement), motion.size);
        let query =
            ConvexQuery { first: &solid, second: incident.solid, placement, size, range: 0.0 };
        let by_faces =
            [Vec3A::Y, placement.rotation.y_axis].map(|normal| query.separation_along(normal));
        let Some((best, gap)) = best_by(by_faces, |face| face.gap) else { return };
        let normal = frame.rotation * best.normal;
        let least = query.separation(Vec3A::ZERO).gap;
        if least < -MIN_CROSSING_DEPTH * size
            && gap > least - MAX_DEPTH_BEHIND * size
            && best.normal.y > 0.0
            && incident.is_pushed_from_outside(normal, motion)
        {
            let gap = gap.max(-MAX_CROSSING_DEPTH * size);
            self.found.push((
                normal,
                ContactPoint { position: point + normal * gap, gap: gap - motion.skin },
                motion.materials_at([Some(facet), incident.facet]),
            ));
        }
    }
}

/// The normal of `facet` on the side where a triangle of an open mesh is. That need not be the side
/// of the triangle's body, as where a cup hangs on a peg.
fn side_of_open_mesh(
    motion: &PairMotion,
    facet: Facet,
    incident: &IncidentSolid,
    approach: Approach,
) -> Vec3A {
    let front = facet.normal_towards(approach.center);
    let LocalTriangle { frame, solid, .. } = facet.in_local_frame(front);
    let (placement, size) = (frame.inverse_mul(&incident.placement), motion.size);
    let query = ConvexQuery {
        first: &solid,
        second: incident.solid,
        placement,
        size,
        range: f32::INFINITY,
    };
    // A triangle that reaches further in front of the plane than behind it has only sunk in.
    if query.separation_along(Vec3A::Y).gap >= query.separation_along(Vec3A::NEG_Y).gap.min(0.0) {
        return front;
    }
    let is_behind = match query.separation(Vec3A::ZERO) {
        Separation { normal, gap: 0.0.., .. } => normal.y < BEHIND_COSINE,
        _ => approach.normal.is_some_and(|normal| normal.dot(front) < FROM_BEHIND_COSINE),
    };
    if is_behind { -front } else { front }
}

/// Whether the second mesh may be inside the first, as in a room. It then keeps to the side of each
/// triangle that it is on, and is not pushed along the first mesh's outward normals.
fn may_be_inside(motion: &PairMotion, [first_mesh, second_mesh]: [&Mesh; 2]) -> bool {
    let [first, second] = motion.proxies;
    let length = |mesh: &Mesh| mesh.bounds.extents().length();
    let height = |mesh: &Mesh| mesh.bounds.extents().least();
    // A game level may be wound either way, so its inside cannot be told from its normals.
    if first.kind != BodyKind::Dynamic
        && length(second_mesh) < 0.5 * length(first_mesh)
        && height(second_mesh) < height(first_mesh)
    {
        return true;
    }
    let core_spheres = second.geometry.core_spheres();
    let inside = core_spheres.iter().filter(|core_sphere| {
        first_mesh.encloses(motion.placement.transform_point(core_sphere.center))
    });
    // A mesh's `mass` is at unit density, and so stands for its volume.
    let fits = length(second_mesh) < length(first_mesh)
        && second_mesh.mass.mass < MAX_CONTAINED_VOLUME * first_mesh.mass.mass;
    // At least three quarters of the core spheres, which are spread through the second mesh, must
    // have their centres inside the first.
    fits && 4 * inside.count() >= 3 * core_spheres.len()
}
