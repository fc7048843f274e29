//! The projected Gauss-Seidel or Jacobi sweep of which every method is a variation: equation (21)
//! of Anitescu and Tasora. [`Iteration`] drives a [`Sweeper`], which reads the [`Problem`] and
//! writes only its own impulses and state.
//!
//! A *block* is the rows of one cone, such as the three of a contact point. A sweep visits each
//! block once, and moves its impulses γ towards `Π(γ − ωηu)`. Π projects on the block's cone, u =
//! Wγ + q are its velocities, η is its step length, and ω is the over-relaxation factor. W is the
//! Delassus matrix, and q the velocities without any impulse. The *objective* is `½γᵀWγ + qᵀγ`. uₙ
//! is a contact's normal velocity, μ its friction coefficient, and σ its *slip*, the speed of
//! sliding.

use crate::block::{Block, Steps, blocks};
use crate::cone::norm;
use crate::section::Section;
use crate::{Iteration, Order, Problem, Progress, Solution};

/// A rise of the objective counts as rounding unless it exceeds this share of the summed magnitudes
/// of the objective's terms.
const MIN_RELATIVE_RISE: f64 = 1e-13;

/// How a visit treats a contact's speed of sliding, σ.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SlipMode {
    /// The visit ignores σ. This is Anitescu's convex relaxation, in which a sliding contact opens.
    Ignored,
    /// The visit adds μσ to uₙ, which keeps a sliding contact closed: Coulomb's law.
    Current,
    /// The visit adds μσ to uₙ, with σ from the last [`Sweeper::record_slips`]. This is the first
    /// problem, P₁, in a round of Anitescu and Hart's methods LCP1 and LCP2.
    Lagged,
    /// The visit keeps the slip within σ as last recorded, by whatever friction that takes. This is
    /// the second problem, P₂, in a round of LCP2.
    Bounded,
}

/// An iteration in progress on one problem.
pub(crate) struct Sweeper<'a> {
    /// The settings. Their ω is halved whenever a sweep is undone.
    iteration: Iteration,
    problem: &'a Problem,
    /// The cross-section of each contact point's cone: a circle or a polygon.
    section: Section,
    blocks: Vec<Block>,
    /// The number of consecutive cones that see each other's changes within a sweep.
    group_size: usize,
    impulses: Vec<f64>,
    /// The vector from which the velocities are read: the change that γ makes to the bodies'
    /// velocities, or γ itself where only W is known. See [`Problem::writes`].
    state: Vec<f64>,
    /// The number of sweeps so far.
    sweeps: usize,
}

impl<'a> Sweeper<'a> {
    pub fn new(iteration: Iteration, problem: &'a Problem, impulses: Vec<f64>) -> Self {
        let group_size = match iteration.order {
            Order::Forward | Order::Symmetric => usize::MAX,
            Order::Jacobi => 1,
            Order::BlockJacobi(cones) => cones.get(),
        };
        let (section, state) = (Section::new(iteration.facets), problem.state(&impulses));
        let blocks = blocks(problem, &iteration, group_size);
        Self { iteration, problem, section, blocks, group_size, impulses, state, sweeps: 0 }
    }

    /// Projects the impulses on the cones, and sweeps until the residual is within `tolerance` or
    /// the most sweeps have run.
    pub fn iterate(&mut self, slip: SlipMode, tolerance: f64, watch: &mut dyn FnMut(Progress)) {
        self.project_impulses();
        let mut before = self.impulses.clone();
        for _ in 0..self.iteration.max_sweeps {
            if tolerance > 0.0 && self.residual(slip) <= tolerance {
                break;
            }
            before.copy_from_slice(&self.impulses);
            self.with_halving(slip, |this| this.sweep_forward(slip, &before));
            // The forward and the backward pass each check the objective. Otherwise one could for
            // ever undo the divergence of the other, and ω would never be halved.
            if self.iteration.order == Order::Symmetric {
                self.with_halving(slip, |this| this.sweep_backward(slip));
            }
            self.sweeps += 1;
            let squares = self.impulses.iter().zip(&before).map(|(new, old)| (new - old).powi(2));
            let change = squares.sum::<f64>().sqrt();
            watch(Progress { sweeps: self.sweeps, change, impulses: &self.impulses });
            if !change.is_finite() {
                break;
            }
        }
    }

