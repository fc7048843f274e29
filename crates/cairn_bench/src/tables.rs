//! Prints the results as Markdown tables.

use bench_protocol::audit::Verdict;
use bench_protocol::benchmarks::Group;

use crate::engine::EngineKind::{self, Avian, Cairn, CairnBare, Rapier};
use crate::markdown::{figure, table};
use crate::score::{Score, Scores, geometric_mean};

/// The awake bodies from which a scene counts towards the mean gain from threads.
const LARGE: usize = 5000;

/// A row that holds the geometric mean over some benchmarks.
struct Mean {
    label: String,
    names: Vec<&'static str>,
}

/// The mean of each group of the headline. Its label shows whether every scene was run.
fn group_means(scores: &Scores) -> [Mean; 2] {
    Group::HEADLINE.map(|group| {
        let names = scores.names(&[group]);
        let (label, run, all) = (group.label(), names.len(), group.benchmarks().count());
        Mean { label: format!("**geometric mean, {label} ({run} of {all})**"), names }
    })
}

/// Prints a table of positive numbers, with rows of their means below.
fn table_with_means(
    title: &str,
    (names, means): (&[&str], &[Mean]),
    columns: &[String],
    value: impl Fn(&str, usize) -> Option<f64>,
) {
    let labels = means.iter().filter(|mean| !mean.names.is_empty()).map(|mean| &*mean.label);
    let rows: Vec<_> = names.iter().copied().chain(labels).collect();
    table(title, &rows, columns, |row, column| {
        let value = match means.iter().find(|mean| mean.label == row) {
            Some(mean) => geometric_mean(&mean.names, |name| value(name, column)),
            None => value(row, column),
        };
        value.map(figure)
    });
}

fn labels(engines: &[EngineKind]) -> Vec<String> {
    engines.iter().map(|engine| engine.label().into()).collect()
}

/// Prints a table with a column for each engine.
fn by_engine(
    scores: &Scores,
    title: &str,
    rows: &[&str],
    threads: usize,
    cell: impl Fn(&Score) -> Option<String>,
) {
    let engines = scores.distinct(|score| score.engine);
    table(title, rows, &labels(&engines), |row, column| {
        cell(scores.get(row, engines[column], threads)?)
    });
}

/// Prints the audit's results. `verdicts` has a list for each engine, all on the same scenes.
pub fn print_audit(engines: &[EngineKind], verdicts: &[Vec<Verdict>]) {
    let rows: Vec<_> = verdicts[0].iter().map(|verdict| verdict.family.as_str()).collect();
    let columns = [vec!["Count".into()], labels(engines)].concat();
    table("Share of the audit that is right, and catastrophes", &rows, &columns, |row, column| {
        let engine = &verdicts[column.saturating_sub(1)];
        let verdict = engine.iter().find(|verdict| verdict.family == row)?;
        Some(match column {
            0 => verdict.scenes.to_string(),
            _ => format!("{:.0}% ({})", 100.0 * verdict.share_right, verdict.catastrophes),
        })
    });
}

/// Prints every table for which there are scores.
pub fn print(scores: &Scores) {
    if scores.0.iter().any(|score| score.shortened) {
        println!("**Some runs were cut short, so these are not the benchmarks' figures.**\n");
    }
    println!(
        "Every engine has its default settings, except that Cairn's plugin has \
         `PhysicsBudget::deterministic()`, so that no work is cut for lack of time. A plugin's time \
         is the whole frame's, less that of the same app and entities without physics."
    );
    let timed = scores.names(&[Group::Speed, Group::Box3d, Group::Extra]);
    let accuracy = scores.names(&[Group::Accuracy]);
    for threads in scores.distinct(|score| score.threads) {
        print_speed(scores, &timed, threads);
    }
    by_engine(scores, "Error at the end", &[&timed[..], &accuracy].concat(), 1, |score| {
        Some(format!("{} {}", figure(score.error), score.measure))
    });
    by_engine(scores, "Mean step of the accuracy scenes, ms", &accuracy, 1, |score| {
        Some(figure(score.mean))
    });
    print_overhead(scores, &timed);
    print_spawning(scores, &timed);
    print_scaling(scores);
    print_memory(scores, &timed);
    print_stages(scores, &timed);
}

