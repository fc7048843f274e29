//! A warm start that adds no energy.
//!
//! The last substep's impulses are a good guess while the loads last. After a blow, or once forces that
//! cancelled no longer do, they fling bodies apart, and a few iterations cannot take that back. Iterations only
//! lower the kinetic energy, but for the push-out and the work of motors. So it is enough to start low.
//!
//! With the free velocities v and the change Δv that the impulses make, a share α of them adds the energy
//! α·vᵀMΔv + ½α²·ΔvᵀMΔv. An island to which all of them would add much keeps the share at which that is least.
//! This changes only the first guess, and puts no bound on the solution.

use std::ops::Range;

use super::SolverBodies;
use crate::math::{MinMax, Twist};

/// A warm start is looked at once it changes a speed by this much, in m/s, and by this many times what the
/// body's own load does. Below that, what it adds is the energy that the springs had stored.
const VIOLENT_SPEED: f32 = 0.5;
const VIOLENT_LOAD: f32 = 4.0;

impl SolverBodies {
    /// For the island of these rows. Returns whether it has dropped any of its warm start.
    pub fn trim_warm_start(&mut self, rows: Range<usize>, is_wary: bool) -> bool {
        let (bodies, velocities) =
            (&mut self.state.rows[rows.clone()], &mut self.velocities[rows.clone()]);
        let is_violent = bodies.iter().zip(&*velocities).any(|(body, &velocity)| {
            let square = body.square_speed(velocity - body.free);
            square > VIOLENT_SPEED.powi(2)
                && square > body.square_speed(body.gained(1) * VIOLENT_LOAD)
        });
        if !(is_violent || is_wary) {
            return false;
        }
        let (mut cross, mut change, mut total_mass) = (0.0, 0.0, 0.0);
        for ((body, &velocity), inverse_mass) in
            bodies.iter().zip(&*velocities).zip(&self.state.inverse_masses[rows])
        {
            let (mass, inertia) = inverse_mass.inverted();
            let momentum = |twist: Twist| Twist::new(mass * twist.linear, inertia * twist.angular);
            let reaction = velocity - body.free;
            total_mass += mass.greatest();
            cross += momentum(body.free).dot(reaction);
            change += momentum(reaction).dot(reaction);
        }
        // A local blow must not take the loads from a whole structure.
        let allowed = if is_wary { 0.0 } else { total_mass * VIOLENT_SPEED * VIOLENT_SPEED };
        if 2.0 * cross + change <= allowed {
            return false;
        }
        let share = (-cross / change).max(0.0);
        for (body, velocity) in bodies.iter_mut().zip(velocities) {
            *velocity = body.free + (*velocity - body.free) * share;
            body.rescaling = share - 1.0;
        }
        true
    }

    /// Once the links have followed.
    pub fn forget_rescaling(&mut self) {
        self.state.rows.iter_mut().for_each(|body| body.rescaling = 0.0);
    }
}
