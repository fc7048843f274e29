//! The one iteration of which every method is a variation: equation (21) of Anitescu and Tasora.

use crate::block::{Block, Steps, blocks};
use crate::cone::norm;
use crate::section::Section;
use crate::{Iteration, Order, Problem, Progress, Solution};

/// The share of the objective's terms that a rise must exceed to be more than rounding.
const ROUNDING: f64 = 1e-13;

/// What a visit makes of a contact's speed of sliding, λ.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Slip {
    /// Nothing: the convex relaxation.
    Ignored,
    /// It adds μλ to uₙ: Coulomb's law.
    Current,
    /// The same with λ as last noted: Anitescu and Hart's P₁.
    Lagged,
    /// It keeps the slip within λ as last noted, by whatever friction that takes: their P₂.
    Bounded,
}

pub(crate) struct Sweeper<'a> {
    iteration: Iteration,
    problem: &'a Problem,
    section: Section,
    blocks: Vec<Block>,
    /// The cones that see each other's changes within a sweep.
    group: usize,
    impulses: Vec<f64>,
    /// See [`Problem::reads`].
    state: Vec<f64>,
    sweeps: usize,
}

impl<'a> Sweeper<'a> {
    pub fn new(iteration: Iteration, problem: &'a Problem, impulses: Vec<f64>) -> Self {
        let group = match iteration.order {
            Order::Forward | Order::Symmetric => usize::MAX,
            Order::Jacobi => 1,
            Order::BlockJacobi(cones) => cones.get(),
        };
        let (section, state) = (Section::new(iteration.facets), problem.state(&impulses));
        let blocks = blocks(problem, &iteration, group);
        Self { iteration, problem, section, blocks, group, impulses, state, sweeps: 0 }
    }

