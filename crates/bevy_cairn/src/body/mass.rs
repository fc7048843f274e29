//! The components that override a body's mass ([`Mass`], [`CenterOfMass`], [`AngularInertia`]),
//! which `sync::mass` reads, and the `Computed…` ones in which physics shows the result.
//!
//! A body's mass comes from its colliders. An override replaces the share of the collider on its
//! own entity, whether that entity is the body or a descendant, and the other colliders still add
//! their shares. With a `NoAuto…` marker, the override on the body is the value for the whole body.

use bevy::prelude::*;
use cairn_physics::Norm;

value_component! {
    /// A mass in kilograms, which replaces the mass of the collider on this entity. The collider's
    /// inertia is scaled to match.
    ///
    /// The body's other colliders add their masses, unless the body has [`NoAutoMass`]. A body that
    /// gets no mass from anywhere has 1 kg.
    Mass(f32 = 1.0)
}

vector_component! {
    /// The centre of this entity's own mass, which is that of its [`Mass`] or of its collider. It
    /// is in metres in the entity's frame.
    ///
    /// On a body that has no mass of its own, or has [`NoAutoCenterOfMass`], this is the centre of
    /// mass of the whole body.
    CenterOfMass
}

/// The inertia of this entity's own mass, about the centre of that mass.
///
/// On a body that has no mass of its own, or has [`NoAutoAngularInertia`], this is the inertia of
/// the whole body. A body that gets no inertia from anywhere turns like a ball 1 m across. To stop
/// a body from turning, use [`LockedAxes`](crate::LockedAxes).
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct AngularInertia {
    /// The moments about the principal axes, in kg·m².
    pub principal: Vec3,
    /// The rotation from the principal axes to the body's.
    pub local_frame: Quat,
}

impl Default for AngularInertia {
    fn default() -> Self {
        Self::new(Vec3::ONE)
    }
}

impl AngularInertia {
    /// Creates an inertia from its moments about the body's own axes, in kg·m².
    pub const fn new(principal: Vec3) -> Self {
        Self::new_with_local_frame(principal, Quat::IDENTITY)
    }

    /// Creates an inertia from its principal moments in kg·m², and the rotation of the principal
    /// axes in the body's frame.
    pub const fn new_with_local_frame(principal: Vec3, local_frame: Quat) -> Self {
        Self { principal, local_frame }
    }

    /// The inertia as a matrix in the body's axes.
    pub fn tensor(self) -> Mat3 {
        let axes = Mat3::from_quat(self.local_frame / self.local_frame.norm());
        axes * Mat3::from_diagonal(self.principal) * axes.transpose()
    }
}

marker_component! {
    /// Keeps the colliders on a body's descendants from adding to its [`Mass`].
    NoAutoMass
}

marker_component! {
    /// Keeps the colliders on a body's descendants from adding to its [`AngularInertia`].
    NoAutoAngularInertia
}

marker_component! {
    /// Keeps the colliders on a body's descendants from shifting its [`CenterOfMass`].
    NoAutoCenterOfMass
}

/// The mass that the body has in the simulation. Physics writes it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct ComputedMass(pub(crate) f32);

impl Default for ComputedMass {
    fn default() -> Self {
        Self(1.0)
    }
}

impl ComputedMass {
    /// The mass in kilograms.
    pub fn value(self) -> f32 {
        self.0
    }

    /// The inverse of the mass, in 1/kg.
    pub fn inverse(self) -> f32 {
        self.0.recip()
    }
}

/// The inertia that the body has in the simulation. Physics writes it.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct ComputedAngularInertia(pub(crate) Mat3);

impl ComputedAngularInertia {
    /// The inertia about the centre of mass, in the body's axes, in kg·m².
    pub fn tensor(self) -> Mat3 {
        self.0
    }

    /// The inverse of the [`tensor`](Self::tensor).
    pub fn inverse_tensor(self) -> Mat3 {
        self.0.as_dmat3().inverse().as_mat3()
    }
}

vector_component! {
    /// The centre of mass that the body has in the simulation, in its own frame. Physics writes it.
    ComputedCenterOfMass
}
