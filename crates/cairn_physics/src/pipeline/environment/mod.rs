//! Finds the gravity, buoyancy and drag that fields give each awake body, between the narrow phase
//! and the solver. A *field* is a region of gravity, wind or water. The stage writes the bodies'
//! [`Environment`]s, and restarts the sleep timers of those that waves can reach.
//!
//! The loads stay constant for a whole step of dt seconds. That is stable while the mass is at
//! least c·dt + k·dt², for a drag of c N·s/m and a buoyancy of stiffness k N/m. So a body is given
//! that *added mass* in the directions in which they act, which makes the step one of implicit
//! Euler. No force is scaled, so equilibria and terminal speeds are exact, and contacts and joints
//! see the same mass.

mod parts;
mod water;
mod wind;

use glam::{Mat3A, Vec3A};
use parts::Parts;
use rustc_hash::FxHashMap;

use crate::Layers;
use crate::body::{AddedMass, Body, Environment, SleepTimer, Trend};
use crate::field;
use crate::limits::{MAX_LOAD, MAX_MASS};
use crate::math::{Aabb, MinMax, Twist, WorldAabb};
use crate::parallel::Team;
use crate::pool::{Handle, Slot};
use crate::scene::Scene;

/// The bodies that a thread claims at a time.
const BLOCK: usize = 64;

/// The working memory of the stage.
#[derive(Default)]
pub(crate) struct Environments {
    findings: Vec<Finding>,
    /// The loads of media that are simulated elsewhere, for the next step.
    media: FxHashMap<Handle, FluidLoad>,
}

impl Clone for Environments {
    fn clone(&self) -> Self {
        Self { media: self.media.clone(), ..Self::default() }
    }
}

/// The result for one body.
#[derive(Default)]
struct Finding {
    body: Slot<Body>,
    environment: Option<Environment>,
    is_near_waves: bool,
}

/// What a fluid does to a body.
#[derive(Clone, Copy)]
struct FluidLoad {
    /// The force, and the torque about the centre of mass.
    load: Twist,
    /// The extra mass that keeps the step stable while `load` stays constant.
    added_mass: AddedMass,
    /// Whether the fluid is at rest.
    is_still: bool,
}

impl FluidLoad {
    const NONE: Self = Self { load: Twist::ZERO, added_mass: AddedMass::ZERO, is_still: true };
}

impl Environments {
    /// Adds a medium's load to a body's next environment, with a mass that is spread as its own.
    pub fn add_medium(&mut self, scene: &mut Scene, slot: Slot<Body>, load: Twist, mass: f32) {
        scene.fields.is_used = true;
        let (body, medium) = (
            &scene.bodies[slot],
            self.media.entry(scene.bodies.handle(slot)).or_insert(FluidLoad::NONE),
        );
        let (own, rotation) = (body.own_inertia(), Mat3A::from_quat(body.pose.rotation));
        let angular = rotation * own.tensor * rotation.transpose() * (mass / own.mass);
        medium.load += load;
        medium.added_mass += AddedMass { linear: Vec3A::splat(mass), angular };
    }

    /// Renews the environment of every awake dynamic body. `gravity` is the world's.
    pub fn update(&mut self, scene: &mut Scene, team: Team, gravity: Vec3A) {
        // `is_used` stays true once there has been a field, so that old environments are cleared.
        if !scene.fields.is_used {
            return;
        }
        let awake = scene.graph.awake_islands().flat_map(|(_, island)| &island.bodies);
        let dynamic = awake.filter(|&&body| scene.bodies[body].is_dynamic());
        self.findings.extend(dynamic.map(|&body| Finding { body, ..Finding::default() }));
        team.sized_for(self.findings.len() / BLOCK).for_each(
            self.findings.chunks_mut(BLOCK),
            |block| {
                block.iter_mut().for_each(|finding| {
                    *finding = examine(
                        scene,
                        finding.body,
                        gravity,
                        self.media.get(&scene.bodies.handle(finding.body)),
                    )
                })
            },
        );
        self.media.clear();
        for Finding { body, environment, is_near_waves } in self.findings.drain(..) {
            scene.bodies[body].set_environment(environment);
            if is_near_waves {
                scene.bodies[body].sleep_timer = SleepTimer::default();
            }
        }
    }
}

