//! A window with a budget slider and a rewind bar.

use std::collections::VecDeque;
use std::time::Duration;

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use bevy_egui::{EguiContexts, EguiPrimaryContextPass, egui};
use cairn_scenes::tabletop;

use crate::loader::{self, SelectedScene};

/// The number of snapshots that are kept, one for each step.
const LENGTH: usize = 600;

/// The most bodies in a scene that can be rewound. A larger scene would need too much memory for
/// its snapshots.
const MAX_BODIES: usize = 1000;

/// The snapshots of the last steps, oldest first.
#[derive(Resource, Default)]
struct History {
    snapshots: VecDeque<PhysicsSnapshot>,
    /// The index of the snapshot on show, while the viewer is looking back.
    shown: Option<usize>,
}

pub fn plugin(app: &mut App) {
    let forget = |mut history: ResMut<History>, mut time: ResMut<Time<Physics>>| {
        *history = default();
        time.unpause();
    };
    app.init_resource::<History>()
        .snapshot_component::<Mesh3d>()
        .snapshot_component::<MeshMaterial3d<StandardMaterial>>()
        .add_systems(FixedLast, record)
        .add_systems(Update, forget.run_if(resource_changed::<SelectedScene>))
        .add_systems(EguiPrimaryContextPass, draw);
}

/// Takes a snapshot after each step.
fn record(world: &mut World, bodies: &mut QueryState<(), With<RigidBody>>) {
    if world.resource::<Time<Physics>>().is_paused() {
        return;
    }
    let snapshot = (bodies.iter(world).len() <= MAX_BODIES).then(|| world.snapshot_physics());
    let History { snapshots, shown } = world.resource_mut::<History>().into_inner();
    // Going on from the past discards what came after it.
    snapshots.truncate(shown.take().map_or(LENGTH, |shown| shown + 1));
    snapshots.drain(..snapshots.len().saturating_sub(LENGTH - 1));
    snapshots.extend(snapshot);
}

fn draw(
    mut contexts: EguiContexts,
    (mut budget, stats): (ResMut<PhysicsBudget>, Res<SolverStats>),
    (mut history, mut time): (ResMut<History>, ResMut<Time<Physics>>),
    (chosen, fixed): (Res<SelectedScene>, Res<Time<Fixed>>),
    mut commands: Commands,
) {
    let Ok(context) = contexts.ctx_mut() else { return };
    let window = egui::Window::new("Budget and rewind").resizable(false);
    window.anchor(egui::Align2::CENTER_BOTTOM, [0.0, -8.0]).show(context, |ui| {
        ui.spacing_mut().slider_width = 320.0;
        let limit = budget.limit(fixed.timestep()).unwrap_or(fixed.timestep());
        let mut milliseconds = limit.as_secs_f32() * 1e3;
        let slider = egui::Slider::new(&mut milliseconds, 0.1..=30.0).logarithmic(true);
        if ui.add(slider.clamping(egui::SliderClamping::Edits).text("ms a frame")).changed() {
            *budget = PhysicsBudget::strict(Duration::from_secs_f32(milliseconds / 1e3));
        }

        let last = history.snapshots.len().saturating_sub(1);
        let mut index = history.shown.unwrap_or(last);
        let bar = egui::Slider::new(&mut index, 0..=last).text("step");
        if ui.add_enabled(last > 0, bar).changed() {
            history.shown = Some(index);
            time.pause();
            let snapshot = history.snapshots[index].clone();
            commands.queue(move |world: &mut World| _ = world.restore_physics(&snapshot));
        }

        ui.horizontal(|ui| {
            match time.is_paused() {
                true if ui.button("Play from here").clicked() => time.unpause(),
                false if ui.button("Pause").clicked() => time.pause(),
                _ => {}
            }
            if chosen.name() == "tabletop" && ui.button("Drop 500 more").clicked() {
                commands.queue(|world: &mut World| _ = loader::add(world, &tabletop::burst()));
            }
            if stats.budget.overloaded {
                ui.colored_label(egui::Color32::ORANGE, "Overloaded: physics runs slow");
            }
        });
    });
}
