//! Transforms the world-space data of a scene that has just been spawned by the pose of the scene's
//! root. It writes the `Position`, `Rotation`, `BodyLink` and `Joint` of the scene's entities.
//!
//! A `BodyLink` holds physics' copies of a body's `Position`, `Rotation` and `Sleeping`. A
//! component that differs from its copy counts as set by the game.

use bevy::prelude::*;

use super::hierarchy::{Hierarchy, Placement};
use crate::body::{BodyLink, Position, Rotation, Sleeping};
use crate::joint::Joint;

/// In a scene, poses and joint anchors that are given "in the world" count from the scene's root.
/// This transforms them into the real world.
pub(crate) fn place_scene_instance(
    ready: On<bevy::world_serialization::WorldInstanceReady>,
    spawner: Res<WorldInstanceSpawner>,
    mut bodies: Query<(&mut BodyLink, &mut Position, &mut Rotation, Has<Sleeping>)>,
    mut joints: Query<&mut Joint>,
    hierarchy: Hierarchy,
) {
    /// The tolerance within which a pose counts as equal to that of the `Transform`. Such a pose
    /// was derived from the `Transform` by physics, and not given by the game, so the link's copy
    /// is set to it. The tolerance is in metres for each metre from the origin, and also bounds
    /// each component of a quaternion.
    const ROUNDING: f32 = 1e-5;

    let root = hierarchy.in_world(ready.entity);
    let is_moved = root != Placement::IDENTITY;
    // `stretch` is the root's scale, mirror and shear.
    let place = |point: Vec3| root.pose.transform_point((root.stretch * point).into()).to_vec3();
    for entity in spawner.iter_instance_entities(ready.instance_id) {
        if let Ok(mut joint) = joints.get_mut(entity) {
            joint.transform_world_parts(place, root.pose.rotation);
        }
        let Ok((mut link, mut position, mut rotation, sleeps)) = bodies.get_mut(entity) else {
            continue;
        };
        let own = hierarchy.pose_of(entity);
        // A value that is unset or equals its copy will be taken from the `Transform`, and is left
        // alone.
        if ![link.position, Position::PLACEHOLDER].contains(&position) {
            position.0 = place(position.0);
            if position.abs_diff_eq(own.position.into(), ROUNDING * (1.0 + position.length())) {
                link.position = *position;
            }
        }
        if ![link.rotation, Rotation::PLACEHOLDER].contains(&rotation) {
            rotation.0 = root.pose.rotation * rotation.0;
            if rotation.abs_diff_eq(own.rotation, ROUNDING) {
                link.rotation = *rotation;
            }
        }
        // A sleeping body that has been moved is woken, since what it rested on may not be there.
        // With `asleep` set, its `Sleeping` is not taken for a request to put it to sleep.
        link.asleep |= sleeps && is_moved;
    }
}
