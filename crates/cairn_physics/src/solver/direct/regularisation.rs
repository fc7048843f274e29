//! A slight compliance c on the *change* of each impulse, as in the proximal point method:
//!
//! ```text
//! Jv + b + cΔγ + leak·cγ = 0
//! ```
//!
//! J is a row's Jacobian, v the velocities, b its bias and γ its impulse. The *leak* is the small
//! share of γ that the row forgets in a substep.
//!
//! The compliance makes the matrix definite where rows are redundant, as in a flat linkage or a
//! chain that is confined to a plane, and has such rows share their load. But for the leak, steady
//! loads still meet rigid rows.
//!
//! A *tree* is a set of bodies that joints connect without a loop, which the direct solver
//! eliminates exactly. This file only chooses c and the leak for a tree, from its bodies, and
//! writes nothing.

use glam::Vec3A;

use super::forest::Tree;
use crate::math::MinMax;
use crate::solver::bodies::SolverBodies;
use crate::solver::model::JointRow;
use crate::tuning::POSITION_TOLERANCE;

/// 1/c is at least this times the tree's mass times its count of bodies. The count is there since
/// the compliances of rows in series add up.
const STIFFNESS_FACTOR: f32 = 16.0;

/// A drive (a motor or spring of limited force) has this many times the compliance, so that it
/// yields to a limit or lock that contradicts it.
const DRIVE_COMPLIANCE_FACTOR: f32 = 8.0;

/// The share of its impulse that a row forgets in a substep, or rounding would build up opposing
/// impulses in redundant rows. The leak lets a row creep, so it is small.
const LEAK: f32 = 0.002;

/// The leak in a tree that is anchored or locked at more than one body, whose rows may be
/// redundant.
const REDUNDANT_LEAK: f32 = 0.1;
/// A body's *usual reaction* is the impulse that cancels its applied forces in a substep. So that
/// it is never zero, it is at least the impulse that moves the body in a substep by this share of
/// `POSITION_TOLERANCE` times its radius.
const MIN_REACTION_TRAVEL: f32 = 0.2;

/// The compliances that regularise one row.
#[derive(Clone, Copy)]
pub(super) struct Compliance {
    /// c, which multiplies Δγ.
    pub on_change: f32,
    /// leak·c, which multiplies γ.
    pub on_impulse: f32,
}

/// The regularisation of one tree, which holds for a step.
#[derive(Clone, Copy, Default)]
pub(super) struct Regularisation {
    /// c for a linear row, in 1/kg.
    linear: f32,
    /// c for an angular row, in 1/(kg·m²).
    angular: f32,
    /// The share of its impulse that an equality row or a limit forgets in a substep.
    leak: f32,
    /// Whether more than one body of the tree cannot move freely.
    pub is_restrained_twice: bool,
}

impl Regularisation {
    /// Chooses the regularisation for a tree whose bodies have had their warm start.
    pub fn of(
        tree: Tree,
        SolverBodies { state: bodies, velocities, .. }: &SolverBodies,
        h: f32,
    ) -> Self {
        let largest_mass = |inverse: Vec3A| {
            Vec3A::select(inverse.cmpgt(Vec3A::ZERO), inverse.recip(), Vec3A::ZERO).greatest()
        };
        let mut centers = tree.body_indices().map(|index| bodies.movable_center(index));
        let origin = centers.find_map(|center| center).unwrap_or_default();
        let (mut mass, mut inertia, mut restrained) = (0.0, 0.0, 0);
        let (mut reaction, mut usual_reaction) = (0.0f32, 0.0);
        for index in tree.body_indices() {
            let (inverse, body) = (&bodies.inverse_masses[index], &bodies.entries[index]);
            let own_inertia = largest_mass(inverse.diagonal);
            // A body that can only turn resists a force at its rim.
            let own_mass =
                largest_mass(inverse.linear).max(own_inertia / (4.0 * body.radius * body.radius));
            restrained += u32::from(inverse.linear.at_most(inverse.diagonal).least() == 0.0);
            reaction += own_mass * velocities[index].linear.distance(body.free_velocity.linear);
            usual_reaction += own_mass
                * body
                    .applied_velocity_change(1)
                    .linear
                    .length()
                    .max(MIN_REACTION_TRAVEL * POSITION_TOLERANCE * body.radius / h);
            mass += own_mass;
            let arm = bodies.movable_center(index).map_or(Vec3A::ZERO, |center| center - origin);
            inertia += own_inertia + own_mass * arm.length_squared().max(body.radius * body.radius);
        }
        // When a great load has just gone, the impulses must change by far more than the tree
        // weighs. So the rows stiffen by the ratio of the constraints' present impulse on the
        // bodies, `reaction`, to the usual one.
        let excess = (reaction / usual_reaction).max(1.0);
        let stiffness = STIFFNESS_FACTOR * tree.nodes.len() as f32 * excess;
        let compliance = |mass: f32| (stiffness * mass).recip().min(f32::MAX);
        Self {
            linear: compliance(mass),
            angular: compliance(inertia * tree.inertia_ratio()),
            is_restrained_twice: restrained > 1,
            leak: if restrained > 1 { (REDUNDANT_LEAK * excess).min(1.0) } else { LEAK },
        }
    }

    /// The compliances of the three rows that keep a joint's anchors together.
    #[inline(always)]
    pub fn of_point_constraint(self) -> Compliance {
        Compliance { on_change: self.linear, on_impulse: self.leak * self.linear }
    }

    /// The compliances of any other row.
    #[inline(always)]
    pub fn of_row(self, row: &JointRow) -> Compliance {
        let base = if row.jacobian[1].linear == Vec3A::ZERO { self.angular } else { self.linear };
        let is_drive = row.is_bounded() && !row.is_limit();
        let (base, leak) =
            if is_drive { (DRIVE_COMPLIANCE_FACTOR * base, LEAK) } else { (base, self.leak) };
        Compliance { on_change: base, on_impulse: leak * base }
    }
}
