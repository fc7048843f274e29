//! A primal-dual interior-point method with Mehrotra's predictor-corrector rule and a warm start.
//! `Newton::solve` runs it to find the impulses of one island in one substep.
//!
//! The complementarity condition of every bound on an impulse is relaxed from `s ∘ z = 0` to
//! `s ∘ z = τ`, for the slack s and its dual z, which is a speed, and τ is driven to zero. The
//! points that satisfy this form the *central path*, and a *barrier* holds the s and z of one
//! bound. There is no active set: no contact is ever declared open or closed.
//!
//! A contact that sticks is *convex*: it keeps to the second-order cone `‖γₜ‖ ≤ μΣγₙ`, for its
//! friction impulse γₜ, normal impulses γₙ and friction coefficient μ. That cone would *lift* a
//! contact that slides: it would part the surfaces at μ times the sliding speed. So the friction
//! bound μΣγₙ of a sliding contact *lags*: it is taken from the previous iteration. Either way the
//! Newton matrix `M + JᵀDJ` is symmetric, and the iterates converge to Coulomb's law.
//!
//! A *block* is a group of rows whose impulses share one feasible set, such as those of a contact.
//! γ is the impulses, u the speeds of the rows, and x the changes of the bodies' velocities. M is
//! the mass matrix, J the Jacobian, and D a block's stiffness: its impulse for each unit of speed.
//!
//! These methods write only the solver's own memory: its iterates, barriers, matrices and counters,
//! and each block's `is_convex` and `bounds`. They change no body or contact of the scene.

use super::barrier::{Barrier, ConeBarrier, IntervalBarrier, tangent};
use super::bounds::MAX_ROWS;
use super::linear::Pattern;
use super::newton::{Failure, Newton};
use super::problem::{Block, Body, linear_norm};
use super::stiffness::InverseStiffness;
use crate::solver::dense::{self, Vector};

/// τ starts at this share of the energy in the warm start's error.
const INITIAL_BARRIER: f64 = 0.1;

/// The share of the warm start's momentum residual `Jᵀγ − Mx` that a solution may still have.
const MAX_MOMENTUM_RESIDUAL: f64 = 0.02;

/// How much of the way to the nearest bound a step may go.
const FRACTION_TO_BOUNDARY: f64 = 0.99;

/// Lagging bounds are given up after this many iterations that do not halve τ. Among redundant
/// contacts such bounds can cycle. In a wedge, between nearly opposite normals, friction and load
/// raise each other without end.
const MAX_STALLED_ITERATIONS: u32 = 10;

/// An unconverged iterate under Coulomb's law is kept if its residual is under this share of the
/// last solution's residual, which is the speed at which that solution lifts its sliding contacts.
const ACCEPTABLE_RESIDUAL_RATIO: f32 = 0.02;

/// A bound beyond this many times the scale of its row's impulse cannot be reached, and gets no
/// barrier.
const UNREACHABLE_BOUND_RATIO: f64 = 1e6;
/// The least centring parameter σ: the corrector aims at no less than this share of τ.
const MIN_CENTRING: f64 = 0.01;
/// A warm start is dropped if its momentum residual is over this many times the residual of zero
/// impulses.
const MAX_WARM_RESIDUAL_RATIO: f64 = 2.0;
/// A friction impulse starts at least this share of its cone's radius inside the cone.
const MIN_CONE_SLACK: f64 = 1e-6;
/// The floor on one over the longest step length, for a step that reaches no bound.
const MIN_INVERSE_STEP: f64 = 1e-9;

/// Evaluates an expression for every barrier, of either kind.
macro_rules! each_barrier {
    ($newton:ident, $barrier:ident => $body:expr) => {
        $newton.interval_barriers.iter_mut().for_each(|$barrier| $body);
        $newton.cone_barriers.iter_mut().for_each(|$barrier| $body);
    };
}

