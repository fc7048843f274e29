//! What every experiment needs: progress, and a place for its results.

use std::error::Error;
use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressStyle};

use crate::chart::Chart;

pub type Outcome = Result<(), Box<dyn Error>>;

/// The folder that the experiments write their charts to.
pub struct OutputFolder {
    folder: PathBuf,
}

impl OutputFolder {
    pub fn new(folder: PathBuf) -> Result<Self, String> {
        std::fs::create_dir_all(&folder)
            .map_err(|error| format!("{}: {error}", folder.display()))?;
        Ok(Self { folder })
    }

    /// Writes `name.csv` and `name.svg`.
    pub fn save(&self, name: &str, chart: &Chart) -> Outcome {
        for (extension, text) in [("csv", chart.csv()), ("svg", chart.svg()?)] {
            let path = self.folder.join(name).with_extension(extension);
            std::fs::write(&path, text).map_err(|error| format!("{}: {error}", path.display()))?;
        }
        println!("  wrote {}.{{csv,svg}}", self.folder.join(name).display());
        Ok(())
    }
}

/// The numbers up to `count`, with a bar that shows how far they have come.
pub fn progress(task: impl Into<String>, count: usize) -> impl Iterator<Item = usize> {
    let style = ProgressStyle::with_template("  {msg} {wide_bar} {pos}/{len}, {eta} left");
    let bar = ProgressBar::new(count as u64).with_style(style.expect("a valid template"));
    bar.set_message(task.into());
    (0..count).inspect(move |&done| {
        bar.set_position(done as u64);
        // The bar is hidden when the output is not a terminal, so print a line at each quarter.
        if bar.is_hidden() && done % count.div_ceil(4) == 0 {
            eprintln!("  {}: {done}/{count}", bar.message());
        }
    })
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The greatest y among some points.
pub fn peak(points: &[[f64; 2]]) -> f64 {
    points.iter().map(|point| point[1]).fold(f64::NEG_INFINITY, f64::max)
}
