//! The crate's solver: [`Iteration`], whose settings select one of the methods of Anitescu and
//! Tasora or of Anitescu and Hart, and the [`Solution`] that it returns. This file has the entry
//! points and the outer loop, and `sweep` has the inner one. The [`Problem`] is only read.
//!
//! The solver seeks impulses γ within their cones, whose velocities are u = Wγ + q. W is the
//! Delassus matrix, Wᵢᵢ its diagonal block for the cone i, and q the velocities without any
//! impulse. A *sweep* visits each cone once, and a *visit* updates that cone's impulses. LCP1 to
//! LCP3 are Anitescu and Hart's names for their methods, after the linear complementarity problem.
//! In LCP1 and LCP2, a *round* of the outer loop sweeps with the contacts' sliding speeds fixed,
//! and then updates them.

use std::num::NonZero;

use crate::error::check_numbers;
use crate::sweep::{SlipMode, Sweeper};
use crate::{Error, Problem};

/// How sliding couples to the normal direction. μ is a contact's friction coefficient, uₙ its
/// normal velocity, and σ its speed of sliding, which Anitescu and Hart call λ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FrictionLaw {
    /// Exact Coulomb friction: μσ is added to uₙ at every visit, so that a sliding contact stays
    /// closed. That problem is not convex, and no iteration is sure to converge on it.
    #[default]
    Coulomb,
    /// Anitescu's convex relaxation, in which a sliding contact opens at the speed μσ. This is also
    /// Anitescu and Hart's LCP3.
    Convex,
    /// Coulomb friction by Anitescu and Hart's LCP1. Each round solves the convex problem with the
    /// μσ of the round before added to uₙ.
    Lcp1,
    /// Coulomb friction by Anitescu and Hart's LCP2. Each round of LCP1 is followed by a second
    /// problem without cones, in which no contact may close further or slide faster than σ. So no
    /// round leaves a sliding contact open, but its friction may exceed μ times its normal impulse.
    Lcp2,
}

/// The order in which a sweep visits the cones, and which changes each visit sees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// Gauss-Seidel: each visit sees the changes of all visits before it.
    #[default]
    Forward,
    /// Gauss-Seidel forward and then backward, which counts as one sweep.
    Symmetric,
    /// Jacobi: each visit sees only the result of the sweep before.
    Jacobi,
    /// Gauss-Seidel within each group of this many cones, and Jacobi between the groups.
    BlockJacobi(NonZero<usize>),
}

/// How the step length η of each cone is found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum StepRule {
    /// One length for the normal rows and one for the friction rows, from bounds on the eigenvalues
    /// of W. While [`Iteration::omega`] times [`Iteration::lambda`] is at most one, the convex
    /// problem converges in every [`Order`].
    #[default]
    Safe,
    /// Anitescu and Tasora's `η = 3/trace(Wᵢᵢ)`, where Wᵢᵢ is the cone's diagonal block of W, and 3
    /// its number of rows. It diverges where one of those rows outweighs the others, and usually in
    /// [`Order::Jacobi`], unless [`Iteration::omega`] is lowered.
    Trace,
}

/// The projected iteration `γ ← λΠ(γ − ωηu) + (1 − λ)γ`, in any of its variations. Π projects the
/// impulses γ on their cones, and u = Wγ + q are the velocities. The fields set η, ω and λ. A sweep
/// visits each cone once.
///
/// ```
/// use cairn_ccp::{Iteration, Order};
///
/// // Projected Jacobi on Anitescu's cone of eight facets.
/// let mut iteration = Iteration::paper(1000);
/// (iteration.order, iteration.facets, iteration.halving) = (Order::Jacobi, Some(8), true);
/// assert!(iteration.check().is_ok());
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Iteration {
    /// The friction law to solve for.
    pub law: FrictionLaw,
    /// How a sweep goes through the cones.
    pub order: Order,
    /// How the step length η is found.
    pub step: StepRule,
    /// Replaces the circular cone of each contact point with an inscribed pyramid of this many
    /// facets, from 2. One of its edges lies in the plane of the normal and the first tangent.
    /// `None` keeps the circle.
    pub facets: Option<u32>,
    /// The over-relaxation factor ω, which scales every step. It must be above zero.
    pub omega: f64,
    /// The blending factor λ, the share of each change that is kept. It must be above zero, and at
    /// most one.
    pub lambda: f64,
    /// Whether a sweep that raises the [objective](Solution::objective) is undone, and ω halved. It
    /// does nothing under [`FrictionLaw::Coulomb`], which has no objective, nor in the second
    /// problem of LCP2.
    pub halving: bool,
    /// The most sweeps to run. LCP1 and LCP2 may run this many on each problem of each round.
    pub max_sweeps: usize,
    /// The most rounds of LCP1 or LCP2.
    pub max_rounds: usize,
    /// The [residual](Solution::residual) at which to stop. At zero it is not measured between
    /// sweeps, so all `max_sweeps` are run.
    pub tolerance: f64,
}

impl Default for Iteration {
    /// Gauss-Seidel on Coulomb's law with the safe step, to a residual of 1e-10.
    fn default() -> Self {
        Self {
            law: FrictionLaw::default(),
            step: StepRule::default(),
            tolerance: 1e-10,
            ..Self::paper(20_000)
        }
    }
}

