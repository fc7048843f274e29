//! The account of a frame, and the systems that read the clock between the stages of a step.

use std::time::Duration;

use bevy::prelude::*;
use cairn_physics::Work;

use super::governor::{Cost, Governor, Job, PATIENCE};
use super::{BudgetUse, Form, PhysicsBudget, PhysicsClock, PhysicsOverload, WorkLog};
use crate::SolverStats;
use crate::engine::Engine;

#[derive(Resource, Default)]
pub(crate) struct Frame {
    spent: BudgetUse,
    budget: PhysicsBudget,
    governor: Governor,
    /// When the present run of the physics systems began.
    started: Duration,
    /// The step that it takes. One by hand has none.
    step: Option<Step>,
    /// What a catch-up step would take at the least.
    floor: Duration,
    /// The steps since one was dropped or did not fit.
    since_overload: u32,
}

struct Step {
    /// Its share of the frame.
    share: Option<Duration>,
    planned: Option<(Job, Work)>,
    /// When it was planned, and when solved.
    times: [Duration; 2],
}

pub(crate) fn begin_frame(mut frame: ResMut<Frame>) {
    frame.spent = BudgetUse { overloaded: frame.spent.overloaded, ..default() };
}

pub(crate) fn start_clock(mut frame: ResMut<Frame>, clock: Res<PhysicsClock>) {
    frame.started = clock.now();
}

/// Decides whether the step that is due runs, and shares out what is left with those that wait.
pub(crate) fn admit(world: &mut World, tick: Duration) -> bool {
    let fixed = world.get_resource::<Time<Fixed>>();
    let waiting =
        fixed.map_or(0, |fixed| fixed.overstep().div_duration_f32(fixed.timestep()) as u32);
    let (budget, replayed) = (
        *world.resource::<PhysicsBudget>(),
        world.get_resource::<WorkLog>().and_then(WorkLog::upcoming),
    );
    let mut frame = world.resource_mut::<Frame>();
    let limit = budget.limit(tick);
    frame.spent.limit = limit;
    if std::mem::replace(&mut frame.budget, budget) != budget {
        frame.governor.reset();
    }
    let left = limit.map(|limit| limit.saturating_sub(frame.spent.used));
    let fits =
        !matches!(budget.0, Form::Strict(_)) || frame.spent.steps == 0 || left > Some(frame.floor);
    if replayed.map_or(fits, |step| step.is_some()) {
        let share = left.map(|left| left / waiting.saturating_add(1));
        frame.step = Some(Step { share, planned: None, times: default() });
        frame.spent.steps += 1;
        return true;
    }
    (frame.spent.cut_steps, frame.since_overload) = (frame.spent.cut_steps + 1, 0);
    world.get_resource_mut::<WorkLog>().into_iter().for_each(|mut log| log.take(None));
    false
}

/// Once sync and collision have taken their time: gives the solver what fits in the rest.
pub(crate) fn plan(
    mut frame: ResMut<Frame>,
    mut engine: ResMut<Engine>,
    clock: Res<PhysicsClock>,
    log: Option<ResMut<WorkLog>>,
) {
    let Frame { step: Some(step), budget, governor, started, spent, floor, since_overload } =
        &mut *frame
    else {
        return;
    };
    let strict = matches!(budget.0, Form::Strict(_));
    let job = Job { wanted: Work::of(engine.settings()), size: engine.problem_size(), strict };
    let now = clock.now();
    let head = now.saturating_sub(*started);
    let mut work = match step.share {
        Some(share) => governor.plan(&job, share.saturating_sub(head).as_secs_f32()),
        None => job.wanted,
    };
    *floor = head + Duration::try_from_secs_f32(governor.floor_time(&job)).unwrap_or_default();
    *since_overload =
        if strict && spent.limit <= Some(*floor) { 0 } else { since_overload.saturating_add(1) };
    if let Some(mut log) = log {
        work = log.upcoming().flatten().unwrap_or(work);
        log.take(Some(work));
    }
    engine.limit_work(work);
    (step.planned, step.times) = (Some((job, work)), [now; 2]);
}

pub(crate) fn note_solved(mut frame: ResMut<Frame>, clock: Res<PhysicsClock>) {
    frame.step.iter_mut().for_each(|step| step.times[1] = clock.now());
}

pub(crate) fn stop_clock(
    mut frame: ResMut<Frame>,
    mut stats: ResMut<SolverStats>,
    clock: Res<PhysicsClock>,
    mut messages: MessageWriter<PhysicsOverload>,
) {
    let (frame, now) = (&mut *frame, clock.now());
    frame.spent.used += now.saturating_sub(frame.started);
    if let Some(Step { planned: Some((job, work)), times: [planned, solved], .. }) =
        frame.step.take()
    {
        let (solving, times) = (solved.saturating_sub(planned).as_secs_f32(), stats.times);
        let refinement_work = stats.refined.iter().map(|refinement| refinement.work).sum();
        // The engine's own timing says how the solve divides.
        let share = times.refine.div_duration_f32(
            times.assemble + times.solve + times.refine + Duration::from_nanos(1),
        );
        let refinement = if refinement_work > 0 { solving * share } else { 0.0 };
        let tail = now.saturating_sub(solved).as_secs_f32();
        frame.governor.learn(
            &job,
            work,
            &Cost { sweeps: solving - refinement, refinement, refinement_work, tail },
        );
    }
    if frame.spent.steps + frame.spent.cut_steps == 0 {
        return;
    }
    let overloaded = frame.since_overload < if frame.spent.overloaded { PATIENCE } else { 1 };
    if std::mem::replace(&mut frame.spent.overloaded, overloaded) != overloaded {
        messages.write(if overloaded { PhysicsOverload::Began } else { PhysicsOverload::Ended });
    }
    stats.budget = frame.spent;
}
