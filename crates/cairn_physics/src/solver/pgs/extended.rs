//! The visit to an extended contact: that to a face, and then resistance to rolling and spinning.

use super::contact::within;
use super::visit::{Pass, Visit};
use crate::simd::*;
use crate::solver::constraints::Context;
use crate::solver::constraints::contact::ExtendedBundle;
use crate::solver::layout::Velocities;

impl<S: Simd> ExtendedBundle<S> {
    #[inline(always)]
    fn load(&self) -> Wide<S> {
        self.face.resultant(&self.face.impulses()).z
    }

    #[inline(always)]
    fn turn(&self, bodies: &mut [WideTwist<S>; 2], impulse: WideVec<S>) {
        let torque = self.to_world(impulse);
        bodies[0].angular = bodies[0].angular - self.face.inverse_mass[0].angular * torque;
        bodies[1].angular = bodies[1].angular + self.face.inverse_mass[1].angular * torque;
    }

    #[inline(always)]
    fn resist(&mut self, bodies: &mut [WideTwist<S>; 2]) {
        let (spin, load) = (self.to_frame(bodies[1].angular - bodies[0].angular), self.load());
        let rolling =
            WideVec { z: load.filled(0.0), ..self.resistance - spin * self.effective_masses[0] };
        let bound = self.reach[1] * load;
        let spinning =
            (self.resistance.z - spin.z * self.effective_masses[1]).at_least(-bound).at_most(bound);
        let resistance = WideVec { z: spinning, ..within(rolling, self.reach[0] * load) };
        self.turn(bodies, resistance - self.resistance);
        self.resistance = resistance;
    }
}

impl<S: Simd> Visit<S> for ExtendedBundle<S> {
    fn can_bounce(&self) -> bool {
        self.face.bouncy
    }

    #[inline(always)]
    fn visit(&mut self, simd: S, pass: Pass, cx: &Context, mut velocities: Velocities) -> Wide<S> {
        let mut bodies = velocities.load(simd);
        let speed = self.face.act(pass, velocities.lanes(), cx, &mut bodies, Some(&self.extras));
        match pass {
            Pass::WarmStart => self.turn(&mut bodies, self.resistance),
            Pass::Solve { .. } => self.resist(&mut bodies),
            Pass::TrimWarmStart => {
                self.resistance = self.resistance * cx.rescaling(simd, velocities.lanes());
                self.set_preload(self.face.preload.impulse, cx.substep);
            }
            Pass::UpdateInertia => self.find_effective_masses(),
            Pass::Impact(_)
            | Pass::ScaleBounces
            | Pass::UpdateGaps
            | Pass::Relinearise
            | Pass::Scale => {}
        }
        velocities.store(bodies);
        speed
    }
}
