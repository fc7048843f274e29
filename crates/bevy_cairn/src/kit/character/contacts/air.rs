//! Works out the contacts of a character that is off the ground, between collision detection and
//! the solver. It reads the world, returns an `Edit` for each manifold, and writes the velocity,
//! hits and possible landings in the character's `Plan`.
//!
//! The *skin* is the gap that the capsule keeps to everything. A *wall* is a contact that is too
//! steep to stand on, and a *tread* is the walkable top behind an edge.

use bevy::prelude::*;

use super::{CLEARANCE, Edit, Fitter, HORIZONTAL_COSINE, MIN_BEARING_COSINE, Wall};
use crate::kit::character::ground::MIN_TREAD;
use crate::kit::character::mover::Mover;
use crate::kit::character::plan::Plan;
use crate::kit::character::world::Touch;
use crate::prelude::*;

impl Fitter<'_> {
    /// The contacts of a character in flight. It lands without skidding, and can neither climb a
    /// steep slope nor push anything by steering.
    pub fn in_air(&self, plan: &mut Plan, touches: &[Touch]) -> Vec<Edit> {
        let (world, controller, dt) = (self.world, self.controller, self.world.dt());
        let (character, height) = ((plan.entity, controller), plan.state.height());
        let mover =
            std::cell::LazyCell::new(|| Mover::new(world, character, height, (self.feet, 0.0)));
        // The point and the normal of the ground that a contact would make, if the character can
        // land there. Only a contact that may be on an edge needs the cast below.
        let landing = |touch: &Touch| {
            let face = Some((touch.point, touch.normal)).filter(|it| controller.is_walkable(it.1));
            if controller.horizontal(touch.normal).length() < 1.0 - MIN_TREAD && face.is_some()
                || controller.up.dot(touch.normal) < MIN_BEARING_COSINE
            {
                return face;
            }
            // A contact's point lies off the surface by the margin and the gap, so a cast finds it.
            let relative = plan.velocity - touch.velocity;
            let towards = -touch.normal * (touch.gap.max(0.0) + controller.skin());
            let ways = [relative * self.look_ahead(), towards];
            let hit =
                ways.into_iter().find_map(|way| mover.cast_at(touch.entity, self.feet, way))?;
            match face {
                Some(_) if controller.is_walkable(hit.normal1) => {
                    face.filter(|_| !mover.is_ledge(hit.point1, hit.normal1))
                }
                _ => mover.tread(&hit).filter(|it| relative.dot(it.1) <= 0.0),
            }
        };
        let landings: Vec<_> = touches.iter().map(landing).collect();
        let walls = touches.iter().zip(&landings).filter(|(_, landing)| landing.is_none());
        let walls: Vec<_> = walls.filter_map(|(touch, _)| self.wall(touch)).collect();

        // Steering into a wall within the skin is taken back. `coasting` is the velocity without
        // steering.
        let near = walls.iter().filter(|wall| wall.touch.gap < controller.skin());
        let near: Vec<_> = near.filter_map(|wall| Dir3::new(wall.normal).ok()).collect();
        let steering = plan.velocity - plan.coasting;
        let into_walls = steering - MoveAndSlide::project_velocity(steering, &near);
        plan.velocity -= controller.horizontal(into_walls);
        // A steep slope that is not dynamic stops the character as an upright wall would.
        for Wall { touch, normal, gap } in walls {
            let relative = plan.velocity + self.acceleration * dt - touch.velocity;
            let is_slope = controller.up.dot(touch.normal) > HORIZONTAL_COSINE;
            if is_slope
                && -relative.dot(touch.normal) * self.look_ahead() > touch.gap
                && !world.is_dynamic(touch.entity)
            {
                let allowed = (gap - CLEARANCE * controller.skin()).max(0.0) / self.look_ahead();
                plan.velocity -= normal * (relative.dot(normal) + allowed).min(0.0);
                plan.hits.push(touch.hit(-relative.dot(touch.normal)));
            }
        }

        // Friction on a landing pulls towards the present horizontal velocity, and so does not
        // brake.
        let edit = |(touch, landing): (&Touch, Option<(Vec3, Vec3)>)| {
            let mut edit = Edit::frictionless(*touch);
            if let Some((point, normal)) = landing {
                let ground = world.ground((touch.entity, touch.body), point, normal);
                plan.landings.push((*touch, ground));
                let pace = controller.horizontal(plan.velocity - touch.velocity);
                edit.friction =
                    self.traction(touch, touch.normal, self.holding_force(touch.normal));
                edit.target = controller.along_slope(pace, normal);
            }
            edit
        };
        touches.iter().zip(landings).map(edit).collect()
    }
}
