//! A bounding-volume hierarchy with four children to a node, whose boxes are tested at once. Its
//! leaves are numbers, which stand for packs of a mesh's triangles, a heightfield's tiles or the
//! proxies of the broad phase.
//!
//! This file has the nodes and the searches, which only read. `build` makes a tree, and `dynamic`
//! keeps one up to date as its leaves move.

mod build;
mod dynamic;
#[cfg(test)]
mod tests;

use std::hint::select_unpredictable;
use std::ops::ControlFlow;

use arrayvec::ArrayVec;
pub(crate) use build::Pack;
pub(crate) use dynamic::DynamicTree;
use glam::{BVec4A, Vec4};

use crate::math::{Aabb, Aabb4, TreeQuery, min, set_bits};
use crate::simd::prefetch;

/// How many children a breadth-first traversal can hold. A subtree that does not fit gets a
/// traversal of its own.
const QUEUE_LENGTH: usize = 64;

/// The stack of children that a search has put off, each with its cost. A subtree that does not fit
/// gets a search of its own.
type Pending = ArrayVec<(f32, Child), 32>;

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
    const ROOT: Self = Self(0);
    const NONE: Self = Self(u32::MAX);
    const LEAF: u32 = 1 << 31;

    /// The index of the leaf, if this child is one.
    #[inline]
    fn leaf(self) -> Option<usize> {
        (self.0 & Self::LEAF != 0).then_some((self.0 & !Self::LEAF) as usize)
    }

    /// The index of the node, if this child is one.
    #[inline]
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
        visit: impl FnMut(usize) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.visit_where(|boxes| boxes.overlap(bounds), visit)
    }

    /// Visits the leaves whose boxes pass a test, in no useful order, until a visit breaks off.
    #[inline]
    pub fn visit_where(
        &self,
        test: impl Fn(&Aabb4) -> BVec4A,
        mut visit: impl FnMut(usize) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.visit_below(Child::ROOT, &test, &mut visit)
    }

    /// The traversal is breadth first, so that the nodes of one level are fetched from memory
    /// together. No branch depends on a test, whose result is as good as random.
    fn visit_below(
        &self,
        root: Child,
        test: &impl Fn(&Aabb4) -> BVec4A,
        visit: &mut impl FnMut(usize) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let (mut queue, mut head, mut tail) = ([Child::ROOT; QUEUE_LENGTH], 0, 1);
        queue[0] = root;
        while head < tail {
            let next = queue[head % QUEUE_LENGTH];
            head += 1;
            match next.leaf() {
                Some(_) if next == Child::NONE => {}
                Some(leaf) => visit(leaf)?,
                None if tail - head + 4 > QUEUE_LENGTH => self.visit_below(next, test, visit)?,
                None => {
                    let Node { boxes, children } = &self.nodes[next.0 as usize];
                    let passed = test(boxes).bitmask() as usize;
                    for (lane, &child) in children.iter().enumerate() {
                        queue[tail % QUEUE_LENGTH] = child;
                        tail += passed >> lane & 1;
                    }
                }
            }
        }
        ControlFlow::Continue(())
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
        *limit = min(*limit, f32::MAX);
        self.search_below(Child::ROOT, tree_query, limit, &mut visit);
    }

    fn search_below(
        &self,
        mut next: Child,
        tree_query: &impl TreeQuery,
        limit: &mut f32,
        visit: &mut impl FnMut(usize, &mut f32),
    ) {
        let mut pending = Pending::new();
        loop {
            match next.leaf() {
                Some(_) if next == Child::NONE => {}
                Some(leaf) => visit(leaf, limit),
                None if pending.remaining_capacity() < 3 => {
                    self.search_below(next, tree_query, limit, visit)
                }
                None => {
                    let node = &self.nodes[next.0 as usize];
                    let costs = tree_query.costs(&node.boxes);
                    if let Some(child) = self.cheapest_child(node, costs, *limit, &mut pending) {
                        next = child;
                        continue;
                    }
                }
            }
            next = loop {
                match pending.pop() {
                    Some((cost, child)) if cost <= *limit => break child,
                    Some(_) => {}
                    None => return,
                }
            };
        }
    }

    /// The cheapest of a node's children that cost at most `limit`. The others go onto `pending`,
    /// with the cheaper on top.
    #[inline(always)]
    fn cheapest_child(
        &self,
        node: &Node,
        costs: Vec4,
        limit: f32,
        pending: &mut Pending,
    ) -> Option<Child> {
        let mut lanes = set_bits(costs.cmple(Vec4::splat(limit)).bitmask());
        let (mut cheapest, costs, start) = (lanes.next()? % 4, costs.to_array(), pending.len());
        for lane in lanes.map(|lane| lane % 4) {
            let dearer =
                select_unpredictable(costs[lane] < costs[cheapest % 4], cheapest % 4, lane);
            cheapest ^= lane ^ dearer;
            prefetch(self.nodes.as_ptr().wrapping_add(node.children[dearer].node().unwrap_or(0)));
            pending.push((costs[dearer], node.children[dearer]));
            for at in (start + 1..pending.len()).rev() {
                let (under, over) = (pending[at - 1], pending[at]);
                (pending[at - 1], pending[at]) =
                    select_unpredictable(under.0 < over.0, (over, under), (under, over));
            }
        }
        Some(node.children[cheapest % 4])
    }
}
