//! The PGS iteration of a contact with an extended material: the iteration of a plain contact, and
//! then resistance to rolling and spinning.
//!
//! PGS is projected Gauss-Seidel. An *extended* material has a soft surface, a surface velocity, or
//! such resistance. A pass writes only the bundle, which holds one contact in each SIMD lane, and
//! its bodies' velocities. γ is an impulse, γₙ a normal impulse, and m an effective mass.

use super::contact::clamp_length;
use super::pass::{Pass, PgsBundle};
use crate::simd::*;
use crate::solver::constraints::Context;
use crate::solver::constraints::contact::ExtendedBundle;
use crate::solver::layout::Velocities;

impl<S: Simd> ExtendedBundle<S> {
    /// The sum of the points' normal impulses.
    #[inline(always)]
    fn normal_impulse(&self) -> Wide<S> {
        self.contact.resultant(&self.contact.impulses()).z
    }

    /// Applies an angular impulse, given in the contact's frame of two tangents and the normal, to
    /// the second body, and its opposite to the first.
    #[inline(always)]
    fn apply_resistance(&self, bodies: &mut [WideTwist<S>; 2], impulse: WideVec<S>) {
        let torque = self.to_world(impulse);
        bodies[0].angular = bodies[0].angular - self.contact.inverse_mass[0].angular * torque;
        bodies[1].angular = bodies[1].angular + self.contact.inverse_mass[1].angular * torque;
    }

    /// One projected step on the relative angular velocity ω, for rolling (about the tangents) and
    /// for spinning (about the normal):
    ///
    /// ```text
    /// γ ← Π(γ − mω),    Π projects on ‖γ‖ ≤ coefficient·Σγₙ
    /// ```
    #[inline(always)]
    fn solve_resistance(&mut self, bodies: &mut [WideTwist<S>; 2]) {
        let (spin, load) =
            (self.to_frame(bodies[1].angular - bodies[0].angular), self.normal_impulse());
        let rolling = WideVec {
            z: load.splat_like(0.0),
            ..self.resistance_impulse - spin * self.effective_masses[0]
        };
        let bound = self.resistance_coefficients[1] * load;
        let spinning = (self.resistance_impulse.z - spin.z * self.effective_masses[1])
            .at_least(-bound)
            .at_most(bound);
        let resistance = WideVec {
            z: spinning,
            ..clamp_length(rolling, self.resistance_coefficients[0] * load)
        };
        self.apply_resistance(bodies, resistance - self.resistance_impulse);
        self.resistance_impulse = resistance;
    }
}

impl<S: Simd> PgsBundle<S> for ExtendedBundle<S> {
    fn can_bounce(&self) -> bool {
        self.contact.has_restitution
    }

    #[inline(always)]
    fn run_pass(
        &mut self,
        simd: S,
        pass: Pass,
        cx: &Context,
        mut velocities: Velocities,
    ) -> Wide<S> {
        let mut bodies = velocities.load(simd);
        let residual =
            self.contact.run_pass_on(pass, velocities.lanes(), cx, &mut bodies, Some(&self.terms));
        match pass {
            Pass::WarmStart => self.apply_resistance(&mut bodies, self.resistance_impulse),
            Pass::Solve { .. } => self.solve_resistance(&mut bodies),
            Pass::TrimWarmStart => {
                self.resistance_impulse =
                    self.resistance_impulse * cx.impulse_scale(simd, velocities.lanes());
                self.set_remembered_loads(self.contact.remembered.impulse, cx.substep);
            }
            Pass::UpdateInertia => self.compute_effective_masses(),
            Pass::Impact(_) | Pass::ScaleBounces | Pass::UpdateGaps | Pass::Relinearise => {}
            #[cfg(feature = "papers")]
            Pass::ResidualScale => {}
        }
        velocities.store(bodies);
        residual
    }
}
