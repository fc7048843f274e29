//! Sensors are looked at after the solve, so that they see the way that a body really took.

use glam::Vec3A;

use super::World;
use crate::BodyKind;
use crate::body::Body;
use crate::collision::{MAX_DEVIATION, Manifold, Motion, Pair, PairKind, Proxy, SweptPair, probe};
use crate::graph::Island;
use crate::math::{MinMax, Twist, best_by};
use crate::pool::{Slot, SlotSet};

/// What lies flush against a sensor, within this share of the size, neither enters nor leaves it.
const FLUSH: f32 = 1e-4;

/// What moves by under this share of the size in a step is only looked at where it ends.
const SLOW: f32 = 0.1;

/// A contact that closes by this share of the size in a step may turn a body round short of the surface.
const BLOW: f32 = 0.01;

impl World {
    /// Finds which sensors overlap their other proxy, or were passed through in this step.
    pub(super) fn sense(&mut self) {
        for slot in self.reporting.intersection(&self.pairs.awake) {
            let pair = &self.pairs.pool[slot];
            let PairKind::Sensor { inside: before, muted } = pair.kind else { continue };
            let both @ [a, b] = pair.proxies.map(|proxy| &self.proxies[proxy]);
            let crossed = self.parts.crossed.contains(slot);
            if !crossed
                && !a.is_deflected
                && !b.is_deflected
                && pair.is_cache_valid(both, self.prediction.dt)
            {
                continue;
            }
            let size = a.size.min(b.size);
            let gap = probe::overlap([a.solid(), b.solid()], size).map_or(size, |hit| hit.gap);
            let overlaps = gap < if before { FLUSH } else { -FLUSH } * size;
            let is_divided = both.iter().any(|proxy| self.parts.divided.contains(proxy.body));
            let passed =
                !overlaps && !before && if is_divided { crossed } else { self.have_met(both, gap) };

            let pair = &mut self.pairs.pool[slot];
            pair.kind = PairKind::Sensor { inside: !muted && (overlaps || passed), muted };
            pair.slack = if passed { 0.0 } else { gap.abs() };
            pair.cache_poses(both);
        }
    }

    /// After a part of a step: the pairs in which what took it has met a sensor.
    pub(super) fn crossed_sensors(
        &self,
        withheld: &SlotSet<Island>,
    ) -> impl Iterator<Item = Slot<Pair>> {
        self.reporting.intersection(&self.pairs.awake).filter(|&slot| {
            let Pair { proxies, kind: nature, .. } = self.pairs.pool[slot];
            // That one will look for itself, in its shorter parts.
            let is_waiting = |&proxy: &Slot<Proxy>| {
                self.graph
                    .node(self.proxies[proxy].body)
                    .island
                    .is_some_and(|it| withheld.contains(it))
            };
            matches!(nature, PairKind::Sensor { inside: false, .. })
                && proxies.iter().any(|&proxy| self.awake_proxies.contains(proxy))
                && !proxies.iter().any(is_waiting)
                && self.have_met(proxies.map(|proxy| &self.proxies[proxy]), 0.0)
        })
    }

    /// Whether two proxies that end the step at least `gap` apart have overlapped in it.
    fn have_met(&self, proxies @ [a, b]: [&Proxy; 2], gap: f32) -> bool {
        let (geometries, size) = (proxies.map(|proxy| &proxy.geometry), a.size.min(b.size));
        let motions = proxies.map(|proxy| proxy.last_motion(self.prediction.dt));
        let meet = |motions, gap: f32| {
            let passage = SweptPair { geometries, motions, size };
            passage.travel() > gap && passage.reaches(|_| -FLUSH * size)
        };
        let Some((side, (time, first_leg))) = [1, 0]
            .into_iter()
            .find_map(|side| Some((side, self.first_leg(proxies[side], &motions[side])?)))
        else {
            return meet(motions, if gap > 0.0 { gap.max(SLOW * size) } else { 0.0 });
        };
        let mut legs =
            [motions.map(|it| it.between(0.0, time)), motions.map(|it| it.between(time, 1.0))];
        (legs[0][side], legs[1][side]) = (first_leg, first_leg.on_to(&motions[side]));
        meet(legs[0], 0.0) || meet(legs[1], gap)
    }

    /// For a proxy that has been turned aside: the share of the step at which that happened, and its motion until then.
    fn first_leg(&self, proxy: &Proxy, whole: &Motion) -> Option<(f32, Motion)> {
        let (body, dt) = (&self.bodies[proxy.body], self.prediction.dt);
        let heading = body.previous.velocity * dt;
        let detour = whole.shift.linear - heading.linear;
        (proxy.kind == BodyKind::Dynamic && self.moved.contains(proxy.body)).then_some(())?;
        let closing = |it: &Manifold| -it.speeds.least() * dt;
        let blows = || {
            let pairs = self.pairs_of(proxy.body);
            let all =
                pairs.flat_map(|pair| self.arriving_manifolds(pair).map(move |it| (pair, it)));
            all.filter(|(_, it)| it.state.impulse() > 0.0 && closing(it) > BLOW * proxy.size)
        };
        let ahead = blows().filter(|(_, it)| it.time_of_impact > 0.0);
        let (time, shift) = match best_by(ahead, |(_, it)| -it.time_of_impact) {
            Some(((pair, blow), _)) => {
                let time = (blow.time_of_impact / dt).min(1.0);
                let short = self.way_to_touch(pair, proxy.body, heading * time, time);
                (time, heading * time + Twist::new(short, Vec3A::ZERO))
            }
            None if detour.length() < SLOW * proxy.size => return None,
            // Under a steady force, the middle of the way is off the heading by a quarter of the detour.
            None => {
                (0.5, Twist::new(0.5 * heading.linear + 0.25 * detour, 0.5 * whole.shift.angular))
            }
        };
        // What it touches from the start has turned it off that way.
        let is_barred = blows().any(|(_, it)| {
            it.time_of_impact == 0.0 && closing(it) * time > MAX_DEVIATION * proxy.size
        });
        (!is_barred).then_some((time, Motion { shift, ..*whole }))
    }

    /// How far a body would still be from touching in a pair after it has gone by `shift`, at a share of the step. A blow
    /// is foreseen for surfaces that move in straight lines, so one that spins may take it a little way off.
    fn way_to_touch(&self, pair: Slot<Pair>, body: Slot<Body>, shift: Twist, time: f32) -> Vec3A {
        let mut proxies = self.pairs.pool[pair].proxies.map(|proxy| &self.proxies[proxy]);
        proxies.sort_by_key(|proxy| proxy.body == body);
        let [other, own] = proxies.map(|proxy| proxy.last_motion(self.prediction.dt));
        let poses = [other.pose_at(time), Motion { shift, ..own }.pose_at(1.0)];
        let solids = [0, 1].map(|side| (&proxies[side].geometry, &poses[side]));
        let nearest = probe::overlap(solids, own.reach + shift.linear.length());
        nearest.map_or(Vec3A::ZERO, |hit| Vec3A::from(hit.normal) * -hit.gap.max(0.0))
    }
}
