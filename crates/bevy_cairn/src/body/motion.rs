//! Components for a body's velocity, gravity scale, damping, speed limits and dominance. Physics
//! reads them all, and writes the two velocities after each step.

use bevy::prelude::*;

vector_component! {
    /// The velocity of a body's centre of mass, in m/s. Changing it wakes the body.
    LinearVelocity
}

vector_component! {
    /// How fast a body turns about the world's axes, in rad/s. Changing it wakes the body.
    AngularVelocity
}

value_component! {
    /// The factor by which [`Gravity`](crate::Gravity) is multiplied for a body. The default is 1.
    GravityScale(f32 = 1.0)
}

value_component! {
    /// The rate at which a body's linear velocity decays, in 1/s.
    LinearDamping(f32 = 0.0)
}

value_component! {
    /// The rate at which a body's angular velocity decays, in 1/s.
    AngularDamping(f32 = 0.0)
}

value_component! {
    /// A cap on a body's speed, in m/s. The default is infinity, for no cap.
    MaxLinearSpeed(f32 = f32::INFINITY)
}

value_component! {
    /// A cap on a body's spin, in rad/s. The default is infinity, for no cap.
    MaxAngularSpeed(f32 = f32::INFINITY)
}

value_component! {
    /// The rank of a dynamic body in contacts: the body is not moved by contacts with dynamic
    /// bodies of lower dominance. The default is 0.
    Dominance(i8 = 0)
}
