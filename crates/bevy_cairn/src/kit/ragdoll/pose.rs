//! Connects a ragdoll to its skeleton. Before a step the animated pose is written to the joints'
//! motors, and in each frame the limbs' poses are written to the bones' `Transform`s.

use bevy::prelude::*;
use cairn_physics::Norm;

use crate::kit::check::within;
use crate::kit::transforms::WorldTransforms;
use crate::prelude::*;

/// The angular frequency of the spring of a joint at strength one, in rad/s.
const FULL_STRENGTH_FREQUENCY: f32 = 50.0;

/// The friction torque of a limp joint divided by the inertia that hangs from the joint, in rad/s².
/// This is a tenth of the angular acceleration that gravity gives a level arm, and brings a heap to
/// rest.
const LIMP_FRICTION: f32 = 2.5;

/// The rotation that the ragdoll last wrote to a bone. Snapshots store this type under the name
/// that is given here.
#[derive(Component, Clone, Reflect)]
#[component(clone_behavior = Ignore)]
#[require(InSnapshots)]
#[type_path = "bevy_cairn::kit::ragdoll::pose"]
#[type_name = "ShownBone"]
pub(super) struct WrittenRotation(Quat);

/// Sets each joint's motor to turn its limb to the animated pose, or to brake it if the ragdoll is
/// limp.
pub(super) fn drive(
    ragdolls: Query<(Entity, &Ragdoll, &RagdollLimbs)>,
    mut limbs: Query<&mut Limb>,
    mut joints: Query<&mut Joint>,
    (transforms, written): (WorldTransforms, Query<&WrittenRotation>),
    mut faults: PhysicsFaults,
) {
    for (root, ragdoll, entities) in &ragdolls {
        let checked = within("ragdoll strength", ragdoll.strength, 0.0..=1e4);
        let strength = faults.check::<Ragdoll, _>(root, checked).map_or(0.0, |()| ragdoll.strength);
        for &entity in entities.iter() {
            let Ok(mut joint) = joints.get_mut(entity) else { continue };
            let Ok([mut limb, parent]) = limbs.get_many_mut([entity, joint.body1]) else {
                continue;
            };
            let last_written = written.get(limb.bone).ok();
            read_animation(&mut limb, &transforms, last_written);
            let target = match strength > 0.0 {
                true => {
                    // Any bones between this limb's bone and its parent's have no limb, and stay as
                    // they are animated.
                    let between =
                        transforms.ancestors(limb.bone).take_while(|&bone| bone != parent.bone);
                    let turn = between
                        .fold(limb.animated, |turn, bone| transforms.local(bone).rotation * turn);
                    (limb.rest.conjugate() * turn).unit()
                }
                false => Quat::IDENTITY,
            };
            let driven = limb.driven(joint.clone(), target, strength);
            joint.set_if_neq(driven);
        }
    }
}

/// Puts each bone where its limb is.
pub(super) fn write_bones(
    ragdolls: Query<&RagdollLimbs, With<Ragdoll>>,
    mut limbs: Query<&mut Limb>,
    mut transforms: WorldTransforms,
    mut written: Query<&mut WrittenRotation>,
    mut commands: Commands,
) {
    for &entity in ragdolls.iter().flat_map(|limbs| limbs.iter()) {
        let Ok(mut limb) = limbs.get_mut(entity) else { continue };
        let last_written = written.get_mut(limb.bone).ok();
        read_animation(&mut limb, &transforms, last_written.as_deref());
        let Transform { translation, rotation, .. } = transforms.local(entity);
        transforms.place(limb.bone, translation, rotation);
        let now = WrittenRotation(transforms.local(limb.bone).rotation);
        match last_written {
            Some(mut last_written) => *last_written = now,
            None => _ = commands.entity(limb.bone).try_insert(now),
        }
    }
}

/// Takes a bone's rotation as the animated one, unless it is the one that the ragdoll last wrote.
fn read_animation(
    limb: &mut Mut<Limb>,
    transforms: &WorldTransforms,
    last_written: Option<&WrittenRotation>,
) {
    let Some(Transform { rotation, .. }) = transforms.try_local(limb.bone) else { return };
    if last_written.is_none_or(|last_written| last_written.0 != rotation) && rotation.is_finite() {
        limb.animated = rotation;
    }
}

impl Limb {
    /// `joint` with the motor that turns it to `target`.
    fn driven(&self, joint: Joint, target: Quat, strength: f32) -> Joint {
        let motor = if strength > 0.0 {
            // A critically damped spring: k = Iω² and c = 2Iω.
            let rate = FULL_STRENGTH_FREQUENCY * strength.sqrt();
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
