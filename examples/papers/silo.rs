//! The experiments on granular flow from a silo: Anitescu and Tasora, section 5.2.

use std::time::Instant;

use cairn_ccp::{Iteration, Progress};
use cairn_scenes::papers::deepest_overlap;
use cairn_scenes::papers::silo::{self, DIAMETER, ITERATIONS};
use cairn_scenes::{Run, Scene};

use crate::chart::Chart;
use crate::output::{Outcome, OutputFolder, median, peak, progress};

pub fn drain(output: &OutputFolder) -> Outcome {
    let scene = silo::silo(36_000);
    measure(output, "silo", &scene, scene.steps())
}

pub fn half_a_million(output: &OutputFolder) -> Outcome {
    measure(output, "large_silo", &silo::silo(90_000), 50)
}

/// Drains a silo for `steps`, and reports time, contacts, overlap and memory.
fn measure(output: &OutputFolder, name: &str, scene: &Scene, steps: usize) -> Outcome {
    let mut run = Run::new(scene);
    let chart = |y| Chart::new(format!("A silo of {} bodies", scene.bodies.len()), "time, s", y);
    let (mut times, mut counts, mut overlaps) = (chart("s"), chart("count"), chart("d"));
    for step in progress("draining", steps) {
        run.step();
        let (stats, time) = (run.world.stats(), run.time());
        times.add("step", [time, stats.times.total().as_secs_f64()]);
        times.add("solve", [time, stats.times.solve.as_secs_f64()]);
        counts.add("contacts", [time, stats.active_contacts as f64]);
        counts.add("balls drained", [time, silo::drained(scene, &run) as f64]);
        if step % 5 == 4 {
            let overlap = silo::overlap_inside(scene, &run);
            overlaps.add("in the vessel", [time, overlap.into()]);
            overlaps.add("anywhere", [time, (deepest_overlap(scene, &run) / DIAMETER).into()]);
        }
    }
    let middle = |chart: &Chart, line| median(chart.line(line).iter().map(|point| point[1]));
    let contacts = middle(&counts, "contacts");
    println!("  medians: {contacts} contacts, {} impulse variables", 3.0 * contacts);
    println!("  {:.2} s a solve, {:.2} s a step", middle(&times, "solve"), middle(&times, "step"));
    println!("  {} balls left in {:.1} s", silo::drained(scene, &run), run.time());
    for line in ["in the vessel", "anywhere"] {
        let (usual, worst) = (middle(&overlaps, line), peak(overlaps.line(line)));
        println!("  deepest overlap {line}: median {usual:.4} d, worst {worst:.4} d");
    }
    match resident_bytes() {
        Some(bytes) => {
            println!("  memory: {:.0} MB, {:.0} bytes a contact", bytes / 1e6, bytes / contacts)
        }
        None => println!("  memory: not measured on this system"),
    }
    compare_solvers(&mut run)?;
    output.save(&format!("{name}_time"), &times)?;
    output.save(&format!("{name}_counts"), &counts)?;
    output.save(&format!("{name}_overlap"), &overlaps.logarithmic())
}

/// Times the fast path against `cairn_ccp`, in turns, on the same problems. The fast path's time
/// includes moving the bodies, and the reference's is that of its iterations alone. Each side's
/// best turn counts, since other work on the machine can only add time.
fn compare_solvers(run: &mut Run) -> Outcome {
    let mut paces = Vec::new();
    for _ in progress("racing the reference", 5) {
        let file = run.recorded_step();
        let mut ends = Vec::new();
        let watch = &mut |_: Progress| ends.push(Instant::now());
        Iteration::paper(21).solve_from(&file.problem, file.impulses.unwrap_or_default(), watch)?;
        let sweeps = [run.world.stats().times.solve / ITERATIONS, (ends[20] - ends[0]) / 20];
        paces.push(sweeps.map(|time| time.as_nanos() as f64 / file.problem.cones().len() as f64));
    }
    let [fast, scalar] = [0, 1].map(|i| paces.iter().map(|pace| pace[i]).fold(f64::MAX, f64::min));
    println!(
        "  a contact and iteration: {fast:.1} ns on {}, {scalar:.1} ns in the reference, {:.1} times",
        run.world.stats().simd_level,
        scalar / fast
    );
    Ok(())
}

/// The resident memory of the whole process, which may include what earlier experiments freed. It
/// is known on Linux only.
fn resident_bytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(1024.0 * line.trim_end_matches("kB").trim().parse::<f64>().ok()?)
}

/// Measures the flow through orifices of several sizes, and fits Beverloo's law to it.
pub fn beverloo(output: &OutputFolder) -> Outcome {
    let mut drains = Chart::new("8,000 balls in a silo 18 d wide", "time, s", "balls drained");
    let mut flows = Vec::new();
    for orifice in [5.0, 6.0, 7.0, 8.0, 9.0] {
        let (scene, name) = (silo::flat_silo(8000, 18.0, orifice), format!("D = {orifice} d"));
        let steps = silo::drain(&scene).zip(progress(&name, scene.steps()));
        let counts: Vec<_> = steps.map(|(count, _)| count).collect();
        let [flow, steadiness] = silo::flow(&counts);
        println!("  {name}: {flow:.0} balls a second, R² = {steadiness:.4}");
        flows.push([orifice.into(), flow]);
        drains.extend(&name, counts.into_iter().step_by(5));
    }
    let [k, explained] = silo::beverloo(&flows);
    println!("  flow ∝ (D − kd)^2.5 with k = {k:.2}, R² = {explained:.4}");
    let mut law = Chart::new(format!("Beverloo's law, k = {k:.2}"), "D/d", "(balls a second)^0.4");
    law.extend("measured", flows.iter().map(|&[orifice, flow]| [orifice, flow.powf(0.4)]));
    output.save("beverloo_drain", &drains)?;
    output.save("beverloo", &law)
}
