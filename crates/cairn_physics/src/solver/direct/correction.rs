//! Closing the gaps of a solved tree, by the impulses of its second right-hand side.
//!
//! Those are linear. Where they pull hard on light links, as in a taut chain, they turn each link past the line of
//! the pull, and the gaps stay. Newton's method has the geometric stiffness of the pull in its matrix for that. So
//! a correction that turns a link far is found again, with that stiffness as inertia.

use glam::Vec3A;

use super::elimination::Elimination;
use super::forest::Node;
use crate::body::InverseMass;
use crate::math::Twist;
use crate::solver::bodies::SolverBodies;
use crate::solver::dense;

/// The turn of a body in a substep, in radians, up to which a correction is taken as it is, and the furthest.
const LINEAR_TURN: f32 = 0.02;
const MAX_TURN: f32 = 0.2;

/// In a base substep a body moves by at most this many times the gaps that are being closed. Near a singular pose it
/// would move by far more, and through whatever it touches: a taut bridge rises by a metre to gain a centimetre.
const MAX_LEVERAGE: f32 = 2.0;

/// The most times that a correction is found again.
const ROUNDS: u32 = 3;

impl Elimination {
    /// Moves the bodies to close the gaps for a time `h`. This may spoil the solution for the velocities.
    ///
    /// `pace` is the length of the substep over that of a base step's.
    #[inline(always)]
    pub fn close_gaps(&mut self, tree: &[Node], bodies: &mut SolverBodies, h: f32, pace: f32) {
        self.inverse_masses.clear();
        self.inverse_masses
            .extend(tree.iter().map(|node| bodies.state.inverse_masses[node.row as usize]));
        let mut fastest = self.fastest_turn();
        for _ in 0..ROUNDS {
            if fastest * h < LINEAR_TURN || !self.solve_stiffened(tree, bodies, h) {
                break;
            }
            fastest = self.fastest_turn();
        }
        let mut time = h.min(MAX_TURN / fastest);
        // Only a tree that is held at both ends has such poses.
        if self.regularisation.is_restrained_twice {
            let farthest = self
                .corrections()
                .fold(0.0f32, |most, it| most.max(it.linear.length_squared()))
                .sqrt();
            time = time.min(MAX_LEVERAGE * self.closing_speed() * pace * h / farthest);
        }
        for (node, correction) in tree.iter().zip(self.corrections()) {
            bodies.displace(node.row as usize, correction * time);
        }
    }

    /// The fastest that a body would move if all gaps closed in a row.
    #[inline(always)]
    fn closing_speed(&self) -> f32 {
        let (mut linear, mut angular, mut reach) = (0.0, 0.0, 0.0);
        for joint in &self.joints {
            linear += joint.given.map_or(0.0, |pivot| pivot.push.length());
            reach += joint.arms[0].length() + joint.arms[1].length() + joint.span.length();
        }
        for (given, _) in self.given.iter().zip(&self.rows).filter(|(_, row)| row.counts()) {
            *if given.jacobian[1].linear == Vec3A::ZERO { &mut angular } else { &mut linear } +=
                given.push.abs();
        }
        linear + angular * reach
    }

    /// For each body, as a velocity.
    #[inline(always)]
    fn corrections(&self) -> impl Iterator<Item = Twist> {
        let bodies = self.bodies.iter().zip(&self.inverse_masses);
        bodies.map(|(body, inverse)| inverse.respond(dense::narrow(body.impulse[1])))
    }

    #[inline(always)]
    fn fastest_turn(&self) -> f32 {
        self.corrections().fold(0.0f32, |most, it| most.max(it.angular.length_squared())).sqrt()
    }

    /// Returns whether any body needed more inertia.
    #[inline(never)]
    fn solve_stiffened(&mut self, tree: &[Node], bodies: &SolverBodies, h: f32) -> bool {
        self.bodies.iter_mut().for_each(|body| body.stiffness = 0.0);
        for joint in &self.joints {
            let pull: Vec3A = joint.change[1].as_vec3a();
            for (body, arm) in joint.bodies.into_iter().zip(joint.arms) {
                self.bodies[body].stiffness += h * pull.length() * arm.length();
            }
        }
        let is_overturned = |(inverse, body): (&InverseMass, &super::row::Body)| {
            inverse.squared_phase(body.stiffness) > 1.0
        };
        if !self.inverse_masses.iter().zip(&self.bodies).any(is_overturned) {
            return false;
        }
        // The pull grows as the links get harder to turn.
        for (inverse, body) in self.inverse_masses.iter_mut().zip(&self.bodies) {
            inverse.add_inertia_for(2.0 * body.stiffness);
        }
        self.load_bodies(tree, bodies);
        for (body, inverse) in self.bodies.iter_mut().zip(&self.inverse_masses) {
            body.inverse_mass = dense::inverse_mass(inverse);
        }
        self.solve(h);
        true
    }
}
