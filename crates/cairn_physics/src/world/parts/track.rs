//! The way that a body has gone so far in a step.

use crate::body::{Body, State};
use crate::math::Pose;

/// Times are shares of the step.
#[derive(Clone, Copy)]
pub(super) struct Track {
    /// Its state when the step began.
    pub origin: State,
    /// The last stretch that it has taken, and its pose at the end of that.
    times: [f32; 2],
    states: [State; 2],
    pose: Pose,
    pub has_taken_parts: bool,
    /// The parts that it has tried, whether they stood or not.
    pub attempts: u32,
}

impl Track {
    /// For a body that has yet to begin the step.
    pub fn waiting(body: &Body) -> Self {
        Self {
            origin: body.state(),
            times: [0.0; 2],
            states: [body.state(); 2],
            pose: body.pose,
            has_taken_parts: false,
            attempts: 0,
        }
    }

    /// For one that has taken it whole.
    pub fn moved(body: &Body) -> Self {
        Self {
            origin: body.previous,
            times: [0.0, 1.0],
            states: [body.previous, body.state()],
            pose: body.pose,
            has_taken_parts: false,
            attempts: 0,
        }
    }

    pub fn ends_at(&self, time: f32) -> bool {
        self.times[1] == time
    }

    /// Notes that the body has just gone from one time to the other.
    pub fn extend(&mut self, body: &Body, times: [f32; 2]) {
        (self.times, self.states) = (times, [body.previous, body.state()]);
        (self.pose, self.has_taken_parts) = (body.pose, true);
    }

    /// Puts the body where the track ends.
    pub fn arrive(&self, body: &mut Body) {
        body.set_state(self.states[1]);
        body.pose = self.pose;
    }

    /// Puts it where it was at `time`, in a step of `dt`.
    pub fn put_at(&self, body: &mut Body, time: f32, dt: f32) {
        let ([start, end], length) = (self.states, self.times[1] - self.times[0]);
        match time < self.times[1] {
            true => {
                body.set_state(start.towards(&end, (time - self.times[0]) / length, length * dt))
            }
            false => self.arrive(body),
        }
    }

    /// Puts it there, and has the track end. Returns the seconds that this has undone.
    pub fn cut_short(&mut self, body: &mut Body, time: f32, dt: f32) -> f32 {
        self.put_at(body, time, dt);
        let undone = (self.times[1] - time).max(0.0) * dt;
        (self.times, self.states, self.pose) = ([time; 2], [body.state(); 2], body.pose);
        undone
    }
}
