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
            let both = pair.pieces.map(|piece| &self.pieces[piece]);
            let is_divided = both.iter().any(|piece| self.parts.divided.contains(piece.body));
            sense(pair, both, is_divided.then(|| self.parts.crossed.contains(slot)));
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

    /// After a part of a step: the pairs in which what took it has met a sensor.
    pub(super) fn crossed_sensors(&self) -> impl Iterator<Item = Slot<Pair>> {
        self.reporting.intersection(&self.pairs.awake).filter(|&slot| {
            let Pair { pieces, nature, .. } = self.pairs.pool[slot];
            matches!(nature, Nature::Sensor { inside: false, .. })
                && pieces.iter().any(|&piece| self.awake_pieces.contains(piece))
                && meeting(pieces.map(|piece| &self.pieces[piece])).is_some_and(|share| share > 0.0)
        })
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
/// after the solve, so that it does not notice what a wall in front of it has stopped. A step that was taken
/// in parts was not straight, and knows if it `has_crossed`.
fn sense(pair: &mut Pair, both @ [a, b]: [&Piece; 2], has_crossed: Option<bool>) {
    let Nature::Sensor { inside: before, muted } = pair.nature else { return };
    if has_crossed != Some(true) && pair.is_fresh(both, 0.0) {
        return;
    }
    let (size, travel) = (a.size.min(b.size), b.travel - a.travel);
    let gap = probe::overlap([a.solid(), b.solid()], size).map_or(size, |hit| hit.gap);
    let passed = || {
        travel.length() > gap.max(0.1 * size)
            && meeting(both).is_some_and(|share| (1.0 - share) * travel.length() > gap)
    };
    // What lies flush against a sensor neither enters nor leaves it.
    let edge = if before { 1e-4 } else { -1e-4 } * size;
    let passed = gap >= edge && !before && has_crossed.unwrap_or_else(passed);
    pair.nature = Nature::Sensor { inside: !muted && (gap < edge || passed), muted };
    pair.slack = if passed { 0.0 } else { gap.abs() };
    pair.note_examined(both);
}

/// The share of their last travel at which two pieces met.
fn meeting([a, b]: [&Piece; 2]) -> Option<f32> {
    let travel = b.travel - a.travel;
    let start = Pose { position: b.pose.position - travel, ..b.pose };
    probe::sweep([a.solid(), (&b.geometry, &start)], travel, 1.0, 0.0, |_, _| false)
        .map(|hit| hit.distance)
}
