//! Trees of joints, solved directly in every substep.
//!
//! A tree's matrix has no fill, so eliminating its joints from the leaves to the root takes linear time.
//! Chains, ropes, ragdolls and welded structures so hold whatever their masses, as part of the base work.
//! Contacts, and the joints that close a loop, are left to PGS.

mod active_set;
mod elimination;
mod forest;
mod pivot;
mod tension;

use active_set::Exchange;
use elimination::Elimination;
use forest::{Forest, Node};

use super::bodies::SolverBodies;
use super::layout::Layout;
use super::model::Scene;
use super::pgs::Bundles;

/// The most eliminations of a tree in a substep, and those after which its active set may change both ways.
const ROUNDS: u32 = 8;
const EXCHANGES: u32 = 3;

#[derive(Default)]
pub(super) struct DirectSolver {
    forest: Forest,
    elimination: Elimination,
}

impl DirectSolver {
    /// Chooses the joints of a batch to solve.
    pub fn assemble(&mut self, scene: &Scene, layout: &Layout, bundles: &mut dyn Bundles) {
        self.forest.build(scene, layout, bundles);
    }

    /// How many joints it has taken from the island with this index.
    pub fn joints_of(&self, island: usize) -> usize {
        self.forest.joints_of(island)
    }

    /// Makes the velocities satisfy every tree, and moves the bodies to close its gaps.
    pub fn solve(
        &mut self,
        scene: &Scene,
        bundles: &mut dyn Bundles,
        bodies: &mut SolverBodies,
        h: f32,
    ) {
        for tree in self.forest.trees() {
            scene.settings.max_simd_level.vectorize(
                #[inline(always)]
                || solve_tree(&mut self.elimination, tree, bundles, bodies, h),
            );
        }
    }
}

#[inline(always)]
fn solve_tree(
    elimination: &mut Elimination,
    tree: &[Node],
    bundles: &mut dyn Bundles,
    bodies: &mut SolverBodies,
    h: f32,
) {
    elimination.load_rows(tree, bundles);
    elimination.damp_bending(bodies, h);
    elimination.damp_ropes(bodies, h);
    for round in 1..=ROUNDS {
        elimination.solve(tree, bodies, h);
        let exchange = if round <= EXCHANGES { Exchange::BothWays } else { Exchange::Monotone };
        let changed = round < ROUNDS
            && (elimination.update_active_set(bodies, exchange)
                | elimination.add_inertia(tree, bodies)
                | elimination.damp_ropes(bodies, h));
        if !changed {
            break;
        }
    }
    elimination.store(tree, bundles, bodies, h);
}
