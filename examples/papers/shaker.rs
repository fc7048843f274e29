//! The experiments on balls in a shaken box: Anitescu and Tasora, section 5.1.

use cairn_ccp::{Iteration, ProblemFile, Progress};
use cairn_scenes::papers::shaker::{DIAMETER, Shake, intruders, overlap, shaker};
use cairn_scenes::papers::{SURFACED, fit_line, share_below};
use cairn_scenes::{Run, Scene};

use crate::chart::Chart;
use crate::output::{Outcome, OutputFolder, median, peak, progress};

/// The number of steps that the paper measures.
const WINDOW: usize = 300;

/// A shaker whose balls have landed, and have been shaken for a while.
fn settled(count: usize, shake: Shake) -> (Scene, Run) {
    let scene = shaker(count, shake, 40);
    let mut run = Run::new(&scene);
    progress(format!("settling {count} balls"), scene.rate as usize).for_each(|_| run.step());
    (scene, run)
}

/// A copy of a run that takes this many PGS iterations in each step.
fn with_iterations(run: &Run, iterations: usize) -> Run {
    let mut run = run.clone();
    run.configure(|settings| {
        settings.paper.iter_mut().for_each(|paper| paper.iteration.max_sweeps = iterations);
    });
    run
}

pub fn benchmark(output: &OutputFolder) -> Outcome {
    let (scene, run) = settled(1000, Shake::FINE);
    convergence(output, run.clone())?;
    stages(output, run.clone())?;
    accuracy(output, &scene, &run)?;

    let mut run = Run::new(&scene);
    let deepest = deepest_in(progress("the whole run", scene.steps()), &scene, &mut run);
    println!("  40 iterations, over all {} s: overlap {deepest:.4} d", scene.seconds);
    Ok(())
}

/// Takes the steps, and returns the deepest overlap after any of them, in diameters.
fn deepest_in(steps: impl Iterator<Item = usize>, scene: &Scene, run: &mut Run) -> f32 {
    let step = |_| {
        run.step();
        overlap(scene, run)
    };
    steps.map(step).fold(0.0, f32::max)
}

/// The paper's figure 3: convergence from a cold start, on the step of two shakes in which most
/// contacts are active. The machine's impulses are left out of the norm, since they would hide
/// those of the balls.
fn convergence(output: &OutputFolder, mut run: Run) -> Outcome {
    let step = |_| (run.recorded_step(), 3 * run.world.stats().active_contacts);
    let active = |(file, rows): &(ProblemFile, usize)| {
        file.impulses.iter().flatten().take(*rows).step_by(3).filter(|&&push| push > 0.0).count()
    };
    let (ProblemFile { problem, .. }, rows) =
        (0..100).map(step).max_by_key(active).ok_or("no step")?;

    let mut chart =
        Chart::new("Convergence", "iteration", "‖Δγ‖ of the contacts, N·s").logarithmic();
    for omega in [0.25, 0.5, 1.0, 1.4] {
        let (mut iteration, name) = (Iteration::paper(300), format!("ω = {omega}"));
        iteration.omega = omega;
        let mut before = vec![0.0; rows];
        let watch = &mut |Progress { sweeps, impulses, .. }: Progress| {
            let squares =
                before.iter().zip(impulses).map(|(old, new): (&f64, _)| (new - old).powi(2));
            chart.add(&name, [sweeps as f64, squares.sum::<f64>().sqrt()]);
            before.copy_from_slice(&impulses[..rows]);
        };
        let solution = iteration.solve_from(&problem, vec![0.0; problem.dimension()], watch)?;
        println!("  {name}: residual {:.1e} after 300 iterations", solution.residual);
    }
    output.save("shaker_convergence", &chart)
}

/// The paper's figure 4: the time of each stage.
fn stages(output: &OutputFolder, mut run: Run) -> Outcome {
    let mut chart = Chart::new("Time by stage, 1,000 balls", "step", "ms");
    let mut shares = Vec::new();
    for step in progress("timing", WINDOW) {
        run.step();
        let times = run.world.stats().times;
        let collision = times.broad_phase + times.narrow_phase;
        let rest = times.total() - times.solve - collision;
        for (name, time) in [("solve", times.solve), ("collision", collision), ("the rest", rest)] {
            chart.add(name, [step as f64, time.as_secs_f64() * 1e3]);
        }
        shares.push(times.solve.div_duration_f64(times.total()));
    }
    let solve = median(chart.line("solve").iter().map(|point| point[1]));
    println!("  the solve takes {solve:.2} ms, {:.0}% of a step", 100.0 * median(shares));
    output.save("shaker_stages", &chart)
}

