//! Mass that a body is given so that a stiff load may be held for a whole step.

use std::ops::AddAssign;

use glam::{Mat3A, Vec3A};

/// An upper bound on a 6×6 mass matrix, in the form that the solver can add to a body's.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct AddedMass {
    /// Along each of the world's axes, in kilograms.
    pub linear: Vec3A,
    /// About the centre of mass in the world's axes, in kg·m².
    pub angular: Mat3A,
}

impl AddedMass {
    pub const ZERO: Self = Self { linear: Vec3A::ZERO, angular: Mat3A::ZERO };

    /// A `mass` that resists only motion along a unit `direction`, at `arm` from the centre of mass.
    /// The bound is tightest for arms that are short beside `size`.
    pub fn along(direction: Vec3A, arm: Vec3A, mass: f32, size: f32) -> Self {
        // (v + ω·l)² ≤ (1 + ε)·v² + (1 + 1/ε)·(ω·l)², and a diagonal of row sums bounds a matrix.
        let lever = arm.cross(direction);
        let epsilon = (lever.length() / size).clamp(1e-3, 1.0);
        let rows = direction.abs() * direction.abs().element_sum();
        Self {
            linear: rows * (mass * (1.0 + epsilon)),
            ..Self::about(lever, mass * (1.0 + epsilon.recip()))
        }
    }

    /// A `moment` of inertia that resists only turning about a unit `axis`.
    pub fn about(axis: Vec3A, moment: f32) -> Self {
        let outer = Mat3A::from_cols(axis * axis.x, axis * axis.y, axis * axis.z);
        Self { linear: Vec3A::ZERO, angular: outer * moment }
    }
}

impl AddAssign for AddedMass {
    fn add_assign(&mut self, other: Self) {
        self.linear += other.linear;
        self.angular += other.angular;
    }
}
