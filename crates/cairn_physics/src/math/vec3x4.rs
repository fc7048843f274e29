//! Four vectors side by side, so that a search through a solid's vertices, faces or edges tests
//! four at a time.

use std::ops::{Add, Mul, Sub};

use glam::{Mat3A, Vec3A, Vec4};

use super::MinMax;

/// Four 3D vectors, one in each lane of `x`, `y` and `z`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Vec3x4 {
    pub x: Vec4,
    pub y: Vec4,
    pub z: Vec4,
}

impl Vec3x4 {
    #[inline(always)]
    pub fn new(vectors: [Vec3A; 4]) -> Self {
        let [a, b, c, d] = vectors;
        Self {
            x: Vec4::new(a.x, b.x, c.x, d.x),
            y: Vec4::new(a.y, b.y, c.y, d.y),
            z: Vec4::new(a.z, b.z, c.z, d.z),
        }
    }

    #[inline(always)]
    pub fn splat(v: Vec3A) -> Self {
        Self { x: Vec4::splat(v.x), y: Vec4::splat(v.y), z: Vec4::splat(v.z) }
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Vec3A {
        Vec3A::new(self.x.as_ref()[lane], self.y.as_ref()[lane], self.z.as_ref()[lane])
    }

    #[inline(always)]
    pub fn dot(&self, other: Self) -> Vec4 {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    #[inline(always)]
    pub fn cross(&self, other: Self) -> Self {
        Self {
            x: self.y * other.z - self.z * other.y,
            y: self.z * other.x - self.x * other.z,
            z: self.x * other.y - self.y * other.x,
        }
    }

    #[inline(always)]
    pub fn length(&self) -> Vec4 {
        self.dot(*self).map(f32::sqrt)
    }

    /// The sum of the magnitudes of each vector's components, which is at least its length.
    #[inline(always)]
    pub fn taxicab_length(&self) -> Vec4 {
        self.x.abs() + self.y.abs() + self.z.abs()
    }

    /// The components of each vector along the columns of `axes`.
    #[inline(always)]
    pub fn along(&self, axes: &Mat3A) -> Self {
        Self {
            x: self.dot(Self::splat(axes.x_axis)),
            y: self.dot(Self::splat(axes.y_axis)),
            z: self.dot(Self::splat(axes.z_axis)),
        }
    }
}

impl Mul<Vec4> for Vec3x4 {
    type Output = Self;

    #[inline(always)]
    fn mul(self, scale: Vec4) -> Self {
        Self { x: self.x * scale, y: self.y * scale, z: self.z * scale }
    }
}

impl Add for Vec3x4 {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y, z: self.z + other.z }
    }
}

impl Sub for Vec3x4 {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y, z: self.z - other.z }
    }
}

/// The items in groups of four. The last group is padded with copies of the first item.
pub(crate) fn in_fours<T: Copy>(items: &[T]) -> impl Iterator<Item = [T; 4]> {
    items.chunks(4).map(|four| std::array::from_fn(|i| *four.get(i).unwrap_or(&items[0])))
}

/// The first lane that holds the least value. It is lane 0 when NaN leaves none equal to it.
#[inline(always)]
pub(crate) fn least_lane(values: Vec4) -> usize {
    values.cmpeq(Vec4::splat(values.least())).bitmask().trailing_zeros() as usize % 4
}

/// The index of the highest of these scores, which come four at a time. The lowest index wins a
/// tie, so the padding of [`in_fours`] is never chosen.
#[inline(always)]
pub(crate) fn index_of_highest(scores: impl Iterator<Item = Vec4>) -> usize {
    let (mut highest, mut indices) = (Vec4::NEG_INFINITY, Vec4::ZERO);
    let mut next = Vec4::new(0.0, 1.0, 2.0, 3.0);
    for score in scores {
        indices = Vec4::select(score.cmpgt(highest), next, indices);
        highest = score.at_least(highest);
        next += 4.0;
    }
    let is_highest = highest.cmpeq(Vec4::splat(highest.greatest()));
    Vec4::select(is_highest, indices, Vec4::MAX).least() as i32 as usize
}

/// The indices of the set bits of a mask, the lowest first.
#[inline(always)]
pub(crate) fn set_bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        index
    })
}
