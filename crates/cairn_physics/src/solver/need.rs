//! Whether an island needs refinement, and how much work that is worth. This depends on the island alone.
//!
//! Lengths are shares of a body's size. The rate of exchange is one base step for each [`TOLERANCE`] of harm.

use super::batch::Batch;
use super::model::Scene;
use super::work;
use crate::Method;
use crate::graph::{History, Island, Kernel};
use crate::math::{max, min};
use crate::tuning::{LARGE_ERROR, MAX_CREDIT, TOLERANCE};

/// The steps for which an island's motion is taken to go on.
const LOOKAHEAD: f32 = 8.0;

/// The share of a still island's weight by which its forces may be off.
const MAX_IMBALANCE: f32 = 0.02;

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

/// What is left of an island's strain after a step in which its loads were in doubt, and were not found.
const STRAIN_DECAY: f32 = 0.9;

/// What is left of a still island's drift after a step. Drift is the length of a path, so without this the
/// slightest vibration would add up.
const DRIFT_DECAY: f32 = 0.98;

/// What a step showed of an island.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Need {
    /// The deepest overlap or widest joint gap.
    pub error: f32,
    /// How far its fastest body went, and the mean of that over its bodies.
    travel: f32,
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

impl Need {
    /// For the island with this index in a batch that has taken its step.
    pub fn measure(scene: &Scene, batch: &Batch, index: usize) -> Self {
        let (island, state) = (&scene.graph.islands[batch.islands[index]], &batch.bodies.state);
        let mut sums = Self { size: f32::INFINITY, ..Self::default() };
        let mut masses = Masses::default();
        // As the impulse of a step.
        let mut weight = 0.0;
        for row in batch.layout.rows_of(index) {
            let (body, motion) = (&state.rows[row], state.motions[row]);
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
                    batch.bodies.velocities[row].linear.distance(body.start) / inverse_mass;
                weight += body.gained(batch.substep.count).linear.length() / inverse_mass;
            }
        }
        let (count, error, direct) =
            (island.bodies.len(), batch.errors[index].get(), batch.direct.joints_of(index));
        let soft_links = island.links.len() - direct;
        let on_joints =
            2 * (island.constraint_counts[Kernel::Joint as usize] as usize - direct) > soft_links;
        Self {
            error,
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

    /// Whether all its bodies began the step at rest.
    pub fn is_still(&self) -> bool {
        self.stillness == 1.0
    }

    /// Whether the island may be other than rigid links would have it.
    pub fn is_felt(&self, island: &Island) -> bool {
        let History { strain, drift, .. } = island.history;
        // A body is no further off than it has moved since its loads were found, nor than its links give.
        let (moved, give) = (drift + LOOKAHEAD * self.travel, self.depth * self.error.max(strain));
        let sags = give.min(self.error.max(moved)) > TOLERANCE;
        // Stiff springs can ring too slightly to see, and yet report forces that are far off.
        let stands = self.is_still() && self.depth > 0.0 && island.bodies.len() > 1;
        let rings = stands && self.imbalance > MAX_IMBALANCE;
        // What has never borne a load, and falls without straining its links, has only been let go.
        let falls = strain == 0.0
            && self.imbalance > 0.5
            && self.error < TOLERANCE.min(FALLING * self.travel);
        (sags || rings) && !falls
    }

    pub fn worth(&self, scene: &Scene, island: &Island) -> Worth {
        let History { method, strain, credit, .. } = island.history;
        let (base, cap) =
            (work::of_base_step(island) as f32, scene.settings.refinement_work as f32);
        let (metres, extent) =
            (self.size.min(1.0), self.mean_travel / self.travel.max(f32::MIN_POSITIVE));
        // Remembered loads go stale as the island moves, and it then gives by up to its strain. What moves
        // is judged beside a metre, since a millimetre then passes unseen.
        let coming = (strain * metres * extent.sqrt() / TOLERANCE).min(MAX_SLOWDOWN);
        // What stood still will stand for long once its loads are found. But a local blow passes by itself,
        // unless it comes from something that outweighs the rest.
        let crushed = self.imbalance.min(1.0) * self.dominance.min(1.0).powi(2);
        let upset = if self.is_still() { 1.0 } else { extent.max(crushed) };
        let lasting = credit * self.stillness * upset;
        // In a stack that is settling the overlaps add up.
        let series = if self.tumbling == 0.0 { self.depth.max(1.0).sqrt() } else { 1.0 };
        let error = base * self.error * libm::powf(metres, self.tumbling) / TOLERANCE;
        // A pile keeps its finer substeps until base steps would do, since one that flickers never rests.
        let hidden = if method == Method::Substeps { HIDDEN_ERROR } else { 1.0 };
        let overlaps = !island.has_joints() && hidden * self.error > LARGE_ERROR;
        // A large pile always has an overlap somewhere, so the cap bounds what that is worth.
        Worth {
            standing: (base * lasting).min(MAX_OVERRUN * cap),
            coming: (base * coming).min(cap),
            error: (error * series).min(cap),
            lasting_error: (error * (self.mass_ratio / LASTING_RATIO).powi(2).min(LOOKAHEAD))
                .min(cap),
            overlap: if overlaps { (hidden * error).min(cap) } else { 0.0 },
            joint_sag: self.joint_sag.map(|sag| base * sag / TOLERANCE),
        }
    }

    /// Whether the `refined` island ends the step still, where its base step had moved it.
    pub fn is_held(&self, refined: &Batch, dt: f32) -> bool {
        let (bodies, rows) = (&refined.bodies, refined.layout.owned());
        let travels =
            rows.clone().map(|row| bodies.state.rows[row].travel(bodies.velocities[row] * dt));
        let (fastest, sum) =
            travels.fold((0.0, 0.0), |(most, sum), travel| (max(travel, most), sum + travel));
        !self.has_stale_loads
            && fastest < TOLERANCE
            && sum < 0.5 * self.mean_travel * rows.len() as f32
    }

    /// The island's history after its base step. Motion spends its credit.
    pub fn after_step(&self, island: &Island) -> History {
        let History { method, strain, drift, credit } = island.history;
        History {
            method,
            strain: strain * if self.is_felt(island) { STRAIN_DECAY } else { 1.0 },
            drift: (drift * if self.is_still() { DRIFT_DECAY } else { 1.0 } + self.travel).min(1.0),
            credit: ((credit + SAVING) * self.stillness).min(MAX_CREDIT),
        }
    }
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
    /// Whether it [kept the island still](Need::is_held).
    pub held: bool,
}

impl Outcome {
    /// The island's history after refinement that took this `work`. What holds a structure up has shown its
    /// worth, and is free. Anything else shows that the island really moves, and costs half its credit besides.
    pub fn after_refinement(&self, island: &Island, work: u32) -> History {
        let History { method, strain, drift, credit } = island.history;
        let left = (0.5 * credit - work as f32 / work::of_base_step(island) as f32).max(0.0);
        History {
            method,
            strain: self.strain.unwrap_or(strain),
            drift: if self.strain.is_some() { 0.0 } else { drift },
            credit: if self.held { credit } else { left },
        }
    }
}
