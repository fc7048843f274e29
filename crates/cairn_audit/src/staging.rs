//! From a plan to the world, and back.

use cairn_scenes::{BodyKind, Pose, Scene, Velocity};
use glam::{Quat, Vec3};

use crate::company::add_bystander;
use crate::mechanism::State;
use crate::plan::Plan;
use crate::scale::Scale;
use crate::{Edit, Frame, Parameters, Twin};

/// How many times the rate a finer run has.
const FINER: u32 = 16;

/// The velocity of a scene that moves, in sizes a second.
const DRIFT: Vec3 = Vec3::new(6.0, 2.0, 3.0);

/// All the ways in which two runs of one plan may differ.
#[derive(Clone, Copy)]
pub(crate) struct Staging {
    pub units: Scale,
    turn: Quat,
    /// The velocity of the whole scene, in the plan's frame and units.
    drift: Vec3,
    /// The plan's steps a second, and the steps that are taken for each of those.
    rate: u32,
    parts: u32,
    flips_sleep: bool,
    has_bystander: bool,
}

impl Staging {
    pub fn new(parameters: &Parameters) -> Self {
        Self {
            units: parameters.units(),
            turn: parameters.rotation(),
            drift: Vec3::ZERO,
            rate: parameters.rate,
            parts: 1,
            flips_sleep: false,
            has_bystander: false,
        }
    }

    pub fn twin(self, twin: Twin) -> Self {
        let Self { units: Scale { length, mass, time }, turn, .. } = self;
        match twin {
            Twin::None => self,
            Twin::Turned => Self { turn: Quat::from_scaled_axis(Vec3::ONE) * turn, ..self },
            Twin::Scaled => {
                let by: f32 = if length < 0.3 { 3.0 } else { 1.0 / 3.0 };
                Self { units: Scale { length: length * by, mass: mass * by.powi(3), time }, ..self }
            }
            Twin::Moving => Self { drift: DRIFT * time, ..self },
            Twin::Bystander => Self { has_bystander: true, ..self },
            Twin::Sleep => Self { flips_sleep: true, ..self },
            Twin::Finer => Self { parts: FINER, ..self },
        }
    }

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
            gravity: self.turn * scene.gravity * (length / (time * time)),
            rate: (self.rate * self.parts).into(),
            seconds: f64::from(plan.steps()) / f64::from(self.rate),
            sleeping: scene.sleeping != self.flips_sleep,
            view: (Vec3::ZERO, 1.5 * length * plan.extent),
            ..scene.placed(Pose::new(Vec3::ZERO, self.turn))
        }
    }

    pub fn frames(&self, plan: &Plan) -> Vec<Frame> {
        let mut step = 0;
        let staged = |frame: &Frame| {
            let time = self.time_at(step);
            step += frame.steps;
            let edits = frame.edits.iter().map(|&edit| self.edit(edit, time)).collect();
            Frame { edits, steps: frame.steps * self.parts, delay: frame.delay }
        };
        plan.frames.iter().map(staged).collect()
    }

    /// The plan's time after this many of its steps.
    pub fn time_at(&self, step: u32) -> f32 {
        step as f32 / (self.rate as f32 * self.units.time)
    }

    /// A body of the world as the plan sees it, at that time.
    pub fn state(&self, pose: Pose, velocity: Velocity, time: f32) -> State {
        let (back, Scale { length, time: unit, .. }) = (self.turn.conjugate(), self.units);
        let position = back * Vec3::from(pose.position) / length - self.drift * time;
        State {
            pose: Pose::new(position, back * pose.rotation),
            velocity: back * velocity.linear * (unit / length) - self.drift,
            spin: back * velocity.angular * unit,
        }
    }

    fn edit(&self, edit: Edit, time: f32) -> Edit {
        match edit {
            Edit::Teleport(body, pose) => {
                let position = (Vec3::from(pose.position) + self.drift * time) * self.units.length;
                Edit::Teleport(body, Pose::new(self.turn * position, self.turn * pose.rotation))
            }
            Edit::SetMass(body, mass) => Edit::SetMass(body, mass * self.units.mass),
            Edit::Remove(_) => edit,
        }
    }
}
