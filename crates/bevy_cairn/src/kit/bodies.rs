//! Reads the pose and mass of the bodies that characters, grabs and vehicles act on, and applies
//! forces to those bodies in a deterministic order.

use bevy::ecs::query::QueryData;
use bevy::prelude::*;
pub(super) use cairn_physics::Waking;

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
    /// The speed that a point of the free body gains along `direction` from a unit impulse there:
    /// 1/m + (r × d)·I⁻¹(r × d).
    pub fn inverse_effective_mass(&self, direction: Vec3, point: Vec3) -> f32 {
        let lever = (point - self.center).cross(direction);
        self.mass.recip() + lever.dot(self.inverse_inertia * lever)
    }
}

/// A force on a body at a point of the world, for the next step.
pub(super) struct PointForce {
    pub body: Entity,
    pub force: Vec3,
    pub point: Vec3,
    pub waking: Waking,
}

/// Applies the forces that another system has piped to it.
pub(super) fn apply(In(mut point_forces): In<Vec<PointForce>>, mut bodies: Query<Forces>) {
    // A sum of floats depends on its order, which must not be that of a query.
    point_forces
        .sort_by_key(|push| [push.point, push.force].map(|v| v.to_array().map(f32::to_bits)));
    for PointForce { body, force, point, waking } in point_forces {
        let Ok(mut forces) = bodies.get_mut(body) else { continue };
        match waking {
            Waking::Wake => forces.apply_force_at_point(force, point),
            Waking::LetSleep => forces.non_waking().apply_force_at_point(force, point),
        }
    }
}
