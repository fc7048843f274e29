//! Chooses each step's work, from what earlier steps cost. It reads no clock itself.
//!
//! Each plan is made afresh from a forecast, so nothing that one step lost is held against the next.

mod cost;

use cairn_physics::Work;
pub(super) use cost::Sample;
use cost::{CostModel, Effort, Forecast};

/// What the solver is about to be given.
#[derive(Clone, Copy)]
pub(super) struct Job {
    /// Awake bodies, contacts and joints.
    pub size: usize,
    /// The work that the settings ask for.
    pub wanted: Work,
    /// The fewest substeps that the budget may leave.
    pub least_substeps: u32,
}

impl Job {
    pub fn effort(self, substeps: u32, refinement: u32) -> Effort {
        Effort { size: self.size, substeps, refinement }
    }
}

/// The refinement that a step's islands asked for, in counted work.
#[derive(Clone, Copy, Default)]
pub(super) struct Demand {
    /// The part that is done whatever the plan says.
    pub essential: u32,
    /// All of it, done or cut.
    pub total: u32,
}

/// Where refinement has to be cut anyway, this share of the time is kept for errors of the forecast.
const HEADROOM: f32 = 0.1;

#[derive(Default)]
pub(super) struct Governor {
    costs: CostModel,
    /// What the last two steps asked for, the latest first.
    demands: [Demand; 2],
}

impl Governor {
    /// The most work that fits in the seconds that are `left` of the frame, with room for the essential
    /// work of the steps that are `waiting`. Optional refinement gives way first, and then substeps.
    pub fn plan(&self, job: Job, left: f32, waiting: u32) -> Work {
        let (forecast, mut work) = (self.costs.forecast(), job.wanted);
        let time_with = |substeps| left - waiting as f32 * self.step_time(&forecast, job, substeps);
        let solve = |substeps, refinement| forecast.solve(job.effort(substeps, refinement));
        let fits = |substeps, refinement| solve(substeps, refinement) <= time_with(substeps);

        if fits(work.substeps, self.essential()) {
            let share =
                if fits(work.substeps, self.demands[0].total) { 1.0 } else { 1.0 - HEADROOM };
            let spare = share * time_with(work.substeps) - solve(work.substeps, 0);
            work.refinement = work.refinement.min(forecast.refinement_in(spare));
        } else {
            let mut fewer = (job.least_substeps..work.substeps).rev();
            let most = fewer.find(|&substeps| fits(substeps, self.essential()));
            (work.substeps, work.refinement) = (most.unwrap_or(job.least_substeps), 0);
        }
        work
    }

    /// The seconds that a whole step like this one takes with the least work.
    pub fn least_time(&self, job: Job) -> f32 {
        self.step_time(&self.costs.forecast(), job, job.least_substeps)
    }

    /// Takes in what a step cost and what it asked for.
    pub fn learn(&mut self, sample: Sample, demand: Demand) {
        self.costs.learn(sample);
        self.demands = [demand, self.demands[0]];
    }

    /// The essential refinement to expect. Most is a one-off, so only what came twice in a row counts.
    fn essential(&self) -> u32 {
        self.demands[0].essential.min(self.demands[1].essential)
    }

    /// The seconds of a whole step that has no optional refinement.
    fn step_time(&self, forecast: &Forecast, job: Job, substeps: u32) -> f32 {
        forecast.collision + forecast.solve(job.effort(substeps, self.essential()))
    }
}

#[cfg(test)]
mod tests;
