//! The cone complementarity problem (CCP) of frictional contact, after Anitescu and Tasora.
//!
//! Find impulses γ, each block inside its [`Cone`], such that the velocities `u = Wγ + q` are
//! complementary to them: `γ = Π(γ − u)`, where Π projects on the cones. This crate states that
//! problem and solves it plainly, in `f64`. Cairn's fast solvers are checked against it.
//!
//! ```
//! use cairn_ccp::{Cone, Iteration, Problem};
//!
//! // A unit mass meets the ground at 1 m/s while it slides at 2 m/s.
//! let cones = vec![Cone::Friction { coefficient: 0.5 }];
//! let identity = (0..3).map(|i| (i, i, 1.0));
//! let problem = Problem::new(cones, identity, vec![-1.0, 2.0, 0.0])?;
//!
//! let solution = Iteration::default().solve(&problem);
//! assert!(solution.velocities[0].abs() < 1e-8);
//! assert!((solution.velocities[1] - 1.5).abs() < 1e-8);
//! # Ok::<(), cairn_ccp::ProblemError>(())
//! ```

mod cone;
mod iteration;
mod problem;

pub use cone::Cone;
pub use iteration::{FrictionLaw, Iteration, Solution};
pub use problem::{Problem, ProblemError};
