//! Makes a live world from a stored one. Each function gives `None` for data that does not fit
//! together. Only the new world is written, so a failure changes no world that is in use.
//!
//! A *proxy* is one convex solid or mesh of a collider, and a *pair* is two proxies that are near
//! each other.

use glam::Vec3A;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{BodyV1, ColliderV1, CustomV1, JointV1, ProxyV1, WorldV1};
use crate::body::{Body, GROUND, GeometricStiffness, SleepTimer, Trend};
use crate::collider::Collider;
use crate::collision::{Pairs, Prediction, TouchTracker};
use crate::error::check_vector;
use crate::graph::{Constraint, Graph, Link};
use crate::joint::{Joint, Pivot};
use crate::kernel::Kernel;
use crate::limits::{MAX_COORDINATE, MAX_SPEED, MAX_TIMESTEP};
use crate::math::{Aabb, MinMax, Sector, Twist, WorldAabb, WorldPoint};
use crate::pool::StoredPool;
use crate::scene::Scene;
use crate::{BodyKind, FieldDesc, Settings, Shape, World};

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

/// A stored velocity or load, if it is finite.
fn twist([linear, angular]: [Vec3A; 2]) -> Option<Twist> {
    Some(Twist::new(linear, angular)).filter(|twist| twist.is_finite())
}

impl WorldV1 {
    /// Checks the stored data, and builds the world with all that is derived from it.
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
        world.set_origin(self.origin).ok()?;
        let scene = &mut world.scene;
        scene.prediction = Prediction { dt: *dt, envelope: *envelope, swept: true };
        require((0.0..=MAX_TIMESTEP).contains(dt) && (0.0..=1e10).contains(envelope))?;
        load_bodies(scene, self.bodies)?;
        load_colliders(scene, self.colliders, self.proxies, &self.shapes)?;
        load_joints(scene, self.joints)?;
        self.fields.map_or(Some(()), |fields| load_fields(scene, fields))?;
        scene.time = Some(self.time).filter(|time| time.is_finite())?;
        self.custom.map_or(Some(()), |custom| load_custom(scene, custom))?;

        scene.pairs = Pairs::load(self.pairs, |proxies| {
            let [a, b] =
                proxies.map(|proxy| scene.proxies.contains(proxy).then(|| &scene.proxies[proxy]));
            let (a, b) = a.zip(b)?;
            (!b.is_unbounded() && a.may_collide(b)).then(|| scene.new_pair(proxies).pair())
        })?;
        scene.graph = Graph::load(self.islands, &scene.bodies, |constraint| {
            let pad = |[a, b]: [_; 2]| [a, b, GROUND];
            let (bodies, kernel) = match constraint {
                Constraint::Joint(joint) => {
                    require(scene.joints.pool.contains(joint))?;
                    (pad(scene.joints[joint].bodies), Kernel::Joint)
                }
                Constraint::Contact(pair) => {
                    require(scene.pairs.pool.contains(pair))?;
                    let kernel = scene.pairs.pool[pair].kernel?;
                    (pad(scene.bodies_of(pair)), kernel)
                }
                Constraint::Custom(custom) => {
                    require(scene.custom.pool.contains(custom))?;
                    (scene.custom.pool[custom].bodies, Kernel::Custom)
                }
            };
            Some(Link::new(constraint, bodies, kernel))
        })?;
        scene.pairs.touches = TouchTracker::load(self.touches)?;
        for (slot, proxy) in scene.proxies.iter() {
            if scene.graph.is_awake(proxy.body) {
                scene.awake_proxies.insert(slot);
            }
        }
        let listed = scene.proxies.iter().flat_map(|(proxy, _)| scene.pairs.of(proxy));
        let reporting = listed
            .map(|it| it.pair)
            .filter(|&it| scene.new_pair(scene.pairs.pool[it].proxies).is_reporting);
        scene.pairs.reporting = reporting.collect();
        // These are the impacts that the last step began, and the next will finish.
        world.impacts.unfinished = self.arriving.iter().map(super::ImpactV1::open).collect();
        Some(world)
    }
}

