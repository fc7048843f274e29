//! Blends a skeleton's bones from where a removed ragdoll lay back to their animation. A *limb* is
//! the dynamic body that moved a bone, and a bone's *animated* pose is the one that the game last
//! gave it.
//!
//! Before a step, [`start`] copies the limbs' last poses into a `RagdollRecovery` on the root.
//! [`advance`] ages that, and reports a bad `RagdollBlend` as a fault. If the ragdoll comes back in
//! mid-blend, it also writes `Limb::animated`. In each frame, [`write_bones`] writes the bones'
//! `Transform`s. It records them in `WrittenPoses`, which holds what the ragdoll last wrote to each
//! bone, so that any other value is known to be animation.

use std::time::Duration;

use bevy::ecs::entity::MapEntities;
use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use cairn_physics::Norm;

use super::pose::WrittenPoses;
use crate::kit::check::{AMOUNT, within};
use crate::kit::poses::blend;
use crate::kit::transforms::WorldTransforms;
use crate::prelude::*;

/// Sets how the bones return to their animation when this entity's [`Ragdoll`] is removed. Without
/// this component they take the default time.
///
/// The blend starts from the limbs' last poses in the world, which keep their velocity, even if the
/// entity is moved meanwhile.
/// A bone that nothing animates returns to the pose that the game last gave it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[non_exhaustive]
pub struct RagdollBlend {
    /// The length of the blend in seconds, by default 0.3. At zero there is none, and the bones
    /// stay as they lie until something else moves them.
    pub duration: f32,
}

impl RagdollBlend {
    /// Creates a blend of this many seconds.
    pub const fn new(duration: f32) -> Self {
        Self { duration }
    }

    /// The duration that applies to a ragdoll with this component, or with none. An invalid one
    /// counts as zero.
    pub(super) fn duration_of(blend: Option<&Self>) -> f32 {
        let Self { duration } = blend.copied().unwrap_or_default();
        if AMOUNT.contains(&duration) { duration } else { 0.0 }
    }
}

impl Default for RagdollBlend {
    fn default() -> Self {
        Self::new(0.3)
    }
}

/// A blend that is under way.
#[derive(Component, Clone, Reflect)]
#[component(clone_behavior = Ignore)]
pub(super) struct RagdollRecovery {
    /// The bones, each after its ancestors.
    #[entities]
    bones: Vec<BlendedBone>,
    /// The time since the blend began and its whole length, in seconds.
    elapsed: f32,
    duration: f32,
    /// The elapsed time of the clock that last advanced the blend. If it matches `Time<Fixed>`, the
    /// blend runs in the fixed loop.
    advanced_at: Option<Duration>,
}

#[derive(Clone, MapEntities, Reflect)]
struct BlendedBone {
    #[entities]
    bone: Entity,
    /// The nearest blended bone above this one.
    #[entities]
    parent: Option<Entity>,
    /// The pose in which the limb lay: relative to the limb of `parent`, so that bones keep their
    /// lengths, or else in the world.
    start: Isometry3d,
    /// The velocity in m/s at which `start` moves on, so that a ragdoll on a vehicle is not left
    /// behind. It is zero with a `parent`.
    velocity: Vec3,
    /// The rotation of the bone's `Transform` as the game last set it.
    animated: Quat,
}

impl BlendedBone {
    fn move_on(&mut self, seconds: f32) {
        self.start.translation += Vec3A::from(self.velocity) * seconds;
    }
}

/// Starts a blend for each ragdoll that was removed. It must run before the limbs are despawned.
pub(super) fn start(
    former: Query<(Entity, &RagdollLimbs, Option<&RagdollBlend>), Without<Ragdoll>>,
    (limbs, transforms): (Query<(Entity, &Limb)>, WorldTransforms),
    (velocities, time): (Query<&LinearVelocity>, Res<Time>),
    (worlds, mut commands): (SubWorlds, Commands),
) {
    for (root, entities, settings) in former.iter().filter(|it| !worlds.is_frozen(it.0)) {
        let own = || limbs.iter_many(entities.iter()).filter(|(_, limb)| limb.ragdoll == root);
        let pose = |limb: Entity| transforms.local(limb).to_isometry();
        let blended = |(entity, limb): (Entity, &Limb)| {
            let limb_of = |bone| own().find(|(_, limb)| limb.bone == bone);
            let above = transforms.ancestors(limb.bone).find_map(limb_of);
            let velocity = velocities.get(entity).ok().filter(|_| above.is_none());
            let mut bone = BlendedBone {
                velocity: velocity.map_or(Vec3::ZERO, |velocity| velocity.0),
                bone: limb.bone,
                parent: above.map(|(_, limb)| limb.bone),
                start: above
                    .map_or(pose(entity), |(above, _)| pose(above).inverse_mul(pose(entity))),
                animated: limb.animated,
            };
            // `advance` has already run for the coming step.
            bone.move_on(time.delta_secs());
            bone
        };
        let duration = RagdollBlend::duration_of(settings);
        if duration > 0.0 {
            let bones = own().map(blended).collect();
            commands.entity(root).try_insert(RagdollRecovery {
                bones,
                elapsed: 0.0,
                duration,
                advanced_at: None,
            });
        }
    }
}

