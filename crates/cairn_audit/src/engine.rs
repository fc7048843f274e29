//! What the audit asks of an engine.

use std::time::Duration;

use cairn_scenes::{Pose, Velocity};
use glam::Vec3;

/// A [`Trial`](crate::Trial)'s scene under way. Bodies are named by their indices in the scene.
pub trait Engine {
    /// Changes a body before the next frame.
    fn edit(&mut self, edit: Edit);

    /// Takes all the steps of a frame.
    fn advance(&mut self, frame: &Frame);

    /// Where a body is. It is never one that was removed.
    fn pose(&self, body: usize) -> Pose;

    /// How a body moves. An engine that does not tell is not asked to conserve anything, and can only be given
    /// structures.
    fn velocity(&self, _body: usize) -> Option<Velocity> {
        None
    }

    /// How often it has so far given up on the physics, as by capping a speed or holding a body back.
    fn last_resorts(&self) -> usize {
        0
    }

    /// Whether a sensor has so far reported a body. An engine that does not tell is not asked to.
    fn has_sensed(&self, _sensor: usize, _body: usize) -> Option<bool> {
        None
    }

    /// The forces of the last step. An engine that tells none is not asked to balance them.
    fn forces(&mut self) -> Option<Vec<Force>> {
        None
    }
}

/// A change to a body.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    /// Moves it to this pose at once.
    Teleport(usize, Pose),
    /// Gives it this mass, in kilograms.
    SetMass(usize, f32),
    /// Removes it, and its joints.
    Remove(usize),
}

/// One frame of a game.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// What the game changes before the first step.
    pub edits: Vec<Edit>,
    /// The steps that are due. A catch-up frame has several.
    pub steps: u32,
    /// How long the machine holds up each step, besides the time that its work takes.
    pub delay: Duration,
}

impl Frame {
    /// One step on a quiet machine.
    pub(crate) const QUIET: Self = Self { edits: Vec::new(), steps: 1, delay: Duration::ZERO };

    /// Whether its steps have less time than usual.
    pub(crate) fn is_rushed(&self) -> bool {
        self.steps > 1 || !self.delay.is_zero()
    }
}

/// A force between two bodies, as an engine reports it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Force {
    /// What exerts it.
    pub source: Source,
    /// The bodies.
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
