//! Runs a built-in scene through the plugin, with no window, and prints the solver's figures.

use std::io::{self, Write};
use std::num::NonZero;
use std::time::Duration;

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_examples::{headless_app, spawn_scene};
use cairn_scenes::{CATALOGUE, Entry};
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

/// Runs a built-in scene through the plugin, with no window, and prints the solver's figures.
#[derive(Parser)]
#[command(name = "simulate")]
struct Options {
    /// The scene to run.
    #[arg(long, default_value = "shapes", value_parser = cairn_scenes::find)]
    scene: &'static Entry,
    /// How many steps to take [default: the scene's own]
    #[arg(long)]
    steps: Option<NonZero<u64>>,
    /// How many threads to use [default: all cores]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
    /// A strict budget for each step, in milliseconds. Without one, every run gives the same result.
    #[arg(long, value_parser = parse_budget, allow_negative_numbers = true)]
    budget_ms: Option<Duration>,
    /// List the scenes, and exit.
    #[arg(long)]
    list: bool,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

fn parse_budget(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|ms: f64| Duration::try_from_secs_f64(ms / 1e3).ok());
    time.filter(|time| !time.is_zero()).ok_or("expected a number of milliseconds above zero")
}

fn main() -> io::Result<()> {
    let options = Options::parse();
    let out = &mut io::stdout().lock();
    let result = match (options.list, options.json) {
        (true, true) => {
            let scenes =
                CATALOGUE.iter().map(|entry| json!({ "name": entry.name, "about": entry.about }));
            writeln!(out, "{:#}", scenes.collect::<Value>())
        }
        (true, false) => CATALOGUE
            .iter()
            .try_for_each(|entry| writeln!(out, "{:<14} {}", entry.name, entry.about)),
        (false, true) => writeln!(out, "{:#}", run(&options)),
        (false, false) => print_figures(out, &run(&options), 0),
    };
    result.or_else(
        |error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) },
    )
}

fn run(options: &Options) -> Value {
    let scene = (options.scene.build)();
    let steps = options.steps.map_or(scene.steps() as u64, NonZero::get);
    let threads = options.threads.map_or_else(bevy::tasks::available_parallelism, usize::from);
    let mut app = headless_app(scene.rate, threads);
    app.world_mut().resource_mut::<SolverConfig>().max_threads = Some(threads);
    if let Some(time) = options.budget_ms {
        app.insert_resource(PhysicsBudget::strict(time));
    }
    let bodies = spawn_scene(app.world_mut(), &scene).bodies;

    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} steps, {eta} left");
    let progress = ProgressBar::new(steps)
        .with_message(options.scene.name)
        .with_style(style.expect("a valid template"));
    let mut totals = Totals::default();
    for step in 1..=steps {
        if step == steps {
            app.world_mut().resource_mut::<SolverConfig>().measure_accuracy = true;
        }
        app.update();
        totals.add(app.world().resource());
        progress.inc(1);
        // A log gets no bar, so it gets a line at each quarter.
        if progress.is_hidden() && step * 4 / steps > (step - 1) * 4 / steps {
            eprintln!("{}: {step}/{steps} steps", options.scene.name);
        }
    }
    progress.finish_and_clear();

    let stats = app.world().resource::<SolverStats>();
    let accuracy = stats.accuracy.clone().unwrap_or_default();
    let transforms: Vec<&Transform> =
        bodies.iter().filter_map(|&body| app.world().get(body)).collect();
    let mean = |time: Duration| round(time.as_secs_f64() * 1e3 / steps as f64);
    json!({
        "scene": options.scene.name,
        "steps": steps,
        "seconds": round(steps as f64 / scene.rate),
        "threads": stats.threads,
        "simd": stats.simd_level.to_string(),
        "time_ms": {
            "mean_step": mean(totals.stages.iter().map(|(_, time)| *time).sum()),
            "slowest_step": round(totals.slowest.as_secs_f64() * 1e3),
            "mean_by_stage": totals.stages.iter().map(|&(name, time)| (name, mean(time))).collect::<Value>(),
        },
        "budget": {
            "limit_ms": options.budget_ms.map(|time| time.as_secs_f64() * 1e3),
            "refinements_cut": totals.cut_islands,
            "substeps_cut": totals.cut_substeps,
        },
        "refinement": { "islands_solved_again": totals.refined, "factorisations": totals.factorisations },
        "last_step": {
            "bodies": stats.bodies,
            "awake_bodies": stats.awake_bodies,
            "joints": stats.joints,
            "islands": stats.islands,
            "potential_contacts": stats.potential_contacts,
            "active_contacts": stats.active_contacts,
            "sweeps": stats.sweeps,
            "residual_by_sweep_mm_s": accuracy.residuals.iter().map(|&r| round(r * 1e3)).collect::<Value>(),
            "deepest_overlap_mm": round(accuracy.deepest_overlap * 1e3),
            "velocity_violation_mm_s": round(accuracy.velocity_violation * 1e3),
            "joint_gap_mm": round(accuracy.joint_gap * 1e3),
            "joint_angle_degrees": round(accuracy.joint_angle.to_degrees()),
            "last_body_position": transforms.last().map(|transform| transform.translation.to_array().map(round)),
            "pose_checksum": format!("{:016x}", checksum(&transforms)),
        },
    })
}

/// Sums over all steps.
#[derive(Default)]
struct Totals {
    stages: Vec<(&'static str, Duration)>,
    slowest: Duration,
    refined: usize,
    factorisations: u64,
    cut_islands: usize,
    cut_substeps: u64,
}

impl Totals {
    fn add(&mut self, stats: &SolverStats) {
        self.stages.resize(stats.stages().count(), default());
        for (total, (name, time)) in self.stages.iter_mut().zip(stats.stages()) {
            *total = (name, total.1 + time);
        }
        self.slowest = self.slowest.max(stats.total_time());
        self.refined += stats.refined.len();
        self.factorisations +=
            stats.refined.iter().map(|island| u64::from(island.factorisations)).sum::<u64>();
        self.cut_islands += stats.cut_islands;
        self.cut_substeps += u64::from(stats.cut_substeps);
    }
}

fn round(value: impl Into<f64>) -> f64 {
    (value.into() * 1e4).round() / 1e4
}

/// FNV-1a over the bits of every pose, to compare runs by.
fn checksum(transforms: &[&Transform]) -> u64 {
    let numbers = transforms
        .iter()
        .flat_map(|t| t.translation.to_array().into_iter().chain(t.rotation.to_array()));
    numbers.flat_map(f32::to_le_bytes).fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

fn print_figures(out: &mut impl Write, figures: &Value, indent: usize) -> io::Result<()> {
    for (name, value) in figures.as_object().into_iter().flatten() {
        let (name, width) = (format!("{:indent$}{}", "", name.replace('_', " ")), 28);
        match value {
            Value::Object(_) => {
                writeln!(out, "{name}")?;
                print_figures(out, value, indent + 2)?;
            }
            Value::String(text) => writeln!(out, "{name:width$} {text}")?,
            Value::Null => writeln!(out, "{name:width$} none")?,
            _ => writeln!(out, "{name:width$} {value}")?,
        }
    }
    Ok(())
}
