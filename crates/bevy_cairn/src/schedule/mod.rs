//! When physics runs: its schedules and system sets, and the exclusive systems that run them. These
//! advance `Time<Physics>`, lend it to a step as `Time`, and skip the step in a pause or when the
//! budget drops it. They also keep `FixedLoop` current, and report a bad length of step.
//!
//! A *tick* is one pass of Bevy's fixed loop. A step *by hand* is one that the game takes by
//! calling `step_physics`.

use std::time::Duration;

use bevy::ecs::schedule::{InternedScheduleLabel, ScheduleLabel, SingleThreadedExecutor};
use bevy::prelude::*;
use bevy::transform::TransformSystems;

use crate::budget::{self, FrameBudget};
use crate::error::Faults;
use crate::registry::Registry;
use crate::time::{self, Physics, PhysicsTime};
use crate::{InputError, resources, sync};

/// The parts of physics in the schedule that [`PhysicsPlugins`](crate::PhysicsPlugins) was given,
/// in order. They also run while physics is paused.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PhysicsSystems {
    /// Runs before the rest of physics. The set is empty, for your systems.
    First,
    /// Copies the changes in the ECS to the simulation.
    Prepare,
    /// Runs the [`PhysicsSchedule`], if a step is due.
    StepSimulation,
    /// Writes `Transform`s.
    Writeback,
    /// Runs after the rest of physics. The set is empty, for your systems.
    Last,
}

/// A schedule that runs at the start of [`PhysicsSystems::Prepare`], and before a [step by
/// hand](crate::PhysicsWorld::step_physics). It is for plugins that spawn or edit bodies and joints
/// for each step, as the grab and ragdoll plugins do.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PrePhysicsSchedule;

/// The schedule of one physics step. While it runs, `Time` is [`Time<Physics>`](Physics).
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PhysicsSchedule;

/// The stages of the [`PhysicsSchedule`], in order.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PhysicsStepSystems {
    /// An empty set for your systems, and the last chance to change poses, velocities and forces
    /// before the step.
    First,
    /// Copies poses, velocities and forces to the simulation.
    Sync,
    /// Finds the shapes that are near each other.
    BroadPhase,
    /// Finds contact points, and islands.
    NarrowPhase,
    /// Builds the solver's problem, a cone complementarity problem, from the contacts and joints.
    Assembly,
    /// Solves the contacts and joints, and moves the bodies.
    Solver,
    /// Puts islands that are at rest to sleep.
    Sleeping,
    /// Writes poses and velocities to the ECS, and sends events.
    Finalize,
    /// An empty set for your systems, which runs after the step.
    Last,
}

/// Physics' own systems before and after a step. They are schedules so that they can also run by
/// hand.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum SyncSchedule {
    Prepare,
    Writeback,
}

fn own_schedules() -> [InternedScheduleLabel; 4] {
    [
        PrePhysicsSchedule.intern(),
        SyncSchedule::Prepare.intern(),
        PhysicsSchedule.intern(),
        SyncSchedule::Writeback.intern(),
    ]
}

/// Below this speed of `Time<Virtual>`, steps are so far apart that edits are handed to the engine
/// in every frame.
const SLOW_TIME_SPEED: f32 = 0.25;

/// Whether physics runs in Bevy's fixed loop. Only then are `Transform`s smoothed between steps,
/// and is a kinematic body's move in one frame spread over several steps.
#[derive(Resource)]
pub(crate) struct FixedLoop {
    /// Whether a tick of the fixed loop is running now.
    pub is_running: bool,
    /// Whether the schedule that physics was given runs within the fixed loop.
    pub hosts_physics: bool,
}

pub(crate) fn is_hosted_by_fixed_loop(fixed: Res<FixedLoop>) -> bool {
    fixed.hosts_physics
}

/// Creates physics' own schedules, and adds the systems that run them to the game's `schedule`.
pub(crate) fn configure(app: &mut App, schedule: InternedScheduleLabel) {
    use PhysicsSystems::{First, Last, Prepare, StepSimulation, Writeback};
    let sets = (First, Prepare, StepSimulation, Writeback, Last);
    app.configure_sets(schedule, sets.chain().before(TransformSystems::Propagate));

    // The game may run `schedule` itself from within the fixed loop. `detect_host` notices that
    // when it first happens.
    let order = app.world().get_resource::<bevy::app::FixedMainScheduleOrder>();
    let hosts_physics = order.is_some_and(|order| order.labels.contains(&schedule));
    let detect_host = |mut fixed: ResMut<FixedLoop>| fixed.hosts_physics |= fixed.is_running;
    let write_back = |world: &mut World| world.run_schedule(SyncSchedule::Writeback);
    app.insert_resource(FixedLoop { is_running: false, hosts_physics })
        .add_systems(
            FixedFirst,
            (|mut it: ResMut<FixedLoop>| it.is_running = true).ambiguous_with_all(),
        )
        .add_systems(
            FixedLast,
            (|mut it: ResMut<FixedLoop>| it.is_running = false).after(Last).ambiguous_with_all(),
        )
        .add_systems(
            schedule,
            (
                (detect_host, prepare).chain().in_set(Prepare),
                step.in_set(StepSimulation),
                write_back.in_set(Writeback),
            ),
        );
    let between_steps = sync_between_steps
        .after(RunFixedMainLoopSystems::FixedMainLoop)
        .before(RunFixedMainLoopSystems::AfterFixedMainLoop)
        .run_if(is_hosted_by_fixed_loop);
    app.add_systems(RunFixedMainLoop, between_steps);

    // The systems run in sequence anyway, and the engine spreads each stage over threads itself.
    for label in own_schedules() {
        app.init_schedule(label).edit_schedule(label, |schedule| {
            _ = schedule.set_executor(SingleThreadedExecutor::new())
        });
    }
    app.edit_schedule(PhysicsSchedule, |schedule| {
        use PhysicsStepSystems::*;
        schedule.configure_sets(
            (First, Sync, BroadPhase, NarrowPhase, Assembly, Solver, Sleeping, Finalize, Last)
                .chain(),
        );
    });
}

