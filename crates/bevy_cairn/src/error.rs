//! Reports bad input once, and never panics. A *fault* is a bad input that lasts until the game
//! fixes it. Systems note faults in [`Faults`], and other plugins do so through [`PhysicsFaults`].
//! After each run of physics, [`publish`] logs the new ones and sends them as [`PhysicsError`]
//! messages.

use std::any::TypeId;
use std::fmt;
use std::mem::discriminant;

use bevy::ecs::entity::{Entities, EntityHashMap};
use bevy::ecs::system::SystemParam;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use cairn_physics::Error;
use cairn_physics::limits::MAX_NESTING;

/// A message that physics refused some input. The error is also logged.
///
/// An entity with a bad description is left out of the simulation: it does not move or collide
/// until the fault is fixed. A bad setting keeps its last good value, and a bad force is dropped. A
/// fault that stays is not reported again.
#[derive(Message, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PhysicsError {
    /// The entity at fault, or `None` if a resource or a call is at fault.
    pub entity: Option<Entity>,
    /// Text that names what is at fault: the resource or call, or the entity and its `Name`.
    pub subject: String,
    /// What is wrong with the input.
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
    /// Returns the value of an `Ok` result. An `Err` is reported and gives `None`, but is not
    /// reported again if the last check of this entity's `C` found the same fault.
    pub fn check<C: Component, T>(
        &mut self,
        entity: Entity,
        result: Result<T, Error>,
    ) -> Option<T> {
        let (Faults { components, unreported, .. }, key) =
            (&mut *self.faults, (entity, TypeId::of::<C>()));
        let old = components.remove(&key);
        if let Err(cause) = &result {
            if !old.is_some_and(|old| is_same_fault(&old, cause)) {
                unreported.push(PhysicsError::of(entity, cause.clone()));
            }
            components.insert(key, cause.clone());
        }
        result.ok()
    }
}

/// The part of an entity that is at fault. An entity can have one fault of each kind.
#[derive(Clone, Copy)]
pub(crate) enum FaultKind {
    BodyOrCollider,
    Joint,
    /// A custom constraint, or a `Dof` (a free-standing degree of freedom) for such constraints.
    Constraint,
    /// A force or an impulse on the entity.
    Load,
    /// The scene of a `ColliderConstructorHierarchy`, which failed to load.
    Scene,
    /// The changes that a collision hook made to the entity's contacts.
    Hook,
    /// Gravity, wind or water.
    Field,
    /// The world that the entity names.
    World,
}

/// The faults that exist now, so that none is reported twice, and those yet to be reported.
#[derive(Resource, Default)]
pub(crate) struct Faults {
    /// The faults of entities, in one map for each [`FaultKind`], of which `World` is the last.
    entities: [EntityHashMap<Error>; FaultKind::World as usize + 1],
    /// The faults that came through [`PhysicsFaults`], by entity and component.
    components: HashMap<(Entity, TypeId), Error>,
    /// The faults of settings, by the entity of their sub-world, if any, and their name.
    settings: HashMap<(Option<Entity>, &'static str), Error>,
    /// The errors that [`publish`] has yet to send.
    unreported: Vec<PhysicsError>,
}

/// Whether two errors are the same fault. Two bad values of one field count as the same fault.
fn is_same_fault(a: &Error, b: &Error) -> bool {
    match (a, b) {
        (Error::Invalid { field: a, .. }, Error::Invalid { field: b, .. }) => a == b,
        _ => discriminant(a) == discriminant(b),
    }
}

impl Faults {
    /// Notes a fault of an entity, and reports it unless it is already known.
    pub fn report(&mut self, entity: Entity, kind: FaultKind, cause: Error) {
        if !self.entities[kind as usize]
            .insert(entity, cause.clone())
            .is_some_and(|old| is_same_fault(&old, &cause))
        {
            self.unreported.push(PhysicsError::of(entity, cause));
        }
    }

    /// Reports that a call was refused. Unlike a fault, a refusal is reported every time.
    pub fn refuse(&mut self, call: &'static str, cause: Error) {
        self.unreported.push(PhysicsError { entity: None, subject: call.into(), cause });
    }

    /// Forgets a fault that has been fixed.
    pub fn clear(&mut self, entity: Entity, kind: FaultKind) {
        self.entities[kind as usize].remove(&entity);
    }

    /// Forgets the faults of one kind, except on the entities for which `keep` holds.
    pub fn retain(&mut self, kind: FaultKind, keep: impl Fn(Entity) -> bool) {
        self.entities[kind as usize].retain(|&entity, _| keep(entity));
    }

    /// Passes a good result on and clears the entity's fault, or reports a bad one.
    pub fn check<T>(
        &mut self,
        entity: Entity,
        kind: FaultKind,
        result: Result<T, Error>,
    ) -> Option<T> {
        result
            .inspect(|_| self.clear(entity, kind))
            .map_err(|cause| self.report(entity, kind, cause))
            .ok()
    }

    /// Passes a good result on and clears the resource's fault, or reports a bad one.
    pub fn check_setting<T>(&mut self, name: &'static str, result: Result<T, Error>) -> Option<T> {
        self.check_setting_of(None, name, result)
    }

    /// As [`check_setting`](Self::check_setting), but if `world` is the entity of a sub-world, the
    /// setting is that world's, and the error names the entity.
    pub fn check_setting_of<T>(
        &mut self,
        world: Option<Entity>,
        name: &'static str,
        result: Result<T, Error>,
    ) -> Option<T> {
        let old = self.settings.remove(&(world, name));
        if let Err(cause) = &result {
            self.settings.insert((world, name), cause.clone());
            match world {
                _ if old.is_some_and(|old| is_same_fault(&old, cause)) => {}
                Some(world) => self.unreported.push(PhysicsError::of(world, cause.clone())),
                None => self.refuse(name, cause.clone()),
            }
        }
        result.ok()
    }
}

/// The error for a hierarchy or a compound that nests deeper than [`MAX_NESTING`].
pub(crate) fn too_deep(field: &'static str) -> Error {
    Error::invalid(field, "deeper", format_args!("at most {MAX_NESTING} levels"))
}

/// Reports an error if the plugin `P` is in an app without physics, where it does nothing. Call it
/// in [`Plugin::finish`].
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

/// Logs the new faults and sends them as [`PhysicsError`]s, with the names of their entities.
pub(crate) fn publish(
    mut faults: ResMut<Faults>,
    names: Query<&Name, Allow<bevy::ecs::entity_disabling::Disabled>>,
    entities: &Entities,
    mut messages: If<MessageWriter<PhysicsError>>,
) {
    faults.settings.retain(|&(world, _), _| world.is_none_or(|it| entities.contains(it)));
    faults.components.retain(|&(entity, _), _| entities.contains(entity));
    for mut error in faults.unreported.drain(..) {
        if let Some(name) = error.entity.and_then(|entity| names.get(entity).ok()) {
            error.subject = format!("{} \"{name}\"", error.subject);
        }
        error!("physics refused {error}");
        messages.write(error);
    }
}
