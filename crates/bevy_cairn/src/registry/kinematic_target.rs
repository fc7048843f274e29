//! The target pose of a kinematic body, which is kept between steps. When the game moves such a
//! body's `Transform`, `sync::motion` makes the new pose its target. `sync::kinematic` then gives
//! the body the velocity that takes it there, so that it pushes other bodies on the way.

use cairn_physics::{Pose, WorldPose};

/// The pose that a kinematic body is to reach, and the time that it has for that. Snapshots store
/// the fields by name.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct KinematicTarget {
    pub phase: Phase,
    /// The body's pose relative to the origin, from its own and its ancestors' `Transform`s when
    /// they were last read. A different pose at the start of a frame shows that the last frame
    /// moved it.
    #[cfg_attr(feature = "serialize", serde(rename = "seen"))]
    pub sampled_pose: Pose,
    /// The seconds of the app's time in which to reach the target: the total length of the frames
    /// that moved the body, less the length of the steps taken since.
    #[cfg_attr(feature = "serialize", serde(rename = "lead"))]
    pub time_left: f32,
}

/// How far a kinematic body has come on the way to its target.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Phase {
    /// The body has no target.
    Still,
    /// The body is moving to this pose.
    #[cfg_attr(feature = "serialize", serde(rename = "Heading"))]
    MovingTo(WorldPose),
    /// The last step took the body to this pose, but for rounding, which the next step removes.
    Arrived(WorldPose),
}

impl KinematicTarget {
    /// The state of a body that rests at `pose`.
    pub fn at(pose: Pose) -> Self {
        Self { phase: Phase::Still, sampled_pose: pose, time_left: 0.0 }
    }
}
