//! Makes the engine's collider agree with one entity, when `reconcile` finds that the entity is
//! *dirty*, or may have changed. It reads the collider's components, its material and its place in
//! the hierarchy. It writes the engine, the registry of the engine's ids, `ColliderOf` and
//! `ColliderAabb`, and reports a default material that is invalid.
//!
//! A collider's *owner* is the nearest entity on or above it that has a `RigidBody`. A collider
//! without one gets a static body of its own in the engine.

use bevy::ecs::entity::EntityIndexSet;
use bevy::ecs::query::QueryData;
use bevy::ecs::system::{Deferred, SystemParam};
use bevy::prelude::*;
use cairn_physics::{BodyDesc, BodyKind, ColliderDesc, Error, Material, Role, Shape, Velocity};

use super::Simulation;
use super::bodies::{Bodies, or_default};
use super::hierarchy::Hierarchy;
use super::owners::NewOwners;
use super::writeback::write_aabb;
use crate::body::Mass;
use crate::collider::*;
use crate::config::DefaultMaterials;
use crate::contact::{
    ActiveCollisionHooks, CollidingEntities, CollisionEventsEnabled, ImpactThreshold,
};
use crate::limits;
use crate::registry::ColliderEntry;
use crate::worlds::InWorld;

/// The components that describe a collider, apart from its material.
#[derive(QueryData)]
struct ColliderComponents {
    entity: Entity,
    collider: &'static Collider,
    density: Option<&'static ColliderDensity>,
    mass: Option<&'static Mass>,
    layers: Option<&'static CollisionLayers>,
    margin: Option<&'static CollisionMargin>,
    sensor: Has<Sensor>,
    disabled: Has<ColliderDisabled>,
    wants_events: (Has<CollisionEventsEnabled>, Has<CollidingEntities>),
    impacts: Option<&'static ImpactThreshold>,
    hooks: Option<&'static ActiveCollisionHooks>,
    triangle_materials: Option<&'static TriangleMaterials>,
}

impl ColliderComponentsItem<'_, '_> {
    /// The engine's description of this collider, with the given shape. The collider of a
    /// `suspended` body, which is disabled or waits for a collider to be built, acts as a sensor.
    fn for_engine(&self, shape: Shape, suspended: bool) -> ColliderDesc {
        let mut desc = ColliderDesc::new(shape);
        desc.density = if self.sensor { 0.0 } else { or_default(self.density).0 };
        desc.layers = or_default(self.layers).for_engine();
        desc.margin = or_default(self.margin).0;
        desc.role = match self.sensor || suspended {
            _ if self.disabled => Role::Inert,
            true => Role::Sensor,
            false => Role::Solid,
        };
        desc.events = self.wants_events != (false, false);
        desc.impacts = self.impacts.map(|threshold| threshold.for_engine());
        // A reviewed collider's contacts go through the collision hooks.
        desc.reviewed = !or_default(self.hooks).is_empty();
        desc.triangle_materials = self.triangle_materials.map(TriangleMaterials::for_engine);
        desc.user_data = self.entity.to_bits();
        desc
    }
}

type MaterialComponents = (
    Option<&'static Friction>,
    Option<&'static Restitution>,
    Option<&'static RollingResistance>,
    Option<&'static SpinningResistance>,
    Option<&'static SurfaceVelocity>,
    Option<&'static ContactSoftness>,
);

/// What reconciling a collider reads and writes of the ECS.
#[derive(SystemParam)]
pub(crate) struct Colliders<'w, 's> {
    colliders: Query<'w, 's, ColliderComponents>,
    bounds: Query<'w, 's, &'static mut ColliderAabb>,
    owners: Query<'w, 's, &'static ColliderOf>,
    new_owners: Deferred<'s, NewOwners>,
    materials: Query<'w, 's, MaterialComponents>,
    defaults: Res<'w, DefaultMaterials>,
}

impl Colliders<'_, '_> {
    /// Whether the entity has a collider.
    pub(super) fn has(&self, entity: Entity) -> bool {
        self.colliders.contains(entity)
    }

    /// Adds, updates or removes the entity's collider. The bodies whose mass may change as a result
    /// are added to `dirty_masses`. After an error the engine has no collider for the entity.
    pub(super) fn reconcile(
        &mut self,
        sim: &mut Simulation,
        (hierarchy, bodies): (&Hierarchy, &Bodies),
        entity: Entity,
        dirty_masses: &mut EntityIndexSet,
    ) -> Result<(), Error> {
        let mut old = sim.registry.colliders.remove(&entity);
        dirty_masses.extend(old.as_ref().and_then(|old| old.owner));
        let owner = self.has(entity).then(|| hierarchy.body_of(entity)).flatten();
        match (self.owners.get(entity).ok().map(|of| of.body), owner) {
            _ if !sim.owns(entity) => {}
            (before, _) if before != owner => self.new_owners.push((entity, owner)),
            _ => {}
        }
        let new = self.add_or_update(sim, (hierarchy, bodies), (entity, owner), &mut old);
        match old {
            Some(ColliderEntry { owner: None, body, .. }) => {
                sim.engine.remove_body(body);
                sim.registry.body_removed = true;
            }
            Some(ColliderEntry { id, .. }) => sim.engine.remove_collider(id),
            None => {}
        }
        if let Some(entry) = new? {
            dirty_masses.extend(entry.owner);
            sim.engine
                .collider(entry.id)
                .into_iter()
                .for_each(|collider| write_aabb(&mut self.bounds, collider));
            sim.registry.colliders.insert(entity, entry);
        }
        Ok(())
    }

