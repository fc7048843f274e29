//! The parameters that all constraints share in a substep: its length, the softness of each kind of
//! row, and the limits on position correction.
//!
//! A *size* is the width of the thinner shape involved. A *remembered load* is the force that a
//! constraint carries with no position error. The *global solver* is the one that refinement uses.
//! *The papers* are those of Anitescu and Tasora. *Geometric stiffness* is the stiffness with which
//! a loaded joint pulls its bodies into line.

use std::f32::consts::TAU;

use glam::Vec3A;

use super::input::SolverInput;
use crate::tuning::{
    GLOBAL_BAUMGARTE, JOINT_CLOSING_SPEED_FACTOR, LIMIT_BAUMGARTE, LIMIT_SLOP, MAX_SHALLOW_ERROR,
    MAX_SPRING_RATE, POINT_BAUMGARTE, POSITION_TOLERANCE,
};
use crate::{Settings, Spring};

/// The factor on the frequency of a contact's spring where one body cannot move.
const STATIC_FREQUENCY_FACTOR: f32 = 2.0;

/// The coefficients of a soft constraint, as in Box2D. A row's update is
///
/// ```text
/// γ ← Π(γ̄ + s·(γ − γ̄ − m(u + β·error)))
/// ```
///
/// for the impulse γ, its projection Π on the allowed set, the row's velocity u, the mass scale s,
/// the bias rate β, the effective mass m and the remembered impulse γ̄. With s < 1 this is implicit
/// Euler on a damped spring that carries γ̄ at zero error. With s = 1 the row is rigid.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Softness {
    /// β, in 1/s.
    pub bias_rate: f32,
    /// s, from zero to one.
    pub mass_scale: f32,
    /// 1/ω², in s², for the spring's angular frequency ω: the error at rest, in metres, for each
    /// m/s² of load beyond the remembered one.
    pub unit_mass_compliance: f32,
}

impl Softness {
    /// The softness of a spring of angular frequency ω and damping ratio ζ, in a substep of `h`
    /// seconds:
    ///
    /// ```text
    /// β = ω/(2ζ + hω),    s = a/(1 + a),    a = hω(2ζ + hω)
    /// ```
    pub fn from_spring(spring: Spring, h: f32) -> Self {
        let omega = TAU * spring.frequency;
        let damping = 2.0 * spring.damping_ratio + h * omega;
        let stiffness = h * omega * damping;
        Self {
            bias_rate: omega / damping,
            mass_scale: stiffness / (1.0 + stiffness),
            unit_mass_compliance: (omega * omega).recip(),
        }
    }

    /// A rigid row that removes the share `recovery` of its error in a substep of `h` seconds
    /// (Baumgarte stabilisation).
    pub fn rigid(recovery: f32, h: f32) -> Self {
        Self { bias_rate: recovery / h, mass_scale: 1.0, unit_mass_compliance: 0.0 }
    }
}

/// How a solver treats the geometric stiffness of joints under tension, which may be too high for a
/// substep to integrate explicitly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum GeometricStiffnessMode {
    /// A body that its taut joints would set oscillating is given more rotational inertia.
    #[default]
    AddInertia,
    /// The problem gains damper rows for each taut arm, which take the stiffness implicitly.
    AddDampers,
    /// Nothing is done, as in the papers.
    #[cfg(feature = "papers")]
    Ignore,
}

/// The parameters of Algorithm 1 of Anitescu and Tasora, `γ ← λΠ(γ − ωηu) + (1 − λ)γ`, in which η
/// is a row's step size.
#[derive(Clone, Copy, Debug, Default)]
#[cfg(feature = "papers")]
pub(crate) struct Relaxation {
    /// ω, the over-relaxation factor.
    pub omega: f32,
    /// λ, the share of each projected change that is applied.
    pub lambda: f32,
    /// Whether the iteration starts from the last step's impulses instead of zero.
    pub warm_start: bool,
}

