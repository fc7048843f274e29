//! Holds a body with a spring. Before each step it reads the poses of the hand and the body, and
//! writes a motorised `Joint`, a `GrabLag` and a `GrabHold` on the hand. It also fills in the
//! `Grab`'s grip, reports a bad `Grab`, and removes one whose body is gone or out of reach.
//!
//! The *grip* is the pose on the body that is drawn into the hand. A *cap* is the hand's greatest
//! force or torque, and ω is the spring's angular frequency.

use std::f32::consts::TAU;

use bevy::ecs::entity::EntityHashMap;
use bevy::math::FloatPow;
use bevy::prelude::*;

use super::hand::{Clocks, GrabHand, GrabHold, Stage};
use super::{Grab, GrabLag};
use crate::kit::bodies::Body;
use crate::kit::poses::scaled_axis;
use crate::limits::MAX_LOAD;
use crate::prelude::*;

/// The constants of a spring, in metres or in radians.
struct Tuning {
    /// The spring is tuned for no less mass or inertia than the cap would accelerate at this rate a.
    /// It then reaches the cap at an error of a/ω², whatever is held. Tuned for a light handle
    /// alone, it would be too soft for the load behind the handle.
    max_acceleration: f32,
    /// Each axis gets at least the share of the cap that an error of this size would give it, so
    /// that an axis without error can still resist.
    min_error: f32,
}

const LINEAR: Tuning = Tuning { max_acceleration: 250.0, min_error: 1e-3 };
const ANGULAR: Tuning = Tuning { max_acceleration: 500.0, min_error: 5e-3 };

/// The least angular frequency of a spring, in rad/s.
const MIN_RATE: f32 = 1e-3;

/// A cap above this, in N or N·m, makes the spring no stiffer.
const MAX_TUNED_CAP: f32 = 1e6;

/// The components of a hand that end with its [`Grab`].
type GrabOutput = (GrabLag, Joint, JointCollisionDisabled);

/// The spring of a hold for translation or for rotation, in the matching units.
struct Drive {
    /// The grip's error in the hand's frame, and its rate of change.
    error: Vec3,
    error_rate: Vec3,
    /// The body's mass, or its inertia about the grip.
    inertia: f32,
    /// The greatest force or torque.
    cap: f32,
    tuning: Tuning,
}

impl Drive {
    /// The model of the three motors, and the cap of each. `is_shared` says whether another hand
    /// holds the body too.
    fn motors(&self, frequency: f32, is_shared: bool) -> (MotorModel, [f32; 3]) {
        let Self { error, cap, .. } = *self;
        let tuned_cap = cap.min(MAX_TUNED_CAP);
        let inertia = self.inertia.max(tuned_cap / self.tuning.max_acceleration);
        // `full_rate` and `rate` are ω in rad/s, as asked for and as used. At the present error,
        // the spring would pull with the cap at ω² = `limit`.
        let (full_rate, limit) = (TAU * frequency, cap / (inertia * error.length()));
        let rate = match is_shared {
            // From afar a stiff spring would bring the body in faster than the capped force can
            // stop it. At a distance x the body comes at ωx/2, and √(ax) is slow enough to stop
            // with the acceleration a.
            false => full_rate.min(2.0 * limit.sqrt()),
            // Two hands that pull apart at their caps would neither centre the body nor damp it. So
            // a pull of F is eased to F/√(1 + (F/cap)²), which never quite reaches the cap.
            true => full_rate / ops::hypot(1.0, full_rate * full_rate / limit).sqrt(),
        };
        let rate = rate.max(MIN_RATE);
        // A critically damped spring: k = mω² and c = 2mω.
        let stiffness = (inertia * rate * rate).min(MAX_LOAD);
        let spring = MotorModel::ForceBased { stiffness, damping: 2.0 * stiffness / rate };

        // Motors are capped axis by axis, which would make a hand √3 times as strong along a
        // diagonal. So the cap is shared out: in squares, each axis gets its part of the spring's
        // pull, and a third of what the cap leaves spare. Forces are divided by the stiffness here.
        let pull = error + self.error_rate * 2.0 / rate;
        let spare = ((tuned_cap / stiffness).squared() - pull.length_squared()) / 3.0;
        let squares = pull * pull + spare.max(self.tuning.min_error * self.tuning.min_error);
        let shares = squares.map(f32::sqrt).normalize_or(Vec3::ONE.normalize());
        (spring, (shares * cap).to_array())
    }
}

impl Grab {
    /// The joint for one step, with a drive for translation and one for rotation.
    fn joint(&self, hand: Entity, grip: Isometry3d, drives: [Drive; 2], is_shared: bool) -> Joint {
        let [(slide, forces), (turn, torques)] =
            drives.map(|it| it.motors(self.frequency, is_shared));
        let turns = torques.map(|torque| AngularMotor::new(turn).with_max_torque(torque));
        let joint = Joint::generic(hand, self.body)
            .with_local_frame2(grip)
            .with_orientation_motors(Quat::IDENTITY, turns);
        let axes = [JointAxis::LinearX, JointAxis::LinearY, JointAxis::LinearZ];
        axes.into_iter().zip(forces).fold(joint, |joint, (axis, force)| {
            joint.with_axis_motor(axis, LinearMotor::new(slide).with_max_force(force))
        })
    }

