//! What a step tells of its contacts: overlaps of sensors, starts and ends, and impacts.

use glam::Vec3;

use super::World;
use crate::collision::{Nature, Pair, Piece, probe};
use crate::pool::Slot;
use crate::{ContactSide, ImpactThreshold, Pose};

/// An impact is not over while this share of its speed is left.
const UNFINISHED: f32 = 0.02;

/// Two colliders hit each other hard enough for the [`ImpactThreshold`] of one.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Impact {
    /// The colliders.
    pub sides: [ContactSide; 2],
    /// The middle of where they hit, in the world.
    pub point: Vec3,
    /// From the first to the second.
    pub normal: Vec3,
    /// How fast they were approaching when it began.
    pub speed: f32,
    /// The normal impulse that it took.
    pub impulse: f32,
}

impl Impact {
    /// Whether it is one by this threshold.
    pub fn exceeds(&self, threshold: ImpactThreshold) -> bool {
        self.speed > threshold.speed && self.impulse > threshold.impulse
    }
}

impl World {
    pub(super) fn report_contacts(&mut self) {
        self.impacts.clear();
        let (mut touches, mut impacts) =
            (std::mem::take(&mut self.touches), std::mem::take(&mut self.impacts));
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
            if pair.timed {
                impacts.extend(self.pairs.family(slot).filter_map(|slot| self.impact(slot)));
            }
        }
        touches.publish();

        let key = |impact: &Impact| impact.sides.map(|side| side.collider);
        let waited: Vec<_> = self.arriving.iter().map(key).collect();
        impacts.append(&mut self.arriving);
        impacts.sort_unstable_by_key(|impact| (key(impact), impact.impulse.to_bits()));
        impacts.dedup_by(|next, sum| {
            if next.sides == sum.sides {
                // The stronger comes later, and gives the normal.
                let impulse = sum.impulse + next.impulse;
                let point = sum.point.lerp(next.point, next.impulse / impulse);
                *sum = Impact { point, impulse, speed: sum.speed.max(next.speed), ..*next };
            }
            next.sides == sum.sides
        });
        let threshold = |side: &ContactSide| self.collider(side.collider)?.desc().impacts;
        // A step may end just as the gap closes. That is one blow, so it is told with the next step's part.
        let is_unfinished = |impact: &mut Impact| {
            impact.sides.iter().filter_map(threshold).any(|least| impact.speed > least.speed)
                && self.approach(impact).is_some_and(|speed| speed > UNFINISHED * impact.speed)
                && waited.binary_search(&key(impact)).is_err()
        };
        let arriving = impacts.extract_if(.., is_unfinished).collect();
        impacts.retain(|impact| {
            impact.sides.iter().filter_map(threshold).any(|least| impact.exceeds(least))
        });
        (self.touches, self.impacts, self.arriving) = (touches, impacts, arriving);
    }

    /// How fast the two still close in, now that the step is over.
    fn approach(&self, impact: &Impact) -> Option<f32> {
        let [first, second] = impact
            .sides
            .map(|side| Some(self.collider(side.collider)?.body().velocity_at(impact.point)));
        Some(impact.normal.dot(first? - second?))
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

    /// What one manifold adds to an impact, if it took an impulse.
    fn impact(&self, slot: Slot<Pair>) -> Option<Impact> {
        let impulse = self.pairs.manifolds[slot.index()].state.impulse();
        if impulse <= 0.0 {
            return None;
        }
        let (sides, sign) = self.sides(slot);
        let normal = Vec3::from(self.pairs.manifolds[slot.index()].normal) * sign;
        let mut impact = Impact { sides, point: Vec3::ZERO, normal, speed: 0.0, impulse };
        for point in self.points(slot, sign).filter(|point| point.normal_impulse > 0.0) {
            impact.point += point.point * (point.normal_impulse / impulse);
            impact.speed = impact.speed.max(-point.normal_speed);
        }
        Some(impact)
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
