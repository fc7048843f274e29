//! Components for forces and accelerations that act in every step. Like gravity they let a body
//! sleep, and changing one wakes it. `sync::loads` reads them.

use bevy::prelude::*;

vector_component! {
    /// A constant force at the centre of mass, in newtons along the world's axes.
    ConstantForce
}

vector_component! {
    /// A constant torque, in N·m about the world's axes.
    ConstantTorque
}

vector_component! {
    /// A constant force at the centre of mass, in newtons along the body's axes.
    ConstantLocalForce
}

vector_component! {
    /// A constant torque, in N·m about the body's axes.
    ConstantLocalTorque
}

vector_component! {
    /// A constant linear acceleration, in m/s² along the world's axes.
    ConstantLinearAcceleration
}

vector_component! {
    /// A constant angular acceleration, in rad/s² about the world's axes.
    ConstantAngularAcceleration
}

vector_component! {
    /// A constant linear acceleration, in m/s² along the body's axes.
    ConstantLocalLinearAcceleration
}

vector_component! {
    /// A constant angular acceleration, in rad/s² about the body's axes.
    ConstantLocalAngularAcceleration
}
