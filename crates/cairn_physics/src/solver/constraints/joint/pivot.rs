//! The pivot: the point-to-point constraint, whose three rows hold a joint's two origins together.
//!
//! ```text
//! C = (x₂ + r₂) − (x₁ + r₁),    Jv = (v₂ + ω₂ × r₂) − (v₁ + ω₁ × r₁)
//! ```
//!
//! x is a body's centre of mass, r the arm from there to the origin of its joint frame, and v and ω
//! its velocities. Most joints have a pivot, and the two arms define its whole Jacobian J. So the
//! pivot is a 3 × 3 block of its own in W = JM⁻¹Jᵀ, which is eliminated from the joint's other
//! rows.
//!
//! A [`Pivot`] holds eight of them, one in each SIMD lane. Only `factor` writes, and only to the
//! pivot.

use super::TwistPair;
use crate::simd::*;
use crate::solver::constraints::WideInverseMass;
use crate::tuning::REDUNDANCY_TOLERANCE;

/// The point-to-point constraint of each lane.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Pivot<S: Simd> {
    /// From each centre of mass to the origin of its joint frame, in world axes.
    pub arms: [WideVec<S>; 2],
    /// The accumulated impulse on the second body, in world axes.
    pub impulse: WideVec<S>,
    /// The remembered load, as the impulse γ̄ that the pivot carries at zero gap.
    pub remembered: WideVec<S>,
    /// The entries yx, zx and zy of L, in W = LDLᵀ.
    lower: [Wide<S>; 3],
    /// One over each entry of D. It is zero for a redundant row, and in a lane without a pivot.
    pub effective_masses: WideVec<S>,
    /// What is added to the relative velocity, for each [`Goal`](crate::solver::model::Goal): with
    /// the push that closes the gap, and without it.
    pub bias: [WideVec<S>; 2],
    /// The sum of the impulses of the substeps before this one.
    pub total_impulse: WideVec<S>,
    /// The lanes that have a pivot.
    pub present: Mask<S>,
}

impl<S: Simd> Pivot<S> {
    #[inline(always)]
    pub fn new(impulse: WideVec<S>, remembered: WideVec<S>, present: Mask<S>) -> Self {
        let zero = WideVec::zero(impulse.x.simd);
        Self {
            arms: [zero; 2],
            impulse,
            remembered,
            lower: [zero.x; 3],
            effective_masses: zero,
            bias: [zero; 2],
            total_impulse: zero,
            present,
        }
    }

    /// `Jv`: the velocity of the second origin relative to the first.
    #[inline(always)]
    pub fn relative_velocity(&self, [a, b]: TwistPair<S>) -> WideVec<S> {
        b.at(self.arms[1]) - a.at(self.arms[0])
    }

    /// `Jᵀγ`: the impulse on each body.
    #[inline(always)]
    pub fn body_impulses(&self, impulse: WideVec<S>) -> TwistPair<S> {
        [WideTwist::along(-impulse, self.arms[0]), WideTwist::along(impulse, self.arms[1])]
    }

    /// `W⁻¹u`: the impulse that changes the relative velocity by `speed`.
    #[inline(always)]
    pub fn impulse_for(&self, speed: WideVec<S>) -> WideVec<S> {
        let [yx, zx, zy] = self.lower;
        let y = speed.y - yx * speed.x;
        let z = (speed.z - zx * speed.x - zy * y) * self.effective_masses.z;
        let y = y * self.effective_masses.y - zy * z;
        WideVec::new(speed.x * self.effective_masses.x - yx * y - zx * z, y, z)
    }

    /// Takes new arms, and factors `W = Σ (1/m − [r]× I⁻¹ [r]×)` as LDLᵀ. The sum is over the two
    /// bodies, each of mass m and inertia I.
    #[inline(always)]
    pub fn factor(&mut self, arms: [WideVec<S>; 2], inverse_mass: &[WideInverseMass<S>; 2]) {
        let (a, b) =
            (inverse_mass[0].angular.at_arm(arms[0]), inverse_mass[1].angular.at_arm(arms[1]));
        let diagonal = a.diagonal + b.diagonal + inverse_mass[0].linear + inverse_mass[1].linear;
        let WideVec { x: yz, y: zx, z: xy } = a.off_diagonal + b.off_diagonal;
        let x = self.effective_mass(diagonal.x, diagonal.x);
        let y = self.effective_mass(diagonal.y - xy * xy * x, diagonal.y);
        let rest = yz - xy * zx * x;
        let z = self.effective_mass(diagonal.z - zx * zx * x - rest * rest * y, diagonal.z);
        (self.arms, self.lower, self.effective_masses) =
            (arms, [xy * x, zx * x, rest * y], WideVec::new(x, y, z));
    }

    /// One over the `remainder` that elimination leaves of a `diagonal` entry, or zero where the
    /// row is absent or redundant.
    #[inline(always)]
    fn effective_mass(&self, remainder: Wide<S>, diagonal: Wide<S>) -> Wide<S> {
        let is_independent = self.present & remainder.simd_gt(diagonal * REDUNDANCY_TOLERANCE);
        is_independent.select(remainder.recip_or_zero(), remainder.splat_like(0.0))
    }
}
