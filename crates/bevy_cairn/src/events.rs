//! What a step tells the game.

use bevy::prelude::*;
use cairn_physics::{ContactChange, ContactSide};

use crate::JointDisabled;
use crate::engine::{Engine, entity};

/// Has this collider's contacts send [`CollisionStart`] and [`CollisionEnd`].
#[derive(Component, Clone, Copy, Debug, Default, Reflect)]
#[reflect(Component, Default)]
pub struct CollisionEventsEnabled;

macro_rules! collision_event {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        ///
        /// It is sent once as a message if either collider has [`CollisionEventsEnabled`], and to the
        /// observers of each that has, which is then `collider1`.
        #[derive(EntityEvent, Message, Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name {
            /// One collider.
            #[event_target]
            pub collider1: Entity,
            /// The other collider.
            pub collider2: Entity,
            /// The body of the first, if it has one.
            pub body1: Option<Entity>,
            /// The body of the second, if it has one.
            pub body2: Option<Entity>,
        }

        impl $name {
            fn between(a: ContactSide, b: ContactSide) -> Option<Self> {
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
    /// Two colliders stopped touching, or one was removed. Falling asleep does not end a contact.
    CollisionEnd
}

/// A joint passed its break force or torque, and was given [`JointDisabled`]. Remove that to mend it.
///
/// It is sent as a message, and to the joint's observers.
#[derive(EntityEvent, Message, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct JointBroken {
    /// The joint.
    pub entity: Entity,
}

pub(crate) fn report(
    engine: Res<Engine>,
    listeners: Query<(), With<CollisionEventsEnabled>>,
    (mut starts, mut ends): (MessageWriter<CollisionStart>, MessageWriter<CollisionEnd>),
    mut breaks: MessageWriter<JointBroken>,
    mut commands: Commands,
) {
    for event in engine.contact_events() {
        let [a, b] = event.sides;
        let listens = |(side, _): &(ContactSide, _)| {
            entity(side.collider_data).is_some_and(|e| listeners.contains(e))
        };
        let views = [(a, b), (b, a)].into_iter().filter(listens);
        match event.change {
            ContactChange::Started => {
                starts.write_batch(CollisionStart::between(a, b));
                views
                    .filter_map(|(a, b)| CollisionStart::between(a, b))
                    .for_each(|start| commands.trigger(start));
            }
            ContactChange::Ended => {
                ends.write_batch(CollisionEnd::between(a, b));
                views
                    .filter_map(|(a, b)| CollisionEnd::between(a, b))
                    .for_each(|end| commands.trigger(end));
            }
        }
    }
    for entity in engine.broken_joints().iter().filter_map(|&(_, data)| entity(data)) {
        commands.entity(entity).try_insert(JointDisabled);
        breaks.write(JointBroken { entity });
        commands.trigger(JointBroken { entity });
    }
}