    /// Runs `sweep`. If [`Iteration::halving`] is on and the objective rose, undoes the sweep and
    /// halves ω. Only the two convex slip modes have an objective.
    fn with_halving(&mut self, slip: SlipMode, sweep: impl FnOnce(&mut Self)) {
        let halving =
            self.iteration.halving && matches!(slip, SlipMode::Ignored | SlipMode::Lagged);
        let before = halving.then(|| self.impulses.clone());
        sweep(self);
        if let Some(before) = before.filter(|before| self.objective_has_risen_since(before)) {
            self.iteration.omega *= 0.5;
            (self.state, self.impulses) = (self.problem.state(&before), before);
        }
    }

    /// Visits the blocks in order, group by group. `before` has the impulses at the start of the
    /// sweep.
    fn sweep_forward(&mut self, slip: SlipMode, before: &[f64]) {
        let (count, scratch) = (self.blocks.len(), &mut Vec::new());
        for first in (0..count).step_by(self.group_size) {
            let group = first..count.min(first.saturating_add(self.group_size));
            group.clone().for_each(|index| self.visit(index, slip, scratch));
            if self.group_size < count {
                // The other groups must not see this one's changes.
                for row in self.blocks[group].iter().flat_map(|block| block.rows.clone()) {
                    let change = self.impulses[row] - before[row];
                    self.problem.writes.add_row(row, -change, &mut self.state);
                }
            }
        }
        if self.group_size < count {
            self.state = self.problem.state(&self.impulses);
        }
    }

    /// Visits the blocks in reverse order.
    fn sweep_backward(&mut self, slip: SlipMode) {
        let scratch = &mut Vec::new();
        (0..self.blocks.len()).rev().for_each(|index| self.visit(index, slip, scratch));
    }

    /// Updates one block's impulses and the state, by `γ ← λΠ(γ − ωηu) + (1 − λ)γ`, where λ is the
    /// blending factor. This is step 5 of Anitescu and Tasora's Algorithm 1. `target` is scratch
    /// space.
    #[inline]
    fn visit(&mut self, index: usize, slip: SlipMode, target: &mut Vec<f64>) {
        let (block, Iteration { omega, lambda, .. }) = (&self.blocks[index], self.iteration);
        let Steps { normal, friction } = block.steps;
        self.projected_step(
            block,
            Steps { normal: omega * normal, friction: omega * friction },
            slip,
            target,
        );
        for (row, &target) in block.rows.clone().zip(&*target) {
            let impulse = lambda * target + (1.0 - lambda) * self.impulses[row];
            let change = impulse - std::mem::replace(&mut self.impulses[row], impulse);
            if change != 0.0 {
                self.problem.writes.add_row(row, change, &mut self.state);
            }
        }
    }

    /// Writes `Π(γ − ηu)` for one block to `out`, with `steps` as η, and with the slip treated as
    /// `slip` says.
    #[inline]
    fn projected_step(&self, block: &Block, steps: Steps, slip: SlipMode, out: &mut Vec<f64>) {
        let (cone, section) = (block.cone, self.section.for_cone(block.cone));
        self.velocities_of(block, out);
        let (normals, tangents) = out.split_at_mut(cone.normal_rows());
        let slip_term = match slip {
            SlipMode::Ignored | SlipMode::Bounded => 0.0,
            SlipMode::Current => cone.friction() * section.slip(tangents),
            SlipMode::Lagged => cone.friction() * block.slip,
        };
        let (normal_impulses, friction_impulses) =
            self.impulses[block.rows.clone()].split_at(normals.len());
        normals
            .iter_mut()
            .zip(normal_impulses)
            .for_each(|(u, normal)| *u = normal - steps.normal * (*u + slip_term));
        tangents
            .iter_mut()
            .zip(friction_impulses)
            .for_each(|(u, friction)| *u = friction - steps.friction * *u);

        if slip == SlipMode::Bounded && cone.is_contact() {
            normals.iter_mut().for_each(|normal| *normal = normal.max(0.0));
            section.shrink(tangents, steps.friction * block.slip);
        } else if steps.normal == steps.friction {
            cone.project(out, section, 1.0);
        } else {
            // With unequal steps, the solution stays a fixed point only if the projection weights
            // each row's squared distance by 1/η.
            cone.project(out, section, (steps.normal / steps.friction).sqrt());
        }
    }

