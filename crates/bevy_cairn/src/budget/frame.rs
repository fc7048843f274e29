//! The account of a frame, and the systems that read the clock between the stages of a step.

use std::time::Duration;

use bevy::prelude::*;
use cairn_physics::{StepStats, Work};

use super::governor::{Demand, Governor, Job, Sample};
use super::{BudgetUse, PhysicsBudget, PhysicsClock, PhysicsOverload, WorkLog};
use crate::SolverStats;
use crate::engine::Engine;

/// The fewest substeps that a strict budget leaves, unless the settings have fewer.
const LEAST_SUBSTEPS: u32 = 2;

/// An overload is said to have ended once this many steps in a row have fitted. No work waits for that.
const CALM_STEPS: u32 = 45;

#[derive(Resource, Default)]
pub(crate) struct Frame {
    spent: BudgetUse,
    governor: Governor,
    /// When the present run of the physics systems began.
    started: Duration,
    /// The step that the present run takes. A step by hand has none.
    step: Option<Step>,
    /// The job of the last step, which a catch-up step is expected to repeat.
    last_job: Option<Job>,
    /// How many more steps must fit before an overload ends.
    steps_to_calm: u32,
}

struct Step {
    strict: bool,
    /// The catch-up steps that are due after this one.
    waiting: u32,
    plan: Option<Plan>,
}

struct Plan {
    job: Job,
    work: Work,
    /// The time that sync and collision had taken when the plan was made.
    collision: Duration,
}

impl Frame {
    /// The seconds that are left once the present run has taken `elapsed`. It may be negative.
    fn left(&self, elapsed: Duration) -> Option<f32> {
        let used = self.spent.used + elapsed;
        Some((self.spent.limit?.as_secs_f64() - used.as_secs_f64()) as f32)
    }

    /// Whether another step would fit, with the least work. The first of a frame always does.
    fn has_room(&self) -> bool {
        let catch_up = self.last_job.filter(|_| self.spent.steps > 0);
        let times =
            catch_up.map(|job| self.governor.least_time(job)).zip(self.left(Duration::ZERO));
        times.is_none_or(|(least, left)| least <= left)
    }

    /// Enters a step that has ended, and took `elapsed` in all.
    fn settle(&mut self, strict: bool, plan: Plan, elapsed: Duration, stats: &StepStats) {
        let Plan { job, work, collision } = plan;
        let (mut refinement, mut essential) = (0u32, 0u32);
        for island in &stats.refined {
            refinement = refinement.saturating_add(island.work);
            essential = essential.saturating_add(if island.essential { island.work } else { 0 });
        }
        let sample = Sample {
            effort: job.effort(work.substeps, refinement),
            collision: collision.as_secs_f32(),
            solve: elapsed.saturating_sub(collision).as_secs_f32(),
        };
        let total = refinement.saturating_add(stats.cut_refinement);
        self.governor.learn(sample, Demand { essential, total });
        self.last_job = Some(job);

        let spent = &mut self.spent;
        spent.before_solve += collision;
        spent.cut_substeps = spent.cut_substeps.saturating_add(stats.cut_substeps);
        spent.cut_refinement = spent.cut_refinement.saturating_add(stats.cut_refinement);
        let overrun = essential.saturating_sub(work.refinement);
        spent.essential_overrun = spent.essential_overrun.saturating_add(overrun);

        let had_least = work.substeps == job.least_substeps && refinement == essential;
        let overloaded = strict && had_least && spent.limit < Some(spent.used);
        self.steps_to_calm =
            if overloaded { CALM_STEPS } else { self.steps_to_calm.saturating_sub(1) };
    }
}

pub(crate) fn begin_frame(mut frame: ResMut<Frame>) {
    frame.spent = BudgetUse { overloaded: frame.spent.overloaded, ..default() };
}

pub(crate) fn start_clock(mut frame: ResMut<Frame>, clock: If<Res<PhysicsClock>>) {
    frame.started = clock.now();
}

/// Decides whether the step that is due runs.
pub(crate) fn admit(world: &mut World, tick: Duration) -> bool {
    let fixed = world.get_resource::<Time<Fixed>>();
    let waiting =
        fixed.map_or(0, |fixed| fixed.overstep().div_duration_f32(fixed.timestep()) as u32);
    let budget = *world.get_resource_or_init::<PhysicsBudget>();
    let replayed = world.get_resource::<WorkLog>().and_then(WorkLog::upcoming);

    let (mut frame, strict) = (world.resource_mut::<Frame>(), budget.is_strict());
    frame.spent.limit = budget.limit(tick);
    if replayed.map_or_else(|| !strict || frame.has_room(), |step| step.is_some()) {
        frame.step = Some(Step { strict, waiting, plan: None });
        frame.spent.steps += 1;
        return true;
    }
    frame.spent.cut_steps += 1;
    frame.steps_to_calm = CALM_STEPS;
    world.get_resource_mut::<WorkLog>().into_iter().for_each(|mut log| log.take(None));
    false
}

/// Once sync and collision have taken their time: gives the solver what fits in the rest.
pub(crate) fn plan(
    mut frame: ResMut<Frame>,
    mut engine: ResMut<Engine>,
    clock: If<Res<PhysicsClock>>,
    log: Option<ResMut<WorkLog>>,
) {
    let Some(step @ Step { strict, waiting, .. }) = frame.step.take() else { return };
    let wanted = Work::of(engine.settings());
    let least_substeps = if strict { wanted.substeps.min(LEAST_SUBSTEPS) } else { wanted.substeps };
    let job = Job { size: engine.problem_size(), wanted, least_substeps };

    let collision = clock.now().saturating_sub(frame.started);
    let mut work =
        frame.left(collision).map_or(wanted, |left| frame.governor.plan(job, left, waiting));
    if let Some(mut log) = log {
        work = log.upcoming().flatten().unwrap_or(work);
        log.take(Some(work));
    }
    engine.limit_work(work);
    frame.step = Some(Step { plan: Some(Plan { job, work, collision }), ..step });
}

pub(crate) fn stop_clock(
    mut frame: ResMut<Frame>,
    mut stats: If<ResMut<SolverStats>>,
    clock: If<Res<PhysicsClock>>,
    mut messages: If<MessageWriter<PhysicsOverload>>,
) {
    let elapsed = clock.now().saturating_sub(frame.started);
    frame.spent.used += elapsed;
    if let Some(Step { strict, plan: Some(plan), .. }) = frame.step.take() {
        frame.settle(strict, plan, elapsed, &stats);
    }
    if frame.spent.steps + frame.spent.cut_steps == 0 {
        return;
    }
    let overloaded = frame.steps_to_calm > 0;
    if std::mem::replace(&mut frame.spent.overloaded, overloaded) != overloaded {
        messages.write(if overloaded { PhysicsOverload::Began } else { PhysicsOverload::Ended });
    }
    stats.budget = frame.spent;
}
