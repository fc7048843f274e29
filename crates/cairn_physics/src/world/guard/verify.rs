//! Whether the contacts that were predicted for a body were those of the way that it took.

use smallvec::SmallVec;

use super::{Attempt, BURIED};
use crate::body::{Body, Roundness};
use crate::collision::{MAX_DEVIATION, Manifold, Pair, Proxy, SweptPair};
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
        let sinks = |proxy: Slot<Proxy>| {
            let own = &self.proxies[proxy];
            // Parts would not find the contacts anew that the user has a say in.
            self.obstacles(proxy, attempt).any(|(pair, other)| {
                !self.pairs.pool[pair].has_hook && self.sinks_into(pair, own, other)
            })
        };
        !self.has_hit_a_ghost(body) && !self.bodies[body].proxies(&self.colliders).any(sinks)
    }

    /// Whether a proxy has gone into another, at any time of the step.
    fn sinks_into(&self, pair: Slot<Pair>, own: &Proxy, other: &Proxy) -> bool {
        // A thin wall stops a solid as well as a thick one does.
        let is_mutual = other.kind == BodyKind::Dynamic || own.is_mesh();
        let size = if is_mutual { own.size.min(other.size) } else { own.size };
        let proxies = self.pairs.pool[pair].proxies.map(|proxy| &self.proxies[proxy]);
        let passage = SweptPair {
            geometries: proxies.map(|proxy| &proxy.geometry),
            motions: proxies.map(|proxy| proxy.last_motion(self.prediction.dt)),
            size,
        };
        if passage.travel() < GIVE * size {
            return false;
        }
        // Small triangles cross with no depth to tell it by.
        if proxies[1].is_mesh() {
            let is_unforeseen = proxies[1].is_deflected || proxies[0].may_have_swept(proxies[1]);
            return (is_unforeseen || passage.bend() > MAX_DEVIATION * own.size)
                && passage.comes_near();
        }
        passage.reaches(|gap| match gap < -BURIED * size {
            true => f32::MIN,
            false => (gap - GIVE * size).min(-SUNK * size),
        })
    }

    /// Whether a body has been pushed by a contact that its predicted path reached only by going through a wall.
    fn has_hit_a_ghost(&self, slot: Slot<Body>) -> bool {
        let (body, mut due) = (&self.bodies[slot], SmallVec::<[_; 16]>::new());
        for proxy in body.proxies(&self.colliders) {
            let walls = self
                .pairs
                .of(proxy)
                .iter()
                .filter(|it| self.proxies[it.proxy].is_barrier_to(&self.proxies[proxy]));
            due.extend(walls.flat_map(|it| self.arriving_manifolds(it.pair)));
        }
        let depth = body.size * if body.roundness == Roundness::Spins { UNREAL } else { SUNK };
        let hides = |first: &Manifold, later: &Manifold| {
            -first.speeds.least() * (later.time_of_impact - first.time_of_impact) > depth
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
        let solved =
            self.pairs.manifold_slots(pair).filter(|&slot| self.pairs.pool[slot].kernel.is_some());
        solved
            .map(|slot| &self.pairs.manifolds[slot.index()])
            .filter(|it| it.time_of_impact < LOOKAHEAD * self.prediction.dt)
    }
}
