//! What the solver did.

use std::time::Duration;

use bevy::platform::time::Instant;
use bevy::prelude::*;
use cairn_physics::{Method, StepStats};

use crate::budget::BudgetUse;
use crate::engine::{Engine, entity};
use crate::sync::BodyLink;

/// The figures of the last step. It dereferences to the engine's [`StepStats`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// fn watch(stats: Res<SolverStats>) {
///     if stats.cut_substeps > 0 {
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
    /// The time and the cuts of the last frame in which a step was due, over all its steps.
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
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Deref, Reflect)]
#[reflect(Component, Default)]
pub struct SolverMethod(#[reflect(ignore, clone)] Method);

pub(crate) fn record(
    engine: Res<Engine>,
    mut stats: If<ResMut<SolverStats>>,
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

/// An island is not held while its error stays above this share of a body's size for this many steps.
const UNHELD: (f32, u32) = (0.5, 60);

/// Says so, once a spell, when something is far from rigid and stays so.
pub(crate) fn warn_of_unheld(engine: Res<Engine>, mut spell: Local<u32>) {
    let worst = engine.stats().worst_island.filter(|island| island.error > UNHELD.0);
    *spell = if worst.is_some() { spell.saturating_add(1) } else { 0 };
    if let Some(island) = worst.filter(|_| *spell == UNHELD.1)
        && let Some(entity) =
            engine.body(island.body).and_then(|body| entity(body.desc().user_data))
    {
        warn!(
            "physics cannot hold the {} bodies around entity {entity}: they overlap, or their joints \
             gape, by {:.0}% of a body's size. They may be spawned inside each other, or be too many \
             to refine.",
            island.bodies,
            100.0 * island.error,
        );
    }
}

/// When the present run of the physics systems began, and when its engine was done.
#[derive(Resource, Default)]
pub(crate) struct Marks(Option<Instant>, Option<Instant>);

pub(crate) fn begin_sync(mut marks: ResMut<Marks>) {
    *marks = Marks(Some(Instant::now()), None);
}

pub(crate) fn end_sync(marks: Res<Marks>, mut stats: If<ResMut<SolverStats>>) {
    stats.sync_time = marks.0.map_or(Duration::ZERO, |start| start.elapsed());
}

pub(crate) fn begin_writeback(mut marks: ResMut<Marks>) {
    marks.1 = Some(Instant::now());
}

pub(crate) fn end_writeback(marks: Res<Marks>, mut stats: If<ResMut<SolverStats>>) {
    marks.1.into_iter().for_each(|start| stats.writeback_time = start.elapsed());
}
