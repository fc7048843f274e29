//! Shock propagation (Guendelman, Bridson and Fedkiw, 2003), with the loads passed back down.
//!
//! Bodies are ordered so that each comes after those that it rests on. Going up, each body's
//! velocity is found with the velocities of its supports taken as fixed. Going down, each body
//! finds the impulses at its supports that carry it and all that rests on it. If the result meets
//! the conditions of every row (complementarity) it is the solution, as it is for any stable stack,
//! wall or pyramid. An arch, or anything else that leans on its neighbours, needs Newton's method.
//!
//! A *block* is a group of rows whose impulses share one feasible set, such as those of a contact.
//! A body's x is the change from the velocity that it would have without constraints. γ is the
//! impulses, and J the Jacobian.
//!
//! Refinement tries this solver on piles. Besides its own memory, it writes only the velocities and
//! the rows' impulses that its `write_` methods are handed.

use std::ops::Range;

use glam::Vec3A;

use super::problem::{
    Block, Iterate, PENALTY_FACTOR, Problem, ProblemSource, Row, is_contact, linear_norm,
};
use super::single_body::SingleBody;
use crate::SimdLevel;
use crate::math::{MinMax, Twist};
use crate::solver::dense::{self, Vector, ZERO};
use crate::solver::model::{self, Goal, System};

/// A contact is a support if the sine of its normal's elevation is at least this.
const MIN_SUPPORT_ELEVATION: f32 = 0.1;

/// The rank of a body that is not in the order yet.
const UNRANKED: u32 = u32::MAX;
/// The floor on the change of speed, in m/s, by which a body's load is divided to give the mass
/// that it carries.
const MIN_SPEED_CHANGE: f64 = 1e-9;

/// A contact on which one body rests. Bodies are given by their index in the island.
#[derive(Clone, Copy)]
struct Support {
    /// The index of the contact's block.
    block: usize,
    /// The body that rests on the contact.
    upper: u32,
    /// The supporting body, unless that body cannot move.
    lower: Option<u32>,
}

/// Whether a block is a contact between two bodies. A custom constraint's friction cone is not.
fn can_support(block: &model::Block) -> bool {
    is_contact(block.cone) && block.third.is_none()
}

/// The solver and its working memory.
#[derive(Default)]
pub(crate) struct Propagation {
    simd_level: SimdLevel,
    problem: Problem,
    solution: Iterate,
    /// The island's bodies from the bottom up. A body's index here is its *rank*.
    order: Vec<u32>,
    /// The rank of each body.
    ranks: Vec<u32>,
    /// The supports, sorted by the rank of their upper bodies.
    supports: Vec<Support>,
    /// For each body, how many of the bodies that support it have no rank yet.
    unranked_supports: Vec<u32>,
    /// By rank, the impulse on a body from its joints and from what it carries.
    loads: Vec<Vector>,
    single_body: SingleBody,
}

impl Propagation {
    /// Solves the problem of an island of `count` bodies, without pushing overlaps out. Returns
    /// whether the result is a solution. It gives up once that cannot be so, unless it
    /// `must_estimate` the loads anyway.
    pub fn solve(
        &mut self,
        source: ProblemSource,
        count: usize,
        simd_level: SimdLevel,
        must_estimate: bool,
    ) -> bool {
        self.simd_level = simd_level;
        self.find_supports(source, count);
        self.find_order(count);
        self.problem.load(source, &self.order, &self.ranks, Goal::Relax);

        // Joints and custom constraints keep the impulses that they have. Contacts that are not
        // supports get none.
        let System { blocks, rows, .. } = source.system;
        self.solution.impulses.clear();
        for block in blocks {
            let kept_share = f64::from(!can_support(block));
            let impulses =
                rows[block.rows.clone()].iter().map(|row| kept_share * f64::from(row.impulse));
            self.solution.impulses.extend(impulses);
        }
        self.solution.x.clear();
        self.solution.x.resize(count, ZERO);

        self.reset_loads();
        let mut start = 0;
        for rank in 0..count {
            let supports_this_body =
                |support: &&Support| self.ranks[support.upper as usize] as usize == rank;
            let end = start + self.supports[start..].iter().take_while(supports_this_body).count();
            self.solution.x[rank] = self.solve_body(rank, start..end);
            start = end;
            // A check passes over all contacts, so it is made whenever the solved part has doubled.
            let solved = &self.solution.x[..=rank];
            if !must_estimate
                && solved.len().is_power_of_two()
                && self.problem.has_closing_contact(solved, Block::max_lift_speed)
            {
                return false;
            }
        }
        let holds = self.pass_down();
        self.problem.multiply_jacobian(&self.solution.x, &mut self.solution.speeds);
        let finite = self.solution.impulses.iter().all(|impulse| impulse.is_finite());
        holds && finite && self.problem.is_complementary(&self.solution, Block::max_lift_speed)
    }

