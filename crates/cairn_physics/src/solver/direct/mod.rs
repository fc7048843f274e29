//! The direct solver for trees of joints, which runs in each substep of the base step, after the
//! PGS iterations that push errors out.
//!
//! A tree's matrix has no fill, so eliminating its joints from the leaves to the root takes linear
//! time (Baraff, 1996). Chains, ropes, bridges, linkages and ragdolls therefore hold at any ratio
//! of masses, in every step. Contacts, and the joints that close a loop, are left to PGS. A
//! custom constraint with a rigid row on two bodies counts as a joint here.
//!
//! The solver reads joint rows from the SIMD bundles of a batch of islands, and writes their
//! impulses back. It changes the velocities, the poses and the inertias of the solver bodies in its
//! trees.

mod active_set;
mod bounce;
mod correction;
mod elimination;
mod forest;
mod point_constraint;
mod redundancy;
mod regularisation;
mod row;
mod store;
mod tension;

use active_set::Exchange;
use elimination::Elimination;
use forest::{Counts, Forest, Node};
use regularisation::Regularisation;

use super::bodies::SolverBodies;
use super::layout::Layout;
use super::model::{SolverInput, Substep};
use super::pgs::Bundles;

/// The most eliminations of a tree in a substep.
const MAX_ROUNDS: u32 = 12;

/// The most eliminations after which the active set may change both ways. The *active set* is the
/// limits and motors that are solved for, and not fixed at a bound.
const MAX_EXCHANGE_ROUNDS: u32 = 6;

/// A tree is at rest while no body moves by this share of its width in a substep.
const MAX_REST_TRAVEL: f32 = 2e-5;

/// What a tree keeps from one substep of a step to the next.
#[derive(Default)]
struct TreeState {
    /// The slight compliance that keeps redundant rows solvable. The tree's first solve in a step
    /// chooses it.
    regularisation: Option<Regularisation>,
    /// The substeps since the tree was last solved.
    pending_substeps: u32,
}

/// The joint trees of one batch, and the working memory to solve them.
#[derive(Default)]
pub(super) struct DirectSolver {
    forest: Forest,
    elimination: Elimination,
    /// The state of each tree.
    states: Vec<TreeState>,
    /// For each solver body, what the joints absorb of the substep's bounces, as twice a kinetic
    /// energy.
    absorbed_energy: Vec<f32>,
}

impl DirectSolver {
    /// Chooses the joints of a batch to solve, and marks them in `bundles`.
    pub fn assemble(
        &mut self,
        input: &SolverInput,
        layout: &Layout,
        bundles: &mut dyn Bundles,
        substep: &Substep,
    ) {
        self.forest.build(input, layout, bundles, substep);
        self.states.clear();
        self.states.extend(self.forest.trees().map(|_| TreeState::default()));
    }

    pub fn has_trees(&self) -> bool {
        !self.states.is_empty()
    }

    /// How many constraints of the island with this index in the batch are solved directly, and how
    /// many of its gears are not.
    pub fn counts(&self, island: usize) -> Counts {
        self.forest.counts(island)
    }

    /// Makes the velocities satisfy every tree, and moves the bodies to close the joints' gaps. A
    /// tree at rest is solved only in the step's last substep. `h` is the length of the substep, in
    /// seconds.
    pub fn solve(
        &mut self,
        input: &SolverInput,
        bundles: &mut dyn Bundles,
        bodies: &mut SolverBodies,
        h: f32,
        is_last: bool,
    ) {
        let elimination = &mut self.elimination;
        // The length of this substep over that of a whole step's usual substep, up to one.
        let substep_ratio = (h * input.settings.substeps as f32
            / (input.dt * (1 << input.halvings) as f32))
            .min(1.0);
        for (tree, state) in self.forest.trees().zip(&mut self.states) {
            let TreeState { regularisation, pending_substeps } = state;
            *pending_substeps += 1;
            let is_at_rest = |body_index: usize| {
                bodies.state.entries[body_index].relative_travel(bodies.velocities[body_index] * h)
                    < MAX_REST_TRAVEL
            };
            if !is_last && tree.nodes.iter().all(|node| is_at_rest(node.body_index as usize)) {
                continue;
            }
            // An error of velocity has built up evenly since the last solve, so only one substep's
            // share of the change belongs in the warm start.
            let warm_start_share = (std::mem::take(pending_substeps) as f32).recip();
            let regularisation =
                *regularisation.get_or_insert_with(|| Regularisation::of(tree, bodies, h));
            input.settings.max_simd_level.vectorize(
                #[inline(always)]
                || {
                    elimination.load_rows(tree, bundles, regularisation);
                    elimination.hold_redundant_rows();
                    elimination.damp_bending(bodies, h, substep_ratio);
                    solve_tree(elimination, tree.nodes, bodies, h);
                    elimination.store_velocities(tree.nodes, bodies, warm_start_share);
                    elimination.store_impulses(bundles, warm_start_share);
                    elimination.close_gaps(tree.nodes, bodies, h, substep_ratio);
                },
            );
        }
    }
}

/// Solves one tree, and again for as long as its active set, inertias or dampers change. Inertia
/// and damper rows are added to keep joints stable under the tension that the solve finds.
#[inline(always)]
fn solve_tree(elimination: &mut Elimination, tree: &[Node], bodies: &mut SolverBodies, h: f32) {
    elimination.update_dampers(bodies, h);
    for round in 1..=MAX_ROUNDS {
        elimination.load_bodies(tree, bodies);
        elimination.solve(h);
        let exchange =
            if round <= MAX_EXCHANGE_ROUNDS { Exchange::BothWays } else { Exchange::Monotone };
        let changed = round < MAX_ROUNDS
            && (elimination.update_active_set(bodies, exchange)
                | elimination.add_inertia(tree, bodies)
                | elimination.update_dampers(bodies, h));
        if !changed {
            return;
        }
    }
}
