//! Colliders and their companions.

mod layers;
mod material;

use bevy::prelude::*;
use cairn_physics::{Error, Pose, Shape};
pub use layers::{CollisionLayers, LayerMask, PhysicsLayer};
pub use material::*;

use crate::{Position, Rotation};

/// A shape that collides. It belongs to the nearest [`RigidBody`](crate::RigidBody) on its entity or
/// above it, and without one it is static. It follows the scale of its `Transform`.
///
/// Sizes are full lengths, and shapes with an axis stand along Y. A size that makes no sense gives a
/// [`PhysicsError`](crate::PhysicsError) once the collider is on an entity.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// let table = Collider::compound(vec![
///     (Vec3::Y * 0.7, Quat::IDENTITY, Collider::cuboid(1.0, 0.05, 1.0)),
///     (Vec3::Y * 0.35, Quat::IDENTITY, Collider::cylinder(0.05, 0.7)),
/// ]);
/// ```
#[derive(Component, Clone, Debug, PartialEq)]
#[require(Transform)]
pub struct Collider(pub(crate) Result<Shape, Error>);

impl Default for Collider {
    /// A cube of half a metre.
    fn default() -> Self {
        Self::cuboid(0.5, 0.5, 0.5)
    }
}

impl Collider {
    /// A ball.
    pub fn sphere(radius: f32) -> Self {
        Self(Shape::sphere(radius))
    }

    /// A box with these side lengths.
    pub fn cuboid(x_length: f32, y_length: f32, z_length: f32) -> Self {
        Self(Shape::cuboid(Vec3::new(x_length, y_length, z_length)))
    }

    /// A capsule whose straight part, without the caps, is `length` long.
    pub fn capsule(radius: f32, length: f32) -> Self {
        Self(Shape::capsule(radius, length))
    }

    /// A capsule whose caps are centred on `a` and `b`.
    pub fn capsule_endpoints(radius: f32, a: Vec3, b: Vec3) -> Self {
        Self(Shape::capsule_between(radius, a, b))
    }

    /// A cylinder.
    pub fn cylinder(radius: f32, height: f32) -> Self {
        Self(Shape::cylinder(radius, height))
    }

    /// A cone with its tip at +Y, and the origin halfway up.
    pub fn cone(radius: f32, height: f32) -> Self {
        Self(Shape::cone(radius, height))
    }

    /// Everything behind the plane through the origin with this normal. It has no mass.
    pub fn half_space(outward_normal: Vec3) -> Self {
        Self(Shape::half_space(outward_normal))
    }

    /// The smallest convex shape that holds `points`, unless they enclose no volume, are not finite, or
    /// are more than [`MAX_HULL_POINTS`](crate::limits::MAX_HULL_POINTS).
    pub fn convex_hull(points: Vec<Vec3>) -> Option<Self> {
        Shape::convex_hull(&points).ok().map(|shape| Self(Ok(shape)))
    }

    /// Several shapes as one collider. They may be compounds themselves.
    pub fn compound(
        shapes: Vec<(impl Into<Position>, impl Into<Rotation>, impl Into<Collider>)>,
    ) -> Self {
        let parts = shapes.into_iter().map(|(position, rotation, collider)| {
            Ok((Pose::new(position.into().0, rotation.into().0), collider.into().0?))
        });
        Self(parts.collect::<Result<Vec<_>, Error>>().and_then(Shape::compound))
    }
}

value_component! {
    /// A collider's density in kg/m³, by default 1. At zero it adds no mass to its body.
    ColliderDensity(f32 = 1.0)
}

impl ColliderDensity {
    /// Adds no mass.
    pub const ZERO: Self = Self(0.0);
}
