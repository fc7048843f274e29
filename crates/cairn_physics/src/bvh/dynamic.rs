//! Keeps a tree up to date as its leaves come, move and go, at a cost in proportion to the changes.
//!
//! A leaf that moves a little stays in its node, and the boxes above it are refitted. Any other is
//! inserted where it enlarges the tree least. Both make the tree worse, so each node counts the
//! changes below it, its *wear*. A subtree is built again once its wear would pay for that, as in a
//! scapegoat tree (Galperin and Rivest, 1993).

use std::ops::Deref;

use glam::{Vec3A, Vec4};

use super::build::Leaf;
use super::{Bvh4, Child, Node};
use crate::math::{Aabb, Aabb4, MinMax};
use crate::pool::grow_to;

/// A subtree is worn once it has had this many moves for each of its leaves.
const MAX_WEAR: u32 = 2;

/// An insertion or a removal wears the tree as much as this many moves.
const WEAR_OF_EDIT: u32 = 4;

/// A worn subtree whose leaves have only moved is kept, unless its [`overlap`] has grown by this
/// factor since it was built.
const MAX_OVERLAP_GROWTH: f32 = 1.15;

/// The whole tree is built again if one leaf in this many has *jumped*: it is new, or has left its
/// old box altogether.
const REBUILD_RATIO: usize = 4;

/// The tree is repaired at once after an insertion this deep, lest one batch make it a chain.
const MAX_INSERTION_DEPTH: u32 = 32;

/// A tree of numbered boxes that can change. Its memory grows with the highest number.
#[derive(Clone)]
pub(crate) struct DynamicTree {
    bvh: Bvh4,
    /// One for each node of `bvh`.
    upkeep: Vec<Upkeep>,
    /// The place of each leaf, by its number.
    leaves: Vec<Option<Place>>,
    leaf_count: usize,
    /// Scratch space for the leaves of a subtree that is being built.
    items: Vec<Leaf>,
}

/// The index of a node, and one of its lanes.
type Place = (u32, u8);

/// What is needed to keep a node up to date, and not to search it.
#[derive(Clone, Copy, Default)]
struct Upkeep {
    /// The node's own place. The root has none.
    parent: Option<Place>,
    /// Whether the node or one below it has changed since the last repair.
    is_touched: bool,
    /// The number of leaves below the node, and its wear, as of the last repair.
    leaf_count: u32,
    wear: u32,
    /// The wear from the changes in the node's own lanes since then.
    new_wear: u32,
    /// The node's [`overlap`] when it was built, or zero if a leaf below it has come or gone since.
    overlap: f32,
}

impl Default for DynamicTree {
    fn default() -> Self {
        let upkeep = vec![Upkeep::default()];
        Self { bvh: Bvh4::default(), upkeep, leaves: Vec::new(), leaf_count: 0, items: Vec::new() }
    }
}

impl Deref for DynamicTree {
    type Target = Bvh4;

    fn deref(&self) -> &Bvh4 {
        &self.bvh
    }
}

impl DynamicTree {
    /// Inserts these leaves, or gives them new bounds.
    pub fn update(&mut self, leaves: &[(usize, Aabb)]) {
        let mut jumped = Vec::new();
        for &(leaf, bounds) in leaves {
            let place = *grow_to(&mut self.leaves, leaf);
            match place {
                Some(place) if self.bounds_at(place).intersects(&bounds) => {
                    self.bvh.nodes[place.0 as usize].boxes.set(place.1.into(), bounds);
                    self.touch(place.0 as usize, 1);
                }
                _ => {
                    self.remove(leaf);
                    jumped.push((bounds, leaf as u32));
                }
            }
        }
        // The sort is stable, so of a leaf that is listed twice the later bounds are kept.
        jumped.reverse();
        jumped.sort_by_key(|&(_, leaf)| leaf);
        jumped.dedup_by_key(|&mut (_, leaf)| leaf);
        self.leaf_count += jumped.len();
        if jumped.len() * REBUILD_RATIO > self.leaf_count {
            self.items = jumped;
            self.rebuild(0);
            // A level's static tree is built once, so the list is not kept.
            return self.items = Vec::new();
        }
        for (bounds, leaf) in jumped {
            if self.insert(leaf, bounds) > MAX_INSERTION_DEPTH {
                self.repair();
            }
        }
        self.repair();
    }

