//! The private component that ties a body's entity to the engine. It is read and written by `sync`,
//! the systems that copy between the ECS and the engine. Two hooks here also write `Position` and
//! `Rotation`: one when a body is added, and one when it is cloned.

use bevy::ecs::entity::{ComponentCloneCtx, SourceComponent};
use bevy::ecs::lifecycle::HookContext;
use bevy::ecs::world::DeferredWorld;
use bevy::prelude::*;
use cairn_physics::{BodyId, Pose, Velocity};

use super::{Position, Rotation};
use crate::registry::Mark;
use crate::worlds::Worlds;

/// A body's id in the engine, and its components as physics last read or wrote them. A component
/// that differs from its copy here was edited by the game.
///
/// Snapshots store this type and its fields by name.
#[derive(Component, Clone, Reflect)]
#[component(clone_behavior = Ignore)]
#[reflect(opaque, Clone)]
#[cfg_attr(
    feature = "serialize",
    derive(serde::Serialize, serde::Deserialize),
    serde(default),
    reflect(Serialize, Deserialize)
)]
pub(crate) struct BodyLink {
    /// The body in the engine. There is none while it is rejected for bad input.
    pub id: Option<BodyId>,
    /// The copy of `Position`.
    pub position: Position,
    /// The copy of `Rotation`.
    pub rotation: Rotation,
    /// The copy of `LinearVelocity`.
    pub linear: Vec3,
    /// The copy of `AngularVelocity`.
    pub angular: Vec3,
    /// The copy of `Transform`. If it is `None`, the next sync takes the pose from the hierarchy.
    pub transform: Option<Transform>,
    /// A hash of the parent's world transform when `transform` was copied, which shows whether the
    /// parent has moved since. It is zero without a parent.
    #[cfg_attr(feature = "serialize", serde(rename = "outer"))]
    pub parent_digest: u64,
    /// A hash of the body's constant forces and accelerations, since a change of them wakes it.
    #[cfg_attr(feature = "serialize", serde(rename = "constants"))]
    pub constant_loads_digest: u64,
    /// The body's scale, mirror and shear in the world when the game last placed the body, or zero
    /// before the first sync. This is stored because, under a parent with uneven scale, the ECS
    /// would shear the body as physics turns it.
    pub stretch: Mat3,
    /// Whether the entity had `Sleeping`.
    pub asleep: bool,
    /// Whether the `Transform` has yet to be written from `position` and `rotation`.
    #[cfg_attr(feature = "serialize", serde(rename = "ahead"))]
    pub transform_is_stale: bool,
    /// Whether this is a kinematic body that is moving to where the game put its `Transform`.
    #[cfg_attr(feature = "serialize", serde(rename = "gliding"))]
    pub follows_target: bool,
    /// Whether this is a kinematic body with `CustomPositionIntegration`, which its velocity
    /// components do not move.
    pub custom_integration: bool,
}

impl Default for BodyLink {
    fn default() -> Self {
        Self {
            id: None,
            position: Position::PLACEHOLDER,
            rotation: Rotation::PLACEHOLDER,
            linear: Vec3::ZERO,
            angular: Vec3::ZERO,
            transform: None,
            parent_digest: 0,
            constant_loads_digest: 0,
            stretch: Mat3::ZERO,
            asleep: false,
            transform_is_stale: false,
            follows_target: false,
            custom_integration: false,
        }
    }
}

impl BodyLink {
    /// Whether `transform` is the one that physics last read or wrote.
    #[inline]
    pub fn has_seen(&self, transform: &Transform) -> bool {
        self.transform.as_ref() == Some(transform)
    }

    /// Makes the next sync take the body's pose from the hierarchy again.
    pub fn forget_transform(&mut self) {
        self.transform = None;
    }

    /// The velocity that the body is to have in the engine while `follows_target` is false.
    pub fn own_velocity(&self) -> Velocity {
        if self.custom_integration {
            Velocity::ZERO
        } else {
            Velocity { linear: self.linear, angular: self.angular }
        }
    }

    /// Updates the copies of the two velocity components.
    pub fn note_velocity(&mut self, velocity: Velocity) {
        (self.linear, self.angular) = (velocity.linear, velocity.angular);
    }

    pub fn pose(&self) -> Pose {
        Pose::new(self.position.0, self.rotation.0)
    }

    /// Runs when `RigidBody` is added. It marks the entity and its descendants as dirty, and copies
    /// the `Transform` into an unset `Position` and `Rotation`, so that they can be read before
    /// physics first runs. It does nothing in a world without physics, such as that of a scene, where
    /// the copy would later be mistaken for a pose that the game gave.
    pub(super) fn on_add(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
        let Some(mut worlds) = world.get_resource_mut::<Worlds>() else { return };
        worlds.marks.extend([(entity, Mark::Dirty), (entity, Mark::DirtySubtree)]);
        // One call of `get_components_mut` would spend longer on checking its access than this takes.
        let mut entity = world.entity_mut(entity);
        let Some(&Transform { translation, rotation, .. }) = entity.get() else { return };
        let unset = entity.get_mut::<Position>().filter(|it| **it == Position::PLACEHOLDER);
        let position = unset.map(|mut it| it.0 = translation).map(|()| Position(translation));
        let unset = entity.get_mut::<Rotation>().filter(|it| **it == Rotation::PLACEHOLDER);
        let rotation = unset.map(|mut it| it.0 = rotation).map(|()| Rotation(rotation));
        if let Some(mut link) = entity.get_mut::<Self>() {
            link.position = position.unwrap_or(link.position);
            link.rotation = rotation.unwrap_or(link.rotation);
            link.transform = None;
        }
    }

    /// The clone behaviour of [`Position`]. It also gives the clone a link with the original's
    /// pose, so that what physics wrote to the original is not mistaken for the game's edit of the
    /// clone.
    pub(super) fn clone_position(source: &SourceComponent, context: &mut ComponentCloneCtx) {
        source.read::<Position>().into_iter().for_each(|&it| context.write_target_component(it));
        let (original, clone) = (context.source(), context.target());
        // This runs before the clone gets its components.
        context.queue_deferred(move |world, _| {
            if let Some(&Self { position, rotation, asleep, .. }) = world.get(original) {
                world.entity_mut(clone).insert(Self { position, rotation, asleep, ..default() });
            }
        });
    }
}
