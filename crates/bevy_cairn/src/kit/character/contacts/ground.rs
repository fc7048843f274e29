//! Works out the contacts of a character on the ground, between collision detection and the solver.
//! It reads the world, returns an `Edit` for each manifold, and corrects the path, velocity and
//! ground in the character's `Plan`.
//!
//! The *path* is the planned velocity over the ground, and the *foot* is the contact that bears the
//! character along it. *Traction* is friction that pulls the character to a target velocity. The
//! *skin* is the gap that its capsule keeps to everything.

use bevy::prelude::*;

use super::walls::Blocked;
use super::{CLEARANCE, Edit, Fitter, HORIZONTAL_COSINE, MIN_BEARING_COSINE};
use crate::kit::character::plan::{Plan, Walk};
use crate::kit::character::world::Touch;
use crate::prelude::*;

/// A path that rises or sinks from the plane of an immovable ground by under this many skins in a
/// step is flattened. The contact then closes the gap or the overlap.
const SETTLING_DISTANCE: f32 = 0.125;

/// The [`SETTLING_DISTANCE`] on dynamic ground, which must feel the character's weight while both
/// settle.
const DYNAMIC_SETTLING_DISTANCE: f32 = 0.9;

impl Fitter<'_> {
    /// The contacts of a character that walks or stands.
    pub fn on_ground(&self, plan: &mut Plan, walk: &Walk, touches: &[Touch]) -> Vec<Edit> {
        let (world, controller, dt) = (self.world, self.controller, self.world.dt());
        let (from, skin) = (&walk.from, controller.skin());
        let mut to = plan.state.ground.unwrap_or(*from);
        let (old_path, up) = (plan.step.path, *controller.up);
        // A collision hook has rejected the ground at the end of the path, so the character does
        // not climb onto it.
        let is_rejected = walk.ends_unconfirmed && touches.iter().all(|it| it.entity != to.entity);
        if is_rejected && old_path.dot(from.normal) > 0.0 {
            to = *from;
            plan.step.path = controller.along_slope(controller.horizontal(old_path), from.normal);
        }

        let is_part_of = |ground: &CharacterGround, touch: &Touch| {
            touch.entity == ground.entity || (touch.body.is_some() && touch.body == ground.body)
        };
        // Whether the path already allows for a contact: it is with the ground, or with something
        // that is fixed to the ground. The other walls have yet to slow the path down.
        let is_planned = |touch: &Touch| {
            !walk.excluded.contains(&touch.entity)
                && (is_part_of(&to, touch)
                    || world.is_fixed_to(from, (touch.entity, touch.body), touch.point, skin))
        };
        let loose = touches.iter().filter(|touch| !is_planned(touch));
        let walls: Vec<_> = loose.filter_map(|touch| self.wall(touch)).collect();
        let Blocked { is_blocked, is_leaning, push, target } =
            self.yield_to_walls(plan, walk, &walls);
        plan.state.ground = Some(if is_blocked { *from } else { to });

        let bears = |touch: &&Touch| {
            is_part_of(from, touch) && touch.gap < skin && up.dot(touch.normal) > HORIZONTAL_COSINE
        };
        let foot = touches
            .iter()
            .filter(bears)
            .max_by(|a, b| up.dot(a.normal).total_cmp(&up.dot(b.normal)));
        let foot = foot.and_then(|touch| self.foot(plan, from, touch));
        // The part of the steering that is not in the path, and is left to traction.
        let pull = match is_blocked && !is_leaning {
            true => Vec3::ZERO,
            false => controller.along_slope(target - plan.state.velocity, from.normal),
        };
        let path = plan.step.path;
        plan.velocity += path - old_path;
        if foot.is_none() {
            // Nothing bears the character, so it starts with the mean speed that gravity will take
            // from it in the step.
            plan.velocity -= self.acceleration * (dt + world.substep()) / 2.0;
        }
        if let Some(touch) = touches
            .iter()
            .filter(|it| it.entity == to.entity)
            .max_by(|a, b| up.dot(a.normal).total_cmp(&up.dot(b.normal)))
        {
            plan.step.surface = touch.surface;
        }

        // Traction is bounded by the force of a push, or else by the force that holds the character
        // in place.
        let with_traction = |mut edit: Edit| {
            let Edit { touch, normal, .. } = edit;
            let force = push.map_or(self.holding_force(normal), |direction| {
                let force = direction * controller.push_force - self.weight();
                force.reject_from_normalized(normal).length()
            });
            edit.friction = self.traction(&touch, normal, force);
            edit.target =
                path + pull + (world.velocity_at(from.entity, touch.point) - touch.velocity);
            edit
        };
        let edit = |touch: &Touch| {
            if let Some(foot) = foot.filter(|foot| foot.touch.index == touch.index) {
                return with_traction(foot);
            }
            let mut edit = Edit::frictionless(*touch);
            if is_planned(touch) {
                // Casts do not see a collider's margin.
                edit.gap += world.collider(touch.entity).map_or(0.0, |it| it.desc().margin);
            }
            if let Some(wall) =
                self.wall(&Touch { gap: edit.gap, ..*touch }).filter(|_| up.dot(touch.normal) > 0.0)
            {
                // A steep slope must not lift the character, however hard it is pushed.
                (edit.normal, edit.gap) = (wall.normal, wall.gap);
            }
            // A contact that the path allows for must not stop it, so its gap is widened.
            let closing = -path.dot(edit.normal) * self.look_ahead();
            if is_planned(touch) && closing > CLEARANCE * skin {
                edit.gap = edit.gap.max(closing + CLEARANCE * skin);
            }
            if controller.is_walkable(touch.normal) { with_traction(edit) } else { edit }
        };
        touches.iter().map(edit).collect()
    }

    /// Turns the contact with the ground into a plane that contains the plan's path, and flattens a
    /// path that only settles. There is no foot if the path is too steep.
    fn foot(&self, plan: &mut Plan, from: &CharacterGround, touch: &Touch) -> Option<Edit> {
        let (path, dt) = (plan.step.path, self.world.dt());
        let climb = path.dot(from.normal);
        let settling = match self.world.is_dynamic(touch.entity) {
            true => DYNAMIC_SETTLING_DISTANCE,
            false => SETTLING_DISTANCE,
        };
        let (normal, gap) = if climb.abs() * dt < settling * self.controller.skin() {
            plan.step.path -= from.normal * climb;
            (from.normal, -climb * dt)
        } else {
            let normal = from.normal.reject_from(path);
            let is_bearing = normal.length() > MIN_BEARING_COSINE
                && self.controller.up.dot(normal.normalize()) > MIN_BEARING_COSINE;
            (is_bearing.then(|| normal.normalize())?, 0.0)
        };
        Some(Edit { normal, gap, ..Edit::frictionless(*touch) })
    }
}
