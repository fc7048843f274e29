//! Bodies: their description, their mass and their state. This file has [`Body`], the record that
//! the engine keeps of each. Its methods read and write only that one body.
//!
//! A `Twist` is a linear and an angular vector, here in world axes: a velocity, or a *load*, which
//! is a force and a torque. An *interval* is a piece of a step that an island takes again in
//! shorter steps.

mod added_mass;
mod desc;
mod environment;
mod inertia;
mod sleep_timer;
mod state;
mod trend;

pub(crate) use added_mass::AddedMass;
pub use desc::{BodyDesc, BodyKind, Velocity};
pub(crate) use environment::{Environment, EnvironmentState};
use glam::Vec3A;
pub(crate) use inertia::{Inertia, InverseMass};
pub(crate) use sleep_timer::{MIN_ROLLING_SPEED, Roundness, SleepTimer};
pub(crate) use state::BodyState;
pub(crate) use trend::Trend;

use crate::math::{Twist, WorldPoint, WorldPose};
use crate::pool::{Handle, Slot};

/// Names a body of one [`World`](crate::World), until it is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct BodyId(pub(crate) Handle);

/// The slot of the static body that stands for the world itself.
pub(crate) const GROUND: Slot<Body> = Slot::new(0);

/// A body as the engine keeps it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Body {
    /// The pose of the body's origin.
    pub pose: WorldPose,
    /// The centre of mass, in the world. The solver moves this, and `pose` follows.
    pub center: WorldPoint,
    /// The state before the last step, or interval of one.
    pub previous: BodyState,
    pub velocity: Twist,
    /// The force, and the torque about the centre of mass, for the next step only.
    pub applied_load: Twist,
    /// How the applied load or kinematic velocity is changing. It is boxed, since few bodies have
    /// one.
    pub trend: Option<Box<Trend>>,
    pub sleep_timer: SleepTimer,
    /// The width of the widest convex solid or mesh among the body's colliders, or 1 m without any.
    pub size: f32,
    pub roundness: Roundness,
    /// The geometric stiffness of all the body's joints, from their loads in the last step.
    pub geometric_stiffness: GeometricStiffness,
    pub desc: BodyDesc,
    /// The mass and inertia that the solver uses, with those of any fluid that moves with the body.
    pub inertia: Inertia,
    /// What gravity fields, wind and water do to the body. It is boxed, since many bodies are in
    /// none.
    pub surrounded: Option<Box<EnvironmentState>>,
    /// Whether any joint is attached to the body.
    pub is_jointed: bool,
    /// Whether any custom constraint acts on the body.
    pub has_custom_constraints: bool,
}

/// How hard the loads on a body's joints pull it back into line, as tension does a plucked string.
/// Under a heavy load that pull is faster than a substep can follow, so the base step (the
/// substepped PGS solve) gives the body more inertia.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct GeometricStiffness {
    /// The stiffness across the body's ropes and rods, in N/m.
    pub linear: f32,
    /// The stiffness against turning, in N·m/rad.
    pub angular: f32,
}

impl Body {
    pub fn is_dynamic(&self) -> bool {
        self.desc.kind == BodyKind::Dynamic
    }

    /// The inverse mass in world axes, which is zero unless the body is dynamic.
    #[inline]
    pub fn inverse_mass(&self) -> InverseMass {
        match self.is_dynamic() {
            true => self.inertia.inverse_mass(self.pose.rotation, &self.desc),
            false => InverseMass::default(),
        }
    }

    /// The velocity that contacts and joints see. It is zero for a static body, whatever `velocity`
    /// holds.
    pub fn motion(&self) -> Twist {
        if self.desc.kind == BodyKind::Static { Twist::ZERO } else { self.velocity }
    }

    /// The velocity of the point of the body that lies at `point` in the world.
    pub fn velocity_at(&self, point: WorldPoint) -> Vec3A {
        self.motion().at(point - self.center)
    }

    /// The linear velocity, if the body is kinematic and goes straight on at a steady speed.
    pub fn steady_velocity(&self) -> Option<Vec3A> {
        let is_steady = || self.trend.as_ref().is_none_or(|trend| trend.value == self.velocity);
        let translates =
            self.desc.kind == BodyKind::Kinematic && self.velocity.angular == Vec3A::ZERO;
        (translates && self.velocity.linear != Vec3A::ZERO && is_steady())
            .then_some(self.velocity.linear)
    }

    /// Teleports the body. `previous` moves too, so that the jump does not count as motion.
    pub fn place(&mut self, pose: WorldPose) {
        self.pose = pose;
        self.center = pose.transform_point(self.inertia.local_center);
        self.previous = self.state();
    }

    /// About how far a small rotation vector `turn` moves the body's ends, in metres. The body is
    /// taken for a rod, whose ends lie √3 radii of gyration from its centre. A body with the same
    /// inertia about every axis gives zero.
    pub fn travel_of_ends(&self, turn: Vec3A) -> f32 {
        let turn = self.pose.rotation.conjugate() * turn;
        let Inertia { mass, tensor, isotropic, .. } = self.own_inertia();
        if *isotropic { 0.0 } else { (3.0 * turn.dot(*tensor * turn) / mass).sqrt() }
    }

    /// About how far the body's ends are from its centre of mass, in metres. This is exact for a rod.
    pub fn reach(&self) -> f32 {
        let Inertia { mass, tensor, .. } = self.own_inertia();
        (1.5 * (tensor.x_axis.x + tensor.y_axis.y + tensor.z_axis.z) / mass).sqrt()
    }

    /// Whether the body's angular velocity changes as it turns freely.
    pub fn is_gyroscopic(&self) -> bool {
        !self.inertia.isotropic && !self.desc.locked_rotation.any()
    }

    /// What the game gives the body in each step: the applied load if the body is dynamic, and
    /// otherwise the velocity.
    #[inline]
    fn input(&self) -> Twist {
        if self.is_dynamic() { self.applied_load } else { self.motion() }
    }

    /// The trend of the body's [input](Self::input) before this step and after it, if there has
    /// ever been any input.
    #[inline]
    pub fn trends(&self) -> Option<[Trend; 2]> {
        self.trend.as_deref().map(|trend| [*trend, trend.after(self.input())])
    }

    /// The applied load that the last step used up, for a dynamic body. If that step is taken again
    /// in intervals, they apply this load.
    pub fn last_load(&self) -> Twist {
        self.trend.as_ref().map_or(Twist::ZERO, |trend| trend.value)
    }

    /// Ends a step: adds the input to `trend`, and clears the applied load.
    #[inline]
    pub fn consume_input(&mut self) {
        let input = self.input();
        if self.trend.is_some() || input != Twist::ZERO {
            let trend = self.trend.get_or_insert_default();
            **trend = trend.after(input);
        }
        self.applied_load = Twist::ZERO;
    }
}
