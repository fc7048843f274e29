//! The figures of the last step. The systems here copy them from the engine into [`SolverStats`]
//! and [`SolverMethod`], and log a warning if an island keeps a large overlap or joint gap.
//!
//! They also time the *sync*, which copies the ECS to the engine before a step, and the
//! *write-back*, which copies the results out.

use std::time::Duration;

use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::system::SystemParam;
use bevy::platform::time::Instant;
use bevy::prelude::*;
use cairn_physics::{BodyId, Method, StepStats};

use crate::engine::{Engine, entity};
use crate::worlds::{InWorld, WorldState, Worlds};

/// The figures of the default world's last step. It dereferences to the engine's [`StepStats`].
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
    /// The number of steps taken so far.
    pub step: u64,
    /// The time taken to copy the changes in the ECS to the engine.
    pub sync_time: Duration,
    /// The time taken to copy the results back to the ECS, observers included.
    pub writeback_time: Duration,
    /// The time used and the work cut in the last frame in which a step was due, over all of that
    /// frame's steps.
    pub budget: BudgetUse,
    /// One body of each island in [`StepStats::refined`], in the same order.
    pub refined_bodies: Vec<Entity>,
}

impl SolverStats {
    /// The name and duration of each stage of the step, in order from sync to write-back.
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

/// The figures of a [`SubWorld`](crate::SubWorld)'s last step. The times of sync and write-back,
/// and the use of the budget, are those of all worlds together.
#[derive(Component, Clone, Debug, Default, Deref)]
#[component(clone_behavior = Ignore)]
pub struct WorldStats(pub(crate) SolverStats);

/// Write access to the figures of every world.
#[derive(SystemParam)]
pub(crate) struct AllStats<'w, 's> {
    default: Option<ResMut<'w, SolverStats>>,
    subs: Query<'w, 's, &'static mut WorldStats, Allow<Disabled>>,
}

impl AllStats<'_, '_> {
    /// Calls `edit` with each of these worlds and its figures.
    pub fn edit<'a>(
        &mut self,
        worlds: impl Iterator<Item = &'a WorldState>,
        mut edit: impl FnMut(&WorldState, &mut SolverStats),
    ) {
        for world in worlds {
            let stats = match world.name {
                InWorld::Default => self.default.as_deref_mut(),
                InWorld::Sub(it) => self.subs.get_mut(it).ok().map(|it| &mut it.into_inner().0),
            };
            stats.into_iter().for_each(|stats| edit(world, stats));
        }
    }
}

/// How the present frame's budget has been spent so far, over all its steps.
///
/// *Refinement* is the second, more exact solve of an island that the usual solver cannot hold. It
/// is counted in units of *work*, where one unit is one contact point through one substep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BudgetUse {
    /// The time that physics may take in the frame, or `None` if the budget is deterministic.
    pub limit: Option<Duration>,
    /// The time that physics has taken, sync included.
    pub used: Duration,
    /// The part of `used` that was spent on sync and collision detection, which no budget can cut.
    pub before_solve: Duration,
    /// The number of steps that were taken.
    pub steps: u32,
    /// The work of the optional refinement that the budget refused. Refinement is *essential* if
    /// the island would visibly sag or collapse without it, and otherwise *optional*.
    pub cut_refinement: u32,
    /// The number of substeps that a [strict](crate::PhysicsBudget::strict) budget took away.
    pub cut_substeps: u32,
    /// The number of steps after the frame's first that a strict budget dropped. Physics falls
    /// behind by that many steps.
    pub cut_steps: u32,
    /// The work by which essential refinement, which no budget can cut, exceeded the caps on
    /// refinement of the frame's steps.
    pub essential_overrun: u32,
    /// Whether a [`PhysicsOverload`](crate::PhysicsOverload) is going on.
    pub overloaded: bool,
}

/// The method that solved a body's island in the last step in which the body was awake. Add this
/// component to a body, and physics writes it.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Deref, Reflect)]
#[reflect(Component, Default)]
pub struct SolverMethod(#[reflect(ignore, clone)] Method);

/// The entity of one of an engine's bodies.
fn entity_of(engine: &Engine, body: BodyId) -> Option<Entity> {
    entity(engine.body(body)?.desc().user_data)
}

/// Copies the figures of the step that has just ended from each engine that took it.
pub(crate) fn record(
    worlds: Res<Worlds>,
    mut stats: AllStats,
    mut methods: Query<(Entity, &mut SolverMethod)>,
) {
    stats.edit(worlds.stepping(), |WorldState { engine, .. }, stats| {
        stats.step += 1;
        stats.engine.clone_from(engine.stats());
        let bodies = engine.stats().refined.iter().map(|island| entity_of(engine, island.body));
        stats.refined_bodies.clear();
        stats.refined_bodies.extend(bodies.map(|body| body.unwrap_or(Entity::PLACEHOLDER)));
    });
    for (entity, mut method) in &mut methods {
        if let Some(body) = worlds.body(entity) {
            method.set_if_neq(SolverMethod(body.method()));
        }
    }
}

/// An overlap or a gap in a joint counts as large above this share of a body's size (its width).
const LARGE_ERROR: f32 = 0.5;

/// The steps in a row with a large error after which the game is warned.
const STEPS_BEFORE_WARNING: u32 = 60;

/// Logs a warning when some island has had a large error for many steps. It does so again only
/// after the error has gone.
pub(crate) fn warn_of_large_errors(mut worlds: ResMut<Worlds>) {
    for WorldState { engine, steps_with_large_error: steps, .. } in worlds.stepping_mut() {
        let worst = engine.stats().worst_island.filter(|island| island.error > LARGE_ERROR);
        *steps = if worst.is_some() { steps.saturating_add(1) } else { 0 };
        if let Some(island) = worst.filter(|_| *steps == STEPS_BEFORE_WARNING)
            && let Some(entity) = entity_of(engine, island.body)
        {
            warn!(
                "physics cannot hold the {} bodies around entity {entity}: they overlap, or their \
                 joints gape, by {:.0}% of a body's size. They may be spawned inside each other, or \
                 be too many to refine.",
                island.bodies,
                100.0 * island.error,
            );
        }
    }
}

/// When the sync and the write-back of the present run of physics began.
#[derive(Resource, Default)]
pub(crate) struct Timestamps {
    sync: Option<Instant>,
    writeback: Option<Instant>,
}

pub(crate) fn begin_sync(mut timestamps: ResMut<Timestamps>) {
    *timestamps = Timestamps { sync: Some(Instant::now()), writeback: None };
}

pub(crate) fn end_sync(timestamps: Res<Timestamps>, worlds: Res<Worlds>, mut stats: AllStats) {
    let time = timestamps.sync.map_or(Duration::ZERO, |start| start.elapsed());
    stats.edit(worlds.stepping(), |_, stats| stats.sync_time = time);
}

pub(crate) fn begin_writeback(mut timestamps: ResMut<Timestamps>) {
    timestamps.writeback = Some(Instant::now());
}

pub(crate) fn end_writeback(timestamps: Res<Timestamps>, worlds: Res<Worlds>, mut stats: AllStats) {
    if let Some(time) = timestamps.writeback.map(|start| start.elapsed()) {
        stats.edit(worlds.thawed(), |_, stats| stats.writeback_time = time);
    }
}
