//! Gives the engine every custom constraint and degree of freedom before a step, and writes their
//! results back to `CustomConstraints` after it. It also writes the registry of the engine's ids,
//! and reports bad input as faults. Rows change in most steps, so all are handed over each time,
//! without change detection.
//!
//! A *row* is one scalar equation of a constraint. A *degree of freedom* is a scalar that rows can
//! act on, such as the spin of a shaft. The engine has it as a body that stays in place, and whose
//! speed is its angular velocity about X.

use bevy::ecs::entity::Entities;
use bevy::prelude::*;
use cairn_physics::{BodyDesc, BodyId, ConstraintBodies, ConstraintId, Error, Velocity};

use super::{Simulation, Simulations};
use crate::custom::{Constraint, CustomConstraints, Dof, Jacobian, Participant};
use crate::engine::Engine;
use crate::error::FaultKind;
use crate::registry::{CustomEntry, Ids};
use crate::worlds::{WorldState, Worlds};

/// Makes the engine agree with every [`CustomConstraints`]. An entity's first fault is reported,
/// and only what is at fault is left out.
pub(crate) fn apply_custom(
    mut sims: Simulations,
    owners: Query<(Entity, &CustomConstraints)>,
    (ids, entities): (Ids, &Entities),
    mut rows: Local<Vec<cairn_physics::ConstraintRow>>,
) {
    let all = owners.iter().map(|(entity, _)| entity);
    sims.register(all, &ids, |registry| &mut registry.custom);
    sims.for_each_stepping(|sim, _| {
        sim.registry.added.clear();
        remove_lost(sim, &owners);
        apply_in_world(sim, &owners, entities, &mut rows);
    });
}

/// Applies the constraints of one world. `rows` is scratch space.
fn apply_in_world(
    sim: &mut Simulation,
    owners: &Query<(Entity, &CustomConstraints)>,
    entities: &Entities,
    rows: &mut Vec<cairn_physics::ConstraintRow>,
) {
    let mut entries = std::mem::take(&mut sim.registry.custom);
    let mut results = Vec::with_capacity(entries.len());
    for (&entity, entry) in &mut entries {
        let Ok((_, custom)) = owners.get(entity) else { continue };
        let removed = entry.dofs.drain(custom.dofs.len().min(entry.dofs.len())..);
        removed.flatten().for_each(|id| sim.engine.remove_body(id));
        entry.dofs.resize(custom.dofs.len(), None);
        let dofs = entry.dofs.iter_mut().zip(&custom.dofs);
        let result = dofs.map(|(id, dof)| apply_dof(sim.engine, id, dof)).fold(Ok(()), Result::and);
        results.push((entity, custom, result));
    }
    // A constraint may use the degrees of freedom of any entity, so all of those were added first.
    sim.registry.custom = entries;
    for (index, (entity, custom, mut result)) in results.into_iter().enumerate() {
        let mut known = std::mem::take(&mut sim.registry.custom[index].constraints);
        let removed = known.drain(custom.constraints.len().min(known.len())..);
        removed.flatten().for_each(|id| sim.engine.remove_constraint(id));
        known.resize(custom.constraints.len(), None);
        for (id, constraint) in known.iter_mut().zip(&custom.constraints) {
            rows.clear();
            rows.extend(constraint.rows.iter().map(|row| row.for_engine()));
            let placed = bodies_of(constraint, sim, entities).and_then(|bodies| {
                bodies.map(|bodies| add_or_update(sim.engine, *id, bodies, rows)).transpose()
            });
            let new = placed.as_ref().ok().copied().flatten();
            if let Some(old) = std::mem::replace(id, new).filter(|&old| Some(old) != new) {
                sim.engine.remove_constraint(old);
            }
            result = result.and(placed.map(drop));
        }
        sim.registry.custom[index].constraints = known;
        sim.faults.check(entity, FaultKind::Constraint, result);
    }
}

/// Removes all that the world has of entities that are no `owners` now, or have gone elsewhere.
fn remove_lost(sim: &mut Simulation, owners: &Query<(Entity, &CustomConstraints)>) {
    let Simulation { name, engine, registry, faults, homes } = sim;
    registry.custom.retain(|&entity, entry| {
        if !owners.contains(entity) {
            faults.clear(entity, FaultKind::Constraint);
        } else if homes.of(entity) == Some(*name) {
            return true;
        }
        entry.constraints.iter().flatten().for_each(|&id| engine.remove_constraint(id));
        entry.dofs.iter().flatten().for_each(|&id| engine.remove_body(id));
        false
    });
}

