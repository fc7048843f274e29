//! *Casters*: components that cast a ray or a shape from their entity. Their system, [`cast`], runs
//! after each run of physics. It reads the `Transform` hierarchy and the engine, and writes each
//! caster's hits and its private copy of the entity's pose.

use std::borrow::Cow;

use bevy::prelude::*;
use cairn_physics::Pose;

use crate::collider::Collider;
use crate::parallel::Threads;
use crate::query::{RayHitData, ShapeCastConfig, ShapeHitData, SpatialQuery, SpatialQueryFilter};
use crate::sync::Hierarchy;
use crate::worlds::{InWorld, Worlds};

/// Casts a ray from its entity each time physics runs, and leaves what it finds in [`RayHits`].
///
/// The ray moves and turns with the entity, and is not scaled.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// fn setup(mut commands: Commands) {
///     commands.spawn(RayCaster::new(Vec3::ZERO, Dir3::NEG_Y).with_max_distance(2.0));
/// }
///
/// fn read(casters: Query<(&RayCaster, &RayHits)>) {
///     for (caster, hits) in &casters {
///         hits.iter().for_each(|hit| info!("{}", caster.get_global_point(hit.distance)));
///     }
/// }
/// ```
#[derive(Component, Clone, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[require(RayHits)]
pub struct RayCaster {
    /// Whether the ray is cast.
    pub enabled: bool,
    /// Where the ray starts, in the entity's frame.
    pub origin: Vec3,
    /// Where the ray points, in the entity's frame.
    pub direction: Dir3,
    /// The most colliders to find. By default all.
    pub max_hits: u32,
    /// The length of the ray, in metres. By default the ray has no end.
    pub max_distance: f32,
    /// Whether a collider that contains the origin is hit at the origin. The default is true.
    pub solid: bool,
    /// Whether the ray passes through the collider on its own entity and, if that entity is a body,
    /// through all the body's colliders. The default is true.
    pub ignore_self: bool,
    /// Which colliders the ray can hit.
    #[entities]
    pub query_filter: SpatialQueryFilter,
    /// The entity's pose in the world at the last cast.
    frame: Isometry3d,
}

/// Casts a shape from its entity each time physics runs, and leaves what it finds in [`ShapeHits`].
///
/// The shape moves and turns with the entity, and is not scaled.
#[derive(Component, Clone, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[require(ShapeHits)]
pub struct ShapeCaster {
    /// Whether the shape is cast.
    pub enabled: bool,
    /// The shape to cast.
    pub shape: Collider,
    /// Where the shape starts, in the entity's frame.
    pub origin: Vec3,
    /// The rotation of the shape, in the entity's frame.
    pub shape_rotation: Quat,
    /// The direction in which the shape travels, in the entity's frame.
    pub direction: Dir3,
    /// The most colliders to find. By default one.
    pub max_hits: u32,
    /// See [`ShapeCastConfig::max_distance`].
    pub max_distance: f32,
    /// See [`ShapeCastConfig::target_distance`].
    pub target_distance: f32,
    /// See [`ShapeCastConfig::compute_contact_on_penetration`].
    pub compute_contact_on_penetration: bool,
    /// See [`ShapeCastConfig::ignore_origin_penetration`].
    pub ignore_origin_penetration: bool,
    /// See [`RayCaster::ignore_self`].
    pub ignore_self: bool,
    /// Which colliders the shape can hit.
    #[entities]
    pub query_filter: SpatialQueryFilter,
    /// The entity's pose in the world at the last cast.
    frame: Isometry3d,
}

macro_rules! setters {
    ($($method:ident: $field:ident: $type:ty),*) => {$(
        #[doc = concat!("Replaces `", stringify!($field), "`.")]
        pub fn $method(self, $field: $type) -> Self {
            Self { $field, ..self }
        }
    )*};
}

/// Declares a caster's component of hits, and the methods that both casters have.
macro_rules! caster {
    ($caster:ident, $hits:ident, $hit:ident) => {
        #[doc = concat!("What a [`", stringify!($caster), "`] found, the nearest first.")]
        #[derive(Component, Clone, Debug, Default, PartialEq, Deref, DerefMut)]
        #[component(clone_behavior = Ignore)]
        pub struct $hits(pub Vec<$hit>);

        impl $hits {
            /// Copies of the hits, the nearest first.
            pub fn iter_sorted(&self) -> impl DoubleEndedIterator<Item = $hit> + ExactSizeIterator {
                self.0.iter().copied()
            }
        }

        impl<'a> IntoIterator for &'a $hits {
            type Item = &'a $hit;
            type IntoIter = std::slice::Iter<'a, $hit>;

            fn into_iter(self) -> Self::IntoIter {
                self.0.iter()
            }
        }

        impl $caster {
            setters!(
                with_origin: origin: Vec3, with_direction: direction: Dir3, with_max_hits: max_hits: u32,
                with_max_distance: max_distance: f32, with_ignore_self: ignore_self: bool,
                with_query_filter: query_filter: SpatialQueryFilter
            );

            /// Switches the caster on.
            pub fn enable(&mut self) {
                self.enabled = true;
            }

            /// Switches the caster off, so that it finds nothing.
            pub fn disable(&mut self) {
                self.enabled = false;
            }

            /// Where the last cast started, in the world.
            pub fn global_origin(&self) -> Vec3 {
                self.frame.transform_point(self.origin).into()
            }

            /// Where the last cast pointed, in the world.
            pub fn global_direction(&self) -> Dir3 {
                Dir3::new(self.frame.rotation * *self.direction).unwrap_or(self.direction)
            }

            /// The point at this distance along the cast, in the entity's frame.
            pub fn get_point(&self, distance: f32) -> Vec3 {
                self.origin + self.direction * distance
            }

            /// The point at this distance along the last cast, in the world.
            pub fn get_global_point(&self, distance: f32) -> Vec3 {
                self.global_origin() + self.global_direction() * distance
            }

            /// Stores the entity's present pose, and returns the caster and the filter to cast
            /// with.
            fn update_frame(&mut self, entity: Entity, world: InWorld, hierarchy: &Hierarchy) -> (&Self, Cow<'_, SpatialQueryFilter>) {
                let Pose { position, rotation } = hierarchy.pose_of(entity);
                self.frame = Isometry3d::new(position, rotation);
                let mut filter = Cow::Borrowed(&self.query_filter);
                if filter.world != world {
                    filter.to_mut().world = world;
                }
                if self.ignore_self {
                    filter.to_mut().excluded_entities.insert(entity);
                    filter.to_mut().excluded_bodies.insert(entity);
                }
                (self, filter)
            }
        }
    };
}

