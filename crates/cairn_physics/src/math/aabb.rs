//! Axis-aligned bounding boxes.

use glam::Vec3A;

use super::{MinMax, Placement};

/// An axis-aligned bounding box, given by its lowest and highest corners.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Aabb {
    pub min: Vec3A,
    pub max: Vec3A,
}

impl Aabb {
    /// The box that contains every finite point.
    pub const UNBOUNDED: Self = Self { min: Vec3A::MIN, max: Vec3A::MAX };

    /// The box that contains no point. A union with it leaves the other box unchanged.
    pub const EMPTY: Self = Self { min: Vec3A::MAX, max: Vec3A::MIN };

    /// The smallest box that contains `points`.
    pub fn from_points(points: impl IntoIterator<Item = Vec3A>) -> Self {
        points.into_iter().map(Self::from_point).fold(Self::EMPTY, Self::union)
    }

    /// The box that contains only `point`.
    pub fn from_point(point: Vec3A) -> Self {
        Self { min: point, max: point }
    }

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.at_most(other.min), max: self.max.at_least(other.max) }
    }

    pub fn center(&self) -> Vec3A {
        self.min.midpoint(self.max)
    }

    /// The full side lengths.
    pub fn extents(&self) -> Vec3A {
        self.max - self.min
    }

    pub fn from_center(center: Vec3A, half_extents: Vec3A) -> Self {
        Self { min: center - half_extents, max: center + half_extents }
    }

    /// The bounds of this box after a rigid transform.
    #[inline]
    pub fn transformed(&self, placement: &Placement) -> Self {
        Self::from_center(
            placement.transform_point(self.center()),
            placement.rotation.abs() * self.extents() * 0.5,
        )
    }

    /// This box with every side moved out by `margin`.
    pub fn grown(self, margin: f32) -> Self {
        Self { min: self.min - margin, max: self.max + margin }
    }

    /// This box moved by `shift`, and grown by as much as `shift` may have been rounded.
    #[inline]
    pub fn shifted_outwards(self, shift: Vec3A) -> Self {
        let rounding = shift.abs() * f32::EPSILON;
        Self { min: self.min - rounding + shift, max: self.max + rounding + shift }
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
