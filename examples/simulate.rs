//! Runs a built-in scene through the plugin, with no window, and prints the solver's figures.
//!
//! ```sh
//! cargo run --example simulate -- --list
//! cargo run --example simulate -- --scene arch --json
//! ```

#[path = "common/method.rs"]
mod method;
#[path = "common/report.rs"]
mod report;

use std::error::Error;
use std::fs::File;
use std::io::{self, Write};
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use bevy::ecs::system::RunSystemOnce;
use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_examples::{headless_app, spawn_scene};
use cairn_scenes::{Entry, entries};
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use method::{Method, MethodOptions};
use serde_json::{Value, json};

/// Runs a built-in scene through the plugin, with no window, and prints the solver's figures.
///
/// With --method the world steps as the papers do, by default with 40 sweeps and no tolerance. The
/// method "paper" runs on the fast path, and the others in f64.
#[derive(Parser)]
#[command(name = "simulate")]
#[command(mut_group("MethodOptions", |group| group.requires("method")))]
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
    /// A strict budget for each step, in milliseconds. Without one, every run gives the same
    /// result.
    #[arg(long, value_parser = parse_budget, allow_negative_numbers = true)]
    budget_ms: Option<Duration>,
    /// List the scenes, and exit.
    #[arg(long)]
    list: bool,
    /// Print JSON.
    #[arg(long)]
    json: bool,
    /// Write the last step's problem to this file, with the engine's solution.
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
    #[command(flatten)]
    method: MethodOptions,
    /// Run the method "paper" in f64 too.
    #[arg(long, requires = "method")]
    f64: bool,
}

impl Options {
    /// The papers' scheme that the options ask for, with its other settings from the scene's own
    /// scheme, `of_scene`.
    fn paper(&self, of_scene: Option<Paper>) -> Option<Paper> {
        let Some(method) = self.method.method else { return of_scene };
        let mut paper = of_scene.unwrap_or(Paper::new(40));
        paper.iteration = self.method.iteration(paper.iteration.max_sweeps, 0.0);
        if method != Method::Paper || self.f64 {
            paper.arithmetic = Arithmetic::Reference;
        }
        Some(paper)
    }
}

fn parse_budget(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|ms: f64| Duration::try_from_secs_f64(ms / 1e3).ok());
    time.filter(|time| !time.is_zero()).ok_or("expected a number of milliseconds above zero")
}

fn main() -> ExitCode {
    let options = Options::parse();
    let result = match options.list {
        true => list(options.json).map_err(Box::from),
        false => run(&options).and_then(|figures| Ok(report::print(&figures, options.json)?)),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::from(2)
}

fn list(as_json: bool) -> io::Result<()> {
    if as_json {
        let scenes = entries().map(|entry| json!({ "name": entry.name, "about": entry.about }));
        return report::print(&scenes.collect(), true);
    }
    let lines = entries().map(|entry| format!("{:<16} {}\n", entry.name, entry.about));
    io::stdout().write_all(lines.collect::<String>().as_bytes())
}

/// Runs the scene, and returns its figures.
fn run(options: &Options) -> Result<Value, Box<dyn Error>> {
    let mut scene = (options.scene.build)();
    scene.paper = options.paper(scene.paper);
    scene.paper.as_ref().map(Paper::check).transpose()?;
    let steps = options.steps.map_or(scene.steps() as u64, NonZero::get);
    let threads = options.threads.map_or_else(bevy::tasks::available_parallelism, usize::from);
    let mut app = headless_app(scene.rate, threads);
    app.world_mut().resource_mut::<SolverConfig>().max_threads = Some(threads);
    if let Some(time) = options.budget_ms {
        app.insert_resource(PhysicsBudget::strict(time));
    }
    let mut spawned = spawn_scene(app.world_mut(), &scene);
    let in_file = |path: &PathBuf, error| format!("{}: {error}", path.display());
    let create = |path| File::create(path).map_err(|error| in_file(path, error));
    let export = options.export.as_ref().map(create).transpose()?;

    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} steps, {eta} left");
    let progress = ProgressBar::new(steps)
        .with_message(options.scene.name)
        .with_style(style.expect("a valid template"));
    let mut totals = Totals::default();
    for step in 1..=steps {
        if step == steps {
            app.world_mut().resource_mut::<SolverConfig>().measure_accuracy = true;
            if export.is_some() {
                with_recorder(&mut app, |mut recorder| recorder.request());
            }
        }
        scene.waves_at(step as usize - 1).for_each(|wave| spawned.apply(app.world_mut(), wave));
        app.update();
        totals.add(app.world().resource());
        progress.inc(1);
        // The bar is hidden when the output is not a terminal, so print a line at each quarter.
        if progress.is_hidden() && step * 4 / steps > (step - 1) * 4 / steps {
            eprintln!("{}: {step}/{steps} steps", options.scene.name);
        }
    }
    progress.finish_and_clear();
    if let Some((file, path)) = export.zip(options.export.as_ref()) {
        let problem = with_recorder(&mut app, |mut recorder| recorder.take());
        let problem = problem.ok_or("the last step's problem is not finite")?;
        problem.write(file).map_err(|error| in_file(path, error))?;
        eprintln!("Wrote {} rows to {}", problem.problem.dimension(), path.display());
    }

    let stats = app.world().resource::<SolverStats>();
    let accuracy = stats.accuracy.clone().unwrap_or_default();
    let transforms: Vec<&Transform> =
        spawned.bodies.iter().filter_map(|&body| app.world().get(body)).collect();
    let mean = |time: Duration| round(time.as_secs_f64() * 1e3 / steps as f64);
    Ok(json!({
        "state_hash": format!("{:016x}", app.world().physics_hash()),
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
            "steps_with_less_refinement": totals.cut_refinement,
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
    }))
}

/// Runs a system once with the `ProblemRecorder`.
fn with_recorder<T: 'static>(app: &mut App, system: fn(ProblemRecorder) -> T) -> T {
    app.world_mut().run_system_once(system).expect("the plugin is there")
}

/// The solver's figures, summed over all steps.
#[derive(Default)]
struct Totals {
    stages: Vec<(&'static str, Duration)>,
    /// The time of the slowest step.
    slowest: Duration,
    /// How many times an island was refined.
    refined: usize,
    factorisations: u64,
    /// The steps in which the budget cut refinement.
    cut_refinement: usize,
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
        self.cut_refinement += usize::from(stats.cut_refinement > 0);
        self.cut_substeps += u64::from(stats.cut_substeps);
    }
}

/// Rounds to four decimals.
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