fn print_speed(scores: &Scores, timed: &[&str], threads: usize) {
    let headline = scores.names(&Group::HEADLINE);
    let title = format!("Threads: {threads}. Mean and 99th percentile of a step, ms");
    by_engine(scores, &title, if threads == 1 { timed } else { &headline }, threads, |score| {
        Some(format!("{} / {}", figure(score.mean), figure(score.p99)))
    });
    let mut engines = scores.distinct(|score| score.engine);
    engines.retain(|&engine| engine != Rapier);
    table_with_means(
        &format!("Threads: {threads}. Speed, with Rapier as 1"),
        (&headline, &group_means(scores)),
        &labels(&engines),
        |name, column| scores.speed(name, engines[column], threads),
    );
}

fn print_overhead(scores: &Scores, rows: &[&str]) {
    let columns = [
        "Awake bodies",
        "Over the bare step, %",
        "Over the plugin's own engine, %",
        "Frame without physics, ms",
    ];
    table("The plugin's overhead on one thread", rows, &columns.map(Into::into), |row, column| {
        let plugin = scores.get(row, Cairn, 1)?;
        let over = |step: f64| figure(100.0 * (plugin.mean / step - 1.0));
        let stages: f64 = plugin.stages.iter().map(|stage| stage.1).sum();
        Some(match column {
            0 => plugin.awake.to_string(),
            1 => over(scores.get(row, CairnBare, 1)?.mean),
            // Both times are from the same steps, so that changes in the machine's speed cancel.
            2 => over(stages - plugin.stage("sync") - plugin.stage("writeback")),
            _ => figure(plugin.baseline?),
        })
    });
}

fn print_spawning(scores: &Scores, timed: &[&str]) {
    let mut rows = timed.to_vec();
    rows.retain(|name| (9000..=11_000).contains(&scores.awake(name)));
    let title = "Spawning about 10,000 bodies, and despawning them, each with the step after";
    by_engine(scores, title, &rows, 1, |score| {
        let cost = |time: f64| format!("{} steps ({} ms)", figure(time / score.mean), figure(time));
        score.clear.map(|clear| format!("{} / {}", cost(score.first), cost(clear)))
    });
}

fn print_scaling(scores: &Scores) {
    let headline = scores.names(&Group::HEADLINE);
    let mut counts = scores.distinct(|score| score.threads);
    counts.retain(|&threads| threads > 1);
    let columns: Vec<_> = counts.iter().map(|threads| format!("{threads} threads")).collect();
    let names: Vec<_> =
        headline.iter().copied().filter(|name| scores.awake(name) >= LARGE).collect();
    let label = format!("**geometric mean, {LARGE} awake bodies or more ({})**", names.len());
    let large = [Mean { label, names }];
    for engine in scores.distinct(|score| score.engine) {
        let title = format!("{}: gain over one thread", engine.label());
        table_with_means(&title, (&headline, &large), &columns, |name, column| {
            scores.gain(name, engine, counts[column])
        });
    }

    // The time in which the helper had no work, as a share of the work of both threads.
    let engines = [Cairn, CairnBare];
    table("Serial share on two threads, %", &headline, &labels(&engines), |row, column| {
        let Score { mean, helper, .. } = scores.get(row, engines[column], 2)?;
        Some(figure(100.0 * (mean - helper) / (mean + helper)))
    });
}

fn print_memory(scores: &Scores, rows: &[&str]) {
    let engines = scores.distinct(|score| score.engine);
    let columns = [labels(&engines), vec!["Cairn over Avian".into()]].concat();
    let memory = |name: &str, engine| scores.get(name, engine, 1)?.memory();
    let value = |name: &str, column| match engines.get(column) {
        Some(&engine) => memory(name, engine),
        None => Some(memory(name, Cairn)? / memory(name, Avian)?),
    };
    table_with_means("Peak memory, kB a body", (rows, &group_means(scores)), &columns, value);
}

fn print_stages(scores: &Scores, rows: &[&str]) {
    if let Some(sample) = scores.0.iter().find(|score| score.engine == Cairn) {
        let columns: Vec<_> = sample.stages.iter().map(|stage| stage.0.clone()).collect();
        table("Cairn on one thread by stage, ms", rows, &columns, |row, column| {
            Some(figure(scores.get(row, Cairn, 1)?.stage(&columns[column])))
        });
    }
    let columns = ["Contacts", "Step, ns a contact", "Sweep, ns a contact"].map(Into::into);
    table("Cairn's bare engine by contact", rows, &columns, |row, column| {
        let bare = scores.get(row, CairnBare, 1).filter(|bare| bare.contacts > 0.0)?;
        let [step, sweep] =
            [bare.mean, bare.stage("solve") / bare.sweeps].map(|time| 1e6 * time / bare.contacts);
        Some(figure([bare.contacts, step, sweep][column]))
    });
}
