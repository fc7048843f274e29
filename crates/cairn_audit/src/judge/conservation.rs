//! Energy is never made, nor lost where nothing takes it, and what is left alone keeps its momentum.

use cairn_physics::MassProperties;
use glam::{DVec3, Vec3};

use crate::company::Instance;
use crate::fault::Finding;
use crate::mechanism::{Energy, State, matter};
use crate::plan::Plan;
use crate::structure::bounds;
use crate::{Edit, FaultKind};

/// The share of its first kinetic energy, plus its weight times its height, by which a scene's energy may rise.
const MAX_GAIN: f64 = 0.01;

/// An engine's velocity is that of an instant up to this share of a step before its pose: the middle of the
/// last of four substeps. The potential energy is taken anywhere in between.
const VELOCITY_LAG: f64 = 0.125;

/// A loss is measured against at least the energy of a fall by this many sizes. The tolerance then lets a slow
/// mechanism settle by a hundredth of a size.
const SETTLING: f64 = 0.2;

/// The conserved quantities of one copy.
pub(super) struct Ledger<'a> {
    plan: &'a Plan,
    instance: &'a Instance,
    timestep: f64,
    height: f64,
    matter: Vec<MassProperties>,
    /// The time and the states of the last entry.
    time: f32,
    states: Vec<State>,
    /// What it began with, and has been given since.
    opening: Totals,
    /// What errors are measured against: the most kinetic energy, and the most of [`Totals::gross`].
    kinetic: f64,
    gross: [f64; 2],
}

#[derive(Clone, Copy, Default)]
struct Totals {
    mass: f64,
    kinetic: f64,
    potential: f64,
    momentum: DVec3,
    /// About the centre of mass.
    angular_momentum: DVec3,
    /// The sums of the magnitudes of the bodies' momenta and angular momenta.
    gross: [f64; 2],
}

