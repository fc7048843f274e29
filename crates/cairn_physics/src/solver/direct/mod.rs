//! Trees of joints, solved directly.
//!
//! A tree's matrix has no fill, so eliminating its joints from the leaves to the root takes linear time.
//! Chains, ropes, bridges, linkages and ragdolls so hold whatever their masses, as part of the base work.
//! Contacts, and the joints that close a loop, are left to PGS.

mod active_set;
mod bounce;
mod correction;
mod elimination;
mod forest;
mod pivot;
mod redundancy;
mod regularisation;
mod result;
mod row;
mod tension;

use active_set::Exchange;
use elimination::Elimination;
use forest::{Forest, Node};
use regularisation::Regularisation;

use super::bodies::SolverBodies;
use super::layout::Layout;
use super::model::SolverInput;
use super::pgs::Bundles;

/// The most eliminations of a tree in a substep, and those after which its active set may change both ways.
const ROUNDS: u32 = 12;
const EXCHANGES: u32 = 6;

/// A tree is at rest while no body moves by this share of its size in a substep.
const AT_REST: f32 = 2e-5;

#[derive(Default)]
pub(super) struct DirectSolver {
    forest: Forest,
    elimination: Elimination,
    /// For each tree: its regularisation for this step, and the substeps since it was last solved.
    states: Vec<(Option<Regularisation>, u32)>,
    resisted: Vec<f32>,
}

impl DirectSolver {
    /// Chooses the joints of a batch to solve.
    pub fn assemble(&mut self, input: &SolverInput, layout: &Layout, bundles: &mut dyn Bundles) {
        self.forest.build(input, layout, bundles);
        self.states.clear();
        self.states.extend(self.forest.trees().map(|_| (None, 0)));
    }

    pub fn has_trees(&self) -> bool {
        !self.states.is_empty()
    }

    /// Whether it has left a gear of the island with this index to PGS.
    pub fn has_soft_gears(&self, island: usize) -> bool {
        self.forest.has_soft_gears(island)
    }

    /// How many joints it has taken from the island with this index.
    pub fn joints_of(&self, island: usize) -> usize {
        self.forest.joints_of(island)
    }

    /// Makes the velocities satisfy every tree, and moves the bodies to close its gaps. A tree at rest
    /// waits for the step's last substep.
    pub fn solve(
        &mut self,
        input: &SolverInput,
        bundles: &mut dyn Bundles,
        bodies: &mut SolverBodies,
        h: f32,
        is_last: bool,
    ) {
        let elimination = &mut self.elimination;
        let pace = (h * input.settings.substeps as f32 / (input.dt * (1 << input.halvings) as f32))
            .min(1.0);
        for (tree, (regularisation, wait)) in self.forest.trees().zip(&mut self.states) {
            *wait += 1;
            let is_at_rest =
                |row: usize| bodies.state.rows[row].travel(bodies.velocities[row] * h) < AT_REST;
            if !is_last && tree.nodes.iter().all(|node| is_at_rest(node.row as usize)) {
                continue;
            }
            // An error of velocity has built up evenly over the wait.
            let lasting = (std::mem::take(wait) as f32).recip();
            let regularisation =
                *regularisation.get_or_insert_with(|| Regularisation::of(tree, bodies, h));
            input.settings.max_simd_level.vectorize(
                #[inline(always)]
                || {
                    elimination.load_rows(tree, bundles, regularisation);
                    elimination.hold_redundant_rows();
                    elimination.damp_bending(bodies, h, pace);
                    solve_tree(elimination, tree.nodes, bodies, h);
                    elimination.move_bodies(tree.nodes, bodies, lasting);
                    elimination.store_impulses(bundles, lasting);
                    elimination.close_gaps(tree.nodes, bodies, h, pace);
                },
            );
        }
    }
}

#[inline(always)]
fn solve_tree(elimination: &mut Elimination, tree: &[Node], bodies: &mut SolverBodies, h: f32) {
    elimination.damp_ropes(bodies, h);
    for round in 1..=ROUNDS {
        elimination.load_bodies(tree, bodies);
        elimination.solve(h);
        let exchange = if round <= EXCHANGES { Exchange::BothWays } else { Exchange::Monotone };
        let changed = round < ROUNDS
            && (elimination.update_active_set(bodies, exchange)
                | elimination.add_inertia(tree, bodies)
                | elimination.damp_ropes(bodies, h));
        if !changed {
            return;
        }
    }
}
