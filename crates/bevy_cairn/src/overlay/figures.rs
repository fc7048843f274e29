//! The overlay's tables of counts, accuracy and refined islands, which are the islands that were
//! solved again by a more exact method. It reads `SolverStats` and bodies' `Name`s, and only draws.

use bevy::prelude::*;
use bevy_egui::egui::{Grid, RichText, Ui};

use super::{method_name, milliseconds};
use crate::SolverStats;

/// The most refined islands that are listed.
const LISTED: usize = 5;

pub(super) fn table(ui: &mut Ui, id: &str, rows: &[(&str, String)]) {
    Grid::new(id).num_columns(2).striped(true).min_col_width(130.0).show(ui, |ui| {
        for (name, value) in rows {
            ui.label(*name);
            ui.monospace(value);
            ui.end_row();
        }
    });
}

/// Shows the counts of the last step. `parts` counts the intervals into which islands split the
/// step after hard impacts, and `clamped_bodies` those that were stopped at their time of impact.
pub(super) fn counts(ui: &mut Ui, stats: &SolverStats) {
    let rows = [
        ("Bodies awake", format!("{} of {}", stats.awake_bodies, stats.bodies)),
        ("Islands awake", format!("{} of {}", stats.awake_islands, stats.islands)),
        ("Contacts active", format!("{} of {}", stats.active_contacts, stats.potential_contacts)),
        ("Joints", stats.joints.to_string()),
        ("Iterations", format!("{} in {} substeps", stats.sweeps, stats.substeps)),
        ("Parts of the step", stats.parts.to_string()),
        ("Bodies held back", stats.clamped_bodies.to_string()),
        ("Threads, SIMD", format!("{}, {}", stats.threads, stats.simd_level)),
    ];
    table(ui, "counts", &rows);
}

/// Shows the worst errors of contacts and joints, if they were measured.
pub(super) fn accuracy(ui: &mut Ui, stats: &SolverStats) {
    let Some(accuracy) = &stats.accuracy else { return };
    let rows = [
        ("Deepest overlap", format!("{:.3} mm", accuracy.deepest_overlap * 1e3)),
        ("Velocity violation", format!("{:.3} mm/s", accuracy.velocity_violation * 1e3)),
        (
            "Joint error",
            format!(
                "{:.3} mm, {:.3}°",
                accuracy.joint_gap * 1e3,
                accuracy.joint_angle.to_degrees()
            ),
        ),
    ];
    table(ui, "accuracy", &rows);
}

/// Lists the first refined islands. An *essential* refinement is one without which the island would
/// sag or collapse. A method is struck through if the result of the base step was kept instead.
pub(super) fn refined(ui: &mut Ui, stats: &SolverStats, names: &Query<&Name>) {
    if stats.refined.is_empty() {
        ui.label("None in this step");
        return;
    }
    Grid::new("refined").striped(true).min_col_width(30.0).spacing([8.0, 3.0]).show(ui, |ui| {
        for heading in ["Bodies", "Need", "Method", "Error, %", "ms"] {
            ui.label(heading);
        }
        ui.end_row();
        for (island, &body) in stats.refined.iter().zip(&stats.refined_bodies).take(LISTED) {
            let name = names.get(body).map_or(body.to_string(), Name::to_string);
            ui.label(island.bodies.to_string()).on_hover_text(format!("The island of {name}"));
            match island.essential {
                true => ui.strong("essential").on_hover_text("Done under any budget"),
                false => ui.label("optional").on_hover_text("A budget may cut it"),
            };
            let detail = format!(
                "{} substeps, {} factorisations, {} units of work",
                island.substeps, island.factorisations, island.work
            );
            let method = RichText::new(method_name(island.method));
            match island.kept {
                true => ui.label(method).on_hover_text(detail),
                false => ui.label(method.strikethrough()).on_hover_text(detail + ". Not kept"),
            };
            ui.monospace(format!(
                "{:.2} to {:.3}",
                island.error_before * 100.0,
                island.error_after * 100.0
            ))
            .on_hover_text("Before and after refinement, as shares of a body's size");
            ui.monospace(format!("{:.2}", milliseconds(island.time)));
            ui.end_row();
        }
    });
    if stats.refined.len() > LISTED {
        ui.label(format!("and {} more", stats.refined.len() - LISTED));
    }
}
