//! Newton's method on the cone complementarity problem of one island: its state and entry points.
//!
//! The unknowns are the bodies' velocity changes x from their *free velocities*, which they would
//! have without constraints, and the impulses γ. M is the mass matrix, and J the Jacobian. Around
//! any iterate, each constraint is a linear law `γ = γ₀ − D·JΔx` with the stiffness D, and the
//! balance of momentum, `Mx = Jᵀγ`, becomes
//!
//! ```text
//! (M + JᵀDJ) Δx = Jᵀγ₀ − Mx
//! ```
//!
//! That matrix is as sparse as the island's graph, and one Cholesky factorisation carries a load
//! from the top of a tower to its foot, whatever the masses. D comes from the interior-point method
//! in [`interior`](super::interior). An island that rests or swings takes one factorisation, and an
//! impact about ten.
//!
//! A *block* is a group of rows whose impulses share one feasible set, such as those of a contact.
//! Deep errors of position get a *push-out*, which is a bias in the solve. *Shallow* errors are
//! corrected after it, by least squares.
//!
//! Refinement runs this solver. Besides its own memory, it writes only the velocities and the rows'
//! impulses that its `write_` methods are handed.

use super::barrier::{ConeBarrier, IntervalBarrier};
use super::bounds::{MAX_ROWS, RowValues};
use super::linear::{BlockMatrix, Pattern};
use super::problem::{Iterate, Problem, ProblemSource};
use super::stiffness::InverseStiffness;
use crate::SimdLevel;
use crate::math::Twist;
use crate::solver::dense::{self, Vector};
use crate::solver::model::{Goal, Row, SolverInput, System};

/// The most factorisations in one substep.
const MAX_ITERATIONS: u32 = 80;

/// The share of their kinetic energy that an unconverged solve may add to the bodies.
const MAX_ENERGY_GAIN: f64 = 1e-3;
/// The linear solves that remove self-stress: impulses of redundant rows that cancel each other.
/// The cap on a row's stiffness makes each fall a little short.
const SELF_STRESS_STEPS: usize = 2;

/// Why a solve has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    /// Rounding left the matrix without a Cholesky factor, or the result is not finite.
    Indefinite,
    /// The iterations ran out while the iterate had more energy than the free velocities.
    NotConverged,
}

/// The solver and its working memory. A step calls [`begin`](Self::begin). Each substep then calls
/// [`next_substep`](Self::next_substep) and [`solve`](Self::solve), and writes the results.
#[derive(Default)]
pub(crate) struct Newton {
    pub(super) simd_level: SimdLevel,
    pub(super) problem: Problem,
    /// The factorisations that the whole step may take.
    step_limit: u32,
    /// The substeps that have yet to begin.
    substeps_left: u32,
    /// The count of factorisations at which the time budget stops the step. `begin` sets it to
    /// `u32::MAX`, for no limit.
    pub budget_limit: u32,
    /// Whether `budget_limit` has denied a factorisation that the substep could otherwise take.
    pub hit_budget_limit: bool,
    /// The count of factorisations at which this substep must stop.
    substep_limit: u32,

    /// The current iterate.
    pub(super) iterate: Iterate,
    /// The last iterate that was a solution, while another is sought with more contacts sliding.
    pub(super) last_solution: Iterate,
    /// For each block, the Cholesky factor of D⁻¹, through which D is applied.
    pub(super) stiffnesses: Vec<InverseStiffness>,
    /// `M + JᵀDJ`, and then its Cholesky factor.
    pub(super) hessian: BlockMatrix,
    /// δ: what a step would add to each row's impulse if no body moved.
    pub(super) impulse_offsets: Vec<f64>,
    /// Working memory for δ: each block's speeds, less the targets of its barriers.
    pub(super) block_speeds: Vec<RowValues>,
    /// The step: Δx, Δγ and JΔx.
    pub(super) step: Iterate,
    pub(super) interval_barriers: Vec<IntervalBarrier>,
    pub(super) cone_barriers: Vec<ConeBarrier>,

