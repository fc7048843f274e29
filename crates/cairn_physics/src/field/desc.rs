//! What a user says about a field, which is a region with its own gravity, wind or water, and the
//! checks on it. Saved worlds store these types with the names of their members, so a rename breaks
//! them.

use glam::Vec3;

use super::Water;
use crate::error::{Error, check_range, check_vector};
use crate::limits::{MAX_LENGTH, MAX_SPEED, MIN_LENGTH};
use crate::shape::Geometry;
use crate::{Layers, Shape, WorldPose};

/// The strongest gravity of a field, in m/s².
const MAX_ACCELERATION: f32 = 1e6;

/// The greatest density of a fluid, in kg/m³.
pub(super) const MAX_DENSITY: f32 = 1e9;

/// The greatest drag coefficient.
pub(super) const MAX_DRAG: f32 = 1e3;

/// A region that has its own gravity, wind or water, which acts on dynamic bodies.
///
/// ```
/// use cairn_physics::{BodyDesc, ColliderDesc, Effect, FieldDesc, Pose, Shape, Velocity, Water, World};
///
/// let mut world = World::new();
/// world.add_field(FieldDesc::new(Effect::Water(Water::default())))?;
/// let mut cork = ColliderDesc::new(Shape::sphere(0.1)?);
/// cork.density = 500.0;
/// let float = world.add_body(BodyDesc::default(), Pose::IDENTITY, Velocity::ZERO)?;
/// world.add_collider(float, cork)?;
/// (0..60).try_for_each(|_| world.step(1.0 / 60.0))?;
/// assert!(world.body(float).unwrap().pose().position.y.abs() < 1e-3);
/// # Ok::<(), cairn_physics::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct FieldDesc {
    /// What the field does.
    pub effect: Effect,
    /// The frame of the region and of the effect.
    pub pose: WorldPose,
    /// Where the field acts, or `None` for everywhere. A mesh must be closed.
    pub region: Option<Shape>,
    /// The field acts on what a collider with these layers would collide with. By default that is
    /// everything.
    pub layers: Layers,
}

/// What a field does. Its vectors are in the field's frame.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Effect {
    /// Replaces the world's gravity for each body whose centre of mass is in the region.
    Gravity {
        /// The acceleration at each point.
        law: GravityLaw,
        /// Where regions overlap, those of the highest priority count, and their accelerations add.
        priority: i32,
    },
    /// Pushes each convex solid or mesh of a body, if the centre of that part is in the region.
    Wind(Wind),
    /// Fills the region with water.
    Water(Water),
}

/// How the acceleration of gravity depends on the place.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum GravityLaw {
    /// This acceleration everywhere, in m/s².
    Uniform(Vec3),
    /// The gravity of a planet at the field's position. It falls with the square of the distance
    /// outside the planet, and linearly to zero at its centre.
    Point {
        /// The acceleration at the surface, in m/s².
        acceleration: f32,
        /// The radius of the planet, in metres.
        radius: f32,
    },
}

/// Moving air, which pushes with ½·ρ·C·A·v² at the centre of a shape's projected area A, where v is
/// the speed of the air relative to the shape. Where winds overlap, their velocities add.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct Wind {
    /// The velocity of the air, in m/s.
    pub velocity: Vec3,
    /// The density ρ of the air, in kg/m³.
    pub density: f32,
    /// The drag coefficient C.
    pub drag: f32,
}

impl Default for Wind {
    /// Still air at sea level, with a drag coefficient of one.
    fn default() -> Self {
        Self { velocity: Vec3::ZERO, density: 1.225, drag: 1.0 }
    }
}

impl Default for FieldDesc {
    fn default() -> Self {
        Self::new(Effect::Wind(Wind::default()))
    }
}

impl FieldDesc {
    /// A field that acts everywhere, and on everything.
    pub fn new(effect: Effect) -> Self {
        let layers = Layers { memberships: u32::MAX, filters: u32::MAX };
        Self { effect, pose: WorldPose::default(), region: None, layers }
    }

    /// The description with its rotation normalised, unless a value is out of range.
    pub(crate) fn checked(self) -> Result<Self, Error> {
        match &self.effect {
            Effect::Gravity { law: GravityLaw::Uniform(gravity), .. } => {
                check_vector("gravity of a field", *gravity, MAX_ACCELERATION)?
            }
            &Effect::Gravity { law: GravityLaw::Point { acceleration, radius }, .. } => {
                check_range(
                    "gravity of a field",
                    acceleration,
                    -MAX_ACCELERATION..=MAX_ACCELERATION,
                )?;
                check_range("radius of point gravity", radius, MIN_LENGTH..=1e3 * MAX_LENGTH)?;
            }
            &Effect::Wind(Wind { velocity, density, drag }) => {
                check_vector("wind velocity", velocity, MAX_SPEED)?;
                check_range("air density", density, 0.0..=MAX_DENSITY)?;
                check_range("wind drag", drag, 0.0..=MAX_DRAG)?;
            }
            Effect::Water(water) => water.check()?,
        }
        let mut parts = self.region.iter().flat_map(Shape::parts);
        if parts.any(|part| matches!(&part.geometry, Geometry::Mesh(mesh) if !mesh.is_closed())) {
            return Err(Error::invalid(
                "region of a field",
                "an open mesh",
                "a solid or a closed mesh",
            ));
        }
        Ok(Self { pose: self.pose.checked()?, ..self })
    }
}
