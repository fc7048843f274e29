//! Finds what each sensor overlaps. It runs after the solve, so that a sensor sees the path that a
//! body really took, and a fast body cannot skip it. Of the scene, only `store` writes anything:
//! each sensor pair's overlap, and the cache that spares it the next test.
//!
//! A *proxy* is one convex solid or mesh of a collider, and a *pair* is two proxies that are near
//! each other. A pair's *size* is the width of its thinner shape. An *interval* is one part of a
//! subdivided step.

use glam::Vec3A;

use super::ccd::imminent_manifolds;
use crate::body::{Body, BodyKind};
use crate::collision::{
    MAX_DEVIATION, Manifold, Motion, Pair, PairKind, Pairs, Proxy, SweptPair, probe,
};
use crate::graph::Island;
use crate::math::{MinMax, Twist, best_by};
use crate::pool::{Pool, Slot, SlotSet};
use crate::scene::Scene;

/// The hysteresis of a sensor, as a share of the size. A body that lies flush against a sensor,
/// within this distance, neither enters nor leaves the sensor.
const HYSTERESIS: f32 = 1e-4;

/// A body that moves by under this share of the size in a step is tested only where it ends.
const MIN_SWEPT_TRAVEL: f32 = 0.1;

/// A contact that closes by this share of the size in a step is a blow, which may turn a body
/// round.
const MIN_BLOW_TRAVEL: f32 = 0.01;

/// What sensors saw in the intervals of a subdivided step, where one sweep cannot stand for the
/// path.
#[derive(Clone, Default)]
pub(crate) struct Crossings {
    /// The bodies that have taken this step in intervals.
    pub subdivided: SlotSet<Body>,
    /// The sensor pairs that have overlapped in one of those intervals.
    pub pairs: SlotSet<Pair>,
}

impl Crossings {
    pub fn clear(&mut self) {
        self.subdivided.clear();
        self.pairs.clear();
    }

    /// Adds the sensor pairs that have met in the interval just taken. The `rejected` islands are
    /// left out, since they repeat the interval in shorter ones.
    pub fn add_interval(&mut self, scene: &Scene, rejected: &SlotSet<Island>) {
        let is_rejected = |proxy: &Proxy| {
            scene.graph.node(proxy.body).island.is_some_and(|island| rejected.contains(island))
        };
        for slot in scene.pairs.reporting.intersection(&scene.pairs.awake) {
            let Pair { proxies, kind, .. } = scene.pairs.pool[slot];
            if matches!(kind, PairKind::Sensor { inside: false, .. })
                && proxies.iter().any(|&proxy| scene.awake_proxies.contains(proxy))
                && !scene.proxies_of(slot).into_iter().any(is_rejected)
                && have_met(scene, scene.proxies_of(slot), 0.0)
            {
                self.pairs.insert(slot);
            }
        }
    }
}

/// The state of the stage, which first [detects](Self::detect) and then [stores](Self::store).
#[derive(Clone, Default)]
pub(crate) struct Sensors {
    readings: Vec<Reading>,
}

/// The new state of one sensor pair.
#[derive(Clone)]
struct Reading {
    pair: Slot<Pair>,
    /// The pair's new kind, which tells whether the proxies overlap.
    kind: PairKind,
    /// How far the pair may move before it is tested again, in metres.
    slack: f32,
}

impl Sensors {
    /// Finds which awake sensor pairs overlap, or passed through each other in this step.
    pub fn detect(&mut self, scene: &Scene, crossings: &Crossings) {
        for slot in scene.pairs.reporting.intersection(&scene.pairs.awake) {
            let pair = &scene.pairs.pool[slot];
            // A pair is `muted` if its pre-solve hook has rejected it, or has yet to see it.
            let PairKind::Sensor { inside: before, muted } = pair.kind else { continue };
            let both @ [a, b] = scene.proxies_of(slot);
            let crossed = crossings.pairs.contains(slot);
            // A proxy is deflected if it has left the path that was predicted for it.
            let is_on_course = !crossed && !a.is_deflected && !b.is_deflected;
            if is_on_course && pair.is_cache_valid(both, scene.prediction.dt) {
                continue;
            }
            let size = a.size.min(b.size);
            let solids = [(&a.geometry, &a.pose_about(b.center)), (&b.geometry, &b.pose())];
            let gap = probe::overlap(solids, size).map_or(size, |hit| hit.gap);
            let overlaps = gap < if before { HYSTERESIS } else { -HYSTERESIS } * size;
            let is_subdivided = both.iter().any(|proxy| crossings.subdivided.contains(proxy.body));
            let passed = !overlaps
                && !before
                && if is_subdivided { crossed } else { have_met(scene, both, gap) };
            self.readings.push(Reading {
                pair: slot,
                kind: PairKind::Sensor { inside: !muted && (overlaps || passed), muted },
                slack: if passed { 0.0 } else { gap.abs() },
            });
        }
    }

