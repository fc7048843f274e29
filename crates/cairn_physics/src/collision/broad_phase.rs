//! Which pieces are near each other. Only pieces whose bounds changed are looked up.

use glam::Vec3A;

use super::Piece;
use super::tree::Tree;
use crate::BodyKind;
use crate::math::{Aabb, parry};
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

    /// The pieces that wait to be looked up.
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
        if piece.kind == BodyKind::Dynamic {
            self.fixed.overlapping(bounds, &mut visit);
        }
        self.unbounded.iter().copied().for_each(visit);
    }

    /// The piece along a ray for which `distance` is least, up to `max_distance`.
    pub fn cast_ray(
        &self,
        (origin, direction): (Vec3A, Vec3A),
        max_distance: f32,
        distance: impl Fn(Slot<Piece>) -> Option<f32>,
    ) -> Option<Slot<Piece>> {
        let ray = parry::ray(origin, direction);
        // parry's bound is exclusive, and its largest value means a miss.
        let mut bound = max_distance.next_up().min(f32::MAX);
        let mut nearest = None;
        for &slot in &self.unbounded {
            if let Some(distance) = distance(slot).filter(|&distance| distance < bound) {
                (nearest, bound) = (Some(slot), distance);
            }
        }
        for tree in [&self.fixed, &self.moving] {
            if let Some((slot, distance)) =
                tree.cast_ray(&ray, bound, &distance).filter(|hit| hit.1 < bound)
            {
                (nearest, bound) = (Some(slot), distance);
            }
        }
        nearest
    }
}
