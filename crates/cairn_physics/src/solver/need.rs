//! Whether an island needs refinement, and how much work that is worth. This depends on the island alone.
//!
//! Lengths are shares of a body's size. The rate of exchange is one base step for each [`TOLERANCE`] of harm.

use glam::Vec3A;

use super::batch::Batch;
use super::bodies::SolverBody;
use super::model::Scene;
use super::resolution::{Resolution, is_heap};
use super::work;
use crate::Method;
use crate::graph::{History, Island};
use crate::math::{Twist, max, min};
use crate::tuning::{GIVING_WAY, LARGE_ERROR, MAX_CREDIT, TOLERANCE};

/// The steps for which an island's motion is taken to go on.
const LOOKAHEAD: f32 = 8.0;

/// The share of a still island's weight by which its forces may be off.
const MAX_IMBALANCE: f32 = 0.02;

/// Impulses count as those of an island at rest while they are off its weight by under this share.
const STATIC_IMBALANCE: f32 = 1e-4;

/// An island falls freely while its links give by under this share of its travel.
const FALLING: f32 = 0.03;

/// A body tumbles if it turns by this much in a step, in radians.
const TUMBLING: f32 = 0.005;

/// PGS needs about as many iterations to stop an impact as the ratio of the masses. From this ratio on,
/// the base steps that follow are not expected to mend an error.
const LASTING_RATIO: f32 = 64.0;

/// Base steps may leave a pile with this many times the error that it has after finer substeps.
const HIDDEN_ERROR: f32 = 256.0;

/// The most base steps that a moving island's loads are worth, step after step.
const MAX_SLOWDOWN: f32 = 32.0;

/// The most that an island's loads are worth in one step, in caps on a step's work.
const MAX_OVERRUN: f32 = 100.0;

/// The credit that a still island gains in a step.
const SAVING: f32 = 0.5;

/// The credit that is kept for when an island sags, and is never spent as a precaution.
const RESERVE: f32 = 0.5 * MAX_CREDIT;

/// What is left of an island's strain after a step in which its loads were in doubt, and were not found.
const STRAIN_DECAY: f32 = 0.9;

/// What is left of a still island's drift after a step. Drift is the length of a path, so without this the
/// slightest vibration would add up.
const DRIFT_DECAY: f32 = 0.98;

/// The share of the cap on a step's work that it is worth to solve a [delicate](Need::is_delicate) island outright.
const DELICATE: f32 = 0.25;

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
    pub resolution: Resolution,
    /// As [`History::surplus`].
    surplus: f32,
}

/// What refinement is worth to an island, as counted work.
#[derive(Clone, Copy)]
pub(super) struct Worth {
    /// For finding its loads: to stand on them, and to move on them for a step.
    pub standing: f32,
    pub coming: f32,
    /// For removing its present error, and for what that would come to under base steps.
    pub error: f32,
    pub lasting_error: f32,
    /// If it is a pile whose overlaps are large under base steps, for shrinking them.
    pub overlap: f32,
    /// If it hangs on soft joints, for removing their sag.
    pub joint_sag: Option<f32>,
}

/// How a refined step leaves an island.
#[derive(Default)]
struct Ending {
    /// How far its fastest body would go in another step, and the mean of that over its bodies.
    fastest: f32,
    mean: f32,
    /// The change of its bodies' velocities, over that in free fall.
    imbalance: f32,
}

