//! Makes the engine agree with the *dirty* entities, whose components may have changed, each time
//! physics runs: bodies first, then colliders, masses and joints. It empties the dirty lists of the
//! *registry*, which also holds the engine's id for each entity. It writes the engine, the
//! registry, and the components that physics derives, such as `ColliderOf` and `ComputedMass`.
//!
//! An entity with bad input is *rejected*: its body leaves the engine, and a fault is reported.

use bevy::ecs::entity::EntityHashSet;
use bevy::prelude::*;
use cairn_physics::Error;

use super::bodies::Bodies;
use super::colliders::Colliders;
use super::joints::Joints;
use super::mass::Masses;
use super::{Hierarchy, Simulation};
use crate::error::FaultKind;
use crate::registry::{Ids, Registry};

/// Makes the engine agree with every dirty entity.
pub(crate) fn reconcile(
    mut sim: Simulation,
    mut bodies: Bodies,
    mut colliders: Colliders,
    mut joints: Joints,
    masses: Masses,
    hierarchy: Hierarchy,
    ids: Ids,
) {
    colliders.refresh_defaults(&mut sim);
    let mut dirty = std::mem::take(&mut sim.registry.dirty);
    dirty.extend(&sim.registry.dirty_subtrees);
    sim.registry.sort(&mut dirty, &ids);
    let mut rejected = EntityHashSet::new();
    let mut reject_on_error =
        |sim: &mut Simulation, bodies: &mut Bodies, entity, result: Result<(), Error>| {
            if let Err(cause) = result
                && rejected.insert(entity)
            {
                bodies.reject(sim, entity, cause);
            }
        };
    for &entity in &dirty {
        let result = bodies.reconcile(&mut sim, &hierarchy, entity);
        reject_on_error(&mut sim, &mut bodies, entity, result);
    }

    // A collider depends on its ancestors for its body, place and material, so those in a dirty
    // subtree are dirty too. The same walk lists the bodies that lie below another body.
    let Registry { dirty_subtrees, bodies: known, nested_bodies, .. } = &mut *sim.registry;
    hierarchy.visit_below(dirty_subtrees.drain(..), |entity| {
        if colliders.has(entity) {
            dirty.insert(entity);
        }
        if known.contains_key(&entity) && hierarchy.body_above(entity).is_some() {
            nested_bodies.insert(entity);
        }
    });
    sim.registry.sort(&mut dirty, &ids);
    let mut dirty_masses = dirty.clone();
    for &entity in &dirty {
        // Without its own collider, a body would fall through the floor, so it is rejected too.
        let result =
            colliders.reconcile(&mut sim, (&hierarchy, &bodies), entity, &mut dirty_masses);
        reject_on_error(&mut sim, &mut bodies, entity, result);
    }
    for &entity in &dirty_masses {
        let result = masses.reconcile(&mut sim, entity);
        reject_on_error(&mut sim, &mut bodies, entity, result);
    }
    // An entity that was not rejected this time has no fault any more.
    let accepted = dirty.iter().filter(|entity| !rejected.contains(*entity));
    accepted.for_each(|&entity| sim.faults.clear(entity, FaultKind::BodyOrCollider));

    joints.reconcile(&mut sim, &ids);
    sim.engine.apply_edits();
    // The engine has now computed the masses, so they can be written to the ECS.
    dirty_masses.iter().for_each(|&entity| bodies.finish(&mut sim, entity));
}
