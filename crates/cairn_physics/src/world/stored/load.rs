//! From a stored world to a live one. Each function gives `None` for data that does not fit together.

use glam::Vec3A;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{BodyV1, ColliderV1, JointV1, ProxyV1, WorldV1};
use crate::body::{Body, GeometricStiffness, Rest, Trend};
use crate::collider::Collider;
use crate::collision::{Pairs, Prediction, TouchTracker};
use crate::error::check_vector;
use crate::graph::{Constraint, Graph, Kernel};
use crate::joint::{Joint, Pivot};
use crate::limits::{MAX_COORDINATE, MAX_SPEED, MAX_TIMESTEP};
use crate::math::{Aabb, MinMax, Twist};
use crate::pool::StoredPool;
use crate::world::joints::exclusion_key;
use crate::{BodyKind, Settings, Shape, World};

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

fn twist([linear, angular]: [Vec3A; 2]) -> Option<Twist> {
    Some(Twist::new(linear, angular)).filter(|twist| twist.is_finite())
}

impl WorldV1 {
    pub(super) fn open(self) -> Option<World> {
        let (mut world, Self { gravity, substeps, time_to_sleep, prediction: [dt, envelope], .. }) =
            (World::new(), &self);
        world
            .set_settings(Settings {
                gravity: *gravity,
                substeps: *substeps,
                time_to_sleep: *time_to_sleep,
                ..Settings::default()
            })
            .ok()?;
        world.prediction = Prediction { dt: *dt, envelope: *envelope, swept: true };
        require((0.0..=MAX_TIMESTEP).contains(dt) && (0.0..=1e10).contains(envelope))?;
        world.load_bodies(self.bodies)?;
        world.load_colliders(self.colliders, self.proxies, &self.shapes)?;
        world.load_joints(self.joints)?;

        world.pairs = Pairs::load(self.pairs, |proxies| {
            let [a, b] =
                proxies.map(|proxy| world.proxies.contains(proxy).then(|| &world.proxies[proxy]));
            let (a, b) = a.zip(b)?;
            (!b.is_unbounded() && a.may_collide(b)).then(|| world.new_pair(proxies))
        })?;
        world.graph = Graph::load(self.islands, &world.bodies, |constraint| match constraint {
            Constraint::Joint(joint) => {
                world.joints.contains(joint).then(|| (world.joints[joint].bodies, Kernel::Joint))
            }
            Constraint::Contact(pair) => {
                let kernel =
                    world.pairs.pool.contains(pair).then(|| world.pairs.pool[pair].kernel)??;
                Some((world.bodies_of(pair), kernel))
            }
        })?;
        world.touches = TouchTracker::load(self.touches)?;
        world.arriving = self.arriving.iter().map(super::ImpactV1::open).collect();
        for (slot, proxy) in world.proxies.iter() {
            if world.graph.is_awake(proxy.body) {
                world.awake_proxies.insert(slot);
            }
            for pair in world.pairs.of(slot).iter().map(|neighbour| neighbour.pair) {
                if world.reports(&world.pairs.pool[pair]) {
                    world.reporting.insert(pair);
                }
            }
        }
        Some(world)
    }
}

impl World {
    fn load_bodies(&mut self, stored: StoredPool<BodyV1>) -> Option<()> {
        let records;
        (self.bodies, records) = stored.open()?;
        for (slot, record) in records {
            let BodyV1 { desc, pose, center, velocity, load, history, colliders, joints, .. } =
                record;
            desc.check().ok()?;
            check_vector("centre", center, 2.0 * MAX_COORDINATE).ok()?;
            velocity
                .into_iter()
                .try_for_each(|half| check_vector("velocity", half, MAX_SPEED))
                .ok()?;
            let [time, start, angular] = history;
            let trend = match record.trend {
                Some([value, last, earlier, lead]) => Some(Box::new(Trend {
                    value: twist(value)?,
                    changes: [twist(last)?, twist(earlier)?],
                    lead: twist(lead)?,
                })),
                None => None,
            };
            self.bodies[slot] = Body {
                pose: pose.checked().ok()?,
                velocity: twist(velocity)?,
                load: twist(load)?,
                rest: Rest { time, start, pose: record.rest_pose.unwrap_or(pose) },
                trend,
                colliders: colliders.into(),
                joints: joints.into(),
                desc,
                center,
                geometric_stiffness: GeometricStiffness {
                    linear: record.linear_stiffness,
                    angular,
                },
                ..Body::default()
            };
        }
        require(
            self.bodies.contains(Self::GROUND)
                && self.bodies[Self::GROUND].desc.kind == BodyKind::Static,
        )
    }

