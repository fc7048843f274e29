//! Whether an island needs refinement. This depends on the island alone. Lengths are shares of a body's size.

mod masses;
mod outcome;
mod worth;

use glam::Vec3A;
use masses::Masses;
pub(super) use outcome::{Cost, Outcome};
pub(super) use worth::Worth;

use super::batch::Batch;
use super::bodies::SolverBody;
use super::model::SolverInput;
use super::resolution::{Resolution, is_heap};
use crate::Method;
use crate::graph::{History, Island};
use crate::math::{MinMax, Twist, max, min};
use crate::tuning::{GIVING_WAY, LARGE_ERROR, TOLERANCE};

/// The steps for which an island's motion is taken to go on.
const LOOKAHEAD: f32 = 8.0;

/// The share of a still island's weight by which its forces may be off.
const MAX_IMBALANCE: f32 = 0.02;

/// An island falls freely while its links give by under this share of its travel.
const FALLING: f32 = 0.03;

/// A body tumbles if it turns by this much in a step, in radians.
const TUMBLING: f32 = 0.005;

/// The overlap from which a growing one is stopped outright.
const CRUSHED: f32 = 0.1;

/// What a step showed of an island.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Need {
    /// The deepest overlap or widest joint gap.
    pub error: f32,
    /// How far its fastest body went, and the mean of that over its bodies.
    pub travel: f32,
    mean_travel: f32,
    /// The shares of its bodies that began the step at rest, and that tumble.
    stillness: f32,
    tumbling: f32,
    /// The size of its smallest body, in metres.
    size: f32,
    /// Its heaviest body's mass over the geometric mean of the others, and over their sum.
    mass_ratio: f32,
    dominance: f32,
    /// How far its weight was from being borne: the change of its bodies' momenta, over that in free fall.
    imbalance: f32,
    /// The most soft links that can lie in a row, and so add up their errors.
    depth: f32,
    /// If most of those are joints, how far one would give under the whole island's weight.
    joint_sag: Option<f32>,
    /// Whether the base step could not keep, even once, the loads that Newton's method left in its joints. A
    /// flat net is singular, and has huge ones that change at once.
    pub has_stale_loads: bool,
    /// Whether some bodies move, but too slightly to change the loads. The figures above leave those out.
    pub has_passengers: bool,
    /// Whether a few iterations will not do, however small its error. They pass nothing through a gear of high
    /// ratio, and may overload one joint of several.
    is_delicate: bool,
    /// Whether a part of a step is pressing its bodies into each other. Gauss-Seidel passes a blow through a stack only
    /// slowly, however short the parts.
    pub is_crushed: bool,
    pub resolution: Resolution,
    /// As [`History::surplus`].
    surplus: f32,
}

impl Need {
    /// For the island with this index in a batch that has taken its step.
    pub fn measure(input: &SolverInput, batch: &Batch, index: usize) -> Self {
        let (island, state) = (&input.graph.islands[batch.islands[index]], &batch.bodies.state);
        let has_passengers = has_passengers(batch, index);
        let mut sums = Self { size: f32::INFINITY, has_passengers, ..Self::default() };
        let mut masses = Masses::default();
        // The weight is the impulse of a step.
        let (mut count, mut weight) = (0, 0.0);
        for row in batch.layout.rows_of(index) {
            if sums.leaves_out(&state.rows[row]) {
                continue;
            }
            count += 1;
            let body = &state.rows[row];
            let motion = state.motions[row] - Twist::new(body.frame * input.dt, Vec3A::ZERO);
            let (travel, inverse_mass) =
                (body.travel(motion), state.inverse_masses[row].linear.greatest());
            sums.travel = max(travel, sums.travel);
            sums.mean_travel += travel;
            sums.stillness += f32::from(!body.was_moving);
            sums.tumbling += f32::from(motion.angular.length_squared() > TUMBLING * TUMBLING);
            sums.size = min(2.0 * body.radius, sums.size);
            if inverse_mass > 0.0 {
                masses.add(inverse_mass.recip());
                sums.imbalance +=
                    batch.bodies.velocities[row].linear.distance(body.start.linear) / inverse_mass;
                weight += body.gained(batch.substep.count).linear.length() / inverse_mass;
            }
        }
        let (error, direct) = (batch.errors[index].get(), batch.direct.joints_of(index));
        let soft_links = island.links.len() - direct;
        let on_joints = 2 * (island.joint_count() - direct) > soft_links;
        let account = batch.account(input, index);
        let moves = sums.stillness < count as f32;
        Self {
            error,
            resolution: Resolution::measure(input, batch, index, account, moves, on_joints),
            surplus: account.surplus,
            is_crushed: input.halvings > 0
                && !island.has_joints()
                && input.has_crushed(island, error, CRUSHED),
            is_delicate: batch.direct.has_soft_gears(index) && sums.travel > 0.0,
            joint_sag: on_joints
                .then(|| weight / (input.dt * masses.least) * batch.substep.lock.sag / sums.size),
            has_stale_loads: on_joints
                && island.history.method == Method::Newton
                && error > LARGE_ERROR,
            mean_travel: sums.mean_travel / count as f32,
            stillness: sums.stillness / count as f32,
            tumbling: sums.tumbling / count as f32,
            mass_ratio: masses.greatest / masses.typical(),
            dominance: masses.greatest / max(masses.sum - masses.greatest, masses.least),
            imbalance: if weight > 0.0 { sums.imbalance / weight } else { 0.0 },
            depth: soft_links.min(count) as f32,
            ..sums
        }
    }

