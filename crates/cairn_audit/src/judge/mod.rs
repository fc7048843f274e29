//! Plays a trial on an engine, and judges what it sees by statics.

mod balance;
mod motion;
#[cfg(test)]
mod tests;

use std::panic::{AssertUnwindSafe, catch_unwind};

use cairn_scenes::{BodyKind, Scene};
use motion::FreeFall;

use crate::fault::Finding;
use crate::trial::swap;
use crate::{Budget, Edit, Engine, Fault, FaultKind, Frame, Severity, Trial};

/// Forces are read this many seconds apart, which is about as fast as a player reads a gauge. Reading them
/// costs as much as a step.
const READING_INTERVAL: f32 = 0.25;

impl Trial {
    /// Plays the trial on the engine that `start` builds, and returns the worst fault, if there is any.
    pub fn run<E: Engine>(&self, start: impl FnOnce(&Self) -> E) -> Option<Fault> {
        let play = || Judge::new(self, start(self)).play();
        let panic = Fault { kind: FaultKind::Panic, amount: 0.0, body: None, time: 0.0 };
        catch_unwind(AssertUnwindSafe(play)).unwrap_or(Some(panic))
    }
}

struct Judge<'a, E> {
    trial: &'a Trial,
    engine: E,
    /// The scene with the edits so far, in which every body is where it should stand.
    expected: Scene,
    step: u32,
    worst: Option<Fault>,
}

impl<'a, E: Engine> Judge<'a, E> {
    fn new(trial: &'a Trial, engine: E) -> Self {
        Self { trial, engine, expected: trial.scene.clone(), step: 0, worst: None }
    }

    fn play(mut self) -> Option<Fault> {
        let (mut settled, mut next_reading) = (self.reaction_time(), 0.0);
        for frame in &self.trial.frames {
            for &edit in &frame.edits {
                self.engine.edit(edit);
                swap(&mut self.expected, edit);
                settled = self.time() + self.reaction_time();
            }
            self.advance(frame);
            if self.trial.topples_from.is_some_and(|from| self.step > from) {
                continue;
            }
            self.note(motion::stands(self.trial, &self.expected, &self.engine));
            // A stall or a catch-up frame is read at once, or it would mostly fall between readings.
            let rushed = frame.is_rushed() && self.trial.budget != Budget::SlowSpell;
            if self.time() >= settled && (self.time() >= next_reading || rushed) {
                self.read_forces();
                next_reading = self.time() + READING_INTERVAL;
            }
            if self.worst.is_some_and(|fault| fault.severity() == Severity::Catastrophe) {
                return self.worst;
            }
        }
        match self.trial.topples_from {
            Some(_) => self.note(motion::has_toppled(self.trial, &self.expected, &self.engine)),
            None => self.let_go(),
        }
        self.worst
    }

    fn read_forces(&mut self) {
        let Some(forces) = self.engine.forces() else { return };
        self.note(balance::in_equilibrium(self.trial, &self.expected, &forces));
        self.note(balance::free_of_self_stress(self.trial, &self.expected, &forces));
    }

    /// Removes the supports. An engine that holds a structure still by freezing it shows now.
    fn let_go(&mut self) {
        let (mut fall, start) = (FreeFall::begin(self.trial, &self.engine), self.time());
        for body in self.trial.structures.iter().cloned().flatten() {
            if self.expected.bodies[body].kind != BodyKind::Dynamic {
                self.engine.edit(Edit::Remove(body));
            }
        }
        while self.time() - start < self.reaction_time() {
            self.advance(&Frame::QUIET);
            fall.observe(&self.engine);
        }
        self.note(fall.none_frozen(self.trial, self.time() - start));
    }

    /// The seconds within which a change shows. A weight that is set down on a structure that has sagged by
    /// the tolerance has long landed by then.
    fn reaction_time(&self) -> f32 {
        motion::visible_fall_time(self.trial).max(READING_INTERVAL)
    }

    fn advance(&mut self, frame: &Frame) {
        self.engine.advance(frame);
        self.step += frame.steps;
    }

    fn time(&self) -> f32 {
        self.step as f32 / self.trial.scene.rate as f32
    }

    fn note(&mut self, finding: Option<Finding>) {
        let Some(Finding { kind, amount, body }) = finding else { return };
        if self.worst.is_none_or(|worst| (kind, amount) > (worst.kind, worst.amount)) {
            self.worst = Some(Fault { kind, amount, body, time: self.time() });
        }
    }
}
