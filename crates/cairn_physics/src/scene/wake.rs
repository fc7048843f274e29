//! Wakes islands and puts them to sleep. An island does either as a whole.
//!
//! A *proxy* is one convex solid or mesh of a collider, and a *pair* is two proxies that are near
//! each other. These methods write the sets of awake islands, proxies and pairs, and the bodies'
//! sleep timers. Sleep also clears the motion of bodies and proxies, and the applied loads.

use glam::Vec3A;

use super::Scene;
use crate::body::{Body, SleepTimer};
use crate::collision::Pair;
use crate::graph::Island;
use crate::math::Twist;
use crate::pool::Slot;

impl Scene {
    /// Wakes a body's island, and restarts the body's sleep timer.
    pub fn wake(&mut self, body: Slot<Body>) {
        self.bodies[body].sleep_timer = SleepTimer::default();
        self.wake_island_of(body);
    }

    /// Wakes both bodies of a pair, if it has contact points.
    pub(super) fn wake_touching(&mut self, pair: Slot<Pair>) {
        if self.pairs.has_points(pair) {
            self.bodies_of(pair).into_iter().for_each(|body| self.wake(body));
        }
    }

    /// Wakes a body, and the dynamic bodies that touch it or are joined to it.
    pub fn wake_with_neighbours(&mut self, body: Slot<Body>) {
        self.wake(body);
        let mut neighbours = std::mem::take(&mut self.neighbours);
        let touching = self.pairs_of(body).filter(|&pair| self.pairs.has_points(pair));
        neighbours.extend(touching.flat_map(|pair| self.bodies_of(pair)));
        neighbours.extend(self.joints.bodies_joined_to(body));
        neighbours.extend(self.custom.bodies_joined_to(body));
        neighbours.retain(|&other| self.bodies[other].is_dynamic());
        neighbours.drain(..).for_each(|other| self.wake(other));
        self.neighbours = neighbours;
    }

    /// Wakes a body's island, if it sleeps. The island's contact manifolds are still valid, since
    /// none of its bodies has moved.
    pub(super) fn wake_island_of(&mut self, body: Slot<Body>) {
        let island = self.graph.node(body).island;
        let Some(island) = island.filter(|&island| !self.graph.awake.contains(island)) else {
            return;
        };
        self.graph.awake.insert(island);
        for &body in &self.graph.islands[island].bodies {
            self.bodies[body].sleep_timer = SleepTimer::default();
            for proxy in self.attachments.proxies_of(body) {
                self.awake_proxies.insert(proxy);
                self.pairs.wake_all_of(proxy);
            }
        }
    }

    /// Stops the bodies of an island, and takes the island out of the step. Its pairs stay in the
    /// awake set until the narrow phase next visits them.
    pub fn put_to_sleep(&mut self, island: Slot<Island>) {
        self.graph.awake.remove(island);
        for &slot in &self.graph.islands[island].bodies {
            let body = &mut self.bodies[slot];
            // `trend` records how the applied load or the kinematic velocity is changing.
            (body.velocity, body.applied_load, body.trend) = (Twist::ZERO, Twist::ZERO, None);
            // `lead` corrects for a field's gravity that changes along the body's path.
            body.surrounded.iter_mut().for_each(|it| it.environment.lead = Vec3A::ZERO);
            for proxy in self.attachments.proxies_of(slot) {
                self.awake_proxies.remove(proxy);
                self.proxies[proxy].stop();
            }
        }
    }
}
