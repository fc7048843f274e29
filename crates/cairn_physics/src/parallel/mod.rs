//! Threads. The caller of a stage leads it and can finish alone; helpers only take work off it.

mod executor;
mod team;

pub use executor::{Executor, ScopedThreads};
pub(crate) use team::Team;
