//! The broad phase: finds the new pairs of proxies whose fat bounds overlap.
//!
//! Static and moving proxies have a tree each, and only the proxies whose bounds changed are looked
//! up. The search reads the proxies and the existing pairs, and changes neither: the caller makes
//! pairs of what is found. Spatial queries search the same trees.
//!
//! In a [crowd](super::crowd), which is many proxies in one place, some proxies *wait*: they get no
//! pairs with the other members yet.

use std::ops::ControlFlow;

use rustc_hash::FxHashSet;

use super::crowd::{Crowds, overlap_deeply};
use super::forest::Forest;
use super::{NewPair, Pairs, Proxy};
use crate::BodyKind;
use crate::math::{MovableQuery, WorldAabb, WorldPoint};
use crate::parallel::Team;
use crate::pool::{Pool, Slot, SlotSet};
use crate::simd::prefetch;

/// How many proxies a thread looks up at a time.
const BLOCK_SIZE: usize = 64;

/// The most blocks that are kept beyond those that a search needs.
const MAX_SPARE_BLOCKS: usize = 256;

/// The trees of all proxies, and the state of the search for new pairs.
#[derive(Clone, Default)]
pub(crate) struct BroadPhase {
    /// The proxies of static bodies.
    static_tree: Forest<Proxy>,
    /// The proxies of dynamic and kinematic bodies.
    moving_tree: Forest<Proxy>,
    /// Half-spaces, which no tree can hold.
    unbounded: Vec<Slot<Proxy>>,
    /// The proxies to look up in the next step.
    moved: SlotSet<Proxy>,
    /// The proxies that lie so densely in one place that their pairs with each other are put off.
    pub crowds: Crowds,
    /// Scratch space for the proxies that are being looked up.
    list: Vec<Slot<Proxy>>,
    /// The results for each block of `list`, kept apart so that no order depends on threads.
    blocks: Vec<Block>,
}

/// Which of the broad phase's trees a query searches.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TreeFilter {
    /// The proxies of static bodies.
    Static,
    /// The proxies of dynamic and kinematic bodies.
    Moving,
    All,
}

/// The results and scratch space of one block of look-ups.
#[derive(Clone, Default)]
struct Block {
    /// The new pairs.
    found: Vec<NewPair>,
    /// The proxies near the one that is being looked up.
    near: Vec<Slot<Proxy>>,
    /// The proxies with which it has pairs already.
    known: FxHashSet<Slot<Proxy>>,
    /// The proxies that must wait in a crowd.
    crowded: Vec<Slot<Proxy>>,
    /// The proxies that are members of a crowd: those that wait, and the released ones that have
    /// yet to get clear of them.
    members: Vec<Slot<Proxy>>,
}

impl Block {
    /// Empties `near`, and adds each new pair of the proxy at `slot` that passes the filters to
    /// `found`.
    #[inline]
    fn add_new_pairs(
        &mut self,
        slot: Slot<Proxy>,
        proxies: &Pool<Proxy>,
        pairs: &Pairs,
        new_pair: impl Fn([Slot<Proxy>; 2]) -> Option<NewPair>,
    ) {
        let Self { near, known, .. } = self;
        if near.is_empty() {
            return;
        }
        known.clear();
        known.extend(pairs.of(slot).iter().map(|neighbour| neighbour.proxy));
        near.retain(|other| !known.contains(other));
        // Sorting makes the result independent of the shape of the trees, which a stored world
        // leaves out.
        near.sort_unstable_by_key(|other| other.index());
        near.iter().for_each(|&other| prefetch(&proxies[other]));
        for other in near.drain(..) {
            // The order within a pair must not depend on which of the two has moved.
            let mut pair = [other, slot];
            pair.sort_unstable_by_key(|slot| slot.index());
            if proxies[pair[1]].goes_before(&proxies[pair[0]]) {
                pair.reverse();
            }
            let [a, b] = pair.map(|slot| &proxies[slot]);
            if a.may_collide(b) && a.may_touch(b) {
                self.found.extend(new_pair(pair));
            }
        }
    }
}

