//! When physics runs: its schedules and system sets, and their places in the app. [`run`] has the
//! systems that run them. This file's own systems only keep `FixedLoop` current.
//!
//! A *tick* is one pass of Bevy's fixed loop.

mod run;

use bevy::ecs::schedule::{InternedScheduleLabel, ScheduleLabel, SingleThreadedExecutor};
use bevy::prelude::*;
use bevy::transform::TransformSystems;
pub(crate) use run::{Others, clock, step_by_hand};
use run::{arrive, prepare, step, sync_between_steps};

use crate::InputError;
use crate::parallel::TooShortToSend;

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

/// The schedule of one physics step. While it runs, `Time` is [`Time<Physics>`](crate::Physics).
///
/// It runs once for all the [worlds](crate::SubWorlds) that take a step. If the default world takes
/// none, `Time` is the clock of one that does.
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

    // The game may run `schedule` itself from within the fixed loop. `arrive` notices that
    // when it first happens.
    let order = app.world().get_resource::<bevy::app::FixedMainScheduleOrder>();
    let hosts_physics = order.is_some_and(|order| order.labels.contains(&schedule));
    let set_running = |is_running| {
        move |mut fixed: ResMut<FixedLoop>, _: TooShortToSend| fixed.is_running = is_running
    };
    let write_back = |world: &mut World| world.run_schedule(SyncSchedule::Writeback);
    app.insert_resource(FixedLoop { is_running: false, hosts_physics })
        .add_systems(FixedFirst, set_running(true).ambiguous_with_all())
        .add_systems(FixedLast, set_running(false).after(Last).ambiguous_with_all())
        .add_systems(
            schedule,
            (
                // No commands are then left that could be applied unnoticed before the step.
                (arrive, ApplyDeferred, prepare).chain().in_set(Prepare),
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

/// Refuses a call that is made while physics runs.
pub(crate) fn check_idle(world: &World) -> Result<(), InputError> {
    // A schedule is taken out of the world while it runs.
    match own_schedules().iter().all(|&label| world.resource::<Schedules>().contains(label)) {
        true => Ok(()),
        false => Err(InputError::invalid("the call", "from within physics", "made between steps")),
    }
}
