//! Which pieces are near each other. Only pieces whose bounds changed are looked up.

use super::tree::Tree;
use super::{Pairs, Piece};
use crate::BodyKind;
use crate::body::Body;
use crate::limits::MAX_OVERLAPS;
use crate::math::Seeker;
use crate::parallel::Team;
use crate::pool::{Pool, Slot, SlotSet};

const BLOCK: usize = 64;

/// An overlap with a sensor is meant to be, and needs no solving, so it counts for less in a crowd.
const SENSORS_TO_A_SOLID: usize = 16;
const CROWD: usize = SENSORS_TO_A_SOLID * MAX_OVERLAPS;

#[derive(Clone, Default)]
pub(crate) struct BroadPhase {
    fixed: Tree,
    moving: Tree,
    /// Half-spaces, which no tree can hold.
    unbounded: Vec<Slot<Piece>>,
    /// The pieces to look up in the next step.
    moved: SlotSet<Piece>,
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
    /// Those that are in too thick a crowd, and must look again in the next step.
    crowded: Vec<Slot<Piece>>,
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

    /// Finds the near pairs that involve a moved piece and are not among `pairs`, for [`Self::found`].
    pub fn search(
        &mut self,
        team: Team,
        pieces: &Pool<Piece>,
        pairs: &Pairs,
        is_excluded: impl Fn([Slot<Body>; 2]) -> bool + Sync,
    ) {
        self.list.clear();
        self.list.extend(self.moved.iter());
        let mut blocks = std::mem::take(&mut self.blocks);
        blocks.iter_mut().for_each(|block| block.found.clear());
        blocks.resize_with(blocks.len().max(self.list.len().div_ceil(BLOCK)), Block::default);
        team.for_each(
            self.list.chunks(BLOCK).zip(&mut blocks),
            |(slots, Block { found, near, crowded })| {
                for &slot in slots {
                    if !self.gather_near(slot, pieces, near) {
                        crowded.push(slot);
                    }
                    // So that no result depends on the shape of the trees, which a stored world leaves out.
                    near.sort_unstable_by_key(|(other, _)| other.index());
                    for known in pairs.of(slot) {
                        if let Ok(i) = near
                            .binary_search_by_key(&known.piece.index(), |(other, _)| other.index())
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
                            found.push(pair);
                        }
                    }
                }
            },
        );
        self.moved.clear();
        blocks
            .iter_mut()
            .flat_map(|block| block.crowded.drain(..))
            .for_each(|slot| self.moved.insert(slot));
        self.blocks = blocks;
    }

    pub fn found(&self) -> impl Iterator<Item = [Slot<Piece>; 2]> {
        self.blocks.iter().flat_map(|block| &block.found).copied()
    }

    /// Lists the pieces whose pair with this one is its to report. Returns whether that includes the
    /// moving ones, which it does unless it lies deep in more than [`MAX_OVERLAPS`] of them.
    #[inline]
    fn gather_near(
        &self,
        slot: Slot<Piece>,
        pieces: &Pool<Piece>,
        near: &mut Vec<(Slot<Piece>, bool)>,
    ) -> bool {
        let piece = &pieces[slot];
        if piece.layers.filters == 0 || piece.layers.memberships == 0 {
            return true;
        }
        // Of two moved pieces, the later one reports the pair.
        let is_mine =
            |other: &Slot<Piece>| other.index() < slot.index() || !self.moved.contains(*other);
        let (mut overlaps, mut counted) = (0, 0);
        for other in self.moving.overlapping(&piece.bounds).filter(is_mine) {
            near.push((other, false));
            if near.len() > MAX_OVERLAPS {
                let weight = |other: &Piece| match piece.is_solid() && other.is_solid() {
                    true => SENSORS_TO_A_SOLID,
                    false => 1,
                };
                let new = near[counted..].iter().map(|&(other, _)| &pieces[other]);
                overlaps += new.filter(|other| piece.is_deep_in(other)).map(weight).sum::<usize>();
                counted = near.len();
                if overlaps > CROWD {
                    near.clear();
                    break;
                }
            }
        }
        if piece.kind != BodyKind::Static {
            near.extend(
                self.fixed.overlapping(&piece.bounds).filter(is_mine).map(|other| (other, false)),
            );
        }
        near.extend(self.unbounded.iter().copied().filter(is_mine).map(|other| (other, false)));
        overlaps <= CROWD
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
