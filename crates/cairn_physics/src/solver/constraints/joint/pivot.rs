//! The three rows that hold a joint's two origins together.
//!
//! Most joints have them, and their Jacobian is no more than the two arms. So they are a block of
//! their own, which is eliminated from the other rows.

use super::{Pair, REDUNDANT};
use crate::simd::*;
use crate::solver::constraints::WideInverseMass;

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Pivot<S: Simd> {
    /// From each centre of mass to its frame.
    pub arms: [WideVec<S>; 2],
    /// On the second body, in world axes.
    pub impulse: WideVec<S>,
    /// The impulse γ̄ that the pivot bears with no gap.
    pub remembered: WideVec<S>,
    /// W = LDLᵀ: the entries yx, zx and zy of L, and one over D. A lane without a pivot has no steps.
    lower: [Wide<S>; 3],
    pub effective_masses: WideVec<S>,
    /// What is added to the speed, for each [`Goal`](crate::solver::model::Goal).
    pub bias: [WideVec<S>; 2],
    /// The sum of the impulses of the substeps before this one.
    pub total: WideVec<S>,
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
            total: zero,
            present,
        }
    }

    /// Jv: how fast the origins part.
    #[inline(always)]
    pub fn speed(&self, [a, b]: Pair<S>) -> WideVec<S> {
        b.at(self.arms[1]) - a.at(self.arms[0])
    }

    /// Jᵀγ.
    #[inline(always)]
    pub fn spread(&self, impulse: WideVec<S>) -> Pair<S> {
        [WideTwist::along(-impulse, self.arms[0]), WideTwist::along(impulse, self.arms[1])]
    }

    /// W⁻¹u: the impulse that makes this speed.
    #[inline(always)]
    pub fn impulse_for(&self, speed: WideVec<S>) -> WideVec<S> {
        let [yx, zx, zy] = self.lower;
        let y = speed.y - yx * speed.x;
        let z = (speed.z - zx * speed.x - zy * y) * self.effective_masses.z;
        let y = y * self.effective_masses.y - zy * z;
        WideVec::new(speed.x * self.effective_masses.x - yx * y - zx * z, y, z)
    }

    /// Takes new arms, and factors `W = Σ (1/m − [r]× I⁻¹ [r]×)`.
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

    #[inline(always)]
    fn effective_mass(&self, remainder: Wide<S>, diagonal: Wide<S>) -> Wide<S> {
        let counts = self.present & remainder.simd_gt(diagonal * REDUNDANT);
        counts.select(remainder.recip_or_zero(), remainder.filled(0.0))
    }
}
