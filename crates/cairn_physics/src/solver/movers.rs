//! The bodies of a batch, and what happens to them between sweeps.

use glam::{Quat, Vec3A};

use super::layout::Layout;
use super::substep::{Substep, Tension};
use crate::body::{Body, Mobility};
use crate::joint::End;
use crate::math::{Twist, rotation_by};
use crate::parallel::Team;
use crate::pool::{Pool, Slot};

const BLOCK: usize = 256;

/// The body table. What kernels gather stands in tables of its own, a row to half a cache line.
#[derive(Debug, Default)]
pub(super) struct Movers {
    pub velocities: Vec<Twist>,
    pub state: MoverState,
}

/// The part of the body table that sweeps only read.
#[derive(Debug, Default)]
pub(super) struct MoverState {
    /// The sum of h·velocity since the step began.
    pub motions: Vec<Twist>,
    pub mobilities: Vec<Mobility>,
    pub rows: Vec<Mover>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Mover {
    /// What gravity and applied forces add to the velocity in half a substep.
    half_kick: Twist,
    /// The velocity at the start of the substep.
    pub initial: Twist,
    /// The velocity that the body would have without contacts and joints.
    pub free: Twist,
    pub center: Vec3A,
    pub rotation: Quat,
    local_center: Vec3A,
    body: Slot<Body>,
    /// What is left of the linear and angular velocity after a substep.
    decay: [f32; 2],
    max_speeds: [f32; 2],
    gyroscopic: bool,
    capped: bool,
}

/// A kick comes in halves, because an impact must see the velocity at one instant: the one that
/// goes with the position, half a substep's acceleration past the one that last moved the body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kick {
    FirstHalf,
    SecondHalf,
    Whole,
}

impl Mover {
    fn new(slot: Slot<Body>, body: &Body, mobility: Option<&Mobility>, substep: &Substep) -> Self {
        let (desc, velocity) = (&body.desc, body.motion());
        let mut mover = Self {
            initial: velocity,
            free: velocity,
            center: body.center,
            rotation: body.pose.rotation,
            local_center: body.inertia.local_center,
            body: slot,
            decay: [1.0; 2],
            max_speeds: [desc.max_linear_speed, desc.max_angular_speed],
            ..Self::default()
        };
        if let Some(mobility) = mobility {
            let gravity =
                substep.gravity * desc.gravity_scale * Vec3A::from(!desc.locked_translation);
            mover.half_kick = (mobility.respond(body.load) + Twist::new(gravity, Vec3A::ZERO))
                * (0.5 * substep.h);
            mover.decay = [desc.linear_damping, desc.angular_damping]
                .map(|rate| 1.0 / (1.0 + substep.h * rate));
            mover.gyroscopic = !body.inertia.isotropic && !desc.locked_rotation.any();
            mover.capped = mover.max_speeds != [f32::INFINITY; 2];
        }
        mover
    }

    /// While the Jacobians stand still, applying the last substep's impulses again changes the
    /// velocity as it did then. So the warm start is one addition here, not a pass over the links.
    #[inline]
    fn kick(&mut self, velocity: &mut Twist, part: Kick, bodies: &Pool<Body>, h: f32) {
        if part != Kick::SecondHalf {
            self.initial = *velocity;
            *velocity += self.half_kick;
        }
        if part != Kick::FirstHalf {
            let reaction = self.initial - self.free;
            let Twist { linear, mut angular } = *velocity + self.half_kick;
            // Below this the term is lost in rounding.
            if self.gyroscopic && angular.length_squared() * h * h > 1e-8 {
                angular = bodies[self.body].inertia.precess(self.rotation, angular, h);
            }
            self.free = Twist::new(linear * self.decay[0], angular * self.decay[1]);
            *velocity = self.free + reaction;
        }
    }

