//! Linearises a joint bundle at its bodies' present poses, once a substep: computes each row's
//! Jacobian and bias, and the LDLᵀ factor of W = JM⁻¹Jᵀ.
//!
//! The *pivot* is a joint's point-to-point constraint, and its *locks* are its other equality rows.
//! The *bounded* rows are its limits and its *drives*, which are motors and springs. A *carrier* is
//! the third body of a gear, which holds its axles. A *remembered load* is the force that a
//! constraint carries with no position error. A bias is a pair, with an entry for each *goal*:
//! pushing errors out, and then *relaxing*, which does not push.
//!
//! J is the Jacobian, M the mass matrix, h the length of a substep, and m a row's effective mass.
//! These methods write only the bundle, which holds one joint in each SIMD lane. They leave its
//! impulses alone.

use super::geometry::Evaluation;
use super::{JointBundle, TwistPair, add, add_scaled, dot};
use crate::joint::MAX_LOCKS;
use crate::simd::*;
use crate::solver::constraints::{Context, WideInverseMass};
use crate::solver::layout::Lanes;
use crate::solver::model::Substep;
use crate::tuning::{ANGLE_SCALE, MAX_SPRING_SHIFT, REDUNDANCY_TOLERANCE};

/// A row is dropped if it moves its bodies by under this share of what it could if none of their
/// own axes of translation or rotation were locked.
const LOCKED_AXIS_TOLERANCE: f32 = 1e-9;

impl<S: Simd> JointBundle<S> {
    /// Computes the Jacobians and biases at the bodies' present poses, and factors W.
    #[inline(never)]
    pub fn linearise(&mut self, simd: S, lanes: &Lanes, cx: &Context) {
        simd.vectorize(
            #[inline(always)]
            || {
                if cx.bodies.inertia_changed {
                    self.inverse_mass =
                        WideInverseMass::gather(simd, lanes, &cx.bodies.inverse_masses);
                    if let Some((carrier, index)) = self.carrier.as_mut().zip(lanes.carrier()) {
                        carrier.inverse_mass = cx.bodies.inverse_masses[index];
                    }
                }
                let origins = self.local_frames.origins(simd, lanes, cx);
                let curvature_bias =
                    origins.arm_acceleration * Wide::splat(simd, cx.substep.curvature_factor);
                let push =
                    origins.separation * Wide::splat(simd, cx.substep.joint_softness.bias_rate);
                self.pivot.factor(origins.arms, &self.inverse_mass);
                self.pivot.bias = [
                    push.clamp_components(cx.substep.max_joint_push_speed) + curvature_bias,
                    curvature_bias,
                ];
                self.separation = origins.separation;
                if self.rows.is_empty() {
                    return;
                }
                let frames = self.local_frames.world_frames(simd, &origins, lanes, cx);
                // Gaps come from the offset of the bodies, which `f32` holds no more finely than
                // this. `limit_slop` is the share of a joint's size within which a limit counts as
                // reached. The papers' method sets it to zero, which turns this allowance off too.
                let resolution = self.local_frames.offset.length()
                    * if cx.substep.limit_slop > 0.0 { f32::EPSILON } else { 0.0 };
                for i in 0..self.rows.len() {
                    let evaluation = self.evaluate_row(simd, i, &frames);
                    self.rows[i].jacobian = evaluation.jacobian;
                    let response = self.factor_row(i);
                    self.set_biases(i, &evaluation, response, resolution, cx.substep);
                }
            },
        );
        self.is_linearised = true;
    }

