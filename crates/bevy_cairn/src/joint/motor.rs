//! The motors of joints, as plain data, and their conversion to the engine's `Drive`: a spring and
//! damper on one axis, with a cap on its force.

use bevy::prelude::*;
use cairn_physics::{Drive, Spring};

/// How a motor turns its errors in position and in speed into a force or torque.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum MotorModel {
    /// The motor acts as a spring to the target position, with the same response at any mass.
    SpringDamper {
        /// The spring's frequency, in hertz.
        frequency: f32,
        /// The damping ratio. A ratio of 1 gives the quickest approach without overshoot.
        damping_ratio: f32,
    },
    /// The motor exerts a force or torque in proportion to its errors.
    ForceBased {
        /// The force or torque for each unit of error in position, in N/m or N·m/rad.
        stiffness: f32,
        /// The force or torque for each unit of error in speed, in N·s/m or N·m·s/rad.
        damping: f32,
    },
    /// The motor gives an acceleration in proportion to its errors, with the same response at any
    /// mass.
    AccelerationBased {
        /// The acceleration for each unit of error in position, in 1/s².
        stiffness: f32,
        /// The acceleration for each unit of error in speed, in 1/s.
        damping: f32,
    },
    /// The motor holds the target speed exactly, as far as its greatest force or torque allows, and
    /// ignores the target position.
    Velocity,
}

impl MotorModel {
    /// A critically damped spring of 5 Hz.
    pub const DEFAULT: Self = Self::SpringDamper { frequency: 5.0, damping_ratio: 1.0 };

    fn drive(self, position: f32, speed: f32, max_force: f32) -> Drive {
        let mut drive = Drive::motor(speed, max_force);
        match self {
            Self::SpringDamper { frequency, damping_ratio } => {
                drive = Drive::spring(position, Spring::new(frequency, damping_ratio));
            }
            Self::ForceBased { stiffness, damping }
            | Self::AccelerationBased { stiffness, damping } => {
                (drive.stiffness, drive.damping) = (stiffness, damping);
            }
            Self::Velocity => {}
        }
        (drive.position, drive.speed, drive.max_force) = (position, speed, max_force);
        drive.per_unit_mass = !matches!(self, Self::ForceBased { .. });
        drive
    }
}

impl Default for MotorModel {
    fn default() -> Self {
        Self::DEFAULT
    }
}

// Defines `AngularMotor` and `LinearMotor`, which differ only in their units and the name of the
// cap.
macro_rules! motor {
    ($(#[$doc:meta])* $name:ident, $variant:ident, $unit:literal, $cap:ident, $with_cap:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Reflect)]
        #[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
        pub struct $name {
            /// Whether the motor acts.
            pub enabled: bool,
            #[doc = concat!("The target speed, in ", $unit, " a second.")]
            pub target_velocity: f32,
            #[doc = concat!("The target position, in ", $unit, ".")]
            pub target_position: f32,
            /// The greatest force in newtons, or torque in N·m, that the motor can exert. There is
            /// no cap by default.
            pub $cap: f32,
            /// How the motor responds to its errors in position and speed.
            pub motor_model: MotorModel,
        }

        impl $name {
            /// Creates an enabled motor whose target position and speed are zero.
            pub const fn new(motor_model: MotorModel) -> Self {
                Self { enabled: true, target_velocity: 0.0, target_position: 0.0, $cap: f32::MAX, motor_model }
            }

            /// Creates a motor that is switched off.
            pub const fn new_disabled(motor_model: MotorModel) -> Self {
                Self { enabled: false, ..Self::new(motor_model) }
            }

            /// Switches the motor on or off.
            pub const fn set_enabled(&mut self, enabled: bool) -> &mut Self {
                self.enabled = enabled;
                self
            }

            /// Sets the target speed.
            pub const fn with_target_velocity(self, target_velocity: f32) -> Self {
                Self { target_velocity, ..self }
            }

            /// Sets the target position.
            pub const fn with_target_position(self, target_position: f32) -> Self {
                Self { target_position, ..self }
            }

            /// Sets the greatest force or torque that the motor can exert.
            pub const fn $with_cap(self, $cap: f32) -> Self {
                Self { $cap, ..self }
            }

            /// Sets the motor's model.
            pub const fn with_motor_model(self, motor_model: MotorModel) -> Self {
                Self { motor_model, ..self }
            }

            pub(super) fn drive(self) -> Option<Drive> {
                self.enabled.then(|| self.motor_model.drive(self.target_position, self.target_velocity, self.$cap))
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::new(MotorModel::DEFAULT)
            }
        }

        impl From<$name> for JointMotor {
            fn from(motor: $name) -> Self {
                Self::$variant(motor)
            }
        }
    };
}

motor! {
    /// Turns a joint to an angle, which may be several turns away, or at a speed.
    ///
    /// ```
    /// # use bevy_cairn::prelude::*;
    /// let wheel = AngularMotor::new(MotorModel::Velocity).with_target_velocity(20.0).with_max_torque(300.0);
    /// let servo = AngularMotor::default().with_target_position(1.5);
    /// ```
    AngularMotor, Angular, "radians", max_torque, with_max_torque
}

motor! {
    /// Slides a joint to an offset, or at a speed.
    LinearMotor, Linear, "metres", max_force, with_max_force
}

/// Either kind of motor, as [`Joint::with_motor`](crate::Joint::with_motor) takes it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum JointMotor {
    /// A motor that turns about an axis.
    Angular(AngularMotor),
    /// A motor that slides along an axis.
    Linear(LinearMotor),
}
