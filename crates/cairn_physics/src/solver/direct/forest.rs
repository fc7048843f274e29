//! A spanning forest of a batch's joints: those that the direct solver takes. It is built whenever
//! the batch is assembled. Besides the forest itself, building writes only the mark in each chosen
//! joint's bundle that says it is solved directly.
//!
//! Each joint to a body that cannot move has its own copy of that body, and joints between the same
//! two bodies are one edge. So a bridge or a four-bar linkage is a tree too. Where there really are
//! loops, the forest is grown breadth first from all bodies that cannot move, so that a load takes
//! a short way to the ground.
//!
//! A *batch* is a group of islands that are solved together. A *bundle* holds eight joints, one in
//! each SIMD lane. The *soft* gears are those left to PGS. A *carrier* is the third body of a gear,
//! which holds its axles. The *body table* holds the batch's solver bodies: the islands' own, and
//! then the copies of those that cannot move.

use std::cmp::Reverse;
use std::ops::Range;

use crate::joint::Joint;
use crate::kernel::Kernel;
use crate::solver::layout::{Lanes, Layout};
use crate::solver::model::{SolverInput, Substep};
use crate::solver::pgs::Bundles;
use crate::tuning::MAX_GEAR_INERTIA_RATIO;

/// Stands for no body, node or edge.
const NONE: u32 = u32::MAX;

/// A body of a tree. A parent comes before its children.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Node {
    /// The body's index in the body table.
    pub body_index: u32,
    /// The parent's index in the tree. It means nothing for the root.
    pub parent: u32,
    /// Where the joints to the parent start and end in [`Forest::joints`].
    joints: [u32; 2],
    /// The index of the node's tree in [`Forest::extents`], while the forest grows.
    tree: u32,
}

/// A joint, with one of its bodies taken as the child.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Edge {
    /// Whether this is a joint proper or a custom constraint.
    pub kernel: Kernel,
    /// The index of the joint's bundle, among the batch's bundles of that kernel.
    pub bundle: u32,
    /// The joint's lane in its bundle.
    pub lane: u8,
    /// Which of the joint's two bodies is the child: 0 or 1.
    pub child: u8,
    is_breakable: bool,
    /// Whether the joint is a rope or a rod.
    pub is_rope_or_rod: bool,
    /// If the joint is a gear, the square of its ratio or of the inverse, whichever is larger.
    pub inertia_ratio: Option<f32>,
}

impl Edge {
    /// A plain joint, whose first body is the child.
    fn new(kernel: Kernel, bundle: usize, lane: usize) -> Self {
        Self {
            kernel,
            bundle: bundle as u32,
            lane: lane as u8,
            child: 0,
            is_breakable: false,
            is_rope_or_rod: false,
            inertia_ratio: None,
        }
    }
}

impl Default for Edge {
    fn default() -> Self {
        Self::new(Kernel::Joint, 0, 0)
    }
}

/// How the constraints of one island are solved.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    /// The joints in the forest.
    pub joints: usize,
    /// The custom constraints in the forest.
    pub custom: usize,
    /// The gears that are not in the forest.
    pub soft_gears: usize,
}

/// A joint that may go into the forest.
#[derive(Clone, Copy, PartialEq)]
struct Candidate {
    edge: Edge,
    /// The indices of its two bodies in the body table.
    ends: [u32; 2],
    /// Whether the joint is left to PGS beside a loop, as ropes, rods, custom constraints and joints
    /// that can break are. Statics does not say how a loop shares its load. A tree would take all of
    /// it, and PGS shares it fairly.
    must_share_load: bool,
}

impl Candidate {
    fn new(edge: Edge, lanes: &Lanes, must_share_load: bool) -> Self {
        let ends = [0, 1].map(|side| lanes.body_index(side, edge.lane.into()) as u32);
        Self { edge, ends, must_share_load }
    }
}

/// An entry in the linked list of one body's joints.
#[derive(Clone, Copy)]
struct Adjacency {
    /// The joint, with the list's body as the child.
    edge: Edge,
    /// The index of the joint's other body in the body table.
    other_body: u32,
    /// The index of the next entry, or [`NONE`].
    next: u32,
}

