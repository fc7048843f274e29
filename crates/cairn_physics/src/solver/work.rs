//! Counted work, which stands in for time wherever a result must not depend on the clock. These
//! functions estimate what each method costs, so that the solver can choose what it can afford.
//! They write nothing.
//!
//! One unit is one contact point through one substep of PGS. The weights are ratios of measured
//! times. The *base step* is the fixed count of PGS iterations that every awake island takes.

use crate::graph::{Constraint, Island, Link};
use crate::joint::Joints;
use crate::kernel::Kernel;

/// The fixed work of one of the intervals into which a fast island's step is subdivided, besides
/// the island's base step.
pub(super) const OF_INTERVAL: u32 = 500;

/// The work of an island's base step, with its assembly, at the default count of substeps.
pub(super) fn of_base_step(island: &Island) -> u32 {
    5 * (island.bodies.len() as u32 / 2 + weighted_count(island, [5, 1, 2, 3, 4]))
}

/// The work of shock propagation on an island, which solves a pile one body at a time.
pub(super) fn of_propagation(island: &Island) -> u32 {
    weighted_count(island, [20, 25, 50, 50, 20])
}

/// The work that one iteration of Newton's method spends on the rows of an island, besides the
/// factorisation. Each limit and drive of a joint is a block of its own, with a barrier.
pub(super) fn of_newton_rows(island: &Island, joints: &Joints) -> u32 {
    let bounded_rows = |link: &Link| match link.constraint {
        Constraint::Joint(joint) => (joints[joint].rows.len() - joints[joint].locks) as u32,
        Constraint::Contact(_) | Constraint::Custom(_) => 0,
    };
    let links = island.links.iter().take_while(|_| island.joint_count() > 0);
    weighted_count(island, [40, 12, 25, 35, 35]) + 10 * links.map(bounded_rows).sum::<u32>()
}

/// The work of eliminating a body with this many neighbours left, in the sparse Cholesky
/// factorisation of Newton's method, by 6 × 6 blocks.
pub(super) fn of_elimination(neighbours: usize) -> u32 {
    let n = neighbours.min(10_000) as u32;
    8 + 3 * n + n * (n + 1) / 2
}

/// The sum of `weights` over an island's constraints. The weights are those of a joint, a one-point
/// contact, a face contact, a contact with an `ExtendedMaterial` and a custom constraint, as in
/// [`Kernel`].
fn weighted_count(island: &Island, weights: [u32; Kernel::ALL.len()]) -> u32 {
    island.constraint_counts.iter().zip(weights).map(|(&count, weight)| count * weight).sum()
}
