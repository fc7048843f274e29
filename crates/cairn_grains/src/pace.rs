//! Chooses the substeps and the solver's rates, from the grains' size and from how deep they lie.
//!
//! A pile is a spring whose stiffness grows as the square of the number of substeps. A deeper one
//! gets more, so that it gives no further. It also sways more slowly, so it must be damped over a
//! longer time, and must learn its loads more slowly, or the learning would feed the sway.

use crate::settings::{GrainSettings, MIN_GRAVITY};

/// Neighbours are searched for once in this many substeps.
pub(crate) const SUBSTEPS_PER_SEARCH: u32 = 8;

/// A step has at most this many searches, so that a long one cannot stall the GPU.
const MAX_SEARCHES: u32 = 64;

/// In a shallow pile of equal grains, a substep lasts this share of √(d/g), for their diameter d.
const SUBSTEP_SHARE: f32 = 0.0093;

/// A pile is shallow up to this depth in diameters, or up to the load of such a bed.
const SHALLOW_DEPTH: f32 = 30.0;
const SHALLOW_LOAD: f32 = 70.0;

/// The shares of an overlap that a substep undoes, and turns into a remembered load, in a shallow
/// pile.
const PUSH: f32 = 1.0 / 64.0;
const LEARNING: f32 = 0.003;

/// The rate at which a peak of the load is forgotten, in 1/s. It must outlast a sway.
const FORGETTING: f32 = 0.6;

#[derive(Default)]
pub(crate) struct Pace {
    /// The recent peak of the mean sum of a grain's contact forces, over its weight on Earth.
    load: f32,
    /// The height of the box around the grains, in mean diameters.
    depth: f32,
}

impl Pace {
    pub fn learn(&mut self, load: f32, depth: f32, dt: f32) {
        self.depth = depth;
        self.load = load.max(self.load * (-FORGETTING * dt).exp());
    }

    /// One for a shallow pile, and less for a deep one.
    fn shallowness(&self) -> f32 {
        (SHALLOW_LOAD / self.load).min(1.0)
    }

    /// The longest substep that will do. Small grains under large ones need a shorter one.
    pub fn substep(&self, settings: &GrainSettings) -> f32 {
        // Only weight counts. In a jam, more substeps would raise the load, and so ask for more.
        let shallowness = self.shallowness().max(SHALLOW_DEPTH / self.depth).min(1.0);
        let evenness = settings.min_radius() / settings.max_radius();
        SUBSTEP_SHARE * (2.0 * settings.min_radius() / MIN_GRAVITY * evenness * shallowness).sqrt()
    }

    /// The neighbour searches in a step of `dt` seconds.
    pub fn searches(&self, settings: &GrainSettings, dt: f32) -> u32 {
        let interval = self.substep(settings) * SUBSTEPS_PER_SEARCH as f32;
        ((dt / interval).ceil() as u32).clamp(1, MAX_SEARCHES)
    }

    /// For substeps of `h` seconds: the shares that push and that are learnt, and the factor on the
    /// compliance. With those, a substep that is shorter than it need be changes nothing.
    pub fn rates(&self, settings: &GrainSettings, h: f32) -> [f32; 3] {
        let (share, shallowness) = ((h / self.substep(settings)).min(1.0), self.shallowness());
        [
            share * PUSH * shallowness.powf(0.7),
            share * LEARNING * shallowness.powf(1.5),
            share.powi(-2),
        ]
    }
}
