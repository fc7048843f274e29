//! Between the ECS and the engine.
//!
//! Changes and removals only mark an entity as dirty. [`reconcile`] then reads what that entity is
//! *now* and makes the engine agree, so the order in which components came and went does not matter.
//! Poses and velocities, which change all the time, take the short path of [`track_motion`].

mod bodies;
mod changes;
mod colliders;
mod hierarchy;
mod joints;
mod loads;
mod motion;
mod writeback;

use bevy::ecs::entity::{EntityHashMap, EntityIndexMap, EntityIndexSet};
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::{BodyId, Error, JointId};
pub(crate) use changes::{find_changes, watch_removals};
pub(crate) use loads::{apply_loads, drop_forces};
pub(crate) use motion::{BodyLink, track_motion};
pub(crate) use writeback::{write_bodies, write_joints, write_transforms};

use crate::engine::Engine;
use crate::error::{Aspect, Faults};

/// Which entity is what in the engine, and what is left to do.
///
/// Whatever is iterated keeps the order of insertion, so that no result depends on entity ids.
#[derive(Resource, Default)]
pub(crate) struct Registry {
    bodies: EntityHashMap<BodyId>,
    colliders: EntityHashMap<colliders::Entry>,
    joints: EntityIndexMap<(JointId, [BodyId; 2])>,
    /// Entities whose body or collider may differ from the engine's.
    dirty: EntityIndexSet,
    /// Entities whose descendants may have another body, place or material.
    dirty_trees: EntityIndexSet,
    /// Entities that lost their parent.
    orphans: Vec<Entity>,
    /// Joints that changed, or are not in the engine yet.
    dirty_joints: EntityIndexSet,
    /// Whether a body left the engine, and took its joints with it.
    lost_body: bool,
    /// Bodies whose `Transform` has yet to follow their pose.
    moved: Vec<Entity>,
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
    hierarchy: hierarchy::Hierarchy,
) {
    colliders.refresh_defaults(&mut bridge);
    let mut dirty = std::mem::take(&mut bridge.registry.dirty);
    dirty.extend(&bridge.registry.dirty_trees);
    let mut refused = EntityIndexSet::new();
    for &entity in &dirty {
        if let Err(cause) = bodies.reconcile(&mut bridge, entity) {
            bodies.set_aside(&mut bridge, entity, cause);
            refused.insert(entity);
        }
    }

    hierarchy.visit_below(bridge.registry.dirty_trees.drain(..), |entity| {
        if colliders.has(entity) {
            dirty.insert(entity);
        }
    });
    let mut reweighed = dirty.clone();
    for &entity in &dirty {
        match colliders.reconcile(&mut bridge, &hierarchy, entity, &mut reweighed) {
            _ if refused.contains(&entity) => {}
            Ok(()) => bridge.faults.clear(entity, Aspect::Solid),
            // Without its own collider, a body would fall through the floor.
            Err(cause) => bodies.set_aside(&mut bridge, entity, cause),
        }
    }

    joints.reconcile(&mut bridge);
    bridge.engine.apply_edits();
    reweighed.iter().for_each(|&entity| bodies.finish(&mut bridge, entity));
}
