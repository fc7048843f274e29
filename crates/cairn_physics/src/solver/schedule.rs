//! Which islands are solved again, and how. The plan is made from counted work alone.

use super::global::Patterns;
use super::model::Scene;
use super::stepper::Batch;
use super::work;
use crate::Method;
use crate::graph::Island;
use crate::pool::Slot;
use crate::tuning::{
    IN_MOTION, LOPSIDED, MAX_SUBSTEP_FACTOR, MILD_SHARE, MIN_SUBSTEP_FACTOR, NEWTON_ITERATIONS,
    SEVERE, TOLERANCE,
};

/// An island that the sweep does not hold.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub island: Slot<Island>,
    /// What the sweep left in this step.
    pub error: f32,
    /// That, or what it would come to if refinement stopped.
    strain: f32,
    priority: u8,
    bounced: bool,
    /// Whether the last step gave it more substeps. Each change of method changes how stiff its
    /// springs are, so an island that flickered between the two would never rest.
    substepped: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Order {
    pub candidate: Candidate,
    pub method: Method,
    pub substeps: u32,
    /// The expected work.
    pub work: u32,
    /// The work of one iteration of Newton's method, and the most that the island may spend.
    pub iteration_work: u32,
    pub grant: u32,
}

#[derive(Default)]
pub(super) struct Planner {
    candidates: Vec<Candidate>,
    pub orders: Vec<Order>,
    pub patterns: Patterns,
}

impl Planner {
    pub fn plan(&mut self, scene: &Scene, batches: &[Batch], base_substeps: u32) {
        self.orders.clear();
        self.find_candidates(scene, batches, base_substeps);
        let cap = scene.settings.refinement_work;
        let (mut spent, mut spent_on_trouble) = (0u32, 0u32);
        for index in 0..self.candidates.len() {
            let candidate = self.candidates[index];
            let mut left =
                cap.saturating_mul(1 + u32::from(candidate.priority)).saturating_sub(spent);
            let is_mild =
                candidate.priority == 0 && candidate.strain < SEVERE && !candidate.substepped;
            if is_mild {
                let share = (cap as f32 * MILD_SHARE) as u32;
                left = left.min(share.saturating_sub(spent - spent_on_trouble));
            }
            let order = self
                .newton(scene, candidate, base_substeps, left, &mut spent)
                .or_else(|| more_substeps(scene, candidate, base_substeps, left));
            if let Some(order) = order {
                spent = spent.saturating_add(order.work);
                self.orders.push(order);
            }
            // The mild ones come last.
            if !is_mild {
                spent_on_trouble = spent;
            }
        }

        // Newton's method may need more than expected. What is left goes to the neediest first.
        let mut spare = cap.saturating_sub(spent);
        for iterations in [NEWTON_ITERATIONS.impact, NEWTON_ITERATIONS.most] {
            for order in &mut self.orders {
                let wanted = order.iteration_work.saturating_mul(order.substeps * iterations);
                let extra = wanted.saturating_sub(order.grant).min(spare);
                (order.grant, spare) = (order.grant + extra, spare - extra);
            }
        }
        self.patterns.forget_unwanted();
    }

    fn find_candidates(&mut self, scene: &Scene, batches: &[Batch], base_substeps: u32) {
        self.candidates.clear();
        let cap = scene.settings.refinement_work;
        for batch in batches.iter().filter(|_| cap > 0 && scene.settings.paper.is_none()) {
            for (&slot, error) in batch.islands.iter().zip(&batch.errors) {
                let (island, error) = (&scene.graph.islands[slot], error.get());
                let strain = error.max(island.history.strain);
                if strain <= TOLERANCE || island.links.is_empty() {
                    continue;
                }
                let priorities = island.bodies.iter().map(|&body| scene.graph.node(body).priority);
                let priority = priorities.max().unwrap_or(0);
                let substepped = island.history.method == Method::Substeps;
                let least_work =
                    (MIN_SUBSTEP_FACTOR * base_substeps).saturating_mul(work::of_substep(island));
                let affordable = least_work <= cap.saturating_mul(1 + u32::from(priority));
                let urgent = strain >= SEVERE || substepped || priority > 0;
                if affordable && (urgent || !passes_unseen(scene, island)) {
                    let bounced = batch.bounced;
                    self.candidates.push(Candidate {
                        island: slot,
                        error,
                        strain,
                        priority,
                        bounced,
                        substepped,
                    });
                }
            }
        }
        self.candidates.sort_unstable_by(|a, b| {
            let need = b.priority.cmp(&a.priority).then(b.strain.total_cmp(&a.strain));
            need.then(a.island.index().cmp(&b.island.index()))
        });
    }

    fn newton(
        &mut self,
        scene: &Scene,
        candidate: Candidate,
        base: u32,
        left: u32,
        spent: &mut u32,
    ) -> Option<Order> {
        let island = &scene.graph.islands[candidate.island];
        // Contacts move in straight lines between bounces, so one solve does for the whole step. A
        // lone body is so cheap that it keeps the finer path of the substeps.
        let substeps = if island.has_joints() || candidate.bounced || island.bodies.len() == 1 {
            base
        } else {
            1
        };
        let iterations = substeps * NEWTON_ITERATIONS.usual;
        let rows = work::of_newton_rows(island);
        let limit = (left / iterations).checked_sub(rows)?;

        let Some(factor) = self.patterns.fit(scene.graph, candidate.island, limit) else {
            // Finding out was not free.
            *spent = spent.saturating_add(rows);
            return None;
        };
        let (iteration_work, method) = (rows + factor, Method::Newton);
        let work = iteration_work * iterations;
        Some(Order { candidate, method, substeps, work, iteration_work, grant: work })
    }
}

/// Whether a mild error in this island is only a moment of a tumble.
fn passes_unseen(scene: &Scene, island: &Island) -> bool {
    let (mut in_motion, mut lightest, mut heaviest) = (false, f32::INFINITY, 0.0f32);
    for body in island.bodies.iter().map(|&body| &scene.bodies[body]) {
        in_motion |= body.velocity.linear.length() * scene.dt > IN_MOTION * body.size;
        (lightest, heaviest) = (lightest.min(body.inertia.mass), heaviest.max(body.inertia.mass));
    }
    in_motion && heaviest < LOPSIDED * lightest && !island.has_joints()
}

/// The sweep's error falls with the square of the substep. An island starts on more substeps when they
/// would end its trouble, and keeps at least twice as many for as long as it is a candidate.
fn more_substeps(scene: &Scene, candidate: Candidate, base: u32, left: u32) -> Option<Order> {
    let each = work::of_substep(&scene.graph.islands[candidate.island]).max(1);
    let substeps_for = |error: f32| {
        let needed = (base as f32 * (candidate.strain / error).sqrt()).ceil() as u32;
        needed.clamp(2 * base, MAX_SUBSTEP_FACTOR * base)
    };
    let least = match candidate.substepped {
        true => 2 * base,
        false if candidate.strain >= SEVERE => substeps_for(SEVERE),
        false => return None,
    };
    let substeps = substeps_for(0.5 * SEVERE).min(left / each);
    let (method, work) = (Method::Substeps, substeps * each);
    (substeps >= least).then_some(Order {
        candidate,
        method,
        substeps,
        work,
        iteration_work: 0,
        grant: work,
    })
}
