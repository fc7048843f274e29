//! Which islands must take a step in two halves, each with contacts of its own.
//!
//! Contacts are found along the paths that bodies are on when a step begins, and are planes for all of it. A blow
//! that sends a body far off its path, or deep into another, makes them wrong.

use glam::Vec3A;

use super::batch::Batch;
use super::model::SolverInput;
use super::work;
use crate::Settings;
use crate::graph::Island;

/// An island is divided if a body ends this many sizes off its path, or an error grows to this many sizes.
const MAX_DETOUR: f32 = 1.0;
const MAX_ERROR: f32 = 0.25;
const MAX_JOINTED_ERROR: f32 = 0.5;

/// Neither is the fault of the step unless a body has gone this many sizes in it.
pub(super) const MIN_TRAVEL: f32 = 0.25;

/// The most times that a step is halved, and the most that its parts may cost, in caps on a step's work.
const MAX_HALVINGS: u32 = 7;
const MAX_WORK: f32 = 0.5;

/// The same where a body would cross something. Only the parts around that moment are so short.
const MAX_FURTHER_HALVINGS: u32 = 14;
const MAX_FURTHER_WORK: f32 = 2.0;

/// Whether an island's step may be halved once more.
pub(crate) fn may_halve(island: &Island, halvings: u32, settings: &Settings) -> bool {
    let price = (2 << halvings) as f32 * work::of_base_step(island) as f32;
    halvings < MAX_HALVINGS && price <= MAX_WORK * settings.refinement_work as f32
}

/// Whether it may be halved all the same, because a body would cross something. It has tried this many `parts`.
pub(crate) fn may_halve_further(
    island: &Island,
    halvings: u32,
    parts: u32,
    settings: &Settings,
) -> bool {
    let price = (parts + 2) as f32 * (work::of_base_step(island) + work::OF_PART) as f32;
    halvings < MAX_FURTHER_HALVINGS && price <= MAX_FURTHER_WORK * settings.refinement_work as f32
}

impl Batch {
    /// For the island with this index, once its step has been taken.
    pub fn must_divide(&self, input: &SolverInput, index: usize) -> bool {
        let island = &input.graph.islands[self.islands[index]];
        if island.contact_count() == 0 || !may_halve(island, input.halvings, input.settings) {
            return false;
        }
        let state = &self.bodies.state;
        let detour = |row: usize| {
            let (body, motion) = (&state.rows[row], state.motions[row]);
            let fall = body.gained(self.substep.count).linear.length() * input.dt;
            let shift = off_path(motion.linear, body.start.linear * input.dt).length() - fall;
            let turn = off_path(motion.angular, body.start.angular * input.dt);
            (shift + input.bodies[self.layout.bodies()[row]].sweep_of(turn)) / (2.0 * body.radius)
        };
        input.has_crushed(
            island,
            self.errors[index].get(),
            if island.has_joints() { MAX_JOINTED_ERROR } else { MAX_ERROR },
        ) || self.layout.rows_of(index).any(|row| detour(row) > MAX_DETOUR)
    }
}

/// To `end` from the nearest point of a path from the origin. To stop short is no detour.
fn off_path(end: Vec3A, path: Vec3A) -> Vec3A {
    let along = end.dot(path) / path.length_squared();
    end - path * if along > 0.0 { along.min(1.0) } else { 0.0 }
}