    fn load_colliders(
        &mut self,
        colliders: StoredPool<ColliderV1>,
        proxies: StoredPool<ProxyV1>,
        shapes: &[Shape],
    ) -> Option<()> {
        let (records, states);
        (self.colliders, records) = colliders.open()?;
        (self.proxies, states) = proxies.open()?;
        let mut unclaimed = FxHashMap::from_iter(states);
        let (mut owners, mut claimed) = (FxHashMap::default(), Vec::new());
        for (slot, ColliderV1 { desc, body, proxies }) in records {
            let shape = shapes.get(desc.shape)?.clone();
            self.colliders[slot] = Collider {
                desc: desc.open(shape).checked().ok()?,
                body,
                proxies: proxies.as_slice().into(),
            };
            require(
                self.bodies.contains(body) && proxies.len() == self.colliders[slot].proxy_count(),
            )?;
            owners.insert(slot, body);
            for (child, proxy) in proxies.into_iter().enumerate() {
                claimed.push((proxy, unclaimed.remove(&proxy)?));
                self.proxies[proxy] = self.new_proxy(slot, child);
            }
        }
        let bodies: Vec<_> = self.bodies.iter().map(|(slot, _)| slot).collect();
        for slot in bodies {
            require(
                self.bodies[slot]
                    .colliders
                    .iter()
                    .all(|collider| owners.remove(collider) == Some(slot)),
            )?;
            self.measure_body(slot);
        }
        require(unclaimed.is_empty() && owners.is_empty())?;

        for &(slot, ProxyV1 { bounds: [min, max], travel, .. }) in &claimed {
            let proxy = &mut self.proxies[slot];
            proxy.follow(&self.bodies[proxy.body], self.prediction);
            let within = proxy.is_unbounded()
                || min.abs().at_least(max.abs()).greatest() < 4.0 * MAX_COORDINATE;
            require(within && min.cmple(max).all() && travel.is_finite())?;
            (proxy.bounds, proxy.travel) = (Aabb { min, max }, travel);
        }
        self.broad_phase
            .update(&claimed.iter().map(|(slot, _)| *slot).collect::<Vec<_>>(), &self.proxies);
        claimed
            .iter()
            .filter(|(_, state)| !state.moved)
            .for_each(|(slot, _)| self.broad_phase.moved().remove(*slot));
        let crowds = &mut self.broad_phase.crowds;
        crowds.members =
            claimed.iter().filter(|(_, it)| it.in_crowd).map(|&(slot, _)| slot).collect();
        crowds.waiting =
            claimed.iter().filter(|(_, it)| it.waiting).map(|&(slot, _)| slot).collect();
        Some(())
    }

    fn load_joints(&mut self, stored: StoredPool<JointV1>) -> Option<()> {
        let records;
        (self.joints, records) = stored.open()?;
        let ends = self
            .bodies
            .iter()
            .flat_map(|(slot, body)| body.joints.iter().map(move |&joint| (slot, joint)));
        let ends: Vec<_> = ends.collect();
        require(ends.len() == 2 * self.joints.len())?;
        let mut unclaimed = FxHashSet::from_iter(ends);
        for (slot, record) in records {
            let JointV1 { desc, bodies, pivot: [gap, force], rows, load, turns, .. } = record;
            let (remembered, remembered_rows) = record.remembered;
            let (desc, joint) = (desc.open().checked().ok()?, &mut self.joints[slot]);
            require(bodies.iter().all(|&body| unclaimed.remove(&(body, slot))))?;
            if desc.collision_disabled {
                *self.exclusions.entry(exclusion_key(bodies)).or_default() += 1;
            }
            if desc.break_force.or(desc.break_torque).is_some() {
                self.breakable.insert(slot);
            }
            require([gap, force, remembered].iter().all(|vector| vector.is_finite()))?;
            require(remembered_rows.iter().all(|load| load.is_finite()))?;
            let pivot = Some(Pivot { gap, force, remembered });
            *joint = Joint { bodies, pivot, load: twist(load)?, turns, ..Joint::default() };
            joint.describe(desc);
            if joint.is_gear() {
                self.gears.insert(slot);
            }
            require(
                rows.len() == joint.rows.len()
                    && rows.as_flattened().iter().chain([&turns]).all(|value| !value.is_nan()),
            )?;
            joint
                .rows
                .iter_mut()
                .zip(rows)
                .for_each(|(row, [value, force])| (row.value, row.force) = (value, force));
            joint
                .rows
                .iter_mut()
                .zip(remembered_rows)
                .for_each(|(row, load)| row.remembered = load);
            self.measure_joint(slot);
        }
        Some(())
    }
}
