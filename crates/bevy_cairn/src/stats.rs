//! What the solver did.

use std::time::Duration;

use bevy::prelude::*;
use cairn_physics::{Method, StepStats};

use crate::budget::{BudgetUse, Frame};
use crate::engine::{Engine, entity};
use crate::sync::BodyLink;

/// The figures of the last step. It dereferences to the engine's [`StepStats`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// fn watch(stats: Res<SolverStats>) {
///     if stats.cut_islands > 0 {
///         info!("{} bodies awake took {:?}", stats.awake_bodies, stats.total_time());
///     }
/// }
/// # bevy::ecs::system::assert_is_system(watch);
/// ```
#[derive(Resource, Clone, Debug, Default, Deref)]
#[non_exhaustive]
pub struct SolverStats {
    #[deref]
    engine: StepStats,
    /// The steps taken so far.
    pub step: u64,
    /// The time that it took to bring the ECS's changes to the engine.
    pub sync_time: Duration,
    /// The time that it took to bring the results back, observers included.
    pub writeback_time: Duration,
    /// The budget of the last frame in which a step was due.
    pub budget: BudgetUse,
    /// One body of each island in `refined`.
    pub refined_bodies: Vec<Entity>,
}

impl SolverStats {
    /// Each stage with its name, in order, from sync to write-back.
    pub fn stages(&self) -> impl Iterator<Item = (&'static str, Duration)> + use<> {
        [("sync", self.sync_time)]
            .into_iter()
            .chain(self.times.named())
            .chain([("writeback", self.writeback_time)])
    }

    /// The time of the whole step.
    pub fn total_time(&self) -> Duration {
        self.stages().map(|(_, time)| time).sum()
    }
}

/// Add this to a body to learn what solved its island in the last step in which it was awake.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Deref)]
pub struct SolverMethod(Method);

pub(crate) fn record(
    engine: Res<Engine>,
    mut stats: ResMut<SolverStats>,
    mut methods: Query<(&BodyLink, &mut SolverMethod)>,
) {
    stats.step += 1;
    stats.engine.clone_from(engine.stats());
    let body = |id| {
        engine
            .body(id)
            .and_then(|body| entity(body.desc().user_data))
            .unwrap_or(Entity::PLACEHOLDER)
    };
    stats.refined_bodies.clear();
    stats
        .refined_bodies
        .extend(engine.stats().refined.iter().map(|refinement| body(refinement.body)));
    for (link, mut method) in &mut methods {
        if let Some(body) = link.id.and_then(|id| engine.body(id)) {
            method.set_if_neq(SolverMethod(body.method()));
        }
    }
}

pub(crate) fn finish(mut frame: ResMut<Frame>, mut stats: ResMut<SolverStats>) {
    if let Some(tail) = frame.stop_clock() {
        stats.writeback_time = tail;
    }
    if frame.spent.steps > 0 {
        stats.budget = frame.spent;
    }
}
