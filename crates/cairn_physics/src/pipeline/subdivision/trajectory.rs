//! The path that one body has taken so far in a subdivided step, which is taken in parts called
//! *intervals*. The `timeline` module keeps one for each body involved, to put the body where it
//! was at a given time. Of the body that it is given, it writes only the pose and the *state*: the
//! centre of mass, rotation and velocity. A body's `previous` is its state before its last move.

use crate::body::{Body, BodyState};
use crate::math::WorldPose;

/// A body's state at the start of the step, and its latest segment, which is an interval or the
/// whole step. Times are shares of the step.
#[derive(Clone, Copy)]
pub(super) struct Trajectory {
    /// The body's state when the step began.
    pub origin: BodyState,
    /// When the latest segment starts and ends.
    times: [f32; 2],
    /// The body's states at those times.
    states: [BodyState; 2],
    /// The pose at the end, kept so that deriving it from the state adds no rounding.
    pose: WorldPose,
    /// Whether the body has completed an interval of its own.
    pub is_subdivided: bool,
    /// How many intervals the body has tried, whether they were kept or not.
    pub attempts: u32,
}

impl Trajectory {
    /// The trajectory of a body that has yet to begin the step.
    pub fn at_start(body: &Body) -> Self {
        Self {
            origin: body.state(),
            times: [0.0; 2],
            states: [body.state(); 2],
            pose: body.pose,
            is_subdivided: false,
            attempts: 0,
        }
    }

    /// The trajectory of a body that has taken the whole step at once.
    pub fn whole_step(body: &Body) -> Self {
        Self {
            origin: body.previous,
            times: [0.0, 1.0],
            states: [body.previous, body.state()],
            ..Self::at_start(body)
        }
    }

    pub fn ends_at(&self, time: f32) -> bool {
        self.times[1] == time
    }

    /// Notes that the body has just gone from the first of `times` to the second. That interval
    /// replaces the latest segment.
    pub fn extend(&mut self, body: &Body, times: [f32; 2]) {
        (self.times, self.states) = (times, [body.previous, body.state()]);
        (self.pose, self.is_subdivided) = (body.pose, true);
    }

    /// Puts the body where the trajectory ends.
    pub fn put_at_end(&self, body: &mut Body) {
        body.set_state(self.states[1]);
        body.pose = self.pose;
    }

    /// Puts the body where it was at `time`, in a step of `dt` seconds, by interpolating in the
    /// latest segment. A later time gives that segment's end.
    pub fn put_at(&self, body: &mut Body, time: f32, dt: f32) {
        let ([start, end], length) = (self.states, self.times[1] - self.times[0]);
        if time < self.times[1] {
            body.set_state(start.interpolate(&end, (time - self.times[0]) / length, length * dt));
        } else {
            self.put_at_end(body);
        }
    }

    /// Puts the body where it was at `time`, and ends the trajectory there. Returns how much of the
    /// trajectory was cut off, in seconds.
    pub fn truncate(&mut self, body: &mut Body, time: f32, dt: f32) -> f32 {
        self.put_at(body, time, dt);
        let undone = (self.times[1] - time).max(0.0) * dt;
        (self.times, self.states, self.pose) = ([time; 2], [body.state(); 2], body.pose);
        undone
    }
}
