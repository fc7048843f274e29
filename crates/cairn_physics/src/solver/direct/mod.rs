//! Trees of joints, solved directly in every substep.
//!
//! A tree's matrix has no fill, so eliminating its joints from the leaves to the root takes linear time.
//! Chains, cranes, ragdolls and welded structures so hold whatever their masses, as part of the base work.
//! Contacts, and the joints that close a loop, are left to PGS.

mod elimination;
mod forest;

use elimination::Elimination;
use forest::Forest;

use super::bodies::SolverBodies;
use super::layout::Layout;
use super::model::Scene;
use super::pgs::Bundles;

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
            self.elimination.solve(tree, bundles, bodies, h, scene.settings.max_simd_level);
        }
    }
}
