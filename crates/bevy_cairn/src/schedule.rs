//! When physics runs.

use bevy::ecs::schedule::{InternedScheduleLabel, ScheduleLabel, SingleThreadedExecutor};
use bevy::prelude::*;
use bevy::transform::TransformSystems;

use crate::budget::{Frame, PhysicsBudget};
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

pub(crate) fn configure(app: &mut App, schedule: InternedScheduleLabel) {
    use PhysicsSystems::*;
    let sets = (First, Prepare, StepSimulation, Writeback, Last);
    app.configure_sets(schedule, sets.chain().before(TransformSystems::Propagate));

    app.init_schedule(PhysicsSchedule).edit_schedule(PhysicsSchedule, |schedule| {
        use PhysicsStepSystems::*;
        // The stages take turns anyway, and share out their own work.
        schedule.set_executor(SingleThreadedExecutor::new());
        schedule.configure_sets(
            (First, Sync, BroadPhase, NarrowPhase, Assembly, Solver, Sleeping, Finalize, Last)
                .chain(),
        );
    });
}

/// Takes a step, unless physics is paused or the frame has no time left for it.
pub(crate) fn step(world: &mut World) {
    let outer = *world.resource::<Time>();
    let due = time::due(world.resource::<Time<Physics>>(), outer.delta());
    let due = world.resource_mut::<Faults>().check_setting("Time<Physics>", due).flatten();
    let waiting = world
        .get_resource::<Time<Fixed>>()
        .map_or(0, |fixed| fixed.overstep().div_duration_f32(fixed.timestep()) as u32);
    let budget = *world.resource::<PhysicsBudget>();
    let delta = due.filter(|_| world.resource_mut::<Frame>().admit(budget, outer.delta(), waiting));

    let clock = time::begin(&mut world.resource_mut(), delta);
    if delta.is_some() {
        *world.resource_mut::<Time>() = clock;
        world.run_schedule(PhysicsSchedule);
        *world.resource_mut::<Time>() = outer;
    } else {
        world.run_system_cached(crate::sync::drop_forces).ok();
    }
    time::end(&mut world.resource_mut());
}
