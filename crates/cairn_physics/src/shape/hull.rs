//! The data of a convex hull, which `hull_builder` makes and nothing changes, and its support
//! function.
//!
//! A *nearly flat side* is a group of faces at slight angles to each other, which touch a floor as
//! one.

use std::ops::Range;

use glam::{Vec3A, Vec4};

use super::{Edge, Edge4, MassProperties, Plane, Plane4, Polyhedron};
use crate::math::{Vec3x4, index_of_highest};

/// A convex polyhedron around its centroid, with coplanar triangles merged into faces.
#[derive(Debug, PartialEq)]
pub(crate) struct Hull {
    pub vertices: Vec<Vec3A>,
    /// The points that the hull was built from, before they were centred. A stored shape keeps
    /// these, since they build it again bit for bit.
    pub(super) corners: Vec<Vec3A>,
    /// The vertices, the planes and the edges again, four at a time.
    pub(super) vertex_groups: Vec<Vec3x4>,
    pub(super) plane_groups: Vec<Plane4>,
    pub(super) edge_groups: Vec<Edge4>,
    /// The plane of each face.
    pub(super) planes: Vec<Plane>,
    /// For each face, the range of `outlines` that goes anticlockwise around it.
    pub(super) faces: Vec<Range<usize>>,
    /// The points to which the ranges of `faces` and `sides` refer.
    pub(super) outlines: Vec<Vec3A>,
    /// For each face that is one facet of a nearly flat side, two ranges of `outlines`: the outline
    /// of the whole side, and the side's vertices inside that outline.
    pub(super) sides: Vec<Option<[Range<usize>; 2]>>,
    /// Whether any face is one facet of a nearly flat side.
    pub(super) has_uneven_side: bool,
    pub(super) edges: Vec<Edge>,
    /// The distance from the centroid to the nearest face.
    pub(super) inner_radius: f32,
    /// The distance from the centroid to the farthest vertex.
    pub outer_radius: f32,
    /// Half the sides of the smallest box about the centroid that holds the hull.
    pub half_extents: Vec3A,
    /// The mass properties at a density of one.
    pub(super) mass: MassProperties,
}

impl Hull {
    /// The outline and the inner vertices of the nearly flat side that `face` belongs to, unless
    /// the face is a whole side by itself.
    pub(super) fn side(&self, face: usize) -> Option<[&[Vec3A]; 2]> {
        self.sides[face].clone().map(|side| side.map(|range| &self.outlines[range]))
    }

    /// The vertices of a face, anticlockwise about its normal.
    pub(super) fn outline(&self, face: usize) -> &[Vec3A] {
        &self.outlines[self.faces[face].clone()]
    }
}

impl Polyhedron for Hull {
    #[inline]
    fn face_count(&self) -> usize {
        self.planes.len()
    }

    #[inline]
    fn plane(&self, face: usize) -> Plane {
        self.planes[face]
    }

    #[inline]
    fn plane_groups(&self) -> impl AsRef<[Plane4]> {
        &self.plane_groups
    }

    #[inline]
    fn edge_count(&self) -> usize {
        self.edges.len()
    }

    #[inline]
    fn edge(&self, index: usize) -> Edge {
        self.edges[index]
    }

    #[inline]
    fn edge_groups(&self) -> impl AsRef<[Edge4]> {
        &self.edge_groups
    }

    #[inline]
    fn support(&self, direction: Vec3A) -> Vec3A {
        let direction = Vec3x4::splat(direction);
        self.vertices[index_of_highest(self.vertex_groups.iter().map(|four| four.dot(direction)))]
    }

    #[inline]
    fn inner_radius(&self) -> f32 {
        self.inner_radius
    }

    #[inline]
    fn contains(&self, point: Vec3A, tolerance: f32) -> bool {
        let is_below = |planes: &Plane4| planes.heights_of(point).cmple(Vec4::splat(tolerance));
        self.plane_groups.iter().all(|planes| is_below(planes).all())
    }
}
