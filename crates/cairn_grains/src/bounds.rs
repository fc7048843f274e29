//! Boxes along the axes.

use cairn_physics::Pose;
use glam::{Mat3, Vec3};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bounds {
    pub min: Vec3,
    pub max: Vec3,
}

impl Bounds {
    pub const EMPTY: Self = Self { min: Vec3::MAX, max: Vec3::MIN };

    pub fn of(points: impl IntoIterator<Item = Vec3>) -> Self {
        points
            .into_iter()
            .fold(Self::EMPTY, |all, point| all.union(Self { min: point, max: point }))
    }

    pub fn is_empty(&self) -> bool {
        self.min.cmpgt(self.max).any()
    }

    pub fn center(&self) -> Vec3 {
        0.5 * self.min + 0.5 * self.max
    }

    pub fn size(&self) -> Vec3 {
        self.max - self.min
    }

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub fn intersection(self, other: Self) -> Self {
        Self { min: self.min.max(other.min), max: self.max.min(other.max) }
    }

    pub fn contains(&self, other: &Self) -> bool {
        other.is_empty() || self.union(*other) == *self
    }

    pub fn grown(self, margin: f32) -> Self {
        Self { min: self.min - margin, max: self.max + margin }
    }

    pub fn shifted(self, shift: Vec3) -> Self {
        Self { min: self.min + shift, max: self.max + shift }
    }

    /// A box that holds this one at `pose`.
    pub fn transformed(self, pose: Pose) -> Self {
        let center = Vec3::from(pose.transform_point(self.center().into()));
        let half = Mat3::from_quat(pose.rotation).abs() * (0.5 * self.size());
        Self { min: center - half, max: center + half }
    }

    /// The distance from `point` to the farthest corner.
    pub fn reach_from(&self, point: Vec3) -> f32 {
        (self.max - point).max(point - self.min).length()
    }
}

impl From<[Vec3; 2]> for Bounds {
    fn from([min, max]: [Vec3; 2]) -> Self {
        Self { min, max }
    }
}
