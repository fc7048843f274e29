//! Bodies and joints that come and go in the course of a run.

use std::ops::Range;

use crate::Scene;

/// A change that a game makes between two steps. It removes some bodies and joints, so that the
/// later ones move down the lists, and then appends those of another scene.
#[derive(Clone, Debug)]
pub struct Wave {
    /// The number of steps that come before the change.
    pub step: usize,
    /// The bodies to remove, among those present.
    pub removed_bodies: Range<usize>,
    /// The joints to remove, among those present. They must be all the joints of those bodies.
    pub removed_joints: Range<usize>,
    /// The bodies and joints to add, and their materials. Its other settings are not used.
    pub added: Scene,
}

impl Wave {
    /// A wave that removes nothing.
    pub fn new(step: usize, added: Scene) -> Self {
        Self { step, removed_bodies: 0..0, removed_joints: 0..0, added }
    }
}

impl Scene {
    /// The waves that come after this many steps.
    pub fn waves_at(&self, step: usize) -> impl Iterator<Item = &Wave> {
        self.waves.iter().filter(move |wave| wave.step == step)
    }

    /// The scene with the bodies and joints that are present after this many steps, each as it was
    /// added, and with no waves.
    pub fn after(mut self, steps: usize) -> Self {
        for wave in std::mem::take(&mut self.waves).iter().filter(|wave| wave.step < steps) {
            self.bodies.drain(wave.removed_bodies.clone());
            self.joints.drain(wave.removed_joints.clone());
            for body in self.joints.iter_mut().flat_map(|joint| &mut joint.bodies) {
                if *body >= wave.removed_bodies.end {
                    *body -= wave.removed_bodies.len();
                }
            }
            for mut joint in wave.added.joints.iter().copied() {
                joint.bodies = joint.bodies.map(|body| self.bodies.len() + body);
                self.joints.push(joint);
            }
            self.bodies.extend_from_slice(&wave.added.bodies);
        }
        self
    }
}
