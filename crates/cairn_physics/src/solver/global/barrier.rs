//! The barriers that keep an interior-point guess inside its bounds: the end of an interval, and a cone.
//!
//! Each has a primal s, which is the room that the impulses have left, and a dual z, which is the speed that
//! it permits. The central path is `s ∘ z = τ`. Along a step, `z = target − curvature·Δs`.

use glam::{DVec3, DVec4, Vec4Swizzles};

use super::bound::Rows;
use super::lorentz::{self, Scaling};
use super::problem::Block;
use super::stiffness::Stiffness;

/// What the iteration asks of a barrier. Slices hold a number for each row of its block.
pub(super) trait Barrier {
    fn block(&self) -> usize;

    /// Adds its curvature to the block's D⁻¹, and aims straight for the solution.
    fn linearise(&mut self, block: &Block, stiffness: &mut Stiffness);

    /// Takes the speed that it aims to permit off the rows' `speeds`.
    fn permit(&self, block: &Block, speeds: &mut Rows);

    /// Notes the step for this change of the impulses. Returns one over the share of it that stays inside.
    fn follow(&mut self, block: &Block, change: &[f64]) -> f64;

    /// s·z after this share of the step.
    fn gap(&self, share: f64) -> f64;

    /// Aims for τ = `level`, allowing for the curvature that this share of the last step showed.
    fn correct(&mut self, level: f64, share: f64);

    fn advance(&mut self, share: f64);
}

/// One finite end of one row's interval.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct End {
    block: usize,
    /// Counted within the block.
    row: usize,
    /// +1 for a lower end, −1 for an upper.
    sign: f64,
    s: f64,
    z: f64,
    target: f64,
    step: [f64; 2],
}

impl End {
    /// On the central path at τ = `level`.
    pub fn new([block, row]: [usize; 2], sign: f64, room: f64, level: f64) -> Self {
        Self { block, row, sign, s: room, z: level / room, ..Self::default() }
    }
}

impl Barrier for End {
    fn block(&self) -> usize {
        self.block
    }

    fn linearise(&mut self, _: &Block, stiffness: &mut Stiffness) {
        stiffness.lower[self.row][self.row] += self.z / self.s;
        self.target = 0.0;
    }

    fn permit(&self, _: &Block, speeds: &mut Rows) {
        speeds[self.row] -= self.sign * self.target;
    }

    fn follow(&mut self, _: &Block, change: &[f64]) -> f64 {
        let ds = self.sign * change[self.row];
        self.step = [ds, self.target - self.z * (1.0 + ds / self.s)];
        (-ds / self.s).max(-self.step[1] / self.z)
    }

    fn gap(&self, share: f64) -> f64 {
        (self.s + share * self.step[0]) * (self.z + share * self.step[1])
    }

    fn correct(&mut self, level: f64, share: f64) {
        self.target = (level - share * self.step[0] * self.step[1]) / self.s;
    }

    fn advance(&mut self, share: f64) {
        self.s += share * self.step[0];
        self.z += share * self.step[1];
    }
}

/// `‖γₜ‖ ≤ radius`, with s = (radius, γₜ).
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cone {
    block: usize,
    /// How the radius follows the normal impulses within a step: μ for a convex contact, and else zero.
    coupling: f64,
    s: DVec4,
    z: DVec4,
    scaling: Scaling,
    target: DVec4,
    step: [DVec4; 2],
}

impl Cone {
    /// On the central path at τ = `level`.
    pub fn new(block: usize, coupling: f64, radius: f64, shear: DVec3, level: f64) -> Self {
        let s = lorentz::join(radius, shear);
        Self { block, coupling, s, z: level * lorentz::inverse(s), ..Self::default() }
    }

    /// γₜ.
    pub fn shear(&self) -> DVec3 {
        self.s.yzw()
    }

    /// Takes a new radius, and shrinks γₜ with it if that is smaller.
    pub fn set_radius(&mut self, radius: f64) {
        self.s = lorentz::join(radius, self.s.yzw() * (radius / self.s.x).min(1.0));
    }

    /// The change of s for a unit change of one row's impulse.
    fn direction(&self, block: &Block, row: usize) -> DVec4 {
        row.checked_sub(block.bound.scalars)
            .map_or(DVec4::X * self.coupling, |i| DVec4::AXES[1 + i])
    }
}

impl Barrier for Cone {
    fn block(&self) -> usize {
        self.block
    }

    fn linearise(&mut self, block: &Block, stiffness: &mut Stiffness) {
        (self.scaling, self.target) = (Scaling::new(self.s, self.z), DVec4::ZERO);
        for i in 0..block.rows.len() {
            let curvature = self.scaling.curvature(self.direction(block, i));
            (0..=i).for_each(|j| stiffness.lower[i][j] += curvature.dot(self.direction(block, j)));
        }
    }

    fn permit(&self, block: &Block, speeds: &mut Rows) {
        (0..block.rows.len()).for_each(|i| speeds[i] -= self.target.dot(self.direction(block, i)));
    }

    fn follow(&mut self, block: &Block, change: &[f64]) -> f64 {
        let (normals, shears) = change.split_at(block.bound.scalars);
        let ds = lorentz::join(self.coupling * normals.iter().sum::<f64>(), shear(shears));
        self.step = [ds, self.target - self.z - self.scaling.curvature(ds)];
        lorentz::exit_rate(self.s, ds).max(lorentz::exit_rate(self.z, self.step[1]))
    }

    fn gap(&self, share: f64) -> f64 {
        (self.s + share * self.step[0]).dot(self.z + share * self.step[1])
    }

    fn correct(&mut self, level: f64, share: f64) {
        self.target =
            level * lorentz::inverse(self.s) - share * self.scaling.second_order(self.z, self.step);
    }

    fn advance(&mut self, share: f64) {
        self.s += share * self.step[0];
        self.z += share * self.step[1];
    }
}

/// The two or three rows of a cone's ball, as one vector.
pub(super) fn shear(rows: &[f64]) -> DVec3 {
    DVec3::new(rows[0], rows[1], rows.get(2).copied().unwrap_or(0.0))
}
