//! The problem that every solver method shares: its input, its rows and their softness.
//!
//! [`SolverInput`] is what a step reads from the world, and [`Substep`] holds the parameters of its
//! substeps. [`System`] and [`JointRow`] are constraints as scalar rows, for the global solvers and
//! for the direct solver of trees. These types are plain data, and write nothing outside
//! themselves.

mod input;
mod joint_row;
mod substep;
mod system;

pub(crate) use input::SolverInput;
pub(super) use joint_row::JointRow;
#[cfg(feature = "papers")]
pub(super) use substep::Relaxation;
pub(super) use substep::{GeometricStiffnessMode, Softness, Substep};
pub(super) use system::{Block, Goal, ImpulseReader, Row, System};
