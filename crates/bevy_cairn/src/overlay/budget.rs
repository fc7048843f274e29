//! The overlay's section on the budget: how much of the frame's time physics used, which work was
//! *cut* (left out to save time), and why. It reads `SolverStats`, and writes only [`LastCut`].
//!
//! Essential refinement, without which an island would sag or collapse, is never cut, but it may
//! *run over* its cap on work.

use bevy::prelude::*;
use bevy_egui::egui::{Color32, ProgressBar, Ui};

use super::milliseconds;
use super::plots::FRAMES;
use crate::{BudgetUse, SolverStats};

/// The latest frame in which work was cut or ran over, and how many frames ago that was. It is kept
/// for [`FRAMES`] frames, because one frame passes too quickly to read.
#[derive(Resource, Default)]
pub(super) struct LastCut(Option<(BudgetUse, usize)>);

/// Updates [`LastCut`]. It runs at the end of each frame in which physics stepped.
pub(super) fn record(stats: If<Res<SolverStats>>, mut last_cut: ResMut<LastCut>) {
    let frame = stats.budget;
    last_cut.0 = if was_cut(&frame) || frame.essential_overrun > 0 {
        Some((frame, 0))
    } else {
        last_cut.0.map(|(frame, age)| (frame, age + 1)).filter(|&(_, age)| age < FRAMES)
    };
}

/// Draws the time used in this frame, and what was last cut.
pub(super) fn show(ui: &mut Ui, stats: &SolverStats, last_cut: &LastCut) {
    let used = milliseconds(stats.budget.used);
    match stats.budget.limit.map(milliseconds) {
        Some(limit) => ui.add(
            ProgressBar::new((used / limit.max(1e-6)) as f32)
                .text(format!("{used:.2} of {limit:.2} ms this frame")),
        ),
        None => ui.label(format!("{used:.2} ms this frame, deterministic")),
    };
    let Some((frame, age)) = last_cut.0 else {
        ui.label("Nothing was cut");
        return;
    };
    ui.label(match age {
        0 => "In this frame:".into(),
        1 => "In the frame before:".into(),
        _ => format!("{age} frames ago:"),
    });
    for line in cut_lines(&frame) {
        ui.colored_label(Color32::ORANGE, line);
    }
    if was_cut(&frame) {
        ui.label(explain_cut(&frame));
    }
}

fn was_cut(frame: &BudgetUse) -> bool {
    frame.cut_refinement > 0 || frame.cut_substeps > 0 || frame.cut_steps > 0
}

/// A line for each kind of work that was cut or ran over.
fn cut_lines(frame: &BudgetUse) -> impl Iterator<Item = String> + use<> {
    let counts = [
        ("Optional refinement cut, in units of work", frame.cut_refinement),
        ("Substeps cut", frame.cut_substeps),
        ("Steps dropped, so physics runs slow", frame.cut_steps),
        ("Essential refinement ran over its cap by", frame.essential_overrun),
    ];
    let found = counts.into_iter().filter(|&(_, count)| count > 0);
    found.map(|(what, count)| format!("{what}: {count}"))
}

/// A sentence on where the time went that the cut work would have needed.
fn explain_cut(frame: &BudgetUse) -> String {
    // Without a time limit, work is cut only when the cuts of a recorded run are replayed.
    let Some(limit) = frame.limit.map(milliseconds) else {
        return "A WorkLog is being replayed.".into();
    };
    let collision = milliseconds(frame.before_solve);
    let rest = milliseconds(frame.used.saturating_sub(frame.before_solve));
    let due = match frame.steps + frame.cut_steps {
        1 => "One step was due".into(),
        due => format!("{due} steps were due"),
    };
    format!(
        "{due} in {limit:.2} ms. Sync and collision took {collision:.2} ms, and the work that was \
         kept {rest:.2} ms."
    )
}
