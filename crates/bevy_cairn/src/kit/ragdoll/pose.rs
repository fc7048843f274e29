//! Connects a ragdoll's *limbs*, its dynamic bodies, to the bones of its skeleton. Before a step
//! the animated pose is written to the joints' motors, and a bad strength is reported as a fault.
//! In each frame the limbs' poses are written to the bones' `Transform`s.
//!
//! The game animates the same `Transform`s. So each write is recorded on the bone, in
//! [`WrittenPoses`], and any other rotation that is found there is kept in `Limb::animated`.

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::Norm;

use super::bone::STRENGTH;
use crate::kit::check::within;
use crate::kit::transforms::WorldTransforms;
use crate::prelude::*;

/// The angular frequency of the spring of a joint at strength one, in rad/s.
const FULL_STRENGTH_FREQUENCY: f32 = 50.0;

/// The friction torque of a limp joint divided by the inertia that hangs from the joint, in rad/s².
/// This is a tenth of the angular acceleration that gravity gives a level arm, and brings a heap to
/// rest.
const LIMP_FRICTION: f32 = 2.5;

/// The rotation that the ragdoll last wrote to a bone. Snapshots store this type under its
/// `type_path` and `type_name`, so those must not change.
#[derive(Component, Clone, Reflect)]
#[component(clone_behavior = Ignore)]
#[require(InSnapshots)]
#[type_path = "bevy_cairn::kit::ragdoll::pose"]
#[type_name = "ShownBone"]
pub(super) struct WrittenRotation(Quat);

/// The translation that the game last gave a bone, and the one that the ragdoll last wrote to it.
#[derive(Component, Clone, Reflect)]
#[component(clone_behavior = Ignore)]
pub(super) struct BoneTranslation {
    animated: Vec3,
    written: Vec3,
}

/// What the ragdoll last wrote to each bone. Any other value in a bone's `Transform` is animation.
#[derive(SystemParam)]
pub(super) struct WrittenPoses<'w, 's> {
    rotations: Query<'w, 's, &'static mut WrittenRotation>,
    translations: Query<'w, 's, &'static mut BoneTranslation>,
}

impl WrittenPoses<'_, '_> {
    /// The rotation of `found`, a bone's `Transform`, if the game has set it.
    pub fn animated_rotation(&self, bone: Entity, found: Transform) -> Option<Quat> {
        let is_written = self.rotations.get(bone).is_ok_and(|it| it.0 == found.rotation);
        (!is_written && found.rotation.is_finite()).then_some(found.rotation)
    }

    /// The translation that the game last gave a bone, whose `Transform` is `found`.
    pub fn animated_translation(&self, bone: Entity, found: Transform) -> Vec3 {
        let last = self.translations.get(bone).ok().filter(|it| it.written == found.translation);
        last.map_or(found.translation, |it| it.animated)
    }

    /// Notes that `written` has replaced a bone's `Transform`, whose translation was `animated`.
    pub fn record(
        &mut self,
        bone: Entity,
        written: Transform,
        animated: Vec3,
        commands: &mut Commands,
    ) {
        let new = (
            WrittenRotation(written.rotation),
            BoneTranslation { animated, written: written.translation },
        );
        match (self.rotations.get_mut(bone), self.translations.get_mut(bone)) {
            (Ok(mut rotation), Ok(mut translation)) => (*rotation, *translation) = new,
            _ => _ = commands.entity(bone).try_insert(new),
        }
    }
}

/// Sets each joint's motor to turn its limb to the animated pose, or to brake it if the joint is
/// limp.
pub(super) fn drive(
    ragdolls: Query<(Entity, &Ragdoll, &RagdollLimbs)>,
    (mut limbs, names): (Query<&mut Limb>, Query<&Name>),
    mut joints: Query<&mut Joint>,
    (transforms, written): (WorldTransforms, WrittenPoses),
    (worlds, mut faults): (SubWorlds, PhysicsFaults),
) {
    for (root, ragdoll, entities) in ragdolls.iter().filter(|it| !worlds.is_frozen(it.0)) {
        let checked = within("ragdoll strength", ragdoll.strength, STRENGTH);
        let overall = if checked.is_ok() { ragdoll.strength } else { 0.0 };
        let check_bones =
            |()| ragdoll.bones.iter().try_for_each(|it| it.checked_strength().map(drop));
        faults.check::<Ragdoll, _>(root, checked.and_then(check_bones));
        for &entity in entities.iter() {
            let Ok(mut joint) = joints.get_mut(entity) else { continue };
            let Ok([mut limb, parent]) = limbs.get_many_mut([entity, joint.body1]) else {
                continue;
            };
            read_animation(&mut limb, &transforms, &written);
            let name = names.get(entity).ok().filter(|_| overall > 0.0);
            let bone = name.and_then(|name| ragdoll.bones.iter().find(|it| it.name == **name));
            let strength = overall * bone.map_or(1.0, |it| it.checked_strength().unwrap_or(0.0));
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

/// Puts each bone where its limb is. The limbs of a removed ragdoll last until the next step, and
/// hold the bones until their blend starts there.
pub(super) fn write_bones(
    ragdolls: Query<(&RagdollLimbs, Has<Ragdoll>, Option<&RagdollBlend>)>,
    mut limbs: Query<&mut Limb>,
    (mut transforms, mut written): (WorldTransforms, WrittenPoses),
    mut commands: Commands,
) {
    let shown = ragdolls
        .iter()
        .filter(|&(_, exists, blend)| exists || RagdollBlend::duration_of(blend) > 0.0);
    for &entity in shown.flat_map(|(limbs, ..)| limbs.iter()) {
        let Ok(mut limb) = limbs.get_mut(entity) else { continue };
        read_animation(&mut limb, &transforms, &written);
        let animated = written.animated_translation(limb.bone, transforms.local(limb.bone));
        let Transform { translation, rotation, .. } = transforms.local(entity);
        transforms.place(limb.bone, translation, rotation);
        written.record(limb.bone, transforms.local(limb.bone), animated, &mut commands);
    }
}

/// Takes a bone's rotation as the animated one, unless it is the one that the ragdoll last wrote.
fn read_animation(limb: &mut Mut<Limb>, transforms: &WorldTransforms, written: &WrittenPoses) {
    let found = transforms.try_local(limb.bone);
    if let Some(rotation) = found.and_then(|found| written.animated_rotation(limb.bone, found)) {
        limb.animated = rotation;
    }
}

impl Limb {
    /// `joint` with the motor that turns it to `target`, a rotation from its rest pose. At a
    /// `strength` of zero the motor is only friction.
    fn driven(&self, joint: Joint, target: Quat, strength: f32) -> Joint {
        let motor = if strength > 0.0 {
            // A critically damped spring of angular frequency ω on the inertia I: k = Iω² and c =
            // 2Iω.
            let rate = FULL_STRENGTH_FREQUENCY * strength.sqrt();
            let (stiffness, damping) = (self.inertia * rate * rate, 2.0 * self.inertia * rate);
            AngularMotor::new(MotorModel::ForceBased { stiffness, damping })
        } else {
            AngularMotor::new(MotorModel::Velocity).with_max_torque(LIMP_FRICTION * self.inertia)
        };
        match self.joint {
            BoneJoint::Ball { .. } => joint.with_orientation_motor(target, motor),
            BoneJoint::Hinge { axis, .. } => {
                // The hinge's angle is the twist of `target` about its axis.
                let sine = target.xyz().dot(axis.normalize()) * target.w.signum();
                joint.with_motor(motor.with_target_position(2.0 * ops::atan2(sine, target.w.abs())))
            }
        }
    }
}
