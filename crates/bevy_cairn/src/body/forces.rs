//! One-off forces, impulses and accelerations. [`Forces`] reads a body's pose and velocity, and
//! appends to the body's [`Loads`], which `sync::loads` hands to the engine and empties before each
//! step. Only the `…_velocity_mut` methods change a velocity at once.

use bevy::ecs::query::QueryData;
use bevy::prelude::*;
use cairn_physics::Waking;

use crate::body::{AngularVelocity, ComputedCenterOfMass, LinearVelocity, Position, Rotation};

/// Query data that applies forces and impulses to a body, through the methods of
/// [`WriteRigidBodyForces`].
///
/// A force acts throughout the next step. An impulse acts at the start of that step, with the mass
/// that the body has then, so it works on a body that was spawned or given another mass in the same
/// frame. Both wake the body.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// fn updraught(mut bodies: Query<Forces>) {
///     for mut forces in &mut bodies {
///         forces.apply_force(Vec3::Y * 20.0);
///     }
/// }
/// # bevy::ecs::system::assert_is_system(updraught);
/// ```
#[derive(QueryData)]
#[query_data(mutable)]
pub struct Forces {
    position: &'static Position,
    rotation: &'static Rotation,
    center: &'static ComputedCenterOfMass,
    linear_velocity: &'static mut LinearVelocity,
    angular_velocity: &'static mut AngularVelocity,
    loads: &'static mut Loads,
}

/// The forces, impulses and accelerations that were applied to a body since the last step.
#[derive(Component, Clone, Default, Reflect)]
#[component(clone_behavior = Ignore)]
#[reflect(opaque, Clone)]
#[cfg_attr(
    feature = "serialize",
    derive(serde::Serialize, serde::Deserialize),
    reflect(Serialize, Deserialize)
)]
pub struct Loads(pub(crate) Vec<Load>);

/// One force, impulse or acceleration: a linear and an angular part, in world axes.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct Load {
    pub(crate) kind: LoadKind,
    pub(crate) linear: Vec3,
    pub(crate) angular: Vec3,
    /// The offset from the body's origin to the point where `linear` acts. `None` is the centre of
    /// mass.
    pub(crate) offset: Option<Vec3>,
    /// Whether the load wakes the body, or lets it sleep.
    pub(crate) waking: Waking,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum LoadKind {
    Force,
    Impulse,
    Acceleration,
}

impl Load {
    pub(crate) fn new(kind: LoadKind, linear: Vec3, angular: Vec3) -> Self {
        Self { kind, linear, angular, offset: None, waking: Waking::Wake }
    }
}

/// [`Forces`] that let a body fall asleep, and have no effect on a sleeping body.
pub struct NonWakingForcesItem<'a, 'w, 's>(&'a mut ForcesItem<'w, 's>);

impl<'w, 's> ForcesItem<'w, 's> {
    /// Gives the methods of [`Forces`] in a form that does not wake the body.
    pub fn non_waking(&mut self) -> NonWakingForcesItem<'_, 'w, 's> {
        NonWakingForcesItem(self)
    }

    /// Mutable access to the body's linear velocity, in m/s.
    pub fn linear_velocity_mut(&mut self) -> &mut Vec3 {
        &mut self.linear_velocity.0
    }

    /// Mutable access to the body's angular velocity, in rad/s.
    pub fn angular_velocity_mut(&mut self) -> &mut Vec3 {
        &mut self.angular_velocity.0
    }
}

/// What the two public traits need from a query item. The module is private, so that no other crate
/// can implement them.
mod sealed {
    use super::*;

    pub struct State<'a> {
        pub position: &'a Position,
        pub rotation: &'a Rotation,
        /// The centre of mass, in the body's frame.
        pub local_center: Vec3,
        pub velocity: cairn_physics::Velocity,
    }

    pub trait Sealed {
        fn state(&self) -> State<'_>;
        fn push(&mut self, load: Load);
    }

    impl Sealed for ForcesItem<'_, '_> {
        fn state(&self) -> State<'_> {
            let velocity = cairn_physics::Velocity {
                linear: self.linear_velocity.0,
                angular: self.angular_velocity.0,
            };
            State {
                position: self.position,
                rotation: self.rotation,
                local_center: self.center.0,
                velocity,
            }
        }

        fn push(&mut self, load: Load) {
            self.loads.0.push(load);
        }
    }

    impl Sealed for NonWakingForcesItem<'_, '_, '_> {
        fn state(&self) -> State<'_> {
            self.0.state()
        }

        fn push(&mut self, load: Load) {
            self.0.push(Load { waking: Waking::LetSleep, ..load });
        }
    }
}

