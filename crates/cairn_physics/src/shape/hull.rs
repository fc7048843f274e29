//! The data of a convex hull, which `hull_builder` makes and nothing changes, and its support
//! function.
//!
//! A *nearly flat side* is a group of faces at slight angles to each other, which touch a floor as
//! one.

use std::ops::Range;

use glam::{Vec3A, Vec4};

use super::{Edge, MassProperties, Plane, Polyhedron};
use crate::math::MinMax;

/// A convex polyhedron around its centroid, with coplanar triangles merged into faces.
#[derive(Debug, PartialEq)]
pub(crate) struct Hull {
    pub vertices: Vec<Vec3A>,
    /// The points that the hull was built from, before they were centred. A stored shape keeps
    /// these, since they build it again bit for bit.
    pub(super) corners: Vec<Vec3A>,
    /// The vertices again, four at a time as x, y and z, for the search for a support point.
    pub(super) packed: Vec<[Vec4; 3]>,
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
    fn planes(&self) -> impl Iterator<Item = Plane> {
        self.planes.iter().copied()
    }

    #[inline]
    fn edges(&self) -> impl Iterator<Item = Edge> {
        self.edges.iter().copied()
    }

    #[inline]
    fn support(&self, direction: Vec3A) -> Vec3A {
        let (mut heights, mut indices) = (Vec4::NEG_INFINITY, Vec4::ZERO);
        let mut next = Vec4::new(0.0, 1.0, 2.0, 3.0);
        for &[x, y, z] in &self.packed {
            let height = x * direction.x + y * direction.y + z * direction.z;
            let higher = height.cmpgt(heights);
            heights = Vec4::select(higher, height, heights);
            indices = Vec4::select(higher, next, indices);
            next += 4.0;
        }
        // The last group of four is padded with copies of vertex 0. The lowest index wins a tie, so
        // a copy is never chosen.
        let highest = heights.cmpeq(Vec4::splat(heights.greatest()));
        self.vertices[Vec4::select(highest, indices, Vec4::MAX).least() as usize]
    }

    #[inline]
    fn inner_radius(&self) -> f32 {
        self.inner_radius
    }
}
