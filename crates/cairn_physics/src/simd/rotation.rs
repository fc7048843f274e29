//! Quaternions and `atan2` for eight SIMD lanes at once, by series that give the same bits on every
//! platform. A [`Wide`] is one `f32` for each lane.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, PI};
use std::ops::Mul;

use glam::Quat;

use super::*;
use crate::math::{MAX_HALF_ANGLE_SQUARED, TANGENT_SERIES};

/// A quaternion for each lane.
#[derive(Clone, Copy)]
pub(crate) struct WideQuat<S: Simd> {
    /// The vector part.
    pub v: WideVec<S>,
    /// The scalar part.
    pub w: Wide<S>,
}

impl<S: Simd> WideQuat<S> {
    #[inline(always)]
    pub fn splat(simd: S, q: Quat) -> Self {
        Self { v: WideVec::splat(simd, q.xyz().into()), w: Wide::splat(simd, q.w) }
    }

    /// Puts each rotation in its lane.
    #[inline(always)]
    pub fn gather(simd: S, rotations: [Quat; LANES]) -> Self {
        let [x, y, z, w] = to_lanes(simd, each_lane!(lane => quad(rotations[lane])));
        Self { v: WideVec::new(x, y, z), w }
    }

    /// The rotation of each lane.
    #[inline(always)]
    pub fn scatter(self) -> [Quat; LANES] {
        let quads = from_lanes([self.v.x, self.v.y, self.v.z, self.w]);
        each_lane!(lane => Quat::from_array(quads[lane]))
    }

    /// This rotation followed by the rotation vector `turn` = axis·θ, normalised. As in
    /// [`rotation_by`](crate::math::rotation_by), the turn is the quaternion (axis·tan(θ/2), 1),
    /// with the tangent from a Taylor series.
    #[inline(always)]
    pub fn rotated_by(self, turn: WideVec<S>) -> Self {
        let ratio = tangent_ratio(turn.dot(turn) * 0.25);
        (Self { v: turn * (ratio * 0.5), w: ratio.splat_like(1.0) } * self).unit()
    }

    /// This quaternion scaled to a length of one.
    #[inline(always)]
    pub fn unit(self) -> Self {
        let Self { v, w } = self;
        let length = (v.dot(v) + w * w).sqrt();
        Self { v: WideVec::new(v.x / length, v.y / length, v.z / length), w: w / length }
    }

    #[inline(always)]
    pub fn conjugate(self) -> Self {
        Self { v: -self.v, w: self.w }
    }
}

impl<S: Simd> Mul for WideQuat<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, inner: Self) -> Self {
        Self {
            v: inner.v * self.w + self.v * inner.w + self.v.cross(inner.v),
            w: self.w * inner.w - self.v.dot(inner.v),
        }
    }
}

impl<S: Simd> Mul<WideVec<S>> for WideQuat<S> {
    type Output = WideVec<S>;

    #[inline(always)]
    fn mul(self, vector: WideVec<S>) -> WideVec<S> {
        let twice = (self.v + self.v).cross(vector);
        vector + twice * self.w + self.v.cross(twice)
    }
}

/// tan(x)/x, given `square` = x².
#[inline(always)]
pub(crate) fn tangent_ratio<S: Simd>(square: Wide<S>) -> Wide<S> {
    let (x2, [a, b, c]) = (square.at_most(MAX_HALF_ANGLE_SQUARED), TANGENT_SERIES);
    x2 * (x2 * (x2 * c + b) + a) + 1.0
}

/// The angle of the point (x, y), to within 3e-7 radians.
#[inline(always)]
pub(crate) fn atan2<S: Simd>(y: Wide<S>, x: Wide<S>) -> Wide<S> {
    const TAN_PI_8: f32 = std::f32::consts::SQRT_2 - 1.0;
    // By symmetry, the angle is reduced to at most π/8, where eight terms of the arctangent's
    // series are enough.
    let (low, high) = (x.abs().at_most(y.abs()), x.abs().at_least(y.abs()));
    let past = low.simd_gt(high * TAN_PI_8);
    let t = past.select(low - high, low) * past.select(low + high, high).recip_or_zero();
    let mut series = t.splat_like(0.0);
    for odd in [15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        series = t.splat_like(1.0 / odd) - t * t * series;
    }
    let angle = t * series + past.select(t.splat_like(FRAC_PI_4), t.splat_like(0.0));
    let angle = y.abs().simd_gt(x.abs()).select(t.splat_like(FRAC_PI_2) - angle, angle);
    x.simd_lt(0.0).select(t.splat_like(PI) - angle, angle).copysign(y)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn atan2_agrees_with_the_standard_library_all_round() {
        struct WorstError;
        impl WithSimd for WorstError {
            type Output = f64;

            fn with<S: Simd>(self, simd: S, _: SimdLevel) -> f64 {
                let error = |step: i32| {
                    let (y, x) = (step as f32 * PI / 2000.0).sin_cos();
                    let found = atan2(Wide::splat(simd, y), Wide::splat(simd, x))[0];
                    (f64::from(found) - f64::from(y).atan2(x.into())).abs()
                };
                (-2000..=2000).map(error).fold(0.0, f64::max)
            }
        }
        assert!(SimdLevel::default().dispatch(WorstError) < 3e-7);
    }
}