impl Newton {
    /// Iterates from the warm start. Returns whether a solution was found within the substep's
    /// allowance of factorisations. If not, the iterate is still inside its bounds.
    ///
    /// Contacts start convex unless they were sliding. If convex contacts slide in a solution,
    /// they get lagging bounds, and the problem is solved again from that solution. If the new
    /// solve fails, the earlier solution stands: it lifts those contacts a little, and adds no
    /// energy.
    pub(super) fn solve_loaded_problem(&mut self, pattern: &Pattern) -> Result<bool, Failure> {
        self.problem.blocks.iter_mut().for_each(|block| block.is_convex = true);
        let mut lagging = self.lag_sliding_contacts();
        let mut solved = false;
        while self
            .follow_central_path(pattern, if lagging { MAX_STALLED_ITERATIONS } else { u32::MAX })?
        {
            if !(self.lag_sliding_contacts() && self.can_afford(1)) {
                return Ok(true);
            }
            self.last_solution.copy_from(&self.iterate);
            (solved, lagging) = (true, true);
        }
        if solved {
            self.problem.blocks.iter_mut().for_each(|block| block.is_convex = false);
            if self.problem.residual(&self.iterate)
                > ACCEPTABLE_RESIDUAL_RATIO * self.problem.residual(&self.last_solution)
            {
                self.iterate.copy_from(&self.last_solution);
            }
            return Ok(true);
        }
        self.problem.blocks.iter_mut().for_each(|block| block.is_convex = true);
        if lagging && self.can_afford(1) {
            self.follow_central_path(pattern, u32::MAX)
        } else {
            Ok(false)
        }
    }

    /// Gives a lagging bound to every convex contact that slides. Returns whether there was any.
    fn lag_sliding_contacts(&mut self) -> bool {
        let mut found = false;
        for index in 0..self.problem.blocks.len() {
            let block = &self.problem.blocks[index];
            if block.is_convex && self.problem.is_sliding(&self.iterate, block) {
                (self.problem.blocks[index].is_convex, found) = (false, true);
            }
        }
        found
    }

    /// Follows the central path from the current iterate, until `max_stalled` successive iterations
    /// have not halved τ, or the factorisations run out. Returns whether that led to a solution.
    fn follow_central_path(
        &mut self,
        pattern: &Pattern,
        max_stalled: u32,
    ) -> Result<bool, Failure> {
        self.centre_warm_start();
        // `residual` is the share of the warm start's momentum residual that is left.
        let (mut residual, mut tau_to_beat, mut stalled) = (1.0, f64::INFINITY, 0);
        while stalled < max_stalled {
            self.update_cones();
            self.linearise();
            self.factor(pattern)?;

            // The predictor aims at τ = 0. It shows how far τ can fall, and how the path curves.
            let mut max_step = self.find_search_direction(pattern);
            let tau = self.tau_after(0.0);
            (tau_to_beat, stalled) =
                if tau < tau_to_beat { (0.5 * tau, 0) } else { (tau_to_beat, stalled + 1) };
            if tau > 0.0 {
                // The corrector aims at στ, with the centring parameter σ = (τ_predicted/τ)³.
                let step_length = max_step.min(1.0);
                let target =
                    tau * (self.tau_after(step_length) / tau).powi(3).clamp(MIN_CENTRING, 1.0);
                each_barrier!(self, barrier => barrier.set_corrector_target(target, step_length));
                max_step = self.find_search_direction(pattern);
            }
            let step_length = (FRACTION_TO_BOUNDARY * max_step).min(1.0);
            each_barrier!(self, barrier => barrier.advance(step_length));
            self.advance(step_length);

            residual *= 1.0 - step_length;
            let solved = residual < MAX_MOMENTUM_RESIDUAL
                && self.problem.is_complementary(&self.iterate, |block| block.tolerance);
            if let Some(residuals) = &mut self.residuals {
                residuals.push(self.problem.residual(&self.iterate));
            }
            if solved && step_length > FRACTION_TO_BOUNDARY - MAX_MOMENTUM_RESIDUAL {
                // The Newton step stopped just short of its full length. The velocities take the
                // remainder, which they would otherwise lose in every substep.
                self.advance_bodies(1.0 - step_length);
            }
            if solved || !self.can_afford(1) {
                return Ok(solved);
            }
        }
        Ok(false)
    }