/// Puts back any resource that the game has removed, runs the [`PrePhysicsSchedule`], and copies
/// the changes in the ECS to the engine.
fn prepare(world: &mut World) {
    resources::init(world);
    world.run_schedule(PrePhysicsSchedule);
    world.run_schedule(SyncSchedule::Prepare);
}

fn clock(world: &mut World) -> Mut<'_, Time<Physics>> {
    world.get_resource_or_init()
}

/// Takes a step, unless physics is paused or the frame has no time left for it. Without a step, the
/// forces that were applied for it are dropped.
fn step(world: &mut World) {
    let tick = world.resource::<Time>().delta();
    let due = time::due(&clock(world), tick);
    let due = world.resource_mut::<Faults>().check_setting("Time<Physics>", due).flatten();
    let delta = due.filter(|_| budget::should_step(world, tick));
    let time = time::begin(&mut clock(world), delta);
    match delta {
        Some(_) => with_time(world, time, |world| world.run_schedule(PhysicsSchedule)),
        None => _ = world.run_system_cached(sync::drop_forces),
    }
    time::end(&mut clock(world));
}

/// Keeps spatial queries up to date with the ECS while the fixed loop is paused or very slow.
fn sync_between_steps(world: &mut World) {
    let speed = world.get_resource::<Time<Virtual>>().map_or(1.0, Time::effective_speed);
    if speed > 0.0 && !clock(world).is_paused() {
        // `was_paused` makes sync take the move of a kinematic body for a teleport. A step clears
        // it after a pause, but this frame may have had none.
        world.resource_mut::<Registry>().was_paused = false;
    }
    if speed >= SLOW_TIME_SPEED {
        return;
    }
    resources::init(world);
    let context = *clock(world).context();
    // Stopped virtual time counts as a pause of physics, for this sync only.
    if speed == 0.0 {
        clock(world).pause();
        _ = world.run_system_cached(sync::drop_forces);
    }
    world.run_schedule(SyncSchedule::Prepare);
    *clock(world).context_mut() = context;
    world.run_schedule(SyncSchedule::Writeback);
}

/// Refuses a call that is made while physics runs.
pub(crate) fn check_idle(world: &World) -> Result<(), InputError> {
    // A schedule is taken out of the world while it runs.
    match own_schedules().iter().all(|&label| world.resource::<Schedules>().contains(label)) {
        true => Ok(()),
        false => Err(InputError::invalid("the call", "from within physics", "made between steps")),
    }
}

/// Runs sync, one step of this length and the write-back now. See `PhysicsWorld::step_physics`.
pub(crate) fn step_by_hand(world: &mut World, delta: Duration) {
    let length = check_idle(world).and_then(|()| time::check_step(delta.as_secs_f64()));
    if world.resource_mut::<Faults>().check_setting("step_physics", length).flatten().is_none() {
        return;
    }
    // A step by hand ignores a pause and is no part of the frame's budget, so both are taken out
    // meanwhile.
    let context = std::mem::take(clock(world).context_mut());
    let frame = std::mem::take(&mut *world.resource_mut::<FrameBudget>());
    let time = time::begin(&mut clock(world), Some(delta));
    with_time(world, time, |world| {
        prepare(world);
        world.run_schedule(PhysicsSchedule);
        world.run_schedule(SyncSchedule::Writeback);
    });
    *world.resource_mut() = frame;
    // A system within the step may have paused physics, and that pause is kept.
    let has_been_paused = clock(world).is_paused();
    *clock(world).context_mut() = context;
    if has_been_paused {
        clock(world).pause();
    }
    time::end(&mut clock(world));
}

/// Runs `run` with `time` as the world's `Time`.
fn with_time(world: &mut World, time: Time, run: impl FnOnce(&mut World)) {
    let outer = std::mem::replace(&mut *world.resource_mut::<Time>(), time);
    run(world);
    *world.resource_mut::<Time>() = outer;
}
