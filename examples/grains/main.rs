//! Runs a scene of grains on the GPU with no window, and reports its time and its quality. It also
//! runs the experiments on Beverloo's and Janssen's laws.
//!
//! ```sh
//! cargo run --features grains --example grains -- --scene silo --count 36000 --json
//! cargo run --features grains --example grains -- --experiment beverloo
//! ```

mod experiments;
#[path = "../common/report.rs"]
mod report;
mod run;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_examples::grains;
use clap::{Parser, ValueEnum};
use run::Run;
use serde_json::{Value, json};

/// Runs grains on the GPU, with no window.
#[derive(Parser)]
#[command(name = "grains")]
struct Options {
    /// The scene to run.
    #[arg(long, default_value = "silo")]
    scene: SceneName,
    /// The number of grains.
    #[arg(long, default_value_t = 36_000, value_parser = clap::value_parser!(u32).range(1..=4_000_000))]
    count: u32,
    /// The steps to take, at 60 Hz [default: as many as the scene needs].
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    steps: Option<u32>,
    /// Run an experiment in place of a scene.
    #[arg(long, conflicts_with_all = ["scene", "count", "steps"])]
    experiment: Option<Experiment>,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum SceneName {
    /// Gravel settles in a box, 25 diameters deep.
    Bed,
    /// The papers' silo drains.
    Silo,
    /// Gravel is poured on a floor.
    Heap,
    /// Gravel tumbles in a drum.
    Drum,
}

#[derive(Clone, Copy, ValueEnum)]
enum Experiment {
    /// The flow from a silo against the size of its orifice.
    Beverloo,
    /// The load on a silo's floor against the depth of its grains.
    Janssen,
}

fn main() -> AppExit {
    let options = Options::parse();
    let figures = match options.experiment {
        Some(Experiment::Beverloo) => experiments::beverloo(),
        Some(Experiment::Janssen) => experiments::janssen(),
        None => measure(&options),
    };
    match figures.and_then(|figures| Ok(report::print(&figures, options.json)?)) {
        Ok(()) => AppExit::Success,
        Err(error) => {
            eprintln!("{error}");
            AppExit::error()
        }
    }
}

fn measure(options: &Options) -> run::Outcome<Value> {
    let build = match options.scene {
        SceneName::Bed => grains::bed,
        SceneName::Silo => grains::silo,
        SceneName::Heap => grains::heap,
        SceneName::Drum => grains::drum,
    };
    let scene = build(options.count as usize);
    let steps = options.steps.map_or(scene.scene.steps(), |steps| steps as usize);
    let mut run = Run::new(scene);
    let (mut times, mut gpu_times, mut cpu_times, mut worst) =
        (Vec::new(), Vec::new(), Vec::new(), 0f32);
    for step in indicatif::ProgressIterator::progress(0..steps) {
        if step + 1 == steps {
            run.grains().request_copy();
        }
        let start = Instant::now();
        cpu_times.push(run.step()?);
        times.push(start.elapsed());
        let stats = run.stats();
        gpu_times.extend(stats.gpu_time);
        worst = worst.max(stats.max_overlap);
    }
    let (stats, copy) = (run.stats(), run.grains().take_copy().unwrap_or_default());
    let milliseconds = |times: Vec<Duration>| median(times.iter().map(|it| it.as_secs_f64() * 1e3));
    Ok(json!({
        "adapter": run.grains().adapter(),
        "scene": options.scene.to_possible_value().map(|it| it.get_name().to_owned()),
        "count": stats.count,
        "steps": steps,
        "substeps": stats.substeps,
        "contacts": stats.contacts,
        "step_ms": milliseconds(times),
        "gpu_ms": milliseconds(gpu_times),
        "cpu_ms": milliseconds(cpu_times),
        "max_overlap": stats.max_overlap.max(max_overlap(&copy)),
        "max_overlap_of_any_step": worst,
        "median_speed": median(copy.iter().map(|grain| grain.velocity.length().into())),
        "drained": run.drained(),
        "lost": stats.lost + copy.iter().filter(|grain| grain.position.y < 0.0).count() as u64,
    }))
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

/// The deepest overlap of two grains, in diameters of the smaller. It does not rely on the GPU's
/// lists of neighbours.
fn max_overlap(grains: &[Grain]) -> f32 {
    let width = 2.0 * grains.iter().map(|grain| grain.radius).fold(0.0, f32::max);
    let (mut cells, mut deepest) = (HashMap::<IVec3, Vec<&Grain>>::new(), 0f32);
    for a in grains {
        let cell = (a.position / width).floor().as_ivec3();
        let near = (0..27).filter_map(|i| cells.get(&(cell + IVec3::new(i, i / 3, i / 9) % 3 - 1)));
        for b in near.flatten() {
            let depth = a.radius + b.radius - a.position.distance(b.position);
            deepest = deepest.max(0.5 * depth / a.radius.min(b.radius));
        }
        cells.entry(cell).or_default().push(a);
    }
    deepest
}
