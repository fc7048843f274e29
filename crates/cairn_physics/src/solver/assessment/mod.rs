//! Decides whether an island needs refinement, from what its base step showed.
//!
//! An [`Assessment`] is measured for every awake island in every step, and the schedule reads it.
//! Measuring writes nothing else. The verdict depends on the island alone. Lengths are shares of a
//! body's *size*, which is its width. [`benefit`] values refinement in counted work, and
//! [`outcome`] updates the island's [`History`].
//!
//! The *base step* is the fixed count of PGS iterations that every awake island takes, and
//! *refinement* takes that step again by a costlier method. The *soft* constraints are those that
//! PGS solves, as springs; trees of joints are solved exactly instead. The *loads* are the forces
//! that refinement found in the constraints, which later base steps reuse. An island is *still* if
//! its bodies began the step at rest.

mod benefit;
mod masses;
mod outcome;
mod sums;

pub(super) use benefit::Benefit;
pub(super) use outcome::{CreditCharge, Outcome};
use sums::{BodySums, has_negligible_motion};

use super::batch::Batch;
use super::bodies::SolverBody;
use super::model::SolverInput;
use super::substep_demand::{SubstepDemand, is_jointed_pile};
use crate::Method;
use crate::graph::{History, Island};
use crate::math::max;
use crate::parallel::Team;
use crate::tuning::{CRITICAL_ERROR, LARGE_ERROR, POSITION_TOLERANCE};

/// The steps for which an island's motion is extrapolated.
const LOOKAHEAD_STEPS: f32 = 8.0;

/// The share of a still island's weight by which its forces may be off.
const MAX_IMBALANCE: f32 = 0.02;

/// An island counts as falling freely only while its error is under this share of its travel in the
/// step.
const MAX_FREE_FALL_ERROR: f32 = 0.03;

/// An island is crushed, and so is refined, if an overlap grows beyond this many sizes in an
/// interval: one of the parts into which a violent step is subdivided.
const MIN_CRUSHING_OVERLAP: f32 = 0.1;
/// An island falls freely only if its momenta change by over this share of what gravity and applied
/// forces alone would give.
const MIN_FREE_FALL_IMBALANCE: f32 = 0.5;

/// What the base step showed of one island.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Assessment {
    /// The deepest overlap or widest joint gap, in sizes.
    pub error: f32,
    /// How far the fastest body went, in sizes.
    pub max_travel: f32,
    /// How far the bodies went on average, in sizes.
    mean_travel: f32,
    /// The share of the bodies that began the step at rest.
    resting_share: f32,
    /// The share of the bodies that tumble.
    tumbling_share: f32,
    /// The size of the smallest body, in metres.
    min_size: f32,
    /// The heaviest body's mass over the geometric mean of the others.
    mass_ratio: f32,
    /// The heaviest body's mass over the sum of the others.
    heaviest_to_rest: f32,
    /// How far the island is from equilibrium: the change of its bodies' momenta, over their change
    /// in free fall.
    imbalance: f32,
    /// The most soft constraints, which PGS solves, that can lie in series and so add up their
    /// errors.
    series_length: f32,
    /// If most soft constraints are joints, how many sizes one joint would stretch under the whole
    /// island's weight. Otherwise `None`.
    joint_sag: Option<f32>,
    /// Whether the base step could not keep, even once, the loads that Newton's method left in the
    /// joints. A flat net is singular, and has huge loads that change at once.
    pub has_stale_loads: bool,
    /// Whether some bodies move, but too slightly to change the loads. The figures above leave
    /// those bodies out.
    pub has_negligible_motion: bool,
    /// Whether a few PGS iterations will not do, however small the error. Such iterations pass
    /// nothing through a gear of high ratio, and may overload one joint of several.
    needs_global_solve: bool,
    /// Whether an interval of a subdivided step is pressing the bodies into each other. PGS passes
    /// an impact through a stack only slowly, however short the intervals.
    pub is_crushed: bool,
    /// The substeps that the island's motion calls for.
    pub demand: SubstepDemand,
    /// The new value of [`History::constraint_work`]: the running sum of the mechanical work that
    /// the constraints have done, in joules.
    constraint_work: f32,
}