/// The parameters of every substep of one step.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Substep {
    /// The number of substeps in the step.
    pub count: u32,
    /// The PGS iterations in a substep that push errors out. As many more then *relax* the
    /// velocities, which takes that push out of them again.
    pub iterations: u32,
    /// The length of a substep, in seconds.
    pub h: f32,
    /// 1/h, in 1/s.
    pub inverse_h: f32,
    /// The acceleration of gravity, in m/s².
    pub gravity: Vec3A,
    /// The highest speed at which an overlap is pushed out, in m/s.
    pub max_push_speed: f32,
    /// The softness of a contact of one or two points that remembers no load.
    pub point_softness: Softness,
    /// The softness of the other contacts between two bodies that can move: faces, and points that
    /// remember a load.
    pub face_softness: Softness,
    /// The stiffer softness that replaces `face_softness` where one body cannot move.
    pub static_face_softness: Softness,
    /// The softness of a joint's equality rows.
    pub joint_softness: Softness,
    /// The bias rate of a joint limit that is exceeded, in 1/s.
    pub limit_bias_rate: f32,
    /// A joint limit within this share of a size counts as reached. Zero also turns off the
    /// allowance for the rounding of a limit's gap.
    pub limit_slop: f32,
    /// The global solver corrects overlaps of up to this share of a size by least squares after its
    /// solve, and pushes out only the rest.
    pub max_shallow_error: f32,
    /// The highest speed at which a joint's error is corrected, in m/s or rad/s.
    pub max_joint_push_speed: f32,
    /// A joint row's curvature (the second time derivative of its error without any force) times
    /// this, in seconds, is added to its bias. With h/2 a swinging body follows the chord of its
    /// arc. Zero turns off all allowance for curved paths, and the body follows the tangent.
    pub curvature_factor: f32,
    /// How the geometric stiffness of taut joints is treated.
    pub geometric_stiffness: GeometricStiffnessMode,
    /// The parameters of the papers' iteration, which no other method reads.
    #[cfg(feature = "papers")]
    pub relaxation: Relaxation,
    /// Whether rows are springs about their remembered loads. The global solver and the papers'
    /// methods take rows as rigid.
    pub compliant: bool,
    /// Whether contacts are stored with the loads that they remembered before the step, because the
    /// solve has found no lasting loads.
    pub restores_loads: bool,
    /// Whether a warm start is scaled down when it adds any energy at all, and not only when it
    /// adds much.
    pub strict_warm_start: bool,
    /// Whether iterations report their residual.
    pub measures_residual: bool,
}

impl Substep {
    /// Divides `dt` seconds into `count` substeps. With more substeps than the settings ask for,
    /// the springs stiffen in proportion.
    pub fn new(settings: &Settings, dt: f32, count: u32) -> Self {
        let h = dt / count as f32;
        let boost = (count as f32 / settings.substeps as f32).max(1.0);
        let softness = |spring: Spring, factor: f32| {
            let frequency = (spring.frequency * factor * boost).min(MAX_SPRING_RATE / h);
            Softness::from_spring(Spring { frequency, ..spring }, h)
        };
        Self {
            count,
            iterations: settings.iterations,
            h,
            inverse_h: h.recip(),
            gravity: settings.gravity.into(),
            max_push_speed: settings.max_push_speed,
            point_softness: Softness::rigid(POINT_BAUMGARTE / boost, h),
            face_softness: softness(settings.contact_spring, 1.0),
            static_face_softness: softness(settings.contact_spring, STATIC_FREQUENCY_FACTOR),
            joint_softness: softness(settings.joint_spring, 1.0),
            limit_bias_rate: LIMIT_BAUMGARTE / h,
            limit_slop: LIMIT_SLOP,
            max_shallow_error: MAX_SHALLOW_ERROR,
            max_joint_push_speed: JOINT_CLOSING_SPEED_FACTOR * settings.max_push_speed,
            curvature_factor: 0.5 * h,
            geometric_stiffness: GeometricStiffnessMode::AddInertia,
            #[cfg(feature = "papers")]
            relaxation: Relaxation::default(),
            compliant: true,
            restores_loads: false,
            strict_warm_start: false,
            measures_residual: settings.measure_accuracy,
        }
    }

