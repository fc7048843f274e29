//! The components of a surface's material, which physics only reads. Each goes on a collider, or on
//! its body for all its colliders.

use bevy::prelude::*;
use cairn_physics::Combine;

/// The rule that combines the coefficients a and b of two surfaces into one. If the surfaces have
/// different rules, the later rule in this list is used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum CoefficientCombine {
    /// The mean, (a + b)/2.
    #[default]
    Average,
    /// The geometric mean, √(ab).
    GeometricMean,
    /// The lesser coefficient.
    Min,
    /// The product, ab.
    Multiply,
    /// The greater coefficient.
    Max,
}

impl CoefficientCombine {
    /// Combines two coefficients by this rule.
    pub fn mix(&self, a: f32, b: f32) -> f32 {
        self.for_engine().mix(a, b)
    }

    pub(crate) fn for_engine(self) -> Combine {
        match self {
            Self::Average => Combine::Average,
            Self::GeometricMean => Combine::GeometricMean,
            Self::Min => Combine::Min,
            Self::Multiply => Combine::Multiply,
            Self::Max => Combine::Max,
        }
    }
}

/// The Coulomb friction of a surface, which is the same in every direction. Both coefficients are
/// 0.5 by default.
///
/// ```
/// # use bevy_cairn::prelude::*;
/// let rubber = Friction::new(0.8).with_static_coefficient(1.1);
/// let ice = Friction::new(0.02).with_combine_rule(CoefficientCombine::Min);
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct Friction {
    /// The coefficient while sliding.
    pub dynamic_coefficient: f32,
    /// The coefficient at rest. If the dynamic coefficient is greater, that is used instead.
    pub static_coefficient: f32,
    /// The rule that combines these coefficients with those of the other surface.
    pub combine_rule: CoefficientCombine,
}

impl Default for Friction {
    fn default() -> Self {
        Self::new(0.5)
    }
}

impl From<f32> for Friction {
    fn from(coefficient: f32) -> Self {
        Self::new(coefficient)
    }
}

impl Friction {
    /// A coefficient of zero, which is still averaged with the other surface's.
    pub const ZERO: Self = Self::new(0.0);

    /// Creates a friction with one coefficient for both rest and sliding.
    pub const fn new(coefficient: f32) -> Self {
        Self {
            dynamic_coefficient: coefficient,
            static_coefficient: coefficient,
            combine_rule: CoefficientCombine::Average,
        }
    }

    /// Sets the coefficient for sliding.
    pub const fn with_dynamic_coefficient(&self, dynamic_coefficient: f32) -> Self {
        Self { dynamic_coefficient, ..*self }
    }

    /// Sets the coefficient at rest.
    pub const fn with_static_coefficient(&self, static_coefficient: f32) -> Self {
        Self { static_coefficient, ..*self }
    }

    /// Sets the rule that combines this friction with that of the other surface.
    pub const fn with_combine_rule(&self, combine_rule: CoefficientCombine) -> Self {
        Self { combine_rule, ..*self }
    }
}

/// The bounciness of a surface: the share of the speed of approach that a bounce returns. It ranges
/// from 0, the default, to 1.
///
/// So that bodies settle, there is no bounce below the speed that gravity gives in about two steps.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct Restitution {
    /// The speed of separation divided by the speed of approach.
    pub coefficient: f32,
    /// The rule that combines this coefficient with that of the other surface.
    pub combine_rule: CoefficientCombine,
}

impl From<f32> for Restitution {
    fn from(coefficient: f32) -> Self {
        Self::new(coefficient)
    }
}

impl Restitution {
    /// A coefficient of zero, which is still averaged with the other surface's.
    pub const ZERO: Self = Self::new(0.0);
    /// The same as [`ZERO`](Self::ZERO).
    pub const PERFECTLY_INELASTIC: Self = Self::ZERO;
    /// A coefficient of one, which loses no energy against a surface of the same kind.
    pub const PERFECTLY_ELASTIC: Self = Self::new(1.0);

    /// Creates a restitution from its coefficient, between 0 and 1.
    pub const fn new(coefficient: f32) -> Self {
        Self { coefficient, combine_rule: CoefficientCombine::Average }
    }

    /// Sets the rule that combines this restitution with that of the other surface.
    pub const fn with_combine_rule(&self, combine_rule: CoefficientCombine) -> Self {
        Self { combine_rule, ..*self }
    }
}

value_component! {
    /// The torque against rolling for each newton of normal force, in metres. A contact uses the
    /// greater value of its two surfaces. A ball of radius r stays put on a slope of up to
    /// `atan(resistance/r)`.
    RollingResistance(f32 = 0.0)
}

value_component! {
    /// The torque against spinning about the normal for each newton of normal force, in metres. A
    /// contact uses the greater value of its two surfaces. A flat face resists spinning by its
    /// friction anyway.
    SpinningResistance(f32 = 0.0)
}

vector_component! {
    /// Makes a surface slide over its own body like a conveyor belt, in m/s along the collider's
    /// axes.
    SurfaceVelocity
}

/// Lets a surface give way like a spring. A contact uses the softer of its two surfaces, which is
/// the one with the lower frequency.
///
/// Under the gravity g, a body that rests on the surface by one point sinks by g/(2π·frequency)²,
/// whatever its mass.
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct ContactSoftness {
    /// The frequency of the spring, in hertz.
    pub frequency: f32,
    /// The damping ratio. A ratio of 1 gives the quickest return without overshoot.
    pub damping_ratio: f32,
}

impl ContactSoftness {
    /// Creates a softness from a frequency in hertz and a damping ratio.
    pub const fn new(frequency: f32, damping_ratio: f32) -> Self {
        Self { frequency, damping_ratio }
    }
}

impl Default for ContactSoftness {
    fn default() -> Self {
        Self::new(5.0, 1.0)
    }
}
