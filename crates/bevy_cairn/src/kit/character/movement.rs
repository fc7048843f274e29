//! Works out a character's path over the ground in one step, by sliding, stepping up and snapping
//! down. `plan` calls it before collision detection. It makes spatial queries, and changes only the
//! filters of the `Mover`, which holds the character's capsule.
//!
//! Positions are those of the feet. A *wall* is anything too steep to walk on, and the *skin* is
//! the gap that the capsule keeps to everything.

use bevy::prelude::*;

use super::ground::GroundHit;
use super::mover::Mover;
use crate::prelude::*;

/// The most times that a path is found again, each time without the movable walls that it has met.
const MAX_RETRIES: usize = 4;

/// Where a step's path ends, and what it met.
pub(super) struct Path {
    /// The horizontal velocity over the ground that the walls leave, in m/s.
    pub velocity: Vec3,
    /// The ground at the end of the path, unless the character walks off it.
    pub end: Option<GroundHit>,
    /// What was in the way, and too steep to walk on.
    pub walls: Vec<CharacterHit>,
}

impl Mover<'_> {
    /// Finds the path from `start` at a horizontal `velocity` relative to the `ground`.
    ///
    /// The path passes through any wall that moves, may give way, or may yet be rejected by a
    /// collision hook. Such a wall is excluded from the mover's queries, and so left to the solver.
    pub fn walk(&mut self, start: Vec3, velocity: Vec3, ground: &CharacterGround) -> Path {
        let mut path = self.walk_once(start, velocity, ground);
        for _ in 0..MAX_RETRIES {
            let is_loose = |wall: &CharacterHit| {
                self.unconfirmed.contains(&wall.entity)
                    || !self.world.is_fixed_to(
                        ground,
                        (wall.entity, wall.body),
                        wall.point,
                        self.skin,
                    )
            };
            let loose: Vec<_> = path.walls.iter().copied().filter(is_loose).collect();
            if loose.is_empty() {
                break;
            }
            loose.into_iter().for_each(|wall| self.exclude(wall.entity));
            path = self.walk_once(start, velocity, ground);
        }
        path
    }

    /// Slides, climbs a stair if that gets further, and snaps down to the ground.
    fn walk_once(&self, start: Vec3, velocity: Vec3, ground: &CharacterGround) -> Path {
        let (slid, mut walls) =
            self.slide_on_ground(start, self.controller.along_slope(velocity, ground.normal));
        let reach =
            self.controller.snap_distance + (slid - start).dot(self.up).max(0.0) + self.skin;
        let mut end = self.find_ground(slid, reach, ground.point);

        let reached = end.as_ref().map_or(slid, |end| end.feet);
        // Climbing counts only if it gets further than sliding, by a hundredth of the skin.
        let gains =
            |step: &GroundHit| (step.feet - reached).dot(velocity.normalize()) > 0.01 * self.skin;
        if !walls.is_empty()
            && let Some((step, above)) = self.step_up(start, velocity, ground)
            && gains(&step)
        {
            (end, walls) = (Some(step), above);
        }
        let upright = |wall: &CharacterHit| Dir3::new(self.controller.horizontal(wall.normal)).ok();
        let normals: Vec<_> = walls.iter().filter_map(upright).collect();
        Path { velocity: MoveAndSlide::project_velocity(velocity, &normals), end, walls }
    }

    /// Slides for a step, and returns the feet and the walls that were hit. A slope that is too
    /// steep is taken for an upright wall, so that it cannot lift the character.
    fn slide_on_ground(&self, start: Vec3, velocity: Vec3) -> (Vec3, Vec<CharacterHit>) {
        let mut walls = Vec::new();
        let feet = self.slide(start, velocity, &self.solid, |hit| {
            let MoveAndSlideHitData { entity, body, point, .. } = hit;
            let normal = **hit.normal;
            if !self.controller.is_walkable(normal) {
                let speed = (-velocity.dot(normal)).max(0.0);
                walls.push(CharacterHit { entity, body, point, normal, speed });
                *hit.normal = Dir3::new(self.controller.horizontal(normal)).unwrap_or(*hit.normal);
            }
        });
        (feet, walls)
    }

    /// Tries to climb a stair, by moving up, forward and down.
    fn step_up(
        &self,
        start: Vec3,
        velocity: Vec3,
        from: &CharacterGround,
    ) -> Option<(GroundHit, Vec<CharacterHit>)> {
        let rise = self.headroom(start, self.controller.step_height);
        let (ahead, walls) = self.slide_on_ground(start + self.up * rise, velocity);
        let reach = rise + self.controller.snap_distance + self.skin;
        let step = self.find_ground(ahead, reach, from.point)?;
        let point = step.ground.point;
        // Where the contact is too steep, `find_ground` has already tested for room on top of the
        // stair.
        let has_room = !self.controller.is_walkable(step.contact_normal)
            || self.has_room_for_a_foot(point, step.contact_normal);
        (self.is_a_step(from.point, point) && has_room).then_some((step, walls))
    }
}
