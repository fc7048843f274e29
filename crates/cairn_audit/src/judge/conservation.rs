//! Checks conservation: energy is never made, nor lost where nothing takes it, and an isolated
//! system keeps its momentum and angular momentum.
//!
//! The units are one body's size and mass, with g = 1.

use cairn_physics::MassProperties;
use glam::{DVec3, Vec3};

use crate::fault::Finding;
use crate::mechanism::{Energy, State, mass_properties};
use crate::plan::Plan;
use crate::populate::Instance;
use crate::structure::bounds;
use crate::{Edit, FaultKind};

/// The most that a scene's energy may rise, as a share of its first kinetic energy plus its weight
/// times its height.
const MAX_ENERGY_GAIN: f64 = 0.01;

/// An engine's velocity is that of an instant up to this share of a step before its pose: the
/// middle of the last of four substeps. The potential energy is taken anywhere in between.
const VELOCITY_LAG: f64 = 0.125;

/// A loss of energy is measured against at least the energy of a fall by this many sizes. The
/// tolerance of 5% then lets a slow mechanism settle by a hundredth of a size.
const MIN_LOSS_SCALE_HEIGHT: f64 = 0.2;

/// Tracks the conserved quantities of one copy of a structure or mechanism.
pub(super) struct ConservationCheck<'a> {
    plan: &'a Plan,
    instance: &'a Instance,
    timestep: f64,
    /// The height of the copy at the start.
    height: f64,
    /// The mass properties of each body.
    properties: Vec<MassProperties>,
    /// The time of the last frame.
    time: f32,
    /// The state of each body after the last frame.
    states: Vec<State>,
    /// The totals at the start, plus the energy that edits and corrections have added since.
    baseline: Totals,
    /// The greatest kinetic energy so far, which errors of energy are measured against.
    peak_kinetic: f64,
    /// The greatest [`Totals::gross_momentum`] so far, which errors of momentum are measured
    /// against.
    momentum_scale: f64,
    /// The greatest [`Totals::gross_angular_momentum`] so far, which errors of angular momentum are
    /// measured against.
    angular_momentum_scale: f64,
}

/// Sums over the bodies of a copy. `kinetic` and `potential` are energies.
#[derive(Clone, Copy, Default)]
struct Totals {
    mass: f64,
    kinetic: f64,
    potential: f64,
    momentum: DVec3,
    /// The angular momentum about the common centre of mass.
    angular_momentum: DVec3,
    /// The sum of m·(|v| + |ω|), in which a spin counts as the speed that it gives at one size.
    gross_momentum: f64,
    /// The sum of the magnitudes of the bodies' spin and orbital angular momenta.
    gross_angular_momentum: f64,
}