/// One tree of a [`Forest`].
#[derive(Clone, Copy, Default)]
pub(super) struct Tree<'a> {
    /// The tree's bodies, from the root down.
    pub nodes: &'a [Node],
    /// The joints of the whole forest.
    joints: &'a [Edge],
}

impl<'a> Tree<'a> {
    /// The indices of the tree's bodies in the body table.
    pub fn body_indices(&self) -> impl Iterator<Item = usize> {
        self.nodes.iter().map(|node| node.body_index as usize)
    }

    /// How many times its own inertia a body may feel through all the tree's gears.
    pub fn inertia_ratio(&self) -> f32 {
        let edges = self.nodes.iter().flat_map(|node| self.joints_of(node));
        edges.filter_map(|edge| edge.inertia_ratio).product::<f32>().min(MAX_GEAR_INERTIA_RATIO)
    }

    /// The joints from a node to its parent.
    #[inline]
    pub fn joints_of(&self, node: &Node) -> &'a [Edge] {
        &self.joints[node.joints[0] as usize..node.joints[1] as usize]
    }
}

/// The range of one tree in [`Forest::nodes`].
#[derive(Clone, Copy, Default)]
struct Extent {
    start: u32,
    len: u32,
    /// Whether the tree's bodies are part of a loop, whose joints must share a load.
    in_loop: bool,
}

/// The trees of a batch, and the working memory to find them.
#[derive(Default)]
pub(super) struct Forest {
    /// The nodes of each tree in turn.
    nodes: Vec<Node>,
    /// The range in `nodes` of each tree that has a joint, from the largest down.
    extents: Vec<Extent>,
    /// Each node's joints to its parent.
    joints: Vec<Edge>,
    /// The counts of each island.
    counts: Vec<Counts>,
    /// This step's candidates.
    candidates: Vec<Candidate>,
    /// The candidates among which the forest was found.
    last_candidates: Vec<Candidate>,
    /// The indices of the islands' own bodies then, and the length of the body table.
    last_bodies: (Range<usize>, usize),
    /// For each entry of the body table, the start of its linked list in `adjacency`.
    heads: Vec<u32>,
    /// Every joint that may go into the forest, once for each of its bodies.
    adjacency: Vec<Adjacency>,
    /// For each entry of the body table, whether the body is known to be joined to a loop.
    in_loop: Vec<bool>,
    /// The nodes in the order in which the breadth-first search finds them.
    queue: Vec<Node>,
    /// For each entry of the body table, the body's index in its tree.
    node_indices: Vec<u32>,
    /// For each entry of the body table, the body index of its parent.
    parent_bodies: Vec<u32>,
}

impl Forest {
    /// Finds the forest, and marks its joints in `bundles` as solved directly. The last forest is kept
    /// if the joints and their bodies are the same.
    pub fn build(
        &mut self,
        input: &SolverInput,
        layout: &Layout,
        bundles: &mut dyn Bundles,
        substep: &Substep,
    ) {
        self.list_candidates(input, layout, bundles);
        let bodies = (layout.owned(), layout.bodies().len());
        if self.candidates != self.last_candidates
            || (bodies != self.last_bodies && !self.candidates.is_empty())
        {
            self.search(layout);
            self.last_candidates.clone_from(&self.candidates);
            self.last_bodies = bodies;
        }
        for &Edge { kernel, bundle, lane, inertia_ratio, .. } in &self.joints {
            let island = layout.lanes(kernel)[bundle as usize].islands[lane as usize];
            let counts = &mut self.counts[island as usize];
            if kernel == Kernel::Joint {
                counts.joints += 1;
                counts.soft_gears -= usize::from(inertia_ratio.is_some());
            } else {
                counts.custom += 1;
            }
            if let Some(direct) = bundles.direct_lanes_mut(kernel, bundle as usize) {
                direct.set_direct(lane.into(), substep);
            }
        }
    }

