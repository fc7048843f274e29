//! The audit: runs random scenes through the plugin, with no window, and judges each by physics.
//! See `docs/audit.md`.
//!
//! ```sh
//! cargo run --example audit
//! cargo run --example audit -- --family arch
//! ```

#[path = "common/report.rs"]
mod report;

use std::cmp::Reverse;
use std::io::{self, Write};
use std::process::ExitCode;

use cairn_audit::{Family, Fault, Parameters, Survey, Tally, Topic, shrink};
use cairn_examples::audit::judge;
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

/// Runs random scenes through the plugin, with no window, and judges each by physics.
///
/// It exits with 1 if any scene has a catastrophe, or over 1% have a miss.
#[derive(Parser)]
#[command(name = "audit")]
struct Options {
    /// Judge these scenes, as the audit prints them, in place of random ones.
    #[arg(value_name = "PARAMETERS", value_parser = Parameters::parse_any)]
    #[arg(conflicts_with_all = ["family", "topic", "seed", "scenes"])]
    given: Vec<Parameters>,
    /// Draw scenes from this family alone [default: from each in turn]
    #[arg(long, value_parser = Family::find)]
    family: Option<&'static Family>,
    /// Draw scenes from the families of this topic alone: statics, motion, containment or kit.
    #[arg(long, value_parser = Topic::find, conflicts_with = "family")]
    topic: Option<Topic>,
    /// The same seed gives the same scenes.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many scenes to draw.
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    scenes: u32,
    /// Put every scene this many metres from the origin [default: half of them, at random]
    #[arg(long, value_name = "METRES", value_parser = clap::value_parser!(u32).range(..=10_000_000))]
    offset: Option<u32>,
    /// How many failures to shrink to smaller scenes: the most severe first, and at most one of
    /// each family.
    #[arg(long, default_value_t = 3, value_name = "COUNT")]
    shrink: usize,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

/// A scene and its worst fault.
type Failure = (Parameters, Fault);

fn main() -> ExitCode {
    let options = Options::parse();
    let mut scenes: Vec<_> = match options.given.is_empty() {
        true => {
            let families = Family::all().filter(|&family| {
                options.family.is_none_or(|wanted| family == wanted)
                    && options.topic.is_none_or(|wanted| family.topic() == wanted)
            });
            Survey::scenes(options.seed, families).take(options.scenes as usize).collect()
        }
        false => options.given.clone(),
    };
    if let Some(offset) = options.offset {
        scenes.iter_mut().for_each(|scene| scene.offset = offset as f32);
    }
    let survey = run(&scenes);
    let shrunk = shrink_worst(&survey, options.shrink);
    let printed = match options.json {
        true => report::print(&to_json(&survey, &shrunk), true),
        false => print(&survey, &shrunk),
    };
    match printed {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
        _ if survey.total().passes() => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

/// Judges the scenes on all cores, and shows the progress.
fn run(scenes: &[Parameters]) -> Survey {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} scenes, {eta} left");
    let count = scenes.len() as u64;
    let progress = ProgressBar::new(count).with_style(style.expect("a valid template"));
    let survey = Survey::run(scenes, |parameters| {
        let fault = judge(parameters);
        progress.inc(1);
        // The bar is hidden when the output is not a terminal, so print a line at each tenth.
        let done = progress.position();
        if progress.is_hidden() && done * 10 / count > (done - 1) * 10 / count {
            eprintln!("{done}/{count} scenes");
        }
        fault
    });
    progress.finish_and_clear();
    survey
}

/// Shrinks the most severe failures: at most `count`, and at most one of each family.
fn shrink_worst(survey: &Survey, count: usize) -> Vec<Failure> {
    // Among equals, the smallest scene is the quickest to shrink.
    let rank = |(parameters, fault): &Failure| (Reverse(fault.severity()), parameters.count);
    let gravest = |family| survey.failures().filter(|it| it.0.family == family).min_by_key(rank);
    let mut failures: Vec<_> = Family::all().filter_map(gravest).collect();
    failures.sort_by_key(rank);
    let announce = |failure: &Failure| eprintln!("Shrinking {}", failure.0);
    failures.into_iter().take(count).inspect(announce).map(|it| shrink(it, judge)).collect()
}

fn replay_command(parameters: &Parameters) -> String {
    match parameters.family.topic() {
        Topic::Kit => format!("cargo run --example audit -- {parameters}"),
        _ => format!("cargo run --example gallery --features gallery -- --audit {parameters}"),
    }
}

fn print(survey: &Survey, shrunk: &[Failure]) -> io::Result<()> {
    let out = &mut io::stdout().lock();
    for (parameters, fault) in survey.failures() {
        writeln!(out, "{:11} {parameters}\n{:11} {fault}", fault.severity(), "")?;
    }
    write!(out, "\n{survey}")?;
    shrunk.iter().try_for_each(|(parameters, fault)| {
        let (name, command) = (parameters.family.name, replay_command(parameters));
        writeln!(out, "\nThe smallest {} of {name}: {fault}\n  {command}", fault.severity())
    })
}

fn to_json(survey: &Survey, shrunk: &[Failure]) -> Value {
    let counts = |Tally { scenes, misses, catastrophes, time }| {
        let seconds = time.as_millis() as f64 / 1e3;
        json!({ "scenes": scenes, "misses": misses, "catastrophes": catastrophes, "seconds": seconds })
    };
    let failure = |(parameters, fault): Failure| {
        json!({
            "parameters": parameters.to_string(),
            "severity": fault.severity().to_string(),
            "fault": fault.to_string(),
            "replay": replay_command(&parameters),
        })
    };
    let mut figures = counts(survey.total());
    figures["families"] = survey.by_family().map(|(it, tally)| (it.name, counts(tally))).collect();
    figures["failures"] = survey.failures().map(failure).collect();
    figures["shrunk"] = shrunk.iter().copied().map(failure).collect();
    figures
}
