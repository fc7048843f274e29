//! What all the grains of a set share, and the lengths and times that follow from it.

use std::f32::consts::PI;
use std::ops::RangeInclusive;

use cairn_physics::{Error, Layers, Material};

/// The largest grain's radius may be at most this many times the smallest's.
pub const MAX_RADIUS_RATIO: f32 = 8.0;

/// The least and the greatest radius of any grain, in metres.
const RADIUS_LIMITS: RangeInclusive<f32> = 1e-4..=10.0;

/// Times and speeds are scaled by gravity, but never by less than Earth's.
pub(crate) const MIN_GRAVITY: f32 = 9.81;

/// What all the grains of a set share.
#[derive(Clone, Debug, PartialEq)]
pub struct GrainSettings {
    /// The most grains that there can be at once. Each takes about 1.4 kB of GPU memory.
    pub capacity: u32,
    /// The radii that grains may have, in metres. Smaller grains need more substeps.
    pub radii: RangeInclusive<f32>,
    /// The density of a grain, in kg/m³.
    pub density: f32,
    /// The surface of a grain. Its dynamic friction, with its rule, and its rolling and spinning
    /// resistances count.
    pub material: Material,
    /// The colliders that grains meet.
    pub layers: Layers,
}

impl Default for GrainSettings {
    /// Gravel that is about 2 cm across.
    fn default() -> Self {
        Self::with_radii(0.009..=0.011)
    }
}

impl GrainSettings {
    /// Settings for up to 100,000 grains of stone with these radii, which heap up like gravel.
    pub fn with_radii(radii: RangeInclusive<f32>) -> Self {
        let mut material = Material::new(0.5, 0.0);
        material.rolling_resistance = 0.1 * radii.start();
        material.spinning_resistance = 0.1 * radii.start();
        Self { capacity: 100_000, radii, density: 2500.0, material, layers: Layers::default() }
    }

    /// The mass of a grain with this radius, in kilograms.
    pub fn mass(&self, radius: f32) -> f32 {
        4.0 / 3.0 * PI * radius.powi(3) * self.density
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let (min, max) = self.radii.clone().into_inner();
        check_within("the least grain radius", min, &RADIUS_LIMITS)?;
        check_within("the greatest grain radius", max, &(min..=MAX_RADIUS_RATIO * min))?;
        check_within("grain density", self.density, &(1e-6..=1e6))?;
        if self.capacity == 0 {
            return Err(Error::invalid("grain capacity", 0, "one or more"));
        }
        self.material.check()
    }

    pub(crate) fn min_radius(&self) -> f32 {
        *self.radii.start()
    }

    pub(crate) fn max_radius(&self) -> f32 {
        *self.radii.end()
    }

    /// The GPU's unit of mass.
    pub(crate) fn unit_mass(&self) -> f32 {
        self.mass(self.min_radius())
    }

    /// The gap within which two grains are neighbours.
    pub(crate) fn margin(&self) -> f32 {
        0.7 * self.min_radius()
    }

    /// The number of levels in the grid, one for each doubling of the radius.
    pub(crate) fn levels(&self) -> u32 {
        ((self.max_radius() / self.min_radius()).log2().ceil() as u32).max(1)
    }

    /// The greatest radius in the finest level.
    pub(crate) fn level_radius(&self) -> f32 {
        self.max_radius() / (1 << (self.levels() - 1)) as f32
    }

    /// The metres in one unit of a fixed-point position. See `CELL_BITS` in `sort.wgsl`.
    pub(crate) fn quantum(&self) -> f32 {
        (2.0 * self.level_radius() + self.margin()) / (1 << 18) as f32
    }

    /// How far grains can go from their origin along each axis, in metres. It is at least 10,000
    /// times the smallest diameter.
    pub fn range(&self) -> f32 {
        self.quantum() * (8000 << 18) as f32
    }
}

/// Refuses a value outside `range`, and NaN.
pub(crate) fn check_within(
    field: &'static str,
    value: f32,
    range: &RangeInclusive<f32>,
) -> Result<(), Error> {
    let expected = format_args!("between {} and {}", range.start(), range.end());
    if range.contains(&value) { Ok(()) } else { Err(Error::invalid(field, value, expected)) }
}
