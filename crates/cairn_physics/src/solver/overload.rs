//! Finds the joints that a solved step loads beyond their ratings. The solver asks after the base
//! step, to decide which islands are refined, and after refinement, to report the joints that
//! should break.
//!
//! A *batch* is a group of islands that are solved together. A joint's *rating* is its break force
//! or break torque. The search only reads the solved batch and the joints, though it borrows the
//! batch mutably. It breaks no joint itself.

use super::batch::Batch;
use crate::graph::Island;
use crate::joint::{Joint, Joints};
use crate::kernel::Kernel;
use crate::math::Twist;
use crate::pool::Slot;

/// A joint that is loaded beyond its break force or break torque.
pub(crate) struct Overload {
    pub joint: Slot<Joint>,
    pub island: Slot<Island>,
    /// The joint's mean force and torque on its second body over the step, in N and N·m.
    pub load: Twist,
    /// The force or the torque divided by its rating, whichever is greater. It is over one.
    pub ratio: f32,
}

impl Batch {
    /// Calls `found` with each overload, and with the index of its island in the batch. An island
    /// is skipped unless it is `accepted`, which means that this batch's result for it is the one
    /// to be stored, and no refined result has replaced it.
    pub fn find_overloads(&mut self, joints: &Joints, mut found: impl FnMut(Overload, usize)) {
        // A bundle holds up to eight joints, one in each SIMD lane.
        for (bundle, lanes) in self.layout.lanes(Kernel::Joint).iter().enumerate() {
            for lane in 0..lanes.count {
                let (joint, index, load) = (
                    lanes.slot(lane),
                    lanes.islands[lane] as usize,
                    self.bundles.joint_load(bundle, lane),
                );
                let ratio = joints[joint].overload(load);
                if ratio > 1.0 && load.is_finite() && self.accepted[index] {
                    found(Overload { joint, island: self.islands[index], load, ratio }, index);
                }
            }
        }
    }
}
