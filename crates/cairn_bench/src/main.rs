//! Runs the benchmarks on Cairn, Rapier and Avian, and reports time, memory and quality.
//!
//! ```sh
//! cargo run --release --manifest-path crates/cairn_bench/Cargo.toml
//! ```

mod chart;
mod engine;
mod quality;
mod score;
mod tables;

use std::num::NonZero;
use std::path::{Path, PathBuf};

use bench_protocol::audit::Request;
use bench_protocol::benchmarks::{self, Benchmark, Group};
use clap::Parser;
use engine::EngineKind;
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
    /// The engines
    #[arg(long, value_delimiter = ',', default_value = "cairn,cairn-bare,rapier,avian")]
    engines: Vec<EngineKind>,
    /// The counts of threads
    #[arg(long, value_delimiter = ',', default_value = "1,2", value_parser = clap::value_parser!(u8).range(1..))]
    threads: Vec<u8>,
    /// Where to write results.json and speed.svg [default: beside the build]
    #[arg(long)]
    output: Option<PathBuf>,
    /// Run the engines as they were last built
    #[arg(long)]
    no_build: bool,
}

/// Runs one benchmark on each engine and thread count in `configs`, in turns, and scores them.
fn run_interleaved(
    benchmark: &Benchmark,
    configs: &[(EngineKind, usize)],
    target: &Path,
) -> Result<Vec<Score>> {
    eprintln!("Running {}", benchmark.name);
    let scene = (benchmark.scene)();
    let start =
        |&(engine, threads): &(EngineKind, usize)| engine.start(benchmark.name, threads, target);
    let mut runners = configs.iter().map(start).collect::<Result<Vec<_>>>()?;
    for first in (0..scene.steps()).step_by(TURN) {
        runners.iter_mut().try_for_each(|runner| runner.step(TURN.min(scene.steps() - first)))?;
    }
    let meter = quality::ErrorMeter::new(benchmark, &scene);
    let reports = runners.into_iter().map(|runner| runner.finish()).collect::<Result<Vec<_>>>()?;
    Ok(configs
        .iter()
        .zip(reports)
        .map(|(&config, report)| Score::new(benchmark, config, meter.error(&report), report))
        .collect())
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
    let chosen = if options.benchmarks.is_empty() {
        benchmarks::ALL.iter().collect()
    } else {
        options.benchmarks
    };
    for benchmark in chosen {
        let takes_part = |&(engine, threads): &(EngineKind, usize)| match benchmark.group {
            Group::Speed => true,
            Group::Extra => {
                threads == 1
                    && matches!(
                        engine,
                        EngineKind::Cairn
                            | EngineKind::CairnBare
                            | EngineKind::Rapier
                            | EngineKind::RapierDefault
                    )
            }
            Group::Accuracy => {
                threads == 1
                    && matches!(engine, EngineKind::Cairn | EngineKind::Rapier | EngineKind::Avian)
            }
        };
        let configs: Vec<_> = configs.iter().copied().filter(takes_part).collect();
        scores.0.extend(run_interleaved(benchmark, &configs, target)?);
    }

    tables::print(&scores);
    let folder = options.output.unwrap_or(target.join("bench"));
    std::fs::create_dir_all(&folder)?;
    std::fs::write(folder.join("results.json"), serde_json::to_string_pretty(&scores.0)?)?;
    std::fs::write(folder.join("speed.svg"), chart::speed(&scores))?;
    eprintln!("Wrote results.json and speed.svg to {}", folder.display());
    Ok(())
}
