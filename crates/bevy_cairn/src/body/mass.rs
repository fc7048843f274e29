//! A body's mass comes from its colliders, unless these components say otherwise.

use bevy::prelude::*;

value_component! {
    /// A body's mass in kilograms, in place of that of its colliders. With neither it has 1 kg.
    ///
    /// The inertia of the colliders is scaled to match.
    Mass(f32 = 1.0)
}

vector_component! {
    /// A body's centre of mass in its own frame, in place of that of its colliders.
    CenterOfMass
}

/// A body's inertia about its centre of mass, in place of that of its colliders. With neither it
/// turns like a ball 1 m across. To stop a body from turning, use [`LockedAxes`](crate::LockedAxes).
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[reflect(Component, Default)]
pub struct AngularInertia {
    /// The moments about the principal axes, in kg·m².
    pub principal: Vec3,
    /// How those axes lie in the body.
    pub local_frame: Quat,
}

impl Default for AngularInertia {
    fn default() -> Self {
        Self::new(Vec3::ONE)
    }
}

impl AngularInertia {
    /// From the moments about the body's own axes.
    pub const fn new(principal: Vec3) -> Self {
        Self::new_with_local_frame(principal, Quat::IDENTITY)
    }

    /// From the principal moments, and how their axes lie in the body.
    pub const fn new_with_local_frame(principal: Vec3, local_frame: Quat) -> Self {
        Self { principal, local_frame }
    }

    /// As a matrix in the body's axes.
    pub fn tensor(self) -> Mat3 {
        let axes = Mat3::from_quat(self.local_frame / self.local_frame.length());
        axes * Mat3::from_diagonal(self.principal) * axes.transpose()
    }
}

/// The mass that the body has in the simulation. Physics writes it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[reflect(Component, Default)]
pub struct ComputedMass(pub(crate) f32);

impl Default for ComputedMass {
    fn default() -> Self {
        Self(1.0)
    }
}

impl ComputedMass {
    /// In kilograms.
    pub fn value(self) -> f32 {
        self.0
    }

    /// One over that.
    pub fn inverse(self) -> f32 {
        self.0.recip()
    }
}

/// The inertia that the body has in the simulation. Physics writes it.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default)]
pub struct ComputedAngularInertia(pub(crate) Mat3);

impl ComputedAngularInertia {
    /// About the centre of mass, in the body's axes.
    pub fn tensor(self) -> Mat3 {
        self.0
    }

    /// The inverse of that.
    pub fn inverse_tensor(self) -> Mat3 {
        self.0.as_dmat3().inverse().as_mat3()
    }
}

vector_component! {
    /// The centre of mass that the body has in the simulation, in its own frame. Physics writes it.
    ComputedCenterOfMass
}
