//! Dense `f64` algebra on 6-vectors and 6 × 6 blocks: the three linear and then the three angular
//! degrees of freedom of one body.
//!
//! Every function is inlined, so that it is compiled with the instructions of the caller's
//! `SimdLevel::vectorize`.

#![allow(clippy::needless_range_loop)]

use crate::math::Twist;

/// A velocity, an impulse or a Jacobian of one body.
pub(super) type Vector = [f64; 6];

/// A 6 × 6 matrix, stored by rows.
pub(super) type Matrix = [Vector; 6];

pub(super) const ZERO: Vector = [0.0; 6];

/// Converts a twist to `f64`.
#[inline(always)]
pub(super) fn from_twist(Twist { linear: l, angular: a }: Twist) -> Vector {
    [l.x.into(), l.y.into(), l.z.into(), a.x.into(), a.y.into(), a.z.into()]
}

/// Rounds a vector to a twist in `f32`.
#[inline(always)]
pub(super) fn to_twist(v: Vector) -> Twist {
    let half = |i: usize| glam::DVec3::new(v[i], v[i + 1], v[i + 2]).as_vec3a();
    Twist::new(half(0), half(3))
}

#[inline(always)]
pub(super) fn dot(a: &Vector, b: &Vector) -> f64 {
    sum(&mul_entries(a, b))
}

/// The product of two vectors, entry by entry.
#[inline(always)]
pub(super) fn mul_entries(a: &Vector, b: &Vector) -> Vector {
    let mut product = *a;
    for i in 0..6 {
        product[i] *= b[i];
    }
    product
}

/// The sum of the entries, added in an order that suits SIMD registers of two lanes.
#[inline(always)]
pub(super) fn sum(v: &Vector) -> f64 {
    (v[0] + v[2] + v[4]) + (v[1] + v[3] + v[5])
}

#[inline(always)]
pub(super) fn scale(v: &Vector, factor: f64) -> Vector {
    mul_entries(v, &[factor; 6])
}

/// `sum += factor·v`.
#[inline(always)]
pub(super) fn add_scaled(sum: &mut Vector, v: &Vector, factor: f64) {
    let (mut result, v) = (*sum, *v);
    for i in 0..6 {
        result[i] += factor * v[i];
    }
    *sum = result;
}

/// `sum += factor·abᵀ`.
#[inline(always)]
pub(super) fn add_outer(sum: &mut Matrix, a: &Vector, b: &Vector, factor: f64) {
    for i in 0..6 {
        add_scaled(&mut sum[i], b, factor * a[i]);
    }
}

/// `mᵀv`, which for a symmetric matrix is mv.
#[inline(always)]
pub(super) fn transpose_mul(m: &Matrix, v: &Vector) -> Vector {
    let mut halves = [ZERO; 2];
    for i in 0..6 {
        add_scaled(&mut halves[i % 2], &m[i], v[i]);
    }
    let [mut sum, odd] = halves;
    add_scaled(&mut sum, &odd, 1.0);
    sum
}

/// `sum −= aᵀb`.
#[inline(always)]
pub(super) fn subtract_transpose_product(sum: &mut Matrix, a: &Matrix, b: &Matrix) {
    let mut result = *sum;
    for k in 0..6 {
        for i in 0..6 {
            for j in 0..6 {
                result[i][j] -= a[k][i] * b[k][j];
            }
        }
    }
    *sum = result;
}

/// Cholesky factorisation in place: replaces `m` with the upper triangle U of `UᵀU = m`, with its
/// diagonal inverted. The entries below the diagonal are left meaningless. Returns whether `m` was
/// positive definite.
#[inline(always)]
pub(super) fn cholesky(m: &mut Matrix) -> bool {
    for i in 0..6 {
        if m[i][i].is_nan() || m[i][i] <= 0.0 {
            return false;
        }
        let scale = m[i][i].sqrt().recip();
        let row = m[i].map(|x| x * scale);
        (i + 1..6).for_each(|j| add_scaled(&mut m[j], &row, -row[j]));
        m[i] = row;
        m[i][i] = scale;
    }
    true
}

/// Solves `UᵀX = B` in place, for a Cholesky factor U whose diagonal is inverted.
#[inline(always)]
pub(super) fn forward_substitute_matrix(u: &Matrix, b: &mut Matrix) {
    for i in 0..6 {
        let mut row = b[i];
        (0..i).for_each(|k| add_scaled(&mut row, &b[k], -u[k][i]));
        b[i] = row.map(|x| x * u[i][i]);
    }
}

/// Solves `Uᵀx = b` in place, for a Cholesky factor U whose diagonal is inverted.
#[inline(always)]
pub(super) fn forward_substitute(u: &Matrix, b: &mut Vector) {
    for i in 0..6 {
        b[i] = (0..i).fold(b[i], |rest, k| rest - u[k][i] * b[k]) * u[i][i];
    }
}

/// Solves `Ux = b` in place, for a Cholesky factor U whose diagonal is inverted.
#[inline(always)]
pub(super) fn back_substitute(u: &Matrix, b: &mut Vector) {
    for i in (0..6).rev() {
        b[i] = (i + 1..6).fold(b[i], |rest, k| rest - u[i][k] * b[k]) * u[i][i];
    }
}
