//! Reduces the runners' reports to the scores that the tables, the chart and `results.json` hold.

use bench_protocol::Report;
use bench_protocol::benchmarks::{self, Benchmark, Group};
use serde::Serialize;

use crate::engine::EngineKind;

/// One engine's result on one benchmark. Times are in milliseconds.
#[derive(Clone, Serialize)]
pub struct Score {
    pub benchmark: &'static str,
    pub engine: EngineKind,
    pub threads: usize,
    /// The mean time of a step.
    pub mean: f64,
    /// The 99th-percentile time of a step.
    pub p99: f64,
    /// The time of spawning the scene, with the step after.
    pub first: f64,
    /// The time of despawning the scene, with the step after.
    pub clear: Option<f64>,
    pub stages: Vec<(String, f64)>,
    pub contacts: f64,
    /// How long helper threads worked.
    pub helper: f64,
    pub bodies: usize,
    pub peak_bytes: Option<f64>,
    /// The unit and name of `error`.
    pub measure: &'static str,
    pub error: f64,
}

impl Score {
    pub fn new(
        benchmark: &Benchmark,
        (engine, threads): (EngineKind, usize),
        error: f64,
        report: Report,
    ) -> Self {
        let Report { first, mut steps, clear, stages, contacts, helper, memory, poses, .. } =
            report;
        steps.remove(0);
        steps.sort_by(f64::total_cmp);
        Self {
            benchmark: benchmark.name,
            engine,
            threads,
            mean: steps.iter().sum::<f64>() / steps.len() as f64,
            p99: steps[(steps.len() * 99).div_ceil(100) - 1],
            first,
            clear,
            stages,
            contacts,
            helper,
            bodies: poses.len(),
            peak_bytes: memory,
            measure: crate::quality::label(benchmark.measure),
            error,
        }
    }

    /// The mean time of a stage, or zero if the engine reports none of that name.
    pub fn stage(&self, name: &str) -> f64 {
        self.stages.iter().find(|stage| stage.0 == name).map_or(0.0, |stage| stage.1)
    }
}

#[derive(Default)]
pub struct Scores(pub Vec<Score>);

impl Scores {
    pub fn get(&self, benchmark: &str, engine: EngineKind, threads: usize) -> Option<&Score> {
        self.0.iter().find(|score| {
            (score.benchmark, score.engine, score.threads) == (benchmark, engine, threads)
        })
    }

    /// The benchmarks of a group that were run.
    pub fn names(&self, group: Group) -> Vec<&'static str> {
        let names = benchmarks::ALL
            .iter()
            .filter(|benchmark| benchmark.group == group)
            .map(|benchmark| benchmark.name);
        names.filter(|&name| self.0.iter().any(|score| score.benchmark == name)).collect()
    }

    /// How many times as fast as Rapier's fastest build an engine was.
    pub fn speed(&self, benchmark: &str, engine: EngineKind, threads: usize) -> Option<f64> {
        Some(
            self.get(benchmark, EngineKind::Rapier, threads)?.mean
                / self.get(benchmark, engine, threads)?.mean,
        )
    }
}
