//! The active set of a tree of joints: which limits and drives (motors and springs) are solved for,
//! and which are held at a bound. The method is block principal pivoting.
//!
//! The update runs after each solve of a tree, which is solved again if a row changed. It writes
//! only each row's `held_at`: the impulse at which the row is held, or `None` if it is solved for.
//! `VELOCITY` and `POSITION` index the two right-hand sides of the tree's solve, which correct
//! velocities and positions.

use super::elimination::Elimination;
use super::row::{POSITION, VELOCITY, dot};
use crate::solver::bodies::SolverBodies;
use crate::solver::dense;

/// Which rows may enter or leave the active set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exchange {
    /// Any row may enter or leave. This rule converges quickly, but can cycle.
    BothWays,
    /// Limits only close, which means that they come to be solved for, and drives only saturate,
    /// which means that they come to be held. This rule terminates, with no limit passed and no
    /// drive too strong.
    Monotone,
}

impl Elimination {
    /// Holds each row whose impulse has passed a bound, and releases each held row whose speed
    /// would take the impulse back inside. Returns whether any row changed.
    #[inline(always)]
    pub fn update_active_set(&mut self, bodies: &SolverBodies, exchange: Exchange) -> bool {
        let mut changed = false;
        for joint in &self.joints {
            for i in joint.rows.clone().filter(|&i| self.joint_rows[i].is_bounded()) {
                let (row, joint_row) = (&mut self.rows[i], &self.joint_rows[i]);
                let ([min, max], impulse) =
                    (joint_row.bounds, joint_row.impulse + row.impulse_change[VELOCITY] as f32);
                let held = match row.held_at {
                    held if exchange == Exchange::Monotone
                        && held.is_some() != joint_row.is_limit() =>
                    {
                        held
                    }
                    // A limit that has been passed stays closed for as long as pushing it back
                    // takes an impulse.
                    None if joint_row.is_limit()
                        && (min..=max)
                            .contains(&(impulse + row.impulse_change[POSITION] as f32)) =>
                    {
                        None
                    }
                    None if impulse < min => Some(min),
                    None => (impulse > max).then_some(max),
                    // A held row is judged by its speed after the solve, with and without the bias
                    // that corrects its position error.
                    Some(held) => {
                        let [child, parent] = [0, 1].map(|side| {
                            let (index, body) =
                                (joint.body_indices[side], &self.bodies[joint.bodies[side]]);
                            let change = bodies.state.inverse_masses[index]
                                .respond(dense::to_twist(body.impulse[VELOCITY]));
                            dense::from_twist(bodies.velocities[index] + change)
                        });
                        let speed = dot(&row.jacobian, [&child, &parent]) as f32
                            + joint_row.bias
                            + joint_row.compliance * held;
                        let releases = |speed: f32| {
                            if speed < 0.0 { held < max } else { speed > 0.0 && held > min }
                        };
                        (!(releases(speed) || releases(speed + joint_row.push_bias)))
                            .then_some(held)
                    }
                };
                changed |= std::mem::replace(&mut row.held_at, held) != held;
            }
        }
        changed
    }
}