impl BroadPhase {
    /// Puts proxies that are new, or have new bounds, into the trees, and marks them to be looked
    /// up.
    pub fn update(&mut self, slots: &[Slot<Proxy>], proxies: &Pool<Proxy>) {
        for &slot in slots {
            self.moved.insert(slot);
            // Otherwise the first moving proxy after a million static ones would pay for them all.
            self.static_tree.reserve(slot);
            self.moving_tree.reserve(slot);
            if proxies[slot].is_unbounded() && !self.unbounded.contains(&slot) {
                self.unbounded.push(slot);
            }
        }
        for (tree, is_static) in [(&mut self.static_tree, true), (&mut self.moving_tree, false)] {
            let belongs = |proxy: &Proxy| {
                !proxy.is_unbounded() && (proxy.kind == BodyKind::Static) == is_static
            };
            let own = slots.iter().filter(|&&slot| belongs(&proxies[slot]));
            tree.update(own.map(|&slot| (slot, &proxies[slot].bounds)));
        }
    }

    pub fn remove(&mut self, slot: Slot<Proxy>, proxy: &Proxy) {
        self.moved.remove(slot);
        self.crowds.remove(slot);
        match proxy.kind {
            _ if proxy.is_unbounded() => self.unbounded.retain(|&other| other != slot),
            BodyKind::Static => self.static_tree.remove(slot),
            _ => self.moving_tree.remove(slot),
        }
    }

    /// Marks a proxy to be looked up again, because a filter that kept it from a pair is gone.
    pub fn revisit(&mut self, slot: Slot<Proxy>) {
        self.moved.insert(slot);
    }

    /// The proxies to look up in the next step.
    #[cfg(feature = "serialize")]
    pub fn moved(&mut self) -> &mut SlotSet<Proxy> {
        &mut self.moved
    }

    /// How many proxies are marked to be looked up.
    pub fn moved_count(&self) -> usize {
        self.moved.len()
    }

    /// Marks the proxies that wait in a crowd to be looked up, to see whether they can stop
    /// waiting.
    pub fn revisit_crowds(&mut self) {
        self.crowds.waiting.iter().for_each(|slot| self.moved.insert(slot));
    }

    /// Finds the near pairs that involve a moved proxy and are not among `pairs`, for
    /// [`Self::found`]. `new_pair` makes each, unless its bodies must not collide.
    ///
    /// A second pass is made only if the first finds or releases a proxy that waits in a crowd.
    pub fn search(
        &mut self,
        team: Team,
        proxies: &Pool<Proxy>,
        pairs: &Pairs,
        new_pair: impl Fn([Slot<Proxy>; 2]) -> Option<NewPair> + Sync,
    ) {
        let mut blocks = std::mem::take(&mut self.blocks);
        for is_first_pass in [true, false] {
            self.list.clear();
            self.list.extend(self.moved.iter());
            // Spare blocks are kept for their memory, but not all those of a whole level's arrival.
            let count = self.list.len().div_ceil(BLOCK_SIZE);
            blocks.resize_with(blocks.len().clamp(count, count + MAX_SPARE_BLOCKS), Block::default);
            blocks.iter_mut().for_each(|block| block.found.clear());
            team.for_each(self.list.chunks(BLOCK_SIZE).zip(&mut blocks), |(slots, block)| {
                for &slot in slots {
                    pairs.of(slot).first().inspect(|&known| prefetch(known));
                    self.gather_near(slot, proxies, block, is_first_pass);
                    block.add_new_pairs(slot, proxies, pairs, &new_pair);
                }
            });
            if !(is_first_pass && self.update_waiting(&mut blocks, proxies)) {
                break;
            }
        }
        self.list.iter().for_each(|&slot| self.crowds.members.remove(slot));
        let members = blocks.iter_mut().flat_map(|block| block.members.drain(..));
        members.for_each(|slot| self.crowds.members.insert(slot));
        self.moved.clear();
        self.blocks = blocks;
    }

    /// The new pairs of the last search.
    pub fn found(&self) -> impl Iterator<Item = &NewPair> {
        self.blocks.iter().flat_map(|block| &block.found)
    }

