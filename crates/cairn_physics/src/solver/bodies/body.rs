//! One row of the body table, and what applied loads do to it in a substep.

use glam::{Quat, Vec3A};

use crate::body::{Body, InverseMass};
use crate::math::Twist;
use crate::pool::Slot;
use crate::solver::model::Substep;
use crate::tuning::TOLERANCE;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SolverBody {
    /// What gravity and applied forces add to the velocity in half a substep.
    pub(super) half_kick: Twist,
    /// The velocity at the start of the substep.
    pub initial: Twist,
    /// The velocity that the body would have without contacts and joints.
    pub free: Twist,
    pub center: Vec3A,
    pub local_center: Vec3A,
    pub(super) body: Slot<Body>,
    /// What is left of the linear and angular velocity after a substep.
    pub(super) decay: [f32; 2],
    pub(super) max_speeds: [f32; 2],
    /// Half the body's size, and how fast its surface would move after the step with nothing in the way.
    pub radius: f32,
    pub free_speed: f32,
    /// The velocity of the steady platform that carries its island, if any. Its speeds are judged against that.
    pub frame: Vec3A,
    /// Whether it began the step fast enough to move by the [`TOLERANCE`] in it.
    pub was_moving: bool,
    /// The velocity at the start of the step.
    pub start: Twist,
    /// Whether its inertia differs between its axes. If so: its rotation at the start of the substep, that for
    /// which its inverse mass holds, and how fast its spin would change without a torque.
    pub(super) gyroscopic: bool,
    pub(super) attitude: Quat,
    pub(super) inertia_attitude: Quat,
    pub angular_acceleration: Vec3A,
    /// Whether it has been given more inertia than it has, to follow its taut joints.
    pub(super) is_steadied: bool,
    /// Whether it has tumbled in this substep, and whether the last one turned its inverse mass.
    pub(super) has_tumbled: bool,
    pub inertia_turned: bool,
    /// The share by which its island's warm start or bounces have just been changed, for the links to follow.
    pub rescaling: f32,
    pub(super) capped: bool,
}

/// A kick comes in halves, because an impact must see the velocity at one instant: the one that
/// goes with the position, half a substep's acceleration past the one that last moved the body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kick {
    FirstHalf,
    SecondHalf,
    Whole,
}

impl SolverBody {
    /// A body that can move has an `inverse_mass`. One that is `borrowed` belongs to another island.
    pub(super) fn new(
        slot: Slot<Body>,
        body: &Body,
        inverse_mass: Option<&InverseMass>,
        borrowed: bool,
        is_part: bool,
        substep: &Substep,
    ) -> Self {
        let (desc, velocity) = (&body.desc, body.motion());
        let mut state = Self {
            initial: velocity,
            center: body.center,
            local_center: body.inertia.local_center,
            body: slot,
            radius: 0.5 * body.size,
            decay: [1.0; 2],
            max_speeds: [desc.max_linear_speed, desc.max_angular_speed],
            inertia_attitude: body.pose.rotation,
            ..Self::default()
        };
        let count = substep.count as f32;
        let (load, trends) =
            if is_part { (body.last_load(), None) } else { (body.load, body.trends()) };
        if let Some(inverse_mass) = inverse_mass {
            let gravity =
                substep.gravity * desc.gravity_scale * Vec3A::from(!desc.locked_translation);
            state.half_kick =
                (inverse_mass.respond(load) + Twist::new(gravity, Vec3A::ZERO)) * (0.5 * substep.h);
            // A force that is held through n substeps lags by (n − 1)/2 of them, which would pump a spring or
            // an orbit. With this the steps are Störmer's, as in velocity Verlet. It is given back when the force ends.
            if let Some([before, after]) = trends {
                state.initial += inverse_mass.respond(after.lead - before.lead)
                    * (0.5 * (count - 1.0) * substep.h);
            }
            state.decay = [desc.linear_damping, desc.angular_damping]
                .map(|rate| 1.0 / (1.0 + substep.h * rate));
            state.gyroscopic = body.is_gyroscopic();
            if state.gyroscopic {
                state.note_attitude(body, body.pose.rotation, velocity.angular);
            }
            state.capped = state.max_speeds != [f32::INFINITY; 2];
        } else if borrowed
            && !body.is_dynamic()
            && let Some([_, trend]) = trends
        {
            // A platform gains speed evenly, about its given velocity, since its riders could not follow a jump.
            // Nor can they follow much more than gravity, at an arm of a metre, and more would overshoot.
            let most = substep.gravity.length() * substep.dt();
            let even = |change: Vec3A, lead: Vec3A| {
                if lead == Vec3A::ZERO { lead } else { change.clamp_length_max(most) }
            };
            let change = Twist::new(
                even(trend.changes[0].linear, trend.lead.linear),
                even(trend.changes[0].angular, trend.lead.angular),
            );
            state.half_kick = change * (0.5 / count);
            state.initial = velocity - state.half_kick * (count + 1.0);
        }
        (state.free, state.start) = (state.initial, state.initial);
        state.note_speed(velocity, substep);
        state
    }

    /// Notes how fast it moves in its `frame`, at this velocity.
    #[inline]
    pub(super) fn note_speed(&mut self, velocity: Twist, substep: &Substep) {
        let velocity = velocity - Twist::new(self.frame, Vec3A::ZERO);
        self.was_moving = self.travel(velocity * substep.dt()) > TOLERANCE;
        let falling = velocity + self.gained(substep.count);
        self.free_speed = self.square_speed(velocity).max(self.square_speed(falling)).sqrt();
    }

    /// What gravity and applied forces add to the velocity in this many substeps.
    #[inline]
    pub fn gained(&self, substeps: u32) -> Twist {
        self.half_kick * (2 * substeps) as f32
    }

    /// About how far a small motion moves its surface, as a share of its size.
    #[inline]
    pub fn travel(&self, motion: Twist) -> f32 {
        self.square_speed(motion).sqrt() / (2.0 * self.radius)
    }

    #[inline]
    pub(super) fn square_speed(&self, Twist { linear, angular }: Twist) -> f32 {
        (linear * linear + angular * angular * (self.radius * self.radius)).element_sum()
    }

    /// While the Jacobians stand still, applying the last substep's impulses again changes the
    /// velocity as it did then. So the warm start is one addition here, not a pass over the links.
    #[inline]
    pub(super) fn integrate_velocities(&mut self, velocity: &mut Twist, part: Kick) {
        if part != Kick::SecondHalf {
            self.initial = *velocity;
            *velocity += self.half_kick;
        }
        if part != Kick::FirstHalf {
            let reaction = self.initial - self.free;
            let Twist { linear, angular } = *velocity + self.half_kick;
            self.free = Twist::new(linear * self.decay[0], angular * self.decay[1]);
            *velocity = self.free + reaction;
        }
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
