//! A spanning forest of a batch's joints.
//!
//! Each joint to a body that cannot move has its own copy of that body, and joints between the same two bodies
//! are one edge. So a bridge or a four-bar linkage is a tree too. Where there really are loops, the forest is
//! grown breadth first from all that cannot move, so that a load takes a short way to the ground.

use crate::joint::Joint;
use crate::kernel::Kernel;
use crate::solver::layout::Layout;
use crate::solver::model::SolverInput;
use crate::solver::pgs::Bundles;
use crate::tuning::MAX_GEARING;

const NONE: u32 = u32::MAX;

/// A body of a tree. A parent comes before its children.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Node {
    /// Its row in the body table.
    pub row: u32,
    /// Its parent's index in the tree, unless it is the root.
    pub parent: u32,
    /// Where its joints to its parent start and end.
    joints: [u32; 2],
    tree: u32,
}

/// A joint, as one of its bodies sees it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub bundle: u32,
    pub lane: u8,
    /// Which of the joint's two bodies is the child.
    pub child: u8,
    breakable: bool,
    /// Whether it is a rope or a rod.
    pub is_tie: bool,
    /// If it is a gear, its [`leverage`](Joint::leverage).
    pub gearing: Option<f32>,
}

#[derive(Clone, Copy)]
pub(super) struct Tree<'a> {
    pub nodes: &'a [Node],
    joints: &'a [Edge],
}

impl Tree<'_> {
    /// How many times its own inertia a body may feel through all the gears.
    pub fn leverage(&self) -> f32 {
        let edges = self.nodes.iter().flat_map(|node| self.joints_of(node));
        edges.filter_map(|edge| edge.gearing).product::<f32>().min(MAX_GEARING)
    }

    /// The joints from a node to its parent.
    #[inline]
    pub fn joints_of(&self, node: &Node) -> &[Edge] {
        &self.joints[node.joints[0] as usize..node.joints[1] as usize]
    }
}

#[derive(Clone, Copy, Default)]
struct Extent {
    /// Where a tree's nodes start, and how many there are.
    start: u32,
    len: u32,
    /// Whether a joint that is not in the forest ends at one of its bodies.
    in_loop: bool,
}

#[derive(Default)]
pub(super) struct Forest {
    /// Tree by tree.
    nodes: Vec<Node>,
    extents: Vec<Extent>,
    joints: Vec<Edge>,
    /// The count of its joints in each island.
    counts: Vec<usize>,
    /// The count of each island's gears that it has left out.
    soft_gears: Vec<u32>,
    /// For each row of the body table, the first of its `edges`, in which it is the child. Each of those has the
    /// row at its far end, and the next edge.
    heads: Vec<u32>,
    edges: Vec<(Edge, u32, u32)>,
    /// For each row of the body table, whether it is known to be joined to a loop.
    in_loop: Vec<bool>,
    /// The nodes as they are found, and for each row its index in its tree and its parent's row.
    queue: Vec<Node>,
    places: Vec<u32>,
    parents: Vec<u32>,
}

impl Forest {
    pub fn build(&mut self, input: &SolverInput, layout: &Layout, bundles: &mut dyn Bundles) {
        self.extents.clear();
        self.counts.clear();
        self.soft_gears.clear();
        let lanes = layout.lanes(Kernel::Joint);
        if lanes.is_empty() {
            return;
        }
        self.in_loop.clear();
        self.in_loop.resize(layout.bodies().len(), false);
        let any_shares = self.find_edges(input, layout, bundles);
        self.search(layout);
        if self.extents.iter().any(|tree| tree.in_loop) {
            for node in &self.queue {
                self.in_loop[node.row as usize] = self.extents[node.tree as usize].in_loop;
            }
            if any_shares {
                self.find_edges(input, layout, bundles);
            }
            self.search(layout);
        }

        let mut start = 0;
        for tree in &mut self.extents {
            tree.start = start;
            start += tree.len;
        }
        self.nodes.resize(self.queue.len(), Node::default());
        for &node in &self.queue {
            let start = self.extents[node.tree as usize].start;
            self.nodes[(start + self.places[node.row as usize]) as usize] = node;
        }
        self.counts.resize(layout.island_count(), 0);
        for &Edge { bundle, lane, gearing, .. } in &self.joints {
            let island = lanes[bundle as usize].islands[lane as usize] as usize;
            self.counts[island] += 1;
            self.soft_gears[island] -= u32::from(gearing.is_some());
            if let Some(joints) = bundles.joints(bundle as usize) {
                joints.set_direct(lane.into());
            }
        }
    }

