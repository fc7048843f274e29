//! Prints the results as Markdown tables.

use bench_protocol::audit::Verdict;
use bench_protocol::benchmarks::Group;
use clap::ValueEnum;

use crate::engine::EngineKind;
use crate::score::{Score, Scores};

/// Formats a number to three significant digits.
fn figure(value: f64) -> String {
    let decimals =
        if value == 0.0 { 0.0 } else { (2.0 - value.abs().log10().floor()).clamp(0.0, 4.0) };
    format!("{value:.*}", decimals as usize)
}

/// Prints a table, without the columns in which no cell has a value.
fn table(
    title: &str,
    rows: &[&str],
    columns: &[String],
    cell: impl Fn(&str, usize) -> Option<String>,
) {
    let filled = |&column: &usize| rows.iter().any(|row| cell(row, column).is_some());
    let shown: Vec<_> = (0..columns.len()).filter(filled).collect();
    if shown.is_empty() {
        return;
    }
    let line = |first: &str, text: &dyn Fn(usize) -> String| {
        println!(
            "| {first} | {} |",
            shown.iter().map(|&column| text(column)).collect::<Vec<_>>().join(" | ")
        );
    };
    println!("\n### {title}\n");
    line("Scene", &|column| columns[column].clone());
    println!("|---|{}", "--:|".repeat(shown.len()));
    rows.iter().for_each(|row| line(row, &|column| cell(row, column).unwrap_or_default()));
}

/// Prints the audit's results. `verdicts` has a list for each engine, all on the same scenes.
pub fn print_audit(engines: &[EngineKind], verdicts: &[Vec<Verdict>]) {
    let rows: Vec<_> = verdicts[0].iter().map(|verdict| verdict.family.as_str()).collect();
    let labels = engines.iter().map(|engine| engine.label().into());
    let columns: Vec<_> = ["Count".into()].into_iter().chain(labels).collect();
    table("Share of the audit that is right, and catastrophes", &rows, &columns, |row, column| {
        let engine = &verdicts[column.saturating_sub(1)];
        let verdict = engine.iter().find(|verdict| verdict.family == row)?;
        Some(match column {
            0 => verdict.scenes.to_string(),
            _ => format!("{:.0}% ({})", 100.0 * verdict.share_right, verdict.catastrophes),
        })
    });
}

pub fn print(scores: &Scores) {
    let engines = EngineKind::value_variants();
    let labels: Vec<String> = engines.iter().map(|engine| engine.label().into()).collect();
    let by_engine =
        |title: &str, rows: &[&str], threads, cell: &dyn Fn(&Score) -> Option<String>| {
            table(title, rows, &labels, |row, column| {
                cell(scores.get(row, engines[column], threads)?)
            });
        };
    let [speed, extra, accuracy] =
        [Group::Speed, Group::Extra, Group::Accuracy].map(|group| scores.names(group));
    let timed = [&speed[..], &extra].concat();

    let mut counts: Vec<_> = scores.0.iter().map(|score| score.threads).collect();
    counts.sort_unstable();
    counts.dedup();
    for threads in counts {
        let title = format!("Threads: {threads}. Mean and 99th percentile of a step, ms");
        by_engine(&title, if threads == 1 { &timed } else { &speed }, threads, &|score| {
            Some(format!("{} / {}", figure(score.mean), figure(score.p99)))
        });
        let mean = |engine| {
            // The idle benchmark is about the cost of resting bodies in an engine. A plugin also
            // has to watch their entities and Rapier has none, so Cairn's bare engine counts.
            let judged = |name| {
                if (engine, name) == (EngineKind::Cairn, "idle") {
                    EngineKind::CairnBare
                } else {
                    engine
                }
            };
            let logs: Option<f64> = speed
                .iter()
                .map(|&name| Some(scores.speed(name, judged(name), threads)?.ln()))
                .sum();
            logs.filter(|_| !speed.is_empty()).map(|sum| (sum / speed.len() as f64).exp())
        };
        let rows = [&speed[..], &["geometric mean, with Cairn's idle bare"]].concat();
        table(
            &format!("Threads: {threads}. Speed, with Rapier as 1"),
            &rows,
            &labels,
            |row, column| {
                let engine =
                    Some(engines[column]).filter(|&engine| engine != EngineKind::Rapier)?;
                let speed = if speed.contains(&row) {
                    scores.speed(row, engine, threads)
                } else {
                    mean(engine)
                };
                Some(format!("{:.2}", speed?))
            },
        );
    }

    let error = |score: &Score| Some(format!("{} {}", figure(score.error), score.measure));
    by_engine("Error at the end", &[&timed[..], &accuracy].concat(), 1, &error);
    by_engine("Mean step of the accuracy scenes, ms", &accuracy, 1, &|score| {
        Some(figure(score.mean))
    });
    by_engine("Peak memory, kB a body", &timed, 1, &|score| {
        Some(figure(score.peak_bytes? / 1e3 / score.bodies as f64))
    });
    by_engine(
        "Spawning every body, and despawning them, each with the step after, in mean steps",
        &speed,
        1,
        &|score| {
            Some(format!(
                "{} / {}",
                figure(score.first / score.mean),
                figure(score.clear? / score.mean)
            ))
        },
    );

    print_stages(scores, &timed);
    print_ratios(scores, &timed);
}

