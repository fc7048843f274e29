//! What a step tells of its contacts: starts and ends.

use super::World;
use crate::collision::{Pair, PairKind};
use crate::pool::Slot;

impl World {
    pub(super) fn report_contacts(&mut self) {
        let mut touches = std::mem::take(&mut self.touches);
        for slot in self.reporting.intersection(&self.pairs.awake) {
            let pair = &self.pairs.pool[slot];
            if pair
                .proxies
                .iter()
                .any(|&proxy| self.colliders[self.proxies[proxy].collider].desc.events)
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
        match self.pairs.pool[pair].kind {
            PairKind::Sensor { inside, .. } => inside,
            _ => self
                .pairs
                .manifold_slots(pair)
                .any(|slot| self.pairs.manifolds[slot.index()].touches(before)),
        }
    }
}