    /// Sweeps from the nearest point of the cones, until the `tolerance` or the count is reached.
    pub fn settle(&mut self, slip: Slip, tolerance: f64, watch: &mut dyn FnMut(Progress)) {
        self.confine();
        let mut before = self.impulses.clone();
        for _ in 0..self.iteration.max_sweeps {
            if tolerance > 0.0 && self.residual(slip) <= tolerance {
                break;
            }
            before.copy_from_slice(&self.impulses);
            self.guarded(slip, |this| this.sweep_forward(slip, &before));
            // Each half is guarded, since a wild one could be undone by the other for ever.
            if self.iteration.order == Order::Symmetric {
                self.guarded(slip, |this| this.sweep_backward(slip));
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

    /// Runs `sweep`. With halving, it is undone if the objective rose.
    fn guarded(&mut self, slip: Slip, sweep: impl FnOnce(&mut Self)) {
        let halving = self.iteration.halving && matches!(slip, Slip::Ignored | Slip::Lagged);
        let before = halving.then(|| self.impulses.clone());
        sweep(self);
        if let Some(before) = before.filter(|before| self.has_risen_since(before)) {
            self.iteration.omega *= 0.5;
            (self.state, self.impulses) = (self.problem.state(&before), before);
        }
    }

    fn sweep_forward(&mut self, slip: Slip, before: &[f64]) {
        let (count, scratch) = (self.blocks.len(), &mut Vec::new());
        for first in (0..count).step_by(self.group) {
            let group = first..count.min(first.saturating_add(self.group));
            group.clone().for_each(|index| self.visit(index, slip, scratch));
            if self.group < count {
                // The other groups must not see this one's changes.
                for row in self.blocks[group].iter().flat_map(|block| block.rows.clone()) {
                    let change = self.impulses[row] - before[row];
                    self.problem.writes.add_row(row, -change, &mut self.state);
                }
            }
        }
        if self.group < count {
            self.state = self.problem.state(&self.impulses);
        }
    }

    fn sweep_backward(&mut self, slip: Slip) {
        let scratch = &mut Vec::new();
        (0..self.blocks.len()).rev().for_each(|index| self.visit(index, slip, scratch));
    }

    /// Step 5 of Algorithm 1.
    #[inline]
    fn visit(&mut self, index: usize, slip: Slip, target: &mut Vec<f64>) {
        let (block, Iteration { omega, lambda, .. }) = (&self.blocks[index], self.iteration);
        let Steps { normal, friction } = block.steps;
        self.aim(block, Steps { normal: omega * normal, friction: omega * friction }, slip, target);
        for (row, &target) in block.rows.clone().zip(&*target) {
            let impulse = lambda * target + (1.0 - lambda) * self.impulses[row];
            let change = impulse - std::mem::replace(&mut self.impulses[row], impulse);
            if change != 0.0 {
                self.problem.writes.add_row(row, change, &mut self.state);
            }
        }
    }

    /// Writes `Π(γ − ηu)` for one block to `out`.
    #[inline]
    fn aim(&self, block: &Block, steps: Steps, slip: Slip, out: &mut Vec<f64>) {
        let (cone, section) = (block.cone, self.section.of(block.cone));
        self.velocities_of(block, out);
        let (normals, tangents) = out.split_at_mut(cone.normal_rows());
        let lift = match slip {
            Slip::Ignored | Slip::Bounded => 0.0,
            Slip::Current => cone.friction() * section.slip(tangents),
            Slip::Lagged => cone.friction() * block.slip,
        };
        let (pushes, shears) = self.impulses[block.rows.clone()].split_at(normals.len());
        normals.iter_mut().zip(pushes).for_each(|(u, push)| *u = push - steps.normal * (*u + lift));
        tangents.iter_mut().zip(shears).for_each(|(u, shear)| *u = shear - steps.friction * *u);

        if slip == Slip::Bounded && cone.is_contact() {
            normals.iter_mut().for_each(|push| *push = push.max(0.0));
            section.shrink(tangents, steps.friction * block.slip);
        } else if steps.normal == steps.friction {
            cone.project(out, section, 1.0);
        } else {
            cone.project(out, section, (steps.normal / steps.friction).sqrt());
        }
    }

    #[inline]
    fn velocities_of(&self, block: &Block, out: &mut Vec<f64>) {
        out.clear();
        out.extend(block.rows.clone().map(|row| self.problem.velocity(row, &self.state)));
    }

    /// The change in a quadratic is the step times the mean of the gradients at its ends. Unlike the
    /// difference of two objectives, that keeps its digits as the steps shrink.
    fn has_risen_since(&self, before: &[f64]) -> bool {
        let (problem, state_before) = (self.problem, self.problem.state(before));
        let (mut rise, mut scale) = (0.0, 0.0);
        for block in &self.blocks {
            for (i, row) in block.rows.clone().enumerate() {
                let is_normal = i < block.cone.normal_rows();
                let lift = if is_normal { block.cone.friction() * block.slip } else { 0.0 };
                let ends = [&self.state, &state_before].map(|state| problem.velocity(row, state));
                rise += (self.impulses[row] - before[row]) * (ends[0].midpoint(ends[1]) + lift);
                scale += before[row].abs() * (ends[1].abs() + problem.free_velocity()[row].abs());
            }
        }
        rise > ROUNDING * scale || rise.is_nan()
    }

    /// Moves the impulses to the nearest point of the cones.
    fn confine(&mut self) {
        for block in &self.blocks {
            block.cone.project(&mut self.impulses[block.rows.clone()], self.section, 1.0);
        }
        self.state = self.problem.state(&self.impulses);
    }

    /// Notes λ = Λ(v) for every contact.
    pub fn note_slips(&mut self) {
        let mut velocities = Vec::new();
        for index in 0..self.blocks.len() {
            self.velocities_of(&self.blocks[index], &mut velocities);
            let block = &mut self.blocks[index];
            block.slip = self.section.of(block.cone).slip(&velocities[block.cone.normal_rows()..]);
        }
    }

    pub fn residual(&self, slip: Slip) -> f64 {
        let (mut sum, mut target) = (0.0, Vec::new());
        for block in &self.blocks {
            self.aim(block, Steps::both(block.gauge), slip, &mut target);
            for (impulse, target) in self.impulses[block.rows.clone()].iter().zip(&target) {
                sum += ((impulse - target) / block.gauge).powi(2);
            }
        }
        let scale = norm(self.problem.free_velocity());
        sum.sqrt() / if scale > 0.0 { scale } else { 1.0 }
    }

    pub fn finish(self, slip: Slip) -> Solution {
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
