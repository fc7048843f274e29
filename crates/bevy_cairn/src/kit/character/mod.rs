//! A kinematic character controller: a capsule that walks. This file has its components, and `step`
//! its systems.
//!
//! Before the solver runs, a character finds its path through the colliders as they are then. Its
//! kinematic body is given the velocity that follows that path, plus the velocity of its ground.
//! After the solver, its pose is corrected by how the ground really moved.

mod forces;
mod ground;
mod movement;
mod mover;
mod step;

use std::f32::consts::FRAC_PI_4;

use bevy::ecs::entity::MapEntities;
use bevy::prelude::*;

use super::bodies;
use super::check::{AMOUNT, CAP, Checked, SIZE, bounded, within};
use crate::prelude::*;

/// Makes [`CharacterController`] work.
#[derive(Clone, Copy, Debug, Default)]
pub struct CharacterPlugin;

impl Plugin for CharacterPlugin {
    fn build(&self, app: &mut App) {
        use PhysicsStepSystems as Step;
        let plan_moves = step::plan_moves.pipe(bodies::apply).after(Step::First).before(Step::Sync);
        let follow_ground = step::follow_ground.after(Step::Finalize).before(Step::Last);
        app.snapshot_component::<CharacterController>()
            .snapshot_component::<CharacterInput>()
            .snapshot_component::<CharacterState>()
            .add_systems(PhysicsSchedule, (plan_moves, follow_ground));
    }

    fn finish(&self, app: &mut App) {
        crate::error::expect_physics::<Self>(app);
    }
}

/// Makes an entity a character: an upright capsule with its origin at its feet, steered by
/// [`CharacterInput`]. Needs [`CharacterPlugin`].
///
/// The character is a kinematic body, and the plugin gives it a [`Collider`]. It obeys its
/// [`CollisionLayers`] and [`GravityScale`], and stands still with [`RigidBodyDisabled`]. Set its
/// `Transform` to turn or teleport it, but leave the scale at one.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// fn spawn(mut commands: Commands) {
///     commands.spawn((CharacterController::new(0.3, 1.8), Transform::from_xyz(0.0, 0.0, 5.0)));
/// }
///
/// fn hop_along(mut characters: Query<(&mut CharacterInput, &CharacterState)>) {
///     for (mut input, state) in &mut characters {
///         input.velocity = Vec3::NEG_Z * 4.0;
///         if state.ground().is_some() {
///             input.jump = Some(5.0);
///         }
///     }
/// }
/// # bevy::ecs::system::assert_is_system(hop_along);
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[require(RigidBody::Kinematic, CharacterInput, CharacterState)]
#[non_exhaustive]
pub struct CharacterController {
    /// The capsule's radius, by default 0.3 m.
    pub radius: f32,
    /// The height from feet to crown, by default 1.8 m. Lower the height to crouch. The character
    /// grows back only as far as there is room.
    pub height: f32,
    /// The direction along which the body's Y axis is kept. The character falls the opposite way,
    /// with the strength of [`Gravity`].
    pub up: Dir3,
    /// The steepest slope that the character can stand on, in radians. The default is 45°.
    pub max_slope: f32,
    /// The highest step that the character can climb. The default is 0.3 m.
    pub step_height: f32,
    /// How far the character follows ground that drops away. The default is 0.35 m.
    pub snap_distance: f32,
    /// The acceleration with which the character starts, stops and turns on the ground. The default
    /// is 50 m/s², and the value may be infinite.
    pub acceleration: f32,
    /// The acceleration with which the character steers in the air. The default is 10 m/s².
    pub air_acceleration: f32,
    /// The mass with which the character presses on a dynamic body. By default 80 kg.
    pub mass: f32,
    /// The greatest force with which the character pushes a dynamic body. By default 400 N.
    pub push_force: f32,
}

impl Default for CharacterController {
    fn default() -> Self {
        Self::new(0.3, 1.8)
    }
}

impl CharacterController {
    /// Creates a character with this radius and height in metres. The other fields have their
    /// defaults, which suit a person.
    pub const fn new(radius: f32, height: f32) -> Self {
        Self {
            radius,
            height,
            up: Dir3::Y,
            max_slope: FRAC_PI_4,
            step_height: 0.3,
            snap_distance: 0.35,
            acceleration: 50.0,
            air_acceleration: 10.0,
            mass: 80.0,
            push_force: 400.0,
        }
    }

