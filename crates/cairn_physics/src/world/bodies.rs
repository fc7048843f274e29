//! Adding, changing and reading bodies.

use glam::{Vec3, Vec3A};

use super::{Assembly, ColliderRef, World};
use crate::Shape;
use crate::body::{Body, Inertia, Roundness};
use crate::graph::Constraint;
use crate::math::Twist;
use crate::pool::Slot;
use crate::shape::{Convex, Geometry};
use crate::{BodyDesc, BodyId, BodyKind, Error, MassProperties, Method, Pose, Velocity};

/// A body as it is now.
#[derive(Clone, Copy)]
pub struct BodyRef<'a> {
    pub(super) world: &'a World,
    pub(super) slot: Slot<Body>,
}

impl<'a> BodyRef<'a> {
    #[inline]
    fn body(&self) -> &'a Body {
        &self.world.bodies[self.slot]
    }

    /// Its id.
    pub fn id(&self) -> BodyId {
        BodyId(self.world.bodies.handle(self.slot))
    }

    /// Its description.
    #[inline]
    pub fn desc(&self) -> &'a BodyDesc {
        &self.body().desc
    }

    /// The pose of its origin.
    #[inline]
    pub fn pose(&self) -> Pose {
        self.body().pose
    }

    /// Its velocity.
    #[inline]
    pub fn velocity(&self) -> Velocity {
        let Twist { linear, angular } = self.body().velocity;
        Velocity { linear: linear.into(), angular: angular.into() }
    }

    /// The velocity of the point of the body that lies at `point` in the world.
    pub fn velocity_at(&self, point: Vec3) -> Vec3 {
        self.body().motion().at(Vec3A::from(point) - self.body().center).into()
    }

    /// The steady velocity that would take it to `pose` in `time`, by the shorter way round.
    pub fn velocity_to_reach(&self, pose: Pose, time: f32) -> Velocity {
        let center = pose.transform_point(self.mass_properties().center.into());
        let here = self.pose().transform_point(self.mass_properties().center.into());
        let turn = pose.rotation * self.pose().rotation.conjugate();
        let angle = 2.0 * libm::atan2f(turn.xyz().length(), turn.w.abs()).copysign(turn.w);
        Velocity {
            linear: ((center - here) / time).into(),
            angular: turn.xyz().normalize_or_zero() * angle / time,
        }
    }

    /// A number that it shares with the bodies of its island, for as long as that lasts.
    pub fn island(&self) -> Option<usize> {
        self.world.graph.node(self.slot).island.map(Slot::index)
    }

    /// Its colliders.
    #[inline]
    pub fn colliders(&self) -> impl Iterator<Item = ColliderRef<'a>> + Clone + use<'a> {
        let world = self.world;
        self.body().colliders.iter().map(move |&slot| ColliderRef { world, slot })
    }

    /// Its colliders, each with its mass properties at a density of one, in its own frame. Open meshes that together
    /// enclose a volume share that solid by their areas.
    pub fn collider_masses(
        &self,
    ) -> impl Iterator<Item = (ColliderRef<'a>, MassProperties)> + use<'a> {
        let shapes = self.colliders().map(|it| (&it.desc().shape, it.desc().pose, 1.0));
        self.colliders().zip(Shape::mass_properties_of_each(shapes))
    }

    /// Its mass, from its colliders and its description.
    pub fn mass_properties(&self) -> MassProperties {
        // Nothing needs the mass of a static body, so it is not kept up to date.
        match self.world.reweigh.contains(self.slot) || self.desc().kind == BodyKind::Static {
            true => self.world.inertia_of(self.slot).properties(),
            false => self.body().inertia.properties(),
        }
    }

    /// Whether its island sleeps. A static body never does.
    #[inline]
    pub fn is_asleep(&self) -> bool {
        self.world.graph.node(self.slot).island.is_some() && !self.world.graph.is_awake(self.slot)
    }

    /// Whether it is among the [`moved_bodies`](World::moved_bodies).
    #[inline]
    pub fn has_moved(&self) -> bool {
        self.world.moved.contains(self.slot)
    }

    /// What solved its island in the last step in which it was awake.
    pub fn method(&self) -> Method {
        let graph = &self.world.graph;
        graph
            .node(self.slot)
            .island
            .map_or(Method::Sweep, |island| graph.islands[island].history.method)
    }
}