    /// Records which of the moved proxies wait in a crowd. Returns whether any does or did, in
    /// which case the search must be made again.
    fn update_waiting(&mut self, blocks: &mut [Block], proxies: &Pool<Proxy>) -> bool {
        let before = self.crowds.waiting.len();
        self.list.iter().for_each(|&slot| self.crowds.waiting.remove(slot));
        let mut has_changed = self.crowds.waiting.len() < before;
        let mut crowd_bounds: Option<WorldAabb> = None;
        for slot in blocks.iter_mut().flat_map(|block| block.crowded.drain(..)) {
            self.crowds.waiting.insert(slot);
            let own = proxies[slot].bounds;
            (has_changed, crowd_bounds) = (true, Some(crowd_bounds.unwrap_or(own).union(own)));
        }
        if has_changed {
            blocks.iter_mut().for_each(|block| block.members.clear());
        }
        if let Some(bounds) = crowd_bounds {
            // A waiting proxy cannot search without going through its whole crowd, so the proxies
            // near the crowd search for it.
            _ = self.moving_tree.visit_overlapping(&bounds, |slot| {
                if !self.crowds.waiting.contains(slot) {
                    self.moved.insert(slot);
                }
                ControlFlow::Continue(())
            });
        }
        has_changed
    }

    /// Fills the block's `near` with the proxies whose pair the proxy at `slot` must report, so
    /// that each pair is found once. The first pass gives up on a proxy that nearly coincides with
    /// too many others, and lists it in `crowded`.
    #[inline]
    fn gather_near(
        &self,
        slot: Slot<Proxy>,
        proxies: &Pool<Proxy>,
        block: &mut Block,
        is_first_pass: bool,
    ) {
        let (proxy, Block { near, crowded, members, .. }) = (&proxies[slot], block);
        if proxy.layers.filters == 0 || proxy.layers.memberships == 0 {
            return;
        }
        // Of two moved proxies, the one in the higher slot reports the pair, unless it waits in a
        // crowd.
        let waits = !is_first_pass && self.crowds.waiting.contains(slot);
        let must_report = |&other: &Slot<Proxy>| {
            !self.moved.contains(other)
                || !waits && (other.index() < slot.index() || self.crowds.waiting.contains(other))
        };
        let (capacity, mut overlaps, mut counted) = (Crowds::capacity(proxy), 0, 0);
        let count_overlaps = |other| {
            near.extend(must_report(&other).then_some(other));
            if is_first_pass && near.len() > capacity {
                let older = near[counted..].iter().filter(|other| other.index() < slot.index());
                overlaps += older.filter(|&&other| overlap_deeply(proxy, &proxies[other])).count();
                counted = near.len();
            }
            if overlaps > capacity { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        if !waits && self.moving_tree.visit_overlapping(&proxy.bounds, count_overlaps).is_break() {
            crowded.push(slot);
            return near.clear();
        }
        if waits
            || !self.crowds.waiting.is_empty()
                && self.crowds.remove_waiting_members(slot, proxies, near)
        {
            members.push(slot);
        }
        if proxy.kind != BodyKind::Static {
            _ = self.static_tree.visit_overlapping(&proxy.bounds, |other| {
                near.extend(must_report(&other).then_some(other));
                ControlFlow::Continue(())
            });
        }
        near.extend(self.unbounded.iter().copied().filter(must_report));
    }

    /// Visits the proxies of dynamic and kinematic bodies whose fat bounds overlap `bounds`.
    pub fn visit_moving(&self, bounds: &WorldAabb, mut visit: impl FnMut(Slot<Proxy>)) {
        _ = self.moving_tree.visit_overlapping(bounds, |slot| {
            visit(slot);
            ControlFlow::Continue(())
        });
    }

    /// Visits the half-spaces, and the proxies whose boxes cost at most `limit`, which each visit
    /// may lower. The tree query gives the cost, such as a distance along a ray, and is
    /// relative to `origin`.
    #[inline]
    pub fn query(
        &self,
        among: TreeFilter,
        origin: WorldPoint,
        tree_query: &impl MovableQuery,
        limit: &mut f32,
        mut visit: impl FnMut(Slot<Proxy>, &mut f32),
    ) {
        self.unbounded.iter().for_each(|&slot| visit(slot, limit));
        for (tree, holds) in
            [(&self.static_tree, TreeFilter::Static), (&self.moving_tree, TreeFilter::Moving)]
        {
            if among == holds || among == TreeFilter::All {
                tree.search(origin, tree_query, limit, &mut visit);
            }
        }
    }
}
