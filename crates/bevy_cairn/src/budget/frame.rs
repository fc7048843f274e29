//! Keeps the account of the time that a frame's steps take. Its systems read the clock between the
//! stages of a step, limit the engine's work, and write `SolverStats::budget` and
//! `PhysicsOverload`.
//!
//! A step's *work* is its number of substeps and its cap on refinement, the second solve of islands
//! that the base step cannot hold. A *catch-up step* is any step of a frame but the first. Only a
//! *strict* budget cuts substeps and drops catch-up steps. If there is a `WorkLog`, the systems
//! also record each step's work in it, or replay the work from it.
//!
//! `begin_frame` runs once a frame. Each *run* of physics, which takes at most one step, then calls
//! `start_clock`, `should_step`, `plan` and `stop_clock`, in that order.

use std::time::Duration;

use bevy::prelude::*;
use cairn_physics::Work;

use super::governor::{Demand, Governor, Sample, Workload};
use super::share::{self, Refinement};
use super::{PhysicsBudget, PhysicsClock, PhysicsOverload, WorkLog};
use crate::parallel::TooShortToSend;
use crate::stats::{AllStats, BudgetUse};
use crate::worlds::Worlds;

/// The fewest substeps that a strict budget leaves, unless the settings have fewer.
const MIN_SUBSTEPS: u32 = 2;

/// An overload is reported when a step is dropped, or is late even with the least work. It ends
/// once this many steps in a row have fitted. This delays only the report, and not the return of
/// cut work.
const STEPS_TO_END_OVERLOAD: u32 = 45;

/// What the present frame has spent, and what is known of the cost of steps.
#[derive(Resource, Default)]
pub(crate) struct FrameBudget {
    /// The frame's limit, and its time, steps and cuts so far. A limit of `None` is unlimited.
    spent: BudgetUse,
    /// Chooses each step's work from what earlier steps cost.
    governor: Governor,
    /// When the present run of the physics systems began.
    started: Duration,
    /// The step that the present run takes. It is `None` for a step of `step_physics`, which has no
    /// budget.
    step: Option<Step>,
    /// The workload of the last step, which a catch-up step is expected to repeat.
    last_workload: Option<Workload>,
    /// How many more steps must fit before an overload ends. Zero means that there is no overload.
    overload_steps_left: u32,
    /// Whether the GPU is too many steps behind with the grains. Any budget then drops steps.
    pub is_gpu_behind: bool,
}

/// A step that the budget has let run.
struct Step {
    /// Whether the budget is strict.
    strict: bool,
    /// The number of catch-up steps that are due after this one.
    waiting: u32,
    plan: Option<Plan>,
}

/// The work that a step was given, once collision detection had shown the size of its problem.
struct Plan {
    workload: Workload,
    work: Work,
    /// The time that sync and collision had taken when the plan was made.
    collision: Duration,
    /// The refinement of the step, once it has ended.
    refinement: Refinement,
}

impl FrameBudget {
    /// The seconds of the budget that are left once the present run has taken `elapsed`. They may
    /// be negative, and are `None` if the budget has no limit.
    fn time_left(&self, elapsed: Duration) -> Option<f32> {
        let used = self.spent.used + elapsed;
        Some((self.spent.limit?.as_secs_f64() - used.as_secs_f64()) as f32)
    }

    /// Whether another step would fit, with the least work. The first step of a frame always counts
    /// as fitting.
    fn has_room(&self) -> bool {
        let catch_up = self.last_workload.filter(|_| self.spent.steps > 0);
        let times = catch_up
            .map(|workload| self.governor.min_time(workload))
            .zip(self.time_left(Duration::ZERO));
        times.is_none_or(|(least, time_left)| least <= time_left)
    }

    /// Adds a step that has ended to the account, and lets the governor learn from it. The step
    /// took `elapsed` in all.
    fn record_step(&mut self, strict: bool, plan: Plan, elapsed: Duration) {
        let Plan { workload, work, collision, refinement } = plan;
        let Refinement { done: refinement, essential, cut } = refinement;
        let sample = Sample {
            counts: workload.counts(work.substeps, refinement),
            collision: collision.as_secs_f32(),
            solve: elapsed.saturating_sub(collision).as_secs_f32(),
        };
        let total = refinement.saturating_add(cut);
        self.governor.learn(sample, Demand { essential, total });
        self.last_workload = Some(workload);

        let spent = &mut self.spent;
        let cut_substeps = workload.wanted.substeps.saturating_sub(work.substeps.max(1));
        spent.before_solve += collision;
        spent.cut_substeps = spent.cut_substeps.saturating_add(cut_substeps);
        spent.cut_refinement = spent.cut_refinement.saturating_add(cut);
        let overrun = essential.saturating_sub(work.refinement);
        spent.essential_overrun = spent.essential_overrun.saturating_add(overrun);

        let had_min_work = work.substeps == workload.min_substeps && refinement == essential;
        let overloaded = strict && had_min_work && spent.limit < Some(spent.used);
        self.overload_steps_left = if overloaded {
            STEPS_TO_END_OVERLOAD
        } else {
            self.overload_steps_left.saturating_sub(1)
        };
    }
}

