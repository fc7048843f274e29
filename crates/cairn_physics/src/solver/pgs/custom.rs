//! The PGS iteration of a custom constraint, and its other passes.
//!
//! The locks (rigid equations) are solved as one block, by an LDLᵀ factor of W = JM⁻¹Jᵀ. The
//! friction cones follow. Each other row is solved together with each cone's tangents, so that a
//! brake holds a car through a light wheel in one iteration.
//!
//! PGS is projected Gauss-Seidel. J is the Jacobian, M the mass matrix, v the velocities, γ a row's
//! impulse, u its velocity, b its bias, and m its effective mass. A pass writes only the bundle,
//! which holds one constraint in each SIMD lane, and the velocities of its three bodies.

use super::pass::{Pass, PgsBundle};
use crate::limits::MAX_CONSTRAINT_ROWS;
use crate::simd::*;
use crate::solver::constraints::Context;
use crate::solver::constraints::custom::{CustomBundle, TwistTriple, WideRow, dot, factor_index};
use crate::solver::layout::Velocities;
use crate::solver::model::Goal;

/// The steps of Newton's method in a projection on a friction disc.
const PROJECTION_STEPS: usize = 3;

/// The floor on the share of a tangent's response (its velocity for a unit impulse) that remains
/// while another row is kept satisfied. Less would be mostly rounding.
const MIN_RESPONSE_SHARE: f32 = 1e-4;

impl<S: Simd> WideRow<S> {
    /// `u = Jv + bias + compliance·γ`, with the bias that pushes errors out in the lanes `pushes`.
    #[inline(always)]
    fn velocity(&self, pushes: Mask<S>, bodies: &TwistTriple<S>) -> Wide<S> {
        let bias = pushes.select(self.bias[Goal::Push as usize], self.bias[Goal::Relax as usize]);
        dot(&self.jacobian, bodies) + bias + self.compliance * self.impulse
    }

    /// `γ − mu`: the impulse that would make u zero.
    #[inline(always)]
    fn trial_impulse(&self, pushes: Mask<S>, bodies: &TwistTriple<S>) -> Wide<S> {
        self.impulse - self.effective_mass * self.velocity(pushes, bodies)
    }

    /// Sets the impulse and applies its change. Raises `residual` to the speed that this removed.
    #[inline(always)]
    fn set_impulse(
        &mut self,
        impulse: Wide<S>,
        bodies: &mut TwistTriple<S>,
        residual: &mut Option<Wide<S>>,
    ) {
        let change = impulse - self.impulse;
        self.impulse = impulse;
        self.apply(change, bodies);
        if let Some(residual) = residual {
            *residual = (change.abs() * self.effective_mass.recip_or_zero()).at_least(*residual);
        }
    }

    /// `γ ← clamp(γ − mu)`.
    #[inline(always)]
    fn solve(
        &mut self,
        pushes: Mask<S>,
        bodies: &mut TwistTriple<S>,
        residual: &mut Option<Wide<S>>,
    ) {
        let impulse =
            self.trial_impulse(pushes, bodies).at_least(self.bounds[0]).at_most(self.bounds[1]);
        self.set_impulse(impulse, bodies, residual);
    }

    /// The row's impulse when it is solved together with the two `tangents` of a friction cone,
    /// whose impulses lie in a disc of this `radius`. The tangents are solved first, with this row
    /// eliminated. Each then has the velocity `uₜ − κu` and the response `Wₜₜ − κWₜ`, where Wₜ is
    /// its entry of W with this row, and `κ = mWₜ`.
    #[inline(always)]
    fn impulse_with_friction(
        &self,
        pushes: Mask<S>,
        bodies: &TwistTriple<S>,
        tangents: &[Self; 2],
        radius: Wide<S>,
    ) -> Wide<S> {
        let velocity = self.velocity(pushes, bodies);
        let (mut shares, mut masses, mut trial) = ([velocity; 2], [velocity; 2], [velocity; 2]);
        for (i, tangent) in tangents.iter().enumerate() {
            let coupling = dot(&tangent.jacobian, &self.response);
            shares[i] = coupling * self.effective_mass;
            let left = velocity.splat_like(1.0) - shares[i] * coupling * tangent.effective_mass;
            masses[i] = tangent.effective_mass / left.at_least(MIN_RESPONSE_SHARE);
            trial[i] = tangent.impulse
                - masses[i] * (tangent.velocity(pushes, bodies) - shares[i] * velocity);
        }
        let held = project_on_disc(trial, masses, radius);
        let passed_on = shares[0] * (held[0] - tangents[0].impulse)
            + shares[1] * (held[1] - tangents[1].impulse);
        (self.impulse - self.effective_mass * velocity - passed_on)
            .at_least(self.bounds[0])
            .at_most(self.bounds[1])
    }
}

/// Projects two impulses t on a disc, in the metric of their effective masses m. The result is
/// `γᵢ = tᵢ/(1 + ν·mᵢ)` for a Lagrange multiplier ν, so sliding friction opposes the slip however
/// the masses differ. Newton's method finds ν from `1/‖γ‖ = 1/radius`, which is nearly linear.
#[inline(always)]
fn project_on_disc<S: Simd>(
    trial: [Wide<S>; 2],
    masses: [Wide<S>; 2],
    radius: Wide<S>,
) -> [Wide<S>; 2] {
    let squared = |[x, y]: [Wide<S>; 2]| x * x + y * y;
    if !squared(trial).simd_gt(radius * radius).any_true() {
        return trial;
    }
    let (one, inverse_radius) = (radius.splat_like(1.0), radius.recip_or_zero());
    let (mut multiplier, mut shares, mut impulses) = (radius.splat_like(0.0), [one; 2], trial);
    for _ in 0..PROJECTION_STEPS {
        let ([x, y], norm_squared) = (impulses, squared(impulses));
        let slope = x * x * masses[0] * shares[0] + y * y * masses[1] * shares[1];
        let excess = (norm_squared.sqrt() * inverse_radius - 1.0).at_least(0.0);
        multiplier += excess * (norm_squared * slope.recip_or_zero());
        shares = [one / (multiplier * masses[0] + 1.0), one / (multiplier * masses[1] + 1.0)];
        impulses = [trial[0] * shares[0], trial[1] * shares[1]];
    }
    let is_outside = squared(impulses).simd_gt(radius * radius);
    let scale = is_outside.select(radius * squared(impulses).sqrt().recip_or_zero(), one);
    [impulses[0] * scale, impulses[1] * scale]
}

