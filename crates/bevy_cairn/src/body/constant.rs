//! Components for forces and accelerations that act in every step. Like gravity they let a body
//! sleep, and changing one wakes it. `sync::loads` reads them.

use bevy::prelude::*;

vector_component! {
    /// A steady force at the centre of mass, in world axes.
    ConstantForce
}

vector_component! {
    /// A steady torque, in world axes.
    ConstantTorque
}

vector_component! {
    /// A steady force at the centre of mass, in the body's axes.
    ConstantLocalForce
}

vector_component! {
    /// A steady torque, in the body's axes.
    ConstantLocalTorque
}

vector_component! {
    /// A steady linear acceleration, in world axes.
    ConstantLinearAcceleration
}

vector_component! {
    /// A steady angular acceleration, in world axes.
    ConstantAngularAcceleration
}

vector_component! {
    /// A steady linear acceleration, in the body's axes.
    ConstantLocalLinearAcceleration
}

vector_component! {
    /// A steady angular acceleration, in the body's axes.
    ConstantLocalAngularAcceleration
}
