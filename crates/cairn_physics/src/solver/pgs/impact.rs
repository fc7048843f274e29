//! Restitution.
//!
//! A gap alone would stop a body at the surface and eat its bounce. So at the start of a substep, the contacts that
//! would close within it reverse their approaches together, and rounds repeat while that sets others approaching.
//! These are the generalised reflections of Smith and others. Blows that come at once keep their symmetry, and one
//! that comes alone travels through a row of touching bodies as it does in Newton's cradle.

use super::visit::ImpactPhase;
use crate::simd::*;
use crate::solver::constraints::Context;
use crate::solver::constraints::contact::{ContactBundle, Extras, Relative, Round, pair_index};
use crate::tuning::{IMPACT_PASSES, IMPACT_TOLERANCE};

impl<S: Simd, const N: usize> ContactBundle<S, N> {
    /// Whether a visit in this phase could do anything.
    #[inline(always)]
    pub fn takes_part_in(&self, phase: ImpactPhase) -> bool {
        if phase == ImpactPhase::Select { self.bouncy } else { self.round.is_some() }
    }

    /// Returns zero if there is nothing more to do in this phase.
    #[inline(always)]
    pub fn bounce(
        &mut self,
        phase: ImpactPhase,
        cx: &Context,
        bodies: &mut [WideTwist<S>; 2],
        extras: Option<&Extras<S>>,
    ) -> Wide<S> {
        let Relative { opening, mut slip } = self.relative(bodies);
        if let Some(extras) = extras {
            slip = slip + extras.belt;
        }
        let (round, change) = match (phase, self.round) {
            (ImpactPhase::Select, _) => return self.select(cx, opening),
            (_, None) => return self.total.filled(0.0),
            (ImpactPhase::Reflect, Some(round)) => self.reflect(round, opening, bodies),
            (ImpactPhase::Friction, Some(round)) => self.brake(round, slip, bodies),
        };
        self.round = Some(round);
        change
    }

    /// Begins a round with the points that are about to hit. Returns their fastest approach.
    #[inline(always)]
    fn select(&mut self, cx: &Context, opening: WideVec<S>) -> Wide<S> {
        let zero = self.total.filled(0.0);
        let (mut approaches, mut fastest) = ([zero; N], zero);
        for i in 0..N {
            let (point, approach) = (&self.points[i], -self.at_point(i, opening));
            // `bounce_speed` also covers the speed that the substep may add.
            let arrives = point.gap.simd_lt((approach + self.bounce_speed) * cx.substep.h);
            let hits =
                arrives & approach.simd_gt(self.bounce_speed) & point.effective_mass.simd_gt(0.0);
            approaches[i] = hits.select(approach, zero);
            fastest = approaches[i].at_least(fastest);
        }
        let (impulses, friction) = ([zero; N], WideVec::zero(zero.simd));
        let round = Round { approaches, impulses, friction, tolerance: fastest * IMPACT_TOLERANCE };
        self.round = if fastest.simd_gt(0.0).any_true() { Some(round) } else { None };
        fastest
    }

    /// One step towards `uᵢ ≥ e·approachᵢ`.
    #[inline(always)]
    fn reflect(
        &mut self,
        mut round: Round<S, N>,
        opening: WideVec<S>,
        bodies: &mut [WideTwist<S>; 2],
    ) -> (Round<S, N>, Wide<S>) {
        let zero = self.total.filled(0.0);
        let (mut alone, mut weights, mut wanted) = ([zero; N], [zero; N], [zero; N]);
        for i in 0..N {
            weights[i] =
                round.approaches[i].simd_gt(0.0).select(self.points[i].effective_mass, zero);
            wanted[i] = self.restitution * round.approaches[i] - self.at_point(i, opening);
            alone[i] = round.impulses[i] + weights[i] * wanted[i];
        }
        let mut impulses = round.impulses;
        let mut changes = self.solve_normals(&alone, &weights, &mut impulses, IMPACT_PASSES);

        // At the solution ΔγᵀWΔγ ≤ Δγ·wanted. Short of it, scaling keeps the energy down.
        let (mut work, mut square, mut largest) = (zero, zero, zero);
        for i in 0..N {
            let mut response = changes[i] * self.points[i].effective_mass.recip_or_zero();
            largest = response.abs().at_least(largest);
            for j in 0..i {
                response += self.face.coupling[pair_index(i, j)] * changes[j] * 2.0;
            }
            square += changes[i] * response;
            work += changes[i] * wanted[i];
        }
        let mut scale = zero.filled(1.0);
        if N > 1 {
            scale = square.simd_gt(work).select((work / square).at_least(0.0), scale);
        }
        // What has converged keeps its bits, however long the other islands of its batch go on.
        scale = largest.simd_gt(round.tolerance).select(scale, zero);
        for i in 0..N {
            changes[i] *= scale;
            round.impulses[i] += changes[i];
        }
        let push = self.resultant(&changes);
        self.apply(bodies, push, WideVec::zero(zero.simd));
        self.total += push.z;
        self.bounced += push.z;
        (round, largest * scale)
    }

    /// One step of the friction that the round's impulses allow.
    #[inline(always)]
    fn brake(
        &mut self,
        mut round: Round<S, N>,
        slip: WideVec<S>,
        bodies: &mut [WideTwist<S>; 2],
    ) -> (Round<S, N>, Wide<S>) {
        let (origin, load) = (WideVec::zero(self.total.simd), self.resultant(&round.impulses).z);
        let shear = self.solve_friction(round.friction, slip, origin, load) - round.friction;
        let change = shear.dot(shear).sqrt() * self.friction_mass.recip_or_zero();
        let scale = change.simd_gt(round.tolerance).select(load.filled(1.0), load.filled(0.0));
        round.friction = round.friction + shear * scale;
        self.apply(bodies, origin, shear * scale);
        (round, change * scale)
    }
}