    /// The share of the impulses that the applied loads account for, and that constraints may keep
    /// as lasting loads.
    pub fn applied_load_share(&self) -> f32 {
        self.problem.applied_load_share(&self.solution)
    }

    /// Sets the island's entries of `velocities` to the result.
    pub fn write_velocities(&self, velocities: &mut [Twist]) {
        self.problem.write_velocities(&self.solution, velocities);
    }

    /// Copies the result's impulses to the system's rows.
    pub fn write_impulses(&mut self, system: &mut System) {
        self.problem.write_impulses(&mut self.solution.impulses, system);
    }

    /// Lists the contacts on which a body rests. Down is the way that gravity and applied forces
    /// pull the island as a whole.
    fn find_supports(
        &mut self,
        ProblemSource { system, bodies, first_body, .. }: ProblemSource,
        count: usize,
    ) {
        let owned = first_body..first_body + count;
        let weight = |index: usize| {
            let inverse_mass = bodies.inverse_masses[index].linear.greatest();
            if inverse_mass > 0.0 {
                bodies.entries[index].applied_velocity_change(1).linear / inverse_mass
            } else {
                Vec3A::ZERO
            }
        };
        let up = -owned.clone().map(weight).sum::<Vec3A>().normalize_or_zero();
        self.supports.clear();
        for (index, block) in system.blocks.iter().enumerate() {
            let elevation = system.rows[block.rows.start].jacobian[1].linear.dot(up);
            let side = usize::from(elevation > 0.0);
            let body = |side: usize| {
                let body_index = block.bodies[side];
                owned.contains(&body_index).then(|| (body_index - first_body) as u32)
            };
            if let Some(upper) = body(side)
                .filter(|_| can_support(block) && elevation.abs() >= MIN_SUPPORT_ELEVATION)
            {
                self.supports.push(Support { block: index, upper, lower: body(1 - side) });
            }
        }
    }

    /// Sorts the bodies topologically, by Kahn's algorithm. Bodies that rest on each other in a
    /// cycle lose a support.
    fn find_order(&mut self, count: usize) {
        let Self { order, ranks, supports, unranked_supports, .. } = self;
        unranked_supports.clear();
        unranked_supports.resize(count, 0);
        supports.iter().for_each(|support| {
            unranked_supports[support.upper as usize] += u32::from(support.lower.is_some())
        });
        supports.sort_unstable_by_key(|support| (support.lower, support.block));
        order.clear();
        order.extend((0..count as u32).filter(|&body| unranked_supports[body as usize] == 0));
        ranks.clear();
        ranks.resize(count, UNRANKED);
        let mut unranked = 0..count as u32;
        for rank in 0..count {
            if rank == order.len() {
                let body = unranked.find(|&body| ranks[body as usize] == UNRANKED);
                order.extend(body.inspect(|&body| unranked_supports[body as usize] = u32::MAX));
            }
            let body = Some(order[rank]);
            ranks[order[rank] as usize] = rank as u32;
            let first = supports.partition_point(|support| support.lower < body);
            for support in supports[first..].iter().take_while(|support| support.lower == body) {
                unranked_supports[support.upper as usize] -= 1;
                order.extend(
                    (unranked_supports[support.upper as usize] == 0).then_some(support.upper),
                );
            }
        }
        let rank = |body: u32| ranks[body as usize];
        supports.retain(|support| support.lower.map(rank) < Some(rank(support.upper)));
        supports.sort_unstable_by_key(|support| (rank(support.upper), support.block));
    }

