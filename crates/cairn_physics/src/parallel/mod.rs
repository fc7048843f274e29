//! Threads. The caller of a stage leads it and can finish alone; helpers only take work off it.

mod board;
mod executor;
mod team;

pub use executor::{Executor, Threads};
pub(crate) use team::{Team, WorkerPool};
