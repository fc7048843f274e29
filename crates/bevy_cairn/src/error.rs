//! Bad input is reported once, and never panics.

use std::any::TypeId;
use std::fmt;
use std::mem::discriminant;

use bevy::ecs::entity::{Entities, EntityHashMap};
use bevy::ecs::system::SystemParam;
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

impl PhysicsError {
    fn of(entity: Entity, cause: Error) -> Self {
        Self { entity: Some(entity), subject: format!("entity {entity}"), cause }
    }
}

impl fmt::Display for PhysicsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.subject, self.cause)
    }
}

impl std::error::Error for PhysicsError {}

/// Lets a plugin of your own refuse bad input as physics does, with one [`PhysicsError`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::{InputError, prelude::*};
/// #[derive(Component)]
/// struct Thruster(f32);
///
/// fn thrust(mut rockets: Query<(Entity, &Thruster, Forces)>, mut faults: PhysicsFaults) {
///     for (entity, &Thruster(force), mut forces) in &mut rockets {
///         let bad = || InputError::invalid("thrust", force, "zero or more");
///         let checked = if force >= 0.0 { Ok(force) } else { Err(bad()) };
///         if let Some(force) = faults.check::<Thruster, _>(entity, checked) {
///             forces.apply_local_force(Vec3::Y * force);
///         }
///     }
/// }
/// # bevy::ecs::system::assert_is_system(thrust);
/// ```
#[derive(SystemParam)]
pub struct PhysicsFaults<'w> {
    faults: ResMut<'w, Faults>,
}

impl PhysicsFaults<'_> {
    /// Passes a good result on. A bad one is reported, unless the last check of this entity's `C`
    /// found the same fault.
    pub fn check<C: Component, T>(
        &mut self,
        entity: Entity,
        result: Result<T, Error>,
    ) -> Option<T> {
        let (Faults { components, fresh, .. }, key) =
            (&mut *self.faults, (entity, TypeId::of::<C>()));
        let old = components.remove(&key);
        if let Err(cause) = &result {
            if !old.is_some_and(|old| is_same(&old, cause)) {
                fresh.push(PhysicsError::of(entity, cause.clone()));
            }
            components.insert(key, cause.clone());
        }
        result.ok()
    }
}

/// What about an entity can be at fault, apart from the rest.
#[derive(Clone, Copy)]
pub(crate) enum Aspect {
    /// Its body or collider.
    Solid,
    Joint,
    Load,
    /// The scene that is to get colliders.
    Scene,
    /// What a hook made of its contacts.
    Hook,
}

/// The faults that stand, and those yet to be reported.
#[derive(Resource, Default)]
pub(crate) struct Faults {
    entities: [EntityHashMap<Error>; 5],
    /// Those of other plugins, by the component at fault.
    components: HashMap<(Entity, TypeId), Error>,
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
            self.fresh.push(PhysicsError::of(entity, cause));
        }
    }

    /// For a call that is refused, each time that it is.
    pub fn refuse(&mut self, call: &'static str, cause: Error) {
        self.fresh.push(PhysicsError { entity: None, subject: call.into(), cause });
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
            Err(cause) => self.refuse(name, cause.clone()),
        }
        result.ok()
    }
}

/// For [`Plugin::finish`]: says so if the plugin `P` is in an app without physics, where it does nothing.
pub(crate) fn expect_physics<P: Plugin>(app: &mut App) {
    if !app.world().contains_resource::<Faults>() {
        let error = PhysicsError {
            entity: None,
            subject: ShortName::of::<P>().to_string(),
            cause: Error::invalid("PhysicsPlugins", "missing", "added to the app too"),
        };
        error!("physics refused {error}");
        app.add_message::<PhysicsError>().world_mut().write_message(error);
    }
}

pub(crate) fn publish(
    mut faults: ResMut<Faults>,
    names: Query<&Name, Allow<bevy::ecs::entity_disabling::Disabled>>,
    entities: &Entities,
    mut messages: If<MessageWriter<PhysicsError>>,
) {
    faults.components.retain(|&(entity, _), _| entities.contains(entity));
    for mut error in faults.fresh.drain(..) {
        if let Some(name) = error.entity.and_then(|entity| names.get(entity).ok()) {
            error.subject = format!("{} \"{name}\"", error.subject);
        }
        error!("physics refused {error}");
        messages.write(error);
    }
}
