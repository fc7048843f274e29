//! Draws the chart of the engines' speeds, as SVG.

use bench_protocol::benchmarks::Group;

use crate::engine::EngineKind;
use crate::score::Scores;

/// The engines that get a bar, and their colours.
const BARS: [(EngineKind, &str); 3] = [
    (EngineKind::Cairn, "#d9730d"),
    (EngineKind::CairnBare, "#f0b884"),
    (EngineKind::Avian, "#4a7fb5"),
];

/// A bar chart of each engine's speed over Rapier's on one thread, on a scale of doublings, as SVG.
pub fn speed(scores: &Scores) -> String {
    let names = scores.names(Group::Speed);
    let (x, top, pitch) = (|speed: f64| 470.0 + 52.0 * speed.log2().clamp(-6.0, 4.5), 64, 48);
    let bottom = top + pitch * names.len();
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
            "Speed on one thread, with Rapier (simd8, AVX2) as 1. Further right is faster.",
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
    for (row, name) in names.into_iter().enumerate() {
        parts.push(text(16.0, top + pitch * row + 24, "start", name));
        for (index, (engine, fill)) in BARS.into_iter().enumerate() {
            let Some(speed) = scores.speed(name, engine, 1) else { continue };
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
