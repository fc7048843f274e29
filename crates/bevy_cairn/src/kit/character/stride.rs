//! One step's way, on the ground or through the air.

use bevy::prelude::*;

use super::footing::Footing;
use super::walker::Walker;
use crate::prelude::*;

pub(super) struct Stride {
    pub feet: Vec3,
    /// As in [`CharacterState`].
    pub velocity: Vec3,
    pub ground: Option<CharacterGround>,
    pub bumps: Vec<Bump>,
}

/// Something that was in the way, and too steep to walk on.
pub(super) struct Bump {
    pub collider: Entity,
    pub body: Option<Entity>,
    pub point: Vec3,
    pub normal: Vec3,
}

impl Bump {
    fn of(hit: &MoveAndSlideHitData) -> Self {
        Self { collider: hit.entity, body: hit.body, point: hit.point, normal: **hit.normal }
    }
}

impl Walker<'_> {
    /// The velocity over a slope that is `pace` when seen from above.
    pub fn along(&self, pace: Vec3, normal: Vec3) -> Vec3 {
        pace - self.up * pace.dot(normal) / self.up.dot(normal).max(1e-2)
    }

    pub fn walk(&self, start: Vec3, pace: Vec3, ground: &CharacterGround) -> Stride {
        let (slid, mut bumps) = self.shuffle(start, self.along(pace, ground.normal));
        let reach =
            self.controller.snap_distance + (slid - start).dot(self.up).max(0.0) + self.skin;
        let mut footing = self.footing(slid, reach, Some(ground.point));

        let reached = footing.as_ref().map_or(slid, |footing| footing.feet);
        let gains = |step: &Footing| (step.feet - reached).dot(pace.normalize()) > 0.01 * self.skin;
        if !bumps.is_empty()
            && let Some((step, above)) = self.step_up(start, pace, ground)
            && gains(&step)
        {
            (footing, bumps) = (Some(step), above);
        }
        let pace = self.spent(pace, &bumps);
        match footing {
            Some(Footing { feet, ground }) => {
                Stride { feet, velocity: pace, ground: Some(ground), bumps }
            }
            None => {
                let velocity = self.along(pace, ground.normal) + ground.velocity;
                let carried = self.slide(slid, self.level(ground.velocity), &self.solid, |_| {});
                Stride { feet: carried.position, velocity, ground: None, bumps }
            }
        }
    }

    /// What walls leave of a pace. It keeps leaning on a dynamic body, which may yet give way.
    fn spent(&self, pace: Vec3, bumps: &[Bump]) -> Vec3 {
        let walls = bumps.iter().filter(|bump| self.world.mobility(bump.body).is_none());
        let normals: Vec<_> =
            walls.filter_map(|wall| Dir3::new(self.level(wall.normal)).ok()).collect();
        MoveAndSlide::project_velocity(pace, &normals)
    }

    /// Slides with whatever is too steep taken for an upright wall, so that it cannot lift the character.
    fn shuffle(&self, start: Vec3, velocity: Vec3) -> (Vec3, Vec<Bump>) {
        let mut bumps = Vec::new();
        let moved = self.slide(start, velocity, &self.solid, |hit| {
            if !self.is_walkable(**hit.normal) {
                bumps.push(Bump::of(&hit));
                *hit.normal = Dir3::new(self.level(**hit.normal)).unwrap_or(*hit.normal);
            }
        });
        (moved.position, bumps)
    }

    /// Up, forward and down.
    fn step_up(
        &self,
        start: Vec3,
        pace: Vec3,
        from: &CharacterGround,
    ) -> Option<(Footing, Vec<Bump>)> {
        let rise = self.headroom(start, self.controller.step_height);
        let (ahead, bumps) = self.shuffle(start + self.up * rise, pace);
        let reach = rise + self.controller.snap_distance + self.skin;
        let footing = self.footing(ahead, reach, Some(from.point))?;
        self.is_a_step(from.point, footing.ground.point).then_some((footing, bumps))
    }

    /// `wish` is level, and `gravity` is the acceleration against `up`.
    pub fn fly(&self, start: Vec3, velocity: Vec3, wish: Vec3, gravity: f32) -> Stride {
        // Half of gravity before the move and half after it give the exact parabola.
        let fall = self.up * gravity * self.world.time.delta_secs() / 2.0;
        let velocity = self.steer(start, velocity, wish) - fall;
        let mut bumps = Vec::new();
        let moved = self.slide(start, velocity, &self.solid, |hit| {
            let normal = **hit.normal;
            if self.is_walkable(normal) {
                *hit.velocity = self.level(*hit.velocity);
                return;
            }
            bumps.push(Bump::of(&hit));
            // A steep slope does not turn a run into a climb.
            if normal.dot(self.up) > 0.0 {
                let wall = self.level(normal).normalize_or_zero();
                *hit.velocity -= wall * hit.velocity.dot(wall).min(0.0);
            }
        });

        let is_landing = |Footing { ground, .. }: &Footing| {
            (velocity - ground.velocity).dot(ground.normal) <= 0.0
        };
        match self.footing(moved.position, self.skin, None).filter(is_landing) {
            Some(Footing { feet, ground }) => {
                let velocity = self.level(velocity - ground.velocity);
                Stride { feet, velocity, ground: Some(ground), bumps }
            }
            None => {
                let velocity = moved.projected_velocity - fall;
                Stride { feet: moved.position, velocity, ground: None, bumps }
            }
        }
    }

    /// In the air it keeps its momentum, and can only gain speed the way that it wants to go.
    fn steer(&self, feet: Vec3, velocity: Vec3, wish: Vec3) -> Vec3 {
        let Ok((heading, speed)) = Dir3::new_and_length(wish) else { return velocity };
        let most = self.controller.air_acceleration * self.world.time.delta_secs();
        let mut gain = heading * (speed - velocity.dot(*heading)).clamp(0.0, most);
        // Pressing against a steep slope would hold it there.
        if let Some(hit) = self.cast(feet, heading * self.skin)
            && hit.normal1.dot(self.up) > 0.1
        {
            gain = gain.reject_from_normalized(self.level(hit.normal1).normalize_or(*heading));
        }
        let level = self.level(velocity);
        velocity - level + (level + gain).clamp_length_max(level.length().max(speed))
    }
}
