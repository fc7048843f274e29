//! Between the ECS and the engine.
//!
//! Changes and removals only mark an entity as dirty. [`reconcile`] then reads what that entity is
//! *now* and makes the engine agree, so the order in which components came and went does not matter.
//! Poses and velocities, which change all the time, take the short path of [`track_motion`].

mod arrivals;
mod bodies;
mod changes;
mod colliders;
mod edits;
mod glide;
mod hierarchy;
mod joints;
mod loads;
mod mass;
mod motion;
mod rows;
pub(crate) mod snapshot;
mod transforms;
mod writeback;

pub(crate) use arrivals::complete_bodies;
#[cfg(feature = "bevy_scene")]
pub(crate) use arrivals::place_instance;
use bevy::ecs::entity::{EntityHashMap, EntityHashSet, EntityIndexMap, EntityIndexSet};
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::{BodyId, ColliderId, Error, JointId};
pub(crate) use changes::{find_changes, watch_disabling, watch_removals};
pub(crate) use edits::{Written, with_own_tick};
pub(crate) use glide::{resample_glides, sample_glides, steer_glides};
pub(crate) use hierarchy::{Hierarchy, too_deep};
pub(crate) use loads::{apply_loads, drop_forces};
pub(crate) use motion::{BodyLink, track_motion};
pub(crate) use transforms::write_transforms;
pub(crate) use writeback::{
    set_runaways_aside, write_bodies, write_joints, write_teleported_bounds,
};

use crate::engine::Engine;
use crate::error::{Aspect, Faults};

/// Which entity is what in the engine, and what is left to do.
///
/// Whatever is iterated keeps the order of insertion, so that no result depends on entity ids.
#[derive(Resource, Clone, Default)]
pub(crate) struct Registry {
    bodies: EntityHashMap<BodyId>,
    colliders: EntityHashMap<colliders::Entry>,
    joints: EntityIndexMap<(JointId, [BodyId; 2])>,
    /// Entities whose body or collider may differ from the engine's.
    dirty: EntityIndexSet,
    /// Entities whose descendants may have another body, place or material.
    dirty_trees: EntityIndexSet,
    /// Entities whose `Transform` may now mean another place: they lost their parent, or were disabled.
    orphans: Vec<Entity>,
    /// Joints that changed, or are not in the engine yet.
    dirty_joints: EntityIndexSet,
    /// Whether a body left the engine or began to be held, and so lost its joints.
    lost_body: bool,
    /// Bodies whose `Transform` has yet to follow a pose that no step gave them.
    moved: Vec<Entity>,
    /// From a step to its write-back: how to find the bodies that it moved, and any list of them.
    search: rows::Search,
    stepped: Vec<Entity>,
    /// Bodies that the game has put somewhere else since physics last ran.
    pub teleported: Vec<Entity>,
    /// Bodies that are disabled or wait for a collider. The engine has them as static.
    held: EntityHashSet,
    /// Bodies with another body above them.
    nested: EntityIndexSet,
    /// Whether physics has looked for edits since the present pause began.
    pub was_paused: bool,
    /// Every kinematic body.
    glides: EntityIndexMap<glide::Glide>,
}

type Ids<'w, 's> =
    Query<'w, 's, &'static crate::PhysicsId, Allow<bevy::ecs::entity_disabling::Disabled>>;

impl Registry {
    /// Orders work so that no result depends on the order of a query, which a rollback changes: what the
    /// engine has by its ids, and what is new by its [`PhysicsId`](crate::PhysicsId) or as it came.
    fn sort(&self, entities: &mut EntityIndexSet, ids: &Ids) {
        entities.sort_by_cached_key(|&entity| {
            let known = (
                self.body(entity),
                self.collider(entity),
                self.joints.get(&entity).map(|joint| joint.0),
            );
            (known == (None, None, None), known, ids.get(entity).ok().copied())
        });
    }

