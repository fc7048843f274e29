//! The results of spatial queries, and their conversion from the engine's hits.

use bevy::prelude::*;
use cairn_physics::{ColliderRef, Hit};

use crate::engine::entity;

/// Where a ray met a collider.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct RayHitData {
    /// The collider.
    pub entity: Entity,
    /// The collider's body, if it has one.
    pub body: Option<Entity>,
    /// The distance from the ray's origin, in metres.
    pub distance: f32,
    /// The surface's normal, on the side from which the ray came.
    pub normal: Vec3,
    /// The part of the collider that was hit.
    pub part: HitPart,
}

/// Where a shape met a collider.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct ShapeHitData {
    /// The collider.
    pub entity: Entity,
    /// The collider's body, if it has one.
    pub body: Option<Entity>,
    /// How far the shape travelled, in metres.
    pub distance: f32,
    /// The nearest point on the collider, in the world.
    pub point1: Vec3,
    /// The nearest point on the cast shape, in the world. It differs from `point1` if the two
    /// overlap, or if the cast stops short by a
    /// [`target_distance`](crate::ShapeCastConfig::target_distance).
    pub point2: Vec3,
    /// The normal out of the collider.
    pub normal1: Vec3,
    /// The normal out of the shape.
    pub normal2: Vec3,
    /// The part of the collider that was hit.
    pub part: HitPart,
}

/// The point of a collider that is nearest to a given point.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct PointProjection {
    /// The collider.
    pub entity: Entity,
    /// The collider's body, if it has one.
    pub body: Option<Entity>,
    /// The nearest point, in the world.
    pub point: Vec3,
    /// Whether the given point lies in the collider. A mesh has no inside.
    pub is_inside: bool,
    /// The part of the collider on which the nearest point lies.
    pub part: HitPart,
}

/// Identifies a part of a collider's shape: a child of a compound, or a triangle of a mesh.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct HitPart {
    /// The index among the shapes of a compound, with nested compounds flattened in order. It is
    /// zero for any other collider.
    pub child: u32,
    /// For a mesh, the index among the triangles that the mesh was given. In a heightfield with
    /// rows of n heights, the cell that starts at `heights[i][j]` has triangle 2(i(n − 1) + j) and
    /// the one after it. It is `None` for other shapes.
    pub triangle: Option<u32>,
    /// The index of that triangle's material, if the collider has
    /// [`TriangleMaterials`](crate::TriangleMaterials).
    #[reflect(default)]
    pub material: Option<u8>,
}

impl ShapeHitData {
    /// How deep the shape lies in the collider along `normal1`, in metres. The depth is negative
    /// across a gap.
    pub fn penetration(&self) -> f32 {
        (self.point1 - self.point2).dot(self.normal1)
    }
}

/// A query's result, which can be made from one of the engine's hits.
pub(super) trait FromHit: Sized {
    fn new(entity: Entity, body: Option<Entity>, part: HitPart, hit: Hit) -> Self;

    /// Converts a hit. The result is `None` if the collider's `user_data` is not an entity.
    fn of((collider, hit): (ColliderRef, Hit)) -> Option<Self> {
        let part = HitPart { child: hit.child, triangle: hit.triangle, material: hit.material };
        Some(Self::new(
            entity(collider.desc().user_data)?,
            entity(collider.body().desc().user_data),
            part,
            hit,
        ))
    }
}

impl FromHit for Entity {
    fn new(entity: Entity, _: Option<Entity>, _: HitPart, _: Hit) -> Self {
        entity
    }
}

impl FromHit for RayHitData {
    fn new(entity: Entity, body: Option<Entity>, part: HitPart, hit: Hit) -> Self {
        Self { entity, body, distance: hit.distance, normal: hit.normal, part }
    }
}

impl FromHit for ShapeHitData {
    fn new(entity: Entity, body: Option<Entity>, part: HitPart, hit: Hit) -> Self {
        let Hit { distance, point, normal, gap, .. } = hit;
        Self {
            entity,
            body,
            distance,
            point1: point,
            point2: point + normal * gap,
            normal1: normal,
            normal2: -normal,
            part,
        }
    }
}

impl FromHit for PointProjection {
    fn new(entity: Entity, body: Option<Entity>, part: HitPart, hit: Hit) -> Self {
        Self { entity, body, point: hit.point, is_inside: hit.gap < 0.0, part }
    }
}
