//! Stabilises the geometric stiffness k of taut joints, which pulls light links into line faster
//! than a substep can follow. A *link* is a body of a tree of joints, and the direct solver calls
//! these methods as it solves the tree.
//!
//! A spring of stiffness k on a mass m has (hω)² = h²k/m, and a substep diverges once that is 4.
//! Links get the inertia to stay under 4, and ropes, rods and custom constraints get *dampers*:
//! extra rows that resist sideways motion. Here h is the length of the substep, and ω the spring's
//! angular frequency.
//!
//! `damp_bending` changes the solver bodies' angular velocities, and `add_inertia` changes their
//! inertias too. `update_dampers` writes only the elimination's damper rows.

use super::elimination::Elimination;
use super::forest::Node;
use super::point_constraint::{CHILD, PARENT};
use crate::math::{Norm, Twist};
use crate::solver::bodies::SolverBodies;
use crate::solver::dense;
use crate::tuning::MAX_EXPLICIT_STIFFNESS;

/// The (hω)² from which a link gets more inertia within a substep.
const MAX_SQUARED_PHASE: f32 = 2.0;

/// The largest share of a joint's bending speed that is damped in a substep. It is a half because a
/// link has two joints.
const MAX_DAMPING: f32 = 0.5;

impl Elimination {
    /// Takes the share (hω)⁴ off each joint's *bending speed*: its bodies' relative angular
    /// velocity, across the line of its pull. The reason is that a tension that rises and falls
    /// pumps energy into a zigzag of the links. That share is negligible where the substep follows
    /// the stiffness, and a straight swing loses nothing.
    ///
    /// `substep_ratio` is this substep's length over that of the settings, up to one. Finer
    /// substeps are there to follow the links, so they leave a part of (hω)² undamped.
    #[inline(always)]
    pub fn damp_bending(&self, bodies: &mut SolverBodies, h: f32, substep_ratio: f32) {
        let undamped = 2.0 * MAX_EXPLICIT_STIFFNESS * (1.0 - substep_ratio);
        for joint in &self.joints {
            let stiffness = h * joint
                .linear_impulse
                .dot(joint.arms[CHILD])
                .min(-joint.linear_impulse.dot(joint.arms[PARENT]));
            let [child, parent] = joint.body_indices;
            let (states, inverse_masses) = (&bodies.state.entries, &bodies.state.inverse_masses);
            let bending = Twist::about(
                (states[child].substep_start_velocity.angular
                    - states[parent].substep_start_velocity.angular)
                    .reject_from(joint.linear_impulse),
            );
            let inverse_effective_mass = (inverse_masses[child].respond(bending)
                + inverse_masses[parent].respond(bending))
            .dot(bending)
                / bending.dot(bending);
            if stiffness > 0.0 && inverse_effective_mass > 0.0 {
                let share = (stiffness * inverse_effective_mass - undamped)
                    .max(0.0)
                    .powi(2)
                    .min(MAX_DAMPING);
                bodies.apply_once(child, bending * (-share / inverse_effective_mass));
                bodies.apply_once(parent, bending * (share / inverse_effective_mass));
            }
        }
    }

    /// Strengthens each damper to what its joint's present tension needs. A damper's coefficient is
    /// 1/compliance, and a row with a `held_at` is switched off. Returns whether any coefficient
    /// rose by more than its row's effective mass.
    #[inline(always)]
    pub fn update_dampers(&mut self, bodies: &SolverBodies, h: f32) -> bool {
        let mut has_jumped = false;
        for joint in self.joints.iter().filter(|joint| !joint.dampers.is_empty()) {
            // Which way a custom constraint bends is not known, so any load counts as a tension.
            let tension = match joint.edge.is_rope_or_rod {
                true => joint.linear_impulse.dot(joint.separation.unit()),
                false => joint.linear_impulse.length(),
            };
            for i in joint.dampers.clone() {
                let (row, joint_row) = (&mut self.rows[i], &mut self.joint_rows[i]);
                let inverse_effective_mass = bodies
                    .state
                    .inverse_effective_mass(joint.body_indices, row.jacobian.map(dense::to_twist));
                let needed = joint_row.damping(tension, inverse_effective_mass, h);
                let present =
                    if row.held_at.is_some() { 0.0 } else { joint_row.compliance.recip() };
                if needed > present && needed.recip().is_finite() {
                    has_jumped |= (needed - present) * inverse_effective_mass > 1.0;
                    (row.held_at, joint_row.compliance) = (None, needed.recip());
                }
            }
        }
        has_jumped
    }

    /// Adds inertia to the links whose tension has jumped, as when a chain snaps taut, since a link
    /// starts with the inertia for the last step's tension. Returns whether any link got more.
    #[inline(always)]
    pub fn add_inertia(&self, tree: &[Node], bodies: &mut SolverBodies) -> bool {
        let mut added = false;
        for (node, body) in tree.iter().zip(&self.bodies) {
            let index = node.body_index as usize;
            if bodies.state.inverse_masses[index].squared_phase(body.geometric_stiffness)
                > MAX_SQUARED_PHASE
            {
                bodies.add_inertia_for(index, body.geometric_stiffness);
                added = true;
            }
        }
        added
    }
}
