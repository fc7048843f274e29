use parry3d::partitioning::{Bvh, BvhBuildStrategy, BvhWorkspace};

use super::Piece;
use crate::math::{Aabb, parry};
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

    /// The piece for which `distance` is least, and under `max_distance`.
    pub fn cast_ray(
        &self,
        ray: &parry3d::query::Ray,
        max_distance: f32,
        distance: impl Fn(Slot<Piece>) -> Option<f32>,
    ) -> Option<(Slot<Piece>, f32)> {
        let hit =
            self.bvh.cast_ray(ray, max_distance, |leaf, _| distance(Slot::new(leaf as usize)));
        hit.map(|(leaf, distance)| (Slot::new(leaf as usize), distance))
    }
}
