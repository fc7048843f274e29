//! What a user says about a body: its kind, velocity, mass, damping, locks and sleep thresholds,
//! with the checks that refuse values out of range.

use glam::{BVec3, Mat3, Vec3};

use crate::error::{Error, check_cap, check_range, check_vector};
use crate::limits::{MAX_LENGTH, MAX_MASS, MAX_SPEED, MIN_MASS};

/// What moves a body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BodyKind {
    /// Forces, contacts and joints move it.
    #[default]
    Dynamic,
    /// Its velocity alone moves it. It pushes dynamic bodies and is not pushed back.
    Kinematic,
    /// Nothing moves it.
    Static,
}

/// How fast a body moves, in world axes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Velocity {
    /// The velocity of the centre of mass, in m/s.
    pub linear: Vec3,
    /// The angular velocity, in rad/s.
    pub angular: Vec3,
}

impl Velocity {
    /// At rest.
    pub const ZERO: Self = Self { linear: Vec3::ZERO, angular: Vec3::ZERO };

    pub(crate) fn check(self) -> Result<(), Error> {
        check_vector("linear velocity", self.linear, MAX_SPEED)?;
        check_vector("angular velocity", self.angular, MAX_SPEED)
    }
}

/// Everything about a body that stepping does not change.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BodyDesc {
    /// What moves the body.
    pub kind: BodyKind,
    /// The mass in kilograms, in place of the colliders'. With neither, a body has 1 kg.
    pub mass: Option<f32>,
    /// The centre of mass in the body's frame, in place of the colliders'.
    pub center_of_mass: Option<Vec3>,
    /// The inertia about the centre of mass in the body's frame, in place of the colliders'. With
    /// neither, a body turns like a ball 1 m across.
    pub inertia: Option<Mat3>,
    /// The factor on the gravity that the body feels.
    pub gravity_scale: f32,
    /// The rate at which linear velocity decays, in 1/s.
    pub linear_damping: f32,
    /// The rate at which angular velocity decays, in 1/s.
    pub angular_damping: f32,
    /// The highest linear speed, in m/s. Infinite by default.
    pub max_linear_speed: f32,
    /// The highest angular speed, in rad/s. Infinite by default.
    pub max_angular_speed: f32,
    /// The world axes along which nothing accelerates the body.
    pub locked_translation: BVec3,
    /// The world axes about which nothing accelerates the body.
    pub locked_rotation: BVec3,
    /// The body may sleep below this speed in m/s. For a body under 1 m across, it is multiplied by
    /// the body's width in metres. If either threshold is zero or less, the body's island stays
    /// awake. While both have their default, 0.15, the body must also stay in place: slow motion
    /// that goes on keeps it awake.
    pub linear_sleep_threshold: f32,
    /// The body may sleep below this angular speed, in rad/s.
    pub angular_sleep_threshold: f32,
    /// A body is not moved by contacts with dynamic bodies of lower dominance.
    pub dominance: i8,
    /// Islands with a higher priority are refined first (solved again, more accurately), and may
    /// cost more.
    pub priority: u8,
    /// Yours to use. The engine only hands it back.
    pub user_data: u64,
}

impl Default for BodyDesc {
    fn default() -> Self {
        Self::new(BodyKind::Dynamic)
    }
}

impl BodyDesc {
    /// The default of both sleep thresholds.
    pub(crate) const SLEEP_THRESHOLD: f32 = 0.15;

    /// A body of this kind, with everything else at its default.
    pub fn new(kind: BodyKind) -> Self {
        Self {
            kind,
            mass: None,
            center_of_mass: None,
            inertia: None,
            gravity_scale: 1.0,
            linear_damping: 0.0,
            angular_damping: 0.0,
            max_linear_speed: f32::INFINITY,
            max_angular_speed: f32::INFINITY,
            locked_translation: BVec3::FALSE,
            locked_rotation: BVec3::FALSE,
            linear_sleep_threshold: Self::SLEEP_THRESHOLD,
            angular_sleep_threshold: Self::SLEEP_THRESHOLD,
            dominance: 0,
            priority: 0,
            user_data: 0,
        }
    }

    /// A scalar degree of freedom for custom constraints, such as the spin of a shaft. It is a body
    /// of this inertia that stays in place. Its angular velocity about X is the speed of the degree
    /// of freedom.
    pub fn dof(inertia: f32) -> Self {
        Self {
            inertia: Some(Mat3::IDENTITY * inertia),
            locked_translation: BVec3::TRUE,
            ..Self::default()
        }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        check_range("mass", self.mass.unwrap_or(1.0), MIN_MASS..=MAX_MASS)?;
        check_vector("centre of mass", self.center_of_mass.unwrap_or_default(), MAX_LENGTH)?;
        self.inertia.map_or(Ok(()), check_inertia)?;
        check_range("gravity scale", self.gravity_scale, -1e6..=1e6)?;
        check_cap("linear damping", self.linear_damping)?;
        check_cap("angular damping", self.angular_damping)?;
        check_cap("max linear speed", self.max_linear_speed)?;
        check_cap("max angular speed", self.max_angular_speed)?;
        let any = f32::NEG_INFINITY..=f32::INFINITY;
        check_range("linear sleep threshold", self.linear_sleep_threshold, any.clone())?;
        check_range("angular sleep threshold", self.angular_sleep_threshold, any)
    }
}

/// Refuses a tensor that is not symmetric and positive definite, by Sylvester's criterion.
fn check_inertia(inertia: Mat3) -> Result<(), Error> {
    let m = inertia.as_dmat3();
    let trace = m.x_axis.x + m.y_axis.y + m.z_axis.z;
    let minors = [m.x_axis.x, m.x_axis.x * m.y_axis.y - m.x_axis.y * m.y_axis.x, m.determinant()];
    let valid = (1e-25..=1e30).contains(&trace)
        && m.abs_diff_eq(m.transpose(), 1e-4 * trace)
        && minors.iter().all(|&minor| minor > 0.0);
    let expected = "finite, symmetric and above zero about every axis";
    if valid { Ok(()) } else { Err(Error::invalid("angular inertia", inertia, expected)) }
}
