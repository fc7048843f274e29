//! The barriers that keep an interior-point iterate inside its bounds: one for the end of an
//! interval, and one for a second-order cone.
//!
//! Each has a primal slack s, which is the distance of the impulses from the bound, and a dual z,
//! which is the speed that the bound permits. The central path is `s ∘ z = τ`. Along a step,
//!
//! ```text
//! z + Δz = target − W⁻²Δs
//! ```
//!
//! where W is the Nesterov-Todd scaling. For an interval, W⁻² = z/s and ∘ is the plain product. For
//! a cone, ∘ is the Jordan product. τ is the barrier parameter, which the iteration drives to zero.
//!
//! A *block* is a group of rows whose impulses share one feasible set, such as those of a contact.
//! γ is those impulses. A contact has a normal impulse γₙ for each point, a friction impulse γₜ,
//! and the friction coefficient μ. D is the block's stiffness in a Newton step: its impulse for
//! each unit of speed.
//!
//! The iteration in `interior` calls these methods. A barrier writes only itself, and the
//! `stiffness` and `speeds` that it is handed.

use glam::{DVec3, DVec4, Vec4Swizzles};

use super::bounds::RowValues;
use super::lorentz::{self, Polar, Scaling};
use super::problem::Block;
use super::stiffness::InverseStiffness;

/// What the iteration asks of a barrier. Slices hold a number for each row of the barrier's block.
pub(super) trait Barrier {
    /// The index of the block that the barrier bounds.
    fn block(&self) -> usize;

    /// Adds W⁻² to `stiffness`, which holds the inverse D⁻¹ and not D, and sets the target of the
    /// predictor step, which is zero.
    fn linearise(&mut self, block: &Block, stiffness: &mut InverseStiffness);

    /// Subtracts the target for z from the `speeds` of the block's rows.
    fn subtract_target(&self, block: &Block, speeds: &mut RowValues);

    /// Finds Δs and Δz for this `change` of the impulses. Returns one over the longest step length
    /// that keeps s and z feasible, which is not positive if every length does.
    fn set_step(&mut self, block: &Block, change: &[f64]) -> f64;

    /// s·z after a step of this length.
    fn complementarity(&self, step_length: f64) -> f64;

    /// Sets the target of Mehrotra's corrector: the central path at `tau`, less the second-order
    /// term of the predictor step, weighted by `step_length`.
    fn set_corrector_target(&mut self, tau: f64, step_length: f64);

    /// Moves s and z along their step.
    fn advance(&mut self, step_length: f64);
}

/// The barrier at one finite end of one row's interval.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct IntervalBarrier {
    block: usize,
    /// The row's index within the block.
    row: usize,
    /// +1 for a lower end, −1 for an upper.
    sign: f64,
    /// The slack: the distance of the impulse from the bound.
    s: f64,
    /// The dual: the speed that the bound permits.
    z: f64,
    /// The value that the step would give z if s did not change.
    target: f64,
    /// Δs and Δz.
    step: [f64; 2],
}

impl IntervalBarrier {
    /// A barrier with this slack, on the central path at `tau`.
    pub fn new([block, row]: [usize; 2], sign: f64, slack: f64, tau: f64) -> Self {
        Self { block, row, sign, s: slack, z: tau / slack, ..Self::default() }
    }
}

impl Barrier for IntervalBarrier {
    fn block(&self) -> usize {
        self.block
    }

    fn linearise(&mut self, _: &Block, stiffness: &mut InverseStiffness) {
        stiffness.lower[self.row][self.row] += self.z / self.s;
        self.target = 0.0;
    }

    fn subtract_target(&self, _: &Block, speeds: &mut RowValues) {
        speeds[self.row] -= self.sign * self.target;
    }

    fn set_step(&mut self, _: &Block, change: &[f64]) -> f64 {
        let ds = self.sign * change[self.row];
        self.step = [ds, self.target - self.z * (1.0 + ds / self.s)];
        (-ds / self.s).max(-self.step[1] / self.z)
    }

    fn complementarity(&self, step_length: f64) -> f64 {
        (self.s + step_length * self.step[0]) * (self.z + step_length * self.step[1])
    }

    fn set_corrector_target(&mut self, tau: f64, step_length: f64) {
        self.target = (tau - step_length * self.step[0] * self.step[1]) / self.s;
    }

    fn advance(&mut self, step_length: f64) {
        self.s += step_length * self.step[0];
        self.z += step_length * self.step[1];
    }
}

