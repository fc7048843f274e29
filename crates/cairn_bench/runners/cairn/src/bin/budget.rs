//! The strict budget against a real clock, on the tabletop at 90 Hz, and the cost of a snapshot there.
//! It prints a table, and writes a plot of error against budget to the file that it is given.

#[path = "../../../../../../src/scene.rs"]
#[allow(dead_code)]
mod examples;

use std::time::Duration;

use bench_protocol::timed;
use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_scenes::tabletop::{burst, tabletop};

const FRAMES: usize = 10_000;
const BURST_FRAME: usize = 3_000;

/// The runs take turns of this many frames, so that a slow spell of the machine falls on all.
const TURN: usize = 250;

struct Run {
    app: App,
    /// In milliseconds.
    frames: Vec<f64>,
    /// In millimetres, once in a turn.
    overlaps: Vec<f32>,
    changes: usize,
}

impl Run {
    fn new(budget: PhysicsBudget) -> Self {
        let mut app = examples::headless_app(90.0, 1);
        app.insert_resource(budget).world_mut().resource_mut::<SolverConfig>().max_threads =
            Some(1);
        examples::spawn_scene(app.world_mut(), &tabletop());
        Self { app, frames: Vec::new(), overlaps: Vec::new(), changes: 0 }
    }

    fn take_turn(&mut self) {
        let level = |app: &App| {
            let stats = app.world().resource::<SolverStats>();
            (stats.cut_refinement, stats.cut_substeps)
        };
        for _ in 0..TURN {
            if self.frames.len() == BURST_FRAME {
                examples::spawn_scene(self.app.world_mut(), &burst());
            }
            let before = level(&self.app);
            self.app.update();
            self.frames
                .push(self.app.world().resource::<SolverStats>().budget.used.as_secs_f64() * 1e3);
            self.changes += usize::from(level(&self.app) != before);
        }
        let deepest = |collisions: Collisions| {
            collisions
                .iter()
                .filter_map(|pair| Some(pair.find_deepest_contact()?.penetration))
                .fold(0.0, f32::max)
        };
        self.overlaps.push(self.app.world_mut().run_system_cached(deepest).expect("physics") * 1e3);
    }

    fn p99(&self) -> f64 {
        let mut frames = self.frames.clone();
        frames.sort_by(f64::total_cmp);
        frames[frames.len() * 99 / 100]
    }

    fn error(&self) -> f64 {
        f64::from(self.overlaps.iter().sum::<f32>()) / self.overlaps.len() as f64
    }
}

fn race(budgets: impl IntoIterator<Item = PhysicsBudget>) -> Vec<Run> {
    let mut runs: Vec<_> = budgets.into_iter().map(Run::new).collect();
    (0..FRAMES / TURN).for_each(|_| runs.iter_mut().for_each(Run::take_turn));
    runs
}

fn snapshots() {
    let (mut run, mut times) = (Run::new(PhysicsBudget::deterministic()), [Duration::ZERO; 3]);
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

/// Error against budget, as SVG.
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
    let ends = race([PhysicsBudget::strict(Duration::ZERO), PhysicsBudget::deterministic()]);
    let (least, most) = (1.25 * ends[0].p99(), ends[1].p99());
    let budgets = [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| least * (most / least).powf(share));
    let runs =
        race(budgets.map(|budget| PhysicsBudget::strict(Duration::from_secs_f64(budget / 1e3))));

    println!(
        "\n| Budget, ms | 99th-percentile frame, ms | Frames within 1.05× | Overlap, mm | Changes of level |\n|---|--:|--:|--:|--:|"
    );
    let row = |name: &str, run: &Run, within: String| {
        println!("| {name} | {:.2} | {within} | {:.2} | {} |", run.p99(), run.error(), run.changes)
    };
    row("the floor", &ends[0], String::new());
    for (budget, run) in budgets.iter().zip(&runs) {
        let within = run.frames.iter().filter(|&&frame| frame <= 1.05 * budget).count();
        row(&format!("{budget:.2}"), run, format!("{:.2}%", 100.0 * within as f64 / FRAMES as f64));
    }
    row("none", &ends[1], String::new());
    let points: Vec<_> = budgets.into_iter().zip(runs.iter().map(Run::error)).collect();
    std::env::args().nth(1).map_or(Ok(()), |file| std::fs::write(file, plot(&points)))
}
