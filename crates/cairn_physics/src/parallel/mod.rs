//! Fork-join loops on borrowed threads.
//!
//! The thread that calls a loop is its *leader*, and can finish it alone. *Helpers*, which come
//! from an [`Executor`], only take work off the leader.

mod executor;
mod job_slot;
mod phases;
mod sync;
mod team;

pub use executor::{Executor, Threads};
pub(crate) use team::{Team, WorkerPool};

#[cfg(test)]
mod tests;
