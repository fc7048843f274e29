//! [`SpatialQuery`]: ray casts, shape casts, and point and overlap queries. They read the engine
//! and change nothing. Each method builds a [`Probe`], the engine's description of a query, and
//! converts the engine's hits.
//!
//! The submodules `casters` and `picking` have systems that make such queries and write the
//! results.

pub(crate) mod casters;
mod filter;
mod hits;
#[cfg(feature = "bevy_picking")]
mod picking;

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::{ColliderRef, Hit, Pose, Probe};
pub use casters::{RayCaster, RayHits, ShapeCaster, ShapeHits};
pub use filter::SpatialQueryFilter;
use hits::FromHit;
pub use hits::{HitPart, PointProjection, RayHitData, ShapeHitData};
#[cfg(feature = "bevy_picking")]
pub use picking::{
    PhysicsPickable, PhysicsPickingFilter, PhysicsPickingPlugin, PhysicsPickingSettings,
};

use crate::collider::{Collider, ColliderAabb};
use crate::worlds::{InWorld, Worlds};

/// A system parameter that finds colliders by rays, shapes and points. It sees the colliders as
/// they were when physics last ran.
///
/// A query looks in the world that its [filter names](SpatialQueryFilter::in_world), which by default
/// is the default world.
///
/// Queries only read, so threads may share one `SpatialQuery`, as in `Query::par_iter_mut`.
///
/// A query that is not finite, or whose shape is invalid or a half-space, finds nothing. Lists of
/// hits have one entry for each collider, the nearest first. A callback ends its query by returning
/// `false`.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// fn altitude(spatial: SpatialQuery) {
///     let filter = SpatialQueryFilter::default().without_sensors();
///     if let Some(hit) = spatial.cast_ray(Vec3::Y * 9.0, Dir3::NEG_Y, 100.0, true, &filter) {
///         info!("{} is {} m below", hit.entity, hit.distance);
///     }
/// }
/// # bevy::ecs::system::assert_is_system(altitude);
/// ```
#[derive(SystemParam)]
pub struct SpatialQuery<'w, 's> {
    worlds: Res<'w, Worlds>,
    /// Unused. It gives the type the two lifetimes that it has in Avian, so that ported code
    /// compiles.
    _state: Local<'s, ()>,
}

/// How far a shape is cast, and what counts as a hit.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct ShapeCastConfig {
    /// How far the shape travels, in metres. By default there is no limit.
    pub max_distance: f32,
    /// The gap in metres at which the shape counts as hitting a collider. The default is zero.
    pub target_distance: f32,
    /// This field has no effect, and is accepted for code that was written for Avian. The points
    /// and normals of a shape that starts in overlap are always found.
    pub compute_contact_on_penetration: bool,
    /// Whether the cast ignores colliders that the shape touches at the start and does not move
    /// further into, and colliders that the shape only grazes. The default is false.
    pub ignore_origin_penetration: bool,
}

impl Default for ShapeCastConfig {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl ShapeCastConfig {
    /// The defaults.
    pub const DEFAULT: Self = Self {
        max_distance: f32::MAX,
        target_distance: 0.0,
        compute_contact_on_penetration: true,
        ignore_origin_penetration: false,
    };

    /// Creates the default settings with this `max_distance`.
    pub const fn from_max_distance(max_distance: f32) -> Self {
        Self::DEFAULT.with_max_distance(max_distance)
    }

    /// Creates the default settings with this `target_distance`.
    pub const fn from_target_distance(target_distance: f32) -> Self {
        Self::DEFAULT.with_target_distance(target_distance)
    }

    /// Replaces `max_distance`.
    pub const fn with_max_distance(self, max_distance: f32) -> Self {
        Self { max_distance, ..self }
    }

    /// Replaces `target_distance`.
    pub const fn with_target_distance(self, target_distance: f32) -> Self {
        Self { target_distance, ..self }
    }

    /// The probe for a cast with these settings, or `None` if the shape is invalid.
    fn probe<'a>(
        &self,
        shape: &'a Collider,
        origin: Vec3,
        rotation: Quat,
        direction: Dir3,
    ) -> Option<Probe<'a>> {
        let sweep = Probe::sweep(shape.0.as_ref().ok()?, Pose::new(origin, rotation), *direction);
        let sweep = sweep.within(self.max_distance).with_clearance(self.target_distance);
        Some(sweep.skipping_what_it_leaves(self.ignore_origin_penetration))
    }
}

fn ray(origin: Vec3, direction: Dir3, max_distance: f32, solid: bool) -> Option<Probe<'static>> {
    Some(Probe::ray(origin, *direction).within(max_distance).solid(solid))
}

fn overlap(shape: &Collider, position: Vec3, rotation: Quat) -> Option<Probe<'_>> {
    Some(Probe::overlap(shape.0.as_ref().ok()?, Pose::new(position, rotation)))
}

