//! Converts a plan to the world's frame and SI units, and converts an engine's results back. A plan
//! is upright, in units of one body's size and mass with g = 1.

use cairn_scenes::{BodyKind, Pose, Scene, Velocity};
use glam::{DVec3, Quat, Vec3};

use crate::mechanism::State;
use crate::plan::Plan;
use crate::populate::add_bystander;
use crate::scale::Scale;
use crate::{Edit, Frame, Parameters, Twin};

/// The step rate of a [`Twin::Finer`] run, over that of the first run.
const FINER_RATE_FACTOR: u32 = 16;

/// The velocity of the whole scene in a [`Twin::Moving`] run, in sizes a second.
const MOVING_TWIN_VELOCITY: Vec3 = Vec3::new(6.0, 2.0, 3.0);

/// How a plan is set in the world. A run and its twin, the second run that must have the same
/// outcome, share a plan and differ only in their staging.
#[derive(Clone, Copy)]
pub(crate) struct Staging {
    /// The plan's units, in metres, kilograms and seconds.
    pub units: Scale,
    /// The rotation from the plan's frame to the world.
    to_world: Quat,
    /// Where in the world the scene is.
    origin: DVec3,
    /// The velocity of the whole scene, in the plan's frame and units.
    drift: Vec3,
    /// The plan's steps a second.
    rate: u32,
    /// The steps that the engine takes for each of the plan's steps.
    rate_factor: u32,
    /// Whether bodies may sleep where the plan says not, and the other way round.
    flips_sleep: bool,
    /// Whether a platform carries a crate far from everything else.
    has_bystander: bool,
}

impl Staging {
    /// The staging of the first run.
    pub fn new(parameters: &Parameters) -> Self {
        Self {
            units: parameters.units(),
            to_world: parameters.rotation(),
            origin: parameters.origin(),
            drift: Vec3::ZERO,
            rate: parameters.rate,
            rate_factor: 1,
            flips_sleep: false,
            has_bystander: false,
        }
    }

    /// The staging of the second run.
    pub fn twin(self, twin: Twin) -> Self {
        let Self { units: Scale { length, mass, time }, to_world, .. } = self;
        match twin {
            Twin::None => self,
            Twin::Turned => Self { to_world: Quat::from_scaled_axis(Vec3::ONE) * to_world, ..self },
            Twin::Scaled => {
                // Small bodies grow and large ones shrink, to stay within the range of sizes.
                let factor: f32 = if length < 0.3 { 3.0 } else { 1.0 / 3.0 };
                Self {
                    units: Scale { length: length * factor, mass: mass * factor.powi(3), time },
                    ..self
                }
            }
            Twin::Moving => Self { drift: MOVING_TWIN_VELOCITY * time, ..self },
            Twin::Bystander => Self { has_bystander: true, ..self },
            Twin::Sleep => Self { flips_sleep: true, ..self },
            Twin::Finer => Self { rate_factor: FINER_RATE_FACTOR, ..self },
        }
    }

    /// The scene that an engine is given.
    pub fn scene(&self, plan: &Plan) -> Scene {
        let (mut scene, Scale { length, time, .. }) = (plan.scene.clone(), self.units);
        if self.has_bystander {
            add_bystander(&mut scene);
        }
        for body in scene.bodies.iter_mut().filter(|_| self.drift != Vec3::ZERO) {
            body.velocity += self.drift;
            if body.kind == BodyKind::Static {
                body.kind = BodyKind::Kinematic;
            }
        }
        self.units.apply(&mut scene);
        Scene {
            origin: self.origin,
            gravity: self.to_world * scene.gravity * (length / (time * time)),
            rate: (self.rate * self.rate_factor).into(),
            seconds: f64::from(plan.steps()) / f64::from(self.rate),
            sleeping: scene.sleeping != self.flips_sleep,
            view: (Vec3::ZERO, 1.5 * length * plan.extent),
            ..scene.placed(Pose::new(Vec3::ZERO, self.to_world))
        }
    }

    /// The frames that an engine is given.
    pub fn frames(&self, plan: &Plan) -> Vec<Frame> {
        let mut step = 0;
        let to_staged = |frame: &Frame| {
            let time = self.time_at(step);
            step += frame.steps;
            let edits = frame.edits.iter().map(|&edit| self.edit(edit, time)).collect();
            Frame { edits, steps: frame.steps * self.rate_factor, delay: frame.delay }
        };
        plan.frames.iter().map(to_staged).collect()
    }

    /// The time after this many of the plan's steps, in the plan's units.
    pub fn time_at(&self, step: u32) -> f32 {
        step as f32 / (self.rate as f32 * self.units.time)
    }

    /// Converts a body's pose and velocity in the world to the plan's frame and units. `time` is in
    /// the plan's units.
    pub fn state(&self, pose: Pose, velocity: Velocity, time: f32) -> State {
        let (to_plan, Scale { length, time: unit, .. }) = (self.to_world.conjugate(), self.units);
        let position = to_plan * Vec3::from(pose.position) / length - self.drift * time;
        State {
            pose: Pose::new(position, to_plan * pose.rotation),
            velocity: to_plan * velocity.linear * (unit / length) - self.drift,
            spin: to_plan * velocity.angular * unit,
        }
    }

    /// Converts an edit that the plan makes at `time` to the world.
    fn edit(&self, edit: Edit, time: f32) -> Edit {
        match edit {
            Edit::Teleport(body, pose) => {
                let position = (Vec3::from(pose.position) + self.drift * time) * self.units.length;
                Edit::Teleport(
                    body,
                    Pose::new(self.to_world * position, self.to_world * pose.rotation),
                )
            }
            Edit::SetMass(body, mass) => Edit::SetMass(body, mass * self.units.mass),
            Edit::Remove(_) => edit,
        }
    }
}
