//! Breaks overloaded joints.
//!
//! A joint passes on no more than its break force or break torque, even in the step in which it
//! breaks. So a step that overloads a joint is solved again, with the joint *yielding* as dry
//! friction of that strength. The most overloaded joints of an island yield first, since that may
//! spare the others.
//!
//! This stage changes the scene only through `set_joint` and `remove_joint`, which also wake the
//! joint's bodies.

use crate::joint::JointId;
use crate::scene::Scene;
use crate::solver::Overload;

/// The most times that a step is solved again.
const MAX_RETRIES: u32 = 16;

/// In this many of the first retries only the worst joints yield. After that all overloaded ones
/// do.
const SELECTIVE_RETRIES: u32 = 2;

/// A joint is among the worst if its ratio of load to strength is at least this share of the
/// greatest in its island.
const WORST_SHARE: f32 = 0.5;

/// The state of the stage that breaks joints.
#[derive(Clone, Default)]
pub(crate) struct Breaking {
    /// The joints that have yielded in this step. They are removed when it ends.
    yielding: Vec<JointId>,
    /// The joints that broke in the last step, each with its user data.
    pub broken: Vec<(JointId, u64)>,
}

impl Breaking {
    /// Makes overloaded joints yield after a solve, whose `solve_number` counts from one. Returns
    /// whether the step must be solved again.
    pub fn yield_joints(
        &mut self,
        scene: &mut Scene,
        mut overloads: Vec<Overload>,
        solve_number: u32,
    ) -> bool {
        if solve_number > MAX_RETRIES {
            return false;
        }
        overloads.sort_by_key(|overload| (overload.island.index(), overload.joint.index()));
        for island in overloads.chunk_by(|a, b| a.island == b.island) {
            let worst = island.iter().map(|overload| overload.ratio).fold(0.0, f32::max);
            for &Overload { joint, load, ratio, .. } in island {
                if solve_number > SELECTIVE_RETRIES || ratio >= WORST_SHARE * worst {
                    scene.set_joint(joint, scene.joints[joint].yielding(load, &scene.bodies));
                    self.yielding.push(JointId(scene.joints.pool.handle(joint)));
                }
            }
        }
        !overloads.is_empty()
    }

    /// Removes the joints that have yielded, and any that are still overloaded.
    pub fn remove_broken(&mut self, scene: &mut Scene) {
        let joints = &scene.joints.pool;
        let breakable = scene.joints.breakable.iter();
        let overloaded = breakable.filter(|&slot| joints[slot].overload(joints[slot].load) > 1.0);
        let yielded = self.yielding.drain(..).filter_map(|id| joints.resolve(id.0));
        let report = |slot| (JointId(joints.handle(slot)), joints[slot].desc.user_data);
        self.broken.clear();
        self.broken.extend(yielded.chain(overloaded).map(report));
        for (id, _) in &self.broken {
            if let Some(slot) = scene.joints.pool.resolve(id.0) {
                scene.remove_joint(slot);
            }
        }
    }
}
