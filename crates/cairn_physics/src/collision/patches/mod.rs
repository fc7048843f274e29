//! Contacts with a mesh. They are found triangle by triangle, and merged into a patch for each
//! normal and material. The narrow phase calls [`PatchFinder::find`], which writes only its own
//! scratch space. All results are in the frame of the pair's first proxy, with normals towards the
//! second.
//!
//! A triangle by itself has edges and corners that its surface does not have. So a normal counts
//! only where the surface admits it, which is where no neighbouring triangle rises above its plane.
//!
//! A *patch* is up to four contact points with one normal. A pair's *size* is the width of its
//! thinner shape. A *facet* is a triangle of a mesh. A proxy that has sunk in is *drawn back*: it
//! is examined as if moved out along the last contact's normal, and the results are moved back.

mod crossing;
mod merge;
mod meshes;
mod solid;
mod terrain;
mod triangle;

use crossing::Crossing;
use glam::{Vec3, Vec3A};

use super::geometry::ContactPoint;
use super::seam::Surroundings;
use super::speculative::{PairMotion, Patch};
use crate::MaterialIndices;
use crate::math::Placement;
use crate::shape::{Convex, Facet, Geometry, LocalTriangle, Mesh};

/// The furthest that a contact may lie behind a triangle that its solid does not cross, as a
/// fraction of the pair's size. It also divides shallow overlaps from deep ones.
const MAX_DEPTH_BEHIND: f32 = 0.02;

/// The second proxy is drawn back by this many times the depth of its last contact.
const RETREAT_FACTOR: f32 = 1.25;

/// The most of the last contact's depth that counts when a proxy is drawn back, as a fraction of
/// the pair's size.
const MAX_RETREAT_DEPTH: f32 = 0.4;

/// A mesh's *underside* is the side with which it lies on a face of the first proxy. A triangle is
/// part of it if the cosine between its normal and the face's is above this, in magnitude.
const MIN_UNDERSIDE_COSINE: f32 = 0.5;

/// A push comes from outside if its cosine with a triangle's inward normal is above this.
const MIN_OUTSIDE_COSINE: f32 = -0.1;

/// The least depth in a hint, as a fraction of the pair's size. A hint is the normal times the
/// depth, so a depth of zero would lose the normal.
const MIN_HINT_DEPTH: f32 = 1e-6;

/// A normal, the contact point that was found with it, and the materials there.
type OrientedPoint = (Vec3A, ContactPoint, MaterialIndices);

/// Scratch space for finding the patches of one pair at a time.
#[derive(Clone, Debug, Default)]
pub(super) struct PatchFinder {
    /// The contact points of all triangles so far.
    found: Vec<OrientedPoint>,
    /// The patch that each of those points joins.
    owners: Vec<merge::Owner>,
    /// The points of the patch that is being built.
    group: Vec<ContactPoint>,
    /// The places where triangles of two meshes cross.
    crossings: Vec<Crossing>,
}

/// The deepest contact of a pair, in the frame of its first proxy.
#[derive(Clone, Copy)]
pub(super) struct DeepestContact {
    pub normal: Vec3A,
    /// The penetration in metres, which is negative across a gap.
    pub depth: f32,
}

impl DeepestContact {
    /// Packs a contact into the `hint` that a pair keeps between steps, as the normal times the
    /// depth. Zero means no contact.
    pub fn to_hint(contact: Option<Self>, size: f32) -> Vec3 {
        contact
            .map_or(Vec3::ZERO, |last| (last.normal * last.depth.max(MIN_HINT_DEPTH * size)).into())
    }

    /// The inverse of [`Self::to_hint`].
    pub fn from_hint(hint: Vec3) -> Option<Self> {
        Some(Self { normal: hint.try_normalize()?.into(), depth: hint.length() })
    }
}

/// The solid that is tested against the first proxy: the second proxy if that is convex, and
/// otherwise one of its triangles.
struct IncidentSolid<'a> {
    solid: &'a Convex,
    /// The triangle, if the second proxy is a mesh.
    facet: Option<Facet<'a>>,
    /// The transform from the solid's frame to the second proxy's.
    frame: Placement,
    /// The transform from the solid's frame to the first proxy's.
    placement: Placement,
    /// A point inside the second proxy, in the first's frame. It tells on which side of a triangle
    /// the solid is.
    inner_point: Vec3A,
    /// The centre of the whole second proxy, in the first's frame.
    center: Vec3A,
}

