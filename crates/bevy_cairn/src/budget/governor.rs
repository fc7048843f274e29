//! Chooses each step's work, from what earlier steps cost. It reads no clock itself.

use cairn_physics::Work;

/// No step has fewer substeps than this, unless the settings have.
const FLOOR_SUBSTEPS: u32 = 2;

/// Refinement's cap is halved this many times before it is taken away.
const HALVINGS: u32 = 6;

/// A better level must fit this many steps in a row, with this share of the time to spare.
pub(super) const PATIENCE: u32 = 45;
const ROOM: f32 = 0.15;

/// Assembly and write-back take about as long as this many substeps.
const OVERHEAD: f32 = 1.5;

/// What every step costs besides, in bodies and links.
const FIXED_SIZE: f32 = 40.0;

/// Less refinement than this says little about its pace.
const TELLING_WORK: u32 = 1000;

/// A rate that follows the worst of the last few dozen samples. It at most doubles at a time, so that one
/// stall of the machine does not cost a second of quality.
#[derive(Clone, Copy, Default)]
struct Pace(f32);

impl Pace {
    fn note(&mut self, sample: f32) {
        self.0 = match sample {
            _ if self.0 == 0.0 => sample,
            _ if sample > self.0 => sample.min(2.0 * self.0),
            _ => self.0 + 0.03 * (sample - self.0),
        };
    }
}

/// What the solver is about to be given.
#[derive(Clone, Copy)]
pub(super) struct Job {
    pub wanted: Work,
    /// Awake bodies and links.
    pub size: usize,
    /// Whether substeps may give way, and refinement is taken to use all that it may.
    pub strict: bool,
}

/// What a step then took, in seconds.
pub(super) struct Cost {
    pub sweeps: f32,
    pub refinement: f32,
    pub refinement_work: u32,
    /// Everything after the solve.
    pub tail: f32,
}

#[derive(Default)]
pub(super) struct Governor {
    /// For each item of a job and substep, for each unit of refinement, and for each item after the solve.
    sweeps: Pace,
    refinement: Pace,
    tail: Pace,
    /// The refinement that recent steps used.
    demand: f32,
    /// Zero for all the work that is wanted.
    level: u32,
    /// For how many steps a better level has fitted, and the worst of those levels.
    calm: (u32, u32),
}

impl Job {
    fn items(&self) -> f32 {
        self.size as f32 + FIXED_SIZE
    }

    /// The last level.
    fn floor(&self) -> u32 {
        HALVINGS
            + 1
            + if self.strict { self.wanted.substeps.saturating_sub(FLOOR_SUBSTEPS) } else { 0 }
    }

    /// Refinement gives way first, and then substeps.
    fn work_at(&self, level: u32) -> Work {
        let mut work = self.wanted;
        work.refinement = if level > HALVINGS { 0 } else { work.refinement >> level };
        work.substeps -= level.saturating_sub(HALVINGS + 1);
        work
    }
}

impl Governor {
    fn predict(&self, job: &Job, level: u32) -> f32 {
        let Work { substeps, refinement, .. } = job.work_at(level);
        let refinement = (refinement as f32).min(if job.strict { f32::MAX } else { self.demand });
        // Until it is measured, a unit of refinement is taken as an item through a substep.
        let pace = if self.refinement.0 > 0.0 { self.refinement.0 } else { self.sweeps.0 };
        job.items() * (self.sweeps.0 * (substeps as f32 + OVERHEAD) + self.tail.0)
            + refinement * pace
    }

    /// The time of the least work that a job may get.
    pub fn floor_time(&self, job: &Job) -> f32 {
        self.predict(job, job.floor())
    }

