//! The interface between the audit and an engine: the edits and frames that go in, and the poses
//! and forces that come out.

use std::time::Duration;

use cairn_scenes::{Pose, Velocity};
use glam::Vec3;

/// An engine that is running a [`Trial`](crate::Trial)'s scene. Bodies are named by their indices
/// in the scene.
pub trait Engine {
    /// Changes a body before the next frame.
    fn edit(&mut self, edit: Edit);

    /// Takes all the steps of a frame.
    fn advance(&mut self, frame: &Frame);

    /// The pose of a body. The audit never asks for a body that it has removed.
    fn pose(&self, body: usize) -> Pose;

    /// The velocity of a body. An engine that returns `None` is not checked for conservation, and
    /// can only be given structures, which start at rest.
    fn velocity(&self, _body: usize) -> Option<Velocity> {
        None
    }

    /// How often the engine has so far overridden the physics, for example by capping a speed or by
    /// clamping a body to its time of impact.
    fn last_resorts(&self) -> usize {
        0
    }

    /// Whether a sensor has so far reported a body. An engine that returns `None` skips the sensor
    /// checks.
    fn has_sensed(&self, _sensor: usize, _body: usize) -> Option<bool> {
        None
    }

    /// The forces of the last step. An engine that returns `None` skips the equilibrium checks.
    fn forces(&mut self) -> Option<Vec<Force>> {
        None
    }
}

/// A change to a body, which is named by its index in the scene.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    /// Moves the body to this pose at once.
    Teleport(usize, Pose),
    /// Gives the body this mass, in kilograms.
    SetMass(usize, f32),
    /// Removes the body and its joints.
    Remove(usize),
}

/// One frame of a game.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// What the game changes before the first step.
    pub edits: Vec<Edit>,
    /// The steps that are due. A catch-up frame has several.
    pub steps: u32,
    /// How long the machine holds up each step, besides the time that the step itself takes.
    pub delay: Duration,
}

impl Frame {
    /// A single step, with no edits and no delay.
    pub(crate) const SINGLE_STEP: Self =
        Self { edits: Vec::new(), steps: 1, delay: Duration::ZERO };

    /// Whether the frame's steps have less time than usual: it is delayed, or has to catch up.
    pub(crate) fn is_rushed(&self) -> bool {
        self.steps > 1 || !self.delay.is_zero()
    }
}

/// A force between two bodies, as an engine reports it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Force {
    /// Whether a contact or a joint exerts the force.
    pub source: Source,
    /// The two bodies, as indices in the scene.
    pub bodies: [usize; 2],
    /// The mean force on the second body over the step, in newtons.
    pub vector: Vec3,
}

/// What exerts a [`Force`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// A contact manifold. Only its normal force is reported, and not its friction.
    Contact,
    /// A joint.
    Joint,
}
