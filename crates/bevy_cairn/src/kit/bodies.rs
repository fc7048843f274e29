//! The dynamic bodies that characters and wheels push.

use bevy::ecs::query::QueryData;
use bevy::prelude::*;

use crate::prelude::*;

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

    /// Only a dynamic body has one.
    pub fn mobility(&self) -> Option<Mobility> {
        (self.kind.is_dynamic() && !self.disabled).then(|| {
            let axes = Mat3::from_quat(self.rotation.0);
            Mobility {
                mass: self.mass.value(),
                center: self.position.0 + self.rotation * self.center.0,
                inverse_inertia: axes * self.inertia.inverse_tensor() * axes.transpose(),
            }
        })
    }
}

/// How a body would answer an impulse if nothing else held it.
#[derive(Clone, Copy)]
pub(super) struct Mobility {
    pub mass: f32,
    pub center: Vec3,
    pub inverse_inertia: Mat3,
}

impl Mobility {
    /// The speed that a point gains along `direction` from a unit impulse there.
    pub fn along(&self, direction: Vec3, point: Vec3) -> f32 {
        let lever = (point - self.center).cross(direction);
        self.mass.recip() + lever.dot(self.inverse_inertia * lever)
    }
}

/// A force for the next step.
pub(super) struct Push {
    pub body: Entity,
    pub force: Vec3,
    pub point: Vec3,
    pub urge: Urge,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Urge {
    /// It wakes the body.
    Moving,
    /// It is part of a balance, in which the body may sleep.
    Resting,
}

pub(super) fn apply(In(mut pushes): In<Vec<Push>>, mut bodies: Query<Forces>) {
    // A sum of floats depends on its order, which must not be that of a query.
    pushes.sort_by_key(|push| [push.point, push.force].map(|v| v.to_array().map(f32::to_bits)));
    for Push { body, force, point, urge } in pushes {
        let Ok(mut forces) = bodies.get_mut(body) else { continue };
        match urge {
            Urge::Moving => forces.apply_force_at_point(force, point),
            Urge::Resting => forces.non_waking().apply_force_at_point(force, point),
        }
    }
}
