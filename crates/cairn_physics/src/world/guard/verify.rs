//! Whether the contacts that were predicted for a body were those of the way that it took.

use smallvec::SmallVec;

use super::{Attempt, BURIED};
use crate::body::{Body, Roundness};
use crate::collision::{Manifold, Pair, Passage, Piece, STRAY};
use crate::math::MinMax;
use crate::pool::Slot;
use crate::{BodyKind, World};

/// A contact is missing or wrong once an overlap is this share of the size deep, and has grown by that.
const SUNK: f32 = 0.15;
const GIVE: f32 = 0.02;

/// A predicted path is unreal from there on too. That of a ball is from this depth, since the normal at which it would meet
/// a buried edge tilts by the square root of that.
const UNREAL: f32 = 0.02;

/// A contact acts from a substep before it closes, so one that is due within this many steps may.
const LOOKAHEAD: f32 = 2.0;

/// Normals with a cosine above this are those of one plane.
const PARALLEL: f32 = 0.9999;

impl World {
    pub(super) fn contacts_held(&self, body: Slot<Body>, attempt: &Attempt) -> bool {
        let sinks = |piece: Slot<Piece>| {
            let own = &self.pieces[piece];
            // Parts would not find the contacts anew that the user has a say in.
            self.obstacles(piece, attempt).any(|(pair, other)| {
                !self.pairs.pool[pair].reviewed && self.sinks_into(pair, own, other)
            })
        };
        !self.has_hit_a_ghost(body) && !self.bodies[body].pieces(&self.colliders).any(sinks)
    }

    /// Whether a piece has gone into another, at any time of the step.
    fn sinks_into(&self, pair: Slot<Pair>, own: &Piece, other: &Piece) -> bool {
        // A thin wall stops a solid as well as a thick one does.
        let is_mutual = other.kind == BodyKind::Dynamic || own.is_mesh();
        let size = if is_mutual { own.size.min(other.size) } else { own.size };
        let pieces = self.pairs.pool[pair].pieces.map(|piece| &self.pieces[piece]);
        let passage = Passage {
            geometries: pieces.map(|piece| &piece.geometry),
            motions: pieces.map(|piece| piece.last_motion(self.horizon.dt)),
            size,
        };
        if passage.travel() < GIVE * size {
            return false;
        }
        // Small triangles cross with no depth to tell it by.
        if pieces[1].is_mesh() {
            let is_unforeseen = pieces[1].has_strayed || pieces[0].may_have_overrun(pieces[1]);
            return (is_unforeseen || passage.bend() > STRAY * own.size) && passage.comes_near();
        }
        passage.reaches(|gap| match gap < -BURIED * size {
            true => f32::MIN,
            false => (gap - GIVE * size).min(-SUNK * size),
        })
    }

    /// Whether a body has been pushed by a contact that its predicted path reached only by going through a wall.
    fn has_hit_a_ghost(&self, slot: Slot<Body>) -> bool {
        let (body, mut due) = (&self.bodies[slot], SmallVec::<[_; 16]>::new());
        for piece in body.pieces(&self.colliders) {
            let walls = self
                .pairs
                .of(piece)
                .iter()
                .filter(|it| self.pieces[it.piece].is_wall_to(&self.pieces[piece]));
            due.extend(walls.flat_map(|it| self.arriving_manifolds(it.pair)));
        }
        let depth = body.size * if body.roundness == Roundness::Spins { UNREAL } else { SUNK };
        let hides = |first: &Manifold, later: &Manifold| {
            -first.speeds.least() * (later.arrival - first.arrival) > depth
                && first.normal.dot(later.normal).abs() < PARALLEL
        };
        let mut pushing = due.iter().filter(|manifold| manifold.state.impulse() > 0.0);
        pushing.any(|later| due.iter().any(|first| hides(first, later)))
    }

    /// The manifolds of a pair that were predicted to close in time to act.
    pub(in crate::world) fn arriving_manifolds(
        &self,
        pair: Slot<Pair>,
    ) -> impl Iterator<Item = &Manifold> {
        let solved = self.pairs.family(pair).filter(|&slot| self.pairs.pool[slot].kernel.is_some());
        solved
            .map(|slot| &self.pairs.manifolds[slot.index()])
            .filter(|it| it.arrival < LOOKAHEAD * self.horizon.dt)
    }
}
