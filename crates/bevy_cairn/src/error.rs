//! Bad input is reported once, and never panics.

use std::fmt;
use std::mem::discriminant;

use bevy::ecs::entity::EntityHashMap;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use cairn_physics::Error;

/// Something was refused. It is also logged.
///
/// An entity with a bad description is set aside: it does not move or collide until the fault is
/// mended. A bad setting keeps its last good value, and a bad force is dropped. A fault that stays is
/// not reported again.
#[derive(Message, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PhysicsError {
    /// The entity at fault, unless it is a resource.
    pub entity: Option<Entity>,
    /// The resource, or the entity and its `Name`.
    pub subject: String,
    /// What is wrong with it.
    pub cause: Error,
}

impl fmt::Display for PhysicsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.subject, self.cause)
    }
}

impl std::error::Error for PhysicsError {}

/// What about an entity can be at fault, apart from the rest.
#[derive(Clone, Copy)]
pub(crate) enum Aspect {
    /// Its body or collider.
    Solid,
    Joint,
    Load,
    Drag,
    /// The scene that is to get colliders.
    Scene,
    /// What a hook made of its contacts.
    Hook,
}

/// The faults that stand, and those yet to be reported.
#[derive(Resource, Default)]
pub(crate) struct Faults {
    entities: [EntityHashMap<Error>; 6],
    settings: HashMap<&'static str, Error>,
    fresh: Vec<PhysicsError>,
}

/// A value that changes from one bad number to another is still the same fault.
fn is_same(a: &Error, b: &Error) -> bool {
    match (a, b) {
        (Error::Invalid { field: a, .. }, Error::Invalid { field: b, .. }) => a == b,
        _ => discriminant(a) == discriminant(b),
    }
}

impl Faults {
    pub fn report(&mut self, entity: Entity, aspect: Aspect, cause: Error) {
        if !self.entities[aspect as usize]
            .insert(entity, cause.clone())
            .is_some_and(|old| is_same(&old, &cause))
        {
            self.fresh.push(PhysicsError {
                entity: Some(entity),
                subject: format!("entity {entity}"),
                cause,
            });
        }
    }

    pub fn clear(&mut self, entity: Entity, aspect: Aspect) {
        self.entities[aspect as usize].remove(&entity);
    }

    /// Clears an aspect of every entity but those for which `stands` holds.
    pub fn retain(&mut self, aspect: Aspect, stands: impl Fn(Entity) -> bool) {
        self.entities[aspect as usize].retain(|&entity, _| stands(entity));
    }

    pub fn check<T>(
        &mut self,
        entity: Entity,
        aspect: Aspect,
        result: Result<T, Error>,
    ) -> Option<T> {
        result
            .inspect(|_| self.clear(entity, aspect))
            .map_err(|cause| self.report(entity, aspect, cause))
            .ok()
    }

    pub fn check_setting<T>(&mut self, name: &'static str, result: Result<T, Error>) -> Option<T> {
        match &result {
            Ok(_) => drop(self.settings.remove(name)),
            Err(cause)
                if self
                    .settings
                    .insert(name, cause.clone())
                    .is_some_and(|old| is_same(&old, cause)) => {}
            Err(cause) => self.fresh.push(PhysicsError {
                entity: None,
                subject: name.into(),
                cause: cause.clone(),
            }),
        }
        result.ok()
    }
}

pub(crate) fn publish(
    mut faults: ResMut<Faults>,
    names: Query<&Name, Allow<bevy::ecs::entity_disabling::Disabled>>,
    mut messages: MessageWriter<PhysicsError>,
) {
    for mut error in faults.fresh.drain(..) {
        if let Some(name) = error.entity.and_then(|entity| names.get(entity).ok()) {
            error.subject = format!("{} \"{name}\"", error.subject);
        }
        error!("physics refused {error}");
        messages.write(error);
    }
}
