//! Which pieces are near each other. Only pieces whose bounds changed are looked up.

use super::Piece;
use super::tree::Tree;
use crate::BodyKind;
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
    list: Vec<Slot<Piece>>,
    /// New pairs, a list for each block so that their order does not depend on threads.
    found: Vec<Vec<[Slot<Piece>; 2]>>,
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

    /// Finds the near pairs that involve a moved piece and pass `is_new`, for [`Self::found`].
    pub fn search(
        &mut self,
        team: Team,
        pieces: &Pool<Piece>,
        is_new: impl Fn([Slot<Piece>; 2]) -> bool + Sync,
    ) {
        self.list.clear();
        self.list.extend(self.moved.iter());
        let mut found = std::mem::take(&mut self.found);
        found.iter_mut().for_each(Vec::clear);
        found.resize_with(found.len().max(self.list.len().div_ceil(BLOCK)), Vec::new);
        team.for_each(self.list.chunks(BLOCK).zip(&mut found), |(slots, found)| {
            for &slot in slots {
                let start = found.len();
                self.neighbours(&pieces[slot], |other| {
                    // Of two moved pieces, the later one reports the pair.
                    let mine = other.index() < slot.index() || !self.moved.contains(other);
                    if mine && pieces[slot].may_collide(&pieces[other]) {
                        let pair = if pieces[slot].leads(&pieces[other]) {
                            [slot, other]
                        } else {
                            [other, slot]
                        };
                        if pieces[pair[0]].is_near(&pieces[pair[1]]) && is_new(pair) {
                            found.push(pair);
                        }
                    }
                });
                // So that no result depends on the shape of the trees, which a stored world leaves out.
                found[start..].sort_unstable_by_key(|pair| pair[0].index() + pair[1].index());
            }
        });
        self.found = found;
        self.moved.clear();
    }

    pub fn found(&self) -> impl Iterator<Item = [Slot<Piece>; 2]> {
        self.found.iter().flatten().copied()
    }

    #[inline]
    fn neighbours(&self, piece: &Piece, mut visit: impl FnMut(Slot<Piece>)) {
        if piece.layers.filters == 0 || piece.layers.memberships == 0 {
            return;
        }
        let bounds: &Aabb = &piece.bounds;
        self.moving.overlapping(bounds, &mut visit);
        if piece.kind != BodyKind::Static {
            self.fixed.overlapping(bounds, &mut visit);
        }
        self.unbounded.iter().copied().for_each(visit);
    }

    /// Visits the half-spaces, and the pieces whose boxes cost at most `limit`, which each visit may
    /// lower. `trees` says whether to look among the static pieces, and among the others.
    #[inline]
    pub fn search_in(
        &self,
        trees: [bool; 2],
        seeker: &impl Seeker,
        limit: &mut f32,
        mut visit: impl FnMut(Slot<Piece>, &mut f32),
    ) {
        self.unbounded.iter().for_each(|&slot| visit(slot, limit));
        for (tree, wanted) in [&self.fixed, &self.moving].into_iter().zip(trees) {
            if wanted {
                tree.search(seeker, limit, &mut visit);
            }
        }
    }
}
