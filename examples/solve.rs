//! Solves a problem file with one of the papers' methods. `simulate` can export such a file.
//!
//! ```sh
//! cargo run --example simulate -- --scene arch --export step.json
//! cargo run --example solve -- step.json --method symmetric
//! ```

#[path = "common/method.rs"]
mod method;
#[path = "common/report.rs"]
mod report;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use cairn_ccp::{Iteration, ProblemFile, Progress, Solution};
use clap::Parser;
use indicatif::ProgressBar;
use method::MethodOptions;
use serde_json::{Value, json};

/// Solves a frictional contact problem, and reports objective, residual and convergence.
///
/// By default it solves the convex problem by Gauss-Seidel with the safe step, to a residual of
/// 1e-6 or for 100,000 sweeps. The exit code is 1 if the tolerance was not reached, and 2 for bad
/// input.
#[derive(Parser)]
#[command(name = "solve")]
struct Options {
    /// The problem, as JSON
    file: PathBuf,
    /// Write {"impulses": [...]} to this file
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    method: MethodOptions,
}

fn main() -> ExitCode {
    run(&Options::parse()).unwrap_or_else(|message| {
        eprintln!("error: {message}");
        ExitCode::from(2)
    })
}

fn run(options: &Options) -> Result<ExitCode, String> {
    let iteration = options.method.iteration(100_000, 1e-6);
    iteration.check().map_err(|error| format!("--{error}"))?;
    let in_file = |error| format!("{}: {error}", options.file.display());
    let file = ProblemFile::open(&options.file).map_err(in_file)?;
    let start = Instant::now();
    let (solution, history) = solve(&iteration, &file).map_err(in_file)?;
    let seconds = start.elapsed().as_secs_f64();

    let converged = solution.residual <= iteration.tolerance;
    let diverged = !converged && (solution.objective > 0.0 || !solution.residual.is_finite());
    let mut figures = json!({
        "cones": file.problem.cones().len(),
        "rows": file.problem.dimension(),
        "friction_law": format!("{:?}", iteration.law),
        "converged": converged,
        "objective": solution.objective,
        "residual": solution.residual,
        "tolerance": iteration.tolerance,
        "sweeps": solution.sweeps,
        "rounds": solution.rounds,
        "final_omega": solution.omega,
        "seconds": seconds,
    });
    if let Some(best) = file.ccp_objective {
        let difference = (solution.objective / best - 1.0).abs();
        figures["convex_reference"] =
            json!({ "objective": best, "relative_difference": difference });
    }
    if let Some(impulses) = file.impulses {
        let own = iteration.assess(&file.problem, impulses).map_err(in_file)?;
        figures["impulses_in_file"] =
            json!({ "objective": own.objective, "residual": own.residual });
    }
    figures["residual_by_sweep"] = history.into_iter().collect();
    report::print(&figures, options.json).map_err(|error| error.to_string())?;

    if let Some(path) = options.output.as_ref().filter(|_| !diverged) {
        let text = format!("{}\n", json!({ "impulses": solution.impulses }));
        std::fs::write(path, text).map_err(|error| format!("{}: {error}", path.display()))?;
    }
    match (converged, diverged) {
        (true, _) => return Ok(ExitCode::SUCCESS),
        (_, true) => eprintln!("It diverged. Try --step safe, a lower --omega, or --halve."),
        _ => eprintln!("The tolerance was not reached. Try more --max-sweeps."),
    }
    Ok(ExitCode::FAILURE)
}

/// Solves the problem from a cold start, and also returns the residual after 1, 2, 4, 8… sweeps.
fn solve(
    iteration: &Iteration,
    ProblemFile { problem, .. }: &ProblemFile,
) -> Result<(Solution, Vec<(String, Value)>), cairn_ccp::Error> {
    let (spinner, mut history) = (ProgressBar::new_spinner(), Vec::new());
    let watch = &mut |Progress { sweeps, impulses, .. }: Progress| {
        spinner.inc(1);
        if sweeps.is_power_of_two()
            && let Ok(Solution { residual, .. }) = iteration.assess(problem, impulses.to_vec())
        {
            spinner.set_message(format!("residual {residual:.2e} after {sweeps} sweeps"));
            history.push((sweeps.to_string(), json!(residual)));
        }
    };
    let solution = iteration.solve_from(problem, vec![0.0; problem.dimension()], watch);
    spinner.finish_and_clear();
    Ok((solution?, history))
}
