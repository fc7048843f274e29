//! The problem that every solver method shares: its input, its rows and their softness.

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
