//! The judge: plays a trial on an engine, runs the checks after every frame, and keeps the worst
//! fault.

mod balance;
mod conservation;
mod containment;
mod displacement;
mod joints;
mod statics;
#[cfg(test)]
mod tests;
mod twin;
mod verdict;

use cairn_scenes::{Pose, Velocity};
use conservation::ConservationCheck;
use statics::StaticsCheck;
use twin::TwinCheck;
pub use verdict::Verdict;

use crate::fault::Finding;
use crate::mechanism::State;
use crate::{Engine, Fault, FaultKind, Frame, Trial};

impl Trial {
    /// Plays the trial on the engine that `start` builds, and returns the worst fault, if there is
    /// any. `start` is called again for a [`Twin`](crate::Twin).
    pub fn run<E: Engine>(&self, start: impl Fn(&Self) -> E) -> Option<Fault> {
        Fault::catching_panics(|| self.judge(start))
    }

    /// Plays the frames until the first catastrophe, in lockstep with the twin, a second run that
    /// must have the same outcome.
    fn judge<E: Engine>(&self, start: impl Fn(&Self) -> E) -> Option<Fault> {
        let (mut engine, mut verdict) = (start(self), Verdict::new(self.scene.rate));
        let mut twin = self.twin().map(|twin| (start(&twin), twin, TwinCheck::new(self)));
        let mut statics_check = self.plan.statics.map(|statics| StaticsCheck::new(self, statics));
        let mut conservation_checks =
            ConservationCheck::for_each_copy(&self.plan, self.staging.time_at(1));
        for (index, frame) in self.frames.iter().enumerate() {
            play(&mut engine, frame);
            verdict.step += frame.steps;
            let time = self.staging.time_at(verdict.step);
            let states = self.states(&engine, time);
            if let Some(statics_check) = &mut statics_check {
                statics_check.check_frame(frame, &mut engine, &mut verdict);
            }
            let reports_velocities = engine.velocity(0).is_some();
            if reports_velocities {
                for (conservation, bodies) in conservation_checks.iter_mut().zip(self.copies()) {
                    let edits = &self.plan.frames[index].edits;
                    verdict.note_all(conservation.check_frame(edits, &states[bodies], time));
                }
            }
            self.copies().for_each(|bodies| {
                let (first, states) = (bodies.start, &states[bodies]);
                self.check_closed_forms_and_joints(states, first, time, &mut verdict);
                verdict.note_all(containment::check(&self.plan.laws, &engine, states, first, time));
            });
            let mut last_resorts = engine.last_resorts();
            if let Some((engine, twin, twin_check)) = &mut twin {
                play(engine, &twin.frames[index]);
                verdict.note(twin_check.compare(&states, &twin.states(engine, time), time));
                last_resorts += engine.last_resorts();
            }
            let (kind, amount) = (FaultKind::LastResort, last_resorts as f32);
            verdict.note((last_resorts > 0).then_some(Finding { kind, amount, body: None }));
            if verdict.is_final() {
                return verdict.worst;
            }
        }
        statics_check.inspect(|statics_check| statics_check.finish(&mut engine, &mut verdict));
        verdict.worst
    }

    /// The states of the bodies in all copies of the structure or mechanism, each in the frame and
    /// the units in which the family built its copy.
    fn states(&self, engine: &impl Engine, time: f32) -> Vec<State> {
        let state = |body, place: Pose| {
            let velocity = engine.velocity(body).unwrap_or(Velocity::ZERO);
            let state = self.staging.state(engine.pose(body), velocity, time);
            State { pose: place.inverse() * state.pose, ..state }
        };
        let copies = self.plan.instances.iter();
        copies.flat_map(|copy| copy.bodies.clone().map(|body| state(body, copy.place))).collect()
    }

    /// Checks one copy's closed forms and joints. `first` is the index of its first body in the
    /// scene.
    fn check_closed_forms_and_joints(
        &self,
        states: &[State],
        first: usize,
        time: f32,
        verdict: &mut Verdict,
    ) {
        let (subject, laws) = (&self.plan.subject, &self.plan.laws);
        for geometry in laws.closed_forms.iter().filter(|geometry| time >= geometry.from) {
            verdict.note(Finding::from_error(
                geometry.quantity,
                (geometry.error)(states, time),
                None,
            ));
        }
        for joint in subject.joints.iter().filter(|_| time >= laws.joints_hold_from) {
            let found =
                |(what, error)| Finding::from_error(what, error, Some(first + joint.bodies[1]));
            verdict.note_all(joints::errors(subject, joint, states).map(found));
        }
    }
}

/// Applies a frame's edits, and takes its steps.
fn play(engine: &mut impl Engine, frame: &Frame) {
    frame.edits.iter().for_each(|&edit| engine.edit(edit));
    engine.advance(frame);
}