    /// The factorisations so far in this step.
    pub factorisations: u32,
    /// Whether the last solve reached its tolerance.
    pub last_solve_converged: bool,
    /// Whether every solve of the step reached its tolerance.
    pub converged: bool,
    /// The convex relaxation of friction lifts sliding contacts apart. This is the greatest such
    /// lift in any substep of the step, as a share of the width of the thinner shape.
    pub dilation: f32,
    /// Whether a push-out has been shortened in this step, as happens in a wedge, between nearly
    /// opposite normals.
    pub push_was_limited: bool,
    /// The residual after each iteration of the step in m/s, if accuracy is measured.
    pub residuals: Option<Vec<f32>>,
}

impl Newton {
    /// Starts a step of this many `substeps`, which may take `step_limit` factorisations in all.
    pub fn begin(&mut self, input: &SolverInput, step_limit: u32, substeps: u32) {
        (self.push_was_limited, self.dilation) = (false, 0.0);
        self.simd_level = input.settings.max_simd_level;
        self.residuals = input.settings.measure_accuracy.then(Vec::new);
        (self.step_limit, self.substeps_left, self.budget_limit) = (step_limit, substeps, u32::MAX);
        (self.factorisations, self.converged, self.hit_budget_limit) = (0, true, false);
    }

    /// Starts a substep, which may take an even share of the factorisations that are left.
    pub fn next_substep(&mut self) {
        let share = self.step_limit.saturating_sub(self.factorisations) / self.substeps_left;
        (self.substep_limit, self.substeps_left) =
            (self.factorisations + share.min(MAX_ITERATIONS), self.substeps_left - 1);
    }

    /// Whether this substep has this many factorisations left. Sets `hit_budget_limit` if only the
    /// budget denies them.
    pub fn can_afford(&mut self, factorisations: u32) -> bool {
        let total = self.factorisations + factorisations;
        self.hit_budget_limit |= total <= self.substep_limit && total > self.budget_limit;
        total <= self.substep_limit.min(self.budget_limit)
    }

    /// Solves one substep with its errors pushed out, from the last substep's velocities and
    /// impulses.
    pub fn solve(&mut self, source: ProblemSource, pattern: &Pattern) -> Result<(), Failure> {
        self.problem.load(source, &pattern.order, &pattern.inverse_order, Goal::Push);
        let Iterate { x, impulses, speeds } = &mut self.iterate;
        let bodies = self.problem.bodies.iter();
        x.clear();
        x.extend(bodies.map(|body| {
            body.velocity_change(source.bodies.entries[body.body_index].substep_start_velocity)
        }));
        impulses.clear();
        impulses.extend(source.system.rows.iter().map(|row| f64::from(row.impulse)));
        self.problem.multiply_jacobian(x, speeds);
        self.impulse_offsets.resize(impulses.len(), 0.0);

        self.last_solve_converged = self.solve_loaded_problem(pattern)?;
        self.converged &= self.last_solve_converged;
        self.dilation = self.dilation.max(self.problem.dilation(&self.iterate));
        if !self.last_solve_converged && self.adds_energy(source.system) {
            return Err(Failure::NotConverged);
        }
        let mut numbers = self.iterate.x.as_flattened().iter().chain(&self.iterate.impulses);
        if numbers.all(|x| x.is_finite()) { Ok(()) } else { Err(Failure::Indefinite) }
    }

    /// Writes the velocities that move the bodies: the solution, plus the correction of shallow
    /// errors, less any part of the push-out that cannot be trusted.
    pub fn write_corrected_velocities(
        &mut self,
        system: &System,
        pattern: &Pattern,
        velocities: &mut [Twist],
    ) {
        self.find_step_for_bias(system, pattern, |row| row.correction);
        let step_length = self.problem.correction_step_length(system, &self.iterate, &self.step);
        self.write_after_step(step_length, velocities);
        if system.has_push() {
            self.find_step_for_bias(system, pattern, |row| -row.push_bias());
            let excess = 1.0 - self.problem.push_step_length(system, &self.step);
            self.push_was_limited |= excess > 0.0;
            self.problem.add_velocities(&self.step, excess, velocities);
        }
    }

    /// The share of the impulses that the applied loads account for, and that constraints may keep
    /// as lasting loads.
    pub fn applied_load_share(&self) -> f32 {
        self.problem.applied_load_share(&self.iterate)
    }

