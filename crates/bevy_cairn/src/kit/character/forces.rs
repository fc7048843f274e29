//! The forces of a character on dynamic bodies: pushing those in its way, and its weight on its
//! ground. They are appended to a list, which `kit::bodies` applies.

use bevy::prelude::*;

use super::movement::WallHit;
use super::mover::Mover;
use crate::kit::bodies::{PointForce, Waking};
use crate::prelude::*;

/// When a character steps from one body onto another, it starts by pressing with the same force,
/// but with no more than would give the new body this acceleration, in m/s².
const MAX_HANDOVER_ACCELERATION: f32 = 200.0;

impl Mover<'_> {
    /// Pushes the dynamic bodies in the character's way up to `velocity`, with at most its
    /// `push_force` in all.
    pub fn push_bodies(
        &self,
        wall_hits: &[WallHit],
        velocity: Vec3,
        point_forces: &mut Vec<PointForce>,
    ) {
        let mut strength = self.controller.push_force;
        for (index, &WallHit { collider, body, point, normal }) in wall_hits.iter().enumerate() {
            let is_new = wall_hits[..index].iter().all(|earlier| earlier.body != body);
            let Some((body, mass_data)) = body.zip(self.world.mass_data(body)).filter(|_| is_new)
            else {
                continue;
            };
            let direction = -self.horizontal(normal).try_normalize().unwrap_or(normal);
            let closing = (velocity - self.world.velocity_at(collider, point)).dot(direction);
            let needed = closing
                / (mass_data.inverse_effective_mass(direction, point)
                    * self.world.time.delta_secs());
            let force = needed.clamp(0.0, strength);
            strength -= force;
            point_forces.push(PointForce {
                body,
                force: direction * force,
                point,
                waking: Waking::Wake,
            });
        }
    }

    /// Presses on a dynamic ground, and returns the force in newtons.
    ///
    /// The force is m(g + a) on ground that accelerates by a. Applied at once it would fling a
    /// light body about, so each step moves only part of the way to that force: the share M/(M + m)
    /// of an inelastic impact with a body of effective mass M.
    pub fn press_on_ground(
        &self,
        before: &CharacterState,
        ground: &CharacterGround,
        gravity: f32,
        point_forces: &mut Vec<PointForce>,
    ) -> f32 {
        let Some((body, mass_data)) = ground.body.zip(self.world.mass_data(ground.body)) else {
            return 0.0;
        };
        let (mass, inverse_mass) =
            (self.controller.mass, mass_data.inverse_effective_mass(self.up, ground.point));
        let (load, earlier) = match before.ground {
            Some(old) if old.body == ground.body => (before.load, old.velocity),
            Some(_) => (before.load.min(MAX_HANDOVER_ACCELERATION / inverse_mass), ground.velocity),
            None => (0.0, before.velocity),
        };
        let lift = (ground.velocity - earlier).dot(self.up) / self.world.time.delta_secs();
        let load = load.lerp(mass * (gravity + lift), (1.0 + mass * inverse_mass).recip()).max(0.0);
        point_forces.push(PointForce {
            body,
            force: -self.up * load,
            point: ground.point,
            waking: Waking::Wake,
        });
        load
    }
}
