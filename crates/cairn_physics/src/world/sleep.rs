//! Islands fall asleep and wake as wholes.

use super::{Assembly, World};
use crate::BodyKind;
use crate::body::{Body, CREEP, Rest};
use crate::collision::Pair;
use crate::graph::{Constraint, Island, Link};
use crate::math::Twist;
use crate::pool::Slot;
use crate::tuning::REST_SPEED;

/// How many times faster than an island may creep as a whole, one of its bodies may.
const MAX_OUTLIER: f32 = 3.0;

/// The share by which a steady speed may differ from its mean, which misses one step of the wait for sleep.
const STEADY: f32 = 0.1;

/// The least cosine between the normals of contacts on one side of a body.
const SAME_SIDE: f32 = 0.9;

impl World {
    pub(super) fn pairs_of(&self, body: Slot<Body>) -> impl Iterator<Item = Slot<Pair>> {
        let proxies = self.bodies[body]
            .colliders
            .iter()
            .flat_map(|&collider| &self.colliders[collider].proxies);
        proxies.flat_map(|&proxy| self.pairs.of(proxy)).map(|neighbour| neighbour.pair)
    }

    pub(super) fn bodies_of(&self, pair: Slot<Pair>) -> [Slot<Body>; 2] {
        self.pairs.pool[pair].proxies.map(|proxy| self.proxies[proxy].body)
    }

    /// Wakes a body's island, and starts the body's wait for sleep anew.
    pub(super) fn disturb(&mut self, body: Slot<Body>) {
        self.assembly = Assembly::Stale;
        self.bodies[body].rest = Rest::default();
        self.wake(body);
    }

    /// Disturbs both bodies of a pair that has contact points.
    pub(super) fn disturb_pair(&mut self, pair: Slot<Pair>) {
        if self.pairs.has_points(pair) {
            self.bodies_of(pair).into_iter().for_each(|body| self.disturb(body));
        }
    }

    /// Disturbs a body and all that touches it or is joined to it.
    pub(super) fn disturb_around(&mut self, body: Slot<Body>) {
        self.disturb(body);
        let mut around = std::mem::take(&mut self.scratch.bodies);
        let touching = self.pairs_of(body).filter(|&pair| self.pairs.has_points(pair));
        around.extend(touching.flat_map(|pair| self.bodies_of(pair)));
        around.extend(self.bodies[body].joints.iter().flat_map(|&joint| self.joints[joint].bodies));
        // A kinematic neighbour is not affected.
        around.retain(|&other| self.bodies[other].is_dynamic());
        around.drain(..).for_each(|other| self.disturb(other));
        self.scratch.bodies = around;
    }

    /// Wakes a body's island, if it sleeps. Its pairs need no new look, since nothing in it has moved.
    pub(super) fn wake(&mut self, body: Slot<Body>) {
        let Some(island) =
            self.graph.node(body).island.filter(|&island| !self.graph.awake.contains(island))
        else {
            return;
        };
        self.graph.awake.insert(island);
        for &body in &self.graph.islands[island].bodies {
            self.bodies[body].rest = Rest::default();
            for &proxy in self.bodies[body]
                .colliders
                .iter()
                .flat_map(|&collider| &self.colliders[collider].proxies)
            {
                self.awake_proxies.insert(proxy);
                self.pairs.wake_all_of(proxy);
            }
        }
    }

    /// Kinematic bodies are in no island with what they carry, so each step they keep it awake.
    pub(super) fn wake_around_kinematic_bodies(&mut self) {
        let mut islands = std::mem::take(&mut self.scratch.islands);
        let is_moving = |body: Slot<Body>| {
            self.graph.node(body).kind == BodyKind::Kinematic
                && self.bodies[body].velocity != Twist::ZERO
        };
        let moving = self.graph.awake_islands().filter(|(_, island)| is_moving(island.bodies[0]));
        islands.extend(moving.map(|(slot, _)| slot));
        islands
            .drain(..)
            .for_each(|island| self.disturb_around(self.graph.islands[island].bodies[0]));
        self.scratch.islands = islands;
        // Only the guard would find that these are hit, and it looks at what is awake.
        let mut near = std::mem::take(&mut self.scratch.bodies);
        near.extend(self.bodies_at_rotors());
        near.drain(..).for_each(|body| self.disturb(body));
        self.scratch.bodies = near;
    }

