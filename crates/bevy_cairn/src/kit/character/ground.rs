//! Finds the ground under a character, by shape and ray casts, while its move is planned and its
//! contacts are edited. It only reads the world.
//!
//! The *skin* is the gap that the character's capsule keeps to everything. A *tread* is the
//! walkable top behind an edge, as on a stair. A hit's `point1` and `normal1` are on the collider,
//! and `point2` is on the capsule.

use std::f32::consts::FRAC_PI_4;

use bevy::prelude::*;

use super::mover::Mover;
use crate::prelude::*;

/// A character that is within this share of its skin from its place on the ground is not moved, so
/// that it can come to rest.
const REST_TOLERANCE: f32 = 0.01;

/// The depth of tread that a foot needs, as a share of the character's radius.
pub(super) const MIN_TREAD: f32 = 0.5;

/// Two normals are those of one face if the cosine between them is at least this.
pub(super) const SAME_NORMAL_COSINE: f32 = 0.99;

/// A piece of ground, and the position of the character's feet when it stands there.
pub(super) struct GroundHit {
    pub feet: Vec3,
    pub ground: CharacterGround,
    /// The normal of the capsule's contact, which on an edge is not that of the ground.
    pub contact_normal: Vec3,
}

impl Mover<'_> {
    /// The ground within `reach` below the feet. An edge counts only if it is at most `step_height`
    /// above the point `from`.
    pub fn find_ground(&self, feet: Vec3, reach: f32, from: Vec3) -> Option<GroundHit> {
        let first = self.cast(feet, -self.up * reach)?;
        let landed = feet - self.up * first.distance;
        let mut found = match self.ground_at_hit(&first, from) {
            Some(ground) => GroundHit {
                feet: landed + self.up * self.skin_deficit(&first),
                ground,
                contact_normal: first.normal1,
            },
            None => self.find_ground_beside(landed, &first, from)?,
        };
        if found.feet.distance(feet) < REST_TOLERANCE * self.skin {
            found.feet = feet;
        }
        Some(found)
    }

    /// Whether `point` is at most `step_height` above `from`.
    pub fn is_a_step(&self, from: Vec3, point: Vec3) -> bool {
        (point - from).dot(self.up) <= self.controller.step_height + self.skin / 2.0
    }

    /// Looks for ground downhill of a hit that is too `steep`, which may hide the floor from a
    /// cast. The crease between two steep faces counts too.
    fn find_ground_beside(&self, feet: Vec3, steep: &MoveHitData, from: Vec3) -> Option<GroundHit> {
        let downhill = (-self.up).reject_from_normalized(steep.normal1).try_normalize()?;
        let next = self.cast(feet, downhill * 2.0 * self.skin)?;
        let wedged = || {
            let normal = self.controller.support([steep.normal1, next.normal1])?;
            Some(self.world.ground((next.entity, next.body), next.point1, normal))
        };
        let ground = self.ground_at_hit(&next, from).or_else(wedged)?;
        Some(GroundHit {
            feet: feet + downhill * next.distance,
            ground,
            contact_normal: next.normal1,
        })
    }

    /// How far the character must rise from a walkable hit to have its whole skin again.
    fn skin_deficit(&self, hit: &MoveHitData) -> f32 {
        let gap = (hit.point2 - hit.point1).dot(hit.normal1);
        let deficit = (self.skin - gap).clamp(0.0, self.skin);
        if self.controller.is_walkable(hit.normal1) { deficit } else { 0.0 }
    }

    /// The ground at a hit of the capsule, if the surface there is walkable, or is the edge of a
    /// step up from the point `from`.
    fn ground_at_hit(&self, hit: &MoveHitData, from: Vec3) -> Option<CharacterGround> {
        let collider = (hit.entity, hit.body);
        if self.controller.is_walkable(hit.normal1) {
            let tread = self.surface_beyond(hit.point1, hit.normal1, self.skin);
            return Some(self.world.ground(
                collider,
                hit.point1,
                tread.map_or(hit.normal1, |it| it.1),
            ));
        }
        let (point, normal) = self.tread(hit)?;
        self.is_a_step(from, point).then(|| self.world.ground(collider, point, normal))
    }

    /// A point and the normal of the tread behind an edge that the capsule has hit, if a foot fits
    /// there. A body that is light enough for the character to kick along has no tread.
    pub fn tread(&self, hit: &MoveHitData) -> Option<(Vec3, Vec3)> {
        if self.world.mass_data(hit.body).is_some_and(|it| self.controller.kicks(it.mass)) {
            return None;
        }
        let (edge, normal) = (hit.point1, hit.normal1);
        // The second ray, further in, handles an edge with a bevel.
        let (point, tread) = self
            .surface_beyond(edge, normal, self.skin)
            .or_else(|| self.surface_beyond(edge, normal, self.controller.radius / 2.0))?;
        let top = edge + self.up * (point - edge).dot(self.up).max(0.0);
        self.has_room_for_a_foot(top, normal).then_some((point, tread))
    }

    /// Whether a `point` that the capsule touches with a walkable `normal` is the edge of a tread
    /// with no room for a foot.
    pub fn is_ledge(&self, point: Vec3, normal: Vec3) -> bool {
        let beyond = self.surface_beyond(point, normal, self.skin);
        beyond.is_some_and(|(_, tread)| tread.dot(normal) < SAME_NORMAL_COSINE)
            && !self.has_room_for_a_foot(point, normal)
    }

    /// A point and the normal of the walkable surface at `reach` metres behind an `edge`.
    fn surface_beyond(&self, edge: Vec3, normal: Vec3, reach: f32) -> Option<(Vec3, Vec3)> {
        let inward = -self.controller.horizontal(normal).try_normalize()?;
        let (origin, down) = (edge + (inward + self.up) * reach, -self.controller.up);
        let top = self.cast_ray(origin, down, reach + self.skin)?;
        let is_tread = top.distance > 0.0 && self.controller.is_walkable(top.normal);
        is_tread.then(|| (origin + down * top.distance, top.normal))
    }

    /// Whether what lies behind an `edge` rises no faster than 45° or a walkable slope, for the
    /// length of a foot. That tells a stair from a narrow ledge on a wall.
    pub fn has_room_for_a_foot(&self, edge: Vec3, normal: Vec3) -> bool {
        let Some(outward) = self.controller.horizontal(normal).try_normalize() else { return true };
        let (sine, cosine) = ops::sin_cos(self.controller.max_slope.max(FRAC_PI_4));
        let reach = self.controller.radius * (MIN_TREAD / cosine).min(1.0);
        Dir3::new(self.up * sine - outward * cosine)
            .is_ok_and(|way| self.cast_ray(edge + self.up * self.skin, way, reach).is_none())
    }
}
