//! Edits of a static heightfield, which concern only what is near them.

use glam::Vec3A;

use super::{Assembly, World};
use crate::body::Body;
use crate::collider::Collider;
use crate::collision::probe::{self, Solid};
use crate::collision::{Proxy, TreeFilter};
use crate::math::{Aabb, Placement, Pose, SweptAabb};
use crate::pool::{Slot, SlotSet};
use crate::shape::Mesh;
use crate::{BodyKind, ColliderDesc};

/// What has sunk further into the ground than this share of its size is not on it.
const MAX_INTRUSION: f32 = 0.5;

/// One body lies on another if the cosine of the slope between them is above this.
const MIN_SUPPORT: f32 = 0.2;

impl World {
    /// If `desc` differs from a collider's only in the heights of a static heightfield, a box in the frame of that
    /// around the difference.
    pub(super) fn changed_heights(
        &self,
        slot: Slot<Collider>,
        desc: &ColliderDesc,
    ) -> Option<Aabb> {
        let Collider { desc: old, body, proxies } = &self.colliders[slot];
        let [(before, old_mesh), (after, new_mesh)] = [old.shape.as_mesh()?, desc.shape.as_mesh()?];
        let is_alike =
            before == after && *old == ColliderDesc { shape: old.shape.clone(), ..desc.clone() };
        (is_alike && !proxies.is_empty() && self.bodies[*body].desc.kind == BodyKind::Static)
            .then_some(())?;
        new_mesh.as_heightfield()?.changes_from(old_mesh.as_heightfield()?)
    }

    /// Gives a collider such a description, and keeps its pairs. What the ground rises into rises with it, since it
    /// would fall through from below.
    pub(super) fn set_heights(&mut self, slot: Slot<Collider>, desc: ColliderDesc, changes: Aabb) {
        self.apply_edits();
        self.assembly = Assembly::Stale;
        let (id, shape) = (self.colliders[slot].proxies[0], desc.shape.clone());
        let old = std::mem::replace(&mut self.colliders[slot].desc, desc).shape;
        let proxy = &mut self.proxies[id];
        proxy.geometry = shape.parts()[0].geometry.clone();
        proxy.update_extents(&self.bodies[proxy.body]);
        if proxy.new_bounds(self.prediction) != Some(proxy.bounds) {
            self.edited_proxies.insert(id);
        }

        let (ground, mut near) = (&self.proxies[id], Vec::new());
        let around =
            SweptAabb::still(changes.placed(&Placement::of(&ground.pose)).grown(ground.skin));
        self.broad_phase.query(TreeFilter::Moving, &around, &mut 0.0, |proxy, _| near.push(proxy));
        near.retain(|&proxy| self.proxies[proxy].may_collide(ground));
        near.sort_unstable_by_key(|proxy| proxy.index());
        let (pose, is_solid) = (ground.pose, ground.is_solid());
        for &proxy in &near {
            self.pairs.invalidate_all_of(proxy);
            self.disturb(self.proxies[proxy].body);
        }
        let axis = pose.rotation * shape.as_mesh().map_or(Vec3A::Y, |(_, mesh)| height_axis(mesh));
        let up = if axis.dot(self.settings.gravity.into()) > 0.0 { -axis } else { axis };
        let grounds = [&old, &shape].map(|shape| (&shape.parts()[0].geometry, &pose));
        let loose = near.iter().map(|&proxy| &self.proxies[proxy]);
        let loose = loose.filter(|it| is_solid && it.is_solid() && it.kind == BodyKind::Dynamic);
        let rises = loose.filter_map(|proxy| {
            let [before, after] = grounds.map(|ground| depth_in(ground, proxy, up));
            let was_above = before < MAX_INTRUSION * proxy.size;
            (was_above && after > before).then_some((proxy.body, after - before))
        });
        self.lift(rises.collect(), up);
    }

    /// Has each body rise by so much, with what lies on it or is joined to it.
    fn lift(&mut self, mut rises: Vec<(Slot<Body>, f32)>, up: Vec3A) {
        rises.sort_by(|a, b| a.1.total_cmp(&b.1));
        let mut lifted = SlotSet::default();
        while let Some((slot, rise)) = rises.pop() {
            if lifted.contains(slot) || !self.bodies[slot].is_dynamic() {
                continue;
            }
            lifted.insert(slot);
            let joined = self.bodies[slot].joints.iter().flat_map(|&it| self.joints[it].bodies);
            rises.extend(joined.chain(self.bodies_on(slot, up)).map(|body| (body, rise)));
            let body = &mut self.bodies[slot];
            body.place(Pose::new(body.pose.position + up * rise, body.pose.rotation));
        }
        lifted.iter().for_each(|slot| self.mark_moved(slot));
    }

    fn bodies_on(&self, slot: Slot<Body>, up: Vec3A) -> impl Iterator<Item = Slot<Body>> {
        self.pairs_of(slot).flat_map(|pair| self.pairs.manifold_slots(pair)).filter_map(
            move |pair| {
                let ([first, second], manifold) =
                    (self.bodies_of(pair), &self.pairs.manifolds[pair.index()]);
                let (other, normal) = if first == slot {
                    (second, manifold.normal)
                } else {
                    (first, -manifold.normal)
                };
                (self.pairs.pool[pair].kernel.is_some() && normal.dot(up) > MIN_SUPPORT)
                    .then_some(other)
            },
        )
    }
}

fn height_axis(mesh: &Mesh) -> Vec3A {
    mesh.as_heightfield().map_or(Vec3A::Y, |field| field.map.y_axis.normalize_or(Vec3A::Y))
}

/// How far a proxy must go `up` to be clear of the ground.
fn depth_in(ground: Solid, proxy: &Proxy, up: Vec3A) -> f32 {
    let [field, own] = [ground.0.bounds(ground.1), proxy.geometry.bounds(&proxy.pose)];
    let height = (field.center() - own.center()).dot(up)
        + 0.5 * (field.extents() + own.extents()).dot(up.abs())
        + proxy.size;
    let above = Pose::new(proxy.pose.position + up * height, proxy.pose.rotation);
    let landing = probe::sweep([ground, (&proxy.geometry, &above)], -up, height, 0.0, |_| true);
    landing.map_or(0.0, |hit| height - hit.distance)
}
