//! What a step tells of its contacts: overlaps of sensors, starts and ends.

use super::World;
use crate::Pose;
use crate::collision::{Nature, Pair, Piece, probe};
use crate::pool::Slot;

impl World {
    pub(super) fn report_contacts(&mut self) {
        let mut touches = std::mem::take(&mut self.touches);
        for slot in self.reporting.intersection(&self.pairs.awake) {
            let pair = &mut self.pairs.pool[slot];
            sense(pair, pair.pieces.map(|piece| &self.pieces[piece]));
        }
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

/// Finds whether a sensor overlaps the other piece, or was passed through in this step. That is done
/// after the solve, so that it does not notice what a wall in front of it has stopped.
fn sense(pair: &mut Pair, both @ [a, b]: [&Piece; 2]) {
    let Nature::Sensor { inside: before, muted } = pair.nature else { return };
    if pair.is_fresh(both, 0.0) {
        return;
    }
    let (size, travel) = (a.size.min(b.size), b.travel - a.travel);
    let gap = probe::overlap([a.solid(), b.solid()], size).map_or(size, |hit| hit.gap);
    let passed = || {
        let start = Pose { position: b.pose.position - travel, ..b.pose };
        let hit = probe::sweep([a.solid(), (&b.geometry, &start)], travel, 1.0, 0.0, |_, _| false);
        hit.is_some_and(|hit| (1.0 - hit.distance) * travel.length() > gap)
    };
    // What lies flush against a sensor neither enters nor leaves it.
    let edge = if before { 1e-4 } else { -1e-4 } * size;
    let passed = gap >= edge && !before && travel.length() > gap.max(0.1 * size) && passed();
    pair.nature = Nature::Sensor { inside: !muted && (gap < edge || passed), muted };
    pair.slack = if passed { 0.0 } else { gap.abs() };
    pair.note_examined(both);
}
