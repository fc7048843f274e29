//! What the GPU measures in a step.

use std::time::Duration;

/// The grains as of the last step that the GPU has finished.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct GrainStats {
    /// The number of steps that have been finished.
    pub steps: u64,
    /// The number of grains.
    pub count: u32,
    /// The contacts that bear a force.
    pub contacts: u32,
    /// The deepest overlap of a grain with a neighbour or a collider, in diameters of the smaller
    /// grain.
    pub max_overlap: f32,
    /// The speed of the fastest grain, in m/s.
    pub max_speed: f32,
    /// The substeps of the step.
    pub substeps: u32,
    /// The further substeps that there was no time for.
    pub cut_substeps: u32,
    /// How long the GPU took over the step, if its device has timestamps.
    pub gpu_time: Option<Duration>,
    /// How often in the step a grain's neighbours found no room in the GPU's memory. That happens
    /// only to a full set of grains that is crushed.
    pub crowded: u32,
    /// All the grains so far that have left the [range](crate::GrainSettings::range).
    pub lost: u64,
    /// All the grains so far that were not added, because their place was taken or the capacity
    /// was reached.
    pub refused: u64,
}
