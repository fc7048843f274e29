//! Scales down a warm start that would add energy. The base step does this before the iterations of
//! each substep.
//!
//! The last substep's impulses are a good guess while the loads last. After an impact, or once
//! forces that cancelled no longer do, those impulses fling bodies apart, and a few iterations
//! cannot undo that. Iterations only lower the kinetic energy, but for the push-out and the work of
//! motors. So it is enough to start from a low energy.
//!
//! With the free velocities v and the change Δv that the impulses make, a share α of the impulses
//! adds the energy
//!
//! ```text
//! E(α) = α·vᵀMΔv + ½α²·ΔvᵀMΔv,    which is least at α = −vᵀMΔv/ΔvᵀMΔv.
//! ```
//!
//! An island for which E(1) is large keeps only that share. This changes the first guess, and puts
//! no bound on the solution.
//!
//! M is the mass matrix, a *free velocity* is a body's velocity without constraints, and the
//! *push-out* is the correction of overlaps. These methods write only the bodies' velocities and
//! their `impulse_scale_change`, which is α − 1 and tells the constraints how to scale their
//! impulses.

use std::ops::Range;

use super::SolverBodies;
use crate::math::{MinMax, Twist};

/// A warm start is checked only if it changes some body's speed by more than this, in m/s. It may
/// add the kinetic energy that its island would have at this speed.
const MAX_SAFE_SPEED_CHANGE: f32 = 0.5;
/// A warm start is checked only if it also changes that body's speed by this many times what the
/// body's own gravity and applied forces do in a substep. Below either threshold, a warm start is
/// taken to add only the energy that soft constraints had stored.
const MAX_SAFE_LOAD_RATIO: f32 = 4.0;

impl SolverBodies {
    /// Scales down the warm start of the island whose bodies have the indices `body_range`, if it
    /// adds much energy or, if `is_strict`, any. Returns whether it did, in which case the
    /// constraints must scale their impulses to match.
    pub fn trim_warm_start(&mut self, body_range: Range<usize>, is_strict: bool) -> bool {
        let (bodies, velocities) =
            (&mut self.state.entries[body_range.clone()], &mut self.velocities[body_range.clone()]);
        let is_large = bodies.iter().zip(&*velocities).any(|(body, &velocity)| {
            let speed_squared = body.surface_speed_squared(velocity - body.free_velocity);
            speed_squared > MAX_SAFE_SPEED_CHANGE.powi(2)
                && speed_squared
                    > body.surface_speed_squared(
                        body.applied_velocity_change(1) * MAX_SAFE_LOAD_RATIO,
                    )
        });
        if !(is_large || is_strict) {
            return false;
        }
        let (mut linear_term, mut quadratic_term, mut total_mass) = (0.0, 0.0, 0.0);
        for ((body, &velocity), inverse_mass) in
            bodies.iter().zip(&*velocities).zip(&self.state.inverse_masses[body_range])
        {
            let (mass, inertia) = inverse_mass.inverted();
            let momentum = |twist: Twist| Twist::new(mass * twist.linear, inertia * twist.angular);
            let warm_start = velocity - body.free_velocity;
            total_mass += mass.greatest();
            linear_term += momentum(body.free_velocity).dot(warm_start);
            quadratic_term += momentum(warm_start).dot(warm_start);
        }
        // The allowance grows with the mass, so that a local impact does not unload a whole
        // structure.
        let allowed = if is_strict {
            0.0
        } else {
            total_mass * MAX_SAFE_SPEED_CHANGE * MAX_SAFE_SPEED_CHANGE
        };
        if 2.0 * linear_term + quadratic_term <= allowed {
            return false;
        }
        let share = (-linear_term / quadratic_term).max(0.0);
        for (body, velocity) in bodies.iter_mut().zip(velocities) {
            *velocity = body.free_velocity + (*velocity - body.free_velocity) * share;
            body.impulse_scale_change = share - 1.0;
        }
        true
    }

    /// Clears each body's note of a scaling, once the constraints have scaled their impulses.
    pub fn clear_impulse_scales(&mut self) {
        self.state.entries.iter_mut().for_each(|body| body.impulse_scale_change = 0.0);
    }
}
