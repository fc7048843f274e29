//! Runs scenes on Cairn and on Rapier's default build, and prints time, quality and their ratio.

mod engines;
mod quality;
mod rapier;

use std::time::{Duration, Instant};

use cairn_scenes::{Entry, Scene};
use clap::Parser;
use engines::{Cairn, Engine};
use quality::Measure;
use rapier::Rapier;

/// The scenes that go into the mean, with what each is judged by.
const SPEED: [(&str, Measure); 6] = [
    ("pyramid_50", Measure::Sag),
    ("pyramid_100", Measure::Sag),
    ("pyramids", Measure::Sag),
    ("ball_pit", Measure::Overlap),
    ("mixed_pile", Measure::Overlap),
    ("net", Measure::JointGap),
];

const HARD: [(&str, Measure); 6] = [
    ("anvil", Measure::Overlap),
    ("dice_20", Measure::Sag),
    ("chain", Measure::JointGap),
    ("arch", Measure::Sag),
    ("tower_100", Measure::Sag),
    ("beads", Measure::Overlap),
];

/// The engines take turns of this many steps, so that a slow spell of the machine falls on all.
const TURN: usize = 20;

/// Runs scenes on Cairn and on Rapier's default build, and prints time, quality and their ratio.
#[derive(Parser)]
struct Options {
    /// Only these scenes [default: all speed and hard scenes]
    #[arg(value_parser = cairn_scenes::find)]
    scenes: Vec<&'static Entry>,
    /// Threads for Cairn. Rapier's default build has one.
    #[arg(long, default_value_t = 1)]
    threads: usize,
}

/// The mean time of a step in milliseconds, and the error at the end in millimetres.
#[derive(Clone, Copy)]
struct Score {
    time: f64,
    error: f32,
}

fn race<const N: usize>(
    scene: &Scene,
    measure: Measure,
    mut engines: [&mut dyn Engine; N],
) -> [Score; N] {
    let mut times = [Duration::ZERO; N];
    for first in (0..scene.steps()).step_by(TURN) {
        for (engine, time) in engines.iter_mut().zip(&mut times) {
            let start = Instant::now();
            (first..scene.steps().min(first + TURN)).for_each(|_| engine.step());
            *time += start.elapsed();
        }
    }
    std::array::from_fn(|i| Score {
        time: times[i].as_secs_f64() * 1e3 / scene.steps() as f64,
        error: measure.of(scene, &engines[i].poses()) * 1e3,
    })
}

fn main() {
    let options = Options::parse();
    let chosen =
        |name| options.scenes.is_empty() || options.scenes.iter().any(|entry| entry.name == name);
    for entry in options
        .scenes
        .iter()
        .filter(|entry| SPEED.iter().chain(&HARD).all(|(name, _)| *name != entry.name))
    {
        eprintln!("{} is not a benchmark, and is left out.", entry.name);
    }
    let build = |name| (cairn_scenes::find(name).expect("a benchmark is in the catalogue").build)();

    println!(
        "| Scene | Cairn, ms | Rapier, ms | Speed-up | Spent refining | Error | Cairn, mm | Rapier, mm |"
    );
    println!("|---|--:|--:|--:|--:|---|--:|--:|");
    let (mut ratios, mut yardstick) = (Vec::new(), None);
    for (name, measure) in SPEED.into_iter().filter(|(name, _)| chosen(*name)) {
        let scene = build(name);
        let mut cairn = Cairn::new(&scene, options.threads);
        let [ours, theirs] = race(&scene, measure, [&mut cairn, &mut Rapier::new(&scene)]);
        let ratio = theirs.time / ours.time;
        println!(
            "| {name} | {:.2} | {:.2} | {ratio:.2}× | {:.1}% | {measure} | {:.1} | {:.1} |",
            ours.time,
            theirs.time,
            cairn.refinement_share() * 100.0,
            ours.error,
            theirs.error,
        );
        ratios.push(ratio);
        yardstick = yardstick.or((name == "pyramid_50").then_some(theirs.time));
    }
    if !ratios.is_empty() {
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        println!("\nGeometric mean of the speed-ups: {mean:.2}×");
    }

    println!(
        "\n| Scene | Cairn, ms | Share of Rapier's pyramid_50 step | Error | Cairn, mm | Rapier, mm |"
    );
    println!("|---|--:|--:|---|--:|--:|");
    for (name, measure) in HARD.into_iter().filter(|(name, _)| chosen(*name)) {
        let scene = build(name);
        let [ours, theirs] = race(
            &scene,
            measure,
            [&mut Cairn::new(&scene, options.threads), &mut Rapier::new(&scene)],
        );
        let share =
            yardstick.map_or("not run".into(), |time| format!("{:.1}%", ours.time / time * 100.0));
        println!(
            "| {name} | {:.3} | {share} | {measure} | {:.2} | {:.1} |",
            ours.time, ours.error, theirs.error
        );
    }
}