    #[inline]
    fn drift(&mut self, velocity: &mut Twist, motion: &mut Twist, h: f32) {
        if self.capped {
            let capped = self.cap(*velocity);
            self.free += capped - *velocity;
            *velocity = capped;
        }
        *motion += *velocity * h;
        self.rotation = (rotation_by(velocity.angular * h) * self.rotation).normalize();
    }

    #[inline]
    pub fn cap(&self, velocity: Twist) -> Twist {
        let [linear, angular] = self.max_speeds;
        match self.capped {
            true => Twist::new(
                velocity.linear.clamp_length_max(linear),
                velocity.angular.clamp_length_max(angular),
            ),
            false => velocity,
        }
    }
}

impl MoverState {
    /// `JM⁻¹Jᵀ` for one row of a link between two rows of this table.
    pub fn response(&self, rows: [usize; 2], jacobian: [Twist; 2]) -> f32 {
        (0..2)
            .map(|side| self.mobilities[rows[side]].respond(jacobian[side]).dot(jacobian[side]))
            .sum()
    }

    /// A row as a joint sees it.
    #[inline]
    pub fn end(&self, row: usize, h: f32) -> End {
        let Mover { center, rotation, local_center, initial, .. } = self.rows[row];
        // A joint's curvature is a series in hω, which only misleads once that nears one.
        let resolved = initial.angular.length_squared() * h * h < 0.25;
        let velocity = if resolved { initial } else { Twist::new(initial.linear, Vec3A::ZERO) };
        End { center, motion: self.motions[row], rotation, local_center, velocity }
    }
}

impl Movers {
    pub fn load(&mut self, team: Team, layout: &Layout, bodies: &Pool<Body>, substep: &Substep) {
        let (slots, MoverState { motions, mobilities, rows }) = (layout.bodies(), &mut self.state);
        motions.clear();
        motions.resize(slots.len(), Twist::ZERO);
        mobilities.resize(slots.len(), Mobility::default());
        rows.resize(slots.len(), Mover::default());
        self.velocities.resize(slots.len(), Twist::ZERO);
        let tables = rows
            .chunks_mut(BLOCK)
            .zip(mobilities.chunks_mut(BLOCK))
            .zip(self.velocities.chunks_mut(BLOCK));
        team.for_each(
            tables.zip(slots.chunks(BLOCK)).enumerate(),
            |(block, (((rows, mobilities), velocities), slots))| {
                for (i, &slot) in slots.iter().enumerate() {
                    let body = &bodies[slot];
                    let free = body.is_dynamic() && layout.owned().contains(&(block * BLOCK + i));
                    mobilities[i] = if free { body.mobility() } else { Mobility::default() };
                    if substep.tension == Tension::Steadied && body.tautness > 0.0 {
                        mobilities[i] =
                            mobilities[i].steadied(body.tautness * substep.h * substep.h);
                    }
                    velocities[i] = body.motion();
                    rows[i] = Mover::new(slot, body, free.then_some(&mobilities[i]), substep);
                }
            },
        );
    }

    /// Applies gravity, forces and damping, and the last substep's impulses.
    pub fn kick(&mut self, team: Team, part: Kick, bodies: &Pool<Body>, h: f32) {
        let blocks = self.state.rows.chunks_mut(BLOCK).zip(self.velocities.chunks_mut(BLOCK));
        team.for_each(blocks, |(rows, velocities)| {
            rows.iter_mut()
                .zip(velocities)
                .for_each(|(row, velocity)| row.kick(velocity, part, bodies, h));
        });
    }

    /// Moves the bodies by their velocities.
    pub fn drift(&mut self, team: Team, h: f32) {
        let blocks = self.state.rows.chunks_mut(BLOCK).zip(self.velocities.chunks_mut(BLOCK));
        team.for_each(
            blocks.zip(self.state.motions.chunks_mut(BLOCK)),
            |((rows, velocities), motions)| {
                for ((row, velocity), motion) in rows.iter_mut().zip(velocities).zip(motions) {
                    row.drift(velocity, motion, h);
                }
            },
        );
    }
}
