//! Which limits and drives are solved for, and which are held at a bound: block principal pivoting.

use super::elimination::Elimination;
use super::row::dot;
use crate::solver::bodies::SolverBodies;
use crate::solver::dense;

/// Which rows may change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exchange {
    /// Any. That is quick, but can cycle.
    BothWays,
    /// Limits only close, and drives only saturate. That ends, with no limit passed and no drive too strong.
    Monotone,
}

impl Elimination {
    /// Holds each row that has passed a bound, and frees each held one that its speed would take back
    /// inside. Returns whether any changed.
    #[inline(always)]
    pub fn update_active_set(&mut self, bodies: &SolverBodies, exchange: Exchange) -> bool {
        let mut changed = false;
        for joint in &self.joints {
            for i in joint.rows.clone().filter(|&i| self.given[i].is_bounded()) {
                let (row, given) = (&mut self.rows[i], &self.given[i]);
                let ([min, max], impulse) = (given.bounds, given.impulse + row.change[0] as f32);
                let held = match row.held {
                    held if exchange == Exchange::Monotone
                        && held.is_some() != given.is_limit() =>
                    {
                        held
                    }
                    // A limit that has been passed stays closed for as long as pushing it back takes an impulse.
                    None if given.is_limit()
                        && (min..=max).contains(&(impulse + row.change[1] as f32)) =>
                    {
                        None
                    }
                    None if impulse < min => Some(min),
                    None => (impulse > max).then_some(max),
                    Some(held) => {
                        let [child, parent] = [0, 1].map(|side| {
                            let (row, body) =
                                (joint.table_rows[side], &self.bodies[joint.bodies[side]]);
                            let change = bodies.state.inverse_masses[row]
                                .respond(dense::narrow(body.impulse[0]));
                            dense::widen(bodies.velocities[row] + change)
                        });
                        let speed = dot(&row.jacobian, [&child, &parent]) as f32
                            + given.bias
                            + given.compliance * held;
                        let frees = |speed: f32| {
                            if speed < 0.0 { held < max } else { speed > 0.0 && held > min }
                        };
                        (!(frees(speed) || frees(speed + given.push))).then_some(held)
                    }
                };
                changed |= std::mem::replace(&mut row.held, held) != held;
            }
        }
        changed
    }
}
