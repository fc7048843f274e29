//! The solver's arithmetic in eight lanes, on the `fearless_simd` crate. It gives bit-identical
//! results at every SIMD *level*, or instruction set. A value of the type `S: Simd` is a *token*,
//! which proves that the processor has that level.
//!
//! Only operations that IEEE 754 defines exactly are used: no fused multiply-add, and no
//! approximate reciprocal. The arithmetic is all `#[inline(always)]`, because
//! only code that is inlined into `Simd::vectorize` gets the instructions of the chosen level.

mod level;
mod prefetch;
mod rotation;
mod transpose;
mod vector;

pub(crate) use fearless_simd::prelude::*;
pub use level::SimdLevel;
pub(crate) use level::WithSimd;
pub(crate) use prefetch::{PREFETCH_DISTANCE, prefetch, prefetch_start};
pub(crate) use rotation::{WideQuat, atan2, tangent_ratio};
pub(crate) use transpose::{from_lanes, padded, quad, to_lanes};
pub(crate) use vector::{WideSymmetric, WideTwist, WideVec, vector_space};

/// How many values a wide type holds, at every SIMD level.
pub(crate) const LANES: usize = 8;

/// One `f32` for each lane.
pub(crate) type Wide<S> = fearless_simd::f32x8<S>;

/// One boolean for each lane.
pub(crate) type Mask<S> = fearless_simd::mask32x8<S>;

/// Operations for which native instructions would not give the same bits on every back end.
pub(crate) trait WideExt<S: Simd> {
    /// The maximum in each lane. Where either value is NaN, it is `floor`.
    fn at_least(self, floor: impl SimdInto<Wide<S>, S>) -> Wide<S>;
    /// The minimum in each lane. Where either value is NaN, it is `ceiling`.
    fn at_most(self, ceiling: impl SimdInto<Wide<S>, S>) -> Wide<S>;
    /// `1/x`, or zero where x is at most 1e-30, as in unused lanes and along locked axes.
    fn recip_or_zero(self) -> Wide<S>;
    /// `x` in every lane. `self` only supplies the SIMD token.
    fn splat_like(self, x: f32) -> Wide<S>;
}

/// Whether the native minimum and maximum take their second value unless a comparison holds, as
/// those of x86 do.
const HAS_ORDERED_MIN_MAX: bool = cfg!(target_feature = "sse2");

impl<S: Simd> WideExt<S> for Wide<S> {
    #[inline(always)]
    fn at_least(self, floor: impl SimdInto<Wide<S>, S>) -> Self {
        let floor: Self = floor.simd_into(self.simd);
        if HAS_ORDERED_MIN_MAX { self.max(floor) } else { self.simd_gt(floor).select(self, floor) }
    }

    #[inline(always)]
    fn at_most(self, ceiling: impl SimdInto<Wide<S>, S>) -> Self {
        let ceiling: Self = ceiling.simd_into(self.simd);
        if HAS_ORDERED_MIN_MAX {
            self.min(ceiling)
        } else {
            self.simd_lt(ceiling).select(self, ceiling)
        }
    }

    #[inline(always)]
    fn recip_or_zero(self) -> Self {
        self.simd_gt(1e-30).select(self.splat_like(1.0) / self, self.splat_like(0.0))
    }

    #[inline(always)]
    fn splat_like(self, x: f32) -> Self {
        Self::splat(self.simd, x)
    }
}

/// An array of one item for each lane. A macro, since a closure might not be inlined.
macro_rules! each_lane {
    ($lane:ident => $item:expr) => {
        $crate::simd::each_lane!($lane => $item; 0 1 2 3 4 5 6 7)
    };
    ($lane:ident => $item:expr; $($index:literal)*) => {
        [$({
            let $lane: usize = $index;
            $item
        }),*]
    };
}
pub(crate) use each_lane;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_maximum_or_minimum_of_unordered_values_is_the_second_at_every_level() {
        struct Check;
        impl WithSimd for Check {
            type Output = ();

            fn with<S: Simd>(self, simd: S, _: SimdLevel) {
                for [a, b] in [[0.0, -0.0], [-0.0, 0.0], [f32::NAN, 1.0], [1.0, f32::NAN]] {
                    let wide = Wide::splat(simd, std::hint::black_box(a));
                    let results = [wide.at_least(b)[0], wide.at_most(b)[0]];
                    assert_eq!(results.map(f32::to_bits), [b.to_bits(); 2]);
                }
            }
        }
        [SimdLevel::Bits128, SimdLevel::Bits256].into_iter().for_each(|it| it.dispatch(Check));
    }
}