impl World {
    /// Adds a body, awake.
    pub fn add_body(
        &mut self,
        desc: BodyDesc,
        pose: Pose,
        velocity: Velocity,
    ) -> Result<BodyId, Error> {
        desc.check()?;
        velocity.check()?;
        let (kind, pose, velocity) = (desc.kind, pose.checked()?, twist(velocity));
        let slot = self.bodies.insert(Body {
            desc,
            pose,
            velocity,
            center: pose.position,
            size: 1.0,
            ..Body::default()
        });
        self.graph.add_body(slot, kind);
        self.mark_reweigh(slot);
        Ok(BodyId(self.bodies.handle(slot)))
    }

    /// Removes a body with its colliders and joints, if it is there, and wakes what it touched.
    pub fn remove_body(&mut self, id: BodyId) {
        let Ok(slot) = self.editable(id) else { return };
        while let Some(&joint) = self.bodies[slot].joints.last() {
            self.drop_joint(joint);
        }
        while let Some(&collider) = self.bodies[slot].colliders.last() {
            self.drop_collider(collider);
        }
        self.graph.remove_body(slot);
        self.bodies.remove(slot);
        self.edited.remove(slot);
        self.reweigh.remove(slot);
        self.moved.remove(slot);
        self.assembly = Assembly::Stale;
    }

