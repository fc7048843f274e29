//! Tracks the edits that masses, proxies and the broad phase have yet to catch up with, and applies
//! them before a stage or a query needs them.
//!
//! An edit only marks what it has outdated, so that many edits of one body cost one update. A
//! *proxy* is one convex solid or mesh of a collider. The `mark_` methods also wake bodies.
//! `apply_edits` writes the marked bodies' mass properties, their proxies and the broad phase, and
//! wakes the bodies that edited fields reach. After a change of mass it also invalidates the body's
//! manifolds, wakes its neighbours, and updates the sizes of its joints.

use super::Scene;
use super::fields::Unwoken;
use crate::body::Body;
use crate::collision::{Prediction, Proxy};
use crate::pool::{Slot, SlotSet};

/// What [`Scene::apply_edits`] has to update.
#[derive(Clone, Default)]
pub(crate) struct Dirty {
    /// The bodies whose proxies lag behind their pose or velocity.
    pub bodies: SlotSet<Body>,
    /// The bodies whose mass is out of date. Each is among `bodies` too.
    pub masses: SlotSet<Body>,
    /// The proxies of static bodies that were edited one by one.
    pub(super) proxies: SlotSet<Proxy>,
    /// The bodies that edits of gravity, wind or water fields have yet to wake.
    pub(super) unwoken: Unwoken,
    /// Scratch space for the bodies to update and the proxies to refit. Both are empty between
    /// calls.
    lists: (Vec<Slot<Body>>, Vec<Slot<Proxy>>),
}

impl Scene {
    /// Updates the masses, proxies and broad-phase trees of all that is dirty.
    pub fn apply_edits(&mut self) {
        self.wake_for_fields();
        if self.dirty.bodies.is_empty() && self.dirty.proxies.is_empty() {
            return;
        }
        let (mut bodies, mut refitted) = std::mem::take(&mut self.dirty.lists);
        bodies.extend(self.dirty.bodies.iter());
        for body in bodies.drain(..) {
            self.update_mass(body);
            for proxy in self.attachments.proxies_of(body) {
                if self.proxies[proxy].sync_with_body(&self.bodies[body], self.prediction) {
                    refitted.push(proxy);
                }
            }
        }
        self.dirty.bodies.clear();
        for slot in self.dirty.proxies.iter() {
            let proxy = &mut self.proxies[slot];
            proxy.sync_with_body(&self.bodies[proxy.body], self.prediction);
            refitted.push(slot);
        }
        self.dirty.proxies.clear();
        self.broad_phase.update(&refitted, &self.proxies);
        refitted.clear();
        self.dirty.lists = (bodies, refitted);
    }

    /// Stores a new step's `prediction`, which is its length and its extra contact margin, and
    /// applies the edits. If either has grown since the last step, the boxes of all awake proxies
    /// are refitted.
    pub fn set_prediction(&mut self, prediction: Prediction) {
        let last = std::mem::replace(&mut self.prediction, prediction);
        self.apply_edits();
        if prediction.dt > last.dt || prediction.envelope > last.envelope {
            let awake = self.graph.awake_islands().flat_map(|(_, island)| &island.bodies);
            awake.for_each(|&body| self.dirty.bodies.insert(body));
            self.apply_edits();
        }
    }

    /// Notes that a body's velocity has changed, and wakes it.
    pub fn mark_velocity_changed(&mut self, body: Slot<Body>) {
        self.dirty.bodies.insert(body);
        self.wake(body);
    }

    /// Notes that a body's pose has changed, which invalidates its manifolds, and wakes what it
    /// touched.
    pub fn mark_pose_changed(&mut self, body: Slot<Body>) {
        self.dirty.bodies.insert(body);
        self.wake_with_neighbours(body);
        self.attachments.proxies_of(body).for_each(|proxy| self.pairs.invalidate_all_of(proxy));
    }

    /// Notes that a body's colliders or description have changed, and wakes it.
    pub(super) fn mark_mass_changed(&mut self, body: Slot<Body>) {
        self.dirty.masses.insert(body);
        self.mark_velocity_changed(body);
    }
}
