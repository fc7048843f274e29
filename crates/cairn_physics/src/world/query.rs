//! Ray casts.

use glam::{Vec3, Vec3A};

use super::World;
use crate::{BodyId, ColliderDesc, ColliderId};

/// A ray to cast.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ray {
    /// Where it starts.
    pub origin: Vec3,
    /// Where it points. The length does not matter.
    pub direction: Vec3,
    /// How far it reaches. Infinite by default.
    pub max_distance: f32,
    /// Whether a shape that holds the origin is hit there, as by default, and not where the ray
    /// leaves it.
    pub solid: bool,
}

impl Ray {
    /// An endless ray that treats shapes as solid.
    pub fn new(origin: Vec3, direction: Vec3) -> Self {
        Self { origin, direction, max_distance: f32::INFINITY, solid: true }
    }
}

/// Where a ray met a collider.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RayHit {
    /// The collider.
    pub collider: ColliderId,
    /// Its body.
    pub body: BodyId,
    /// From the ray's origin.
    pub distance: f32,
    /// The surface's normal, on the side from which the ray came.
    pub normal: Vec3,
}

impl World {
    /// The first collider along a ray that `accept` lets through. A ray that is not finite misses.
    ///
    /// It sees the world as of the last step or [`apply_edits`](Self::apply_edits).
    pub fn cast_ray(&self, ray: Ray, accept: impl Fn(&ColliderDesc) -> bool) -> Option<RayHit> {
        let (origin, direction) =
            (Vec3A::from(ray.origin), Vec3A::from(ray.direction).try_normalize()?);
        if !origin.is_finite() || ray.max_distance.is_nan() {
            return None;
        }
        let cast = |slot| {
            let piece: &crate::collision::Piece = &self.pieces[slot];
            let local = (
                piece.pose.inverse_transform_point(origin),
                piece.pose.rotation.conjugate() * direction,
            );
            let hit = piece.convex.cast_ray(local.0, local.1, ray.solid);
            hit.filter(|_| accept(&self.colliders[piece.collider].desc))
        };
        let slot = self
            .broad_phase
            .cast_ray((origin, direction), ray.max_distance, |slot| Some(cast(slot)?.0))?;
        let (piece, (distance, normal)) = (&self.pieces[slot], cast(slot)?);
        Some(RayHit {
            collider: ColliderId(self.colliders.handle(piece.collider)),
            body: BodyId(self.bodies.handle(piece.body)),
            distance,
            normal: (piece.pose.rotation * normal).into(),
        })
    }
}
