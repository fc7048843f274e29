//! The energy balance of an island over a step, which shows how much work its constraints did. The
//! solver takes it after a step, to detect a gain in energy.
//!
//! Under a steady force f, a substep from the velocity v to v′ adds `f·h·(v + v′)/2` to the kinetic
//! energy. Any other change is the work of the constraints. Here h is the length of the substep.
//!
//! A *push-out* is the velocity that corrects an overlap, and a *platform* is a steadily moving
//! body that carries the island. Only `copy_velocities` writes, and it writes only velocities.

use std::ops::Range;

use glam::{Quat, Vec3A};

use super::{BODIES_PER_BLOCK, SolverBodies, SolverBody};
use crate::body::{Body, InverseMass};
use crate::math::{MinMax, Twist};
use crate::parallel::Team;
use crate::pool::Pool;
use crate::solver::model::Substep;
use crate::tuning::{MAX_REST_SPEED, POSITION_TOLERANCE};

/// An amount of energy under this share of an island's kinetic energy is negligible.
const NEGLIGIBLE_ENERGY_SHARE: f32 = 0.002;

/// The energy of an island over a step, in joules.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct EnergyBalance {
    /// The kinetic energy at the start. It is at least what `negligible` would be for the island at
    /// rest, so that it can be divided by.
    pub kinetic: f32,
    /// The change of the kinetic energy.
    pub kinetic_change: f32,
    /// The work of the constraints.
    pub work: f32,
    /// The work of the constraints, with the potential energy that their position correction added.
    pub work_with_lift: f32,
    /// An amount too small to see: a share of the kinetic energy, plus the potential energy of
    /// sinking by the [`POSITION_TOLERANCE`] for each layer of bodies, plus the kinetic energy at
    /// the [`MAX_REST_SPEED`].
    pub negligible: f32,
    /// The angle by which the bodies rotate in a substep, in radians: a root mean square, weighted
    /// by kinetic energy.
    pub rotation_angle: f32,
    /// The angle by which the bodies' paths bend in a substep, in radians: a root mean square,
    /// weighted by kinetic energy.
    pub path_bend_angle: f32,
}

/// Sums over bodies, from which an [`EnergyBalance`] is made.
#[derive(Clone, Copy, Default)]
struct EnergySums {
    /// The kinetic energy at the start of the step.
    kinetic: f32,
    /// The change of the kinetic energy.
    gained: f32,
    /// The work of the applied loads, measured along the displacement.
    by_displacement: f32,
    /// The work of the applied loads, from the mean of the velocities at both ends of the step.
    by_velocity: f32,
    /// The energy of sinking and creeping by amounts that are too small to see.
    negligible: f32,
    /// The kinetic energy times the squared angular speed.
    spin: f32,
    /// The kinetic energy times the squared angle by which the path bends in the step.
    bend: f32,
}

impl EnergySums {
    fn add(self, other: Self) -> Self {
        Self {
            kinetic: self.kinetic + other.kinetic,
            gained: self.gained + other.gained,
            by_displacement: self.by_displacement + other.by_displacement,
            by_velocity: self.by_velocity + other.by_velocity,
            negligible: self.negligible + other.negligible,
            spin: self.spin + other.spin,
            bend: self.bend + other.bend,
        }
    }
}

impl SolverBodies {
    /// The energy balance of the island whose bodies have the indices `body_range`, once its step
    /// is over. Velocities are taken relative to the island's platform.
    pub fn energy_balance(
        &self,
        team: Team,
        body_range: Range<usize>,
        bodies: &Pool<Body>,
        substep: &Substep,
    ) -> EnergyBalance {
        // A pile of n bodies is taken to have ∛n layers.
        let sag = POSITION_TOLERANCE * libm::cbrtf(body_range.len() as f32);
        let of_block = |block| self.energy_sums(block, bodies, substep, sag);
        let sums = team.map_reduce(body_range, BODIES_PER_BLOCK, of_block, EnergySums::add);
        let kinetic = sums.kinetic.max(sums.negligible);
        EnergyBalance {
            kinetic,
            kinetic_change: sums.gained,
            // A push-out moves bodies without leaving a velocity, which spoils the measure by
            // displacement. A bounce spoils the measure by velocity. The greater of the two blames
            // the constraints for less.
            work: sums.gained - sums.by_displacement.max(sums.by_velocity),
            work_with_lift: sums.gained - sums.by_displacement,
            negligible: sums.negligible + NEGLIGIBLE_ENERGY_SHARE * sums.kinetic,
            rotation_angle: (sums.spin / kinetic).sqrt() * substep.h,
            path_bend_angle: (sums.bend / kinetic).sqrt() / substep.count as f32,
        }
    }

