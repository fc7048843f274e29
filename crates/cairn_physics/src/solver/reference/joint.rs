//! Algorithm 1 of Anitescu and Tasora, for a joint: its rows one after another.
//!
//! ```text
//! γ ← λΠ(γ − ωη(Dᵀv + b)) + (1 − λ)γ,    η = 1/Wᵢᵢ
//! ```
//!
//! γ is a row's impulse, Π its clamp to the bounds, v the velocities, M the mass matrix, D the
//! transposed Jacobian, and W = DᵀM⁻¹D. ω and λ are the relaxation factors. A lock (equality row)
//! with the error g is a bilateral row with b = g/h, for a step of h seconds. A motor is a
//! bilateral row with b = ∂g/∂t, up to its greatest force.
//!
//! This kernel replaces the default one when the settings ask for the papers' method. A pass writes
//! only the bundle, which holds one joint in each SIMD lane, and its bodies' velocities. `store`
//! writes the scene's joints.

use glam::Vec3A;

use crate::joint::Joint;
use crate::math::Twist;
use crate::simd::*;
use crate::solver::constraints::joint::{JointBundle, TwistPair, add, add_scaled, dot};
use crate::solver::constraints::{Bundle, Context};
use crate::solver::layout::{Lanes, Records, Velocities};
use crate::solver::model::{Goal, ImpulseReader, Substep, System};
use crate::solver::pgs::{Pass, PgsBundle};

/// A joint in each lane, as separate rows.
pub(crate) struct RowBundle<S: Simd> {
    /// The joints as the default solver assembles them, which hold the impulses and the bounds.
    joint: JointBundle<S>,
    /// The three rows of the point constraint, and then one for each of the joint's other rows.
    rows: Vec<ScalarRow<S>>,
}

/// The rows of the point constraint, or *pivot*, which holds a joint's origins together.
const POINT_ROWS: usize = 3;

/// What Algorithm 1 needs of one row.
struct ScalarRow<S: Simd> {
    /// The row's Jacobian, which is its column of D.
    jacobian: TwistPair<S>,
    /// The bias b. For a limit, this is the bias of the lower end.
    bias: Wide<S>,
    /// M⁻¹D.
    response: TwistPair<S>,
    /// The speed for a unit impulse by which a spring gives way. It is zero for a rigid row.
    compliance: Wide<S>,
    /// The step length ωη.
    step_length: Wide<S>,
}

impl<S: Simd> RowBundle<S> {
    /// Appends a row, and zeroes its impulse unless the iteration is warm-started.
    #[inline(always)]
    fn add_row(
        &mut self,
        jacobian: TwistPair<S>,
        bias: Wide<S>,
        compliance: Wide<S>,
        cx: &Context,
    ) {
        let response = self.joint.respond(jacobian);
        let step_length =
            (dot(jacobian, response) + compliance).recip_or_zero() * cx.substep.relaxation.omega;
        if !cx.substep.relaxation.warm_start {
            *self.impulse(self.rows.len()) = step_length.splat_like(0.0);
        }
        self.rows.push(ScalarRow { jacobian, bias, response, compliance, step_length });
    }

    /// γ of row `i`.
    #[inline(always)]
    fn impulse(&mut self, i: usize) -> &mut Wide<S> {
        match i.checked_sub(POINT_ROWS) {
            None => self.joint.pivot.impulse.axis_mut(i),
            Some(row) => &mut self.joint.rows[row].impulse,
        }
    }

    /// `Π(γ − ωη(Dᵀv + b))`, for row `i`.
    #[inline(always)]
    fn projected_step(&self, i: usize, impulse: Wide<S>, bodies: TwistPair<S>) -> Wide<S> {
        let ScalarRow { jacobian, bias, compliance, step_length, .. } = self.rows[i];
        let trial = impulse - step_length * (dot(jacobian, bodies) + compliance * impulse);
        let lower = trial - step_length * bias;
        let Some(bounded) = i.checked_sub(POINT_ROWS + self.joint.lock_count()) else {
            return lower;
        };
        let bounds = &self.joint.bounds[bounded];
        let upper = trial - step_length * bounds.upper_bias[Goal::Push as usize];
        (lower.at_least(0.0) + upper.at_most(0.0))
            .at_least(-bounds.max_impulse)
            .at_most(bounds.max_impulse)
    }

    /// The speed that a `change` of the impulse of row `i` stands for: |Δγ|/ωη.
    #[inline(always)]
    fn residual(&self, i: usize, change: Wide<S>) -> Wide<S> {
        change.abs() * self.rows[i].step_length.recip_or_zero()
    }
}

impl<S: Simd> Bundle<S> for RowBundle<S> {
    type Record = Joint;

    #[inline(always)]
    fn assemble(
        place: &mut Option<Self>,
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        velocities: &[Twist],
    ) {
        let empty = || Self { joint: JointBundle::empty(simd), rows: Vec::new() };
        let (bundle, zero) = (place.get_or_insert_with(empty), WideVec::zero(simd));
        bundle.joint.load(simd, lanes, cx, velocities);
        bundle.rows.clear();
        let mut pivot = bundle.joint.pivot;
        for (i, axis) in Vec3A::AXES.into_iter().enumerate() {
            let jacobian =
                pivot.body_impulses(WideVec::splat(simd, axis).or_else(pivot.present, zero));
            bundle.add_row(jacobian, *pivot.bias[Goal::Push as usize].axis_mut(i), zero.x, cx);
        }
        for i in 0..bundle.joint.rows.len() {
            let (joint, row) = (&bundle.joint, &bundle.joint.rows[i]);
            // A soft row's mass scale is 1/(1 + compliance·mass).
            let compliance = match i.checked_sub(joint.lock_count()) {
                Some(k) => {
                    (joint.bounds[k].mass_scale.recip_or_zero() - 1.0)
                        * row.effective_mass.recip_or_zero()
                }
                None => zero.x,
            };
            bundle.add_row(row.jacobian, row.bias[Goal::Push as usize], compliance, cx);
        }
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
        impulses: &mut ImpulseReader,
    ) {
        self.joint.import_impulses(lanes, lane, cx, impulses);
    }
}

impl<S: Simd> PgsBundle<S> for RowBundle<S> {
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
        let zero = Wide::splat(simd, 0.0);
        let (mut bodies, initial_impulses) =
            self.joint.load_velocities(simd, &velocities, pass != Pass::WarmStart);
        let mut residual = zero;
        match pass {
            Pass::Solve { .. } => {
                for i in 0..self.rows.len() {
                    let impulse = *self.impulse(i);
                    let change = self.projected_step(i, impulse, bodies) - impulse;
                    let relaxed_change = change * cx.substep.relaxation.lambda;
                    *self.impulse(i) += relaxed_change;
                    bodies = add_scaled(bodies, self.rows[i].response, relaxed_change);
                    if cx.substep.measures_residual {
                        residual = self.residual(i, change).at_least(residual);
                    }
                }
            }
            Pass::ResidualScale => {
                for i in 0..self.rows.len() {
                    residual =
                        self.residual(i, self.projected_step(i, zero, bodies)).at_least(residual);
                }
            }
            Pass::WarmStart => bodies = add(bodies, self.joint.respond(self.joint.body_impulses())),
            Pass::Impact(_)
            | Pass::ScaleBounces
            | Pass::UpdateGaps
            | Pass::UpdateInertia
            | Pass::TrimWarmStart
            | Pass::Relinearise => {}
        }
        self.joint.store_velocities(simd, &mut velocities, bodies, initial_impulses);
        residual
    }
}
