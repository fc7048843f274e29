//! The PGS iteration of a contact, and its other passes: the warm start, impacts, the scaling of
//! impulses, and the updates of gaps and inertia.
//!
//! An iteration reads the bodies' velocities once, solves the points against each other, solves
//! friction within the bound that their impulses set, and writes the velocities once. Its fixed
//! points obey Coulomb's law exactly: the normal rows never see the slip, so a sliding body does
//! not lift.
//!
//! PGS is projected Gauss-Seidel. A *bundle* holds one contact of `N` points in each SIMD lane, and
//! a pass writes only the bundle and its bodies' velocities. γ is an impulse, u a point's speed of
//! separation, μ the friction coefficient, h the length of a substep, J the Jacobian, and M the
//! mass matrix. The goal `Push` corrects overlaps, and `Relax` takes the speed of that correction
//! back out.

use arrayvec::ArrayVec;

use super::pass::{Pass, PgsBundle};
use crate::simd::*;
use crate::solver::constraints::contact::{
    ContactBundle, ExtendedTerms, Point, RelativeMotion, pair_index,
};
use crate::solver::constraints::{Bundle, Context};
use crate::solver::layout::{Block, Lanes, Velocities};
use crate::solver::model::Goal;
use crate::tuning::FACE_PASSES;

/// How many bundles go through each part of an iteration together.
const GROUP_SIZE: usize = 4;

/// What one iteration has changed of a contact's impulses.
#[derive(Clone, Copy)]
struct Update<S: Simd> {
    /// The change of the [`resultant`](ContactBundle::resultant) of the normal impulses.
    normal: WideVec<S>,
    friction: WideVec<S>,
    /// The residual in m/s, if residuals are measured.
    residual: Wide<S>,
}

