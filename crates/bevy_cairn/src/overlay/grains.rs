//! The overlay's table of the grains. It reads `Grains`, and only draws.

use bevy_egui::egui::Ui;

use super::figures::table;
use super::milliseconds;
use crate::Grains;

pub(super) fn show(ui: &mut Ui, grains: &Grains) {
    let Some((stats, adapter)) = grains.stats().zip(grains.adapter()) else {
        ui.label("The grains are not running");
        return;
    };
    ui.label(adapter);
    let time = stats.gpu_time.map(|time| format!("{:.2} ms", milliseconds(time)));
    let rows = [
        ("GPU time a step", time.unwrap_or("no timestamps".into())),
        ("Grains", stats.count.to_string()),
        ("Contacts", stats.contacts.to_string()),
        ("Substeps", format!("{} of {}", stats.substeps, stats.substeps + stats.cut_substeps)),
        ("Deepest overlap", format!("{:.1}% of a grain", 100.0 * stats.max_overlap)),
        ("Lost, refused", format!("{}, {}", stats.lost, stats.refused)),
    ];
    table(ui, "grains", &rows);
}
