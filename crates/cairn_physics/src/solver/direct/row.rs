//! The elimination of one general joint row, between a child and its parent in a tree of joints. A
//! *general* row is any but those of the *point constraint*, the three that keep a joint's anchors
//! together. The methods write only the row and the elimination's copies of its two bodies.
//!
//! The row has the Jacobian J, the bias b and the impulse γ. v is a body's velocity, and Φ the
//! inverse mass of a body with its subtrees. g = ΦJᵀ, and d = Jg plus the row's compliance. See
//! [`elimination`](super::elimination) for the recurrence.

use super::point_constraint::{CHILD, PARENT, PointConstraint};
use super::regularisation::{Compliance, Regularisation};
use crate::solver::dense::{self, Matrix, Vector, ZERO};
use crate::solver::model::JointRow;

/// The index of the right-hand side that corrects velocities.
pub(super) const VELOCITY: usize = 0;

/// The index of the right-hand side that corrects positions.
pub(super) const POSITION: usize = 1;
/// A row is dropped if d is under this share of its compliance, which only rounding can cause.
const MIN_DIAGONAL_SHARE: f64 = 0.5;

/// A body of the tree during elimination. Pairs are indexed by [`VELOCITY`] and [`POSITION`].
pub(super) struct Body {
    /// Φ: the inverse mass of the body with the subtrees that have been joined to it.
    pub inverse_mass: Matrix,
    /// v, with the impulses of the rows that have been eliminated so far.
    pub velocity: [Vector; 2],
    /// p: the change of the impulse that the rows put on the body.
    pub impulse: [Vector; 2],
    /// h²k, for a substep of h seconds and the geometric stiffness k against turning that taut
    /// joints give the body.
    pub geometric_stiffness: f32,
}

/// A [`JointRow`] during elimination. Pairs of vectors are for the child, and then the parent.
pub(super) struct Row {
    /// The Jacobian J.
    pub jacobian: [Vector; 2],
    /// g = ΦJᵀ: the velocities for a unit impulse.
    pub response: [Vector; 2],
    /// 1/d, or zero for a row that is not solved for.
    pub effective_mass: f64,
    /// Δγ, indexed by [`VELOCITY`] and [`POSITION`].
    pub impulse_change: [f64; 2],
    /// The impulse at which the row is *held* fixed, such as a motor's greatest. It is `None` if
    /// the row is solved for.
    pub held_at: Option<f32>,
    /// The slight compliance that keeps a redundant row solvable.
    regularisation: Compliance,
}

impl Row {
    /// `child` says which of the row's two bodies is the child.
    #[inline(always)]
    pub fn new(joint_row: &JointRow, child: usize, regularisation: Regularisation) -> Self {
        Self {
            jacobian: [
                dense::from_twist(joint_row.jacobian[child]),
                dense::from_twist(joint_row.jacobian[1 - child]),
            ],
            response: [ZERO; 2],
            effective_mass: 0.0,
            impulse_change: [0.0; 2],
            held_at: joint_row.is_clamped.then_some(joint_row.impulse),
            regularisation: regularisation.of_row(joint_row),
        }
    }

    /// Whether the row is solved for: it is neither held nor redundant.
    #[inline(always)]
    pub fn is_active(&self) -> bool {
        self.effective_mass > 0.0
    }

    /// Finds g and 1/d, with the point constraint and the earlier rows between the same bodies
    /// eliminated. For each earlier row j:
    ///
    /// ```text
    /// g ← g − gⱼ(Jgⱼ)/dⱼ,    d ← d − (Jgⱼ)²/dⱼ
    /// ```
    #[inline(always)]
    pub fn factor(
        &mut self,
        joint_row: &JointRow,
        point: Option<&PointConstraint>,
        earlier: &[Row],
        [child, parent]: [&Body; 2],
    ) {
        let [on_child, on_parent] = &self.jacobian;
        let mut response = [
            dense::transpose_mul(&child.inverse_mass, on_child),
            dense::transpose_mul(&parent.inverse_mass, on_parent),
        ];
        let compliance = f64::from(joint_row.compliance) + self.regularisation.on_change;
        let mut diagonal = dot(&self.jacobian, [&response[0], &response[1]]) + compliance;
        if let Some(point) = point {
            let coupling = point.speed([&response[0], &response[1]]);
            let impulse = point.impulse_against(coupling);
            point.add_velocity(CHILD, &mut response[CHILD], impulse);
            point.add_velocity(PARENT, &mut response[PARENT], impulse);
            diagonal += impulse.dot(coupling);
        }
        for other in earlier.iter().filter(|row| row.is_active()) {
            let coupling = dot(&self.jacobian, [&other.response[0], &other.response[1]]);
            let share = coupling * other.effective_mass;
            dense::add_scaled(&mut response[0], &other.response[0], -share);
            dense::add_scaled(&mut response[1], &other.response[1], -share);
            diagonal -= share * coupling;
        }
        let is_active = self.held_at.is_none() && diagonal > MIN_DIAGONAL_SHARE * compliance;
        (self.response, self.effective_mass) =
            (response, if is_active { diagonal.recip() } else { 0.0 });
    }

    /// The forward pass: `Δγ = −(Jv + b)/d` and `v ← v + gΔγ`. For a held row, Δγ instead takes the
    /// impulse to where it is held.
    #[inline(always)]
    pub fn forward_substitute(&mut self, joint_row: &JointRow, [child, parent]: [&mut Body; 2]) {
        let compliant_speed = (f64::from(joint_row.compliance) + self.regularisation.on_impulse)
            * f64::from(joint_row.impulse);
        let targets = [f64::from(joint_row.bias) + compliant_speed, joint_row.push_bias.into()];
        let forced = [self.held_at.map_or(0.0, |held| held - joint_row.impulse), 0.0];
        for k in 0..2 {
            let speed = dot(&self.jacobian, [&child.velocity[k], &parent.velocity[k]]);
            self.impulse_change[k] =
                f64::from(forced[k]) - self.effective_mass * (speed + targets[k]);
            dense::add_scaled(&mut child.velocity[k], &self.response[0], self.impulse_change[k]);
            dense::add_scaled(&mut parent.velocity[k], &self.response[1], self.impulse_change[k]);
        }
    }

    /// The backward pass: `Δγ ← Δγ − gᵀp/d` for the impulses p of the later rows, and then
    /// `p ← p + JᵀΔγ`.
    #[inline(always)]
    pub fn back_substitute(&mut self, [child, parent]: [&mut Body; 2]) {
        for k in 0..2 {
            self.impulse_change[k] -=
                self.effective_mass * dot(&self.response, [&child.impulse[k], &parent.impulse[k]]);
            dense::add_scaled(&mut child.impulse[k], &self.jacobian[0], self.impulse_change[k]);
            dense::add_scaled(&mut parent.impulse[k], &self.jacobian[1], self.impulse_change[k]);
        }
    }
}

/// The dot product of a row with a vector for each of its bodies.
#[inline(always)]
pub(super) fn dot(row: &[Vector; 2], [child, parent]: [&Vector; 2]) -> f64 {
    let mut products = dense::mul_entries(&row[0], child);
    dense::add_scaled(&mut products, &dense::mul_entries(&row[1], parent), 1.0);
    dense::sum(&products)
}
