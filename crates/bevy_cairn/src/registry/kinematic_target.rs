//! What is remembered of a kinematic body between steps. `sync::kinematic` acts on it.

use cairn_physics::Pose;

/// The pose that a kinematic body is to reach, and the time that it has for that. Snapshots store
/// the fields by name.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct KinematicTarget {
    pub phase: Phase,
    /// The body's pose in the world according to the `Transform`s, when they were last sampled.
    #[cfg_attr(feature = "serialize", serde(rename = "seen"))]
    pub sampled_pose: Pose,
    /// The seconds in which to reach the target: the length of the frames that moved the body,
    /// less that of the steps since.
    #[cfg_attr(feature = "serialize", serde(rename = "lead"))]
    pub time_left: f32,
}

#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Phase {
    /// The body has no target.
    Still,
    /// The body is moving to this pose.
    Heading(Pose),
    /// The last step took the body to this pose, but for rounding, which the next step removes.
    Arrived(Pose),
}

impl KinematicTarget {
    /// For a body that stands at `pose`.
    pub fn at(pose: Pose) -> Self {
        Self { phase: Phase::Still, sampled_pose: pose, time_left: 0.0 }
    }

    /// Makes `pose` the target.
    pub fn set(&mut self, pose: Pose) {
        (self.phase, self.sampled_pose) = (Phase::Heading(pose), pose);
    }
}