    /// Sets the biases b of row `i` and, for a bounded row, its softness and `response`. The row
    /// has the error C, and the *curvature* C″, which is d²C/dt² without any force:
    ///
    /// ```text
    /// lock:     b = β·C + (h/2)·C″
    /// limit:    b = gap/h + (h/2)·C″ at an open end, with β·gap for gap/h at a closed one
    /// drive:    b = β·C − speed,    s = 1/(1 + softness + compliance·m)
    /// ```
    ///
    /// β is a bias rate. The terms in β of locks and limits are capped, and left out when relaxing.
    /// An end of a limit is *closed* if its gap is within a small tolerance, to which `resolution`,
    /// the rounding error of a gap in metres, is added.
    ///
    /// s is a drive's mass scale, as in Box2D's soft constraints. A drive has a `softness` if its
    /// gains are per unit of mass, and otherwise a `compliance`. A limit has neither. When a limit
    /// acts as a spring, it gets a `softening` instead: one minus that spring's mass scale.
    #[inline(always)]
    fn set_biases(
        &mut self,
        i: usize,
        evaluation: &Evaluation<S>,
        response: TwistPair<S>,
        resolution: Wide<S>,
        substep: &Substep,
    ) {
        let (curvature_bias, max_push_speed) =
            (evaluation.curvature * substep.curvature_factor, substep.max_joint_push_speed);
        let (bounded, row) = (i.checked_sub(self.lock_count()), &mut self.rows[i]);
        let error = evaluation.value - row.target;
        let Some(bounded) = bounded else {
            row.bias = [
                (error * substep.joint_softness.bias_rate)
                    .at_least(-max_push_speed)
                    .at_most(max_push_speed)
                    + curvature_bias,
                curvature_bias,
            ];
            return;
        };
        let bounds = &mut self.bounds[bounded];
        let drive = bounds.bias_rate * error - bounds.speed;
        let scale = row.is_angular.select(error.splat_like(ANGLE_SCALE), self.size);
        let (limit_slop, gaps) = (
            scale * substep.limit_slop + resolution,
            [error, bounds.upper_limit - evaluation.value],
        );
        let (mut lower_bias, mut upper_bias) =
            (limit_bias(gaps[0], limit_slop, substep), limit_bias(gaps[1], limit_slop, substep));

        bounds.is_at_limit = gaps[0].at_most(gaps[1]).simd_le(limit_slop);

        // PGS makes a lock a spring about its remembered load. A limit that remembers a load is
        // such a spring too, while its gap is within the spring's deflection. So is a linear limit
        // that is exceeded, as by a stretched rope: pushed back rigidly, the ropes of a net would
        // drive up each other's tension.
        let load = row.remembered.abs();
        let deflection = load
            * row.effective_mass.recip_or_zero()
            * (substep.joint_softness.unit_mass_compliance * substep.inverse_h);
        let loaded = load.simd_gt(0.0);
        let lower = (loaded & row.remembered.simd_gt(0.0)) | (!loaded & gaps[0].simd_lt(gaps[1]));
        let gap = lower.select(gaps[0], gaps[1]);
        let soft = (loaded | !row.is_angular)
            & gap.simd_lt(deflection.at_most(scale * MAX_SPRING_SHIFT))
            & !bounds.is_drive;
        bounds.softening = error.splat_like(0.0);
        // Only a `compliant` step has such springs. The global solvers take limits as rigid.
        if substep.compliant && soft.any_true() {
            let spring = [
                (gap * substep.joint_softness.bias_rate).at_least(-max_push_speed),
                error.splat_like(0.0),
            ];
            for goal in 0..2 {
                lower_bias[goal] = (soft & lower).select(spring[goal], lower_bias[goal]);
                upper_bias[goal] = (soft & !lower).select(spring[goal], upper_bias[goal]);
            }
            bounds.softening = soft.select(
                error.splat_like(1.0 - substep.joint_softness.mass_scale),
                bounds.softening,
            );
        }
        for goal in 0..2 {
            row.bias[goal] = bounds.is_drive.select(drive, curvature_bias + lower_bias[goal]);
            bounds.upper_bias[goal] =
                bounds.is_drive.select(drive, curvature_bias - upper_bias[goal]);
        }
        bounds.mass_scale =
            (bounds.softness + bounds.compliance * row.effective_mass + 1.0).recip_or_zero();
        bounds.response = response;
    }

    /// Computes row `i` of W = LDLᵀ, by eliminating the pivot and the locks before it:
    ///
    /// ```text
    /// Lᵢⱼ = (Wᵢⱼ − Σₖ LᵢₖDₖLⱼₖ)/Dⱼ,    Dᵢ = Wᵢᵢ − Σⱼ Lᵢⱼ²Dⱼ,    k < j < i
    /// ```
    ///
    /// Here W is the Schur complement of the pivot's block. For a bounded row, returns the bodies'
    /// change of velocity for a unit impulse while the pivot and the locks hold.
    #[inline(always)]
    fn factor_row(&mut self, i: usize) -> TwistPair<S> {
        let (jacobian, count) = (self.rows[i].jacobian, i.min(self.lock_count()));
        let free_response = self.respond(jacobian);
        let diagonal = dot(jacobian, free_response);
        let mut pivot_coupling =
            self.pivot.impulse_for(self.pivot.relative_velocity(free_response));
        let mut projected = add(jacobian, self.pivot.body_impulses(-pivot_coupling));
        let mut response = self.respond(projected);
        // `scaled` is the row of LD.
        let (mut scaled, mut factor) = ([diagonal; MAX_LOCKS], [diagonal; MAX_LOCKS]);
        let mut remainder = dot(projected, response);
        for j in 0..count {
            scaled[j] = dot(self.rows[j].jacobian, response);
            for k in 0..j {
                scaled[j] -= scaled[k] * self.rows[j].factor[k];
            }
            factor[j] = scaled[j] * self.rows[j].effective_mass;
            remainder -= scaled[j] * factor[j];
        }
        if i >= self.lock_count() && count > 0 {
            self.back_substitute(&mut factor);
            projected = jacobian;
            for j in 0..count {
                projected = add_scaled(projected, self.rows[j].jacobian, -factor[j]);
                pivot_coupling = pivot_coupling - self.rows[j].pivot_coupling * factor[j];
            }
            projected = add(projected, self.pivot.body_impulses(-pivot_coupling));
            response = self.respond(projected);
            remainder = dot(projected, response);
        }
        // Along an axis on which a body is locked, the diagonal entry is itself only rounding. So
        // the remainder, Dᵢ, is also compared with the entry that the row would have on a free
        // axis.
        let unlocked = self.inverse_mass[0].trace_bound(jacobian[0])
            + self.inverse_mass[1].trace_bound(jacobian[1]);
        let min_remainder =
            (diagonal * REDUNDANCY_TOLERANCE).at_least(unlocked * LOCKED_AXIS_TOLERANCE);
        let (row, is_independent) = (&mut self.rows[i], remainder.simd_gt(min_remainder));
        (row.factor, row.pivot_coupling) = (factor, pivot_coupling);
        row.effective_mass =
            is_independent.select(remainder.recip_or_zero(), remainder.splat_like(0.0));
        response
    }
}

/// The bias of one end of a limit, for each goal: the speed at which its gap may close. A gap up to
/// `limit_slop` counts as an error to correct.
#[inline(always)]
fn limit_bias<S: Simd>(gap: Wide<S>, limit_slop: Wide<S>, substep: &Substep) -> [Wide<S>; 2] {
    let (open, speed) = (gap.simd_gt(limit_slop), gap * substep.inverse_h);
    let push = (gap * substep.limit_bias_rate).at_least(-substep.max_joint_push_speed);
    [open.select(speed, push), open.select(speed, gap.splat_like(0.0))]
}