caster!(RayCaster, RayHits, RayHitData);
caster!(ShapeCaster, ShapeHits, ShapeHitData);

impl RayCaster {
    /// Creates a caster whose ray starts at `origin` and points along `direction`, in the entity's
    /// frame.
    pub fn new(origin: Vec3, direction: Dir3) -> Self {
        Self {
            enabled: true,
            origin,
            direction,
            max_hits: u32::MAX,
            max_distance: f32::MAX,
            solid: true,
            ignore_self: true,
            query_filter: default(),
            frame: default(),
        }
    }

    /// Creates a caster from a ray in the entity's frame.
    pub fn from_ray(ray: Ray3d) -> Self {
        Self::new(ray.origin, ray.direction)
    }

    setters!(with_solidness: solid: bool);
}

impl Default for RayCaster {
    fn default() -> Self {
        Self::new(Vec3::ZERO, Dir3::X)
    }
}

impl From<Ray3d> for RayCaster {
    fn from(ray: Ray3d) -> Self {
        Self::from_ray(ray)
    }
}

impl ShapeCaster {
    /// Creates a caster whose shape starts at `origin` and travels along `direction`, in the
    /// entity's frame.
    pub fn new(
        shape: impl Into<Collider>,
        origin: Vec3,
        shape_rotation: Quat,
        direction: Dir3,
    ) -> Self {
        Self {
            enabled: true,
            shape: shape.into(),
            origin,
            shape_rotation,
            direction,
            max_hits: 1,
            max_distance: f32::MAX,
            target_distance: 0.0,
            compute_contact_on_penetration: true,
            ignore_origin_penetration: false,
            ignore_self: true,
            query_filter: default(),
            frame: default(),
        }
    }

    setters!(
        with_target_distance: target_distance: f32,
        with_compute_contact_on_penetration: compute_contact_on_penetration: bool,
        with_ignore_origin_penetration: ignore_origin_penetration: bool
    );

    /// The rotation of the shape in the last cast, in the world.
    pub fn global_shape_rotation(&self) -> Quat {
        self.frame.rotation * self.shape_rotation
    }
}

impl Default for ShapeCaster {
    fn default() -> Self {
        Self::new(Collider::sphere(crate::limits::MIN_LENGTH), Vec3::ZERO, Quat::IDENTITY, Dir3::X)
    }
}

/// Waking a thread costs about as much as casting this many rays, or this many shapes.
const RAYS_PER_THREAD: usize = 64;
const SHAPES_PER_THREAD: usize = 16;

/// Casts every [`RayCaster`] and [`ShapeCaster`], on several threads if there are many, and writes
/// their hits.
pub(crate) fn cast(
    mut rays: Query<(Entity, &mut RayCaster, &mut RayHits)>,
    mut shapes: Query<(Entity, &mut ShapeCaster, &mut ShapeHits)>,
    spatial: SpatialQuery,
    (worlds, hierarchy, threads): (Res<Worlds>, Hierarchy, Res<Threads>),
) {
    let world_of = |entity| worlds.homes.of(entity).unwrap_or(InWorld::NOWHERE);
    let count = rays.count();
    let team = threads.for_items(count, RAYS_PER_THREAD);
    team.for_each_row(&mut rays, count, |(entity, mut caster, mut hits)| {
        if worlds.is_frozen(entity) {
            return;
        }
        let (caster, filter) =
            caster.bypass_change_detection().update_frame(entity, world_of(entity), &hierarchy);
        let (origin, direction) = (caster.global_origin(), caster.global_direction());
        let cast = || {
            spatial.ray_hits(
                origin,
                direction,
                caster.max_distance,
                caster.max_hits,
                caster.solid,
                &filter,
            )
        };
        hits.set_if_neq(RayHits(caster.enabled.then(cast).unwrap_or_default()));
    });
    let count = shapes.count();
    let team = threads.for_items(count, SHAPES_PER_THREAD);
    team.for_each_row(&mut shapes, count, |(entity, mut caster, mut hits)| {
        if worlds.is_frozen(entity) {
            return;
        }
        let (caster, filter) =
            caster.bypass_change_detection().update_frame(entity, world_of(entity), &hierarchy);
        let &ShapeCaster {
            max_distance, target_distance, ignore_origin_penetration, max_hits, ..
        } = caster;
        let config = ShapeCastConfig {
            max_distance,
            target_distance,
            ignore_origin_penetration,
            ..default()
        };
        let (origin, rotation, direction) =
            (caster.global_origin(), caster.global_shape_rotation(), caster.global_direction());
        let cast = || {
            spatial.shape_hits(
                &caster.shape,
                origin,
                rotation,
                direction,
                max_hits,
                &config,
                &filter,
            )
        };
        hits.set_if_neq(ShapeHits(caster.enabled.then(cast).unwrap_or_default()));
    });
}
