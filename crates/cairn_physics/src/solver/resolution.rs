//! Whether the base step has followed an island's motion, and how much finer a step must be to do so.
//!
//! Joints are linear within a substep, so their error grows with the square of the angle by which the motion turns
//! in one. More substeps are taken where that angle and the error are both large.

use super::batch::Batch;
use super::model::SolverInput;
use super::passivity::Account;
use super::work;
use crate::graph::Island;
use crate::tuning::{LARGE_ERROR, TOLERANCE};

/// The turn in a substep, in radians, that is followed closely enough.
const MAX_TURN: f32 = 0.035;

/// The share of its kinetic energy that a mechanism may gain or lose in a second.
const MAX_LEAK: f32 = 0.01;

/// The most by which the substeps are multiplied, and the most that this may cost, in caps on a step's work.
/// A heap gets the inverse of that.
const MAX_FACTOR: u32 = 32;
const MAX_WORK: u32 = 2;

/// A heap has this many contacts, and one for every so many joints.
const HEAP_CONTACTS: usize = 64;
const JOINTS_TO_A_CONTACT: usize = 4;

/// Whether it is a heap of jointed things, such as ragdolls, rather than a mechanism.
pub(super) fn is_heap(island: &Island) -> bool {
    island.contact_count() > HEAP_CONTACTS.max(island.joint_count() / JOINTS_TO_A_CONTACT)
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Resolution {
    /// Whether the island has gained energy that nothing gave it.
    pub has_gained: bool,
    /// How many times the substeps it needs.
    pub factor: u32,
    /// The same for its spin alone, which is all that Newton's method needs.
    pub factor_for_spin: u32,
}

impl Resolution {
    /// For the island with this index in a batch that has taken its step. It `is_soft` if most of its links are
    /// joints that PGS solves.
    pub fn measure(
        input: &SolverInput,
        batch: &Batch,
        index: usize,
        account: Account,
        moves: bool,
        is_soft: bool,
    ) -> Self {
        let (island, Account { balance, has_gained, .. }) =
            (&input.graph.islands[batch.islands[index]], account);
        if !island.has_joints() {
            return Self { has_gained, factor: 1, factor_for_spin: 1 };
        }
        let (error, touches) =
            (island.new_error(batch.joint_errors[index]), island.contact_count() > 0);
        // Where nothing touches, any change of energy may be an error. A blow bends paths by itself.
        let leak = if touches {
            0.0
        } else {
            balance.work.abs() / (MAX_LEAK * input.dt * balance.kinetic)
        };
        let excess = |tolerance: f32| (error / tolerance).max(leak).sqrt();
        let spin = (balance.turn / MAX_TURN).min(excess(TOLERANCE));
        let swerve =
            (balance.swerve / MAX_TURN).min(excess(if touches { LARGE_ERROR } else { TOLERANCE }));
        // Finer substeps stiffen the springs. This settles where they keep the stretch that asks for them.
        let stretch = match (moves, is_soft) {
            (false, _) => 0.0,
            (true, true) => error / LARGE_ERROR,
            // The light tip of a whip has too little energy to count above.
            (true, false) => (0.5 * error / LARGE_ERROR).sqrt(),
        };
        let cap = input.cap();
        let most = if is_heap(island) { cap / MAX_WORK } else { cap.saturating_mul(MAX_WORK) };
        let affordable = most / work::of_base_step(island);
        let whole = |factor: f32| (factor.round() as u32).min(MAX_FACTOR).min(affordable).max(1);
        Self {
            has_gained,
            factor: whole(spin.max(swerve).max(stretch)),
            factor_for_spin: whole(spin),
        }
    }

    /// Whether the base step will do.
    pub fn suffices(&self) -> bool {
        self.factor == 1 && !self.has_gained
    }
}
