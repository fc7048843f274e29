//! The solver body: one entry of the solver's table of bodies, and the integration of its velocity
//! under gravity, applied forces, damping and the warm start.
//!
//! An entry is made at the start of a step from the world's body, which is only read. Its methods
//! write only the entry and the velocity that is passed in. A `Twist` is a linear and an angular
//! vector in world axes, and h is the length of a substep.

use glam::{Quat, Vec3A};

use crate::body::{Body, InverseMass};
use crate::math::{Twist, WorldPoint};
use crate::pool::Slot;
use crate::solver::model::Substep;
use crate::tuning::POSITION_TOLERANCE;

/// A body's data for one step, apart from the velocity, displacement, rotation and inverse mass,
/// which have arrays of their own. The fields that every substep reads come first, in two cache
/// lines.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub(crate) struct SolverBody {
    /// What gravity and applied forces add to the velocity in half a substep.
    pub(super) half_velocity_change: Twist,
    /// The velocity at the start of the substep.
    pub substep_start_velocity: Twist,
    /// The velocity that the body would have in this substep without contacts and joints.
    pub free_velocity: Twist,
    /// How fast a gyroscopic body's angular velocity would change without a torque, in rad/s².
    pub angular_acceleration: Vec3A,
    /// The shares of the linear and the angular velocity that damping leaves after a substep.
    pub(super) damping_factors: [f32; 2],
    /// Whether the body is *gyroscopic*: its inertia differs between its axes.
    pub(super) is_gyroscopic: bool,
    /// Whether this substep has rotated the body by Euler's equations, and its angular velocity has
    /// yet to follow.
    pub(super) has_tumbled: bool,
    /// Whether the last substep rotated the body's inverse inertia.
    pub inertia_turned: bool,
    /// Whether either of `max_speeds` is finite.
    pub(super) has_speed_limit: bool,
    /// The body's slot in the world.
    pub(super) body: Slot<Body>,
    /// The velocity at the start of the step.
    pub step_start_velocity: Twist,
    /// The velocity of the steady platform that carries the body's island, or zero. The body's
    /// speeds are measured relative to it.
    pub platform_velocity: Vec3A,
    /// Half the body's size (its width), in metres.
    pub radius: f32,
    /// The speed of the body's surface at the start of the step or, if greater, at its end with
    /// nothing in the way, in m/s.
    pub free_speed: f32,
    /// Whether the body began the step fast enough to move within it by the [`POSITION_TOLERANCE`],
    /// as a share of its size.
    pub was_moving: bool,
    /// Whether the body has been given extra inertia against geometric stiffness, the stiffness
    /// with which its loaded joints pull it into line.
    pub(super) has_added_inertia: bool,
    /// The factor, minus one, by which the warm start or the bounces of the body's island have just
    /// been scaled. It is zero at other times. Constraints read it to scale their impulses to
    /// match.
    pub impulse_scale_change: f32,
    /// The centre of mass in the world at the start of the step.
    pub center: WorldPoint,
    /// The limits on the linear speed, in m/s, and on the angular speed, in rad/s. Infinity means
    /// no limit.
    pub(super) max_speeds: [f32; 2],
    /// A gyroscopic body's rotation at the start of the substep.
    pub(super) substep_start_rotation: Quat,
    /// The rotation for which a gyroscopic body's inverse inertia was computed.
    pub(super) inertia_rotation: Quat,
    /// The centre of mass in the body's frame.
    pub local_center: Vec3A,
}

/// Which part of a substep's velocity integration to do. Restitution runs between the halves. As in
/// leapfrog integration, the velocity that last moved a body is half a substep older than its
/// position, and an impact needs both at the same instant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IntegrationPart {
    /// Half of the applied loads.
    FirstHalf,
    /// The other half, damping and the warm start.
    SecondHalf,
    /// Both halves at once.
    Whole,
}

