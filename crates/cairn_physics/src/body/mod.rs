//! Bodies: their description, their mass and their state.

mod added_mass;
mod desc;
mod environment;
mod inertia;
mod sleep_timer;
mod state;
mod trend;

pub(crate) use added_mass::AddedMass;
pub use desc::{BodyDesc, BodyKind, Velocity};
pub(crate) use environment::{Environment, Surrounded};
use glam::Vec3A;
pub(crate) use inertia::{Inertia, InverseMass};
pub(crate) use sleep_timer::{CREEP, Roundness, SleepTimer};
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
    /// The force and torque for the next step only.
    pub applied_load: Twist,
    /// How the applied load or kinematic velocity is changing. It is boxed, since few bodies have
    /// one.
    pub trend: Option<Box<Trend>>,
    pub sleep_timer: SleepTimer,
    /// The width of the widest part, or 1 m without any.
    pub size: f32,
    pub roundness: Roundness,
    /// The geometric stiffness of all the body's joints, from their loads in the last step.
    pub geometric_stiffness: GeometricStiffness,
    pub desc: BodyDesc,
    /// The mass, with that of any fluid that moves with the body.
    pub inertia: Inertia,
    /// What fields do to the body. It is boxed, since many bodies are in none.
    pub surrounded: Option<Box<Surrounded>>,
    /// Whether any joint is attached to the body.
    pub is_jointed: bool,
    /// Whether any custom constraint acts on the body.
    pub has_custom_constraints: bool,
}

/// How hard the loads on a body's joints pull it back into line. Under a heavy load that pull is
/// faster than a substep can follow, so the base step (the substepped PGS solve) gives the body
/// more inertia.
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

    /// The velocity that contacts and joints see. A static body keeps the velocity that it was
    /// given, unused.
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

    /// Teleports the body.
    pub fn place(&mut self, pose: WorldPose) {
        self.pose = pose;
        self.center = pose.transform_point(self.inertia.local_center);
        self.previous = self.state();
    }

    /// About how far a small rotation vector `turn` moves the body's ends, in metres. The ends of a
    /// rod lie √3 radii of gyration from its centre. An isotropic body counts as having no ends.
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

    /// The load that the last step used up, which goes on through the intervals of that step.
    pub fn last_load(&self) -> Twist {
        self.trend.as_ref().map_or(Twist::ZERO, |trend| trend.value)
    }

    /// After a step: notes the input, and uses up the applied load.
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