    /// Zeroes the impulses of the supports, and starts `loads` from those of all other rows.
    fn reset_loads(&mut self) {
        for support in &self.supports {
            self.solution.impulses[self.problem.blocks[support.block].rows.clone()].fill(0.0);
        }
        self.loads.clear();
        self.loads.resize(self.order.len(), ZERO);
        (0..self.problem.blocks.len()).for_each(|block| self.add_block_impulses(block));
        self.problem.add_third_impulses(|row| self.solution.impulses[row], &mut self.loads);
    }

    /// Adds a block's Jᵀγ to the loads of its bodies.
    fn add_block_impulses(&mut self, block: usize) {
        let Block { rows, bodies: ranks, .. } = &self.problem.blocks[block];
        for row in rows.clone().filter(|&row| self.solution.impulses[row] != 0.0) {
            for (side, rank) in std::iter::once(ranks.0).chain(ranks.1).enumerate() {
                let jacobian = self.problem.rows[row].jacobian(side);
                dense::add_scaled(&mut self.loads[rank], &jacobian, self.solution.impulses[row]);
            }
        }
    }

    /// Finds the impulses of the supports from the top down. Returns whether every body, under what
    /// it carries, keeps the velocity that the upward pass gave it.
    fn pass_down(&mut self) -> bool {
        let mut holds = true;
        self.reset_loads();
        let mut end = self.supports.len();
        for rank in (0..self.order.len()).rev() {
            let supports_this_body =
                |support: &&Support| self.ranks[support.upper as usize] as usize == rank;
            let start =
                end - self.supports[..end].iter().rev().take_while(supports_this_body).count();
            let mut change = self.solve_body(rank, start..end);
            dense::add_scaled(&mut change, &self.solution.x[rank], -1.0);
            holds &= self.supports[start..end].iter().all(|support| {
                let block = &self.problem.blocks[support.block];
                let speed = |row: &Row| {
                    dense::dot(&row.jacobian(usize::from(block.bodies.1.is_some())), &change)
                };
                self.problem.rows[block.rows.clone()]
                    .iter()
                    .all(|row| speed(row).abs() < block.max_lift_speed())
            });
            (start..end).for_each(|support| self.add_block_impulses(self.supports[support].block));
            end = start;
        }
        holds
    }

    /// Finds the impulses at one body's supports, whose own velocities are taken as fixed. Returns
    /// the body's x.
    fn solve_body(&mut self, rank: usize, supports: Range<usize>) -> Vector {
        let load = self.loads[rank];
        let Self { problem, solution, single_body, .. } = self;
        let blocks = self.supports[supports].iter().map(|support| &problem.blocks[support.block]);
        single_body.clear();
        for block in blocks.clone() {
            let (side, lower) =
                block.bodies.1.map_or((0, &ZERO), |_| (1, &solution.x[block.bodies.0]));
            let rows = problem.rows[block.rows.clone()].iter();
            single_body.add(
                block,
                rows.map(|row| {
                    (row.jacobian(side), row.bias + dense::dot(&row.jacobian(0), lower))
                }),
            );
        }
        let (body, start) = (&problem.bodies[rank], solution.x[rank]);
        // The penalty is the stiffness of the supports in the body's solve. It grows with the mass
        // that rests on them.
        let carried_mass = linear_norm(&load)
            / linear_norm(&body.applied_change).max(linear_norm(&start)).max(MIN_SPEED_CHANGE);
        let penalty = PENALTY_FACTOR * (body.mass[0][0] + carried_mass).min(problem.mass);
        let x = self.simd_level.vectorize(
            #[inline(always)]
            || single_body.solve(&body.mass, &load, start, penalty),
        );
        for (row, impulse) in
            blocks.flat_map(|block| block.rows.clone()).zip(single_body.impulses())
        {
            solution.impulses[row] = impulse;
        }
        x
    }
}