    /// A body, unless it was removed.
    #[inline]
    pub fn body(&self, id: BodyId) -> Option<BodyRef<'_>> {
        self.bodies.resolve(id.0).map(|slot| BodyRef { world: self, slot })
    }

    /// Replaces a body's description, and wakes it if that differs.
    pub fn set_body(&mut self, id: BodyId, desc: BodyDesc) -> Result<(), Error> {
        let slot = self.editable(id)?;
        desc.check()?;
        if desc == self.bodies[slot].desc {
            return Ok(());
        }
        if desc.kind == self.bodies[slot].desc.kind {
            self.bodies[slot].desc = desc;
        } else {
            self.change_kind(slot, desc);
        }
        self.mark_reweigh(slot);
        Ok(())
    }

    /// Teleports a body, and wakes it and what it touched.
    pub fn set_pose(&mut self, id: BodyId, pose: Pose) -> Result<(), Error> {
        let (slot, pose) = (self.editable(id)?, pose.checked()?);
        self.bodies[slot].place(pose);
        self.mark_moved(slot);
        Ok(())
    }

    /// Sets a body's velocity, and wakes it if that differs.
    pub fn set_velocity(&mut self, id: BodyId, velocity: Velocity) -> Result<(), Error> {
        let slot = self.editable(id)?;
        velocity.check()?;
        if self.bodies[slot].velocity != twist(velocity) {
            self.bodies[slot].velocity = twist(velocity);
            self.mark_edited(slot);
        }
        Ok(())
    }

    /// Wakes a body's island.
    pub fn wake_body(&mut self, id: BodyId) -> Result<(), Error> {
        self.editable(id).map(|slot| self.disturb(slot))
    }

    /// Puts a body to sleep, with the whole of its island.
    pub fn sleep_body(&mut self, id: BodyId) -> Result<(), Error> {
        let slot = self.editable(id)?;
        self.apply_edits();
        self.assembly = Assembly::Stale;
        self.graph.node(slot).island.into_iter().for_each(|island| self.put_to_sleep(island));
        Ok(())
    }

    pub(super) fn slot_of(&self, id: BodyId) -> Result<Slot<Body>, Error> {
        self.bodies.resolve(id.0).ok_or(Error::Removed("body"))
    }

    fn editable(&self, id: BodyId) -> Result<Slot<Body>, Error> {
        match self.slot_of(id)? {
            slot if slot == Self::GROUND => {
                Err(Error::invalid("body", "the ground", "one that was added"))
            }
            slot => Ok(slot),
        }
    }

    /// Trees, pairs, islands and colours all depend on the kind, so the body leaves them and re-enters.
    fn change_kind(&mut self, slot: Slot<Body>, desc: BodyDesc) {
        let (colliders, joints) =
            (self.bodies[slot].colliders.clone(), self.bodies[slot].joints.clone());
        self.disturb_around(slot);
        colliders.iter().for_each(|&collider| self.drop_proxies(collider));
        joints.iter().for_each(|&joint| self.graph.unlink(Constraint::Joint(joint)));
        self.graph.remove_body(slot);
        self.graph.add_body(slot, desc.kind);
        self.bodies[slot].desc = desc;
        (self.bodies[slot].load, self.bodies[slot].trend) = (Twist::ZERO, None);
        colliders.iter().for_each(|&collider| self.add_proxies(collider));
        joints.iter().for_each(|&joint| self.link_joint(joint));
    }

    fn inertia_of(&self, slot: Slot<Body>) -> Inertia {
        let body = &self.bodies[slot];
        let descs = || body.colliders.iter().map(|&collider| &self.colliders[collider].desc);
        // Colliders that all lack density still tell how a given mass is spread.
        let weightless = body.desc.mass.is_some() && descs().all(|desc| desc.density == 0.0);
        let shapes = descs()
            .map(|desc| (&desc.shape, desc.pose, if weightless { 1.0 } else { desc.density }));
        let own = Shape::mass_properties_of_each(shapes);
        let matter = own.zip(descs()).map(|(own, desc)| own.placed(desc.pose));
        Inertia::new(&body.desc, MassProperties::combined(matter))
    }

    /// Brings a body's mass up to date, if an edit changed it.
    pub(super) fn weigh(&mut self, slot: Slot<Body>) {
        if !self.reweigh.contains(slot) {
            return;
        }
        self.reweigh.remove(slot);
        self.measure_body(slot);
        self.graph.set_ranks(slot, &self.bodies[slot].desc);
        let body = &mut self.bodies[slot];
        body.center = body.pose.transform_point(body.inertia.local_center);
        // Manifolds hold arms from the centre of mass.
        self.mark_moved(slot);
        for index in 0..self.bodies[slot].joints.len() {
            self.measure_joint(self.bodies[slot].joints[index]);
        }
    }

    /// Finds all that follows from a body's description and colliders.
    pub(super) fn measure_body(&mut self, slot: Slot<Body>) {
        let fixed = self.bodies[slot].desc.kind == BodyKind::Static;
        self.bodies[slot].inertia = if fixed { Inertia::default() } else { self.inertia_of(slot) };
        let body = &mut self.bodies[slot];
        let (mut size, mut roundness) = (None, Roundness::None);
        let proxies =
            || body.colliders.iter().flat_map(|&collider| &self.colliders[collider].proxies);
        let seamed = !body.is_dynamic() || proxies().nth(1).is_some();
        for &proxy in proxies() {
            let proxy = &mut self.proxies[proxy];
            proxy.update_extents(body);
            proxy.has_seams = seamed;
            if proxy.is_solid() {
                roundness = match proxy.geometry {
                    _ if size.is_some() => Roundness::None,
                    Geometry::Convex(Convex::Sphere { .. } | Convex::Capsule { .. }) => {
                        Roundness::Spins
                    }
                    Geometry::Convex(Convex::Cylinder { .. } | Convex::Cone { .. }) => {
                        Roundness::Rolls
                    }
                    _ => Roundness::None,
                };
                size = Some(proxy.size.max(size.unwrap_or(0.0)));
            }
        }
        body.size = size.unwrap_or(1.0);
        body.roundness = roundness;
    }

    /// Notes that a body's velocity changed.
    pub(super) fn mark_edited(&mut self, slot: Slot<Body>) {
        self.edited.insert(slot);
        self.disturb(slot);
    }

    /// Notes that a body's pose changed, so that its contacts no longer hold.
    pub(super) fn mark_moved(&mut self, slot: Slot<Body>) {
        self.edited.insert(slot);
        self.disturb_around(slot);
        for &collider in &self.bodies[slot].colliders {
            self.colliders[collider]
                .proxies
                .iter()
                .for_each(|&proxy| self.pairs.invalidate_all_of(proxy));
        }
    }

    /// Notes that a body's colliders or description changed.
    pub(super) fn mark_reweigh(&mut self, slot: Slot<Body>) {
        self.reweigh.insert(slot);
        self.mark_edited(slot);
    }
}

fn twist(velocity: Velocity) -> Twist {
    Twist::new(Vec3A::from(velocity.linear), Vec3A::from(velocity.angular))
}
