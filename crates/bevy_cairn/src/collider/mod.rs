//! [`Collider`] and the components that go with it. Only `constructor` has systems. They read mesh
//! assets, give a scene's descendants their constructors, layers and densities, replace each
//! constructor by a `Collider`, and trigger the `Ready` events. The rest are data, which are read
//! and written by `sync`, the systems that copy between the ECS and the engine.
//!
//! A `Collider` holds either the engine's shape, or the error that kept the shape from being built.

mod components;
mod constructor;
#[cfg(feature = "collider-from-mesh")]
mod from_mesh;
mod layers;
mod material;
mod queries;
mod shapes;
#[cfg(feature = "serialize")]
mod stored;
mod triangle_materials;

use bevy::ecs::lifecycle::HookContext;
use bevy::ecs::world::DeferredWorld;
use bevy::prelude::*;
// This is the derive macro. The trait of the same name comes from `layers`.
pub use bevy_cairn_derive::PhysicsLayer;
use cairn_physics::{Error, Shape};
pub use cairn_physics::{FillMode, VhacdParameters};
pub use components::*;
pub(crate) use constructor::{ColliderBuilds, PendingColliders, construct, restart_hierarchy};
pub use constructor::{
    ColliderConstructor, ColliderConstructorHierarchy, ColliderConstructorHierarchyConfig,
    ColliderConstructorHierarchyReady, ColliderConstructorReady,
};
pub use layers::{CollisionLayers, LayerMask, PhysicsLayer};
pub use material::*;
pub use shapes::{IntoCollider, TrimeshFlags};
pub use triangle_materials::{SurfaceMaterial, TriangleMaterials};

use crate::registry::Mark;
use crate::worlds::Worlds;

/// A shape that collides. A collider belongs to the nearest [`RigidBody`](crate::RigidBody) on its
/// entity or an ancestor, and is static if there is none. It follows the scale of its `Transform`.
///
/// Sizes are in metres. Round shapes take a radius, as in `cylinder(radius, height)`, and other
/// sizes are full lengths, not half extents. Shapes with an axis stand along Y. An invalid size
/// gives a [`PhysicsError`](crate::PhysicsError) once the collider is on an entity. Clones share
/// their shape.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// let table = Collider::compound(vec![
///     (Vec3::Y * 0.7, Quat::IDENTITY, Collider::cuboid(1.0, 0.05, 1.0)),
///     (Vec3::Y * 0.35, Quat::IDENTITY, Collider::cylinder(0.05, 0.7)),
/// ]);
/// ```
#[derive(Component, Clone, Debug, PartialEq, Reflect)]
#[reflect(opaque, Component, Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serialize", reflect(Serialize, Deserialize))]
#[require(Transform, ColliderAabb)]
#[component(on_add = mark_dirty)]
pub struct Collider(pub(crate) Result<Shape, Error>);

fn mark_dirty(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if let Some(mut worlds) = world.get_resource_mut::<Worlds>() {
        worlds.marks.push((entity, Mark::Dirty));
    }
}

impl Default for Collider {
    /// A cube of half a metre.
    fn default() -> Self {
        Self::cuboid(0.5, 0.5, 0.5)
    }
}
