//! Mass, bounds, ray casts and point queries on a single collider, unscaled and outside any world.
//!
//! A [`Probe`] is the engine's description of a query. An *invalid* collider holds an error in
//! place of a shape, and no probe hits it.

use bevy::prelude::*;
use cairn_physics::{Hit, MassProperties, Pose, Probe};

use crate::body::{Position, Rotation};
use crate::collider::{Collider, ColliderAabb};

fn pose(translation: impl Into<Position>, rotation: impl Into<Rotation>) -> Pose {
    Pose::new(translation.into().0, rotation.into().0)
}

impl Collider {
    /// The collider's mass, centre of mass and inertia at a density in kg/m³. They are zero for an
    /// invalid collider.
    pub fn mass_properties(&self, density: f32) -> MassProperties {
        self.0.as_ref().map_or(MassProperties::ZERO, |shape| shape.mass_properties(density))
    }

    /// The collider's mass in kilograms, at a density in kg/m³.
    pub fn mass(&self, density: f32) -> f32 {
        self.mass_properties(density).mass
    }

    /// The axis-aligned bounding box of the collider at this pose.
    pub fn aabb(
        &self,
        translation: impl Into<Position>,
        rotation: impl Into<Rotation>,
    ) -> ColliderAabb {
        let corners = self.0.as_ref().map(|shape| shape.bounds(pose(translation, rotation)));
        corners.map_or(ColliderAabb::INVALID, |[min, max]| ColliderAabb { min, max })
    }

    /// Whether the two colliders use the same shape in memory.
    pub fn shares_shape_with(&self, other: &Self) -> bool {
        matches!((&self.0, &other.0), (Ok(a), Ok(b)) if a.is_shared_with(b))
    }

    /// Casts a ray at the collider at this pose. Returns the distance to the hit and the normal
    /// there. That distance and `max_distance` are in lengths of `ray_direction`.
    ///
    /// A ray that starts inside hits at its origin if `solid` is true, and otherwise where it
    /// leaves.
    pub fn cast_ray(
        &self,
        translation: impl Into<Position>,
        rotation: impl Into<Rotation>,
        ray_origin: Vec3,
        ray_direction: Vec3,
        max_distance: f32,
        solid: bool,
    ) -> Option<(f32, Vec3)> {
        let unit = ray_direction.length();
        let ray = Probe::ray(ray_origin, ray_direction).within(max_distance * unit).solid(solid);
        self.probe(pose(translation, rotation), ray).map(|hit| (hit.distance / unit, hit.normal))
    }

    /// Whether [`cast_ray`](Self::cast_ray) hits.
    pub fn intersects_ray(
        &self,
        translation: impl Into<Position>,
        rotation: impl Into<Rotation>,
        ray_origin: Vec3,
        ray_direction: Vec3,
        max_distance: f32,
    ) -> bool {
        self.cast_ray(translation, rotation, ray_origin, ray_direction, max_distance, true)
            .is_some()
    }

    /// Returns the point of the collider at this pose that is nearest to `point`, and whether
    /// `point` is inside. If `point` is inside and `solid` is true, the nearest point is `point`
    /// itself.
    pub fn project_point(
        &self,
        translation: impl Into<Position>,
        rotation: impl Into<Rotation>,
        point: Vec3,
        solid: bool,
    ) -> (Vec3, bool) {
        let hit = self.probe(pose(translation, rotation), Probe::point(point).solid(solid));
        hit.map_or((point, false), |hit| (hit.point, hit.gap < 0.0))
    }

    /// The distance from `point` to its [projection](Self::project_point) on the collider. Inside,
    /// it is zero if `solid` is true, and otherwise negative.
    pub fn distance_to_point(
        &self,
        translation: impl Into<Position>,
        rotation: impl Into<Rotation>,
        point: Vec3,
        solid: bool,
    ) -> f32 {
        let hit = self.probe(pose(translation, rotation), Probe::point(point).solid(solid));
        hit.map_or(f32::INFINITY, |hit| hit.distance.copysign(hit.gap))
    }

    /// Whether a point lies in the collider at this pose. A mesh has no inside.
    pub fn contains_point(
        &self,
        translation: impl Into<Position>,
        rotation: impl Into<Rotation>,
        point: Vec3,
    ) -> bool {
        self.probe(pose(translation, rotation), Probe::point(point).within(0.0)).is_some()
    }

    fn probe(&self, pose: Pose, probe: Probe) -> Option<Hit> {
        self.0.as_ref().ok()?.probe(pose, &probe)
    }
}