fn print_stages(scores: &Scores, rows: &[&str]) {
    let Some(sample) = scores.0.iter().find(|score| score.engine == EngineKind::Cairn) else {
        return;
    };
    let columns: Vec<_> = sample.stages.iter().map(|stage| stage.0.clone()).collect();
    table("Cairn on one thread by stage, ms", rows, &columns, |row, column| {
        Some(figure(scores.get(row, EngineKind::Cairn, 1)?.stage(&columns[column])))
    });
}

/// The PGS iterations in a step, at the default settings.
const SWEEPS: f64 = 8.0;

fn print_ratios(scores: &Scores, rows: &[&str]) {
    type Ratio = fn(&dyn Fn(EngineKind, usize) -> Option<Score>) -> Option<f64>;
    let ratios: [(&str, Ratio); 7] = [
        ("contacts", |of| Some(of(EngineKind::CairnBare, 1)?.contacts)),
        ("step, ns a contact", |of| {
            of(EngineKind::CairnBare, 1).map(|bare| 1e6 * bare.mean / bare.contacts)
        }),
        ("sweep, ns a contact", |of| {
            of(EngineKind::CairnBare, 1)
                .map(|bare| 1e6 * bare.stage("solve") / (SWEEPS * bare.contacts))
        }),
        // Both times are from one run, so that changes in the machine's speed cancel.
        ("plugin's own time, % of the engine's", |of| {
            let plugin = of(EngineKind::Cairn, 1)?;
            let own = plugin.stage("sync") + plugin.stage("writeback");
            Some(100.0 * own / (plugin.stages.iter().map(|stage| stage.1).sum::<f64>() - own))
        }),
        ("two threads over one", |of| {
            Some(of(EngineKind::Cairn, 1)?.mean / of(EngineKind::Cairn, 2)?.mean)
        }),
        ("the same, bare", |of| {
            Some(of(EngineKind::CairnBare, 1)?.mean / of(EngineKind::CairnBare, 2)?.mean)
        }),
        // The time in which the helper had no work, as a share of the work of both threads.
        ("serial, %", |of| {
            let Score { helper, stages, .. } = of(EngineKind::CairnBare, 2)?;
            let step: f64 = stages.iter().map(|stage| stage.1).sum();
            Some(100.0 * (step - helper) / (step + helper))
        }),
    ];
    table("Cairn's ratios", rows, &ratios.map(|ratio| ratio.0.into()), |row, column| {
        let ratio = ratios[column].1(&|engine, threads| scores.get(row, engine, threads).cloned());
        ratio.filter(|ratio| ratio.is_finite()).map(figure)
    });
}
