//! The engine's public face. A [`World`] checks its input, and hands it on to the
//! [scene](crate::scene) and the [stages of a step](crate::pipeline). This file holds its state,
//! its settings and origin, and the results of the last step. The submodules hold its other
//! methods.

mod bodies;
mod colliders;
mod contacts;
mod custom;
mod explosion;
mod fields;
mod joints;
mod loads;
mod pool;
#[cfg(feature = "papers")]
mod problem;
mod query;
mod snapshot;
mod step;
#[cfg(feature = "serialize")]
mod stored;
mod views;

use std::sync::Arc;

pub use explosion::Explosion;
pub use loads::Waking;
pub use pool::WorldPool;
pub use views::{BodyRef, ColliderRef};

use crate::body::GROUND;
use crate::collision::NarrowPhase;
use crate::pipeline::bounds::Bounds;
use crate::pipeline::breaking::Breaking;
use crate::pipeline::ccd::Ccd;
use crate::pipeline::context::StepConfig;
use crate::pipeline::environment::Environments;
use crate::pipeline::impacts::Impacts;
use crate::pipeline::pre_solve::PreSolve;
use crate::pipeline::sensors::Sensors;
use crate::pipeline::sleep::Sleep;
use crate::pipeline::subdivision::Subdivision;
use crate::scene::Scene;
use crate::solver::Solver;
use crate::{
    BodyId, ContactEvent, Error, Executor, Impact, JointId, Settings, StepStats, WorldPoint,
};

/// Bodies, colliders and joints, and everything that is remembered between steps.
///
/// The same calls give bit-identical results, whatever the threads and the SIMD level, and a clone
/// steps exactly as its original does. See the [crate's page](crate) for an example.
#[derive(Clone, Default)]
pub struct World {
    scene: Scene,
    config: StepConfig,

    // The state of each stage, in the order of a step. No stage sees another's unless `step.rs`
    // passes it in.
    narrow_phase: NarrowPhase,
    pre_solve: PreSolve,
    environments: Environments,
    solver: Solver,
    assembly: Assembly,
    breaking: Breaking,
    bounds: Bounds,
    ccd: Ccd,
    subdivision: Subdivision,
    sensors: Sensors,
    impacts: Impacts,
    sleep: Sleep,

    stats: StepStats,
    /// The bodies that the last step stopped, because they would have left the engine's limits.
    runaways: Vec<BodyId>,
}

/// Whether the solver's constraints were assembled from the scene as it is now. A clone of the
/// world starts `Stale`, and so assembles its own.
#[derive(Default, PartialEq)]
enum Assembly {
    #[default]
    Stale,
    Current,
}

impl Clone for Assembly {
    fn clone(&self) -> Self {
        Self::Stale
    }
}

impl World {
    /// An empty world with default settings, on one thread.
    pub fn new() -> Self {
        Self::default()
    }

    /// A static body at [`WorldPoint::ZERO`], for joints to the world. It cannot be changed or removed, and
    /// is not counted among the bodies.
    pub fn ground(&self) -> BodyId {
        BodyId(self.scene.bodies.handle(GROUND))
    }

    /// The present settings.
    pub fn settings(&self) -> &Settings {
        &self.config.settings
    }

    /// Replaces the settings. A change of gravity wakes every body.
    pub fn set_settings(&mut self, settings: Settings) -> Result<(), Error> {
        settings.check()?;
        if settings.gravity != self.config.settings.gravity {
            let bodies: Vec<_> = self.scene.bodies.iter().map(|(slot, _)| slot).collect();
            bodies.into_iter().for_each(|body| self.scene.wake(body));
        }
        self.assembly = Assembly::Stale;
        // `limited_work` is what a real-time budget left of the old settings' work.
        (self.config.settings, self.config.limited_work) = (settings, None);
        Ok(())
    }

    /// The point that all `f32` positions are relative to, both those that the world is given and
    /// those that it gives. At first it is [`WorldPoint::ZERO`].
    pub fn origin(&self) -> WorldPoint {
        self.scene.origin
    }

    /// Moves the [origin](Self::origin). No body moves, and no bit of the simulation changes.
    ///
    /// ```
    /// use cairn_physics::glam::{DVec3, Vec3};
    /// use cairn_physics::{BodyDesc, Pose, Velocity, World, WorldPoint};
    ///
    /// let mut world = World::new();
    /// world.set_origin(WorldPoint(DVec3::X * 1e7))?;
    /// let id = world.add_body(BodyDesc::default(), Pose::at(Vec3::X * 0.125), Velocity::ZERO)?;
    /// assert_eq!(world.body(id).unwrap().world_pose().position.0.x, 10_000_000.125);
    /// # Ok::<(), cairn_physics::Error>(())
    /// ```
    pub fn set_origin(&mut self, origin: WorldPoint) -> Result<(), Error> {
        origin.check("origin").map(|()| self.scene.origin = origin)
    }

    /// Chooses where helper threads come from.
    pub fn set_executor(&mut self, executor: impl Executor + 'static) {
        self.config.executor = Arc::new(executor);
    }

    /// The counts and timings of the last step.
    pub fn stats(&self) -> &StepStats {
        &self.stats
    }

    /// The contacts that started or ended in the last step.
    pub fn contact_events(&self) -> &[ContactEvent] {
        &self.scene.pairs.touches.events
    }

    /// The impacts of the last step, one for each pair of colliders.
    pub fn impacts(&self) -> &[Impact] {
        &self.impacts.finished
    }

    /// The bodies that were awake in the last step, including those that then fell asleep.
    pub fn moved_bodies(&self) -> impl Iterator<Item = BodyRef<'_>> {
        self.scene.moved.iter().map(|slot| BodyRef { scene: &self.scene, slot })
    }

    /// The bodies that the last step would have taken past the [`limits`](crate::limits). They were
    /// stopped where they were.
    pub fn runaway_bodies(&self) -> &[BodyId] {
        &self.runaways
    }

    /// The joints that broke in the last step and were removed, each with its user data.
    pub fn broken_joints(&self) -> &[(JointId, u64)] {
        &self.breaking.broken
    }

    /// The length of the last step, in seconds, or zero before the first.
    pub fn timestep(&self) -> f32 {
        self.scene.prediction.dt
    }

    /// The scene, for an edit. Marks the solver's assembled constraints as stale.
    fn edit(&mut self) -> &mut Scene {
        self.assembly = Assembly::Stale;
        &mut self.scene
    }
}
