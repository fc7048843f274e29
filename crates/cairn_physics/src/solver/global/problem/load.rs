//! Builds a [`Problem`] from an island's exported rows and its solver bodies, and chooses each
//! block's penalty and tolerance. Newton's method and shock propagation call it before each solve.
//! The *exported rows* are the island's constraints as a [`System`] of scalar rows, in `f32`.
//!
//! A *block* is a group of rows whose impulses share one feasible set, such as those of a contact.
//! Its *penalty* caps the stiffness of its rows, its *tolerance* is the speed by which they may be
//! off, and its *size* is the length that its errors are measured against.
//!
//! Loading overwrites the problem's bodies, blocks, rows, third terms (the Jacobians for a third
//! body, as in a gear) and mass, and writes nothing else.

use cairn_ccp::Cone;
use glam::{DMat3, Vec3A};

use super::{Block, Body, PENALTY_FACTOR, Problem, RELATIVE_TOLERANCE, Row, ThirdTerm, is_contact};
use crate::math::Twist;
use crate::solver::bodies::BodyStates;
use crate::solver::dense::{self, ZERO};
use crate::solver::global::bounds::ImpulseBounds;
use crate::solver::model::{self, Goal, Substep, System};

/// The tolerance of a row, in sizes per substep.
const SIZE_TOLERANCE: f64 = 1e-7;

/// Contacts get this share of their tolerance as clearance. Otherwise a line of bodies that just
/// fits between two walls could carry any stress, and would buckle under it.
const CLEARANCE: f64 = 0.3;

/// The clearance of contacts in an island with joints' equality rows, in tolerances. It is over
/// one, so that the contacts between welded bodies carry no load.
const CLEARANCE_BESIDE_LOCKS: f64 = 4.0;

/// The largest ratio of a penalty to the lightest body's mass, which `f64` must resolve.
const MAX_CONDITION: f64 = 1e11;
/// The floor on a mass that is divided by, for an island whose axes are all locked.
const MIN_MASS: f64 = 1e-30;
/// Weak gravity tightens a row's tolerance, but to no less than this share of [`SIZE_TOLERANCE`].
const MIN_TOLERANCE_SHARE: f64 = 1e-3;

/// What a problem is read from: the rows of one island, and its bodies.
#[derive(Clone, Copy)]
pub(crate) struct ProblemSource<'a> {
    pub system: &'a System,
    pub bodies: &'a BodyStates,
    /// The index of the island's first body in the body table. Its other bodies follow.
    pub first_body: usize,
    pub substep: &'a Substep,
}

impl Problem {
    /// Builds the problem. `order` lists the island's bodies in elimination order, and
    /// `inverse_order` is the inverse permutation. `goal` says whether the biases push errors of
    /// position out.
    pub fn load(
        &mut self,
        ProblemSource { system, bodies, first_body, substep }: ProblemSource,
        order: &[u32],
        inverse_order: &[u32],
        goal: Goal,
    ) {
        let owned = first_body..first_body + order.len();
        self.bodies.clear();
        self.bodies.extend(
            order.iter().map(|&local_index| Body::new(owned.start + local_index as usize, bodies)),
        );
        let origin =
            owned.clone().find_map(|index| bodies.movable_center(index)).unwrap_or_default();
        let (mut mass, mut inertia) = (0.0, 0.0);
        for body in &self.bodies {
            let movable = |i: usize| body.mass[i][i] * body.axis_mask[i];
            let body_mass = (0..3).map(movable).fold(0.0, f64::max);
            mass += body_mass;
            inertia += (3..6).map(movable).sum::<f64>()
                + body_mass
                    * f64::from((bodies.entries[body.body_index].center - origin).length_squared());
        }

        self.mass = mass.max(MIN_MASS);
        // The compliances of rows in series add up, and more so where they bend. So more bodies
        // need stiffer rows, and so do gears, whose `leverage` is the square of their ratio.
        let lightest = self.bodies.iter().map(|body| body.mass[0][0]).fold(self.mass, f64::min);
        let count = order.len() as f64 * f64::from(system.leverage);
        let penalty =
            (PENALTY_FACTOR * count).min(MAX_CONDITION * lightest / self.mass).max(PENALTY_FACTOR);
        // A slack net turns a small speed in its rows into a large one, so weak gravity needs a
        // fine tolerance.
        let max_applied_change = self
            .bodies
            .iter()
            .flat_map(|body| &body.applied_change[..3])
            .fold(0.0, |most: f64, x| most.max(x.abs()));
        let clearance = if system.has_locks() { CLEARANCE_BESIDE_LOCKS } else { CLEARANCE };
        self.blocks.clear();
        self.rows.clear();
        self.third_terms.clear();
        self.blocks.reserve(system.blocks.len());
        self.rows.reserve(system.rows.len());
        for block in &system.blocks {
            let index_of = |body_index: usize| {
                owned
                    .contains(&body_index)
                    .then(|| inverse_order[body_index - owned.start] as usize)
            };
            // The block's movable bodies in ascending order, and which side of its rows each is on.
            let (indices, sides) = match block.bodies.map(index_of) {
                [Some(a), Some(b)] if b < a => ((b, Some(a)), [1, 0]),
                [Some(a), second] => ((a, second), [0, 1]),
                [None, second] => {
                    ((second.expect("a constraint has a dynamic body"), None), [1, 0])
                }
            };
            let rows = &system.rows[block.rows.clone()];
            let axis_masks = [Some(indices.0), indices.1]
                .map(|index| index.map_or(ZERO, |index| self.bodies[index].axis_mask));
            let free =
                block.bodies.map(|index| dense::from_twist(bodies.entries[index].free_velocity));
            self.rows.extend(rows.iter().map(|row| {
                let jacobian = row.jacobian.map(dense::from_twist);
                let free_speed =
                    dense::dot(&jacobian[0], &free[0]) + dense::dot(&jacobian[1], &free[1]);
                Row {
                    jacobian: [0, 1].map(|k| {
                        dense::mul_entries(&jacobian[sides[k]], &axis_masks[k]).map(|it| it as f32)
                    }),
                    bias: free_speed
                        + f64::from(
                            row.bias[Goal::Relax as usize]
                                + if goal == Goal::Push { row.push_bias() } else { 0.0 },
                        ),
                    compliance: row.compliance.into(),
                }
            }));

            let mut response = bodies.inverse_effective_mass(block.bodies, rows[0].jacobian);
            let mut is_linear = rows[0].jacobian.iter().any(|side| side.linear != Vec3A::ZERO);
            if let Some((third, parts)) = system.third_body(block) {
                let free = dense::from_twist(bodies.entries[third].free_velocity);
                for (row, &part) in self.rows[block.rows.start..].iter_mut().zip(parts) {
                    row.bias += dense::dot(&dense::from_twist(part), &free);
                }
                response += bodies.inverse_masses[third].respond(parts[0]).dot(parts[0]);
                is_linear |= parts[0].linear != Vec3A::ZERO;
                self.third_terms.extend(index_of(third).map(|body| {
                    let mask = &self.bodies[body].axis_mask;
                    let masked = |&part| dense::mul_entries(&dense::from_twist(part), mask);
                    let jacobians = [0, 1, 2].map(|row| parts.get(row).map_or(ZERO, masked));
                    ThirdTerm { block: self.blocks.len(), body, jacobians }
                }));
            }

            // A row that only turns bodies is measured against the island's inertia.
            let island_mass = if is_linear && mass > 0.0 { mass } else { inertia };
            let size_speed = f64::from(block.size / substep.h);
            let mut tolerance = SIZE_TOLERANCE * size_speed;
            if max_applied_change > 0.0 {
                tolerance = tolerance
                    .min(RELATIVE_TOLERANCE * max_applied_change)
                    .max(MIN_TOLERANCE_SHARE * tolerance);
            }
            if is_contact(block.cone) {
                let normals = &mut self.rows[block.rows.start..][..block.cone.normal_rows()];
                normals.iter_mut().for_each(|row| row.bias += clearance * tolerance);
            }
            let masses = [island_mass, penalty * island_mass];
            self.blocks.push(Block::new(
                block,
                indices,
                masses,
                response.into(),
                [tolerance, size_speed],
            ));
        }
    }
}

