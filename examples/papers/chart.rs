//! A chart of named lines, which is written as CSV and as SVG.

use std::error::Error;
use std::ops::Range;

use plotters::coord::Shift;
use plotters::coord::ranged1d::{AsRangedCoord, ValueFormatter};
use plotters::prelude::*;

/// The colours of the lines, which can be told apart with any colour vision.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(60, 60, 60),
];

/// The most points in a line that still gets a marker at each.
const MARKED: usize = 12;

/// A line chart, whose lines are named lists of [x, y].
pub struct Chart {
    title: String,
    axes: [&'static str; 2],
    logarithmic: bool,
    lines: Vec<(String, Vec<[f64; 2]>)>,
}

/// The greatest power of ten that is not over `value`.
fn decade_below(value: f64) -> f64 {
    10f64.powf(value.log10().floor())
}

impl Chart {
    pub fn new(title: impl Into<String>, x: &'static str, y: &'static str) -> Self {
        Self { title: title.into(), axes: [x, y], logarithmic: false, lines: Vec::new() }
    }

    /// Makes the y axis logarithmic. The picture then leaves out the points that are not above
    /// zero.
    pub fn logarithmic(self) -> Self {
        Self { logarithmic: true, ..self }
    }

    /// Adds a point to the line of this name.
    pub fn add(&mut self, name: &str, point: [f64; 2]) {
        match self.lines.iter_mut().find(|line| line.0 == name) {
            Some((_, points)) => points.push(point),
            None => self.lines.push((name.into(), vec![point])),
        }
    }

    pub fn extend(&mut self, name: &str, points: impl IntoIterator<Item = [f64; 2]>) {
        points.into_iter().for_each(|point| self.add(name, point));
    }

    /// The points of the line with this name, or none.
    pub fn line(&self, name: &str) -> &[[f64; 2]] {
        self.lines.iter().find(|line| line.0 == name).map_or(&[], |line| &line.1)
    }

    pub fn csv(&self) -> String {
        let mut text = format!("series,\"{}\",\"{}\"\n", self.axes[0], self.axes[1]);
        for (name, points) in &self.lines {
            text.extend(points.iter().map(|[x, y]| format!("\"{name}\",{x},{y}\n")));
        }
        text
    }

    pub fn svg(&self) -> Result<String, Box<dyn Error>> {
        let mut text = String::new();
        let area = SVGBackend::with_string(&mut text, (760, 420)).into_drawing_area();
        area.fill(&WHITE)?;
        let Range { start, end } = self.range(1);
        match self.logarithmic {
            true => self.draw(&area, (decade_below(start)..1.4 * end).log_scale())?,
            false => self.draw(&area, start.min(0.0)..1.05 * end)?,
        }
        area.present()?;
        drop(area);
        Ok(text)
    }

    /// The points that can be drawn on this chart's y axis.
    fn shown<'a>(&'a self, points: &'a [[f64; 2]]) -> impl Iterator<Item = [f64; 2]> + 'a {
        points.iter().copied().filter(|&[_, y]| y.is_finite() && (y > 0.0 || !self.logarithmic))
    }

    fn range(&self, axis: usize) -> Range<f64> {
        let values = || self.lines.iter().flat_map(|line| self.shown(&line.1)).map(|p| p[axis]);
        values().reduce(f64::min).unwrap_or(1.0)..values().reduce(f64::max).unwrap_or(1.0)
    }

    fn draw<Y>(&self, area: &DrawingArea<SVGBackend, Shift>, y: Y) -> Result<(), Box<dyn Error>>
    where
        Y: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
    {
        let font = |size| ("sans-serif", size);
        let (plot, legend) = area.split_horizontally(600);
        let mut chart = ChartBuilder::on(&plot)
            .caption(&self.title, font(19))
            .margin(14)
            .x_label_area_size(44)
            .y_label_area_size(76)
            .build_cartesian_2d(self.range(0), y)?;
        let plain = |value: &f64| ((value * 1e6).round() / 1e6).to_string();
        let y_label =
            |value: &f64| if self.logarithmic { format!("{value:.0e}") } else { plain(value) };
        (chart.configure_mesh().max_light_lines(0).bold_line_style(BLACK.mix(0.1)))
            .label_style(font(15))
            .x_labels(8)
            .y_labels(8)
            .x_label_formatter(&plain)
            .y_label_formatter(&y_label)
            .x_desc(self.axes[0])
            .y_desc(self.axes[1])
            .draw()?;
        for (((name, points), colour), row) in self.lines.iter().zip(COLOURS).zip(0..) {
            let (style, height) = (colour.filled().stroke_width(2), 55 + 22 * row);
            let line = LineSeries::new(self.shown(points).map(|[x, y]| (x, y)), style);
            chart.draw_series(line.point_size(if points.len() <= MARKED { 3 } else { 0 }))?;
            legend.draw(&PathElement::new([(0, height), (18, height)], style))?;
            legend.draw(&Text::new(name.as_str(), (24, height - 6), font(15)))?;
        }
        Ok(())
    }
}
