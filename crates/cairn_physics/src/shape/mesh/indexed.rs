//! Any triangles, as lists of vertices and of indices.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use glam::Vec3A;

use super::Topology;
use super::surface::{Surface, normal_of, plain_sides};
use super::tree::Tree;
use crate::math::Aabb;

/// No triangle is called plain around a vertex with more than this many, which keeps the cost linear.
const MAX_PLAIN_FAN: usize = 32;

#[derive(Debug)]
pub(super) struct Indexed {
    pub vertices: Vec<Vec3A>,
    /// Shared by all scales of the mesh.
    pub topology: Arc<Topology>,
    pub tree: Tree,
    plain: Vec<[bool; 2]>,
    sharp: FixedBitSet,
}

impl PartialEq for Indexed {
    fn eq(&self, other: &Self) -> bool {
        self.vertices == other.vertices && self.topology == other.topology
    }
}

impl Indexed {
    pub fn new(vertices: Vec<Vec3A>, topology: Arc<Topology>) -> Self {
        let boxes =
            |index: usize| Aabb::of(topology.triangles[index].map(|i| vertices[i as usize]));
        let tree = Tree::new(topology.triangles.len(), boxes);
        let bare = Self { vertices, topology, tree, plain: Vec::new(), sharp: FixedBitSet::new() };

        let is_on_rim = |&vertex: &u32| {
            bare.fan(vertex).len() > MAX_PLAIN_FAN
                || bare
                    .fan(vertex)
                    .flatten()
                    .any(|other| other != vertex && bare.is_rim([vertex, other]))
        };
        let all = 0..bare.vertices.len() as u32;
        let rim: FixedBitSet =
            all.clone().filter(is_on_rim).map(|vertex| vertex as usize).collect();
        let sharp =
            all.filter(|&vertex| rim.contains(vertex as usize) || bare.is_on_crease(vertex));
        let plain = bare.topology.triangles.iter().map(|&triangle| {
            let spans = triangle.into_iter().flat_map(|vertex| {
                let (bare, from) = (&bare, bare.vertex(vertex));
                bare.fan(vertex).flatten().map(move |other| bare.vertex(other) - from)
            });
            match triangle.iter().any(|&vertex| rim.contains(vertex as usize)) {
                true => [false; 2],
                false => plain_sides(normal_of(bare.corners(triangle)), spans),
            }
        });
        Self {
            plain: plain.collect(),
            sharp: sharp.map(|vertex| vertex as usize).collect(),
            ..bare
        }
    }
}

impl Surface for Indexed {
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

    fn name(&self, index: usize) -> u32 {
        self.topology.names[index]
    }

    #[inline]
    fn fan(&self, vertex: u32) -> impl ExactSizeIterator<Item = [u32; 3]> {
        self.topology.fan(vertex).copied()
    }

    #[inline]
    fn plain(&self, index: usize) -> [bool; 2] {
        self.plain[index]
    }

    #[inline]
    fn is_sharp(&self, vertex: u32) -> bool {
        self.sharp.contains(vertex as usize)
    }
}