/// Whether a field with these layers acts on a body as a whole, as gravity does. One collider that
/// interacts with the layers is enough.
pub(crate) fn reaches_body(scene: &Scene, body: Slot<Body>, layers: Layers) -> bool {
    let colliders = scene.attachments.colliders.of(body);
    colliders.iter().any(|&collider| scene.colliders[collider].desc.layers.interacts_with(layers))
        || colliders.is_empty() && Layers::default().interacts_with(layers)
}

/// Sums what a medium and the fields near one body do to it. The environment is `None` if they do nothing.
fn examine(
    scene: &Scene,
    slot: Slot<Body>,
    world_gravity: Vec3A,
    medium: Option<&FluidLoad>,
) -> Finding {
    let (body, dt) = (&scene.bodies[slot], scene.prediction.dt);
    let proxies = scene.attachments.proxies_of(slot).map(|proxy| &scene.proxies[proxy]);
    let boxes = proxies.filter(|proxy| !proxy.is_unbounded()).map(|proxy| proxy.bounds);
    let fields = scene
        .fields
        .near(&boxes.fold(WorldAabb::around(body.center, Aabb::default()), WorldAabb::union));
    if fields.is_empty() && medium.is_none() {
        return Finding { body: slot, ..Finding::default() };
    }
    let local = field::gravity_at(&fields, body.center, |layers| reaches_body(scene, slot, layers));
    let gravity = local.map_or(world_gravity, |it| it.acceleration);

    let mut parts = Parts::of(scene, slot);
    let wet = water::immerse(scene, &mut parts, &fields, gravity * body.desc.gravity_scale);
    let air = wind::blow(&parts, &fields, dt);
    let (is_in_medium, medium) = (medium.is_some(), medium.unwrap_or(&FluidLoad::NONE));
    let (load, mut added_mass) = (wet.fluid.load + air.load + medium.load, wet.fluid.added_mass);
    added_mass += air.added_mass;
    added_mass += medium.added_mass;
    // `calm_factors` multiply the body's inertia in bobbing and in tilting, and are one out of
    // water.
    let is_affected =
        is_in_medium || local.is_some() || load != Twist::ZERO || wet.calm_factors != [1.0; 2];

    // A `Trend` keeps the recent changes of gravity. Its `lead` sums the smooth ones, by which the
    // solver makes up for the lag of a gravity that is constant within a step.
    let before = body.environment().map_or(Trend::default(), |it| it.gravity);
    let after = before.after(Twist::new(gravity, Vec3A::ZERO));
    let is_central = local.is_some_and(|it| it.is_central);
    let (own, rotation) = (body.own_inertia(), body.pose.rotation);
    let within_limit = (MAX_MASS / added_mass.linear.greatest()).min(1.0);
    let bounded =
        |load: Vec3A| load.at_least(Vec3A::splat(-MAX_LOAD)).at_most(Vec3A::splat(MAX_LOAD));
    let environment = is_affected.then(|| {
        let environment = Environment {
            gravity: after,
            lead: after.lead.linear - before.lead.linear,
            enters_orbit: is_central && body.environment().is_none(),
            load,
            mass_factor: wet.mass_factor.min(MAX_MASS / own.mass),
            added_mass: AddedMass {
                linear: added_mass.linear * within_limit,
                angular: added_mass.angular * within_limit,
            },
            rotation,
            calm_factors: wet.calm_factors,
            is_in_still_water: wet.is_afloat && wet.fluid.is_still && air.is_still,
        };
        // `slam` is the change of velocity on entering water, which is applied as a load over the
        // step.
        let load = load + environment.inertia_of(own).impulse_for(wet.slam, rotation) * dt.recip();
        Environment { load: Twist::new(bounded(load.linear), bounded(load.angular)), ..environment }
    });
    Finding { body: slot, environment, is_near_waves: wet.is_near_waves }
}
