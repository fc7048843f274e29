//! A character controller: a dynamic capsule that walks. This file has the plugin, the components
//! that a game writes, and the controller's geometry and checks. `state` has the components that a
//! game reads. *Traction* is friction that pulls a character to the velocity that it wants.
//!
//! | When | Module | What happens |
//! |---|---|---|
//! | Before physics | `body`, `ragdoll` | The character gets the components of its body, or yields to its ragdoll. |
//! | Before collision detection | `plan` | Casts find a path over the ground, and the body gets the velocity that follows it. |
//! | After the game's hooks | `contacts` | The body's contacts are fitted to that path, and the ground's get traction. |
//! | After the solver | `finish` | The contacts tell where the character landed, and what it hit. |

mod body;
mod contacts;
mod finish;
mod ground;
mod movement;
mod mover;
mod origin;
mod plan;
mod ragdoll;
mod state;
mod world;

use std::f32::consts::FRAC_PI_4;

use bevy::prelude::*;
pub use state::{CharacterGround, CharacterHit, CharacterHits, CharacterState};

use super::check::{AMOUNT, CAP, Checked, SIZE, bounded, within};
use super::ragdoll::RagdollSystems;
use crate::prelude::*;

/// A character that is not pushing resists a sideways force up to its weight, or up to this many
/// times its `push_force` if that is more, so that its equal cannot shove it.
const HOLDING_FACTOR: f32 = 1.5;

/// Makes [`CharacterController`] work.
#[derive(Clone, Copy, Debug, Default)]
pub struct CharacterPlugin;

impl Plugin for CharacterPlugin {
    fn build(&self, app: &mut App) {
        use PhysicsStepSystems as Step;
        let bodies = (body::describe, ragdoll::yield_to_ragdolls).chain().after(RagdollSystems);
        let steps = (
            plan::wake.after(Step::First).before(Step::Sync),
            (plan::plan_moves, plan::start_moves)
                .chain()
                .after(Step::Sync)
                .before(Step::BroadPhase),
            contacts::fit_contacts
                .pipe(contacts::adjust_contacts)
                .in_set(Step::Assembly)
                .before(crate::budget::plan),
            (finish::finish_moves, ragdoll::follow_limbs)
                .chain()
                .after(Step::Finalize)
                .before(Step::Last),
        );
        app.init_resource::<plan::Plans>()
            .add_observer(origin::rebase)
            .snapshot_component::<CharacterController>()
            .snapshot_component::<CharacterInput>()
            .snapshot_component::<CharacterState>()
            .snapshot_component::<CharacterHits>()
            .add_systems(
                PrePhysicsSchedule,
                (ragdoll::pass_on_launches.before(RagdollSystems), bodies),
            )
            .add_systems(PhysicsSchedule, steps);
    }

    fn finish(&self, app: &mut App) {
        crate::error::expect_physics::<Self>(app);
    }
}

