use std::cell::RefCell;

use parry3d::partitioning::{Bvh, BvhBuildStrategy, BvhNode, BvhWorkspace};

use super::Proxy;
use crate::math::{Aabb, TreeQuery, parry};
use crate::pool::{Pool, Slot};

/// parry's bounding-volume tree, tidied at a cost in proportion to what changed.
#[derive(Clone, Default)]
pub(super) struct Tree {
    bvh: Bvh,
    workspace: BvhWorkspace,
    /// Leaves that were changed since the tree was last tidied.
    wear: usize,
}

/// The tree is tidied, which visits every node, once one leaf in this many has changed.
const TIDY_RATIO: usize = 8;

/// It is built anew if one leaf in this many is new, or has left its old box altogether.
const REBUILD_RATIO: usize = 4;

impl Tree {
    /// Inserts these proxies, or moves them to their present bounds.
    pub fn update(&mut self, slots: &[Slot<Proxy>], proxies: &Pool<Proxy>) {
        if slots.is_empty() {
            return;
        }
        let before = self.bvh.leaf_count() as usize;
        let has_leapt = |bvh: &Bvh, slot: Slot<Proxy>| {
            let leaf = bvh.leaf_node(slot.index() as u32);
            leaf.is_none_or(|leaf| {
                !parry::from_aabb(&leaf.aabb()).intersects(&proxies[slot].bounds)
            })
        };
        let leaps = slots.iter().filter(|&&slot| has_leapt(&self.bvh, slot)).count();
        if leaps * REBUILD_RATIO > before {
            return self.rebuild(slots, proxies);
        }
        self.wear += slots.len();
        let tidy = self.wear * TIDY_RATIO > before;
        for &slot in slots {
            let (bounds, leaf) = (parry::aabb(&proxies[slot].bounds), slot.index() as u32);
            // Left on its branch, it would stretch that across the world.
            if leaps > 0 && has_leapt(&self.bvh, slot) {
                self.bvh.remove(leaf);
                self.bvh.insert(bounds, leaf);
            } else if tidy {
                self.bvh.insert_or_update_partially(bounds, leaf, 0.0);
            } else {
                self.bvh.insert(bounds, leaf);
            }
        }
        if !tidy {
            return;
        }
        self.wear = 0;
        self.bvh.refit(&mut self.workspace);
        if self.bvh.leaf_count() > 2 {
            self.bvh.optimize_incremental(&mut self.workspace);
            self.bvh.refit(&mut self.workspace);
        }
    }

    /// Builds it anew, with these proxies too.
    fn rebuild(&mut self, slots: &[Slot<Proxy>], proxies: &Pool<Proxy>) {
        let mut leaves: Vec<_> = self.bvh.leaves(|_| true).map(|leaf| leaf as usize).collect();
        leaves.extend(slots.iter().map(|slot| slot.index()));
        leaves.sort_unstable();
        leaves.dedup();
        let leaves =
            leaves.into_iter().map(|leaf| (leaf, parry::aabb(&proxies[Slot::new(leaf)].bounds)));
        // parry's builder panics on one leaf or two, unless they are numbered from zero.
        if leaves.len() > 2 {
            self.bvh = Bvh::from_iter(BvhBuildStrategy::Binned, leaves);
        } else {
            leaves.for_each(|(leaf, bounds)| self.bvh.insert(bounds, leaf as u32));
        }
        self.wear = 0;
    }

    pub fn remove(&mut self, slot: Slot<Proxy>) {
        self.bvh.remove(slot.index() as u32);
    }

    #[inline]
    pub fn overlapping<'a>(&'a self, bounds: &Aabb) -> impl Iterator<Item = Slot<Proxy>> + use<'a> {
        let bounds = parry::aabb(bounds);
        let meets = move |node: &BvhNode| {
            let own = node.aabb();
            (own.mins.cmple(bounds.maxs) & own.maxs.cmpge(bounds.mins)).all()
        };
        self.bvh.leaves(meets).map(|leaf| Slot::new(leaf as usize))
    }

    /// Visits the proxies whose boxes cost at most `limit`, cheaper branches first. Each visit may lower
    /// the limit.
    #[inline]
    pub fn search(
        &self,
        tree_query: &impl TreeQuery,
        limit: &mut f32,
        visit: impl FnMut(Slot<Proxy>, &mut f32),
    ) {
        // parry's bound is exclusive, and its closures may not change anything.
        let bound = |limit: f32| limit.next_up().min(f32::MAX);
        let (start, state) = (bound(*limit), RefCell::new((limit, visit)));
        self.bvh.find_best(
            start,
            |node, _| tree_query.cost(&parry::from_aabb(&node.aabb())),
            |leaf, _| {
                let (limit, visit) = &mut *state.borrow_mut();
                visit(Slot::new(leaf as usize), limit);
                Some(bound(**limit))
            },
        );
    }
}
