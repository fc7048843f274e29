//! A raycast vehicle: a dynamic body on wheels that are rays with a spring and a tyre. This file
//! has its components, and `step` its system.

mod step;
mod tyres;

use bevy::ecs::entity::MapEntities;
use bevy::prelude::*;

use super::bodies;
use super::check::{AMOUNT, Checked, SIZE, bounded, within};
use crate::prelude::*;

/// Makes [`Vehicle`] work.
#[derive(Clone, Copy, Debug, Default)]
pub struct VehiclePlugin;

impl Plugin for VehiclePlugin {
    fn build(&self, app: &mut App) {
        use PhysicsStepSystems as Step;
        let update_vehicles =
            step::update_vehicles.pipe(bodies::apply).after(Step::First).before(Step::Sync);
        app.snapshot_component::<Vehicle>()
            .snapshot_component::<Wheel>()
            .snapshot_component::<WheelState>()
            .add_systems(PhysicsSchedule, update_vehicles);
    }

    fn finish(&self, app: &mut App) {
        crate::error::expect_physics::<Self>(app);
    }
}

/// Makes a dynamic body a vehicle that rolls on the [`Wheel`]s among its children, and holds the
/// vehicle's controls. The vehicle's front is −Z, and its top is +Y. Needs [`VehiclePlugin`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// # fn setup(mut commands: Commands) {
/// let wheel = |x, z| Wheel::new(Vec3::new(x, 0.0, z), 0.35);
/// commands.spawn((
///     Vehicle::default(),
///     Collider::cuboid(1.7, 0.5, 4.0),
///     Mass(1200.0),
///     children![
///         wheel(-0.8, -1.3).with_steering(0.5),
///         wheel(0.8, -1.3).with_steering(0.5),
///         wheel(-0.8, 1.3).with_drive(700.0),
///         wheel(0.8, 1.3).with_drive(700.0),
///     ],
/// ));
/// # }
/// ```
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[require(RigidBody::Dynamic)]
#[non_exhaustive]
pub struct Vehicle {
    /// The throttle, from −1, full reverse, to 1.
    pub throttle: f32,
    /// The brake, from 0 to 1.
    pub brake: f32,
    /// The steering, from −1, full right, to 1, full left.
    pub steering: f32,
}

impl Vehicle {
    /// These controls, each clamped to its range. NaN is an error.
    fn checked(&self) -> Checked<Self> {
        let control = |field, value: f32, least| {
            let value = value.clamp(least, 1.0);
            within(field, value, least..=1.0).map(|()| value)
        };
        Ok(Self {
            throttle: control("vehicle throttle", self.throttle, -1.0)?,
            brake: control("vehicle brake", self.brake, 0.0)?,
            steering: control("vehicle steering", self.steering, -1.0)?,
        })
    }
}

/// A wheel of the [`Vehicle`] that is its parent: a ray, a spring and a tyre, with no body or
/// collider.
///
/// The wheel's `Transform` follows the hub and turns about X, so the entity can carry a mesh. The
/// defaults suit a wheel that supports about 300 kg.
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[require(Transform, WheelState, InSnapshots)]
#[non_exhaustive]
pub struct Wheel {
    /// The highest position of the hub, where it meets a hard stop. It is in metres in the body's
    /// frame, unscaled.
    pub anchor: Vec3,
    /// The wheel's radius, in metres.
    pub radius: f32,
    /// How far below the `anchor` the hub hangs with its spring relaxed. By default 0.3 m.
    pub travel: f32,
    /// The stiffness of the spring. By default 30,000 N/m.
    pub stiffness: f32,
    /// The damping of the spring. By default 3,000 N·s/m.
    pub damping: f32,
    /// The tyre's friction, which combines with the ground's as a collider's would. By default 1.
    pub friction: Friction,
    /// The force against rolling for each newton of load. The default is 0.015.
    pub rolling_resistance: f32,
    /// The angle at full steering, in radians, of an imaginary wheel in the middle of this wheel's
    /// axle. The wheel's own angle follows by Ackermann's geometry. The default is zero.
    pub steering_angle: f32,
    /// The torque at full throttle, in N·m. By default zero.
    pub drive_torque: f32,
    /// The torque at full brake. By default 3,000 N·m.
    pub brake_torque: f32,
}

