//! Algorithm 1 for a joint: its rows one after another, each with η = 1/Wᵢᵢ.
//!
//! A lock is a bilateral row with b = g/h. A motor is the same with b = ∂g/∂t, up to its greatest force.

use glam::Vec3A;

use crate::joint::Joint;
use crate::math::Twist;
use crate::simd::*;
use crate::solver::constraints::joint::{JointBundle, Pair, add, add_scaled, dot};
use crate::solver::constraints::{Bundle, Context};
use crate::solver::layout::{Lanes, Records, Velocities};
use crate::solver::model::{Goal, Impulses, Substep, System};
use crate::solver::pgs::{Pass, Visit};

pub(crate) struct RowBundle<S: Simd> {
    joint: JointBundle<S>,
    /// The three of the pivot, and then one for each of the joint's other rows.
    lines: Vec<Line<S>>,
}

const PIVOT_ROWS: usize = 3;

struct Line<S: Simd> {
    jacobian: Pair<S>,
    bias: Wide<S>,
    /// M⁻¹D.
    response: Pair<S>,
    /// Not zero for a spring.
    compliance: Wide<S>,
    /// ωη.
    step: Wide<S>,
}

impl<S: Simd> RowBundle<S> {
    #[inline(always)]
    fn add_line(&mut self, jacobian: Pair<S>, bias: Wide<S>, compliance: Wide<S>, cx: &Context) {
        let response = self.joint.respond(jacobian);
        let step =
            (dot(jacobian, response) + compliance).recip_or_zero() * cx.substep.relaxation.omega;
        if !cx.substep.relaxation.warm_start {
            *self.impulse(self.lines.len()) = step.filled(0.0);
        }
        self.lines.push(Line { jacobian, bias, response, compliance, step });
    }

    #[inline(always)]
    fn impulse(&mut self, i: usize) -> &mut Wide<S> {
        match i.checked_sub(PIVOT_ROWS) {
            None => self.joint.pivot.impulse.axis(i),
            Some(row) => &mut self.joint.rows[row].impulse,
        }
    }

    /// Π(γ − ωη(Dᵀv + b)).
    #[inline(always)]
    fn aim(&self, i: usize, impulse: Wide<S>, bodies: Pair<S>) -> Wide<S> {
        let Line { jacobian, bias, compliance, step, .. } = self.lines[i];
        let trial = impulse - step * (dot(jacobian, bodies) + compliance * impulse);
        let lower = trial - step * bias;
        let Some(bounded) = i.checked_sub(PIVOT_ROWS + self.joint.locks()) else { return lower };
        let bounds = &self.joint.bounds[bounded];
        let upper = trial - step * bounds.upper_bias[Goal::Push as usize];
        (lower.at_least(0.0) + upper.at_most(0.0)).at_least(-bounds.cap).at_most(bounds.cap)
    }

    #[inline(always)]
    fn residual(&self, i: usize, change: Wide<S>) -> Wide<S> {
        change.abs() * self.lines[i].step.recip_or_zero()
    }
}

impl<S: Simd> Bundle<S> for RowBundle<S> {
    type Record = Joint;

    #[inline(always)]
    fn assemble(
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        velocities: &[Twist],
        recycled: &mut Option<Self>,
    ) -> Self {
        let (mut old, lines) = recycled.take().map(|old| (old.joint, old.lines)).unzip();
        let joint = JointBundle::assemble(simd, lanes, cx, velocities, &mut old);
        let (mut bundle, zero) =
            (Self { joint, lines: lines.unwrap_or_default() }, WideVec::zero(simd));
        bundle.lines.clear();
        let mut pivot = bundle.joint.pivot;
        for (i, axis) in Vec3A::AXES.into_iter().enumerate() {
            let jacobian = pivot.spread(WideVec::splat(simd, axis).or_else(pivot.present, zero));
            bundle.add_line(jacobian, *pivot.bias[Goal::Push as usize].axis(i), zero.x, cx);
        }
        for i in 0..bundle.joint.rows.len() {
            let (joint, row) = (&bundle.joint, &bundle.joint.rows[i]);
            let compliance = match i.checked_sub(joint.locks()) {
                Some(k) => {
                    (joint.bounds[k].mass_scale.recip_or_zero() - 1.0)
                        * row.effective_mass.recip_or_zero()
                }
                None => zero.x,
            };
            bundle.add_line(row.jacobian, row.bias[Goal::Push as usize], compliance, cx);
        }
        bundle
    }

    #[inline(always)]
    fn measure_error(&mut self, simd: S, lanes: &Lanes, cx: &Context) -> Wide<S> {
        self.joint.measure_error(simd, lanes, cx)
    }

    #[inline(always)]
    fn store(&self, substep: &Substep, joints: Records<Joint>) {
        self.joint.store(substep, joints);
    }

    fn export_rows(&self, lanes: &Lanes, lane: usize, cx: &Context, system: &mut System) {
        self.joint.export_rows(lanes, lane, cx, system);
    }

    fn import_impulses(
        &mut self,
        lanes: &Lanes,
        lane: usize,
        cx: &Context,
        impulses: &mut Impulses,
    ) {
        self.joint.import_impulses(lanes, lane, cx, impulses);
    }
}

impl<S: Simd> Visit<S> for RowBundle<S> {
    fn can_bounce(&self) -> bool {
        false
    }

    #[inline(always)]
    fn visit(&mut self, simd: S, pass: Pass, cx: &Context, mut velocities: Velocities) -> Wide<S> {
        let zero = Wide::splat(simd, 0.0);
        let (mut bodies, held) =
            self.joint.load_velocities(simd, &velocities, pass != Pass::WarmStart);
        let mut speed = zero;
        match pass {
            Pass::Solve { .. } => {
                for i in 0..self.lines.len() {
                    let impulse = *self.impulse(i);
                    let change = self.aim(i, impulse, bodies) - impulse;
                    let kept = change * cx.substep.relaxation.lambda;
                    *self.impulse(i) += kept;
                    bodies = add_scaled(bodies, self.lines[i].response, kept);
                    if cx.substep.measure {
                        speed = self.residual(i, change).at_least(speed);
                    }
                }
            }
            Pass::Scale => {
                for i in 0..self.lines.len() {
                    speed = self.residual(i, self.aim(i, zero, bodies)).at_least(speed);
                }
            }
            Pass::WarmStart => bodies = add(bodies, self.joint.respond(self.joint.impulse())),
            Pass::Impact(_)
            | Pass::ScaleBounces
            | Pass::UpdateGaps
            | Pass::UpdateInertia
            | Pass::TrimWarmStart
            | Pass::Relinearise => {}
        }
        self.joint.store_velocities(simd, &mut velocities, bodies, held);
        speed
    }
}