impl<S: Simd> CustomBundle<S> {
    /// The velocities `bodies`, after this multiple of the present impulses.
    #[inline(always)]
    fn add_impulses(&self, mut bodies: TwistTriple<S>, factor: f32) -> TwistTriple<S> {
        for row in &self.rows {
            row.apply(row.impulse * factor, &mut bodies);
        }
        bodies
    }

    /// One iteration on all rows.
    #[inline(always)]
    fn solve(
        &mut self,
        pushes: Mask<S>,
        bodies: &mut TwistTriple<S>,
        residual: &mut Option<Wide<S>>,
    ) {
        if !self.sections.locks().is_empty() {
            self.solve_locks(pushes, bodies, residual);
        }
        let (cones, singles) =
            self.rows[self.sections.cones().start..].split_at_mut(self.sections.cones().len());
        for [normal, tangents @ ..] in cones.as_chunks_mut::<3>().0 {
            normal.solve(pushes, bodies, residual);
            let radius = normal.friction * normal.impulse;
            for turn in 0..singles.len().max(1) {
                if let Some(row) = singles.get_mut(turn) {
                    let impulse = row.impulse_with_friction(pushes, bodies, tangents, radius);
                    row.set_impulse(impulse, bodies, residual);
                }
                let [first, second] = tangents;
                let trial =
                    [first.trial_impulse(pushes, bodies), second.trial_impulse(pushes, bodies)];
                let masses = [first.effective_mass, second.effective_mass];
                let impulses = project_on_disc(trial, masses, radius);
                first.set_impulse(impulses[0], bodies, residual);
                second.set_impulse(impulses[1], bodies, residual);
            }
        }
        for row in singles.iter_mut().filter(|_| cones.is_empty()) {
            row.solve(pushes, bodies, residual);
        }
    }

    /// `Δγ = −W⁻¹(Jv + b)`, by forward and back substitution.
    #[inline(always)]
    fn solve_locks(
        &mut self,
        pushes: Mask<S>,
        bodies: &mut TwistTriple<S>,
        residual: &mut Option<Wide<S>>,
    ) {
        let locks = &mut self.rows[self.sections.locks()];
        let mut excess = arrayvec::ArrayVec::<Wide<S>, MAX_CONSTRAINT_ROWS>::new();
        for i in 0..locks.len() {
            let mut velocity = locks[i].velocity(pushes, bodies);
            for j in 0..i {
                velocity -= self.factor[factor_index(i, j)] * excess[j];
            }
            excess.push(velocity);
        }
        for i in 0..locks.len() {
            excess[i] *= locks[i].effective_mass;
        }
        for i in (0..locks.len()).rev() {
            let own = excess[i];
            for j in 0..i {
                excess[j] -= self.factor[factor_index(i, j)] * own;
            }
            let impulse = locks[i].impulse - own;
            locks[i].set_impulse(impulse, bodies, residual);
        }
    }
}

impl<S: Simd> PgsBundle<S> for CustomBundle<S> {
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
        let (lanes, zero) = (velocities.lanes(), Wide::splat(simd, 0.0));
        // The first of these passes since the bodies moved brings the rows up to date.
        let begins_substep = matches!(
            pass,
            Pass::TrimWarmStart | Pass::Relinearise | Pass::Solve { goal: Goal::Push, .. }
        );
        let begins_substep = begins_substep && !self.is_current;
        if begins_substep {
            self.end_substep();
        }
        if pass == Pass::TrimWarmStart {
            let share = cx.impulse_scale(simd, lanes);
            for row in &mut self.rows {
                row.impulse *= share;
            }
        }
        if begins_substep {
            // With anchors, the Jacobians turn with the bodies. The warm start repeated the last
            // impulses along the old Jacobians, and is moved to the new ones.
            let mut turned = None;
            if self.has_anchors() {
                turned = Some(self.add_impulses(velocities.load_three(simd), -1.0));
            }
            self.begin_substep(simd, lanes, cx);
            if let Some(bodies) = turned {
                velocities.store_three(self.add_impulses(bodies, 1.0));
            }
        }
        let mut residual = cx.substep.measures_residual.then_some(zero);
        match pass {
            Pass::WarmStart => {
                let bodies = self.add_impulses(velocities.load_three(simd), 1.0);
                velocities.store_three(bodies);
            }
            Pass::Solve { goal, .. } => {
                let mut bodies = velocities.load_three(simd);
                // The direct solver of trees corrects the errors of its own lanes.
                let pushing_lanes = if goal == Goal::Push { !self.direct_lanes } else { 0 };
                self.solve(
                    Mask::from_bitmask(simd, pushing_lanes.into()),
                    &mut bodies,
                    &mut residual,
                );
                velocities.store_three(bodies);
                self.is_current &= goal == Goal::Push;
            }
            Pass::UpdateGaps => self.is_current = false,
            _ => {}
        }
        residual.unwrap_or(zero)
    }
}
