//! Lists the types that scenes, editors and snapshots hold. Bevy may not register them by itself.

use bevy::prelude::*;

use crate::body::Loads;
use crate::collider::HandedDown;
use crate::prelude::*;
use crate::sync::BodyLink;

pub(crate) fn register(app: &mut App) {
    macro_rules! each {
        ($method:ident: $($type:ty),*) => { $(app.$method::<$type>();)* };
    }
    each!(register_type: PhysicsBudget);
    each!(snapshot_resource: Gravity, SubstepCount, TimeToSleep, DefaultFriction, DefaultRestitution);
    // A component comes after those that bring it along, so that what they fill in is overwritten.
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
        ShapeCaster, Dominance, ColliderConstructorHierarchy, HandedDown, SolverMethod, PhysicsId, InSnapshots, Transform, Loads, BodyLink
    );
}