impl SolverBody {
    /// Prepares a body for a step, or for an interval of a subdivided step if `is_interval`. A body
    /// that the solver may move has an `inverse_mass`. A body that `is_borrowed` is the ground or a
    /// read-only copy of a body outside the islands, and is not solved for.
    #[inline(always)]
    pub(super) fn new(
        slot: Slot<Body>,
        body: &Body,
        inverse_mass: Option<&InverseMass>,
        is_borrowed: bool,
        is_interval: bool,
        substep: &Substep,
    ) -> Self {
        let (desc, velocity) = (&body.desc, body.motion());
        let mut state = Self {
            substep_start_velocity: velocity,
            center: body.center,
            local_center: body.inertia.local_center,
            body: slot,
            radius: 0.5 * body.size,
            damping_factors: [1.0; 2],
            max_speeds: [desc.max_linear_speed, desc.max_angular_speed],
            inertia_rotation: body.pose.rotation,
            ..Self::default()
        };
        let count = substep.count as f32;
        // A trend is the recent history of the applied load, or of a kinematic body's velocity. Its
        // `lead` is the sum of the smooth changes since the last jump.
        let (load, trends) =
            if is_interval { (body.last_load(), None) } else { (body.applied_load, body.trends()) };
        if let Some(inverse_mass) = inverse_mass {
            let feels = |gravity: Vec3A| {
                gravity * desc.gravity_scale * Vec3A::from(!desc.locked_translation)
            };
            // A body in a field has an environment: its own gravity, and loads from wind and water.
            let (gravity, load) = match body.environment() {
                Some(it) => (feels(it.gravity()) * body.own_mass_share(), load + it.load),
                None => (feels(substep.gravity), load),
            };
            state.half_velocity_change =
                (inverse_mass.respond(load) + Twist::new(gravity, Vec3A::ZERO)) * (0.5 * substep.h);
            // A changing force that is held constant through n substeps lags by (n − 1)/2 of them,
            // which would pump energy into a spring or an orbit. This impulse makes up for the lag,
            // so that the steps match velocity Verlet. It is taken back when the force ends.
            if let Some([before, after]) = trends {
                state.substep_start_velocity += inverse_mass.respond(after.lead - before.lead)
                    * (0.5 * (count - 1.0) * substep.h);
            }
            if let Some(it) = body.environment().filter(|_| !is_interval) {
                // A field's gravity gets the same correction. Also, the solver's velocities are
                // those of half a substep ago, so a body that has just entered an orbit has half a
                // substep of gravity taken off. Otherwise a circular orbit would become an ellipse.
                let lag = if it.enters_orbit { it.gravity() } else { Vec3A::ZERO };
                state.substep_start_velocity.linear += feels(it.lead * (count - 1.0) - lag)
                    * body.own_mass_share()
                    * (0.5 * substep.h);
            }
            state.damping_factors = [desc.linear_damping, desc.angular_damping]
                .map(|damping| 1.0 / (1.0 + substep.h * damping));
            state.is_gyroscopic = body.is_gyroscopic();
            if state.is_gyroscopic {
                state.set_substep_start(body, body.pose.rotation, velocity.angular);
            }
            state.has_speed_limit = state.max_speeds != [f32::INFINITY; 2];
        } else if is_borrowed
            && !body.is_dynamic()
            && let Some([_, trend]) = trends
        {
            // A kinematic body whose velocity has been changing smoothly accelerates evenly through
            // the step, centred on the given velocity, since bodies that ride on it could not
            // follow a jump. Nor can they follow much more acceleration than gravity's, so that is
            // the cap. For rotation it holds at a radius of one metre.
            let max_change = substep.gravity.length() * substep.dt();
            let ramp = |change: Vec3A, lead: Vec3A| {
                if lead == Vec3A::ZERO { lead } else { change.clamp_length_max(max_change) }
            };
            let change = Twist::new(
                ramp(trend.changes[0].linear, trend.lead.linear),
                ramp(trend.changes[0].angular, trend.lead.angular),
            );
            state.half_velocity_change = change * (0.5 / count);
            state.substep_start_velocity = velocity - state.half_velocity_change * (count + 1.0);
        }
        (state.free_velocity, state.step_start_velocity) =
            (state.substep_start_velocity, state.substep_start_velocity);
        state.measure_speed(velocity, substep);
        state
    }

    /// Sets `was_moving` and `free_speed` from this velocity, taken relative to the body's
    /// platform.
    #[inline]
    pub(super) fn measure_speed(&mut self, velocity: Twist, substep: &Substep) {
        let velocity = velocity - Twist::new(self.platform_velocity, Vec3A::ZERO);
        self.was_moving = self.relative_travel(velocity * substep.dt()) > POSITION_TOLERANCE;
        let unobstructed = velocity + self.applied_velocity_change(substep.count);
        self.free_speed = self
            .surface_speed_squared(velocity)
            .max(self.surface_speed_squared(unobstructed))
            .sqrt();
    }

    /// What gravity and applied forces add to the velocity in this many substeps.
    #[inline]
    pub fn applied_velocity_change(&self, substeps: u32) -> Twist {
        self.half_velocity_change * (2 * substeps) as f32
    }

    /// About how far a small displacement moves the body's surface, as a share of its size.
    #[inline]
    pub fn relative_travel(&self, motion: Twist) -> f32 {
        self.surface_speed_squared(motion).sqrt() / (2.0 * self.radius)
    }

    /// `‖v‖² + r²‖ω‖²` for the `radius` r: about the squared speed of the body's surface at this
    /// velocity.
    #[inline]
    pub(super) fn surface_speed_squared(&self, Twist { linear, angular }: Twist) -> f32 {
        (linear * linear + angular * angular * (self.radius * self.radius)).element_sum()
    }

    /// Applies the external loads, damping and the warm start:
    ///
    /// ```text
    /// v_free ← (v + h·a)/(1 + h·damping),    v ← v_free + Δv
    /// ```
    ///
    /// Here a is the acceleration by gravity and applied forces, and Δv is what the constraints
    /// added to the velocity in the last substep. While the Jacobians stay the same, the same
    /// impulses make the same Δv again. So the warm start is one addition here, and no pass over
    /// the constraints.
    #[inline]
    pub(super) fn integrate_velocities(&mut self, velocity: &mut Twist, part: IntegrationPart) {
        if part != IntegrationPart::SecondHalf {
            self.substep_start_velocity = *velocity;
            *velocity += self.half_velocity_change;
        }
        if part != IntegrationPart::FirstHalf {
            let warm_start = self.substep_start_velocity - self.free_velocity;
            let Twist { linear, angular } = *velocity + self.half_velocity_change;
            self.free_velocity =
                Twist::new(linear * self.damping_factors[0], angular * self.damping_factors[1]);
            *velocity = self.free_velocity + warm_start;
        }
    }

    /// Clamps a velocity to the body's speed limits.
    #[inline]
    pub fn clamp_speed(&self, velocity: Twist) -> Twist {
        let [linear, angular] = self.max_speeds;
        match self.has_speed_limit {
            true => Twist::new(
                velocity.linear.clamp_length_max(linear),
                velocity.angular.clamp_length_max(angular),
            ),
            false => velocity,
        }
    }
}
