//! Impacts: one for each blow between two colliders, however many manifolds and steps it takes.

use glam::Vec3;
use smallvec::SmallVec;

use super::World;
use crate::collision::Pair;
use crate::pool::Slot;
use crate::{ContactSide, ImpactThreshold};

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
    pub(super) fn report_impacts(&mut self) {
        let mut impacts = std::mem::take(&mut self.impacts);
        impacts.clear();
        let timed = self
            .reporting
            .intersection(&self.pairs.awake)
            .filter(|&slot| self.pairs.pool[slot].reports_impacts);
        impacts.extend(
            timed
                .flat_map(|slot| self.pairs.manifold_slots(slot))
                .filter_map(|slot| self.impact(slot)),
        );

        let key = |impact: &Impact| impact.sides.map(|side| side.collider);
        impacts.extend_from_slice(&self.arriving);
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
                && self.arriving.binary_search_by_key(&key(impact), key).is_err()
        };
        let arriving: SmallVec<[_; 8]> = impacts.extract_if(.., is_unfinished).collect();
        impacts.retain(|impact| {
            impact.sides.iter().filter_map(threshold).any(|least| impact.exceeds(least))
        });
        self.impacts = impacts;
        self.arriving.clear();
        self.arriving.extend(arriving);
    }

    /// How fast the two still close in, now that the step is over.
    fn approach(&self, impact: &Impact) -> Option<f32> {
        let [first, second] = impact
            .sides
            .map(|side| Some(self.collider(side.collider)?.body().velocity_at(impact.point)));
        Some(impact.normal.dot(first? - second?))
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
