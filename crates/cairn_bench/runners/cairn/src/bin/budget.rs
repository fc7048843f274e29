//! Measures the strict budget on the tabletop at 90 Hz, against a scripted clock and the real one,
//! and the cost of a snapshot there. It prints a table, and writes a plot of error against budget
//! on the real clock to the file that it is given.
//!
//! ```sh
//! cargo run --release --manifest-path crates/cairn_bench/Cargo.toml \
//!     -p run_cairn --bin budget -- plot.svg
//! ```

#[path = "../../../../../../tests/plugin/clock.rs"]
mod clock;
#[path = "../../../../../../src/scene.rs"]
#[allow(dead_code)]
mod examples;

use std::time::Duration;

use bench_protocol::timed;
use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_scenes::tabletop::{burst, tabletop};
use clock::{Prices, script_clock};

/// The number of frames in a run.
const FRAMES: usize = 4_000;
/// The frame in which 500 more props are dropped.
const BURST_FRAME: usize = 2_000;

/// The runs take turns of this many frames, so that a slow spell of the machine falls on all.
const TURN: usize = 250;

/// The tabletop under one budget, and what has been measured in it.
struct Run {
    app: App,
    /// The time that physics used in each frame, in milliseconds.
    frames: Vec<f64>,
    /// The deepest overlap at the end of each turn, in millimetres.
    overlaps: Vec<f32>,
    /// How many frames lost some work.
    cuts: usize,
}

impl Run {
    /// Starts a run on the real clock, or on a scripted one if there are `prices`.
    fn new(budget: PhysicsBudget, prices: Option<Prices>) -> Self {
        let mut app = examples::headless_app(90.0, 1);
        app.insert_resource(budget).world_mut().resource_mut::<SolverConfig>().max_threads =
            Some(1);
        prices.into_iter().for_each(|prices| script_clock(&mut app, prices));
        examples::spawn_scene(app.world_mut(), &tabletop());
        Self { app, frames: Vec::new(), overlaps: Vec::new(), cuts: 0 }
    }

    fn take_turn(&mut self) {
        for _ in 0..TURN {
            if self.frames.len() == BURST_FRAME {
                examples::spawn_scene(self.app.world_mut(), &burst());
            }
            self.app.update();
            let frame = self.app.world().resource::<SolverStats>().budget;
            self.frames.push(frame.used.as_secs_f64() * 1e3);
            self.cuts += usize::from(frame.cut_refinement > 0 || frame.cut_substeps > 0);
        }
        let deepest = |collisions: Collisions| {
            collisions
                .iter()
                .filter_map(|pair| Some(pair.find_deepest_contact()?.penetration))
                .fold(0.0, f32::max)
        };
        self.overlaps.push(self.app.world_mut().run_system_cached(deepest).expect("physics") * 1e3);
    }

    /// The frame time that this share of the frames stays under, in milliseconds.
    fn quantile(&self, share: f64) -> f64 {
        let mut frames = self.frames.clone();
        frames.sort_by(f64::total_cmp);
        frames[(frames.len() as f64 * share) as usize]
    }

    /// The mean of the deepest overlaps, in millimetres.
    fn error(&self) -> f64 {
        f64::from(self.overlaps.iter().sum::<f32>()) / self.overlaps.len() as f64
    }
}

/// Runs the tabletop under each budget, in turns.
fn run_interleaved(budgets: &[PhysicsBudget], prices: Option<Prices>) -> Vec<Run> {
    let mut runs: Vec<_> = budgets.iter().map(|&budget| Run::new(budget, prices)).collect();
    (0..FRAMES / TURN).for_each(|_| runs.iter_mut().for_each(Run::take_turn));
    runs
}

/// The runs on one clock: with the least work, under each budget, and with all the work.
struct Series {
    runs: Vec<Run>,
    /// The budgets of all runs but the first and the last, in milliseconds.
    budgets: [f64; 5],
}

impl Series {
    /// The budgets go from 1.25 times the 99th-percentile frame with the least work to the
    /// 99.9th-percentile frame with all of it, if that is longer.
    fn new(prices: Option<Prices>) -> Self {
        let ends = [PhysicsBudget::strict(Duration::ZERO), PhysicsBudget::deterministic()];
        let mut runs = run_interleaved(&ends, prices);
        let least = 1.25 * runs[0].quantile(0.99);
        let most = runs[1].quantile(0.999).max(least);
        let budgets = [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| least * (most / least).powf(share));
        let strict = budgets.map(|time| PhysicsBudget::strict(Duration::from_secs_f64(time / 1e3)));
        runs.splice(1..1, run_interleaved(&strict, prices));
        Self { runs, budgets }
    }

