//! The visit to a contact.
//!
//! A visit reads the bodies once, solves the points against each other, then friction within the
//! bound that they set, and writes the bodies once. Its fixed points obey Coulomb's law exactly: the
//! normal rows never see the slip, so a sliding body does not lift.

use super::visit::{Pass, Visit};
use crate::simd::*;
use crate::solver::constraints::Context;
use crate::solver::constraints::contact::{ContactBundle, Extras, Point, Relative, pair_index};
use crate::solver::layout::{Lanes, Velocities};
use crate::solver::model::Goal;
use crate::tuning::FACE_PASSES;

impl<S: Simd, const N: usize> ContactBundle<S, N> {
    /// Gauss-Seidel on the points: `γᵢ ← max(0, aloneᵢ − weightᵢ Σⱼ Wᵢⱼ Δγⱼ)`, where `alone` is what each
    /// point would take by itself. Returns the changes Δγ.
    #[inline(always)]
    pub fn solve_normals(
        &self,
        alone: &[Wide<S>; N],
        weights: &[Wide<S>; N],
        impulses: &mut [Wide<S>; N],
        passes: usize,
    ) -> [Wide<S>; N] {
        let before = *impulses;
        let mut changes = [before[0].filled(0.0); N];
        for pass in 0..if N == 1 { 1 } else { passes } {
            for i in 0..N {
                let mut impulse = alone[i];
                // The latest change comes last, so that the others need not wait for it.
                for k in 1..N {
                    let j = (i + k) % N;
                    if pass > 0 || j < i {
                        impulse -= weights[i] * self.face.coupling[pair_index(i, j)] * changes[j];
                    }
                }
                impulses[i] = impulse.at_least(0.0);
                changes[i] = impulses[i] - before[i];
            }
        }
        changes
    }

    /// One projected step of friction from `friction`, once `push` has been added to the normal load.
    #[inline(always)]
    pub fn solve_friction(
        &self,
        friction: WideVec<S>,
        slip: WideVec<S>,
        push: WideVec<S>,
        load: Wide<S>,
    ) -> WideVec<S> {
        let mut slip = slip + self.slip_by_push * push.z;
        if N > 1 {
            slip = slip + self.face.slip_by_tilt[0] * push.x + self.face.slip_by_tilt[1] * push.y;
        }
        let mut trial = friction - slip * self.friction_mass;
        if N == 1 {
            trial.z = load.filled(0.0);
        }
        within(trial, self.coefficient * load)
    }

    #[inline(always)]
    fn solve(
        &mut self,
        goal: Goal,
        cx: &Context,
        bodies: &mut [WideTwist<S>; 2],
        extras: Option<&Extras<S>>,
    ) -> Wide<S> {
        let (substep, zero) = (cx.substep, self.total.filled(0.0));
        let one = zero.filled(1.0);
        let Relative { opening, mut slip } = self.relative(bodies);
        let [bias_rate, mass_scale] = match (goal, extras) {
            (Goal::Push, _) if N == 1 && !self.preloaded => {
                [zero.filled(substep.point.bias_rate), one]
            }
            (Goal::Push, _) => [self.face.bias_rate, self.face.mass_scale],
            (Goal::Relax, None) => [zero, one],
            (Goal::Relax, Some(extras)) => extras.relaxed,
        };

        let (mut alone, mut weights) = ([zero; N], [zero; N]);
        for i in 0..N {
            let Point { effective_mass, gap, impulse, .. } = self.points[i];
            let speed = self.at_point(i, opening);
            // An open gap may close within the substep, and no sooner.
            let open = gap.simd_gt(0.0);
            let bias = open.select(
                gap * substep.inverse_h,
                (gap * bias_rate).at_least(-substep.max_push_speed),
            );
            let mut mass_scale = open.select(one, mass_scale);
            if goal == Goal::Relax && self.bouncy {
                // What is about to bounce must keep its speed for the next impact pass.
                mass_scale = (impulse.simd_eq(0.0) & speed.simd_lt(-self.bounce_speed))
                    .select(zero, mass_scale);
            }
            alone[i] = mass_scale * (impulse - effective_mass * (speed + bias));
            if goal == Goal::Push && self.shift_capped {
                alone[i] += open.select(zero, self.unshifted_load(i));
            }
            weights[i] = mass_scale * effective_mass;
        }
        let mut impulses = self.impulses();
        let changes = self.solve_normals(&alone, &weights, &mut impulses, FACE_PASSES);
        let (push, mut load) = (self.resultant(&changes), zero);
        if goal == Goal::Relax {
            // `update_gaps` has counted what the substep held until now.
            self.total += push.z;
        }
        for i in 0..N {
            self.points[i].impulse = impulses[i];
            load = if i == 0 { impulses[0] } else { load + impulses[i] };
        }

        if let Some(extras) = extras {
            slip = slip + extras.belt;
        }
        if N > 1 {
            (slip.x, slip.y) = (slip.x + self.face.carry[0], slip.y + self.face.carry[1]);
        }
        let friction = self.solve_friction(self.friction, slip, push, load);
        let shear = friction - self.friction;
        self.friction = friction;
        self.apply(bodies, push, shear);

        let mut residual = zero;
        if substep.measure {
            residual = shear.dot(shear).sqrt() * self.friction_mass.recip_or_zero();
            for i in 0..N {
                residual = (changes[i].abs() * self.points[i].effective_mass.recip_or_zero())
                    .at_least(residual);
            }
        }
        residual
    }

