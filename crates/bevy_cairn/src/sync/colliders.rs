use bevy::ecs::entity::EntityIndexSet;
use bevy::ecs::query::QueryData;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::{
    BodyDesc, BodyId, BodyKind, ColliderDesc, ColliderId, Error, Material, Role, Shape, Velocity,
};

use super::Bridge;
use super::bodies::{Bodies, or_default};
use super::hierarchy::Hierarchy;
use super::writeback::write_aabb;
use crate::limits;
use crate::prelude::*;

/// A collider that is in the engine.
#[derive(Clone)]
pub(super) struct Entry {
    pub id: ColliderId,
    pub body: BodyId,
    /// The body's entity. Without one, `body` is a static one made for this collider.
    pub owner: Option<Entity>,
    /// What the engine's shape was made from, since stretching may mean building a hull.
    pub source: Option<(Shape, Mat3)>,
}

#[derive(QueryData)]
struct Description {
    entity: Entity,
    collider: &'static Collider,
    density: Option<&'static ColliderDensity>,
    mass: Option<&'static Mass>,
    layers: Option<&'static CollisionLayers>,
    margin: Option<&'static CollisionMargin>,
    sensor: Has<Sensor>,
    disabled: Has<ColliderDisabled>,
    listens: (Has<CollisionEventsEnabled>, Has<CollidingEntities>),
    impacts: Option<&'static ImpactThreshold>,
    hooks: Option<&'static ActiveCollisionHooks>,
}

impl DescriptionItem<'_, '_> {
    fn for_engine(&self, shape: Shape, held: bool) -> ColliderDesc {
        let mut desc = ColliderDesc::new(shape);
        desc.density = if self.sensor { 0.0 } else { or_default(self.density).0 };
        desc.layers = or_default(self.layers).for_engine();
        desc.margin = or_default(self.margin).0;
        desc.role = match self.sensor || held {
            _ if self.disabled => Role::Inert,
            true => Role::Sensor,
            false => Role::Solid,
        };
        desc.events = self.listens != (false, false);
        desc.impacts = self.impacts.map(|threshold| threshold.for_engine());
        desc.reviewed = !or_default(self.hooks).is_empty();
        desc.user_data = self.entity.to_bits();
        desc
    }
}

type Surface = (
    Option<&'static Friction>,
    Option<&'static Restitution>,
    Option<&'static RollingResistance>,
    Option<&'static SpinningResistance>,
    Option<&'static SurfaceVelocity>,
    Option<&'static ContactSoftness>,
);

#[derive(SystemParam)]
pub(crate) struct Colliders<'w, 's> {
    colliders: Query<'w, 's, Description>,
    bounds: Query<'w, 's, &'static mut ColliderAabb>,
    owners: Query<'w, 's, &'static ColliderOf>,
    commands: Commands<'w, 's>,
    surfaces: Query<'w, 's, Surface>,
    wanted: (If<Res<'w, DefaultFriction>>, If<Res<'w, DefaultRestitution>>),
    /// The last of those that were valid.
    defaults: Local<'s, (Friction, Restitution)>,
}

fn material(friction: Friction, restitution: Restitution) -> Material {
    let mut material = Material::new(friction.dynamic_coefficient, restitution.coefficient);
    material.static_friction = friction.static_coefficient;
    material.friction_combine = friction.combine_rule.for_engine();
    material.restitution_combine = restitution.combine_rule.for_engine();
    material
}

impl Colliders<'_, '_> {
    pub(super) fn has(&self, entity: Entity) -> bool {
        self.colliders.contains(entity)
    }

    pub(super) fn refresh_defaults(&mut self, bridge: &mut Bridge) {
        if !self.wanted.0.is_changed() && !self.wanted.1.is_changed() {
            return;
        }
        let (friction, restitution, before) = (***self.wanted.0, ***self.wanted.1, *self.defaults);
        if bridge
            .faults
            .check_setting("DefaultFriction", material(friction, default()).check())
            .is_some()
        {
            self.defaults.0 = friction;
        }
        if bridge
            .faults
            .check_setting("DefaultRestitution", material(default(), restitution).check())
            .is_some()
        {
            self.defaults.1 = restitution;
        }
        if *self.defaults != before {
            bridge
                .registry
                .dirty
                .extend(self.colliders.iter().map(|description| description.entity));
        }
    }

