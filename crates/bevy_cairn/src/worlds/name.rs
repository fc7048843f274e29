//! The component by which an entity names the world that it is in. Its hooks queue the entity for
//! `sync::membership`, which also looks for changes of the value. It requires `InSnapshots`, so that
//! a restore puts back the name on a plain parent too.

use bevy::ecs::entity::MapEntities;
use bevy::ecs::lifecycle::HookContext;
use bevy::ecs::world::DeferredWorld;
use bevy::prelude::*;

use super::Worlds;
use crate::InputError;
use crate::identity::InSnapshots;

/// Names a physics world. As a component, it puts its entity and the descendants in that world. A
/// descendant may name another.
///
/// Change it to move a body to another world, with its pose and its velocity. An entity that names
/// something other than a [`SubWorld`](crate::SubWorld) is reported, and is in no world.
///
/// A collider must be in the world of its body. A joint or a custom constraint on an entity of its
/// own goes to the world of its first body, and all its bodies must be there.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// # fn setup(mut commands: Commands) {
/// let moon = commands.spawn(SubWorld::with_gravity(Vec3::NEG_Y * 1.62)).id();
/// let rover = commands.spawn((RigidBody::Dynamic, Collider::sphere(0.5), InWorld::Sub(moon))).id();
/// // Back to Earth.
/// commands.entity(rover).insert(InWorld::Default);
/// # }
/// ```
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Reflect)]
#[component(map_entities, on_add = Self::queue, on_remove = Self::queue)]
#[require(InSnapshots)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub enum InWorld {
    /// The world that every app has. Its settings, clock and statistics are resources.
    #[default]
    Default,
    /// The world of this entity, which has a [`SubWorld`](crate::SubWorld).
    Sub(Entity),
}

impl InWorld {
    /// A name that no world can have.
    pub(crate) const NOWHERE: Self = Self::Sub(Entity::PLACEHOLDER);

    /// The world's entity. The default world has none.
    pub const fn entity(self) -> Option<Entity> {
        match self {
            Self::Default => None,
            Self::Sub(entity) => Some(entity),
        }
    }

    /// This name, with its entity replaced.
    pub(crate) fn map(self, map: impl FnOnce(Entity) -> Entity) -> Self {
        self.entity().map(map).map_or(Self::Default, Self::Sub)
    }

    fn queue(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
        if let Some(mut worlds) = world.get_resource_mut::<Worlds>() {
            worlds.homes.queue_name(entity);
        }
    }
}

impl From<Entity> for InWorld {
    fn from(world: Entity) -> Self {
        Self::Sub(world)
    }
}

impl MapEntities for InWorld {
    fn map_entities<E: EntityMapper>(&mut self, mapper: &mut E) {
        *self = self.map(|entity| mapper.get_mapped(entity));
    }
}

/// The error for a name that is not that of a world.
pub(crate) fn no_such_world(name: InWorld) -> InputError {
    let entity = name.entity().unwrap_or(Entity::PLACEHOLDER);
    InputError::invalid("the world that is named", entity, "an entity with a SubWorld")
}
