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

use std::ops::{Add, BitOr, Range};

use glam::Vec3;

use super::{BODIES_PER_BLOCK, SolverBodies};
use crate::math::{MinMax, Twist};
use crate::parallel::Team;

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
    pub fn trim_warm_start(
        &mut self,
        team: Team,
        body_range: Range<usize>,
        is_strict: bool,
    ) -> bool {
        let is_large = |index: usize| {
            let body = &self.state.entries[index];
            let speed_squared =
                body.surface_speed_squared(self.velocities[index] - body.free_velocity);
            let safe = body.applied_velocity_change(1) * MAX_SAFE_LOAD_RATIO;
            speed_squared > MAX_SAFE_SPEED_CHANGE.powi(2)
                && speed_squared > body.surface_speed_squared(safe)
        };
        let any_is_large = |mut block: Range<usize>| block.any(is_large);
        if !(is_strict
            || team.map_reduce(body_range.clone(), BODIES_PER_BLOCK, any_is_large, bool::bitor))
        {
            return false;
        }
        let terms_of = |index: usize| {
            let free = self.state.entries[index].free_velocity;
            let (mass, inertia) = self.state.inverse_masses[index].inverted();
            let momentum = |twist: Twist| Twist::new(mass * twist.linear, inertia * twist.angular);
            let change = self.velocities[index] - free;
            Vec3::new(momentum(free).dot(change), momentum(change).dot(change), mass.greatest())
        };
        let sum = |block: Range<usize>| block.map(terms_of).sum::<Vec3>();
        let [linear_term, quadratic_term, total_mass] =
            team.map_reduce(body_range.clone(), BODIES_PER_BLOCK, sum, Vec3::add).to_array();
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
        let bodies = self.state.entries[body_range.clone()].iter_mut();
        for (body, velocity) in bodies.zip(&mut self.velocities[body_range]) {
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
