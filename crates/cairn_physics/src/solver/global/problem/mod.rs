//! One substep's cone complementarity problem in `f64`, for one island.
//!
//! The unknowns are the impulses γ and each body's velocity change x from its free velocity:
//!
//! ```text
//! Mx = Jᵀγ,    u = Jx + bias + compliance·γ,    γ = Π(γ − u)
//! ```
//!
//! M is the mass matrix, J the Jacobian, u the speed of each row, and Π the projection on the
//! feasible impulses, such as a friction cone. The substep lasts h seconds.
//!
//! [`load`] builds the problem, [`residual`] measures an iterate against it, and [`step_length`]
//! limits corrections of position.
//!
//! Newton's method and shock propagation both solve this problem. It is a copy, so results leave it
//! only through the `velocities` and the `system` that its methods are handed.
//!
//! A *carrier* is the third body of a gear, which holds its axles.

mod load;
mod residual;
mod step_length;

use std::ops::Range;

use cairn_ccp::Cone;
pub(crate) use load::ProblemSource;

use super::bounds::{ImpulseBounds, dot};
use crate::math::Twist;
use crate::solver::dense::{self, Matrix, Vector, ZERO};
use crate::solver::model::System;

/// The tolerance of a row, as a share of the largest velocity change in the island.
const RELATIVE_TOLERANCE: f64 = 1e-4;

/// The least [`Block::penalty`] of a rigid block, in multiples of [`Block::island_mass`].
pub(super) const PENALTY_FACTOR: f64 = 1000.0;

/// An approximate solution of a [`Problem`], or the difference between two such solutions.
#[derive(Default)]
pub(super) struct Iterate {
    /// For each body, the change from its free velocity.
    pub x: Vec<Vector>,
    /// γ, for each row.
    pub impulses: Vec<f64>,
    /// Jx, for each row. [`Problem::row_speed`] adds the other terms of u.
    pub speeds: Vec<f64>,
}

impl Iterate {
    pub fn copy_from(&mut self, other: &Self) {
        self.x.clone_from(&other.x);
        self.impulses.clone_from(&other.impulses);
        self.speeds.clone_from(&other.speeds);
    }
}

/// A body of the island.
pub(super) struct Body {
    /// M: the mass and the inertia tensor, in world axes.
    pub mass: Matrix,
    /// 1.0 for each axis on which the body can be accelerated, and 0.0 for each locked axis.
    axis_mask: Vector,
    /// The velocity that the body would have without constraints.
    pub free_velocity: Vector,
    /// What gravity and applied forces add to the velocity in the substep.
    pub applied_change: Vector,
    /// The body's index in the solver's arrays of bodies, such as `velocities`.
    pub body_index: usize,
}

/// Rows whose impulses share one feasible set: a contact, or one row of a joint.
pub(super) struct Block {
    pub bounds: ImpulseBounds,
    /// The friction coefficient μ, if the block is a contact. Its friction bound is then μΣγₙ, for
    /// the normal impulses γₙ of its points.
    pub friction: Option<f64>,
    /// Whether a contact is solved with the convex relaxation of friction, which equals Coulomb's
    /// law while the contact sticks. Otherwise the friction bound comes from the normal impulses of
    /// the previous iteration.
    pub is_convex: bool,
    /// Indices into [`Problem::rows`]. A contact's normal rows come first, and then its friction
    /// rows.
    pub rows: Range<usize>,
    /// Indices into [`Problem::bodies`], ascending. The second is absent if only one body can move.
    pub bodies: (usize, Option<usize>),
    /// The mass or inertia of the whole island, all of which the block might have to hold.
    pub island_mass: f64,
    /// The effective mass of the block's first row, at most `island_mass`.
    effective_mass: f64,
    /// ρ: the cap on the stiffness of the block's rows. A stiffness is an impulse for each unit of
    /// speed, and so a mass.
    pub penalty: f64,
    /// The speed by which the block's rows may be off.
    pub tolerance: f64,
    /// size/h: the speed that covers the block's size in one substep. The size is the length that
    /// the block's errors are measured against.
    size_speed: f64,
}

/// One scalar constraint, with the speed `u = Jx + bias + compliance·γ`.
pub(super) struct Row {
    /// The part of J for each of [`Block::bodies`]. It comes from `f32`, so it loses nothing here.
    jacobian: [[f32; 6]; 2],
    /// The row's speed when x and γ are zero, which includes that of the free velocities.
    pub bias: f64,
    /// The speed for each unit of impulse. It is zero for a rigid row.
    pub compliance: f64,
}

impl Row {
    /// The part of J for the first or the second of [`Block::bodies`].
    #[inline(always)]
    pub fn jacobian(&self, side: usize) -> Vector {
        let [a, b, c, d, e, f] = self.jacobian[side];
        [a.into(), b.into(), c.into(), d.into(), e.into(), f.into()]
    }
}

/// The part of a block's rows that acts on a third body, such as a gear's carrier.
pub(super) struct ThirdTerm {
    /// The block's index in [`Problem::blocks`].
    pub block: usize,
    /// The third body's index in [`Problem::bodies`].
    pub body: usize,
    /// J for that body, for each of the block's rows, of which there are at most three.
    pub jacobians: [Vector; 3],
}

/// The problem of one island. Its blocks and rows are in the same order as those of the
/// [`System`], the `f32` form from which it is loaded.
#[derive(Default)]
pub(super) struct Problem {
    /// The bodies, in the solver's order: that of elimination, or from the bottom of a pile up.
    pub bodies: Vec<Body>,
    pub blocks: Vec<Block>,
    pub rows: Vec<Row>,
    pub third_terms: Vec<ThirdTerm>,
    /// The sum of the bodies' masses, in kilograms.
    pub mass: f64,
}