/// Calls `callback` for each item until it returns `false`.
fn call_back_each<T>(found: Vec<T>, callback: impl FnMut(T) -> bool) {
    found.into_iter().all(callback);
}

impl SpatialQuery<'_, '_> {
    /// The first collider along a ray.
    ///
    /// If a collider contains the origin, it is hit at the origin when `solid` is true, and
    /// otherwise where the ray leaves it.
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

    /// As [`cast_ray`](Self::cast_ray), but the ray passes through the colliders for which
    /// `predicate` is false.
    pub fn cast_ray_predicate(
        &self,
        origin: Vec3,
        direction: Dir3,
        max_distance: f32,
        solid: bool,
        filter: &SpatialQueryFilter,
        predicate: &dyn Fn(Entity) -> bool,
    ) -> Option<RayHitData> {
        self.nearest(ray(origin, direction, max_distance, solid), filter, predicate)
    }

    /// The first `max_hits` colliders along a ray.
    pub fn ray_hits(
        &self,
        origin: Vec3,
        direction: Dir3,
        max_distance: f32,
        max_hits: u32,
        solid: bool,
        filter: &SpatialQueryFilter,
    ) -> Vec<RayHitData> {
        self.nearest_few(ray(origin, direction, max_distance, solid), max_hits, filter)
    }

    /// Calls `callback` for each collider along a ray.
    pub fn ray_hits_callback(
        &self,
        origin: Vec3,
        direction: Dir3,
        max_distance: f32,
        solid: bool,
        filter: &SpatialQueryFilter,
        callback: impl FnMut(RayHitData) -> bool,
    ) {
        call_back_each(self.all(ray(origin, direction, max_distance, solid), filter), callback);
    }

    /// The first collider that a shape meets, moving without turning.
    pub fn cast_shape(
        &self,
        shape: &Collider,
        origin: Vec3,
        shape_rotation: Quat,
        direction: Dir3,
        config: &ShapeCastConfig,
        filter: &SpatialQueryFilter,
    ) -> Option<ShapeHitData> {
        self.cast_shape_predicate(shape, origin, shape_rotation, direction, config, filter, &|_| {
            true
        })
    }

    /// As [`cast_shape`](Self::cast_shape), but the shape passes through the colliders for which
    /// `predicate` is false.
    pub fn cast_shape_predicate(
        &self,
        shape: &Collider,
        origin: Vec3,
        shape_rotation: Quat,
        direction: Dir3,
        config: &ShapeCastConfig,
        filter: &SpatialQueryFilter,
        predicate: &dyn Fn(Entity) -> bool,
    ) -> Option<ShapeHitData> {
        self.nearest(config.probe(shape, origin, shape_rotation, direction), filter, predicate)
    }

    /// The first `max_hits` colliders that a shape meets.
    pub fn shape_hits(
        &self,
        shape: &Collider,
        origin: Vec3,
        shape_rotation: Quat,
        direction: Dir3,
        max_hits: u32,
        config: &ShapeCastConfig,
        filter: &SpatialQueryFilter,
    ) -> Vec<ShapeHitData> {
        self.nearest_few(config.probe(shape, origin, shape_rotation, direction), max_hits, filter)
    }

    /// Calls `callback` for each collider that a moving shape meets.
    pub fn shape_hits_callback(
        &self,
        shape: &Collider,
        origin: Vec3,
        shape_rotation: Quat,
        direction: Dir3,
        config: &ShapeCastConfig,
        filter: &SpatialQueryFilter,
        callback: impl FnMut(ShapeHitData) -> bool,
    ) {
        call_back_each(
            self.all(config.probe(shape, origin, shape_rotation, direction), filter),
            callback,
        );
    }

    /// The point of any collider that is nearest to `point`. If `solid` is true and `point` is
    /// inside a collider, the result is `point` itself.
    pub fn project_point(
        &self,
        point: Vec3,
        solid: bool,
        filter: &SpatialQueryFilter,
    ) -> Option<PointProjection> {
        self.project_point_predicate(point, solid, filter, &|_| true)
    }

    /// As [`project_point`](Self::project_point), among the colliders for which `predicate` is
    /// true.
    pub fn project_point_predicate(
        &self,
        point: Vec3,
        solid: bool,
        filter: &SpatialQueryFilter,
        predicate: &dyn Fn(Entity) -> bool,
    ) -> Option<PointProjection> {
        self.nearest(Some(Probe::point(point).solid(solid)), filter, predicate)
    }

    /// The colliders that contain a point.
    pub fn point_intersections(&self, point: Vec3, filter: &SpatialQueryFilter) -> Vec<Entity> {
        self.all(Some(Probe::point(point).within(0.0)), filter)
    }

    /// Calls `callback` for each collider that contains a point.
    pub fn point_intersections_callback(
        &self,
        point: Vec3,
        filter: &SpatialQueryFilter,
        callback: impl FnMut(Entity) -> bool,
    ) {
        call_back_each(self.point_intersections(point, filter), callback);
    }