    /// Writes the velocities u of a block's rows to `out`.
    #[inline]
    fn velocities_of(&self, block: &Block, out: &mut Vec<f64>) {
        out.clear();
        out.extend(block.rows.clone().map(|row| self.problem.velocity(row, &self.state)));
    }

    /// Whether the objective is higher than at the impulses `before`, by more than rounding.
    ///
    /// The change in a quadratic is the step times the mean of the gradients at its ends. Unlike
    /// the difference of two objectives, that keeps its digits as the steps shrink.
    fn objective_has_risen_since(&self, before: &[f64]) -> bool {
        let (problem, state_before) = (self.problem, self.problem.state(before));
        let (mut rise, mut scale) = (0.0, 0.0);
        for block in &self.blocks {
            for (i, row) in block.rows.clone().enumerate() {
                let is_normal = i < block.cone.normal_rows();
                let slip_term = if is_normal { block.cone.friction() * block.slip } else { 0.0 };
                let ends = [&self.state, &state_before].map(|state| problem.velocity(row, state));
                rise +=
                    (self.impulses[row] - before[row]) * (ends[0].midpoint(ends[1]) + slip_term);
                scale += before[row].abs() * (ends[1].abs() + problem.free_velocity()[row].abs());
            }
        }
        rise > MIN_RELATIVE_RISE * scale || rise.is_nan()
    }

    /// Moves the impulses to the nearest point of the cones.
    fn project_impulses(&mut self) {
        for block in &self.blocks {
            block.cone.project(&mut self.impulses[block.rows.clone()], self.section, 1.0);
        }
        self.state = self.problem.state(&self.impulses);
    }

    /// Records the present sliding speed σ of every contact.
    pub fn record_slips(&mut self) {
        let mut velocities = Vec::new();
        for index in 0..self.blocks.len() {
            self.velocities_of(&self.blocks[index], &mut velocities);
            let block = &mut self.blocks[index];
            block.slip =
                self.section.for_cone(block.cone).slip(&velocities[block.cone.normal_rows()..]);
        }
    }

    /// The size of the step that the impulses would still take, relative to q. It is zero at a
    /// solution. [`Solution::residual`] has the formula.
    pub fn residual(&self, slip: SlipMode) -> f64 {
        let (mut sum, mut target) = (0.0, Vec::new());
        for block in &self.blocks {
            self.projected_step(block, Steps::both(block.trace_step), slip, &mut target);
            for (impulse, target) in self.impulses[block.rows.clone()].iter().zip(&target) {
                sum += ((impulse - target) / block.trace_step).powi(2);
            }
        }
        let scale = norm(self.problem.free_velocity());
        sum.sqrt() / if scale > 0.0 { scale } else { 1.0 }
    }

    /// Measures the present impulses as a solution.
    pub fn finish(self, slip: SlipMode) -> Solution {
        let (free, residual) = (self.problem.free_velocity(), self.residual(slip));
        let velocities: Vec<_> =
            (0..free.len()).map(|row| self.problem.velocity(row, &self.state)).collect();
        let terms = (0..free.len()).map(|row| self.impulses[row] * (velocities[row] + free[row]));
        let objective = 0.5 * terms.fold(0.0, |sum, term| sum + term);
        // Impulses so large that a step is lost in their rounding would seem to be a fixed point.
        let residual = if objective.is_finite() { residual } else { f64::INFINITY };
        let Self { impulses, sweeps, iteration: Iteration { omega, .. }, .. } = self;
        Solution { impulses, velocities, objective, residual, sweeps, rounds: 0, omega }
    }
}
