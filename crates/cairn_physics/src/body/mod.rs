//! Bodies: their description, their mass and their state.

mod desc;
mod inertia;

pub use desc::{BodyDesc, BodyKind, Velocity};
use glam::Vec3A;
pub(crate) use inertia::{Inertia, Mobility};
use smallvec::SmallVec;

use crate::Method;
use crate::collider::Collider;
use crate::joint::Joint;
use crate::math::{Pose, Twist};
use crate::pool::{Handle, Slot};
use crate::tuning::{BALL_SPIN, SETTING_OFF};

/// Names a body of one [`World`](crate::World), until it is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BodyId(pub(crate) Handle);

#[derive(Clone, Debug, Default)]
pub(crate) struct Body {
    pub pose: Pose,
    /// The centre of mass, in the world. The solver moves this, and `pose` follows.
    pub center: Vec3A,
    pub velocity: Twist,
    /// The force and torque for the next step only.
    pub load: Twist,
    pub rest: Rest,
    /// The width of the widest part, or 1 m without any.
    pub size: f32,
    /// Whether it is one ball or capsule, which can spin on a single point.
    pub round: bool,
    /// If the body's island was refined, the error that the sweep alone would come to leave there.
    pub strain: f32,
    /// The stiffness against turning that its joints gave the body in the last step, in N·m a radian.
    pub tautness: f32,
    /// What solved the body's island in its last step.
    pub method: Method,
    pub desc: BodyDesc,
    pub inertia: Inertia,
    pub colliders: SmallVec<[Slot<Collider>; 2]>,
    pub joints: SmallVec<[Slot<Joint>; 4]>,
}

/// How long a body has been slow enough to sleep.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Rest {
    pub time: f32,
    /// The body's speed when that time began, as a share of its threshold.
    start: f32,
}

impl Body {
    pub fn is_dynamic(&self) -> bool {
        self.desc.kind == BodyKind::Dynamic
    }

    pub fn mobility(&self) -> Mobility {
        match self.is_dynamic() {
            true => self.inertia.mobility(self.pose.rotation, &self.desc),
            false => Mobility::default(),
        }
    }

    /// The velocity that contacts and joints see. A static body keeps the one it was given, unused.
    pub fn motion(&self) -> Twist {
        if self.desc.kind == BodyKind::Static { Twist::ZERO } else { self.velocity }
    }

    pub fn place(&mut self, pose: Pose) {
        self.pose = pose;
        self.center = pose.transform_point(self.inertia.local_center);
    }

    /// Counts a step towards sleep, or starts over. `linked` is whether its island has any links.
    #[inline]
    pub fn note_rest(&mut self, dt: f32, linked: bool) {
        let linear = self.desc.linear_sleep_threshold * self.size.min(1.0);
        let angular = self.desc.angular_sleep_threshold;
        let spin = self.velocity.angular.length() / angular;
        let (spin, dt) = match self.round && linked && self.joints.is_empty() {
            true => (0.0, dt / (spin / BALL_SPIN).max(1.0).powi(2)),
            false => (spin, dt),
        };
        let speed = (self.velocity.linear.length() / linear).max(spin);
        let slow = if self.is_dynamic() { speed < 1.0 } else { self.velocity == Twist::ZERO };
        if slow && linear > 0.0 && angular > 0.0 && speed <= self.rest.start + SETTING_OFF {
            self.rest.time += dt;
        } else {
            self.rest = Rest { time: 0.0, start: speed };
        }
    }
}
