//! The settings that hold for a whole world, with their defaults and the checks of their ranges.

#[cfg(feature = "papers")]
mod paper;

#[cfg(feature = "papers")]
pub use cairn_ccp as ccp;
use glam::Vec3;
#[cfg(feature = "papers")]
pub use paper::{Arithmetic, Paper};

use crate::SimdLevel;
use crate::error::{Error, check_cap, check_range, check_vector};
use crate::limits::MAX_SPEED;

/// A damped spring, given so that it behaves alike at any mass.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spring {
    /// The undamped frequency, in hertz.
    pub frequency: f32,
    /// The damping ratio. At one, the spring returns as fast as it can without overshoot.
    pub damping_ratio: f32,
}

impl Spring {
    /// A spring from its frequency in hertz and its damping ratio.
    pub const fn new(frequency: f32, damping_ratio: f32) -> Self {
        Self { frequency, damping_ratio }
    }

    /// Refuses a spring that is out of range. The error calls its two fields by the given names.
    pub(crate) fn check(self, [frequency, ratio]: [&'static str; 2]) -> Result<(), Error> {
        check_range(frequency, self.frequency, 1e-3..=1e6)?;
        check_range(ratio, self.damping_ratio, 0.0..=1e6)
    }
}

/// What a [`World`](crate::World) applies to all its bodies.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// The acceleration of gravity, in m/s².
    pub gravity: Vec3,
    /// The number of substeps into which the solver divides a step, from 1 to 256.
    pub substeps: u32,
    /// The pairs of Gauss-Seidel iterations in a substep, from 1 to 256. One of a pair pushes
    /// errors out, and the other takes that push out of the velocities. More substeps usually gain
    /// more accuracy than more iterations.
    pub iterations: u32,
    /// The spring by which a contact deflects under load beyond its remembered load, which is the
    /// force that it carries with no overlap. Points and edges that remember no load are rigid.
    pub contact_spring: Spring,
    /// The spring by which a joint that closes a loop deflects under load beyond its remembered
    /// load, which is the force that it carries with no gap. Other joints are rigid.
    pub joint_spring: Spring,
    /// The highest speed at which overlapping shapes are pushed apart, in m/s.
    pub max_push_speed: f32,
    /// The cap on a step's refinement, which solves islands again more accurately. One unit is one
    /// contact point through one substep. Essential refinement, without which an island would sag
    /// or collapse, counts first and may exceed the cap. Zero turns all refinement off.
    pub refinement_work: u32,
    /// How long an island must be still before it sleeps, in seconds. Infinite for never.
    pub time_to_sleep: f32,
    /// The highest SIMD level to use.
    pub max_simd_level: SimdLevel,
    /// Whether to measure [`Accuracy`](crate::Accuracy), which costs about a tenth of a step.
    pub measure_accuracy: bool,
    /// Steps as in the papers of Anitescu and Tasora, in place of the substeps, springs and
    /// refinement that are set here. It needs the feature `papers`.
    #[cfg(feature = "papers")]
    pub paper: Option<Paper>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            gravity: Vec3::NEG_Y * 9.81,
            substeps: 4,
            iterations: 1,
            contact_spring: Spring::new(36.0, 7.0),
            joint_spring: Spring::new(60.0, 2.0),
            max_push_speed: 3.0,
            refinement_work: 200_000,
            time_to_sleep: 0.5,
            max_simd_level: SimdLevel::default(),
            measure_accuracy: false,
            #[cfg(feature = "papers")]
            paper: None,
        }
    }
}

impl Settings {
    /// The gap in metres within which shapes get contact points, besides the engine's own margin.
    pub(crate) fn envelope(&self) -> f32 {
        #[cfg(feature = "papers")]
        if let Some(paper) = self.paper {
            return paper.envelope;
        }
        0.0
    }

    /// Whether the world steps as in the papers of Anitescu and Tasora.
    pub(crate) fn is_paper_mode(&self) -> bool {
        #[cfg(feature = "papers")]
        if self.paper.is_some() {
            return true;
        }
        false
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        check_vector("gravity", self.gravity, MAX_SPEED)?;
        check_range("substeps", self.substeps, 1..=256)?;
        check_range("iterations", self.iterations, 1..=256)?;
        self.contact_spring.check(["contact_spring.frequency", "contact_spring.damping_ratio"])?;
        self.joint_spring.check(["joint_spring.frequency", "joint_spring.damping_ratio"])?;
        check_cap("max_push_speed", self.max_push_speed)?;
        #[cfg(feature = "papers")]
        self.paper.as_ref().map_or(Ok(()), Paper::check)?;
        check_cap("time_to_sleep", self.time_to_sleep)
    }
}
