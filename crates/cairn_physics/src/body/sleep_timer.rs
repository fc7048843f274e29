//! One body's sleep timer, and the measure of its creep. `pipeline::sleep` judges whole islands.
//!
//! A body's *size* is the width of its widest part. A speed in *sizes a second* is divided by that
//! size, or by 1 m if that is less. *Creep* is motion that is under the sleep thresholds, but adds
//! up to a displacement.
//!
//! Only `update_sleep_timer` changes the body, and the solver calls it as it stores a step's
//! results. It writes the timer, and zeroes the velocity of a round body that has all but stopped.

use super::{Body, BodyDesc};
use crate::math::{Norm, Twist, WorldPose, trace};
use crate::method::Method;
use crate::tuning::{BALL_SPIN_SLEEP_FACTOR, MAX_SETTLING_SPEED_GAIN};

/// Rounding puts a contact point slightly off the vertical through a round body's centre, which
/// would roll the body away in the end. So a round body that is slower than this many sizes a
/// second is stopped. `pipeline::sleep` also uses this as its strictest bound on creep.
pub(crate) const MIN_ROLLING_SPEED: f32 = 5e-5;

/// The share of a body's present speed that counts as creep.
const PRESENT_SHARE: f32 = 0.25;

/// Whether a body's shape lets it roll or spin on what it rests on, with no friction to brake it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Roundness {
    /// The body is not a single round shape.
    #[default]
    None,
    /// One cylinder or cone.
    Rolls,
    /// One ball or capsule, which can also spin on a single point.
    Spins,
}

/// How long a body has been still enough to sleep.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SleepTimer {
    /// The time at rest, in seconds.
    pub time: f32,
    /// The body's speed when that time began, as a share of its sleep threshold: the greater of the
    /// linear and the angular share.
    pub start_speed: f32,
    /// The body's pose when that time began.
    pub pose: WorldPose,
}

/// How fast a body that may be at rest still moves, in sizes a second.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Creep {
    /// The body's displacement since it came to rest, over that time. Slow motion adds up, and
    /// jitter does not.
    pub mean: f32,
    /// The body's speed now.
    pub present: f32,
}

impl Creep {
    /// The speed that counts for sleep. The mean alone would miss a slow swing that has come back.
    pub fn speed(self) -> f32 {
        self.mean.max(PRESENT_SHARE * self.present)
    }
}

impl Body {
    /// Adds a step of `dt` seconds to the timer, or resets it if the body is too fast or is
    /// speeding up. `linked` is whether the body's island has any contact, joint or custom
    /// constraint. `method` is what solved the step: the papers' method never stops a round body.
    #[inline]
    pub fn update_sleep_timer(&mut self, dt: f32, linked: bool, method: Method) {
        if self.has_only_contacts(linked)
            && self.roundness != Roundness::None
            && method != Method::Paper
        {
            let speed =
                self.velocity.linear.length() + 0.5 * self.size * self.velocity.angular.length();
            if speed < MIN_ROLLING_SPEED * self.size.min(1.0) {
                self.velocity = Twist::ZERO;
            }
        }

        let linear = self.desc.linear_sleep_threshold * self.size.min(1.0);
        let angular = self.desc.angular_sleep_threshold;
        let spin = self.velocity.angular.length() / angular;
        // Spinning in place does not keep a body awake, but a fast spin slows its timer.
        let (spin, dt) = match self.spins_in_place(linked) {
            true => (0.0, dt / (spin / BALL_SPIN_SLEEP_FACTOR).max(1.0).powi(2)),
            false => (spin, dt),
        };
        let speed = (self.velocity.linear.length() / linear).max(spin);
        let slow = if self.is_dynamic() { speed < 1.0 } else { self.velocity == Twist::ZERO };
        if self.sleep_timer.time == 0.0 {
            self.sleep_timer.pose = self.pose;
        }
        if slow
            && linear > 0.0
            && angular > 0.0
            && speed <= self.sleep_timer.start_speed + MAX_SETTLING_SPEED_GAIN
        {
            self.sleep_timer.time += dt;
        } else {
            self.sleep_timer = SleepTimer { time: 0.0, start_speed: speed, pose: self.pose };
        }
    }

    /// How fast the body creeps, in an island of this many `bodies`. For a jointed body, the size
    /// is the length of a chain of that many bodies like it.
    ///
    /// A body with sleep thresholds of its own is judged by those thresholds alone, and gives zero.
    pub fn creep(&self, linked: bool, bodies: usize) -> Creep {
        let BodyDesc { linear_sleep_threshold, angular_sleep_threshold, .. } = self.desc;
        if [linear_sleep_threshold, angular_sleep_threshold] != [BodyDesc::SLEEP_THRESHOLD; 2] {
            return Creep::default();
        }
        let (now, then) = (self.pose, self.sleep_timer.pose);
        // A jointed body may be a lever, far longer than it is wide, so its radius comes from its
        // inertia.
        let reach = match self.is_jointed {
            false => 0.5 * self.size,
            true => (0.5 * trace(self.own_inertia().tensor) / self.own_inertia().mass).sqrt(),
        };
        let radius = if self.spins_in_place(linked) { 0.0 } else { reach };
        let center = |pose: WorldPose| pose.transform_point(self.inertia.local_center);
        // The distance between two nearby unit quaternions is half the angle between them.
        let distance = (center(now) - center(then)).length()
            + 2.0 * (now.rotation - then.rotation).norm() * radius;
        let speed = self.velocity.linear.length() + self.velocity.angular.length() * radius;
        let size = if self.is_jointed { 2.0 * reach * bodies as f32 } else { self.size };
        Creep {
            mean: distance / self.sleep_timer.time / size.min(1.0),
            present: speed / size.min(1.0),
        }
    }

    /// Whether the body is a ball or capsule that rests on contacts, whose spin therefore moves
    /// nothing.
    fn spins_in_place(&self, linked: bool) -> bool {
        self.has_only_contacts(linked) && self.roundness == Roundness::Spins
    }

    /// Whether the body's island is `linked`, but no joint or custom constraint acts on the body.
    fn has_only_contacts(&self, linked: bool) -> bool {
        linked && !self.is_jointed && !self.has_custom_constraints
    }
}
