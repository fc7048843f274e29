//! Whether an island needs refinement, and how much work that is worth. This depends on the island alone.

use super::batch::Batch;
use super::model::Scene;
use super::work;
use crate::Refinement;
use crate::graph::{History, Island};
use crate::math::{max, min};
use crate::tuning::{MAX_CREDIT, TOLERANCE, knob};

/// What its base step showed of an island. Lengths are shares of a body's size.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Need {
    /// The deepest overlap or widest joint gap.
    pub error: f32,
    /// How far its fastest body goes in a step.
    pub travel: f32,
    /// The mean travel over that of the fastest body: near one where the whole island gives way.
    participation: f32,
    /// The share of its bodies that began the step at rest.
    stillness: f32,
    /// The share of its bodies that turn, and the size of the smallest in metres.
    tumbling: f32,
    size: f32,
    /// Its heaviest body's mass over its lightest's.
    mass_ratio: f32,
    /// How far its weight is from being borne: the change of its bodies' momenta, over that in free fall.
    imbalance: f32,
    /// The most soft links that can lie in a row, and so add up their errors.
    depth: f32,
    bodies: usize,
}

/// What refinement is worth to an island, as counted work.
#[derive(Clone, Copy)]
pub(super) struct Worth {
    /// For finding its loads.
    pub loads: f32,
    /// For removing its present error, and the part of that which the next base steps would not remove.
    pub error: f32,
    pub lasting_error: f32,
}

impl Need {
    /// For the island with this index in a batch that has taken its base step.
    pub fn measure(scene: &Scene, batch: &Batch, index: usize) -> Self {
        let (island, state) = (&scene.graph.islands[batch.islands[index]], &batch.bodies.state);
        let mut need =
            Self { error: batch.errors[index].get(), size: f32::INFINITY, ..Self::default() };
        let (mut lightest, mut heaviest, mut weight) = (0.0, f32::INFINITY, 0.0);
        for row in batch.layout.rows_of(index) {
            let (body, motion) = (&state.rows[row], state.motions[row]);
            let (travel, inverse_mass) =
                (body.travel(motion), state.inverse_masses[row].linear.max_element());
            need.travel = max(travel, need.travel);
            need.participation += travel;
            if inverse_mass > 0.0 {
                need.imbalance +=
                    batch.bodies.velocities[row].linear.distance(body.start) / inverse_mass;
                weight += body.gained(batch.substep.count).linear.length() / inverse_mass;
            }
            need.stillness += f32::from(!body.was_moving);
            need.tumbling += f32::from(motion.angular.length_squared() > TUMBLING * TUMBLING);
            need.size = min(2.0 * body.radius, need.size);
            (lightest, heaviest) = (max(inverse_mass, lightest), min(inverse_mass, heaviest));
        }
        let count = island.bodies.len();
        Self {
            participation: need.participation / (need.travel * count as f32).max(f32::MIN_POSITIVE),
            stillness: need.stillness / count as f32,
            tumbling: need.tumbling / count as f32,
            imbalance: if weight > 0.0 { need.imbalance / weight } else { 0.0 },
            mass_ratio: lightest / heaviest,
            depth: (island.links.len() - batch.direct.joints_of(index)).min(count) as f32,
            bodies: count,
            ..need
        }
    }

    /// Whether the island may be other than rigid links would have it.
    pub fn is_felt(&self, history: &History) -> bool {
        // A body is no further off than it has moved since its loads were found, nor than its links give.
        let moved = history.drift + knob("AHEAD", LOOKAHEAD) * self.travel;
        let give = self.depth * self.error.max(history.strain);
        // Stiff springs can ring too slightly to see, and yet report forces that are far off.
        let rings = self.depth > 0.0
            && self.bodies > 1
            && self.stillness == 1.0
            && self.imbalance > knob("IMB", MAX_IMBALANCE)
            && (history.strain > 0.0 || self.imbalance < 0.5);
        give.min(self.error.max(moved)) > TOLERANCE || rings
    }

    /// The work that it is worth to put the island right. Each tolerance of harm is worth one base step.
    pub fn worth(&self, scene: &Scene, island: &Island) -> Worth {
        let History { strain, credit, .. } = island.history;
        let (base, cap) =
            (work::of_base_step(island) as f32, scene.settings.refinement_work as f32);
        let size = self.size.min(1.0);
        // Remembered loads go stale as the island moves, and it then gives by up to its strain.
        let coming =
            (strain * size / TOLERANCE * self.participation.sqrt()).min(knob("SLOW", MAX_SLOWDOWN));
        // What stood still, and now gives way as a whole, will stand for long once its loads are found.
        let lasting = credit * self.stillness * self.participation;
        // Among small things that tumble, nobody sees an error that is small beside a metre.
        let error = base * self.error * libm::powf(size, self.tumbling) / TOLERANCE;
        // A large pile always has an overlap somewhere, so the cap bounds what that is worth.
        Worth {
            loads: (base * (coming + lasting)).min(MAX_OVERRUN * cap),
            error: error.min(cap),
            lasting_error: (error * (self.mass_ratio / knob("RATIO", LASTING_RATIO)).min(1.0))
                .min(cap),
        }
    }

    /// An island's history after its base step. Motion spends its credit.
    pub fn after_step(&self, history: &History) -> History {
        History {
            method: history.method,
            strain: history.strain * if self.is_felt(history) { STRAIN_DECAY } else { 1.0 },
            drift: (history.drift + self.travel).min(1.0),
            credit: ((history.credit + knob("SAVE", SAVING)) * self.stillness).min(MAX_CREDIT),
        }
    }
}

/// An island's history once it has paid for its refinement, which has a `strain` if it found the loads.
pub(super) fn after_refinement(
    island: &Island,
    report: &Refinement,
    strain: Option<f32>,
    held: bool,
) -> History {
    let History { method, credit, .. } = island.history;
    History {
        method: if report.kept { report.method } else { method },
        strain: strain.unwrap_or(island.history.strain),
        drift: if strain.is_some() { 0.0 } else { island.history.drift },
        credit: if held {
            credit
        } else {
            (credit - report.work as f32 / work::of_base_step(island) as f32).max(0.0)
        },
    }
}

/// The most base steps that a moving island's refinement may cost, step after step.
const MAX_SLOWDOWN: f32 = 32.0;

/// The most that one island's refinement may cost in one step, in caps on a step's work.
const MAX_OVERRUN: f32 = 100.0;

/// The credit that a still island gains in a step.
const SAVING: f32 = 0.5;

/// What is left of an island's strain after a step in which it went without the refinement that it asked for.
const STRAIN_DECAY: f32 = 0.9;

/// The steps ahead for which an island's motion is taken to go on.
const LOOKAHEAD: f32 = 8.0;

/// A body tumbles if it turns by this much in a step, in radians.
const TUMBLING: f32 = 0.005;

/// PGS needs about as many iterations to stop an impact as the ratio of the masses. From this ratio on,
/// that is so long that an error is taken to last.
const LASTING_RATIO: f32 = 64.0;

/// The share of a still island's weight by which its forces may be off.
const MAX_IMBALANCE: f32 = 0.02;
