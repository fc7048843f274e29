//! The impulses of a vehicle's wheels over one step.
//!
//! They are a small cone complementarity problem, solved by projected Gauss-Seidel for the velocities
//! at the end of the step. So stiff springs are stable, and a braked vehicle does not creep downhill.

use bevy::prelude::*;

use crate::kit::bodies::Mobility;

const SWEEPS: usize = 16;

/// The share of its depth in the hard stop, or of its creep, that a wheel sheds in a step.
pub(super) const RECOVERY: f32 = 0.2;

/// A body's velocity, as the impulses change it.
#[derive(Clone, Copy)]
pub(super) struct Motion {
    pub mobility: Mobility,
    pub linear: Vec3,
    pub angular: Vec3,
}

impl Motion {
    pub fn at(&self, point: Vec3) -> Vec3 {
        self.linear + self.angular.cross(point - self.mobility.center)
    }

    fn push(&mut self, impulse: Vec3, point: Vec3) {
        let Mobility { mass, center, inverse_inertia } = self.mobility;
        self.linear += impulse / mass;
        self.angular += inverse_inertia * (point - center).cross(impulse);
    }
}

/// One wheel on the ground.
pub(super) struct Tyre {
    pub point: Vec3,
    /// Forward, sideways, and the ground's normal. The vectors below are in these axes.
    pub axes: Mat3,
    /// Which of the dynamic grounds it is on.
    pub ground: Option<usize>,
    /// The velocity that the wheel should have to move with the ground.
    pub target: Vec3,
    /// The spring's impulse is `preload − resistance·u`, at a speed u away from the ground.
    pub preload: f32,
    pub resistance: f32,
    /// The least u that the hard stop allows.
    pub stop: f32,
    pub drive: f32,
    pub brake: f32,
    pub rolling_resistance: f32,
    pub friction: f32,
    /// On the vehicle. It starts as that of the last step.
    pub impulse: Vec3,
    pub skidding: bool,
    /// Whether the brake holds the wheel still.
    pub locked: bool,
}

/// `grounds` start at rest: they only show what a change of impulse adds to each tyre's `target`.
pub(super) fn solve(chassis: &mut Motion, grounds: &mut [Motion], tyres: &mut [Tyre]) {
    tyres.iter().for_each(|tyre| chassis.push(tyre.axes * tyre.impulse, tyre.point));
    for _ in 0..SWEEPS {
        for tyre in &mut *tyres {
            let ground = tyre.ground.map(|index| &mut grounds[index]);
            let mut pair = Pair { chassis: &mut *chassis, ground };
            tyre.bear(&mut pair);
            tyre.grip(&mut pair);
        }
    }
}

struct Pair<'a> {
    chassis: &'a mut Motion,
    ground: Option<&'a mut Motion>,
}

impl Tyre {
    fn bear(&mut self, pair: &mut Pair) {
        let (speed, give, load) = (self.slip(pair).z, self.give(pair, 2), self.impulse.z);
        let spring =
            load + (self.preload - self.resistance * speed - load) / (1.0 + self.resistance * give);
        let stop = load + (self.stop - speed) / give;
        self.set(pair, self.impulse.with_z(spring.max(stop).max(0.0)));
    }

    fn grip(&mut self, pair: &mut Pair) {
        // With one step size for both axes, a skid's force comes to oppose its slip.
        let give = self.give(pair, 0).max(self.give(pair, 1));
        let (wanted, load) = (self.impulse.xy() - self.slip(pair).xy() / give, self.impulse.z);
        let (brake, limit) = (self.brake + self.rolling_resistance * load, self.friction * load);
        let allowed = wanted.with_x(wanted.x.clamp(self.drive - brake, self.drive + brake));
        self.skidding = allowed.length() > limit;
        self.locked = allowed.x == wanted.x || brake > limit + self.drive.abs();
        self.set(pair, allowed.clamp_length_max(limit).extend(load));
    }

    fn slip(&self, pair: &Pair) -> Vec3 {
        let ground = pair.ground.as_ref().map_or(Vec3::ZERO, |ground| ground.at(self.point));
        self.axes.transpose() * (pair.chassis.at(self.point) - ground) - self.target
    }

    fn give(&self, pair: &Pair, axis: usize) -> f32 {
        let of = |body: &Motion| body.mobility.along(self.axes.col(axis), self.point);
        of(pair.chassis) + pair.ground.as_deref().map_or(0.0, of)
    }

    fn set(&mut self, pair: &mut Pair, impulse: Vec3) {
        let change = self.axes * (impulse - std::mem::replace(&mut self.impulse, impulse));
        pair.chassis.push(change, self.point);
        if let Some(ground) = &mut pair.ground {
            ground.push(-change, self.point);
        }
    }
}
