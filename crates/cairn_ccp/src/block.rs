//! One cone of a problem, with its step lengths.

use std::ops::Range;

use crate::{Cone, Problem, StepRule};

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
pub(crate) fn blocks(problem: &Problem, rule: StepRule, group: usize) -> Vec<Block> {
    let new = |(cone, rows): (Cone, Range<usize>)| {
        let trace: f64 = rows.clone().map(|row| problem.response(row, row)).sum();
        let gauge = step_for(trace / rows.len() as f64);
        Block { cone, rows, steps: Steps::both(gauge), gauge, slip: 0.0 }
    };
    let mut blocks: Vec<_> = problem.blocks().map(new).collect();
    if rule == StepRule::Safe {
        make_safe(problem, &mut blocks, group);
    }
    blocks
}

/// Each step is one over Gershgorin's bound on its rows' part of W, counting their coupling to other
/// groups too. That keeps η·λmax at or under 2 for the whole block, however unequal its two parts are.
fn make_safe(problem: &Problem, blocks: &mut [Block], group: usize) {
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
            let step = |rows: Range<usize>| {
                let bound = |row| {
                    let own = rows.clone().map(|to| problem.response(row, to).abs());
                    let others = problem.reads.row(row).map(|(k, value)| value.abs() * unseen[k]);
                    own.chain(others).sum()
                };
                step_for(rows.clone().map(bound).fold(0.0, f64::max))
            };
            let split = block.rows.start + block.cone.normal_rows();
            block.steps = Steps {
                normal: step(block.rows.start..split),
                friction: step(split..block.rows.end),
            };
        }
        count(&mut unseen, group, 1.0);
    }
}

/// Any step suits rows that move nothing.
fn step_for(response: f64) -> f64 {
    if response > 1e-100 { response.recip() } else { 1.0 }
}
