//! The events and components that tell a game of contacts, and the systems that send impacts and
//! fill a new `CollidingEntities`. `report` sends the starts and ends.

use bevy::ecs::entity::EntityHashSet;
use bevy::prelude::*;
use cairn_physics::{ContactSide, Impact};

use crate::contact::Collisions;
use crate::engine::entity;
use crate::worlds::Worlds;

/// Makes this collider's contacts send [`CollisionStart`] and [`CollisionEnd`].
#[derive(Component, Clone, Copy, Debug, Default, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct CollisionEventsEnabled;

macro_rules! collision_event {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        ///
        /// The event is sent once as a message if either collider has [`CollisionEventsEnabled`].
        /// It also goes to the observers of each collider that has that component, with that
        /// collider as `collider1`.
        #[derive(EntityEvent, Message, Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name {
            /// One collider.
            #[event_target]
            pub collider1: Entity,
            /// The other collider.
            pub collider2: Entity,
            /// The body of `collider1`, if it has one.
            pub body1: Option<Entity>,
            /// The body of `collider2`, if it has one.
            pub body2: Option<Entity>,
        }

        impl $name {
            pub(super) fn between(a: ContactSide, b: ContactSide) -> Option<Self> {
                let (collider1, collider2) = (entity(a.collider_data)?, entity(b.collider_data)?);
                Some(Self { collider1, collider2, body1: entity(a.body_data), body2: entity(b.body_data) })
            }
        }
    };
}

collision_event! {
    /// Two colliders began to touch.
    ///
    /// ```
    /// # use bevy::prelude::*;
    /// # use bevy_cairn::prelude::*;
    /// # fn setup(mut commands: Commands) {
    /// commands
    ///     .spawn((Collider::cuboid(2.0, 0.1, 2.0), CollisionEventsEnabled))
    ///     .observe(|start: On<CollisionStart>| info!("{} is on the plate", start.collider2));
    /// # }
    /// ```
    CollisionStart
}

collision_event! {
    /// Two colliders stopped touching, or one was removed. Each start has exactly one end, and
    /// falling asleep does not end a contact.
    CollisionEnd
}

/// The colliders that touch this one. Add it to a collider, and physics keeps it current.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq, Deref, DerefMut, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct CollidingEntities(#[entities] pub EntityHashSet);

/// Makes this collider send a [`CollisionImpact`] for each contact that exceeds both thresholds.
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct ImpactThreshold {
    /// The threshold on the speed of approach in m/s, by default 0.5. It keeps resting and sliding
    /// contacts from sending impacts.
    pub speed: f32,
    /// The threshold on the normal impulse of one step in N·s, by default zero.
    pub impulse: f32,
}

impl Default for ImpactThreshold {
    fn default() -> Self {
        Self { speed: 0.5, impulse: 0.0 }
    }
}

impl ImpactThreshold {
    pub(crate) fn for_engine(self) -> cairn_physics::ImpactThreshold {
        cairn_physics::ImpactThreshold { speed: self.speed, impulse: self.impulse }
    }
}

/// Two colliders hit each other, which is the cue for a sound or a rumble. An impact can come
/// without a [`CollisionStart`], as when a box that stands on an edge falls flat.
///
/// The event is sent once as a message. It also goes to the observers of each collider whose
/// [`ImpactThreshold`] it exceeds, with that collider as `collider1`.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// # fn setup(mut commands: Commands) {
/// commands
///     .spawn((RigidBody::Dynamic, Collider::sphere(0.1), ImpactThreshold::default()))
///     .observe(|hit: On<CollisionImpact>| info!("knock at {}, {} m/s", hit.point, hit.speed));
/// # }
/// ```
#[derive(EntityEvent, Message, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct CollisionImpact {
    /// One collider.
    #[event_target]
    pub collider1: Entity,
    /// The other collider.
    pub collider2: Entity,
    /// The body of `collider1`, if it has one.
    pub body1: Option<Entity>,
    /// The body of `collider2`, if it has one.
    pub body2: Option<Entity>,
    /// The centre of the contact, in the world.
    pub point: Vec3,
    /// The normal, from the first collider to the second.
    pub normal: Vec3,
    /// The speed at which the colliders were approaching when the step began, in m/s.
    pub speed: f32,
    /// The normal impulse between the colliders in that step, in N·s.
    pub impulse: f32,
    /// For each collider that has [`TriangleMaterials`](crate::TriangleMaterials), the index of the
    /// material that was hit.
    pub materials: [Option<u8>; 2],
}

/// Fills each new [`CollidingEntities`], which has missed the starts of the contacts that exist.
pub(crate) fn fill_new_colliding_entities(
    collisions: Collisions,
    mut sets: Query<(Entity, &mut CollidingEntities), Added<CollidingEntities>>,
) {
    for (entity, mut set) in &mut sets {
        set.0 = collisions.entities_colliding_with(entity).collect();
    }
}

/// Sends the step's [`CollisionImpact`]s.
pub(crate) fn report_impacts(
    worlds: Res<Worlds>,
    thresholds: Query<&ImpactThreshold>,
    mut messages: If<MessageWriter<CollisionImpact>>,
    mut commands: Commands,
) {
    for impact @ &Impact { sides: [a, b], point, normal, speed, impulse, .. } in
        worlds.stepping().flat_map(|it| it.engine.impacts())
    {
        let [first, second] = impact.materials;
        let view = |a, b, normal, materials| {
            let CollisionStart { collider1, collider2, body1, body2 } =
                CollisionStart::between(a, b)?;
            let event = CollisionImpact {
                collider1,
                collider2,
                body1,
                body2,
                point,
                normal,
                speed,
                impulse,
                materials,
            };
            impact.exceeds(thresholds.get(collider1).ok()?.for_engine()).then_some(event)
        };
        let views = [view(a, b, normal, [first, second]), view(b, a, -normal, [second, first])];
        messages.write_batch(views[0].or(views[1]));
        views.into_iter().flatten().for_each(|event| commands.trigger(event));
    }
}
