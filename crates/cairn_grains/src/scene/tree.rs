//! Builds trees of bounding boxes in depth-first order, which a kernel walks without a stack.

use std::ops::Range;

use glam::Vec4;

use crate::bounds::Bounds;
use crate::gpu::records::{Node, NodeKind};

/// A box of a tree holds up to this many triangles directly.
const TRIANGLES_PER_BOX: usize = 2;

/// The leaves of a tree that is yet to be built.
#[derive(Default)]
pub(super) struct Leaves {
    /// Each leaf's box, and its range of `nodes`.
    leaves: Vec<(Bounds, Range<usize>)>,
    nodes: Vec<Node>,
}

impl Leaves {
    /// Adds a leaf: one node, or a hull and its faces.
    pub fn add(&mut self, bounds: Bounds, nodes: impl IntoIterator<Item = Node>) {
        let first = self.nodes.len();
        self.nodes.extend(nodes);
        self.leaves.push((bounds, first..self.nodes.len()));
    }

    /// Appends the tree to `out`, and returns its range there.
    pub fn build(mut self, out: &mut Vec<Node>) -> [u32; 2] {
        let first = out.len() as u32;
        if !self.leaves.is_empty() {
            split(&mut self.leaves, &self.nodes, out);
        }
        [first, out.len() as u32]
    }
}

/// Appends the subtree of some leaves, which it halves across their longest side.
fn split(leaves: &mut [(Bounds, Range<usize>)], nodes: &[Node], out: &mut Vec<Node>) {
    let bounds = leaves.iter().fold(Bounds::EMPTY, |all, leaf| all.union(leaf.0));
    let root = out.len();
    out.push(Node::new(NodeKind::Bounds, bounds.min, bounds.max, Vec4::ZERO));
    let is_triangle =
        |(_, range): &(_, Range<usize>)| nodes[range.start].kind == NodeKind::Triangle as u32;
    if leaves.len() == 1 || leaves.len() <= TRIANGLES_PER_BOX && leaves.iter().all(is_triangle) {
        for (_, range) in leaves {
            let end = (out.len() + range.len()) as u32;
            out.extend(nodes[range.clone()].iter().map(|&node| Node { end, ..node }));
        }
    } else {
        let axis = Bounds::of(leaves.iter().map(|leaf| leaf.0.center())).size().max_position();
        let middle = leaves.len() / 2;
        leaves.select_nth_unstable_by(middle, |a, b| {
            a.0.center()[axis].total_cmp(&b.0.center()[axis])
        });
        let (low, high) = leaves.split_at_mut(middle);
        split(low, nodes, out);
        split(high, nodes, out);
    }
    out[root].end = out.len() as u32;
}
