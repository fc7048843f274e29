//! A slight compliance on the *change* of each impulse, as in the proximal point method.
//!
//! It makes the matrix definite where rows are redundant, as in a flat linkage or a chain that is held in
//! a plane, and has such rows share their load. Steady loads still meet rigid rows.

use glam::Vec3A;

use super::forest::Tree;
use crate::math::MinMax;
use crate::solver::bodies::SolverBodies;
use crate::solver::model::JointRow;
use crate::tuning::TOLERANCE;

/// A row is as stiff as this many masses of its tree, for each body, since rows in series give by their sum.
const STIFFNESS: f32 = 16.0;

/// A drive is this much softer, so that it gives way to a limit or lock that contradicts it.
const DRIVE_SOFTNESS: f32 = 8.0;

/// The share of its impulse that a row forgets in a substep, or rounding would wind up redundant rows against
/// each other. Forgetting lets a row creep, so it is slow unless a tree is held at more than one body.
const LEAK: f32 = 0.002;
const REDUNDANT_LEAK: f32 = 0.1;

#[derive(Clone, Copy, Default)]
pub(super) struct Regularisation {
    /// In 1/kg, and in 1/(kg·m²).
    linear: f32,
    angular: f32,
    leak: f32,
    /// Whether more than one body of the tree cannot move freely.
    pub is_restrained_twice: bool,
}

impl Regularisation {
    /// For a tree that has had its warm start.
    pub fn of(
        tree: Tree,
        SolverBodies { state: bodies, velocities, .. }: &SolverBodies,
        h: f32,
    ) -> Self {
        let largest = |inverse: Vec3A| {
            Vec3A::select(inverse.cmpgt(Vec3A::ZERO), inverse.recip(), Vec3A::ZERO).greatest()
        };
        let origin = bodies.rows[tree.nodes[1].row as usize].center;
        let (mut mass, mut inertia, mut restrained) = (0.0, 0.0, 0);
        let (mut reaction, mut usual) = (0.0f32, 0.0);
        for row in tree.nodes.iter().map(|node| node.row as usize) {
            let (inverse, body) = (&bodies.inverse_masses[row], &bodies.rows[row]);
            let own = largest(inverse.diagonal);
            // A body that can only turn resists a force at its rim.
            let weight = largest(inverse.linear).max(own / (4.0 * body.radius * body.radius));
            restrained += u32::from(inverse.linear.at_most(inverse.diagonal).least() == 0.0);
            reaction += weight * velocities[row].linear.distance(body.free.linear);
            usual += weight * body.gained(1).linear.length().max(0.2 * TOLERANCE * body.radius / h);
            mass += weight;
            inertia +=
                own + weight * body.center.distance_squared(origin).max(body.radius * body.radius);
        }
        // When a great load has just gone, the impulses must change by far more than the tree weighs.
        let excess = (reaction / usual).max(1.0);
        let stiffness = STIFFNESS * tree.nodes.len() as f32 * excess;
        let compliance = |mass: f32| (stiffness * mass).recip().min(f32::MAX);
        Self {
            linear: compliance(mass),
            angular: compliance(inertia * tree.leverage()),
            is_restrained_twice: restrained > 1,
            leak: if restrained > 1 { (REDUNDANT_LEAK * excess).min(1.0) } else { LEAK },
        }
    }

    /// The compliance of a pivot's rows on the change of their impulse, and that on the impulse itself.
    #[inline(always)]
    pub fn of_pivot(self) -> [f64; 2] {
        [self.linear, self.leak * self.linear].map(f64::from)
    }

    /// The same for any other row.
    #[inline(always)]
    pub fn of_row(self, row: &JointRow) -> [f64; 2] {
        let own = if row.jacobian[1].linear == Vec3A::ZERO { self.angular } else { self.linear };
        let is_drive = row.is_bounded() && !row.is_limit();
        let (own, leak) = if is_drive { (DRIVE_SOFTNESS * own, LEAK) } else { (own, self.leak) };
        [own.into(), (leak * own).into()]
    }
}
