//! Visits the query rows of the bodies that a step moved, in the way that is fastest for their
//! number. The systems that write poses and `Transform`s back use it, and only their closures write
//! anything.

use bevy::ecs::query::{IterQueryData, QueryFilter};
use bevy::prelude::*;

use crate::parallel::Threads;

/// How the bodies that moved are found.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum MovedBodySearch {
    /// By looking up each body of a list.
    #[default]
    ByList,
    /// By passing over every row of the query, which costs about a quarter as much for each body.
    /// About `rows` rows are shared among the `threads`.
    AllRows { threads: Threads, rows: usize },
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
    /// The faster search for `moved` bodies, in an app with `rows` bodies. Passing over all rows
    /// wins once a thread's share of them is under four times the number that moved.
    pub fn new(moved: usize, rows: usize, threads: Threads) -> Self {
        let threads = threads.for_items(moved, ROWS_PER_THREAD);
        match 4 * moved * threads.0.max(1) > rows {
            true => Self::AllRows { threads, rows },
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
            Self::AllRows { threads, rows } => threads.for_each_row(query, rows, visit),
        }
    }
}
