//! The results of a step, on their way to the ECS. Only what moved is touched.

use bevy::ecs::entity::EntityHashSet;
use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use cairn_physics::{BodyKind, ColliderRef, Error, Velocity};

use super::hierarchy::{Parents, Placement, lineage};
use super::{BodyLink, Bridge, Registry};
use crate::engine::{Engine, entity};
use crate::prelude::*;

pub(crate) fn write_bodies(
    mut bridge: Bridge,
    mut bodies: Query<(
        &mut BodyLink,
        &mut Position,
        &mut Rotation,
        &mut LinearVelocity,
        &mut AngularVelocity,
    )>,
    mut commands: Commands,
) {
    for body in bridge.engine.moved_bodies().iter().filter_map(|&id| bridge.engine.body(id)) {
        let Some(entity) = entity(body.desc().user_data) else { continue };
        let Ok((mut link, mut position, mut rotation, mut linear, mut angular)) =
            bodies.get_mut(entity)
        else {
            continue;
        };
        let (link, pose) = (link.bypass_change_detection(), body.pose());
        (link.position, link.rotation) = (Position(pose.position.into()), Rotation(pose.rotation));
        (*position, *rotation) = (link.position, link.rotation);
        // A kinematic body without a velocity of its own has its `Transform` from the game.
        if body.desc().kind == BodyKind::Dynamic || link.own_velocity() != Velocity::ZERO {
            link.note_velocity(body.velocity());
            Velocity { linear: linear.0, angular: angular.0 } = body.velocity();
            bridge.registry.moved.push(entity);
        }
        match (std::mem::replace(&mut link.asleep, body.is_asleep()), link.asleep) {
            (false, true) => drop(commands.entity(entity).try_insert(Sleeping)),
            (true, false) => drop(commands.entity(entity).try_remove::<Sleeping>()),
            _ => {}
        }
    }

    let runaway = |&id| entity(bridge.engine.body(id)?.desc().user_data);
    for entity in bridge.engine.runaway_bodies().iter().filter_map(runaway).collect::<Vec<_>>() {
        if let Ok((mut link, ..)) = bodies.get_mut(entity) {
            let cause =
                Error::invalid("the next pose", "out of range", "within the engine's limits");
            bridge.set_aside(entity, link.bypass_change_detection(), cause);
        }
    }
}

pub(super) fn write_aabb(bounds: &mut Query<&mut ColliderAabb>, collider: ColliderRef) {
    if let Some(mut aabb) =
        entity(collider.desc().user_data).and_then(|entity| bounds.get_mut(entity).ok())
    {
        let [min, max] = collider.desc().shape.bounds(collider.pose());
        aabb.set_if_neq(ColliderAabb { min, max });
    }
}

pub(crate) fn write_bounds(
    engine: Res<Engine>,
    mut registry: ResMut<Registry>,
    mut bounds: Query<&mut ColliderAabb>,
) {
    let teleported = registry.teleported.iter().filter_map(|&entity| registry.body(entity));
    let bodies =
        engine.moved_bodies().iter().copied().chain(teleported).filter_map(|id| engine.body(id));
    bodies.flat_map(|body| body.colliders()).for_each(|collider| write_aabb(&mut bounds, collider));
    registry.teleported.clear();
}

pub(crate) fn write_joints(
    engine: Res<Engine>,
    registry: Res<Registry>,
    mut joints: Query<(Entity, AnyOf<(&mut JointForces, &mut JointPosition)>)>,
    mut breaks: MessageWriter<JointBroken>,
    mut commands: Commands,
) {
    for entity in engine.broken_joints().iter().filter_map(|&(_, data)| entity(data)) {
        commands.entity(entity).try_insert(JointDisabled);
        breaks.write(JointBroken { entity });
        commands.trigger(JointBroken { entity });
    }
    for (entity, (forces, position)) in &mut joints {
        let state = registry.joints.get(&entity).and_then(|&(id, _)| engine.joint_state(id));
        if let Some(mut forces) = forces {
            forces.set_if_neq(state.map_or(default(), |state| JointForces {
                force: state.force,
                torque: state.torque,
            }));
        }
        if let Some((mut position, state)) = position.zip(state) {
            position.set_if_neq(JointPosition {
                angle: state.angle,
                offset: state.offset.x,
                distance: state.offset.length(),
            });
        }
    }
}

pub(crate) fn write_transforms(
    mut registry: ResMut<Registry>,
    mut bodies: Query<(&mut BodyLink, Option<&ChildOf>)>,
    mut transforms: Query<&mut Transform, Allow<Disabled>>,
    kinds: Query<&RigidBody>,
    parents: Parents,
) {
    // Under a body that moved, a dynamic one stays where it is, and another is taken along.
    let Registry { moved, nested, .. } = &mut *registry;
    if !nested.is_empty() && !moved.is_empty() {
        let movers: EntityHashSet = moved.iter().copied().collect();
        nested.retain(|&entity| {
            let above = || lineage(entity, &parents).skip(1);
            let Ok((kind, (mut link, _))) =
                kinds.get(entity).and_then(|kind| Ok((kind, bodies.get_mut(entity)?)))
            else {
                return false;
            };
            if !movers.contains(&entity) && above().any(|entity| movers.contains(&entity)) {
                if kind.is_dynamic() { moved.push(entity) } else { link.forget_transform() }
            }
            above().any(|entity| kinds.contains(entity))
        });
    }

    let mut write = |entity: Entity, nested: Option<&mut Vec<Entity>>| {
        let Ok((mut link, parent)) = bodies.get_mut(entity) else { return };
        let (mut pose, mut digest) = (link.pose(), 0);
        match (parent, nested) {
            _ if link.id.is_none() => return,
            (Some(_), Some(nested)) => return nested.push(entity),
            (Some(parent), None) => {
                let above = lineage(parent.parent(), &parents);
                let outer = Placement::of(
                    above.map(|entity| transforms.get(entity).copied().unwrap_or_default()),
                );
                (pose, digest) = (outer.pose.inverse() * pose, outer.digest());
                pose.position = Mat3A::from(outer.stretch.inverse()) * pose.position;
            }
            (None, _) => {}
        }
        // A `Transform` that the game changed during the step is a teleport, for the next one.
        if let Some(mut transform) =
            transforms.get_mut(entity).ok().filter(|transform| link.has_seen(transform))
        {
            (transform.translation, transform.rotation) = (pose.position.into(), pose.rotation);
            let link = link.bypass_change_detection();
            (link.transform, link.outer) = (Some(*transform), digest);
        }
    };

    // A child's `Transform` is relative to its parent's new one.
    let mut nested = Vec::new();
    registry.moved.drain(..).for_each(|entity| write(entity, Some(&mut nested)));
    nested.sort_by_cached_key(|&entity| lineage(entity, &parents).count());
    nested.into_iter().for_each(|entity| write(entity, None));
}
