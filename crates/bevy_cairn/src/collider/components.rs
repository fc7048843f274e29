//! Components for a collider's entity, other than its layers and material, and a bundle with the
//! mass properties of a shape. Physics writes [`ColliderOf`], [`RigidBodyColliders`] and
//! [`ColliderAabb`], and only reads the rest.
//!
//! Stored scenes name a component by its `type_path`, so the paths here stay as they were released,
//! although there is no module `companions`.

use bevy::prelude::*;

use super::Collider;
use crate::body::{AngularInertia, CenterOfMass, Mass};

value_component! {
    /// A collider's density in kg/m³, by default 1. At zero it adds no mass to its body.
    #[type_path = "bevy_cairn::collider::companions"]
    ColliderDensity(f32 = 1.0)
}

impl ColliderDensity {
    /// A density of zero, which adds no mass.
    pub const ZERO: Self = Self(0.0);
}

value_component! {
    /// The distance in metres outside a collider's shape at which its contacts begin. The default
    /// is 0. Queries and sensors see the shape without the margin.
    #[type_path = "bevy_cairn::collider::companions"]
    CollisionMargin(f32 = 0.0)
}

marker_component! {
    /// Makes a collider a sensor, which lets everything pass through. A sensor still has events and
    /// [`Collisions`](crate::Collisions) for what overlaps it or passes through it within a step.
    /// It adds no mass. Two static colliders never detect each other.
    #[type_path = "bevy_cairn::collider::companions"]
    Sensor
}

marker_component! {
    /// Takes the collider out of contacts and queries. It keeps adding its mass.
    #[type_path = "bevy_cairn::collider::companions"]
    ColliderDisabled
}

/// The body that a collider belongs to: the nearest body on the collider's entity or an ancestor.
/// Physics writes this component.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
// In a table, it would move each new body to another, and leave the first one allocated.
#[component(storage = "SparseSet", clone_behavior = Ignore)]
#[relationship(relationship_target = RigidBodyColliders, allow_self_referential)]
pub struct ColliderOf {
    /// The body.
    #[relationship]
    pub body: Entity,
}

/// The colliders that belong to a body. Physics writes it.
#[derive(Component, Debug, Default, PartialEq, Eq, Deref)]
#[component(storage = "SparseSet")]
#[relationship_target(relationship = ColliderOf)]
pub struct RigidBodyColliders(Vec<Entity>);

impl<'a> IntoIterator for &'a RigidBodyColliders {
    type Item = Entity;
    type IntoIter = std::iter::Copied<std::slice::Iter<'a, Entity>>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.as_slice().iter().copied()
    }
}

/// The axis-aligned bounding box of a collider, in the world. Physics writes this component.
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[type_path = "bevy_cairn::collider::companions"]
pub struct ColliderAabb {
    /// The lowest corner.
    pub min: Vec3,
    /// The highest corner.
    pub max: Vec3,
}

impl Default for ColliderAabb {
    fn default() -> Self {
        Self::INVALID
    }
}

impl ColliderAabb {
    /// The empty box. A collider has this value until physics first runs.
    pub const INVALID: Self = Self { min: Vec3::INFINITY, max: Vec3::NEG_INFINITY };

    /// Creates a box from its centre and half its size.
    pub fn new(center: Vec3, half_size: Vec3) -> Self {
        Self { min: center - half_size, max: center + half_size }
    }

    /// Creates a box from its lowest and highest corners.
    pub fn from_min_max(min: Vec3, max: Vec3) -> Self {
        Self { min, max }
    }

    /// The centre of the box.
    pub fn center(self) -> Vec3 {
        self.min.midpoint(self.max)
    }

    /// The side lengths of the box.
    pub fn size(self) -> Vec3 {
        self.max - self.min
    }

    /// The smallest box that contains both this box and `other`.
    pub fn merged(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// This box with each side moved out by `amount`.
    pub fn grow(&self, amount: Vec3) -> Self {
        Self { min: self.min - amount, max: self.max + amount }
    }

    /// This box with each side moved in by `amount`.
    pub fn shrink(&self, amount: Vec3) -> Self {
        self.grow(-amount)
    }

    /// Whether the two boxes have a point in common.
    pub fn intersects(&self, other: &Self) -> bool {
        self.min.cmple(other.max).all() && self.max.cmpge(other.min).all()
    }

    /// Whether all of `other` lies in this box.
    pub fn contains(&self, other: &Self) -> bool {
        self.min.cmple(other.min).all() && self.max.cmpge(other.max).all()
    }
}

/// The mass, inertia and centre of mass of a shape, for a body that does not have the shape as a
/// collider.
#[derive(Bundle, Clone, Debug, Default, PartialEq)]
#[allow(missing_docs)]
pub struct MassPropertiesBundle {
    pub mass: Mass,
    pub angular_inertia: AngularInertia,
    pub center_of_mass: CenterOfMass,
}

impl MassPropertiesBundle {
    /// Computes the mass properties of a collider, or of one of Bevy's primitives, at a density in
    /// kg/m³.
    pub fn from_shape(shape: &(impl Into<Collider> + Clone), density: f32) -> Self {
        let properties = shape.clone().into().mass_properties(density);
        let (principal, local_frame) = properties.principal_inertia();
        Self {
            mass: Mass(properties.mass),
            angular_inertia: AngularInertia { principal, local_frame },
            center_of_mass: CenterOfMass(properties.center),
        }
    }
}
