//! Adds, changes and removes colliders, and the proxies that stand for them in collision.
//!
//! A *proxy* is one convex solid or mesh of a collider, and a *pair* is two proxies that are near
//! each other. An edit writes the collider, its proxies and their pairs, and wakes what they touch.
//! It marks the body's mass as outdated, unless the body is static. New heights for a heightfield
//! go to `terrain.rs`, which may also lift bodies.

use glam::Vec3;

use super::Scene;
use crate::body::{Body, BodyKind};
use crate::collider::{Collider, ColliderDesc};
use crate::collision::Proxy;
use crate::pool::Slot;

impl Scene {
    pub fn add_collider(&mut self, body: Slot<Body>, desc: ColliderDesc) -> Slot<Collider> {
        let slot = self.colliders.insert(Collider { desc, body });
        self.attachments.colliders.push(body, slot);
        self.add_proxies(slot);
        slot
    }

    /// Removes a collider, and wakes what it touched.
    pub fn remove_collider(&mut self, slot: Slot<Collider>) {
        self.remove_proxies(slot);
        self.attachments.colliders.remove(self.colliders.remove(slot).body, slot);
    }

    /// Replaces a collider's description, and wakes what it touches. `gravity` tells a heightfield
    /// which way is up.
    pub fn set_collider(&mut self, slot: Slot<Collider>, desc: ColliderDesc, gravity: Vec3) {
        if let Some(region) = self.changed_heights(slot, &desc) {
            self.set_heights(slot, desc, region, gravity);
        } else if desc.can_keep_pairs_of(&self.colliders[slot].desc) {
            // The pairs stay, and with them the forces that hold up whatever rests here.
            for (&proxy, part) in self.attachments.proxies.of(slot).iter().zip(desc.shape.parts()) {
                let proxy = &mut self.proxies[proxy];
                (proxy.local_pose, proxy.skin) = (desc.pose * part.pose, desc.margin);
            }
            self.colliders[slot].desc = desc;
            self.mark_collider_changed(slot);
        } else {
            self.remove_proxies(slot);
            self.colliders[slot].desc = desc;
            self.add_proxies(slot);
        }
    }

    /// Notes that a collider has changed. On a static body the other colliders are left alone, so
    /// that an edit stays cheap in a level with many.
    fn mark_collider_changed(&mut self, slot: Slot<Collider>) {
        let body = self.colliders[slot].body;
        if self.bodies[body].desc.kind != BodyKind::Static {
            return self.mark_mass_changed(body);
        }
        for index in 0..self.attachments.proxies.of(slot).len() {
            let proxy = self.attachments.proxies.of(slot)[index];
            self.proxies[proxy].update_extents(&self.bodies[body]);
            self.dirty.proxies.insert(proxy);
            self.pairs.invalidate_all_of(proxy);
            for index in 0..self.pairs.of(proxy).len() {
                self.wake_touching(self.pairs.of(proxy)[index].pair);
            }
        }
    }

    /// Makes a collider's proxies. They enter the broad phase when the scene's edits are next
    /// applied.
    pub(super) fn add_proxies(&mut self, slot: Slot<Collider>) {
        let is_awake = self.graph.is_awake(self.colliders[slot].body);
        for child in 0..self.colliders[slot].proxy_count() {
            let proxy = self.proxies.insert(self.new_proxy(slot, child));
            self.attachments.proxies.push(slot, proxy);
            self.pairs.add_proxy(proxy);
            self.awake_proxies.set(proxy, is_awake);
        }
        self.mark_collider_changed(slot);
    }

    /// The proxy for the part of a collider's shape with index `child`. The proxy has yet to be
    /// placed.
    pub fn new_proxy(&self, collider: Slot<Collider>, child: usize) -> Proxy {
        let Collider { desc, body } = &self.colliders[collider];
        let part = &desc.shape.parts()[child];
        Proxy {
            geometry: part.geometry.clone(),
            unbounded: part.geometry.is_unbounded(),
            part_index: child as u32,
            skin: desc.margin,
            role: desc.role,
            has_seams: true,
            local_pose: desc.pose * part.pose,
            layers: desc.layers,
            kind: self.bodies[*body].desc.kind,
            collider,
            body: *body,
            ..Proxy::default()
        }
    }

    /// Removes a collider's proxies and their pairs, and wakes what they touched.
    pub(super) fn remove_proxies(&mut self, slot: Slot<Collider>) {
        for proxy in self.attachments.proxies.take(slot) {
            while let Some(pair) = self.pairs.of(proxy).last().map(|neighbour| neighbour.pair) {
                self.wake_touching(pair);
                self.remove_pair(pair);
            }
            self.awake_proxies.remove(proxy);
            self.dirty.proxies.remove(proxy);
            self.broad_phase.remove(proxy, &self.proxies.remove(proxy));
        }
        self.mark_collider_changed(slot);
    }
}
