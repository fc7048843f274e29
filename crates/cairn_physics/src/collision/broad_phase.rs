//! Which pieces are near each other. Only pieces whose bounds changed are looked up.

use super::crowd::{Crowds, is_deep_in};
use super::tree::Tree;
use super::{Pairs, Piece};
use crate::BodyKind;
use crate::body::Body;
use crate::math::{Aabb, Seeker};
use crate::parallel::Team;
use crate::pool::{Pool, Slot, SlotSet};

const BLOCK: usize = 64;

#[derive(Clone, Default)]
pub(crate) struct BroadPhase {
    fixed: Tree,
    moving: Tree,
    /// Half-spaces, which no tree can hold.
    unbounded: Vec<Slot<Piece>>,
    /// The pieces to look up in the next step.
    moved: SlotSet<Piece>,
    pub crowds: Crowds,
    list: Vec<Slot<Piece>>,
    /// One for each block of `list`, so that no order depends on threads.
    blocks: Vec<Block>,
}

/// Which pieces to look through.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Among {
    Static,
    /// Those of dynamic and kinematic bodies.
    Moving,
    All,
}

#[derive(Clone, Default)]
struct Block {
    found: Vec<[Slot<Piece>; 2]>,
    /// The pieces near the one in hand, each with whether the two are a pair already.
    near: Vec<(Slot<Piece>, bool)>,
    /// Those that must wait, and the members of crowds.
    crowded: Vec<Slot<Piece>>,
    members: Vec<Slot<Piece>>,
}

impl Block {
    /// Notes the new pairs of a piece with those that are `near`.
    #[inline]
    fn pair_up(
        &mut self,
        slot: Slot<Piece>,
        pieces: &Pool<Piece>,
        pairs: &Pairs,
        is_excluded: impl Fn([Slot<Body>; 2]) -> bool,
    ) {
        let near = &mut self.near;
        // So that no result depends on the shape of the trees, which a stored world leaves out.
        near.sort_unstable_by_key(|(other, _)| other.index());
        for known in pairs.of(slot) {
            if let Ok(i) =
                near.binary_search_by_key(&known.piece.index(), |(other, _)| other.index())
            {
                near[i].1 = true;
            }
        }
        for (other, _) in near.drain(..).filter(|&(_, known)| !known) {
            // The same, whichever of the two has moved.
            let mut pair = [other, slot];
            pair.sort_unstable_by_key(|slot| slot.index());
            if pieces[pair[1]].leads(&pieces[pair[0]]) {
                pair.reverse();
            }
            let [a, b] = pair.map(|slot| &pieces[slot]);
            if a.may_collide(b) && a.is_near(b) && !is_excluded([a.body, b.body]) {
                self.found.push(pair);
            }
        }
    }
}

impl BroadPhase {
    /// Takes in pieces that are new, or have new bounds.
    pub fn update(&mut self, slots: &[Slot<Piece>], pieces: &Pool<Piece>) {
        for &slot in slots {
            self.moved.insert(slot);
            if pieces[slot].is_unbounded() && !self.unbounded.contains(&slot) {
                self.unbounded.push(slot);
            }
        }
        for (tree, fixed) in [(&mut self.fixed, true), (&mut self.moving, false)] {
            let belongs =
                |piece: &Piece| !piece.is_unbounded() && (piece.kind == BodyKind::Static) == fixed;
            self.list.clear();
            self.list.extend(slots.iter().filter(|&&slot| belongs(&pieces[slot])));
            tree.update(&self.list, pieces);
        }
    }

    pub fn remove(&mut self, slot: Slot<Piece>, piece: &Piece) {
        self.moved.remove(slot);
        self.crowds.remove(slot);
        match piece.kind {
            _ if piece.is_unbounded() => self.unbounded.retain(|&other| other != slot),
            BodyKind::Static => self.fixed.remove(slot),
            _ => self.moving.remove(slot),
        }
    }

    /// Has a piece looked up again, because a filter that kept it from a pair is gone.
    pub fn revisit(&mut self, slot: Slot<Piece>) {
        self.moved.insert(slot);
    }

    /// The pieces to look up in the next step.
    #[cfg(feature = "serialize")]
    pub fn moved(&mut self) -> &mut SlotSet<Piece> {
        &mut self.moved
    }