/// Starts a new frame's account.
pub(crate) fn begin_frame(mut frame: ResMut<FrameBudget>, _: TooShortToSend) {
    frame.spent = BudgetUse { overloaded: frame.spent.overloaded, ..default() };
}

/// Notes when this run of the physics systems begins.
pub(crate) fn start_clock(mut frame: ResMut<FrameBudget>, clock: If<Res<PhysicsClock>>) {
    frame.started = clock.now();
}

/// Decides whether the step that is due runs, and counts it as taken or dropped. `tick` is the
/// delta of the clock of the schedule that runs physics.
pub(crate) fn should_step(world: &mut World, tick: Duration) -> bool {
    let fixed = world.get_resource::<Time<Fixed>>();
    let waiting =
        fixed.map_or(0, |fixed| fixed.overstep().div_duration_f32(fixed.timestep()) as u32);
    let budget = *world.get_resource_or_init::<PhysicsBudget>();
    let replayed = world.get_resource::<WorkLog>().and_then(WorkLog::next_recorded);

    let (mut frame, strict) = (world.resource_mut::<FrameBudget>(), budget.is_strict());
    frame.spent.limit = budget.limit(tick);
    let fits = || !frame.is_gpu_behind && (!strict || frame.has_room());
    if replayed.map_or_else(fits, |step| step.is_some()) {
        frame.step = Some(Step { strict, waiting, plan: None });
        frame.spent.steps += 1;
        return true;
    }
    frame.spent.cut_steps += 1;
    frame.overload_steps_left = STEPS_TO_END_OVERLOAD;
    world.get_resource_mut::<WorkLog>().into_iter().for_each(|mut log| log.advance(None));
    false
}

/// Runs after sync and collision, and gives the solver the work that fits in the rest of the
/// frame's time.
pub(crate) fn plan(
    mut frame: ResMut<FrameBudget>,
    mut worlds: ResMut<Worlds>,
    clock: If<Res<PhysicsClock>>,
    log: Option<ResMut<WorkLog>>,
) {
    let Some(step @ Step { strict, waiting, .. }) = frame.step.take() else { return };
    let Some((wanted, size)) = share::combine(&worlds) else { return };
    let min_substeps = if strict { wanted.substeps.min(MIN_SUBSTEPS) } else { wanted.substeps };
    let workload = Workload { size, wanted, min_substeps };

    let collision = clock.now().saturating_sub(frame.started);
    let mut work = frame
        .time_left(collision)
        .map_or(wanted, |time_left| frame.governor.plan(workload, time_left, waiting));
    if let Some(mut log) = log {
        work = log.next_recorded().flatten().unwrap_or(work);
        log.advance(Some(work));
    }
    share::share_out(&mut worlds, work, wanted);
    let plan = Plan { workload, work, collision, refinement: default() };
    frame.step = Some(Step { plan: Some(plan), ..step });
}

/// Runs at the end of a step, and notes the refinement that it had.
pub(crate) fn count_work(mut frame: ResMut<FrameBudget>, mut worlds: ResMut<Worlds>) {
    let refinement = share::count_refinement(&mut worlds);
    if let Some(Step { plan: Some(plan), .. }) = &mut frame.step {
        plan.refinement = refinement;
    }
}

/// Adds this run of the physics systems to the account, and publishes the account in `SolverStats`.
pub(crate) fn stop_clock(
    mut frame: ResMut<FrameBudget>,
    (worlds, mut stats): (Res<Worlds>, AllStats),
    clock: If<Res<PhysicsClock>>,
    mut messages: If<MessageWriter<PhysicsOverload>>,
) {
    let elapsed = clock.now().saturating_sub(frame.started);
    frame.spent.used += elapsed;
    if let Some(Step { strict, plan: Some(plan), .. }) = frame.step.take() {
        frame.record_step(strict, plan, elapsed);
    }
    if frame.spent.steps + frame.spent.cut_steps == 0 {
        return;
    }
    let overloaded = frame.overload_steps_left > 0;
    if std::mem::replace(&mut frame.spent.overloaded, overloaded) != overloaded {
        messages.write(if overloaded { PhysicsOverload::Began } else { PhysicsOverload::Ended });
    }
    stats.edit(worlds.states.iter(), |_, stats| stats.budget = frame.spent);
}
