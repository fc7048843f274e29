//! A *column* is the values of one component or resource in a snapshot. This file has the few
//! operations that need to know its type: copying values from the world, and writing them back.
//!
//! Everything generic here is compiled once for each of about ninety types, in every game. So it
//! keeps to plain loops, and `snapshot::types` does the rest by `ComponentId`.
//!
//! Only `Values::write` changes the world. It sets or inserts one component or resource.

use bevy::ecs::change_detection::Tick;
use bevy::ecs::component::Mutable;
use bevy::prelude::*;

use super::entity_map::EntityMap;

/// The values of one component or resource in one snapshot. Its lists have a row for each value.
pub(super) struct Column {
    /// The type's name without its path.
    pub name: &'static str,
    /// The entity of each value. A resource is listed under `Entity::PLACEHOLDER`.
    pub entities: Vec<Entity>,
    /// The change tick of each value when it was copied. A component that still has this tick needs
    /// no restoring. A value with `None` is always restored: a resource, a value from a file, one
    /// that physics had yet to read, or one that is written without change detection.
    pub ticks: Vec<Option<Tick>>,
    pub values: Box<dyn Values>,
}

/// A list of values of one type.
pub(super) trait Values: Send + Sync {
    /// Appends copies of values from the world, and appends to `ticks` the tick of each value's
    /// last change. A component is copied from each of `entities`, which must all have it. A
    /// resource is copied once.
    fn read(&mut self, world: &World, entities: &[EntityRef], ticks: &mut Vec<Option<Tick>>);

    /// Writes the value in `row` to the world. `map` replaces each `Entity` in the value with the
    /// world's. A component goes on `entity`, if that exists.
    fn write(&self, row: usize, world: &mut World, entity: Entity, map: &EntityMap);

    fn get(&self, row: usize) -> &dyn PartialReflect;

    /// Appends a value that was read from a file. Returns false if it is not of this type.
    #[cfg(feature = "serialize")]
    fn push(&mut self, value: &dyn PartialReflect) -> bool;
}

pub(super) struct ComponentValues<C>(pub Vec<C>);

impl<C: Component<Mutability = Mutable> + Clone + FromReflect> Values for ComponentValues<C> {
    fn read(&mut self, _: &World, entities: &[EntityRef], ticks: &mut Vec<Option<Tick>>) {
        self.0.reserve(entities.len());
        for entity in entities {
            if let Some(value) = entity.get_ref::<C>() {
                ticks.push(Some(value.last_changed()));
                self.0.push(C::clone(&value));
            }
        }
    }

    fn write(&self, row: usize, world: &mut World, entity: Entity, map: &EntityMap) {
        let Ok(mut entity) = world.get_entity_mut(entity) else { return };
        let value = mapped(&self.0[row], map);
        match entity.get_mut::<C>() {
            Some(mut current) => *current = value,
            None => _ = entity.insert(value),
        }
    }

    fn get(&self, row: usize) -> &dyn PartialReflect {
        &self.0[row]
    }

    #[cfg(feature = "serialize")]
    fn push(&mut self, value: &dyn PartialReflect) -> bool {
        push_reflected(&mut self.0, value)
    }
}

pub(super) struct ResourceValues<R>(pub Vec<R>);

impl<R: Resource + Clone + FromReflect> Values for ResourceValues<R> {
    fn read(&mut self, world: &World, _: &[EntityRef], ticks: &mut Vec<Option<Tick>>) {
        if let Some(value) = world.get_resource::<R>() {
            ticks.push(None);
            self.0.push(value.clone());
        }
    }

    fn write(&self, row: usize, world: &mut World, _: Entity, map: &EntityMap) {
        world.insert_resource(mapped(&self.0[row], map));
    }

    fn get(&self, row: usize) -> &dyn PartialReflect {
        &self.0[row]
    }

    #[cfg(feature = "serialize")]
    fn push(&mut self, value: &dyn PartialReflect) -> bool {
        push_reflected(&mut self.0, value)
    }
}

/// A copy of a value, with the entities in it mapped.
fn mapped<T: Component + Clone>(value: &T, mut map: &EntityMap) -> T {
    let mut value = value.clone();
    if !map.is_identity() {
        T::map_entities(&mut value, &mut map);
    }
    value
}

#[cfg(feature = "serialize")]
fn push_reflected<T: FromReflect>(values: &mut Vec<T>, value: &dyn PartialReflect) -> bool {
    let Some(value) = T::from_reflect(value) else { return false };
    values.push(value);
    true
}
