//! The third body of a gear: the moving carrier of its axles.
//!
//! A gear with a carrier has the rows of any other gear, in the wheels' angular velocities relative
//! to the carrier. The carrier, of inertia I, takes the opposite of their torques. So an angular
//! impulse τ on either wheel adds I⁻¹τ to both relative velocities.
//!
//! Every pass over a joint bundle, which holds one joint in each SIMD lane, loads and stores its
//! velocities through this file, with or without a carrier. Only `store_velocities` writes: the
//! solver's velocities of the bundle's bodies and of any carrier, and the bundle's copy of the
//! carrier's spin.

use glam::Vec3A;

use super::{JointBundle, TwistPair, add};
use crate::body::InverseMass;
use crate::math::Twist;
use crate::simd::*;
use crate::solver::layout::Velocities;

/// The carrier of the gear in a bundle's first lane. A bundle with a carrier uses no other SIMD
/// lane.
#[derive(Clone, Copy)]
pub(crate) struct Carrier {
    pub inverse_mass: InverseMass,
    /// The carrier's angular velocity when the gear was last solved.
    pub spin: Vec3A,
}

impl Carrier {
    /// How much the carrier's angular velocity falls when the wheels get these impulses.
    #[inline(always)]
    pub fn reaction_spin<S: Simd>(&self, [first, second]: TwistPair<S>) -> Vec3A {
        self.inverse_mass.respond(Twist::about((first.angular + second.angular).lane(0))).angular
    }
}

/// Adds an angular velocity to both bodies of the first lane.
#[inline(always)]
pub(super) fn add_spin<S: Simd>(mut bodies: TwistPair<S>, spin: Vec3A) -> TwistPair<S> {
    for axis in 0..3 {
        bodies[0].angular.axis_mut(axis)[0] += spin[axis];
        bodies[1].angular.axis_mut(axis)[0] += spin[axis];
    }
    bodies
}

impl<S: Simd> JointBundle<S> {
    /// Loads the bodies' velocities, relative to any carrier's rotation. With a carrier, also
    /// returns the joint's impulses on the two wheels that those velocities already include. They
    /// are zero unless the warm start has been `applied`.
    #[inline(always)]
    pub fn load_velocities(
        &self,
        simd: S,
        velocities: &Velocities,
        applied: bool,
    ) -> (TwistPair<S>, Option<TwistPair<S>>) {
        let bodies = velocities.load(simd);
        if self.carrier.is_none() {
            return (bodies, None);
        }
        let initial_impulses =
            if applied { self.body_impulses() } else { [WideTwist::zero(simd); 2] };
        (add_spin(bodies, -velocities.load_carrier()), Some(initial_impulses))
    }

    /// Stores the velocities `bodies`. With a carrier, each of the three bodies instead takes its
    /// part of what the joint's impulses have gained since `load_velocities` returned them as
    /// `initial_impulses`.
    #[inline(always)]
    pub fn store_velocities(
        &mut self,
        simd: S,
        velocities: &mut Velocities,
        bodies: TwistPair<S>,
        initial_impulses: Option<TwistPair<S>>,
    ) {
        let Some((carrier, initial_impulses)) = self.carrier.zip(initial_impulses) else {
            return velocities.store(bodies);
        };
        let ([first, second], [a, b]) = (self.body_impulses(), &self.inverse_mass);
        let change = [first - initial_impulses[0], second - initial_impulses[1]];
        let spin = velocities.load_carrier() - carrier.reaction_spin(change);
        self.carrier = Some(Carrier { spin, ..carrier });
        velocities.store_carrier(spin);
        velocities.store(add(velocities.load(simd), [a.respond(change[0]), b.respond(change[1])]));
    }
}
