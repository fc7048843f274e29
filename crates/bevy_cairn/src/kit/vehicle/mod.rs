//! A vehicle: a dynamic body whose suspension, tyres and drivetrain are [`CustomConstraints`]. This
//! file has the plugin, the controls and the anti-roll bars. The systems are in `step`: one casts
//! the wheels and writes the constraints before a step, and one updates the wheels after it.

mod cast;
mod drivetrain;
mod rows;
mod step;
mod tyre;
mod wheel;

use bevy::prelude::*;
pub use drivetrain::{Differential, Driven, Drivetrain, Gearbox, VehicleEngine};
pub use tyre::SlipCurve;
pub use wheel::{Wheel, WheelContact, WheelInput, WheelState};

use super::check::{AMOUNT, Checked, within};
use crate::prelude::*;

/// Makes [`Vehicle`] work.
#[derive(Clone, Copy, Debug, Default)]
pub struct VehiclePlugin;

impl Plugin for VehiclePlugin {
    fn build(&self, app: &mut App) {
        app.snapshot_component::<Vehicle>()
            .snapshot_component::<Drivetrain>()
            .snapshot_component::<AntiRollBars>()
            .snapshot_component::<Wheel>()
            .snapshot_component::<WheelInput>()
            .snapshot_component::<WheelState>()
            .add_observer(step::rebase_contacts)
            .add_systems(
                PhysicsSchedule,
                step::read_results
                    .after(PhysicsStepSystems::Finalize)
                    .before(PhysicsStepSystems::Last),
            );
        super::rows::add_systems::<Vehicle, _>(app, step::describe);
    }

    fn finish(&self, app: &mut App) {
        crate::error::expect_physics::<Self>(app);
    }
}

/// Makes a dynamic body a vehicle that rolls on the [`Wheel`]s among its children, and holds the
/// vehicle's controls. The vehicle's front is −Z, and its top is +Y. Needs [`VehiclePlugin`].
///
/// The vehicle writes its entity's [`CustomConstraints`], so put your own on another entity.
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
#[require(RigidBody::Dynamic, CustomConstraints)]
#[non_exhaustive]
pub struct Vehicle {
    /// The throttle, from −1, full reverse, to 1.
    pub throttle: f32,
    /// The brake, from 0 to 1.
    pub brake: f32,
    /// The steering, from −1, full right, to 1, full left.
    pub steering: f32,
    /// The handbrake, from 0 to 1.
    #[cfg_attr(feature = "serialize", serde(default))]
    pub handbrake: f32,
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
            handbrake: control("vehicle handbrake", self.handbrake, 0.0)?,
        })
    }
}

/// The anti-roll bars of a [`Vehicle`].
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct AntiRollBars(pub Vec<AntiRollBar>);

/// A spring against any difference between the compressions of two wheels.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct AntiRollBar {
    /// The indices of the two wheels among the vehicle's [`Wheel`] children.
    pub wheels: [usize; 2],
    /// The force on each wheel for each metre of the difference, in N/m.
    pub stiffness: f32,
}

impl AntiRollBars {
    /// Checks the bars of a vehicle with this many wheels.
    fn check(&self, wheels: usize) -> Checked {
        self.0.iter().try_for_each(|bar| {
            let last = bar.wheels[0].max(bar.wheels[1]);
            within("anti-roll bar's wheel", last as f32, 0.0..=wheels as f32 - 1.0)?;
            within("anti-roll bar stiffness", bar.stiffness, AMOUNT)
        })
    }
}