    /// Writes what was detected to the pairs.
    pub fn store(&mut self, pairs: &mut Pairs, proxies: &Pool<Proxy>) {
        for Reading { pair, kind, slack } in self.readings.drain(..) {
            let pair = &mut pairs.pool[pair];
            (pair.kind, pair.slack) = (kind, slack);
            pair.cache_poses(pair.proxies.map(|proxy| &proxies[proxy]));
        }
    }
}

/// Whether two proxies that end the step at least `gap` apart have overlapped during the step. A
/// path that was bent is swept in two legs.
fn have_met(scene: &Scene, proxies @ [a, b]: [&Proxy; 2], gap: f32) -> bool {
    let (geometries, size) = (proxies.map(|proxy| &proxy.geometry), a.size.min(b.size));
    let motions = proxies.map(|proxy| proxy.last_motion(scene.prediction.dt, b.center));
    let meet = |motions, min_travel: f32| {
        let swept = SweptPair { geometries, motions, size };
        swept.max_travel() > min_travel && swept.reaches(|_| -HYSTERESIS * size)
    };
    let bend = |side: usize| Some((side, first_leg(scene, proxies[side], &motions[side])?));
    let Some((side, (time, leg))) = bend(1).or_else(|| bend(0)) else {
        return meet(motions, if gap > 0.0 { gap.max(MIN_SWEPT_TRAVEL * size) } else { 0.0 });
    };
    let mut legs =
        [motions.map(|it| it.between(0.0, time)), motions.map(|it| it.between(time, 1.0))];
    (legs[0][side], legs[1][side]) = (leg, leg.continued_to(&motions[side]));
    meet(legs[0], 0.0) || meet(legs[1], gap)
}

/// If a blow or a force has bent a proxy's path: the share of the step at which it bends, and the
/// proxy's motion until then, which is the first leg. `whole` is its motion from the start of the
/// step to the end.
fn first_leg(scene: &Scene, proxy: &Proxy, whole: &Motion) -> Option<(f32, Motion)> {
    if proxy.kind != BodyKind::Dynamic || !scene.moved.contains(proxy.body) {
        return None;
    }
    let dt = scene.prediction.dt;
    let predicted = scene.bodies[proxy.body].previous.velocity * dt;
    let deviation = whole.shift.linear - predicted.linear;
    let closing = |manifold: &Manifold| -manifold.speeds.least() * dt;
    let blows = || {
        let manifolds = scene.pairs_of(proxy.body).flat_map(|pair| {
            imminent_manifolds(&scene.pairs, pair, dt).map(move |manifold| (pair, manifold))
        });
        manifolds.filter(|(_, it)| {
            it.state.impulse() > 0.0 && closing(it) > MIN_BLOW_TRAVEL * proxy.size
        })
    };
    let ahead = blows().filter(|(_, it)| it.time_of_impact > 0.0);
    let (time, shift) = match best_by(ahead, |(_, it)| -it.time_of_impact) {
        Some(((pair, blow), _)) => {
            let time = (blow.time_of_impact / dt).min(1.0);
            let rest = offset_to_touch(scene, pair, proxy.body, predicted * time, time);
            (time, predicted * time + Twist::new(rest, Vec3A::ZERO))
        }
        None if deviation.length() < MIN_SWEPT_TRAVEL * proxy.size => return None,
        // Under a steady force, the middle of the path is a quarter of the deviation off the
        // prediction.
        None => {
            (0.5, Twist::new(0.5 * predicted.linear + 0.25 * deviation, 0.5 * whole.shift.angular))
        }
    };
    // There is no such leg if a contact that was closed from the start has blocked it.
    let is_blocked = blows()
        .any(|(_, it)| it.time_of_impact == 0.0 && closing(it) * time > MAX_DEVIATION * proxy.size);
    (!is_blocked).then_some((time, Motion { shift, ..*whole }))
}

/// How much further `body` must go to touch the other proxy of a pair, once it has moved by `shift`
/// at the share `time` of the step. A time of impact is predicted for surfaces that move in
/// straight lines, so a spinning body may still be a little way off.
fn offset_to_touch(
    scene: &Scene,
    pair: Slot<Pair>,
    body: Slot<Body>,
    shift: Twist,
    time: f32,
) -> Vec3A {
    let mut proxies = scene.proxies_of(pair);
    let origin = proxies[1].center;
    proxies.sort_by_key(|proxy| proxy.body == body);
    let [other, own] = proxies.map(|proxy| proxy.last_motion(scene.prediction.dt, origin));
    let poses = [other.pose_at(time), Motion { shift, ..own }.pose_at(1.0)];
    let solids = [0, 1].map(|side| (&proxies[side].geometry, &poses[side]));
    let nearest = probe::overlap(solids, own.max_extent + shift.linear.length());
    nearest.map_or(Vec3A::ZERO, |hit| Vec3A::from(hit.normal) * -hit.gap.max(0.0))
}
