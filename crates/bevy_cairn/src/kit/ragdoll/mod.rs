//! Ragdolls: a dynamic body, or *limb*, for each bone of a skeleton. This file has the components,
//! and the plugin that orders the systems. Before a step, `build` spawns the limbs and `pose` aims
//! their motors at the animation. In each frame, `pose` moves the bones to the limbs, or `blend`
//! returns them to the animation once the ragdoll is removed.

mod blend;
mod bone;
mod build;
mod pose;

use bevy::app::AnimationSystems;
use bevy::ecs::schedule::ScheduleLabel;
use bevy::prelude::*;
pub use blend::RagdollBlend;
pub use bone::{BoneJoint, RagdollBone};

use crate::prelude::*;

/// Makes [`Ragdoll`] work, in whichever schedule physics runs.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct RagdollPlugin;

impl RagdollPlugin {
    /// The same as the default. The plugin follows physics into any schedule, so the argument is
    /// not needed.
    #[deprecated = "use `default()`, which works in any schedule"]
    pub fn new(_: impl ScheduleLabel) -> Self {
        Self
    }
}

/// The systems that build and drive limbs. Grabs run after them, since a hand may hold a limb.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct RagdollSystems;

impl Plugin for RagdollPlugin {
    fn build(&self, app: &mut App) {
        let take_apart = || (blend::start, build::remove_unused_limbs).chain();
        let build = (build::find_lost_bones, build::build).chain();
        let before_step = (build, blend::advance, take_apart(), build::follow_world, pose::drive)
            .chain()
            .in_set(RagdollSystems);
        // No step runs in a pause, so a ragdoll that is removed then is taken apart in `PreUpdate`.
        let is_paused =
            |time: Option<Res<Time<Virtual>>>| time.is_some_and(|it| it.effective_speed() == 0.0);
        let show = (blend::write_bones, pose::write_bones)
            .chain()
            .after(AnimationSystems)
            .after(PhysicsSystems::Last)
            .before(TransformSystems::Propagate);
        app.snapshot_component::<Ragdoll>()
            .snapshot_component::<RagdollLimbs>()
            .snapshot_component::<Limb>()
            .snapshot_component::<RagdollBlend>()
            .snapshot_component::<blend::RagdollRecovery>()
            .snapshot_component::<pose::WrittenRotation>()
            .snapshot_component::<pose::BoneTranslation>()
            .add_observer(blend::rebase)
            .add_systems(PrePhysicsSchedule, before_step)
            .add_systems(PreUpdate, take_apart().run_if(is_paused))
            .add_systems(PostUpdate, show);
    }

    fn finish(&self, app: &mut App) {
        crate::error::expect_physics::<Self>(app);
    }
}

/// Hands the named bones below this entity to physics, for as long as the component is there. Needs
/// [`RagdollPlugin`].
///
/// Each bone gets a [`Limb`]: a capsule, jointed to the limb of the nearest bone above it. Two
/// jointed limbs do not collide, nor do limbs that start in overlap. Limbs start with this entity's
/// [`CollisionLayers`], and with its [`LinearVelocity`] or that of the nearest ancestor with one.
///
/// Whatever else turns the bones, such as an `AnimationPlayer`, gives the target pose of the
/// ragdoll's joints. In each frame the bones are then moved to where their limbs are. When the
/// component is removed, the bones [blend](RagdollBlend) back to that animation.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// # fn go_limp(mut commands: Commands, skeleton: Entity) {
/// commands.entity(skeleton).insert(Ragdoll::new([
///     RagdollBone::new("Chest", 0.15),
///     RagdollBone::new("UpperArm", 0.05).with_ball(1.5, -0.8, 0.8),
///     RagdollBone::new("Forearm", 0.04).with_hinge(Vec3::X, 0.0, 2.4),
/// ]));
/// # }
/// ```
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[require(InSnapshots)]
#[non_exhaustive]
pub struct Ragdoll {
    /// The bones, in any order. A change of anything but their strength builds the limbs anew.
    pub bones: Vec<RagdollBone>,
    /// How stiffly the joints hold the animated pose. At 0, the default, the ragdoll is limp, and
    /// at 1 an outstretched arm sags by under a degree. Each bone has [a factor](RagdollBone::strength)
    /// on it. No joint holds the topmost bone, but a [`Grab`] can.
    pub strength: f32,
}

impl Ragdoll {
    /// Creates a limp ragdoll of these bones.
    pub fn new(bones: impl IntoIterator<Item = RagdollBone>) -> Self {
        Self { bones: bones.into_iter().collect(), strength: 0.0 }
    }

    /// Sets how stiffly the joints hold the animated pose.
    pub fn with_strength(self, strength: f32) -> Self {
        Self { strength, ..self }
    }
}

/// The limbs of this entity's [`Ragdoll`], once they are built. Each limb is listed after the limb
/// that it hangs from.
#[derive(Component, Clone, Debug, PartialEq, Deref, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component)]
pub struct RagdollLimbs {
    #[deref]
    #[entities]
    limbs: Vec<Entity>,
    /// The bones that the limbs were built from, by which a change is noticed.
    built_from: Vec<RagdollBone>,
}

/// The dynamic body that moves one bone of a [`Ragdoll`]. A limb has the bone's pose and `Name`,
/// and the [`Joint`] by which it hangs, but no parent entity. It is despawned with the ragdoll. If
/// the ragdoll has a [`PhysicsId`], the limb gets one too.
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component)]
pub struct Limb {
    /// The entity that has the [`Ragdoll`].
    #[entities]
    pub ragdoll: Entity,
    /// The bone's entity.
    #[entities]
    pub bone: Entity,
    /// The ends of the capsule's axis, in the limb's frame.
    pub ends: [Vec3; 2],
    /// The radius of the capsule, in metres.
    pub radius: f32,
    joint: BoneJoint,
    /// The limb's rotation at the joint's zero, in the frame of the parent limb.
    rest: Quat,
    /// The inertia of this limb and all that hangs from it, about the joint, in kg·m².
    inertia: f32,
    /// The rotation of the bone's `Transform` as the game last set it, which the joint's motor aims
    /// at.
    animated: Quat,
}
