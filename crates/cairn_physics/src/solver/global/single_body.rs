//! One body on contacts with things that do not give way: `Mx = load + Jᵀγ`, with γ complementary.
//!
//! This is the method of multipliers. Its inner problem is solved by semismooth Newton steps, each of which
//! stops where another point comes to touch.

use std::ops::Range;

use super::problem::Block;
use crate::solver::dense::{self, Matrix, Vector};

/// A body that rests squarely takes three.
const MAX_ITERATIONS: usize = 32;

struct Contact {
    normals: Range<usize>,
    shears: Range<usize>,
    friction: f64,
    /// The speed by which its rows may be off.
    tolerance: f64,
}

/// `u = Jx + bias`, and `γ = Π(multiplier − ρu)`.
struct Row {
    jacobian: Vector,
    bias: f64,
    multiplier: f64,
    /// `multiplier − ρu`, and γ.
    trial: f64,
    impulse: f64,
    /// −∂γ/∂u, and the change of u in the present step.
    stiffness: f64,
    change: f64,
}

#[derive(Default)]
pub(super) struct SingleBody {
    contacts: Vec<Contact>,
    rows: Vec<Row>,
}

impl SingleBody {
    pub fn clear(&mut self) {
        self.contacts.clear();
        self.rows.clear();
    }

    /// Adds a contact, with the Jacobian and the bias of each of its rows.
    pub fn add(&mut self, block: &Block, rows: impl Iterator<Item = (Vector, f64)>) {
        let (start, middle) = (self.rows.len(), self.rows.len() + block.bound.scalars);
        self.rows.extend(rows.map(|(jacobian, bias)| Row {
            jacobian,
            bias,
            multiplier: 0.0,
            trial: 0.0,
            impulse: 0.0,
            stiffness: 0.0,
            change: 0.0,
        }));
        // A contact without a coefficient has nothing that it could move.
        if let Some(friction) = block.friction {
            let (normals, shears) = (start..middle, middle..self.rows.len());
            self.contacts.push(Contact { normals, shears, friction, tolerance: block.tolerance });
        }
    }

    pub fn impulses(&self) -> impl Iterator<Item = f64> {
        self.rows.iter().map(|row| row.impulse)
    }

    /// Returns x, starting from a guess at it. `penalty` is ρ.
    #[inline(always)]
    pub fn solve(&mut self, mass: &Matrix, load: &Vector, mut x: Vector, penalty: f64) -> Vector {
        let mut factor = *mass;
        for iteration in 0..MAX_ITERATIONS {
            if self.project(&x, penalty, iteration == 0) {
                factor = *mass;
                for row in self.rows.iter().filter(|row| row.stiffness > 0.0) {
                    dense::add_outer(&mut factor, &row.jacobian, &row.jacobian, row.stiffness);
                }
                dense::factor(&mut factor);
            }
            let mut step = *load;
            dense::add_scaled(&mut step, &dense::apply(mass, &x), -1.0);
            for row in &self.rows {
                dense::add_scaled(&mut step, &row.jacobian, row.impulse);
            }
            dense::forward(&factor, &mut step);
            dense::backward(&factor, &mut step);
            for row in &mut self.rows {
                row.change = dense::dot(&row.jacobian, &step);
                row.impulse -= row.stiffness * row.change;
            }

            let (share, pulls, still) = self.judge(penalty);
            dense::add_scaled(&mut x, &step, share);
            if share == 1.0 && !pulls {
                if still && (iteration > 0 || self.rows.is_empty()) {
                    break;
                }
                self.rows.iter_mut().for_each(|row| row.multiplier = row.impulse);
            }
        }
        x
    }

    /// Finds each row's impulse and stiffness at x. Returns whether the matrix must be factored again. At
    /// `first` no impulse is known, so whatever is still is taken to hold.
    #[inline(always)]
    fn project(&mut self, x: &Vector, penalty: f64, first: bool) -> bool {
        for row in &mut self.rows {
            row.trial = row.multiplier - penalty * (row.bias + dense::dot(&row.jacobian, x));
        }
        let mut changed = first;
        let mut set = |row: &mut Row, scale: f64| {
            changed |= row.stiffness != scale * penalty;
            (row.impulse, row.stiffness) = (scale * row.trial, scale * penalty);
        };
        for contact in &self.contacts {
            let allowance = if first { penalty * contact.tolerance } else { 0.0 };
            let mut radius = 0.0;
            for row in &mut self.rows[contact.normals.clone()] {
                set(row, f64::from(row.trial + allowance > 0.0));
                radius += contact.friction * (row.trial + allowance).max(0.0);
            }
            let shears = &mut self.rows[contact.shears.clone()];
            let shear = shears.iter().map(|row| row.trial * row.trial).sum::<f64>().sqrt();
            let scale = if shear > radius { radius / shear } else { f64::from(radius > 0.0) };
            shears.iter_mut().for_each(|row| set(row, scale));
        }
        changed
    }

    /// The share of the step at which an open point has just closed, whether a closed one would pull, and
    /// whether the step is too small to matter.
    #[inline(always)]
    fn judge(&self, penalty: f64) -> (f64, bool, bool) {
        let (mut share, mut pulls, mut still) = (1.0f64, false, true);
        for contact in &self.contacts {
            let small = 1e-5 * contact.tolerance;
            for row in &self.rows[contact.normals.clone()] {
                pulls |= row.impulse < -penalty * small;
                if row.stiffness == 0.0 && row.change < 0.0 {
                    share = share.min((row.trial / penalty - small) / row.change);
                }
            }
            let load: f64 = self.rows[contact.normals.clone()].iter().map(|row| row.impulse).sum();
            let shears =
                self.rows[contact.shears.clone()].iter().map(|row| row.impulse * row.impulse);
            still &=
                shears.sum::<f64>().sqrt() <= 1.001 * contact.friction * load + penalty * small;
            let rows = &self.rows[contact.normals.start..contact.shears.end];
            still &= rows.iter().all(|row| row.change.abs() < contact.tolerance);
        }
        (share, pulls, still)
    }
}
