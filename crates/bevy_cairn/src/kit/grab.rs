//! Lets a kinematic hand hold a body. Before each step it reads the poses of both, and writes a
//! motorised `Joint` and a `GrabLag` on the hand.

use std::f32::consts::TAU;

use bevy::ecs::schedule::ScheduleLabel;
use bevy::prelude::*;
use cairn_physics::Norm;

use super::bodies::{Body, MassData};
use super::check::{CAP, Checked, bounded, within};
use super::transforms::WorldTransforms;
use crate::InputError;
use crate::prelude::*;

/// A linear error in metres and an angular error in radians, which are added on each axis. With
/// less error than this, the cap on force or torque is shared evenly between the axes.
const MIN_ERROR: [f32; 2] = [1e-3, 5e-3];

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
        app.snapshot_component::<Grab>()
            .snapshot_component::<GrabLag>()
            .add_systems(PrePhysicsSchedule, update_grabs.after(super::ragdoll::RagdollSystems))
            .add_observer(release);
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
/// so walls and joints stop it, and it flies on when it is let go. Several hands may hold one body.
/// If the body is despawned, the hands let go.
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
#[require(RigidBody::Kinematic)]
#[non_exhaustive]
pub struct Grab {
    /// The body that is held.
    #[entities]
    pub body: Entity,
    /// The pose that the hand is to have in the body's frame, unscaled. By default this is the pose
    /// that the hand has when the grab begins.
    pub grip: Option<Isometry3d>,
    /// The frequency of the critically damped spring that draws the body, in hertz. By default 25.
    pub frequency: f32,
    /// The greatest force in any direction. The default is 1,000 N.
    pub max_force: f32,
    /// The greatest torque about any axis. The default is 50 N·m. At zero the body swivels in the
    /// hand.
    pub max_torque: f32,
}

