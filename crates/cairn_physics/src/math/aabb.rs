use glam::Vec3A;

use super::Placement;
use crate::math::MinMax;

/// An axis-aligned box.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Aabb {
    pub min: Vec3A,
    pub max: Vec3A,
}

impl Aabb {
    pub const EVERYWHERE: Self = Self { min: Vec3A::MIN, max: Vec3A::MAX };

    pub const NOWHERE: Self = Self { min: Vec3A::MAX, max: Vec3A::MIN };

    pub fn of(points: impl IntoIterator<Item = Vec3A>) -> Self {
        points.into_iter().map(Self::at).fold(Self::NOWHERE, Self::union)
    }

    pub fn at(point: Vec3A) -> Self {
        Self { min: point, max: point }
    }

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.at_most(other.min), max: self.max.at_least(other.max) }
    }

    pub fn center(&self) -> Vec3A {
        self.min.midpoint(self.max)
    }

    pub fn extents(&self) -> Vec3A {
        self.max - self.min
    }

    pub fn around(center: Vec3A, half_extents: Vec3A) -> Self {
        Self { min: center - half_extents, max: center + half_extents }
    }

    /// The box around this one at `placement`.
    #[inline]
    pub fn placed(&self, placement: &Placement) -> Self {
        Self::around(
            placement.apply(self.center()),
            placement.rotation.abs() * self.extents() * 0.5,
        )
    }

    pub fn grown(self, margin: f32) -> Self {
        Self { min: self.min - margin, max: self.max + margin }
    }

    /// The box that covers this one all along `path`.
    pub fn swept(self, path: Vec3A) -> Self {
        Self {
            min: self.min + path.at_most(Vec3A::ZERO),
            max: self.max + path.at_least(Vec3A::ZERO),
        }
    }

    pub fn contains(&self, other: &Self) -> bool {
        (self.min.cmple(other.min) & self.max.cmpge(other.max)).all()
    }

    pub fn intersects(&self, other: &Self) -> bool {
        (self.min.cmple(other.max) & self.max.cmpge(other.min)).all()
    }
}
