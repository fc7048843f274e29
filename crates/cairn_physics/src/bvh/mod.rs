//! A bounding-volume hierarchy with four children to a node, whose boxes are tested at once. Its
//! leaves are numbers, which stand for a mesh's triangles, a heightfield's tiles or the proxies of
//! the broad phase.
//!
//! This file has the nodes and the searches, which only read. `build` makes a tree, and `dynamic`
//! keeps one up to date as its leaves move.

mod build;
mod dynamic;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;

pub(crate) use dynamic::DynamicTree;
use glam::{BVec4A, Vec4};
use smallvec::SmallVec;

use crate::math::{Aabb, Aabb4, TreeQuery, set_bits};
use crate::simd::prefetch;

/// A four-way bounding-volume hierarchy.
#[derive(Clone, Debug)]
pub(crate) struct Bvh4 {
    /// The inner nodes, with the root first. The root is there even if it has no children.
    nodes: Vec<Node>,
    /// The nodes that are not in use.
    free: Vec<u32>,
}

impl Default for Bvh4 {
    fn default() -> Self {
        Self { nodes: vec![Node::EMPTY], free: Vec::new() }
    }
}

/// An inner node, with the bounds of each child. A *lane* is one of its four places for a child.
#[derive(Clone, Debug)]
#[repr(align(64))]
struct Node {
    boxes: Aabb4,
    children: [Child; 4],
}

impl Node {
    const EMPTY: Self = Self { boxes: Aabb4::EMPTY, children: [Child::NONE; 4] };

    fn set(&mut self, lane: usize, child: Child, bounds: Aabb) {
        self.children[lane] = child;
        self.boxes.set(lane, bounds);
    }
}

/// The index of a node or, with the [`LEAF`](Self::LEAF) bit set, of a leaf.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Child(u32);

impl Child {
    const NONE: Self = Self(u32::MAX);
    const LEAF: u32 = 1 << 31;

    /// The index of the leaf, if this child is one.
    fn leaf(self) -> Option<usize> {
        (self.0 & Self::LEAF != 0).then_some((self.0 & !Self::LEAF) as usize)
    }

    /// The index of the node, if this child is one.
    fn node(self) -> Option<usize> {
        (self.0 & Self::LEAF == 0).then_some(self.0 as usize)
    }
}

impl Bvh4 {
    /// Returns the index of a node that is not in use.
    fn allocate(&mut self) -> usize {
        self.free.pop().map(|index| index as usize).unwrap_or_else(|| {
            self.nodes.push(Node::EMPTY);
            self.nodes.len() - 1
        })
    }

    /// Visits the leaves whose boxes overlap `bounds`, until a visit breaks off.
    #[inline]
    pub fn visit_overlapping(
        &self,
        bounds: &Aabb,
        mut visit: impl FnMut(usize) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let [min, max] = [bounds.min, bounds.max].map(|corner| corner.to_array().map(Vec4::splat));
        let (mut next, mut pending) = (Some(0), SmallVec::<[u32; 64]>::new());
        while let Some(index) = next.take().or_else(|| pending.pop()) {
            let Node { boxes, children } = &self.nodes[index as usize];
            let meets = |axis: usize| -> BVec4A {
                boxes.min[axis].cmple(max[axis]) & boxes.max[axis].cmpge(min[axis])
            };
            let mut lanes = (meets(0) & meets(1) & meets(2)).bitmask();
            while lanes != 0 {
                let child = children[lanes.trailing_zeros() as usize % 4];
                lanes &= lanes - 1;
                match child.leaf() {
                    Some(leaf) if child != Child::NONE => visit(leaf)?,
                    Some(_) => {}
                    None => next.replace(child.0).into_iter().for_each(|it| pending.push(it)),
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// Calls `visit` with the index of each leaf whose box costs at most `limit`. The search is
    /// breadth first, so that the nodes of one level are fetched from memory together.
    #[inline]
    pub fn visit_within(
        &self,
        tree_query: &impl TreeQuery,
        limit: f32,
        mut visit: impl FnMut(usize),
    ) {
        let (mut queue, mut next) = (SmallVec::<[u32; 128]>::from_slice(&[0]), 0);
        while let Some(&index) = queue.get(next) {
            let Node { boxes, children } = &self.nodes[index as usize];
            for lane in set_bits(tree_query.costs(boxes).cmple(Vec4::splat(limit)).bitmask()) {
                let child = children[lane % 4];
                match child.leaf() {
                    Some(leaf) if child != Child::NONE => visit(leaf),
                    Some(_) => {}
                    None => {
                        prefetch(self.nodes.as_ptr().wrapping_add(child.0 as usize));
                        queue.push(child.0);
                    }
                }
            }
            next += 1;
        }
    }

    /// Calls `visit` with the index of each leaf whose box costs at most `limit`, cheaper branches
    /// first. `tree_query` gives a box its cost, such as a distance along a ray, or infinity to
    /// skip it. Each visit may lower the limit.
    #[inline]
    pub fn search(
        &self,
        tree_query: &impl TreeQuery,
        limit: &mut f32,
        mut visit: impl FnMut(usize, &mut f32),
    ) {
        *limit = limit.min(f32::MAX);
        let mut pending = SmallVec::<[(f32, Child); 64]>::new();
        pending.push((f32::NEG_INFINITY, Child(0)));
        while let Some((cost, child)) = pending.pop() {
            if cost > *limit {
                continue;
            }
            if let Some(leaf) = child.leaf() {
                visit(leaf, limit);
                continue;
            }
            let node = &self.nodes[child.0 as usize];
            let (costs, start) = (tree_query.costs(&node.boxes), pending.len());
            let (mut within, costs) =
                (costs.cmple(Vec4::splat(*limit)).bitmask(), costs.to_array());
            while within != 0 {
                let lane = within.trailing_zeros() as usize % 4;
                within &= within - 1;
                if node.children[lane] != Child::NONE {
                    self.nodes.get(node.children[lane].0 as usize).inspect(|&node| prefetch(node));
                    pending.push((costs[lane], node.children[lane]));
                    // An insertion sort keeps the cheapest child on top of the stack.
                    let mut at = pending.len() - 1;
                    while at > start && pending[at - 1].0 < pending[at].0 {
                        pending.swap(at - 1, at);
                        at -= 1;
                    }
                }
            }
        }
    }
}
