//! The command-line options that choose one of the papers' methods, for `simulate` and `solve`.

use std::num::NonZero;

use cairn_ccp::{FrictionLaw, Iteration, Order, StepRule};
use clap::{Args, ValueEnum};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Method {
    /// Forward Gauss-Seidel
    GaussSeidel,
    /// Gauss-Seidel, forward and then backward
    Symmetric,
    /// Jacobi
    Jacobi,
    /// Gauss-Seidel within groups of contacts, and Jacobi between them
    BlockJacobi,
    /// Anitescu and Tasora's Algorithm 1: Gauss-Seidel with the step 3/trace
    Paper,
    /// Coulomb friction as a fixed point of convex problems
    Lcp1,
    /// LCP1, with a second problem in each round that closes the contacts
    Lcp2,
    /// One round of LCP1, which is the convex relaxation
    Lcp3,
}

#[derive(Clone, Copy, ValueEnum)]
enum Step {
    /// From bounds on the eigenvalues of W
    Safe,
    /// 3/trace, which can diverge
    Trace,
}

#[derive(Args)]
#[command(next_help_heading = "Method")]
pub struct MethodOptions {
    /// The method
    #[arg(long)]
    pub method: Option<Method>,
    /// Exact Coulomb friction, in place of the convex relaxation
    #[arg(long)]
    coulomb: bool,
    /// The step rule [default: safe, except for the method "paper"]
    #[arg(long)]
    step: Option<Step>,
    /// Polyhedral cones of this many facets
    #[arg(long)]
    facets: Option<u32>,
    /// ω, which scales each step
    #[arg(long, default_value_t = 1.0, allow_negative_numbers = true)]
    omega: f64,
    /// λ, the share of each change that is kept
    #[arg(long, default_value_t = 1.0, allow_negative_numbers = true)]
    lambda: f64,
    /// Undo a sweep that raises the objective, and halve ω
    #[arg(long)]
    halve: bool,
    /// The contacts in a group of block-Jacobi
    #[arg(long, default_value = "32")]
    block_size: NonZero<usize>,
    /// The residual at which to stop
    #[arg(long, allow_hyphen_values = true)]
    tolerance: Option<f64>,
    /// The most sweeps, for each problem of each round
    #[arg(long)]
    max_sweeps: Option<usize>,
    /// The most rounds of LCP1 or LCP2
    #[arg(long, default_value_t = 100)]
    max_rounds: usize,
}

impl MethodOptions {
    /// The iteration that the options ask for. `max_sweeps` and `tolerance` are the defaults for
    /// where it stops.
    pub fn iteration(&self, max_sweeps: usize, tolerance: f64) -> Iteration {
        let mut iteration = Iteration::paper(self.max_sweeps.unwrap_or(max_sweeps));
        iteration.law = match self.method {
            Some(Method::Lcp1) => FrictionLaw::Lcp1,
            Some(Method::Lcp2) => FrictionLaw::Lcp2,
            _ if self.coulomb => FrictionLaw::Coulomb,
            _ => FrictionLaw::Convex,
        };
        iteration.order = match self.method {
            Some(Method::Symmetric) => Order::Symmetric,
            Some(Method::Jacobi) => Order::Jacobi,
            Some(Method::BlockJacobi) => Order::BlockJacobi(self.block_size),
            _ => Order::Forward,
        };
        iteration.step = match (self.step, self.method) {
            (Some(Step::Trace), _) | (None, Some(Method::Paper)) => StepRule::Trace,
            _ => StepRule::Safe,
        };
        (iteration.omega, iteration.lambda) = (self.omega, self.lambda);
        (iteration.facets, iteration.halving) = (self.facets, self.halve);
        iteration.max_rounds = self.max_rounds;
        iteration.tolerance = self.tolerance.unwrap_or(tolerance);
        iteration
    }
}