    /// Has everything on and below an entity looked at again.
    fn doubt(&mut self, entity: Entity) {
        self.dirty_trees.insert(entity);
        self.dirty_joints.insert(entity);
    }

    pub fn collider(&self, entity: Entity) -> Option<ColliderId> {
        self.colliders.get(&entity).map(|entry| entry.id)
    }

    pub fn body(&self, entity: Entity) -> Option<BodyId> {
        self.bodies.get(&entity).copied()
    }
}

/// Stands in for some numbers where only their changing matters.
fn digest<'a>(values: impl Iterator<Item = &'a f32>) -> u64 {
    values.fold(1, |hash, value| {
        (hash.rotate_left(23) ^ u64::from(value.to_bits())).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    })
}

/// What the systems that change the engine share.
#[derive(SystemParam)]
pub(crate) struct Bridge<'w> {
    engine: ResMut<'w, Engine>,
    registry: ResMut<'w, Registry>,
    faults: ResMut<'w, Faults>,
}

impl Bridge<'_> {
    fn remove_body(&mut self, entity: Entity) {
        if let Some(id) = self.registry.bodies.remove(&entity) {
            self.engine.remove_body(id);
            self.registry.lost_body = true;
            self.registry.held.remove(&entity);
            self.registry.glides.swap_remove(&entity);
        }
    }

    /// Takes a body out of the simulation. Any change to it gives it another try.
    fn set_aside(&mut self, entity: Entity, link: &mut BodyLink, cause: Error) {
        self.remove_body(entity);
        link.id = None;
        self.faults.report(entity, Aspect::Solid, cause);
    }
}

/// Makes the engine agree with every dirty entity.
pub(crate) fn reconcile(
    mut bridge: Bridge,
    mut bodies: bodies::Bodies,
    mut colliders: colliders::Colliders,
    mut joints: joints::Joints,
    masses: mass::Masses,
    hierarchy: Hierarchy,
    ids: Ids,
) {
    colliders.refresh_defaults(&mut bridge);
    let mut dirty = std::mem::take(&mut bridge.registry.dirty);
    dirty.extend(&bridge.registry.dirty_trees);
    bridge.registry.sort(&mut dirty, &ids);
    let mut refused = EntityHashSet::new();
    let mut settle =
        |bridge: &mut Bridge, bodies: &mut bodies::Bodies, entity, result: Result<(), Error>| {
            if let Err(cause) = result
                && refused.insert(entity)
            {
                bodies.set_aside(bridge, entity, cause);
            }
        };
    for &entity in &dirty {
        let result = bodies.reconcile(&mut bridge, &hierarchy, entity);
        settle(&mut bridge, &mut bodies, entity, result);
    }

    let Registry { dirty_trees, bodies: known, nested, .. } = &mut *bridge.registry;
    hierarchy.visit_below(dirty_trees.drain(..), |entity| {
        if colliders.has(entity) {
            dirty.insert(entity);
        }
        if known.contains_key(&entity) && hierarchy.body_above(entity).is_some() {
            nested.insert(entity);
        }
    });
    bridge.registry.sort(&mut dirty, &ids);
    let mut reweighed = dirty.clone();
    for &entity in &dirty {
        // Without its own collider, a body would fall through the floor, so it is set aside too.
        let result =
            colliders.reconcile(&mut bridge, (&hierarchy, &bodies), entity, &mut reweighed);
        settle(&mut bridge, &mut bodies, entity, result);
    }
    for &entity in &reweighed {
        let result = masses.reconcile(&mut bridge, entity);
        settle(&mut bridge, &mut bodies, entity, result);
    }
    let mended = dirty.iter().filter(|entity| !refused.contains(*entity));
    mended.for_each(|&entity| bridge.faults.clear(entity, Aspect::Solid));

    joints.reconcile(&mut bridge, &ids);
    bridge.engine.apply_edits();
    reweighed.iter().for_each(|&entity| bodies.finish(&mut bridge, entity));
}
