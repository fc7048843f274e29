//! Position correction: closes the gaps of a solved tree, by the impulses of its second right-hand
//! side. A tree is solved for two at once: one corrects velocities, and the other, at the index
//! `POSITION`, closes gaps. This is the last part of a tree's solve in a substep.
//!
//! Those impulses are linear in the gaps. Where they pull hard on light links, as in a taut chain,
//! they turn each link past the line of the pull, and the gaps stay. Newton's method would have the
//! geometric stiffness of the pull in its matrix. So a correction that turns a link far is found
//! again, with the geometric stiffness added as inertia.
//!
//! A *tree* is a set of bodies that joints connect without a loop, which the direct solver
//! eliminates exactly. The *base step* is the step with the count of substeps in the settings.
//! *Geometric stiffness* is the stiffness with which a pull turns a link into line.
//!
//! Of the solver's bodies, this code writes only displacements and rotations. The added inertia
//! stays in the elimination's own copies, and solving again overwrites its solution.

use glam::Vec3A;

use super::elimination::Elimination;
use super::forest::Node;
use super::point_constraint::{CHILD, PARENT};
use super::row::{Body, POSITION};
use crate::body::InverseMass;
use crate::math::Twist;
use crate::solver::bodies::SolverBodies;
use crate::solver::dense;

/// A correction that turns no body by this much in a substep, in radians, is taken as it is.
const MAX_LINEAR_TURN: f32 = 0.02;

/// The furthest that a correction turns a body in a substep, in radians.
const MAX_TURN: f32 = 0.2;

/// In a substep of the base step, in a tree that is anchored at both ends, a correction moves a
/// body by at most this many times the gaps that it closes. Near a singular pose the body would
/// move far more, and through whatever it touches: a taut bridge rises by a metre to gain a
/// centimetre.
const MAX_CORRECTION_RATIO: f32 = 2.0;

/// The most times that a correction is found again.
const MAX_ROUNDS: u32 = 3;
/// Inertia is added for this many times the geometric stiffness of a correction, since its pull
/// grows as the links get harder to turn.
const PULL_GROWTH_FACTOR: f32 = 2.0;

impl Elimination {
    /// Moves the bodies to close the gaps, in a substep of `h` seconds. This may overwrite the
    /// solution for the velocities.
    ///
    /// `substep_ratio` is the length of the substep over that of a base step's substep.
    #[inline(always)]
    pub fn close_gaps(
        &mut self,
        tree: &[Node],
        bodies: &mut SolverBodies,
        h: f32,
        substep_ratio: f32,
    ) {
        self.inverse_masses.clear();
        self.inverse_masses
            .extend(tree.iter().map(|node| bodies.state.inverse_masses[node.body_index as usize]));
        let mut fastest = self.max_angular_speed();
        for _ in 0..MAX_ROUNDS {
            if fastest * h < MAX_LINEAR_TURN || !self.solve_with_added_inertia(tree, bodies, h) {
                break;
            }
            fastest = self.max_angular_speed();
        }
        let mut time = h.min(MAX_TURN / fastest);
        // Only a tree that is anchored at both ends has singular poses.
        if self.regularisation.is_restrained_twice {
            let max_linear_speed = self
                .corrections()
                .fold(0.0f32, |most, it| most.max(it.linear.length_squared()))
                .sqrt();
            time = time.min(
                MAX_CORRECTION_RATIO * self.closing_speed() * substep_ratio * h / max_linear_speed,
            );
        }
        for (node, correction) in tree.iter().zip(self.corrections()) {
            bodies.displace(node.body_index as usize, correction * time);
        }
    }

    /// The fastest that a body would move if the closing speeds of all gaps added up.
    #[inline(always)]
    fn closing_speed(&self) -> f32 {
        let (mut linear, mut angular, mut total_length) = (0.0, 0.0, 0.0);
        for joint in &self.joints {
            linear += joint.point_rows.map_or(0.0, |point| point.push_bias.length());
            total_length += joint.arms[CHILD].length()
                + joint.arms[PARENT].length()
                + joint.separation.length();
        }
        for (joint_row, _) in
            self.joint_rows.iter().zip(&self.rows).filter(|(_, row)| row.is_active())
        {
            *if joint_row.jacobian[1].linear == Vec3A::ZERO {
                &mut angular
            } else {
                &mut linear
            } += joint_row.push_bias.abs();
        }
        // Custom constraints between scalar degrees of freedom, such as shafts, have no lever arms,
        // and their units are the game's own.
        linear + angular * if total_length > 0.0 { total_length } else { 1.0 }
    }

    /// Each body's correction, as a velocity: M⁻¹p, for its inverse mass M⁻¹ and its position
    /// impulse p.
    #[inline(always)]
    fn corrections(&self) -> impl Iterator<Item = Twist> {
        let bodies = self.bodies.iter().zip(&self.inverse_masses);
        bodies.map(|(body, inverse)| inverse.respond(dense::to_twist(body.impulse[POSITION])))
    }

    /// The greatest angular speed among the corrections.
    #[inline(always)]
    fn max_angular_speed(&self) -> f32 {
        self.corrections().fold(0.0f32, |most, it| most.max(it.angular.length_squared())).sqrt()
    }

    /// Solves again with added inertia, if any body has more geometric stiffness k than a substep
    /// can follow. `h²k = hΣ‖γ‖‖r‖`, for the position impulses γ at the body's lever arms r.
    /// Returns whether any did.
    #[inline(never)]
    fn solve_with_added_inertia(&mut self, tree: &[Node], bodies: &SolverBodies, h: f32) -> bool {
        self.bodies.iter_mut().for_each(|body| body.geometric_stiffness = 0.0);
        for joint in &self.joints {
            let pull: Vec3A = joint.point_change[POSITION].as_vec3a();
            for (body, arm) in joint.bodies.into_iter().zip(joint.arms) {
                self.bodies[body].geometric_stiffness += h * pull.length() * arm.length();
            }
        }
        let needs_inertia = |(inverse, body): (&InverseMass, &Body)| {
            inverse.squared_phase(body.geometric_stiffness) > 1.0
        };
        if !self.inverse_masses.iter().zip(&self.bodies).any(needs_inertia) {
            return false;
        }
        for (inverse, body) in self.inverse_masses.iter_mut().zip(&self.bodies) {
            inverse.add_inertia_for(PULL_GROWTH_FACTOR * body.geometric_stiffness);
        }
        self.load_bodies(tree, bodies);
        for (body, inverse) in self.bodies.iter_mut().zip(&self.inverse_masses) {
            body.inverse_mass = dense::inverse_mass(inverse);
        }
        self.solve(h);
        true
    }
}
