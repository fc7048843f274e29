//! The sums over an island's bodies from which it is assessed, once it has taken its base step.
//! Travel is in *sizes*: widths of the body.

use std::ops::Range;

use glam::{Vec2, Vec3A};

use super::MAX_IMBALANCE;
use super::masses::Masses;
use crate::math::{MinMax, Twist, max, min};
use crate::parallel::Team;
use crate::solver::batch::Batch;
use crate::solver::bodies::BODIES_PER_BLOCK;

/// A body tumbles if it turns by this much in a step, in radians.
const MIN_TUMBLING_ANGLE: f32 = 0.005;

/// Sums and extremes over some bodies.
pub(super) struct BodySums {
    pub count: usize,
    /// How many began the step at rest.
    pub resting: usize,
    pub tumbling: usize,
    pub travel: f32,
    pub max_travel: f32,
    /// The least size, in metres.
    pub min_size: f32,
    pub masses: Masses,
    /// The lengths of the changes of momentum, in N·s.
    pub momentum_change: f32,
    /// The impulse of gravity and applied forces over the step, in N·s.
    pub weight: f32,
}

impl Default for BodySums {
    fn default() -> Self {
        Self {
            count: 0,
            resting: 0,
            tumbling: 0,
            travel: 0.0,
            max_travel: 0.0,
            min_size: f32::INFINITY,
            masses: Masses::default(),
            momentum_change: 0.0,
            weight: 0.0,
        }
    }
}

impl BodySums {
    /// Sums over the island with this index, in a step of `dt` seconds. With `only_resting`, the
    /// bodies that began the step in motion are left out.
    pub fn of_island(team: Team, batch: &Batch, index: usize, dt: f32, only_resting: bool) -> Self {
        let of_block = |block| Self::of_bodies(batch, block, dt, only_resting);
        team.map_reduce(batch.layout.body_range(index), BODIES_PER_BLOCK, of_block, Self::union)
    }

    fn of_bodies(batch: &Batch, body_range: Range<usize>, dt: f32, only_resting: bool) -> Self {
        let (state, mut sums) = (&batch.bodies.state, Self::default());
        for index in body_range.filter(|&index| !(only_resting && state.entries[index].was_moving))
        {
            let body = &state.entries[index];
            let motion =
                state.displacements[index] - Twist::new(body.platform_velocity * dt, Vec3A::ZERO);
            let travel = body.relative_travel(motion);
            sums.count += 1;
            sums.resting += usize::from(!body.was_moving);
            sums.tumbling += usize::from(
                motion.angular.length_squared() > MIN_TUMBLING_ANGLE * MIN_TUMBLING_ANGLE,
            );
            sums.travel += travel;
            sums.max_travel = max(travel, sums.max_travel);
            sums.min_size = min(2.0 * body.radius, sums.min_size);
            let inverse_mass = state.inverse_masses[index].linear.greatest();
            if inverse_mass > 0.0 {
                let change =
                    batch.bodies.velocities[index].linear - body.step_start_velocity.linear;
                sums.masses.add(inverse_mass.recip());
                sums.momentum_change += change.length() / inverse_mass;
                sums.weight += body.applied_velocity_change(batch.substep.count).linear.length()
                    / inverse_mass;
            }
        }
        sums
    }

    fn union(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            resting: self.resting + other.resting,
            tumbling: self.tumbling + other.tumbling,
            travel: self.travel + other.travel,
            max_travel: max(self.max_travel, other.max_travel),
            min_size: min(self.min_size, other.min_size),
            masses: self.masses.union(other.masses),
            momentum_change: self.momentum_change + other.momentum_change,
            weight: self.weight + other.weight,
        }
    }
}

/// Whether an island has moving bodies, and stopping them all within a step would take under
/// [`MAX_IMBALANCE`] of the weight of the rest. A tower with a marble on it still counts as at
/// rest.
pub(super) fn has_negligible_motion(team: Team, batch: &Batch, index: usize) -> bool {
    let state = &batch.bodies.state;
    let of_block = |block: Range<usize>| {
        let (mut momentum, mut weight) = (0.0, 0.0);
        for (body, inverse_mass) in
            state.entries[block.clone()].iter().zip(&state.inverse_masses[block])
        {
            match inverse_mass.linear.greatest() {
                0.0 => {}
                inverse if body.was_moving => momentum += body.free_speed / inverse,
                inverse => {
                    weight +=
                        body.applied_velocity_change(batch.substep.count).linear.length() / inverse
                }
            }
        }
        Vec2::new(momentum, weight)
    };
    let sums =
        team.map_reduce(batch.layout.body_range(index), BODIES_PER_BLOCK, of_block, |a, b| a + b);
    let [momentum, weight] = sums.to_array();
    momentum > 0.0 && momentum < MAX_IMBALANCE * weight
}
