//! Restitution.
//!
//! A gap alone would stop a body at the surface and eat its bounce. So at the start of a substep,
//! each contact that would close within it reverses its approach, by itself, and iterations repeat while
//! that sets others approaching. No such exchange can add energy, and an impact travels through a
//! row of touching bodies as it does in Newton's cradle.

use crate::simd::*;
use crate::solver::constraints::Context;
use crate::solver::constraints::contact::{ContactBundle, Extras, Relative, pair_index};
use crate::tuning::IMPACT_PASSES;

impl<S: Simd, const N: usize> ContactBundle<S, N> {
    /// Returns the fastest approach that was reversed.
    #[inline(always)]
    pub fn bounce(
        &mut self,
        cx: &Context,
        bodies: &mut [WideTwist<S>; 2],
        extras: Option<&Extras<S>>,
    ) -> Wide<S> {
        let Relative { opening, mut slip } = self.relative(bodies);
        let zero = self.total.filled(0.0);
        let (mut alone, mut weights, mut fastest) = ([zero; N], [zero; N], zero);
        for i in 0..N {
            let (point, approach) = (&self.points[i], -self.at_point(i, opening));
            // `bounce_speed` also covers the speed that the substep may add.
            let arrives = point.gap.simd_lt((approach + self.bounce_speed) * cx.substep.h);
            let hits =
                arrives & approach.simd_gt(self.bounce_speed) & point.effective_mass.simd_gt(0.0);
            weights[i] = hits.select(point.effective_mass, zero);
            alone[i] = weights[i] * approach * (self.restitution + 1.0);
            fastest = hits.select(approach, zero).at_least(fastest);
        }
        if !fastest.simd_gt(0.0).any_true() {
            return zero;
        }

        let mut impulses = [zero; N];
        self.solve_normals(&alone, &weights, &mut impulses, IMPACT_PASSES);
        if N > 1 {
            // At the solution γᵀWγ = (1 + e)γ·approach. Short of it, scaling keeps the energy down.
            let (mut work, mut square) = (zero, zero);
            for i in 0..N {
                let mut response = impulses[i] * self.points[i].effective_mass.recip_or_zero();
                for j in 0..i {
                    response += self.face.coupling[pair_index(i, j)] * impulses[j] * 2.0;
                }
                square += impulses[i] * response;
                work -= impulses[i] * self.at_point(i, opening) * (self.restitution + 1.0);
            }
            let scale = square.simd_gt(work).select(work / square, zero.filled(1.0));
            for impulse in &mut impulses {
                *impulse *= scale;
            }
        }

        if let Some(extras) = extras {
            slip = slip + extras.belt;
        }
        let push = self.resultant(&impulses);
        let friction = self.solve_friction(WideVec::zero(zero.simd), slip, push, push.z);
        self.apply(bodies, push, friction);
        self.total += push.z;
        self.bounced += push.z;
        fastest
    }
}
