//! The joints that a solved step loads beyond their ratings.

use super::Solver;
use crate::graph::{Island, Kernel};
use crate::joint::Joint;
use crate::math::Twist;
use crate::pool::{Pool, Slot};

pub(crate) struct Overload {
    pub joint: Slot<Joint>,
    pub island: Slot<Island>,
    /// Its mean load, and how many times its rating that is.
    pub load: Twist,
    pub times: f32,
}

impl Solver {
    /// Between solving and committing.
    pub fn overloads(&mut self, joints: &Pool<Joint>) -> Vec<Overload> {
        let refined = self.refiner.jobs().iter_mut().filter(|job| job.report.kept);
        let mut found = Vec::new();
        for batch in self.batches[..self.used].iter_mut().chain(refined.map(|job| &mut job.batch)) {
            for (bundle, lanes) in batch.layout.lanes(Kernel::Joint).iter().enumerate() {
                let Some(solved) = batch.bundles.joints(bundle) else { continue };
                for lane in 0..lanes.count {
                    let (joint, index, load) =
                        (lanes.slot(lane), lanes.islands[lane] as usize, solved.load(lane));
                    let times = joints[joint].overload(load);
                    if times > 1.0 && load.is_finite() && batch.stands[index] {
                        found.push(Overload { joint, island: batch.islands[index], load, times });
                    }
                }
            }
        }
        found
    }
}