    /// The sums over some bodies of an island, which may sink unseen by `sag` sizes.
    fn energy_sums(
        &self,
        body_range: Range<usize>,
        bodies: &Pool<Body>,
        substep: &Substep,
        sag: f32,
    ) -> EnergySums {
        let (state, count, mut sums) = (&self.state, substep.count as f32, EnergySums::default());
        for i in body_range {
            let (body, inverse) = (&state.entries[i], &state.inverse_masses[i]);
            let frame = Twist::new(body.platform_velocity, Vec3A::ZERO);
            let (start, end) = (body.step_start_velocity - frame, self.velocities[i] - frame);
            let mass = divide_or_zero(Vec3A::ONE, inverse.linear);
            let momentum = |twist: Twist, rotation: Option<Quat>| {
                Twist::new(
                    mass * twist.linear,
                    body.angular_momentum(twist.angular, rotation, inverse, bodies),
                )
            };
            let before = 0.5 * momentum(start, None).dot(start);
            sums.gained += 0.5 * momentum(end, Some(state.rotations[i])).dot(end) - before;

            let (applied_change, change) = (body.applied_velocity_change(1), end - start);
            let impulse = match applied_change.angular == Vec3A::ZERO {
                true => Twist::new(mass * applied_change.linear, Vec3A::ZERO),
                false if body.has_added_inertia => Twist::new(
                    mass * applied_change.linear,
                    divide_or_zero(applied_change.angular, inverse.diagonal),
                ),
                false => momentum(applied_change, None),
            };
            sums.by_displacement += impulse
                .dot(state.displacements[i] * substep.inverse_h - frame * count - change * 0.5);
            sums.by_velocity += impulse.dot(start + end) * (0.5 * count);

            // The weight is the whole applied force, in newtons.
            let (weight, size) = (impulse.linear.length() * substep.inverse_h, 2.0 * body.radius);
            sums.negligible += weight * sag * size
                + 0.5 * mass.greatest() * (MAX_REST_SPEED * size.min(1.0)).powi(2);
            sums.kinetic += before;
            sums.spin += before * body.step_start_velocity.angular.length_squared();
            sums.bend +=
                0.5 * (mass * (change - applied_change * count).linear).dot(change.linear).abs();
        }
        sums
    }

    /// Copies the velocities of the bodies in `body_range` from `other`, another solve of the same
    /// step that has ended at slightly different poses.
    pub fn copy_velocities(&mut self, body_range: Range<usize>, other: &Self) {
        for i in body_range {
            self.velocities[i] = other.velocities[i];
            // A slender body's energy depends on the direction of its spin in its own frame.
            if self.state.entries[i].is_gyroscopic {
                let turn = self.state.rotations[i] * other.state.rotations[i].conjugate();
                self.velocities[i].angular = turn * other.velocities[i].angular;
            }
        }
    }
}

impl SolverBody {
    /// The angular momentum for the angular velocity `spin`, at `rotation` or else at the rotation
    /// with which the body began the step.
    #[inline]
    fn angular_momentum(
        &self,
        spin: Vec3A,
        rotation: Option<Quat>,
        inverse: &InverseMass,
        bodies: &Pool<Body>,
    ) -> Vec3A {
        // Inertia that the solver has added to steady a jointed body is left out: it holds energy
        // that the body does not have, and may pass that energy on.
        if !self.is_gyroscopic && !self.has_added_inertia {
            return divide_or_zero(spin, inverse.diagonal);
        }
        let body = &bodies[self.body];
        let rotation = rotation.unwrap_or(body.pose.rotation);
        rotation * (body.inertia.tensor * (rotation.conjugate() * spin))
    }
}

/// Divides by an inverse mass, axis by axis. The result is zero along a locked axis.
#[inline]
fn divide_or_zero(x: Vec3A, inverse_mass: Vec3A) -> Vec3A {
    Vec3A::select(inverse_mass.cmpgt(Vec3A::ZERO), x / inverse_mass, Vec3A::ZERO)
}
