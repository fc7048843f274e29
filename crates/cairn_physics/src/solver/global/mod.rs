//! The global solvers, which find an island's impulses outright, with its rows rigid.
//!
//! [`Newton`] takes any problem whose factor is affordable. [`Propagation`] takes time in proportion to
//! the island, and solves those in which everything rests on what is below it.

mod barrier;
mod bound;
mod interior;
mod linear;
mod lorentz;
mod newton;
mod problem;
mod propagation;
mod single_body;
mod step;
mod stiffness;

pub(super) use linear::{Pattern, Patterns};
pub(super) use newton::{Failure, Newton};
pub(super) use problem::Source;
pub(super) use propagation::Propagation;
