use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::query::QueryData;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::{BodyDesc, BodyKind, Error};

use super::{BodyLink, Bridge, Hierarchy};
use crate::error::Aspect;
use crate::prelude::*;

#[derive(QueryData)]
struct Description {
    entity: Entity,
    kind: &'static RigidBody,
    disabled: Has<RigidBodyDisabled>,
    unbuilt: (Has<ColliderConstructor>, Has<ColliderConstructorHierarchy>),
    custom_integration: Has<CustomPositionIntegration>,
    gravity_scale: Option<&'static GravityScale>,
    damping: (Option<&'static LinearDamping>, Option<&'static AngularDamping>),
    max_speeds: (Option<&'static MaxLinearSpeed>, Option<&'static MaxAngularSpeed>),
    locked_axes: Option<&'static LockedAxes>,
    sleep_threshold: Option<&'static SleepThreshold>,
    sleepless: Has<SleepingDisabled>,
    dominance: Option<&'static Dominance>,
    priority: Option<&'static RefinementPriority>,
}

pub(super) fn or_default<T: Copy + Default>(component: Option<&T>) -> T {
    component.copied().unwrap_or_default()
}

impl DescriptionItem<'_, '_> {
    fn is_held(&self) -> bool {
        self.disabled || (self.kind.is_dynamic() && self.unbuilt != (false, false))
    }

    /// Its mass is left as in `desc`, until its colliders are known.
    fn for_engine(&self, mut desc: BodyDesc) -> BodyDesc {
        desc.kind = match self.kind {
            _ if self.is_held() => BodyKind::Static,
            RigidBody::Dynamic => BodyKind::Dynamic,
            RigidBody::Kinematic => BodyKind::Kinematic,
            RigidBody::Static => BodyKind::Static,
        };
        desc.gravity_scale = or_default(self.gravity_scale).0;
        desc.linear_damping = or_default(self.damping.0).0;
        desc.angular_damping = or_default(self.damping.1).0;
        desc.max_linear_speed = or_default(self.max_speeds.0).0;
        desc.max_angular_speed = or_default(self.max_speeds.1).0;
        [desc.locked_translation, desc.locked_rotation] = or_default(self.locked_axes).masks();
        let threshold = or_default(self.sleep_threshold);
        desc.linear_sleep_threshold = if self.sleepless { 0.0 } else { threshold.linear };
        desc.angular_sleep_threshold = threshold.angular;
        desc.dominance = or_default(self.dominance).0;
        desc.priority = or_default(self.priority).0;
        desc.user_data = self.entity.to_bits();
        desc
    }
}

#[derive(SystemParam)]
pub(crate) struct Bodies<'w, 's> {
    descriptions: Query<'w, 's, Description>,
    links: Query<'w, 's, (&'static mut BodyLink, Has<Sleeping>), Allow<Disabled>>,
    masses: Query<
        'w,
        's,
        (
            &'static mut ComputedMass,
            &'static mut ComputedAngularInertia,
            &'static mut ComputedCenterOfMass,
        ),
    >,
}

impl Bodies<'_, '_> {
    pub(super) fn reconcile(
        &mut self,
        bridge: &mut Bridge,
        hierarchy: &Hierarchy,
        entity: Entity,
    ) -> Result<(), Error> {
        let description = self.descriptions.get(entity);
        let mut link = self.links.get_mut(entity).ok().map(|(link, _)| link);
        let (Ok(description), Some(link)) = (description, link.as_mut()) else {
            bridge.remove_body(entity);
            bridge.faults.clear(entity, Aspect::Load);
            link.into_iter().for_each(|mut link| link.id = None);
            return Ok(());
        };
        let link = link.bypass_change_detection();
        hierarchy.check_depth(entity)?;
        let kinematic = description.kind.is_kinematic() && !description.is_held();
        link.custom_integration = kinematic && description.custom_integration;
        let id = bridge.registry.body(entity).filter(|&id| link.id == Some(id));
        if let Some((id, body)) = id.and_then(|id| Some((id, bridge.engine.body(id)?))) {
            let desc = description.for_engine(body.desc().clone());
            if desc.kind != body.desc().kind {
                // Inside an uneven scale, its colliders kept their shape while physics turned it.
                link.stretch = hierarchy.in_world(entity).stretch;
                bridge.registry.dirty_trees.insert(entity);
            }
            bridge.engine.set_body(id, desc)?;
            if link.gliding && !kinematic {
                // It lets go where the game last put it.
                link.gliding = false;
                bridge.engine.set_pose(id, hierarchy.pose_of(entity))?;
                link.forget_transform();
            }
            if !link.gliding {
                bridge.engine.set_velocity(id, link.own_velocity())?;
            }
        } else {
            bridge.remove_body(entity);
            let id = bridge.engine.add_body(
                description.for_engine(default()),
                link.pose(),
                link.own_velocity(),
            )?;
            (link.id, link.gliding, link.stretch) =
                (Some(id), false, hierarchy.in_world(entity).stretch);
            bridge.registry.bodies.insert(entity, id);
            bridge.registry.dirty_trees.insert(entity);
        }

        let registry = &mut *bridge.registry;
        if kinematic {
            registry.glides.entry(entity).or_insert_with(|| super::glide::Glide::at(link.pose()));
        } else {
            registry.glides.swap_remove(&entity);
        }
        let toggled = if description.is_held() {
            registry.held.insert(entity)
        } else {
            registry.held.remove(&entity)
        };
        if toggled {
            registry.dirty_trees.insert(entity);
            registry.lost_body = true;
        }
        Ok(())
    }

    pub(super) fn stretch_of(&self, body: Entity) -> Mat3 {
        self.links.get(body).map_or(Mat3::IDENTITY, |(link, _)| link.stretch)
    }

    pub(super) fn set_aside(&mut self, bridge: &mut Bridge, entity: Entity, cause: Error) {
        match self.links.get_mut(entity) {
            Ok((mut link, _)) => bridge.set_aside(entity, link.bypass_change_detection(), cause),
            Err(_) => bridge.faults.report(entity, Aspect::Solid, cause),
        }
    }

    /// Once its colliders are in: shows a body's mass, and follows the game's wish that it sleep or wake.
    pub(super) fn finish(&mut self, bridge: &mut Bridge, entity: Entity) {
        let Ok((mut link, sleeping)) = self.links.get_mut(entity) else { return };
        let Some((id, body)) = link.id.and_then(|id| Some((id, bridge.engine.body(id)?))) else {
            return;
        };
        if let Ok((mut mass, mut inertia, mut center)) = self.masses.get_mut(entity) {
            let properties = body.mass_properties();
            mass.set_if_neq(ComputedMass(properties.mass));
            inertia.set_if_neq(ComputedAngularInertia(properties.inertia));
            center.set_if_neq(ComputedCenterOfMass(properties.center));
        }
        if std::mem::replace(&mut link.bypass_change_detection().asleep, sleeping) != sleeping {
            if sleeping { bridge.engine.sleep_body(id) } else { bridge.engine.wake_body(id) }.ok();
        }
    }
}
