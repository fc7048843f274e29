//! The vectors and matrices of the direct solver, with one value in each lane. A *spatial* vector
//! has a linear and an angular part: it is a velocity, an impulse, or a row's Jacobian for one body.

use glam::Vec3A;

use super::real::{Blend, LaneSet, MAX_TREES, Real};
use crate::body::InverseMass;
use crate::math::Twist;
use crate::simd::vector_space;

/// A 3D vector.
#[derive(Clone, Copy)]
pub(super) struct Vector<R> {
    pub x: R,
    pub y: R,
    pub z: R,
}

impl<R: Real> Vector<R> {
    #[inline(always)]
    pub fn new(x: R, y: R, z: R) -> Self {
        Self { x, y, z }
    }

    #[inline(always)]
    pub fn splat(value: R) -> Self {
        Self::new(value, value, value)
    }

    #[inline(always)]
    pub fn gather(token: R::Token, of_lane: impl Fn(usize) -> Vec3A) -> Self {
        let [x, y, z] = R::gather_vectors(token, of_lane);
        Self { x, y, z }
    }

    #[inline(always)]
    pub fn scatter(self) -> [Vec3A; MAX_TREES] {
        R::scatter_vectors([self.x.canonical(), self.y.canonical(), self.z.canonical()])
    }

    /// The x, y or z component, for an `axis` of 0, 1 or 2.
    #[inline(always)]
    pub fn axis(self, axis: usize) -> R {
        [self.x, self.y, self.z][axis]
    }