impl Default for Wheel {
    fn default() -> Self {
        Self::new(Vec3::ZERO, 0.35)
    }
}

impl Wheel {
    /// Creates a wheel that brakes, but neither drives nor steers.
    pub fn new(anchor: Vec3, radius: f32) -> Self {
        Self {
            anchor,
            radius,
            travel: 0.3,
            stiffness: 30_000.0,
            damping: 3_000.0,
            friction: Friction::new(1.0),
            rolling_resistance: 0.015,
            steering_angle: 0.0,
            drive_torque: 0.0,
            brake_torque: 3_000.0,
        }
    }

    /// Sets the suspension's travel in metres, its stiffness in N/m and its damping in N·s/m.
    pub const fn with_suspension(self, travel: f32, stiffness: f32, damping: f32) -> Self {
        Self { travel, stiffness, damping, ..self }
    }

    /// Sets the tyre's friction.
    pub const fn with_friction(self, friction: Friction) -> Self {
        Self { friction, ..self }
    }

    /// Sets the angle at full steering, in radians.
    pub const fn with_steering(self, steering_angle: f32) -> Self {
        Self { steering_angle, ..self }
    }

    /// Sets the torque at full throttle, in N·m.
    pub const fn with_drive(self, drive_torque: f32) -> Self {
        Self { drive_torque, ..self }
    }

    /// Sets the torque at full brake, in N·m.
    pub const fn with_brake(self, brake_torque: f32) -> Self {
        Self { brake_torque, ..self }
    }

    fn check(&self) -> Checked {
        bounded("wheel anchor", self.anchor)?;
        within("wheel radius", self.radius, SIZE)?;
        within("wheel travel", self.travel, SIZE)?;
        within("wheel stiffness", self.stiffness, AMOUNT)?;
        within("wheel damping", self.damping, AMOUNT)?;
        within("wheel dynamic friction", self.friction.dynamic_coefficient, AMOUNT)?;
        within("wheel static friction", self.friction.static_coefficient, AMOUNT)?;
        within("wheel rolling_resistance", self.rolling_resistance, AMOUNT)?;
        within("wheel steering_angle", self.steering_angle, -3.2..=3.2)?;
        within("wheel drive_torque", self.drive_torque, AMOUNT)?;
        within("wheel brake_torque", self.brake_torque, AMOUNT)
    }
}

/// What a [`Wheel`] did in the last step.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[non_exhaustive]
pub struct WheelState {
    /// How far the spring is compressed, in metres.
    pub compression: f32,
    /// How fast the wheel rolls forward, in rad/s.
    pub spin: f32,
    /// The angle by which the wheel has rolled, in radians within one turn.
    pub angle: f32,
    /// The angle by which the wheel is steered to the left, in radians.
    pub steering: f32,
    /// Where the wheel meets the ground, if it does.
    #[entities]
    pub contact: Option<WheelContact>,
}

/// Where a [`Wheel`] meets the ground.
#[derive(Clone, Copy, Debug, PartialEq, Reflect, MapEntities)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct WheelContact {
    /// The collider.
    #[entities]
    pub entity: Entity,
    /// The point of contact, in the world.
    pub point: Vec3,
    /// The normal of the ground.
    pub normal: Vec3,
    /// The force on the vehicle from spring and tyre together, in newtons.
    pub force: Vec3,
    /// Whether the tyre is at the limit of its grip.
    pub skidding: bool,
    /// How far a gripping tyre has drifted in metres, under forces that the tyre solver could not
    /// foresee. Later steps draw the tyre back.
    creep: Vec3,
    /// The velocity of the ground at `point`.
    ground_velocity: Vec3,
}