    /// Sets the up direction.
    pub const fn with_up(self, up: Dir3) -> Self {
        Self { up, ..self }
    }

    /// Sets the steepest slope that the character can stand on, in radians.
    pub const fn with_max_slope(self, max_slope: f32) -> Self {
        Self { max_slope, ..self }
    }

    /// Sets the highest step that the character can climb, in metres.
    pub const fn with_step_height(self, step_height: f32) -> Self {
        Self { step_height, ..self }
    }

    /// The gap that the capsule keeps to everything, in metres.
    fn skin(&self) -> f32 {
        self.radius / 30.0
    }

    /// The collider for this height. The capsule begins one skin above the feet, so that the feet
    /// lie on the ground.
    fn capsule(&self, height: f32) -> Collider {
        let low = self.radius + self.skin();
        let high = (height - self.radius).max(low + self.skin());
        Collider::capsule_endpoints(self.radius, Vec3::Y * low, Vec3::Y * high)
    }

    fn check(&self) -> Checked {
        within("character radius", self.radius, SIZE)?;
        within("character height", self.height, 2.0 * self.radius..=2.0 * SIZE.end())?;
        within("length of the character's up", self.up.length(), 0.9999..=1.0001)?;
        within("character max_slope", self.max_slope, 0.0..=1.56)?;
        within("character step_height", self.step_height, 0.0..=*SIZE.end())?;
        within("character snap_distance", self.snap_distance, 0.0..=*SIZE.end())?;
        within("character acceleration", self.acceleration, CAP)?;
        within("character air_acceleration", self.air_acceleration, CAP)?;
        within("character mass", self.mass, AMOUNT)?;
        within("character push_force", self.push_force, AMOUNT)
    }
}

/// The movement that the game asks of a character.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[non_exhaustive]
pub struct CharacterInput {
    /// The wanted velocity relative to the ground, in m/s along the world's axes. Any part along
    /// `up` is ignored.
    pub velocity: Vec3,
    /// The speed of a jump, in m/s. The next step resets this to `None`, and jumps if the character
    /// is on the ground.
    pub jump: Option<f32>,
}

impl CharacterInput {
    fn check(&self) -> Checked {
        bounded("character input velocity", self.velocity)?;
        within("character jump speed", self.jump.unwrap_or(0.0), 0.0..=1e6)
    }
}

/// The state of a character after the last step. The velocity at which it really moved is its
/// [`LinearVelocity`].
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct CharacterState {
    /// The velocity in m/s: relative to the ground while on the ground, and in the world while in
    /// the air.
    velocity: Vec3,
    #[entities]
    ground: Option<CharacterGround>,
    /// The capsule's present height. There is none before the first step.
    height: Option<f32>,
    /// The force with which the character presses on a dynamic ground, in newtons.
    load: f32,
}

impl CharacterState {
    /// The ground that the character stands on. A slope that is too steep does not count as ground.
    pub fn ground(&self) -> Option<&CharacterGround> {
        self.ground.as_ref()
    }

    /// The character's present height in metres, which under a low ceiling is less than the
    /// controller's `height`. It is zero before the first step.
    pub fn height(&self) -> f32 {
        self.height.unwrap_or(0.0)
    }

    /// Throws the character through the air at this velocity in m/s, as a blast or a jump pad
    /// would.
    pub fn launch(&mut self, velocity: Vec3) {
        (self.velocity, self.ground) = (velocity, None);
    }
}

/// What a character stands on.
#[derive(Clone, Copy, Debug, PartialEq, Reflect, MapEntities)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct CharacterGround {
    /// The collider.
    #[entities]
    pub entity: Entity,
    /// The collider's body, if it has one.
    #[entities]
    pub body: Option<Entity>,
    /// The point at which the character stands, in the world.
    pub point: Vec3,
    /// The normal of the surface. On the edge of a stair, this is the normal of the tread.
    pub normal: Vec3,
    /// The velocity of the ground at `point`, in m/s.
    pub velocity: Vec3,
    /// The pose that the ground's body had when the character last moved along with it.
    followed: Isometry3d,
}
