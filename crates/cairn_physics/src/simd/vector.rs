//! Vectors and matrices with one value for each SIMD lane. A [`Wide`] is one `f32` for each lane.

use std::ops::Mul;

use glam::{Mat3A, Vec3A};

use super::*;
use crate::math::Twist;

/// A 3D vector for each lane.
#[derive(Clone, Copy)]
pub(crate) struct WideVec<S: Simd> {
    pub x: Wide<S>,
    pub y: Wide<S>,
    pub z: Wide<S>,
}

impl<S: Simd> WideVec<S> {
    #[inline(always)]
    pub fn new(x: Wide<S>, y: Wide<S>, z: Wide<S>) -> Self {
        Self { x, y, z }
    }

    #[inline(always)]
    pub fn splat(simd: S, v: Vec3A) -> Self {
        Self::new(Wide::splat(simd, v.x), Wide::splat(simd, v.y), Wide::splat(simd, v.z))
    }

    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self::splat(simd, Vec3A::ZERO)
    }

    /// Puts each vector in its lane.
    #[inline(always)]
    pub fn gather(simd: S, vectors: [Vec3A; LANES]) -> Self {
        let [x, y, z, _] = to_lanes(simd, each_lane!(lane => padded(vectors[lane])));
        Self { x, y, z }
    }

    /// The vector of each lane.
    #[inline(always)]
    pub fn scatter(self) -> [Vec3A; LANES] {
        let quads = from_lanes([self.x, self.y, self.z, self.z]);
        each_lane!(lane => bytemuck::cast(quads[lane]))
    }

    pub fn lane(&self, lane: usize) -> Vec3A {
        Vec3A::new(self.x[lane], self.y[lane], self.z[lane])
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> Wide<S> {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self::new(
            self.y * other.z - self.z * other.y,
            self.z * other.x - self.x * other.z,
            self.x * other.y - self.y * other.x,
        )
    }

    /// The x, y or z component, for an `axis` of 0, 1 or 2.
    #[inline(always)]
    pub fn axis_mut(&mut self, axis: usize) -> &mut Wide<S> {
        match axis {
            0 => &mut self.x,
            1 => &mut self.y,
            _ => &mut self.z,
        }
    }

    /// This vector with each component clamped between `-cap` and `cap`.
    #[inline(always)]
    pub fn clamp_components(self, cap: f32) -> Self {
        let Self { x, y, z } = self;
        Self::new(
            x.at_least(-cap).at_most(cap),
            y.at_least(-cap).at_most(cap),
            z.at_least(-cap).at_most(cap),
        )
    }

    #[inline(always)]
    pub fn length(self) -> Wide<S> {
        self.dot(self).sqrt()
    }

    /// The unit vector along this one, or zero.
    #[inline(always)]
    pub fn normalize_or_zero(self) -> Self {
        self * self.length().recip_or_zero()
    }

    /// `self` in the lanes of `mask`, and `other` in the rest.
    #[inline(always)]
    pub fn or_else(self, mask: Mask<S>, other: Self) -> Self {
        Self::new(
            mask.select(self.x, other.x),
            mask.select(self.y, other.y),
            mask.select(self.z, other.z),
        )
    }

    /// The product, component by component.
    #[inline(always)]
    pub fn mul_components(self, other: Self) -> Self {
        Self::new(self.x * other.x, self.y * other.y, self.z * other.z)
    }

    /// Two unit vectors that make a right-handed frame with this unit vector, found without a
    /// branch (Duff and others, 2017).
    #[inline(always)]
    pub fn tangents(self) -> [Self; 2] {
        let Self { x, y, z } = self;
        let one = z.splat_like(1.0);
        let sign = z.simd_lt(0.0).select(-one, one);
        let a = -one / (sign + z);
        let b = x * y * a;
        [Self::new(one + sign * x * x * a, sign * b, -sign * x), Self::new(b, sign + y * y * a, -y)]
    }
}

/// A symmetric 3 × 3 matrix for each lane.
#[derive(Clone, Copy)]
pub(crate) struct WideSymmetric<S: Simd> {
    /// The entries xx, yy and zz.
    pub diagonal: WideVec<S>,
    /// The entries yz, zx and xy.
    pub off_diagonal: WideVec<S>,
}

impl<S: Simd> WideSymmetric<S> {
    /// Puts each symmetric matrix in its lane.
    #[inline(always)]
    pub fn gather(simd: S, matrices: [&Mat3A; LANES]) -> Self {
        let x = WideVec::gather(simd, each_lane!(lane => matrices[lane].x_axis));
        let y = WideVec::gather(simd, each_lane!(lane => matrices[lane].y_axis));
        let z = WideVec::gather(simd, each_lane!(lane => matrices[lane].z_axis));
        Self { diagonal: WideVec::new(x.x, y.y, z.z), off_diagonal: WideVec::new(y.z, z.x, x.y) }
    }

