//! Copies [`SolverStats`] to Bevy's diagnostics, at the end of each frame in which physics stepped.

use bevy::diagnostic::{
    Diagnostic, DiagnosticMeasurement, DiagnosticPath, DiagnosticsStore, RegisterDiagnostic,
};
use bevy::platform::time::Instant;
use bevy::prelude::*;

use crate::parallel::TooShortToSend;
use crate::stats::SolverStats;

/// Publishes [`SolverStats`] as Bevy diagnostics, for the last step of each frame. It is one of the
/// [`PhysicsPlugins`](crate::PhysicsPlugins).
///
/// Times are in milliseconds, under `physics/time/` by the names of [`SolverStats::stages`]. The
/// figures under `physics/budget/` are for the whole frame, as in [`BudgetUse`](crate::BudgetUse).
/// The figures under `physics/accuracy/` are measured only if
/// [`SolverConfig::measure_accuracy`](crate::SolverConfig::measure_accuracy) is set.
pub struct PhysicsDiagnosticsPlugin;

/// A diagnostic's path under `physics/`, its unit, and the function that reads its value. The
/// function returns `None` if there is no value in this step.
type Figure = (&'static str, &'static str, fn(&SolverStats) -> Option<f64>);

fn milliseconds(time: std::time::Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// Every diagnostic other than the times of the stages.
const FIGURES: &[Figure] = &[
    ("time/total", "ms", |s| Some(milliseconds(s.total_time()))),
    ("budget/used", "ms", |s| Some(milliseconds(s.budget.used))),
    ("budget/limit", "ms", |s| s.budget.limit.map(milliseconds)),
    ("budget/cut_refinement", "", |s| Some(s.budget.cut_refinement.into())),
    ("budget/cut_substeps", "", |s| Some(s.budget.cut_substeps.into())),
    ("budget/cut_steps", "", |s| Some(s.budget.cut_steps.into())),
    ("budget/essential_overrun", "", |s| Some(s.budget.essential_overrun.into())),
    ("sweeps", "", |s| Some(s.sweeps.into())),
    ("contacts/potential", "", |s| Some(s.potential_contacts as f64)),
    ("contacts/active", "", |s| Some(s.active_contacts as f64)),
    ("islands/all", "", |s| Some(s.islands as f64)),
    ("islands/awake", "", |s| Some(s.awake_islands as f64)),
    ("islands/refined", "", |s| Some(s.refined.len() as f64)),
    ("islands/essential", "", |s| Some(s.refined.iter().filter(|r| r.essential).count() as f64)),
    ("bodies/all", "", |s| Some(s.bodies as f64)),
    ("bodies/awake", "", |s| Some(s.awake_bodies as f64)),
    ("joints", "", |s| Some(s.joints as f64)),
    ("threads", "", |s| Some(s.threads as f64)),
    ("simd_width", "bits", |s| Some(s.simd_level.bits().into())),
    ("accuracy/residual", "m/s", |s| Some((*s.accuracy.as_ref()?.residuals.last()?).into())),
    ("accuracy/deepest_overlap", "m", |s| Some(s.accuracy.as_ref()?.deepest_overlap.into())),
    ("accuracy/velocity_violation", "m/s", |s| {
        Some(s.accuracy.as_ref()?.velocity_violation.into())
    }),
    ("accuracy/joint_gap", "m", |s| Some(s.accuracy.as_ref()?.joint_gap.into())),
    ("accuracy/joint_angle", "rad", |s| Some(s.accuracy.as_ref()?.joint_angle.into())),
];

impl Plugin for PhysicsDiagnosticsPlugin {
    fn build(&self, app: &mut App) {
        let stages =
            SolverStats::default().stages().map(|(name, _)| (format!("physics/time/{name}"), "ms"));
        let figures = FIGURES.iter().map(|&(name, unit, _)| (format!("physics/{name}"), unit));
        let mut paths = Vec::new();
        for (path, unit) in stages.chain(figures) {
            let path = DiagnosticPath::new(path);
            app.register_diagnostic(Diagnostic::new(path.clone()).with_suffix(unit));
            paths.push(path);
        }

        // `Diagnostics` would read the clock for each value, and look up each path three times.
        let measure = move |stats: If<Res<SolverStats>>,
                            mut store: If<ResMut<DiagnosticsStore>>,
                            mut seen: Local<u64>,
                            _: TooShortToSend| {
            if std::mem::replace(&mut *seen, stats.step) == stats.step {
                return;
            }
            let stages = stats.stages().map(|(_, time)| Some(milliseconds(time)));
            let values = stages.chain(FIGURES.iter().map(|(_, _, value)| value(&stats)));
            let time = Instant::now();
            for (path, value) in paths.iter().zip(values) {
                if let Some(value) = value
                    && let Some(diagnostic) = store.get_mut(path).filter(|it| it.is_enabled)
                {
                    diagnostic.add_measurement(DiagnosticMeasurement { time, value });
                }
            }
        };
        app.add_systems(Last, measure.ambiguous_with_all());
    }
}
