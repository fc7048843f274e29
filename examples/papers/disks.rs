//! The experiments on stacks and shaken beds of disks: Anitescu and Hart, section 5.3, and Anitescu
//! 2006, section 10.2.

use cairn_ccp::FrictionLaw;
use cairn_physics::Paper;
use cairn_scenes::papers::SURFACED;
use cairn_scenes::papers::disks::{self, METHODS, TABLE_1, lift, method};
use cairn_scenes::{Run, Scene};

use crate::chart::Chart;
use crate::output::{Outcome, OutputFolder, median, peak, progress};

/// The residual to which each step is solved.
const TOLERANCE: f64 = 1e-5;

pub fn cannonballs(output: &OutputFolder) -> Outcome {
    follow_stack(output, (6, 0.05), &METHODS)?;
    follow_stack(output, (16, 0.2), &METHODS[2..])?;
    compare_on_first_step(output)?;
    table_1(output)
}

/// Anitescu and Hart's figures 2 and 3: the first four seconds of a stack, by each of these
/// methods.
fn follow_stack(
    output: &OutputFolder,
    (base, friction): (usize, f32),
    methods: &[(&str, FrictionLaw)],
) -> Outcome {
    let count = base * (base + 1) / 2;
    let chart = |y| Chart::new(format!("{count} disks, μ = {friction}"), "time, s", y);
    let (mut contacts, mut heights) = (chart("active contacts"), chart("height of the top disk"));
    let mut times = chart("solve, ms").logarithmic();
    for &(name, law) in methods {
        let mut iteration = method(law, TOLERANCE);
        iteration.max_rounds = 20;
        let paper = Some(Paper::reference(iteration));
        let (mut run, mut missed) =
            (Run::new(&Scene { paper, ..disks::cannonballs(base, friction) }), 0);
        for _ in progress(format!("{count} disks by {name}"), 80) {
            let file = run.recorded_step();
            let solution = iteration.assess(&file.problem, file.impulses.unwrap_or_default())?;
            // The engine keeps its impulses in `f32`, which adds a little to the residual.
            missed += usize::from(solution.residual > 2.0 * TOLERANCE);
            let active = solution.impulses.iter().step_by(3).filter(|&&push| push > 0.0).count();
            contacts.add(name, [run.time(), active as f64]);
            heights.add(name, [run.time(), run.last().pose().position.y.into()]);
            times.add(name, [run.time(), run.world.stats().times.solve.as_secs_f64() * 1e3]);
        }
        println!(
            "  {count} disks by {name}: median {:.2} ms a step, {missed} of 80 steps unconverged, top disk at {:.3}",
            median(times.line(name).iter().map(|point| point[1])),
            run.last().pose().position.y,
        );
    }
    output.save(&format!("cannonballs_{count}_contacts"), &contacts)?;
    output.save(&format!("cannonballs_{count}_height"), &heights)?;
    output.save(&format!("cannonballs_{count}_time"), &times)
}

/// Compares LCP1, LCP2 and LCP3 on the first step of three stacks, by their residual under
/// Coulomb's law.
fn compare_on_first_step(output: &OutputFolder) -> Outcome {
    let title = "The first step, judged by Coulomb's law";
    let mut chart = Chart::new(title, "disks", "residual").logarithmic();
    for (base, friction) in [(6, 0.05), (16, 0.2), (20, 0.2)] {
        let problem = Run::new(&disks::cannonballs(base, friction)).recorded_step().problem;
        let count = base * (base + 1) / 2;
        for (name, law) in METHODS {
            let mut iteration = method(law, TOLERANCE);
            (iteration.max_rounds, iteration.max_sweeps) = (20, 10_000);
            let found = iteration.solve(&problem)?;
            let coulomb =
                method(FrictionLaw::Coulomb, 0.0).assess(&problem, found.impulses.clone())?;
            println!(
                "  first step of {count} by {name}: {} rounds, {} sweeps, Coulomb residual {:.1e}, lift {:.1e}",
                found.rounds,
                found.sweeps,
                coulomb.residual,
                lift(&problem, &found),
            );
            chart.add(name, [count as f64, coulomb.residual]);
        }
    }
    output.save("cannonballs_first_step", &chart)
}

/// Anitescu and Hart's Table 1: the error of LCP3 against the friction coefficient.
fn table_1(output: &OutputFolder) -> Outcome {
    let mut chart = Chart::new("Table 1: LCP3 on 210 disks", "μ", "error, m/s").logarithmic();
    let mut iteration = method(FrictionLaw::Convex, 1e-9);
    iteration.max_sweeps = 200_000;
    for row in progress("Table 1", TABLE_1.len()) {
        let [friction, printed] = TABLE_1[row];
        let problem = Run::new(&disks::cannonballs(20, friction as f32)).recorded_step().problem;
        let found = iteration.solve(&problem)?;
        let error = lift(&problem, &found);
        println!(
            "  μ = {friction}: error {error:.1e} at a residual of {:.0e}, printed {printed:e}",
            found.residual
        );
        chart.add("printed", [friction, printed]);
        chart.add("Cairn", [friction, error]);
    }
    output.save("cannonballs_table_1", &chart)
}

pub fn brazil_nut(output: &OutputFolder) -> Outcome {
    let mut chart = Chart::new("The Brazil nut", "shakes", "share of disks below its top");
    for (count, restitution) in [(200, 0.0), (269, 0.5)] {
        let name = format!("{count} disks, e = {restitution}");
        let shares = disks::rise(&disks::brazil_nut(count, restitution));
        chart.extend(&name, (1..).zip(&shares).map(|(shake, &share)| [f64::from(shake), share]));
        let verb = if peak(chart.line(&name)) >= SURFACED { "is" } else { "is not" };
        println!("  {name}: the nut {verb} on top after {} shakes", shares.len());
    }
    output.save("brazil_nut", &chart)
}
