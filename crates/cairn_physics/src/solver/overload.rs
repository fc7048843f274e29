//! The joints that a solved step loads beyond their ratings.

use super::batch::Batch;
use crate::graph::Island;
use crate::joint::{Joint, Joints};
use crate::kernel::Kernel;
use crate::math::Twist;
use crate::pool::Slot;

pub(crate) struct Overload {
    pub joint: Slot<Joint>,
    pub island: Slot<Island>,
    /// Its mean load, and how many times its rating that is.
    pub load: Twist,
    pub ratio: f32,
}

impl Batch {
    /// Calls `found` with each overload in an island whose result stands, and with that island's index.
    pub fn find_overloads(&mut self, joints: &Joints, mut found: impl FnMut(Overload, usize)) {
        for (bundle, lanes) in self.layout.lanes(Kernel::Joint).iter().enumerate() {
            let Some(solved) = self.bundles.joints(bundle) else { continue };
            for lane in 0..lanes.count {
                let (joint, index, load) =
                    (lanes.slot(lane), lanes.islands[lane] as usize, solved.load(lane));
                let times = joints[joint].overload(load);
                if times > 1.0 && load.is_finite() && self.stands[index] {
                    found(
                        Overload { joint, island: self.islands[index], load, ratio: times },
                        index,
                    );
                }
            }
        }
    }
}
