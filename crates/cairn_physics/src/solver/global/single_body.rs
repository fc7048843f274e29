//! The contact problem of one body on supports of fixed velocity: `Mx = load + Jᵀγ`, with γ
//! complementary. Shock propagation solves it for each body of a pile. Only the solver's own rows
//! are written.
//!
//! M is the body's mass matrix, x the change of its velocity, and `load` the impulse on it from all
//! but its supports. The rows have the Jacobian J, the impulses γ and the speeds u. Π projects
//! impulses on their friction cones, and the *penalty* ρ is the impulse for each unit of a row's
//! speed.
//!
//! This is the method of multipliers (augmented Lagrangian). Its inner problem is solved by
//! semismooth Newton steps, each of which stops where another point comes to touch.

use std::ops::Range;

use super::problem::Block;
use crate::solver::dense::{self, Matrix, Vector};

/// The most Newton steps in a solve. A body that rests squarely takes three.
const MAX_ITERATIONS: usize = 32;
/// The margin for rounding in the checks of a step, as a share of a contact's tolerance.
const MARGIN_SHARE: f64 = 1e-5;
/// A converged friction impulse is at most this many times its bound.
const MAX_FRICTION_RATIO: f64 = 1.001;

/// The rows of one contact, as ranges of [`SingleBody::rows`].
struct Contact {
    normals: Range<usize>,
    tangents: Range<usize>,
    /// The friction coefficient μ.
    friction: f64,
    /// The speed by which the contact's rows may be off.
    tolerance: f64,
}

/// One scalar constraint, with `u = Jx + bias` and `γ = Π(multiplier − ρu)`.
struct Row {
    jacobian: Vector,
    bias: f64,
    /// The estimate of γ from the last outer iteration.
    multiplier: f64,
    /// `multiplier − ρu`: the impulse before projection.
    trial: f64,
    /// γ.
    impulse: f64,
    /// The row's entry in the diagonal matrix D, which stands for −∂γ/∂u. It is zero for an *open*
    /// point, which does not touch, and ρ for a *closed* one.
    stiffness: f64,
    /// Δu in the current step.
    speed_change: f64,
}

/// What [`SingleBody::check_step`] finds of a Newton step.
struct StepCheck {
    /// The step length, up to one, at which an open point has just closed.
    step_length: f64,
    /// Whether a closed point would pull.
    pulls: bool,
    /// Whether the step is too small to matter, and friction is within its bound.
    is_converged: bool,
}

/// The solver and its working memory.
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
        let (start, middle) = (self.rows.len(), self.rows.len() + block.bounds.interval_rows);
        self.rows.extend(rows.map(|(jacobian, bias)| Row {
            jacobian,
            bias,
            multiplier: 0.0,
            trial: 0.0,
            impulse: 0.0,
            stiffness: 0.0,
            speed_change: 0.0,
        }));
        // A contact without a friction coefficient can move nothing, and its rows stay at zero.
        if let Some(friction) = block.friction {
            let (normals, tangents) = (start..middle, middle..self.rows.len());
            self.contacts.push(Contact { normals, tangents, friction, tolerance: block.tolerance });
        }
    }

    /// γ, in the order in which the rows were added.
    pub fn impulses(&self) -> impl Iterator<Item = f64> {
        self.rows.iter().map(|row| row.impulse)
    }

    /// Returns the solution x, starting from a guess at it. `penalty` is ρ. Each step solves
    ///
    /// ```text
    /// (M + JᵀDJ) Δx = load + Jᵀγ − Mx
    /// ```
    #[inline(always)]
    pub fn solve(&mut self, mass: &Matrix, load: &Vector, mut x: Vector, penalty: f64) -> Vector {
        let mut factor = *mass;
        for iteration in 0..MAX_ITERATIONS {
            if self.project(&x, penalty, iteration == 0) {
                factor = *mass;
                for row in self.rows.iter().filter(|row| row.stiffness > 0.0) {
                    dense::add_outer(&mut factor, &row.jacobian, &row.jacobian, row.stiffness);
                }
                dense::cholesky(&mut factor);
            }
            let mut step = *load;
            dense::add_scaled(&mut step, &dense::transpose_mul(mass, &x), -1.0);
            for row in &self.rows {
                dense::add_scaled(&mut step, &row.jacobian, row.impulse);
            }
            dense::forward_substitute(&factor, &mut step);
            dense::back_substitute(&factor, &mut step);
            for row in &mut self.rows {
                row.speed_change = dense::dot(&row.jacobian, &step);
                row.impulse -= row.stiffness * row.speed_change;
            }

            let StepCheck { step_length, pulls, is_converged } = self.check_step(penalty);
            dense::add_scaled(&mut x, &step, step_length);
            if step_length == 1.0 && !pulls {
                if is_converged && (iteration > 0 || self.rows.is_empty()) {
                    break;
                }
                self.rows.iter_mut().for_each(|row| row.multiplier = row.impulse);
            }
        }
        x
    }

    /// Finds each row's impulse and stiffness at x. Returns whether the matrix must be factored
    /// again. In the first iteration no impulse is known, so every point that parts more slowly
    /// than the tolerance is taken as closed.
    #[inline(always)]
    fn project(&mut self, x: &Vector, penalty: f64, is_first_iteration: bool) -> bool {
        for row in &mut self.rows {
            row.trial = row.multiplier - penalty * (row.bias + dense::dot(&row.jacobian, x));
        }
        let mut changed = is_first_iteration;
        let mut set = |row: &mut Row, scale: f64| {
            changed |= row.stiffness != scale * penalty;
            (row.impulse, row.stiffness) = (scale * row.trial, scale * penalty);
        };
        for contact in &self.contacts {
            let allowance = if is_first_iteration { penalty * contact.tolerance } else { 0.0 };
            let mut radius = 0.0;
            for row in &mut self.rows[contact.normals.clone()] {
                set(row, f64::from(row.trial + allowance > 0.0));
                radius += contact.friction * (row.trial + allowance).max(0.0);
            }
            let tangents = &mut self.rows[contact.tangents.clone()];
            let tangent_norm = tangents.iter().map(|row| row.trial * row.trial).sum::<f64>().sqrt();
            let scale =
                if tangent_norm > radius { radius / tangent_norm } else { f64::from(radius > 0.0) };
            tangents.iter_mut().for_each(|row| set(row, scale));
        }
        changed
    }

    /// Examines the Newton step, whose new impulses and changes of speed are in the rows.
    #[inline(always)]
    fn check_step(&self, penalty: f64) -> StepCheck {
        let (mut step_length, mut pulls, mut is_converged) = (1.0f64, false, true);
        for contact in &self.contacts {
            let margin = MARGIN_SHARE * contact.tolerance;
            for row in &self.rows[contact.normals.clone()] {
                pulls |= row.impulse < -penalty * margin;
                if row.stiffness == 0.0 && row.speed_change < 0.0 {
                    step_length =
                        step_length.min((row.trial / penalty - margin) / row.speed_change);
                }
            }
            let load: f64 = self.rows[contact.normals.clone()].iter().map(|row| row.impulse).sum();
            let tangents =
                self.rows[contact.tangents.clone()].iter().map(|row| row.impulse * row.impulse);
            is_converged &= tangents.sum::<f64>().sqrt()
                <= MAX_FRICTION_RATIO * contact.friction * load + penalty * margin;
            let rows = &self.rows[contact.normals.start..contact.tangents.end];
            is_converged &= rows.iter().all(|row| row.speed_change.abs() < contact.tolerance);
        }
        StepCheck { step_length, pulls, is_converged }
    }
}
