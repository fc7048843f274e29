//! Lays out new grains: all at once in a box, or steadily on a rectangle.

use std::ops::RangeInclusive;

use cairn_physics::Error;
use fastrand::Rng;
use glam::{U64Vec3, Vec3};

use crate::settings::{GrainSettings, check_within};
use crate::{Grain, Region};

/// New grains lie this many of the greatest diameters apart, and are shaken about in the room that
/// is left, so that they do not stack in columns.
const SPACING: f32 = 1.06;

/// What new grains are like.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    /// The radii, which are spread evenly. `None` stands for those of the [`GrainSettings`].
    pub radii: Option<RangeInclusive<f32>>,
    /// The velocity, in the frame of the region that makes the grains.
    pub velocity: Vec3,
    /// As in [`Grain`].
    pub color: [u8; 4],
}

impl Default for Source {
    fn default() -> Self {
        Self { radii: None, velocity: Vec3::ZERO, color: [u8::MAX; 4] }
    }
}

/// Pours grains at a steady rate.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Emitter {
    /// The fraction of a grain that is left over from the last step.
    remainder: f32,
    /// The number of grains so far.
    poured: u64,
}

impl Emitter {
    /// The next `amount` grains, at most one for each site. They take the sites in turn, in a
    /// scattered order, so that each site has the longest time to clear.
    pub(crate) fn pour(
        &mut self,
        lattice: &Lattice,
        amount: f32,
    ) -> impl Iterator<Item = u64> + use<> {
        /// A prime that is above any count of sites along an axis, and so shares no factor with
        /// their product.
        const STRIDE: u128 = 2_654_435_761;
        let (due, sites) = (self.remainder + amount, lattice.len());
        let first = self.poured;
        (self.remainder, self.poured) = (due.fract(), first + (due as u64).min(sites));
        (first..self.poured).map(move |turn| (u128::from(turn) * STRIDE % u128::from(sites)) as u64)
    }
}

/// The sites of a region at which grains are made, numbered layer by layer from its bottom.
pub(crate) struct Lattice {
    region: Region,
    counts: U64Vec3,
    radii: [f32; 2],
    source: Source,
}

impl Lattice {
    /// A side that is too short for one grain gets one, in its middle.
    pub fn new(region: &Region, source: &Source, settings: &GrainSettings) -> Result<Self, Error> {
        region.check()?;
        let (min, max) = source.radii.as_ref().unwrap_or(&settings.radii).clone().into_inner();
        check_within("the least radius of new grains", min, &settings.radii)?;
        check_within("the greatest radius of new grains", max, &(min..=settings.max_radius()))?;
        check_within("region size", region.size.max_element(), &(0.0..=2.0 * settings.range()))?;
        let counts = (region.size / (2.0 * SPACING * max)).as_u64vec3().max(U64Vec3::ONE);
        Ok(Self { region: *region, counts, radii: [min, max], source: source.clone() })
    }

    pub fn len(&self) -> u64 {
        self.counts.element_product()
    }

    pub fn grain(&self, site: u64, rng: &mut Rng) -> Grain {
        let (Region { pose, size }, counts, [min, max]) = (self.region, self.counts, self.radii);
        let radius = (min + (max - min) * rng.f32()).min(max);
        let index = U64Vec3::new(site, site / counts.x / counts.z, site / counts.x) % counts;
        let pitch = size / counts.as_vec3();
        let shake =
            (pitch - 2.0 * radius).max(Vec3::ZERO) * Vec3::from([(); 3].map(|()| rng.f32() - 0.5));
        let local = (index.as_vec3() + 0.5) * pitch - 0.5 * size + shake;
        Grain {
            velocity: pose.rotation * self.source.velocity,
            color: self.source.color,
            ..Grain::new(pose.transform_point(local.into()).into(), radius)
        }
    }
}