impl Block {
    /// Converts a block of the system, which acts on the problem's bodies at `indices`. The
    /// `response` is one over the effective mass of its first row, and `size_speed` is its size
    /// over the substep's length.
    fn new(
        block: &model::Block,
        indices: (usize, Option<usize>),
        [island_mass, penalty]: [f64; 2],
        response: f64,
        [tolerance, size_speed]: [f64; 2],
    ) -> Self {
        let half_lines = ImpulseBounds {
            interval_rows: block.cone.normal_rows(),
            min: 0.0,
            max: f64::INFINITY,
            radius: 0.0,
        };
        let (bounds, friction) = match block.cone {
            // Locked axes leave the row nothing to move, so its impulse is fixed at zero, or it
            // would grow without end.
            _ if response <= 0.0 => (ImpulseBounds { max: 0.0, ..half_lines }, None),
            Cone::Interval { min, max } => (ImpulseBounds { min, max, ..half_lines }, None),
            Cone::Disc { radius } => (ImpulseBounds { radius, ..half_lines }, None),
            cone => (half_lines, Some(cone.friction())),
        };
        let island_mass = island_mass.max(MIN_MASS);
        Self {
            bounds,
            friction,
            is_convex: false,
            rows: block.rows.clone(),
            bodies: indices,
            island_mass,
            effective_mass: response.recip().min(island_mass),
            penalty: penalty.max(MIN_MASS),
            tolerance,
            size_speed,
        }
    }
}

impl Body {
    /// Reads an entry of the body table. A locked axis gets a unit mass. No constraint acts on such
    /// an axis, so it keeps its free velocity.
    fn new(body_index: usize, bodies: &BodyStates) -> Self {
        let inverse_mass = &bodies.inverse_masses[body_index];
        let is_free = |inverse: Vec3A| Vec3A::from(inverse.cmpgt(Vec3A::ZERO));
        let mask = Twist::new(is_free(inverse_mass.linear), is_free(inverse_mass.diagonal));
        let masses = (inverse_mass.linear + (1.0 - mask.linear)).as_dvec3().recip();
        let inertia = (inverse_mass.angular().as_dmat3()
            + DMat3::from_diagonal((1.0 - mask.angular).as_dvec3()))
        .inverse();
        let mut mass = [ZERO; 6];
        for i in 0..3 {
            mass[i][i] = masses[i];
            mass[3 + i][3..].copy_from_slice(&inertia.col(i).to_array());
        }
        Self {
            mass,
            axis_mask: dense::from_twist(mask),
            free_velocity: dense::from_twist(bodies.entries[body_index].free_velocity),
            applied_change: dense::from_twist(
                bodies.entries[body_index].applied_velocity_change(1),
            ),
            body_index,
        }
    }
}