impl<'a> Ledger<'a> {
    pub fn for_each_copy(plan: &'a Plan, timestep: f32) -> Vec<Self> {
        let [min, max] = bounds(&plan.subject);
        let height = f64::from(max.y - min.y);
        let open = |instance: &'a Instance| {
            let bodies = &plan.scene.bodies[instance.bodies.clone()];
            let own = |body| {
                let state = State::initial(body);
                State { pose: instance.place.inverse() * state.pose, ..state }
            };
            let (matter, states) = bodies.iter().map(|body| (matter(body), own(body))).unzip();
            let (opening, timestep) = (Totals::default(), timestep.into());
            let empty = Self {
                plan,
                instance,
                timestep,
                height,
                matter,
                time: 0.0,
                states,
                opening,
                kinetic: 0.0,
                gross: [0.0; 2],
            };
            let opening = empty.totals();
            Self { opening, kinetic: opening.kinetic, gross: opening.gross, ..empty }
        };
        plan.instances.iter().map(open).collect()
    }

    /// Takes in a frame, which began with these edits and ended in these states.
    pub fn enter(&mut self, edits: &[Edit], states: &[State], time: f32) -> [Option<Finding>; 4] {
        edits.iter().for_each(|&edit| self.allow_for(edit));
        let laws = &self.plan.laws;
        if laws.energy == Energy::Mended {
            // Gravity may have worked on a velocity that mending has undone the travel of.
            let (gravity, lapse) = (self.plan.scene.gravity, time - self.time);
            let lift = |((now, before), matter): ((&State, &State), &MassProperties)| {
                let fall = (now.position() - before.position()).dot(gravity);
                let by_velocity =
                    now.velocity.dot(gravity).max(before.velocity.dot(gravity)) * lapse;
                matter.mass * (by_velocity.max(0.0) - fall).max(0.0)
            };
            let lifts = states.iter().zip(&self.states).zip(&self.matter).map(lift);
            self.opening.potential += f64::from(lifts.sum::<f32>());
        }
        self.states.copy_from_slice(states);
        self.time = time;
        let (now, opening) = (self.totals(), self.opening);
        self.kinetic = self.kinetic.max(now.kinetic);
        self.gross = [0, 1].map(|i| self.gross[i].max(now.gross[i]));

        let change = now.kinetic + now.potential - opening.kinetic - opening.potential;
        let earlier = change + self.gravity().dot(now.momentum) * VELOCITY_LAG * self.timestep;
        let gain = change.min(earlier) / (opening.kinetic + self.fall(now.mass)).max(self.kinetic);
        let loss =
            -change.max(earlier) / self.kinetic.max(SETTLING * now.mass * self.gravity().length());
        let impulse = self.gravity() * (now.mass * f64::from(time));
        let pushed = (now.momentum - opening.momentum - impulse).length() / self.gross[0];
        let turned = now.angular_momentum.distance(opening.angular_momentum) / self.gross[1];

        let gained = laws.energy != Energy::Supplied && gain > MAX_GAIN;
        let kept = |applies: bool, what, error: f64| {
            Finding::of(what, error as f32, None).filter(|_| applies)
        };
        [
            gained.then_some(Finding {
                kind: FaultKind::EnergyGain,
                amount: gain as f32,
                body: None,
            }),
            kept(laws.energy == Energy::Kept, "energy", loss),
            kept(laws.isolated, "momentum", pushed),
            kept(laws.isolated, "angular momentum", turned),
        ]
    }

    /// Credits the energy that an edit gives to this copy.
    fn allow_for(&mut self, edit: Edit) {
        let (Edit::Teleport(body, _) | Edit::SetMass(body, _) | Edit::Remove(body)) = edit;
        if !self.instance.bodies.contains(&body) {
            return;
        }
        let (before, own) = (self.totals(), body - self.instance.bodies.start);
        match edit {
            Edit::Teleport(_, pose) => self.states[own].pose = self.instance.place.inverse() * pose,
            Edit::SetMass(_, mass) => {
                self.matter[own] = self.matter[own].scaled(mass / self.matter[own].mass)
            }
            Edit::Remove(_) => self.matter[own] = MassProperties::ZERO,
        }
        let after = self.totals();
        self.opening.potential +=
            after.potential + after.kinetic - before.potential - before.kinetic;
    }

    fn gravity(&self) -> DVec3 {
        self.plan.scene.gravity.as_dvec3()
    }

    /// The energy of a fall from its height. A bad spawn is measured by that even where it is weightless.
    fn fall(&self, mass: f64) -> f64 {
        let weighs =
            self.plan.scene.gravity != Vec3::ZERO || self.plan.laws.energy == Energy::Mended;
        if weighs { mass.max(self.opening.mass) * self.height } else { 0.0 }
    }

    fn totals(&self) -> Totals {
        let bodies = self.states.iter().zip(&self.matter).map(|(state, matter)| {
            let center = state.pose.transform_point(matter.center.into()).as_dvec3();
            (f64::from(matter.mass), center, state, state.own_angular_momentum(matter).as_dvec3())
        });
        let (mut sums, mut moment) = (Totals::default(), DVec3::ZERO);
        for (mass, center, state, own) in bodies.clone() {
            let velocity = state.velocity.as_dvec3();
            sums.mass += mass;
            sums.kinetic +=
                0.5 * (mass * velocity.length_squared() + own.dot(state.spin.as_dvec3()));
            sums.momentum += mass * velocity;
            sums.gross[0] += mass * (velocity.length() + state.spin.as_dvec3().length());
            moment += mass * center;
        }
        for (mass, center, state, own) in bodies {
            let relative = state.velocity.as_dvec3() - sums.momentum / sums.mass;
            let orbital = mass * (center - moment / sums.mass).cross(relative);
            sums.angular_momentum += own + orbital;
            sums.gross[1] += own.length() + orbital.length();
        }
        Totals { potential: -self.gravity().dot(moment), ..sums }
    }
}
