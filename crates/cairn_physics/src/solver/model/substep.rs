//! The numbers that are the same for every link in a substep.

use std::f32::consts::TAU;

use glam::Vec3A;

use super::SolverInput;
use crate::tuning::{
    CLOSED_GAP, GLOBAL_RECOVERY, JOINT_CLOSING, LIMIT_RECOVERY, MAX_SPRING_RATE, POINT_RECOVERY,
    SHALLOW, TOLERANCE,
};
use crate::{Paper, Settings, Spring};

/// How a row gives. Its update is `γ ← Π(γ̄ + s·(γ − γ̄ − m(u + bias_rate·error)))`, with the mass scale s,
/// the effective mass m and the remembered impulse γ̄. With s under one that is implicit Euler on a damped
/// spring that bears γ̄ at no error. At one the row is rigid.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Softness {
    /// In 1/s.
    pub bias_rate: f32,
    pub mass_scale: f32,
    /// 1/ω²: the error at rest, in metres, for each m/s² of load beyond the remembered one.
    pub sag: f32,
}

impl Softness {
    pub fn of(spring: Spring, h: f32) -> Self {
        let omega = TAU * spring.frequency;
        let damping = 2.0 * spring.damping_ratio + h * omega;
        let stiffness = h * omega * damping;
        Self {
            bias_rate: omega / damping,
            mass_scale: stiffness / (1.0 + stiffness),
            sag: (omega * omega).recip(),
        }
    }

    /// Rigid, shedding this share of its error in a substep.
    pub fn rigid(recovery: f32, h: f32) -> Self {
        Self { bias_rate: recovery / h, mass_scale: 1.0, sag: 0.0 }
    }
}

/// What is done about the stiffness that tension gives a joint, which a substep may not follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Tension {
    /// A body that taut joints would set ringing is given more inertia.
    #[default]
    Inertial,
    /// The problem gains a damper for each taut arm.
    Damped,
    Ignored,
}

/// The parameters of the papers' Algorithm 1.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Relaxation {
    pub omega: f32,
    pub lambda: f32,
    pub warm_start: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Substep {
    /// How many make a step.
    pub count: u32,
    pub iterations: u32,
    /// The length of one.
    pub h: f32,
    pub inverse_h: f32,
    pub gravity: Vec3A,
    pub max_push_speed: f32,
    pub point: Softness,
    pub face: Softness,
    /// For a face on a body that cannot give way.
    pub grounded_face: Softness,
    pub lock: Softness,
    pub limit_rate: f32,
    /// A limit within this share of a size is taken to be reached.
    pub closed_gap: f32,
    /// The global solver mends overlaps of up to this share of a size after its solve, and pushes out only the rest.
    pub shallow: f32,
    /// The highest speed at which a joint is closed.
    pub max_closing_speed: f32,
    /// Times a joint row's curvature, what is added to its speed so that it follows the chord.
    pub chord: f32,
    pub tension: Tension,
    pub relaxation: Relaxation,
    /// Whether rows give like springs about their remembered loads. The global solver and the papers'
    /// methods take them as rigid.
    pub compliant: bool,
    /// Whether contacts go back to the loads that they remembered, since the solve has found no lasting ones.
    pub restores_loads: bool,
    /// Whether a warm start is trimmed if it adds any energy at all.
    pub is_wary: bool,
    /// Whether iterations report their residual.
    pub measure: bool,
}

