//! The overlay's controls for the clock, the budget and the solver. They write `Time<Physics>`,
//! `PhysicsBudget`, `SubstepCount` and `SolverConfig`, each only when a control changes it.
//!
//! With the feature `papers` they also show the controls of `overlay::papers`, among them
//! `ProblemExport`: a button that has the engine record a step's problem, and writes that to a
//! file.

use std::time::Duration;

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use bevy_egui::egui::{Button, Ui};

#[cfg(feature = "papers")]
use super::papers;
use super::{milliseconds, slider};
use crate::SimdLevel;
use crate::budget::BudgetMode;
use crate::prelude::*;

/// What the controls write. The overlay's `draw` system calls the methods in each frame.
#[derive(SystemParam)]
pub(super) struct Controls<'w, 's> {
    time: ResMut<'w, Time<Physics>>,
    config: ResMut<'w, SolverConfig>,
    substeps: ResMut<'w, SubstepCount>,
    budget: ResMut<'w, PhysicsBudget>,
    #[cfg(feature = "papers")]
    export: papers::ProblemExport<'w, 's>,
    /// Uses the lifetime `'s` where there is no `export`.
    #[cfg(not(feature = "papers"))]
    _state: Local<'s, ()>,
}

impl Controls<'_, '_> {
    /// Shows the controls that pause physics, take one step, and set its speed.
    pub fn clock(&mut self, ui: &mut Ui) {
        ui.horizontal(|ui| {
            let paused = self.time.is_paused();
            if ui.button(if paused { "Resume" } else { "Pause" }).clicked() {
                if paused { self.time.unpause() } else { self.time.pause() }
            }
            if ui.add_enabled(paused, Button::new("Step")).clicked() {
                self.time.step_once();
            }
            let mut speed = self.time.relative_speed();
            if ui.add(slider(&mut speed, 0.02, 2.0, "speed").logarithmic(true)).changed() {
                self.time.set_relative_speed(speed);
            }
        });
    }

    /// Shows the controls for the budget, the solver, the threads and SIMD, and the export button.
    pub fn solver(&mut self, ui: &mut Ui) {
        let mut mode = self.budget.0;
        ui.horizontal(|ui| {
            let strict = if matches!(mode, BudgetMode::Strict(_)) {
                mode
            } else {
                BudgetMode::Strict(Duration::from_millis(4))
            };
            ui.selectable_value(&mut mode, BudgetMode::HalfStep, "Default");
            ui.selectable_value(&mut mode, strict, "Strict");
            ui.selectable_value(&mut mode, BudgetMode::Deterministic, "Deterministic");
        });
        if let BudgetMode::Strict(time) = &mut mode {
            let mut limit = milliseconds(*time);
            if ui.add(slider(&mut limit, 0.1, 30.0, "ms a frame").logarithmic(true)).changed() {
                *time = Duration::from_secs_f64(limit / 1e3);
            }
        }
        self.budget.set_if_neq(PhysicsBudget(mode));

        let (mut substeps, mut config) = (*self.substeps, self.config.clone());
        #[cfg(feature = "papers")]
        let uses_pgs = !papers::scheme_controls(ui, &mut config);
        #[cfg(not(feature = "papers"))]
        let uses_pgs = true;
        if uses_pgs {
            pgs_controls(ui, &mut substeps, &mut config);
        }
        ui.horizontal(|ui| {
            ui.selectable_value(&mut config.max_threads, None, "All threads");
            ui.selectable_value(&mut config.max_threads, Some(1), "One");
            ui.separator();
            for level in [SimdLevel::Scalar, SimdLevel::Bits128, SimdLevel::Bits256] {
                // `available` lowers a level to the best that this processor has.
                if level.available() == level
                    && ui
                        .selectable_label(
                            config.max_simd_level.available() == level,
                            level.to_string(),
                        )
                        .clicked()
                {
                    config.max_simd_level = level;
                }
            }
        });
        self.substeps.set_if_neq(substeps);
        self.config.set_if_neq(config);
        #[cfg(feature = "papers")]
        self.export.show(ui);
    }
}

/// Shows the settings of the usual solver, projected Gauss-Seidel (PGS), and of refinement.
fn pgs_controls(ui: &mut Ui, substeps: &mut SubstepCount, config: &mut SolverConfig) {
    ui.add(slider(&mut substeps.0, 1, 32, "substeps"));
    ui.add(slider(&mut config.iterations, 1, 16, "iterations"));
    ui.add(slider(&mut config.contact_spring.frequency, 5.0, 120.0, "contact spring, Hz"));
    ui.add(slider(&mut config.joint_spring.frequency, 5.0, 240.0, "joint spring, Hz"));
    ui.checkbox(&mut config.refinement, "Refine hard islands");
    ui.add(
        slider(&mut config.refinement_work, 10_000, 2_000_000, "refinement work").logarithmic(true),
    );
}
