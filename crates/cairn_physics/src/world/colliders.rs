//! Adding, changing and removing colliders, and the proxies and pairs that they bring.

use super::{Assembly, World};
use crate::collider::Collider;
use crate::collision::{Pair, PairKind, Proxy};
use crate::graph::Constraint;
use crate::pool::Slot;
use crate::{BodyId, BodyKind, BodyRef, ColliderDesc, ColliderId, Error, Pose};

/// A collider as it is now.
#[derive(Clone, Copy)]
pub struct ColliderRef<'a> {
    pub(super) world: &'a World,
    pub(super) slot: Slot<Collider>,
}

impl<'a> ColliderRef<'a> {
    /// Its id.
    pub fn id(&self) -> ColliderId {
        ColliderId(self.world.colliders.handle(self.slot))
    }

    /// Its description.
    #[inline]
    pub fn desc(&self) -> &'a ColliderDesc {
        &self.world.colliders[self.slot].desc
    }

    /// The body that it is on.
    #[inline]
    pub fn body(&self) -> BodyRef<'a> {
        BodyRef { world: self.world, slot: self.world.colliders[self.slot].body }
    }

    /// Where its shape lies in the world.
    #[inline]
    pub fn pose(&self) -> Pose {
        self.body().pose() * self.desc().pose
    }
}

impl World {
    /// Fixes a collider to a body.
    pub fn add_collider(&mut self, body: BodyId, desc: ColliderDesc) -> Result<ColliderId, Error> {
        let (body, desc) = (self.slot_of(body)?, desc.checked()?);
        let slot = self.colliders.insert(Collider { desc, body, proxies: Default::default() });
        self.bodies[body].colliders.push(slot);
        self.add_proxies(slot);
        Ok(ColliderId(self.colliders.handle(slot)))
    }

    /// Removes a collider, if it is there, and wakes what it touched.
    pub fn remove_collider(&mut self, id: ColliderId) {
        self.colliders.resolve(id.0).into_iter().for_each(|slot| self.drop_collider(slot));
    }

