//! Solves the impulses of a vehicle's wheels over one step. It touches no ECS data.
//!
//! The impulses form a small cone complementarity problem, which is solved by projected
//! Gauss-Seidel for the velocities at the end of the step. So stiff springs are stable, and a
//! braked vehicle does not creep downhill.

use bevy::prelude::*;

use crate::kit::bodies::MassData;

const ITERATIONS: usize = 16;

/// The share of a wheel's position error that is removed in a step: of how far the suspension is
/// past its bump stop, and of how far a gripping tyre has crept.
pub(super) const BAUMGARTE: f32 = 0.2;

/// A body's velocity, as the impulses change it.
#[derive(Clone, Copy)]
pub(super) struct SolverBody {
    pub mass_data: MassData,
    pub linear: Vec3,
    pub angular: Vec3,
}

impl SolverBody {
    pub fn velocity_at(&self, point: Vec3) -> Vec3 {
        self.linear + self.angular.cross(point - self.mass_data.center)
    }

    fn apply_impulse(&mut self, impulse: Vec3, point: Vec3) {
        let MassData { mass, center, inverse_inertia } = self.mass_data;
        self.linear += impulse / mass;
        self.angular += inverse_inertia * (point - center).cross(impulse);
    }
}

/// The constraint of one wheel on the ground. Impulses are in N·s, over the whole step.
pub(super) struct Tyre {
    /// The contact point, in world space.
    pub point: Vec3,
    /// Forward, sideways, and the ground's normal. The vectors below are in these axes.
    pub axes: Mat3,
    /// The index of the ground's body, if that is dynamic.
    pub ground: Option<usize>,
    /// The velocity that the chassis should have at `point` to move with the ground and to undo the
    /// tyre's creep, in m/s.
    pub target: Vec3,
    /// The spring's impulse when the chassis has no speed along the normal.
    pub preload: f32,
    /// The impulse that the spring loses for each m/s of the speed u away from the ground, so that
    /// its impulse is `preload − implicit_damping·u`.
    pub implicit_damping: f32,
    /// The least speed away from the ground that the bump stop allows, in m/s.
    pub min_normal_speed: f32,
    /// The forward impulse from the throttle.
    pub drive: f32,
    /// The greatest impulse of the brake.
    pub brake: f32,
    /// The impulse against rolling for each unit of normal impulse.
    pub rolling_resistance: f32,
    /// The coefficient of friction between the tyre and the ground.
    pub friction: f32,
    /// The impulse on the vehicle. It starts as that of the last step.
    pub impulse: Vec3,
    /// Whether the tangent impulse is at the limit of the friction cone.
    pub skidding: bool,
    /// Whether the brake holds the wheel still.
    pub locked: bool,
}

/// Finds each tyre's impulse, and applies it to the chassis. `grounds` start at rest: they only
/// show what a change of impulse adds to each tyre's `target`.
pub(super) fn solve(chassis: &mut SolverBody, grounds: &mut [SolverBody], tyres: &mut [Tyre]) {
    tyres.iter().for_each(|tyre| chassis.apply_impulse(tyre.axes * tyre.impulse, tyre.point));
    for _ in 0..ITERATIONS {
        for tyre in &mut *tyres {
            let ground = tyre.ground.map(|index| &mut grounds[index]);
            let mut pair = BodyPair { chassis: &mut *chassis, ground };
            tyre.solve_suspension(&mut pair);
            tyre.solve_friction(&mut pair);
        }
    }
}

struct BodyPair<'a> {
    chassis: &'a mut SolverBody,
    ground: Option<&'a mut SolverBody>,
}

impl Tyre {
    /// Updates the normal impulse, from the spring or the bump stop.
    fn solve_suspension(&mut self, pair: &mut BodyPair) {
        let (speed, inverse_mass, load) =
            (self.slip(pair).z, self.inverse_mass(pair, 2), self.impulse.z);
        let spring = load
            + (self.preload - self.implicit_damping * speed - load)
                / (1.0 + self.implicit_damping * inverse_mass);
        let stop_impulse = load + (self.min_normal_speed - speed) / inverse_mass;
        self.set(pair, self.impulse.with_z(spring.max(stop_impulse).max(0.0)));
    }

    /// Updates the tangent impulse: what stops the slip, as far as the drive, the brake and the
    /// friction cone allow.
    fn solve_friction(&mut self, pair: &mut BodyPair) {
        // With one step size for both axes, a skid's force comes to oppose its slip.
        let inverse_mass = self.inverse_mass(pair, 0).max(self.inverse_mass(pair, 1));
        let (wanted, load) =
            (self.impulse.xy() - self.slip(pair).xy() / inverse_mass, self.impulse.z);
        let (brake, limit) = (self.brake + self.rolling_resistance * load, self.friction * load);
        let allowed = wanted.with_x(wanted.x.clamp(self.drive - brake, self.drive + brake));
        self.skidding = allowed.length() > limit;
        self.locked = allowed.x == wanted.x || brake > limit + self.drive.abs();
        self.set(pair, allowed.clamp_length_max(limit).extend(load));
    }

    /// The velocity of the chassis at the contact less its target, in the tyre's axes.
    fn slip(&self, pair: &BodyPair) -> Vec3 {
        let ground =
            pair.ground.as_ref().map_or(Vec3::ZERO, |ground| ground.velocity_at(self.point));
        self.axes.transpose() * (pair.chassis.velocity_at(self.point) - ground) - self.target
    }

    /// The inverse effective mass of both bodies along one of the tyre's axes.
    fn inverse_mass(&self, pair: &BodyPair, axis: usize) -> f32 {
        let of = |body: &SolverBody| {
            body.mass_data.inverse_effective_mass(self.axes.col(axis), self.point)
        };
        of(pair.chassis) + pair.ground.as_deref().map_or(0.0, of)
    }

    /// Sets the tyre's impulse, and applies the change to both bodies.
    fn set(&mut self, pair: &mut BodyPair, impulse: Vec3) {
        let change = self.axes * (impulse - std::mem::replace(&mut self.impulse, impulse));
        pair.chassis.apply_impulse(change, self.point);
        if let Some(ground) = &mut pair.ground {
            ground.apply_impulse(-change, self.point);
        }
    }
}