    /// The colliders that have a part whose bounding box overlaps `aabb`.
    pub fn aabb_intersections_with_aabb(&self, aabb: ColliderAabb) -> Vec<Entity> {
        self.aabb_intersections_in(InWorld::Default, aabb)
    }

    /// As [`aabb_intersections_with_aabb`](Self::aabb_intersections_with_aabb), in any world.
    pub fn aabb_intersections_in(&self, world: InWorld, aabb: ColliderAabb) -> Vec<Entity> {
        let hits = self.probe_all(world, &Probe::bounds(aabb.min, aabb.max), None);
        hits.into_iter().filter_map(FromHit::of).collect()
    }

    /// Calls `callback` for each collider that has a part whose bounding box overlaps `aabb`.
    pub fn aabb_intersections_with_aabb_callback(
        &self,
        aabb: ColliderAabb,
        callback: impl FnMut(Entity) -> bool,
    ) {
        call_back_each(self.aabb_intersections_with_aabb(aabb), callback);
    }

    /// The colliders that a shape overlaps, the deepest first.
    pub fn shape_intersections(
        &self,
        shape: &Collider,
        shape_position: Vec3,
        shape_rotation: Quat,
        filter: &SpatialQueryFilter,
    ) -> Vec<Entity> {
        self.all(overlap(shape, shape_position, shape_rotation), filter)
    }

    /// Calls `callback` for each collider that a shape overlaps.
    pub fn shape_intersections_callback(
        &self,
        shape: &Collider,
        shape_position: Vec3,
        shape_rotation: Quat,
        filter: &SpatialQueryFilter,
        callback: impl FnMut(Entity) -> bool,
    ) {
        call_back_each(
            self.shape_intersections(shape, shape_position, shape_rotation, filter),
            callback,
        );
    }

    /// For each collider within `margin` metres of a shape, the point where the shape is deepest in
    /// it or nearest to it. The `distance` of each hit is the gap, which is negative in overlap.
    pub fn shape_contacts(
        &self,
        shape: &Collider,
        shape_position: Vec3,
        shape_rotation: Quat,
        margin: f32,
        filter: &SpatialQueryFilter,
    ) -> Vec<ShapeHitData> {
        self.all(
            overlap(shape, shape_position, shape_rotation).map(|probe| probe.within(margin)),
            filter,
        )
    }

    /// The velocity of a collider's body at a point of the world, in m/s. This includes the motion
    /// of a body whose `Transform` is animated.
    pub fn velocity_at(&self, collider: Entity, point: Vec3) -> Option<Vec3> {
        Some(self.worlds.of(collider)?.collider(collider)?.body().velocity_at(point))
    }

    /// The only call of the engine's `probe`, which is generic and would be compiled again for each
    /// caller.
    fn probe(
        &self,
        probe: &Probe,
        filter: &SpatialQueryFilter,
        predicate: &dyn Fn(Entity) -> bool,
    ) -> Option<(ColliderRef<'_>, Hit)> {
        let engine = &self.worlds.states.get(filter.world)?.engine;
        engine.probe(probe, |collider| filter.accept(collider).is_some_and(predicate))
    }

    /// The only call of the engine's `probe_all`, which is generic and would be compiled again for
    /// each caller.
    fn probe_all(
        &self,
        world: InWorld,
        probe: &Probe,
        filter: Option<&SpatialQueryFilter>,
    ) -> Vec<(ColliderRef<'_>, Hit)> {
        let Some(world) = self.worlds.states.get(world) else { return Vec::new() };
        world
            .engine
            .probe_all(probe, |collider| filter.is_none_or(|it| it.accept(collider).is_some()))
    }

    /// The nearest hit of a probe, the engine's description of a query. The probe of an invalid
    /// shape is `None`, and hits nothing.
    fn nearest<T: FromHit>(
        &self,
        probe: Option<Probe>,
        filter: &SpatialQueryFilter,
        predicate: &dyn Fn(Entity) -> bool,
    ) -> Option<T> {
        T::of(self.probe(&probe?, filter, predicate)?)
    }

    /// The hit of a probe on each collider, the nearest first.
    fn all<T: FromHit>(&self, probe: Option<Probe>, filter: &SpatialQueryFilter) -> Vec<T> {
        let hits = probe.map(|probe| self.probe_all(filter.world, &probe, Some(filter)));
        hits.into_iter().flatten().filter_map(T::of).collect()
    }

    /// The nearest `count` hits of a probe.
    fn nearest_few<T: FromHit>(
        &self,
        probe: Option<Probe>,
        count: u32,
        filter: &SpatialQueryFilter,
    ) -> Vec<T> {
        if count == 1 {
            return self.nearest(probe, filter, &|_| true).into_iter().collect();
        }
        let mut hits = self.all(probe, filter);
        hits.truncate(count as usize);
        hits
    }
}
