//! Where a body is and how it moves, at one instant: a copy that can be taken from a body,
//! interpolated, and written back to its pose and velocity.

use glam::Quat;

use super::Body;
use crate::math::{Norm, Twist, WorldPoint, WorldPose, large_rotation_by};

/// The position, rotation and velocity of a body, in world axes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BodyState {
    /// The centre of mass.
    pub center: WorldPoint,
    pub rotation: Quat,
    pub velocity: Twist,
}

impl BodyState {
    /// Interpolates this share of the way to `end`, which is `dt` seconds later.
    pub fn interpolate(&self, end: &Self, share: f32, dt: f32) -> Self {
        // Blending two quaternions takes the shorter way round, which is wrong beyond half a turn.
        // So a fast, steady spin is integrated instead.
        let spin = self.velocity.angular * dt;
        let rotation =
            match spin.length_squared() > 1.0 && self.velocity.angular == end.velocity.angular {
                true => (large_rotation_by(spin * share) * self.rotation).unit(),
                false => {
                    let nearer = end.rotation * self.rotation.inner(end.rotation).signum();
                    (self.rotation * (1.0 - share) + nearer * share).unit()
                }
            };
        let velocity = self.velocity + (end.velocity - self.velocity) * share;
        Self { center: self.center.lerp(end.center, share), rotation, velocity }
    }

    /// The pose that the origin of `body` has in this state.
    pub fn pose(&self, body: &Body) -> WorldPose {
        let position = self.center - self.rotation * body.inertia.local_center;
        WorldPose { position, rotation: self.rotation }
    }
}

impl Body {
    #[inline]
    pub fn state(&self) -> BodyState {
        BodyState { center: self.center, rotation: self.pose.rotation, velocity: self.velocity }
    }

    pub fn set_state(&mut self, state: BodyState) {
        (self.pose, self.center, self.velocity) = (state.pose(self), state.center, state.velocity);
    }
}
