//! The filter that says which colliders a spatial query sees.

use bevy::ecs::entity::{EntityHashSet, MapEntities};
use bevy::prelude::*;
use cairn_physics::{ColliderRef, Role};

use crate::collider::{CollisionLayers, LayerMask};
use crate::engine::entity;
use crate::worlds::InWorld;

/// Which colliders a spatial query can find. By default it finds every collider that is in any
/// layer.
#[derive(Clone, Debug, PartialEq, Reflect, MapEntities)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct SpatialQueryFilter {
    /// The layers in which colliders are found.
    pub mask: LayerMask,
    /// Colliders to pass through.
    #[entities]
    pub excluded_entities: EntityHashSet,
    /// Bodies to pass through, with all their colliders.
    #[entities]
    pub excluded_bodies: EntityHashSet,
    /// Whether to pass through [`Sensor`](crate::Sensor)s.
    pub excludes_sensors: bool,
    /// The world to look in. A ray or shape caster ignores this, and looks in its entity's world.
    #[entities]
    #[reflect(default)]
    #[cfg_attr(feature = "serialize", serde(default))]
    pub world: InWorld,
}

impl Default for SpatialQueryFilter {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl SpatialQueryFilter {
    /// The default filter, which accepts all layers.
    pub const DEFAULT: Self = Self {
        mask: LayerMask::ALL,
        excluded_entities: EntityHashSet::new(),
        excluded_bodies: EntityHashSet::new(),
        excludes_sensors: false,
        world: InWorld::Default,
    };

    /// Creates a filter that accepts only these layers.
    pub fn from_mask(mask: impl Into<LayerMask>) -> Self {
        Self::DEFAULT.with_mask(mask)
    }

    /// Creates a filter that accepts all but these colliders.
    pub fn from_excluded_entities(entities: impl IntoIterator<Item = Entity>) -> Self {
        Self::DEFAULT.with_excluded_entities(entities)
    }

    /// Replaces the layers in which colliders are found.
    pub fn with_mask(self, mask: impl Into<LayerMask>) -> Self {
        Self { mask: mask.into(), ..self }
    }

    /// Replaces the colliders to pass through.
    pub fn with_excluded_entities(self, entities: impl IntoIterator<Item = Entity>) -> Self {
        Self { excluded_entities: entities.into_iter().collect(), ..self }
    }

    /// Replaces the bodies to pass through.
    pub fn with_excluded_bodies(self, bodies: impl IntoIterator<Item = Entity>) -> Self {
        Self { excluded_bodies: bodies.into_iter().collect(), ..self }
    }

    /// Replaces the world to look in. A query finds nothing in a world that does not exist.
    pub fn in_world(self, world: impl Into<InWorld>) -> Self {
        Self { world: world.into(), ..self }
    }

    /// Makes the query pass through sensors.
    pub fn without_sensors(self) -> Self {
        Self { excludes_sensors: true, ..self }
    }

    /// The entity of one of the engine's colliders, if the filter accepts the collider. The engine
    /// keeps the entity of each collider and body as its `user_data`.
    pub(super) fn accept(&self, collider: ColliderRef) -> Option<Entity> {
        let desc = collider.desc();
        let layers = CollisionLayers::from_bits(desc.layers.memberships, desc.layers.filters);
        let body = || entity(collider.body().desc().user_data);
        let excluded = (self.excludes_sensors && desc.role == Role::Sensor)
            || (!self.excluded_bodies.is_empty()
                && body().is_some_and(|body| self.excluded_bodies.contains(&body)));
        entity(desc.user_data).filter(|&entity| !excluded && self.test(entity, layers))
    }

    /// Whether the filter accepts a collider with this entity and these layers. Excluded bodies and
    /// sensors are not tested.
    pub fn test(&self, entity: Entity, layers: CollisionLayers) -> bool {
        self.mask.0 & layers.memberships.0 != 0 && !self.excluded_entities.contains(&entity)
    }
}
