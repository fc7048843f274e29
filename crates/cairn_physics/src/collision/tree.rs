//! The dynamic bounding-volume tree of the broad phase, a wrapper of parry's. It holds only
//! numbered boxes, and knows nothing of proxies.

use std::cell::RefCell;

use parry3d::partitioning::{Bvh, BvhBuildStrategy, BvhNode, BvhWorkspace};

use crate::math::{Aabb, TreeQuery, parry};

/// A tree of numbered boxes, whose upkeep costs in proportion to what changed. Its memory grows
/// with the highest number.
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

/// The tree is rebuilt if one leaf in this many has *jumped*: it is new, or has left its old box
/// altogether.
const REBUILD_RATIO: usize = 4;

impl DynamicTree {
    /// Inserts these leaves, or gives them new bounds.
    pub fn update(&mut self, leaves: &[(usize, Aabb)]) {
        let leaf_count = self.bvh.leaf_count() as usize;
        let has_jumped = |bvh: &Bvh, &(leaf, bounds): &(usize, Aabb)| {
            let node = bvh.leaf_node(leaf as u32);
            node.is_none_or(|node| !parry::from_aabb(&node.aabb()).intersects(&bounds))
        };
        let jumps = leaves.iter().filter(|leaf| has_jumped(&self.bvh, leaf)).count();
        if jumps * REBUILD_RATIO > leaf_count {
            return self.rebuild(leaves);
        }
        self.changed_leaves += leaves.len();
        let should_refit = self.changed_leaves * REFIT_RATIO > leaf_count;
        for entry in leaves {
            let (leaf, bounds) = (entry.0 as u32, parry::aabb(&entry.1));
            // A leaf that has jumped would stretch its branch across the world, so it is inserted
            // afresh.
            if jumps > 0 && has_jumped(&self.bvh, entry) {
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

    /// Rebuilds the tree from the `changed` leaves and its other ones.
    fn rebuild(&mut self, changed: &[(usize, Aabb)]) {
        let present = self.bvh.leaves(|_| true);
        let mut leaves: Vec<_> = (changed
            .iter()
            .map(|(leaf, bounds)| (*leaf, parry::aabb(bounds))))
        .chain(present.filter_map(|leaf| Some((leaf as usize, self.bvh.leaf_node(leaf)?.aabb()))))
        .collect();
        // The sort is stable, so the new bounds of a leaf come first, and are kept.
        leaves.sort_by_key(|&(leaf, _)| leaf);
        leaves.dedup_by_key(|&mut (leaf, _)| leaf);
        // parry's builder panics on one leaf or two, unless they are numbered from zero.
        if leaves.len() > 2 {
            self.bvh = Bvh::from_iter(BvhBuildStrategy::Binned, leaves);
        } else {
            leaves.into_iter().for_each(|(leaf, bounds)| self.bvh.insert(bounds, leaf as u32));
        }
        self.changed_leaves = 0;
    }

    pub fn remove(&mut self, leaf: usize) {
        self.bvh.remove(leaf as u32);
    }

    /// The leaves that overlap `bounds`.
    #[inline]
    pub fn overlapping<'a>(&'a self, bounds: &Aabb) -> impl Iterator<Item = usize> + use<'a> {
        let bounds = parry::aabb(bounds);
        let meets = move |node: &BvhNode| {
            let own = node.aabb();
            (own.mins.cmple(bounds.maxs) & own.maxs.cmpge(bounds.mins)).all()
        };
        self.bvh.leaves(meets).map(|leaf| leaf as usize)
    }

    /// Visits the leaves that cost at most `limit`, cheaper branches first. Each visit may lower the
    /// limit. The tree query gives the cost, such as a distance along a ray.
    #[inline]
    pub fn search(
        &self,
        tree_query: &impl TreeQuery,
        limit: &mut f32,
        visit: impl FnMut(usize, &mut f32),
    ) {
        // parry's bound is exclusive, and its closures cannot mutate what they capture.
        let bound = |limit: f32| limit.next_up().min(f32::MAX);
        let (start, state) = (bound(*limit), RefCell::new((limit, visit)));
        self.bvh.find_best(
            start,
            |node, _| tree_query.cost(&parry::from_aabb(&node.aabb())),
            |leaf, _| {
                let (limit, visit) = &mut *state.borrow_mut();
                visit(leaf as usize, limit);
                Some(bound(**limit))
            },
        );
    }
}
