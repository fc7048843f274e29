//! Narrows what is awake to the bodies of one interval of a subdivided step, so that the ordinary
//! stages see only those bodies.
//!
//! A *proxy* is one convex solid or mesh of a collider, and a *pair* is two proxies that are near
//! each other. Of the scene, this code writes only the three sets of awake islands, proxies and
//! pairs.

use std::mem::swap;

use crate::body::Body;
use crate::collision::{Pair, Proxy};
use crate::graph::Island;
use crate::pool::{Slot, SlotSet};
use crate::scene::Scene;

/// What is awake in the whole step, kept here while the scene's own sets are those of an interval.
#[derive(Clone, Default)]
pub(super) struct AwakeSets {
    islands: SlotSet<Island>,
    proxies: SlotSet<Proxy>,
    pairs: SlotSet<Pair>,
}

impl AwakeSets {
    /// Exchanges these sets with the scene's. It is called before the first interval and after the
    /// last.
    pub fn swap_with(&mut self, scene: &mut Scene) {
        swap(&mut scene.graph.awake, &mut self.islands);
        swap(&mut scene.awake_proxies, &mut self.proxies);
        swap(&mut scene.pairs.awake, &mut self.pairs);
    }

    /// Takes over the awake pairs that have no proxy in the interval. The broad phase finds such
    /// pairs among bodies that took the whole step, and they are needed in the next step.
    pub fn take_other_pairs(&mut self, scene: &mut Scene) {
        let is_in_interval = |&proxy: &Slot<Proxy>| scene.awake_proxies.contains(proxy);
        let awake = scene.pairs.awake.iter();
        let others = awake.filter(|&it| !scene.pairs.pool[it].proxies.iter().any(is_in_interval));
        for pair in others.collect::<Vec<_>>() {
            scene.pairs.awake.remove(pair);
            self.pairs.insert(pair);
        }
    }
}

/// Leaves nothing awake.
pub(super) fn clear(scene: &mut Scene) {
    scene.graph.awake.clear();
    scene.awake_proxies.clear();
    scene.pairs.awake.clear();
}

/// Adds a body's island, proxies and pairs to what is awake, and leaves its sleep timer alone.
pub(super) fn include(scene: &mut Scene, body: Slot<Body>) {
    scene.graph.awake.insert(scene.graph.island_of(body));
    for proxy in scene.attachments.proxies_of(body) {
        scene.awake_proxies.insert(proxy);
        scene.pairs.wake_all_of(proxy);
    }
}

/// Takes an island and its proxies out of the interval.
pub(super) fn exclude(scene: &mut Scene, island: Slot<Island>) {
    scene.graph.awake.remove(island);
    for &body in &scene.graph.islands[island].bodies {
        scene.attachments.proxies_of(body).for_each(|proxy| scene.awake_proxies.remove(proxy));
    }
}