/// Adds or updates the engine's body for a degree of freedom, or removes it if that is invalid.
fn apply_dof(engine: &mut Engine, id: &mut Option<BodyId>, dof: &Dof) -> Result<(), Error> {
    let velocity = Velocity { linear: Vec3::ZERO, angular: Vec3::X * dof.speed };
    let known = id.and_then(|id| engine.body(id)).map(|body| (body.id(), body.desc().inertia));
    let result = match known {
        Some((id, inertia)) if inertia == Some(Mat3::IDENTITY * dof.inertia) => Ok(id),
        Some((id, _)) => engine.set_body(id, BodyDesc::dof(dof.inertia)).map(|()| id),
        None => engine.add_body_at(BodyDesc::dof(dof.inertia), default(), velocity),
    };
    let result = result.and_then(|id| engine.set_velocity(id, velocity).map(|()| id));
    if let (Err(_), Some(old)) = (&result, *id) {
        engine.remove_body(old);
    }
    *id = result.as_ref().ok().copied();
    result.map(drop).map_err(|_| {
        let found = format_args!("an inertia of {} at a speed of {}", dof.inertia, dof.speed);
        Error::invalid("degree of freedom", found, "finite, with an inertia above zero")
    })
}

/// The engine's bodies for a constraint's participants, or `None` if one is not in the engine yet.
/// The engine's static ground body stands for `Participant::World`.
fn bodies_of(
    constraint: &Constraint,
    sim: &Simulation,
    entities: &Entities,
) -> Result<Option<ConstraintBodies>, Error> {
    let (mut bodies, registry) = ([sim.engine.ground(); 3], &*sim.registry);
    for (side, participant) in constraint.participants.into_iter().enumerate() {
        let (entity, body) = match participant {
            Participant::World => continue,
            Participant::Body(entity) => (entity, registry.body_or_implicit_static(entity)),
            Participant::Dof(entity, index) => {
                let parts = constraint.rows.iter().map(|row| row.jacobian[side]);
                (entity, dof_body(registry.custom.get(&entity), index, parts)?)
            }
        };
        if entities.contains(entity) {
            sim.check_owns("constraint participant", entity)?;
        }
        match body {
            Some(body) => bodies[side] = body,
            None if entities.contains(entity) => return Ok(None),
            None => {
                let expected = "an entity that has not been despawned";
                return Err(Error::invalid("constraint participant", entity, expected));
            }
        }
    }
    Ok(Some(ConstraintBodies { bodies, anchors: constraint.anchors }))
}

/// The engine's body for the degree of freedom with this index in `owner`, if it has one yet.
/// `parts` are the rows' Jacobians for it, which may have only an angular X component.
fn dof_body(
    owner: Option<&CustomEntry>,
    index: usize,
    mut parts: impl Iterator<Item = Jacobian>,
) -> Result<Option<BodyId>, Error> {
    if let Some(part) =
        parts.find(|part| part.linear != Vec3::ZERO || part.angular.yz() != Vec2::ZERO)
    {
        let (field, found) = ("Jacobian of a degree of freedom", format_args!("{part:?}"));
        return Err(Error::invalid(field, found, "made by Jacobian::dof"));
    }
    let Some(CustomEntry { dofs, .. }) = owner else { return Ok(None) };
    dofs.get(index).copied().ok_or_else(|| {
        Error::invalid("index of a degree of freedom", index, format_args!("under {}", dofs.len()))
    })
}

fn add_or_update(
    engine: &mut Engine,
    id: Option<ConstraintId>,
    bodies: ConstraintBodies,
    rows: &[cairn_physics::ConstraintRow],
) -> Result<ConstraintId, Error> {
    // `id` may be stale, because removing a body from the engine also removes its constraints.
    match id.filter(|&id| engine.constraint_state(id).is_some()) {
        Some(id) => engine.set_constraint(id, bodies, rows).map(|()| id),
        None => engine.add_constraint(bodies, rows),
    }
}

/// Writes each row's impulse and error, and the speed of each degree of freedom.
pub(crate) fn write_custom(worlds: Res<Worlds>, mut owners: Query<&mut CustomConstraints>) {
    fn entries(world: &WorldState) -> impl Iterator<Item = (&Engine, (&Entity, &CustomEntry))> {
        std::iter::repeat(&world.engine).zip(&world.registry.custom)
    }
    for (engine, (&entity, entry)) in worlds.stepping().flat_map(entries) {
        let Ok(custom) = owners.get_mut(entity) else { continue };
        let CustomConstraints { constraints, dofs } = custom.into_inner();
        for (dof, id) in dofs.iter_mut().zip(&entry.dofs) {
            dof.speed =
                id.and_then(|id| engine.body(id)).map_or(dof.speed, |it| it.velocity().angular.x);
        }
        for (Constraint { rows, .. }, id) in constraints.iter_mut().zip(&entry.constraints) {
            match id.and_then(|id| engine.constraint_state(id)) {
                Some(states) => rows.iter_mut().zip(states).for_each(|(row, state)| {
                    (row.impulse, row.error) = (state.impulse, state.error)
                }),
                None => rows.iter_mut().for_each(|row| row.impulse = 0.0),
            }
        }
    }
}
