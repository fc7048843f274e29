//! Makes the engine's body agree with one entity, when `reconcile` finds that the entity has
//! changed. It reads the body's components and the hierarchy, and writes the engine, the registry,
//! the `BodyLink` and the computed mass components. It also applies `Sleeping`, and *rejects* a
//! body with bad input: it removes the body from the engine and reports a fault.
//!
//! The *registry* holds the engine's id for each entity, and the lists of entities to look at
//! again. A `BodyLink` is the component in which a body keeps what physics last knew of it.

use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::query::QueryData;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::{BodyDesc, BodyKind, Error, WorldPoint, WorldPose};

use super::exact::unround;
use super::{Hierarchy, Simulation};
use crate::body::*;
use crate::collider::{ColliderConstructor, ColliderConstructorHierarchy};
use crate::error::FaultKind;
use crate::registry::KinematicTarget;

/// The components that describe a body, apart from its pose, velocity and mass.
#[derive(QueryData)]
struct BodyComponents {
    entity: Entity,
    kind: &'static RigidBody,
    disabled: Has<RigidBodyDisabled>,
    constructors: (Has<ColliderConstructor>, Has<ColliderConstructorHierarchy>),
    custom_integration: Has<CustomPositionIntegration>,
    gravity_scale: Option<&'static GravityScale>,
    damping: (Option<&'static LinearDamping>, Option<&'static AngularDamping>),
    max_speeds: (Option<&'static MaxLinearSpeed>, Option<&'static MaxAngularSpeed>),
    locked_axes: Option<&'static LockedAxes>,
    sleep_threshold: Option<&'static SleepThreshold>,
    sleeping_disabled: Has<SleepingDisabled>,
    dominance: Option<&'static Dominance>,
    priority: Option<&'static RefinementPriority>,
}

/// The value of a component, or its default if the entity lacks it.
pub(super) fn or_default<T: Copy + Default>(component: Option<&T>) -> T {
    component.copied().unwrap_or_default()
}

impl BodyComponentsItem<'_, '_> {
    /// Whether the body is to stand still, because it is disabled or waits for a collider to be
    /// built.
    fn is_suspended(&self) -> bool {
        self.disabled || (self.kind.is_dynamic() && self.constructors != (false, false))
    }