impl<S: Simd, const N: usize> ContactBundle<S, N> {
    /// Runs Gauss-Seidel `passes` over the points of one contact, and returns the changes Δγ of the
    /// `impulses`:
    ///
    /// ```text
    /// γᵢ ← max(0, uncoupledᵢ − weightᵢ Σⱼ Wᵢⱼ Δγⱼ),    j ≠ i
    /// ```
    ///
    /// `uncoupled` is the impulse that each point would take by itself, `weights` is each point's
    /// effective mass times its mass scale, and W = JM⁻¹Jᵀ.
    #[inline(always)]
    pub fn solve_normals(
        &self,
        uncoupled: &[Wide<S>; N],
        weights: &[Wide<S>; N],
        impulses: &mut [Wide<S>; N],
        passes: usize,
    ) -> [Wide<S>; N] {
        let before = *impulses;
        let mut changes = [before[0].splat_like(0.0); N];
        for pass in 0..if N == 1 { 1 } else { passes } {
            for i in 0..N {
                let mut impulse = uncoupled[i];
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

    /// One projected step of friction, which returns the new accumulated impulse:
    ///
    /// ```text
    /// γₜ ← Π(γₜ − mₜ(slip + Wₜₙ Δγₙ)),    Π projects on ‖γₜ‖ ≤ μ·load
    /// ```
    ///
    /// γₜ is the friction impulse, mₜ its effective mass, and Wₜₙ the slip for a unit normal
    /// impulse. `normal_change` is the resultant Δγₙ of the normal impulses that `slip` does not
    /// include yet, and `load` is the sum of the normal impulses.
    #[inline(always)]
    pub fn solve_friction(
        &self,
        friction: WideVec<S>,
        slip: WideVec<S>,
        normal_change: WideVec<S>,
        load: Wide<S>,
    ) -> WideVec<S> {
        let mut slip = slip + self.slip_per_normal_impulse * normal_change.z;
        if N > 1 {
            slip = slip
                + self.face.slip_per_tilt_impulse[0] * normal_change.x
                + self.face.slip_per_tilt_impulse[1] * normal_change.y;
        }
        let mut trial = friction - slip * self.friction_mass;
        if N == 1 {
            trial.z = load.splat_like(0.0);
        }
        clamp_length(trial, self.friction_coefficient * load)
    }

    /// One iteration on the normal rows and then friction, for the bodies' relative `motion`. With
    /// the mass scale s, the effective mass m and the bias rate β, each point takes
    ///
    /// ```text
    /// γ ← max(0, s(γ − m(u + b))),    b = max(β·gap, −max_push_speed)
    /// ```
    ///
    /// A point whose gap is open is speculative, with `s = 1` and `b = gap/h`. `terms` holds the
    /// surface velocity and the softness of a material that has them.
    #[inline(always)]
    fn solve(
        &mut self,
        goal: Goal,
        cx: &Context,
        motion: RelativeMotion<S>,
        terms: Option<&ExtendedTerms<S>>,
    ) -> Update<S> {
        let (substep, zero) = (cx.substep, self.total_normal_impulse.splat_like(0.0));
        let one = zero.splat_like(1.0);
        let RelativeMotion { separation, mut slip } = motion;
        let [bias_rate, mass_scale] = match (goal, terms) {
            (Goal::Push, _) if N == 1 && !self.has_remembered_load => {
                [zero.splat_like(substep.point_softness.bias_rate), one]
            }
            (Goal::Push, _) => [self.bias_rate, self.mass_scale],
            (Goal::Relax, None) => [zero, one],
            (Goal::Relax, Some(terms)) => terms.relax_softness,
        };

        let (mut uncoupled, mut weights) = ([zero; N], [zero; N]);
        for i in 0..N {
            let Point { effective_mass, gap, impulse, .. } = self.points[i];
            let speed = self.separation_at(i, separation);
            // An open gap may close within the substep, and no sooner.
            let open = gap.simd_gt(0.0);
            let bias = open.select(
                gap * substep.inverse_h,
                (gap * bias_rate).at_least(-substep.max_push_speed),
            );
            let mut mass_scale = open.select(one, mass_scale);
            if goal == Goal::Relax && self.has_restitution {
                // A point that is about to bounce must keep its speed for the next impact pass.
                mass_scale = (impulse.simd_eq(0.0) & speed.simd_lt(-self.restitution_threshold))
                    .select(zero, mass_scale);
            }
            uncoupled[i] = mass_scale * (impulse - effective_mass * (speed + bias));
            // A point's remembered load is built into its `gap`, as a shift of its spring. The
            // shift is capped, and the rest of the load is added here.
            if goal == Goal::Push && self.has_capped_shift {
                uncoupled[i] += open.select(zero, self.unshifted_load(i));
            }
            weights[i] = mass_scale * effective_mass;
        }
        let mut impulses = self.impulses();
        let changes = self.solve_normals(&uncoupled, &weights, &mut impulses, FACE_PASSES);
        let (normal_change, mut load) = (self.resultant(&changes), zero);
        if goal == Goal::Relax {
            // `update_gaps` has already counted the substep's impulses up to this iteration.
            self.total_normal_impulse += normal_change.z;
        }
        for i in 0..N {
            self.points[i].impulse = impulses[i];
            load = if i == 0 { impulses[0] } else { load + impulses[i] };
        }

        if let Some(terms) = terms {
            slip = slip + terms.surface_velocity;
        }
        if N > 1 {
            (slip.x, slip.y) =
                (slip.x + self.face.rotation_slip[0], slip.y + self.face.rotation_slip[1]);
        }
        let friction = self.solve_friction(self.friction_impulse, slip, normal_change, load);
        let friction_change = friction - self.friction_impulse;
        self.friction_impulse = friction;

        let mut residual = zero;
        if substep.measures_residual {
            residual =
                friction_change.dot(friction_change).sqrt() * self.friction_mass.recip_or_zero();
            for i in 0..N {
                residual = (changes[i].abs() * self.points[i].effective_mass.recip_or_zero())
                    .at_least(residual);
            }
        }
        Update { normal: normal_change, friction: friction_change, residual }
    }

    /// Runs a pass that uses no velocities.
    #[inline(always)]
    fn adjust(&mut self, pass: Pass, lanes: &Lanes, cx: &Context) {
        let simd = self.total_normal_impulse.simd;
        match pass {
            Pass::TrimWarmStart => {
                let share = cx.impulse_scale(simd, lanes);
                self.points.iter_mut().for_each(|point| point.impulse *= share);
                self.friction_impulse = self.friction_impulse * share;
                let mut remembered = self.remembered.impulse;
                remembered.iter_mut().for_each(|impulse| *impulse *= share);
                self.set_remembered_loads(remembered, cx.substep);
            }
            Pass::ScaleBounces => {
                self.total_normal_impulse +=
                    self.bounce_impulse * (cx.impulse_scale(simd, lanes) - 1.0);
                self.bounce_impulse = self.total_normal_impulse.splat_like(0.0);
            }
            Pass::UpdateInertia => self.update_inertia(simd, lanes, cx),
            _ => {}
        }
    }

    /// Runs a pass on velocities that the caller loads and stores. Returns each lane's residual.
    #[inline(always)]
    pub fn run_pass_on(
        &mut self,
        pass: Pass,
        lanes: &Lanes,
        cx: &Context,
        bodies: &mut [WideTwist<S>; 2],
        terms: Option<&ExtendedTerms<S>>,
    ) -> Wide<S> {
        let simd = self.total_normal_impulse.simd;
        if matches!(pass, Pass::UpdateGaps | Pass::Solve { goal: Goal::Relax, first: true }) {
            self.update_gaps(simd, lanes, cx, bodies);
        }
        match pass {
            Pass::WarmStart => {
                self.apply_impulses(bodies, self.resultant(&self.impulses()), self.friction_impulse)
            }
            Pass::Impact(phase) => return self.solve_impact(phase, cx, bodies, terms),
            Pass::Solve { goal, .. } => {
                let update = self.solve(goal, cx, self.relative_motion(bodies), terms);
                self.apply_impulses(bodies, update.normal, update.friction);
                return update.residual;
            }
            Pass::TrimWarmStart | Pass::ScaleBounces | Pass::UpdateInertia => {
                self.adjust(pass, lanes, cx)
            }
            Pass::UpdateGaps | Pass::Relinearise => {}
            #[cfg(feature = "papers")]
            Pass::ResidualScale => {}
        }
        Wide::splat(simd, 0.0)
    }
}

/// Projects a vector on the ball of radius `bound`.
#[inline(always)]
pub(crate) fn clamp_length<S: Simd>(vector: WideVec<S>, bound: Wide<S>) -> WideVec<S> {
    let length = vector.dot(vector).sqrt();
    vector * length.simd_gt(bound).select(bound / length, bound.splat_like(1.0))
}

impl<S: Simd, const N: usize> PgsBundle<S> for ContactBundle<S, N> {
    fn can_bounce(&self) -> bool {
        self.has_restitution
    }

    #[inline(always)]
    fn run_pass(
        &mut self,
        simd: S,
        pass: Pass,
        cx: &Context,
        mut velocities: Velocities,
    ) -> Wide<S> {
        if matches!(pass, Pass::Impact(phase) if !self.takes_part_in(phase)) {
            return Wide::splat(simd, 0.0);
        }
        if !pass.uses_velocities() {
            self.adjust(pass, velocities.lanes(), cx);
            return Wide::splat(simd, 0.0);
        }
        let mut bodies = velocities.load(simd);
        let residual = self.run_pass_on(pass, velocities.lanes(), cx, &mut bodies, None);
        velocities.store(bodies);
        residual
    }

    /// One bundle's iteration is a chain of dependent operations, too long for the processor to see
    /// the next bundle's. Three short loops over a few bundles let it overlap them.
    #[inline(always)]
    fn solve_together(
        simd: S,
        pass: Pass,
        cx: &Context,
        block: &mut Block<Option<Self>>,
    ) -> Option<Wide<S>> {
        let Pass::Solve { goal, first } = pass else { return None };
        let mut residuals = Wide::splat(simd, 0.0);
        loop {
            let mut group = ArrayVec::<_, GROUP_SIZE>::new();
            while !group.is_full()
                && let Some((Some(bundle), velocities)) = block.next()
            {
                let bodies = velocities.load(simd);
                if goal == Goal::Relax && first {
                    bundle.update_gaps(simd, velocities.lanes(), cx, &bodies);
                }
                let motion = bundle.relative_motion(&bodies);
                group.push((bundle, velocities, bodies, motion));
            }
            let mut updates = ArrayVec::<_, GROUP_SIZE>::new();
            for (bundle, _, _, motion) in &mut group {
                let next = std::ptr::from_ref::<Self>(bundle).wrapping_add(GROUP_SIZE);
                prefetch_start(next, Self::ITERATED_BYTES);
                updates.push(bundle.solve(goal, cx, *motion, None));
            }
            for ((bundle, velocities, bodies, _), update) in group.iter_mut().zip(&updates) {
                let mut bodies = *bodies;
                bundle.apply_impulses(&mut bodies, update.normal, update.friction);
                velocities.store(bodies);
                residuals = update.residual.at_least(residuals);
            }
            if !group.is_full() {
                return Some(residuals);
            }
        }
    }
}
