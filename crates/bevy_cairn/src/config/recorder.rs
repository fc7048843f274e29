//! A system parameter that asks the engine to record the equations of a step's contacts and joints,
//! and takes them out as a [`ProblemFile`] for other solvers.

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::ccp::ProblemFile;

use crate::worlds::Worlds;

/// Exports the cone complementarity problem of a step of the default world, with the engine's own solution. Needs the
/// feature `papers`.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// fn export(mut recorder: ProblemRecorder, stats: Res<SolverStats>) -> Result {
///     if stats.step == 100 {
///         recorder.request();
///     }
///     if let Some(problem) = recorder.take() {
///         problem.write(std::fs::File::create("step.json")?)?;
///     }
///     Ok(())
/// }
/// # App::new().add_systems(FixedUpdate, export);
/// ```
#[derive(SystemParam)]
pub struct ProblemRecorder<'w> {
    worlds: ResMut<'w, Worlds>,
}

impl ProblemRecorder<'_> {
    /// Makes the next step record its problem. Recording changes no result.
    pub fn request(&mut self) {
        self.worlds.states.default.engine.record_problem();
    }

    /// Takes the recorded problem, once the step has run. See
    /// [`cairn_physics::World::take_problem`] for what it holds.
    pub fn take(&mut self) -> Option<ProblemFile> {
        self.worlds.states.default.engine.take_problem()
    }
}