/// Loads the bodies, and their lists of colliders and joints, which `load_colliders` and
/// `load_joints` check.
fn load_bodies(scene: &mut Scene, stored: StoredPool<BodyV1>) -> Option<()> {
    let records;
    (scene.bodies, records) = stored.open()?;
    for (slot, record) in records {
        let BodyV1 { desc, pose, center, velocity, load, history, colliders, joints, .. } = record;
        desc.check().ok()?;
        check_vector("centre", center - WorldPoint::ZERO, 2.0 * MAX_COORDINATE).ok()?;
        velocity.into_iter().try_for_each(|half| check_vector("velocity", half, MAX_SPEED)).ok()?;
        // These are the sleep timer's time and starting speed, and the angular geometric stiffness.
        let [time, start_speed, angular] = history;
        let trend = match record.trend {
            Some([value, last, earlier, lead]) => Some(Box::new(Trend {
                value: twist(value)?,
                changes: [twist(last)?, twist(earlier)?],
                lead: twist(lead)?,
            })),
            None => None,
        };
        scene.bodies[slot] = Body {
            pose: pose.checked().ok()?,
            velocity: twist(velocity)?,
            applied_load: twist(load)?,
            sleep_timer: SleepTimer { time, start_speed, pose: record.rest_pose.unwrap_or(pose) },
            trend,
            is_jointed: !joints.is_empty(),
            desc,
            center,
            geometric_stiffness: GeometricStiffness { linear: record.linear_stiffness, angular },
            ..Body::default()
        };
        require(record.environment.is_none_or(|it| it.is_valid()))?;
        scene.bodies[slot].set_environment(record.environment);
        colliders.into_iter().for_each(|collider| scene.attachments.colliders.push(slot, collider));
        joints.into_iter().for_each(|joint| scene.joints.by_body.push(slot, joint));
    }
    require(scene.bodies.contains(GROUND) && scene.bodies[GROUND].desc.kind == BodyKind::Static)
}

/// Loads colliders and proxies, each of which must have exactly one owner, and fills the broad
/// phase.
fn load_colliders(
    scene: &mut Scene,
    colliders: StoredPool<ColliderV1>,
    proxies: StoredPool<ProxyV1>,
    shapes: &[Shape],
) -> Option<()> {
    let (records, states);
    (scene.colliders, records) = colliders.open()?;
    (scene.proxies, states) = proxies.open()?;
    let mut unclaimed = FxHashMap::from_iter(states);
    let (mut owners, mut claimed) = (FxHashMap::default(), Vec::new());
    for (slot, ColliderV1 { desc, body, proxies }) in records {
        let shape = shapes.get(desc.shape)?.clone();
        scene.colliders[slot] = Collider { desc: desc.open(shape).checked().ok()?, body };
        require(
            scene.bodies.contains(body) && proxies.len() == scene.colliders[slot].proxy_count(),
        )?;
        owners.insert(slot, body);
        for (child, proxy) in proxies.into_iter().enumerate() {
            claimed.push((proxy, unclaimed.remove(&proxy)?));
            scene.attachments.proxies.push(slot, proxy);
            scene.proxies[proxy] = scene.new_proxy(slot, child);
        }
    }
    let bodies: Vec<_> = scene.bodies.iter().map(|(slot, _)| slot).collect();
    for slot in bodies {
        require(
            scene
                .attachments
                .colliders
                .of(slot)
                .iter()
                .all(|collider| owners.remove(collider) == Some(slot)),
        )?;
        scene.derive_body_properties(slot);
    }
    require(unclaimed.is_empty() && owners.is_empty())?;

    for &(slot, ProxyV1 { bounds: [min, max], sector, travel, .. }) in &claimed {
        let proxy = &mut scene.proxies[slot];
        proxy.sync_with_body(&scene.bodies[proxy.body], scene.prediction);
        let within =
            proxy.is_unbounded() || min.abs().at_least(max.abs()).greatest() < 4.0 * MAX_COORDINATE;
        require(within && min.cmple(max).all() && travel.is_finite())?;
        check_vector("sector", sector.center() - WorldPoint::ZERO, 2.0 * MAX_COORDINATE).ok()?;
        require(sector == Sector::of(sector.center()))?;
        (proxy.bounds, proxy.last_displacement) =
            (WorldAabb { local: Aabb { min, max }, sector }, travel);
    }
    scene
        .broad_phase
        .update(&claimed.iter().map(|(slot, _)| *slot).collect::<Vec<_>>(), &scene.proxies);
    claimed
        .iter()
        .filter(|(_, state)| !state.moved)
        .for_each(|(slot, _)| scene.broad_phase.moved().remove(*slot));
    // A crowd is many proxies in one place. Those that wait have not been paired with the rest of
    // it.
    let crowds = &mut scene.broad_phase.crowds;
    crowds.members = claimed.iter().filter(|(_, it)| it.in_crowd).map(|&(slot, _)| slot).collect();
    crowds.waiting = claimed.iter().filter(|(_, it)| it.waiting).map(|&(slot, _)| slot).collect();
    Some(())
}

