//! Contacts with a mesh: found triangle by triangle, and merged into a patch for each normal.
//!
//! A triangle by itself has edges and corners that its surface does not have. So a normal counts only where the
//! surface admits it.

mod crossing;
mod merge;
mod meshes;
mod solid;
mod terrain;
mod triangle;

use crossing::Crossing;
use glam::{Vec3, Vec3A};

use super::encounter::{Encounter, Patch};
use super::geometry::ContactPoint;
use super::seam::Surroundings;
use crate::math::Placement;
use crate::shape::{Convex, Facet, Flat, Geometry, Mesh};

/// A solid that does not cross a triangle is never further behind it than this share of the size.
const BEHIND: f32 = 0.02;

/// A proxy is drawn back by this many times the depth of its last contact, which counts up to that share of the size.
const RETREAT: f32 = 1.25;
const MAX_DEPTH: f32 = 0.4;

/// A point with its normal.
type Found = (Vec3A, ContactPoint);

/// Working memory.
#[derive(Clone, Debug, Default)]
pub(super) struct PatchFinder {
    found: Vec<Found>,
    group: Vec<ContactPoint>,
    crossings: Vec<Crossing>,
}

/// The deepest contact of a pair, in the frame of its first proxy.
#[derive(Clone, Copy)]
pub(super) struct Overlap {
    pub normal: Vec3A,
    /// Negative across a gap.
    pub depth: f32,
}

impl Overlap {
    /// As a pair's hint, which is zero for none.
    pub fn to_hint(overlap: Option<Self>, size: f32) -> Vec3 {
        overlap.map_or(Vec3::ZERO, |it| (it.normal * it.depth.max(1e-6 * size)).into())
    }

    pub fn from_hint(hint: Vec3) -> Option<Self> {
        Some(Self { normal: hint.try_normalize()?.into(), depth: hint.length() })
    }
}

/// The second solid: a convex proxy, or one triangle of a mesh.
struct Visitor<'a> {
    solid: &'a Convex,
    facet: Option<Facet<'a>>,
    /// Where it lies in its own proxy, and in the first.
    frame: Placement,
    placement: Placement,
    /// A point inside it, in the first proxy, which tells on which side of a triangle it is.
    eye: Vec3A,
    /// The middle of the whole proxy.
    center: Vec3A,
}

impl Visitor<'_> {
    /// Whether its surface can be touched along `normal`, which is in the first proxy's frame.
    fn admits(&self, normal: Vec3A, encounter: &Encounter) -> bool {
        self.faces(normal, encounter)
            && self.facet.is_none_or(|facet| facet.admits(encounter.placement.unturn(-normal)))
    }

    /// The same for the normal of a face. A mesh that rocks on that needs all the corners of its underside, and not only
    /// the lowest.
    fn admits_face(&self, normal: Vec3A, encounter: &Encounter) -> bool {
        let is_underside = self.placement.rotation.y_axis.dot(normal).abs() > 0.5;
        self.facet.is_none()
            || self.faces(normal, encounter) && (is_underside || self.admits(normal, encounter))
    }

    /// Whether a push along `normal` would not come from inside it.
    fn faces(&self, normal: Vec3A, encounter: &Encounter) -> bool {
        let outward = self.facet.and_then(|facet| facet.outward());
        outward.is_none_or(|outward| outward.dot(encounter.placement.unturn(-normal)) > -0.1)
    }
}

/// From which side a mesh has come to the first proxy, in the frame of that.
#[derive(Clone, Copy)]
struct Approach {
    /// Its body's centre of mass.
    center: Vec3A,
    /// The normal of its deepest contact so far, if it has any.
    normal: Option<Vec3A>,
    /// How far it has been drawn back.
    retreat: Vec3A,
}

impl PatchFinder {
    /// Calls `keep` with each patch of a pair that has a mesh in it.
    ///
    /// Triangles cannot tell from which side something has sunk in, nor how deep it will lie under the next. So the second
    /// proxy is examined where it would be if it were drawn back out of its `last` contact.
    pub fn find(
        &mut self,
        encounter: &Encounter,
        around: Surroundings,
        last: Option<Overlap>,
        keep: impl FnMut(Patch),
    ) {
        let ([a, b], size) = (encounter.proxies, encounter.size);
        let normal = last.map(|overlap| overlap.normal);
        let depth =
            last.map_or(0.0, |overlap| (overlap.depth - encounter.skin).min(MAX_DEPTH * size));
        // A sheet must be clear of the surface, and a solid only nearly so.
        let clearance = 0.5 * BEHIND * if b.is_mesh() { size } else { -size };
        let retreat = terrain::way_out(encounter, around, last)
            .unwrap_or(normal.unwrap_or_default() * (RETREAT * depth + clearance).max(0.0));
        let approach = || Approach {
            center: a.pose.inverse_transform_point(b.center) + retreat,
            normal,
            retreat,
        };
        let encounter = &encounter.drawn_back(retreat);

        self.found.clear();
        match (&a.geometry, &b.geometry) {
            (Geometry::Mesh(mesh), Geometry::Convex(solid)) => {
                self.solid_on_mesh(encounter, around, (mesh, solid))
            }
            (Geometry::Convex(solid), Geometry::Mesh(mesh)) => {
                self.mesh_on_solid(encounter, around, (solid, mesh), approach())
            }
            (Geometry::Mesh(host), Geometry::Mesh(guest)) => {
                self.mesh_on_mesh(encounter, around, [host, guest], approach())
            }
            (Geometry::Convex(_), Geometry::Convex(_)) => {}
        }
        for (normal, ContactPoint { position, gap }) in &mut self.found {
            (*position, *gap) = (*position - retreat, *gap - retreat.dot(*normal));
        }
        let is_uneven =
            b.is_mesh() || matches!(&b.geometry, Geometry::Convex(solid) if solid.is_uneven());
        self.merge(if b.is_mesh() { b.size } else { size }, is_uneven, keep);
    }
}

impl Encounter<'_> {
    /// Visits the triangles of the second proxy that may touch the first.
    fn visit_facets<'m>(&self, mesh: &'m Mesh, mut visit: impl FnMut(Facet<'m>)) {
        let tree_query =
            self.proxies[0].geometry.seen_from(&self.placement, self.path, self.standing_range);
        mesh.search(&tree_query, &mut 0.0, |facet, _| visit(facet));
    }

    /// Calls `visit` with one of those as a visitor, whose +Y is towards its inside.
    fn with_visitor(&self, facet: Facet, approach: Approach, visit: impl FnOnce(&Visitor)) {
        let behind = facet.behind();
        let Flat { frame, solid, .. } = facet.laid_flat(facet.normal_towards(behind));
        let (eye, placement) = (self.placement.apply(behind), self.placement * frame);
        visit(&Visitor {
            solid: &solid,
            facet: Some(facet),
            frame,
            placement,
            eye,
            center: approach.center,
        });
    }
}