    /// Writes the velocities that the bodies keep: the solution, without its push-out.
    pub fn write_relaxed_velocities(
        &mut self,
        system: &System,
        pattern: &Pattern,
        velocities: &mut [Twist],
    ) {
        match system.has_push() {
            true => {
                self.find_step_for_bias(system, pattern, |row| -row.push_bias());
                self.write_after_step(1.0, velocities);
            }
            false => self.problem.write_velocities(&self.iterate, velocities),
        }
        if system.has_locks() {
            self.remove_self_stress(pattern);
        }
    }

    /// Sets `step` to the response to a `change` b of each row's bias: one linear solve with
    /// `δ = −Db`, in which the same contacts hold. Where redundant rows disagree that is a
    /// least-squares fit, whose impulses mean nothing.
    fn find_step_for_bias(&mut self, system: &System, pattern: &Pattern, change: fn(&Row) -> f32) {
        for (block, stiffness) in self.problem.blocks.iter().zip(&self.stiffnesses) {
            let mut changes = [0.0; MAX_ROWS];
            for (entry, row) in changes.iter_mut().zip(&system.rows[block.rows.clone()]) {
                *entry = change(row).into();
            }
            for (i, change) in block.rows.clone().zip(stiffness.apply(&changes)) {
                self.impulse_offsets[i] = -change;
            }
        }
        self.find_step(pattern);
    }

    /// Writes the velocities at `x + step_length·Δx`, and overwrites `step` in doing so.
    fn write_after_step(&mut self, step_length: f64, velocities: &mut [Twist]) {
        for (step, x) in self.step.x.iter_mut().zip(&self.iterate.x) {
            *step = dense::scale(step, step_length);
            dense::add_scaled(step, x, 1.0);
        }
        self.problem.write_velocities(&self.step, velocities);
    }

    /// Finds the least impulses of the locks (equality rows) that make `Jᵀγ = Mx`. Redundant locks
    /// can hold any stress among themselves, and in motion each iteration adds to that stress.
    fn remove_self_stress(&mut self, pattern: &Pattern) {
        for block in self.problem.blocks.iter().filter(|block| block.bounds.is_unbounded()) {
            self.iterate.impulses[block.rows.clone()].fill(0.0);
        }
        for _ in 0..SELF_STRESS_STEPS {
            self.impulse_offsets.fill(0.0);
            self.find_step(pattern);
            self.iterate
                .impulses
                .iter_mut()
                .zip(&self.step.impulses)
                .for_each(|(impulse, change)| *impulse += change);
        }
    }

    /// Copies the solution's impulses to the system's rows.
    pub fn write_impulses(&mut self, system: &mut System) {
        self.problem.write_impulses(&mut self.iterate.impulses, system);
    }

    /// The work W that the iterate's motors and springs do in the substep. They are the bounded rows
    /// whose bias drives them the way that they push.
    fn driven_work(&self, system: &System) -> f64 {
        let bounded = self.problem.blocks.iter().filter(|block| !block.bounds.is_unbounded());
        let work = |index: usize| {
            let (row, impulse) = (&system.rows[index], self.iterate.impulses[index]);
            let bias = f64::from(row.bias[Goal::Relax as usize]);
            let speed = self.problem.rows[index].bias + self.iterate.speeds[index]
                - bias
                - f64::from(row.push_bias());
            if impulse * bias < 0.0 { (impulse * speed).max(0.0) } else { 0.0 }
        };
        bounded.flat_map(|block| block.rows.clone()).map(work).sum()
    }

    /// Whether the iterate adds more than [`MAX_ENERGY_GAIN`] to the kinetic energy of the free
    /// velocities v, beyond the driven work W: `2xᵀMv + xᵀMx − 2W > MAX_ENERGY_GAIN·vᵀMv`.
    fn adds_energy(&self, system: &System) -> bool {
        let (mut gained, mut initial) = (-2.0 * self.driven_work(system), 0.0);
        for (body, x) in self.problem.bodies.iter().zip(&self.iterate.x) {
            let momentum: Vector = dense::transpose_mul(&body.mass, &body.free_velocity);
            gained += 2.0 * dense::dot(x, &momentum)
                + dense::dot(x, &dense::transpose_mul(&body.mass, x));
            initial += dense::dot(&body.free_velocity, &momentum);
        }
        gained > MAX_ENERGY_GAIN * initial
    }
}
