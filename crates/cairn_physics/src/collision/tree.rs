use std::cell::RefCell;

use parry3d::partitioning::{Bvh, BvhBuildStrategy, BvhWorkspace};

use super::Piece;
use crate::math::{Aabb, Seeker, parry};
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

impl Tree {
    /// Inserts these pieces, or moves them to their present bounds.
    pub fn update(&mut self, slots: &[Slot<Piece>], pieces: &Pool<Piece>) {
        if slots.is_empty() {
            return;
        }
        let before = self.bvh.leaf_count() as usize;
        self.wear += slots.len();
        let tidy = self.wear * TIDY_RATIO > before;
        for &slot in slots {
            let (bounds, leaf) = (parry::aabb(&pieces[slot].bounds), slot.index() as u32);
            if tidy {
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
        match self.bvh.leaf_count() as usize {
            ..=2 => return,
            now if now > 2 * before => {
                self.bvh.rebuild(&mut self.workspace, BvhBuildStrategy::Binned)
            }
            _ => self.bvh.optimize_incremental(&mut self.workspace),
        }
        self.bvh.refit(&mut self.workspace);
    }

    pub fn remove(&mut self, slot: Slot<Piece>) {
        self.bvh.remove(slot.index() as u32);
    }

    #[inline]
    pub fn overlapping(&self, bounds: &Aabb, mut visit: impl FnMut(Slot<Piece>)) {
        let bounds = parry::aabb(bounds);
        self.bvh.intersect_aabb(&bounds).for_each(|leaf| visit(Slot::new(leaf as usize)));
    }

    /// Visits the pieces whose boxes cost at most `limit`, cheaper branches first. Each visit may lower
    /// the limit.
    #[inline]
    pub fn search(
        &self,
        seeker: &impl Seeker,
        limit: &mut f32,
        visit: impl FnMut(Slot<Piece>, &mut f32),
    ) {
        // parry's bound is exclusive, and its closures may not change anything.
        let bound = |limit: f32| limit.next_up().min(f32::MAX);
        let (start, state) = (bound(*limit), RefCell::new((limit, visit)));
        self.bvh.find_best(
            start,
            |node, _| seeker.cost(&parry::from_aabb(&node.aabb())),
            |leaf, _| {
                let (limit, visit) = &mut *state.borrow_mut();
                visit(Slot::new(leaf as usize), limit);
                Some(bound(**limit))
            },
        );
    }
}
