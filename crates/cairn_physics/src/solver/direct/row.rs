//! The elimination of one general row, between a child and its parent.

use super::pivot::Pivot;
use super::regularisation::Regularisation;
use crate::solver::dense::{self, Matrix, Vector, ZERO};
use crate::solver::model::JointRow;

/// Pairs of numbers here are for the two right-hand sides: velocity, and then position.
pub(super) struct Body {
    pub inverse_mass: Matrix,
    pub velocity: [Vector; 2],
    /// What the rows change in the impulse on it.
    pub impulse: [Vector; 2],
    /// h²k, for the stiffness k against turning that its taut joints give it.
    pub stiffness: f32,
}

/// A [`JointRow`] during elimination. Pairs of vectors are for the child, and then the parent.
pub(super) struct Row {
    pub jacobian: [Vector; 2],
    /// g, and 1/d. That is zero for a row that is held.
    pub response: [Vector; 2],
    pub effective_mass: f64,
    /// The change of its impulse, for each right-hand side.
    pub change: [f64; 2],
    /// The impulse at which it is held, unless it is solved for.
    pub held: Option<f32>,
    regularisation: [f64; 2],
}

impl Row {
    /// `child` says which of the row's two bodies that is.
    #[inline(always)]
    pub fn new(given: &JointRow, child: usize, regularisation: Regularisation) -> Self {
        Self {
            jacobian: [
                dense::widen(given.jacobian[child]),
                dense::widen(given.jacobian[1 - child]),
            ],
            response: [ZERO; 2],
            effective_mass: 0.0,
            change: [0.0; 2],
            held: given.held.then_some(given.impulse),
            regularisation: regularisation.of_row(given),
        }
    }

    /// Whether it is solved for.
    #[inline(always)]
    pub fn counts(&self) -> bool {
        self.effective_mass > 0.0
    }

    /// Finds g and 1/d, with the pivot and the earlier rows between its bodies eliminated.
    #[inline(always)]
    pub fn factor(
        &mut self,
        given: &JointRow,
        pivot: Option<&Pivot>,
        earlier: &[Row],
        [child, parent]: [&Body; 2],
    ) {
        let [on_child, on_parent] = &self.jacobian;
        let mut response = [
            dense::apply(&child.inverse_mass, on_child),
            dense::apply(&parent.inverse_mass, on_parent),
        ];
        let compliance = f64::from(given.compliance) + self.regularisation[0];
        let mut remainder = dot(&self.jacobian, [&response[0], &response[1]]) + compliance;
        if let Some(pivot) = pivot {
            let coupling = pivot.speed([&response[0], &response[1]]);
            let impulse = pivot.impulse_against(coupling);
            pivot.accelerate(0, &mut response[0], impulse);
            pivot.accelerate(1, &mut response[1], impulse);
            remainder += impulse.dot(coupling);
        }
        for other in earlier.iter().filter(|row| row.counts()) {
            let coupling = dot(&self.jacobian, [&other.response[0], &other.response[1]]);
            let share = coupling * other.effective_mass;
            dense::add_scaled(&mut response[0], &other.response[0], -share);
            dense::add_scaled(&mut response[1], &other.response[1], -share);
            remainder -= share * coupling;
        }
        let counts = self.held.is_none() && remainder > 0.5 * compliance;
        (self.response, self.effective_mass) =
            (response, if counts { remainder.recip() } else { 0.0 });
    }

    /// Finds the impulse that satisfies it, or that takes it to where it is held, and applies that.
    #[inline(always)]
    pub fn satisfy(&mut self, given: &JointRow, [child, parent]: [&mut Body; 2]) {
        let give =
            (f64::from(given.compliance) + self.regularisation[1]) * f64::from(given.impulse);
        let targets = [f64::from(given.bias) + give, given.push.into()];
        let forced = [self.held.map_or(0.0, |held| held - given.impulse), 0.0];
        for k in 0..2 {
            let speed = dot(&self.jacobian, [&child.velocity[k], &parent.velocity[k]]);
            self.change[k] = f64::from(forced[k]) - self.effective_mass * (speed + targets[k]);
            dense::add_scaled(&mut child.velocity[k], &self.response[0], self.change[k]);
            dense::add_scaled(&mut parent.velocity[k], &self.response[1], self.change[k]);
        }
    }

    /// Answers the impulses of the rows after it, and adds its own to them.
    #[inline(always)]
    pub fn answer(&mut self, [child, parent]: [&mut Body; 2]) {
        for k in 0..2 {
            self.change[k] -=
                self.effective_mass * dot(&self.response, [&child.impulse[k], &parent.impulse[k]]);
            dense::add_scaled(&mut child.impulse[k], &self.jacobian[0], self.change[k]);
            dense::add_scaled(&mut parent.impulse[k], &self.jacobian[1], self.change[k]);
        }
    }
}

/// The product of a row over both its bodies.
#[inline(always)]
pub(super) fn dot(row: &[Vector; 2], [child, parent]: [&Vector; 2]) -> f64 {
    let mut products = dense::multiply(&row[0], child);
    dense::add_scaled(&mut products, &dense::multiply(&row[1], parent), 1.0);
    dense::sum(&products)
}
