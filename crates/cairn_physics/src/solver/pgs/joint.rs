//! The PGS iteration of a joint, and its other passes: the warm start and its scaling, and the new
//! linearisation in each substep.
//!
//! The pivot (point-to-point constraint) and the other locks (equality rows) of a joint are solved
//! as one block, by an LDLᵀ factor of W = JM⁻¹Jᵀ. Each limit and drive then acts *through* the
//! locks: its impulse comes with the lock impulses that keep the locks satisfied. So a hinge's
//! motor feels the door's inertia about the hinge in one iteration.
//!
//! PGS is projected Gauss-Seidel. A *drive* is a motor or a spring. J is the Jacobian, M the mass
//! matrix, γ an impulse, v the velocities, and b a bias. The goal `Push` corrects position errors,
//! and `Relax` takes the speed of that correction back out. A pass writes only the bundle, which
//! holds one joint in each SIMD lane, and the velocities of its bodies, a gear's third body among
//! them.

use super::pass::{Pass, PgsBundle};
use crate::joint::MAX_LOCKS;
use crate::simd::*;
use crate::solver::constraints::Context;
use crate::solver::constraints::joint::{JointBundle, TwistPair, add, add_scaled, dot};
use crate::solver::layout::Velocities;
use crate::solver::model::Goal;

impl<S: Simd> JointBundle<S> {
    /// One iteration on all rows. Returns the residual as a speed, if residuals are measured.
    #[inline(always)]
    fn solve(&mut self, simd: S, goal: Goal, cx: &Context, bodies: &mut TwistPair<S>) -> Wide<S> {
        let (locks, zero) = (self.lock_count(), Wide::splat(simd, 0.0));
        let mut residual = zero;
        // The pivot and the locks, with the mass scale s of their spring (one is rigid) and the
        // remembered impulses γ̄ that they carry at zero error:
        //
        //     Δγ = (1 − s)(γ̄ − γ) − s·W⁻¹(Jv + b)
        //
        // The direct solver of trees corrects the errors of its own joints, so here such joints are
        // rigid and are not pushed.
        let direct = Mask::from_bitmask(simd, self.direct_lanes.into());
        let [pushed, relaxed] = [goal as usize, Goal::Relax as usize];
        let pivot_velocity = self.pivot.relative_velocity(*bodies)
            + self.pivot.bias[relaxed].or_else(direct, self.pivot.bias[pushed]);
        let mut pivot_excess = self.pivot.impulse_for(pivot_velocity);
        let soft = zero.splat_like(if goal == Goal::Push {
            cx.substep.joint_softness.mass_scale
        } else {
            1.0
        });
        let mass_scale = direct.select(zero.splat_like(1.0), soft);
        let impulse_scale = zero.splat_like(1.0) - mass_scale;
        let mut lock_impulses = None;
        if locks > 0 {
            let mut excess = [zero; MAX_LOCKS];
            for (i, row) in self.rows[..locks].iter().enumerate() {
                excess[i] = dot(row.jacobian, *bodies)
                    + direct.select(row.bias[relaxed], row.bias[pushed])
                    - row.pivot_coupling.dot(pivot_velocity);
                for j in 0..i {
                    excess[i] -= row.factor[j] * excess[j];
                }
            }
            for i in 0..locks {
                excess[i] *= self.rows[i].effective_mass;
            }
            self.back_substitute(&mut excess);
            let lock_impulses = lock_impulses.insert([WideTwist::zero(simd); 2]);
            for (row, excess) in self.rows[..locks].iter_mut().zip(excess) {
                let change = (row.remembered - row.impulse) * impulse_scale - excess * mass_scale;
                row.impulse += change;
                pivot_excess = pivot_excess - row.pivot_coupling * excess;
                *lock_impulses = add_scaled(*lock_impulses, row.jacobian, change);
                if cx.substep.measures_residual {
                    residual =
                        (change.abs() * row.effective_mass.recip_or_zero()).at_least(residual);
                }
            }
        }
        let change = (self.pivot.remembered - self.pivot.impulse) * impulse_scale
            - pivot_excess * mass_scale;
        self.pivot.impulse = self.pivot.impulse + change;
        let response = self.respond(self.pivot.body_impulses(change));
        *bodies = add(*bodies, response);
        if let Some(lock_impulses) = lock_impulses {
            *bodies = add(*bodies, self.respond(lock_impulses));
        }
        if cx.substep.measures_residual {
            let speed = self.pivot.relative_velocity(response).length();
            residual = speed.at_least(residual);
        }

        // Each limit and drive, with its effective mass m through the locks, and its own mass scale
        // s, which is one for a limit:
        //
        //     γ ← clamp(s·(max(0, γ − m(Jv + b_lower)) + min(0, γ − m(Jv + b_upper))))
        //
        // A drive's two biases are equal. A limit that acts as a spring first moves both terms
        // towards γ̄ by the share `softening`, which is one minus that spring's mass scale.
        let (locks, bounded) = self.rows.split_at_mut(locks);
        for (row, bounds) in bounded.iter_mut().zip(&self.bounds) {
            let trial = row.impulse - row.effective_mass * dot(row.jacobian, *bodies);
            let mut lower = trial - row.effective_mass * row.bias[goal as usize];
            let mut upper = trial - row.effective_mass * bounds.upper_bias[goal as usize];
            if goal == Goal::Push {
                let softening = direct.select(zero, bounds.softening);
                lower += (row.remembered - lower) * softening;
                upper += (row.remembered - upper) * softening;
            }
            let (lower, upper) = (lower.at_least(0.0), upper.at_most(0.0));
            let change = ((lower + upper) * bounds.mass_scale)
                .at_least(-bounds.max_impulse)
                .at_most(bounds.max_impulse)
                - row.impulse;
            row.impulse += change;
            for (lock, share) in locks.iter_mut().zip(row.factor) {
                lock.impulse -= share * change;
            }
            self.pivot.impulse = self.pivot.impulse - row.pivot_coupling * change;
            *bodies = add_scaled(*bodies, bounds.response, change);
            if cx.substep.measures_residual {
                residual = (change.abs() * row.effective_mass.recip_or_zero()).at_least(residual);
            }
        }
        residual
    }
}