    /// A visit, on velocities that the caller loads and stores.
    #[inline(always)]
    pub fn act(
        &mut self,
        pass: Pass,
        lanes: &Lanes,
        cx: &Context,
        bodies: &mut [WideTwist<S>; 2],
        extras: Option<&Extras<S>>,
    ) -> Wide<S> {
        let simd = self.total.simd;
        if matches!(pass, Pass::UpdateGaps | Pass::Solve { goal: Goal::Relax, first: true }) {
            self.update_gaps(simd, lanes, cx, bodies);
        }
        match pass {
            Pass::WarmStart => self.apply(bodies, self.resultant(&self.impulses()), self.friction),
            Pass::Impact(phase) => return self.bounce(phase, cx, bodies, extras),
            Pass::Solve { goal: Goal::Push, .. } => {
                return self.solve(Goal::Push, cx, bodies, extras);
            }
            Pass::Solve { goal: Goal::Relax, .. } => {
                return self.solve(Goal::Relax, cx, bodies, extras);
            }
            Pass::TrimWarmStart => {
                let share = cx.rescaling(simd, lanes);
                self.points.iter_mut().for_each(|point| point.impulse *= share);
                self.friction = self.friction * share;
                let mut remembered = self.preload.impulse;
                remembered.iter_mut().for_each(|impulse| *impulse *= share);
                self.set_preload(remembered, cx.substep);
            }
            Pass::ScaleBounces => {
                self.total += self.bounced * (cx.rescaling(simd, lanes) - 1.0);
                self.bounced = self.total.filled(0.0);
            }
            Pass::UpdateInertia => self.update_inertia(simd, lanes, cx),
            Pass::UpdateGaps | Pass::Relinearise | Pass::Scale => {}
        }
        Wide::splat(simd, 0.0)
    }
}

/// The nearest vector that is no longer than `bound`.
#[inline(always)]
pub(crate) fn within<S: Simd>(vector: WideVec<S>, bound: Wide<S>) -> WideVec<S> {
    let length = vector.dot(vector).sqrt();
    vector * length.simd_gt(bound).select(bound / length, bound.filled(1.0))
}

impl<S: Simd, const N: usize> Visit<S> for ContactBundle<S, N> {
    fn can_bounce(&self) -> bool {
        self.bouncy
    }

    #[inline(always)]
    fn visit(&mut self, simd: S, pass: Pass, cx: &Context, mut velocities: Velocities) -> Wide<S> {
        if matches!(pass, Pass::Impact(phase) if !self.takes_part_in(phase)) {
            return Wide::splat(simd, 0.0);
        }
        let mut bodies = velocities.load(simd);
        let speed = self.act(pass, velocities.lanes(), cx, &mut bodies, None);
        velocities.store(bodies);
        speed
    }
}
