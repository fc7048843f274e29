//! The settings of the default world, which are resources. [`sub_world`] has those of other worlds,
//! and [`apply`](mod@apply) copies both into the engines before each run of physics.

mod apply;
#[cfg(feature = "papers")]
mod recorder;
mod sub_world;

pub(crate) use apply::{DefaultMaterials, apply};
use bevy::prelude::*;
#[cfg(feature = "papers")]
pub use cairn_physics::{Arithmetic, Paper};
use cairn_physics::{Settings, SimdLevel, Spring};
#[cfg(feature = "papers")]
pub use recorder::ProblemRecorder;
pub use sub_world::{SubWorld, WorldSolverConfig};

use crate::collider::{Friction, Restitution};

/// The acceleration of gravity on every dynamic body, in m/s². The default is 9.81 along −Y.
#[derive(Resource, Clone, Copy, Debug, PartialEq, Reflect)]
#[reflect(Resource, Default)]
pub struct Gravity(pub Vec3);

impl Gravity {
    /// No gravity.
    pub const ZERO: Self = Self(Vec3::ZERO);
}

impl Default for Gravity {
    fn default() -> Self {
        Self(Settings::default().gravity)
    }
}

/// The number of substeps into which the solver divides a step, from 1 to 256. The default is 4.
#[derive(Resource, Clone, Copy, Debug, PartialEq, Eq, Reflect)]
#[reflect(Resource, Default)]
pub struct SubstepCount(pub u32);

impl Default for SubstepCount {
    fn default() -> Self {
        Self(Settings::default().substeps)
    }
}

/// How long an island must be still before it sleeps, in seconds. The default is 0.5. With an
/// infinite time, no island sleeps.
#[derive(Resource, Clone, Copy, Debug, PartialEq, Reflect)]
#[reflect(Resource, Default)]
pub struct TimeToSleep(pub f32);

impl Default for TimeToSleep {
    fn default() -> Self {
        Self(Settings::default().time_to_sleep)
    }
}

/// The friction of each collider that has no `Friction` on its own entity or on its body.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Deref, DerefMut, Reflect)]
#[reflect(Resource, Default)]
pub struct DefaultFriction(pub Friction);

/// The restitution of each collider that has no `Restitution` on its own entity or on its body.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Deref, DerefMut, Reflect)]
#[reflect(Resource, Default)]
pub struct DefaultRestitution(pub Restitution);

/// The solver's settings. The figures in the docs are for the defaults.
///
/// Each step begins with a cheap solve of every island, the *base step*. An island that the base
/// step cannot hold gets *refinement*: it is solved again by a more exact method. Its contacts and
/// joints then keep the forces that were found as *remembered loads*, which they carry without
/// giving way.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// let mut config = SolverConfig::default();
/// config.measure_accuracy = true;
/// App::new().insert_resource(config);
/// ```
#[derive(Resource, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SolverConfig {
    /// The number of pairs of Gauss-Seidel iterations in a substep, from 1 to 256. One of each pair
    /// comes before positions are integrated, and the other relaxes the velocities after that.
    /// Raising [`SubstepCount`] usually gains more than raising this.
    pub iterations: u32,
    /// The spring by which a contact gives way under force beyond its remembered load. A contact
    /// that touches at only a point or along an edge is rigid while it has no remembered load.
    pub contact_spring: Spring,
    /// The spring by which a joint that closes a loop gives way under force beyond its remembered
    /// load. Other joints are rigid.
    pub joint_spring: Spring,
    /// The highest speed at which overlapping shapes are pushed apart, in m/s.
    pub max_push_speed: f32,
    /// Whether islands that the base step cannot hold are refined. If this is false, they may sag
    /// or collapse. False is the same as a `refinement_work` of zero.
    pub refinement: bool,
    /// The cap on the work of a step's refinement, where one unit is one contact point through one
    /// substep. Essential refinement, without which an island would visibly sag or collapse, counts
    /// first and may exceed the cap. Optional refinement gets what is left.
    ///
    /// Zero turns off both kinds, and also the splitting of a step into intervals after a hard
    /// impact.
    pub refinement_work: u32,
    /// Whether to fill in the `accuracy` of [`SolverStats`](crate::SolverStats), which costs about
    /// a tenth of a step.
    pub measure_accuracy: bool,
    /// The most threads to use, from 1. With `None`, the default, physics uses the calling thread
    /// and all of Bevy's compute pool, up to the number of cores. Results do not depend on this
    /// setting.
    pub max_threads: Option<usize>,
    /// The highest SIMD level to use. Results do not depend on this setting.
    pub max_simd_level: SimdLevel,
    /// If set, physics steps as in the papers of Anitescu and Tasora, and ignores [`SubstepCount`]
    /// and the iterations, springs and refinement that are set here. Needs the feature `papers`.
    #[cfg(feature = "papers")]
    pub paper: Option<Paper>,
}

#[cfg(feature = "papers")]
impl SolverConfig {
    /// Creates settings for Anitescu and Tasora's Algorithm 1, a projected Gauss-Seidel method,
    /// with this many iterations in a step. [`Paper`] has the algorithm's parameters, and the other
    /// methods of their papers.
    ///
    /// ```
    /// # use bevy::prelude::*;
    /// # use bevy_cairn::prelude::*;
    /// App::new().insert_resource(SolverConfig::paper(40));
    ///
    /// let mut paper = Paper::new(140);
    /// (paper.iteration.omega, paper.max_recovery_speed) = (0.8, Some(1.0));
    /// App::new().insert_resource(SolverConfig::from(paper));
    /// ```
    pub fn paper(iterations: u32) -> Self {
        Paper::new(iterations).into()
    }
}

#[cfg(feature = "papers")]
impl From<Paper> for SolverConfig {
    fn from(paper: Paper) -> Self {
        Self { paper: Some(paper), ..default() }
    }
}

impl Default for SolverConfig {
    fn default() -> Self {
        let settings = Settings::default();
        Self {
            iterations: settings.iterations,
            contact_spring: settings.contact_spring,
            joint_spring: settings.joint_spring,
            max_push_speed: settings.max_push_speed,
            refinement: true,
            refinement_work: settings.refinement_work,
            measure_accuracy: settings.measure_accuracy,
            max_threads: None,
            max_simd_level: settings.max_simd_level,
            #[cfg(feature = "papers")]
            paper: settings.paper,
        }
    }
}

/// Whether the overlay needs the solver's accuracy measured. This is a resource of its own so that
/// the overlay need not change the game's [`SolverConfig`].
#[derive(Resource, Default, PartialEq)]
pub(crate) struct MeasureAccuracy(pub bool);