    /// A collider, unless it was removed.
    pub fn collider(&self, id: ColliderId) -> Option<ColliderRef<'_>> {
        self.colliders.resolve(id.0).map(|slot| ColliderRef { world: self, slot })
    }

    /// All colliders.
    pub fn colliders(&self) -> impl Iterator<Item = ColliderRef<'_>> {
        self.colliders.iter().map(|(slot, _)| ColliderRef { world: self, slot })
    }

    /// Replaces a collider's description, and wakes what it touches if that differs.
    pub fn set_collider(&mut self, id: ColliderId, desc: ColliderDesc) -> Result<(), Error> {
        let slot = self.colliders.resolve(id.0).ok_or(Error::Removed("collider"))?;
        let (desc, old) = (desc.checked()?, &self.colliders[slot].desc);
        if desc == *old {
            return Ok(());
        }
        if let Some(changes) = self.changed_heights(slot, &desc) {
            self.set_heights(slot, desc, changes);
            return Ok(());
        }
        if !desc.pairs_like(old) {
            self.drop_proxies(slot);
            self.colliders[slot].desc = desc;
            self.add_proxies(slot);
            return Ok(());
        }
        // The pairs stay, and with them the forces that hold up whatever rests here.
        for (&proxy, part) in self.colliders[slot].proxies.iter().zip(desc.shape.parts()) {
            (self.proxies[proxy].local, self.proxies[proxy].skin) =
                (desc.pose * part.pose, desc.margin);
        }
        self.colliders[slot].desc = desc;
        self.mark_collider(slot);
        Ok(())
    }

    /// Notes that a collider changed. On a static body that concerns no other, so a level may have many.
    fn mark_collider(&mut self, slot: Slot<Collider>) {
        let body = self.colliders[slot].body;
        if self.bodies[body].desc.kind != BodyKind::Static {
            return self.mark_reweigh(body);
        }
        self.assembly = Assembly::Stale;
        for index in 0..self.colliders[slot].proxies.len() {
            let proxy = self.colliders[slot].proxies[index];
            self.proxies[proxy].update_extents(&self.bodies[body]);
            self.edited_proxies.insert(proxy);
            self.pairs.invalidate_all_of(proxy);
            (0..self.pairs.of(proxy).len())
                .for_each(|i| self.disturb_pair(self.pairs.of(proxy)[i].pair));
        }
    }

    pub(super) fn drop_collider(&mut self, slot: Slot<Collider>) {
        self.drop_proxies(slot);
        let body = self.colliders.remove(slot).body;
        let colliders = &mut self.bodies[body].colliders;
        if let Some(index) = colliders.iter().rposition(|&other| other == slot) {
            colliders.swap_remove(index);
        }
    }

    pub(super) fn add_proxies(&mut self, slot: Slot<Collider>) {
        let awake = self.graph.is_awake(self.colliders[slot].body);
        for child in 0..self.colliders[slot].proxy_count() {
            let proxy = self.proxies.insert(self.new_proxy(slot, child));
            self.colliders[slot].proxies.push(proxy);
            if awake {
                self.awake_proxies.insert(proxy);
            }
        }
        self.mark_collider(slot);
    }

    pub(super) fn new_proxy(&self, collider: Slot<Collider>, child: usize) -> Proxy {
        let Collider { desc, body, .. } = &self.colliders[collider];
        let part = &desc.shape.parts()[child];
        Proxy {
            geometry: part.geometry.clone(),
            unbounded: part.geometry.is_unbounded(),
            child: child as u32,
            skin: desc.margin,
            role: desc.role,
            has_seams: true,
            local: desc.pose * part.pose,
            layers: desc.layers,
            kind: self.bodies[*body].desc.kind,
            collider,
            body: *body,
            ..Proxy::default()
        }
    }

    pub(super) fn drop_proxies(&mut self, slot: Slot<Collider>) {
        for proxy in std::mem::take(&mut self.colliders[slot].proxies) {
            while let Some(pair) = self.pairs.of(proxy).last().map(|neighbour| neighbour.pair) {
                self.disturb_pair(pair);
                self.drop_pair(pair);
            }
            self.awake_proxies.remove(proxy);
            self.edited_proxies.remove(proxy);
            self.broad_phase.remove(proxy, &self.proxies.remove(proxy));
        }
        self.mark_collider(slot);
    }

    pub(super) fn new_pair(&self, proxies: [Slot<Proxy>; 2]) -> Pair {
        let [a, b] = proxies.map(|proxy| &self.proxies[proxy]);
        let [first, second] = [a, b].map(|proxy| &self.colliders[proxy.collider].desc);
        let (reviewed, timed) =
            (first.reviewed || second.reviewed, first.impacts.or(second.impacts).is_some());
        let nature = match a.is_solid() && b.is_solid() {
            // A pair that is found late in a step waits for its review.
            false => PairKind::Sensor { inside: false, muted: reviewed },
            true if a.is_mesh() || b.is_mesh() => PairKind::Mesh,
            true => PairKind::Convex,
        };
        Pair {
            proxies,
            kind: nature,
            has_hook: reviewed,
            reports_impacts: timed,
            ..Pair::default()
        }
    }

    /// Whether a pair is looked at after each solve.
    pub(super) fn reports(&self, pair: &Pair) -> bool {
        let has_events =
            |&proxy: &Slot<Proxy>| self.colliders[self.proxies[proxy].collider].desc.events;
        matches!(pair.kind, PairKind::Sensor { .. })
            || pair.reports_impacts
            || pair.proxies.iter().any(has_events)
    }

    /// Takes away all its contact points.
    pub(super) fn empty_pair(&mut self, pair: Slot<Pair>) {
        for slot in self.pairs.manifold_slots(pair).collect::<smallvec::SmallVec<[_; 4]>>() {
            self.graph.unlink(Constraint::Contact(slot));
            self.pairs.manifolds[slot.index()].clear();
            (self.pairs.pool[slot].kernel, self.pairs.pool[slot].slack) = (None, Pair::STALE);
        }
    }

    pub(super) fn drop_pair(&mut self, pair: Slot<Pair>) {
        self.pairs
            .manifold_slots(pair)
            .for_each(|slot| self.graph.unlink(Constraint::Contact(slot)));
        if self.reporting.contains(pair) {
            self.reporting.remove(pair);
            self.touches.release(pair);
        }
        self.overruled.remove(pair);
        self.accepted.remove(pair);
        self.pairs.remove(pair);
    }
}
