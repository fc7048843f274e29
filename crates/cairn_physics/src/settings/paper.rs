//! The time-stepping scheme of Anitescu and Tasora, as a setting.
//!
//! *Algorithm 1* is the projected Gauss-Seidel iteration of their paper, with the over-relaxation
//! factor ω and the blending factor λ. A *sweep* is one such iteration over all constraints.

use cairn_ccp::{Iteration, StepRule};

use crate::error::{Error, check_cap, check_range};
use crate::limits::MAX_LENGTH;

/// Steps a world as Anitescu and Tasora do: one rigid problem in each step of h seconds, with each
/// gap entering as the speed gap/h, and no substeps, springs or refinement.
///
/// The scheme is there to be studied. It lifts sliding bodies and lets stacks sway, which the
/// default does not. Softness and resistance to rolling are ignored. Restitution works as it does
/// by default.
///
/// ```
/// use cairn_physics::{Paper, Settings, World, ccp};
///
/// // Algorithm 1, over-relaxed.
/// let mut paper = Paper::new(40);
/// paper.iteration.omega = 1.2;
///
/// // Or Anitescu and Hart's LCP1 on cones of eight facets, in `f64`.
/// let mut iteration = ccp::Iteration::default();
/// (iteration.law, iteration.facets) = (ccp::FrictionLaw::Lcp1, Some(8));
/// let paper = Paper::reference(iteration);
///
/// let mut settings = Settings::default();
/// settings.paper = Some(paper);
/// World::new().set_settings(settings)?;
/// # Ok::<(), cairn_physics::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Paper {
    /// The method, with its ω, λ, tolerance, and from 1 to a million sweeps.
    pub iteration: Iteration,
    /// The code that runs the iteration.
    pub arithmetic: Arithmetic,
    /// Whether a step starts from the impulses of the step before.
    pub warm_start: bool,
    /// The highest speed at which an overlap or the gap of a joint is removed, in m/s. With `None`,
    /// each is removed in one step.
    pub max_recovery_speed: Option<f32>,
    /// The collision envelope ε, in metres: the gap within which shapes get contact points. It
    /// widens the engine's own envelope, which is a pair's travel in a step and 2% of the thinner
    /// shape's width.
    pub envelope: f32,
}

/// What runs the iteration of a [`Paper`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Arithmetic {
    /// The engine's own kernels: `f32`, eight contacts at a time, on all threads.
    ///
    /// They run only Algorithm 1, which is [`Iteration::paper`] with any ω, λ, count and tolerance.
    /// The tolerance is on the largest residual of any contact or row, as a share of the largest
    /// residual with all impulses γ at zero.
    Fast,
    /// [`cairn_ccp`]: `f64`, one contact at a time, by any method.
    Reference,
}

impl Paper {
    /// Algorithm 1 with this many sweeps, on the fast path: ω = λ = 1, warm-started, and never
    /// stopping early.
    pub const fn new(iterations: u32) -> Self {
        Self {
            arithmetic: Arithmetic::Fast,
            ..Self::reference(Iteration::paper(iterations as usize))
        }
    }

    /// Any method, in `f64`.
    pub const fn reference(iteration: Iteration) -> Self {
        Self {
            iteration,
            arithmetic: Arithmetic::Reference,
            warm_start: true,
            max_recovery_speed: None,
            envelope: 0.0,
        }
    }

    /// Refuses what no world could be given.
    pub fn check(&self) -> Result<(), Error> {
        let Iteration { law, order, step, facets, halving, .. } = self.iteration;
        check_range("paper.iteration.max_sweeps", self.iteration.max_sweeps, 1..=1_000_000)?;
        check_range("paper.iteration.max_rounds", self.iteration.max_rounds, 1..=1_000_000)?;
        check_range("paper.iteration.omega", self.iteration.omega, 1e-6..=1e3)?;
        check_range("paper.iteration.lambda", self.iteration.lambda, 1e-6..=1.0)?;
        check_range("paper.iteration.tolerance", self.iteration.tolerance, 0.0..=1.0)?;
        check_range("paper.iteration.facets", facets.unwrap_or(2), 2..=Iteration::MAX_FACETS)?;
        check_range("paper.envelope", self.envelope, 0.0..=MAX_LENGTH)?;
        check_cap("paper.max_recovery_speed", self.max_recovery_speed.unwrap_or(0.0))?;

        let printed = Iteration::paper(1);
        let is_printed = (law, order, step) == (printed.law, printed.order, StepRule::Trace);
        if self.arithmetic == Arithmetic::Fast && (!is_printed || facets.is_some() || halving) {
            let expected = "Reference, for any method but Algorithm 1";
            return Err(Error::invalid("paper.arithmetic", "Fast", expected));
        }
        Ok(())
    }
}
