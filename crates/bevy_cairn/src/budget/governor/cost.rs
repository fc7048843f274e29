//! Predicts the time of a step from the times of earlier ones.
//!
//! A step is *planned*, or given its substeps and refinement, after collision detection. From then
//! to its end it takes `time_scale · (weights ⋅ terms)` seconds, with the terms of its
//! [`WorkCounts`]. The weights give the relative cost of each kind of work, and change slowly. The
//! time scale is the slowness of the machine, which may change at any moment. So the two are
//! estimated separately: the weights by a Kalman filter, and the time scale from recent steps.

use std::collections::VecDeque;

use bevy::math::{Mat4, Vec4};
use cairn_physics::Norm;

/// How many steps are remembered.
const WINDOW: usize = 128;

/// The share by which noise commonly makes the times of two equal steps differ.
const NOISE: f32 = 0.2;

/// A step that takes this many times as long as its neighbours is a stall, or part of a slow spell.
const STALL: f32 = 1.5;

/// The process noise of the Kalman filter, which lets the weights change as scenes do. Each update
/// moves the covariance this share of the way back to its initial value.
const DRIFT: f32 = 1e-4;

/// The initial weights, in the order of `WorkCounts::terms`. Refinement starts cheap, so that it is
/// tried before it is cut.
const PRIOR: Vec4 = Vec4::new(100.0, 2.0, 1.0, 0.4);

/// The counted work of a step.
#[derive(Clone, Copy)]
pub struct WorkCounts {
    /// The number of awake bodies, contacts and joints.
    pub size: usize,
    pub substeps: u32,
    /// The work of solving hard islands again, where one unit is one contact point through one
    /// substep.
    pub refinement: u32,
}

impl WorkCounts {
    /// The four amounts to which time is proportional, in order: the number of substeps, for their
    /// overhead; the size, for assembly and write-back; size times substeps, for solving; and the
    /// refinement.
    fn terms(self) -> Vec4 {
        let (size, substeps) = (self.size as f32, self.substeps as f32);
        Vec4::new(substeps, size, size * substeps, self.refinement as f32)
    }
}

/// What a step did, and how many seconds that took.
#[derive(Clone, Copy)]
pub struct Sample {
    pub counts: WorkCounts,
    /// The time of sync and collision, which come before the plan.
    pub collision: f32,
    /// The time of everything after the plan.
    pub solve: f32,
}

/// The most that the next step is expected to take, in seconds.
pub struct Forecast {
    /// The time of sync and collision.
    pub collision: f32,
    /// The seconds for one unit of each term of [`WorkCounts`].
    rates: Vec4,
}

impl Forecast {
    /// The seconds from the plan to the end of a step with this work.
    pub fn solve(&self, counts: WorkCounts) -> f32 {
        self.rates.inner(counts.terms())
    }

    /// The units of refinement that can be done in this time. The cast saturates, so the result is
    /// unlimited if refinement costs nothing, and zero if the time is negative.
    pub fn refinement_in(&self, seconds: f32) -> u32 {
        (seconds / self.rates.w) as u32
    }
}

/// The estimated weights, and the recent steps from which the time scale is estimated.
pub struct CostModel {
    /// The relative cost of one unit of each term of [`WorkCounts`].
    weights: Vec4,
    /// The covariance of the logarithms of the weights.
    covariance: Mat4,
    /// The last [`WINDOW`] steps, the latest first.
    samples: VecDeque<Sample>,
}

impl Default for CostModel {
    fn default() -> Self {
        Self { weights: PRIOR, covariance: Mat4::IDENTITY, samples: VecDeque::new() }
    }
}

impl CostModel {
    /// The forecast for the next step. Before the first sample, every time in it is zero.
    pub fn forecast(&self) -> Forecast {
        let time_scale = upper_estimate(self.samples.iter().map(|sample| self.time_scale(sample)));
        let collision = upper_estimate(self.samples.iter().map(|sample| sample.collision));
        Forecast { collision, rates: self.weights * time_scale }
    }

    /// Remembers a step that has ended, and refits the weights to it.
    pub fn learn(&mut self, sample: Sample) {
        if let Some(&before) = self.samples.front() {
            self.fit_weights(&before, &sample);
        }
        self.samples.truncate(WINDOW - 1);
        self.samples.push_front(sample);
    }

    /// The seconds that a step took for each unit of weighted work.
    fn time_scale(&self, sample: &Sample) -> f32 {
        sample.solve / self.weights.inner(sample.counts.terms())
    }

    /// Updates the weights by an extended Kalman filter on their logarithms. Two steps in a row
    /// should show the same time scale, so where their work differs, the logarithm of the ratio of
    /// their time scales is the filter's innovation.
    fn fit_weights(&mut self, before: &Sample, after: &Sample) {
        let costs = [before, after].map(|sample| self.weights * sample.counts.terms());
        let totals = costs.map(Vec4::element_sum);
        let innovation = (self.time_scale(after) / self.time_scale(before)).ln();
        // Steps with nearly the same work are skipped: noise in the time of collision changes the
        // plan a little, and the noise would be taken for the effect of that change. A clock that
        // stood still tells nothing either.
        if (totals[1] / totals[0]).ln().abs() < NOISE || !innovation.is_finite() {
            return;
        }
        // The derivative of ln(totals[1] / totals[0]) by the logarithms of the weights.
        let jacobian = costs[1] / totals[1] - costs[0] / totals[0];
        let cross_covariance = self.covariance * jacobian;
        // The squared innovation is added to the measurement's variance, as for noise with the
        // heavy tails of Student's t, so that a stall has little effect.
        let gain = cross_covariance
            / (jacobian.inner(cross_covariance) + NOISE * NOISE + innovation * innovation);
        self.weights *= (gain * innovation).exp();

        let [x, y, z, w] = cross_covariance.to_array().map(|part| gain * part);
        self.covariance -= Mat4::from_cols(x, y, z, w);
        self.covariance += (Mat4::IDENTITY - self.covariance) * DRIFT;
    }
}

/// A likely upper bound on the next of these values, which come latest first. It is zero if there
/// are no values.
///
/// Values more than [`STALL`] times either of the last two are left out, so a slow spell is
/// forgotten as soon as it ends. The estimate is the second greatest of the rest, so one stall of
/// any length changes nothing.
fn upper_estimate(values: impl Iterator<Item = f32> + Clone) -> f32 {
    let Some(level) = values.clone().take(2).reduce(f32::min) else { return 0.0 };
    let similar = values.filter(|&value| value <= STALL * level);
    let (_, second) = similar.fold((level, level), |(first, second), value| {
        (first.max(value), second.max(first.min(value)))
    });
    second
}
