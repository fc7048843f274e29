//! The rotation of eight torque-free bodies at once, one in each SIMD lane, by Euler's equations.
//!
//! *Spin* is angular velocity, in rad/s. A *turn* is a change of rotation. A lane's result does not
//! depend on the other lanes.

use crate::body::Inertia;
use crate::simd::*;
use crate::tuning::MAX_ENERGY_MISMATCH;

/// Free rotation is integrated in increments of up to this many radians.
const MAX_INCREMENT: f32 = 0.8;

/// The most increments in a substep. A faster spin loses the rest of its turn.
const MAX_INCREMENTS: u32 = 16;

/// The fixed-point iteration for an increment's mean spin stops at this estimated relative error.
const SPIN_TOLERANCE: f32 = 1e-5;

/// The inertia tensor of each lane's body and its inverse, in the body's frame.
pub(super) struct WideInertia<S: Simd> {
    tensor: WideSymmetric<S>,
    inverse: WideSymmetric<S>,
}

impl<S: Simd> WideInertia<S> {
    #[inline(always)]
    pub fn gather(simd: S, inertias: [&Inertia; LANES]) -> Self {
        Self {
            tensor: WideSymmetric::gather(simd, each_lane!(lane => &inertias[lane].tensor)),
            inverse: WideSymmetric::gather(
                simd,
                each_lane!(lane => &inertias[lane].inverse_tensor),
            ),
        }
    }

    /// Euler's equations without a torque, in the body's frame: I⁻¹(Iω × ω), for the spin ω.
    #[inline(always)]
    pub fn angular_acceleration(&self, spin: WideVec<S>) -> WideVec<S> {
        self.inverse * (self.tensor * spin).cross(spin)
    }

    /// The turn of each body in `h` seconds, which is not normalised, and its spin afterwards. Both
    /// are in the body's frame, as `spin` is. A spin of zero gives NaN.
    ///
    /// This is the implicit midpoint rule on Euler's equations, with the Cayley transform of the
    /// mean spin as the turn. Together they keep the energy, and the angular momentum as a vector
    /// in the world. The Cayley transform turns too little, so the time step is lengthened until a
    /// steady spin turns the body by its exact angle.
    #[inline(always)]
    pub fn rotate_freely(&self, mut spin: WideVec<S>, h: f32) -> (WideQuat<S>, WideVec<S>) {
        let speed = spin.length();
        let (one, total) = (speed.splat_like(1.0), speed * h);
        let mut increments = one;
        for count in 1..MAX_INCREMENTS {
            let needs_more = total.simd_gt(count as f32 * MAX_INCREMENT);
            if !needs_more.any_true() {
                break;
            }
            increments = needs_more.select(increments + one, increments);
        }
        let angle = (total / increments).at_most(MAX_INCREMENT);
        let half_h = angle * tangent_ratio(angle * angle * 0.25) / speed * 0.5;
        let mut turn = WideQuat { v: WideVec::zero(speed.simd), w: one };
        for increment in 0..increments.reduce_max() as u32 {
            // Fixed-point iteration, whose error shrinks by half the increment's angle each time.
            let is_due = increments.simd_gt(increment as f32);
            let (mut middle, mut error, mut is_open) = (spin, one, is_due);
            while is_open.any_true() {
                middle =
                    (spin + self.angular_acceleration(middle) * half_h).or_else(is_open, middle);
                error *= angle * 0.5;
                is_open &= error.simd_gt(SPIN_TOLERANCE);
            }
            let turned = turn * WideQuat { v: middle * half_h, w: one };
            turn = WideQuat {
                v: turned.v.or_else(is_due, turn.v),
                w: is_due.select(turned.w, turn.w),
            };
            spin = middle + middle - spin;
        }
        (turn, spin)
    }

    /// The spin of each body that has gone from the rotation `from` to `to` in `h` seconds, and
    /// kept its energy and angular momentum. If a position correction has turned a slender body,
    /// both cannot be kept. The body then gets the spin that free rotation would have left.
    ///
    /// `spin` is in world axes, and the result is in the body's frame.
    #[inline(always)]
    pub fn spin_after(&self, [from, to]: [WideQuat<S>; 2], spin: WideVec<S>, h: f32) -> WideVec<S> {
        let before = from.conjugate() * spin;
        let momentum = self.tensor * before;
        let (energy, turned) = (before.dot(momentum), (to.conjugate() * from) * momentum);
        let after = self.inverse * turned;
        let ratio = energy / after.dot(turned);
        let keeps_both = (ratio - 1.0).abs().simd_lt(MAX_ENERGY_MISMATCH);
        let mut result = after * ratio.sqrt();
        if !keeps_both.all_true() {
            // The energy is restored exactly, or rounding would add up. A spin that has all but
            // stopped stays as it is.
            let (_, free) = self.rotate_freely(before, h);
            let scale = (energy / free.dot(self.tensor * free)).sqrt();
            let is_sound = scale.simd_gt(0.0) & scale.simd_lt(f32::INFINITY);
            result = result.or_else(keeps_both, (free * scale).or_else(is_sound, before));
        }
        result
    }
}