    /// Removes a leaf, if it is there. The boxes above it shrink in the next update.
    pub fn remove(&mut self, leaf: usize) {
        let Some((index, lane)) = self.leaves.get_mut(leaf).and_then(Option::take) else { return };
        let (index, node) = (index as usize, &mut self.bvh.nodes[index as usize]);
        node.set(lane.into(), Child::NONE, Aabb::EMPTY);
        self.leaf_count -= 1;
        let mut rest = (0..4).filter(|&lane| node.children[lane] != Child::NONE);
        // A node with one child gives that child its own place.
        if let (Some(only), None, Some(parent)) =
            (rest.next(), rest.next(), self.upkeep[index].parent)
        {
            let (child, bounds) = (node.children[only], node.boxes.get(only));
            self.bvh.free.push(index as u32);
            self.attach(parent, child, bounds);
            return self.touch_by_edit(parent.0 as usize);
        }
        self.touch_by_edit(index);
    }

    fn bounds_at(&self, (index, lane): Place) -> Aabb {
        self.bvh.nodes[index as usize].boxes.get(lane.into())
    }

    /// Puts a child in a place.
    fn attach(&mut self, place: Place, child: Child, bounds: Aabb) {
        self.bvh.nodes[place.0 as usize].set(place.1.into(), child, bounds);
        match child.leaf() {
            Some(leaf) => self.leaves[leaf] = Some(place),
            None => self.upkeep[child.0 as usize].parent = Some(place),
        }
    }

    /// Adds wear to a node, and marks it and the nodes above for the next repair.
    fn touch(&mut self, mut index: usize, wear: u32) {
        self.upkeep[index].new_wear += wear;
        while !std::mem::replace(&mut self.upkeep[index].is_touched, true)
            && let Some((parent, _)) = self.upkeep[index].parent
        {
            index = parent as usize;
        }
    }

    /// As [`touch`](Self::touch), for a node in which a leaf has come or gone.
    fn touch_by_edit(&mut self, index: usize) {
        self.touch(index, WEAR_OF_EDIT);
        let mut next = Some(index);
        while let Some(upkeep) = next.map(|index| &mut self.upkeep[index]) {
            (upkeep.overlap, next) = (0.0, upkeep.parent.map(|place| place.0 as usize));
        }
    }

    /// Adds a leaf, and returns the depth at which it went. It goes down the lanes whose boxes it
    /// enlarges least, until it meets a leaf, or a box that it would more than double.
    fn insert(&mut self, leaf: u32, bounds: Aabb) -> u32 {
        let (leaf, mut index, mut depth) = (Child(leaf | Child::LEAF), 0, 0);
        let place = loop {
            let node = &mut self.bvh.nodes[index];
            let (before, after) = (areas(&node.boxes), areas(&node.boxes.union(bounds)));
            let used = (0..4).filter(|&lane| node.children[lane] != Child::NONE);
            let growth = |lane: usize| [after[lane] - before[lane], before[lane]];
            let best = used.reduce(|a, b| if growth(b) < growth(a) { b } else { a }).unwrap_or(0);
            let (child, old) = (node.children[best], node.boxes.get(best));
            if let Some(below) = child.node().filter(|_| after[best] <= 2.0 * before[best]) {
                node.boxes.set(best, old.union(bounds));
                (index, depth) = (below, depth + 1);
            } else if let Some(lane) = node.children.iter().position(|&it| it == Child::NONE) {
                break (index as u32, lane as u8);
            } else {
                // The node is full, so the child and the leaf share a new one.
                let pair = self.bvh.allocate();
                (self.bvh.nodes[pair], *grow_to(&mut self.upkeep, pair)) =
                    (Node::EMPTY, Upkeep::default());
                self.attach((index as u32, best as u8), Child(pair as u32), old.union(bounds));
                self.attach((pair as u32, 0), child, old);
                break (pair as u32, 1);
            }
        };
        self.attach(place, leaf, bounds);
        self.touch_by_edit(place.0 as usize);
        depth
    }

    /// Refits the boxes that have changed, and builds the worn subtrees again.
    fn repair(&mut self) {
        self.refit(0);
        self.renew(0);
    }

