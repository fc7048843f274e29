//! Joints that break.
//!
//! A joint passes on no more than its rating, even in the step in which it breaks. So a step that overloads one is
//! solved again, with the joint as dry friction of that strength. The worst joints of an island give way first,
//! since that may spare the others.

use super::World;
use crate::JointId;
use crate::solver::Overload;

/// The most times that a step is solved again, and those in which only the worst joints give way.
pub(super) const RETAKES: u32 = 16;
const CAUTIOUS_RETAKES: u32 = 2;

/// Joints give way together if they are overloaded by this share of as much as the worst.
const TOGETHER: f32 = 0.5;

impl World {
    /// The joints that the solver's result overloads.
    pub(super) fn overloads(&mut self) -> Vec<Overload> {
        if self.breakable.is_empty() { Vec::new() } else { self.solver.overloads(&self.joints) }
    }

    /// Has overloaded joints give way. Returns whether there were any.
    pub(super) fn yield_joints(&mut self, mut overloads: Vec<Overload>, retake: u32) -> bool {
        overloads.sort_by_key(|overload| (overload.island.index(), overload.joint.index()));
        for island in overloads.chunk_by(|a, b| a.island == b.island) {
            let worst = island.iter().map(|overload| overload.ratio).fold(0.0, f32::max);
            for &Overload { joint, load, ratio: times, .. } in island {
                if retake > CAUTIOUS_RETAKES || times >= TOGETHER * worst {
                    self.describe_joint(joint, self.joints[joint].yielding(load, &self.bodies));
                    self.scratch.yielding.push(JointId(self.joints.handle(joint)));
                }
            }
        }
        !overloads.is_empty()
    }

    /// Removes the joints that have given way, and any that are overloaded still.
    pub(super) fn break_joints(&mut self) {
        let joints = &self.joints;
        let overloaded =
            self.breakable.iter().filter(|&slot| joints[slot].overload(joints[slot].load) > 1.0);
        let yielding = self.scratch.yielding.drain(..).filter_map(|id| joints.resolve(id.0));
        self.broken.clear();
        self.broken.extend(
            yielding
                .chain(overloaded)
                .map(|slot| (JointId(joints.handle(slot)), joints[slot].desc.user_data)),
        );
        for index in 0..self.broken.len() {
            self.remove_joint(self.broken[index].0);
        }
    }
}