/// Reports invalid durations, advances each blend by a step, and ends those whose bones have limbs
/// again.
pub(super) fn advance(
    mut recoveries: Query<(Entity, &mut RagdollRecovery, Option<&RagdollLimbs>)>,
    (settings, mut limbs): (Query<(Entity, &RagdollBlend)>, Query<&mut Limb>),
    (time, worlds, mut faults): (Res<Time>, SubWorlds, PhysicsFaults),
    mut commands: Commands,
) {
    for (root, blend) in &settings {
        faults.check::<RagdollBlend, _>(root, within("blend duration", blend.duration, AMOUNT));
    }
    for (root, mut recovery, entities) in recoveries.iter_mut().filter(|it| !worlds.is_frozen(it.0))
    {
        recovery.elapsed += time.delta_secs();
        recovery.bones.iter_mut().for_each(|bone| bone.move_on(time.delta_secs()));
        recovery.advanced_at = Some(time.elapsed());
        let Some(entities) = entities else { continue };
        // The new limbs took the blended pose for the animated one, so they are given the true one.
        let mut limbs = limbs.iter_many_mut(entities.iter());
        while let Some(mut limb) = limbs.fetch_next() {
            let blended = recovery.bones.iter().find(|it| it.bone == limb.bone);
            limb.animated = blended.map_or(limb.animated, |it| it.animated);
        }
        commands.entity(root).try_remove::<RagdollRecovery>();
    }
}

/// When the floating origin moves, restates the poses in the world that blends start from.
pub(super) fn rebase(
    moved: On<OriginMoved>,
    mut recoveries: Query<&mut RagdollRecovery, Allow<Disabled>>,
) {
    for mut recovery in &mut recoveries {
        for bone in recovery.bones.iter_mut().filter(|bone| bone.parent.is_none()) {
            bone.start.translation = moved.rebase(bone.start.translation.into()).into();
        }
    }
}

/// Puts each bone between its start and its animated pose, and ends the blends that are complete.
pub(super) fn write_bones(
    mut recoveries: Query<(Entity, &mut RagdollRecovery)>,
    (mut transforms, mut written): (WorldTransforms, WrittenPoses),
    fixed: Option<Res<Time<Fixed>>>,
    mut commands: Commands,
) {
    for (root, mut recovery) in &mut recoveries {
        // Frames between two steps of the fixed loop go on with the blend.
        let fixed = fixed.as_ref().filter(|it| Some(it.elapsed()) == recovery.advanced_at);
        let overstep = fixed.map_or(0.0, |it| it.overstep().as_secs_f32());
        let progress = ((recovery.elapsed + overstep) / recovery.duration).min(1.0);
        // Smoothstep, so that the blend starts and ends gently.
        let share = progress * progress * (3.0 - 2.0 * progress);
        for BlendedBone { bone, parent, start, animated, .. } in &mut recovery.bones {
            let Some(found) = transforms.try_local(*bone) else { continue };
            *animated = written.animated_rotation(*bone, found).unwrap_or(*animated);
            let translation = written.animated_translation(*bone, found);

            let pose_of = |it: Transform| Isometry3d::new(it.translation, it.rotation.unit());
            let outer = transforms.ancestors(*bone).next().map(|it| transforms.in_world(it));
            let local = Transform { translation, rotation: *animated, ..found };
            let to = pose_of(outer.unwrap_or_default() * local);
            let from = parent.map_or(*start, |it| pose_of(transforms.in_world(it)) * *start);
            let pose = blend(from, to, share);
            transforms.place(*bone, pose.translation.into(), pose.rotation);
            written.record(*bone, transforms.local(*bone), translation, &mut commands);
        }
        if progress >= 1.0 {
            commands.entity(root).try_remove::<RagdollRecovery>();
        }
    }
}
