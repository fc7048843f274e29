//! Reads the pose and mass of the bodies that the gameplay kit acts on, from their components.

use bevy::ecs::query::QueryData;
use bevy::prelude::*;

use crate::prelude::*;

/// The pose and mass of a body.
#[derive(QueryData)]
pub(super) struct Body {
    kind: &'static RigidBody,
    disabled: Has<RigidBodyDisabled>,
    pub position: &'static Position,
    pub rotation: &'static Rotation,
    mass: &'static ComputedMass,
    inertia: &'static ComputedAngularInertia,
    center: &'static ComputedCenterOfMass,
}

impl BodyItem<'_, '_> {
    pub fn pose(&self) -> Isometry3d {
        Isometry3d::new(self.position.0, self.rotation.0)
    }

    /// The centre of mass, in the world.
    pub fn center(&self) -> Vec3 {
        self.position.0 + self.rotation * self.center.0
    }

    pub fn is_static(&self) -> bool {
        self.kind.is_static()
    }

    /// The body's mass data, if it is dynamic and enabled.
    pub fn mass_data(&self) -> Option<MassData> {
        (self.kind.is_dynamic() && !self.disabled).then(|| {
            let axes = Mat3::from_quat(self.rotation.0);
            MassData {
                mass: self.mass.value(),
                center: self.center(),
                inverse_inertia: axes * self.inertia.inverse_tensor() * axes.transpose(),
            }
        })
    }
}

/// A dynamic body's mass, and its centre of mass and inverse inertia in the world.
#[derive(Clone, Copy)]
pub(super) struct MassData {
    pub mass: f32,
    pub center: Vec3,
    pub inverse_inertia: Mat3,
}

impl MassData {
    /// The speed that a `point` of the free body gains along `direction` d from a unit impulse
    /// there: 1/m + (r × d)·I⁻¹(r × d), where r leads from the centre of mass to the point.
    pub fn inverse_effective_mass(&self, direction: Vec3, point: Vec3) -> f32 {
        let lever = (point - self.center).cross(direction);
        self.mass.recip() + lever.dot(self.inverse_inertia * lever)
    }
}
