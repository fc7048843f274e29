//! Visits the query rows of the bodies that a step moved, in the way that is fastest for their
//! number. The systems that write poses and `Transform`s back use it, and only their closures write
//! anything.

use bevy::ecs::batching::BatchingStrategy;
use bevy::ecs::query::{IterQueryData, QueryFilter};
use bevy::prelude::*;
use cairn_physics::StepStats;

/// How the bodies that moved are found.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum MovedBodySearch {
    /// By looking up each body of a list.
    #[default]
    ByList,
    /// By passing over every row of the query, which costs about a quarter as much for each body.
    /// About `rows` rows are shared among `threads` threads, and zero or one means the caller
    /// alone.
    AllRows { threads: usize, rows: usize },
}

/// The bodies that the last step moved in any world, until their `Transform`s are written.
#[derive(Resource, Default)]
pub(crate) struct MovedBodies {
    pub search: MovedBodySearch,
    /// The bodies, if `search` is `ByList`.
    pub listed: Vec<Entity>,
}

/// Waking a thread costs about as much as writing this many rows.
const ROWS_PER_THREAD: usize = 1000;

impl MovedBodySearch {
    /// The faster search after steps with these statistics, in an app with `rows` bodies. Passing
    /// over all rows wins once more than a quarter of them are awake.
    pub fn after<'a>(stepped: impl Iterator<Item = &'a StepStats> + Clone, rows: usize) -> Self {
        let awake: usize = stepped.clone().map(|step| step.awake_bodies).sum();
        let threads = stepped.map(|step| step.threads).max().unwrap_or(1);
        match 4 * awake > rows {
            true => Self::AllRows { threads: threads.min(awake / ROWS_PER_THREAD), rows },
            false => Self::ByList,
        }
    }

    /// Calls `visit` on the `listed` rows of a query, or with `AllRows` on every row. So `visit`
    /// must itself skip the bodies that did not move.
    pub fn visit<D: IterQueryData, F: QueryFilter>(
        self,
        query: &mut Query<D, F>,
        listed: impl Iterator<Item = Entity>,
        visit: impl Fn(D::Item<'_, '_>) + Send + Sync,
    ) {
        match self {
            Self::ByList => {
                listed.for_each(|entity| query.get_mut(entity).into_iter().for_each(&visit))
            }
            Self::AllRows { threads: ..=1, .. } => query.iter_mut().for_each(visit),
            Self::AllRows { threads, rows } => {
                let shares = BatchingStrategy::fixed(rows.div_ceil(threads));
                query.par_iter_mut().batching_strategy(shares).for_each(&visit);
            }
        }
    }
}
