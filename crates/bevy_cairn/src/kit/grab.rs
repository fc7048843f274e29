//! Holding things.

use bevy::ecs::schedule::{InternedScheduleLabel, ScheduleLabel};
use bevy::prelude::*;

use super::check::{CAP, Checked, bounded, within};
use super::frames::Frames;
use crate::InputError;
use crate::prelude::*;

/// Below these errors, in metres and radians, a cap is shared evenly between the axes.
const EVEN_BELOW: [f32; 2] = [1e-3, 5e-3];

/// Makes [`Grab`] work. By default in `FixedPostUpdate`.
pub struct GrabPlugin {
    schedule: InternedScheduleLabel,
}

impl GrabPlugin {
    /// For physics that runs in this schedule.
    pub fn new(schedule: impl ScheduleLabel) -> Self {
        Self { schedule: schedule.intern() }
    }
}

impl Default for GrabPlugin {
    fn default() -> Self {
        Self::new(FixedPostUpdate)
    }
}

impl Plugin for GrabPlugin {
    fn build(&self, app: &mut App) {
        let hold = hold.after(PhysicsSystems::First).before(PhysicsSystems::Prepare);
        app.register_type::<Grab>().add_systems(self.schedule, hold).add_observer(let_go);
    }
}

/// Has this entity, a hand, hold a body for as long as the component is there. Needs [`GrabPlugin`].
///
/// The hand is a [kinematic](RigidBody::Kinematic) body, and its pose and velocity are the target: move
/// its `Transform`, in any schedule. The body stays dynamic, so walls and joints stop it, and it flies
/// on when it is let go. Several hands may hold one body. If that is despawned, they let go.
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
    /// What is held.
    #[entities]
    pub body: Entity,
    /// Where the hand belongs in the body's frame, unscaled. By default where it is on taking hold.
    pub grip: Option<Isometry3d>,
    /// Of the critically damped spring that draws the body, in hertz. By default 25.
    pub frequency: f32,
    /// The most force in any direction. By default 400 N.
    pub max_force: f32,
    /// The most torque about any axis. By default 30 N·m. At zero the body swivels in the hand.
    pub max_torque: f32,
}

impl Grab {
    /// Holds `body` as it lies to the hand.
    pub const fn new(body: Entity) -> Self {
        Self { body, grip: None, frequency: 25.0, max_force: 400.0, max_torque: 30.0 }
    }

    /// Draws this pose of the body, such as its handle, into the hand.
    pub fn with_grip(self, grip: impl Into<Isometry3d>) -> Self {
        Self { grip: Some(grip.into()), ..self }
    }

    /// With a softer or stiffer spring.
    pub const fn with_frequency(self, frequency: f32) -> Self {
        Self { frequency, ..self }
    }

    /// With another cap on the force.
    pub const fn with_max_force(self, max_force: f32) -> Self {
        Self { max_force, ..self }
    }

    /// With another cap on the torque.
    pub const fn with_max_torque(self, max_torque: f32) -> Self {
        Self { max_torque, ..self }
    }

    fn check(&self, hand: Entity) -> Checked {
        if self.body == hand {
            return Err(InputError::invalid("the grabbed body", hand, "other than the hand"));
        }
        let grip = self.grip.unwrap_or_default();
        bounded("grip", grip.translation.into())?;
        within("length of the grip's quaternion", grip.rotation.length(), 0.999..=1.001)?;
        within("grab frequency", self.frequency, 1e-3..=1e6)?;
        within("grab max_force", self.max_force, CAP)?;
        within("grab max_torque", self.max_torque, CAP)
    }

    /// The joint for a step that begins with `grip` at `error` in the hand's frame.
    fn joint(&self, hand: Entity, grip: Isometry3d, error: Isometry3d) -> Joint {
        let spring = MotorModel::SpringDamper { frequency: self.frequency, damping_ratio: 1.0 };
        let forces = share(self.max_force, error.translation.into(), EVEN_BELOW[0]);
        let torques = share(self.max_torque, error.rotation.xyz() * 2.0, EVEN_BELOW[1]);

        let turns = torques.to_array().map(|cap| AngularMotor::new(spring).with_max_torque(cap));
        let joint = Joint::generic(hand, self.body)
            .with_local_frame2(grip)
            .with_orientation_motors(Quat::IDENTITY, turns);
        let axes = [JointAxis::LinearX, JointAxis::LinearY, JointAxis::LinearZ];
        axes.into_iter().zip(forces.to_array()).fold(joint, |joint, (axis, force)| {
            joint.with_axis_motor(axis, LinearMotor::new(spring).with_max_force(force))
        })
    }
}

/// Motors are capped axis by axis, which would make a hand √3 times as strong along a diagonal. So the
/// cap is split between the axes as the error is.
fn share(cap: f32, error: Vec3, even_below: f32) -> Vec3 {
    (error.abs() + even_below).normalize_or(Vec3::ONE.normalize()) * cap
}

fn hold(
    mut hands: Query<(Entity, &mut Grab, Option<&mut Joint>)>,
    bodies: Query<(&Position, &Rotation)>,
    frames: Frames,
    mut faults: PhysicsFaults,
    mut commands: Commands,
) {
    let pose = |entity| bodies.get(entity).map(|(at, turn)| Isometry3d::new(at.0, turn.0));
    for (hand, mut grab, joint) in &mut hands {
        if faults.check::<Grab, _>(hand, grab.check(hand)).is_none() {
            commands.entity(hand).try_remove::<Hold>();
            continue;
        }
        let (Ok(palm), Ok(body)) = (pose(hand), pose(grab.body)) else {
            commands.entity(hand).try_remove::<(Grab, Hold)>();
            continue;
        };
        let grip = grab.grip.unwrap_or_else(|| {
            // The game has just put the hand there, which its `Position` does not show yet.
            *grab.grip.insert(body.inverse_mul(frames.in_world(hand).to_isometry()))
        });
        let new = grab.joint(hand, grip, palm.inverse_mul(body * grip));
        match joint {
            Some(mut joint) => drop(joint.set_if_neq(new)),
            None => drop(commands.entity(hand).try_insert((new, JointCollisionDisabled))),
        }
    }
}

type Hold = (Joint, JointCollisionDisabled);

fn let_go(removal: On<Remove, Grab>, mut commands: Commands) {
    commands.entity(removal.entity).queue_silenced(|mut hand: EntityWorldMut| {
        // It may have taken hold of something else meanwhile.
        if !hand.contains::<Grab>() {
            hand.remove::<Hold>();
        }
    });
}
