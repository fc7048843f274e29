//! The system parameter through which `sync`, which copies the game's edits from the ECS, changes
//! the engines. Its view of one world keeps the engine, the registry and a body's `BodyLink` consistent.
//!
//! The *registry* holds the engine's id for each entity, and the lists of entities to look at
//! again. A `BodyLink` is the component in which a body keeps what physics last knew of it. A
//! *fault* is bad input, which the game is told of by a `PhysicsError`.

use bevy::ecs::entity::{Entities, EntityIndexMap, EntityIndexSet};
use bevy::ecs::system::SystemParam;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use cairn_physics::Error;

use super::Locator;
use crate::body::BodyLink;
use crate::engine::Engine;
use crate::error::{FaultKind, Faults};
use crate::registry::{Ids, Registry};
use crate::worlds::{Homes, InWorld, WorldState, Worlds};

/// Write access to every world, and to the list of faults.
#[derive(SystemParam)]
pub(crate) struct Simulations<'w> {
    pub worlds: ResMut<'w, Worlds>,
    pub faults: ResMut<'w, Faults>,
}

impl Simulations<'_> {
    /// The world that an entity is in.
    pub fn of(&mut self, entity: Entity) -> Option<Simulation<'_>> {
        let Worlds { states, homes, .. } = &mut *self.worlds;
        Some(Simulation::new(states.get_mut(homes.of(entity)?)?, homes, &mut self.faults))
    }

    /// Gives each of the `owners` that has none an entry in one `table` of its world's registry, in
    /// the order of [`Registry::sort`], and else in that in which they became owners.
    pub fn register<T: Default>(
        &mut self,
        owners: impl Iterator<Item = Entity>,
        ids: &Ids,
        table: fn(&mut Registry) -> &mut EntityIndexMap<T>,
    ) {
        let mut new = HashMap::<InWorld, EntityIndexSet>::new();
        for entity in owners {
            if let Some(world) = self.worlds.of_mut(entity).filter(|world| !world.is_frozen)
                && !table(&mut world.registry).contains_key(&entity)
            {
                new.entry(world.name).or_default().insert(entity);
            }
        }
        for (name, mut new) in new {
            let Some(world) = self.worlds.states.get_mut(name) else { continue };
            new.sort_by_cached_key(|entity| world.registry.added.get_index_of(entity));
            world.registry.sort(&mut new, ids);
            table(&mut world.registry).extend(new.into_iter().map(|it| (it, T::default())));
        }
    }

    /// Calls `visit` with each world that is not frozen.
    pub fn for_each_thawed(&mut self, mut visit: impl FnMut(&mut Simulation)) {
        let Worlds { states, homes, .. } = &mut *self.worlds;
        for world in states.iter_mut().filter(|world| !world.is_frozen) {
            visit(&mut Simulation::new(world, homes, &mut self.faults));
        }
    }

    /// Calls `visit` with each world that is taking a step, and the step's length in seconds.
    pub fn for_each_stepping(&mut self, mut visit: impl FnMut(&mut Simulation, f32)) {
        let Worlds { states, homes, .. } = &mut *self.worlds;
        for world in states.iter_mut() {
            if let Some(time) = world.step {
                visit(&mut Simulation::new(world, homes, &mut self.faults), time.delta_secs());
            }
        }
    }
}

/// Write access to one world's engine and registry, and to the list of faults.
pub(crate) struct Simulation<'a> {
    pub name: InWorld,
    pub engine: &'a mut Engine,
    pub registry: &'a mut Registry,
    pub faults: &'a mut Faults,
    pub homes: &'a Homes,
}

impl<'a> Simulation<'a> {
    fn new(world: &'a mut WorldState, homes: &'a Homes, faults: &'a mut Faults) -> Self {
        let WorldState { name, engine, registry, .. } = world;
        Self { name: *name, engine, registry, faults, homes }
    }

    /// Whether an entity is in this world. A despawned one counts as in the default world.
    pub fn owns(&self, entity: Entity) -> bool {
        self.homes.of(entity) == Some(self.name)
    }

    /// Whether an entity exists, and is not in this world.
    pub fn is_elsewhere(&self, entity: Entity, entities: &Entities) -> bool {
        !self.owns(entity) && entities.contains(entity)
    }

    /// Fails if a body, which an entity of this world needs as its `field`, is in another world.
    pub fn check_owns(&self, field: &'static str, body: Entity) -> Result<(), Error> {
        let found = format_args!("{body}, which is in another world");
        if self.owns(body) {
            Ok(())
        } else {
            Err(Error::invalid(field, found, "in the same world"))
        }
    }

    /// Read access for finding an entity's position in `f64`.
    pub fn locator(&self) -> Locator<'_> {
        Locator { engine: self.engine, registry: self.registry }
    }

    /// Removes an entity's body from the engine and the registry, if it has one there.
    pub fn remove_body(&mut self, entity: Entity) {
        if let Some(id) = self.registry.bodies.remove(&entity) {
            self.engine.remove_body(id);
            self.registry.body_removed = true;
            self.registry.suspended.remove(&entity);
            self.registry.kinematic_targets.swap_remove(&entity);
        }
    }

    /// Removes a body for bad input, and reports the fault. Any change to the body gives it another
    /// try.
    pub fn reject(&mut self, entity: Entity, link: &mut BodyLink, cause: Error) {
        self.remove_body(entity);
        link.id = None;
        self.faults.report(entity, FaultKind::BodyOrCollider, cause);
    }

    /// Sets a body's stretch: its scale, mirror and shear in the world. If the stretch has changed,
    /// this marks the body's colliders to be stretched again, and returns true.
    pub fn set_stretch(&mut self, entity: Entity, link: &mut BodyLink, stretch: Mat3) -> bool {
        let changed = std::mem::replace(&mut link.stretch, stretch) != stretch;
        if changed {
            self.registry.dirty_subtrees.insert(entity);
        }
        changed
    }
}
