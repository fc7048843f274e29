//! The components of a wheel: its description, its own controls and its state. They are plain data
//! with checks. The systems in `step` read [`Wheel`] and [`WheelInput`], and write [`WheelState`].

use bevy::ecs::entity::MapEntities;
use bevy::prelude::*;

use super::{SlipCurve, Vehicle};
use crate::kit::check::{AMOUNT, Checked, SIZE, bounded, within};
use crate::prelude::*;

/// A wheel of the [`Vehicle`] that is its parent: a disc that is cast at the ground, with a
/// spring, a tyre and a spin of its own. It is no body, and has no collider.
///
/// The wheel's `Transform` follows the hub and turns about X, so the entity can carry a mesh. The
/// defaults suit a wheel that supports about 300 kg.
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[require(Transform, WheelState, InSnapshots)]
#[non_exhaustive]
#[type_path = "bevy_cairn::kit::vehicle"]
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
    /// The torque of the wheel's own motor at full throttle, in N·m. By default zero. It spins the
    /// tyre at most 5 m/s faster than the vehicle goes.
    pub drive_torque: f32,
    /// The torque at full brake. By default 3,000 N·m.
    pub brake_torque: f32,
    /// The torque at full handbrake, in N·m. By default zero.
    #[cfg_attr(feature = "serialize", serde(default))]
    pub handbrake_torque: f32,
    /// The moment of inertia about the axle, in kg·m². By default all the wheels together add 1% to
    /// the mass that the vehicle must bring up to speed, or 4% if it has a [`Drivetrain`].
    #[cfg_attr(feature = "serialize", serde(default))]
    pub inertia: Option<f32>,
    /// How the tyre's force depends on its slip.
    #[cfg_attr(feature = "serialize", serde(default))]
    pub slip_curve: SlipCurve,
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
            handbrake_torque: 0.0,
            inertia: None,
            slip_curve: SlipCurve::default(),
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

    /// Sets the torque at full handbrake, in N·m.
    pub const fn with_handbrake(self, handbrake_torque: f32) -> Self {
        Self { handbrake_torque, ..self }
    }

    /// Sets the moment of inertia about the axle, in kg·m².
    pub const fn with_inertia(self, inertia: f32) -> Self {
        Self { inertia: Some(inertia), ..self }
    }

    /// Sets how the tyre's force depends on its slip.
    pub const fn with_slip_curve(self, slip_curve: SlipCurve) -> Self {
        Self { slip_curve, ..self }
    }

    pub(super) fn check(&self) -> Checked {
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
        within("wheel brake_torque", self.brake_torque, AMOUNT)?;
        within("wheel handbrake_torque", self.handbrake_torque, AMOUNT)?;
        within("wheel inertia", self.inertia.unwrap_or(1.0), 1e-12..=1e12)?;
        self.slip_curve.check()
    }
}

/// Gives one [`Wheel`] controls of its own, in place of its [`Vehicle`]'s. A tank steers by giving
/// its two sides different throttles.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct WheelInput {
    /// The share of the wheel's [`drive_torque`](Wheel::drive_torque), from −1 to 1.
    pub throttle: Option<f32>,
    /// The share of the wheel's [`brake_torque`](Wheel::brake_torque), from 0 to 1.
    pub brake: Option<f32>,
    /// The share of the wheel's [`steering_angle`](Wheel::steering_angle), from −1 to 1.
    pub steering: Option<f32>,
}

impl WheelInput {
    /// The vehicle's controls, with the wheel's own in their place.
    pub(super) fn over(&self, vehicle: Vehicle) -> Checked<Vehicle> {
        Vehicle {
            throttle: self.throttle.unwrap_or(vehicle.throttle),
            brake: self.brake.unwrap_or(vehicle.brake),
            steering: self.steering.unwrap_or(vehicle.steering),
            ..vehicle
        }
        .checked()
    }
}

/// What a [`Wheel`] did in the last step.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[non_exhaustive]
#[type_path = "bevy_cairn::kit::vehicle"]
pub struct WheelState {
    /// How far the spring is compressed, in metres.
    pub compression: f32,
    /// How fast the wheel turns forward, in rad/s. Each step reads it and writes it.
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
#[type_path = "bevy_cairn::kit::vehicle"]
pub struct WheelContact {
    /// The collider.
    #[entities]
    pub entity: Entity,
    /// The point of contact, in the world.
    pub point: Vec3,
    /// The normal out of the ground.
    pub normal: Vec3,
    /// The force on the vehicle from spring and tyre together, in newtons.
    pub force: Vec3,
    /// Whether the tyre is at the limit of its grip.
    pub skidding: bool,
    /// The elastic deflection of the tyre along the ground, in metres and in world axes.
    pub(super) creep: Vec3,
    /// The velocity of the ground's surface at `point`.
    pub ground_velocity: Vec3,
    /// The index of the ground's material, if the collider has
    /// [`TriangleMaterials`](crate::TriangleMaterials).
    #[reflect(default)]
    pub material: Option<u8>,
}
