//! The statistics of a step: its times, counts and errors.
//!
//! Every island gets the *base step*, a fixed count of substeps and iterations. *Refinement* solves
//! an island again more accurately. A body's *size* is its width.

use std::time::Duration;

use crate::{BodyId, Method, SimdLevel};

/// The figures of the last step.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct StepStats {
    /// How long each stage took.
    pub times: StageTimes,
    /// All bodies, of any kind.
    pub bodies: usize,
    /// The bodies that the step moved.
    pub awake_bodies: usize,
    /// All joints.
    pub joints: usize,
    /// Pairs of convex parts that are near each other, asleep or awake.
    pub potential_contacts: usize,
    /// The awake pairs with contact points, which the solver was given.
    pub active_contacts: usize,
    /// Groups of bodies that touch or are joined.
    pub islands: usize,
    /// The islands that were solved.
    pub awake_islands: usize,
    /// The substeps that every island got.
    pub substeps: u32,
    /// The Gauss-Seidel iterations that every island got, or the most that any took to reach a
    /// `Paper`'s tolerance.
    pub sweeps: u32,
    /// The intervals, or parts of the step, that islands took on their own with new contacts,
    /// because a blow had made the old contacts wrong. Each island's are counted.
    pub parts: usize,
    /// The bodies that were clamped to their time of impact, as the last resort against tunnelling.
    pub clamped_bodies: usize,
    /// The substeps that a real-time budget took away.
    pub cut_substeps: u32,
    /// The optional refinement that a budget refused and the settings would have allowed, in units
    /// of one contact point through one substep.
    pub cut_refinement: u32,
    /// The islands that were solved again, in order of need.
    pub refined: Vec<Refinement>,
    /// The island that was left with the largest error, if any has one.
    pub worst_island: Option<IslandError>,
    /// The most threads that a stage may use.
    pub threads: usize,
    /// How long the helper threads worked, in all. Beside the step's own time, it shows how much of
    /// the work was shared.
    pub helper_time: Duration,
    /// The instructions that the solver ran on.
    pub simd_level: SimdLevel,
    /// The errors of contacts and joints, if
    /// [`Settings::measure_accuracy`](crate::Settings::measure_accuracy) is set.
    pub accuracy: Option<Accuracy>,
}

impl StepStats {
    /// Adds the figures of one interval of a subdivided step, which this many islands have taken.
    pub(crate) fn add_interval(&mut self, interval: &Self, islands: usize) {
        self.parts += islands;
        self.refined.extend_from_slice(&interval.refined);
        let error = |island: Option<IslandError>| island.map_or(0.0, |island| island.error);
        if error(interval.worst_island) > error(self.worst_island) {
            self.worst_island = interval.worst_island;
        }
    }
}

/// The deepest overlap or widest joint gap that a step left in an island.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct IslandError {
    /// One of the island's bodies.
    pub body: BodyId,
    /// How many bodies the island has.
    pub bodies: usize,
    /// The overlap or gap, as a share of a body's size.
    pub error: f32,
}

/// The time in each stage of a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StageTimes {
    /// Taking in edits, and finding pairs.
    pub broad_phase: Duration,
    /// Finding contact points.
    pub narrow_phase: Duration,
    /// Updating islands and the constraint graph's colours, and finding the effects of fields.
    pub islands: Duration,
    /// Building the problem.
    pub assemble: Duration,
    /// The base step, which every island gets.
    pub solve: Duration,
    /// Solving islands again, to find their loads or to follow their motion, and step subdivision.
    pub refine: Duration,
    /// Storing the result, bounds, continuous collision detection, events and sleep.
    pub finish: Duration,
}

impl StageTimes {
    /// Each stage with its name, in order.
    pub fn named(&self) -> impl Iterator<Item = (&'static str, Duration)> + use<> {
        [
            ("broad_phase", self.broad_phase),
            ("narrow_phase", self.narrow_phase),
            ("islands", self.islands),
            ("assemble", self.assemble),
            ("solve", self.solve),
            ("refine", self.refine),
            ("finish", self.finish),
        ]
        .into_iter()
    }

    /// The time of the whole step.
    pub fn total(&self) -> Duration {
        self.named().map(|(_, time)| time).sum()
    }
}

/// How well the awake contacts and joints were met.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Accuracy {
    /// For each iteration, the greatest speed that it removed from any row, in m/s. Empty under
    /// `Arithmetic::Reference`.
    pub residuals: Vec<f32>,
    /// The solver that `residuals` are from.
    pub method: Method,
    /// The deepest overlap of a contact, in metres.
    pub deepest_overlap: f32,
    /// The fastest that a closed contact still approaches, in m/s.
    pub velocity_violation: f32,
    /// The widest gap of a joint, in metres.
    pub joint_gap: f32,
    /// The furthest that a joint is turned from what it allows, in radians.
    pub joint_angle: f32,
}

/// One island that was solved again. Errors are overlaps and joint gaps, as shares of a body's
/// size.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Refinement {
    /// One of the island's bodies.
    pub body: BodyId,
    /// How many bodies the island has.
    pub bodies: usize,
    /// The method that was tried.
    pub method: Method,
    /// Whether the island would have sagged or collapsed without this refinement, so that no budget
    /// could refuse it.
    pub essential: bool,
    /// Whether the result replaced that of the base step.
    pub kept: bool,
    /// The substeps that the refinement took.
    pub substeps: u32,
    /// The matrices that Newton's method factored.
    pub factorisations: u32,
    /// The worst error that the base step left.
    pub error_before: f32,
    /// The worst error that refinement left.
    pub error_after: f32,
    /// The counted work, as in [`Settings::refinement_work`](crate::Settings::refinement_work).
    pub work: u32,
    /// The time that the refinement took.
    pub time: Duration,
}
