//! Places in the world, which are kept in `f64`. All else is in `f32`, relative to such a place.
//!
//! The difference of two [`WorldPoint`]s is an `f32` vector, so the types show where precision is
//! given up: only in the distance between two things, and never in their distance from the origin.
//! Boxes in the world are in `f32`, relative to the centre of a *sector*, a cell of a coarse grid.

use std::ops::{Add, Mul, Sub};

use glam::{DVec3, Quat, Vec3A};

use super::{Aabb, Pose};
use crate::error::Error;
use crate::limits::MAX_COORDINATE;

/// The side of a sector, in metres. Within one, `f32` resolves a quarter of a millimetre.
const SECTOR_SIZE: f64 = 8192.0;

/// A point of the world, in metres. It does not depend on the [origin](crate::World::origin).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serialize", serde(transparent))]
pub struct WorldPoint(pub DVec3);

impl WorldPoint {
    /// The point whose coordinates are all zero.
    pub const ZERO: Self = Self(DVec3::ZERO);

    /// Whether the point is finite, and within the [limit](MAX_COORDINATE).
    #[inline]
    pub(crate) fn is_in_range(self) -> bool {
        self.0.abs().cmple(DVec3::splat(MAX_COORDINATE.into())).all()
    }

    /// Refuses a point that is out of range, under the name of `field`.
    pub(crate) fn check(self, field: &'static str) -> Result<(), Error> {
        let expected = format_args!("finite and within ±{MAX_COORDINATE:e}");
        if self.is_in_range() { Ok(()) } else { Err(Error::invalid(field, self.0, expected)) }
    }

    /// The point that lies this share of the way to `end`.
    pub(crate) fn lerp(self, end: Self, share: f32) -> Self {
        Self(self.0.lerp(end.0, share.into()))
    }
}

impl Sub for WorldPoint {
    type Output = Vec3A;

    #[inline]
    fn sub(self, origin: Self) -> Vec3A {
        (self.0 - origin.0).as_vec3a()
    }
}

impl Add<Vec3A> for WorldPoint {
    type Output = Self;

    #[inline]
    fn add(self, offset: Vec3A) -> Self {
        Self(self.0 + offset.as_dvec3())
    }
}

impl Sub<Vec3A> for WorldPoint {
    type Output = Self;

    #[inline]
    fn sub(self, offset: Vec3A) -> Self {
        Self(self.0 - offset.as_dvec3())
    }
}

/// A pose in the world, as the engine keeps it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct WorldPose {
    /// The position of the local origin.
    pub position: WorldPoint,
    /// The rotation from the local axes to the world's.
    pub rotation: Quat,
}

impl WorldPose {
    /// The place in the world of a pose that is relative to `origin`.
    #[inline]
    pub fn of(pose: Pose, origin: WorldPoint) -> Self {
        Self { position: origin + pose.position, rotation: pose.rotation }
    }

    /// This pose, with its position relative to `origin`.
    #[inline]
    pub fn relative_to(&self, origin: WorldPoint) -> Pose {
        Pose::new(self.position - origin, self.rotation)
    }

    /// Takes a local point to the world.
    #[inline]
    pub fn transform_point(&self, point: Vec3A) -> WorldPoint {
        self.position + self.rotation * point
    }

    /// Takes a point of the world to the local frame.
    #[inline]
    pub fn inverse_transform_point(&self, point: WorldPoint) -> Vec3A {
        self.rotation.conjugate() * (point - self.position)
    }

    /// This pose with its quaternion normalised, or an error as from [`Pose::checked`].
    pub(crate) fn checked(self) -> Result<Self, Error> {
        self.position.check("position")?;
        Ok(Self { rotation: Pose::new(Vec3A::ZERO, self.rotation).checked()?.rotation, ..self })
    }
}

impl Mul<Pose> for WorldPose {
    type Output = Self;

    #[inline]
    fn mul(self, inner: Pose) -> Self {
        let position = self.transform_point(inner.position);
        Self { position, rotation: self.rotation * inner.rotation }
    }
}

/// A cell of a coarse grid over the world, named by its centre, which `f32` holds exactly.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Sector(Vec3A);

impl Sector {
    /// The sector that holds a point.
    #[inline]
    pub fn of(point: WorldPoint) -> Self {
        // The offset makes the cast, which truncates, round to the nearest cell.
        const OFFSET: i32 = 1 << 20;
        let cell = (point.0 / SECTOR_SIZE + (0.5 + f64::from(OFFSET))).as_ivec3() - OFFSET;
        Self(cell.as_vec3a() * SECTOR_SIZE as f32)
    }

    #[inline]
    pub fn center(self) -> WorldPoint {
        WorldPoint(self.0.as_dvec3())
    }

    /// A key for maps.
    pub fn key(self) -> [i32; 3] {
        self.0.as_ivec3().into()
    }
}

/// A box in the world.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct WorldAabb {
    /// The box, relative to the centre of `sector`.
    pub local: Aabb,
    /// A sector near the box. The box may reach beyond it.
    pub sector: Sector,
}

impl WorldAabb {
    /// The box in the world that contains `bounds`, which are given relative to `point`.
    #[inline]
    pub fn around(point: WorldPoint, bounds: Aabb) -> Self {
        Self::in_sector(Sector::of(point), point, bounds)
    }

    /// As [`around`](Self::around), in a sector of the caller's choice.
    #[inline]
    pub fn in_sector(sector: Sector, point: WorldPoint, bounds: Aabb) -> Self {
        Self { local: bounds.shifted_outwards(point - sector.center()), sector }
    }

    /// The box relative to the centre of any sector. Rounding never swaps the order of two
    /// coordinates, so boxes that overlap still do.
    #[inline]
    pub fn seen_from(&self, sector: Sector) -> Aabb {
        let shift = self.sector.0 - sector.0;
        Aabb { min: self.local.min + shift, max: self.local.max + shift }
    }

    #[inline]
    pub fn intersects(&self, other: &Self) -> bool {
        self.local.intersects(&other.seen_from(self.sector))
    }

    pub fn union(self, other: Self) -> Self {
        Self { local: self.local.union(other.seen_from(self.sector)), ..self }
    }
}
