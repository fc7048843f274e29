//! Which proxies are near each other. Only proxies whose bounds changed are looked up.

use super::crowd::{Crowds, is_deep_in};
use super::tree::Tree;
use super::{Pairs, Proxy};
use crate::BodyKind;
use crate::body::Body;
use crate::math::{Aabb, TreeQuery};
use crate::parallel::Team;
use crate::pool::{Pool, Slot, SlotSet};

const BLOCK: usize = 64;

#[derive(Clone, Default)]
pub(crate) struct BroadPhase {
    fixed: Tree,
    moving: Tree,
    /// Half-spaces, which no tree can hold.
    unbounded: Vec<Slot<Proxy>>,
    /// The proxies to look up in the next step.
    moved: SlotSet<Proxy>,
    pub crowds: Crowds,
    list: Vec<Slot<Proxy>>,
    /// One for each block of `list`, so that no order depends on threads.
    blocks: Vec<Block>,
}

/// Which proxies to look through.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TreeFilter {
    Static,
    /// Those of dynamic and kinematic bodies.
    Moving,
    All,
}

#[derive(Clone, Default)]
struct Block {
    found: Vec<[Slot<Proxy>; 2]>,
    /// The proxies near the one in hand, each with whether the two are a pair already.
    near: Vec<(Slot<Proxy>, bool)>,
    /// Those that must wait, and the members of crowds.
    crowded: Vec<Slot<Proxy>>,
    members: Vec<Slot<Proxy>>,
}

impl Block {
    /// Notes the new pairs of a proxy with those that are `near`.
    #[inline]
    fn pair_up(
        &mut self,
        slot: Slot<Proxy>,
        proxies: &Pool<Proxy>,
        pairs: &Pairs,
        is_excluded: impl Fn([Slot<Body>; 2]) -> bool,
    ) {
        let near = &mut self.near;
        // So that no result depends on the shape of the trees, which a stored world leaves out.
        near.sort_unstable_by_key(|(other, _)| other.index());
        for known in pairs.of(slot) {
            if let Ok(i) =
                near.binary_search_by_key(&known.proxy.index(), |(other, _)| other.index())
            {
                near[i].1 = true;
            }
        }
        for (other, _) in near.drain(..).filter(|&(_, known)| !known) {
            // The same, whichever of the two has moved.
            let mut pair = [other, slot];
            pair.sort_unstable_by_key(|slot| slot.index());
            if proxies[pair[1]].leads(&proxies[pair[0]]) {
                pair.reverse();
            }
            let [a, b] = pair.map(|slot| &proxies[slot]);
            if a.may_collide(b) && a.is_near(b) && !is_excluded([a.body, b.body]) {
                self.found.push(pair);
            }
        }
    }
}

impl BroadPhase {
    /// Takes in proxies that are new, or have new bounds.
    pub fn update(&mut self, slots: &[Slot<Proxy>], proxies: &Pool<Proxy>) {
        for &slot in slots {
            self.moved.insert(slot);
            if proxies[slot].is_unbounded() && !self.unbounded.contains(&slot) {
                self.unbounded.push(slot);
            }
        }
        for (tree, fixed) in [(&mut self.fixed, true), (&mut self.moving, false)] {
            let belongs =
                |proxy: &Proxy| !proxy.is_unbounded() && (proxy.kind == BodyKind::Static) == fixed;
            self.list.clear();
            self.list.extend(slots.iter().filter(|&&slot| belongs(&proxies[slot])));
            tree.update(&self.list, proxies);
        }
    }

    pub fn remove(&mut self, slot: Slot<Proxy>, proxy: &Proxy) {
        self.moved.remove(slot);
        self.crowds.remove(slot);
        match proxy.kind {
            _ if proxy.is_unbounded() => self.unbounded.retain(|&other| other != slot),
            BodyKind::Static => self.fixed.remove(slot),
            _ => self.moving.remove(slot),
        }
    }

    /// Has a proxy looked up again, because a filter that kept it from a pair is gone.
    pub fn revisit(&mut self, slot: Slot<Proxy>) {
        self.moved.insert(slot);
    }

    /// The proxies to look up in the next step.
    #[cfg(feature = "serialize")]
    pub fn moved(&mut self) -> &mut SlotSet<Proxy> {
        &mut self.moved
    }

    /// How many proxies wait to be looked up.
    pub fn backlog(&self) -> usize {
        self.moved.len()
    }

    /// Has those that wait in a crowd see whether their turn has come.
    pub fn revisit_crowds(&mut self) {
        self.crowds.waiting.iter().for_each(|slot| self.moved.insert(slot));
    }

