//! Vectors and matrices with the six rows of one body.

use crate::math::Twist;

pub(crate) type Vector = [f64; 6];

/// By rows.
pub(crate) type Matrix = [Vector; 6];

pub(crate) const ZERO: Vector = [0.0; 6];

#[inline]
pub(crate) fn widen(twist: Twist) -> Vector {
    let (l, a) = (twist.linear, twist.angular);
    [l.x, l.y, l.z, a.x, a.y, a.z].map(f64::from)
}

#[inline]
pub(crate) fn narrow(v: Vector) -> Twist {
    let v = v.map(|x| x as f32);
    Twist::new([v[0], v[1], v[2]].into(), [v[3], v[4], v[5]].into())
}

#[inline(always)]
pub(crate) fn dot(a: &Vector, b: &Vector) -> f64 {
    (a[0] * b[0] + a[2] * b[2] + a[4] * b[4]) + (a[1] * b[1] + a[3] * b[3] + a[5] * b[5])
}

/// `sum += factor·v`.
#[inline(always)]
pub(crate) fn add_scaled(sum: &mut Vector, v: &Vector, factor: f64) {
    sum.iter_mut().zip(v).for_each(|(sum, v)| *sum += factor * v);
}

/// `sum += factor·abᵀ`.
#[inline(always)]
pub(crate) fn add_outer(sum: &mut Matrix, a: &Vector, b: &Vector, factor: f64) {
    sum.iter_mut().zip(a).for_each(|(row, a)| add_scaled(row, b, factor * a));
}

#[inline(always)]
pub(crate) fn apply(m: &Matrix, v: &Vector) -> Vector {
    std::array::from_fn(|i| dot(&m[i], v))
}

/// `sum −= aᵀb`.
#[inline]
pub(crate) fn subtract_product(sum: &mut Matrix, a: &Matrix, b: &Matrix) {
    for (i, row) in sum.iter_mut().enumerate() {
        let mut result = *row;
        (0..6).for_each(|k| add_scaled(&mut result, &b[k], -a[k][i]));
        *row = result;
    }
}

/// Replaces `m` with the upper triangle U of UᵀU = m, with its diagonal inverted. Returns whether `m`
/// was positive definite.
#[inline]
pub(crate) fn factor(m: &mut Matrix) -> bool {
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

/// Solves UᵀX = B in place.
#[inline]
pub(crate) fn divide(u: &Matrix, b: &mut Matrix) {
    for i in 0..6 {
        let mut row = b[i];
        (0..i).for_each(|k| add_scaled(&mut row, &b[k], -u[k][i]));
        b[i] = row.map(|x| x * u[i][i]);
    }
}

/// Solves Uᵀx = b in place.
#[inline]
pub(crate) fn forward(u: &Matrix, b: &mut Vector) {
    for i in 0..6 {
        b[i] = (0..i).fold(b[i], |rest, k| rest - u[k][i] * b[k]) * u[i][i];
    }
}

/// Solves Ux = b in place.
#[inline]
pub(crate) fn backward(u: &Matrix, b: &mut Vector) {
    for i in (0..6).rev() {
        b[i] = (i + 1..6).fold(b[i], |rest, k| rest - u[i][k] * b[k]) * u[i][i];
    }
}
