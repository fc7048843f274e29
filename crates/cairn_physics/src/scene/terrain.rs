//! Edits the heights of a static heightfield, and disturbs only what is near the change.
//!
//! A *proxy* is one convex solid or mesh of a collider. An edit first applies the scene's pending
//! edits. It then writes the collider and its proxy, wakes the bodies near the change and
//! invalidates their manifolds, and moves up those that the ground rises into.

use glam::{Vec3, Vec3A};

use super::Scene;
use crate::body::{Body, BodyKind};
use crate::collider::{Collider, ColliderDesc};
use crate::collision::probe::{self, PlacedPart};
use crate::collision::{Proxy, TreeFilter};
use crate::math::{Aabb, Placement, Pose, SweptAabb, WorldPose};
use crate::pool::{Slot, SlotSet};
use crate::shape::Mesh;

/// A body that has sunk deeper into the ground than this share of its width does not rise with it.
const MAX_INTRUSION: f32 = 0.5;

/// One body rests on another if the cosine between their contact normal and up is above this.
const MIN_SUPPORT_COSINE: f32 = 0.2;

impl Scene {
    /// If `desc` differs from a static heightfield collider only in its heights, a box around the
    /// difference, in the heightfield's frame.
    pub(super) fn changed_heights(
        &self,
        slot: Slot<Collider>,
        desc: &ColliderDesc,
    ) -> Option<Aabb> {
        let Collider { desc: old, body } = &self.colliders[slot];
        let (old_pose, old_mesh) = old.shape.as_mesh()?;
        let (new_pose, new_mesh) = desc.shape.as_mesh()?;
        let is_otherwise_equal = old_pose == new_pose
            && *old == ColliderDesc { shape: old.shape.clone(), ..desc.clone() };
        let is_static = self.bodies[*body].desc.kind == BodyKind::Static;
        if !is_otherwise_equal || !is_static || self.attachments.proxies.of(slot).is_empty() {
            return None;
        }
        new_mesh.as_heightfield()?.changes_from(old_mesh.as_heightfield()?)
    }

    /// Gives a collider new heights, which differ within `region`, and keeps its pairs. A body that
    /// the ground rises into is lifted with the ground, since from below it would fall through.
    pub(super) fn set_heights(
        &mut self,
        slot: Slot<Collider>,
        desc: ColliderDesc,
        region: Aabb,
        gravity: Vec3,
    ) {
        self.apply_edits();
        let (ground, new) = (self.attachments.proxies.of(slot)[0], desc.shape.clone());
        let old = std::mem::replace(&mut self.colliders[slot].desc, desc).shape;
        let proxy = &mut self.proxies[ground];
        proxy.geometry = new.parts()[0].geometry.clone();
        proxy.update_extents(&self.bodies[proxy.body]);
        if proxy.new_bounds(self.prediction) != Some(proxy.bounds) {
            self.dirty.proxies.insert(ground);
        }

        let near = self.moving_proxies_in(region, &self.proxies[ground]);
        for &proxy in &near {
            self.pairs.invalidate_all_of(proxy);
            self.wake(self.proxies[proxy].body);
        }

        let ground = &self.proxies[ground];
        let local_axis = new.as_mesh().map_or(Vec3A::Y, |(_, mesh)| height_axis(mesh));
        let axis = ground.rotation * local_axis;
        let up = if axis.dot(gravity.into()) > 0.0 { -axis } else { axis };
        let surfaces = [&old, &new].map(|shape| &shape.parts()[0].geometry);
        let liftable = near.iter().map(|&proxy| &self.proxies[proxy]).filter(|proxy| {
            ground.is_solid() && proxy.is_solid() && proxy.kind == BodyKind::Dynamic
        });
        let rises = liftable.filter_map(|proxy| {
            let pose = ground.pose_about(proxy.center);
            let [before, after] = surfaces.map(|surface| depth_in((surface, &pose), proxy, up));
            let was_above = before < MAX_INTRUSION * proxy.size;
            (was_above && after > before).then_some((proxy.body, after - before))
        });
        self.lift(rises.collect(), up);
    }

    /// The moving proxies that may collide with `ground` within a box in its frame, in slot order.
    fn moving_proxies_in(&self, region: Aabb, ground: &Proxy) -> Vec<Slot<Proxy>> {
        let bounds = region.transformed(&Placement::from_pose(&ground.pose())).grown(ground.skin);
        let (query, mut found) = (SweptAabb::stationary(bounds), Vec::new());
        self.broad_phase.query(TreeFilter::Moving, ground.center, &query, &mut 0.0, |proxy, _| {
            found.push(proxy)
        });
        found.retain(|&proxy| self.proxies[proxy].may_collide(ground));
        found.sort_unstable_by_key(|proxy| proxy.index());
        found
    }

    /// Moves each body `up` by its distance, in metres, with all that rests on it or is joined to
    /// it.
    fn lift(&mut self, mut rises: Vec<(Slot<Body>, f32)>, up: Vec3A) {
        rises.sort_by(|a, b| a.1.total_cmp(&b.1));
        let mut lifted = SlotSet::default();
        while let Some((slot, rise)) = rises.pop() {
            if lifted.contains(slot) || !self.bodies[slot].is_dynamic() {
                continue;
            }
            lifted.insert(slot);
            let carried = self.joints.bodies_joined_to(slot).chain(self.resting_on(slot, up));
            rises.extend(carried.map(|body| (body, rise)));
            let body = &mut self.bodies[slot];
            body.place(WorldPose { position: body.pose.position + up * rise, ..body.pose });
        }
        lifted.iter().for_each(|slot| self.mark_pose_changed(slot));
    }

    /// The bodies that touch `body` from above.
    fn resting_on(&self, body: Slot<Body>, up: Vec3A) -> impl Iterator<Item = Slot<Body>> {
        let manifolds = self.pairs_of(body).flat_map(|pair| self.pairs.active_manifolds(pair));
        manifolds.filter_map(move |(slot, manifold)| {
            let [first, second] = self.bodies_of(slot);
            let (other, normal) =
                if first == body { (second, manifold.normal) } else { (first, -manifold.normal) };
            (normal.dot(up) > MIN_SUPPORT_COSINE).then_some(other)
        })
    }
}

/// The direction in which a heightfield's heights rise, in its own frame.
fn height_axis(mesh: &Mesh) -> Vec3A {
    mesh.as_heightfield().map_or(Vec3A::Y, |field| field.map.y_axis.normalize_or(Vec3A::Y))
}

/// How far a proxy must go `up` to be clear of the ground, by a shape cast from above. The
/// ground's pose is relative to the proxy's centre.
fn depth_in(ground: PlacedPart, proxy: &Proxy, up: Vec3A) -> f32 {
    let [field, own] = [ground.0.bounds(ground.1), proxy.geometry.bounds(&proxy.pose())];
    let height = (field.center() - own.center()).dot(up)
        + 0.5 * (field.extents() + own.extents()).dot(up.abs())
        + proxy.size;
    let above = Pose::new(proxy.arm + up * height, proxy.rotation);
    let landing = probe::sweep([ground, (&proxy.geometry, &above)], -up, height, 0.0, |_| true);
    landing.map_or(0.0, |hit| height - hit.distance)
}
