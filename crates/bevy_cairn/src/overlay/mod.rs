//! An egui window that shows what the solver did. It reads `SolverStats`, and its controls write
//! the solver's settings, the budget, the clock and `PhysicsGizmos`. With the feature `papers`, a
//! button also writes a step's problem to a file.
//!
//! This file has the plugin, the window's layout, and the key that shows it. While the window is
//! shown, it sets [`MeasureAccuracy`], so that the solver measures its errors.

mod budget;
mod controls;
mod figures;
mod gizmos;
#[cfg(feature = "grains")]
mod grains;
#[cfg(feature = "papers")]
mod papers;
mod plots;

use bevy::prelude::*;
use bevy_egui::{EguiContexts, EguiPlugin, EguiPrimaryContextPass, egui};

use crate::Method;
use crate::config::MeasureAccuracy;
use crate::prelude::*;

/// Shows [`SolverStats`] with plots, and controls for the solver, the budget and the clock. Needs
/// the feature `overlay`, a window and a camera.
///
/// The plugin adds `EguiPlugin`, unless the game adds that itself, whether before or after this
/// plugin.
#[derive(Default)]
#[non_exhaustive]
pub struct PhysicsOverlayPlugin;

/// The settings of the overlay. While the overlay is shown, the solver measures its accuracy.
#[derive(Resource, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PhysicsOverlay {
    /// Whether the overlay is shown, as it is by default.
    pub visible: bool,
    /// The key that shows and hides the overlay, by default F3.
    pub toggle_key: Option<KeyCode>,
}

impl Default for PhysicsOverlay {
    fn default() -> Self {
        Self { visible: true, toggle_key: Some(KeyCode::F3) }
    }
}

impl Plugin for PhysicsOverlayPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<PhysicsOverlay>()
            .init_resource::<plots::History>()
            .init_resource::<budget::LastCut>()
            .add_systems(PreUpdate, toggle.after(bevy::input::InputSystems))
            .add_systems(Last, (plots::record, budget::record).run_if(has_stepped))
            .add_systems(
                EguiPrimaryContextPass,
                draw.run_if(|overlay: Option<Res<PhysicsOverlay>>| {
                    overlay.is_some_and(|it| it.visible)
                }),
            );
    }

    /// Adds `EguiPlugin` if the game has not, which is only known now. Bevy does not call `finish`
    /// on a plugin that is added this late, so this method does that too.
    fn finish(&self, app: &mut App) {
        crate::error::expect_physics::<Self>(app);
        if !app.is_plugin_added::<EguiPlugin>() {
            app.add_plugins(EguiPlugin::default());
            EguiPlugin::default().finish(app);
        }
    }
}

/// Shows or hides the overlay on its key, and has accuracy measured while it is shown.
fn toggle(
    keys: Option<Res<ButtonInput<KeyCode>>>,
    mut overlay: If<ResMut<PhysicsOverlay>>,
    mut wanted: If<ResMut<MeasureAccuracy>>,
) {
    if keys.zip(overlay.toggle_key).is_some_and(|(keys, key)| keys.just_pressed(key)) {
        overlay.visible = !overlay.visible;
    }
    wanted.set_if_neq(MeasureAccuracy(overlay.visible));
}

/// Whether physics has taken a step since this was last asked.
fn has_stepped(stats: Option<Res<SolverStats>>, mut seen: Local<u64>) -> bool {
    stats.is_some_and(|stats| std::mem::replace(&mut *seen, stats.step) != stats.step)
}

/// Draws the window, with its sections from the submodules.
fn draw(
    mut contexts: EguiContexts,
    overlay: If<Res<PhysicsOverlay>>,
    stats: If<Res<SolverStats>>,
    (history, last_cut): (Res<plots::History>, Res<budget::LastCut>),
    mut controls: If<controls::Controls>,
    mut switches: gizmos::GizmoSwitches,
    names: Query<&Name>,
    #[cfg(feature = "grains")] grains: Option<Res<Grains>>,
) {
    let Ok(context) = contexts.ctx_mut() else { return };
    let title = overlay.toggle_key.map_or("Physics".into(), |key| format!("Physics ({key:?})"));
    let screen = context.content_rect().shrink(8.0);
    let window = egui::Window::new(title).id("cairn overlay".into()).pivot(egui::Align2::RIGHT_TOP);
    window
        .default_pos(screen.right_top())
        .default_size([330.0, screen.height() - 45.0])
        .vscroll(true)
        .show(context, |ui| {
            controls.clock(ui);
            section(ui, "Draw", true, |ui| switches.show(ui));
            section(ui, "Time", true, |ui| {
                plots::stage_times(ui, &history, &stats);
                budget::show(ui, &stats, &last_cut);
            });
            #[cfg(feature = "grains")]
            if let Some(grains) = &grains {
                section(ui, "Grains", true, |ui| grains::show(ui, grains));
            }
            section(ui, "Scene", true, |ui| figures::counts(ui, &stats));
            section(ui, "Convergence", true, |ui| {
                figures::accuracy(ui, &stats);
                plots::convergence(ui, &stats);
            });
            section(ui, "Refined islands", true, |ui| figures::refined(ui, &stats, &names));
            section(ui, "Solver and budget", false, |ui| controls.solver(ui));
        });
}

/// A slider that leaves a value alone if the game has set it outside the range.
fn slider<'a, T: egui::emath::Numeric>(
    value: &'a mut T,
    min: T,
    max: T,
    text: &str,
) -> egui::Slider<'a> {
    egui::Slider::new(value, min..=max).clamping(egui::SliderClamping::Edits).text(text)
}

fn section(ui: &mut egui::Ui, title: &str, open: bool, body: impl FnOnce(&mut egui::Ui)) {
    egui::CollapsingHeader::new(egui::RichText::new(title).strong())
        .default_open(open)
        .show_unindented(ui, body);
}

fn method_name(method: Method) -> &'static str {
    match method {
        Method::Sweep => "Gauss-Seidel",
        Method::Substeps => "More substeps",
        Method::Newton => "Newton",
        Method::Propagation => "Propagation",
        Method::Paper => "Papers' scheme",
        _ => "Another solver",
    }
}

fn milliseconds(time: std::time::Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