/// Loads the joints, each of which must be listed once by each of its bodies.
fn load_joints(scene: &mut Scene, stored: StoredPool<JointV1>) -> Option<()> {
    let records;
    (scene.joints.pool, records) = stored.open()?;
    let ends = scene
        .bodies
        .iter()
        .flat_map(|(slot, _)| scene.joints.of(slot).iter().map(move |&joint| (slot, joint)));
    let ends: Vec<_> = ends.collect();
    require(ends.len() == 2 * scene.joints.pool.len())?;
    let mut unclaimed = FxHashSet::from_iter(ends);
    for (slot, record) in records {
        let JointV1 { desc, origin, bodies, pivot: [gap, force], rows, load, turns, .. } = record;
        let (remembered, remembered_rows) = record.remembered;
        let desc = desc.open().checked().ok().filter(|_| origin.is_in_range())?;
        require(bodies.iter().all(|&body| unclaimed.remove(&(body, slot))))?;
        require([gap, force, remembered].iter().all(|vector| vector.is_finite()))?;
        require(remembered_rows.iter().all(|load| load.is_finite()))?;
        let pivot = Some(Pivot { gap, force, remembered });
        scene.joints[slot] =
            Joint { origin, bodies, pivot, load: twist(load)?, turns, ..Joint::default() };
        scene.joints.describe(slot, desc);
        let joint = &mut scene.joints[slot];
        require(
            rows.len() == joint.rows.len()
                && rows.as_flattened().iter().chain([&turns]).all(|value| !value.is_nan()),
        )?;
        joint
            .rows
            .iter_mut()
            .zip(rows)
            .for_each(|(row, [value, force])| (row.value, row.force) = (value, force));
        joint.rows.iter_mut().zip(remembered_rows).for_each(|(row, load)| row.remembered = load);
        joint.update_size(&scene.bodies);
    }
    Some(())
}

fn load_fields(scene: &mut Scene, stored: StoredPool<FieldDesc>) -> Option<()> {
    let records;
    ((scene.fields.pool, records), scene.fields.is_used) = (stored.open()?, true);
    for (slot, record) in records {
        scene.fields.pool[slot] = record.checked().ok()?;
        scene.fields.index(slot);
    }
    Some(())
}

/// Loads the custom constraints, and lists each with its bodies.
fn load_custom(scene: &mut Scene, stored: StoredPool<CustomV1>) -> Option<()> {
    let records;
    (scene.custom.pool, records) = stored.open()?;
    for (slot, record) in records {
        scene.custom.pool[slot] = record.open(&scene.bodies)?;
        scene.custom.set_listed(slot, true, &mut scene.bodies);
    }
    Some(())
}
