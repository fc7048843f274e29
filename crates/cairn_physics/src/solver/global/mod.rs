//! The global solvers, which find all of an island's impulses together, with its rows rigid.
//! Refinement runs them on an island that the base step could not hold.
//!
//! [`Newton`] solves any problem whose Cholesky factor is affordable. [`Propagation`] takes linear
//! time, and solves the problems in which every body rests on what is below it. Both read a
//! [`System`](super::model::System) and the states of the solver bodies, and write only the
//! velocities and impulses that they are handed.
//!
//! A *block* is a group of rows whose impulses share one feasible set, such as those of a contact.
//! Each module imports only from those after it:
//!
//! | Module | Job |
//! |---|---|
//! | [`interior`], [`step`] | The interior-point iteration, and its linear solve |
//! | [`newton`] | The state of Newton's method, and its entry points |
//! | [`propagation`], [`single_body`] | Shock propagation, and its solve for one body |
//! | [`barrier`], [`stiffness`], [`lorentz`] | The barriers of one block, and their linearisation |
//! | [`problem`], [`bounds`] | A substep's problem in `f64` |
//! | [`linear`] | Sparse Cholesky factorisation |

mod barrier;
mod bounds;
mod interior;
mod linear;
mod lorentz;
mod newton;
mod problem;
mod propagation;
mod single_body;
mod step;
mod stiffness;

pub(super) use linear::{Pattern, PatternCache};
pub(super) use newton::{Failure, Newton};
pub(super) use problem::ProblemSource;
pub(super) use propagation::Propagation;
