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

/// Waking a thread costs about as much as writing this many rows.
const ROWS_PER_THREAD: usize = 1000;

impl MovedBodySearch {
    /// The faster search after a step with these statistics. Passing over all rows wins once more
    /// than a quarter of the bodies are awake.
    pub fn after(step: &StepStats) -> Self {
        let threads = step.threads.min(step.awake_bodies / ROWS_PER_THREAD);
        match 4 * step.awake_bodies > step.bodies {
            true => Self::AllRows { threads, rows: step.bodies },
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
