//! Checks that a second run, the twin, has the same outcome as the first. This is metamorphic
//! testing: the twin differs only in ways that physics does not care about.

use cairn_physics::MassProperties;

use crate::fault::Finding;
use crate::mechanism::{State, mass_properties};
use crate::{FaultKind, Trial, Twin};

/// The factor on the difference between two structures. Each may shift by 0.5% of a size (the
/// length of a body), so they may differ by 1%. This factor takes that to the 5% that any error may
/// reach.
const STRUCTURE_ERROR_FACTOR: f32 = 5.0;

/// Compares a run with its twin, frame by frame.
pub(super) struct TwinCheck<'a> {
    trial: &'a Trial,
    /// How far each body has travelled, in sizes plus radians.
    path_lengths: Vec<f32>,
    /// The time of the last comparison, in the plan's units.
    time: f32,
    /// The mass properties of each body in one copy of the structure or mechanism.
    properties: Vec<MassProperties>,
}

impl<'a> TwinCheck<'a> {
    pub fn new(trial: &'a Trial) -> Self {
        Self {
            trial,
            path_lengths: vec![0.0; trial.copies().flatten().count()],
            time: 0.0,
            properties: trial.plan.subject.bodies.iter().map(mass_properties).collect(),
        }
    }

    /// Finds the body that differs most between the runs. A distant bystander may change no bit,
    /// and sleep may move no body by more than the tolerance. For the other twins, errors of
    /// rounding and of the timestep grow with the distance that a body has travelled.
    pub fn compare(&mut self, states: &[State], twins: &[State], time: f32) -> Option<Finding> {
        let elapsed = time - std::mem::replace(&mut self.time, time);
        for (path, state) in self.path_lengths.iter_mut().zip(states) {
            *path += (state.velocity.length() + state.spin.length()) * elapsed;
        }
        let (twin, is_structure) = (self.trial.twin, self.trial.plan.statics.is_some());
        let difference = |body: usize| {
            let [a, b] = [states[body].pose, twins[body].pose];
            let (shift, turn) =
                (a.position.distance(b.position), a.rotation.conjugate() * b.rotation);
            // A rotation counts by the root mean square distance that it moves the body's mass.
            let (rotation_vector, properties) =
                (2.0 * turn.xyz(), &self.properties[body % self.properties.len()]);
            let apart = shift
                + (rotation_vector.dot(properties.inertia * rotation_vector)
                    / properties.mass.max(f32::MIN_POSITIVE))
                .sqrt();
            match twin {
                Twin::Bystander => {
                    if a == b {
                        0.0
                    } else {
                        apart.max(f32::MIN_POSITIVE)
                    }
                }
                _ if is_structure && !self.trial.plan.laws.chaotic => {
                    STRUCTURE_ERROR_FACTOR * shift
                }
                Twin::Sleep => apart,
                _ => apart / (1.0 + self.path_lengths[body]),
            }
        };
        let differences = (0..states.len()).map(|body| (difference(body), Some(body)));
        let (amount, body) = differences.max_by(|a, b| a.0.total_cmp(&b.0))?;
        match twin {
            Twin::Bystander if amount > 0.0 => {
                Some(Finding { kind: FaultKind::Inexact("twin"), amount, body })
            }
            _ => Finding::from_error("twin", amount, body),
        }
    }
}