    /// Finds the trees among the candidates. If the first search finds loops, a second starts from
    /// every body of those loops that cannot move.
    fn search(&mut self, layout: &Layout) {
        self.in_loop.clear();
        self.in_loop.resize(layout.bodies().len(), false);
        self.build_adjacency();
        self.grow_trees(layout);
        if self.extents.iter().any(|tree| tree.in_loop) {
            for node in &self.queue {
                self.in_loop[node.body_index as usize] = self.extents[node.tree as usize].in_loop;
            }
            if self.candidates.iter().any(|candidate| candidate.must_share_load) {
                self.build_adjacency();
            }
            self.grow_trees(layout);
        }

        let mut start = 0;
        for tree in &mut self.extents {
            tree.start = start;
            start += tree.len;
        }
        self.nodes.resize(self.queue.len(), Node::default());
        for &node in &self.queue {
            let start = self.extents[node.tree as usize].start;
            self.nodes[(start + self.node_indices[node.body_index as usize]) as usize] = node;
        }
        self.extents.retain(|tree| tree.len > 1);
        self.extents.sort_unstable_by_key(|tree| (Reverse(tree.len), tree.start));
    }

    pub fn tree_count(&self) -> usize {
        self.extents.len()
    }

    /// The tree with this index. Larger trees come first.
    pub fn tree(&self, index: usize) -> Tree<'_> {
        let Extent { start, len, .. } = self.extents[index];
        Tree { nodes: &self.nodes[start as usize..][..len as usize], joints: &self.joints }
    }

    /// The counts of the island with this index.
    pub fn counts(&self, island: usize) -> Counts {
        self.counts.get(island).copied().unwrap_or_default()
    }

    /// Lists the joints that may go into the forest, and counts each island's gears.
    fn list_candidates(&mut self, input: &SolverInput, layout: &Layout, bundles: &dyn Bundles) {
        self.candidates.clear();
        self.counts.clear();
        if !(layout.lanes(Kernel::Joint).is_empty() && layout.lanes(Kernel::Custom).is_empty()) {
            self.counts.resize(layout.island_count(), Counts::default());
        }
        for (bundle, lanes) in layout.lanes(Kernel::Joint).iter().enumerate() {
            let Some(joints) = bundles.direct_lanes(Kernel::Joint, bundle) else { continue };
            for lane in 0..lanes.count {
                let joint: &Joint = &input.joints[lanes.slot(lane)];
                // A joint locks its frame if it has three equality rows or more, as a hinge has.
                let locks_frame = joints.suits_tree(lane);
                let is_gear = !locks_frame && joint.is_gear();
                let is_rope_or_rod = !locks_frame && joint.bounds_distance();
                let is_breakable = !input.joints.breakable.is_empty() && joint.is_breakable();
                self.counts[lanes.islands[lane] as usize].soft_gears += usize::from(is_gear);
                // An edge has two ends, so a gear qualifies only if it cannot move its carrier.
                let is_two_body_gear = is_gear
                    && lanes
                        .carrier()
                        .is_none_or(|body_index| !layout.owned().contains(&body_index));
                if locks_frame || is_rope_or_rod || is_two_body_gear || joint.has_three_springs() {
                    let inertia_ratio = is_gear.then(|| joint.leverage());
                    let edge = Edge::new(Kernel::Joint, bundle, lane);
                    let edge = Edge { is_rope_or_rod, inertia_ratio, is_breakable, ..edge };
                    self.candidates.push(Candidate::new(edge, lanes, !locks_frame || is_breakable));
                }
            }
        }
        for (bundle, lanes) in layout.lanes(Kernel::Custom).iter().enumerate() {
            let Some(custom) = bundles.direct_lanes(Kernel::Custom, bundle) else { continue };
            for lane in (0..lanes.count).filter(|&lane| custom.suits_tree(lane)) {
                let constraint = &input.custom[lanes.slot(lane)];
                // A tie holds its bodies together as a joint does. Any other row may act as a gear.
                let inertia_ratio = (!constraint.is_tie).then(|| constraint.leverage());
                let edge = Edge { inertia_ratio, ..Edge::new(Kernel::Custom, bundle, lane) };
                self.candidates.push(Candidate::new(edge, lanes, true));
            }
        }
    }

    /// Enters each candidate in the lists of both its bodies, unless it must share the load of a
    /// known loop.
    fn build_adjacency(&mut self) {
        self.adjacency.clear();
        self.heads.clear();
        self.heads.resize(self.in_loop.len(), NONE);
        for &Candidate { edge, ends, must_share_load } in &self.candidates {
            for child in (0..2).filter(|_| !(must_share_load && self.in_loop[ends[0] as usize])) {
                let head = &mut self.heads[ends[child] as usize];
                let next = std::mem::replace(head, self.adjacency.len() as u32);
                let edge = Edge { child: child as u8, ..edge };
                self.adjacency.push(Adjacency { edge, other_body: ends[1 - child], next });
            }
        }
    }

    /// Grows the trees breadth first. The bodies after the islands' own in the body table cannot be
    /// moved by their joints, and are tried first as roots.
    fn grow_trees(&mut self, layout: &Layout) {
        self.extents.clear();
        self.joints.clear();
        self.queue.clear();
        self.node_indices.clear();
        self.node_indices.resize(self.heads.len(), NONE);
        self.parent_bodies.resize(self.heads.len(), NONE);
        let first_fixed = layout.owned().end;
        let fixed = first_fixed..self.heads.len();
        for body_index in fixed.clone() {
            if self.in_loop[body_index] {
                self.add_root(body_index);
            }
        }
        let (mut next, mut roots) = (0, fixed.chain(layout.owned()));
        loop {
            while next < self.queue.len() {
                self.visit(next, first_fixed);
                next += 1;
            }
            let Some(body_index) = roots.next() else { return };
            self.add_root(body_index);
        }
    }

    /// Starts a tree at a body, unless the body has no joints or is in a tree already.
    fn add_root(&mut self, body_index: usize) {
        if self.heads[body_index] != NONE && self.node_indices[body_index] == NONE {
            let tree = self.extents.len() as u32;
            self.extents.push(Extent::default());
            self.add_node(Node { body_index: body_index as u32, tree, ..Node::default() }, NONE);
        }
    }

    /// Finds the children of a node in the queue, and its joints to its parent. Bodies from the
    /// index `first_fixed` on cannot move.
    fn visit(&mut self, index: usize, first_fixed: usize) {
        let (node, start) = (self.queue[index], self.joints.len() as u32);
        let (parent, mut next) =
            (self.node_indices[node.body_index as usize], self.heads[node.body_index as usize]);
        let (mut anchors, mut has_breakable_anchor) = (0, false);
        while let Some(&Adjacency { edge, other_body: body_index, next: after }) =
            self.adjacency.get(next as usize)
        {
            if body_index as usize >= first_fixed {
                (anchors, has_breakable_anchor) =
                    (anchors + 1, has_breakable_anchor || edge.is_breakable);
            }
            if body_index == self.parent_bodies[node.body_index as usize] {
                self.joints.push(edge);
            } else if self.node_indices[body_index as usize] == NONE {
                self.add_node(Node { body_index, parent, ..node }, node.body_index);
            } else if self.parent_bodies[body_index as usize] != node.body_index {
                self.extents[node.tree as usize].in_loop = true;
            }
            next = after;
        }
        // Of two joints between the same bodies, or from one body to the ground, the first may take
        // all the load. That joint must not break under a load that it should share, so such joints
        // count as a loop.
        let to_parent = &self.joints[start as usize..];
        self.extents[node.tree as usize].in_loop |= (to_parent.len() > 1
            && to_parent.iter().any(|edge| edge.is_breakable))
            || (anchors > 1 && has_breakable_anchor);
        self.queue[index].joints = [start, self.joints.len() as u32];
    }

    /// Appends a node to its tree and to the queue.
    fn add_node(&mut self, node: Node, parent_body: u32) {
        let tree = &mut self.extents[node.tree as usize];
        self.node_indices[node.body_index as usize] = tree.len;
        self.parent_bodies[node.body_index as usize] = parent_body;
        tree.len += 1;
        self.queue.push(node);
    }
}