impl Problem {
    /// Sets every friction bound from the normal impulses, and projects `impulses` on the bounds.
    pub fn project_impulses(&mut self, impulses: &mut [f64]) {
        for block in &mut self.blocks {
            block.bounds = block.bounds_for(&impulses[block.rows.clone()]);
            block.bounds.project(&mut impulses[block.rows.clone()]);
        }
    }

    /// u of one row: `Jx + bias + compliance·γ`.
    #[inline]
    pub fn row_speed(&self, iterate: &Iterate, row: usize) -> f64 {
        self.rows[row].bias
            + iterate.speeds[row]
            + self.rows[row].compliance * iterate.impulses[row]
    }

    /// The share of the impulses that the applied loads account for: `‖Δv‖/‖x‖` in the norm of M,
    /// up to one, where Δv is the applied velocity change. The rest of the impulses stopped an
    /// impact, and will not be needed again.
    pub fn applied_load_share(&self, iterate: &Iterate) -> f32 {
        let (mut applied, mut resisted) = (0.0, 0.0);
        for (body, x) in self.bodies.iter().zip(&iterate.x) {
            applied += dense::dot(
                &body.applied_change,
                &dense::transpose_mul(&body.mass, &body.applied_change),
            );
            resisted += dense::dot(x, &dense::transpose_mul(&body.mass, x));
        }
        (applied / resisted).sqrt().min(1.0) as f32
    }

    /// Adds `step_length` times the x of `step` to the island's entries of `velocities`.
    pub fn add_velocities(&self, step: &Iterate, step_length: f64, velocities: &mut [Twist]) {
        for (body, x) in self.bodies.iter().zip(&step.x) {
            velocities[body.body_index] += dense::to_twist(dense::scale(x, step_length));
        }
    }

    /// Sets the island's entries of `velocities` to the free velocities plus x.
    pub fn write_velocities(&self, iterate: &Iterate, velocities: &mut [Twist]) {
        for (body, x) in self.bodies.iter().zip(&iterate.x) {
            velocities[body.body_index] =
                dense::to_twist(std::array::from_fn(|i| body.free_velocity[i] + x[i]));
        }
    }

    /// Projects `impulses` on their bounds, and copies them to the system's rows.
    pub fn write_impulses(&mut self, impulses: &mut [f64], system: &mut System) {
        self.project_impulses(impulses);
        system
            .rows
            .iter_mut()
            .zip(impulses)
            .for_each(|(row, impulse)| row.impulse = *impulse as f32);
    }

    /// Sets `speeds` to Jx, for every row.
    #[inline(always)]
    pub fn multiply_jacobian(&self, x: &[Vector], speeds: &mut Vec<f64>) {
        speeds.clear();
        for block in &self.blocks {
            let (first, second) = block.select(x);
            for row in &self.rows[block.rows.clone()] {
                speeds.push(
                    dense::dot(&row.jacobian(0), first) + dense::dot(&row.jacobian(1), second),
                );
            }
        }
        for ThirdTerm { block, body, jacobians } in &self.third_terms {
            for (row, jacobian) in self.blocks[*block].rows.clone().zip(jacobians) {
                speeds[row] += dense::dot(jacobian, &x[*body]);
            }
        }
    }

    /// Adds the third bodies' part of Jᵀγ to `loads`. `impulse` returns the γ of a row.
    pub fn add_third_impulses(&self, impulse: impl Fn(usize) -> f64, loads: &mut [Vector]) {
        for ThirdTerm { block, body, jacobians } in &self.third_terms {
            for (row, jacobian) in self.blocks[*block].rows.clone().zip(jacobians) {
                dense::add_scaled(&mut loads[*body], jacobian, impulse(row));
            }
        }
    }
}

/// The length of the linear part of a velocity or a momentum.
#[inline]
pub(super) fn linear_norm(v: &Vector) -> f64 {
    dot(&v[..3], &v[..3]).sqrt()
}

/// Whether a block with this cone is a contact.
pub(super) fn is_contact(cone: Cone) -> bool {
    matches!(cone, Cone::Friction { .. } | Cone::Patch { .. })
}

impl Block {
    /// The entries of `x` for the block's two bodies. A body that cannot move has zero.
    #[inline(always)]
    fn select<'a>(&self, x: &'a [Vector]) -> (&'a Vector, &'a Vector) {
        (&x[self.bodies.0], self.bodies.1.map_or(&ZERO, |index| &x[index]))
    }

    /// The rows along the normal of a contact's points. Other blocks have none.
    fn normal_rows(&self) -> Range<usize> {
        self.rows.start..self.rows.start + self.friction.map_or(0, |_| self.bounds.interval_rows)
    }

    /// The block's bounds for these `impulses` of its own. A contact's friction radius is μΣγₙ.
    pub fn bounds_for(&self, impulses: &[f64]) -> ImpulseBounds {
        let load: f64 =
            impulses[..self.bounds.interval_rows].iter().map(|impulse| impulse.max(0.0)).sum();
        ImpulseBounds {
            radius: self.friction.map_or(self.bounds.radius, |friction| friction * load),
            ..self.bounds
        }
    }
}

impl Body {
    /// The x at which the body has this velocity.
    pub fn velocity_change(&self, velocity: Twist) -> Vector {
        let velocity = dense::from_twist(velocity);
        std::array::from_fn(|i| (velocity[i] - self.free_velocity[i]) * self.axis_mask[i])
    }
}