    /// The `count` substeps of a step, or of one interval of a subdivided step. The shorter an
    /// interval is, the more slowly it corrects errors, or the correction alone would take bodies
    /// off their paths.
    ///
    /// An interval's springs keep the mass scale and the bias rate of the whole step, and so
    /// stiffen. If they kept their frequency, a load would press bodies into them just as fast
    /// however short the intervals were.
    pub fn for_input(input: &SolverInput, count: u32) -> Self {
        let share = 1.0 / (1 << input.halvings) as f32;
        let mut substep = Self::new(input.settings, input.dt, count);
        let whole = Self::new(input.settings, input.dt / share, count);
        [substep.face_softness, substep.static_face_softness, substep.joint_softness] =
            [whole.face_softness, whole.static_face_softness, whole.joint_softness]
                .map(|it| Softness { unit_mass_compliance: it.unit_mass_compliance * share, ..it });
        substep.point_softness.bias_rate *= share;
        substep.max_push_speed *= share;
        substep.max_joint_push_speed *= share;
        substep
    }

    /// This step in `count` substeps with rigid rows, for the global solver. The springs'
    /// `unit_mass_compliance` is kept, to predict how far the base step would deflect.
    pub fn for_global(self, count: u32) -> Self {
        let h = self.dt() / count as f32;
        let lock = Softness {
            unit_mass_compliance: self.joint_softness.unit_mass_compliance,
            ..Softness::rigid(GLOBAL_BAUMGARTE, h)
        };
        Self {
            count,
            h,
            inverse_h: h.recip(),
            joint_softness: lock,
            limit_bias_rate: lock.bias_rate,
            max_joint_push_speed: self.max_push_speed / JOINT_CLOSING_SPEED_FACTOR,
            curvature_factor: 0.5 * h,
            limit_slop: POSITION_TOLERANCE,
            geometric_stiffness: GeometricStiffnessMode::AddDampers,
            restores_loads: true,
            compliant: false,
            ..self
        }
    }

    /// This step with joints that move along their tangents, as under implicit Euler. Tangents lose
    /// energy, whereas a chord through a singular pose, such as that of a taut bridge, can add any
    /// amount.
    pub fn dissipative(self) -> Self {
        Self { curvature_factor: 0.0, ..self }
    }

    /// This step with rigid rows that correct no position error, and so can only take energy away.
    pub fn passive(self) -> Self {
        let rigid = Softness::rigid(0.0, self.h);
        Self {
            max_push_speed: 0.0,
            point_softness: rigid,
            face_softness: rigid,
            static_face_softness: rigid,
            joint_softness: rigid,
            limit_bias_rate: 0.0,
            max_joint_push_speed: 0.0,
            compliant: false,
            strict_warm_start: true,
            ..self
        }
    }

    /// The step of the papers: one substep of `dt` seconds, which removes every position error.
    #[cfg(feature = "papers")]
    pub fn for_paper(settings: &Settings, dt: f32, paper: &crate::Paper) -> Self {
        let (iteration, joint_softness) = (paper.iteration, Softness::rigid(1.0, dt));
        let cap = paper.max_recovery_speed.unwrap_or(f32::INFINITY);
        Self {
            max_push_speed: cap,
            joint_softness,
            limit_bias_rate: joint_softness.bias_rate,
            max_joint_push_speed: cap,
            curvature_factor: 0.0,
            limit_slop: 0.0,
            geometric_stiffness: GeometricStiffnessMode::Ignore,
            compliant: false,
            relaxation: Relaxation {
                omega: iteration.omega as f32,
                lambda: iteration.lambda as f32,
                warm_start: paper.warm_start,
            },
            measures_residual: settings.measure_accuracy || iteration.tolerance > 0.0,
            ..Self::new(settings, dt, 1)
        }
    }

    /// The number of PGS iterations in the whole step.
    pub fn total_iterations(&self) -> u32 {
        2 * self.count * self.iterations
    }

    /// The length of the whole step, in seconds.
    pub fn dt(&self) -> f32 {
        self.h * self.count as f32
    }
}
