//! Exports single custom constraints from their bundles as scalar rows for the direct solver, and
//! imports the impulses that it finds. A *bundle* holds eight constraints, one in each SIMD lane.
//!
//! The direct solver eliminates a tree of constraints exactly. It takes Jacobians of unit length,
//! so each row is divided by its [`length`]. A *damper* is an extra row that keeps a light body
//! stable under a heavy load.
//!
//! Of the bundle, `import_lane` writes one lane's impulses, and `set_direct` its bit in
//! `direct_lanes`, its bias rates and the biases. The other methods only read it.

use glam::Vec3A;

use super::CustomBundle;
use crate::limits::MAX_LOAD;
use crate::math::Twist;
use crate::simd::*;
use crate::solver::constraints::direct::{Attachment, DirectLanes};
use crate::solver::model::{Goal, JointRow, Substep};

/// A row's length is at least this share of that of its angular part.
const MIN_LINEAR_SHARE: f32 = 1e-3;

/// The length of a Jacobian's linear part or, if it has none, of its angular part.
fn length([first, second]: [Twist; 2]) -> f32 {
    let linear = first.linear.length().max(second.linear.length());
    let angular = first.angular.length().max(second.angular.length());
    if linear > 0.0 { linear.max(MIN_LINEAR_SHARE * angular) } else { angular }
}

impl<S: Simd> CustomBundle<S> {
    fn jacobian(&self, index: usize, lane: usize) -> [Twist; 2] {
        [0, 1].map(|side| self.rows[index].jacobian[side].lane(lane))
    }

    /// Row `index` of a lane, scaled to unit length.
    fn joint_row(&self, index: usize, lane: usize) -> JointRow {
        let (row, mut jacobian) = (&self.rows[index], self.jacobian(index, lane));
        let length = length(jacobian);
        // A static body takes the reaction, even if the row leaves it out.
        for side in (0..2).filter(|&side| self.is_static[side] >> lane & 1 != 0) {
            jacobian[side].linear = -jacobian[1 - side].linear;
        }
        let [pushed, relaxed] = [Goal::Push, Goal::Relax].map(|goal| row.bias[goal as usize][lane]);
        let (impulse, [min, max]) = (row.impulse[lane], row.bounds.map(|bound| bound[lane]));
        // The bundle writes "no bound" as the impulse of `MAX_LOAD`.
        let unbounded = |bound: f32| match bound.abs() < MAX_LOAD * self.h {
            true => bound * length,
            false => f32::INFINITY.copysign(bound),
        };
        JointRow {
            jacobian: jacobian.map(|part| part * length.recip()),
            bias: relaxed / length,
            compliance: row.compliance[lane] / (length * length),
            push_bias: (pushed - relaxed) / length,
            impulse: impulse * length,
            bounds: [min, max].map(unbounded),
            is_clamped: (impulse <= min || impulse >= max) && pushed == relaxed,
            index,
            curvature: 0.0,
            held_substeps: 1.0,
            explicit_stiffness: 0.0,
        }
    }
}

impl<S: Simd> DirectLanes for CustomBundle<S> {
    fn suits_tree(&self, lane: usize) -> bool {
        self.suits_tree >> lane & 1 != 0
    }

    /// Marks a lane as solved directly, and has its rigid rows correct their errors as fast as a
    /// joint's.
    fn set_direct(&mut self, lane: usize, substep: &Substep) {
        self.direct_lanes |= 1 << lane;
        for row in &mut self.rows {
            if row.compliance[lane] == 0.0 && row.bias_rate[lane] > 0.0 {
                row.bias_rate[lane] = substep.joint_softness.bias_rate;
                row.set_biases(row.start_error, 0.0, substep);
            }
        }
    }

    fn export_lane(&self, lane: usize, rows: &mut Vec<JointRow>) -> Attachment {
        // A row without an effective mass is absent, or repeats those before it.
        let acting = (0..self.rows.len()).filter(|&i| self.rows[i].effective_mass[lane] > 0.0);
        rows.extend(acting.map(|index| self.joint_row(index, lane)));
        let first_damper = rows.len();
        rows.extend(self.dampers_of(lane));
        Attachment { damper_count: rows.len() - first_damper, ..Attachment::default() }
    }

    fn import_lane(&mut self, lane: usize, _: Vec3A, rows: &[JointRow]) {
        for row in rows {
            let length = length(self.jacobian(row.index, lane));
            self.rows[row.index].impulse[lane] = row.impulse / length;
        }
    }
}