/// Reads the pose and velocity of a body that is queried with [`Forces`].
pub trait ReadRigidBodyForces: sealed::Sealed {
    /// The position of the body's origin in the world.
    fn position(&self) -> &Position {
        self.state().position
    }

    /// The body's rotation in the world.
    fn rotation(&self) -> &Rotation {
        self.state().rotation
    }

    /// The body's linear velocity in m/s, without the impulses that wait for the next step.
    fn linear_velocity(&self) -> Vec3 {
        self.state().velocity.linear
    }

    /// The body's angular velocity in rad/s, without the impulses that wait for the next step.
    fn angular_velocity(&self) -> Vec3 {
        self.state().velocity.angular
    }

    /// The velocity of the body at a point of the world, in m/s.
    fn velocity_at_point(&self, point: Vec3) -> Vec3 {
        let center = self.position().0 + self.rotation() * self.state().local_center;
        self.linear_velocity() + self.angular_velocity().cross(point - center)
    }
}

/// Declares the five `apply_…` methods of each [`LoadKind`].
macro_rules! loads {
    ($($kind:ident $linear:literal $angular:literal: $central:ident $at_point:ident $local:ident $turn:ident $local_turn:ident;)*) => {$(
        #[doc = concat!("Applies ", $linear, " at the centre of mass, in world axes.")]
        fn $central(&mut self, vector: Vec3) {
            self.push(Load::new(LoadKind::$kind, vector, Vec3::ZERO));
        }

        #[doc = concat!("Applies ", $linear, " at a point of the world, in world axes.")]
        fn $at_point(&mut self, vector: Vec3, point: Vec3) {
            let offset = Some(point - self.position().0);
            self.push(Load { offset, ..Load::new(LoadKind::$kind, vector, Vec3::ZERO) });
        }

        #[doc = concat!("Applies ", $linear, " at the centre of mass, in the body's axes.")]
        fn $local(&mut self, vector: Vec3) {
            self.$central(self.rotation() * vector);
        }

        #[doc = concat!("Applies ", $angular, ", in world axes.")]
        fn $turn(&mut self, vector: Vec3) {
            self.push(Load::new(LoadKind::$kind, Vec3::ZERO, vector));
        }

        #[doc = concat!("Applies ", $angular, ", in the body's axes.")]
        fn $local_turn(&mut self, vector: Vec3) {
            self.$turn(self.rotation() * vector);
        }
    )*};
}

/// Applies forces, impulses and accelerations to a body that is queried with [`Forces`].
///
/// Forces are in N and torques in N·m. Impulses are in N·s or N·m·s, and accelerations in m/s² or
/// rad/s².
pub trait WriteRigidBodyForces: ReadRigidBodyForces {
    loads! {
        Force "a force" "a torque":
            apply_force apply_force_at_point apply_local_force apply_torque apply_local_torque;
        Impulse "an impulse" "an angular impulse":
            apply_linear_impulse apply_linear_impulse_at_point apply_local_linear_impulse
            apply_angular_impulse apply_local_angular_impulse;
        Acceleration "an acceleration" "an angular acceleration":
            apply_linear_acceleration apply_linear_acceleration_at_point apply_local_linear_acceleration
            apply_angular_acceleration apply_local_angular_acceleration;
    }
}

impl ReadRigidBodyForces for ForcesItem<'_, '_> {}
impl WriteRigidBodyForces for ForcesItem<'_, '_> {}
impl ReadRigidBodyForces for NonWakingForcesItem<'_, '_, '_> {}
impl WriteRigidBodyForces for NonWakingForcesItem<'_, '_, '_> {}