    /// The table's cells for each run.
    fn rows(&self) -> impl Iterator<Item = String> {
        let percent = |frames: usize| format!("{:.2}%", 100.0 * frames as f64 / FRAMES as f64);
        self.runs.iter().enumerate().map(move |(i, run)| {
            let (name, within) = match i.checked_sub(1).map(|i| self.budgets.get(i)) {
                None => ("least work".into(), String::new()),
                Some(None) => ("none".into(), String::new()),
                Some(Some(budget)) => {
                    let within = run.frames.iter().filter(|&&frame| frame <= 1.05 * budget);
                    (format!("{budget:.2}"), percent(within.count()))
                }
            };
            let (p99, cuts, error) = (run.quantile(0.99), percent(run.cuts), run.error());
            format!("{name} | {p99:.2} | {within} | {cuts} | {error:.2}")
        })
    }
}

/// Prints the time of a snapshot and of a restore, beside that of a step.
fn snapshots() {
    let (mut run, mut times) =
        (Run::new(PhysicsBudget::deterministic(), None), [Duration::ZERO; 3]);
    run.take_turn();
    for _ in 0..1000 {
        let (world, mut snapshot) = (run.app.world_mut(), None);
        times[0] += timed(|| snapshot = Some(world.snapshot_physics()));
        times[1] += timed(|| world.step_physics(Duration::from_secs(1) / 90));
        times[2] += timed(|| _ = snapshot.as_ref().map(|snapshot| world.restore_physics(snapshot)));
        world.step_physics(Duration::from_secs(1) / 90);
    }
    let [take, step, restore] = times.map(|time| time.as_secs_f64());
    println!(
        "Of 200 props: a step takes {step:.3} ms, a snapshot {:.2} of that and a restore {:.2}.",
        take / step,
        restore / step
    );
}

/// Plots error against budget, as SVG.
fn plot(points: &[(f64, f64)]) -> String {
    let most = points
        .iter()
        .fold((0.0f64, 0.0f64), |most, point| (most.0.max(point.0), most.1.max(point.1)));
    let place = |(budget, error): (f64, f64)| {
        (60.0 + 500.0 * budget / most.0, 270.0 - 220.0 * error / most.1)
    };
    let line: String = points
        .iter()
        .map(|&point| format!("{:.0},{:.0} ", place(point).0, place(point).1))
        .collect();
    let mark = |&(budget, error): &(f64, f64)| {
        let (x, y) = place((budget, error));
        format!(
            r#"<circle cx="{x:.0}" cy="{y:.0}" r="3"/><text x="{x:.0}" y="{:.0}">{error:.2}</text><text x="{x:.0}" y="288">{budget:.1}</text>"#,
            y - 8.0
        )
    };
    let marks: String = points.iter().map(mark).collect();
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="620" height="320" font-family="sans-serif" font-size="12" text-anchor="middle">
<rect width="100%" height="100%" fill="white"/><path d="M60 40V270H590" fill="none" stroke="#333"/>
<text x="310" y="22">Deepest overlap on the tabletop, in mm, as a mean over the run</text><text x="325" y="310">Budget, ms a frame</text>
<polyline points="{line}" fill="none" stroke="#d9730d" stroke-width="2"/>{marks}</svg>
"##
    )
}

fn main() -> std::io::Result<()> {
    snapshots();
    let [scripted, real] = [Some(Prices::DESKTOP), None].map(Series::new);
    let columns =
        "99th-percentile frame, ms | Frames within 1.05× | Frames with a cut | Overlap, mm";
    println!("\n| Scripted clock: budget, ms | {columns} | Real clock: budget, ms | {columns} |");
    println!("{}|", "|---|--:|--:|--:|--:".repeat(2));
    for (scripted, real) in scripted.rows().zip(real.rows()) {
        println!("| {scripted} | {real} |");
    }
    let errors = real.runs[1..].iter().map(Run::error);
    let points: Vec<_> = real.budgets.into_iter().zip(errors).collect();
    std::env::args().nth(1).map_or(Ok(()), |file| std::fs::write(file, plot(&points)))
}
