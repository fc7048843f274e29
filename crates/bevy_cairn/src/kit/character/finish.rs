//! After the solver, writes each character's `CharacterState` and `CharacterHits`, from its
//! contacts and its `Plan`, the move that it set out on. It decides whether a character in the air
//! has landed. It only reads the engine, and it empties `Plans`.
//!
//! The *skin* is the gap that a character's capsule keeps to everything.

use bevy::prelude::*;

use super::contacts::MIN_BEARING_COSINE;
use super::ground::SAME_NORMAL_COSINE;
use super::plan::{Plan, Plans, Walk};
use super::state::{CharacterHits, LastStep, Surface};
use super::world::{CharacterWorld, CharacterWorlds, Touch};
use crate::prelude::*;

/// A character rests on a contact within this many skins.
const RESTING_GAP: f32 = 0.05;

/// A character also rests on a contact within this many skins that has pushed it in the step.
const PUSHING_GAP: f32 = 0.3;

/// A character has not landed while it leaves the ground faster than this, in m/s.
const MAX_LANDED_SPEED: f32 = 0.25;

/// Several contacts wedge a character, as in a pit, if the direction in which they together bear it
/// differs from the flattest one's normal by this many radians.
const MIN_WEDGE_ANGLE: f32 = 1e-3;

pub(super) fn finish_moves(
    mut characters: Query<(&mut CharacterState, &mut CharacterHits)>,
    worlds: CharacterWorlds,
    mut plans: ResMut<Plans>,
) {
    for mut plan in plans.0.drain(..) {
        if let Some(world) = worlds.of(plan.entity)
            && let Some(body) = world.body(plan.entity)
            && let Ok((mut state, mut hits)) = characters.get_mut(plan.entity)
        {
            let start = std::mem::replace(&mut plan.step.feet, body.pose().position.into());
            if body.has_moved() {
                plan.note_lag(&world, start);
                plan.finish(&world, body.velocity().linear);
            }
            state.set_if_neq(CharacterState { last_step: Some(plan.step), ..plan.state });
            hits.set_if_neq(CharacterHits(plan.hits));
        }
    }
}

impl Plan {
    /// Notes how far the character has slipped on turning ground since its feet were at `start`.
    /// Friction follows a circle only nearly, and the errors of many steps would add up. The next
    /// step's path makes up for this lag.
    fn note_lag(&mut self, world: &CharacterWorld, start: Vec3) {
        if let Some(Walk { from, .. }) = &self.walk
            && let Some(pose) = world.pose(from.body)
            && self.step.spin != Vec3::ZERO
            && self.step.surface.grip() == 1.0
        {
            let place =
                pose * from.followed.inverse_transform_point(start + self.step.path * world.dt());
            let lag = self.controller.horizontal(Vec3::from(place) - self.step.feet);
            if lag.length() < RESTING_GAP * self.controller.skin() {
                self.step.lag = lag;
            }
        }
    }

    /// Completes the state and the hits, given the body's `velocity` after the step.
    fn finish(&mut self, world: &CharacterWorld, velocity: Vec3) {
        let (up, (_, touches)) = (self.controller.up, world.contacts(self.entity));
        let impulse: f32 = touches.iter().map(|it| it.impulse * up.dot(it.normal).max(0.0)).sum();
        self.state.load = impulse / world.dt();

        let is_walking = self.walk.is_some();
        let is_hit = |touch: &&Touch| {
            touch.impulse > 0.0 && !(is_walking && up.dot(touch.normal) > MIN_BEARING_COSINE)
        };
        let hits = touches.iter().filter(is_hit).map(|touch| touch.hit(touch.approach));
        for hit in std::mem::take(&mut self.hits).into_iter().chain(hits) {
            if self.hits.iter().all(|earlier| earlier.entity != hit.entity) {
                self.hits.push(hit);
            }
        }

        match self.walk.as_ref().zip(self.state.ground) {
            Some((walk, ground)) => self.follow(world, walk.from, ground),
            None => self.land(world, &touches, velocity),
        }
    }

    /// Moves the `ground` at the end of a walk along with its body. If the walk began on other
    /// ground, the character keeps its velocity in the world.
    fn follow(&mut self, world: &CharacterWorld, from: CharacterGround, ground: CharacterGround) {
        let pose = world.pose(ground.body).unwrap_or_default();
        let (mut point, mut normal) = (ground.point, ground.normal);
        if pose != ground.followed {
            let shift = pose * ground.followed.inverse();
            (point, normal) = (shift * point, shift.rotation * normal);
        }
        let mut now = world.ground((ground.entity, ground.body), point, normal);
        if ground.body != from.body && !world.is_dynamic(ground.entity) {
            let change = self.controller.horizontal(now.velocity - self.step.carry);
            self.step.carry += change;
            self.step.path -= change;
            self.state.velocity -= change;
        }
        now.velocity += self.step.surface.velocity;
        self.state.ground = Some(now);
    }

    /// Ends a step through the air, on the ground if the `touches` bear the character.
    fn land(&mut self, world: &CharacterWorld, touches: &[Touch], velocity: Vec3) {
        let (controller, skin) = (self.controller, self.controller.skin());
        let is_resting = |touch: &&Touch| {
            !self.is_lifted
                && touch.gap < skin * if touch.impulse > 0.0 { PUSHING_GAP } else { RESTING_GAP }
                && (velocity - touch.velocity).dot(touch.normal) < MAX_LANDED_SPEED
        };
        let mut resting: Vec<_> = touches.iter().filter(is_resting).collect();
        resting.sort_by(|a, b| controller.up.dot(b.normal).total_cmp(&controller.up.dot(a.normal)));
        let on_one = |touch: &Touch| {
            let (foreseen, ground) = self.landings.iter().find(|(it, _)| {
                it.entity == touch.entity && it.normal.dot(touch.normal) >= SAME_NORMAL_COSINE
            })?;
            // On the edge of a stair the contact is not on the walkable top, so the point on the
            // top that was found before the solver is used.
            let point = match controller.is_walkable(touch.normal) {
                true => touch.point,
                false => ground.point + touch.velocity * world.dt(),
            };
            Some((Touch { point, ..*touch }, ground.normal, foreseen.surface))
        };
        let in_a_pit = || {
            let (side, normal) =
                (*resting.first()?, controller.support(resting.iter().map(|it| it.normal))?);
            let is_held = normal.distance(side.normal) > MIN_WEDGE_ANGLE
                && (velocity - side.velocity).dot(normal).abs() < MAX_LANDED_SPEED;
            is_held.then(|| (*side, normal, Surface::default()))
        };

        self.state.velocity = velocity;
        let Some((touch, normal, surface)) =
            resting.iter().find_map(|it| on_one(it)).or_else(in_a_pit)
        else {
            return;
        };
        let mut ground = world.ground((touch.entity, touch.body), touch.point, normal);
        let (feet, carry, path) = (self.step.feet, ground.velocity, velocity - ground.velocity);
        self.step = LastStep { feet, path, carry, surface, ..default() };
        ground.velocity += surface.velocity;
        (self.state.velocity, self.state.ground) = (controller.horizontal(path), Some(ground));
    }
}