impl IncidentSolid<'_> {
    /// Whether `normal`, in the first proxy's frame, is a true contact normal of the second proxy's
    /// surface at this solid.
    fn admits_normal(&self, normal: Vec3A, motion: &PairMotion) -> bool {
        self.is_pushed_from_outside(normal, motion)
            && self
                .facet
                .is_none_or(|facet| facet.admits_normal(motion.placement.inverse_rotate(-normal)))
    }

    /// Whether the normal of a face of the first proxy is a contact normal at this solid. The test
    /// is looser than for other normals, since a mesh that rocks on a face needs all the vertices
    /// of its underside and not only the lowest.
    fn admits_face_normal(&self, normal: Vec3A, motion: &PairMotion) -> bool {
        let is_underside = self.placement.rotation.y_axis.dot(normal).abs() > MIN_UNDERSIDE_COSINE;
        self.facet.is_none()
            || self.is_pushed_from_outside(normal, motion)
                && (is_underside || self.admits_normal(normal, motion))
    }

    /// Whether a push along `normal` would come from outside the second proxy. That is always so
    /// unless the proxy is a closed mesh.
    fn is_pushed_from_outside(&self, normal: Vec3A, motion: &PairMotion) -> bool {
        let outward = self.facet.and_then(|facet| facet.outward_normal());
        outward.is_none_or(|outward| {
            outward.dot(motion.placement.inverse_rotate(-normal)) > MIN_OUTSIDE_COSINE
        })
    }
}

/// The side from which the second proxy, a mesh, has come to the first, in the first's frame.
#[derive(Clone, Copy)]
struct Approach {
    /// The centre of mass of the mesh's body.
    center: Vec3A,
    /// The normal of the pair's last deepest contact, if it had one.
    normal: Option<Vec3A>,
    /// The displacement by which the mesh has been drawn back.
    retreat: Vec3A,
}

impl PatchFinder {
    /// Calls `emit` with each patch of a pair that has a mesh in it.
    ///
    /// Triangles cannot tell from which side something has sunk in, nor how deep it will lie under
    /// the next triangle. So the second proxy is examined where it would be if it were drawn back
    /// out of its `last` contact.
    pub fn find(
        &mut self,
        motion: &PairMotion,
        surroundings: Surroundings,
        last: Option<DeepestContact>,
        emit: impl FnMut(Patch),
    ) {
        let ([a, b], size) = (motion.proxies, motion.size);
        let normal = last.map(|contact| contact.normal);
        let depth =
            last.map_or(0.0, |contact| (contact.depth - motion.skin).min(MAX_RETREAT_DEPTH * size));
        // A mesh must be drawn clear of the surface, and a convex solid only nearly so.
        let clearance = 0.5 * MAX_DEPTH_BEHIND * if b.is_mesh() { size } else { -size };
        let retreat = terrain::depenetration(motion, surroundings, last)
            .unwrap_or(normal.unwrap_or_default() * (RETREAT_FACTOR * depth + clearance).max(0.0));
        let approach = || Approach {
            center: motion.first_pose.inverse_transform_point(Vec3A::ZERO) + retreat,
            normal,
            retreat,
        };
        let motion = &motion.retracted(retreat);

        self.found.clear();
        match (&a.geometry, &b.geometry) {
            (Geometry::Mesh(mesh), Geometry::Convex(solid)) => {
                self.collide_mesh_convex(motion, surroundings, mesh, solid)
            }
            (Geometry::Convex(solid), Geometry::Mesh(mesh)) => {
                self.collide_convex_mesh(motion, surroundings, solid, mesh, approach())
            }
            (Geometry::Mesh(first_mesh), Geometry::Mesh(second_mesh)) => {
                self.collide_meshes(motion, surroundings, [first_mesh, second_mesh], approach())
            }
            (Geometry::Convex(_), Geometry::Convex(_)) => {}
        }
        for (normal, ContactPoint { position, gap }, _) in &mut self.found {
            (*position, *gap) = (*position - retreat, *gap - retreat.dot(*normal));
        }
        let is_uneven = b.is_mesh()
            || matches!(&b.geometry, Geometry::Convex(solid) if solid.has_uneven_side());
        self.merge(if b.is_mesh() { b.size } else { size }, is_uneven, emit);
    }
}

impl PairMotion<'_> {
    /// Visits the triangles of the second proxy that may touch the first.
    fn visit_facets<'m>(&self, mesh: &'m Mesh, mut visit: impl FnMut(Facet<'m>)) {
        let tree_query =
            self.proxies[0].geometry.proximity_query(&self.placement, self.path, self.base_range);
        mesh.search(&tree_query, &mut 0.0, |facet, _| visit(facet));
    }

    /// Calls `visit` with a triangle of the second proxy as a solid, whose +Y points into its mesh.
    fn with_incident(&self, facet: Facet, approach: Approach, visit: impl FnOnce(&IncidentSolid)) {
        let behind = facet.point_behind();
        let LocalTriangle { frame, solid, .. } = facet.in_local_frame(facet.normal_towards(behind));
        let (inner_point, placement) =
            (self.placement.transform_point(behind), self.placement * frame);
        visit(&IncidentSolid {
            solid: &solid,
            facet: Some(facet),
            frame,
            placement,
            inner_point,
            center: approach.center,
        });
    }
}
