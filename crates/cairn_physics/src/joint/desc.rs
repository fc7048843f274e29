//! What a user says about a joint: two frames, and a rule for each coordinate that is not free.
//! This file has only those plain data, their constructors and their checks.

use std::f32::consts::TAU;

use glam::{Quat, Vec3};

use crate::error::{Error, check_cap, check_range, check_vector};
use crate::limits::{MAX_COORDINATE, MAX_LOAD, MAX_SPEED};
use crate::{Pose, Spring};

/// An axis of a joint's frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// The axis of hinges, sliders and twist.
    X,
    /// The second axis.
    Y,
    /// The third axis.
    Z,
}

impl Axis {
    /// All three, in order.
    pub const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];
}

/// One number that tells how the second frame of a joint lies relative to the first.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Coordinate {
    /// The offset along an axis of the first frame.
    Linear(Axis),
    /// The angle about an axis, in radians, as the twist of a swing-twist split. About any of the
    /// three axes it counts whole turns, and does not wrap at ±π.
    Angular(Axis),
    /// The distance between the frames' origins.
    Distance,
    /// The angle between the frames' X axes.
    Swing,
    /// One component of the shortest rotation from a target to the present orientation of the
    /// second frame. The quaternion is that target, relative to the first frame. Unlike three
    /// angles, the three components have no singular pose.
    Orientation(Axis, Quat),
    /// `θ₂ + ratio·θ₁`, where each θ is how far a body has turned about its own frame's X axis.
    /// The gears' hinges are separate joints. Each turn is measured against the body that holds
    /// them, which the engine infers from the other joints of the two bodies, or against the world
    /// if there are no hinges.
    Gear {
        /// The first gear's teeth over the second's. Negative for the same sense, as with a belt.
        ratio: f32,
    },
    /// How far the second body has slid along its frame's X axis, less `radius` times how far the
    /// first has turned about its own. Both motions are relative between the two bodies, so moving
    /// or turning the two as one leaves the coordinate unchanged.
    RackAndPinion {
        /// The pinion's pitch radius, in metres.
        radius: f32,
    },
    /// The length of a rope from the first frame over two fixed wheels to the second: the distance
    /// from the first frame to its wheel, plus `ratio` times that from the second frame to its
    /// wheel.
    Pulley {
        /// Where the rope leaves each wheel, relative to the world's present
        /// [origin](crate::World::origin). The wheels stay in place if the origin moves later.
        wheels: [Vec3; 2],
        /// The number of strands that carry the second body.
        ratio: f32,
    },
}

/// What a joint does to one [`Coordinate`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Rule {
    /// Holds the coordinate at zero.
    Lock,
    /// Keeps the coordinate in a range, whose ends may be equal or infinite.
    Limit {
        /// The least value.
        min: f32,
        /// The greatest value.
        max: f32,
    },
    /// Pushes the coordinate towards a position and a speed.
    Drive(Drive),
}

/// A motor, spring, damper or brake: it pushes with
/// `stiffness·(position − x) + damping·(speed − ẋ)`, where x is the coordinate.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Drive {
    /// The position to reach, in metres or radians.
    pub position: f32,
    /// The speed to reach, in m/s or rad/s.
    pub speed: f32,
    /// The push for each unit of error in position.
    pub stiffness: f32,
    /// The push for each unit of error in speed. If infinite, the speed is simply held.
    pub damping: f32,
    /// Whether the drive's push is an acceleration, which suits any mass, and not a force.
    pub per_unit_mass: bool,
    /// The largest force or torque, in N or N·m. It may be infinite.
    pub max_force: f32,
}

impl Drive {
    /// Holds a speed with at most `max_force`. At a speed of zero this is dry friction.
    pub fn motor(speed: f32, max_force: f32) -> Self {
        let damping = f32::INFINITY;
        Self { position: 0.0, speed, stiffness: 0.0, damping, per_unit_mass: true, max_force }
    }

    /// Pulls towards a position like a spring.
    pub fn spring(position: f32, spring: Spring) -> Self {
        let rate = TAU * spring.frequency;
        // `abs` gives a negative frequency a negative stiffness, which the joint's check refuses.
        let (stiffness, damping) = (rate * rate.abs(), 2.0 * spring.damping_ratio * rate);
        Self { position, stiffness, damping, ..Self::motor(0.0, f32::INFINITY) }
    }
}

/// A joint: a frame on each of two bodies, and rules for how they may lie.
///
/// ```
/// use cairn_physics::{Axis, Coordinate, JointDesc, Pose, Rule, glam::Vec3};
///
/// let lid = JointDesc::revolute([Pose::at(Vec3::Z * -0.5), Pose::at(Vec3::Z * -0.5)])
///     .with(Coordinate::Angular(Axis::X), Rule::Limit { min: -2.0, max: 0.0 });
/// assert_eq!(lid.rules.len(), 6);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct JointDesc {
    /// Where the joint lies in each body's frame.
    pub frames: [Pose; 2],
    /// The rules. A coordinate with none is free, and one may have several.
    pub rules: Vec<(Coordinate, Rule)>,
    /// Whether the two bodies pass through each other.
    pub collision_disabled: bool,
    /// The joint breaks when its mean force over a step exceeds this many N.
    pub break_force: Option<f32>,
    /// The joint breaks when its mean torque over a step exceeds this many N·m.
    pub break_torque: Option<f32>,
    /// Yours to use. The engine only hands it back.
    pub user_data: u64,
}