    /// Adds the bodies whose mass this may change to `reweighed`.
    pub(super) fn reconcile(
        &mut self,
        bridge: &mut Bridge,
        (hierarchy, bodies): (&Hierarchy, &Bodies),
        entity: Entity,
        reweighed: &mut EntityIndexSet,
    ) -> Result<(), Error> {
        let mut old = bridge.registry.colliders.remove(&entity);
        reweighed.extend(old.as_ref().and_then(|old| old.owner));
        let owner = self.has(entity).then(|| hierarchy.body_of(entity)).flatten();
        match (self.owners.get(entity).ok().map(|of| of.body), owner) {
            (before, Some(body)) if before != owner => {
                _ = self.commands.entity(entity).try_insert(ColliderOf { body })
            }
            (Some(_), None) => _ = self.commands.entity(entity).try_remove::<ColliderOf>(),
            _ => {}
        }
        let new = self.place(bridge, (hierarchy, bodies), (entity, owner), &mut old);
        match old {
            Some(Entry { owner: None, body, .. }) => {
                bridge.engine.remove_body(body);
                bridge.registry.lost_body = true;
            }
            Some(Entry { id, .. }) => bridge.engine.remove_collider(id),
            None => {}
        }
        if let Some(entry) = new? {
            reweighed.extend(entry.owner);
            bridge
                .engine
                .collider(entry.id)
                .into_iter()
                .for_each(|collider| write_aabb(&mut self.bounds, collider));
            bridge.registry.colliders.insert(entity, entry);
        }
        Ok(())
    }

    /// Puts the collider in the engine, if it should be there. Takes `old` if that could be updated.
    fn place(
        &self,
        bridge: &mut Bridge,
        (hierarchy, bodies): (&Hierarchy, &Bodies),
        (entity, owner): (Entity, Option<Entity>),
        old: &mut Option<Entry>,
    ) -> Result<Option<Entry>, Error> {
        let Ok(description) = self.colliders.get(entity) else { return Ok(None) };
        hierarchy.check_depth(entity)?;
        if let Some(&Mass(mass)) =
            description.mass.filter(|mass| !(0.0..=limits::MAX_MASS).contains(&mass.0))
        {
            return Err(Error::invalid(
                "mass",
                mass,
                format_args!("between 0 and {:e}", limits::MAX_MASS),
            ));
        }
        let held = owner.is_some_and(|owner| bridge.registry.held.contains(&owner));
        let (body, placement) = match owner.map(|owner| (owner, bridge.registry.bodies.get(&owner)))
        {
            Some((owner, Some(&body))) => {
                (Some(body), hierarchy.in_body(entity, owner, bodies.stretch_of(owner)))
            }
            // It waits for its body to be mended.
            Some((_, None)) => return Ok(None),
            None => (None, hierarchy.in_world(entity)),
        };

        let (engine, source) =
            (&mut *bridge.engine, (description.collider.0.clone()?, placement.stretch));
        let kept = old
            .as_ref()
            .filter(|old| old.owner == owner && body.is_none_or(|body| body == old.body));
        let made = kept
            .filter(|old| old.source.as_ref() == Some(&source))
            .and_then(|old| engine.collider(old.id));
        let shape = made
            .map_or_else(|| source.0.stretched(source.1), |made| Ok(made.desc().shape.clone()))?;
        let mut desc = description.for_engine(shape, held);
        desc.pose = if owner.is_some() { placement.pose } else { default() };
        desc.material = self.material(entity, owner);

        if let Some(&Entry { id, body, .. }) = kept {
            if owner.is_none()
                && engine.body(body).is_some_and(|body| body.pose() != placement.pose)
            {
                engine.set_pose(body, placement.pose)?;
            }
            engine.set_collider(id, desc)?;
            *old = None;
            return Ok(Some(Entry { id, body, owner, source: Some(source) }));
        }
        let body = body.map_or_else(
            || engine.add_body(BodyDesc::new(BodyKind::Static), placement.pose, Velocity::ZERO),
            Ok,
        )?;
        let id = engine.add_collider(body, desc);
        if id.is_err() && owner.is_none() {
            engine.remove_body(body);
        }
        Ok(Some(Entry { id: id?, body, owner, source: Some(source) }))
    }

    /// Each property comes from the collider, or else from its body, or else is the default.
    fn material(&self, entity: Entity, owner: Option<Entity>) -> Material {
        let surface = |entity: Option<Entity>| {
            entity.and_then(|entity| self.surfaces.get(entity).ok()).unwrap_or_default()
        };
        let (own, body) = (surface(Some(entity)), surface(owner));
        let mut material = material(
            *own.0.or(body.0).unwrap_or(&self.defaults.0),
            *own.1.or(body.1).unwrap_or(&self.defaults.1),
        );
        material.rolling_resistance = or_default(own.2.or(body.2)).0;
        material.spinning_resistance = or_default(own.3.or(body.3)).0;
        material.surface_velocity = or_default(own.4.or(body.4)).0;
        material.softness =
            own.5.or(body.5).map(|soft| Spring::new(soft.frequency, soft.damping_ratio));
        material
    }
}
