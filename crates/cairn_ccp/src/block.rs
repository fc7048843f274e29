//! Divides a problem into blocks, one for each cone, and finds each block's step lengths η by the
//! chosen [`StepRule`].
//!
//! A block's impulses γ move by −η·u, where u = Wγ + q are the velocities. The trace rule takes η
//! as one over the mean of the block's diagonal of W.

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
    /// The sliding speed σ, as last recorded. It stays zero except in Anitescu and Hart's methods
    /// LCP1 and LCP2.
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
/// changes of another.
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

/// Sets each step to one over Gershgorin's bound on its rows' part of W, counting their coupling to
/// other groups too. That keeps η times W's largest eigenvalue at or under 2 for the whole block,
/// however unequal its normal and friction parts are.
///
/// Under Coulomb's law a normal impulse also changes the normal velocity through the slip that it
/// causes, so the normal step counts that coupling too.
fn set_safe_steps(problem: &Problem, law: FrictionLaw, blocks: &mut [Block], group_size: usize) {
    // For each column of `problem.writes`, the sum of its magnitudes over the rows of the other
    // groups.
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

/// The step length η = 1/`response`. Rows that move nothing get one, since any step suits them.
fn step_length(response: f64) -> f64 {
    if response > MIN_RESPONSE { response.recip() } else { 1.0 }
}
