//! Replacements for the operations of glam that give other bits on NEON or WebAssembly than on
//! SSE2. They give the bits of SSE2 everywhere.
//!
//! `clippy.toml` forbids glam's own versions.

#![allow(clippy::disallowed_methods)]

use glam::{Quat, Vec3A, Vec4, Vec4Swizzles};

use super::{max, min};

/// Whether glam uses SSE2, so that its own operations already give the right bits.
const IS_SSE2: bool = cfg!(target_feature = "sse2");

/// Lengths that have the same bits on every platform, as glam's own do not.
///
/// ```
/// use cairn_physics::Norm;
/// use cairn_physics::glam::Quat;
///
/// assert_eq!(Quat::from_xyzw(0.0, 3.0, 0.0, 4.0).unit(), Quat::from_xyzw(0.0, 0.6, 0.0, 0.8));
/// ```
pub trait Norm: Copy {
    /// The dot product, in place of glam's `dot`.
    fn inner(self, other: Self) -> f32;

    /// The value scaled to a length of one, in place of glam's `normalize`.
    fn unit(self) -> Self;

    /// The squared length, in place of glam's `length_squared`.
    #[inline]
    fn norm_squared(self) -> f32 {
        self.inner(self)
    }

    /// The length, in place of glam's `length`.
    #[inline]
    fn norm(self) -> f32 {
        self.norm_squared().sqrt()
    }
}

impl Norm for Vec3A {
    #[inline]
    fn inner(self, other: Self) -> f32 {
        self.dot(other)
    }

    #[inline]
    fn unit(self) -> Self {
        self / self.norm()
    }
}

impl Norm for Vec4 {
    #[inline]
    fn inner(self, other: Self) -> f32 {
        let products = self * other;
        let halves = products + products.zwxy();
        halves.x + halves.y
    }

    #[inline]
    fn unit(self) -> Self {
        self / self.norm()
    }
}

impl Norm for Quat {
    #[inline]
    fn inner(self, other: Self) -> f32 {
        Vec4::from(self).inner(other.into())
    }

    #[inline]
    fn unit(self) -> Self {
        Self::from_vec4(Vec4::from(self).unit())
    }
}

/// Minima and maxima that have the same bits on every platform. Where two values are not ordered,
/// as with a NaN or the two zeros, the second is taken.
pub(crate) trait MinMax: Copy {
    /// The minimum of each component, in place of glam's `min`.
    fn at_most(self, ceiling: Self) -> Self;
    /// The maximum of each component, in place of glam's `max`.
    fn at_least(self, floor: Self) -> Self;
    /// The smallest component, in place of glam's `min_element`.
    fn least(self) -> f32;
    /// The largest component, in place of glam's `max_element`.
    fn greatest(self) -> f32;
}

/// Implements [`MinMax`] for a vector type whose last component is `$last`.
macro_rules! min_max {
    ($vector:ty, $last:ident) => {
        impl MinMax for $vector {
            #[inline(always)]
            fn at_most(self, ceiling: Self) -> Self {
                if IS_SSE2 {
                    self.min(ceiling)
                } else {
                    Self::select(self.cmplt(ceiling), self, ceiling)
                }
            }

            #[inline(always)]
            fn at_least(self, floor: Self) -> Self {
                if IS_SSE2 { self.max(floor) } else { Self::select(self.cmpgt(floor), self, floor) }
            }

            #[inline(always)]
            fn least(self) -> f32 {
                if IS_SSE2 {
                    self.min_element()
                } else {
                    min(min(self.x, self.z), min(self.y, self.$last))
                }
            }

            #[inline(always)]
            fn greatest(self) -> f32 {
                if IS_SSE2 {
                    self.max_element()
                } else {
                    max(max(self.x, self.z), max(self.y, self.$last))
                }
            }
        }
    };
}

min_max!(Vec3A, z);
min_max!(Vec4, w);
