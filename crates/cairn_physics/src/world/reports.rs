//! What a step tells of its contacts: starts and ends.

use super::World;
use crate::collision::{Nature, Pair};
use crate::pool::Slot;

impl World {
    pub(super) fn report_contacts(&mut self) {
        let mut touches = std::mem::take(&mut self.touches);
        for slot in self.reporting.intersection(&self.pairs.awake) {
            let pair = &self.pairs.pool[slot];
            if pair
                .pieces
                .iter()
                .any(|&piece| self.colliders[self.pieces[piece].collider].desc.events)
            {
                touches.observe(
                    slot,
                    |before| self.touches_now(slot, before),
                    || self.sides(slot).0,
                );
            }
        }
        touches.publish();
        self.touches = touches;
    }

    /// Whether a pair touches, given whether it did before.
    pub(super) fn touches_now(&self, pair: Slot<Pair>, before: bool) -> bool {
        match self.pairs.pool[pair].nature {
            Nature::Sensor { inside, .. } => inside,
            _ => self
                .pairs
                .family(pair)
                .any(|slot| self.pairs.manifolds[slot.index()].touches(before)),
        }
    }
}
