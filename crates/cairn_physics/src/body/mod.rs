//! Bodies: their description, their mass and their state.

mod desc;
mod inertia;

pub use desc::{BodyDesc, BodyKind, Velocity};
use glam::Vec3A;
pub(crate) use inertia::{Inertia, InverseMass};
use smallvec::SmallVec;

use crate::Method;
use crate::collider::Collider;
use crate::joint::Joint;
use crate::math::{Pose, Twist};
use crate::pool::{Handle, Slot};
use crate::tuning::{BALL_SPIN, SETTING_OFF};

/// Names a body of one [`World`](crate::World), until it is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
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
    pub roundness: Roundness,
    /// What its joints gave it in the last step.
    pub geometric_stiffness: GeometricStiffness,
    pub desc: BodyDesc,
    pub inertia: Inertia,
    pub colliders: SmallVec<[Slot<Collider>; 2]>,
    pub joints: SmallVec<[Slot<Joint>; 4]>,
}

/// How hard the loads on a body's joints pull it back into line. Under a heavy load that is faster than a
/// substep can follow, so the base step gives the body more inertia.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct GeometricStiffness {
    /// Across its ropes and rods, in N/m.
    pub linear: f32,
    /// In N·m a radian.
    pub angular: f32,
}

/// How a body can move on what it rests on, with nothing to brake it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Roundness {
    #[default]
    None,
    /// One cylinder or cone.
    Rolls,
    /// One ball or capsule, which can also spin on a single point.
    Spins,
}

/// Rounding puts a contact point a hair off the line under a round body's centre, which would roll it
/// away in the end. So one that is slower than this many sizes a second, up to a metre, stops.
const CREEP: f32 = 5e-5;

/// How long a body has been slow enough to sleep.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Rest {
    pub time: f32,
    /// The body's speed when that time began, as a share of its threshold.
    pub start: f32,
}

impl Body {
    pub fn is_dynamic(&self) -> bool {
        self.desc.kind == BodyKind::Dynamic
    }

    #[inline]
    pub fn inverse_mass(&self) -> InverseMass {
        match self.is_dynamic() {
            true => self.inertia.inverse_mass(self.pose.rotation, &self.desc),
            false => InverseMass::default(),
        }
    }

    /// The velocity that contacts and joints see. A static body keeps the one it was given, unused.
    pub fn motion(&self) -> Twist {
        if self.desc.kind == BodyKind::Static { Twist::ZERO } else { self.velocity }
    }

    /// The kinetic energy that it would have at this velocity.
    pub fn energy(&self, Twist { linear, angular }: Twist) -> f64 {
        let spin = (self.pose.rotation.conjugate() * angular).as_dvec3();
        let turning = spin.dot(self.inertia.tensor.as_dmat3() * spin);
        0.5 * (f64::from(self.inertia.mass) * linear.as_dvec3().length_squared() + turning)
    }

    pub fn place(&mut self, pose: Pose) {
        self.pose = pose;
        self.center = pose.transform_point(self.inertia.local_center);
    }

    /// Counts a step towards sleep, or starts over. `linked` is whether its island has any links.
    #[inline]
    pub fn note_rest(&mut self, dt: f32, linked: bool, method: Method) {
        let on_contacts = linked && self.joints.is_empty();
        if on_contacts && self.roundness != Roundness::None && method != Method::Paper {
            let speed =
                self.velocity.linear.length() + 0.5 * self.size * self.velocity.angular.length();
            if speed < CREEP * self.size.min(1.0) {
                self.velocity = Twist::ZERO;
            }
        }

        let linear = self.desc.linear_sleep_threshold * self.size.min(1.0);
        let angular = self.desc.angular_sleep_threshold;
        let spin = self.velocity.angular.length() / angular;
        let (spin, dt) = match on_contacts && self.roundness == Roundness::Spins {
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
