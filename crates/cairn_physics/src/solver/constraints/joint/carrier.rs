//! The third body of a gear: the moving carrier of its axles.
//!
//! The rows of such a gear are those of any other, in the wheels' spins relative to the carrier. The carrier takes
//! the opposite of their torques, so a torque τ on either wheel adds I⁻¹τ to both relative spins.

use glam::Vec3A;

use super::{JointBundle, Pair};
use crate::body::InverseMass;
use crate::math::Twist;
use crate::simd::*;
use crate::solver::layout::Velocities;

/// The carrier of a bundle's first lane, which is then its only one.
#[derive(Clone, Copy)]
pub(crate) struct Carrier {
    pub inverse_mass: InverseMass,
    /// Its angular velocity when the gear was last visited.
    pub spin: Vec3A,
}

impl Carrier {
    /// How much the carrier's spin falls when the wheels get these impulses.
    #[inline(always)]
    pub fn recoil<S: Simd>(&self, [first, second]: Pair<S>) -> Vec3A {
        self.inverse_mass.respond(Twist::about((first.angular + second.angular).lane(0))).angular
    }
}

/// Adds a spin to both bodies of the first lane.
#[inline(always)]
pub(super) fn add_spin<S: Simd>(mut bodies: Pair<S>, spin: Vec3A) -> Pair<S> {
    for axis in 0..3 {
        bodies[0].angular.axis(axis)[0] += spin[axis];
        bodies[1].angular.axis(axis)[0] += spin[axis];
    }
    bodies
}

/// The velocities on which a visit works.
pub(crate) struct Relative<S: Simd> {
    /// Relative to the carrier's spin, if there is one.
    pub bodies: Pair<S>,
    /// The carrier's recoil from the impulses that they already hold.
    recoil: Vec3A,
}

impl<S: Simd> JointBundle<S> {
    /// `is_applied` says whether the velocities hold the bundle's impulses yet.
    #[inline(always)]
    pub fn load_velocities(
        &self,
        simd: S,
        velocities: &Velocities,
        is_applied: bool,
    ) -> Relative<S> {
        let bodies = velocities.load(simd);
        match &self.carrier {
            None => Relative { bodies, recoil: Vec3A::ZERO },
            Some(carrier) => Relative {
                bodies: add_spin(bodies, -velocities.load_carrier()),
                recoil: carrier.recoil(self.impulse()) * f32::from(is_applied),
            },
        }
    }

    #[inline(always)]
    pub fn store_velocities(&mut self, velocities: &mut Velocities, relative: Relative<S>) {
        let Relative { mut bodies, recoil } = relative;
        if let Some(carrier) = self.carrier {
            let spin = velocities.load_carrier() - (carrier.recoil(self.impulse()) - recoil);
            velocities.store_carrier(spin);
            (self.carrier, bodies) = (Some(Carrier { spin, ..carrier }), add_spin(bodies, spin));
        }
        velocities.store(bodies);
    }
}
