use bevy::prelude::*;
use cairn_physics::BodyDesc;

/// Marks a body whose island is asleep, and so costs nothing until something disturbs it.
///
/// Physics adds and removes it. You may too, which puts the whole island to sleep or wakes it.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[reflect(Component, Default)]
#[component(storage = "SparseSet")]
pub struct Sleeping;

/// Keeps a body awake, and with it everything in its island.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[reflect(Component, Default)]
pub struct SleepingDisabled;

/// The speeds below which a body may fall asleep, unless it is still gathering speed.
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[reflect(Component, Default)]
pub struct SleepThreshold {
    /// In m/s, by default 0.15. It shrinks in proportion for a body under 1 m across.
    pub linear: f32,
    /// In rad/s, by default 0.15. A ball or capsule that spins in place on a contact sleeps anyway,
    /// since nothing would brake it: as usual up to eight times this, and later the faster it spins.
    pub angular: f32,
}

impl Default for SleepThreshold {
    fn default() -> Self {
        let desc = BodyDesc::default();
        Self { linear: desc.linear_sleep_threshold, angular: desc.angular_sleep_threshold }
    }
}
