//! Lets a kinematic hand hold a body. This file has the plugin, which orders the systems, and the
//! components [`Grab`] and [`GrabLag`]. The modules do the work, mostly just before each step.
//!
//! | Module | Job |
//! |---|---|
//! | `hold` | Writes the spring between hand and body, as a `Joint` for each step |
//! | `release` | Throws a body that is let go |
//! | `teleport` | Takes a body along when its hand is teleported |
//! | `owner` | Keeps a character from colliding with what it carries |
//! | `hand` | Samples each hand's pose |
//! | `track` | Finds velocities and teleports in a series of poses |
//! | `group` | Finds the bodies that go with a held one |
//! | `engine` | Reads and writes what no public component shows |

mod engine;
mod group;
mod hand;
mod hold;
mod owner;
mod release;
mod teleport;
mod track;

use bevy::app::RunFixedMainLoopSystems::{BeforeFixedMainLoop, FixedMainLoop};
use bevy::ecs::schedule::ScheduleLabel;
use bevy::prelude::*;
use cairn_physics::Norm;
pub use hand::GrabHand;

use super::check::{CAP, Checked, bounded, within};
use crate::InputError;
use crate::prelude::*;

/// Makes [`Grab`] work, in whichever schedule physics runs.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct GrabPlugin;

impl GrabPlugin {
    /// The same as the default. The plugin follows physics into any schedule, so the argument is
    /// not needed.
    #[deprecated = "use `default()`, which works in any schedule"]
    pub fn new(_: impl ScheduleLabel) -> Self {
        Self
    }
}

impl Plugin for GrabPlugin {
    fn build(&self, app: &mut App) {
        let before_step = (
            hand::sample_tick,
            release::respect_edits,
            teleport::plan.pipe(teleport::apply),
            release::throw,
            release::let_through,
            hold::update,
            owner::update,
            hand::count_step,
        );
        let before_loop = hand::sample_frame.after(BeforeFixedMainLoop).before(FixedMainLoop);
        let after_tick = hand::sample_tick.after(PhysicsSystems::Last);
        app.snapshot_component::<Grab>()
            .snapshot_component::<GrabLag>()
            .snapshot_component::<GrabHand>()
            .snapshot_component::<hand::GrabHold>()
            .snapshot_component::<owner::CarrierJoint>()
            .add_observer(hand::rebase)
            .add_systems(
                PrePhysicsSchedule,
                before_step.chain().after(super::ragdoll::RagdollSystems),
            )
            .add_systems(RunFixedMainLoop, before_loop.run_if(engine::runs_in_fixed_loop))
            .add_systems(FixedLast, after_tick.run_if(engine::runs_in_fixed_loop))
            .add_systems(Last, hand::end_frame.run_if(engine::runs_in_fixed_loop))
            .add_observer(hold::remove_joint);
    }

    fn finish(&self, app: &mut App) {
        crate::error::expect_physics::<Self>(app);
    }
}

