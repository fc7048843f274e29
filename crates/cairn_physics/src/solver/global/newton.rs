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
//! from the top of a tower to its foot, whatever the masses. D comes from an interior-point
//! rule. What stands or swings takes one factorisation, and an impact about ten.

use super::barrier::{Cone, End};
use super::bound::{MAX_ROWS, Rows};
use super::linear::{BlockMatrix, Pattern};
use super::problem::{Guess, Problem, Source};
use super::stiffness::Stiffness;
use crate::SimdLevel;
use crate::math::Twist;
use crate::solver::dense::{self, Vector};
use crate::solver::model::{Goal, Row, SolverInput, System};

/// The most factorisations in one substep.
const MAX_ITERATIONS: u32 = 80;

/// The share of their energy that an unfinished solve may add to the bodies.
const ENERGY_SLACK: f64 = 1e-3;

/// Why a solve has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    /// Rounding left the matrix without a Cholesky factor.
    Indefinite,
    /// The work ran out while the guess still had more energy than the bodies came with.
    Unsettled,
}

#[derive(Default)]
pub(crate) struct Newton {
    pub(super) level: SimdLevel,
    pub(super) problem: Problem,
    /// The factorisations that the whole step may take, and the substeps that have yet to begin.
    allowed: u32,
    substeps_left: u32,
    /// The count of factorisations at which the budget stops the step.
    pub deadline: u32,
    /// Whether that has kept it from anything.
    pub was_cut: bool,
    /// The count of factorisations at which this substep must stop.
    limit: u32,

    /// The present guess, and the last one that was a solution.
    pub(super) guess: Guess,
    pub(super) fallback: Guess,
    /// D for each block, and the factor that was made from them.
    pub(super) stiffnesses: Vec<Stiffness>,
    pub(super) hessian: BlockMatrix,
    /// What a step would add to each row's impulse if no body moved, and working memory for that.
    pub(super) offsets: Vec<f64>,
    pub(super) block_speeds: Vec<Rows>,
    /// The step: Δx, Δγ and JΔx.
    pub(super) step: Guess,
    pub(super) ends: Vec<End>,
    pub(super) cones: Vec<Cone>,

    pub factorisations: u32,
    /// Whether the last solve reached its tolerance, and whether every one of the step did.
    pub settled: bool,
    pub converged: bool,
    /// The most that a solution of the convex problem has lifted its contacts, in sizes.
    pub dilation: f32,
    /// Whether a push has been cut short.
    pub is_jammed: bool,
    /// The residual after each iteration of the step, if accuracy is measured.
    pub residuals: Option<Vec<f32>>,
}

impl Newton {
    /// Starts a step that may take this many factorisations.
    pub fn begin(&mut self, input: &SolverInput, allowed: u32, substeps: u32) {
        (self.is_jammed, self.dilation) = (false, 0.0);
        self.level = input.settings.max_simd_level;
        self.residuals = input.settings.measure_accuracy.then(Vec::new);
        (self.allowed, self.substeps_left, self.deadline) = (allowed, substeps, u32::MAX);
        (self.factorisations, self.converged, self.was_cut) = (0, true, false);
    }

    /// Starts a substep, which may take an even share of the factorisations that are left.
    pub fn next_substep(&mut self) {
        let share = self.allowed.saturating_sub(self.factorisations) / self.substeps_left;
        (self.limit, self.substeps_left) =
            (self.factorisations + share.min(MAX_ITERATIONS), self.substeps_left - 1);
    }

    /// Whether this substep has this many factorisations left.
    pub fn can_afford(&mut self, factorisations: u32) -> bool {
        let total = self.factorisations + factorisations;
        self.was_cut |= total <= self.limit && total > self.deadline;
        total <= self.limit.min(self.deadline)
    }

    /// Solves one substep with its errors pushed out, from the last one's velocities and impulses.
    pub fn solve(&mut self, source: Source, pattern: &Pattern) -> Result<(), Failure> {
        self.problem.load(source, (&pattern.order, &pattern.places), Goal::Push);
        let Guess { x, impulses, speeds } = &mut self.guess;
        let bodies = self.problem.bodies.iter();
        x.clear();
        x.extend(bodies.map(|body| body.departure(source.bodies.rows[body.row].initial)));
        impulses.clear();
        impulses.extend(source.system.rows.iter().map(|row| f64::from(row.impulse)));
        self.problem.speeds(x, speeds);
        self.offsets.resize(impulses.len(), 0.0);

        self.settled = self.iterate(pattern)?;
        self.converged &= self.settled;
        self.dilation = self.dilation.max(self.problem.dilation(&self.guess));
        if !self.settled && self.adds_energy() {
            return Err(Failure::Unsettled);
        }
        let mut numbers = self.guess.x.as_flattened().iter().chain(&self.guess.impulses);
        if numbers.all(|x| x.is_finite()) { Ok(()) } else { Err(Failure::Indefinite) }
    }

