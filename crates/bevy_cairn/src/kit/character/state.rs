//! What a character reports after a step, and what it remembers for the next. It is plain data,
//! which the character's systems write, chiefly `finish`. A game only reads it, or calls `launch`.

use bevy::ecs::entity::MapEntities;
use bevy::prelude::*;

/// The friction coefficient up to which a surface is ice, and gives a character no more than
/// Coulomb friction.
const ICE_FRICTION: f32 = 0.1;

/// The friction coefficient from which a surface is firm, and gives a character its full
/// acceleration.
const FIRM_FRICTION: f32 = 0.3;

/// The state of a character after the last step. The velocity at which it really moved is its
/// [`LinearVelocity`](crate::LinearVelocity).
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[type_path = "bevy_cairn::kit::character"]
pub struct CharacterState {
    /// The velocity in m/s. On the ground it is horizontal, relative to the ground's body, and
    /// without what the solver added in the last step. In the air it is in the world.
    pub(super) velocity: Vec3,
    #[entities]
    pub(super) ground: Option<CharacterGround>,
    /// The capsule's present height. There is none before the first step.
    pub(super) height: Option<f32>,
    /// The force with which the character pressed on what supports it, in newtons.
    pub(super) load: f32,
    /// A new character has no last step, nor has one from a snapshot of the first release.
    #[reflect(default)]
    #[cfg_attr(feature = "serialize", serde(default))]
    pub(super) last_step: Option<LastStep>,
    /// The character's ragdoll, from when it has limbs until the character has stood up.
    #[reflect(default)]
    #[cfg_attr(feature = "serialize", serde(default))]
    pub(super) ragdoll: Option<RagdollState>,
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

    /// The force along `up` with which the character's contacts bore it in the last step, in
    /// newtons. This is its weight at rest, and more in a landing.
    pub fn load(&self) -> f32 {
        self.load
    }

    /// Throws the character through the air at this velocity in m/s, as a blast or a jump pad
    /// would.
    pub fn launch(&mut self, velocity: Vec3) {
        if let Some(step) = &mut self.last_step {
            step.carry = self.ground.map_or(step.carry, |ground| ground.velocity);
            step.is_overruled = true;
        }
        (self.velocity, self.ground) = (velocity, None);
    }

    /// Whether the body is to take its velocity from this state, as after a launch.
    pub(super) fn sets_velocity(&self) -> bool {
        self.last_step.is_none_or(|step| step.is_overruled)
    }
}

/// What a character stands on.
#[derive(Clone, Copy, Debug, PartialEq, Reflect, MapEntities)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[type_path = "bevy_cairn::kit::character"]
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
    /// The velocity of the ground at `point` in m/s, with that of its surface if it is a belt.
    pub velocity: Vec3,
    /// The pose that the ground's body had when `point` was found.
    pub(super) followed: Isometry3d,
}

/// What a character bumped into, or was hit by, in the last step, with one entry for each collider.
/// The ground is listed in the step in which the character lands on it. A wall is listed for as
/// long as the character walks against it.
#[derive(Component, Clone, Debug, Default, PartialEq, Deref, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct CharacterHits(#[entities] pub(super) Vec<CharacterHit>);

/// One entry of [`CharacterHits`].
#[derive(Clone, Copy, Debug, PartialEq, Reflect, MapEntities)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct CharacterHit {
    /// The collider.
    #[entities]
    pub entity: Entity,
    /// The collider's body, if it has one.
    #[entities]
    pub body: Option<Entity>,
    /// The point of the hit, in the world.
    pub point: Vec3,
    /// The normal out of the collider.
    pub normal: Vec3,
    /// The speed at which the two approached each other along the normal, in m/s.
    pub speed: f32,
}

/// How a character was set to move in the last step. Whatever else its body has done since is the
/// work of the solver or the game. Velocities are in m/s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct LastStep {
    /// Where the step left the feet.
    pub feet: Vec3,
    /// The planned velocity relative to the ground's body, with the climb or descent.
    pub path: Vec3,
    /// The velocity at which the ground's body carried the character. In the air it is that of the
    /// last ground, relative to which the character steers.
    pub carry: Vec3,
    /// The angular velocity about `up` that the character took from its ground, in rad/s.
    pub spin: Vec3,
    /// The way from the feet to the place on turning ground where they should have ended, in
    /// metres. The next step makes up for it.
    pub lag: Vec3,
    /// If the character was pushing a body, its horizontal velocity when the step began.
    pub pushing_at: Option<Vec3>,
    /// Whether a launch has since replaced the character's velocity.
    pub is_overruled: bool,
    /// The surface of the ground.
    pub surface: Surface,
}

/// The material of a contact, after the game's hooks.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Surface {
    /// The coefficient of friction.
    pub friction: f32,
    /// The velocity at which the surface slides over its body, as a belt does, in m/s.
    pub velocity: Vec3,
}

impl Default for Surface {
    fn default() -> Self {
        Self { friction: FIRM_FRICTION, velocity: Vec3::ZERO }
    }
}

impl Surface {
    /// How firm a footing the surface gives, from 0 on ice to 1. It is the share of its
    /// acceleration that a character gets outright, and not through friction.
    pub fn grip(&self) -> f32 {
        let share = f32::inverse_lerp(ICE_FRICTION, FIRM_FRICTION, self.friction).clamp(0.0, 1.0);
        share * share
    }
}

/// What a character remembers of its ragdoll.
#[derive(Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct RagdollState {
    /// The position of the first limb.
    pub position: Vec3,
    /// The velocity of the first limb, in m/s.
    pub velocity: Vec3,
    /// Whether the game has moved the character since it fell.
    pub is_placed: bool,
    /// Whether the character was given `RigidBodyDisabled` for the ragdoll's sake.
    pub disabled_body: bool,
    /// Whether the character was given `ColliderDisabled` for the ragdoll's sake.
    pub disabled_collider: bool,
}
