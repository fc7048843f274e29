//! The three forms of a row's Jacobian J. The rows of most joints have one of the sparse two, which
//! take a half to a third of the arithmetic of the general form.

use super::real::Real;
use super::spatial::{ArticulatedInverseMass, Spatial, Vector};

/// The index of the *child*, the body further from the tree's root, in a pair with one entry for
/// each body of a joint.
pub(super) const CHILD: usize = 0;

/// The index of the *parent*, in a pair with one entry for each body of a joint.
pub(super) const PARENT: usize = 1;

/// The Jacobian of one row, by its part for the body on each `side`.
pub(super) trait Jacobian<R: Real>: Copy {
    /// `ΦJᵀ`: one body's change of velocity for a unit impulse of the row.
    fn response(self, side: usize, inverse_mass: &ArticulatedInverseMass<R>) -> Spatial<R>;

    /// One body's part of `Jv`.
    fn speed_of(self, side: usize, velocity: &Spatial<R>) -> R;

    /// Adds `Jᵀγ` to the `sum` of the impulses on one body.
    fn add_impulse(self, side: usize, sum: &mut Spatial<R>, impulse: R);

    /// `Jv`.
    #[inline(always)]
    fn speed(self, [child, parent]: [&Spatial<R>; 2]) -> R {
        self.speed_of(CHILD, child) + self.speed_of(PARENT, parent)
    }
}

/// Any row.
impl<R: Real> Jacobian<R> for &[Spatial<R>; 2] {
    #[inline(always)]
    fn response(self, side: usize, inverse_mass: &ArticulatedInverseMass<R>) -> Spatial<R> {
        inverse_mass.respond_to_force(self[side].linear)
            + inverse_mass.respond_to_torque(self[side].angular)
    }

    #[inline(always)]
    fn speed_of(self, side: usize, velocity: &Spatial<R>) -> R {
        self[side].dot(*velocity)
    }

    #[inline(always)]
    fn add_impulse(self, side: usize, sum: &mut Spatial<R>, impulse: R) {
        *sum = *sum + self[side] * impulse;
    }
}

/// A row whose linear parts are zero.
#[derive(Clone, Copy)]
pub(super) struct Angular<'a, R>(pub &'a [Spatial<R>; 2]);

impl<R: Real> Jacobian<R> for Angular<'_, R> {
    #[inline(always)]
    fn response(self, side: usize, inverse_mass: &ArticulatedInverseMass<R>) -> Spatial<R> {
        inverse_mass.respond_to_torque(self.0[side].angular)
    }

    #[inline(always)]
    fn speed_of(self, side: usize, velocity: &Spatial<R>) -> R {
        self.0[side].angular.dot(velocity.angular)
    }

    #[inline(always)]
    fn add_impulse(self, side: usize, sum: &mut Spatial<R>, impulse: R) {
        sum.angular = sum.angular + self.0[side].angular * impulse;
    }
}

/// The row of a point-to-point constraint along the world's axis e, for the lever arm r of each
/// body. It is `(e, r × e)` on the child, and the negative of that form on the parent.
#[derive(Clone, Copy)]
pub(super) struct AlongAxis<'a, R, const AXIS: usize>(pub &'a [Vector<R>; 2]);

impl<R: Real, const AXIS: usize> AlongAxis<'_, R, AXIS> {
    /// The other two axes, j and k, in cyclic order. `r × e` is r·k along j, and −r·j along k.
    const OTHERS: [usize; 2] = [(AXIS + 1) % 3, (AXIS + 2) % 3];
}

impl<R: Real, const AXIS: usize> Jacobian<R> for AlongAxis<'_, R, AXIS> {
    #[inline(always)]
    fn response(self, side: usize, inverse_mass: &ArticulatedInverseMass<R>) -> Spatial<R> {
        let (arm, [j, k]) = (self.0[side], Self::OTHERS);
        let positive =
            inverse_mass.force_column(AXIS) + inverse_mass.torque_column(j) * arm.axis(k);
        let negative = inverse_mass.torque_column(k) * arm.axis(j);
        if side == CHILD { positive - negative } else { negative - positive }
    }

    #[inline(always)]
    fn speed_of(self, side: usize, Spatial { linear, angular }: &Spatial<R>) -> R {
        let (arm, [j, k]) = (self.0[side], Self::OTHERS);
        let positive = linear.axis(AXIS) + angular.axis(j) * arm.axis(k);
        let negative = angular.axis(k) * arm.axis(j);
        if side == CHILD { positive - negative } else { negative - positive }
    }

    #[inline(always)]
    fn add_impulse(self, side: usize, Spatial { linear, angular }: &mut Spatial<R>, impulse: R) {
        let (arm, [j, k]) = (self.0[side], Self::OTHERS);
        let impulse = if side == CHILD { impulse } else { -impulse };
        *linear.axis_mut(AXIS) = linear.axis(AXIS) + impulse;
        *angular.axis_mut(j) = angular.axis(j) + impulse * arm.axis(k);
        *angular.axis_mut(k) = angular.axis(k) - impulse * arm.axis(j);
    }
}
