//! Lists the components and resources of [`PhysicsPlugins`](crate::PhysicsPlugins) that snapshots
//! hold. Listing a type also registers it for scenes and editors, which Bevy may not do by itself.

use bevy::prelude::*;

use super::SnapshotApp;
use crate::body::*;
use crate::collider::*;
use crate::config::{
    DefaultFriction, DefaultRestitution, Gravity, SubWorld, SubstepCount, TimeToSleep,
};
use crate::contact::{
    ActiveCollisionHooks, CollidingEntities, CollisionEventsEnabled, ImpactThreshold,
};
use crate::custom::CustomConstraints;
use crate::field::{FieldRegion, GravityField, Water, Wind};
use crate::identity::{InSnapshots, PhysicsId};
use crate::joint::{
    Joint, JointCollisionDisabled, JointDamping, JointDisabled, JointForces, JointPosition,
};
use crate::query::{RayCaster, ShapeCaster};
use crate::stats::SolverMethod;
use crate::worlds::InWorld;

pub(crate) fn register_builtin_types(app: &mut App) {
    macro_rules! each {
        ($method:ident: $($type:ty),*) => { $(app.$method::<$type>();)* };
    }
    each!(snapshot_resource: Gravity, SubstepCount, TimeToSleep, DefaultFriction, DefaultRestitution);
    // A restore writes the types in this order. Inserting a component also inserts defaults for
    // those that it requires, so each of those is listed after it and overwrites its default.
    each!(snapshot_component:
        RigidBody, Collider, RigidBodyDisabled, CustomPositionIntegration, Position, Rotation,
        LinearVelocity, AngularVelocity, GravityScale, LinearDamping, AngularDamping,
        MaxLinearSpeed, MaxAngularSpeed, LockedAxes, RefinementPriority, Sleeping, SleepingDisabled,
        SleepThreshold, Mass, AngularInertia, CenterOfMass, NoAutoMass, NoAutoAngularInertia,
        NoAutoCenterOfMass, ComputedMass, ComputedAngularInertia, ComputedCenterOfMass,
        ConstantForce, ConstantTorque, ConstantLocalForce, ConstantLocalTorque,
        ConstantLinearAcceleration, ConstantAngularAcceleration, ConstantLocalLinearAcceleration,
        ConstantLocalAngularAcceleration, ColliderConstructor, ColliderDensity, ColliderDisabled,
        ColliderAabb, CollisionLayers, CollisionMargin, Sensor, Friction, Restitution,
        RollingResistance, SpinningResistance, SurfaceVelocity, ContactSoftness,
        CollisionEventsEnabled, CollidingEntities, ImpactThreshold, ActiveCollisionHooks, Joint,
        JointDamping, JointCollisionDisabled, JointDisabled, JointForces, JointPosition, RayCaster,
        ShapeCaster, Dominance, ColliderConstructorHierarchy, PendingColliders, SolverMethod,
        CustomConstraints, TriangleMaterials, GravityField, Wind, Water, FieldRegion, SubWorld, InWorld, PhysicsId, InSnapshots, ExactPosition, KnownExactPosition, Transform, Loads, BodyLink
    );
}