    /// Writes the velocities by which the bodies move: the solution, with the shallow errors mended.
    pub fn write_corrected_velocities(
        &mut self,
        system: &System,
        pattern: &Pattern,
        velocities: &mut [Twist],
    ) {
        self.find_step_for_bias(system, pattern, |row| row.correction);
        let share = self.problem.trusted_share(system, &self.guess, &self.step);
        self.write_after_step(share, velocities);
        if system.has_push() {
            self.find_step_for_bias(system, pattern, |row| -row.push());
            let excess = 1.0 - self.problem.trusted_push(system, &self.step);
            self.is_jammed |= excess > 0.0;
            self.problem.add_velocities(&self.step, excess, velocities);
        }
    }

    /// The share of the impulses that is a load to remember.
    pub fn lasting_share(&self) -> f32 {
        self.problem.lasting_share(&self.guess)
    }

    /// Writes the velocities that the bodies keep: the solution, without its push.
    pub fn write_relaxed_velocities(
        &mut self,
        system: &System,
        pattern: &Pattern,
        velocities: &mut [Twist],
    ) {
        match system.has_push() {
            true => {
                self.find_step_for_bias(system, pattern, |row| -row.push());
                self.write_after_step(1.0, velocities);
            }
            false => self.problem.write_velocities(&self.guess, velocities),
        }
        if system.has_locks() {
            self.remove_self_stress(pattern);
        }
    }

    /// Finds the answer to a change in each row's bias: one linear step, with the same contacts holding.
    /// Where redundant rows disagree that is a least-squares fit, whose impulses mean nothing.
    fn find_step_for_bias(&mut self, system: &System, pattern: &Pattern, change: fn(&Row) -> f32) {
        for (block, stiffness) in self.problem.blocks.iter().zip(&self.stiffnesses) {
            let mut changes = [0.0; MAX_ROWS];
            for (entry, row) in changes.iter_mut().zip(&system.rows[block.rows.clone()]) {
                *entry = change(row).into();
            }
            for (i, change) in block.rows.clone().zip(stiffness.apply(&changes)) {
                self.offsets[i] = -change;
            }
        }
        self.find_step(pattern);
    }

    fn write_after_step(&mut self, share: f64, velocities: &mut [Twist]) {
        for (step, x) in self.step.x.iter_mut().zip(&self.guess.x) {
            *step = dense::scale(step, share);
            dense::add_scaled(step, x, 1.0);
        }
        self.problem.write_velocities(&self.step, velocities);
    }

    /// Finds the least impulses of the locks that make `Jᵀγ = Mx`. Redundant locks can hold any stress among themselves,
    /// and in motion each iteration adds to that.
    fn remove_self_stress(&mut self, pattern: &Pattern) {
        for block in self.problem.blocks.iter().filter(|block| block.bound.is_free()) {
            self.guess.impulses[block.rows.clone()].fill(0.0);
        }
        // The penalty makes each step a little short.
        for _ in 0..2 {
            self.offsets.fill(0.0);
            self.find_step(pattern);
            self.guess
                .impulses
                .iter_mut()
                .zip(&self.step.impulses)
                .for_each(|(impulse, change)| *impulse += change);
        }
    }

    pub fn write_impulses(&mut self, system: &mut System) {
        self.problem.write_impulses(&mut self.guess.impulses, system);
    }

    fn adds_energy(&self) -> bool {
        let (mut gained, mut had) = (0.0, 0.0);
        for (body, x) in self.problem.bodies.iter().zip(&self.guess.x) {
            let momentum: Vector = dense::apply(&body.mass, &body.free);
            gained += 2.0 * dense::dot(x, &momentum) + dense::dot(x, &dense::apply(&body.mass, x));
            had += dense::dot(&body.free, &momentum);
        }
        gained > ENERGY_SLACK * had
    }
}