/// Makes this entity, the *hand*, hold a body for as long as the component is there. Needs
/// [`GrabPlugin`].
///
/// The hand is a [kinematic](RigidBody::Kinematic) body, whose pose and velocity are the target for
/// the held body. Move the hand by its `Transform`, in any schedule. The held body stays dynamic,
/// so walls and joints stop it. When it is let go, it flies on with the hand's velocity. Several
/// hands may hold one body. If the body is despawned, the hands let go.
///
/// The hold is a [`Joint`] on the hand, so [`JointForces`] and [`JointDamping`] work there.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// # fn squeeze(mut commands: Commands, hand: Entity, mug: Entity) {
/// commands.entity(hand).insert(Grab::new(mug).with_max_force(200.0));
/// // Later, to drop or throw it:
/// commands.entity(hand).remove::<Grab>();
/// # }
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component)]
#[require(RigidBody::Kinematic, GrabHand)]
#[non_exhaustive]
pub struct Grab {
    /// The body that is held.
    #[entities]
    pub body: Entity,
    /// The *grip*: the pose that the hand is to have in the body's frame, unscaled. If it is
    /// `None`, as by default, the plugin fills in the pose that the hand has when the grab begins.
    pub grip: Option<Isometry3d>,
    /// The frequency of the critically damped spring that draws the body, in hertz. By default 25.
    ///
    /// A light body gets the spring of a heavier one. At 25 Hz, the hand thus exerts its greatest
    /// force within a lag of 1 cm, and its greatest torque within 0.02 rad, whatever it holds.
    pub frequency: f32,
    /// The greatest force in any direction. The default is 1,000 N.
    pub max_force: f32,
    /// The greatest torque about any axis. The default is 50 N·m. At zero the body swivels in the
    /// hand.
    pub max_torque: f32,
    /// The distance in metres between the hand and the grip beyond which the hand lets go, unless
    /// the grip is coming closer. The plugin then removes this component. By default there is none.
    #[reflect(default)]
    #[cfg_attr(feature = "serialize", serde(default))]
    pub max_distance: Option<f32>,
    /// Whether the body goes along when the hand is [teleported](GrabHand), as it does by default.
    /// If not, the spring draws it there.
    #[reflect(default = "follows_teleports_by_default")]
    #[cfg_attr(feature = "serialize", serde(default = "follows_teleports_by_default"))]
    pub follows_teleports: bool,
}

const fn follows_teleports_by_default() -> bool {
    true
}

impl Grab {
    /// Creates a grab that holds `body` in its present pose relative to the hand.
    pub const fn new(body: Entity) -> Self {
        Self {
            body,
            grip: None,
            frequency: 25.0,
            max_force: 1000.0,
            max_torque: 50.0,
            max_distance: None,
            follows_teleports: follows_teleports_by_default(),
        }
    }

    /// Sets the grip: the pose in the body's frame, such as that of a handle, that is drawn into
    /// the hand.
    pub fn with_grip(self, grip: impl Into<Isometry3d>) -> Self {
        Self { grip: Some(grip.into()), ..self }
    }

    /// Sets the frequency of the spring, in hertz.
    pub const fn with_frequency(self, frequency: f32) -> Self {
        Self { frequency, ..self }
    }

    /// Sets the greatest force, in newtons.
    pub const fn with_max_force(self, max_force: f32) -> Self {
        Self { max_force, ..self }
    }

    /// Sets the greatest torque, in N·m.
    pub const fn with_max_torque(self, max_torque: f32) -> Self {
        Self { max_torque, ..self }
    }

    /// Sets the distance, in metres, beyond which the hand lets go.
    pub const fn with_max_distance(self, max_distance: f32) -> Self {
        Self { max_distance: Some(max_distance), ..self }
    }

    /// Sets whether the body goes along when the hand is teleported. Turn this off for a hand that
    /// moves in leaps, such as a mouse cursor.
    pub const fn with_follows_teleports(self, follows_teleports: bool) -> Self {
        Self { follows_teleports, ..self }
    }

    fn check(&self, hand: Entity) -> Checked {
        if self.body == hand {
            return Err(InputError::invalid("the grabbed body", hand, "other than the hand"));
        }
        let grip = self.grip.unwrap_or_default();
        bounded("grip", grip.translation.into())?;
        within("length of the grip's quaternion", grip.rotation.norm(), 0.999..=1.001)?;
        within("grab frequency", self.frequency, 1e-3..=1e6)?;
        within("grab max_force", self.max_force, CAP)?;
        within("grab max_distance", self.max_distance.unwrap_or(0.0), CAP)?;
        within("grab max_torque", self.max_torque, CAP)
    }
}

/// How far the grip was from the hand when the last step began, in the hand's frame. The plugin
/// writes this on each hand that holds a body.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[non_exhaustive]
pub struct GrabLag {
    /// The offset of the grip, in metres.
    pub offset: Vec3,
    /// The rotation of the grip: its axis, times the angle about that in radians.
    pub turn: Vec3,
}