    /// How many pieces wait to be looked up.
    pub fn backlog(&self) -> usize {
        self.moved.len()
    }

    /// Has those that wait in a crowd see whether their turn has come.
    pub fn revisit_crowds(&mut self) {
        self.crowds.waiting.iter().for_each(|slot| self.moved.insert(slot));
    }

    /// Finds the near pairs that involve a moved piece and are not among `pairs`, for [`Self::found`].
    pub fn search(
        &mut self,
        team: Team,
        pieces: &Pool<Piece>,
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
                    self.gather_near(slot, pieces, block, is_first);
                    block.pair_up(slot, pieces, pairs, &is_excluded);
                }
            });
            if !(is_first && self.regroup(&mut blocks, pieces)) {
                break;
            }
        }
        self.list.iter().for_each(|&slot| self.crowds.members.remove(slot));
        let members = blocks.iter_mut().flat_map(|block| block.members.drain(..));
        members.for_each(|slot| self.crowds.members.insert(slot));
        self.moved.clear();
        self.blocks = blocks;
    }

    pub fn found(&self) -> impl Iterator<Item = [Slot<Piece>; 2]> {
        self.blocks.iter().flat_map(|block| &block.found).copied()
    }

    /// Notes which of the moved pieces wait. Returns whether any does or did, so that the search must be made again.
    fn regroup(&mut self, blocks: &mut [Block], pieces: &Pool<Piece>) -> bool {
        let before = self.crowds.waiting.len();
        self.list.iter().for_each(|&slot| self.crowds.waiting.remove(slot));
        let mut has_changed = self.crowds.waiting.len() < before;
        let mut around = Aabb::NOWHERE;
        for slot in blocks.iter_mut().flat_map(|block| block.crowded.drain(..)) {
            self.crowds.waiting.insert(slot);
            (has_changed, around) = (true, around.union(pieces[slot].bounds));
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

    /// Lists the pieces whose pair with this one is its to report. The first search gives up on one that is crowded.
    #[inline]
    fn gather_near(
        &self,
        slot: Slot<Piece>,
        pieces: &Pool<Piece>,
        block: &mut Block,
        is_first: bool,
    ) {
        let (piece, Block { near, crowded, members, .. }) = (&pieces[slot], block);
        if piece.layers.filters == 0 || piece.layers.memberships == 0 {
            return;
        }
        // Of two moved pieces, the later one reports the pair, unless that waits.
        let waits = !is_first && self.crowds.waiting.contains(slot);
        let is_mine = |&other: &Slot<Piece>| {
            !self.moved.contains(other)
                || !waits && (other.index() < slot.index() || self.crowds.waiting.contains(other))
        };
        let (capacity, mut overlaps, mut counted) = (Crowds::capacity(piece), 0, 0);
        for other in self.moving.overlapping(&piece.bounds).take_while(|_| !waits).filter(is_mine) {
            near.push((other, false));
            if is_first && near.len() > capacity {
                let older =
                    near[counted..].iter().filter(|(other, _)| other.index() < slot.index());
                overlaps += older.filter(|&&(other, _)| is_deep_in(piece, &pieces[other])).count();
                counted = near.len();
                if overlaps > capacity {
                    crowded.push(slot);
                    return near.clear();
                }
            }
        }
        if waits
            || !self.crowds.waiting.is_empty() && self.crowds.leave_out_fellows(slot, pieces, near)
        {
            members.push(slot);
        }
        if piece.kind != BodyKind::Static {
            near.extend(
                self.fixed.overlapping(&piece.bounds).filter(is_mine).map(|other| (other, false)),
            );
        }
        near.extend(self.unbounded.iter().copied().filter(is_mine).map(|other| (other, false)));
    }

    /// Visits the half-spaces, and the pieces whose boxes cost at most `limit`, which each visit may
    /// lower.
    #[inline]
    pub fn seek(
        &self,
        among: Among,
        seeker: &impl Seeker,
        limit: &mut f32,
        mut visit: impl FnMut(Slot<Piece>, &mut f32),
    ) {
        self.unbounded.iter().for_each(|&slot| visit(slot, limit));
        for (tree, holds) in [(&self.fixed, Among::Static), (&self.moving, Among::Moving)] {
            if among == holds || among == Among::All {
                tree.search(seeker, limit, &mut visit);
            }
        }
    }
}
