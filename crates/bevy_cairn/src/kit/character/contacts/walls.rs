//! Keeps a walking character from ramming the walls that move or may give way, such as crates and
//! other characters. It runs before the solver, reads the world, and writes the path, velocity,
//! hits and `pushing_at` in the character's `Plan`.
//!
//! The *path* is the planned velocity over the ground. *Traction* is the ground's friction, which
//! pulls the character to a target velocity, and *grip* runs from 0 on ice to 1 on firm ground. The
//! *skin* is the gap that the capsule keeps to everything. Walls' normals point at the character.

use bevy::prelude::*;

use super::{CLEARANCE, Fitter, Wall};
use crate::kit::character::mover::Mover;
use crate::kit::character::plan::{Plan, Walk};
use crate::prelude::*;

/// A character leans on a wall within this many skins.
const LEANING_GAP: f32 = 0.1;

/// A wall overpowers a character if it pushes back with this many times the character's force.
const MAX_RESISTANCE: f32 = 1.02;

/// A character that advances at this speed in m/s is not overpowered.
const MIN_PROGRESS: f32 = 0.01;

/// The passes over the walls that limit a velocity together.
const WALL_PASSES: usize = 4;

/// What the walls that move or may give way do to a walk.
pub(super) struct Blocked {
    /// Whether they slow the character down.
    pub is_blocked: bool,
    /// Whether the character touches a dynamic wall.
    pub is_leaning: bool,
    /// The direction in which it pushes dynamic walls, if it does.
    pub push: Option<Vec3>,
    /// The velocity that traction pulls the character to.
    pub target: Vec3,
}

impl Fitter<'_> {
    /// The share of the plan's path that is free of other walls than `walls`. A cast finds it,
    /// since the `walls` have turned the path aside, to where collision detection has not looked.
    fn free_share(&self, plan: &Plan, walls: &[Wall]) -> f32 {
        let way = plan.step.path * self.world.dt();
        if way.length() < self.controller.skin() {
            return 1.0;
        }
        let (character, range) = ((plan.entity, self.controller), (self.feet, way.length()));
        let mut mover = Mover::new(self.world, character, plan.state.height(), range);
        walls.iter().for_each(|wall| mover.exclude(wall.touch.entity));
        let is_wall = |hit: &MoveHitData| !self.controller.is_walkable(hit.normal1);
        mover.cast(self.feet, way).filter(is_wall).map_or(1.0, |hit| {
            // Another character may be heading for the same gap.
            let rivals = if self.coasting.contains_key(&hit.entity) { 2.0 } else { 1.0 };
            hit.distance / way.length() / rivals
        })
    }

    /// Slows the plan's path down so that it rams none of the `walls`, which it was planned
    /// without. Only traction then pushes them, with a bounded force.
    pub fn yield_to_walls(&self, plan: &mut Plan, walk: &Walk, walls: &[Wall]) -> Blocked {
        let (world, controller, dt) = (self.world, self.controller, self.world.dt());
        let (carry, skin) = (plan.step.carry, controller.skin());
        // A wall's speed towards the character, relative to the ground. Another character is taken
        // not to steer.
        let retreat = |wall: &Wall| {
            let velocity = self.coasting.get(&wall.touch.entity).unwrap_or(&wall.touch.velocity);
            (velocity - carry).dot(wall.normal)
        };
        // The least speed along the wall's normal that the character may have.
        let bound = |wall: &Wall| {
            let clear = retreat(wall) - (wall.gap - CLEARANCE * skin).max(0.0) / self.look_ahead();
            // A character with grip stops short of a body, unless that is light enough to kick
            // along.
            let is_kicked =
                world.mass_data(wall.touch.body).is_some_and(|it| controller.kicks(it.mass));
            let braking = if is_kicked { 0.0 } else { plan.step.surface.grip() };
            let coasting = walk.coasting.dot(wall.normal);
            // A pushing character may gain as much speed as in the last step. Traction then need
            // not accelerate it, and all of that force goes to the other body.
            clear.min(coasting.lerp(coasting.max(0.0), braking))
                + walk.push_gain.dot(wall.normal).min(0.0)
        };
        let bounds: Vec<_> = walls.iter().map(bound).collect();
        // Projects a velocity onto all the bounds, by Gauss-Seidel iteration.
        let limit = |velocity: Vec3| {
            let passes = std::iter::repeat_n(walls.iter().zip(&bounds), WALL_PASSES).flatten();
            passes.fold(velocity, |it, (wall, bound)| {
                it + wall.normal * (bound - it.dot(wall.normal)).max(0.0)
            })
        };

        let wanted = controller.horizontal(plan.step.path);
        let allowed = limit(wanted);
        let (mut push, mut resistance) = (Vec3::ZERO, Vec3::ZERO);
        let mut is_leaning = false;
        for (wall, &bound) in walls.iter().zip(&bounds) {
            let is_near = wall.gap - retreat(wall).max(0.0) * dt < LEANING_GAP * skin;
            let approach = retreat(wall) - wanted.dot(wall.normal);
            if wanted.dot(wall.normal) < bound {
                plan.hits.push(wall.touch.hit(approach));
            }
            if is_near && world.is_dynamic(wall.touch.entity) {
                is_leaning = true;
                push += wall.normal * walk.wish.dot(wall.normal).min(0.0);
                resistance += wall.normal * wall.touch.impulse / dt;
            }
        }
        let is_blocked = allowed != wanted;
        if is_blocked {
            let normal = walk.from.normal;
            let climb = plan.step.path - controller.along_slope(wanted, normal);
            let share = allowed.dot(wanted) / wanted.length_squared().max(f32::MIN_POSITIVE);
            plan.step.path =
                controller.along_slope(allowed, normal) + climb * share.clamp(0.0, 1.0);
            plan.state.velocity = limit(plan.state.velocity);
            let share = self.free_share(plan, walls);
            (plan.step.path, plan.state.velocity) =
                (plan.step.path * share, plan.state.velocity * share);
        }
        let (mut push, mut target) = (push.try_normalize(), walk.target);
        // A character that is driven back stops pushing, and holds its ground with more force.
        let is_overpowered = |way: &mut Vec3| {
            -resistance.dot(*way) > MAX_RESISTANCE * controller.push_force
                && walk.coasting.dot(*way) < MIN_PROGRESS
        };
        if let Some(way) = push.take_if(is_overpowered) {
            target -= way * target.dot(way).max(0.0);
        }
        plan.step.pushing_at = push.map(|_| walk.coasting);
        Blocked { is_blocked, is_leaning, push, target }
    }
}