    /// `desc` with these components written into it. The mass is left unchanged, since computing it
    /// needs the colliders.
    fn for_engine(&self, mut desc: BodyDesc) -> BodyDesc {
        desc.kind = match self.kind {
            _ if self.is_suspended() => BodyKind::Static,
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
        // A threshold of zero keeps the body awake.
        desc.linear_sleep_threshold = if self.sleeping_disabled { 0.0 } else { threshold.linear };
        desc.angular_sleep_threshold = threshold.angular;
        desc.dominance = or_default(self.dominance).0;
        desc.priority = or_default(self.priority).0;
        desc.user_data = self.entity.to_bits();
        desc
    }
}

/// What reconciling a body reads and writes of the ECS.
#[derive(SystemParam)]
pub(crate) struct Bodies<'w, 's> {
    components: Query<'w, 's, BodyComponents>,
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
    /// Adds, updates or removes the entity's body. An error means that the body must be rejected.
    pub(super) fn reconcile(
        &mut self,
        sim: &mut Simulation,
        hierarchy: &Hierarchy,
        entity: Entity,
    ) -> Result<(), Error> {
        let components = self.components.get(entity);
        let mut link = self.links.get_mut(entity).ok().map(|(link, _)| link);
        let (Ok(components), Some(link)) = (components, link.as_mut()) else {
            sim.remove_body(entity);
            sim.faults.clear(entity, FaultKind::Load);
            link.into_iter().for_each(|mut link| link.id = None);
            return Ok(());
        };
        let link = link.bypass_change_detection();
        hierarchy.check_depth(entity)?;
        let kinematic = components.kind.is_kinematic() && !components.is_suspended();
        link.custom_integration = kinematic && components.custom_integration;
        let id = sim.registry.body(entity).filter(|&id| link.id == Some(id));
        let old = id.and_then(|id| sim.engine.body(id)).map(|body| body.desc());
        let desc = components.for_engine(old.cloned().unwrap_or_default());
        let id = id.filter(|_| old.is_some());
        if old.is_none_or(|old| old.kind != desc.kind) {
            // The colliders of a new body, or of a body that changed kind, start from the body's
            // present stretch (its scale, mirror and shear in the world).
            sim.set_stretch(entity, link, hierarchy.in_world(entity).stretch);
            sim.registry.dirty_subtrees.insert(entity);
        }
        if let Some(id) = id {
            sim.engine.set_body(id, desc)?;
            // `follows_target` marks a kinematic body that is on its way to its `Transform`, at a
            // velocity that `sync::kinematic` sets. `sync::motion` decides whether it goes on.
            sim.registry.edited.extend(link.follows_target.then_some(entity));
            if link.follows_target && !kinematic {
                // A body that stops being kinematic starts from where the game last put its
                // `Transform`.
                link.follows_target = false;
                let pose = hierarchy.world_pose(entity, sim.locator());
                sim.engine.set_world_pose(id, pose)?;
                link.forget_transform();
            }
            if !link.follows_target {
                sim.engine.set_velocity(id, link.own_velocity())?;
            }
        } else {
            sim.remove_body(entity);
            // `Position` is an `f32`. `unround` takes its lost digits from these exact points.
            let known = [
                hierarchy.exact.get(entity).ok().map(|exact| WorldPoint(exact.0)),
                sim.registry.arrivals.get(&entity).copied(),
                // A root's `Transform` has no more digits than its `Position`.
                hierarchy
                    .has_parent(entity)
                    .then(|| hierarchy.world_pose(entity, sim.locator()).position),
            ];
            let position = unround(link.position.0, sim.engine.origin(), known);
            let pose = WorldPose { position, rotation: link.rotation.0 };
            let id = sim.engine.add_body_at(desc, pose, link.own_velocity())?;
            (link.id, link.follows_target) = (Some(id), false);
            sim.registry.bodies.insert(entity, id);
        }

        let registry = &mut *sim.registry;
        if kinematic {
            registry
                .kinematic_targets
                .entry(entity)
                .or_insert_with(|| KinematicTarget::at(link.pose()));
        } else {
            registry.kinematic_targets.swap_remove(&entity);
        }
        let toggled = if components.is_suspended() {
            registry.suspended.insert(entity)
        } else {
            registry.suspended.remove(&entity)
        };
        // The body's colliders and joints depend on whether it is suspended, so both are checked
        // again.
        if toggled {
            registry.dirty_subtrees.insert(entity);
            registry.body_removed = true;
        }
        Ok(())
    }

    /// The scale, mirror and shear that a body passes on to its colliders.
    pub(super) fn stretch_of(&self, body: Entity) -> Mat3 {
        self.links.get(body).map_or(Mat3::IDENTITY, |(link, _)| link.stretch)
    }

    /// Reports a fault of an entity, and removes its body from the engine if it has one.
    pub(super) fn reject(&mut self, sim: &mut Simulation, entity: Entity, cause: Error) {
        match self.links.get_mut(entity) {
            Ok((mut link, _)) => sim.reject(entity, link.bypass_change_detection(), cause),
            Err(_) => sim.faults.report(entity, FaultKind::BodyOrCollider, cause),
        }
    }

    /// Writes a body's computed mass, and puts it to sleep or wakes it if the game has added or
    /// removed `Sleeping`. Call it once the body's colliders are in the engine.
    pub(super) fn finish(&mut self, sim: &mut Simulation, entity: Entity) {
        let Ok((mut link, sleeping)) = self.links.get_mut(entity) else { return };
        let Some((id, body)) = link.id.and_then(|id| Some((id, sim.engine.body(id)?))) else {
            return;
        };
        if let Ok((mut mass, mut inertia, mut center)) = self.masses.get_mut(entity) {
            let properties = body.mass_properties();
            mass.set_if_neq(ComputedMass(properties.mass));
            inertia.set_if_neq(ComputedAngularInertia(properties.inertia));
            center.set_if_neq(ComputedCenterOfMass(properties.center));
        }
        if std::mem::replace(&mut link.bypass_change_detection().asleep, sleeping) != sleeping {
            if sleeping { sim.engine.sleep_body(id) } else { sim.engine.wake_body(id) }.ok();
        }
    }
}