impl Need {
    /// For the island with this index in a batch that has taken its step.
    pub fn measure(scene: &Scene, batch: &Batch, index: usize) -> Self {
        let (island, state) = (&scene.graph.islands[batch.islands[index]], &batch.bodies.state);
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
            let motion = state.motions[row] - Twist::new(body.frame * scene.dt, Vec3A::ZERO);
            let (travel, inverse_mass) =
                (body.travel(motion), state.inverse_masses[row].linear.max_element());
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
        let account = batch.account(scene, index);
        let moves = sums.stillness < count as f32;
        Self {
            error,
            resolution: Resolution::measure(scene, batch, index, account, moves, on_joints),
            surplus: account.surplus,
            is_delicate: batch.direct.has_soft_gears(index) && sums.travel > 0.0,
            joint_sag: on_joints
                .then(|| weight / (scene.dt * masses.least) * batch.substep.lock.sag / sums.size),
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
        let falls = island.history.strain == 0.0
            && self.imbalance > 0.5
            && self.error < TOLERANCE.min(FALLING * self.travel);
        let overlaps = self.depth > 0.0 && self.error > TOLERANCE;
        let threatens = rings || overlaps || self.offset(island, LOOKAHEAD) > TOLERANCE;
        self.is_delicate || (self.sags(island) || (threatens && !self.has_passengers)) && !falls
    }

    /// Whether a body may be visibly out of place already.
    pub fn sags(&self, island: &Island) -> bool {
        self.offset(island, 1.0) > TOLERANCE
    }

    /// How far a body may be out of place after this many such steps. That is no further than it has moved
    /// since its loads were found, nor than its links give.
    fn offset(&self, island: &Island, steps: f32) -> f32 {
        let History { strain, drift, .. } = island.history;
        let (moved, give) = (drift + steps * self.travel, self.depth * self.error.max(strain));
        give.min(moved)
    }

    pub fn worth(&self, scene: &Scene, island: &Island) -> Worth {
        let History { method, strain, credit, .. } = island.history;
        let (base, cap) = (work::of_base_step(island) as f32, scene.cap() as f32);
        let (metres, extent) =
            (self.size.min(1.0), self.mean_travel / self.travel.max(f32::MIN_POSITIVE));
        // Remembered loads go stale as the island moves, and it then gives by up to its strain. What moves
        // is judged beside a metre, since a millimetre then passes unseen.
        let coming = (strain * metres * extent.sqrt() / TOLERANCE).min(MAX_SLOWDOWN);
        // What stood still will stand for long once its loads are found. But a local blow passes by itself,
        // unless it comes from something that outweighs the rest.
        let crushed = self.imbalance.min(1.0) * self.dominance.min(1.0).powi(2);
        let upset = match (self.is_still(), self.has_passengers) {
            (true, false) => 1.0,
            (true, true) => (extent * extent).max(crushed),
            (false, _) => extent.max(crushed),
        };
        let reserve = if self.sags(island) { 0.0 } else { RESERVE };
        let lasting = (credit - reserve).max(0.0) * self.stillness * upset;
        // In a stack that is settling the overlaps add up.
        let series = if self.tumbling == 0.0 { self.depth.max(1.0).sqrt() } else { 1.0 };
        let error = base * self.error * libm::powf(metres, self.tumbling) / TOLERANCE;
        // A pile keeps its finer substeps until base steps would do, since one that flickers never rests.
        let hidden = if method == Method::Substeps { HIDDEN_ERROR } else { 1.0 };
        let overlaps = !island.has_joints() && hidden * self.error > LARGE_ERROR;
        let least = match self.is_delicate {
            false if self.gives_way(island) && self.error > 2.5 * GIVING_WAY => 1.0,
            true => DELICATE,
            false => 0.0,
        };
        // A large pile always has an overlap somewhere, so the cap bounds what that is worth.
        Worth {
            standing: (base * lasting).min(MAX_OVERRUN * cap),
            coming: (base * coming).min(cap),
            error: (error * series).min(cap),
            lasting_error: (error * (self.mass_ratio / LASTING_RATIO).powi(2).min(LOOKAHEAD))
                .clamp(least * cap, cap),
            overlap: if overlaps { (hidden * error).min(cap) } else { 0.0 },
            joint_sag: self.joint_sag.map(|sag| base * sag / TOLERANCE),
        }
    }

    /// Whether the `refined` island ends the step still, where its base step had moved it.
    pub fn is_held(&self, refined: &Batch) -> bool {
        let Ending { fastest, mean, .. } = self.ending(refined);
        !self.has_stale_loads && fastest < TOLERANCE && mean < 0.5 * self.mean_travel
    }

    /// Whether the `refined` island ends the step still, and its impulses have done more than bear its weight.
    pub fn is_braked(&self, refined: &Batch) -> bool {
        let Ending { fastest, imbalance, .. } = self.ending(refined);
        fastest < TOLERANCE && imbalance > STATIC_IMBALANCE
    }

    fn ending(&self, Batch { bodies, layout, substep, .. }: &Batch) -> Ending {
        let (mut sums, mut count, mut gained) = (Ending::default(), 0.0, 0.0);
        for row in layout.owned().filter(|&row| !self.leaves_out(&bodies.state.rows[row])) {
            let (body, velocity) = (&bodies.state.rows[row], bodies.velocities[row]);
            let travel =
                body.travel((velocity - Twist::new(body.frame, Vec3A::ZERO)) * substep.dt());
            sums.fastest = max(travel, sums.fastest);
            sums.mean += travel;
            sums.imbalance += velocity.linear.distance(body.start.linear);
            (count, gained) = (count + 1.0, gained + body.gained(substep.count).linear.length());
        }
        Ending { mean: sums.mean / count, imbalance: sums.imbalance / gained, ..sums }
    }

    /// The island's history after its base step. Motion spends its credit.
    pub fn after_step(&self, island: &Island) -> History {
        let History { strain, drift, credit, leans, is_torn, .. } = island.history;
        History {
            is_torn: is_torn && self.error > GIVING_WAY && island.has_joints(),
            surplus: self.surplus,
            error: self.error,
            leans: leans && self.is_still(),
            strain: strain * if self.is_felt(island) { STRAIN_DECAY } else { 1.0 },
            drift: (drift * if self.is_still() { DRIFT_DECAY } else { 1.0 } + self.travel).min(1.0),
            credit: ((credit + SAVING) * self.stillness).min(MAX_CREDIT),
            ..island.history
        }
    }
}

/// Whether an island has moving bodies, and stopping them all within a step would take under the
/// [`MAX_IMBALANCE`] of the weight of the rest. A marble on a tower does not make that a thing in motion.
fn has_passengers(batch: &Batch, index: usize) -> bool {
    let (state, rows) = (&batch.bodies.state, batch.layout.rows_of(index));
    let (mut momentum, mut weight) = (0.0, 0.0);
    for (body, inverse_mass) in state.rows[rows.clone()].iter().zip(&state.inverse_masses[rows]) {
        match inverse_mass.linear.max_element() {
            0.0 => {}
            inverse if body.was_moving => momentum += body.free_speed / inverse,
            inverse => weight += body.gained(batch.substep.count).linear.length() / inverse,
        }
    }
    momentum > 0.0 && momentum < MAX_IMBALANCE * weight
}

/// A summary of an island's masses.
struct Masses {
    least: f32,
    greatest: f32,
    sum: f32,
    /// The bits of a float are about linear in its logarithm.
    sum_of_bits: u64,
    count: u64,
}

impl Default for Masses {
    fn default() -> Self {
        Self { least: f32::INFINITY, greatest: 0.0, sum: 0.0, sum_of_bits: 0, count: 0 }
    }
}

impl Masses {
    #[inline]
    fn add(&mut self, mass: f32) {
        (self.least, self.greatest) = (min(mass, self.least), max(mass, self.greatest));
        self.sum += mass;
        self.sum_of_bits += u64::from(mass.to_bits());
        self.count += 1;
    }

