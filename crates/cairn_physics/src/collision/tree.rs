//! The dynamic bounding-volume tree of the broad phase, a wrapper of parry's.

use std::cell::RefCell;

use parry3d::partitioning::{Bvh, BvhBuildStrategy, BvhNode, BvhWorkspace};

use super::Proxy;
use crate::math::{Aabb, TreeQuery, parry};
use crate::pool::{Pool, Slot};

/// A tree of proxies' bounds, whose upkeep costs in proportion to what changed.
#[derive(Clone, Default)]
pub(super) struct DynamicTree {
    bvh: Bvh,
    workspace: BvhWorkspace,
    /// How many leaves were changed since the tree was last refitted.
    changed_leaves: usize,
}

/// The tree is refitted and optimised, which visits every node, once one leaf in this many has
/// changed.
const REFIT_RATIO: usize = 8;

/// The tree is rebuilt if one leaf in this many is new, or has left its old box altogether.
const REBUILD_RATIO: usize = 4;

impl DynamicTree {
    /// Inserts these proxies, or moves them to their present bounds.
    pub fn update(&mut self, slots: &[Slot<Proxy>], proxies: &Pool<Proxy>) {
        if slots.is_empty() {
            return;
        }
        let leaf_count = self.bvh.leaf_count() as usize;
        let has_jumped = |bvh: &Bvh, slot: Slot<Proxy>| {
            let leaf = bvh.leaf_node(slot.index() as u32);
            leaf.is_none_or(|leaf| {
                !parry::from_aabb(&leaf.aabb()).intersects(&proxies[slot].bounds)
            })
        };
        let jumps = slots.iter().filter(|&&slot| has_jumped(&self.bvh, slot)).count();
        if jumps * REBUILD_RATIO > leaf_count {
            return self.rebuild(slots, proxies);
        }
        self.changed_leaves += slots.len();
        let should_refit = self.changed_leaves * REFIT_RATIO > leaf_count;
        for &slot in slots {
            let (bounds, leaf) = (parry::aabb(&proxies[slot].bounds), slot.index() as u32);
            // A leaf that has jumped would stretch its branch across the world, so it is inserted
            // afresh.
            if jumps > 0 && has_jumped(&self.bvh, slot) {
                self.bvh.remove(leaf);
                self.bvh.insert(bounds, leaf);
            } else if should_refit {
                self.bvh.insert_or_update_partially(bounds, leaf, 0.0);
            } else {
                self.bvh.insert(bounds, leaf);
            }
        }
        if !should_refit {
            return;
        }
        self.changed_leaves = 0;
        self.bvh.refit(&mut self.workspace);
        if self.bvh.leaf_count() > 2 {
            self.bvh.optimize_incremental(&mut self.workspace);
            self.bvh.refit(&mut self.workspace);
        }
    }

    /// Rebuilds the tree from its present leaves and the proxies in `slots`.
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
        self.changed_leaves = 0;
    }

    pub fn remove(&mut self, slot: Slot<Proxy>) {
        self.bvh.remove(slot.index() as u32);
    }

    /// The proxies whose leaves overlap `bounds`.
    #[inline]
    pub fn overlapping<'a>(&'a self, bounds: &Aabb) -> impl Iterator<Item = Slot<Proxy>> + use<'a> {
        let bounds = parry::aabb(bounds);
        let meets = move |node: &BvhNode| {
            let own = node.aabb();
            (own.mins.cmple(bounds.maxs) & own.maxs.cmpge(bounds.mins)).all()
        };
        self.bvh.leaves(meets).map(|leaf| Slot::new(leaf as usize))
    }

    /// Visits the proxies whose boxes cost at most `limit`, cheaper branches first. Each visit may
    /// lower the limit. The tree query gives the cost, such as a distance along a ray.
    #[inline]
    pub fn search(
        &self,
        tree_query: &impl TreeQuery,
        limit: &mut f32,
        visit: impl FnMut(Slot<Proxy>, &mut f32),
    ) {
        // parry's bound is exclusive, and its closures cannot mutate what they capture.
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
