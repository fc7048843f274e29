//! The components that make, count and remove grains. Each is a box or a rectangle about its entity,
//! whose size is in metres whatever the entity's scale.

use std::ops::RangeInclusive;

use bevy::prelude::*;
use cairn_grains::{Emitter, Source};

/// Pours grains from a rectangle in the entity's XZ plane. [`GrainSource`] says what they are like.
///
/// A grain whose place is still taken is left out, so a high rate needs a large rectangle or a
/// high velocity.
#[derive(Component, Clone, Debug, Default, Reflect)]
#[reflect(Component, Default)]
#[require(Transform, GrainSource)]
pub struct GrainEmitter {
    /// The lengths of the sides along X and Z.
    pub size: Vec2,
    /// The grains in a second.
    pub rate: f32,
    #[reflect(ignore)]
    pub(super) progress: Emitter,
}

impl GrainEmitter {
    /// An emitter of this size and rate.
    pub fn new(size: Vec2, rate: f32) -> Self {
        Self { size, rate, progress: Emitter::default() }
    }
}

/// Fills a box with these side lengths with grains, wherever it is free, and is then removed. The
/// grains settle to about half its height. [`GrainSource`] says what they are like.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default)]
#[require(Transform, GrainSource)]
pub struct GrainFill(pub Vec3);

/// What the grains of a [`GrainEmitter`] or a [`GrainFill`] are like.
#[derive(Component, Clone, Debug, PartialEq, Reflect)]
#[reflect(Component, Default)]
pub struct GrainSource {
    /// The radii, which are spread evenly. `None` stands for all those of [`Grains`](super::Grains).
    pub radii: Option<RangeInclusive<f32>>,
    /// The velocity, in the entity's frame.
    pub velocity: Vec3,
    /// The colour, which is that of sand by default. Each grain is drawn a little lighter or darker.
    pub color: Color,
}

impl Default for GrainSource {
    fn default() -> Self {
        Self { radii: None, velocity: Vec3::ZERO, color: Color::srgb_u8(214, 178, 120) }
    }
}

impl GrainSource {
    pub(super) fn for_engine(&self) -> Source {
        let color = self.color.to_srgba().to_u8_array();
        Source { radii: self.radii.clone(), velocity: self.velocity, color }
    }
}

/// Removes the grains whose centres enter a box with these side lengths, which may be flat.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default)]
#[require(Transform, GrainCount)]
pub struct GrainSink(pub Vec3);

/// Counts the grains whose centres are in a box with these side lengths. A [`GrainSink`] on the
/// same entity overrides it.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default)]
#[require(Transform, GrainCount)]
pub struct GrainSensor(pub Vec3);

/// The grains that are in a [`GrainSensor`], or all those that a [`GrainSink`] has removed.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Deref, Reflect)]
#[reflect(Component, Default)]
pub struct GrainCount(pub u64);