/// Makes an entity a character: an upright capsule with its origin at its feet, steered by
/// [`CharacterInput`]. Needs [`CharacterPlugin`].
///
/// The character is a dynamic body that cannot topple, so forces, impulses and other bodies move it.
/// The plugin gives it its [`Collider`], [`CollisionMargin`], [`Mass`] and [`LockedAxes`]. It obeys
/// its [`CollisionLayers`] and [`GravityScale`], and stands still with [`RigidBodyDisabled`]. Set
/// its `Transform` to turn or teleport it, but leave the scale at one.
///
/// While the entity or one of its descendants has a [`Ragdoll`], the capsule takes no part in
/// physics. When the ragdoll is removed, the character stands up where its first limb lay.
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
#[require(RigidBody::Dynamic, CharacterInput, CharacterState, CharacterHits)]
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
    /// Whether the plugin keeps `up` opposite to the character's gravity, which is [`Gravity`] plus
    /// its [`ConstantLinearAcceleration`]. The default is false.
    #[reflect(default)]
    #[cfg_attr(feature = "serialize", serde(default))]
    pub up_follows_gravity: bool,
    /// The steepest slope that the character can stand on, in radians. The default is 45°.
    pub max_slope: f32,
    /// The highest step that the character can climb. The default is 0.3 m.
    pub step_height: f32,
    /// How far the character follows ground that drops away. The default is 0.35 m.
    pub snap_distance: f32,
    /// The acceleration with which the character starts, stops and turns on firm ground. The default
    /// is 50 m/s², and the value may be infinite.
    pub acceleration: f32,
    /// The acceleration with which the character steers in the air. The default is 10 m/s².
    pub air_acceleration: f32,
    /// The mass of the character's body. By default 80 kg.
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
            up_follows_gravity: false,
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

    /// Has the plugin keep `up` opposite to the character's gravity.
    pub const fn with_up_following_gravity(self) -> Self {
        Self { up_follows_gravity: true, ..self }
    }

    /// Sets the steepest slope that the character can stand on, in radians.
    pub const fn with_max_slope(self, max_slope: f32) -> Self {
        Self { max_slope, ..self }
    }

    /// Sets the highest step that the character can climb, in metres.
    pub const fn with_step_height(self, step_height: f32) -> Self {
        Self { step_height, ..self }
    }

    /// The *skin*: the gap that the capsule keeps to everything, in metres.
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

    /// The height of the capsule at the start of a step, in metres.
    fn height_in(&self, state: &CharacterState) -> f32 {
        state.height.unwrap_or(self.height).min(self.height)
    }

    /// The part of a vector that is perpendicular to `up`.
    fn horizontal(&self, vector: Vec3) -> Vec3 {
        vector.reject_from_normalized(*self.up)
    }

    /// Whether a surface with this normal is no steeper than `max_slope`.
    fn is_walkable(&self, normal: Vec3) -> bool {
        // A slope built at exactly the limit must not depend on rounding.
        self.up.dot(normal) >= ops::cos(self.max_slope + 1e-3)
    }

    /// The velocity along the slope with this `normal` whose horizontal part is `horizontal`.
    fn along_slope(&self, horizontal: Vec3, normal: Vec3) -> Vec3 {
        // The lower bound on the cosine keeps the result finite on a wall.
        horizontal - self.up * horizontal.dot(normal) / self.up.dot(normal).max(1e-2)
    }

    /// The direction in which frictionless surfaces with these normals together bear a weight, if
    /// that is the normal of walkable ground. The sides of a pit bear it straight up.
    fn support(&self, normals: impl IntoIterator<Item = Vec3>) -> Option<Vec3> {
        let sides: Vec<_> = normals.into_iter().filter_map(|it| Dir3::new(it).ok()).collect();
        let reaction = *self.up + MoveAndSlide::project_velocity(-*self.up, &sides);
        reaction.try_normalize().filter(|&normal| self.is_walkable(normal))
    }

    /// The acceleration that, added to this `gravity`, makes it point against `up`. It is zero if
    /// `up` follows gravity.
    fn gravity_correction(&self, gravity: Vec3) -> Vec3 {
        if self.up_follows_gravity { Vec3::ZERO } else { -self.up * gravity.length() - gravity }
    }

    /// The greatest sideways force that a character of this `weight` resists on level ground. Both
    /// are in newtons.
    fn holding_force(&self, weight: f32) -> f32 {
        weight.max(HOLDING_FACTOR * self.push_force).max(f32::MIN_POSITIVE)
    }

    /// Whether the character kicks a body of this mass along, and does not climb on it.
    fn kicks(&self, mass: f32) -> bool {
        mass < self.mass / 4.0
    }

    /// Checks the controller, its input, and the velocity of a launch.
    fn check_with(&self, input: &CharacterInput, state: &CharacterState) -> Checked {
        self.check().and(input.check()).and(bounded("character launch velocity", state.velocity))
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
