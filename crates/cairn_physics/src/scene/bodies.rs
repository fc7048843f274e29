//! Adds, changes and removes bodies, and derives their mass from their colliders.
//!
//! A *proxy* is one convex solid or mesh of a collider. An edit writes the body, its proxies and
//! its node in the graph, and wakes it. A change of kind also rebuilds the body's proxies and
//! relinks its constraints, and a removal takes its colliders and constraints along. A new mass
//! waits for `update_mass`, which also invalidates the body's manifolds, wakes its neighbours, and
//! updates the sizes of its joints, which scale their tolerances.

use super::Scene;
use crate::body::{Body, BodyDesc, BodyKind, Inertia, Roundness};
use crate::graph::Constraint;
use crate::math::{Twist, WorldPose};
use crate::pool::Slot;
use crate::shape::{Convex, Geometry, MassProperties, Shape};

impl Scene {
    /// Adds a body, awake.
    pub fn add_body(&mut self, desc: BodyDesc, pose: WorldPose, velocity: Twist) -> Slot<Body> {
        let (kind, center) = (desc.kind, pose.position);
        let slot =
            self.bodies.insert(Body { desc, pose, velocity, center, size: 1.0, ..Body::default() });
        self.graph.add_body(slot, kind);
        self.mark_mass_changed(slot);
        slot
    }

    /// Removes a body with its colliders and constraints, and wakes what it touched.
    pub fn remove_body(&mut self, slot: Slot<Body>) {
        while let Some(&joint) = self.joints.of(slot).last() {
            self.remove_joint(joint);
        }
        self.custom.of(slot).into_iter().for_each(|custom| self.remove_custom(custom));
        while let Some(&collider) = self.attachments.colliders.of(slot).last() {
            self.remove_collider(collider);
        }
        self.graph.remove_body(slot);
        self.bodies.remove(slot);
        self.dirty.bodies.remove(slot);
        self.dirty.masses.remove(slot);
        self.moved.remove(slot);
    }

    /// Replaces a body's description, and wakes it.
    pub fn set_body(&mut self, slot: Slot<Body>, desc: BodyDesc) {
        if desc.kind == self.bodies[slot].desc.kind {
            self.bodies[slot].desc = desc;
        } else {
            self.change_kind(slot, desc);
        }
        self.mark_mass_changed(slot);
    }

    /// Changes a body's kind. Broad-phase trees, pairs, islands and graph colours all depend on the
    /// kind, so the body leaves them and enters them again.
    fn change_kind(&mut self, slot: Slot<Body>, desc: BodyDesc) {
        let colliders = self.attachments.colliders.of(slot).to_vec();
        let joints = self.joints.of(slot).to_vec();
        self.wake_with_neighbours(slot);
        colliders.iter().for_each(|&collider| self.remove_proxies(collider));
        joints.iter().for_each(|&joint| self.graph.unlink(Constraint::Joint(joint)));
        let custom = self.custom.of(slot);
        custom.iter().for_each(|&custom| self.detach_custom(custom));
        self.graph.remove_body(slot);
        self.graph.add_body(slot, desc.kind);
        let body = &mut self.bodies[slot];
        (body.desc, body.applied_load, body.trend) = (desc, Twist::ZERO, None);
        body.set_environment(None);
        colliders.iter().for_each(|&collider| self.add_proxies(collider));
        joints.iter().for_each(|&joint| self.link_joint(joint));
        custom.iter().for_each(|&custom| self.attach_custom(custom));
    }

    /// The mass and inertia that a body's description and colliders give it.
    pub fn compute_inertia(&self, slot: Slot<Body>) -> Inertia {
        let body = &self.bodies[slot];
        let colliders = self.attachments.colliders.of(slot);
        let descs = || colliders.iter().map(|&collider| &self.colliders[collider].desc);
        // Colliders that all lack density still tell how a given mass is spread.
        let weightless = body.desc.mass.is_some() && descs().all(|desc| desc.density == 0.0);
        let shapes = descs()
            .map(|desc| (&desc.shape, desc.pose, if weightless { 1.0 } else { desc.density }));
        let local = Shape::mass_properties_of_each(shapes);
        let placed = local.zip(descs()).map(|(local, desc)| local.placed(desc.pose));
        Inertia::new(&body.desc, MassProperties::combined(placed))
    }

    /// Brings a body's mass up to date, if an edit has changed it.
    pub fn update_mass(&mut self, slot: Slot<Body>) {
        if !self.dirty.masses.contains(slot) {
            return;
        }
        self.dirty.masses.remove(slot);
        self.derive_body_properties(slot);
        self.graph.set_dominance_and_priority(slot, &self.bodies[slot].desc);
        let body = &mut self.bodies[slot];
        body.center = body.pose.transform_point(body.inertia.local_center);
        // Manifolds hold lever arms from the centre of mass.
        self.mark_pose_changed(slot);
        for &joint in self.joints.by_body.of(slot) {
            self.joints.pool[joint].update_size(&self.bodies);
        }
    }

    /// Sets a body's inertia, size (the width of its widest solid part) and roundness (whether it
    /// is one shape that can roll or spin), and the extents of its proxies.
    pub fn derive_body_properties(&mut self, slot: Slot<Body>) {
        let inertia = match self.bodies[slot].desc.kind {
            BodyKind::Static => Inertia::default(),
            _ => self.compute_inertia(slot),
        };
        self.bodies[slot].set_own_inertia(inertia);
        let (body, proxies) = (&mut self.bodies[slot], self.attachments.proxies_of(slot));
        let (mut size, mut roundness) = (None, Roundness::None);
        // A seam is where two solids lie flush, which happens only in scenery or in a compound.
        let has_seams = !body.is_dynamic() || proxies.clone().nth(1).is_some();
        for proxy in proxies {
            let proxy = &mut self.proxies[proxy];
            proxy.update_extents(body);
            proxy.has_seams = has_seams;
            if proxy.is_solid() {
                let is_first = size.is_none();
                roundness = if is_first { roundness_of(&proxy.geometry) } else { Roundness::None };
                size = Some(proxy.size.max(size.unwrap_or(0.0)));
            }
        }
        (body.size, body.roundness) = (size.unwrap_or(1.0), roundness);
    }
}

fn roundness_of(geometry: &Geometry) -> Roundness {
    match geometry {
        Geometry::Convex(Convex::Sphere { .. } | Convex::Capsule { .. }) => Roundness::Spins,
        Geometry::Convex(Convex::Cylinder { .. } | Convex::Cone { .. }) => Roundness::Rolls,
        _ => Roundness::None,
    }
}