    /// Puts the collider in the engine, if it should be there. If the `old` collider could be
    /// updated in place, `old` is set to `None`. Otherwise it is left for the caller to remove.
    fn add_or_update(
        &self,
        sim: &mut Simulation,
        (hierarchy, bodies): (&Hierarchy, &Bodies),
        (entity, owner): (Entity, Option<Entity>),
        old: &mut Option<ColliderEntry>,
    ) -> Result<Option<ColliderEntry>, Error> {
        let Some(components) = self.colliders.get(entity).ok().filter(|_| sim.owns(entity)) else {
            return Ok(None);
        };
        hierarchy.check_depth(entity)?;
        owner.map_or(Ok(()), |owner| sim.check_owns("body of the collider", owner))?;
        if let Some(&Mass(mass)) =
            components.mass.filter(|mass| !(0.0..=limits::MAX_MASS).contains(&mass.0))
        {
            return Err(Error::invalid(
                "mass",
                mass,
                format_args!("between 0 and {:e}", limits::MAX_MASS),
            ));
        }
        let suspended = owner.is_some_and(|owner| sim.registry.suspended.contains(&owner));
        let (body, placement) = match owner.map(|owner| (owner, sim.registry.bodies.get(&owner))) {
            Some((owner, Some(&body))) => {
                (Some(body), hierarchy.in_body(entity, owner, bodies.stretch_of(owner)))
            }
            // The engine refused the body for bad input, so its colliders wait until it is valid
            // again.
            Some((_, None)) => return Ok(None),
            None => (None, hierarchy.in_world(entity)),
        };

        let own_pose = owner.is_none().then(|| hierarchy.world_pose(entity, sim.locator()));
        // `source` is the shape and its stretch: the scale, mirror and shear that it inherits. The
        // engine's shape is built from them again only if they have changed.
        let (engine, source) =
            (&mut *sim.engine, (components.collider.0.clone()?, placement.stretch));
        let reusable = old
            .as_ref()
            .filter(|old| old.owner == owner && body.is_none_or(|body| body == old.body));
        let same_shape = reusable
            .filter(|old| old.source.as_ref() == Some(&source))
            .and_then(|old| engine.collider(old.id));
        let shape = same_shape.map_or_else(
            || source.0.stretched(source.1),
            |same_shape| Ok(same_shape.desc().shape.clone()),
        )?;
        let mut desc = components.for_engine(shape, suspended);
        desc.pose = if owner.is_some() { placement.pose } else { default() };
        desc.material = self.material(sim.name, entity, owner);

        if let Some(&ColliderEntry { id, body, .. }) = reusable {
            if let Some(pose) = own_pose
                && engine.body(body).is_some_and(|body| body.world_pose() != pose)
            {
                engine.set_world_pose(body, pose)?;
            }
            engine.set_collider(id, desc)?;
            *old = None;
            return Ok(Some(ColliderEntry { id, body, owner, source: Some(source) }));
        }
        let body = body.map_or_else(
            || {
                engine.add_body_at(
                    BodyDesc::new(BodyKind::Static),
                    own_pose.unwrap_or_default(),
                    Velocity::ZERO,
                )
            },
            Ok,
        )?;
        let id = engine.add_collider(body, desc);
        if id.is_err() && owner.is_none() {
            engine.remove_body(body);
        }
        Ok(Some(ColliderEntry { id: id?, body, owner, source: Some(source) }))
    }

    /// The material of a collider. Each property comes from the collider's entity, or else from its
    /// body's entity, or else is the default.
    fn material(&self, world: InWorld, entity: Entity, owner: Option<Entity>) -> Material {
        let components_of = |entity: Option<Entity>| {
            entity.and_then(|entity| self.materials.get(entity).ok()).unwrap_or_default()
        };
        let (own, body) =
            (components_of(Some(entity)), components_of(owner.filter(|&it| it != entity)));
        let defaults = self.defaults.of(world);
        let surface = SurfaceMaterial {
            friction: *own.0.or(body.0).unwrap_or(&defaults.0),
            restitution: *own.1.or(body.1).unwrap_or(&defaults.1),
            rolling_resistance: or_default(own.2.or(body.2)).0,
            spinning_resistance: or_default(own.3.or(body.3)).0,
            surface_velocity: or_default(own.4.or(body.4)).0,
            softness: own.5.or(body.5).copied(),
        };
        surface.for_engine()
    }
}
