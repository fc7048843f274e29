//! The point constraint: the three rows that hold a joint's origins together, eliminated as one
//! block. The direct solver uses it on a tree of joints, in which a joint's *child* is the body
//! further from the root, and its *parent* the other.
//!
//! Their Jacobian J is `[1, −r×]` on the child, for its lever arm r, and the negative of that form
//! on the parent. This takes a third of the arithmetic of three general rows. γ is their impulse,
//! and v a body's linear and angular velocity. Vectors are in world axes, and the methods write
//! only the constraint and their `&mut` arguments.

use glam::{DMat3, DVec3};

use crate::solver::dense::{self, Matrix, Vector, ZERO};

/// The index of the child, in a pair with one entry for each body of a joint.
pub(super) const CHILD: usize = 0;

/// The index of the parent, in a pair with one entry for each body of a joint.
pub(super) const PARENT: usize = 1;

/// A point constraint during elimination. Pairs are indexed by [`CHILD`] and [`PARENT`]. Impulses
/// act on the child, and Φ is the 6 × 6 inverse mass of a body with its subtrees.
pub(super) struct PointConstraint {
    /// From each centre of mass to the joint.
    arms: [DVec3; 2],
    /// G = ΦJᵀ, by columns: each body's change of velocity for a unit impulse along each axis.
    responses: [[Vector; 3]; 2],
    /// (JG + compliance)⁻¹.
    effective_mass: DMat3,
}

impl PointConstraint {
    #[inline(always)]
    pub fn new(arms: [DVec3; 2]) -> Self {
        Self { arms, responses: [[ZERO; 3]; 2], effective_mass: DMat3::ZERO }
    }

    /// Finds G and the effective mass, from the inverse masses Φ of both bodies.
    #[inline(always)]
    pub fn factor(&mut self, [child, parent]: [&Matrix; 2], compliance: f64) {
        self.responses = [
            unit_responses(child, self.arms[CHILD], 1.0),
            unit_responses(parent, self.arms[PARENT], -1.0),
        ];
        let [child, parent] = &self.responses;
        let (x, y, z) = (
            self.speed([&child[0], &parent[0]]),
            self.speed([&child[1], &parent[1]]),
            self.speed([&child[2], &parent[2]]),
        );
        self.effective_mass = invert_symmetric(
            x + DVec3::X * compliance,
            y + DVec3::Y * compliance,
            z + DVec3::Z * compliance,
        );
    }

    /// Jv: how fast the child's origin leaves the parent's.
    #[inline(always)]
    pub fn speed(&self, [child, parent]: [&Vector; 2]) -> DVec3 {
        velocity_at(child, self.arms[CHILD]) - velocity_at(parent, self.arms[PARENT])
    }

    /// `γ = −(JG)⁻¹u`: the impulse that removes the speed u.
    #[inline(always)]
    pub fn impulse_against(&self, speed: DVec3) -> DVec3 {
        -(self.effective_mass * speed)
    }

    /// Gᵀp: the speed that the impulse p on one body causes.
    #[inline(always)]
    pub fn speed_from(&self, side: usize, impulse: &Vector) -> DVec3 {
        let [x, y, z] = &self.responses[side];
        DVec3::new(dense::dot(x, impulse), dense::dot(y, impulse), dense::dot(z, impulse))
    }

    /// Adds Gγ to one body's velocity.
    #[inline(always)]
    pub fn add_velocity(&self, side: usize, velocity: &mut Vector, impulse: DVec3) {
        let ([x, y, z], mut sum) = (&self.responses[side], *velocity);
        dense::add_scaled(&mut sum, x, impulse.x);
        dense::add_scaled(&mut sum, y, impulse.y);
        dense::add_scaled(&mut sum, z, impulse.z);
        *velocity = sum;
    }

    /// Adds Jᵀγ to the impulses on both bodies.
    #[inline(always)]
    pub fn add_impulses(&self, [child, parent]: [&mut Vector; 2], impulse: DVec3) {
        dense::add_scaled(child, &impulse_at(impulse, self.arms[CHILD]), 1.0);
        dense::add_scaled(parent, &impulse_at(impulse, self.arms[PARENT]), -1.0);
    }

    /// `Φ ← Φ − G(JG)⁻¹Gᵀ`: updates the parent's inverse mass for the child that is joined to it.
    #[inline(always)]
    pub fn update_parent_inverse_mass(&self, inverse_mass: &mut Matrix) {
        let mut scaled = [ZERO; 3];
        for (i, column) in scaled.iter_mut().enumerate() {
            self.add_velocity(PARENT, column, -self.effective_mass.col(i));
        }
        let [x, y, z] = &self.responses[PARENT];
        for (i, row) in inverse_mass.iter_mut().enumerate() {
            let mut sum = *row;
            dense::add_scaled(&mut sum, &scaled[0], x[i]);
            dense::add_scaled(&mut sum, &scaled[1], y[i]);
            dense::add_scaled(&mut sum, &scaled[2], z[i]);
            *row = sum;
        }
    }
}

/// A body's velocities for an impulse of `sign` along each axis, at the end of an arm.
#[inline(always)]
fn unit_responses(inverse_mass: &Matrix, arm: DVec3, sign: f64) -> [Vector; 3] {
    let (arm, mut columns) = ((arm * sign).to_array(), [ZERO; 3]);
    for (i, column) in columns.iter_mut().enumerate() {
        let (j, k) = ((i + 1) % 3, (i + 2) % 3);
        *column = dense::scale(&inverse_mass[i], sign);
        dense::add_scaled(column, &inverse_mass[3 + j], arm[k]);
        dense::add_scaled(column, &inverse_mass[3 + k], -arm[j]);
    }
    columns
}

/// `v + ω × r`: the velocity at the end of an arm r.
#[inline(always)]
fn velocity_at(v: &Vector, arm: DVec3) -> DVec3 {
    DVec3::new(v[0], v[1], v[2]) + DVec3::new(v[3], v[4], v[5]).cross(arm)
}

/// `(γ, r × γ)`: the linear and angular impulse on a body, from γ at the end of an arm r.
#[inline(always)]
fn impulse_at(impulse: DVec3, arm: DVec3) -> Vector {
    let moment = arm.cross(impulse);
    [impulse.x, impulse.y, impulse.z, moment.x, moment.y, moment.z]
}

/// The inverse of the symmetric matrix with these columns, as `L⁻ᵀD⁻¹L⁻¹`.
#[inline(always)]
fn invert_symmetric(x: DVec3, y: DVec3, z: DVec3) -> DMat3 {
    // Rounding can leave a redundant row with less than its compliance.
    let recip = |remainder: f64| if remainder > 0.0 { remainder.recip() } else { 0.0 };
    let first = recip(x.x);
    let (yx, zx) = (x.y * first, x.z * first);
    let (second, rest) = (recip(y.y - yx * x.y), y.z - zx * x.y);
    let zy = rest * second;
    let third = recip(z.z - zx * x.z - zy * rest);
    let (u, v) = (DVec3::new(-yx, 1.0, 0.0), DVec3::new(zy * yx - zx, -zy, 1.0));
    DMat3::from_cols(
        DVec3::X * first + u * (second * u.x) + v * (third * v.x),
        u * second + v * (third * v.y),
        v * third,
    )
}
