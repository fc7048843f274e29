//! A mesh on a mesh.
//!
//! Two meshes touch at their corners and edges. Once one has sunk in, those may be far beyond the other's triangles, so
//! triangles that cross push back too.

use std::cell::LazyCell;

use glam::Vec3A;

use super::{Approach, BEHIND, Crossing, PatchFinder, Visitor};
use crate::BodyKind;
use crate::collision::encounter::Encounter;
use crate::collision::geometry::{ContactPoint, Query, Separation};
use crate::collision::seam::Surroundings;
use crate::math::{MinMax, best_by};
use crate::shape::{Facet, Flat, Mesh};

/// Triangles that cross by under this share of the size only touch.
const TOUCH: f32 = 1e-3;

/// One that seems to lie deeper than this, on the side away from its body, is seen from the wrong side.
const DEEP: f32 = 0.1;

impl PatchFinder {
    pub(super) fn mesh_on_mesh(
        &mut self,
        encounter: &Encounter,
        around: Surroundings,
        [host, guest]: [&Mesh; 2],
        approach: Approach,
    ) {
        self.crossings.clear();
        let is_in_room = LazyCell::new(|| is_in_room(encounter, [host, guest]));
        encounter.visit_facets(guest, |own| {
            encounter.with_visitor(own, approach, |visitor| {
                visitor.search(encounter, host, |facet| {
                    let [up, front] = match (own.outward(), facet.outward()) {
                        (_, Some(outward)) if !*is_in_room => [outward; 2],
                        (Some(_), _) => {
                            [visitor.side_of(host, facet), facet.normal_towards(visitor.center)]
                        }
                        (None, _) => [side_of_sheet(encounter, facet, visitor, approach); 2],
                    };
                    if visitor.reaches(encounter, facet, up) {
                        self.on_facet(
                            encounter,
                            around,
                            (host, facet),
                            [up, front],
                            (own, visitor),
                        );
                    }
                });
            });
        });
        if !self.crossings.is_empty() && !*is_in_room {
            self.part_solids(encounter, [host, guest], approach);
        }
    }

    /// `up` is the side of the facet that the visiting triangle is on, and `front` that to which its body must go.
    fn on_facet(
        &mut self,
        encounter: &Encounter,
        around: Surroundings,
        (host, facet): (&Mesh, Facet),
        [up, front]: [Vec3A; 2],
        (own, visitor): (Facet, &Visitor),
    ) {
        let before = self.found.len();
        self.on_triangle(encounter, around, (host, facet, facet.laid_flat(up)), visitor);

        let Some(crossing) = Crossing::of(encounter, facet, own) else { return };
        self.crossings.push(crossing);
        let is_wrong = |(normal, point): &(Vec3A, ContactPoint)| {
            normal.dot(front) < 0.0 && point.gap < -DEEP * encounter.size
        };
        if self.found[before..].iter().any(is_wrong) {
            self.found.truncate(before);
        }
        if self.found.len() == before {
            self.push_back(encounter, facet.laid_flat(front), visitor, crossing.point);
        }
    }

    /// Adds the contact of two triangles that cross at a point: the shorter way out, by the face of either.
    fn push_back(
        &mut self,
        encounter: &Encounter,
        Flat { frame, solid, .. }: Flat,
        visitor: &Visitor,
        point: Vec3A,
    ) {
        let (placement, size) = (frame.sees(&visitor.placement), encounter.size);
        let query = Query { first: &solid, second: visitor.solid, placement, size, range: 0.0 };
        let ways = [Vec3A::Y, placement.rotation.y_axis].map(|normal| query.along(normal));
        let Some((way, gap)) = best_by(ways, |way| way.gap) else { return };
        let normal = frame.rotation * way.normal;
        let least = query.separation(Vec3A::ZERO).gap;
        if least < -TOUCH * size
            && gap > least - BEHIND * size
            && way.normal.y > 0.0
            && visitor.faces(normal, encounter)
        {
            let gap = gap.max(-DEEP * size);
            self.found.push((
                normal,
                ContactPoint { position: point + normal * gap, gap: gap - encounter.skin },
            ));
        }
    }
}

/// The side of a `facet` that a triangle of an open mesh is on. That need not be the side of its body, as where a cup
/// hangs on a peg.
fn side_of_sheet(
    encounter: &Encounter,
    facet: Facet,
    visitor: &Visitor,
    approach: Approach,
) -> Vec3A {
    let front = facet.normal_towards(approach.center);
    let Flat { frame, solid, .. } = facet.laid_flat(front);
    let (placement, size) = (frame.sees(&visitor.placement), encounter.size);
    let query =
        Query { first: &solid, second: visitor.solid, placement, size, range: f32::INFINITY };
    // One that reaches further in front of the plane than behind it has only sunk in.
    if query.along(Vec3A::Y).gap >= query.along(Vec3A::NEG_Y).gap.min(0.0) {
        return front;
    }
    let is_behind = match query.separation(Vec3A::ZERO) {
        Separation { normal, gap: 0.0.., .. } => normal.y < -0.1,
        _ => approach.normal.is_some_and(|normal| normal.dot(front) < -0.5),
    };
    if is_behind { -front } else { front }
}

/// Whether the second mesh is to stay inside the first, or to keep to the side that its centre is on.
fn is_in_room(encounter: &Encounter, [host, guest]: [&Mesh; 2]) -> bool {
    let [first, second] = encounter.proxies;
    let length = |mesh: &Mesh| mesh.bounds.extents().length();
    let height = |mesh: &Mesh| mesh.bounds.extents().least();
    // A level may be wound any way, so what is inside it cannot be told.
    if first.kind != BodyKind::Dynamic
        && length(guest) < 0.5 * length(host)
        && height(guest) < height(host)
    {
        return true;
    }
    let core_spheres = second.geometry.core_spheres();
    let inside = core_spheres
        .iter()
        .filter(|core_sphere| host.encloses(encounter.placement.apply(core_sphere.center)));
    let fits = length(guest) < length(host) && guest.mass.mass < 0.9 * host.mass.mass;
    fits && 4 * inside.count() >= 3 * core_spheres.len()
}
