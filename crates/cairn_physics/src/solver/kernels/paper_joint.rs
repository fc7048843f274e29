//! Algorithm 1 for a joint: its rows one after another, each with η = 1/Wᵢᵢ.
//!
//! A lock is a bilateral row with b = g/h. A motor is the same with b = ∂g/∂t, up to its greatest force.

use super::joint::{JointBundle, Pair, add, add_scaled, dot};
use super::{Bundle, Context, JointOutcome, Pass};
use crate::math::Twist;
use crate::simd::*;
use crate::solver::layout::{Lanes, Velocities};
use crate::solver::system::{Goal, Impulses, System};

pub(super) struct RowBundle<S: Simd> {
    joint: JointBundle<S>,
    /// One for each of the joint's rows.
    gains: Vec<Gain<S>>,
}

#[derive(Clone, Copy)]
struct Gain<S: Simd> {
    /// M⁻¹D.
    response: Pair<S>,
    /// Not zero for a spring.
    compliance: Wide<S>,
    /// ωη.
    step: Wide<S>,
}

impl<S: Simd> RowBundle<S> {
    /// Π(γ − ωη(Dᵀv + b)).
    #[inline(always)]
    fn aim(&self, i: usize, impulse: Wide<S>, bodies: Pair<S>) -> Wide<S> {
        let (row, Gain { compliance, step, .. }) = (&self.joint.rows[i], self.gains[i]);
        let trial = impulse - step * (dot(row.jacobian, bodies) + compliance * impulse);
        let lower = trial - step * row.bias[Goal::Push as usize];
        let Some(bounded) = i.checked_sub(self.joint.locks()) else { return lower };
        let bounds = &self.joint.bounds[bounded];
        let upper = trial - step * bounds.upper_bias[Goal::Push as usize];
        (lower.at_least(0.0) + upper.at_most(0.0)).at_least(-bounds.cap).at_most(bounds.cap)
    }

    #[inline(always)]
    fn residual(&self, i: usize, change: Wide<S>) -> Wide<S> {
        change.abs() * self.gains[i].step.recip_or_zero()
    }
}

impl<S: Simd> Bundle<S> for RowBundle<S> {
    type Outcome = JointOutcome;

    #[inline(always)]
    fn assemble(
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        velocities: &[Twist],
        recycled: &mut Option<Self>,
    ) -> Self {
        let (mut old, gains) = recycled.take().map(|old| (old.joint, old.gains)).unzip();
        let mut joint = JointBundle::assemble(simd, lanes, cx, velocities, &mut old);
        let (mut gains, zero) = (gains.unwrap_or_default(), Wide::splat(simd, 0.0));
        gains.clear();
        for i in 0..joint.rows.len() {
            let row = joint.rows[i];
            let compliance = match i.checked_sub(joint.locks()) {
                Some(k) => (joint.bounds[k].keep.recip_or_zero() - 1.0) * row.step.recip_or_zero(),
                None => zero,
            };
            let response = joint.respond(row.jacobian);
            let eta = (dot(row.jacobian, response) + compliance).recip_or_zero();
            gains.push(Gain { response, compliance, step: eta * cx.substep.relaxation.omega });
            if !cx.substep.relaxation.warm_start {
                joint.rows[i].impulse = zero;
            }
        }
        Self { joint, gains }
    }

    fn can_bounce(&self) -> bool {
        false
    }

    #[inline(always)]
    fn visit(&mut self, simd: S, pass: Pass, cx: &Context, mut velocities: Velocities) -> Wide<S> {
        let zero = Wide::splat(simd, 0.0);
        let (mut bodies, mut speed) = (velocities.load(simd), zero);
        match pass {
            Pass::Solve { .. } => {
                for i in 0..self.gains.len() {
                    let impulse = self.joint.rows[i].impulse;
                    let change = self.aim(i, impulse, bodies) - impulse;
                    let kept = change * cx.substep.relaxation.lambda;
                    self.joint.rows[i].impulse += kept;
                    bodies = add_scaled(bodies, self.gains[i].response, kept);
                    if cx.substep.measure {
                        speed = self.residual(i, change).at_least(speed);
                    }
                }
            }
            Pass::Gauge => {
                for i in 0..self.gains.len() {
                    speed = self.residual(i, self.aim(i, zero, bodies)).at_least(speed);
                }
            }
            Pass::WarmStart => bodies = add(bodies, self.joint.respond(self.joint.impulse(simd))),
            Pass::Impact | Pass::Follow | Pass::Relinearise => {}
        }
        velocities.store(bodies);
        speed
    }

    fn export(&self, lanes: &Lanes, cx: &Context, outcome: &mut [JointOutcome; LANES]) {
        self.joint.export(lanes, cx, outcome);
    }

    fn state(&self, lanes: &Lanes, lane: usize, cx: &Context, system: &mut System) {
        self.joint.state(lanes, lane, cx, system);
    }

    fn absorb(&mut self, lanes: &Lanes, lane: usize, cx: &Context, impulses: &mut Impulses) {
        self.joint.absorb(lanes, lane, cx, impulses);
    }
}
