//! A second run has the same outcome.

use cairn_physics::MassProperties;

use crate::fault::Finding;
use crate::mechanism::{State, matter};
use crate::{FaultKind, Trial, Twin};

/// Two structures that each stand within their tolerance are within a fifth of that of a mechanism.
const STRICTER: f32 = 5.0;

pub(super) struct Comparison<'a> {
    trial: &'a Trial,
    /// How far each body has gone, in sizes and radians, and the time by which it has.
    paths: Vec<f32>,
    time: f32,
    /// For each body of a copy.
    matter: Vec<MassProperties>,
}

impl<'a> Comparison<'a> {
    pub fn new(trial: &'a Trial) -> Self {
        Self {
            trial,
            paths: vec![0.0; trial.copies().flatten().count()],
            time: 0.0,
            matter: trial.plan.subject.bodies.iter().map(matter).collect(),
        }
    }

    /// A bystander may change no bit, and sleep no more than the tolerance. Under the other changes, errors of
    /// rounding and of the timestep grow with the way that a body has gone.
    pub fn compare(&mut self, states: &[State], twins: &[State], time: f32) -> Option<Finding> {
        let lapse = time - std::mem::replace(&mut self.time, time);
        for (path, state) in self.paths.iter_mut().zip(states) {
            *path += (state.velocity.length() + state.spin.length()) * lapse;
        }
        let (twin, is_structure) = (self.trial.twin, self.trial.plan.statics.is_some());
        let difference = |body: usize| {
            let [a, b] = [states[body].pose, twins[body].pose];
            let (shift, turn) =
                (a.position.distance(b.position), a.rotation.conjugate() * b.rotation);
            // A turn counts by how far it moves the body's matter.
            let (axis, matter) = (2.0 * turn.xyz(), &self.matter[body % self.matter.len()]);
            let apart = shift
                + (axis.dot(matter.inertia * axis) / matter.mass.max(f32::MIN_POSITIVE)).sqrt();
            match twin {
                Twin::Bystander => {
                    if a == b {
                        0.0
                    } else {
                        apart.max(f32::MIN_POSITIVE)
                    }
                }
                _ if is_structure && !self.trial.plan.laws.chaotic => STRICTER * shift,
                Twin::Sleep => apart,
                _ => apart / (1.0 + self.paths[body]),
            }
        };
        let differences = (0..states.len()).map(|body| (difference(body), Some(body)));
        let (amount, body) = differences.max_by(|a, b| a.0.total_cmp(&b.0))?;
        match twin {
            Twin::Bystander if amount > 0.0 => {
                Some(Finding { kind: FaultKind::Inexact("twin"), amount, body })
            }
            _ => Finding::of("twin", amount, body),
        }
    }
}
