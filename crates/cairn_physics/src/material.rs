//! The material of a collider, and the mix of two materials that a contact gets.

use glam::{Vec3, Vec3A};

use crate::Spring;
use crate::error::{Error, check_range, check_vector};
use crate::limits::{MAX_LENGTH, MAX_SPEED};

/// How the coefficients of two surfaces make one. Of two rules, the later in this list wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Combine {
    /// (a + b)/2.
    #[default]
    Average,
    /// √(ab).
    GeometricMean,
    /// The lesser.
    Min,
    /// ab.
    Multiply,
    /// The greater.
    Max,
}

impl Combine {
    /// Applies the rule.
    pub fn mix(self, a: f32, b: f32) -> f32 {
        match self {
            Self::Average => 0.5 * (a + b),
            Self::GeometricMean => (a * b).sqrt(),
            Self::Min => a.min(b),
            Self::Multiply => a * b,
            Self::Max => a.max(b),
        }
    }
}

/// The surface of a collider.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Material {
    /// The friction coefficient at rest. It counts as at least the dynamic one.
    pub static_friction: f32,
    /// The friction coefficient while sliding.
    pub dynamic_friction: f32,
    /// The rule for both friction coefficients.
    pub friction_combine: Combine,
    /// The share of the approach speed that a bounce returns, from 0 to 1.
    pub restitution: f32,
    /// The rule for restitution.
    pub restitution_combine: Combine,
    /// The torque against rolling for each newton of normal force, in metres. Of two surfaces, the
    /// greater value counts.
    pub rolling_resistance: f32,
    /// The torque against spinning about the normal for each newton of normal force, in metres.
    pub spinning_resistance: f32,
    /// How the surface slides over its own body, like a conveyor belt, in m/s and in the collider's
    /// frame.
    pub surface_velocity: Vec3,
    /// Lets the surface give way like a spring, or is `None` for a rigid one. Of two surfaces, the
    /// one with the lower frequency counts.
    pub softness: Option<Spring>,
}

impl Default for Material {
    fn default() -> Self {
        Self::new(0.5, 0.0)
    }
}

impl Material {
    /// A plain rigid surface.
    pub fn new(friction: f32, restitution: f32) -> Self {
        Self {
            static_friction: friction,
            dynamic_friction: friction,
            friction_combine: Combine::Average,
            restitution,
            restitution_combine: Combine::Average,
            rolling_resistance: 0.0,
            spinning_resistance: 0.0,
            surface_velocity: Vec3::ZERO,
            softness: None,
        }
    }

    /// Refuses a material that no collider could be given.
    pub fn check(&self) -> Result<(), Error> {
        check_range("dynamic friction", self.dynamic_friction, 0.0..=1e6)?;
        check_range("static friction", self.static_friction, 0.0..=1e6)?;
        check_range("restitution", self.restitution, 0.0..=1.0)?;
        check_range("rolling resistance", self.rolling_resistance, 0.0..=MAX_LENGTH)?;
        check_range("spinning resistance", self.spinning_resistance, 0.0..=MAX_LENGTH)?;
        check_vector("surface velocity", self.surface_velocity, MAX_SPEED)?;
        let fields = ["softness frequency", "softness damping ratio"];
        self.softness.map_or(Ok(()), |spring| spring.check(fields))
    }
}

/// The coefficients that every contact has, laid out to be read as one vector.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Coefficients {
    pub static_friction: f32,
    pub dynamic_friction: f32,
    pub restitution: f32,
    /// The width of the thinner shape, in metres.
    pub size: f32,
}

impl Coefficients {
    /// The mix of two materials, for shapes of which the thinner is `size` wide.
    pub fn between(a: &Material, b: &Material, size: f32) -> Self {
        let friction = a.friction_combine.max(b.friction_combine);
        let dynamic_friction = friction.mix(a.dynamic_friction, b.dynamic_friction);
        let restitution = a.restitution_combine.max(b.restitution_combine);
        Self {
            static_friction: friction
                .mix(a.static_friction, b.static_friction)
                .max(dynamic_friction),
            dynamic_friction,
            restitution: restitution.mix(a.restitution, b.restitution),
            size,
        }
    }
}

/// The properties that few contacts have, and that the solver's routines for ordinary contacts
/// therefore leave out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct ExtendedMaterial {
    /// The second collider's surface velocity less the first's, in world axes.
    pub surface_velocity: Vec3A,
    /// The rolling resistance, in metres.
    pub rolling: f32,
    /// The spinning resistance, in metres.
    pub spinning: f32,
    /// The contact spring's frequency in hertz and its damping ratio. A frequency of zero stands
    /// for rigid.
    pub softness: [f32; 2],
}

impl ExtendedMaterial {
    /// The mix of two materials. It lacks `surface_velocity`, which depends on the poses.
    pub fn between(a: &Material, b: &Material) -> Self {
        let softer = |a: Spring, b: Spring| if b.frequency < a.frequency { b } else { a };
        let spring = a.softness.into_iter().chain(b.softness).reduce(softer);
        Self {
            surface_velocity: Vec3A::ZERO,
            rolling: a.rolling_resistance.max(b.rolling_resistance),
            spinning: a.spinning_resistance.max(b.spinning_resistance),
            softness: spring.map_or([0.0; 2], |spring| [spring.frequency, spring.damping_ratio]),
        }
    }

    /// The contact spring, unless the contact is rigid.
    pub fn spring(&self) -> Option<Spring> {
        (self.softness[0] > 0.0).then(|| Spring::new(self.softness[0], self.softness[1]))
    }
}