    /// Brings the boxes, the counts and the wear of the touched nodes from `index` down up to date.
    /// Returns the wear that the subtree has gained.
    fn refit(&mut self, index: usize) -> u32 {
        let (mut gained, mut leaf_count) = (std::mem::take(&mut self.upkeep[index].new_wear), 0);
        for (lane, child) in self.bvh.nodes[index].children.into_iter().enumerate() {
            let Some(below) = child.node() else {
                leaf_count += u32::from(child != Child::NONE);
                continue;
            };
            if self.upkeep[below].is_touched {
                gained += self.refit(below);
                let bounds = self.bvh.nodes[below].boxes.total();
                self.bvh.nodes[index].boxes.set(lane, bounds);
            }
            leaf_count += self.upkeep[below].leaf_count;
        }
        let upkeep = &mut self.upkeep[index];
        (upkeep.leaf_count, upkeep.wear) = (leaf_count, upkeep.wear + gained);
        gained
    }

    /// Builds the highest worn subtrees from `index` down again, and clears the marks of touch.
    fn renew(&mut self, index: usize) {
        let (node, upkeep) = (&self.bvh.nodes[index], &mut self.upkeep[index]);
        if !std::mem::take(&mut upkeep.is_touched) {
            return;
        }
        if upkeep.wear > MAX_WEAR * upkeep.leaf_count {
            upkeep.wear = 0;
            // Four leaves fit in one node, which no other arrangement improves on.
            if upkeep.leaf_count > 4 && overlap(node) > MAX_OVERLAP_GROWTH * upkeep.overlap {
                return self.rebuild(index);
            }
        }
        node.children.into_iter().filter_map(Child::node).for_each(|below| self.renew(below));
    }

    /// Builds the subtree at `index` again, from its leaves and any that are in `items`.
    fn rebuild(&mut self, index: usize) {
        self.dismantle(index);
        if index == 0 {
            // Nodes are then allocated in the order of a search.
            self.bvh.nodes.truncate(1);
            self.bvh.free.clear();
        }
        self.bvh.build(index, &mut self.items);
        self.items.clear();
        self.upkeep.resize(self.bvh.nodes.len(), Upkeep::default());
        self.adopt(index, self.upkeep[index].parent);
    }

    /// Adds the leaves below a node to `items`, and frees the nodes below it.
    fn dismantle(&mut self, index: usize) {
        for (lane, child) in self.bvh.nodes[index].children.into_iter().enumerate() {
            match child.leaf() {
                _ if child == Child::NONE => {}
                Some(leaf) => self.items.push((self.bvh.nodes[index].boxes.get(lane), leaf as u32)),
                None => {
                    self.dismantle(child.0 as usize);
                    self.bvh.free.push(child.0);
                }
            }
        }
    }

    /// Starts the upkeep of a subtree that has just been built. Returns its number of leaves.
    fn adopt(&mut self, index: usize, parent: Option<Place>) -> u32 {
        let mut leaf_count = 0;
        for (child, lane) in self.bvh.nodes[index].children.into_iter().zip(0..) {
            let place = Some((index as u32, lane));
            match child.leaf() {
                _ if child == Child::NONE => {}
                Some(leaf) => (self.leaves[leaf], leaf_count) = (place, leaf_count + 1),
                None => leaf_count += self.adopt(child.0 as usize, place),
            }
        }
        let overlap = overlap(&self.bvh.nodes[index]);
        self.upkeep[index] = Upkeep { parent, leaf_count, overlap, ..Upkeep::default() };
        leaf_count
    }
}

/// Half the surface area of each box, which is zero for an empty one.
fn areas(boxes: &Aabb4) -> Vec4 {
    let [x, y, z] = [0, 1, 2].map(|it| (boxes.max[it] - boxes.min[it]).at_least(Vec4::ZERO));
    x * y + y * z + z * x
}

/// The area of a node's boxes over that of the box around them. It is the number of children that a
/// random ray through the node is expected to meet.
fn overlap(node: &Node) -> f32 {
    let sides = node.boxes.total().extents().at_least(Vec3A::ZERO);
    let around = sides.dot(Vec3A::new(sides.y, sides.z, sides.x));
    (areas(&node.boxes).element_sum() / around).min(4.0)
}
