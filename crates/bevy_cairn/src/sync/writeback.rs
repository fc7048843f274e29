//! The results of a step, on their way to the ECS. Only what moved is touched.

use std::sync::Mutex;

use bevy::ecs::system::SystemChangeTick;
use bevy::prelude::*;
use cairn_physics::{BodyId, BodyKind, BodyRef, ColliderRef, Error, Velocity};

use super::edits::Written;
use super::rows::Search;
use super::{BodyLink, Bridge, Registry};
use crate::engine::{Engine, entity};
use crate::prelude::*;

type Row = (
    Entity,
    &'static mut BodyLink,
    (&'static mut Position, &'static mut Rotation),
    (&'static mut LinearVelocity, &'static mut AngularVelocity),
    Option<&'static mut ColliderAabb>,
);

pub(crate) fn write_bodies(
    mut bridge: Bridge,
    mut queries: ParamSet<(Query<Row>, Query<&mut ColliderAabb>)>,
    (ticks, mut written): (SystemChangeTick, ResMut<Written>),
    mut unfinished: Local<Mutex<Vec<Unfinished>>>,
    mut commands: Commands,
) {
    written.bodies = ticks.this_run();
    let (engine, search) = (&**bridge.engine, Search::after(bridge.engine.stats()));
    let moved = || engine.moved_bodies().filter_map(|body| entity(body.desc().user_data));
    bridge.registry.search = search;
    if search == Search::Listed {
        bridge.registry.stepped.extend(moved());
    }
    // Threads share the list, but few bodies need it.
    let shared = &*unfinished;
    search.visit(&mut queries.p0(), moved(), |row| {
        let (entity, mut link, (mut position, mut rotation), (mut linear, mut angular), aabb) = row;
        let link = link.bypass_change_detection();
        let is_own = |body: &BodyRef| body.has_moved() && body.desc().user_data == entity.to_bits();
        let Some(body) = link.id.and_then(|id| engine.body(id)).filter(is_own) else { return };
        let pose = body.pose();
        (link.position, link.rotation) = (Position(pose.position.into()), Rotation(pose.rotation));
        (*position, *rotation) = (link.position, link.rotation);
        // A kinematic body without a velocity of its own has its `Transform` from the game.
        if body.desc().kind == BodyKind::Dynamic || link.own_velocity() != Velocity::ZERO {
            link.note_velocity(body.velocity());
            Velocity { linear: linear.0, angular: angular.0 } = body.velocity();
            link.ahead = true;
        }

        let (mut aabb, mut has_children) = (aabb, false);
        for collider in body.colliders() {
            match aabb.as_mut().filter(|_| collider.desc().user_data == entity.to_bits()) {
                Some(aabb) => _ = aabb.set_if_neq(bounds_of(collider)),
                None => has_children = true,
            }
        }
        let toggled = std::mem::replace(&mut link.asleep, body.is_asleep()) != link.asleep;
        if (toggled || has_children)
            && let Ok(mut unfinished) = shared.lock()
        {
            unfinished.push(Unfinished { id: body.id(), entity, toggled });
        }
    });

    let Ok(unfinished) = unfinished.get_mut() else { return };
    unfinished.sort_unstable_by_key(|body| body.id);
    let mut bounds = queries.p1();
    for Unfinished { id, entity, toggled } in unfinished.drain(..) {
        let Some(body) = engine.body(id) else { continue };
        body.colliders().for_each(|collider| write_aabb(&mut bounds, collider));
        match (toggled, body.is_asleep()) {
            (true, true) => _ = commands.entity(entity).try_insert(Sleeping),
            (true, false) => _ = commands.entity(entity).try_remove::<Sleeping>(),
            (false, _) => {}
        }
    }
}

/// A body with more to write than its own row: it has colliders below it, or fell asleep or woke.
pub(crate) struct Unfinished {
    id: BodyId,
    entity: Entity,
    toggled: bool,
}

pub(crate) fn set_runaways_aside(mut bridge: Bridge, mut links: Query<&mut BodyLink>) {
    let runaway = |&id| entity(bridge.engine.body(id)?.desc().user_data);
    for entity in bridge.engine.runaway_bodies().iter().filter_map(runaway).collect::<Vec<_>>() {
        if let Ok(mut link) = links.get_mut(entity) {
            let cause =
                Error::invalid("the next pose", "out of range", "within the engine's limits");
            bridge.set_aside(entity, link.bypass_change_detection(), cause);
        }
    }
}

#[inline]
fn bounds_of(collider: ColliderRef) -> ColliderAabb {
    let [min, max] = collider.desc().shape.bounds(collider.pose());
    ColliderAabb { min, max }
}

pub(super) fn write_aabb(bounds: &mut Query<&mut ColliderAabb>, collider: ColliderRef) {
    if let Some(mut aabb) =
        entity(collider.desc().user_data).and_then(|entity| bounds.get_mut(entity).ok())
    {
        aabb.set_if_neq(bounds_of(collider));
    }
}

/// For the bodies that the game moved, which no step may have.
pub(crate) fn write_teleported_bounds(
    engine: Res<Engine>,
    mut registry: ResMut<Registry>,
    mut bounds: Query<&mut ColliderAabb>,
) {
    let bodies =
        registry.teleported.iter().filter_map(|&entity| engine.body(registry.body(entity)?));
    bodies.flat_map(|body| body.colliders()).for_each(|collider| write_aabb(&mut bounds, collider));
    registry.teleported.clear();
}

pub(crate) fn write_joints(
    engine: Res<Engine>,
    registry: Res<Registry>,
    mut joints: Query<(Entity, AnyOf<(&mut JointForces, &mut JointPosition)>)>,
    mut breaks: If<MessageWriter<JointBroken>>,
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
