use bevy::ecs::entity::Entities;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::{BodyId, Error, JointId};

use super::Bridge;
use super::bodies::or_default;
use crate::error::Aspect;
use crate::prelude::*;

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

type Entry = (JointId, [BodyId; 2]);

impl Joints<'_, '_> {
    pub(super) fn reconcile(&mut self, bridge: &mut Bridge, ids: &super::Ids) {
        let registry = &mut *bridge.registry;
        if std::mem::take(&mut registry.lost_body) {
            let is_cut = |bodies: &[BodyId; 2]| {
                let is_held = |data| {
                    crate::engine::entity(data).is_some_and(|it| registry.held.contains(&it))
                };
                bodies
                    .iter()
                    .any(|&id| bridge.engine.body(id).is_none_or(|it| is_held(it.desc().user_data)))
            };
            let cut = registry.joints.iter().filter(|(_, (_, bodies))| is_cut(bodies));
            registry.dirty_joints.extend(cut.map(|(&entity, _)| entity));
        }

        let mut dirty = std::mem::take(&mut registry.dirty_joints);
        registry.sort(&mut dirty, ids);
        dirty.retain(|&entity| {
            let old = bridge.registry.joints.get(&entity).copied();
            let result = self.place(bridge, entity, old);
            let waits = match &result {
                Ok(placed) => placed.is_none() && self.joints.contains(entity),
                // A collider may yet become a body.
                Err(_) => self.joints.get(entity).is_ok_and(|(joint, ..)| {
                    let is_part = |end| {
                        bridge.registry.colliders.contains_key(&end)
                            && bridge.registry.body(end).is_none()
                    };
                    is_part(joint.body1) || is_part(joint.body2)
                }),
            };
            let new = bridge.faults.check(entity, Aspect::Joint, result).flatten();
            if let Some((id, _)) = old.filter(|_| old != new) {
                bridge.engine.remove_joint(id);
            }
            match new {
                Some(new) => bridge.registry.joints.insert(entity, new),
                None => bridge.registry.joints.swap_remove(&entity),
            };
            waits
        });
        bridge.registry.dirty_joints = dirty;
    }

    /// Puts the joint in the engine, if it should be there and both its bodies are.
    fn place(
        &mut self,
        bridge: &mut Bridge,
        entity: Entity,
        old: Option<Entry>,
    ) -> Result<Option<Entry>, Error> {
        let Ok((mut joint, damping, passes_through)) = self.joints.get_mut(entity) else {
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
            let owner = bridge.registry.colliders.get(&body).and_then(|collider| collider.owner);
            if let Some(owner) = owner.filter(|&owner| owner != body) {
                let found = format_args!("{body}, a collider of the body {owner}");
                return Err(Error::invalid(field, found, "that body itself"));
            }
        }
        let body = |entity| {
            let bare = bridge.registry.colliders.get(&entity).filter(|it| it.owner.is_none());
            let own =
                bridge.registry.body(entity).filter(|_| !bridge.registry.held.contains(&entity));
            let id = own.or(bare.map(|collider| collider.body))?;
            Some((id, bridge.engine.body(id)?.pose()))
        };
        let (Some(first), Some(second)) = (body(joint.body1), body(joint.body2)) else {
            return Ok(None);
        };
        if joint.is_unsettled() {
            *joint = joint.settled([first.1, second.1]);
        }

        let (mut desc, bodies) = (joint.describe(or_default(damping))?, [first.0, second.0]);
        (desc.collision_disabled, desc.user_data) = (passes_through, entity.to_bits());
        let id = match old
            .filter(|&(id, old)| old == bodies && bridge.engine.joint_state(id).is_some())
        {
            Some((id, _)) => bridge.engine.set_joint(id, desc).map(|()| id),
            None => bridge.engine.add_joint(bodies, desc),
        };
        Ok(Some((id?, bodies)))
    }
}