impl Grab {
    /// Creates a grab that holds `body` in its present pose relative to the hand.
    pub const fn new(body: Entity) -> Self {
        Self { body, grip: None, frequency: 25.0, max_force: 1000.0, max_torque: 50.0 }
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

    fn check(&self, hand: Entity) -> Checked {
        if self.body == hand {
            return Err(InputError::invalid("the grabbed body", hand, "other than the hand"));
        }
        let grip = self.grip.unwrap_or_default();
        bounded("grip", grip.translation.into())?;
        within("length of the grip's quaternion", grip.rotation.norm(), 0.999..=1.001)?;
        within("grab frequency", self.frequency, 1e-3..=1e6)?;
        within("grab max_force", self.max_force, CAP)?;
        within("grab max_torque", self.max_torque, CAP)
    }

    /// The joint for one step. `rates` are the rates of change of the lag's offset and turn, and
    /// `inertias` are the body's mass and its inertia about the axis of the turn.
    fn joint(
        &self,
        hand: Entity,
        grip: Isometry3d,
        lag: GrabLag,
        rates: [Vec3; 2],
        inertias: [f32; 2],
    ) -> Joint {
        // `part` is 0 for translation and 1 for rotation.
        let drive = |part: usize, error: Vec3, cap: f32| {
            // From afar a stiff spring would bring the body in faster than the capped force can
            // stop it. At a distance x the body comes at ωx/2, and √(ax) is slow enough to stop
            // with the acceleration a. Both `max_rate` and `rate` are values of ω, in rad/s.
            let max_rate = 2.0 * (cap / (inertias[part] * error.length())).sqrt();
            let rate = (TAU * self.frequency).min(max_rate).max(1e-3);
            // Motors are capped axis by axis, which would make a hand √3 times as strong along a
            // diagonal. So the cap is split as the spring's pull is.
            let pull = (error + rates[part] * 2.0 / rate).abs() + MIN_ERROR[part];
            let spring = MotorModel::SpringDamper { frequency: rate / TAU, damping_ratio: 1.0 };
            (spring, (pull.normalize_or(Vec3::ONE.normalize()) * cap).to_array())
        };
        let (spring, torques) = drive(1, lag.turn, self.max_torque);
        let turns = torques.map(|torque| AngularMotor::new(spring).with_max_torque(torque));
        let joint = Joint::generic(hand, self.body)
            .with_local_frame2(grip)
            .with_orientation_motors(Quat::IDENTITY, turns);

        let (spring, forces) = drive(0, lag.offset, self.max_force);
        let axes = [JointAxis::LinearX, JointAxis::LinearY, JointAxis::LinearZ];
        axes.into_iter().zip(forces).fold(joint, |joint, (axis, force)| {
            joint.with_axis_motor(axis, LinearMotor::new(spring).with_max_force(force))
        })
    }
}

/// How far the grip was from the hand when the last step began, in the hand's frame. The plugin
/// writes this on each hand that holds a body, so that a game can let go of a body that is stuck
/// too far away.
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

impl GrabLag {
    fn between(hand: Isometry3d, grip: Isometry3d) -> Self {
        let Isometry3d { translation, rotation } = hand.inverse_mul(grip);
        Self { offset: translation.into(), turn: (rotation * rotation.w.signum()).to_scaled_axis() }
    }
}

/// Gives each hand the joint for the coming step, and lets go of bodies that are gone.
fn update_grabs(
    mut hands: Query<(Entity, &mut Grab, Option<(&mut Joint, &mut GrabLag)>)>,
    (bodies, transforms): (Query<Body>, WorldTransforms),
    (time, clock): (Res<Time>, If<Res<Time<Physics>>>),
    mut faults: PhysicsFaults,
    mut commands: Commands,
) {
    // A snapshot does not restore the length of the last step, so the length of the next step is
    // used in its place.
    let dt = (time.delta_secs() * clock.relative_speed()).max(1e-6);
    for (hand, mut grab, output) in &mut hands {
        if faults.check::<Grab, _>(hand, grab.check(hand)).is_none() {
            commands.entity(hand).try_remove::<GrabOutput>();
            continue;
        }
        let Ok([hand_pose, body]) = bodies.get_many([hand, grab.body]) else {
            commands.entity(hand).try_remove::<(Grab, GrabOutput)>();
            continue;
        };
        // The game has just put a new hand in its place, which its `Position` does not show yet.
        let hand_pose = if output.is_some() && grab.grip.is_some() {
            hand_pose.pose()
        } else {
            transforms.in_world(hand).to_isometry()
        };
        let grip =
            grab.grip.unwrap_or_else(|| *grab.grip.insert(body.pose().inverse_mul(hand_pose)));

        let lag = GrabLag::between(hand_pose, body.pose() * grip);
        let old = output.as_ref().map_or(lag, |(_, old)| **old);
        let rates = [lag.offset - old.offset, lag.turn - old.turn].map(|change| change / dt);
        let axis = (hand_pose.rotation * lag.turn).normalize_or(Vec3::X);
        let inertias = |MassData { mass, inverse_inertia, .. }| {
            [mass, axis.dot(inverse_inertia * axis).recip()]
        };
        let joint = grab.joint(hand, grip, lag, rates, body.mass_data().map_or([0.0; 2], inertias));
        match output {
            Some((mut old_joint, mut old_lag)) => {
                old_joint.set_if_neq(joint);
                old_lag.set_if_neq(lag);
            }
            None => drop(commands.entity(hand).try_insert((lag, joint, JointCollisionDisabled))),
        }
    }
}

/// The components that this plugin adds to a hand.
type GrabOutput = (GrabLag, Joint, JointCollisionDisabled);

fn release(removal: On<Remove, Grab>, mut commands: Commands) {
    commands.entity(removal.entity).queue_silenced(|mut hand: EntityWorldMut| {
        // The hand may have grabbed another body meanwhile.
        if !hand.contains::<Grab>() {
            hand.remove::<GrabOutput>();
        }
    });
}
