//! Decides whether the base step has followed an island's motion, and how many more substeps that
//! would take. It reads a solved batch (a group of islands) and writes nothing. The schedule then
//! has the step taken again.
//!
//! Joints are linear within a substep, so their error grows with the square of the angle by which
//! the motion turns in one. More substeps are taken where that angle and the error are both large.
//! The *error* is the widest joint gap, as a share of the bodies' width.
//!
//! The *base step* is the fixed count of PGS iterations that every awake island takes. *Work* is
//! counted computation, in contact points taken through a substep of PGS. The *cap on refinement*
//! is the most work that the settings allow in a step for solving islands again.

use super::batch::Batch;
use super::model::SolverInput;
use super::passivity::EnergyCheck;
use super::work;
use crate::graph::Island;
use crate::tuning::{LARGE_ERROR, POSITION_TOLERANCE};

/// The largest turn in a substep, in radians, that is followed closely enough.
const MAX_TURN: f32 = 0.035;

/// The share of its kinetic energy that a mechanism may gain or lose in a second.
const MAX_ENERGY_DRIFT: f32 = 0.01;

/// The most by which the substeps are multiplied.
const MAX_SUBSTEP_FACTOR: u32 = 32;

/// The most work that finer substeps may take, in multiples of the cap on refinement. A jointed
/// pile gets the cap divided by this.
const MAX_WORK: u32 = 2;

/// A jointed pile has more than this many contacts.
const MIN_PILE_CONTACTS: usize = 64;

/// A jointed pile has fewer than about this many joints for each contact.
const MAX_PILE_JOINTS_PER_CONTACT: usize = 4;

/// Whether an island is a pile of jointed things, such as ragdolls, rather than a mechanism.
pub(super) fn is_jointed_pile(island: &Island) -> bool {
    island.contact_count()
        > MIN_PILE_CONTACTS.max(island.joint_count() / MAX_PILE_JOINTS_PER_CONTACT)
}

/// What an island's motion demands of its step.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SubstepDemand {
    /// Whether the island has gained energy that nothing gave it.
    pub has_gained_energy: bool,
    /// The factor on the base step's count of substeps that the island needs. One means no more.
    pub factor: u32,
    /// The factor that the spin of the bodies alone calls for. Newton's method, whose joints do not
    /// stretch, uses this one.
    pub factor_for_spin: u32,
}

impl SubstepDemand {
    /// Measures the island with this index in a batch that has taken its step. The island `moves`
    /// if any body began the step in motion, and `has_soft_joints` if most of the constraints that
    /// PGS solves in it are joints.
    pub fn measure(
        input: &SolverInput,
        batch: &Batch,
        index: usize,
        energy: EnergyCheck,
        moves: bool,
        has_soft_joints: bool,
    ) -> Self {
        let (island, EnergyCheck { balance, has_gained_energy, .. }) =
            (&input.graph.islands[batch.islands[index]], energy);
        if !island.has_joints() {
            return Self { has_gained_energy, factor: 1, factor_for_spin: 1 };
        }
        let (error, touches) = (island.new_error(batch.joint_errors[index]), input.touches(island));
        // `energy_drift` is the constraints' mechanical work over what is tolerated. It is ignored
        // where there are contacts, which may rightly take energy. An impact also bends paths, so
        // with contacts a bend needs a larger error to count.
        let energy_drift = if touches {
            0.0
        } else {
            balance.work.abs() / (MAX_ENERGY_DRIFT * input.dt * balance.kinetic)
        };
        // The factor that would bring the error and the energy drift within their tolerances.
        let excess = |tolerance: f32| (error / tolerance).max(energy_drift).sqrt();
        let spin = (balance.rotation_angle / MAX_TURN).min(excess(POSITION_TOLERANCE));
        let path_turn = (balance.path_bend_angle / MAX_TURN).min(excess(if touches {
            LARGE_ERROR
        } else {
            POSITION_TOLERANCE
        }));
        // Stretched joints ask for substeps too, since finer substeps stiffen the springs of PGS.
        // Over several steps the factor settles where the stretch that is left asks for just that
        // factor.
        let stretch = match (moves, has_soft_joints) {
            (false, _) => 0.0,
            (true, true) => error / LARGE_ERROR,
            // The light tip of a whip has too little energy to show in the angles above.
            (true, false) => (0.5 * error / LARGE_ERROR).sqrt(),
        };
        let cap = input.refinement_cap();
        let max_work =
            if is_jointed_pile(island) { cap / MAX_WORK } else { cap.saturating_mul(MAX_WORK) };
        let affordable = max_work / work::of_base_step(island);
        let round_factor =
            |factor: f32| (factor.round() as u32).min(MAX_SUBSTEP_FACTOR).min(affordable).max(1);
        Self {
            has_gained_energy,
            factor: round_factor(spin.max(path_turn).max(stretch)),
            factor_for_spin: round_factor(spin),
        }
    }

    /// Whether the base step will do.
    pub fn is_met_by_base_step(&self) -> bool {
        self.factor == 1 && !self.has_gained_energy
    }
}
