//! One grain.

use bytemuck::{Pod, Zeroable};
use cairn_physics::Error;
use glam::Vec3;

use crate::settings::{GrainSettings, check_within};

/// The highest speed that a new grain, or a point on it, may have, in m/s.
const MAX_SPEED: f32 = 1e4;

/// One grain. The GPU's [buffer](crate::Grains::buffer) holds grains in this layout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Grain {
    /// The centre.
    pub position: Vec3,
    /// The radius.
    pub radius: f32,
    /// The velocity of the centre.
    pub velocity: Vec3,
    /// Grains are numbered from zero, in the order in which they are added.
    pub id: u32,
    /// The angular velocity, in rad/s.
    pub angular_velocity: Vec3,
    /// Red, green, blue and alpha, in sRGB. The simulation only hands them back.
    pub color: [u8; 4],
}

impl Grain {
    /// A white grain at rest.
    pub fn new(position: Vec3, radius: f32) -> Self {
        Self { position, radius, color: [u8::MAX; 4], ..Self::default() }
    }

    /// Refuses a grain that a set with these settings cannot hold. Its position is relative to the
    /// set's origin.
    pub(crate) fn check(&self, settings: &GrainSettings) -> Result<(), Error> {
        check_within("grain radius", self.radius, &settings.radii)?;
        check_vector("grain position", self.position, settings.range())?;
        check_vector("grain velocity", self.velocity, MAX_SPEED)?;
        check_vector("grain angular velocity", self.angular_velocity, MAX_SPEED / self.radius)
    }
}

/// Refuses a vector with a component that is NaN, or beyond ±`limit`.
pub(crate) fn check_vector(field: &'static str, value: Vec3, limit: f32) -> Result<(), Error> {
    let is_valid = value.abs().cmple(Vec3::splat(limit)).all();
    let expected = format_args!("finite and within ±{limit}");
    if is_valid { Ok(()) } else { Err(Error::invalid(field, value, expected)) }
}
