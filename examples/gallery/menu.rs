//! The scene picker.

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use bevy_egui::{EguiContexts, EguiPrimaryContextPass, egui};

use crate::catalogue;
use crate::loader::SelectedScene;
use crate::visuals::{ColourByMethod, LEGEND};

const HELP: &str = "Drag a body to move it\nDrag elsewhere to orbit\nMiddle button pans, wheel zooms\nSpace throws a ball\nF3 hides the overlay";

pub fn plugin(app: &mut App) {
    app.add_systems(EguiPrimaryContextPass, draw);
}

fn draw(
    mut contexts: EguiContexts,
    keys: Res<ButtonInput<KeyCode>>,
    mut chosen: ResMut<SelectedScene>,
    mut by_method: ResMut<ColourByMethod>,
    mut config: ResMut<SolverConfig>,
) {
    let Ok(context) = contexts.ctx_mut() else { return };
    egui::Window::new("Scenes").default_pos([8.0, 8.0]).default_width(190.0).resizable(false).show(
        context,
        |ui| {
            egui::Grid::new("scenes").spacing([2.0, 1.0]).show(ui, |ui| {
                for row in catalogue::entries().collect::<Vec<_>>().chunks(2) {
                    for &entry in row {
                        if ui
                            .selectable_label(entry.name == chosen.name(), entry.name)
                            .on_hover_text(entry.about)
                            .clicked()
                        {
                            *chosen = SelectedScene::Named(entry);
                        }
                    }
                    ui.end_row();
                }
            });
            ui.separator();
            ui.label(chosen.about());
            if ui.button("Reset (R)").clicked() || keys.just_pressed(KeyCode::KeyR) {
                chosen.set_changed();
            }

            let mut refinement = config.refinement;
            if ui.checkbox(&mut refinement, "Refine hard islands").changed() {
                config.refinement = refinement;
            }
            ui.checkbox(&mut by_method.0, "Colour by method");
            if by_method.0 {
                ui.horizontal_wrapped(|ui| {
                    for (name, [r, g, b]) in LEGEND {
                        ui.colored_label(egui::Color32::from_rgb(r, g, b), name);
                    }
                });
            }
            ui.separator();
            ui.label(HELP);
        },
    );
}
