//! Divides a problem into blocks, and finds each block's step lengths η by the chosen [`StepRule`].
//! A *block* is the rows of one [`Cone`], such as the three of a contact point. This runs once,
//! before the first sweep, and only reads the problem.
//!
//! A sweep moves a block's impulses γ by −η·u, where u = Wγ + q are the velocities, W is the
//! Delassus matrix, and q the velocities without any impulse. The *trace rule* takes η as one over
//! the mean of the block's diagonal of W.

use std::ops::Range;

use crate::{Cone, FrictionLaw, Iteration, Problem, StepRule};

/// The diagonal entry of W at or under which a row counts as moving nothing.
const MIN_RESPONSE: f64 = 1e-100;

/// One cone of a problem, with its rows and step lengths.
pub(crate) struct Block {
    pub cone: Cone,
    pub rows: Range<usize>,
    /// The step lengths η, by the chosen rule.
    pub steps: Steps,
    /// The step length η by the trace rule, with which every method's residual is measured.
    pub trace_step: f64,
    /// The contact's sliding speed σ, as `Sweeper::record_slips` last found it. It stays zero
    /// except under [`FrictionLaw::Lcp1`] and [`FrictionLaw::Lcp2`], which hold σ fixed while they
    /// sweep.
    pub slip: f64,
}

/// The step lengths η of a block's normal rows and of its friction rows.
#[derive(Clone, Copy)]
pub(crate) struct Steps {
    pub normal: f64,
    pub friction: f64,
}

impl Steps {
    pub fn both(step: f64) -> Self {
        Self { normal: step, friction: step }
    }
}

/// The blocks of a problem that is swept in groups of `group_size` cones, where no group sees the
/// changes of another within a sweep. One group of all is Gauss-Seidel, and groups of one are
/// Jacobi.
pub(crate) fn blocks(problem: &Problem, iteration: &Iteration, group_size: usize) -> Vec<Block> {
    let new = |(cone, rows): (Cone, Range<usize>)| {
        let trace: f64 = rows.clone().map(|row| problem.response(row, row)).sum();
        let trace_step = step_length(trace / rows.len() as f64);
        Block { cone, rows, steps: Steps::both(trace_step), trace_step, slip: 0.0 }
    };
    let mut blocks: Vec<_> = problem.blocks().map(new).collect();
    if iteration.step == StepRule::Safe {
        set_safe_steps(problem, iteration.law, &mut blocks, group_size);
    }
    blocks
}

/// Sets each step to one over Gershgorin's bound on the eigenvalues, which is the greatest sum of
/// |W| along a row. The normal rows and the friction rows are bounded separately, each over their
/// own columns and those of the other groups. That keeps the eigenvalues of ηW at or under 2 for
/// the whole block, however unequal its normal and friction parts are.
///
/// Under Coulomb's law the sweep adds μσ to the normal velocity, where μ is the friction
/// coefficient and σ the sliding speed. A normal impulse changes σ too, so the normal step counts
/// that coupling.
fn set_safe_steps(problem: &Problem, law: FrictionLaw, blocks: &mut [Block], group_size: usize) {
    // W is stored as `reads·writesᵀ`. For each column of `writes`, this is the sum of its
    // magnitudes over the rows of the other groups, which bounds their part of a row's sum without
    // forming W.
    let mut outside_writes = vec![0.0; problem.writes.width];
    let tally = |outside_writes: &mut [f64], blocks: &[Block], sign: f64| {
        let rows = blocks.iter().flat_map(|block| block.rows.clone());
        let writes = rows.flat_map(|row| problem.writes.row(row));
        writes.for_each(|(k, value)| outside_writes[k] += sign * value.abs());
    };
    tally(&mut outside_writes, blocks, 1.0);
    for group in blocks.chunks_mut(group_size) {
        tally(&mut outside_writes, group, -1.0);
        for block in group.iter_mut() {
            let split = block.rows.start + block.cone.normal_rows();
            let (normals, tangents) = (block.rows.start..split, split..block.rows.end);
            // The greatest sum of |W| in any of `rows`, over the columns `to` and the other groups.
            let bound = |rows: &Range<usize>, to: &Range<usize>| {
                let of_row = |row| {
                    let own = to.clone().map(|to| problem.response(row, to).abs());
                    let others =
                        problem.reads.row(row).map(|(k, value)| value.abs() * outside_writes[k]);
                    own.chain(others).sum()
                };
                rows.clone().map(of_row).fold(0.0, f64::max)
            };
            let slip_coupling =
                if law == FrictionLaw::Coulomb { block.cone.friction() } else { 0.0 };
            block.steps = Steps {
                normal: step_length(
                    bound(&normals, &normals) + slip_coupling * bound(&tangents, &normals),
                ),
                friction: step_length(bound(&tangents, &tangents)),
            };
        }
        tally(&mut outside_writes, group, 1.0);
    }
}

/// The step length η = 1/`response`, where `response` is a velocity for each unit of impulse. Rows
/// that move nothing get one, since any step suits them.
fn step_length(response: f64) -> f64 {
    if response > MIN_RESPONSE { response.recip() } else { 1.0 }
}