    /// Whether most of its links are joints that PGS solves, as springs.
    pub fn is_soft(&self) -> bool {
        self.joint_sag.is_some()
    }

    pub fn note_overload(&mut self) {
        self.is_delicate |= self.depth > 0.0;
    }

    fn leaves_out(&self, body: &SolverBody) -> bool {
        self.has_passengers && body.was_moving
    }

    /// Whether all its bodies began the step at rest, but for passengers.
    pub fn is_still(&self) -> bool {
        self.stillness == 1.0
    }

    /// Whether it is a mechanism in motion through which the base step would let something pass. In a large
    /// heap something is always crushed, and its neighbours stop it.
    pub fn gives_way(&self, island: &Island) -> bool {
        island.has_joints()
            && !is_heap(island)
            && !self.is_still()
            && island.new_error(self.error) > GIVING_WAY
    }

    /// Whether the island is, or may soon be, other than rigid links would have it.
    pub fn is_felt(&self, island: &Island) -> bool {
        // Stiff springs can ring too slightly to see, and yet report forces that are far off.
        let stands = self.is_still() && self.depth > 0.0 && island.bodies.len() > 1;
        let rings = stands && self.imbalance > MAX_IMBALANCE;
        // What has never borne a load, and falls without straining its links, has only been let go.
        let falls = island.history.predicted_error == 0.0
            && self.imbalance > 0.5
            && self.error < TOLERANCE.min(FALLING * self.travel);
        // One body passes no load on, and leaves a slight overlap behind as it goes. The loads of this step's contacts would
        // only turn it on the next ones.
        let passes = island.bodies.len() == 1
            && !island.has_joints()
            && !self.is_still()
            && self.error < LARGE_ERROR.min(self.travel);
        let overlaps = self.depth > 0.0 && self.error > TOLERANCE;
        let threatens = rings || overlaps || self.offset(island, LOOKAHEAD) > TOLERANCE;
        self.is_delicate
            || self.is_crushed
            || (self.sags(island) || (threatens && !self.has_passengers)) && !falls && !passes
    }

    /// Whether a body may be visibly out of place already.
    pub fn sags(&self, island: &Island) -> bool {
        self.offset(island, 1.0) > TOLERANCE
    }

    /// How far a body may be out of place after this many such steps. That is no further than it has moved
    /// since its loads were found, nor than its links give.
    fn offset(&self, island: &Island, steps: f32) -> f32 {
        let History { predicted_error: strain, drift, .. } = island.history;
        let (moved, give) = (drift + steps * self.travel, self.depth * self.error.max(strain));
        give.min(moved)
    }
}

/// Whether an island has moving bodies, and stopping them all within a step would take under the
/// [`MAX_IMBALANCE`] of the weight of the rest. A marble on a tower does not make that a thing in motion.
fn has_passengers(batch: &Batch, index: usize) -> bool {
    let (state, rows) = (&batch.bodies.state, batch.layout.rows_of(index));
    let (mut momentum, mut weight) = (0.0, 0.0);
    for (body, inverse_mass) in state.rows[rows.clone()].iter().zip(&state.inverse_masses[rows]) {
        match inverse_mass.linear.greatest() {
            0.0 => {}
            inverse if body.was_moving => momentum += body.free_speed / inverse,
            inverse => weight += body.gained(batch.substep.count).linear.length() / inverse,
        }
    }
    momentum > 0.0 && momentum < MAX_IMBALANCE * weight
}
