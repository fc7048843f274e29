//! The overlay's plots of the time that each stage of a step took, and of the solver's convergence.
//! It reads `SolverStats`, and writes only its own [`History`] of the times.

use std::collections::VecDeque;

use bevy::prelude::*;
use bevy_egui::egui::{Color32, RichText, Ui};
use egui_plot::{Bar, BarChart, GridMark, HLine, Line, LineStyle, Plot};

use super::{method_name, milliseconds};
use crate::SolverStats;

/// How many frames that took a step are plotted.
pub(super) const FRAMES: usize = 150;

/// A colour for each of [`SolverStats::stages`].
const COLOURS: [Color32; 9] = [
    Color32::from_rgb(150, 150, 160),
    Color32::from_rgb(86, 180, 233),
    Color32::from_rgb(40, 130, 200),
    Color32::from_rgb(170, 130, 230),
    Color32::from_rgb(240, 228, 66),
    Color32::from_rgb(0, 175, 125),
    Color32::from_rgb(235, 120, 30),
    Color32::from_rgb(204, 121, 167),
    Color32::from_rgb(215, 215, 220),
];

/// The stage times of the last step of each recent frame that took one, in milliseconds.
#[derive(Resource, Default)]
pub(super) struct History {
    frames: VecDeque<[f64; COLOURS.len()]>,
}

/// Adds the last step's times to the history. It runs at the end of each frame in which physics
/// stepped.
pub(super) fn record(stats: If<Res<SolverStats>>, mut history: ResMut<History>) {
    let mut times = stats.stages().map(|(_, time)| milliseconds(time));
    if history.frames.len() == FRAMES {
        history.frames.pop_front();
    }
    history.frames.push_back(std::array::from_fn(|_| times.next().unwrap_or_default()));
}

/// An empty plot that cannot be dragged or zoomed.
fn plot(id: &'static str, height: f32) -> Plot<'static> {
    let still = Plot::new(id)
        .allow_drag(false)
        .allow_zoom(false)
        .allow_scroll(false)
        .allow_boxed_zoom(false);
    still.height(height).y_axis_min_width(44.0)
}

/// Evenly spaced grid marks for an axis, always labelled. egui's own marks come from the plot's
/// bounds, which are infinite until the plot has been drawn once, and lose their labels in a plot
/// this small.
fn marks(low: f64, high: f64, step: f64) -> Vec<GridMark> {
    let values = (0..8).map(|i| low + f64::from(i) * step).filter(|&value| value <= high);
    values.map(|value| GridMark { value, step_size: high - low }).collect()
}

/// Plots a stacked bar of stage times for each frame of the history, with the budget as a line.
pub(super) fn stage_times(ui: &mut Ui, history: &History, stats: &SolverStats) {
    let frame = plot("stage times", 105.0).show_axes([false, true]).show_grid([false, true]);
    // One slow frame must not flatten the rest, so the scale goes by the 90th percentile.
    let mut totals: Vec<f64> = history.frames.iter().map(|times| times.iter().sum()).collect();
    totals.sort_by(f64::total_cmp);
    let usual = totals.get(totals.len() * 9 / 10).map_or(1.0, |total| 1.5 * total);
    let top = usual.max(1.1 * stats.budget.limit.map_or(0.0, milliseconds));
    let step = 2f64.powf((top / 4.0).log2().ceil());
    let frame = frame
        .y_grid_spacer(move |_| marks(0.0, top, step))
        .y_axis_formatter(|mark, _| format!("{} ms", mark.value));
    frame.show(ui, |plot| {
        plot.set_plot_bounds(egui_plot::PlotBounds::from_min_max([0.0, 0.0], [FRAMES as f64, top]));
        for (stage, (name, _)) in stats.stages().enumerate().take(COLOURS.len()) {
            let bar = |(x, times): (usize, &[f64; COLOURS.len()])| {
                Bar::new(x as f64, times[stage])
                    .base_offset(times[..stage].iter().sum())
                    .width(1.0)
                    .fill(COLOURS[stage])
            };
            let bars = history.frames.iter().enumerate().map(bar);
            plot.bar_chart(BarChart::new(
                name,
                bars.map(|bar| bar.stroke((0.0, Color32::TRANSPARENT))).collect(),
            ));
        }
        if let Some(limit) = stats.budget.limit {
            plot.hline(
                HLine::new("budget", milliseconds(limit))
                    .color(Color32::LIGHT_RED)
                    .style(LineStyle::dashed_loose()),
            );
        }
    });
    ui.columns(3, |columns| {
        for (stage, ((name, time), colour)) in stats.stages().zip(COLOURS).enumerate() {
            let text = format!("{} {:.2}", name.replace("_phase", ""), milliseconds(time));
            columns[stage / 3 % 3].label(RichText::new(text).color(colour));
        }
    });
}

/// Plots each iteration's *residual* on a log scale: the greatest speed that it removed from any
/// constraint row.
pub(super) fn convergence(ui: &mut Ui, stats: &SolverStats) {
    let Some(accuracy) = &stats.accuracy else { return };
    ui.label(format!("{}: residual by iteration, in m/s", method_name(accuracy.method)));
    let exponent = |residual: f32| f64::from(residual.max(1e-9).log10().min(9.0));
    let points: Vec<_> =
        (1..).zip(&accuracy.residuals).map(|(i, &r)| [f64::from(i), exponent(r)]).collect();
    let (low, high) =
        points.iter().fold((-3.0f64, -1.0f64), |(low, high), p| (low.min(p[1]), high.max(p[1])));
    plot("convergence", 95.0)
        .include_y(low.floor())
        .include_y(high.ceil())
        .include_x(1.0)
        .include_x(2.0)
        .y_grid_spacer(move |_| marks(low.floor(), high.ceil(), ((high - low) / 3.0).ceil()))
        .y_axis_formatter(|mark, _| format!("1e{}", mark.value))
        .show(ui, |plot| {
            plot.line(Line::new("log10 of the residual", points).color(COLOURS[5]).width(2.0))
        });
}
