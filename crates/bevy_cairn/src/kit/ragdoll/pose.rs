//! The animated pose goes to the joints, and the simulated one to the bones.

use bevy::prelude::*;
use cairn_physics::Norm;

use crate::kit::check::within;
use crate::kit::frames::Frames;
use crate::prelude::*;

/// The rate at which a joint of strength one swings all that hangs from it, in rad/s.
const FULL_RATE: f32 = 50.0;

/// The dry friction of a limp joint over the inertia that hangs from it, in rad/s². It is a tenth of
/// what gravity does to a level arm, and brings a heap to rest.
const LIMP_FRICTION: f32 = 2.5;

/// A bone's rotation as the ragdoll last left it.
#[derive(Component, Clone, Reflect)]
#[component(clone_behavior = Ignore)]
#[require(InSnapshots)]
pub(super) struct ShownBone(Quat);

pub(super) fn drive(
    ragdolls: Query<(Entity, &Ragdoll, &RagdollLimbs)>,
    mut limbs: Query<&mut Limb>,
    mut joints: Query<&mut Joint>,
    (frames, shown): (Frames, Query<&ShownBone>),
    mut faults: PhysicsFaults,
) {
    for (root, ragdoll, entities) in &ragdolls {
        let checked = within("ragdoll strength", ragdoll.strength, 0.0..=1e4);
        let strength = faults.check::<Ragdoll, _>(root, checked).map_or(0.0, |()| ragdoll.strength);
        for &entity in entities.iter() {
            let Ok(mut joint) = joints.get_mut(entity) else { continue };
            let Ok([mut limb, above]) = limbs.get_many_mut([entity, joint.body1]) else { continue };
            let left = shown.get(limb.bone).ok();
            note_animation(&mut limb, &frames, left);
            let target = match strength > 0.0 {
                true => {
                    // Bones between the two have no limb, and stay as they are animated.
                    let between =
                        frames.ancestors(limb.bone).take_while(|&bone| bone != above.bone);
                    let turn = between
                        .fold(limb.animated, |turn, bone| frames.local(bone).rotation * turn);
                    (limb.rest.conjugate() * turn).unit()
                }
                false => Quat::IDENTITY,
            };
            let driven = limb.driven(joint.clone(), target, strength);
            joint.set_if_neq(driven);
        }
    }
}

pub(super) fn write_bones(
    ragdolls: Query<&RagdollLimbs, With<Ragdoll>>,
    mut limbs: Query<&mut Limb>,
    mut frames: Frames,
    mut shown: Query<&mut ShownBone>,
    mut commands: Commands,
) {
    for &entity in ragdolls.iter().flat_map(|limbs| limbs.iter()) {
        let Ok(mut limb) = limbs.get_mut(entity) else { continue };
        let left = shown.get_mut(limb.bone).ok();
        note_animation(&mut limb, &frames, left.as_deref());
        let Transform { translation, rotation, .. } = frames.local(entity);
        frames.place(limb.bone, translation, rotation);
        let now = ShownBone(frames.local(limb.bone).rotation);
        match left {
            Some(mut left) => *left = now,
            None => _ = commands.entity(limb.bone).try_insert(now),
        }
    }
}

/// A bone that is not as the ragdoll left it was turned by the game.
fn note_animation(limb: &mut Mut<Limb>, frames: &Frames, left: Option<&ShownBone>) {
    let Some(Transform { rotation, .. }) = frames.try_local(limb.bone) else { return };
    if left.is_none_or(|left| left.0 != rotation) && rotation.is_finite() {
        limb.animated = rotation;
    }
}

impl Limb {
    /// `joint` with the motor that turns it to `target`.
    fn driven(&self, joint: Joint, target: Quat, strength: f32) -> Joint {
        let motor = if strength > 0.0 {
            // A critically damped spring: k = Iω² and c = 2Iω.
            let rate = FULL_RATE * strength.sqrt();
            let (stiffness, damping) = (self.inertia * rate * rate, 2.0 * self.inertia * rate);
            AngularMotor::new(MotorModel::ForceBased { stiffness, damping })
        } else {
            AngularMotor::new(MotorModel::Velocity).with_max_torque(LIMP_FRICTION * self.inertia)
        };
        match self.joint {
            BoneJoint::Ball { .. } => joint.with_orientation_motor(target, motor),
            BoneJoint::Hinge { axis, .. } => {
                let sine = target.xyz().dot(axis.normalize()) * target.w.signum();
                joint.with_motor(motor.with_target_position(2.0 * ops::atan2(sine, target.w.abs())))
            }
        }
    }
}