/// The barrier for the friction bound `‖γₜ‖ ≤ radius`, with s = (radius, γₜ).
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ConeBarrier {
    block: usize,
    /// The change of the radius for a unit change of Σγₙ, within a Newton step. It is μ for a
    /// contact that is solved on its whole friction cone `‖γₜ‖ ≤ μΣγₙ` (the convex relaxation). It
    /// is zero if the radius is fixed during the step, as it is for a sliding contact.
    coupling: f64,
    /// The slack (radius, γₜ).
    s: DVec4,
    /// The dual of the slack.
    z: DVec4,
    /// s and z, as they were when the barrier was linearised.
    polar: [Polar; 2],
    /// W, at the present s and z.
    scaling: Scaling,
    /// The value that the step would give z if s did not change.
    target: DVec4,
    /// Δs and Δz.
    step: [DVec4; 2],
}

impl ConeBarrier {
    /// A barrier with s = (radius, tangent), on the central path at `tau`.
    pub fn new(block: usize, coupling: f64, radius: f64, tangent: DVec3, tau: f64) -> Self {
        let s = lorentz::join(radius, tangent);
        Self { block, coupling, s, z: tau * lorentz::inverse(s), ..Self::default() }
    }

    /// γₜ: the friction impulse.
    pub fn tangent(&self) -> DVec3 {
        self.s.yzw()
    }

    /// Sets the radius. If the radius shrinks, γₜ shrinks in proportion.
    pub fn set_radius(&mut self, radius: f64) {
        self.s = lorentz::join(radius, self.s.yzw() * (radius / self.s.x).min(1.0));
    }
}

impl Barrier for ConeBarrier {
    fn block(&self) -> usize {
        self.block
    }

    fn linearise(&mut self, block: &Block, stiffness: &mut InverseStiffness) {
        self.polar = [Polar::of(self.s), Polar::of(self.z)];
        (self.scaling, self.target) = (Scaling::new(self.polar[0], self.polar[1]), DVec4::ZERO);
        // A unit impulse of a normal row changes s by (coupling, 0), and one of a friction row by an
        // axis of the tangent.
        let (normals, lower) = (block.bounds.interval_rows, &mut stiffness.lower);
        let along = self.scaling.curvature(DVec4::X * self.coupling).x * self.coupling;
        for (i, row) in lower[..normals].iter_mut().enumerate() {
            row[..=i].iter_mut().for_each(|entry| *entry += along);
        }
        for (i, row) in lower[normals..block.rows.len()].iter_mut().enumerate() {
            let [radial, tangential @ ..] = self.scaling.curvature(DVec4::AXES[1 + i]).to_array();
            let (to_normals, to_tangents) = row.split_at_mut(normals);
            to_normals.iter_mut().for_each(|entry| *entry += radial * self.coupling);
            to_tangents.iter_mut().zip(&tangential[..=i]).for_each(|(entry, it)| *entry += it);
        }
    }

    fn subtract_target(&self, block: &Block, speeds: &mut RowValues) {
        let (normals, tangents) =
            speeds[..block.rows.len()].split_at_mut(block.bounds.interval_rows);
        normals.iter_mut().for_each(|speed| *speed -= self.target.x * self.coupling);
        tangents.iter_mut().zip(self.target.yzw().to_array()).for_each(|(speed, it)| *speed -= it);
    }

    fn set_step(&mut self, block: &Block, change: &[f64]) -> f64 {
        let (normals, tangents) = change.split_at(block.bounds.interval_rows);
        let ds = lorentz::join(self.coupling * normals.iter().sum::<f64>(), tangent(tangents));
        self.step = [ds, self.target - self.z - self.scaling.curvature(ds)];
        self.polar[0].inverse_max_step(ds).max(self.polar[1].inverse_max_step(self.step[1]))
    }

    fn complementarity(&self, step_length: f64) -> f64 {
        (self.s + step_length * self.step[0]).dot(self.z + step_length * self.step[1])
    }

    fn set_corrector_target(&mut self, tau: f64, step_length: f64) {
        self.target = tau * lorentz::inverse(self.s)
            - step_length * self.scaling.second_order(self.z, self.step);
    }

    fn advance(&mut self, step_length: f64) {
        self.s += step_length * self.step[0];
        self.z += step_length * self.step[1];
    }
}

/// The two or three friction rows of a block, as one vector.
pub(super) fn tangent(rows: &[f64]) -> DVec3 {
    DVec3::new(rows[0], rows[1], rows.get(2).copied().unwrap_or(0.0))
}
