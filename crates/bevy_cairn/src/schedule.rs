//! When physics runs.

use std::time::Duration;

use bevy::ecs::schedule::{InternedScheduleLabel, ScheduleLabel, SingleThreadedExecutor};
use bevy::prelude::*;
use bevy::transform::TransformSystems;

use crate::budget::{self, Frame};
use crate::error::Faults;
use crate::time::{self, Physics};

/// The parts of physics in the schedule that [`PhysicsPlugins`](crate::PhysicsPlugins) was given, in
/// order. They also run while physics is paused.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PhysicsSystems {
    /// Empty, for your systems.
    First,
    /// Takes in what changed in the ECS.
    Prepare,
    /// Runs the [`PhysicsSchedule`], if a step is due.
    StepSimulation,
    /// Writes `Transform`s.
    Writeback,
    /// Empty, for your systems.
    Last,
}

/// One step. In it, `Time` is [`Time<Physics>`](Physics).
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PhysicsSchedule;

/// The stages of the [`PhysicsSchedule`], in order.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PhysicsStepSystems {
    /// Empty, for your systems. The last chance to change poses, velocities and forces.
    First,
    /// Hands those to the engine.
    Sync,
    /// Finds the shapes that are near each other.
    BroadPhase,
    /// Finds contact points, and islands.
    NarrowPhase,
    /// Builds the cone complementarity problem.
    Assembly,
    /// Solves it, and moves the bodies.
    Solver,
    /// Puts still islands to sleep.
    Sleeping,
    /// Writes poses and velocities to the ECS, and sends events.
    Finalize,
    /// Empty, for your systems.
    Last,
}

/// Physics' own systems before and after a step. They are schedules so that they can also run by hand.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Around {
    Prepare,
    Writeback,
}

pub(crate) fn configure(app: &mut App, schedule: InternedScheduleLabel) {
    use PhysicsSystems::*;
    let sets = (First, Prepare, StepSimulation, Writeback, Last);
    app.configure_sets(schedule, sets.chain().before(TransformSystems::Propagate));

    let run = |part: Around| move |world: &mut World| world.run_schedule(part);
    app.add_systems(
        schedule,
        (
            run(Around::Prepare).in_set(Prepare),
            step.in_set(StepSimulation),
            run(Around::Writeback).in_set(Writeback),
        ),
    );

    // The systems take turns anyway, and the stages share out their own work.
    for label in [Around::Prepare.intern(), PhysicsSchedule.intern(), Around::Writeback.intern()] {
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

/// Takes a step, unless physics is paused or the frame has no time left for it.
fn step(world: &mut World) {
    let tick = world.resource::<Time>().delta();
    let due = time::due(world.resource::<Time<Physics>>(), tick);
    let due = world.resource_mut::<Faults>().check_setting("Time<Physics>", due).flatten();
    let delta = due.filter(|_| budget::admit(world, tick));
    let clock = time::begin(&mut world.resource_mut(), delta);
    match delta {
        Some(_) => run_step(world, clock),
        None => _ = world.run_system_cached(crate::sync::drop_forces),
    }
    time::end(&mut world.resource_mut());
}

pub(crate) fn step_by_hand(world: &mut World, delta: Duration) {
    let length = time::check_step(delta.as_secs_f64());
    if world.resource_mut::<Faults>().check_setting("step_physics", length).flatten().is_none() {
        return;
    }
    // The clock may be paused, and this is no part of the frame's account, so both are set aside.
    let context = std::mem::take(world.resource_mut::<Time<Physics>>().context_mut());
    let frame = std::mem::take(&mut *world.resource_mut::<Frame>());
    world.run_schedule(Around::Prepare);
    let clock = time::begin(&mut world.resource_mut(), Some(delta));
    run_step(world, clock);
    world.run_schedule(Around::Writeback);
    *world.resource_mut() = frame;
    *world.resource_mut::<Time<Physics>>().context_mut() = context;
    time::end(&mut world.resource_mut());
}

fn run_step(world: &mut World, clock: Time) {
    let outer = std::mem::replace(&mut *world.resource_mut::<Time>(), clock);
    world.run_schedule(PhysicsSchedule);
    *world.resource_mut::<Time>() = outer;
}
