//! Indexed triangle meshes. Building one makes its tree, and flags where the surface is flat and
//! where it has real edges, so that collision can reject normals from internal edges quickly. It
//! never changes afterwards.
//!
//! A vertex's *fan* is the triangles around it. The *boundary* is the edges that have only one
//! triangle, and a *crease* is a sharp fold between two.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use glam::Vec3A;

use super::Topology;
use super::surface::{Surface, flat_or_concave_sides, normal_of};
use crate::bvh::{Bvh4, Pack};
use crate::math::{Aabb, Triangle4};

/// A vertex with more triangles than this is treated as a boundary vertex without looking at them,
/// which keeps the cost of building a mesh linear.
const MAX_INSPECTED_FAN: usize = 32;

/// A mesh that is stored as lists of vertices and of indices.
#[derive(Debug)]
pub(super) struct IndexedMesh {
    pub vertices: Vec<Vec3A>,
    /// The triangles and their adjacency, which all scaled copies of the mesh share.
    pub topology: Arc<Topology>,
    /// A tree whose leaves are the `packs` of triangles.
    pub tree: Bvh4,
    pub packs: Vec<Pack>,
    /// For the front and the back of each triangle, whether the face normal is the only possible
    /// contact normal, because the surface is flat or concave all round the triangle.
    face_only_sides: Vec<[bool; 2]>,
    /// The vertices that lie on the boundary or on a crease.
    sharp: FixedBitSet,
}

impl PartialEq for IndexedMesh {
    fn eq(&self, other: &Self) -> bool {
        self.vertices == other.vertices && self.topology == other.topology
    }
}

impl IndexedMesh {
    /// Builds the tree, and classifies the vertices and triangles.
    pub fn new(vertices: Vec<Vec3A>, topology: Arc<Topology>) -> Self {
        let boxes = |index: usize| {
            Aabb::from_points(topology.triangles[index].map(|i| vertices[i as usize]))
        };
        let (tree, packs) = Bvh4::of_packs(topology.triangles.len(), boxes);
        let bare = Self {
            vertices,
            topology,
            tree,
            packs,
            face_only_sides: Vec::new(),
            sharp: FixedBitSet::new(),
        };

        let is_on_boundary = |&vertex: &u32| {
            bare.fan(vertex).len() > MAX_INSPECTED_FAN
                || bare
                    .fan(vertex)
                    .flatten()
                    .any(|other| other != vertex && bare.is_boundary_edge([vertex, other]))
        };
        let all = 0..bare.vertices.len() as u32;
        let boundary: FixedBitSet =
            all.clone().filter(is_on_boundary).map(|vertex| vertex as usize).collect();
        let sharp =
            all.filter(|&vertex| boundary.contains(vertex as usize) || bare.is_on_crease(vertex));
        let face_only_sides = bare.topology.triangles.iter().map(|&triangle| {
            let to_neighbours = triangle.into_iter().flat_map(|vertex| {
                let (bare, from) = (&bare, bare.vertex(vertex));
                bare.fan(vertex).flatten().map(move |other| bare.vertex(other) - from)
            });
            match triangle.iter().any(|&vertex| boundary.contains(vertex as usize)) {
                true => [false; 2],
                false => flat_or_concave_sides(normal_of(bare.corners(triangle)), to_neighbours),
            }
        });
        Self {
            face_only_sides: face_only_sides.collect(),
            sharp: sharp.map(|vertex| vertex as usize).collect(),
            ..bare
        }
    }
}

impl Surface for IndexedMesh {
    fn vertex_count(&self) -> usize {
        self.vertices.len()
    }

    fn triangle_count(&self) -> usize {
        self.topology.triangles.len()
    }

    #[inline]
    fn vertex(&self, index: u32) -> Vec3A {
        self.vertices[index as usize]
    }

    #[inline]
    fn triangle(&self, index: usize) -> [u32; 3] {
        self.topology.triangles[index]
    }

    #[inline(always)]
    fn pack_corners(&self, [a, b, c, d]: Pack) -> Triangle4 {
        Triangle4::new([
            self.corners(self.triangle(a as usize)),
            self.corners(self.triangle(b as usize)),
            self.corners(self.triangle(c as usize)),
            self.corners(self.triangle(d as usize)),
        ])
    }

    fn source_index(&self, index: usize) -> u32 {
        self.topology.source_indices[index]
    }

    #[inline]
    fn fan(&self, vertex: u32) -> impl ExactSizeIterator<Item = [u32; 3]> {
        self.topology.fan(vertex).copied()
    }

    #[inline]
    fn face_only_sides(&self, index: usize) -> [bool; 2] {
        self.face_only_sides[index]
    }

    #[inline]
    fn is_sharp(&self, vertex: u32) -> bool {
        self.sharp.contains(vertex as usize)
    }
}
