//! Finds the ground under a character, by spatial queries. The *skin* is the gap that the
//! character's capsule keeps to everything.

use bevy::prelude::*;

use super::mover::Mover;
use crate::prelude::*;

/// A character that is within this share of its skin from its place on the ground is not moved, so
/// that it can come to rest.
const REST_TOLERANCE: f32 = 0.01;

/// A piece of ground, and the position of the character's feet when it stands there.
pub(super) struct GroundHit {
    pub feet: Vec3,
    pub ground: CharacterGround,
}

impl Mover<'_> {
    /// The ground within `reach` below the feet. An edge counts only if it is at most `step_height`
    /// above the point `from`.
    pub fn find_ground(&self, feet: Vec3, reach: f32, from: Option<Vec3>) -> Option<GroundHit> {
        let first = self.cast(feet, -self.up * reach)?;
        let landed = feet - self.up * first.distance;
        let (end, ground) = match self.ground_at_hit(&first, from) {
            Some(ground) => (landed + self.up * self.skin_deficit(&first), ground),
            None => self.find_ground_beside(landed, &first, from)?,
        };
        let is_settled = end.distance(feet) < REST_TOLERANCE * self.skin;
        Some(GroundHit { feet: if is_settled { feet } else { end }, ground })
    }

    /// Whether `point` is at most `step_height` above `from`.
    pub fn is_a_step(&self, from: Vec3, point: Vec3) -> bool {
        (point - from).dot(self.up) <= self.controller.step_height + self.skin / 2.0
    }

    /// Looks for ground downhill of a hit that is too `steep`, which may hide the floor from a
    /// cast. The crease between two steep faces counts too. Returns the feet and the ground.
    fn find_ground_beside(
        &self,
        feet: Vec3,
        steep: &MoveHitData,
        from: Option<Vec3>,
    ) -> Option<(Vec3, CharacterGround)> {
        let downhill = (-self.up).reject_from_normalized(steep.normal1).try_normalize()?;
        let next = self.cast(feet, downhill * 2.0 * self.skin)?;
        let wedged = || {
            let sides = [Dir3::new(steep.normal1).ok()?, Dir3::new(next.normal1).ok()?];
            let normal =
                (self.up + MoveAndSlide::project_velocity(-self.up, &sides)).try_normalize()?;
            self.is_walkable(normal).then(|| self.ground(&next, next.point1, normal))
        };
        Some((feet + downhill * next.distance, self.ground_at_hit(&next, from).or_else(wedged)?))
    }

    /// How far the character must rise from a walkable hit to have its whole skin again.
    fn skin_deficit(&self, hit: &MoveHitData) -> f32 {
        let gap = (hit.point2 - hit.point1).dot(hit.normal1);
        if self.is_walkable(hit.normal1) { (self.skin - gap).clamp(0.0, self.skin) } else { 0.0 }
    }

    /// The ground at a hit of the capsule, if the surface there is walkable, or is the edge of a
    /// tread that is.
    fn ground_at_hit(&self, hit: &MoveHitData, from: Option<Vec3>) -> Option<CharacterGround> {
        let is_flat = self.is_walkable(hit.normal1);
        // On an edge the hit's normal is that of the capsule, so a ray finds the surface just
        // beyond the edge. A second ray, further in, handles an edge with a bevel.
        let inward = -self.horizontal(hit.normal1).normalize_or_zero();
        let tread = |reach: f32| {
            let (origin, down) = (hit.point1 + (inward + self.up) * reach, -self.controller.up);
            let spatial = &self.world.move_and_slide.spatial_query;
            let top = spatial.cast_ray(origin, down, reach + self.skin, true, &self.solid)?;
            let is_tread = top.distance > 0.0 && self.is_walkable(top.normal);
            is_tread.then(|| (origin + down * top.distance, top.normal))
        };
        if is_flat {
            let tread = (inward != Vec3::ZERO).then(|| tread(self.skin)).flatten();
            return Some(self.ground(hit, hit.point1, tread.map_or(hit.normal1, |tread| tread.1)));
        }
        let (point, normal) = tread(self.skin).or_else(|| tread(self.controller.radius / 2.0))?;
        // A character kicks a light body along, and does not climb on it.
        let is_light = |mass| mass < self.controller.mass / 4.0;
        let is_kicked = self.world.mass_data(hit.body).is_some_and(|body| is_light(body.mass));
        from.is_none_or(|from| self.is_a_step(from, point) && !is_kicked)
            .then(|| self.ground(hit, point, normal))
    }

    fn ground(&self, hit: &MoveHitData, point: Vec3, normal: Vec3) -> CharacterGround {
        CharacterGround {
            entity: hit.entity,
            body: hit.body,
            point,
            normal,
            velocity: self.world.velocity_at(hit.entity, point),
            followed: self.world.pose(hit.body).unwrap_or_default(),
        }
    }
}
