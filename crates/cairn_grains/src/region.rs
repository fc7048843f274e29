//! Boxes in which grains are made, counted or removed.

use cairn_physics::limits::{MAX_COORDINATE, MAX_LENGTH};
use cairn_physics::{Error, Pose};
use glam::Vec3;

/// A box.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Region {
    /// The centre and the rotation.
    pub pose: Pose,
    /// The lengths of the sides.
    pub size: Vec3,
}

impl Region {
    /// A box at `pose` with these side lengths.
    pub fn new(pose: Pose, size: Vec3) -> Self {
        Self { pose, size }
    }

    /// Refuses a box whose pose or size is not valid.
    pub fn check(&self) -> Result<(), Error> {
        let Self { pose: Pose { position, rotation }, size } = *self;
        if !(size.cmpge(Vec3::ZERO) & size.cmple(Vec3::splat(MAX_LENGTH))).all() {
            let expected = format_args!("between 0 and {MAX_LENGTH:e}");
            return Err(Error::invalid("region size", size, expected));
        }
        if !(position.length() <= MAX_COORDINATE && rotation.is_normalized()) {
            let pose = format_args!("{position}, {rotation}");
            return Err(Error::invalid("region pose", pose, "finite, with a unit quaternion"));
        }
        Ok(())
    }
}

/// What a [`Zone`] does with the grains whose centres are in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ZoneKind {
    /// It counts them at the end of each step.
    Sensor,
    /// It removes and counts them, however fast they cross it.
    Sink,
}

/// A box that counts or removes grains.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Zone {
    /// The box.
    pub region: Region,
    /// What it does.
    pub kind: ZoneKind,
    /// Names the zone among the [counts](crate::Grains::drain_zone_counts).
    pub user_data: u64,
}