    /// About the geometric mean of all but the greatest.
    fn typical(&self) -> f32 {
        let rest = self.sum_of_bits - u64::from(self.greatest.to_bits());
        rest.checked_div(self.count.saturating_sub(1))
            .map_or(self.least, |bits| f32::from_bits(bits as u32))
    }
}

/// What came of an island's refinement.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Outcome {
    /// If its loads were found, how far its softest row would give under them.
    pub strain: Option<f32>,
    /// If its result stands, as [`History::surplus`].
    pub surplus: Option<f32>,
    /// Whether shock propagation was tried.
    pub propagated: bool,
    pub cost: Cost,
}

/// What refinement takes from an island's credit.
#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Cost {
    /// Nothing, if it held up what [sagged](Need::sags), or did not look for the loads.
    #[default]
    Free,
    /// Its price, if it was a precaution.
    Price,
    /// Half the credit besides, if it showed that the island really moves.
    Forfeit,
}

impl Outcome {
    /// The island's history after refinement that took this `work`.
    pub fn after_refinement(&self, island: &Island, work: u32) -> History {
        let History { strain, drift, credit, leans, surplus, .. } = island.history;
        let price = work as f32 / work::of_base_step(island) as f32;
        let left = match self.cost {
            Cost::Free => credit,
            Cost::Price => credit - price,
            Cost::Forfeit => 0.5 * credit - price,
        };
        History {
            surplus: self.surplus.unwrap_or(surplus),
            strain: self.strain.unwrap_or(strain),
            drift: if self.strain.is_some() { 0.0 } else { drift },
            credit: left.max(0.0),
            leans: self.strain.is_none() && (leans || self.propagated),
            ..island.history
        }
    }
}