impl<'a> ConservationCheck<'a> {
    /// A check for each copy in a plan. `timestep` is in the plan's units.
    pub fn for_each_copy(plan: &'a Plan, timestep: f32) -> Vec<Self> {
        let [min, max] = bounds(&plan.subject);
        let height = f64::from(max.y - min.y);
        let begin = |instance: &'a Instance| {
            let bodies = &plan.scene.bodies[instance.bodies.clone()];
            let own = |body| {
                let state = State::initial(body);
                State { pose: instance.place.inverse() * state.pose, ..state }
            };
            let (properties, states) =
                bodies.iter().map(|body| (mass_properties(body), own(body))).unzip();
            let (baseline, timestep) = (Totals::default(), timestep.into());
            let empty = Self {
                plan,
                instance,
                timestep,
                height,
                properties,
                time: 0.0,
                states,
                baseline,
                peak_kinetic: 0.0,
                momentum_scale: 0.0,
                angular_momentum_scale: 0.0,
            };
            let baseline = empty.totals();
            Self {
                baseline,
                peak_kinetic: baseline.kinetic,
                momentum_scale: baseline.gross_momentum,
                angular_momentum_scale: baseline.gross_angular_momentum,
                ..empty
            }
        };
        plan.instances.iter().map(begin).collect()
    }

    /// Checks a frame that began with these edits and ended in these states. The findings are for a
    /// gain of energy, a loss of energy, momentum and angular momentum.
    pub fn check_frame(
        &mut self,
        edits: &[Edit],
        states: &[State],
        time: f32,
    ) -> [Option<Finding>; 4] {
        edits.iter().for_each(|&edit| self.credit_edit(edit));
        let laws = &self.plan.laws;
        if laws.energy == Energy::Corrected {
            // Gravity does work on a body's velocity even where position correction undoes its
            // fall, so that work is credited.
            let (gravity, elapsed) = (self.plan.scene.gravity, time - self.time);
            let lift = |((now, before), properties): ((&State, &State), &MassProperties)| {
                let fall = (now.position() - before.position()).dot(gravity);
                let by_velocity =
                    now.velocity.dot(gravity).max(before.velocity.dot(gravity)) * elapsed;
                properties.mass * (by_velocity.max(0.0) - fall).max(0.0)
            };
            let lifts = states.iter().zip(&self.states).zip(&self.properties).map(lift);
            self.baseline.potential += f64::from(lifts.sum::<f32>());
        }
        self.states.copy_from_slice(states);
        self.time = time;
        let (now, baseline) = (self.totals(), self.baseline);
        self.peak_kinetic = self.peak_kinetic.max(now.kinetic);
        self.momentum_scale = self.momentum_scale.max(now.gross_momentum);
        self.angular_momentum_scale = self.angular_momentum_scale.max(now.gross_angular_momentum);

        let change = now.kinetic + now.potential - baseline.kinetic - baseline.potential;
        // The change if the potential energy is taken `VELOCITY_LAG` of a step earlier.
        let earlier = change + self.gravity().dot(now.momentum) * VELOCITY_LAG * self.timestep;
        let gain = change.min(earlier)
            / (baseline.kinetic + self.fall_energy(now.mass)).max(self.peak_kinetic);
        let loss = -change.max(earlier)
            / self.peak_kinetic.max(MIN_LOSS_SCALE_HEIGHT * now.mass * self.gravity().length());
        let impulse = self.gravity() * (now.mass * f64::from(time));
        let momentum_error =
            (now.momentum - baseline.momentum - impulse).length() / self.momentum_scale;
        let angular_error =
            now.angular_momentum.distance(baseline.angular_momentum) / self.angular_momentum_scale;

        let gained = laws.energy != Energy::Supplied && gain > MAX_ENERGY_GAIN;
        let conserved = |applies: bool, what, error: f64| {
            Finding::from_error(what, error as f32, None).filter(|_| applies)
        };
        [
            gained.then_some(Finding {
                kind: FaultKind::EnergyGain,
                amount: gain as f32,
                body: None,
            }),
            conserved(laws.energy == Energy::Conserved, "energy", loss),
            conserved(laws.isolated, "momentum", momentum_error),
            conserved(laws.isolated, "angular momentum", angular_error),
        ]
    }

    /// Credits the energy that an edit gives to this copy.
    fn credit_edit(&mut self, edit: Edit) {
        let (Edit::Teleport(body, _) | Edit::SetMass(body, _) | Edit::Remove(body)) = edit;
        if !self.instance.bodies.contains(&body) {
            return;
        }
        let (before, own) = (self.totals(), body - self.instance.bodies.start);
        match edit {
            Edit::Teleport(_, pose) => self.states[own].pose = self.instance.place.inverse() * pose,
            Edit::SetMass(_, mass) => {
                self.properties[own] = self.properties[own].scaled(mass / self.properties[own].mass)
            }
            Edit::Remove(_) => self.properties[own] = MassProperties::ZERO,
        }
        let after = self.totals();
        self.baseline.potential +=
            after.potential + after.kinetic - before.potential - before.kinetic;
    }

    fn gravity(&self) -> DVec3 {
        self.plan.scene.gravity.as_dvec3()
    }

    /// The energy of a fall by the copy's height. It is zero in a weightless scene, unless the
    /// engine must correct a bad spawn there.
    fn fall_energy(&self, mass: f64) -> f64 {
        let weighs =
            self.plan.scene.gravity != Vec3::ZERO || self.plan.laws.energy == Energy::Corrected;
        if weighs { mass.max(self.baseline.mass) * self.height } else { 0.0 }
    }

    fn totals(&self) -> Totals {
        let bodies = self.states.iter().zip(&self.properties).map(|(state, properties)| {
            let center = state.pose.transform_point(properties.center.into()).as_dvec3();
            (f64::from(properties.mass), center, state, state.spin_momentum(properties).as_dvec3())
        });
        let (mut sums, mut moment) = (Totals::default(), DVec3::ZERO);
        for (mass, center, state, spin_part) in bodies.clone() {
            let velocity = state.velocity.as_dvec3();
            sums.mass += mass;
            sums.kinetic +=
                0.5 * (mass * velocity.length_squared() + spin_part.dot(state.spin.as_dvec3()));
            sums.momentum += mass * velocity;
            sums.gross_momentum += mass * (velocity.length() + state.spin.as_dvec3().length());
            moment += mass * center;
        }
        for (mass, center, state, spin_part) in bodies {
            let relative = state.velocity.as_dvec3() - sums.momentum / sums.mass;
            let orbital = mass * (center - moment / sums.mass).cross(relative);
            sums.angular_momentum += spin_part + orbital;
            sums.gross_angular_momentum += spin_part.length() + orbital.length();
        }
        Totals { potential: -self.gravity().dot(moment), ..sums }
    }
}