/// Some impulses, and how well they solve a [`Problem`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solution {
    /// The impulses γ, which need not be unique. An iteration that stops early still leaves the
    /// impulses inside the cones, except for the friction of [`FrictionLaw::Lcp2`].
    pub impulses: Vec<f64>,
    /// The velocities `u = Wγ + q`.
    pub velocities: Vec<f64>,
    /// `½γᵀWγ + qᵀγ`, which a solution of the convex problem minimises.
    pub objective: f64,
    /// `‖(γ − Π(γ − ηu))/η‖ / ‖q‖` with `η = 3/trace(Wᵢᵢ)`, and with μσ added to uₙ unless the law
    /// is convex. It is zero exactly at a solution, and not finite if the iteration overflowed.
    pub residual: f64,
    /// The sweeps that were run, those that were undone included.
    pub sweeps: usize,
    /// The rounds of LCP1 or LCP2, or zero under any other law.
    pub rounds: usize,
    /// The factor ω, after any halving.
    pub omega: f64,
}

/// What one sweep did.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The sweeps so far.
    pub sweeps: usize,
    /// ‖Δγ‖ over this sweep.
    pub change: f64,
    /// The impulses γ after this sweep.
    pub impulses: &'a [f64],
}

impl Iteration {
    /// The most [`facets`](Self::facets).
    pub const MAX_FACETS: u32 = 1_000_000;

    /// Anitescu and Tasora's Algorithm 1 as they ran it: this many forward sweeps on the convex
    /// relaxation, with `η = 3/trace` and ω = λ = 1.
    pub const fn paper(sweeps: usize) -> Self {
        Self {
            law: FrictionLaw::Convex,
            order: Order::Forward,
            step: StepRule::Trace,
            facets: None,
            omega: 1.0,
            lambda: 1.0,
            halving: false,
            max_sweeps: sweeps,
            max_rounds: 100,
            tolerance: 0.0,
        }
    }

    /// Refuses a number outside its range.
    pub fn check(&self) -> Result<(), Error> {
        let require = |holds: bool, field, value: f64, expected: &str| {
            if holds { Ok(()) } else { Err(Error::unexpected(field, value, expected)) }
        };
        let Self { omega, lambda, tolerance, .. } = *self;
        require(omega > 0.0 && omega.is_finite(), "omega", omega, "finite and above zero")?;
        require(lambda > 0.0 && lambda <= 1.0, "lambda", lambda, "above zero and at most one")?;
        let finite = (0.0..f64::INFINITY).contains(&tolerance);
        require(finite, "tolerance", tolerance, "finite, and zero or more")?;
        let (facets, expected) = (self.facets.unwrap_or(2), "between 2 and a million");
        require((2..=Self::MAX_FACETS).contains(&facets), "facets", facets.into(), expected)
    }

    /// Iterates from a cold start, until the tolerance or the limit on sweeps or rounds is reached.
    pub fn solve(&self, problem: &Problem) -> Result<Solution, Error> {
        self.solve_from(problem, vec![0.0; problem.dimension()], &mut |_| {})
    }

    /// Iterates from the point of the cones nearest to `guess`, and calls `watch` after each sweep.
    pub fn solve_from(
        &self,
        problem: &Problem,
        guess: Vec<f64>,
        watch: &mut dyn FnMut(Progress),
    ) -> Result<Solution, Error> {
        let mut sweeper = self.sweeper(problem, guess)?;
        let rounds = match self.law {
            FrictionLaw::Lcp1 | FrictionLaw::Lcp2 => self.find_fixed_point(&mut sweeper, watch),
            _ => {
                sweeper.iterate(self.slip_mode(), self.tolerance, watch);
                0
            }
        };
        Ok(Solution { rounds, ..sweeper.finish(self.slip_mode()) })
    }

    /// Measures impulses from any solver as they are, under this iteration's law and facets.
    pub fn assess(&self, problem: &Problem, impulses: Vec<f64>) -> Result<Solution, Error> {
        Ok(self.sweeper(problem, impulses)?.finish(self.slip_mode()))
    }

    /// Runs the fixed-point iteration on the sliding speeds σ of Anitescu and Hart's section 5, and
    /// returns the number of rounds that it took.
    fn find_fixed_point(&self, sweeper: &mut Sweeper, watch: &mut dyn FnMut(Progress)) -> usize {
        // The sweeps of a round get a quarter of the tolerance, which leaves the rest for the error
        // in σ.
        let inner_tolerance = 0.25 * self.tolerance;
        for round in 1..=self.max_rounds {
            sweeper.iterate(SlipMode::Lagged, inner_tolerance, watch);
            if self.law == FrictionLaw::Lcp2 {
                sweeper.record_slips();
                sweeper.iterate(SlipMode::Bounded, inner_tolerance, watch);
            }
            let residual = sweeper.residual(SlipMode::Current);
            if residual <= self.tolerance || !residual.is_finite() {
                return round;
            }
            sweeper.record_slips();
        }
        self.max_rounds
    }

    /// How the friction law itself treats the sliding speed σ. The rounds of LCP1 and LCP2 sweep in
    /// other modes, but their results are measured in this one.
    fn slip_mode(&self) -> SlipMode {
        if self.law == FrictionLaw::Convex { SlipMode::Ignored } else { SlipMode::Current }
    }

    /// Checks the settings and the impulses, and prepares a sweeper that starts from the impulses.
    fn sweeper<'a>(&self, problem: &'a Problem, impulses: Vec<f64>) -> Result<Sweeper<'a>, Error> {
        self.check()?;
        check_numbers("impulses", &impulses, problem.dimension())?;
        Ok(Sweeper::new(*self, problem, impulses))
    }
}