    pub(super) fn sleep_still_islands(&mut self) {
        let wait = self.settings.time_to_sleep;
        let mut islands = std::mem::take(&mut self.scratch.islands);
        let is_still = |&body: &Slot<Body>| self.bodies[body].rest.time > wait;
        let still = self
            .graph
            .awake_islands()
            .filter(|(_, island)| wait.is_finite() && island.bodies.iter().all(is_still));
        islands.extend(still.map(|(slot, _)| slot));
        for island in islands.drain(..) {
            if self.would_move_on(&self.graph.islands[island]) {
                for &body in &self.graph.islands[island].bodies {
                    self.bodies[body].rest.time = 0.0;
                }
            } else {
                self.put_to_sleep(island);
            }
        }
        self.scratch.islands = islands;
    }

    /// Whether an island of slow bodies is not at rest. Where something drives it, or nothing stops it, any
    /// speed counts.
    fn would_move_on(&self, island: &Island) -> bool {
        let drives = |link: &Link| match link.constraint {
            Constraint::Joint(joint) => self.joints[joint].has_running_motor(),
            Constraint::Contact(pair) => self.pairs.manifolds[pair.index()].has_surface_velocity(),
        };
        let linked = !island.links.is_empty();
        let is_anchor = |&body: &Slot<Body>| !self.bodies[body].is_dynamic();
        let is_held = island.links.iter().any(|link| link.bodies.iter().any(is_anchor));
        let goes_on = !is_held || island.links.iter().any(drives) || self.coasts(island);
        let (allowed, count) = (if goes_on { CREEP } else { REST_SPEED }, island.bodies.len());
        let pace = |body| self.bodies[body].creep(linked, count).speed() / allowed;
        let squares: f32 = island.bodies.iter().map(|&body| pace(body).powi(2)).sum();
        // A large island must not hide one body that rolls on.
        squares > count as f32
            || island
                .bodies
                .iter()
                .any(|&body| pace(body) > MAX_OUTLIER && !self.is_hemmed_in(body))
    }

    /// Whether it is a mechanism that has kept its speed, as a wheel on a smooth axle does.
    fn coasts(&self, island: &Island) -> bool {
        let creep = |&body: &Slot<Body>| self.bodies[body].creep(true, island.bodies.len());
        let creeps = island.bodies.iter().map(creep);
        let change: f32 = creeps.clone().map(|it| (it.present - it.mean).abs()).sum();
        island.has_joints() && change < STEADY * creeps.map(|it| it.present).sum::<f32>()
    }

    /// Whether a loose body has contacts on more than one side, as one that rattles in a gap of a pile has.
    fn is_hemmed_in(&self, body: Slot<Body>) -> bool {
        let slots = self.pairs_of(body).flat_map(|pair| self.pairs.manifold_slots(pair));
        let touching = slots.filter(|&slot| self.pairs.pool[slot].kernel.is_some());
        let mut normals = touching.map(|slot| self.pairs.manifolds[slot.index()].normal);
        self.bodies[body].joints.is_empty()
            && normals.next().is_some_and(|first| normals.any(|it| it.dot(first).abs() < SAME_SIDE))
    }

    pub(super) fn put_to_sleep(&mut self, island: Slot<Island>) {
        self.graph.awake.remove(island);
        for &body in &self.graph.islands[island].bodies {
            let body = &mut self.bodies[body];
            (body.velocity, body.load) = (Twist::ZERO, Twist::ZERO);
            body.trend = None;
            for proxy in body.proxies(&self.colliders) {
                self.awake_proxies.remove(proxy);
                self.proxies[proxy].stop();
            }
        }
    }
}
