//! Predicts the time of a step from the times of earlier ones.
//!
//! From its plan to its end, a step takes `pace · (weights ⋅ terms)`, with the terms of its [`Effort`].
//! The weights say what each kind of work costs beside the others, and change slowly. The pace is the
//! speed of the machine, which may change at any moment. So the two are estimated separately.

use std::collections::VecDeque;

use bevy::math::{Mat4, Vec4};
use cairn_physics::Norm;

/// How many steps are remembered.
const WINDOW: usize = 128;

/// The share by which noise commonly sets the times of two like steps apart.
const NOISE: f32 = 0.2;

/// A step that takes this many times as long as its neighbours is a stall, or part of a slow spell.
const STALL: f32 = 1.5;

/// The variance by which the logarithm of a weight drifts in a step of the filter, as scenes change.
const DRIFT: f32 = 1e-4;

/// The weights until they are learnt. Refinement starts cheap, so that it is tried before it is cut.
const PRIOR: Vec4 = Vec4::new(100.0, 2.0, 1.0, 0.4);

/// The counted work of a step.
#[derive(Clone, Copy)]
pub struct Effort {
    /// Awake bodies, contacts and joints.
    pub size: usize,
    pub substeps: u32,
    pub refinement: u32,
}

impl Effort {
    /// The overhead of the substeps, assembly and write-back, the rows of the substeps, and refinement.
    fn terms(self) -> Vec4 {
        let (size, substeps) = (self.size as f32, self.substeps as f32);
        Vec4::new(substeps, size, size * substeps, self.refinement as f32)
    }
}

/// What a step did, and how many seconds that took.
#[derive(Clone, Copy)]
pub struct Sample {
    pub effort: Effort,
    /// Sync and collision, which come before the plan.
    pub collision: f32,
    /// Everything after the plan.
    pub solve: f32,
}

/// The most that the next step is expected to take, in seconds.
pub struct Forecast {
    /// For sync and collision.
    pub collision: f32,
    /// For each of an [`Effort`]'s terms.
    rates: Vec4,
}

impl Forecast {
    pub fn solve(&self, effort: Effort) -> f32 {
        self.rates.inner(effort.terms())
    }

    /// The refinement that can be done in this time. The cast saturates, so what is free is unlimited.
    pub fn refinement_in(&self, seconds: f32) -> u32 {
        (seconds / self.rates.w) as u32
    }
}

pub struct CostModel {
    weights: Vec4,
    /// Of the logarithms of the weights.
    covariance: Mat4,
    /// The latest first.
    samples: VecDeque<Sample>,
}

impl Default for CostModel {
    fn default() -> Self {
        Self { weights: PRIOR, covariance: Mat4::IDENTITY, samples: VecDeque::new() }
    }
}

impl CostModel {
    pub fn forecast(&self) -> Forecast {
        let pace = upper_estimate(self.samples.iter().map(|sample| self.pace(sample)));
        let collision = upper_estimate(self.samples.iter().map(|sample| sample.collision));
        Forecast { collision, rates: self.weights * pace }
    }

    pub fn learn(&mut self, sample: Sample) {
        if let Some(&before) = self.samples.front() {
            self.fit_weights(&before, &sample);
        }
        self.samples.truncate(WINDOW - 1);
        self.samples.push_front(sample);
    }

    fn pace(&self, sample: &Sample) -> f32 {
        sample.solve / self.weights.inner(sample.effort.terms())
    }

    /// An extended Kalman filter on the logarithms of the weights. Two steps in a row should show the
    /// same pace, so where their efforts differ, `ln(pace₂ / pace₁)` is the error of the weights.
    fn fit_weights(&mut self, before: &Sample, after: &Sample) {
        let costs = [before, after].map(|sample| self.weights * sample.effort.terms());
        let totals = costs.map(Vec4::element_sum);
        let innovation = (self.pace(after) / self.pace(before)).ln();
        // Noise in collision's time moves the plan a little, and would pass for the effect of that move.
        // A clock that stood still tells nothing either.
        if (totals[1] / totals[0]).ln().abs() < NOISE || !innovation.is_finite() {
            return;
        }
        let jacobian = costs[1] / totals[1] - costs[0] / totals[0];
        let spread = self.covariance * jacobian;
        // The innovation counts as noise too, as under Student's t, so that a stall has little say.
        let gain = spread / (jacobian.inner(spread) + NOISE * NOISE + innovation * innovation);
        self.weights *= (gain * innovation).exp();

        let [x, y, z, w] = spread.to_array().map(|part| gain * part);
        self.covariance -= Mat4::from_cols(x, y, z, w);
        self.covariance += (Mat4::IDENTITY - self.covariance) * DRIFT;
    }
}

/// The most that the next of these values, latest first, is likely to be. It is zero if there are none.
///
/// Values more than [`STALL`] times either of the last two are left out, so a slow spell is forgotten as
/// soon as it ends. Of the rest it takes the second greatest, so one stall of any length changes nothing.
fn upper_estimate(values: impl Iterator<Item = f32> + Clone) -> f32 {
    let Some(level) = values.clone().take(2).reduce(f32::min) else { return 0.0 };
    let alike = values.filter(|&value| value <= STALL * level);
    let (_, second) = alike.fold((level, level), |(first, second), value| {
        (first.max(value), second.max(first.min(value)))
    });
    second
}