    /// Whether the grip is beyond `max_distance` and comes no closer. `old` is the lag a step ago.
    fn is_out_of_reach(&self, lag: GrabLag, old: GrabLag) -> bool {
        let distance = lag.offset.length();
        self.max_distance.is_some_and(|max| distance > max && distance >= old.offset.length())
    }
}

impl GrabLag {
    fn between(hand: Isometry3d, grip: Isometry3d) -> Self {
        let Isometry3d { translation, rotation } = hand.inverse_mul(grip);
        Self { offset: translation.into(), turn: scaled_axis(rotation) }
    }
}

/// A body's mass, and a bound on its moment of inertia about any axis through `point` of its frame.
/// No principal moment exceeds half the sum of the three.
fn inertias_at(
    point: Vec3,
    (mass, inertia, center): (&ComputedMass, &ComputedAngularInertia, &ComputedCenterOfMass),
) -> [f32; 2] {
    let own = inertia.tensor().diagonal().element_sum() / 2.0;
    [mass.value(), own + mass.value() * point.distance_squared(center.0)]
}

/// Gives each hand the joint for the coming step, and lets go of bodies that are gone or too far
/// away.
pub(super) fn update(
    mut hands: Query<(
        Entity,
        &mut Grab,
        Option<&GrabHand>,
        Option<(&mut Joint, &mut GrabLag)>,
        Option<&mut GrabHold>,
    )>,
    bodies: Query<Body>,
    masses: Query<(&ComputedMass, &ComputedAngularInertia, &ComputedCenterOfMass)>,
    (clocks, mut faults): (Clocks, PhysicsFaults),
    mut commands: Commands,
) {
    let mut holders = EntityHashMap::<u32>::default();
    hands.iter().for_each(|(_, grab, ..)| *holders.entry(grab.body).or_default() += 1);
    for (hand, mut grab, state, output, old_hold) in
        hands.iter_mut().filter(|it| !clocks.worlds.is_frozen(it.0))
    {
        let mut hand_commands = commands.entity(hand);
        if faults.check::<Grab, _>(hand, grab.check(hand)).is_none() {
            hand_commands.try_remove::<(GrabOutput, GrabHold)>();
            continue;
        }
        let Ok([hand_body, body]) = bodies.get_many([hand, grab.body]) else {
            hand_commands.try_remove::<(Grab, GrabOutput, GrabHold)>();
            continue;
        };
        if state.is_none() {
            // A snapshot in version 1 of the format has no `GrabHand`.
            hand_commands.try_insert(GrabHand::default());
        }
        // The game has just put a new hand in its place, which its `Position` does not show yet.
        let is_new = output.is_none() || grab.grip.is_none();
        let hand_pose =
            state.and_then(GrabHand::pose).filter(|_| is_new).unwrap_or(hand_body.pose());
        let grip =
            grab.grip.unwrap_or_else(|| *grab.grip.insert(body.pose().inverse_mul(hand_pose)));

        let lag = GrabLag::between(hand_pose, body.pose() * grip);
        let is_same_hold =
            old_hold.as_ref().is_none_or(|old| (old.body, old.grip) == (grab.body, grip));
        let old = output.as_ref().filter(|_| is_same_hold).map(|(_, old)| **old);
        if old.is_some_and(|old| grab.is_out_of_reach(lag, old)) {
            hand_commands.try_remove::<(Grab, GrabOutput, GrabHold)>();
            continue;
        }
        // The error's rate is its change over the last step. A snapshot does not restore the length
        // of that step, so the length of the next is used in its place.
        let old = old.unwrap_or(lag);
        let mass = masses.get(grab.body).ok().filter(|_| body.mass_data().is_some());
        let [mass, inertia] = mass.map_or([0.0; 2], |it| inertias_at(grip.translation.into(), it));
        let drive = |error: Vec3, old: Vec3, inertia, cap, tuning| Drive {
            error,
            error_rate: (error - old) / clocks.step(hand),
            inertia,
            cap,
            tuning,
        };
        let drives = [
            drive(lag.offset, old.offset, mass, grab.max_force, LINEAR),
            drive(lag.turn, old.turn, inertia, grab.max_torque, ANGULAR),
        ];
        let joint = grab.joint(hand, grip, drives, holders[&grab.body] > 1);
        let hold = GrabHold {
            body: grab.body,
            grip,
            caps: [grab.max_force, grab.max_torque],
            follows_teleports: grab.follows_teleports,
            stage: Stage::Holding,
        };
        match output.zip(old_hold) {
            Some(((mut old_joint, mut old_lag), mut old_hold)) => {
                old_joint.set_if_neq(joint);
                old_lag.set_if_neq(lag);
                old_hold.set_if_neq(hold);
            }
            None => _ = hand_commands.try_insert((lag, hold, joint, JointCollisionDisabled)),
        }
    }
}

/// Removes the spring of a hand that loses its [`Grab`].
pub(super) fn remove_joint(removal: On<Remove, Grab>, mut commands: Commands) {
    commands.entity(removal.entity).queue_silenced(|mut hand: EntityWorldMut| {
        // The hand may have grabbed another body meanwhile.
        if !hand.contains::<Grab>() {
            hand.remove::<GrabOutput>();
        }
    });
}
