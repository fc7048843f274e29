//! Finds the joints that a solved step loads beyond their ratings. It reads the solved batches.
//!
//! A *batch* is a group of islands that are solved together. A joint's *rating* is its break force
//! or break torque. The search changes nothing. It borrows the batch mutably only because
//! `Bundles::joints` does.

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
    /// The joint's mean force and torque over the step, in N and N·m.
    pub load: Twist,
    /// The load divided by the joint's rating.
    pub ratio: f32,
}

impl Batch {
    /// Calls `found` with each overload in an island whose result is accepted, and with the index
    /// of that island in the batch.
    pub fn find_overloads(&mut self, joints: &Joints, mut found: impl FnMut(Overload, usize)) {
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
