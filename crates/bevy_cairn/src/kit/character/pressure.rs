//! What a character does to dynamic bodies.

use bevy::prelude::*;

use super::stride::Bump;
use super::walker::Walker;
use crate::kit::bodies::{Push, Urge};
use crate::prelude::*;

/// A body that is stepped onto takes over the last one's load up to this acceleration, in m/s².
const HANDOVER: f32 = 200.0;

impl Walker<'_> {
    /// Brings the bodies in its way up to `velocity`, as far as its strength goes.
    pub fn shove(&self, bumps: &[Bump], velocity: Vec3, pushes: &mut Vec<Push>) {
        let mut strength = self.controller.push_force;
        for (index, &Bump { collider, body, point, normal }) in bumps.iter().enumerate() {
            let is_new = bumps[..index].iter().all(|earlier| earlier.body != body);
            let Some((body, mobility)) = body.zip(self.world.mobility(body)).filter(|_| is_new)
            else {
                continue;
            };
            let direction = -self.level(normal).try_normalize().unwrap_or(normal);
            let closing = (velocity - self.world.velocity_at(collider, point)).dot(direction);
            let needed =
                closing / (mobility.along(direction, point) * self.world.time.delta_secs());
            let force = needed.clamp(0.0, strength);
            strength -= force;
            pushes.push(Push { body, force: direction * force, point, urge: Urge::Moving });
        }
    }

    /// Bears on the ground, and returns with what force.
    ///
    /// That is m(g + a) on ground that accelerates by a. Applied at once it would fling a light body
    /// about, so each step goes only the share of the way that an inelastic impact with it would.
    pub fn weigh(
        &self,
        before: &CharacterState,
        ground: &CharacterGround,
        gravity: f32,
        pushes: &mut Vec<Push>,
    ) -> f32 {
        let Some((body, mobility)) = ground.body.zip(self.world.mobility(ground.body)) else {
            return 0.0;
        };
        let (mass, give) = (self.controller.mass, mobility.along(self.up, ground.point));
        let (load, earlier) = match before.ground {
            Some(old) if old.body == ground.body => (before.load, old.velocity),
            Some(_) => (before.load.min(HANDOVER / give), ground.velocity),
            None => (0.0, before.velocity),
        };
        let lift = (ground.velocity - earlier).dot(self.up) / self.world.time.delta_secs();
        let load = load.lerp(mass * (gravity + lift), (1.0 + mass * give).recip()).max(0.0);
        pushes.push(Push { body, force: -self.up * load, point: ground.point, urge: Urge::Moving });
        load
    }
}
