//! Plays a trial on an engine, and has every judge watch.

mod balance;
mod conservation;
mod containment;
mod joints;
mod sameness;
mod standing;
mod statics;
#[cfg(test)]
mod tests;
mod verdict;

use std::panic::{AssertUnwindSafe, catch_unwind};

use cairn_scenes::{Pose, Velocity};
use conservation::Ledger;
use sameness::Comparison;
use statics::Inspection;
use verdict::Verdict;

use crate::fault::Finding;
use crate::mechanism::State;
use crate::{Engine, Fault, FaultKind, Frame, Trial};

impl Trial {
    /// Plays the trial on the engine that `start` builds, and returns the worst fault, if there is any. `start`
    /// is called again for a [`Twin`](crate::Twin).
    pub fn run<E: Engine>(&self, start: impl Fn(&Self) -> E) -> Option<Fault> {
        let panic = Fault { kind: FaultKind::Panic, amount: 0.0, body: None, time: 0.0 };
        catch_unwind(AssertUnwindSafe(|| self.judge(start))).unwrap_or(Some(panic))
    }

    fn judge<E: Engine>(&self, start: impl Fn(&Self) -> E) -> Option<Fault> {
        let (mut engine, mut verdict) = (start(self), Verdict::new(self.scene.rate));
        let mut twin = self.twin().map(|twin| (start(&twin), twin, Comparison::new(self)));
        let mut inspection = self.plan.statics.map(|statics| Inspection::new(self, statics));
        let mut ledgers = Ledger::for_each_copy(&self.plan, self.staging.time_at(1));
        for (index, frame) in self.frames.iter().enumerate() {
            play(&mut engine, frame);
            verdict.step += frame.steps;
            let time = self.staging.time_at(verdict.step);
            let states = self.states(&engine, time);
            if let Some(inspection) = &mut inspection {
                inspection.after(frame, &mut engine, &mut verdict);
            }
            if engine.velocity(0).is_some() {
                for (ledger, bodies) in ledgers.iter_mut().zip(self.copies()) {
                    let edits = &self.plan.frames[index].edits;
                    verdict.note_all(ledger.enter(edits, &states[bodies], time));
                }
            }
            self.copies().for_each(|bodies| {
                let (first, states) = (bodies.start, &states[bodies]);
                self.check_laws(states, first, time, &mut verdict);
                verdict.note_all(containment::check(&self.plan.laws, &engine, states, first, time));
            });
            let mut last_resorts = engine.last_resorts();
            if let Some((engine, twin, comparison)) = &mut twin {
                play(engine, &twin.frames[index]);
                verdict.note(comparison.compare(&states, &twin.states(engine, time), time));
                last_resorts += engine.last_resorts();
            }
            let (kind, amount) = (FaultKind::LastResort, last_resorts as f32);
            verdict.note((last_resorts > 0).then_some(Finding { kind, amount, body: None }));
            if verdict.is_final() {
                return verdict.worst;
            }
        }
        inspection.inspect(|inspection| inspection.finish(&mut engine, &mut verdict));
        verdict.worst
    }

    /// The bodies of all copies, each in the frame and the units in which its family built it.
    fn states(&self, engine: &impl Engine, time: f32) -> Vec<State> {
        let state = |body, place: Pose| {
            let velocity = engine.velocity(body).unwrap_or(Velocity::ZERO);
            let state = self.staging.state(engine.pose(body), velocity, time);
            State { pose: place.inverse() * state.pose, ..state }
        };
        let copies = self.plan.instances.iter();
        copies.flat_map(|copy| copy.bodies.clone().map(|body| state(body, copy.place))).collect()
    }

    /// For the copy whose first body has this index.
    fn check_laws(&self, states: &[State], first: usize, time: f32, verdict: &mut Verdict) {
        let (subject, laws) = (&self.plan.subject, &self.plan.laws);
        for form in laws.closed_forms.iter().filter(|form| time >= form.from) {
            verdict.note(Finding::of(form.quantity, (form.error)(states, time), None));
        }
        for joint in subject.joints.iter().filter(|_| time >= laws.joints_hold_from) {
            let found = |(what, error)| Finding::of(what, error, Some(first + joint.bodies[1]));
            verdict.note_all(joints::errors(subject, joint, states).map(found));
        }
    }
}

fn play(engine: &mut impl Engine, frame: &Frame) {
    frame.edits.iter().for_each(|&edit| engine.edit(edit));
    engine.advance(frame);
}
