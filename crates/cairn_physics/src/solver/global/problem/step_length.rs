//! Limits the steps that correct positions to where the problem's linear rows can be trusted.
//!
//! A *step* is a change of the iterate, not of time. A *correction* removes shallow errors by least
//! squares after the solve, and a *push* removes deeper ones by a bias in the solve. Newton's
//! method scales each by the share that is returned here. Nothing is written.
//!
//! A *block* is a group of rows whose impulses share one feasible set, such as a contact's rows.
//! Its *size* is the length that its errors are measured against, which for a contact is the
//! thinner shape's width. Its `size_speed` is the speed that covers one size in a substep.

use glam::DVec3;

use super::{Iterate, Problem, is_contact};
use crate::solver::model::{self, System};
use crate::tuning::GLOBAL_BAUMGARTE;

/// A correction moves the two bodies of a block relative to each other by at most this many times
/// the island's worst error. Both lengths are in sizes.
const MAX_CORRECTION_RATIO: f64 = 10.0;

/// A push moves the two bodies of a contact relative to each other by at most this many sizes, and
/// turns them by at most this many radians.
const MAX_PUSH: f64 = 0.25;

impl Problem {
    /// The share of a position correction `step`, up to one, that can be trusted. That share leaves
    /// no overlap deeper than the worst error was. And where a structure is nearly a mechanism, as
    /// a flat net is, it does not move bodies far for the sake of a slight error.
    pub fn correction_step_length(
        &self,
        system: &System,
        iterate: &Iterate,
        step: &Iterate,
    ) -> f64 {
        let errors = self.blocks.iter().flat_map(|block| {
            system.rows[block.rows.clone()]
                .iter()
                .map(|row| error_speed(row).abs() / block.size_speed)
        });
        let (worst_error_in_sizes, mut step_length) = (errors.fold(0.0, f64::max), 1.0);
        let mut limit = |change: f64, room: f64| {
            if change * step_length > room {
                step_length = room / change;
            }
        };
        for block in &self.blocks[..system.constraint_blocks().len()] {
            let allowed = worst_error_in_sizes * block.size_speed;
            // The changes in the velocities of the block's two bodies.
            let (first, second) = block.select(&step.x);
            let relative_speed = DVec3::from_slice(first).distance(DVec3::from_slice(second));
            limit(relative_speed, MAX_CORRECTION_RATIO * allowed);
            for row in block.normal_rows() {
                let gap_speed =
                    self.row_speed(iterate, row).max(0.0) + error_speed(&system.rows[row]);
                limit(-step.speeds[row], (gap_speed + allowed).max(0.0));
            }
        }
        step_length
    }

    /// The share of a push `step`, up to one, that leaves the contacts near where they were
    /// found. Between normals that nearly oppose each other, as in a wedge, the whole push would
    /// move a body by many times its overlap.
    pub fn push_step_length(&self, system: &System, step: &Iterate) -> f64 {
        let contacts = self
            .blocks
            .iter()
            .zip(system.constraint_blocks())
            .filter(|(_, it)| is_contact(it.cone));
        let pushes = contacts.map(|(block, system_block)| {
            // The changes in the velocities of the block's two bodies.
            let (first, second) = block.select(&step.x);
            let relative_change = |at: usize| {
                DVec3::from_slice(&first[at..]).distance(DVec3::from_slice(&second[at..]))
            };
            // The linear part starts at entry 0, and the angular part at entry 3.
            relative_change(0).max(relative_change(3) * f64::from(system_block.size))
                / block.size_speed
        });
        MAX_PUSH / pushes.fold(MAX_PUSH, f64::max)
    }
}

/// The error that a row leaves to the position correction, divided by the length of the substep.
/// `row.correction` is a bias, and so holds only the Baumgarte factor's share of that speed.
fn error_speed(row: &model::Row) -> f64 {
    f64::from(row.correction / GLOBAL_BAUMGARTE)
}