    /// Moves the iterate onto the central path, at the τ that its distance from a solution calls
    /// for. A good warm start is hardly moved, and a useless one is dropped.
    fn centre_warm_start(&mut self) {
        self.problem.project_impulses(&mut self.iterate.impulses);
        let mut residual = self.momentum_residual_norm();
        let momentum =
            |(body, x): (&Body, &Vector)| linear_norm(&dense::transpose_mul(&body.mass, x));
        let cold_residual: f64 =
            self.problem.bodies.iter().zip(&self.iterate.x).map(momentum).sum();
        if residual > MAX_WARM_RESIDUAL_RATIO * cold_residual {
            self.iterate.impulses.fill(0.0);
            residual = cold_residual;
        }
        let mut tau = residual * residual / self.problem.mass;
        for block in &self.problem.blocks {
            let error = self.problem.natural_residual(&self.iterate, block, block.island_mass)
                / block.island_mass;
            tau = tau.max(block.island_mass * error.max(block.tolerance).powi(2));
        }
        tau *= INITIAL_BARRIER;

        self.interval_barriers.clear();
        self.cone_barriers.clear();
        (0..self.problem.blocks.len()).for_each(|block| self.centre_block(block, tau));
    }

    /// The sum over the bodies of the linear part of `‖Jᵀγ − Mx‖`: the momentum that the impulses
    /// do not account for. Overwrites `step` and the impulse offsets.
    fn momentum_residual_norm(&mut self) -> f64 {
        self.impulse_offsets.fill(0.0);
        self.assemble_right_hand_side();
        self.step.x.iter().map(linear_norm).sum()
    }

    /// Moves one block's impulses strictly inside their bounds, by a smoothed projection of
    /// `γ − m·u` with the island's mass m, and makes the block's barriers at `tau`.
    fn centre_block(&mut self, index: usize, tau: f64) {
        let block = &self.problem.blocks[index];
        let (bounds, momentum) = (block.bounds, (tau * block.island_mass).sqrt());
        // max(0, x) with its corner rounded, in a form that keeps its digits for x < 0.
        let smooth_ramp = |x: f64| {
            let outer = 0.5 * (x.abs() + (x * x + 4.0 * momentum * momentum).sqrt());
            if x > 0.0 { outer } else { momentum * momentum / outer }
        };
        // The slacks at both ends of an interval.
        let interval_slacks = |min: f64, x: f64, max: f64| {
            let slacks = [smooth_ramp(x - min), smooth_ramp(max - x)];
            slacks.map(|slack| slack * (max - min) / (slacks[0] + slacks[1]))
        };
        let mut trials = [0.0; MAX_ROWS];
        for (trial, row) in trials.iter_mut().zip(block.rows.clone()) {
            *trial = self.iterate.impulses[row]
                - block.island_mass * self.problem.row_speed(&self.iterate, row);
        }

        let impulses = &mut self.iterate.impulses[block.rows.clone()];
        for (i, &trial) in
            trials[..bounds.interval_rows].iter().enumerate().filter(|_| bounds.min < bounds.max)
        {
            let far = UNREACHABLE_BOUND_RATIO * (momentum + trial.abs());
            let slacks = match [bounds.min > -far, bounds.max < far] {
                [false, false] => continue,
                [true, false] => [Some(smooth_ramp(trial - bounds.min)), None],
                [false, true] => [None, Some(smooth_ramp(bounds.max - trial))],
                [true, true] => interval_slacks(bounds.min, trial, bounds.max).map(Some),
            };
            impulses[i] =
                slacks[0].map_or(bounds.max - slacks[1].unwrap_or(0.0), |slack| bounds.min + slack);
            for (sign, slack) in [1.0, -1.0].into_iter().zip(slacks) {
                self.interval_barriers
                    .extend(slack.map(|slack| IntervalBarrier::new([index, i], sign, slack, tau)));
            }
        }
        let radius = block.bounds_for(impulses).radius;
        if radius > 0.0 {
            let trial = tangent(&trials[bounds.interval_rows..block.rows.len()]);
            let slack =
                interval_slacks(-radius, trial.length(), radius)[1].max(MIN_CONE_SLACK * radius);
            self.cone_barriers.push(ConeBarrier::new(
                index,
                block.friction.filter(|_| block.is_convex).unwrap_or(0.0),
                radius,
                trial.normalize_or_zero() * (radius - slack),
                tau,
            ));
        }
    }

