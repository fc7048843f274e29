//! Chooses each step's substeps and refinement from what earlier steps cost. `budget::frame` asks
//! for a plan after collision detection, and reports the cost after the step. This code reads no
//! clock and no ECS data.
//!
//! Refinement is the second solve of islands that the usual solver cannot hold. *Essential*
//! refinement is done under any plan, and the rest is *optional*. Each plan is made afresh from a
//! forecast, so a cut in one step does not carry over to the next.

mod cost;

use cairn_physics::Work;
pub(super) use cost::Sample;
use cost::{CostModel, Forecast, WorkCounts};

/// The size of the solver's next problem, and the range of work that it may be given.
#[derive(Clone, Copy)]
pub(super) struct Workload {
    /// The number of awake bodies, contacts and joints.
    pub size: usize,
    /// The work that the settings ask for.
    pub wanted: Work,
    /// The fewest substeps that the budget may leave.
    pub min_substeps: u32,
}

impl Workload {
    /// The counted work of a step on this workload.
    pub fn counts(self, substeps: u32, refinement: u32) -> WorkCounts {
        WorkCounts { size: self.size, substeps, refinement }
    }
}

/// The refinement that a step's islands asked for. One unit is one contact point through one
/// substep.
#[derive(Clone, Copy, Default)]
pub(super) struct Demand {
    /// The part that is done whatever the plan says.
    pub essential: u32,
    /// The whole, whether it was done or cut.
    pub total: u32,
}

/// Where refinement has to be cut anyway, this share of the time is kept for errors of the
/// forecast.
const HEADROOM: f32 = 0.1;

/// Plans the work of steps, and learns from the time that they take.
#[derive(Default)]
pub(super) struct Governor {
    costs: CostModel,
    /// What the last two steps asked for, the latest first.
    demands: [Demand; 2],
}

impl Governor {
    /// The most work that fits in the seconds that are `left` of the frame's budget. Time is set
    /// aside for `waiting` more steps in this frame, each without optional refinement. Optional
    /// refinement gives way first, and then substeps. A `refinement` of zero still leaves the
    /// essential part.
    pub fn plan(&self, workload: Workload, left: f32, waiting: u32) -> Work {
        let (forecast, mut work) = (self.costs.forecast(), workload.wanted);
        // The seconds that this step may take, if each waiting step has this many substeps.
        let time_with =
            |substeps| left - waiting as f32 * self.step_time(&forecast, workload, substeps);
        let solve = |substeps, refinement| forecast.solve(workload.counts(substeps, refinement));
        let fits = |substeps, refinement| solve(substeps, refinement) <= time_with(substeps);

        if fits(work.substeps, self.essential()) {
            let share =
                if fits(work.substeps, self.demands[0].total) { 1.0 } else { 1.0 - HEADROOM };
            let spare = share * time_with(work.substeps) - solve(work.substeps, 0);
            work.refinement = work.refinement.min(forecast.refinement_in(spare));
        } else {
            let mut fewer = (workload.min_substeps..work.substeps).rev();
            let most = fewer.find(|&substeps| fits(substeps, self.essential()));
            (work.substeps, work.refinement) = (most.unwrap_or(workload.min_substeps), 0);
        }
        work
    }

    /// The seconds that a whole step on this workload takes with the least work.
    pub fn min_time(&self, workload: Workload) -> f32 {
        self.step_time(&self.costs.forecast(), workload, workload.min_substeps)
    }

    /// Takes in what a step cost and what it asked for.
    pub fn learn(&mut self, sample: Sample, demand: Demand) {
        self.costs.learn(sample);
        self.demands = [demand, self.demands[0]];
    }

    /// The essential refinement to expect. Most of it is a one-off, so only the amount that came
    /// twice in a row counts.
    fn essential(&self) -> u32 {
        self.demands[0].essential.min(self.demands[1].essential)
    }

    /// The seconds of a whole step that has no optional refinement.
    fn step_time(&self, forecast: &Forecast, workload: Workload, substeps: u32) -> f32 {
        forecast.collision + forecast.solve(workload.counts(substeps, self.essential()))
    }
}

#[cfg(test)]
mod tests;