    /// The work for the `time` that is left. It goes down at once, and up only with [`PATIENCE`].
    pub fn plan(&mut self, job: &Job, time: f32) -> Work {
        let fitting = |time| {
            (0..job.floor()).find(|&level| self.predict(job, level) < time).unwrap_or(job.floor())
        };
        let (needed, easy) = (fitting(time), fitting(time * (1.0 - ROOM)));
        self.level = self.level.clamp(needed, job.floor());
        self.calm =
            if easy < self.level { (self.calm.0 + 1, self.calm.1.max(easy)) } else { (0, 0) };
        if self.calm.0 >= PATIENCE {
            (self.level, self.calm) = (self.calm.1, (0, 0));
        }
        job.work_at(self.level)
    }

    /// Has the next plan start from all the work again.
    pub fn reset(&mut self) {
        (self.level, self.calm) = (0, (0, 0));
    }

    pub fn learn(&mut self, job: &Job, work: Work, cost: &Cost) {
        self.sweeps.note(cost.sweeps / (job.items() * (work.substeps as f32 + OVERHEAD)));
        self.tail.note(cost.tail / job.items());
        self.demand = (0.98 * self.demand).max(cost.refinement_work as f32);
        if cost.refinement_work >= TELLING_WORK {
            self.refinement.note(cost.refinement / cost.refinement_work as f32);
        } else if self.refinement.0 > self.sweeps.0 {
            // A bad sample must not keep refinement, and so any better sample, away for good.
            self.refinement.note(0.9 * self.refinement.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: f32 = 1e-3;

    /// A machine on which an item takes 0.1 µs a substep, and refinement uses all it gets at 0.05 µs.
    fn step(governor: &mut Governor, size: usize, time: f32, slowness: f32) -> (Work, f32) {
        let job = Job { wanted: Work::of(&Default::default()), size, strict: true };
        let work = governor.plan(&job, time);
        let cost = Cost {
            sweeps: 1e-7 * slowness * job.items() * (work.substeps as f32 + OVERHEAD),
            refinement: 5e-8 * slowness * work.refinement as f32,
            refinement_work: work.refinement,
            tail: 2e-7 * slowness * job.items(),
        };
        governor.learn(&job, work, &cost);
        (work, cost.sweeps + cost.refinement + cost.tail)
    }

    #[test]
    fn a_growing_load_costs_refinement_and_then_substeps_and_is_never_late_above_the_floor() {
        let mut governor = Governor::default();
        let (mut last, _) = step(&mut governor, 0, 12.0 * MS, 1.0);
        assert_eq!(last, Work::of(&Default::default()));
        for size in (0..21_000).step_by(100) {
            let (work, time) = step(&mut governor, size, 12.0 * MS, 1.0);
            assert!(
                time <= 12.0 * MS
                    && work.refinement <= last.refinement
                    && work.substeps <= last.substeps
            );
            assert!(work.substeps == 4 || work.refinement == 0);
            last = work;
        }
        assert_eq!(last.substeps, FLOOR_SUBSTEPS);
    }

    #[test]
    fn noise_at_the_edge_of_a_level_does_not_make_it_flicker() {
        for size in (12_000..20_000).step_by(250) {
            let mut governor = Governor::default();
            let noise = |i: u32| 1.0 + 0.1 * (i.wrapping_mul(2_654_435_761) >> 24) as f32 / 255.0;
            let works: Vec<_> =
                (0..1000).map(|i| step(&mut governor, size, 12.0 * MS, noise(i)).0).collect();
            assert!(works[100..].windows(2).filter(|pair| pair[0] != pair[1]).count() <= 1);
        }
    }

    #[test]
    fn quality_returns_after_a_load_and_after_a_stall() {
        for (size, slowness, steps) in [(20_000, 1.0, 100), (100, 1000.0, 1)] {
            let mut governor = Governor::default();
            step(&mut governor, 100, 15.0 * MS, 1.0);
            (0..steps).for_each(|_| _ = step(&mut governor, size, 15.0 * MS, slowness));
            let works: Vec<_> =
                (0..3 * PATIENCE).map(|_| step(&mut governor, 100, 15.0 * MS, 1.0).0).collect();
            assert!(
                works[0].refinement < 200_000
                    && works[works.len() - 1] == Work::of(&Default::default())
            );
        }
    }
}
