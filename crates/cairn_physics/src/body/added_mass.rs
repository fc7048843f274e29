//! Extra mass that keeps buoyancy and drag stable on a light body. This file has only the type and
//! its arithmetic. `pipeline::environment` finds the amount.
//!
//! Those forces are computed once per step, and stay constant for its dt seconds. With a drag of c
//! N·s/m and a buoyancy of k N/m, a body would overshoot unless its mass is at least c·dt + k·dt².

use std::ops::AddAssign;

use glam::{Mat3A, Vec3A};

use crate::math::outer;

/// An extra mass matrix. The solver has no terms that couple translation with rotation, or one
/// linear axis with another, so this is an upper bound on the true 6×6 matrix that needs none.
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

    /// A `mass` that resists only motion along a unit `direction`, at `arm` from the centre of
    /// mass. Both vectors are in world axes. `size` is the shape's radius in metres, and the bound
    /// is tightest for arms that are much shorter.
    pub fn along(direction: Vec3A, arm: Vec3A, mass: f32, size: f32) -> Self {
        // The point's speed along `direction` is v + ω·l, where v is that of the centre of mass, ω
        // the angular velocity and l the lever. For any ε > 0,
        // `(v + ω·l)² ≤ (1 + ε)·v² + (1 + 1/ε)·(ω·l)²`, which parts translation from rotation. The
        // linear block is then bounded by the diagonal matrix of its absolute row sums.
        let lever = arm.cross(direction);
        let epsilon = (lever.length() / size).clamp(1e-3, 1.0);
        let rows = direction.abs() * direction.abs().element_sum();
        Self {
            linear: rows * (mass * (1.0 + epsilon)),
            ..Self::about(lever, mass * (1.0 + epsilon.recip()))
        }
    }

    /// The inertia `moment·axis·axisᵀ`, which resists only turning about `axis`. For a unit `axis`,
    /// `moment` is a moment of inertia. For a lever in metres, it is the mass at the lever's end.
    pub fn about(axis: Vec3A, moment: f32) -> Self {
        Self { linear: Vec3A::ZERO, angular: outer(axis, axis) * moment }
    }
}

impl AddAssign for AddedMass {
    fn add_assign(&mut self, other: Self) {
        self.linear += other.linear;
        self.angular += other.angular;
    }
}
