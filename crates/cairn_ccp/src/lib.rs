//! The cone complementarity problem (CCP) of frictional contact, after Anitescu and Tasora.
//!
//! Find impulses γ such that the velocities `u = Wγ + q` are complementary to them: `γ = Π(γ − u)`.
//! Π projects each block of impulses, such as the three of a contact point, on its [`Cone`]. W is
//! the Delassus matrix `JM⁻¹Jᵀ` of the Jacobian J and the mass matrix M, and q is the velocity
//! without any impulse.
//!
//! This crate states that [`Problem`], stores it as a [`ProblemFile`], and solves it plainly, in
//! `f64`, by the methods of Anitescu and Tasora and of Anitescu and Hart. Each method is a setting
//! of one [`Iteration`]. Cairn's fast solvers are checked against this crate.
//!
//! ```
//! use cairn_ccp::{Cone, Iteration, Problem};
//!
//! // A unit mass meets the ground at 1 m/s while it slides at 2 m/s.
//! let cones = vec![Cone::Friction { coefficient: 0.5 }];
//! let identity = (0..3).map(|i| (i, i, 1.0));
//! let problem = Problem::new(cones, identity, vec![-1.0, 2.0, 0.0])?;
//!
//! let coulomb = Iteration::default().solve(&problem)?;
//! assert!(coulomb.velocities[0].abs() < 1e-8);
//! assert!((coulomb.velocities[1] - 1.5).abs() < 1e-8);
//!
//! // Anitescu's convex relaxation lifts the mass off the ground.
//! let relaxed = Iteration::paper(40).solve(&problem)?;
//! assert!((relaxed.velocities[0] - 0.6).abs() < 1e-8);
//! # Ok::<(), cairn_ccp::Error>(())
//! ```

mod block;
mod cone;
mod error;
#[cfg(feature = "file")]
mod file;
mod iteration;
mod problem;
mod section;
mod sparse;
mod sweep;

pub use cone::Cone;
pub use error::Error;
#[cfg(feature = "file")]
pub use file::ProblemFile;
pub use iteration::{FrictionLaw, Iteration, Order, Progress, Solution, StepRule};
pub use problem::Problem;