    #[inline(always)]
    pub fn axis_mut(&mut self, axis: usize) -> &mut R {
        match axis {
            0 => &mut self.x,
            1 => &mut self.y,
            _ => &mut self.z,
        }
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> R {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    #[inline(always)]
    pub fn length(self) -> R {
        self.dot(self).sqrt()
    }

    /// The largest component.
    #[inline(always)]
    pub fn greatest(self) -> R {
        self.x.at_least(self.y).at_least(self.z)
    }

    /// The product, component by component.
    #[inline(always)]
    fn mul_components(self, other: Self) -> Self {
        Self::new(self.x * other.x, self.y * other.y, self.z * other.z)
    }
}

/// A spatial vector.
#[derive(Clone, Copy)]
pub(super) struct Spatial<R> {
    pub linear: Vector<R>,
    pub angular: Vector<R>,
}

impl<R: Real> Spatial<R> {
    #[inline(always)]
    pub fn splat(value: R) -> Self {
        Self { linear: Vector::splat(value), angular: Vector::splat(value) }
    }

    #[inline(always)]
    pub fn gather(token: R::Token, of_lane: impl Fn(usize) -> Twist) -> Self {
        Self {
            linear: Vector::gather(token, |lane| of_lane(lane).linear),
            angular: Vector::gather(token, |lane| of_lane(lane).angular),
        }
    }

    #[inline(always)]
    pub fn scatter(self) -> [Twist; MAX_TREES] {
        let (linear, angular) = (self.linear.scatter(), self.angular.scatter());
        std::array::from_fn(|lane| Twist::new(linear[lane], angular[lane]))
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> R {
        self.linear.dot(other.linear) + self.angular.dot(other.angular)
    }
}

/// A symmetric 3 × 3 matrix.
#[derive(Clone, Copy)]
pub(super) struct Symmetric<R> {
    /// The entries xx, yy and zz.
    pub diagonal: Vector<R>,
    /// The entries yz, zx and xy.
    off_diagonal: Vector<R>,
}

impl<R: Real> Symmetric<R> {
    #[inline(always)]
    fn column(&self, axis: usize) -> Vector<R> {
        let Self { diagonal: d, off_diagonal: o } = *self;
        [Vector::new(d.x, o.z, o.y), Vector::new(o.z, d.y, o.x), Vector::new(o.y, o.x, d.z)][axis]
    }

    #[inline(always)]
    pub fn times(&self, v: Vector<R>) -> Vector<R> {
        self.column(0) * v.x + self.column(1) * v.y + self.column(2) * v.z
    }

    /// Subtracts `abᵀ`, for parallel vectors a and b.
    #[inline(always)]
    fn subtract_outer(&mut self, a: Vector<R>, b: Vector<R>) {
        self.diagonal = self.diagonal - a.mul_components(b);
        self.off_diagonal = self.off_diagonal - Vector::new(a.y * b.z, a.z * b.x, a.x * b.y);
    }
}

/// M⁻¹: the inverse mass and inertia of a body by itself.
#[derive(Clone, Copy)]
pub(super) struct RigidInverseMass<R> {
    linear: Vector<R>,
    pub angular: Symmetric<R>,
}

impl<R: Real> RigidInverseMass<R> {
    #[inline(always)]
    pub fn gather(token: R::Token, of_lane: impl Fn(usize) -> InverseMass) -> Self {
        Self {
            linear: Vector::gather(token, |lane| of_lane(lane).linear),
            angular: Symmetric {
                diagonal: Vector::gather(token, |lane| of_lane(lane).diagonal),
                off_diagonal: Vector::gather(token, |lane| of_lane(lane).off_diagonal),
            },
        }
    }

    #[inline(always)]
    pub fn scatter(self) -> [InverseMass; MAX_TREES] {
        let (linear, diagonal) = (self.linear.scatter(), self.angular.diagonal.scatter());
        let off_diagonal = self.angular.off_diagonal.scatter();
        std::array::from_fn(|lane| InverseMass {
            linear: linear[lane],
            diagonal: diagonal[lane],
            off_diagonal: off_diagonal[lane],
        })
    }

    /// The change of velocity that an impulse makes.
    #[inline(always)]
    pub fn respond(&self, impulse: Spatial<R>) -> Spatial<R> {
        Spatial {
            linear: self.linear.mul_components(impulse.linear),
            angular: self.angular.times(impulse.angular),
        }
    }

    /// As [`InverseMass::squared_phase`].
    #[inline(always)]
    pub fn squared_phase(&self, stiffness: R) -> R {
        stiffness * self.angular.diagonal.greatest()
    }
}

/// Φ: the inverse mass of a body with the subtrees that are joined to it, a symmetric 6 × 6 matrix.
#[derive(Clone, Copy)]
pub(super) struct ArticulatedInverseMass<R> {
    linear: Symmetric<R>,
    /// The change of linear velocity for a unit torque about each axis.
    coupling: [Vector<R>; 3],
    angular: Symmetric<R>,
}

impl<R: Real> ArticulatedInverseMass<R> {
    #[inline(always)]
    pub fn of_body(&RigidInverseMass { linear, angular }: &RigidInverseMass<R>) -> Self {
        let zero = Vector::splat(linear.x.splat_like(0.0));
        let linear = Symmetric { diagonal: linear, off_diagonal: zero };
        Self { linear, coupling: [zero; 3], angular }
    }

    /// The change of velocity for a unit force along an axis.
    #[inline(always)]
    pub fn force_column(&self, axis: usize) -> Spatial<R> {
        let [x, y, z] = self.coupling;
        let angular = Vector::new(x.axis(axis), y.axis(axis), z.axis(axis));
        Spatial { linear: self.linear.column(axis), angular }
    }

    /// The change of velocity for a unit torque about an axis.
    #[inline(always)]
    pub fn torque_column(&self, axis: usize) -> Spatial<R> {
        Spatial { linear: self.coupling[axis], angular: self.angular.column(axis) }
    }

    #[inline(always)]
    pub fn respond_to_force(&self, Vector { x, y, z }: Vector<R>) -> Spatial<R> {
        self.force_column(0) * x + self.force_column(1) * y + self.force_column(2) * z
    }

    #[inline(always)]
    pub fn respond_to_torque(&self, Vector { x, y, z }: Vector<R>) -> Spatial<R> {
        self.torque_column(0) * x + self.torque_column(1) * y + self.torque_column(2) * z
    }

    /// Subtracts `factor·ggᵀ`.
    #[inline(always)]
    pub fn subtract_outer(&mut self, g: Spatial<R>, factor: R) {
        let scaled = g * factor;
        self.linear.subtract_outer(scaled.linear, g.linear);
        self.angular.subtract_outer(scaled.angular, g.angular);
        for axis in 0..3 {
            self.coupling[axis] = self.coupling[axis] - scaled.linear * g.angular.axis(axis);
        }
    }
}

/// Implements [`Blend`] for a struct, field by field.
macro_rules! blend_fields {
    ($type:ident { $($field:ident),* }) => {
        impl<R: Real> Blend for $type<R> {
            #[inline(always)]
            fn or_else(self, lanes: LaneSet, other: Self) -> Self {
                Self { $($field: self.$field.or_else(lanes, other.$field)),* }
            }
        }
    };
}
pub(super) use blend_fields;

blend_fields!(Vector { x, y, z });
blend_fields!(Spatial { linear, angular });
blend_fields!(Symmetric { diagonal, off_diagonal });
blend_fields!(RigidInverseMass { linear, angular });
blend_fields!(ArticulatedInverseMass { linear, coupling, angular });

impl<T: Blend, const N: usize> Blend for [T; N] {
    #[inline(always)]
    fn or_else(mut self, lanes: LaneSet, other: Self) -> Self {
        for i in 0..N {
            self[i] = self[i].or_else(lanes, other[i]);
        }
        self
    }
}

vector_space!(<R: Real> Vector { x, y, z } by R);
vector_space!(<R: Real> Spatial { linear, angular } by R);
