//! One cone of a problem, with its step lengths.

use std::ops::Range;

use crate::{Cone, FrictionLaw, Iteration, Problem, StepRule};

pub(crate) struct Block {
    pub cone: Cone,
    pub rows: Range<usize>,
    /// η, by the chosen rule.
    pub steps: Steps,
    /// η by the trace rule, with which every method's residual is measured.
    pub gauge: f64,
    /// λ, as last noted.
    pub slip: f64,
}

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

/// The blocks of a problem that is swept in groups of `group` cones, which do not see each other.
pub(crate) fn blocks(problem: &Problem, iteration: &Iteration, group: usize) -> Vec<Block> {
    let new = |(cone, rows): (Cone, Range<usize>)| {
        let trace: f64 = rows.clone().map(|row| problem.response(row, row)).sum();
        let gauge = step_for(trace / rows.len() as f64);
        Block { cone, rows, steps: Steps::both(gauge), gauge, slip: 0.0 }
    };
    let mut blocks: Vec<_> = problem.blocks().map(new).collect();
    if iteration.step == StepRule::Safe {
        make_safe(problem, iteration.law, &mut blocks, group);
    }
    blocks
}

/// Each step is one over Gershgorin's bound on its rows' part of W, counting their coupling to other
/// groups too. That keeps η·λmax at or under 2 for the whole block, however unequal its two parts are.
///
/// Under Coulomb's law a push also changes uₙ through the slip that it causes, so that counts too.
fn make_safe(problem: &Problem, law: FrictionLaw, blocks: &mut [Block], group: usize) {
    // For each entry of the state, how strongly the other groups write to it.
    let mut unseen = vec![0.0; problem.writes.width];
    let count = |unseen: &mut [f64], blocks: &[Block], sign: f64| {
        let rows = blocks.iter().flat_map(|block| block.rows.clone());
        let writes = rows.flat_map(|row| problem.writes.row(row));
        writes.for_each(|(k, value)| unseen[k] += sign * value.abs());
    };
    count(&mut unseen, blocks, 1.0);
    for group in blocks.chunks_mut(group) {
        count(&mut unseen, group, -1.0);
        for block in group.iter_mut() {
            let split = block.rows.start + block.cone.normal_rows();
            let (normals, tangents) = (block.rows.start..split, split..block.rows.end);
            let bound = |rows: &Range<usize>, to: &Range<usize>| {
                let of_row = |row| {
                    let own = to.clone().map(|to| problem.response(row, to).abs());
                    let others = problem.reads.row(row).map(|(k, value)| value.abs() * unseen[k]);
                    own.chain(others).sum()
                };
                rows.clone().map(of_row).fold(0.0, f64::max)
            };
            let lift = if law == FrictionLaw::Coulomb { block.cone.friction() } else { 0.0 };
            block.steps = Steps {
                normal: step_for(bound(&normals, &normals) + lift * bound(&tangents, &normals)),
                friction: step_for(bound(&tangents, &tangents)),
            };
        }
        count(&mut unseen, group, 1.0);
    }
}

/// Any step suits rows that move nothing.
fn step_for(response: f64) -> f64 {
    if response > 1e-100 { response.recip() } else { 1.0 }
}
