//! The overlay's controls for the feature `papers`. They write `SolverConfig::paper`, which selects
//! the time-stepping scheme of Anitescu and Tasora's papers. A button has the engine record a
//! step's *problem*, the equations of its contacts and joints, and writes that to [`EXPORT_FILE`].

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use bevy_egui::egui::Ui;

use super::slider;
use crate::prelude::*;

/// Shows the switch for the papers' scheme, and the scheme's parameters if it is on: `omega` scales
/// each iteration's step, and `lambda` is the share of each change that is kept. Returns whether
/// the scheme is on.
pub(super) fn scheme_controls(ui: &mut Ui, config: &mut SolverConfig) -> bool {
    let mut is_on = config.paper.is_some();
    if ui.checkbox(&mut is_on, "Step as the papers do").changed() {
        config.paper = is_on.then(|| Paper::new(40));
    }
    let Some(paper) = &mut config.paper else { return false };
    ui.add(slider(&mut paper.iteration.max_sweeps, 1, 1000, "iterations").logarithmic(true));
    ui.add(slider(&mut paper.iteration.omega, 0.1, 2.0, "omega"));
    ui.add(slider(&mut paper.iteration.lambda, 0.1, 1.0, "lambda"));
    ui.checkbox(&mut paper.warm_start, "Warm start");
    true
}

/// The state of the export of a step's problem.
#[derive(Default)]
enum Export {
    #[default]
    Idle,
    /// A recording was requested, and its step has yet to run.
    Waiting,
    /// The message that says how the export went.
    Done(String),
}

/// Where an exported problem goes, in the working directory.
const EXPORT_FILE: &str = "cairn_problem.json";

/// The button that exports the next step's problem.
#[derive(SystemParam)]
pub(super) struct ProblemExport<'w, 's> {
    recorder: ProblemRecorder<'w>,
    state: Local<'s, Export>,
}

impl ProblemExport<'_, '_> {
    pub fn show(&mut self, ui: &mut Ui) {
        if ui.button("Export the next step's problem").clicked() {
            self.recorder.request();
            *self.state = Export::Waiting;
        }
        if matches!(*self.state, Export::Waiting)
            && let Some(problem) = self.recorder.take()
        {
            let written = std::fs::File::create(EXPORT_FILE).and_then(|file| problem.write(file));
            *self.state = Export::Done(match written {
                Ok(()) => format!("Wrote {} rows to {EXPORT_FILE}", problem.problem.dimension()),
                Err(error) => format!("Could not write {EXPORT_FILE}: {error}"),
            });
        }
        match &*self.state {
            Export::Idle => {}
            Export::Waiting => _ = ui.label("Waiting for a step"),
            Export::Done(outcome) => _ = ui.label(outcome.as_str()),
        }
    }
}
