//! Newton's method on the cone complementarity problem of one island.
//!
//! The unknowns are the bodies' departures x from their free velocities, and the impulses γ. Around
//! any guess, each link is a linear law `γ = γ₀ − D·JΔx`, and momentum, `Mx = Jᵀγ`, becomes
//!
//! ```text
//! (M + JᵀDJ) Δx = Jᵀγ₀ − Mx
//! ```
//!
//! That matrix is as sparse as the island's graph, and one Cholesky factorisation carries a load
//! from the top of a tower to its foot, whatever the masses. D comes from an [`interior`]-point
//! rule. What stands or swings takes one factorisation, and an impact about ten.

mod bound;
mod interior;
mod linear;
mod problem;
mod step;

use std::ops::Range;

use bound::{MAX_ROWS, Slope};
use linear::BlockMatrix;
use linear::dense::{self, Vector};
pub(super) use linear::{Pattern, Patterns};
use problem::Problem;

use super::bodies::BodyStates;
use super::model::System;
use crate::math::Twist;
use crate::tuning::{NEWTON_DEAD_BAND, NEWTON_RECOVERY, NEWTON_SLACK};

/// Why a solve has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Failure {
    /// Rounding left the matrix without a Cholesky factor.
    Indefinite,
    /// The work ran out while the guess still had more energy than the bodies came with.
    Unsettled,
}

/// A guess at the solution.
#[derive(Default)]
struct Guess {
    /// By body.
    x: Vec<Vector>,
    /// By row: γ, and Jx.
    impulses: Vec<f64>,
    speeds: Vec<f64>,
}

#[derive(Default)]
pub(super) struct Newton {
    pattern: Pattern,
    problem: Problem,
    h: f32,
    /// The factorisations that the whole step may take, and the substeps that have yet to begin.
    allowed: u32,
    substeps_left: u32,
    /// The count of factorisations at which this substep must stop.
    limit: u32,
    /// Whether the last solve reached its tolerance.
    settled: bool,

    guess: Guess,
    /// D for each block, in units of its penalty, and the factor that was made from them.
    slopes: Vec<Slope>,
    hessian: BlockMatrix,
    /// γ₀ for each row.
    offsets: Vec<f64>,
    /// The step: Δx, the impulses that it ends at, and JΔx.
    step: Guess,
    barriers: Vec<interior::Barrier>,

    pub factorisations: u32,
    /// Whether every solve of the step reached its tolerance.
    pub converged: bool,
}

impl Newton {
    /// Starts a step.
    pub fn begin(&mut self, pattern: &Pattern, allowed: u32, substeps: u32) {
        self.pattern.copy_from(pattern);
        (self.allowed, self.substeps_left) = (allowed, substeps);
        (self.factorisations, self.converged) = (0, true);
    }

    /// Starts a substep, which may take an even share of the factorisations that are left.
    pub fn next_substep(&mut self) {
        let share = self.allowed.saturating_sub(self.factorisations) / self.substeps_left;
        (self.limit, self.substeps_left) = (self.factorisations + share, self.substeps_left - 1);
    }

    /// Solves one substep with its errors pushed out, from the last one's velocities and impulses.
    pub fn solve(
        &mut self,
        system: &System,
        bodies: &BodyStates,
        owned: Range<usize>,
        h: f32,
    ) -> Result<(), Failure> {
        self.h = h;
        self.problem.load(system, bodies, owned, &self.pattern, h);
        self.guess.x.clear();
        self.guess.x.extend(
            self.problem.bodies.iter().map(|body| body.departure(bodies.rows[body.row].initial)),
        );
        self.guess.impulses.clear();
        self.guess.impulses.extend(system.rows.iter().map(|row| f64::from(row.impulse)));
        self.problem.speeds(&self.guess.x, &mut self.guess.speeds);
        self.offsets.resize(system.rows.len(), 0.0);

        self.settled = self.iterate()?;
        if !self.settled {
            self.converged = false;
            if self.adds_energy() {
                return Err(Failure::Unsettled);
            }
        }
        let finite =
            self.guess.x.as_flattened().iter().chain(&self.guess.impulses).all(|x| x.is_finite());
        if finite { Ok(()) } else { Err(Failure::Indefinite) }
    }

