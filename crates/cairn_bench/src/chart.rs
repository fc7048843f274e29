//! Draws the chart of the engines' speeds, as SVG.

use bench_protocol::benchmarks::Group;

use crate::engine::EngineKind;
use crate::score::{Scores, geometric_mean};

/// The engines that get a bar, and their colours. Both are timed through their plugins.
const BARS: [(EngineKind, &str); 2] =
    [(EngineKind::Cairn, "#d9730d"), (EngineKind::Avian, "#4a7fb5")];

/// The label of each row, and the benchmarks whose geometric mean it shows.
fn rows(scores: &Scores) -> Vec<(String, Vec<&'static str>)> {
    let mut rows = Vec::new();
    for group in Group::HEADLINE {
        let names = scores.names(&[group]);
        rows.extend(names.iter().map(|&name| (name.into(), vec![name])));
        if !names.is_empty() {
            let label = format!("Geometric mean of {} {}", names.len(), group.label());
            rows.push((format!(r#"<tspan font-weight="bold">{label}</tspan>"#), names));
        }
    }
    rows
}

/// A bar chart of each plugin's speed over Rapier's on one thread, on a scale of doublings, as SVG.
pub fn speed(scores: &Scores) -> String {
    let rows = rows(scores);
    let (x, top, pitch) = (|speed: f64| 530.0 + 42.0 * speed.log2().clamp(-6.0, 4.5), 64, 34);
    let bottom = top + pitch * rows.len();
    let text = |x: f64, y: usize, anchor: &str, words: &str| {
        format!(r#"<text x="{x:.0}" y="{y}" text-anchor="{anchor}">{words}</text>"#)
    };
    let bar = |from: f64, to: f64, y: usize, fill: &str| {
        format!(
            r#"<rect x="{:.0}" y="{y}" width="{:.0}" height="12" fill="{fill}"/>"#,
            from.min(to),
            (to - from).abs()
        )
    };
    let mut parts = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{}" font-family="sans-serif" font-size="12">"#,
            bottom + 28
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
        text(
            16.0,
            22,
            "start",
            "Speed through the plugin on one thread, with Rapier (simd8, AVX2) as 1. Further right is faster.",
        ),
    ];
    for (index, (engine, fill)) in BARS.into_iter().enumerate() {
        let left = 16.0 + 120.0 * index as f64;
        parts.extend([
            bar(left, left + 12.0, 34, fill),
            text(left + 18.0, 44, "start", engine.label()),
        ]);
    }
    for doubling in -6..=4 {
        let (at, stroke) = (x(2f64.powi(doubling)), if doubling == 0 { "#333" } else { "#e4e4e4" });
        let label = if doubling < 0 {
            format!("1/{}", 1 << -doubling)
        } else {
            (1 << doubling).to_string()
        };
        parts.extend([
            format!(r#"<path d="M{at:.0} {}V{bottom}" stroke="{stroke}"/>"#, top - 6),
            text(at, bottom + 16, "middle", &label),
        ]);
    }
    for (row, (label, names)) in rows.iter().enumerate() {
        parts.push(text(16.0, top + pitch * row + 17, "start", label));
        for (index, (engine, fill)) in BARS.into_iter().enumerate() {
            let speed = geometric_mean(names, |name| scores.speed(name, engine, 1));
            let Some(speed) = speed else { continue };
            let (y, (gap, anchor)) = (
                top + pitch * row + 13 * index,
                if speed < 1.0 { (-4.0, "end") } else { (4.0, "start") },
            );
            parts.extend([
                bar(x(1.0), x(speed), y, fill),
                text(x(speed) + gap, y + 10, anchor, &format!("{speed:.2}")),
            ]);
        }
    }
    parts.join("\n") + "\n</svg>\n"
}
