//! Makes the engine agree with the *dirty* entities, whose components may have changed, each time
//! physics runs: bodies first, then colliders, masses and joints. It empties the dirty lists of the
//! *registry*, which also holds the engine's id for each entity. It writes the engine, the
//! registry, and the components that physics derives, such as `ColliderOf` and `ComputedMass`.
//!
//! An entity with bad input is *rejected*: its body leaves the engine, and a fault is reported.

use bevy::ecs::entity::{Entities, EntityHashSet};
use bevy::prelude::*;
use cairn_physics::Error;

use super::bodies::Bodies;
use super::colliders::Colliders;
use super::joints::Joints;
use super::mass::Masses;
use super::{Hierarchy, Simulation, Simulations};
use crate::error::FaultKind;
use crate::registry::{Ids, Registry};

/// Makes the engine agree with every dirty entity.
pub(crate) fn reconcile(
    mut sims: Simulations,
    mut bodies: Bodies,
    mut colliders: Colliders,
    mut joints: Joints,
    masses: Masses,
    hierarchy: Hierarchy,
    (ids, entities): (Ids, &Entities),
) {
    sims.for_each_thawed(|sim| {
        let parts = (&mut bodies, &mut colliders, &mut joints, &masses);
        reconcile_world(sim, parts, &hierarchy, (&ids, entities));
    });
}

/// Reconciles one world. A dirty entity that has gone to another world is only removed from this.
fn reconcile_world(
    sim: &mut Simulation,
    (bodies, colliders, joints, masses): (&mut Bodies, &mut Colliders, &mut Joints, &Masses),
    hierarchy: &Hierarchy,
    (ids, entities): (&Ids, &Entities),
) {
    let mut dirty = std::mem::take(&mut sim.registry.dirty);
    dirty.extend(&sim.registry.dirty_subtrees);
    sim.registry.sort(&mut dirty, ids);
    let new = dirty.iter().filter(|&&entity| !sim.registry.knows(entity)).count();
    sim.engine.reserve(new, sim.registry.dirty_joints.len());
    sim.registry.bodies.reserve(new);
    sim.registry.colliders.reserve(new);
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
        if sim.is_elsewhere(entity, entities) {
            sim.remove_body(entity);
            continue;
        }
        let result = bodies.reconcile(sim, hierarchy, entity);
        reject_on_error(sim, bodies, entity, result);
    }

    // A collider depends on its ancestors for its body, place and material, so those in a dirty
    // subtree are dirty too. The same walk lists the bodies that lie below another body.
    let Registry { dirty_subtrees, bodies: known, nested_bodies, .. } = &mut *sim.registry;
    hierarchy.visit_below(std::mem::take(dirty_subtrees).into_iter(), |entity| {
        if colliders.has(entity) && sim.homes.of(entity) == Some(sim.name) {
            dirty.insert(entity);
        }
        if known.contains_key(&entity) && hierarchy.body_above(entity).is_some() {
            nested_bodies.insert(entity);
        }
    });
    sim.registry.sort(&mut dirty, ids);
    let mut dirty_masses = dirty.clone();
    for &entity in &dirty {
        // Without its own collider, a body would fall through the floor, so it is rejected too.
        let result = colliders.reconcile(sim, (hierarchy, bodies), entity, &mut dirty_masses);
        reject_on_error(sim, bodies, entity, result);
    }
    dirty_masses.retain(|&entity| sim.owns(entity));
    for &entity in &dirty_masses {
        let result = masses.reconcile(sim, entity);
        reject_on_error(sim, bodies, entity, result);
    }
    // An entity that was not rejected this time has no fault any more.
    for &entity in dirty.iter().filter(|entity| !rejected.contains(*entity)) {
        if !sim.is_elsewhere(entity, entities) {
            sim.faults.clear(entity, FaultKind::BodyOrCollider);
        }
    }
    sim.registry.arrivals.clear();

    joints.reconcile(sim, ids);
    sim.engine.apply_edits();
    // The engine has now computed the masses, so they can be written to the ECS.
    dirty_masses.iter().for_each(|&entity| bodies.finish(sim, entity));
}