/// The most rules in one joint.
const MAX_RULES: usize = 64;

impl JointDesc {
    /// A joint with no rules yet.
    pub fn free(frames: [Pose; 2]) -> Self {
        Self { frames, ..Self::default() }
    }

    /// Keeps the frames' origins together.
    pub fn spherical(frames: [Pose; 2]) -> Self {
        Self::free(frames).locking(Coordinate::Linear, &Axis::ALL)
    }

    /// Lets the frames only turn about X.
    pub fn revolute(frames: [Pose; 2]) -> Self {
        Self::spherical(frames).locking(Coordinate::Angular, &[Axis::Y, Axis::Z])
    }

    /// Lets the frames only slide along X.
    pub fn prismatic(frames: [Pose; 2]) -> Self {
        let sliding = Self::free(frames).locking(Coordinate::Linear, &[Axis::Y, Axis::Z]);
        sliding.locking(Coordinate::Angular, &Axis::ALL)
    }

    /// Keeps the frames together.
    pub fn fixed(frames: [Pose; 2]) -> Self {
        Self::spherical(frames).locking(Coordinate::Angular, &Axis::ALL)
    }

    /// Keeps the frames' origins between two distances: a rod if they are equal, a rope from zero.
    pub fn distance(frames: [Pose; 2], min: f32, max: f32) -> Self {
        Self::free(frames).with(Coordinate::Distance, Rule::Limit { min, max })
    }

    /// Adds a rule.
    #[must_use]
    pub fn with(mut self, coordinate: Coordinate, rule: Rule) -> Self {
        self.rules.push((coordinate, rule));
        self
    }

    /// Adds a lock for the coordinate of each of `axes`.
    fn locking(self, coordinate: fn(Axis) -> Coordinate, axes: &[Axis]) -> Self {
        axes.iter().fold(self, |joint, &axis| joint.with(coordinate(axis), Rule::Lock))
    }

    /// The description with its rotations normalised, unless a value is out of range.
    pub(crate) fn checked(mut self) -> Result<Self, Error> {
        self.frames = [self.frames[0].checked()?, self.frames[1].checked()?];
        check_range("joint rule count", self.rules.len(), 0..=MAX_RULES)?;
        // `check_cap` accepts zero or more, infinity included.
        check_cap("break force", self.break_force.unwrap_or(0.0))?;
        check_cap("break torque", self.break_torque.unwrap_or(0.0))?;
        for (coordinate, rule) in &mut self.rules {
            *coordinate = coordinate.checked()?;
            rule.check(*coordinate)?;
        }
        Ok(self)
    }
}

impl Coordinate {
    fn checked(self) -> Result<Self, Error> {
        // A ratio or radius scales the Jacobian, which the solver squares in `f32`, so its size is
        // bounded.
        match self {
            Self::Orientation(axis, target) => {
                return Ok(Self::Orientation(
                    axis,
                    Pose::new(Vec3::ZERO, target).checked()?.rotation,
                ));
            }
            Self::Gear { ratio } => check_range("gear ratio", ratio, -1e6..=1e6)?,
            Self::RackAndPinion { radius } => check_range("pinion radius", radius, -1e6..=1e6)?,
            Self::Pulley { wheels, ratio } => {
                check_range("pulley ratio", ratio, 1e-6..=1e6)?;
                wheels
                    .iter()
                    .try_for_each(|&wheel| check_vector("pulley wheel", wheel, MAX_COORDINATE))?;
            }
            Self::Linear(_) | Self::Angular(_) | Self::Distance | Self::Swing => {}
        }
        Ok(self)
    }

    /// Whether the coordinate is a length or an angle that cannot be negative.
    pub(super) fn is_magnitude(self) -> bool {
        match self {
            Self::Distance | Self::Swing | Self::Pulley { .. } => true,
            Self::Linear(_) | Self::Angular(_) | Self::Orientation(..) => false,
            Self::Gear { .. } | Self::RackAndPinion { .. } => false,
        }
    }

    /// Whether the coordinate is in radians, and not in metres. That decides how its error is judged.
    pub(super) fn is_angular(self) -> bool {
        match self {
            Self::Angular(_) | Self::Swing | Self::Orientation(..) | Self::Gear { .. } => true,
            Self::Linear(_) | Self::Distance => false,
            Self::RackAndPinion { .. } | Self::Pulley { .. } => false,
        }
    }
}

impl Rule {
    fn check(self, coordinate: Coordinate) -> Result<(), Error> {
        match self {
            Self::Lock => Ok(()),
            Self::Limit { min, max } => {
                let floor = if coordinate.is_magnitude() { 0.0 } else { -MAX_COORDINATE };
                if min <= max && min <= MAX_COORDINATE && max >= floor {
                    return Ok(());
                }
                let expected = "a range that can be met, with the lesser end first";
                Err(Error::invalid("joint limit", format_args!("{min} to {max}"), expected))
            }
            Self::Drive(drive) => {
                check_range("motor position", drive.position, -MAX_COORDINATE..=MAX_COORDINATE)?;
                check_range("motor speed", drive.speed, -MAX_SPEED..=MAX_SPEED)?;
                check_range("motor stiffness", drive.stiffness, 0.0..=MAX_LOAD)?;
                check_cap("motor damping", drive.damping)?;
                check_cap("motor force cap", drive.max_force)
            }
        }
    }
}
