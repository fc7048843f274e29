//! *Fields*, which act on the bodies in a region: gravity, wind and water. Their components are
//! data, which `sync::fields` copies to the engine. The submodules have water, queries of fields,
//! and explosions.

mod explosion;
mod query;
mod water;

use bevy::prelude::*;
use cairn_physics::{Effect, GravityLaw};
pub use explosion::Explosion;
pub(crate) use explosion::detonate;
pub use query::FieldQuery;
pub use water::{Water, Wave, WaveFunction};

use crate::collider::Collider;
use crate::identity::InSnapshots;

/// Confines the [`GravityField`], [`Wind`] or [`Water`] on this entity to a shape, which follows the
/// entity's `Transform`. Without it they act everywhere. A mesh must be closed.
///
/// The region is no collider, so rays and bodies pass through it unnoticed. To make a field act on
/// some bodies only, give its entity [`CollisionLayers`](crate::CollisionLayers).
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct FieldRegion(pub Collider);

/// Replaces [`Gravity`](crate::Gravity) for each body whose centre of mass is in the entity's
/// [`FieldRegion`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// # fn setup(mut commands: Commands) {
/// // A planet that pulls everywhere, and a station in which down is the floor.
/// commands.spawn((Collider::sphere(20.0), GravityField::point(9.81, 20.0)));
/// commands.spawn((
///     GravityField::uniform(Vec3::NEG_Y * 3.0).with_priority(1),
///     FieldRegion(Collider::cuboid(10.0, 3.0, 10.0)),
///     Transform::from_xyz(100.0, 0.0, 0.0),
/// ));
/// # }
/// ```
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[require(Transform, InSnapshots)]
pub struct GravityField {
    /// The acceleration at each point.
    pub kind: GravityKind,
    /// Where fields overlap, those of the highest priority count, and their accelerations add.
    pub priority: i32,
}

/// How the acceleration of a [`GravityField`] depends on the place. The entity's scale has no effect
/// on it.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum GravityKind {
    /// This acceleration everywhere, in m/s² along the entity's axes.
    Uniform(Vec3),
    /// The gravity of a planet at the entity's position. It falls with the square of the distance
    /// outside the planet, and evenly to zero inside.
    Point {
        /// The acceleration at the surface, in m/s².
        acceleration: f32,
        /// The radius of the planet, in metres.
        radius: f32,
    },
}

impl Default for GravityKind {
    /// Weightlessness.
    fn default() -> Self {
        Self::Uniform(Vec3::ZERO)
    }
}

impl GravityField {
    /// Creates a field of [uniform](GravityKind::Uniform) gravity.
    pub const fn uniform(acceleration: Vec3) -> Self {
        Self { kind: GravityKind::Uniform(acceleration), priority: 0 }
    }

    /// Creates the [field of a planet](GravityKind::Point), from the gravity at its surface.
    pub const fn point(acceleration: f32, radius: f32) -> Self {
        Self { kind: GravityKind::Point { acceleration, radius }, priority: 0 }
    }

    /// Sets the priority.
    pub const fn with_priority(self, priority: i32) -> Self {
        Self { priority, ..self }
    }

    pub(crate) fn for_engine(&self) -> Effect {
        let law = match self.kind {
            GravityKind::Uniform(acceleration) => GravityLaw::Uniform(acceleration),
            GravityKind::Point { acceleration, radius } => {
                GravityLaw::Point { acceleration, radius }
            }
        };
        Effect::Gravity { law, priority: self.priority }
    }
}

/// Fills the entity's [`FieldRegion`] with air. It pushes each shape of a dynamic body with the
/// force ½·ρ·C·A·v², along the air's velocity v relative to the shape. A is the area of the shape
/// as seen along v, and the force acts at its centre. Where winds overlap, their velocities add.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// # fn setup(mut commands: Commands) {
/// commands.spawn(Wind::new(Vec3::X * 12.0));
/// # }
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[require(Transform, InSnapshots)]
pub struct Wind {
    /// The velocity of the air, in m/s along the entity's axes.
    pub velocity: Vec3,
    /// The density ρ of the air, by default 1.225 kg/m³.
    pub density: f32,
    /// The drag coefficient C, by default one.
    pub drag: f32,
}

impl Default for Wind {
    /// Still air, which only brakes.
    fn default() -> Self {
        Self::new(Vec3::ZERO)
    }
}

impl Wind {
    /// Creates a wind of this velocity.
    pub fn new(velocity: Vec3) -> Self {
        let cairn_physics::Wind { density, drag, .. } = default();
        Self { velocity, density, drag }
    }

    pub(crate) fn for_engine(&self) -> Effect {
        let &Self { velocity, density, drag } = self;
        Effect::Wind(cairn_physics::Wind { velocity, density, drag })
    }
}
