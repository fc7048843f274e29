//! The character's two systems, before and after the solver. They read its controller and input,
//! and write its state, collider, velocity and pose.

use bevy::ecs::query::QueryData;
use bevy::prelude::*;
use cairn_physics::Norm;

use super::movement::MoveResult;
use super::mover::{CharacterWorld, Mover};
use crate::kit::bodies::PointForce;
use crate::kit::check::bounded;
use crate::kit::transforms::WorldTransforms;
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

/// Runs before the solver. Gives each character the velocity for this step, and returns its forces
/// on other bodies.
pub(super) fn plan_moves(
    mut characters: Characters,
    world: CharacterWorld,
    If(gravity): If<Res<Gravity>>,
    mut faults: PhysicsFaults,
    mut commands: Commands,
) -> Vec<PointForce> {
    let mut point_forces = Vec::new();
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
        let shape = character.advance(&world, gravity, &mut point_forces);
        if character.collider != Some(&shape) {
            commands.entity(entity).try_insert(shape);
        }
    }
    point_forces
}

impl CharacterItem<'_, '_> {
    /// Plans the character's move for this step, and returns the capsule that the move was planned
    /// for.
    fn advance(
        &mut self,
        world: &CharacterWorld,
        gravity: f32,
        point_forces: &mut Vec<PointForce>,
    ) -> Collider {
        let (controller, dt) = (self.controller, world.time.delta_secs());
        let (mut before, input) = (*self.state, *self.input);
        self.input.set_if_neq(CharacterInput { jump: None, ..input });
        let mut height = before.height.unwrap_or(controller.height).min(controller.height);
        let speed = before.velocity.length() + input.velocity.length() + self.velocity.length();
        let range = (self.position.0, (speed + input.jump.unwrap_or(0.0)) * dt);
        let mut mover = Mover::new(world, (self.entity, controller), height, range);

        let start = self.apply_edits(&mover, before.ground.as_mut());
        if height < controller.height {
            let room = mover.headroom(start, controller.height - height);
            height =
                if room < controller.height - height { height + room } else { controller.height };
            mover.shape = controller.capsule(height);
        }

        let wish = mover.horizontal(input.velocity);
        let walk_velocity =
            mover.horizontal(before.velocity).move_towards(wish, controller.acceleration * dt);
        let (velocity, MoveResult { feet, velocity: kept, ground, wall_hits }) =
            match (before.ground, input.jump) {
                (Some(ground), None) => {
                    (walk_velocity + ground.velocity, mover.walk(start, walk_velocity, &ground))
                }
                (Some(ground), Some(jump)) => {
                    let climb =
                        mover.along_slope(walk_velocity, ground.normal).dot(mover.up).max(0.0);
                    let velocity = walk_velocity + ground.velocity + mover.up * (jump + climb);
                    (velocity, mover.move_in_air(start, velocity, wish, gravity))
                }
                (None, _) => {
                    (before.velocity, mover.move_in_air(start, before.velocity, wish, gravity))
                }
            };
        mover.push_bodies(&wall_hits, velocity, point_forces);
        let load = ground
            .map_or(0.0, |ground| mover.press_on_ground(&before, &ground, gravity, point_forces));

        let carried = ground.map_or(Vec3::ZERO, |ground| ground.velocity);
        self.velocity.set_if_neq(LinearVelocity((feet - self.position.0) / dt + carried));
        self.state.set_if_neq(CharacterState {
            velocity: kept,
            ground,
            height: Some(height),
            load,
        });
        mover.shape
    }

    /// Follows a ground that the game has moved, stands the character upright, and frees it from
    /// overlaps. Returns where its feet then are.
    fn apply_edits(&mut self, mover: &Mover, ground: Option<&mut CharacterGround>) -> Vec3 {
        if let Some((feet, yaw)) = ground.map(|ground| mover.ride(self.position.0, ground)) {
            self.position.set_if_neq(Position(feet));
            self.rotation.set_if_neq(Rotation(yaw * self.rotation.0));
        }
        let own_up = (self.rotation.0 * Vec3::Y).normalize_or(mover.up);
        if own_up.distance(mover.up) > 1e-3 {
            self.rotation.0 = (rotation_arc(own_up, mover.up) * self.rotation.0).unit();
        }
        let feet = mover.depenetrate(self.position.0);
        // A move of more than a radius is made as a teleport, since covering it within a step would
        // kick whatever lies in the way.
        if feet.distance(self.position.0) > self.controller.radius {
            self.position.0 = feet;
        }
        feet
    }
}

/// Runs after the solver, which moved each character in a straight line with the velocity that its
/// ground had before the step. This system corrects the character's pose to how the ground really
/// moved.
pub(super) fn follow_ground(
    mut characters: Characters,
    world: CharacterWorld,
    mut transforms: WorldTransforms,
) {
    let dt = world.time.delta_secs();
    for mut character in &mut characters {
        let Some(mut ground) = character.state.ground else { continue };
        let has_moved = world.pose(ground.body).is_some_and(|pose| pose != ground.followed);
        if !has_moved && ground.velocity == Vec3::ZERO {
            continue;
        }
        let (entity, guess) = (character.entity, ground.velocity * dt);
        let (start, height) = (character.position.0 - guess, character.state.height());
        let mover =
            Mover::new(&world, (entity, character.controller), height, (start, guess.length()));
        let (feet, yaw) = mover.ride(start, &mut ground);
        character.state.ground = Some(ground);

        // This writes the `Transform`, since a new `Position` would override what the game does to
        // the `Transform` next.
        transforms.override_pose(entity, feet, yaw * character.rotation.0);
        // A kinematic body without a velocity would take a step to follow.
        if character.velocity.0 == Vec3::ZERO {
            character.velocity.0 = (feet - character.position.0) / dt;
        }
    }
}
