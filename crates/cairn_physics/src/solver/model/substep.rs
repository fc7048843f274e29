//! The numbers that are the same for every link in a substep.

use std::f32::consts::TAU;

use glam::Vec3A;

use crate::tuning::{
    JOINT_CLOSING, LIMIT_RECOVERY, MAX_SPRING_RATE, NEWTON_RECOVERY, POINT_RECOVERY,
};
use crate::{Paper, Settings, Spring};

/// A row's update is `γ ← Π(keep·(γ − η(u + rate·error)))`. With `keep` under one that is implicit
/// Euler on a damped spring, or a diagonal term in the problem; at one the row is rigid.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Softness {
    pub bias_rate: f32,
    pub mass_scale: f32,
}

impl Softness {
    pub fn of(spring: Spring, h: f32) -> Self {
        let omega = TAU * spring.frequency;
        let damping = 2.0 * spring.damping_ratio + h * omega;
        let stiffness = h * omega * damping;
        Self { bias_rate: omega / damping, mass_scale: stiffness / (1.0 + stiffness) }
    }

    /// Rigid, shedding this share of its error in a substep.
    pub fn rigid(recovery: f32, h: f32) -> Self {
        Self { bias_rate: recovery / h, mass_scale: 1.0 }
    }
}

/// The error at which the sweep comes to rest under a load that gives a row a unit acceleration.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sag {
    pub point: f32,
    pub face: f32,
    pub grounded_face: f32,
    pub lock: f32,
}

/// What is done about the stiffness that tension gives a joint, which a substep may not follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Tension {
    /// A body that taut joints would set ringing is made harder to turn.
    #[default]
    Steadied,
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
    /// The highest speed at which a joint is closed.
    pub max_closing_speed: f32,
    /// Times a joint row's curvature, what is added to its speed so that it follows the chord.
    pub chord: f32,
    pub tension: Tension,
    pub relaxation: Relaxation,
    pub sag: Sag,
    /// An approach that the sweep has not stopped counts as the overlap that it makes in this time, in
    /// which a face's spring would stop it. By the time that it shows, a thin arch is already falling.
    pub foresight: f32,
    /// Whether sweeps report their residual.
    pub measure: bool,
}

impl Substep {
    /// One of `count` parts of `dt`. With more parts than the settings ask for, springs stiffen to match.
    pub fn new(settings: &Settings, dt: f32, count: u32) -> Self {
        let h = dt / count as f32;
        let boost = (count as f32 / settings.substeps as f32).max(1.0);
        let spring = |spring: Spring, factor: f32| Spring {
            frequency: (spring.frequency * factor * boost).min(MAX_SPRING_RATE / h),
            ..spring
        };
        let (face, grounded_face) =
            (spring(settings.contact_spring, 1.0), spring(settings.contact_spring, 2.0));
        let lock = spring(settings.joint_spring, 1.0);
        let sag = |spring: Spring| (TAU * spring.frequency).powi(-2);
        Self {
            count,
            iterations: settings.iterations,
            h,
            inverse_h: h.recip(),
            gravity: settings.gravity.into(),
            max_push_speed: settings.max_push_speed,
            point: Softness::rigid(POINT_RECOVERY / boost, h),
            face: Softness::of(face, h),
            grounded_face: Softness::of(grounded_face, h),
            lock: Softness::of(lock, h),
            limit_rate: LIMIT_RECOVERY / h,
            max_closing_speed: JOINT_CLOSING * settings.max_push_speed,
            chord: 0.5 * h,
            tension: Tension::Steadied,
            relaxation: Relaxation::default(),
            // A rigid point has no spring. Its error comes from the sweeps being few, and is measured.
            sag: Sag {
                point: 0.15 * h * h,
                face: sag(face),
                grounded_face: sag(grounded_face),
                lock: sag(lock),
            },
            foresight: if count > settings.substeps {
                0.0
            } else {
                Softness::of(face, h).bias_rate.recip()
            },
            measure: settings.measure_accuracy,
        }
    }

    /// This step in `count` parts for Newton's method, whose joints are rigid.
    pub fn for_newton(self, count: u32) -> Self {
        let h = self.dt() / count as f32;
        let lock = Softness::rigid(NEWTON_RECOVERY, h);
        Self {
            count,
            h,
            inverse_h: h.recip(),
            lock,
            limit_rate: lock.bias_rate,
            max_closing_speed: self.max_push_speed / JOINT_CLOSING,
            chord: 0.5 * h,
            tension: Tension::Damped,
            measure: false,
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
            tension: Tension::Ignored,
            relaxation: Relaxation {
                omega: iteration.omega as f32,
                lambda: iteration.lambda as f32,
                warm_start: paper.warm_start,
            },
            measure: settings.measure_accuracy || iteration.tolerance > 0.0,
            ..Self::new(settings, dt, 1)
        }
    }

    /// Those of a whole step.
    pub fn sweeps(&self) -> u32 {
        2 * self.count * self.iterations
    }

    pub fn dt(&self) -> f32 {
        self.h * self.count as f32
    }
}
