//! Schedules the checks of a structure: displacements after every frame, forces at intervals, and
//! toppling or free fall at the end.

use cairn_scenes::{BodyKind, Scene};

use super::displacement::{self, FreeFall};
use super::{Verdict, balance};
use crate::plan::{Statics, apply_to_scene};
use crate::{Budget, Edit, Engine, Frame, Trial};

/// Forces are read this many seconds apart, which is about as fast as a player reads a gauge.
/// Reading them costs as much as a step.
const READING_INTERVAL: f32 = 0.25;

/// The state of the checks of a structure during a run.
pub(super) struct StaticsCheck<'a> {
    trial: &'a Trial,
    statics: Statics,
    /// The scene with the edits so far, in which every body is where it should stand.
    expected: Scene,
    /// The seconds within which a change shows. An extra body that is set down on a structure which
    /// has sagged as far as is allowed has long landed by then.
    reaction_time: f32,
    /// The time from which forces may be read, in seconds: `reaction_time` after the last edit.
    settled_at: f32,
    /// The time at which forces are next read, in seconds.
    next_reading: f32,
}

impl<'a> StaticsCheck<'a> {
    pub fn new(trial: &'a Trial, statics: Statics) -> Self {
        let reaction_time = displacement::visible_fall_time(trial).max(READING_INTERVAL);
        let expected = trial.scene.clone();
        Self {
            trial,
            statics,
            expected,
            reaction_time,
            settled_at: reaction_time,
            next_reading: 0.0,
        }
    }

    /// Checks the displacements after a frame, and the forces if a reading is due.
    pub fn check_frame(&mut self, frame: &Frame, engine: &mut impl Engine, verdict: &mut Verdict) {
        let (trial, time) = (self.trial, verdict.time());
        for &edit in &frame.edits {
            apply_to_scene(&mut self.expected, edit);
            self.settled_at =
                time - frame.steps as f32 / trial.scene.rate as f32 + self.reaction_time;
        }
        if self.statics.topples_from.is_some_and(|from| verdict.step > from) {
            return;
        }
        verdict.note(displacement::check_standing(trial, &self.expected, engine));
        // A stall or a catch-up frame is read at once, or it would mostly fall between readings.
        let rushed = frame.is_rushed() && trial.budget != Budget::SlowSpell;
        if time >= self.settled_at && (time >= self.next_reading || rushed) {
            self.next_reading = time + READING_INTERVAL;
            let Some(forces) = engine.forces() else { return };
            verdict.note(balance::in_equilibrium(trial, &self.expected, &forces));
            verdict.note(balance::free_of_self_stress(trial, &self.expected, &forces));
        }
    }

    /// After the last frame, checks that the structure has toppled if it should, or else that it
    /// can fall.
    pub fn finish(&self, engine: &mut impl Engine, verdict: &mut Verdict) {
        match self.statics.topples_from {
            Some(_) => {
                verdict.note(displacement::check_toppled(self.trial, &self.expected, engine))
            }
            None => self.check_free_fall(engine, verdict),
        }
    }

    /// Removes the supports, and checks that every body falls. This exposes an engine that holds a
    /// structure still by freezing it.
    fn check_free_fall(&self, engine: &mut impl Engine, verdict: &mut Verdict) {
        let (mut fall, start) = (FreeFall::begin(self.trial, engine), verdict.time());
        for body in self.trial.copies().flatten() {
            if self.expected.bodies[body].kind != BodyKind::Dynamic {
                engine.edit(Edit::Remove(body));
            }
        }
        while verdict.time() - start < self.reaction_time {
            engine.advance(&Frame::SINGLE_STEP);
            verdict.step += 1;
            fall.observe(engine);
        }
        verdict.note(fall.check_not_frozen(self.trial, verdict.time() - start));
    }
}
