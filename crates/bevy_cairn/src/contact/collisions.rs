//! [`Collisions`], which reads the engine's contacts, and [`ContactPair`], a copy of one contact
//! with entities in place of the engine's ids. Nothing here writes to the engine.

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::{Contact, ContactManifold, ContactPoint};

use crate::engine::entity;
use crate::worlds::{InWorld, WorldState, Worlds};

/// A system parameter that reads which colliders touch as of the last step, asleep or awake. The
/// colliders need no extra component.
///
/// A [`ContactPair`] is built only when it is asked for, so pairs cost nothing otherwise.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// # #[derive(Component)] struct Scales;
/// fn weigh(scales: Single<Entity, With<Scales>>, collisions: Collisions, time: Res<Time<Fixed>>) {
///     let pairs = collisions.collisions_with(*scales);
///     let impulse: f32 = pairs.map(|pair| pair.total_normal_impulse_magnitude()).sum();
///     info!("{} N", impulse / time.timestep().as_secs_f32());
/// }
/// # bevy::ecs::system::assert_is_system(weigh);
/// ```
#[derive(SystemParam)]
pub struct Collisions<'w> {
    worlds: Res<'w, Worlds>,
}

impl Collisions<'_> {
    /// The contact between two colliders if they touch, with `entity1` as `collider1`.
    pub fn get(&self, entity1: Entity, entity2: Entity) -> Option<ContactPair> {
        let WorldState { engine, registry, .. } = self.worlds.of(entity1)?;
        let colliders = [registry.collider(entity1)?, registry.collider(entity2)?];
        Some(ContactPair::take(&mut engine.contact_between(colliders)?)?.with_first(entity1))
    }

    /// Whether two colliders touch.
    pub fn contains(&self, entity1: Entity, entity2: Entity) -> bool {
        self.get(entity1, entity2).is_some()
    }

    /// Iterates over every pair of colliders that touch in the default world.
    pub fn iter(&self) -> impl Iterator<Item = ContactPair> + use<> {
        self.iter_in(InWorld::Default)
    }

    /// Iterates over every pair of colliders that touch in one world.
    pub fn iter_in(&self, world: InWorld) -> impl Iterator<Item = ContactPair> + use<> {
        let contacts = self.worlds.states.get(world).map(|world| world.engine.contacts());
        contacts.into_iter().flatten().filter_map(|mut contact| ContactPair::take(&mut contact))
    }

    /// Iterates over the contacts of one collider, which is `collider1` in each pair.
    pub fn collisions_with(&self, entity: Entity) -> impl Iterator<Item = ContactPair> + use<> {
        let world = self.worlds.of(entity);
        let contacts =
            world.and_then(|it| Some(it.engine.contacts_of(it.registry.collider(entity)?)));
        let pairs = contacts
            .into_iter()
            .flatten()
            .filter_map(|mut contact| ContactPair::take(&mut contact));
        pairs.map(move |pair| pair.with_first(entity))
    }

    /// The colliders that touch one collider.
    pub fn entities_colliding_with(&self, entity: Entity) -> impl Iterator<Item = Entity> + use<> {
        self.collisions_with(entity).map(|pair| pair.collider2)
    }
}

/// The contact between two colliders.
#[derive(Clone, Debug, PartialEq)]
pub struct ContactPair {
    /// One collider.
    pub collider1: Entity,
    /// The other collider.
    pub collider2: Entity,
    /// The body of `collider1`, if it has one.
    pub body1: Option<Entity>,
    /// The body of `collider2`, if it has one.
    pub body2: Option<Entity>,
    /// A manifold for each pair of parts that meet, such as the children of compounds, and for each
    /// distinct normal of a mesh. Normals point from `collider1` to `collider2`. A sensor has no
    /// manifolds.
    pub manifolds: Vec<ContactManifold>,
    touching: bool,
    sensor: bool,
}

impl ContactPair {
    /// The pair for one of the engine's contacts, whose manifolds are moved out of it.
    pub(super) fn take(contact: &mut Contact) -> Option<Self> {
        let [a, b] = contact.sides;
        Some(Self {
            collider1: entity(a.collider_data)?,
            collider2: entity(b.collider_data)?,
            body1: entity(a.body_data),
            body2: entity(b.body_data),
            manifolds: std::mem::take(&mut contact.manifolds),
            touching: contact.touching,
            sensor: contact.sensor,
        })
    }

    /// This pair with `collider` as its first, flipped if need be.
    fn with_first(mut self, collider: Entity) -> Self {
        if self.collider1 == collider {
            return self;
        }
        for manifold in &mut self.manifolds {
            manifold.materials.reverse();
            (manifold.normal, manifold.tangent_velocity) =
                (-manifold.normal, -manifold.tangent_velocity);
            manifold
                .points
                .iter_mut()
                .for_each(|point| std::mem::swap(&mut point.anchor1, &mut point.anchor2));
        }
        Self {
            collider1: self.collider2,
            collider2: self.collider1,
            body1: self.body2,
            body2: self.body1,
            ..self
        }
    }

    /// Whether the two colliders touch. A collision hook also sees pairs that are only about to
    /// touch.
    pub fn is_touching(&self) -> bool {
        self.touching
    }

    /// Whether the contact pushes the colliders apart. This is false if either is a sensor.
    pub fn generates_constraints(&self) -> bool {
        !self.sensor
    }

    /// The normal impulse of the last step on the second collider, in N·s.
    pub fn total_normal_impulse(&self) -> Vec3 {
        self.manifolds
            .iter()
            .map(|manifold| manifold.normal * manifold.total_normal_impulse())
            .sum()
    }

    /// The sum of the normal impulses at all points in N·s, whatever their directions.
    pub fn total_normal_impulse_magnitude(&self) -> f32 {
        self.manifolds.iter().map(ContactManifold::total_normal_impulse).sum()
    }

    /// The greatest normal impulse on the second collider at any one point, in N·s.
    pub fn max_normal_impulse(&self) -> Vec3 {
        let impulses =
            self.manifolds.iter().map(|manifold| manifold.normal * manifold.max_normal_impulse());
        impulses
            .max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()))
            .unwrap_or_default()
    }

    /// The length of [`max_normal_impulse`](Self::max_normal_impulse).
    pub fn max_normal_impulse_magnitude(&self) -> f32 {
        self.max_normal_impulse().length()
    }

    /// The point with the greatest penetration.
    pub fn find_deepest_contact(&self) -> Option<&ContactPoint> {
        let points = self.manifolds.iter().flat_map(|manifold| &manifold.points);
        points.max_by(|a, b| a.penetration.total_cmp(&b.penetration))
    }
}
