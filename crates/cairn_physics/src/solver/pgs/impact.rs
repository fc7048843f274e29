//! Restitution, by the generalised reflections of Smith and others.
//!
//! A speculative contact alone would stop a body at the surface, and lose its bounce. So at the
//! start of a substep, the contacts that would close within it reverse their approaches together.
//! That is one *round*, whose phases select the points, reflect them, and apply friction. Rounds
//! repeat while those bounces set other contacts approaching. Simultaneous impacts keep their
//! symmetry, and a single impact travels through a line of touching bodies as in Newton's cradle.
//!
//! A *bundle* holds one contact in each SIMD lane. These methods write the bodies' velocities, and
//! the bundle's `round`, `total_normal_impulse` and `bounce_impulse`. They leave its warm start
//! alone. γ is an impulse, u a point's speed of separation, and W the matrix that takes γ to u.

use super::pass::ImpactPhase;
use crate::simd::*;
use crate::solver::constraints::Context;
use crate::solver::constraints::contact::{
    ContactBundle, ExtendedTerms, ImpactRound, RelativeMotion, pair_index,
};
use crate::tuning::{IMPACT_PASSES, IMPACT_TOLERANCE};

impl<S: Simd, const N: usize> ContactBundle<S, N> {
    /// Whether any lane has work to do in this phase.
    #[inline(always)]
    pub fn takes_part_in(&self, phase: ImpactPhase) -> bool {
        if phase == ImpactPhase::Select { self.has_restitution } else { self.round.is_some() }
    }

    /// Runs one iteration of a phase. Returns the fastest approach when selecting, and otherwise
    /// the change of speed. Zero means that the phase has nothing more to do.
    #[inline(always)]
    pub fn solve_impact(
        &mut self,
        phase: ImpactPhase,
        cx: &Context,
        bodies: &mut [WideTwist<S>; 2],
        terms: Option<&ExtendedTerms<S>>,
    ) -> Wide<S> {
        let RelativeMotion { separation, mut slip } = self.relative_motion(bodies);
        if let Some(terms) = terms {
            slip = slip + terms.surface_velocity;
        }
        let (round, change) = match (phase, self.round) {
            (ImpactPhase::Select, _) => return self.begin_round(cx, separation),
            (_, None) => return self.total_normal_impulse.splat_like(0.0),
            (ImpactPhase::Reflect, Some(round)) => {
                self.solve_restitution(round, separation, bodies)
            }
            (ImpactPhase::Friction, Some(round)) => self.solve_impact_friction(round, slip, bodies),
        };
        self.round = Some(round);
        change
    }

    /// Begins a round with the points that are about to hit. Returns their fastest approach.
    #[inline(always)]
    fn begin_round(&mut self, cx: &Context, separation: WideVec<S>) -> Wide<S> {
        let zero = self.total_normal_impulse.splat_like(0.0);
        let (mut approach_speeds, mut fastest) = ([zero; N], zero);
        for i in 0..N {
            let (point, approach) = (&self.points[i], -self.separation_at(i, separation));
            // The restitution threshold, the least approach that bounces, includes what gravity
            // adds in a step. So adding it here allows for the speed that the substep may add.
            let arrives = point.gap.simd_lt((approach + self.restitution_threshold) * cx.substep.h);
            let hits = arrives
                & approach.simd_gt(self.restitution_threshold)
                & point.effective_mass.simd_gt(0.0);
            approach_speeds[i] = hits.select(approach, zero);
            fastest = approach_speeds[i].at_least(fastest);
        }
        let (impulses, friction_impulse) = ([zero; N], WideVec::zero(zero.simd));
        let round = ImpactRound {
            approach_speeds,
            impulses,
            friction_impulse,
            tolerance: fastest * IMPACT_TOLERANCE,
        };
        self.round = if fastest.simd_gt(0.0).any_true() { Some(round) } else { None };
        fastest
    }

    /// One iteration towards Newton's law of restitution, with the coefficient e:
    ///
    /// ```text
    /// uᵢ ≥ e·approachᵢ,    γᵢ ≥ 0,    and one of the two is an equality.
    /// ```
    ///
    /// Returns the updated round and the largest change of speed.
    #[inline(always)]
    fn solve_restitution(
        &mut self,
        mut round: ImpactRound<S, N>,
        separation: WideVec<S>,
        bodies: &mut [WideTwist<S>; 2],
    ) -> (ImpactRound<S, N>, Wide<S>) {
        let zero = self.total_normal_impulse.splat_like(0.0);
        let (mut uncoupled, mut weights, mut speed_deficits) = ([zero; N], [zero; N], [zero; N]);
        for i in 0..N {
            weights[i] =
                round.approach_speeds[i].simd_gt(0.0).select(self.points[i].effective_mass, zero);
            speed_deficits[i] =
                self.restitution * round.approach_speeds[i] - self.separation_at(i, separation);
            uncoupled[i] = round.impulses[i] + weights[i] * speed_deficits[i];
        }
        let mut impulses = round.impulses;
        let mut changes = self.solve_normals(&uncoupled, &weights, &mut impulses, IMPACT_PASSES);

        // The changes Δγ of the impulses obey ΔγᵀWΔγ ≤ Δγ·speed_deficits at the solution. Short of
        // the solution, Δγ is scaled down until they do, so as to add no energy.
        let (mut linear_term, mut quadratic_term, mut largest) = (zero, zero, zero);
        for i in 0..N {
            let mut response = changes[i] * self.points[i].effective_mass.recip_or_zero();
            largest = response.abs().at_least(largest);
            for j in 0..i {
                response += self.face.coupling[pair_index(i, j)] * changes[j] * 2.0;
            }
            quadratic_term += changes[i] * response;
            linear_term += changes[i] * speed_deficits[i];
        }
        let mut scale = zero.splat_like(1.0);
        if N > 1 {
            scale = quadratic_term
                .simd_gt(linear_term)
                .select((linear_term / quadratic_term).at_least(0.0), scale);
        }
        // A lane that has converged stays the same to the bit, however long the other islands that
        // are solved with it go on.
        scale = largest.simd_gt(round.tolerance).select(scale, zero);
        for i in 0..N {
            changes[i] *= scale;
            round.impulses[i] += changes[i];
        }
        let normal_change = self.resultant(&changes);
        self.apply_impulses(bodies, normal_change, WideVec::zero(zero.simd));
        self.total_normal_impulse += normal_change.z;
        self.bounce_impulse += normal_change.z;
        (round, largest * scale)
    }

    /// One iteration of friction, within the bound that the round's normal impulses set. Returns
    /// the updated round and the change of slip.
    #[inline(always)]
    fn solve_impact_friction(
        &mut self,
        mut round: ImpactRound<S, N>,
        slip: WideVec<S>,
        bodies: &mut [WideTwist<S>; 2],
    ) -> (ImpactRound<S, N>, Wide<S>) {
        let (no_impulse, load) =
            (WideVec::zero(self.total_normal_impulse.simd), self.resultant(&round.impulses).z);
        let friction_change = self.solve_friction(round.friction_impulse, slip, no_impulse, load)
            - round.friction_impulse;
        let change =
            friction_change.dot(friction_change).sqrt() * self.friction_mass.recip_or_zero();
        let scale =
            change.simd_gt(round.tolerance).select(load.splat_like(1.0), load.splat_like(0.0));
        round.friction_impulse = round.friction_impulse + friction_change * scale;
        self.apply_impulses(bodies, no_impulse, friction_change * scale);
        (round, change * scale)
    }
}
