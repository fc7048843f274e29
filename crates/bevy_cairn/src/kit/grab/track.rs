//! Finds velocities and teleports in a series of poses, which `hand` samples from a grabbing hand
//! and its parent. It does not touch the ECS.
//!
//! A *move* is the change from one sample to the next that differs. It is a teleport if it is far
//! from the move that the earlier ones predict. Samples come once a frame or once a *tick* of
//! Bevy's fixed loop, while a *step* is one of physics. The *app's time* is Bevy's virtual time.

use bevy::prelude::*;
use cairn_physics::Norm;

use crate::kit::poses::scaled_axis;

/// The longest time between two poses of one motion, in seconds. A tracker may skip frames.
const MAX_GAP: f32 = 0.07;

/// The highest speed, in m/s or rad/s, at which repeated teleports are taken for a fast motion.
/// Kinematic bodies follow their `Transform`s no faster.
const MAX_SPEED: f32 = 50.0;

/// The moment at which a pose is sampled.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    /// The length of the frame or tick that brought the pose, in seconds of the app's time.
    pub interval: f32,
    /// The length of a step, in seconds of the app's time.
    pub step: f32,
}

/// The velocity of a position or of a rotation, from its moves. Units are metres or radians.
#[derive(Clone, Copy, Debug, Default, Reflect)]
struct Rate {
    /// The mean velocity of the last move.
    mean: Vec3,
    /// The velocity at the end of the last move.
    latest: Vec3,
    /// The velocity of the last move, if that was taken for a teleport. A second move like it shows
    /// that a fast motion has begun.
    leap: Vec3,
    /// The duration of the last move, in seconds.
    duration: f32,
    /// The length of the frame or tick that brought the last move, in seconds.
    interval: f32,
    /// The total length of the steps since the last move, in seconds. It is `f32::MAX` at rest.
    idle: f32,
}

impl Rate {
    /// Whether a frame or tick of this length has passed without a move. Idle time is counted in
    /// whole steps, so the length is rounded up to those, unless it exceeds them only by rounding.
    fn has_skipped(&self, Clock { interval, step }: Clock) -> bool {
        let steps = (interval.max(self.interval) / step - 1e-3).ceil();
        self.idle > (steps + 0.5) * step
    }

    /// The duration of a move that is sampled now: its frame or tick, or the whole gap if the
    /// tracker has skipped some.
    fn duration_of_move(&self, clock: Clock) -> f32 {
        if self.has_skipped(clock) && self.idle <= MAX_GAP { self.idle } else { clock.interval }
    }

    /// The move that is nearest to `actual`, out of stopping, going on as before, and repeating a
    /// leap.
    fn expected_move(&self, actual: Vec3, clock: Clock) -> Vec3 {
        let leap = if self.has_skipped(clock) { Vec3::ZERO } else { self.leap };
        let nearer = |a: Vec3, b: Vec3| if b.distance(actual) < a.distance(actual) { b } else { a };
        [self.mean, leap]
            .map(|v| v * self.duration_of_move(clock))
            .into_iter()
            .fold(Vec3::ZERO, nearer)
    }

    /// Records a move of `actual`, of which `travelled` was motion and the rest a teleport.
    fn record(&mut self, actual: Vec3, travelled: Vec3, clock: Clock) {
        if actual == Vec3::ZERO || clock.interval <= 0.0 {
            return;
        }
        let duration = self.duration_of_move(clock);
        let (mean, leap) = (travelled / duration, actual / duration);
        let is_leap = actual != travelled && leap.length() <= MAX_SPEED;
        *self = Self {
            mean,
            latest: extrapolate(self.mean, mean, duration / (duration + self.duration)),
            leap: if is_leap { leap } else { Vec3::ZERO },
            duration,
            interval: clock.interval,
            idle: 0.0,
        };
    }

    /// Adds a step to the idle time, and forgets a motion that has paused for too long.
    fn count_step(&mut self, step: f32) {
        self.idle += step;
        if self.idle > self.duration + step + MAX_GAP {
            *self = Self { idle: f32::MAX, ..default() };
        }
    }

    /// The present velocity. A motion counts as going on for one frame after its last move.
    fn velocity(&self, step: f32) -> Vec3 {
        let has_stopped = self.has_skipped(Clock { interval: self.duration.max(step), step });
        if has_stopped { Vec3::ZERO } else { self.latest }
    }
}

/// The velocity that follows `first` and `second` after `ahead` times the time between them. Its
/// direction and its length are extrapolated separately, which is exact for a steady circle. A
/// change that is larger than the velocity itself is a jerk, and is not continued.
fn extrapolate(first: Vec3, second: Vec3, ahead: f32) -> Vec3 {
    let (before, speed) = (first.length(), second.length());
    if first.distance(second) >= before.min(speed) {
        return second;
    }
    let normal = first.cross(second);
    let turn = normal.normalize_or_zero() * ops::atan2(normal.length(), first.dot(second));
    Quat::from_scaled_axis(turn * ahead) * second * (1.0 + ahead * (1.0 - before / speed))
}

/// A pose that is sampled again and again, and its motion.
#[derive(Clone, Copy, Debug, Reflect)]
pub(super) struct Track {
    /// The last sample.
    pub pose: Isometry3d,
    /// The motion of the position, and of the rotation.
    rates: [Rate; 2],
}

impl Track {
    /// The track of something that rests at `pose`.
    pub fn at(pose: Isometry3d) -> Self {
        Self { pose, rates: [Rate { idle: f32::MAX, ..default() }; 2] }
    }

    /// Takes a sample. If it is further from the expected pose than `tolerances`, in metres and
    /// radians, it is a teleport, and the expected pose is returned.
    pub fn sample(
        &mut self,
        pose: Isometry3d,
        clock: Clock,
        tolerances: [f32; 2],
    ) -> Option<Isometry3d> {
        let old = std::mem::replace(&mut self.pose, pose);
        let turn = match pose.rotation == old.rotation {
            true => Vec3::ZERO,
            false => scaled_axis(pose.rotation * old.rotation.conjugate()),
        };
        let actual = [Vec3::from(pose.translation - old.translation), turn];
        let expected = [0, 1].map(|part| self.rates[part].expected_move(actual[part], clock));
        let is_teleport =
            (0..2).any(|part| actual[part].distance(expected[part]) > tolerances[part]);
        let travelled = if is_teleport { expected } else { actual };
        (0..2).for_each(|part| self.rates[part].record(actual[part], travelled[part], clock));
        is_teleport.then(|| {
            let rotation = (Quat::from_scaled_axis(expected[1]) * old.rotation).unit();
            Isometry3d::new(Vec3::from(old.translation) + expected[0], rotation)
        })
    }

    /// Turns the velocities, after a teleport that has turned what is tracked.
    pub fn turn_velocities(&mut self, turn: Quat) {
        for rate in &mut self.rates {
            (rate.mean, rate.latest) = (turn * rate.mean, turn * rate.latest);
        }
    }

    /// Notes that a step of this many seconds is taken.
    pub fn count_step(&mut self, step: f32) {
        self.rates.iter_mut().for_each(|rate| rate.count_step(step));
    }

    /// The linear and the angular velocity at the last sample.
    pub fn velocity(&self, step: f32) -> [Vec3; 2] {
        self.rates.map(|rate| rate.velocity(step))
    }

    /// The duration of the last move, in seconds.
    pub fn duration(&self) -> f32 {
        self.rates[0].duration.max(self.rates[1].duration)
    }
}
