//! The global solvers, which find an island's impulses outright, with its rows rigid.
//!
//! [`Newton`] takes any problem whose factor is affordable. [`Propagation`] takes time in proportion to
//! the island, and solves those in which everything rests on what is below it.

mod bound;
mod interior;
mod linear;
mod newton;
mod problem;
mod propagation;
mod single_body;
mod step;

pub(super) use linear::{Pattern, Patterns};
pub(super) use newton::{Failure, MAX_ITERATIONS, Newton};
pub(super) use problem::Source;
pub(super) use propagation::Propagation;