    /// Finds the near pairs that involve a moved proxy and are not among `pairs`, for [`Self::found`].
    pub fn search(
        &mut self,
        team: Team,
        proxies: &Pool<Proxy>,
        pairs: &Pairs,
        is_excluded: impl Fn([Slot<Body>; 2]) -> bool + Sync,
    ) {
        let mut blocks = std::mem::take(&mut self.blocks);
        for is_first in [true, false] {
            self.list.clear();
            self.list.extend(self.moved.iter());
            blocks.iter_mut().for_each(|block| block.found.clear());
            blocks.resize_with(blocks.len().max(self.list.len().div_ceil(BLOCK)), Block::default);
            team.for_each(self.list.chunks(BLOCK).zip(&mut blocks), |(slots, block)| {
                for &slot in slots {
                    self.gather_near(slot, proxies, block, is_first);
                    block.pair_up(slot, proxies, pairs, &is_excluded);
                }
            });
            if !(is_first && self.regroup(&mut blocks, proxies)) {
                break;
            }
        }
        self.list.iter().for_each(|&slot| self.crowds.members.remove(slot));
        let members = blocks.iter_mut().flat_map(|block| block.members.drain(..));
        members.for_each(|slot| self.crowds.members.insert(slot));
        self.moved.clear();
        self.blocks = blocks;
    }

    pub fn found(&self) -> impl Iterator<Item = [Slot<Proxy>; 2]> {
        self.blocks.iter().flat_map(|block| &block.found).copied()
    }

    /// Notes which of the moved proxies wait. Returns whether any does or did, so that the search must be made again.
    fn regroup(&mut self, blocks: &mut [Block], proxies: &Pool<Proxy>) -> bool {
        let before = self.crowds.waiting.len();
        self.list.iter().for_each(|&slot| self.crowds.waiting.remove(slot));
        let mut has_changed = self.crowds.waiting.len() < before;
        let mut around = Aabb::NOWHERE;
        for slot in blocks.iter_mut().flat_map(|block| block.crowded.drain(..)) {
            self.crowds.waiting.insert(slot);
            (has_changed, around) = (true, around.union(proxies[slot].bounds));
        }
        if has_changed {
            blocks.iter_mut().for_each(|block| block.members.clear());
            // What waits cannot search without going through all its fellows. So whatever is near looks for it.
            let outsiders = self.moving.overlapping(&around);
            outsiders
                .filter(|&it| !self.crowds.waiting.contains(it))
                .for_each(|it| self.moved.insert(it));
        }
        has_changed
    }

    /// Lists the proxies whose pair with this one is its to report. The first search gives up on one that is crowded.
    #[inline]
    fn gather_near(
        &self,
        slot: Slot<Proxy>,
        proxies: &Pool<Proxy>,
        block: &mut Block,
        is_first: bool,
    ) {
        let (proxy, Block { near, crowded, members, .. }) = (&proxies[slot], block);
        if proxy.layers.filters == 0 || proxy.layers.memberships == 0 {
            return;
        }
        // Of two moved proxies, the later one reports the pair, unless that waits.
        let waits = !is_first && self.crowds.waiting.contains(slot);
        let is_mine = |&other: &Slot<Proxy>| {
            !self.moved.contains(other)
                || !waits && (other.index() < slot.index() || self.crowds.waiting.contains(other))
        };
        let (capacity, mut overlaps, mut counted) = (Crowds::capacity(proxy), 0, 0);
        for other in self.moving.overlapping(&proxy.bounds).take_while(|_| !waits).filter(is_mine) {
            near.push((other, false));
            if is_first && near.len() > capacity {
                let older =
                    near[counted..].iter().filter(|(other, _)| other.index() < slot.index());
                overlaps += older.filter(|&&(other, _)| is_deep_in(proxy, &proxies[other])).count();
                counted = near.len();
                if overlaps > capacity {
                    crowded.push(slot);
                    return near.clear();
                }
            }
        }
        if waits
            || !self.crowds.waiting.is_empty() && self.crowds.leave_out_fellows(slot, proxies, near)
        {
            members.push(slot);
        }
        if proxy.kind != BodyKind::Static {
            near.extend(
                self.fixed.overlapping(&proxy.bounds).filter(is_mine).map(|other| (other, false)),
            );
        }
        near.extend(self.unbounded.iter().copied().filter(is_mine).map(|other| (other, false)));
    }

    /// Visits the half-spaces, and the proxies whose boxes cost at most `limit`, which each visit may
    /// lower.
    #[inline]
    pub fn query(
        &self,
        among: TreeFilter,
        tree_query: &impl TreeQuery,
        limit: &mut f32,
        mut visit: impl FnMut(Slot<Proxy>, &mut f32),
    ) {
        self.unbounded.iter().for_each(|&slot| visit(slot, limit));
        for (tree, holds) in [(&self.fixed, TreeFilter::Static), (&self.moving, TreeFilter::Moving)]
        {
            if among == holds || among == TreeFilter::All {
                tree.search(tree_query, limit, &mut visit);
            }
        }
    }
}