impl<S: Simd> PgsBundle<S> for JointBundle<S> {
    fn can_bounce(&self) -> bool {
        false
    }

    #[inline(always)]
    fn run_pass(
        &mut self,
        simd: S,
        pass: Pass,
        cx: &Context,
        mut velocities: Velocities,
    ) -> Wide<S> {
        let mut residual = Wide::splat(simd, 0.0);
        if pass == Pass::TrimWarmStart {
            self.scale_impulses(cx.impulse_scale(simd, velocities.lanes()));
        }
        if !pass.uses_velocities() || matches!(pass, Pass::Impact(_)) {
            return residual;
        }
        let (mut bodies, initial_impulses) =
            self.load_velocities(simd, &velocities, pass != Pass::WarmStart);
        if !self.is_linearised
            && matches!(pass, Pass::Relinearise | Pass::Solve { goal: Goal::Push, .. })
        {
            // The warm start repeated the last impulses along the old Jacobians. Move the impulses
            // to the new Jacobians.
            let old = self.body_impulses();
            self.pivot.total_impulse = self.pivot.total_impulse + self.pivot.impulse;
            for row in &mut self.rows {
                row.total_impulse += row.impulse;
            }
            self.linearise(simd, velocities.lanes(), cx);
            let new = self.body_impulses();
            bodies = add(bodies, self.respond([new[0] - old[0], new[1] - old[1]]));
        }
        match pass {
            Pass::WarmStart => bodies = add(bodies, self.respond(self.body_impulses())),
            Pass::Solve { goal, .. } => {
                residual = self.solve(simd, goal, cx, &mut bodies);
                self.is_linearised &= goal == Goal::Push;
            }
            Pass::UpdateGaps => self.is_linearised = false,
            Pass::Impact(_)
            | Pass::ScaleBounces
            | Pass::TrimWarmStart
            | Pass::UpdateInertia
            | Pass::Relinearise => {}
            #[cfg(feature = "papers")]
            Pass::ResidualScale => {}
        }
        self.store_velocities(simd, &mut velocities, bodies, initial_impulses);
        residual
    }
}
