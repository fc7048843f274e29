//! What the driver and the runners share: the benchmarks, and the protocol between the processes.
//!
//! A runner is one engine in one process. It is started with a benchmark and a count of threads,
//! takes as many steps as each line of its input says, and at the end of its input sends a
//! [`Report`]. Or it is started with a part of the [`audit`], and sends its verdicts.

pub mod audit;
pub mod benchmarks;
pub mod parry;

use std::io::BufRead;
use std::time::{Duration, Instant};

use cairn_audit::Edit;
use cairn_scenes::{BodyKind, Pose, Scene, Wave};
use glam::Vec3;
use serde::{Deserialize, Serialize};

/// The variant of a runner that is the engine as a game would use it.
pub const WHOLE: &str = "whole";
/// The variant of Cairn's runner that has no Bevy.
pub const BARE: &str = "bare";
/// The variant of a plugin's runner that has the same app and entities, but no physics.
pub const WITHOUT_PHYSICS: &str = "without-physics";

/// How far a cast reaches, in metres.
pub const REACH: f32 = 100.0;

/// A ray, or a ball if it has a radius.
#[derive(Clone, Copy)]
pub struct Cast {
    pub origin: Vec3,
    pub direction: Vec3,
    pub radius: Option<f32>,
}

/// What the benchmark asks of an engine.
pub trait Engine {
    /// Takes a step. For a plugin, that is a whole frame.
    fn step(&mut self);

    /// Removes and adds bodies and joints before the next step.
    fn apply(&mut self, wave: &Wave);

    /// Makes the casts, and appends the distance of each one's hit to `hits`.
    fn cast(&mut self, casts: &[Cast], hits: &mut Vec<Option<f32>>);

    /// The pose of the body at this index of the scene.
    fn pose(&self, body: usize) -> Pose;

    /// Changes a body before the next step.
    fn edit(&mut self, edit: Edit);

    /// The figures of the last step, if the engine reports any.
    fn breakdown(&self) -> Breakdown {
        Breakdown::default()
    }

    /// The time that it took to spawn the bodies before the first step, if that is measured.
    fn spawning(&self) -> Duration {
        Duration::ZERO
    }

    /// Removes every body. Returns the time of the removal and the next step, if it is measured.
    fn clear(&mut self) -> Option<Duration> {
        None
    }
}

/// What an engine reports about one step.
#[derive(Default)]
pub struct Breakdown {
    pub stages: Vec<(&'static str, Duration)>,
    /// The number of contacts that were solved.
    pub contacts: usize,
    /// The number of bodies that were awake.
    pub awake: usize,
    /// The number of Gauss-Seidel iterations.
    pub sweeps: u32,
    /// How long helper threads worked.
    pub helper: Duration,
}

/// What a runner sends at the end of a benchmark. Times are in milliseconds.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    /// The time of spawning the scene, and of the first step after that.
    pub first: f64,
    /// The time of each step, with its waves and its casts. The first is left out of every mean,
    /// since a plugin takes in its entities then.
    pub steps: Vec<f64>,
    /// The time of removing every body, and of the step after that.
    pub clear: Option<f64>,
    /// The mean time of each stage.
    pub stages: Vec<(String, f64)>,
    /// The mean number of contacts that were solved.
    pub contacts: f64,
    /// The most bodies that were awake in a step.
    pub awake: usize,
    /// The mean number of Gauss-Seidel iterations.
    pub sweeps: f64,
    /// The mean time that helper threads worked.
    pub helper: f64,
    /// The most memory that the process had beyond the scene's description, in bytes. Linux only.
    pub memory: Option<f64>,
    /// The index, final position and final rotation of each body that is not static.
    pub poses: Vec<(usize, [f32; 3], [f32; 4])>,
    /// The distance of each cast's hit after the last step.
    pub hits: Vec<Option<f32>>,
}

/// The time that `work` takes.
pub fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// A field of `/proc/self/status`, in bytes.
fn memory(field: &str) -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(field))?;
    Some(line.trim().strip_suffix("kB")?.trim().parse::<f64>().ok()? * 1024.0)
}

/// A runner's `main`. `build` gets the scene, the threads and the variant.
pub fn serve(build: impl Fn(&Scene, usize, &str) -> Box<dyn Engine> + Sync) {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [name, threads, variant] = &arguments[..] else { panic!("run this through cairn_bench") };
    if let Ok(request) = serde_json::from_str::<audit::Request>(name) {
        let verdicts = request.judge(|scene| build(scene, 1, variant));
        return println!("{}", serde_json::to_string(&verdicts).expect("plain data"));
    }
    let benchmark = benchmarks::find(name).expect("a benchmark");
    let (scene, casts, mut report) = ((benchmark.scene)(), benchmark.casts(), Report::default());
    let before = memory("VmRSS:");
    let mut engine = build(&scene, threads.parse().expect("a count of threads"), variant);
    let mut steps = 0;
    let mut step = |engine: &mut dyn Engine| {
        scene.waves_at(steps).for_each(|wave| engine.apply(wave));
        engine.step();
        steps += 1;
    };
    let warm_up: Vec<_> =
        (0..benchmark.warm_up).map(|_| milliseconds(timed(|| step(&mut *engine)))).collect();
    println!();

    for line in std::io::stdin().lock().lines() {
        for _ in 0..line.expect("a line").parse().expect("a count of steps") {
            report.hits.clear();
            let time = timed(|| {
                step(&mut *engine);
                engine.cast(&casts, &mut report.hits);
            });
            report.steps.push(milliseconds(time));
            if report.steps.len() == 1 {
                continue;
            }
            let Breakdown { stages, contacts, awake, sweeps, helper } = engine.breakdown();
            report.helper += milliseconds(helper);
            report.contacts += contacts as f64;
            report.awake = report.awake.max(awake);
            report.sweeps += f64::from(sweeps);
            report.stages.resize(stages.len(), Default::default());
            for ((name, time), sum) in stages.into_iter().zip(&mut report.stages) {
                *sum = (name.into(), sum.1 + milliseconds(time));
            }
        }
        println!();
    }

    let count = (report.steps.len() - 1) as f64;
    report.contacts /= count;
    report.sweeps /= count;
    report.helper /= count;
    report.stages.iter_mut().for_each(|stage| stage.1 /= count);
    report.first = milliseconds(engine.spawning()) + warm_up.first().unwrap_or(&report.steps[0]);
    report.memory = memory("VmHWM:").zip(before).map(|(peak, before)| peak - before);
    for (index, body) in scene.after(steps).bodies.iter().enumerate() {
        if body.kind != BodyKind::Static {
            let Pose { position, rotation } = engine.pose(index);
            report.poses.push((index, position.to_array(), rotation.to_array()));
        }
    }
    report.clear = engine.clear().map(milliseconds);
    println!("{}", serde_json::to_string(&report).expect("plain data"));
}
