//! Poses and velocities that the game changed.

use bevy::prelude::*;
use cairn_physics::{BodyId, Pose, Velocity};

use super::Bridge;
use super::edits::{By, Edits, for_each_edited};
use super::hierarchy::Hierarchy;
use crate::prelude::*;

/// A body's place in the engine, and its components as physics last saw or wrote them, against which
/// the game's edits are found.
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
    /// Absent while the body is set aside.
    pub id: Option<BodyId>,
    pub(super) position: Position,
    pub(super) rotation: Rotation,
    linear: Vec3,
    angular: Vec3,
    pub transform: Option<Transform>,
    /// Digests of where its parent lay when `transform` was noted, and of its constant loads.
    pub(super) outer: u64,
    pub(super) constants: u64,
    /// The scale that it had when the game last placed it. Inside an uneven scale the ECS would shear it as it turns.
    pub(super) stretch: Mat3,
    pub(super) asleep: bool,
    /// Whether its `Transform` has yet to follow its pose.
    pub(super) ahead: bool,
    /// Whether it is on its way to where the game put its `Transform`.
    pub(super) gliding: bool,
    pub(super) custom_integration: bool,
}

impl Default for BodyLink {
    fn default() -> Self {
        let (position, rotation) = (Position::PLACEHOLDER, Rotation::PLACEHOLDER);
        Self {
            id: None,
            position,
            rotation,
            linear: Vec3::ZERO,
            angular: Vec3::ZERO,
            outer: 0,
            constants: 0,
            transform: None,
            stretch: Mat3::ZERO,
            asleep: false,
            ahead: false,
            gliding: false,
            custom_integration: false,
        }
    }
}

impl BodyLink {
    #[inline]
    pub(super) fn has_seen(&self, transform: &Transform) -> bool {
        self.transform.as_ref() == Some(transform)
    }

    /// Has the pose taken from the hierarchy again.
    pub(super) fn forget_transform(&mut self) {
        self.transform = None;
    }

    /// What the engine has as its velocity, unless it glides.
    pub(super) fn own_velocity(&self) -> Velocity {
        if self.custom_integration {
            Velocity::ZERO
        } else {
            Velocity { linear: self.linear, angular: self.angular }
        }
    }

    pub(super) fn note_velocity(&mut self, velocity: Velocity) {
        (self.linear, self.angular) = (velocity.linear, velocity.angular);
    }

    pub(super) fn pose(&self) -> Pose {
        Pose::new(self.position.0, self.rotation.0)
    }
}

/// Equality under which a NaN that is still there is no change.
fn same<const N: usize>(a: impl Into<[f32; N]>, b: impl Into<[f32; N]>) -> bool {
    a.into().map(f32::to_bits) == b.into().map(f32::to_bits)
}

type Motion = (
    Ref<'static, Transform>,
    Ref<'static, Position>,
    Ref<'static, Rotation>,
    Ref<'static, LinearVelocity>,
    Ref<'static, AngularVelocity>,
);

type Row = (
    Entity,
    &'static mut BodyLink,
    &'static Transform,
    (&'static mut Position, &'static mut Rotation),
    (&'static LinearVelocity, &'static AngularVelocity),
);

/// Where the game changed both, [`Position`] and [`Rotation`] win over the `Transform`.
pub(crate) fn track_motion(
    mut bridge: Bridge,
    mut queries: ParamSet<(
        Query<(Entity, Motion), With<RigidBody>>,
        Query<(Entity, Ref<BodyLink>), With<RigidBody>>,
        Query<Row>,
    )>,
    (mut edits, mut edited): (Edits, Local<Vec<Entity>>),
    hierarchy: Hierarchy,
    time: If<Res<Time<Physics>>>,
) {
    for_each_edited!(edits, queries.p0(), By::TheGame, |entity| edited.push(entity));
    for_each_edited!(edits, queries.p1(), By::Anyone, |entity| edited.push(entity));
    // The first run in a pause finds the moves that were made before it. Those wait for the next step, as they would
    // have without the pause. Later ones are teleports, so that queries see them.
    let was_paused = std::mem::replace(&mut bridge.registry.was_paused, time.is_paused());
    let edited_in_pause = was_paused && time.is_paused();
    let mut bodies = queries.p2();
    let mut rows = bodies.iter_many_mut(edited.drain(..));
    while let Some(row) = rows.fetch_next() {
        let (entity, mut link, transform, (mut position, mut rotation), (linear, angular)) = row;
        let link = link.bypass_change_detection();
        let unset = [*position == Position::PLACEHOLDER, *rotation == Rotation::PLACEHOLDER];
        if unset != [false; 2] {
            link.forget_transform();
        }
        let placed = !unset[0] && !same(position.0, link.position.0);
        let turned = !unset[1] && !same(rotation.0, link.rotation.0);
        if placed || turned {
            bridge.registry.moved.push(entity);
        }
        let velocity = Velocity { linear: linear.0, angular: angular.0 };
        let pushed = !same(linear.0, link.linear) || !same(angular.0, link.angular);
        let dragged = edited_in_pause && !link.has_seen(transform);
        let may_glide = !(placed || turned || unset != [false; 2] || dragged)
            && (velocity == Velocity::ZERO || link.custom_integration);
        let interrupted = link.gliding && !may_glide;
        if interrupted {
            link.gliding = false;
            link.forget_transform();
        }

        let mut edited = interrupted;
        if !link.has_seen(transform) {
            let (old, world) = (link.transform.replace(*transform), hierarchy.in_world(entity));
            link.outer = hierarchy.outer(entity);
            if let Some(glide) = bridge.registry.glides.get_mut(&entity).filter(|_| may_glide) {
                glide.head_for(world.pose);
                link.gliding = true;
            } else {
                if !placed && !old.is_some_and(|old| same(old.translation, transform.translation)) {
                    position.0 = world.pose.position.into();
                }
                if !turned && !old.is_some_and(|old| same(old.rotation, transform.rotation)) {
                    rotation.0 = world.pose.rotation;
                }
            }
            if std::mem::replace(&mut link.stretch, world.stretch) != world.stretch {
                bridge.registry.dirty_trees.insert(entity);
                edited = true;
            }
        }

        let teleported = !same(position.0, link.position.0) || !same(rotation.0, link.rotation.0);
        if !(teleported || pushed || edited) {
            continue;
        }
        (link.position, link.rotation) = (*position, *rotation);
        link.note_velocity(velocity);
        // The link of an entity that was hidden from queries may be out of date.
        let Some(id) = link.id.filter(|&id| bridge.registry.body(entity) == Some(id)) else {
            bridge.registry.dirty.insert(entity);
            continue;
        };
        let mut result = Ok(());
        if teleported {
            bridge.registry.teleported.push(entity);
            result = bridge.engine.set_pose(id, link.pose());
        }
        if !link.gliding {
            result = result.and_then(|()| bridge.engine.set_velocity(id, link.own_velocity()));
        }
        if let Err(cause) = result {
            bridge.set_aside(entity, link, cause);
        }
    }
}