impl Substep {
    /// One of `count` parts of `dt`. With more parts than the settings ask for, springs stiffen to match.
    pub fn new(settings: &Settings, dt: f32, count: u32) -> Self {
        let h = dt / count as f32;
        let boost = (count as f32 / settings.substeps as f32).max(1.0);
        let softness = |spring: Spring, factor: f32| {
            let frequency = (spring.frequency * factor * boost).min(MAX_SPRING_RATE / h);
            Softness::of(Spring { frequency, ..spring }, h)
        };
        Self {
            count,
            iterations: settings.iterations,
            h,
            inverse_h: h.recip(),
            gravity: settings.gravity.into(),
            max_push_speed: settings.max_push_speed,
            point: Softness::rigid(POINT_RECOVERY / boost, h),
            face: softness(settings.contact_spring, 1.0),
            grounded_face: softness(settings.contact_spring, 2.0),
            lock: softness(settings.joint_spring, 1.0),
            limit_rate: LIMIT_RECOVERY / h,
            closed_gap: CLOSED_GAP,
            shallow: SHALLOW,
            max_closing_speed: JOINT_CLOSING * settings.max_push_speed,
            chord: 0.5 * h,
            tension: Tension::Inertial,
            relaxation: Relaxation::default(),
            compliant: true,
            restores_loads: false,
            is_wary: false,
            measure: settings.measure_accuracy,
        }
    }

    /// The same for a step, or for a part of one. A part mends errors the more gently the shorter it is, or
    /// that alone would take bodies off their paths.
    ///
    /// Its springs keep the mass scale and the bias rate of the whole step, and so stiffen. At their own stiffness a
    /// load would press bodies into them as fast, however short the parts.
    pub fn of(input: &SolverInput, count: u32) -> Self {
        let share = 1.0 / (1 << input.halvings) as f32;
        let mut substep = Self::new(input.settings, input.dt, count);
        let Self { face, grounded_face, lock, .. } =
            Self::new(input.settings, input.dt / share, count);
        [substep.face, substep.grounded_face, substep.lock] =
            [face, grounded_face, lock].map(|it| Softness { sag: it.sag * share, ..it });
        substep.point.bias_rate *= share;
        substep.max_push_speed *= share;
        substep.max_closing_speed *= share;
        substep
    }

    /// This step in `count` parts for the global solver.
    pub fn for_global(self, count: u32) -> Self {
        let h = self.dt() / count as f32;
        let lock = Softness { sag: self.lock.sag, ..Softness::rigid(GLOBAL_RECOVERY, h) };
        Self {
            count,
            h,
            inverse_h: h.recip(),
            lock,
            limit_rate: lock.bias_rate,
            max_closing_speed: self.max_push_speed / JOINT_CLOSING,
            chord: 0.5 * h,
            closed_gap: TOLERANCE,
            tension: Tension::Damped,
            restores_loads: true,
            compliant: false,
            ..self
        }
    }

    /// This step with joints that move along their tangents, as under implicit Euler. That loses energy, where
    /// following a chord through a singular pose, such as that of a taut bridge, can make any amount.
    pub fn dissipative(self) -> Self {
        Self { chord: 0.0, ..self }
    }

    /// This step with rigid rows that mend no error of position, and so can only take energy away.
    pub fn passive(self) -> Self {
        let rigid = Softness::rigid(0.0, self.h);
        Self {
            max_push_speed: 0.0,
            point: rigid,
            face: rigid,
            grounded_face: rigid,
            lock: rigid,
            limit_rate: 0.0,
            max_closing_speed: 0.0,
            compliant: false,
            is_wary: true,
            ..self
        }
    }

    /// All of `dt` at once, with every error removed within it.
    pub fn for_paper(settings: &Settings, dt: f32, paper: &Paper) -> Self {
        let (iteration, lock) = (paper.iteration, Softness::rigid(1.0, dt));
        let cap = paper.max_recovery_speed.unwrap_or(f32::INFINITY);
        Self {
            max_push_speed: cap,
            lock,
            limit_rate: lock.bias_rate,
            max_closing_speed: cap,
            chord: 0.0,
            closed_gap: 0.0,
            tension: Tension::Ignored,
            compliant: false,
            relaxation: Relaxation {
                omega: iteration.omega as f32,
                lambda: iteration.lambda as f32,
                warm_start: paper.warm_start,
            },
            measure: settings.measure_accuracy || iteration.tolerance > 0.0,
            ..Self::new(settings, dt, 1)
        }
    }

    /// The PGS iterations of a whole step.
    pub fn sweeps(&self) -> u32 {
        2 * self.count * self.iterations
    }

    pub fn dt(&self) -> f32 {
        self.h * self.count as f32
    }
}
