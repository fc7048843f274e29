//! The third body of a gear: the moving carrier of its axles.
//!
//! The rows of such a gear are those of any other, in the wheels' spins relative to the carrier. The carrier takes
//! the opposite of their torques, so a torque τ on either wheel adds I⁻¹τ to both relative spins.

use glam::Vec3A;

use super::{JointBundle, Pair, add};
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

impl<S: Simd> JointBundle<S> {
    /// The velocities on which a visit works, which are relative to any carrier's spin. With a carrier, also the
    /// impulses that they hold: none, until they are `applied`.
    #[inline(always)]
    pub fn load_velocities(
        &self,
        simd: S,
        velocities: &Velocities,
        applied: bool,
    ) -> (Pair<S>, Option<Pair<S>>) {
        let bodies = velocities.load(simd);
        if self.carrier.is_none() {
            return (bodies, None);
        }
        let held = if applied { self.impulse() } else { [WideTwist::zero(simd); 2] };
        (add_spin(bodies, -velocities.load_carrier()), Some(held))
    }

    /// With a carrier, each of the three bodies takes its part of what has been added to the impulses that were `held`.
    #[inline(always)]
    pub fn store_velocities(
        &mut self,
        simd: S,
        velocities: &mut Velocities,
        bodies: Pair<S>,
        held: Option<Pair<S>>,
    ) {
        let Some((carrier, held)) = self.carrier.zip(held) else { return velocities.store(bodies) };
        let ([first, second], [a, b]) = (self.impulse(), &self.inverse_mass);
        let change = [first - held[0], second - held[1]];
        let spin = velocities.load_carrier() - carrier.recoil(change);
        self.carrier = Some(Carrier { spin, ..carrier });
        velocities.store_carrier(spin);
        velocities.store(add(velocities.load(simd), [a.respond(change[0]), b.respond(change[1])]));
    }
}
