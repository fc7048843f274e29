//! The geometric stiffness k of taut joints, which pulls light links into line faster than a substep follows.
//!
//! A spring of stiffness k on a mass m has the squared phase (hω)² = h²k/m, and a substep diverges once that
//! is 4. Links get the inertia to stay under that, and ropes and rods get a damper across them.

use super::elimination::Elimination;
use super::forest::Node;
use crate::math::Twist;
use crate::solver::bodies::SolverBodies;
use crate::solver::dense;
use crate::tuning::EXPLICIT_STIFFNESS;

/// The squared phase from which a link gets more inertia within a substep.
const MAX_SQUARED_PHASE: f32 = 2.0;

/// The largest share of a joint's bending that is damped in a substep. A link has two joints.
const MAX_DAMPING: f32 = 0.5;

impl Elimination {
    /// As tension rises and falls it pumps energy into a zigzag of the links. So each joint loses the share
    /// (hω)⁴ of its bending speed, which is nothing where the substep follows it, and spares a straight swing.
    ///
    /// Substeps that are finer, by `pace`, are there to follow the links, so they spare all that they can.
    #[inline(always)]
    pub fn damp_bending(&self, bodies: &mut SolverBodies, h: f32, pace: f32) {
        let spared = 2.0 * EXPLICIT_STIFFNESS * (1.0 - pace);
        for joint in &self.joints {
            let stiffness = h * joint.pull.dot(joint.arms[0]).min(-joint.pull.dot(joint.arms[1]));
            let [child, parent] = joint.table_rows;
            let (states, inverse_masses) = (&bodies.state.rows, &bodies.state.inverse_masses);
            let bending = Twist::about(
                (states[child].initial.angular - states[parent].initial.angular)
                    .reject_from(joint.pull),
            );
            let response = (inverse_masses[child].respond(bending)
                + inverse_masses[parent].respond(bending))
            .dot(bending)
                / bending.dot(bending);
            if stiffness > 0.0 && response > 0.0 {
                let share = (stiffness * response - spared).max(0.0).powi(2).min(MAX_DAMPING);
                bodies.apply_once(child, bending * (-share / response));
                bodies.apply_once(parent, bending * (share / response));
            }
        }
    }

    /// Damps each rope and rod for its present tension. Returns whether any needed far more than it had.
    ///
    /// Only a change of its swing is damped, so that a sling keeps its speed.
    #[inline(always)]
    pub fn damp_ropes(&mut self, bodies: &SolverBodies, h: f32) -> bool {
        let mut leapt = false;
        for joint in &self.joints {
            for i in joint.dampers.clone() {
                let (row, given) = (&mut self.rows[i], &mut self.given[i]);
                let response =
                    bodies.state.response(joint.table_rows, row.jacobian.map(dense::narrow));
                let stiffness = h * joint.pull.dot(joint.span) / joint.span.length_squared();
                let needed = stiffness - EXPLICIT_STIFFNESS / response;
                let present = if row.held.is_some() { 0.0 } else { given.compliance.recip() };
                if needed > present && needed.recip().is_finite() {
                    leapt |= (needed - present) * response > 1.0;
                    (row.held, given.compliance) = (None, needed.recip());
                    given.bias = -given.jacobian[1].linear.dot(joint.swing);
                }
            }
        }
        leapt
    }

    /// A link has inertia for the tension of the last step. Where that has leapt, as when a chain snaps
    /// taut, it gets more. Returns whether any did.
    #[inline(always)]
    pub fn add_inertia(&self, tree: &[Node], bodies: &mut SolverBodies) -> bool {
        let mut added = false;
        for (node, body) in tree.iter().zip(&self.bodies) {
            let row = node.row as usize;
            if bodies.state.inverse_masses[row].squared_phase(body.stiffness) > MAX_SQUARED_PHASE {
                bodies.add_inertia_for(row, body.stiffness);
                added = true;
            }
        }
        added
    }
}