    /// Gives each cone the radius that its normal impulses allow.
    fn update_cones(&mut self) {
        for cone in &mut self.cone_barriers {
            let block = &mut self.problem.blocks[cone.block()];
            let impulses = &mut self.iterate.impulses[block.rows.clone()];
            block.bounds = block.bounds_for(impulses);
            cone.set_radius(block.bounds.radius);
            let tangents = impulses[block.bounds.interval_rows..].iter_mut();
            tangents.zip(cone.tangent().to_array()).for_each(|(impulse, value)| *impulse = value);
        }
    }

    /// Finds each block's `D⁻¹ = 1/ρ + compliance + ΣW⁻²`, summed over its barriers, and factors
    /// D⁻¹. W is a barrier's Nesterov-Todd scaling. `stiffnesses` holds the result, not D. The
    /// penalty ρ caps D, so that redundant rows cannot make the Newton matrix singular.
    fn linearise(&mut self) {
        let (blocks, rows) = (&self.problem.blocks, &self.problem.rows);
        self.stiffnesses.clear();
        self.stiffnesses.extend(blocks.iter().map(|block: &Block| {
            let mut stiffness =
                InverseStiffness { dimension: block.rows.len(), ..InverseStiffness::default() };
            for i in (0..stiffness.dimension).filter(|&i| block.bounds.has_room(i)) {
                stiffness.lower[i][i] =
                    block.penalty.recip() + rows[block.rows.start + i].compliance;
            }
            stiffness
        }));
        each_barrier!(self, barrier => {
            barrier.linearise(&blocks[barrier.block()], &mut self.stiffnesses[barrier.block()])
        });
        self.stiffnesses.iter_mut().for_each(InverseStiffness::factor);
    }

    /// Finds the Newton step to the barriers' target speeds, from the impulse offsets
    /// `δ = −D(u − target)`: what the step would add to the impulses if no body moved. Returns the
    /// step length at which the first bound would be reached.
    fn find_search_direction(&mut self, pattern: &Pattern) -> f64 {
        let (blocks, speeds) = (&self.problem.blocks, &mut self.block_speeds);
        speeds.clear();
        speeds.resize(blocks.len(), [0.0; MAX_ROWS]);
        each_barrier!(self, barrier => {
            barrier.subtract_target(&blocks[barrier.block()], &mut speeds[barrier.block()])
        });
        for ((block, stiffness), speeds) in blocks.iter().zip(&self.stiffnesses).zip(speeds) {
            for (speed, row) in speeds.iter_mut().zip(block.rows.clone()) {
                *speed += self.problem.row_speed(&self.iterate, row);
            }
            for (row, change) in block.rows.clone().zip(stiffness.apply(speeds)) {
                self.impulse_offsets[row] = -change;
            }
        }
        self.find_step(pattern);

        let mut inverse_max_step = MIN_INVERSE_STEP;
        each_barrier!(self, barrier => {
            let block = &self.problem.blocks[barrier.block()];
            let change = &self.step.impulses[block.rows.clone()];
            inverse_max_step = inverse_max_step.max(barrier.set_step(block, change));
        });
        inverse_max_step.recip()
    }

    /// τ, as the mean of s·z after a step of this length.
    fn tau_after(&self, step_length: f64) -> f64 {
        let products = self
            .interval_barriers
            .iter()
            .map(|barrier| barrier.complementarity(step_length))
            .chain(self.cone_barriers.iter().map(|cone| cone.complementarity(step_length)));
        products.sum::<f64>()
            / (self.interval_barriers.len() + self.cone_barriers.len()).max(1) as f64
    }
}