    /// Whether pushing errors out left enough speed behind to be worth taking out again.
    pub fn needs_relaxing(&self, system: &System) -> bool {
        system.blocks.iter().any(|block| {
            let slight = NEWTON_RECOVERY * NEWTON_DEAD_BAND * block.size / self.h;
            system.rows[block.rows.clone()].iter().any(|row| row.push().abs() > slight)
        })
    }

    /// Takes the push out of the solution: one linear step, with the same contacts holding.
    pub fn relax(&mut self, system: &System) {
        for (block, slope) in self.problem.blocks.iter().zip(&self.slopes) {
            let mut push = [0.0; MAX_ROWS];
            push.iter_mut()
                .zip(&system.rows[block.rows.clone()])
                .for_each(|(push, row)| *push = row.push().into());
            for (i, change) in block.rows.clone().zip(slope.apply(&push)) {
                self.offsets[i] = self.guess.impulses[i] + block.penalty * change;
            }
        }
        self.find_step();
        // Not the impulses: where rows are redundant and their pushes disagree, the step's are wild.
        self.advance_bodies(1.0);
    }

    pub fn write_velocities(&self, velocities: &mut [Twist]) {
        for (body, x) in self.problem.bodies.iter().zip(&self.guess.x) {
            velocities[body.row] = dense::narrow(std::array::from_fn(|i| body.free[i] + x[i]));
        }
    }

    /// Writes the impulses, inside their cones. Those of an unfinished solve are not written: where a
    /// motor is jammed they grow with every iteration, and would wreck the next warm start.
    pub fn write_impulses(&mut self, system: &mut System) {
        if !self.settled {
            return;
        }
        self.problem.confine(&mut self.guess.impulses);
        system
            .rows
            .iter_mut()
            .zip(&self.guess.impulses)
            .for_each(|(row, &impulse)| row.impulse = impulse as f32);
    }

    /// The share of the impulses that the applied loads alone would account for, generously.
    ///
    /// The rest stopped an impact. Started from that, the next step's sweep would throw a heavy body
    /// back up, since it cannot take away in a few passes what one solve put there.
    pub fn lasting_share(&self, bodies: &BodyStates) -> f32 {
        let (mut applied, mut resisted) = (0.0, 0.0);
        for (body, x) in self.problem.bodies.iter().zip(&self.guess.x) {
            let energy = |v: &Vector| dense::dot(v, &dense::apply(&body.mass, v));
            applied += energy(&body.departure(bodies.rows[body.row].initial));
            resisted += energy(x);
        }
        (2.0 * (applied / resisted).sqrt()).min(1.0) as f32
    }

    /// Whether this substep has this many factorisations left.
    pub fn can_afford(&self, factorisations: u32) -> bool {
        self.factorisations + factorisations <= self.limit
    }

    fn adds_energy(&self) -> bool {
        let (mut gained, mut had) = (0.0, 0.0);
        for (body, x) in self.problem.bodies.iter().zip(&self.guess.x) {
            let momentum = dense::apply(&body.mass, &body.free);
            gained += 2.0 * dense::dot(x, &momentum) + dense::dot(x, &dense::apply(&body.mass, x));
            had += dense::dot(&body.free, &momentum);
        }
        gained > NEWTON_SLACK * had
    }

    /// In violent motion, a speed that is small beside those of the bodies does not matter.
    fn slack(&self) -> f64 {
        NEWTON_SLACK
            * self.guess.x.iter().flat_map(|x| &x[..3]).fold(0.0, |most: f64, x| most.max(x.abs()))
    }
}
