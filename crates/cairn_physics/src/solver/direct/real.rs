//! The numbers of the direct solver: one `f64` for a single tree, or four for as many trees in SIMD
//! lanes. Both give the same bits, so a tree's result does not depend on its company.

use std::ops::{Add, Div, Mul, Neg, Sub};

use fearless_simd::{f32x4, f64x4, mask64x4};
use glam::Vec3A;

use crate::simd::*;

/// The most trees that are solved together.
pub(super) const MAX_TREES: usize = 4;

/// A set of lanes, with a bit for each.
pub(super) type LaneSet = u32;

/// Data with a value in each lane.
pub(super) trait Blend: Copy {
    /// `self` in these `lanes`, and `other` in the rest.
    fn or_else(self, lanes: LaneSet, other: Self) -> Self;
}

/// An `f64` in each lane.
pub(super) trait Real:
    Blend
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// The proof that the processor has the instructions.
    type Token: Copy + Send + Sync;

    const LANES: usize;

    /// Runs `work`. What is inlined into it gets the token's instructions.
    fn vectorize<T>(token: Self::Token, work: impl FnOnce() -> T) -> T;

    fn splat(token: Self::Token, value: f64) -> Self;

    /// `value` in every lane. `self` only supplies the token.
    fn splat_like(self, value: f64) -> Self;

    fn gather(token: Self::Token, of_lane: impl Fn(usize) -> f32) -> Self;

    /// The components of one vector for each lane.
    fn gather_vectors(token: Self::Token, of_lane: impl Fn(usize) -> Vec3A) -> [Self; 3];

    fn lane(self, lane: usize) -> f64;

    /// Rounds these components to one vector for each lane.
    fn scatter_vectors(components: [Self; 3]) -> [Vec3A; MAX_TREES];

    fn sqrt(self) -> Self;

    fn abs(self) -> Self;

    /// The lanes in which `self > other`.
    fn exceeds(self, other: Self) -> LaneSet;

    /// The maximum in each lane. Where either value is NaN, it is `floor`.
    fn at_least(self, floor: Self) -> Self;

    /// The minimum in each lane. Where either value is NaN, it is `ceiling`.
    #[inline(always)]
    fn at_most(self, ceiling: Self) -> Self {
        -(-self).at_least(-ceiling)
    }

    /// Makes a negative zero positive. Rows that a lane lacks add zeros, which could otherwise
    /// change the sign of a zero result.
    #[inline(always)]
    fn canonical(self) -> Self {
        self + self.splat_like(0.0)
    }
}

impl Blend for f64 {
    #[inline(always)]
    fn or_else(self, lanes: LaneSet, other: Self) -> Self {
        if lanes & 1 != 0 { self } else { other }
    }
}

impl Real for f64 {
    type Token = ();

    const LANES: usize = 1;

    #[inline(always)]
    fn vectorize<T>((): (), work: impl FnOnce() -> T) -> T {
        work()
    }

    #[inline(always)]
    fn splat((): (), value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn splat_like(self, value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn gather((): (), of_lane: impl Fn(usize) -> f32) -> Self {
        of_lane(0).into()
    }

    #[inline(always)]
    fn gather_vectors((): (), of_lane: impl Fn(usize) -> Vec3A) -> [Self; 3] {
        of_lane(0).as_dvec3().to_array()
    }

    #[inline(always)]
    fn lane(self, _: usize) -> f64 {
        self
    }

    #[inline(always)]
    fn scatter_vectors([x, y, z]: [Self; 3]) -> [Vec3A; MAX_TREES] {
        [Vec3A::new(x as f32, y as f32, z as f32); MAX_TREES]
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        f64::sqrt(self)
    }

    #[inline(always)]
    fn abs(self) -> Self {
        f64::abs(self)
    }

    #[inline(always)]
    fn exceeds(self, other: Self) -> LaneSet {
        (self > other).into()
    }

    #[inline(always)]
    fn at_least(self, floor: Self) -> Self {
        if self > floor { self } else { floor }
    }
}

impl<S: Simd> Blend for f64x4<S> {
    #[inline(always)]
    fn or_else(self, lanes: LaneSet, other: Self) -> Self {
        mask64x4::from_bitmask(self.simd, lanes.into()).select(self, other)
    }
}

impl<S: Simd> Real for f64x4<S> {
    type Token = S;

    const LANES: usize = MAX_TREES;

    #[inline(always)]
    fn vectorize<T>(simd: S, work: impl FnOnce() -> T) -> T {
        simd.vectorize(work)
    }

    #[inline(always)]
    fn splat(simd: S, value: f64) -> Self {
        simd.splat_f64x4(value)
    }

    #[inline(always)]
    fn splat_like(self, value: f64) -> Self {
        self.simd.splat_f64x4(value)
    }

    #[inline(always)]
    fn gather(simd: S, of_lane: impl Fn(usize) -> f32) -> Self {
        widen(f32x4::simd_from(simd, [of_lane(0), of_lane(1), of_lane(2), of_lane(3)]))
    }

    #[inline(always)]
    fn gather_vectors(simd: S, of_lane: impl Fn(usize) -> Vec3A) -> [Self; 3] {
        let [x, y, z, _] = transpose([
            f32x4::simd_from(simd, padded(of_lane(0))),
            f32x4::simd_from(simd, padded(of_lane(1))),
            f32x4::simd_from(simd, padded(of_lane(2))),
            f32x4::simd_from(simd, padded(of_lane(3))),
        ]);
        [widen(x), widen(y), widen(z)]
    }

    #[inline(always)]
    fn lane(self, lane: usize) -> f64 {
        self[lane]
    }

    #[inline(always)]
    fn scatter_vectors([x, y, z]: [Self; 3]) -> [Vec3A; MAX_TREES] {
        let [a, b, c, d] = transpose([narrow(x), narrow(y), narrow(z), narrow(z)]);
        bytemuck::cast([*a, *b, *c, *d])
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        self.simd.sqrt_f64x4(self)
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self.simd.abs_f64x4(self)
    }

    #[inline(always)]
    fn exceeds(self, other: Self) -> LaneSet {
        self.simd_gt(other).to_bitmask() as LaneSet
    }

    #[inline(always)]
    fn at_least(self, floor: Self) -> Self {
        self.simd_gt(floor).select(self, floor)
    }
}

#[inline(always)]
fn widen<S: Simd>(values: f32x4<S>) -> f64x4<S> {
    values.simd.widen_f32x8(values.combine(values)).0
}

#[inline(always)]
fn narrow<S: Simd>(values: f64x4<S>) -> f32x4<S> {
    values.simd.narrow_f64x4(values, values).split().0
}

#[inline(always)]
fn transpose<S: Simd>([a, b, c, d]: [f32x4<S>; 4]) -> [f32x4<S>; 4] {
    let (low, high) = ([a.zip_low(c), b.zip_low(d)], [a.zip_high(c), b.zip_high(d)]);
    [
        low[0].zip_low(low[1]),
        low[0].zip_high(low[1]),
        high[0].zip_low(high[1]),
        high[0].zip_high(high[1]),
    ]
}

/// The lanes, of a number `R`, that pass a test.
#[inline(always)]
pub(super) fn lanes_where<R: Real>(test: impl Fn(usize) -> bool) -> LaneSet {
    (0..R::LANES).fold(0, |lanes, lane| lanes | LaneSet::from(test(lane)) << lane)
}
