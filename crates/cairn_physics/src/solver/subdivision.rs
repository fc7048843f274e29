//! Step subdivision: decides which islands must take a step in two halves, each with contacts of
//! its own. Halves may be halved again, and the parts are called *intervals*. This file only
//! decides, after a solve and for CCD, and writes nothing. `pipeline::subdivision` takes the
//! intervals.
//!
//! Contacts are found along the paths that bodies are on when a step begins, and are planes for the
//! whole step. An impact that sends a body far off its path, or deep into another, makes those
//! planes wrong.
//!
//! A *size* is the width of the thinner shape involved. An *error* is an overlap or a joint gap,
//! and a *batch* is a group of islands that are solved together. *Work* is counted computation, in
//! contact points taken through a substep of PGS. The *cap on refinement* is the most work that the
//! settings allow in a step for solving islands again.

use glam::Vec3A;

use super::batch::Batch;
use super::model::SolverInput;
use super::work;
use crate::Settings;
use crate::graph::Island;

/// A step is subdivided if a body ends this many sizes off its path.
const MAX_DEVIATION: f32 = 1.0;

/// The step of an island without joints is subdivided if an overlap grows to this many sizes.
const MAX_ERROR: f32 = 0.25;

/// The step of an island with joints is subdivided if an error grows to this many sizes.
const MAX_JOINTED_ERROR: f32 = 0.5;

/// A step is not to blame for a deviation or an error unless a body has gone this many sizes in it.
pub(super) const MIN_TRAVEL: f32 = 0.25;

/// The most times that a step is halved.
const MAX_HALVINGS: u32 = 7;

/// The most work that a step's intervals may take, in multiples of the cap on refinement.
const MAX_WORK: f32 = 0.5;

/// The most times that a step is halved where a body would tunnel. Only the intervals around the
/// time of impact are so short.
const MAX_CCD_HALVINGS: u32 = 14;

/// The most work that a step's intervals may take where a body would tunnel, in multiples of the
/// cap on refinement.
const MAX_CCD_WORK: f32 = 2.0;

/// Whether an island's step, which has been halved this many times, may be halved once more.
pub(crate) fn may_halve(island: &Island, halvings: u32, settings: &Settings) -> bool {
    let cost = (2 << halvings) as f32 * work::of_base_step(island) as f32;
    halvings < MAX_HALVINGS && cost <= MAX_WORK * settings.refinement_work as f32
}

/// Whether a step may be halved beyond [`may_halve`], because a body would tunnel. The island has
/// tried this many `intervals` so far.
pub(crate) fn may_halve_for_ccd(
    island: &Island,
    halvings: u32,
    intervals: u32,
    settings: &Settings,
) -> bool {
    let cost = (intervals + 2) as f32 * (work::of_base_step(island) + work::OF_INTERVAL) as f32;
    halvings < MAX_CCD_HALVINGS && cost <= MAX_CCD_WORK * settings.refinement_work as f32
}

impl Batch {
    /// Whether the island with this index must take its step again in halves, once it has taken the
    /// whole step.
    pub fn must_subdivide(&self, input: &SolverInput, index: usize) -> bool {
        let island = &input.graph.islands[self.islands[index]];
        if !input.touches(island) || !may_halve(island, input.halvings, input.settings) {
            return false;
        }
        let state = &self.bodies.state;
        // How many sizes a body has ended off the path of its starting velocity, by moving or by
        // turning. The distance that gravity and applied forces explain does not count.
        let deviation = |body_index: usize| {
            let (body, motion) = (&state.entries[body_index], state.displacements[body_index]);
            let fall = body.applied_velocity_change(self.substep.count).linear.length() * input.dt;
            let offset =
                offset_from_path(motion.linear, body.step_start_velocity.linear * input.dt)
                    .length()
                    - fall;
            let turn =
                offset_from_path(motion.angular, body.step_start_velocity.angular * input.dt);
            (offset + input.bodies[self.layout.bodies()[body_index]].travel_of_ends(turn))
                / (2.0 * body.radius)
        };
        input.has_deepened_overlap(
            island,
            self.errors[index].get(),
            if island.has_joints() { MAX_JOINTED_ERROR } else { MAX_ERROR },
        ) || self.layout.body_range(index).any(|body_index| deviation(body_index) > MAX_DEVIATION)
    }
}

/// The vector to `end` from the nearest point of the segment from the origin to `path`. A body that
/// stops short has not left its path.
fn offset_from_path(end: Vec3A, path: Vec3A) -> Vec3A {
    let along = end.dot(path) / path.length_squared();
    end - path * if along > 0.0 { along.min(1.0) } else { 0.0 }
}