    /// `−[r]× A [r]×` for this matrix A and the arm r, where `[r]×` is the matrix of the cross
    /// product with r. If A is an inverse inertia, the result maps an impulse at the arm to the
    /// change that rotation makes to the velocity there.
    #[inline(always)]
    pub fn at_arm(self, WideVec { x, y, z }: WideVec<S>) -> Self {
        let Self { diagonal: d, off_diagonal: o } = self;
        // A times each of r × X, r × Y and r × Z, for the unit axes X, Y and Z. Each of these
        // cross products has one zero component, whose terms are left out.
        let by_x = WideVec::new(o.z * z - o.y * y, d.y * z - o.x * y, o.x * z - d.z * y);
        let by_y = WideVec::new(o.y * x - d.x * z, o.x * x - o.z * z, d.z * x - o.y * z);
        let by_z = [d.x * y - o.z * x, o.z * y - d.y * x];
        Self {
            diagonal: WideVec::new(
                z * by_x.y - y * by_x.z,
                x * by_y.z - z * by_y.x,
                y * by_z[0] - x * by_z[1],
            ),
            off_diagonal: WideVec::new(
                y * by_y.x - x * by_y.y,
                y * by_x.x - x * by_x.y,
                x * by_x.z - z * by_x.x,
            ),
        }
    }
}

impl<S: Simd> Mul<WideVec<S>> for WideSymmetric<S> {
    type Output = WideVec<S>;

    #[inline(always)]
    fn mul(self, v: WideVec<S>) -> WideVec<S> {
        let Self { diagonal: d, off_diagonal: o } = self;
        WideVec::new(
            d.x * v.x + o.z * v.y + o.y * v.z,
            o.z * v.x + d.y * v.y + o.x * v.z,
            o.y * v.x + o.x * v.y + d.z * v.z,
        )
    }
}

/// A [`Twist`] for each lane: a linear and an angular part, of a velocity, a wrench (a force and a
/// torque) or a row of a Jacobian.
#[derive(Clone, Copy)]
pub(crate) struct WideTwist<S: Simd> {
    pub linear: WideVec<S>,
    pub angular: WideVec<S>,
}

impl<S: Simd> WideTwist<S> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self { linear: WideVec::zero(simd), angular: WideVec::zero(simd) }
    }

    #[inline(always)]
    pub fn gather(simd: S, twists: [Twist; LANES]) -> Self {
        Self {
            linear: WideVec::gather(simd, each_lane!(lane => twists[lane].linear)),
            angular: WideVec::gather(simd, each_lane!(lane => twists[lane].angular)),
        }
    }

    #[inline(always)]
    pub fn scatter(self) -> [Twist; LANES] {
        let (linear, angular) = (self.linear.scatter(), self.angular.scatter());
        each_lane!(lane => Twist::new(linear[lane], angular[lane]))
    }

    pub fn lane(&self, lane: usize) -> Twist {
        Twist::new(self.linear.lane(lane), self.angular.lane(lane))
    }

    /// The wrench of `force` acting at `arm` from the centre of mass, or the Jacobian row that
    /// measures the speed of that point along a unit `force`.
    #[inline(always)]
    pub fn along(force: WideVec<S>, arm: WideVec<S>) -> Self {
        Self { linear: force, angular: arm.cross(force) }
    }

    /// A purely angular twist.
    #[inline(always)]
    pub fn about(axis: WideVec<S>) -> Self {
        Self { linear: WideVec::zero(axis.x.simd), angular: axis }
    }

    /// `self` in the lanes of `mask`, and `other` in the rest.
    #[inline(always)]
    pub fn or_else(self, mask: Mask<S>, other: Self) -> Self {
        Self {
            linear: self.linear.or_else(mask, other.linear),
            angular: self.angular.or_else(mask, other.angular),
        }
    }

    /// The velocity v + ω × r of the point at `arm` from the centre of mass.
    #[inline(always)]
    pub fn at(self, arm: WideVec<S>) -> WideVec<S> {
        self.linear + self.angular.cross(arm)
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> Wide<S> {
        self.linear.dot(other.linear) + self.angular.dot(other.angular)
    }
}

/// Implements sums, differences, negation and scalar multiples, field by field.
macro_rules! vector_space {
    (<$lane:ident: $bound:ident> $type:ident { $($field:ident),* } by $scalar:ty) => {
        impl<$lane: $bound> std::ops::Add for $type<$lane> {
            type Output = Self;

            #[inline(always)]
            fn add(self, other: Self) -> Self {
                Self { $($field: self.$field + other.$field),* }
            }
        }

        impl<$lane: $bound> std::ops::Sub for $type<$lane> {
            type Output = Self;

            #[inline(always)]
            fn sub(self, other: Self) -> Self {
                Self { $($field: self.$field - other.$field),* }
            }
        }

        impl<$lane: $bound> std::ops::Neg for $type<$lane> {
            type Output = Self;

            #[inline(always)]
            fn neg(self) -> Self {
                Self { $($field: -self.$field),* }
            }
        }

        impl<$lane: $bound> std::ops::Mul<$scalar> for $type<$lane> {
            type Output = Self;

            #[inline(always)]
            fn mul(self, factor: $scalar) -> Self {
                Self { $($field: self.$field * factor),* }
            }
        }
    };
}
pub(crate) use vector_space;

vector_space!(<S: Simd> WideVec { x, y, z } by Wide<S>);
vector_space!(<S: Simd> WideTwist { linear, angular } by Wide<S>);
