//! Transposition between an array of structures, as the world stores data, and a structure of
//! arrays, as the solver's eight SIMD lanes hold it. A [`Wide`] is one `f32` for each lane.

use fearless_simd::f32x4;
use glam::Vec3A;

use super::*;

/// Four consecutive numbers of one structure.
pub(crate) type Quad = [f32; 4];

/// A `Vec3A` or a `Vec4` as it lies in memory.
#[inline(always)]
pub(crate) fn quad(vector: impl bytemuck::Pod) -> Quad {
    bytemuck::cast(vector)
}

/// A vector and any fourth number.
#[inline(always)]
pub(crate) fn padded(vector: Vec3A) -> Quad {
    // Where glam has no SIMD, a `Vec3A` ends in padding, which must not be read.
    #[cfg(not(any(target_feature = "sse2", target_feature = "simd128", target_arch = "aarch64")))]
    let vector = vector.extend(0.0);
    quad(vector)
}

/// Transposes eight quads, so that lane i of result k is `quads[i][k]`.
#[inline(always)]
pub(crate) fn to_lanes<S: Simd>(simd: S, quads: [Quad; LANES]) -> [Wide<S>; 4] {
    let q = each_lane!(lane => f32x4::simd_from(simd, quads[lane]));
    transpose_halves([
        q[0].combine(q[4]),
        q[1].combine(q[5]),
        q[2].combine(q[6]),
        q[3].combine(q[7]),
    ])
}

/// The inverse of [`to_lanes`].
#[inline(always)]
pub(crate) fn from_lanes<S: Simd>(wides: [Wide<S>; 4]) -> [Quad; LANES] {
    let rows = transpose_halves(wides);
    each_lane!(lane => {
        let (low, high) = rows[lane % 4].split();
        if lane < 4 { low.into() } else { high.into() }
    })
}

/// Transposes the 4 × 4 matrix in the low halves, and the one in the high halves.
#[inline(always)]
fn transpose_halves<S: Simd>([a, b, c, d]: [Wide<S>; 4]) -> [Wide<S>; 4] {
    let (ac, bd) = (zip_halves(a, c), zip_halves(b, d));
    let (xy, zw) = (zip_halves(ac.0, bd.0), zip_halves(ac.1, bd.1));
    [xy.0, xy.1, zw.0, zw.1]
}

/// Interleaves two vectors within each half of four lanes, to (a₀ b₀ a₁ b₁) and (a₂ b₂ a₃ b₃).
#[inline(always)]
fn zip_halves<S: Simd>(a: Wide<S>, b: Wide<S>) -> (Wide<S>, Wide<S>) {
    // AVX2 has this as one instruction, which the portable operations do not reach.
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = a.simd.level().as_avx2() {
        use std::arch::x86_64::{__m256, _mm256_unpackhi_ps, _mm256_unpacklo_ps};
        fearless_simd::kernel!(
            #[inline(always)]
            fn unpack(_avx2: Avx2, a: __m256, b: __m256) -> [__m256; 2] {
                [_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b)]
            }
        );
        let [low, high] = unpack(avx2, bytemuck::cast(*a), bytemuck::cast(*b));
        let (low, high): ([f32; LANES], [f32; LANES]) = (bytemuck::cast(low), bytemuck::cast(high));
        return (low.simd_into(a.simd), high.simd_into(a.simd));
    }
    let ((a0, a1), (b0, b1)) = (a.split(), b.split());
    (a0.zip_low(b0).combine(a1.zip_low(b1)), a0.zip_high(b0).combine(a1.zip_high(b1)))
}