/// The paper's figures 5 to 7: speed violation, overlap and contacts, by the number of iterations.
fn accuracy(output: &OutputFolder, scene: &Scene, start: &Run) -> Outcome {
    let mut violations = Chart::new("Speed violation", "step", "d/s").logarithmic();
    let mut overlaps = Chart::new("Deepest overlap", "step", "d").logarithmic();
    let mut contacts = Chart::new("Contacts, at 40 iterations", "step", "contacts");
    for iterations in [10, 20, 40, 80] {
        let (mut run, name) =
            (with_iterations(start, iterations), format!("{iterations} iterations"));
        for step in progress(&name, WINDOW).map(|step| step as f64) {
            let file = run.recorded_step();
            let found =
                Iteration::paper(0).assess(&file.problem, file.impulses.unwrap_or_default())?;
            let normals = (0..run.world.stats().active_contacts).map(|contact| 3 * contact);
            let violation = normals.clone().map(|row| -found.velocities[row]).fold(0.0, f64::max);
            violations.add(&name, [step, violation / f64::from(DIAMETER)]);
            overlaps.add(&name, [step, overlap(scene, &run).into()]);
            if iterations == 40 {
                contacts.add("potential", [step, normals.len() as f64]);
                let active = normals.filter(|&row| found.impulses[row] > 0.0).count();
                contacts.add("active", [step, active as f64]);
            }
        }
        let [overlap, violation] = [&overlaps, &violations].map(|chart| peak(chart.line(&name)));
        println!("  {name}: overlap {overlap:.4} d, violation {violation:.2} d/s");
    }
    let [active, potential] = ["active", "potential"].map(|name| peak(contacts.line(name)));
    println!("  at most {active} contacts are active, of {potential}");
    output.save("shaker_violation", &violations)?;
    output.save("shaker_overlap", &overlaps)?;
    output.save("shaker_contacts", &contacts)
}

/// Measures the overlap at several amplitudes. The paper does not say at which amplitude it
/// measured, and the amplitude decides the result.
pub fn amplitudes(output: &OutputFolder) -> Outcome {
    let mut chart = Chart::new("Deepest overlap by amplitude", "amplitude, mm", "d").logarithmic();
    let between = [(0.001, 250.0), (0.002, 150.0), (0.005, 80.0)]
        .map(|(amplitude, speed)| Shake { amplitude, speed });
    for shake in [Shake::FINE].into_iter().chain(between).chain([Shake::STRONG]) {
        let (scene, start) = settled(1000, shake);
        let millimetres = f64::from(shake.amplitude * 1e4).round() / 10.0;
        for iterations in [40, 160, 640] {
            let (mut run, name) =
                (with_iterations(&start, iterations), format!("{iterations} iterations"));
            let deepest = deepest_in(progress(&name, WINDOW), &scene, &mut run);
            println!("  {millimetres} mm at {} rad/s, {name}: overlap {deepest:.4} d", shake.speed);
            chart.add(&name, [millimetres, deepest.into()]);
        }
    }
    output.save("shaker_amplitude", &chart)
}

/// The paper's figure 8: time against contacts. The six shakers take turns, so that other load on
/// the machine falls on all alike.
pub fn scaling(output: &OutputFolder) -> Outcome {
    let mut runs: Vec<_> = (1..=6).map(|i| (settled(250 * i, Shake::FINE).1, Vec::new())).collect();
    for _ in progress("timing", WINDOW) {
        for (run, samples) in &mut runs {
            run.step();
            let stats = run.world.stats();
            samples.push([stats.active_contacts as f64, stats.times.solve.as_secs_f64() * 1e3]);
        }
    }
    // Other work on the machine can only add time, so each shaker's fastest step counts.
    let fastest =
        |samples: &[[f64; 2]]| samples.iter().copied().min_by(|a, b| a[1].total_cmp(&b[1]));
    let points: Vec<_> = runs.iter().filter_map(|(_, samples)| fastest(samples)).collect();
    let [intercept, slope, explained] = fit_line(&points);
    println!("  solve = {intercept:.2} ms + {:.2} µs a contact, R² = {explained:.4}", slope * 1e3);
    let mut chart = Chart::new("Time against contacts, 40 iterations", "contacts", "solve, ms");
    chart.extend("250 to 1,500 balls", points.iter().copied());
    chart.extend("straight line", [points[0], points[5]].map(|[x, _]| [x, intercept + slope * x]));
    output.save("shaker_scaling", &chart)
}

/// The paper's figure 2: three large balls rise through the small ones.
pub fn segregation(output: &OutputFolder) -> Outcome {
    let scene = shaker(1500, Shake::STRONG, 40);
    let mut run = Run::new(&scene);
    let mut chart =
        Chart::new("Intruders among 1,500 balls", "time, s", "share of balls below its top");
    let names = ["first", "second", "third"];
    for step in progress("shaking", scene.steps()) {
        run.step();
        for (name, index) in names.into_iter().zip(intruders(&scene)).filter(|_| step % 50 == 49) {
            chart.add(name, [run.time(), share_below(&scene, &run, index)]);
        }
    }
    for name in names {
        let line = chart.line(name);
        match line.iter().find(|point| point[1] >= SURFACED) {
            Some([time, _]) => print!("  the {name} is on top after {time:.1} s"),
            None => print!("  the {name} did not rise to the top"),
        }
        println!(", and ends above {:.0}% of the balls", 100.0 * line[line.len() - 1][1]);
    }
    output.save("shaker_segregation", &chart)
}