    pub fn trees(&self) -> impl Iterator<Item = Tree<'_>> {
        self.extents.iter().filter(|tree| tree.len > 1).map(|tree| Tree {
            nodes: &self.nodes[tree.start as usize..][..tree.len as usize],
            joints: &self.joints,
        })
    }

    pub fn joints_of(&self, island: usize) -> usize {
        self.counts.get(island).copied().unwrap_or(0)
    }

    pub fn has_soft_gears(&self, island: usize) -> bool {
        self.soft_gears.get(island).is_some_and(|&count| count > 0)
    }

    /// Statics does not say how a loop shares its load, and the tree would take all of it. So beside a loop,
    /// joints that can break, ropes and rods are left to the springs of PGS, which share it fairly. Returns
    /// whether any such joint was taken.
    fn find_edges(
        &mut self,
        input: &SolverInput,
        layout: &Layout,
        bundles: &mut dyn Bundles,
    ) -> bool {
        let mut any_shares = false;
        self.edges.clear();
        self.soft_gears.clear();
        self.soft_gears.resize(layout.island_count(), 0);
        self.heads.clear();
        self.heads.resize(layout.bodies().len(), NONE);
        for (bundle, lanes) in layout.lanes(Kernel::Joint).iter().enumerate() {
            let Some(joints) = bundles.joints(bundle) else { continue };
            for lane in 0..lanes.count {
                let joint: &Joint = &input.joints[lanes.slot(lane)];
                let frame = joints.holds_a_frame(lane);
                let is_gear = !frame && joint.is_gear();
                let is_tie = !frame && joint.bounds_distance();
                let breakable = !input.joints.breakable.is_empty() && joint.is_breakable();
                self.soft_gears[lanes.islands[lane] as usize] += u32::from(is_gear);
                let shares = !frame || breakable;
                // An edge of a tree has two ends.
                let is_edge =
                    is_gear && lanes.carrier().is_none_or(|row| !layout.owned().contains(&row));
                if !(frame || is_tie || is_edge) || (shares && self.in_loop[lanes.row(0, lane)]) {
                    continue;
                }
                any_shares |= shares;
                for child in 0..2 {
                    let edge = Edge {
                        bundle: bundle as u32,
                        lane: lane as u8,
                        child: child as u8,
                        is_tie,
                        gearing: is_gear.then(|| joint.leverage()),
                        breakable,
                    };
                    let head = &mut self.heads[lanes.row(child, lane)];
                    let next = std::mem::replace(head, self.edges.len() as u32);
                    self.edges.push((edge, lanes.row(1 - child, lane) as u32, next));
                }
            }
        }
        any_shares
    }

    /// Rows past the islands' own are bodies that their joint cannot move.
    fn search(&mut self, layout: &Layout) {
        self.extents.clear();
        self.joints.clear();
        self.queue.clear();
        self.places.clear();
        self.places.resize(self.heads.len(), NONE);
        self.parents.resize(self.heads.len(), NONE);
        let fixed_from = layout.owned().end;
        let fixed = fixed_from..self.heads.len();
        for row in fixed.clone() {
            if self.in_loop[row] {
                self.add_root(row);
            }
        }
        let (mut next, mut roots) = (0, fixed.chain(layout.owned()));
        loop {
            while next < self.queue.len() {
                self.visit(next, fixed_from);
                next += 1;
            }
            let Some(row) = roots.next() else { return };
            self.add_root(row);
        }
    }

    fn add_root(&mut self, row: usize) {
        if self.heads[row] != NONE && self.places[row] == NONE {
            let tree = self.extents.len() as u32;
            self.extents.push(Extent::default());
            self.add(Node { row: row as u32, tree, ..Node::default() }, NONE);
        }
    }

    /// Finds the children of a node in the queue, and its joints to its parent.
    fn visit(&mut self, index: usize, fixed_from: usize) {
        let (node, start) = (self.queue[index], self.joints.len() as u32);
        let (parent, mut next) = (self.places[node.row as usize], self.heads[node.row as usize]);
        let (mut anchors, mut weak_anchor) = (0, false);
        while let Some(&(edge, row, after)) = self.edges.get(next as usize) {
            if row as usize >= fixed_from {
                (anchors, weak_anchor) = (anchors + 1, weak_anchor || edge.breakable);
            }
            if row == self.parents[node.row as usize] {
                self.joints.push(edge);
            } else if self.places[row as usize] == NONE {
                self.add(Node { row, parent, ..node }, node.row);
            } else if self.parents[row as usize] != node.row {
                self.extents[node.tree as usize].in_loop = true;
            }
            next = after;
        }
        // Of two joints between the same bodies, or from one to the ground, the first may take all the load. It
        // must not break for that.
        let own = &self.joints[start as usize..];
        self.extents[node.tree as usize].in_loop |= (own.len() > 1
            && own.iter().any(|edge| edge.breakable))
            || (anchors > 1 && weak_anchor);
        self.queue[index].joints = [start, self.joints.len() as u32];
    }

    fn add(&mut self, node: Node, parent_row: u32) {
        let tree = &mut self.extents[node.tree as usize];
        self.places[node.row as usize] = tree.len;
        self.parents[node.row as usize] = parent_row;
        tree.len += 1;
        self.queue.push(node);
    }
}
