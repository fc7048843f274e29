//! Makes the engine's joints agree with the joint entities that are *dirty*, or may have changed.
//! `reconcile` calls it after bodies and colliders. It writes the engine and the registry of the
//! engine's ids, and reports bad input as faults. It also writes the `Joint` itself, once both
//! bodies exist: anchors and bases that were given in the world are restated in the bodies' frames,
//! and a pulley's length is measured.
//!
//! A *suspended* body is disabled or waits for a collider to be built. Its joints stay out of the
//! engine meanwhile.

use bevy::ecs::entity::Entities;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::{BodyId, Error};

use super::Simulation;
use super::bodies::or_default;
use crate::error::FaultKind;
use crate::joint::{Joint, JointCollisionDisabled, JointDamping, JointDisabled};
use crate::registry::{Ids, JointEntry};

/// What reconciling a joint reads and writes of the ECS.
#[derive(SystemParam)]
pub(crate) struct Joints<'w, 's> {
    joints: Query<
        'w,
        's,
        (&'static mut Joint, Option<&'static JointDamping>, Has<JointCollisionDisabled>),
        Without<JointDisabled>,
    >,
    entities: &'w Entities,
}

impl Joints<'_, '_> {
    /// Adds, updates or removes each dirty joint. A joint that waits for its bodies stays dirty.
    pub(super) fn reconcile(&mut self, sim: &mut Simulation, ids: &Ids) {
        let registry = &mut *sim.registry;
        // A joint whose body was removed or suspended becomes dirty too.
        if std::mem::take(&mut registry.body_removed) {
            let lost_a_body = |bodies: &[BodyId; 2]| {
                let is_suspended = |data| {
                    crate::engine::entity(data).is_some_and(|it| registry.suspended.contains(&it))
                };
                bodies.iter().any(|&id| {
                    sim.engine.body(id).is_none_or(|it| is_suspended(it.desc().user_data))
                })
            };
            let affected = registry.joints.iter().filter(|(_, (_, bodies))| lost_a_body(bodies));
            registry.dirty_joints.extend(affected.map(|(&entity, _)| entity));
        }

        let mut dirty = std::mem::take(&mut registry.dirty_joints);
        registry.sort(&mut dirty, ids);
        dirty.retain(|&entity| {
            let old = sim.registry.joints.get(&entity).copied();
            if sim.is_elsewhere(entity, self.entities) {
                old.into_iter().for_each(|(id, _)| sim.engine.remove_joint(id));
                sim.registry.joints.swap_remove(&entity);
                return false;
            }
            let result = self.add_or_update(sim, entity, old);
            let waits = match &result {
                Ok(placed) => placed.is_none() && self.joints.contains(entity),
                // If one of the joint's entities is a collider of another body, it may yet become a
                // body itself. One that is in another world may yet come here.
                Err(_) => self.joints.get(entity).is_ok_and(|(joint, ..)| {
                    let is_not_a_body_yet = |end| {
                        sim.registry.colliders.contains_key(&end)
                            && sim.registry.body(end).is_none()
                    };
                    [joint.body1, joint.body2]
                        .into_iter()
                        .any(|it| is_not_a_body_yet(it) || sim.is_elsewhere(it, self.entities))
                }),
            };
            let new = sim.faults.check(entity, FaultKind::Joint, result).flatten();
            if let Some((id, _)) = old.filter(|_| old != new) {
                sim.engine.remove_joint(id);
            }
            match new {
                Some(new) => sim.registry.joints.insert(entity, new),
                None => sim.registry.joints.swap_remove(&entity),
            };
            waits
        });
        sim.registry.dirty_joints = dirty;
    }

    /// Puts the joint in the engine, and returns its id and its bodies' ids. The result is `None`
    /// if the entity has no enabled joint, or if either body is suspended or not in the engine.
    fn add_or_update(
        &mut self,
        sim: &mut Simulation,
        entity: Entity,
        old: Option<JointEntry>,
    ) -> Result<Option<JointEntry>, Error> {
        let Ok((mut joint, damping, collision_disabled)) = self.joints.get_mut(entity) else {
            return Ok(None);
        };
        if joint.body1 == joint.body2 {
            return Err(Error::SelfJoint);
        }
        for (field, body) in
            [("body1 of the joint", joint.body1), ("body2 of the joint", joint.body2)]
        {
            if !self.entities.contains(body) {
                return Err(Error::invalid(field, body, "an entity that has not been despawned"));
            }
            sim.check_owns(field, body)?;
            let owner = sim.registry.colliders.get(&body).and_then(|collider| collider.owner);
            if let Some(owner) = owner.filter(|&owner| owner != body) {
                let found = format_args!("{body}, a collider of the body {owner}");
                return Err(Error::invalid(field, found, "that body itself"));
            }
        }
        let body = |entity| {
            let is_suspended = sim.registry.suspended.contains(&entity);
            // A collider without a `RigidBody` has a static body in the engine, which a joint may
            // use.
            let id = sim.registry.body_or_implicit_static(entity).filter(|_| !is_suspended)?;
            Some((id, sim.engine.body(id)?.pose()))
        };
        let (Some(first), Some(second)) = (body(joint.body1), body(joint.body2)) else {
            return Ok(None);
        };
        if joint.needs_body_poses() {
            *joint = joint.resolved([first.1, second.1]);
        }

        let (mut desc, bodies) = (joint.describe(or_default(damping))?, [first.0, second.0]);
        (desc.collision_disabled, desc.user_data) = (collision_disabled, entity.to_bits());
        let id =
            match old.filter(|&(id, old)| old == bodies && sim.engine.joint_state(id).is_some()) {
                Some((id, _)) => sim.engine.set_joint(id, desc).map(|()| id),
                None => sim.engine.add_joint(bodies, desc),
            };
        Ok(Some((id?, bodies)))
    }
}
