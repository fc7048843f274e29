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
//!
//! Trees of like sizes are solved four at a time in SIMD lanes, and the threads of a large batch
//! take different trees. Neither changes a tree's result.

mod active_set;
mod bounce;
mod bundle;
mod correction;
mod elimination;
mod forest;
mod jacobian;
mod load;
mod real;
mod redundancy;
mod regularisation;
mod spatial;
mod store;
mod tension;
mod worker;

use bundle::Timing;
use forest::{Counts, Forest, Tree};
use glam::Vec3A;
use load::{DueTree, DueTrees};
use real::MAX_TREES;
use regularisation::Regularisation;
use worker::Worker;

use super::bodies::SolverBodies;
use super::layout::Layout;
use super::model::{SolverInput, Substep};
use super::pgs::Bundles;
use crate::math::Twist;
use crate::parallel::Team;

/// A tree is at rest while no body moves by this share of its width in a substep, relative to a frame
/// that goes with the root and does not turn.
const MAX_REST_TRAVEL: f32 = 2e-5;

/// What a tree keeps from one substep of a step to the next.
#[derive(Clone, Copy, Default)]
struct TreeState {
    /// The slight compliance that keeps redundant rows solvable. The tree's first solve in a step
    /// chooses it.
    regularisation: Option<Regularisation>,
    /// The substeps since the tree was last solved.
    pending_substeps: u32,
    /// Whether the tree is solved in this substep.
    is_due: bool,
}

/// The joint trees of one batch, and the working memory to solve them.
#[derive(Default)]
pub(super) struct DirectSolver {
    forest: Forest,
    /// The state of each tree.
    states: Vec<TreeState>,
    /// The indices of the trees that are solved in this substep, from the largest down.
    due: Vec<usize>,
    /// One for each thread.
    workers: Vec<Worker>,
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
        self.states.resize(self.forest.tree_count(), TreeState::default());
        if self.has_trees() && self.workers.is_empty() {
            self.workers.push(Worker::new(input.settings.max_simd_level));
        }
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
        team: Team,
        input: &SolverInput,
        bundles: &mut dyn Bundles,
        bodies: &mut SolverBodies,
        h: f32,
        is_last: bool,
    ) {
        if !self.has_trees() {
            return;
        }
        self.find_due_trees(team, bodies, h, is_last);
        let usual_substep =
            input.dt * (1 << input.halvings) as f32 / input.settings.substeps as f32;
        let timing = Timing { h: h.into(), substep_ratio: (h / usual_substep).min(1.0).into() };
        let shares = team.threads().min(self.due.len().div_ceil(MAX_TREES));
        let level = input.settings.max_simd_level;
        self.workers.resize_with(shares.max(self.workers.len()), || Worker::new(level));
        let Self { forest, states, due, workers, .. } = self;
        // Neighbouring trees go to one worker, whose cache holds their bodies and joints already.
        for (share, worker) in workers[..shares].iter_mut().enumerate() {
            let bound = |share: usize| {
                (due.len().div_ceil(MAX_TREES) * share / shares * MAX_TREES).min(due.len())
            };
            worker.waiting = bound(share)..bound(share + 1);
        }
        // The workers only read the batch, so each wave of them ends before its results are stored.
        while workers[..shares].iter().any(|worker| !worker.waiting.is_empty()) {
            let sources = (&*bundles, &*bodies);
            team.for_each(workers[..shares].iter_mut(), |worker| {
                let trees = next_trees(forest, states, &due[worker.waiting.clone()]);
                worker.solve(&trees, sources, timing);
            });
            workers[..shares].iter_mut().for_each(|worker| worker.store(bundles, bodies));
        }
    }

    fn find_due_trees(&mut self, team: Team, bodies: &SolverBodies, h: f32, is_last: bool) {
        let is_at_rest = |tree: Tree| {
            let root = bodies.velocities[tree.nodes[0].body_index as usize];
            tree.body_indices().all(|index| {
                let motion = (bodies.velocities[index] - Twist::new(root.linear, Vec3A::ZERO)) * h;
                bodies.state.entries[index].relative_travel(motion) < MAX_REST_TRAVEL
            })
        };
        team.for_each(self.states.chunks_mut(MAX_TREES).enumerate(), |(block, states)| {
            for (index, state) in (block * MAX_TREES..).zip(states) {
                let tree = self.forest.tree(index);
                state.pending_substeps = if state.is_due { 1 } else { state.pending_substeps + 1 };
                state.is_due = is_last || !is_at_rest(tree);
                if state.is_due {
                    state.regularisation.get_or_insert_with(|| Regularisation::of(tree, bodies, h));
                }
            }
        });
        self.due.clear();
        self.due.extend((0..self.states.len()).filter(|&index| self.states[index].is_due));
    }

    /// Returns what the joints absorb of each body's [bounce], by its index in `bodies`. It is called
    /// after the bounces of a substep, and changes neither bodies nor joints.
    pub fn absorbed_bounce_norms(
        &mut self,
        bundles: &dyn Bundles,
        bodies: &SolverBodies,
        h: f32,
    ) -> &[f32] {
        self.absorbed_energy.clear();
        self.absorbed_energy.resize(bodies.velocities.len(), 0.0);
        for tree in (0..self.forest.tree_count()).map(|index| self.forest.tree(index)) {
            if tree.body_indices().any(|index| bodies.bounce_velocity_change(index) != Twist::ZERO)
            {
                let (mut trees, single) = (DueTrees::default(), &mut self.workers[0].single);
                let regularisation = Regularisation::of(tree, bodies, h);
                trees[0] = DueTree { tree, regularisation, substeps: 1 };
                single.load(&trees, bundles, bodies);
                single.measure_absorbed_bounce(bodies, &mut self.absorbed_energy);
            }
        }
        &self.absorbed_energy
    }
}

/// The trees to solve together, from the front of those that are `waiting`. The largest goes alone
/// if the trees would fill under half of the lanes.
fn next_trees<'a>(forest: &'a Forest, states: &[TreeState], waiting: &[usize]) -> DueTrees<'a> {
    let mut trees = DueTrees::default();
    for (due, &index) in trees.iter_mut().zip(waiting) {
        let TreeState { regularisation, pending_substeps: substeps, .. } = states[index];
        let regularisation = regularisation.unwrap_or_default();
        *due = DueTree { tree: forest.tree(index), regularisation, substeps };
    }
    let sizes = trees.map(|due| due.tree.nodes.len());
    if 2 * sizes.iter().sum::<usize>() < MAX_TREES * sizes[0] {
        trees[1..].fill(DueTree::default());
    }
    trees
}
