//! Gives each moving body near the grains a proxy on the GPU, and tells it how the body moved.

use cairn_physics::{BodyId, BodyKind, BodyRef, Velocity, World, WorldPoint};
use glam::{Mat3, Mat3A, Quat, Vec3, Vec3A};
use rustc_hash::FxHashMap;

use super::Frame;
use super::coupling::Coupling;
use crate::gpu::records::{Motion, Proxy, Twist};
use crate::settings::MIN_GRAVITY;

/// A body that went farther than this many times what its velocities explain, plus a grain's
/// radius, was teleported, and does not sweep the grains on its way.
const TELEPORT_FACTOR: f32 = 2.0;

/// The proxy that all static colliders share.
pub(super) const STATIC_PROXY: u32 = 0;

#[derive(Default)]
pub(super) struct Bodies {
    links: FxHashMap<BodyId, Link>,
    /// By the index of a proxy.
    pub motions: Vec<Motion>,
    vacant: Vec<u32>,
}

struct Link {
    proxy: u32,
    /// The first and the last step in which the body had this proxy.
    steps: [u64; 2],
    state: State,
    coupling: Coupling,
}

/// A body at the end of a step.
#[derive(Clone, Copy)]
struct State {
    center: WorldPoint,
    rotation: Quat,
    velocity: Twist,
}

impl State {
    fn of(body: BodyRef) -> Self {
        let (pose, Velocity { linear, angular }) = (body.world_pose(), body.velocity());
        let center = pose.transform_point(body.mass_properties().center.into());
        Self { center, rotation: pose.rotation, velocity: Twist::new(linear, angular) }
    }

    /// The state `dt` seconds ago, at a steady velocity.
    fn before(self, dt: f32) -> Self {
        let Twist { linear, angular } = self.velocity * -dt;
        let rotation = Quat::from_scaled_axis(angular.into()) * self.rotation;
        Self { center: self.center + linear, rotation, ..self }
    }

    /// The velocity that leads from here to `end`, less the mean of the two states' velocities. A
    /// teleport has none.
    fn drift_to(self, end: Self, frame: &Frame, reach: f32) -> Option<Twist> {
        let expected =
            Self { velocity: (self.velocity + end.velocity) * -0.5, ..self }.before(frame.dt);
        let turn = end.rotation * expected.rotation.conjugate();
        let miss = Twist::new(
            end.center - expected.center,
            (turn * 1f32.copysign(turn.w)).to_scaled_axis(),
        );
        let explained =
            TELEPORT_FACTOR * (self.velocity.at(reach) + end.velocity.at(reach)) * frame.dt;
        (miss.at(reach) <= explained + frame.settings.min_radius()).then(|| miss * frame.dt.recip())
    }
}

impl Bodies {
    pub fn begin_step(&mut self) {
        self.motions.fill(Motion::fixed());
        self.motions.resize(self.motions.len().max(1), Motion::fixed());
    }

    /// The proxy of a body, whose motion is recorded at the first call in each step. The grains are
    /// within `reach` of its centre.
    pub fn proxy(&mut self, body: BodyRef, world: &World, frame: &Frame, reach: f32) -> u32 {
        if body.desc().kind == BodyKind::Static {
            return STATIC_PROXY;
        }
        let known = self.links.get(&body.id());
        if let Some(link) = known.filter(|link| link.steps[1] == frame.step) {
            return link.proxy;
        }
        let end = State::of(body);
        let drift = known.and_then(|link| link.state.drift_to(end, frame, reach));
        let mut link = match self.links.remove(&body.id()) {
            Some(link) if drift.is_some() => link,
            old => Link {
                proxy: old.map(|link| link.proxy).or_else(|| self.vacant.pop()).unwrap_or_else(
                    || {
                        self.motions.push(Motion::fixed());
                        self.motions.len() as u32 - 1
                    },
                ),
                steps: [frame.step; 2],
                state: end.before(frame.dt),
                coupling: Coupling::default(),
            },
        };
        let (start, (inverse_mass, inverse_inertia)) = (link.state, body.inverse_mass());
        let unit = frame.settings.unit_mass();
        let mut motion = Motion {
            rotation: start.rotation,
            center: (start.center - frame.origin).into(),
            is_new: drift.is_none().into(),
            inverse_mass: inverse_mass * unit,
            inverse_inertia: Mat3A::from(inverse_inertia * unit),
            inertia_per_mass: Mat3A::from(inertia(body) / body.mass_properties().mass),
            velocity: start.velocity,
            velocity_change: end.velocity - start.velocity,
            drift: drift.unwrap_or(Twist::ZERO),
            ..Motion::fixed()
        };
        if body.desc().kind == BodyKind::Dynamic {
            let gravity = world.gravity_on(body.id()) * body.desc().gravity_scale * frame.dt;
            let weight = Twist::new(
                Vec3::select(body.desc().locked_translation, Vec3::ZERO, gravity),
                Vec3A::ZERO,
            );
            let free_fall = frame.gravity.length().max(0.1 * MIN_GRAVITY) * frame.dt;
            link.coupling.record(
                &mut motion,
                body.is_constrained().then_some(weight),
                free_fall,
                unit / body.mass_properties().mass,
            );
        } else {
            (link.coupling, link.steps[0], motion.is_new) =
                (Coupling::default(), frame.step + 1, 1);
        }
        (link.steps[1], link.state) = (frame.step, end);
        let proxy = link.proxy;
        self.motions[proxy as usize] = motion;
        self.links.insert(body.id(), link);
        proxy
    }

    /// How far a body's proxy is known to be from it, and how much faster, within `reach` of its
    /// centre.
    pub fn lead(&self, body: BodyId, reach: f32) -> [f32; 2] {
        self.links.get(&body).map_or([0.0; 2], |link| link.coupling.lead().map(|it| it.at(reach)))
    }

    /// Frees the proxies of the bodies that were not near the grains in this step.
    pub fn end_step(&mut self, step: u64) {
        let gone = self.links.extract_if(|_, link| link.steps[1] != step);
        self.vacant.extend(gone.map(|(_, link)| link.proxy));
    }

    /// Takes in the proxies as they were after a step.
    pub fn receive(&mut self, step: u64, proxies: &[Proxy]) {
        for link in self.links.values_mut().filter(|link| link.steps[0] <= step) {
            link.coupling.receive(&proxies[link.proxy as usize]);
        }
    }

    /// Loads the bodies that grains touch, for their next step. One that has been moved by more than
    /// a grain's `radius` starts afresh, as does one whose load is beyond the engine's limits.
    pub fn push(&mut self, world: &mut World, dt: f32, radius: f32) {
        let unlinked = self.links.extract_if(|&id, link| {
            let Some(push) = link.coupling.plan(dt) else { return false };
            let is_in_place =
                |body: &BodyRef| (State::of(*body).center - link.state.center).length() <= radius;
            let Some(body) = world.body(id).filter(is_in_place) else { return true };
            let (mass, Twist { linear, angular }) =
                (body.mass_properties().mass, push.impulse * dt.recip());
            let (force, torque) = (Vec3::from(linear) * mass, inertia(body) * Vec3::from(angular));
            world.apply_medium_load(id, force, torque, push.added_mass * mass).is_err()
        });
        self.vacant.extend(unlinked.map(|(_, link)| link.proxy));
    }
}

/// A body's inertia in world axes.
fn inertia(body: BodyRef) -> Mat3 {
    let rotation = Mat3::from_quat(body.pose().rotation);
    rotation * body.mass_properties().inertia * rotation.transpose()
}
