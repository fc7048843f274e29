//! The work that an island's links have done in a step.
//!
//! Under a steady force f, a substep adds `f·h·(v + v′)/2` to the kinetic energy. Any more is from the links.

use std::ops::Range;

use glam::{Quat, Vec3A};

use super::{SolverBodies, SolverBody};
use crate::body::{Body, InverseMass};
use crate::math::{MinMax, Twist};
use crate::pool::Pool;
use crate::solver::model::Substep;
use crate::tuning::{REST_SPEED, TOLERANCE};

/// The share of an island's kinetic energy that is slight.
const SLIGHT: f32 = 0.002;

/// The energy of an island over a step, in joules.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Balance {
    /// What it began with, or as much as is `slight` if that is more.
    pub kinetic: f32,
    /// The change of its kinetic energy.
    pub gained: f32,
    /// The work of its links.
    pub work: f32,
    /// The same with what they lifted it by, as they mended errors of position.
    pub work_with_lift: f32,
    /// An amount that no one could see: a share of the kinetic energy, and a sag by the tolerance for each layer.
    pub slight: f32,
    /// The angles by which its bodies, and their paths, turn in a substep. These are root mean squares, weighted by
    /// kinetic energy.
    pub turn: f32,
    pub swerve: f32,
}

impl SolverBodies {
    /// For the island of these rows, once its step is over. Speeds are those in the frame of its platform.
    pub fn balance(&self, rows: Range<usize>, bodies: &Pool<Body>, substep: &Substep) -> Balance {
        let (state, count) = (&self.state, substep.count as f32);
        let sag = TOLERANCE * libm::cbrtf(rows.len() as f32);
        let (mut sums, mut gained) = (Balance::default(), 0.0);
        // The work of the applied loads: over the way that was gone, and by the velocities at both ends.
        let mut applied = [0.0; 2];
        for i in rows {
            let (row, inverse) = (&state.rows[i], &state.inverse_masses[i]);
            let frame = Twist::new(row.frame, Vec3A::ZERO);
            let (start, end) = (row.start - frame, self.velocities[i] - frame);
            let mass = quotient(Vec3A::ONE, inverse.linear);
            let momentum = |twist: Twist, rotation: Option<Quat>| {
                Twist::new(
                    mass * twist.linear,
                    row.angular_momentum(twist.angular, rotation, inverse, bodies),
                )
            };
            let before = 0.5 * momentum(start, None).dot(start);
            gained += 0.5 * momentum(end, Some(state.rotations[i])).dot(end) - before;

            let (kick, change) = (row.gained(1), end - start);
            let impulse = match kick.angular == Vec3A::ZERO {
                true => Twist::new(mass * kick.linear, Vec3A::ZERO),
                false if row.is_steadied => {
                    Twist::new(mass * kick.linear, quotient(kick.angular, inverse.diagonal))
                }
                false => momentum(kick, None),
            };
            applied[0] +=
                impulse.dot(state.motions[i] * substep.inverse_h - frame * count - change * 0.5);
            applied[1] += impulse.dot(start + end) * (0.5 * count);

            let (weight, size) = (impulse.linear.length() * substep.inverse_h, 2.0 * row.radius);
            sums.slight +=
                weight * sag * size + 0.5 * mass.greatest() * (REST_SPEED * size.min(1.0)).powi(2);
            sums.kinetic += before;
            sums.turn += before * row.start.angular.length_squared();
            sums.swerve += 0.5 * (mass * (change - kick * count).linear).dot(change.linear).abs();
        }
        let kinetic = sums.kinetic.max(sums.slight);
        Balance {
            kinetic,
            gained,
            // A push-out spoils the first measure, and a bounce the second.
            work: gained - applied[0].max(applied[1]),
            work_with_lift: gained - applied[0],
            slight: sums.slight + SLIGHT * sums.kinetic,
            turn: (sums.turn / kinetic).sqrt() * substep.h,
            swerve: (sums.swerve / kinetic).sqrt() / count,
        }
    }

    /// Gives these rows the velocities of the same rows of `other`, which have ended a little apart from them.
    pub fn take_velocities(&mut self, rows: Range<usize>, other: &Self) {
        for i in rows {
            self.velocities[i] = other.velocities[i];
            // The energy of a slender body depends on how its spin lies in it.
            if self.state.rows[i].gyroscopic {
                let turn = self.state.rotations[i] * other.state.rotations[i].conjugate();
                self.velocities[i].angular = turn * other.velocities[i].angular;
            }
        }
    }
}

impl SolverBody {
    /// At this rotation, or else at the one with which it began the step.
    #[inline]
    fn angular_momentum(
        &self,
        spin: Vec3A,
        rotation: Option<Quat>,
        inverse: &InverseMass,
        bodies: &Pool<Body>,
    ) -> Vec3A {
        // Added inertia holds energy that the body does not have, and may pass it on.
        if !self.gyroscopic && !self.is_steadied {
            return quotient(spin, inverse.diagonal);
        }
        let body = &bodies[self.body];
        let rotation = rotation.unwrap_or(body.pose.rotation);
        rotation * (body.inertia.tensor * (rotation.conjugate() * spin))
    }
}

/// It is zero along a locked axis.
#[inline]
fn quotient(x: Vec3A, inverse_mass: Vec3A) -> Vec3A {
    Vec3A::select(inverse_mass.cmpgt(Vec3A::ZERO), x / inverse_mass, Vec3A::ZERO)
}
