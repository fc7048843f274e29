//! Runs the benchmarks on Cairn, Rapier and Avian, and reports time, memory and quality.
//!
//! ```sh
//! cargo run --release --manifest-path crates/cairn_bench/Cargo.toml
//! ```

mod chart;
mod engine;
mod markdown;
mod quality;
mod score;
mod tables;

use std::num::NonZero;
use std::path::{Path, PathBuf};

use bench_protocol::audit::Request;
use bench_protocol::benchmarks::{self, Benchmark, Group};
use clap::Parser;
use engine::{Contestant, EngineKind};
use quality::ErrorMeter;
use score::{Score, Scores};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The engines take turns of this many steps, so that a slow spell of the machine falls on all.
const TURN: usize = 20;

/// Runs the benchmarks on Cairn, Rapier and Avian, and reports time, memory and quality.
#[derive(Parser)]
struct Options {
    /// Only these benchmarks
    #[arg(value_parser = benchmarks::find)]
    benchmarks: Vec<&'static Benchmark>,
    /// In place of the benchmarks, judge each engine on this many scenes of the audit
    #[arg(long, value_name = "SCENES", conflicts_with_all = ["benchmarks", "threads", "output"])]
    audit: Option<NonZero<usize>>,
    /// The seed of the audit's scenes
    #[arg(long, default_value_t = 0, requires = "audit")]
    seed: u64,
    /// The engines: cairn, cairn-bare, rapier, rapier-default, avian, or the name of another
    /// program in <target>/runners that speaks the runners' protocol
    #[arg(long, value_delimiter = ',', default_value = "cairn,cairn-bare,rapier,avian")]
    engines: Vec<EngineKind>,
    /// The counts of threads
    #[arg(long, value_delimiter = ',', default_value = "1,2", value_parser = clap::value_parser!(u8).range(1..))]
    threads: Vec<u8>,
    /// Where to write results.json and speed.svg [default: beside the build]
    #[arg(long)]
    output: Option<PathBuf>,
    /// Run the engines as they were last built. This needs no Cargo and no source: only this
    /// program in <target>/release, and the folder <target>/runners
    #[arg(long)]
    no_build: bool,
    /// Stop each benchmark after this many steps, for a quick trial
    #[arg(long, conflicts_with = "audit", value_parser = clap::value_parser!(u16).range(2..))]
    steps: Option<u16>,
    /// Run nothing, and report on these results.json files together. Of repeated runs, that with
    /// the median time counts
    #[arg(long, num_args = 1.., value_name = "FILES")]
    #[arg(conflicts_with_all = ["benchmarks", "audit", "engines", "threads", "steps"])]
    merge: Vec<PathBuf>,
}

/// Runs one benchmark on each engine and thread count in `configs`, in turns, and scores them.
fn run_interleaved(
    benchmark: &Benchmark,
    configs: &[(EngineKind, usize)],
    max_steps: Option<u16>,
    target: &Path,
) -> Result<Vec<Score>> {
    eprintln!("Running {}", benchmark.name);
    let scene = (benchmark.scene)();
    let steps = scene.steps().min(max_steps.map_or(usize::MAX, usize::from));
    let start =
        |&(engine, threads): &(EngineKind, usize)| engine.start(benchmark.name, threads, target);
    let mut engines = configs.iter().map(start).collect::<Result<Vec<_>>>()?;
    for first in (0..steps).step_by(TURN) {
        engines.iter_mut().try_for_each(|engine| engine.step(TURN.min(steps - first)))?;
    }
    let meter = ErrorMeter::new(benchmark, scene.after(benchmark.warm_up + steps));
    let score = |(&config, engine): (_, Contestant)| {
        let (report, without_physics) = engine.finish()?;
        Ok(Score::new(&meter, config, report, without_physics))
    };
    configs.iter().zip(engines).map(score).collect()
}

/// Whether an engine runs the benchmarks of a group on this many threads.
fn takes_part(group: Group, engine: EngineKind, threads: usize) -> bool {
    use EngineKind::*;
    match group {
        Group::Speed => true,
        Group::Box3d => engine != Avian,
        Group::Extra => threads == 1 && engine != Avian,
        Group::Accuracy => threads == 1 && !matches!(engine, CairnBare | RapierDefault),
    }
}

/// Runs the benchmarks. The results are saved after each, so that a run that is stopped keeps them.
fn measure(options: &Options, target: &Path, output: &Path) -> Result<Scores> {
    let configs = options.threads.iter().flat_map(|&threads| {
        options.engines.iter().map(move |&engine| (engine, usize::from(threads)))
    });
    let configs: Vec<_> = configs
        .filter(|&(engine, threads)| threads == 1 || engine != EngineKind::RapierDefault)
        .collect();
    if !options.no_build {
        configs.iter().try_for_each(|&(engine, threads)| engine.build(threads, target))?;
    }

    let mut scores = Scores::default();
    let all: Vec<_> = benchmarks::ALL.iter().collect();
    for benchmark in if options.benchmarks.is_empty() { &all } else { &options.benchmarks } {
        let mut configs = configs.clone();
        configs.retain(|&(engine, threads)| takes_part(benchmark.group, engine, threads));
        scores.0.extend(run_interleaved(benchmark, &configs, options.steps, target)?);
        save(&scores, output)?;
    }
    Ok(scores)
}

fn merge(files: &[PathBuf], output: &Path) -> Result<Scores> {
    let read = |file| -> Result<Vec<Score>> { Ok(serde_json::from_slice(&std::fs::read(file)?)?) };
    let mut scores = Scores::default();
    for file in files {
        scores.0.extend(read(file).map_err(|error| format!("{}: {error}", file.display()))?);
    }
    save(&scores, output)?;
    Ok(scores)
}

fn save(scores: &Scores, folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    std::fs::write(folder.join("results.json"), serde_json::to_string_pretty(&scores.0)?)?;
    Ok(std::fs::write(folder.join("speed.svg"), chart::speed(scores))?)
}

fn audit(request: Request, options: &Options, target: &Path) -> Result<()> {
    if !options.no_build {
        options.engines.iter().try_for_each(|engine| engine.build(1, target))?;
    }
    let verdicts = options.engines.iter().map(|engine| engine.audit(request, target));
    tables::print_audit(&options.engines, &verdicts.collect::<Result<Vec<_>>>()?);
    Ok(())
}

fn main() -> Result<()> {
    let options = Options::parse();
    let executable = std::env::current_exe()?;
    let target = executable.ancestors().nth(2).ok_or("no target folder")?;
    if let Some(scenes) = options.audit {
        return audit(Request { seed: options.seed, scenes: scenes.get() }, &options, target);
    }
    let output = options.output.clone().unwrap_or(target.join("bench"));
    let scores = match options.merge.is_empty() {
        true => measure(&options, target, &output)?,
        false => merge(&options.merge, &output)?,
    };
    tables::print(&scores);
    eprintln!("Wrote results.json and speed.svg to {}", output.display());
    Ok(())
}
