//! Runs the papers' experiments, and writes their figures as CSV and SVG. No window is needed.
//!
//! ```sh
//! cargo run --release --example papers
//! cargo run --release --example papers -- table brazil-nut
//! ```

mod chart;
mod disks;
mod output;
mod shaker;
mod silo;
mod sliding;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use output::{Outcome, OutputFolder};

/// Runs the experiments of the papers that Cairn comes from, on one thread, and writes CSV and SVG.
///
/// All of them take about a quarter of an hour, most of it for the silos.
#[derive(Parser)]
#[command(name = "papers")]
struct Options {
    /// The experiments to run [default: all]
    experiments: Vec<Experiment>,
    /// The folder to write to
    #[arg(long, value_name = "FOLDER", default_value = "target/papers")]
    output: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Experiment {
    /// Anitescu's Table 10.1: a thrown particle
    Table,
    /// A sliding particle hops or glides
    LiftOff,
    /// Painlevé's bar converges as the step shrinks
    Painleve,
    /// LCP1, LCP2 and LCP3 on stacks of 21, 136 and 210 disks
    Cannonballs,
    /// A large disk rises through small ones
    BrazilNut,
    /// Convergence, accuracy and cost with 1,000 shaken balls
    Shaker,
    /// The overlap of shaken balls against the amplitude
    Amplitude,
    /// Time against contacts, for 250 to 1,500 balls
    Scaling,
    /// Three large balls rise through 1,500
    Segregation,
    /// Time and memory with 36,000 balls
    Silo,
    /// Time and memory with 500,000 contacts
    LargeSilo,
    /// The flow from a small silo against its orifice
    Beverloo,
}

impl Experiment {
    fn run(self, output: &OutputFolder) -> Outcome {
        match self {
            Self::Table => sliding::table(output),
            Self::LiftOff => sliding::lift_off(output),
            Self::Painleve => sliding::painleve(output),
            Self::Cannonballs => disks::cannonballs(output),
            Self::BrazilNut => disks::brazil_nut(output),
            Self::Shaker => shaker::benchmark(output),
            Self::Amplitude => shaker::amplitudes(output),
            Self::Scaling => shaker::scaling(output),
            Self::Segregation => shaker::segregation(output),
            Self::Silo => silo::drain(output),
            Self::LargeSilo => silo::half_a_million(output),
            Self::Beverloo => silo::beverloo(output),
        }
    }
}

fn main() -> ExitCode {
    let Err(error) = run(Options::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn run(Options { experiments, output }: Options) -> Outcome {
    let output = OutputFolder::new(output)?;
    let all = Experiment::value_variants();
    for experiment in if experiments.is_empty() { all } else { &experiments } {
        let name = experiment.to_possible_value().expect("none is hidden");
        println!("\n{}: {}", name.get_name(), name.get_help().expect("each has a line"));
        experiment.run(&output)?;
    }
    Ok(())
}
