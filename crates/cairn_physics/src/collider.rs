//! Colliders: a shape and a surface, fixed to a body. This file holds their description and the
//! checks of its ranges.
//!
//! A *proxy* is one convex solid or mesh of a collider, and a *pair* is two proxies that are near
//! each other. A *probe* is a spatial query, such as a ray cast.

use crate::body::Body;
use crate::error::{Error, check_cap, check_range, check_vector};
use crate::limits::MAX_LENGTH;
use crate::pool::{Handle, Slot};
use crate::{Material, Pose, Shape, TriangleMaterials};

/// Names a collider of one [`World`](crate::World), until it is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct ColliderId(pub(crate) Handle);

/// Two colliders collide only if each is a member of a layer that the other's filter has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct Layers {
    /// The layers that the collider is in, a bit for each.
    pub memberships: u32,
    /// The layers that the collider collides with.
    pub filters: u32,
}

impl Default for Layers {
    fn default() -> Self {
        Self { memberships: 1, filters: u32::MAX }
    }
}

impl Layers {
    /// Whether colliders with these layers collide.
    pub const fn interacts_with(self, other: Self) -> bool {
        self.memberships & other.filters != 0 && other.memberships & self.filters != 0
    }
}

/// What a collider takes part in. In each role it adds its mass to its body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// The collider pushes and is pushed.
    #[default]
    Solid,
    /// The collider has contacts with what it overlaps, but the contacts have no points and no
    /// effect.
    Sensor,
    /// The collider has no contacts, and no probe finds it.
    Inert,
}

/// What a contact must exceed to be an [`Impact`](crate::Impact).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ImpactThreshold {
    /// The speed of approach, in m/s.
    pub speed: f32,
    /// The normal impulse of the whole impact, in N·s.
    pub impulse: f32,
}

/// Everything about a collider but the body that it is on.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ColliderDesc {
    /// The geometry.
    pub shape: Shape,
    /// Where the shape lies in its body's frame.
    pub pose: Pose,
    /// The density, in kg/m³. At zero the collider adds no mass.
    pub density: f32,
    /// The surface.
    pub material: Material,
    /// The surface of each triangle of a mesh or a heightfield, in place of `material`.
    pub triangle_materials: Option<Box<TriangleMaterials>>,
    /// What the collider collides with.
    pub layers: Layers,
    /// What the collider takes part in.
    pub role: Role,
    /// How far outside the shape the collider's contacts begin, in metres. Probes and sensors see
    /// the bare shape.
    pub margin: f32,
    /// Whether the collider's contacts go through the [pre-solve
    /// hook](crate::World::contacts_for_review).
    pub reviewed: bool,
    /// Which of the collider's contacts give an [`Impact`](crate::Impact). With `None`, the
    /// collider asks for no impacts.
    pub impacts: Option<ImpactThreshold>,
    /// Whether the collider's contacts give [`ContactEvent`](crate::ContactEvent)s.
    pub events: bool,
    /// Yours to use. The engine only hands it back.
    pub user_data: u64,
}

impl ColliderDesc {
    /// A collider of this shape, with everything else at its default.
    pub fn new(shape: Shape) -> Self {
        Self {
            shape,
            pose: Pose::IDENTITY,
            density: 1.0,
            material: Material::default(),
            triangle_materials: None,
            layers: Layers::default(),
            role: Role::Solid,
            margin: 0.0,
            reviewed: false,
            impacts: None,
            events: false,
            user_data: 0,
        }
    }

    /// The one of the `triangle_materials` that has this index, or else the collider's own material.
    pub fn material_at(&self, index: Option<u8>) -> &Material {
        let table = self.triangle_materials.as_ref().zip(index);
        table
            .and_then(|(table, index)| table.materials.get(usize::from(index)))
            .unwrap_or(&self.material)
    }

    /// Whether the proxies and pairs that were made for `other` will do for this description.
    pub(crate) fn can_keep_pairs_of(&self, other: &Self) -> bool {
        let pairing = |desc: &Self| {
            (desc.layers, desc.role, desc.reviewed, desc.impacts.is_some(), desc.events)
        };
        pairing(self) == pairing(other) && self.shape == other.shape
    }

    /// The description with its rotation normalised, unless a value is out of range.
    pub(crate) fn checked(self) -> Result<Self, Error> {
        check_range("density", self.density, 0.0..=1e12)?;
        check_vector("collider offset", self.pose.position, MAX_LENGTH)?;
        check_range("collision margin", self.margin, 0.0..=MAX_LENGTH)?;
        if let Some(ImpactThreshold { speed, impulse }) = self.impacts {
            check_cap("impact speed", speed).and(check_cap("impact impulse", impulse))?;
        }
        self.material.check()?;
        self.triangle_materials.iter().try_for_each(|materials| materials.check(&self.shape))?;
        Ok(Self { pose: self.pose.checked()?, ..self })
    }
}

/// A collider as the engine keeps it.
#[derive(Clone, Debug)]
pub(crate) struct Collider {
    pub desc: ColliderDesc,
    pub body: Slot<Body>,
}

impl Collider {
    /// How many proxies stand for the collider in collision: one for each part of its shape, or
    /// none if it is inert.
    pub fn proxy_count(&self) -> usize {
        if self.desc.role == Role::Inert { 0 } else { self.desc.shape.parts().len() }
    }
}

impl Default for Collider {
    fn default() -> Self {
        Self { desc: ColliderDesc::new(Shape::empty()), body: Slot::default() }
    }
}
