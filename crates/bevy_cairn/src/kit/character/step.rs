//! The two systems, before and after the solver.

use bevy::ecs::query::QueryData;
use bevy::prelude::*;
use cairn_physics::Norm;

use super::stride::Stride;
use super::walker::{Surroundings, Walker};
use crate::kit::bodies::Push;
use crate::kit::check::bounded;
use crate::kit::frames::Frames;
use crate::math::rotation_arc;
use crate::prelude::*;

#[derive(QueryData)]
#[query_data(mutable)]
pub(super) struct Character {
    entity: Entity,
    controller: &'static CharacterController,
    input: &'static mut CharacterInput,
    state: &'static mut CharacterState,
    position: &'static mut Position,
    rotation: &'static mut Rotation,
    velocity: &'static mut LinearVelocity,
    collider: Option<&'static Collider>,
    gravity_scale: Option<&'static GravityScale>,
}

type Characters<'w, 's> = Query<'w, 's, Character, Without<RigidBodyDisabled>>;

pub(super) fn set_off(
    mut characters: Characters,
    world: Surroundings,
    If(gravity): If<Res<Gravity>>,
    mut faults: PhysicsFaults,
    mut commands: Commands,
) -> Vec<Push> {
    let mut pushes = Vec::new();
    for mut character in &mut characters {
        let (entity, controller) = (character.entity, character.controller);
        let gravity = gravity.0.length() * character.gravity_scale.map_or(1.0, |scale| scale.0);
        let launch = bounded("character launch velocity", character.state.velocity);
        let checked = controller.check().and(character.input.check()).and(launch);
        // Physics itself reports a bad pose or gravity.
        if faults.check::<CharacterController, _>(entity, checked).is_none()
            || !(character.position.is_finite()
                && character.rotation.is_finite()
                && gravity.is_finite())
        {
            character.velocity.set_if_neq(LinearVelocity::ZERO);
            character
                .state
                .set_if_neq(CharacterState { height: character.state.height, ..default() });
            continue;
        }
        let shape = character.advance(&world, gravity, &mut pushes);
        if character.collider != Some(&shape) {
            commands.entity(entity).try_insert(shape);
        }
    }
    pushes
}

impl CharacterItem<'_, '_> {
    /// Plans the step, and returns the shape that it was planned for.
    fn advance(&mut self, world: &Surroundings, gravity: f32, pushes: &mut Vec<Push>) -> Collider {
        let (controller, dt) = (self.controller, world.time.delta_secs());
        let (mut before, input) = (*self.state, *self.input);
        self.input.set_if_neq(CharacterInput { jump: None, ..input });
        let mut height = before.height.unwrap_or(controller.height).min(controller.height);
        let speed = before.velocity.length() + input.velocity.length() + self.velocity.length();
        let range = (self.position.0, (speed + input.jump.unwrap_or(0.0)) * dt);
        let mut walker = Walker::new(world, (self.entity, controller), height, range);

        let start = self.take_stand(&walker, before.ground.as_mut());
        if height < controller.height {
            let room = walker.headroom(start, controller.height - height);
            height =
                if room < controller.height - height { height + room } else { controller.height };
            walker.shape = controller.capsule(height);
        }

        let wish = walker.level(input.velocity);
        let pace = walker.level(before.velocity).move_towards(wish, controller.acceleration * dt);
        let (velocity, Stride { feet, velocity: kept, ground, bumps }) =
            match (before.ground, input.jump) {
                (Some(ground), None) => (pace + ground.velocity, walker.walk(start, pace, &ground)),
                (Some(ground), Some(jump)) => {
                    let climb = walker.along(pace, ground.normal).dot(walker.up).max(0.0);
                    let velocity = pace + ground.velocity + walker.up * (jump + climb);
                    (velocity, walker.fly(start, velocity, wish, gravity))
                }
                (None, _) => (before.velocity, walker.fly(start, before.velocity, wish, gravity)),
            };
        walker.shove(&bumps, velocity, pushes);
        let load = ground.map_or(0.0, |ground| walker.weigh(&before, &ground, gravity, pushes));

        let carried = ground.map_or(Vec3::ZERO, |ground| ground.velocity);
        self.velocity.set_if_neq(LinearVelocity((feet - self.position.0) / dt + carried));
        self.state.set_if_neq(CharacterState {
            velocity: kept,
            ground,
            height: Some(height),
            load,
        });
        walker.shape
    }

    /// Makes up for what the game did since the last step, and returns where the feet then are.
    fn take_stand(&mut self, walker: &Walker, ground: Option<&mut CharacterGround>) -> Vec3 {
        if let Some((feet, yaw)) = ground.map(|ground| walker.ride(self.position.0, ground)) {
            self.position.set_if_neq(Position(feet));
            self.rotation.set_if_neq(Rotation(yaw * self.rotation.0));
        }
        let spine = (self.rotation.0 * Vec3::Y).normalize_or(walker.up);
        if spine.distance(walker.up) > 1e-3 {
            self.rotation.0 = (rotation_arc(spine, walker.up) * self.rotation.0).unit();
        }
        let feet = walker.free(self.position.0);
        // To cover so long a way within a step would kick whatever lies on it.
        if feet.distance(self.position.0) > self.controller.radius {
            self.position.0 = feet;
        }
        feet
    }
}

/// The body went with the velocity that its ground had before the step, in a straight line.
pub(super) fn arrive(mut characters: Characters, world: Surroundings, mut frames: Frames) {
    let dt = world.time.delta_secs();
    for mut character in &mut characters {
        let Some(mut ground) = character.state.ground else { continue };
        let has_moved = world.pose(ground.body).is_some_and(|pose| pose != ground.followed);
        if !has_moved && ground.velocity == Vec3::ZERO {
            continue;
        }
        let (entity, guess) = (character.entity, ground.velocity * dt);
        let (start, height) = (character.position.0 - guess, character.state.height());
        let walker =
            Walker::new(&world, (entity, character.controller), height, (start, guess.length()));
        let (feet, yaw) = walker.ride(start, &mut ground);
        character.state.ground = Some(ground);

        // Not its `Position`, which would overrule what the game does to the `Transform` next.
        frames.overrule(entity, feet, yaw * character.rotation.0);
        // A kinematic body without a velocity would take a step to follow.
        if character.velocity.0 == Vec3::ZERO {
            character.velocity.0 = (feet - character.position.0) / dt;
        }
    }
}
