//! Reduces the runners' reports to the scores that the tables, the chart and `results.json` hold.

use bench_protocol::Report;
use bench_protocol::benchmarks::{self, Group};
use serde::{Deserialize, Serialize};

use crate::engine::EngineKind;
use crate::quality::ErrorMeter;

/// One engine's result on one benchmark. Times are in milliseconds, and a plugin's are less those of
/// the app without physics.
#[derive(Clone, Serialize, Deserialize)]
pub struct Score {
    pub benchmark: String,
    pub engine: EngineKind,
    pub threads: usize,
    /// Whether the run was stopped before the benchmark's end.
    pub shortened: bool,
    /// The mean time of a step.
    pub mean: f64,
    /// The 99th-percentile time of a step.
    pub p99: f64,
    /// The time of the app without physics that was taken off each step.
    pub baseline: Option<f64>,
    /// The time of spawning the scene, with the step after.
    pub first: f64,
    /// The time of despawning the scene, with the step after.
    pub clear: Option<f64>,
    pub stages: Vec<(String, f64)>,
    pub contacts: f64,
    /// The most bodies that were awake in a step, or zero if the engine does not say.
    pub awake: usize,
    /// The mean number of Gauss-Seidel iterations in a step, or zero if the engine does not say.
    pub sweeps: f64,
    /// How long helper threads worked.
    pub helper: f64,
    pub bodies: usize,
    pub peak_bytes: Option<f64>,
    /// The unit and name of `error`.
    pub measure: String,
    pub error: f64,
}

/// The mean of the steps after the first.
fn mean_step(report: &Report) -> f64 {
    report.steps[1..].iter().sum::<f64>() / (report.steps.len() - 1) as f64
}

impl Score {
    /// Scores a report. A plugin has a second one, from its app without physics.
    pub fn new(
        meter: &ErrorMeter,
        (engine, threads): (EngineKind, usize),
        report: Report,
        without_physics: Option<Report>,
    ) -> Self {
        let frame = mean_step(&report);
        // Where physics is a small part of the frame, noise could make the difference less than the
        // time that the engine has measured itself.
        let outside_stages = frame - report.stages.iter().map(|stage| stage.1).sum::<f64>();
        let baseline = without_physics.as_ref().map(|app| mean_step(app).min(outside_stages));
        let app = without_physics.unwrap_or_default();
        let mut steps = report.steps[1..].to_vec();
        steps.sort_by(f64::total_cmp);
        Self {
            benchmark: meter.benchmark.name.into(),
            engine,
            threads,
            shortened: report.steps.len() < meter.scene.steps(),
            mean: frame - baseline.unwrap_or(0.0),
            p99: steps[(steps.len() * 99).div_ceil(100) - 1] - baseline.unwrap_or(0.0),
            baseline,
            first: report.first - app.first,
            clear: report.clear.map(|clear| clear - app.clear.unwrap_or(0.0)),
            contacts: report.contacts,
            awake: report.awake,
            sweeps: report.sweeps,
            helper: report.helper,
            bodies: meter.scene.bodies.len(),
            peak_bytes: report.memory,
            measure: crate::quality::label(meter.benchmark.measure).into(),
            error: meter.error(&report),
            stages: report.stages,
        }
    }

    /// The mean time of a stage, or zero if the engine reports none of that name.
    pub fn stage(&self, name: &str) -> f64 {
        self.stages.iter().find(|stage| stage.0 == name).map_or(0.0, |stage| stage.1)
    }

    /// The peak memory for each body, in kB.
    pub fn memory(&self) -> Option<f64> {
        Some(self.peak_bytes? / 1e3 / self.bodies as f64)
    }
}

/// The geometric mean of `value` over the benchmarks, if there are any and each has a value.
pub fn geometric_mean(names: &[&str], value: impl Fn(&str) -> Option<f64>) -> Option<f64> {
    let logs: f64 = names.iter().map(|name| Some(value(name)?.ln())).sum::<Option<_>>()?;
    (!names.is_empty()).then(|| (logs / names.len() as f64).exp())
}

#[derive(Default)]
pub struct Scores(pub Vec<Score>);

impl Scores {
    /// An engine's score. Of several runs, it is that with the median time, or the slower of the
    /// middle two.
    pub fn get(&self, benchmark: &str, engine: EngineKind, threads: usize) -> Option<&Score> {
        let matches = |score: &&Score| {
            (&*score.benchmark, score.engine, score.threads) == (benchmark, engine, threads)
        };
        let mut runs: Vec<_> = self.0.iter().filter(matches).collect();
        runs.sort_by(|a, b| a.mean.total_cmp(&b.mean));
        runs.get(runs.len() / 2).copied()
    }

    /// The benchmarks of these groups that were run.
    pub fn names(&self, groups: &[Group]) -> Vec<&'static str> {
        let names = benchmarks::ALL
            .iter()
            .filter(|benchmark| groups.contains(&benchmark.group))
            .map(|benchmark| benchmark.name);
        names.filter(|&name| self.0.iter().any(|score| score.benchmark == name)).collect()
    }

    /// The distinct values of a field, in order.
    pub fn distinct<T: Ord>(&self, field: impl Fn(&Score) -> T) -> Vec<T> {
        let values: std::collections::BTreeSet<_> = self.0.iter().map(field).collect();
        values.into_iter().collect()
    }

    /// The most bodies that were awake at once in a benchmark.
    pub fn awake(&self, benchmark: &str) -> usize {
        let runs = self.0.iter().filter(|score| score.benchmark == benchmark);
        runs.map(|score| score.awake).max().unwrap_or(0)
    }

    /// How many times as fast as Rapier's fastest build an engine was.
    pub fn speed(&self, benchmark: &str, engine: EngineKind, threads: usize) -> Option<f64> {
        Some(
            self.get(benchmark, EngineKind::Rapier, threads)?.mean
                / self.get(benchmark, engine, threads)?.mean,
        )
    }

    /// How many times as fast an engine was on these threads as on one.
    pub fn gain(&self, benchmark: &str, engine: EngineKind, threads: usize) -> Option<f64> {
        Some(self.get(benchmark, engine, 1)?.mean / self.get(benchmark, engine, threads)?.mean)
    }
}