impl Assessment {
    /// Measures the island with this index in a batch that has taken its step.
    pub fn measure(team: Team, input: &SolverInput, batch: &Batch, index: usize) -> Self {
        let island = &input.graph.islands[batch.islands[index]];
        let mut sums = BodySums::of_island(team, batch, index, input.dt, false);
        let has_negligible_motion =
            (1..sums.count).contains(&sums.resting) && has_negligible_motion(team, batch, index);
        if has_negligible_motion {
            sums = BodySums::of_island(team, batch, index, input.dt, true);
        }
        let BodySums { count, ref masses, weight, .. } = sums;
        let (error, direct) = (batch.errors[index].get(), batch.direct.counts(index));
        let soft_count = island.links.len() - direct.joints - direct.custom;
        let is_mostly_joints = 2 * (island.joint_count() - direct.joints) > soft_count;
        let energy = batch.check_energy(team, input, index);
        let moves = sums.resting < count;
        Self {
            error,
            demand: SubstepDemand::measure(input, batch, index, energy, moves, is_mostly_joints),
            constraint_work: energy.constraint_work,
            is_crushed: input.halvings > 0
                && !island.has_joints()
                && input.has_deepened_overlap(island, error, MIN_CRUSHING_OVERLAP),
            needs_global_solve: direct.soft_gears > 0 && sums.max_travel > 0.0,
            joint_sag: is_mostly_joints.then(|| {
                weight / (input.dt * masses.least)
                    * batch.substep.joint_softness.unit_mass_compliance
                    / sums.min_size
            }),
            has_stale_loads: is_mostly_joints
                && island.history.method == Method::Newton
                && error > LARGE_ERROR,
            mean_travel: sums.travel / count as f32,
            resting_share: sums.resting as f32 / count as f32,
            tumbling_share: sums.tumbling as f32 / count as f32,
            mass_ratio: masses.greatest / masses.typical(),
            heaviest_to_rest: masses.greatest / max(masses.sum - masses.greatest, masses.least),
            imbalance: if weight > 0.0 { sums.momentum_change / weight } else { 0.0 },
            series_length: soft_count.min(count) as f32,
            max_travel: sums.max_travel,
            min_size: sums.min_size,
            has_negligible_motion,
        }
    }

    /// Whether most of the constraints that PGS solves are joints, which it takes as springs.
    pub fn has_soft_joints(&self) -> bool {
        self.joint_sag.is_some()
    }

    /// Whether finer steps than one of this many `substeps` will follow the island's motion. They do
    /// not remove a gain of energy, they stretch soft joints, and to stop an impact they need about
    /// as many iterations as the ratio of the masses. A substep has two.
    pub fn suits_finer_steps(&self, substeps: u32) -> bool {
        !(self.demand.has_gained_energy || self.has_soft_joints())
            && self.mass_ratio <= 2.0 * substeps as f32
    }

    /// Notes that the step has loaded a joint beyond its break force or torque. That may be an
    /// error of PGS, so an island with soft constraints then needs a global solve.
    pub fn note_overload(&mut self) {
        self.needs_global_solve |= self.series_length > 0.0;
    }

    /// Whether a body is left out of the figures, as one whose motion is negligible.
    fn ignores(&self, body: &SolverBody) -> bool {
        self.has_negligible_motion && body.was_moving
    }

    /// Whether all bodies began the step at rest, but for those whose motion is negligible.
    pub fn is_still(&self) -> bool {
        self.resting_share == 1.0
    }

    /// Whether the island is a mechanism in motion, with so large an error that the base step would
    /// let something pass through. A large pile of jointed things, such as ragdolls, does not
    /// count: something in it is always crushed, and is stopped by its neighbours.
    pub fn is_failing_mechanism(&self, island: &Island) -> bool {
        island.has_joints()
            && !is_jointed_pile(island)
            && !self.is_still()
            && island.new_error(self.error) > CRITICAL_ERROR
    }

    /// Whether the island is, or may soon be, noticeably other than rigid constraints would have
    /// it.
    pub fn needs_refinement(&self, island: &Island) -> bool {
        // Stiff springs can vibrate (ring) too slightly to see, and yet report forces that are far
        // off.
        let is_resting_structure =
            self.is_still() && self.series_length > 0.0 && island.bodies.len() > 1;
        let rings = is_resting_structure && self.imbalance > MAX_IMBALANCE;
        // An island that falls without straining its constraints has only been let go, unless it
        // has carried a load. A `predicted_error` of zero means that it never has.
        let is_in_free_fall = island.history.predicted_error == 0.0
            && self.imbalance > MIN_FREE_FALL_IMBALANCE
            && self.error < POSITION_TOLERANCE.min(MAX_FREE_FALL_ERROR * self.max_travel);
        // One body passes no load on, and leaves a slight overlap behind as it moves. Loads that
        // were found at this step's contacts would only tip it at its next contacts.
        let is_lone_moving_body = island.bodies.len() == 1
            && !island.has_joints()
            && !self.is_still()
            && self.error < LARGE_ERROR.min(self.max_travel);
        let overlaps = self.series_length > 0.0 && self.error > POSITION_TOLERANCE;
        let is_at_risk = rings
            || overlaps
            || self.displacement_after(island, LOOKAHEAD_STEPS) > POSITION_TOLERANCE;
        self.needs_global_solve
            || self.is_crushed
            || (self.sags(island) || (is_at_risk && !self.has_negligible_motion))
                && !is_in_free_fall
                && !is_lone_moving_body
    }

    /// Whether a body may be visibly out of place already.
    pub fn sags(&self, island: &Island) -> bool {
        self.displacement_after(island, 1.0) > POSITION_TOLERANCE
    }

    /// How many sizes a body may be out of place after this many steps like the last. That is no
    /// further than it has moved since its loads were found (its `drift`), nor than the constraints
    /// in series deflect. Each deflects by the present error or by `predicted_error`, which is the
    /// softest row's deflection under the last loads found.
    fn displacement_after(&self, island: &Island, steps: f32) -> f32 {
        let History { predicted_error, drift, .. } = island.history;
        let (moved, deflection) =
            (drift + steps * self.max_travel, self.series_length * self.error.max(predicted_error));
        deflection.min(moved)
    }
}
