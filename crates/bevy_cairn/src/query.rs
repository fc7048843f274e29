//! Asking where things are.

use bevy::ecs::entity::EntityHashSet;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::{ColliderDesc, Ray};

use crate::engine::{Engine, entity};
use crate::{CollisionLayers, LayerMask};

/// Casts rays at the colliders, as they were when physics last ran.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// fn altitude(spatial: SpatialQuery) {
///     let filter = SpatialQueryFilter::default();
///     if let Some(hit) = spatial.cast_ray(Vec3::Y * 9.0, Dir3::NEG_Y, 100.0, true, &filter) {
///         info!("{} is {} m below", hit.entity, hit.distance);
///     }
/// }
/// # bevy::ecs::system::assert_is_system(altitude);
/// ```
#[derive(SystemParam)]
pub struct SpatialQuery<'w> {
    engine: Res<'w, Engine>,
}

/// Where a ray met a collider.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RayHitData {
    /// The collider.
    pub entity: Entity,
    /// The collider's body, if it has one.
    pub body: Option<Entity>,
    /// From the ray's origin.
    pub distance: f32,
    /// The surface's normal, on the side from which the ray came.
    pub normal: Vec3,
}

impl SpatialQuery<'_> {
    /// The first collider along a ray. A ray that is not finite misses.
    ///
    /// A `solid` collider that holds the origin is hit there; otherwise, where the ray leaves it.
    pub fn cast_ray(
        &self,
        origin: Vec3,
        direction: Dir3,
        max_distance: f32,
        solid: bool,
        filter: &SpatialQueryFilter,
    ) -> Option<RayHitData> {
        self.cast_ray_predicate(origin, direction, max_distance, solid, filter, &|_| true)
    }

    /// As [`cast_ray`](Self::cast_ray), through the colliders for which `predicate` is false.
    pub fn cast_ray_predicate(
        &self,
        origin: Vec3,
        direction: Dir3,
        max_distance: f32,
        solid: bool,
        filter: &SpatialQueryFilter,
        predicate: &dyn Fn(Entity) -> bool,
    ) -> Option<RayHitData> {
        let mut ray = Ray::new(origin, *direction);
        (ray.max_distance, ray.solid) = (max_distance, solid);
        let accept = |desc: &ColliderDesc| {
            let layers = CollisionLayers::from_bits(desc.layers.memberships, desc.layers.filters);
            entity(desc.user_data)
                .is_some_and(|entity| filter.test(entity, layers) && predicate(entity))
        };
        let hit = self.engine.cast_ray(ray, accept)?;
        Some(RayHitData {
            entity: entity(self.engine.collider(hit.collider)?.user_data)?,
            body: entity(self.engine.body(hit.body)?.desc().user_data),
            distance: hit.distance,
            normal: hit.normal,
        })
    }
}

/// Which colliders a query sees. By default, all that are in any layer.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SpatialQueryFilter {
    /// The layers to see.
    pub mask: LayerMask,
    /// Colliders to pass through.
    pub excluded_entities: EntityHashSet,
}

impl Default for SpatialQueryFilter {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl SpatialQueryFilter {
    /// Sees all layers.
    pub const DEFAULT: Self =
        Self { mask: LayerMask::ALL, excluded_entities: EntityHashSet::new() };

    /// Sees only these layers.
    pub fn from_mask(mask: impl Into<LayerMask>) -> Self {
        Self::DEFAULT.with_mask(mask)
    }

    /// Sees all but these colliders.
    pub fn from_excluded_entities(entities: impl IntoIterator<Item = Entity>) -> Self {
        Self::DEFAULT.with_excluded_entities(entities)
    }

    /// Replaces the layers to see.
    pub fn with_mask(self, mask: impl Into<LayerMask>) -> Self {
        Self { mask: mask.into(), ..self }
    }

    /// Replaces the colliders to pass through.
    pub fn with_excluded_entities(self, entities: impl IntoIterator<Item = Entity>) -> Self {
        Self { excluded_entities: entities.into_iter().collect(), ..self }
    }

    /// Whether a collider is seen.
    pub fn test(&self, entity: Entity, layers: CollisionLayers) -> bool {
        self.mask.0 & layers.memberships.0 != 0 && !self.excluded_entities.contains(&entity)
    }
}
