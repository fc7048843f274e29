//! Works out a character's movement in one step, on the ground or through the air, by spatial
//! queries. The *skin* is the gap that the character's capsule keeps to everything.

use bevy::prelude::*;

use super::ground::GroundHit;
use super::mover::Mover;
use crate::prelude::*;

/// Where a step's movement ends, and what it met.
pub(super) struct MoveResult {
    pub feet: Vec3,
    /// The velocity in m/s: relative to the ground while on the ground, and in the world while in
    /// the air.
    pub velocity: Vec3,
    pub ground: Option<CharacterGround>,
    pub wall_hits: Vec<WallHit>,
}

/// Something that was in the way, and too steep to walk on.
pub(super) struct WallHit {
    pub collider: Entity,
    pub body: Option<Entity>,
    pub point: Vec3,
    pub normal: Vec3,
}

impl WallHit {
    fn of(hit: &MoveAndSlideHitData) -> Self {
        Self { collider: hit.entity, body: hit.body, point: hit.point, normal: **hit.normal }
    }
}

impl Mover<'_> {
    /// The velocity along the slope with this `normal` whose horizontal part is `walk_velocity`.
    pub fn along_slope(&self, walk_velocity: Vec3, normal: Vec3) -> Vec3 {
        // The lower bound on the cosine keeps the result finite on a wall.
        walk_velocity - self.up * walk_velocity.dot(normal) / self.up.dot(normal).max(1e-2)
    }

    /// Moves over the ground for a step: slides, climbs a stair if that gets further, and snaps
    /// down to the ground.
    pub fn walk(&self, start: Vec3, walk_velocity: Vec3, ground: &CharacterGround) -> MoveResult {
        let (slid, mut wall_hits) =
            self.slide_on_ground(start, self.along_slope(walk_velocity, ground.normal));
        let reach =
            self.controller.snap_distance + (slid - start).dot(self.up).max(0.0) + self.skin;
        let mut ground_hit = self.find_ground(slid, reach, Some(ground.point));

        let reached = ground_hit.as_ref().map_or(slid, |ground_hit| ground_hit.feet);
        // Climbing counts only if it gets further than sliding, by a hundredth of the skin.
        let gains = |step: &GroundHit| {
            (step.feet - reached).dot(walk_velocity.normalize()) > 0.01 * self.skin
        };
        if !wall_hits.is_empty()
            && let Some((step, above)) = self.step_up(start, walk_velocity, ground)
            && gains(&step)
        {
            (ground_hit, wall_hits) = (Some(step), above);
        }
        let walk_velocity = self.clip_by_walls(walk_velocity, &wall_hits);
        match ground_hit {
            Some(GroundHit { feet, ground }) => {
                MoveResult { feet, velocity: walk_velocity, ground: Some(ground), wall_hits }
            }
            None => {
                let velocity = self.along_slope(walk_velocity, ground.normal) + ground.velocity;
                let carried =
                    self.slide(slid, self.horizontal(ground.velocity), &self.solid, |_| {});
                MoveResult { feet: carried.position, velocity, ground: None, wall_hits }
            }
        }
    }

    /// `walk_velocity` without its parts into walls. The character keeps leaning on a dynamic body,
    /// which may yet give way.
    fn clip_by_walls(&self, walk_velocity: Vec3, wall_hits: &[WallHit]) -> Vec3 {
        let walls = wall_hits.iter().filter(|hit| self.world.mass_data(hit.body).is_none());
        let normals: Vec<_> =
            walls.filter_map(|wall| Dir3::new(self.horizontal(wall.normal)).ok()).collect();
        MoveAndSlide::project_velocity(walk_velocity, &normals)
    }

    /// Slides for a step, and returns the feet and the walls that were hit. A slope that is too
    /// steep is taken for an upright wall, so that it cannot lift the character.
    fn slide_on_ground(&self, start: Vec3, velocity: Vec3) -> (Vec3, Vec<WallHit>) {
        let mut wall_hits = Vec::new();
        let moved = self.slide(start, velocity, &self.solid, |hit| {
            if !self.is_walkable(**hit.normal) {
                wall_hits.push(WallHit::of(&hit));
                *hit.normal = Dir3::new(self.horizontal(**hit.normal)).unwrap_or(*hit.normal);
            }
        });
        (moved.position, wall_hits)
    }

    /// Tries to climb a stair, by moving up, forward and down.
    fn step_up(
        &self,
        start: Vec3,
        walk_velocity: Vec3,
        from: &CharacterGround,
    ) -> Option<(GroundHit, Vec<WallHit>)> {
        let rise = self.headroom(start, self.controller.step_height);
        let (ahead, wall_hits) = self.slide_on_ground(start + self.up * rise, walk_velocity);
        let reach = rise + self.controller.snap_distance + self.skin;
        let ground_hit = self.find_ground(ahead, reach, Some(from.point))?;
        self.is_a_step(from.point, ground_hit.ground.point).then_some((ground_hit, wall_hits))
    }

    /// Moves through the air for a step, and lands if there is ground. `wish` is the horizontal
    /// velocity that the input asks for, and `gravity` is the acceleration against `up`.
    pub fn move_in_air(&self, start: Vec3, velocity: Vec3, wish: Vec3, gravity: f32) -> MoveResult {
        // Half of gravity before the move and half after it give the exact parabola.
        let fall = self.up * gravity * self.world.time.delta_secs() / 2.0;
        let velocity = self.air_control(start, velocity, wish) - fall;
        let mut wall_hits = Vec::new();
        let moved = self.slide(start, velocity, &self.solid, |hit| {
            let normal = **hit.normal;
            if self.is_walkable(normal) {
                *hit.velocity = self.horizontal(*hit.velocity);
                return;
            }
            wall_hits.push(WallHit::of(&hit));
            // A steep slope does not turn a run into a climb.
            if normal.dot(self.up) > 0.0 {
                let wall = self.horizontal(normal).normalize_or_zero();
                *hit.velocity -= wall * hit.velocity.dot(wall).min(0.0);
            }
        });

        let is_landing = |GroundHit { ground, .. }: &GroundHit| {
            (velocity - ground.velocity).dot(ground.normal) <= 0.0
        };
        match self.find_ground(moved.position, self.skin, None).filter(is_landing) {
            Some(GroundHit { feet, ground }) => {
                let velocity = self.horizontal(velocity - ground.velocity);
                MoveResult { feet, velocity, ground: Some(ground), wall_hits }
            }
            None => {
                let velocity = moved.projected_velocity - fall;
                MoveResult { feet: moved.position, velocity, ground: None, wall_hits }
            }
        }
    }

    /// The velocity after steering towards `wish` for a step. The character keeps its momentum, and
    /// can only gain speed in the direction that it wants.
    fn air_control(&self, feet: Vec3, velocity: Vec3, wish: Vec3) -> Vec3 {
        let Ok((heading, speed)) = Dir3::new_and_length(wish) else { return velocity };
        let most = self.controller.air_acceleration * self.world.time.delta_secs();
        let mut gain = heading * (speed - velocity.dot(*heading)).clamp(0.0, most);
        // Pressing against a steep slope would hold the character up there.
        if let Some(hit) = self.cast(feet, heading * self.skin)
            && hit.normal1.dot(self.up) > 0.1
        {
            gain = gain.reject_from_normalized(self.horizontal(hit.normal1).normalize_or(*heading));
        }
        let horizontal = self.horizontal(velocity);
        velocity - horizontal + (horizontal + gain).clamp_length_max(horizontal.length().max(speed))
    }
}
