//! The physics worlds of an app: the default one, and one for each `SubWorld`. Each has an engine
//! and a registry of its own, so nothing in one can change a bit of another.
//!
//! The ECS is shared. So a system that scans it does so once, and hands each entity that it finds to
//! that entity's world. A system that starts from the engine loops over the worlds.

mod homes;
mod name;
mod query;
mod stages;
mod watch;

use bevy::ecs::entity::EntityIndexMap;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use cairn_physics::{BodyRef, ColliderId, ColliderRef, Explosion, WorldPoint, WorldPool};
pub(crate) use homes::Homes;
pub use name::InWorld;
pub(crate) use name::no_such_world;
pub use query::SubWorlds;
pub(crate) use stages::{assemble, begin_step, dismiss_helpers, stage};
use watch::Watch;

use crate::engine::Engine;
use crate::registry::{Mark, Registry};

/// Every world, and the record of which entity is in which.
#[derive(Resource, Default)]
pub(crate) struct Worlds {
    pub states: WorldStates,
    pub homes: Homes,
    /// The marks that hooks and observers have made, in order. They wait here because a new entity's world is
    /// not known yet, and results depend on the order in which each world gets its entities.
    pub marks: Vec<(Entity, Mark)>,
    pub watch: Watch,
    /// The threads among which the worlds are shared out.
    pool: WorldPool,
}

/// The state of each world.
#[derive(Default)]
pub(crate) struct WorldStates {
    pub default: WorldState,
    /// The sub-worlds by their entities, in the order in which they were made.
    pub subs: EntityIndexMap<WorldState>,
}

/// All that physics keeps of one world outside the ECS.
#[derive(Default)]
pub(crate) struct WorldState {
    pub name: InWorld,
    pub engine: Engine,
    pub registry: Registry,
    pub reported: ReportedContacts,
    /// The explosions of the next step.
    pub explosions: Vec<Explosion>,

    /// The world's clock at the end of the step that it is taking. It is `None` between steps, and
    /// while only other worlds step.
    pub step: Option<Time>,
    /// Whether another world is being stepped alone. The game's edits of this one then wait.
    pub is_frozen: bool,
    /// Whether the world's `SubWorld` is gone. It is dropped when physics next runs.
    pub is_closing: bool,
    /// The work of the refinement that the last step asked for, whether it was done or cut.
    pub refinement_demand: u32,
    /// The number of steps in a row in which some island has had a large error.
    pub steps_with_large_error: u32,
}

/// For each contact whose start was sent, which of its two colliders had events enabled. The end
/// goes to the same colliders, even if their components have changed.
pub(crate) type ReportedContacts = HashMap<[ColliderId; 2], [bool; 2]>;

impl WorldState {
    /// An empty world.
    pub fn new(name: InWorld, origin: WorldPoint) -> Self {
        let mut state = Self { name, ..default() };
        // The origin is that of another world, and so is in range.
        _ = state.engine.set_origin(origin);
        state
    }

    pub fn body(&self, entity: Entity) -> Option<BodyRef<'_>> {
        self.engine.body(self.registry.body(entity)?)
    }

    pub fn collider(&self, entity: Entity) -> Option<ColliderRef<'_>> {
        self.engine.collider(self.registry.collider(entity)?)
    }
}

impl WorldStates {
    #[inline]
    pub fn get(&self, name: InWorld) -> Option<&WorldState> {
        name.entity().map_or(Some(&self.default), |entity| self.subs.get(&entity))
    }

    #[inline]
    pub fn get_mut(&mut self, name: InWorld) -> Option<&mut WorldState> {
        name.entity().map_or(Some(&mut self.default), |entity| self.subs.get_mut(&entity))
    }

    /// Every world, the default one first.
    pub fn iter(&self) -> impl Iterator<Item = &WorldState> + Clone {
        std::iter::once(&self.default).chain(self.subs.values())
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut WorldState> {
        std::iter::once(&mut self.default).chain(self.subs.values_mut())
    }
}

impl Worlds {
    /// The world that an entity is in.
    #[inline]
    pub fn of(&self, entity: Entity) -> Option<&WorldState> {
        match self.homes.is_in_use {
            true => self.states.get(self.homes.of(entity)?),
            false => Some(&self.states.default),
        }
    }

    #[inline]
    pub fn of_mut(&mut self, entity: Entity) -> Option<&mut WorldState> {
        self.states.get_mut(self.homes.of(entity)?)
    }

    /// The world that an entity is in, if that is taking a step.
    #[inline]
    pub fn stepping_of(&self, entity: Entity) -> Option<&WorldState> {
        self.of(entity).filter(|world| world.step.is_some())
    }

    /// The worlds that are taking a step.
    pub fn stepping(&self) -> impl Iterator<Item = &WorldState> + Clone {
        self.states.iter().filter(|world| world.step.is_some())
    }

    pub fn stepping_mut(&mut self) -> impl Iterator<Item = &mut WorldState> {
        self.states.iter_mut().filter(|world| world.step.is_some())
    }

    /// The worlds that are not frozen. That is all of them, unless one is being stepped alone.
    pub fn thawed(&self) -> impl Iterator<Item = &WorldState> {
        self.states.iter().filter(|world| !world.is_frozen)
    }

    /// Whether an entity must be left alone, because another world than its own is being stepped
    /// alone.
    pub fn is_frozen(&self, entity: Entity) -> bool {
        self.of(entity).is_some_and(|world| world.is_frozen)
    }

    /// An entity's body, in whichever world it is.
    pub fn body(&self, entity: Entity) -> Option<BodyRef<'_>> {
        self.of(entity)?.body(entity)
    }

    /// The floating origin, which all worlds share as they share the `Transform`s.
    pub fn origin(&self) -> WorldPoint {
        self.states.default.engine.origin()
    }

    /// Hands each waiting mark to the world that its entity is in.
    pub fn deliver_marks(&mut self) {
        // The list is let go, since spawning a level makes it large.
        for (entity, mark) in std::mem::take(&mut self.marks) {
            let world = self.homes.of(entity).and_then(|home| self.states.get_mut(home));
            world.into_iter().for_each(|world| world.registry.mark(entity, mark));
        }
    }

    /// Gives an entity a world of its own, or keeps the one that was closing.
    pub fn open(&mut self, entity: Entity) {
        let origin = self.origin();
        let new = || WorldState::new(InWorld::Sub(entity), origin);
        self.states.subs.entry(entity).or_insert_with(new).is_closing = false;
        self.homes.worlds_changed = true;
        self.homes.queue_name(entity);
    }

    /// Marks an entity's world as closing.
    pub fn close(&mut self, entity: Entity) {
        self.states.subs.get_mut(&entity).into_iter().for_each(|world| world.is_closing = true);
        self.homes.worlds_changed = true;
        self.homes.queue_name(entity);
    }
}
