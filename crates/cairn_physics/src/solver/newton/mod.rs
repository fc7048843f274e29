//! Newton's method on the cone complementarity problem of one island.
//!
//! The problem is convex, so it can be solved outright. Each *round* minimises an augmented
//! Lagrangian over the bodies' departure x from their free velocities:
//!
//! ```text
//! ½ xᵀMx + Σᵢ (‖dᵢ‖² − ‖dᵢ − Π(dᵢ)‖²)/2ρ,    dᵢ = γᵢ − ρ(Jᵢv + bᵢ + sᵢ)
//! ```
//!
//! Its gradient is `Mx − JᵀΠ(d)` and its Hessian `M + ρ JᵀΠ′J`, which is as sparse as the island's
//! graph. Then γ becomes Π(d), and the shift s becomes μ‖uₜ‖ on each normal row, which turns the
//! convex relaxation into Coulomb's law (Anitescu and Hart).

mod cholesky;
mod dense;
mod minimise;
mod pattern;
mod problem;
mod slope;

use std::ops::Range;

use cholesky::BlockMatrix;
use dense::Vector;
pub(super) use pattern::Pattern;
use problem::Problem;
use slope::Slope;

use super::movers::MoverState;
use super::system::{Goal, System};
use crate::allowance::Deadline;
use crate::math::Twist;
use crate::tuning::{NEWTON_DEAD_BAND, NEWTON_RECOVERY, NEWTON_ROUNDS};

/// Why a solve has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Failure {
    /// Rounding left the Hessian without a Cholesky factor.
    Indefinite,
    OutOfTime,
}

#[derive(Default)]
pub(super) struct Newton {
    pattern: Pattern,
    problem: Problem,
    hessian: BlockMatrix,
    /// The slope of each block for which `hessian` holds the factor. Empty if it holds none.
    factored: Vec<Slope>,
    h: f32,
    deadline: Deadline,
    /// The factorisations that the whole step may take, and the substeps that have yet to begin.
    allowed: u32,
    substeps_left: u32,

    // By body.
    x: Vec<Vector>,
    step: Vec<Vector>,

    // By row.
    /// Π(d).
    impulses: Vec<f64>,
    /// d, and its value at x = 0.
    trials: Vec<f64>,
    anchors: Vec<f64>,
    /// Jx, and J times the step.
    speeds: Vec<f64>,
    rates: Vec<f64>,

    pub factorisations: u32,
    /// Whether every minimisation of the step reached its tolerance.
    pub converged: bool,
}

impl Newton {
    /// Starts a step.
    pub fn begin(&mut self, pattern: &Pattern, allowed: u32, substeps: u32, deadline: Deadline) {
        self.pattern.clone_from(pattern);
        (self.allowed, self.substeps_left, self.deadline) = (allowed, substeps, deadline);
        (self.factorisations, self.converged) = (0, true);
    }

    /// Starts a substep, from the last one's velocities and impulses.
    pub fn load(&mut self, system: &System, movers: &MoverState, owned: Range<usize>, h: f32) {
        self.problem.load(system, movers, owned, &self.pattern, h);
        self.x.clear();
        self.x.extend(self.problem.bodies.iter().map(|body| {
            let initial = dense::widen(movers.rows[body.row].initial);
            std::array::from_fn(|i| {
                if body.mobility[i] > 0.0 { initial[i] - body.free[i] } else { 0.0 }
            })
        }));
        self.impulses.clear();
        self.impulses
            .extend(self.problem.rows.iter().map(|row| f64::from(system.rows[row.source].impulse)));
        self.factored.clear();
        (self.h, self.substeps_left) = (h, self.substeps_left - 1);
    }

    /// Whether pushing errors out left enough speed behind to be worth a second solve.
    pub fn needs_relaxing(&self, system: &System) -> bool {
        system.blocks.iter().any(|block| {
            let slight = NEWTON_RECOVERY * NEWTON_DEAD_BAND * block.size / self.h;
            system.rows[block.rows.clone()]
                .iter()
                .any(|row| (row.bias[0] - row.bias[1]).abs() > slight)
        })
    }

    /// Solves for `goal`, and writes the impulses to `system`.
    pub fn solve(
        &mut self,
        system: &mut System,
        goal: Goal,
        velocities: &mut [Twist],
    ) -> Result<(), Failure> {
        self.problem.speeds(&self.x, &mut self.speeds);
        let mut settled = true;
        for round in 0..NEWTON_ROUNDS {
            if self.anchor(system, goal) && round > 0 {
                break;
            }
            let reached = self.minimise(round == 0)?;
            // Later rounds only polish, so the first tells whether the result can be trusted.
            settled = reached || round > 0;
            if !reached {
                break;
            }
        }
        self.converged &= settled;

        for (row, &impulse) in self.problem.rows.iter().zip(&self.impulses) {
            system.rows[row.source].impulse = impulse as f32;
        }
        for (body, x) in self.problem.bodies.iter().zip(&self.x) {
            velocities[body.row] = dense::narrow(std::array::from_fn(|i| body.free[i] + x[i]));
        }
        Ok(())
    }

    /// Starts a round from the present impulses and slip. Returns whether that hardly changed it.
    fn anchor(&mut self, system: &System, goal: Goal) -> bool {
        self.anchors.resize(self.problem.rows.len(), 0.0);
        let mut unchanged = true;
        for block in &self.problem.blocks {
            let bias = |i: usize| {
                let (row, source) =
                    (&self.problem.rows[i], &system.rows[self.problem.rows[i].source]);
                row.free_speed
                    + f64::from(source.bias[goal as usize])
                    + f64::from(source.compliance) * self.impulses[i]
            };
            let tangents = block.rows.start + block.cone.normal_rows()..block.rows.end;
            let slip =
                tangents.clone().map(|i| (self.speeds[i] + bias(i)).powi(2)).sum::<f64>().sqrt();
            for i in block.rows.clone() {
                let shift = if i < tangents.start { block.cone.friction() * slip } else { 0.0 };
                let anchor = self.impulses[i] - block.penalty * (bias(i) + shift);
                let moved = (anchor - std::mem::replace(&mut self.anchors[i], anchor)).abs();
                let matters = self.impulses[i] != 0.0 || anchor > block.penalty * self.speeds[i];
                unchanged &= moved <= block.penalty * block.tolerance || !matters;
            }
        }
        unchanged
    }
}
