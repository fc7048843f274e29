//! A spanning forest of a batch's joints.
//!
//! It is grown breadth first from everything that cannot move, so a load takes a short way to the ground.

use crate::graph::Kernel;
use crate::joint::Joint;
use crate::solver::layout::Layout;
use crate::solver::model::Scene;
use crate::solver::pgs::Bundles;

const NONE: u32 = u32::MAX;

/// A body of a tree. A parent comes before its children.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Node {
    /// Its row in the body table.
    pub row: u32,
    /// The joint to its parent, unless it is a root.
    pub joint: Option<Edge>,
    /// Its parent's index in the tree.
    pub parent: u32,
    tree: u32,
}

/// A joint, as one of its bodies sees it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub bundle: u32,
    pub lane: u8,
    /// Which of the joint's two bodies is the child.
    pub child: u8,
}

#[derive(Clone, Copy, Default)]
struct Tree {
    /// Where its nodes start, and how many there are.
    start: u32,
    len: u32,
    /// Whether a joint that is not in the forest ends at one of its bodies.
    in_loop: bool,
}

#[derive(Default)]
pub(super) struct Forest {
    /// Tree by tree.
    nodes: Vec<Node>,
    trees: Vec<Tree>,
    /// The count of its joints in each island.
    counts: Vec<usize>,
    /// For each row of the body table, the first of its `edges`. Each of those has the row at its far end,
    /// and the next edge.
    heads: Vec<u32>,
    edges: Vec<(Edge, u32, u32)>,
    /// For each row of the body table, whether it is known to be joined to a loop.
    in_loop: Vec<bool>,
    /// The nodes as they are found, and for each row its tree and its index in that.
    queue: Vec<Node>,
    found: Vec<[u32; 2]>,
}

impl Forest {
    pub fn build(&mut self, scene: &Scene, layout: &Layout, bundles: &mut dyn Bundles) {
        self.trees.clear();
        self.counts.clear();
        let lanes = layout.lanes(Kernel::Joint);
        if lanes.is_empty() {
            return;
        }
        self.in_loop.clear();
        self.in_loop.resize(layout.bodies().len(), false);
        if self.find_edges(scene, layout, bundles) {
            self.search(layout);
            for node in &self.queue {
                self.in_loop[node.row as usize] = self.trees[node.tree as usize].in_loop;
            }
            self.find_edges(scene, layout, bundles);
        }
        self.search(layout);

        let mut start = 0;
        for tree in &mut self.trees {
            tree.start = start;
            start += tree.len;
        }
        self.nodes.resize(self.queue.len(), Node::default());
        self.counts.resize(layout.island_count(), 0);
        for &node in &self.queue {
            let tree = self.trees[node.tree as usize];
            if let Some(Edge { bundle, lane, .. }) = node.joint {
                self.counts[lanes[bundle as usize].islands[lane as usize] as usize] += 1;
                bundles
                    .joints(bundle as usize)
                    .into_iter()
                    .for_each(|joints| joints.set_direct(lane.into()));
            }
            self.nodes[(tree.start + self.found[node.row as usize][1]) as usize] = node;
        }
    }

    pub fn trees(&self) -> impl Iterator<Item = &[Node]> {
        let trees = self.trees.iter().filter(|tree| tree.len > 1);
        trees.map(|tree| &self.nodes[tree.start as usize..][..tree.len as usize])
    }

    pub fn joints_of(&self, island: usize) -> usize {
        self.counts.get(island).copied().unwrap_or(0)
    }

    /// Statics does not say how a loop shares its load, and the tree would take all of it. So beside a loop,
    /// joints that can break, ropes and rods are left to the springs of PGS, which share it fairly. Returns
    /// whether any such joint was taken.
    fn find_edges(&mut self, scene: &Scene, layout: &Layout, bundles: &mut dyn Bundles) -> bool {
        let mut unsure = false;
        self.edges.clear();
        self.heads.clear();
        self.heads.resize(layout.bodies().len(), NONE);
        for (bundle, lanes) in layout.lanes(Kernel::Joint).iter().enumerate() {
            let Some(joints) = bundles.joints(bundle) else { continue };
            for lane in 0..lanes.count {
                let joint: &Joint = &scene.joints[lanes.slot(lane)];
                let frame = joints.holds_a_frame(lane);
                let shares = !frame || joint.is_breakable();
                if !(frame || joint.bounds_distance())
                    || (shares && self.in_loop[lanes.row(0, lane)])
                {
                    continue;
                }
                unsure |= shares;
                for child in 0..2 {
                    let edge = Edge { bundle: bundle as u32, lane: lane as u8, child: child as u8 };
                    let head = &mut self.heads[lanes.row(1 - child, lane)];
                    let next = std::mem::replace(head, self.edges.len() as u32);
                    self.edges.push((edge, lanes.row(child, lane) as u32, next));
                }
            }
        }
        unsure
    }

    /// Rows past the islands' own are bodies that their joint cannot move. All of them are roots at once.
    fn search(&mut self, layout: &Layout) {
        self.trees.clear();
        self.queue.clear();
        self.found.clear();
        self.found.resize(self.heads.len(), [NONE; 2]);
        (layout.owned().end..self.heads.len()).for_each(|row| self.add_root(row));
        let (mut next, mut free) = (0, layout.owned());
        loop {
            while let Some(&node) = self.queue.get(next) {
                self.add_children(node);
                next += 1;
            }
            let Some(row) = free.next() else { return };
            self.add_root(row);
        }
    }

    fn add_root(&mut self, row: usize) {
        if self.heads[row] != NONE && self.found[row][0] == NONE {
            let tree = self.trees.len() as u32;
            self.trees.push(Tree::default());
            self.add(Node { row: row as u32, joint: None, parent: 0, tree });
        }
    }

    fn add_children(&mut self, node: Node) {
        let ([tree, parent], mut next) =
            (self.found[node.row as usize], self.heads[node.row as usize]);
        while let Some(&(edge, row, after)) = self.edges.get(next as usize) {
            if self.found[row as usize][0] == NONE {
                self.add(Node { row, joint: Some(edge), parent, tree });
            } else if node
                .joint
                .is_none_or(|own| (own.bundle, own.lane) != (edge.bundle, edge.lane))
            {
                self.trees[tree as usize].in_loop = true;
            }
            next = after;
        }
    }

    fn add(&mut self, node: Node) {
        let tree = &mut self.trees[node.tree as usize];
        self.found[node.row as usize] = [node.tree, tree.len];
        tree.len += 1;
        self.queue.push(node);
    }
}
