//! Whether an island needs refinement, and how much work that is worth. This depends on the island alone.

use super::batch::Batch;
use super::model::Scene;
use super::work;
use crate::Refinement;
use crate::graph::{History, Island};
use crate::tuning::{MAX_CREDIT, TOLERANCE, knob};

/// What its base step showed of an island. Lengths are shares of a body's size.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Need {
    /// The deepest overlap or widest joint gap.
    pub error: f32,
    /// How far its fastest body goes in a step.
    travel: f32,
    /// The mean travel over that of the fastest body: near one where the whole island gives way.
    participation: f32,
    /// The share of its bodies that began the step at rest.
    stillness: f32,
    /// The share of its bodies that turn, and the size of the smallest in metres.
    tumbling: f32,
    size: f32,
    /// The most soft links that can lie in a row, and so add up their errors.
    depth: f32,
}

/// What refinement is worth to an island, as counted work.
#[derive(Clone, Copy)]
pub(super) struct Worth {
    /// For finding its loads, and for that and removing its present error.
    pub loads: f32,
    pub all: f32,
}

impl Need {
    /// For the island with this index in a batch that has taken its base step.
    pub fn measure(scene: &Scene, batch: &Batch, index: usize) -> Self {
        let (island, rows) =
            (&scene.graph.islands[batch.islands[index]], batch.layout.rows_of(index));
        let bodies =
            batch.bodies.state.rows[rows.clone()].iter().zip(&batch.bodies.velocities[rows]);
        let knob_turn = 5.0 * TOLERANCE;
        let (mut fastest, mut sum, mut still) = (0.0f32, 0.0, 0);
        let (mut turning, mut size) = (0, f32::INFINITY);
        for (body, &velocity) in bodies {
            turning += u32::from(velocity.angular.length_squared() * scene.dt * scene.dt > knob_turn * knob_turn);
            size = size.min(2.0 * body.radius);
            let travel = body.travel(velocity, scene.dt);
            (fastest, sum, still) =
                (fastest.max(travel), sum + travel, still + u32::from(!body.was_moving));
        }
        let count = island.bodies.len();
        Self {
            error: batch.errors[index].get(),
            travel: fastest,
            participation: if fastest > 0.0 { sum / (fastest * count as f32) } else { 0.0 },
            stillness: still as f32 / count as f32,
            tumbling: turning as f32 / count as f32,
            size,
            depth: (island.links.len() - batch.direct.joints_of(index)).min(count) as f32,
        }
    }

    /// Whether a body may be further than the tolerance from where rigid links would have it. It cannot
    /// be further than it has moved since its loads were found, nor than its links give in all.
    pub fn is_felt(&self, history: &History) -> bool {
        let give = self.depth * self.error.max(history.strain);
        give.min(self.error.max(history.drift + self.travel)) > TOLERANCE
    }

    /// The work that it is worth to put the island right. Each tolerance of harm is worth one base step.
    pub fn worth(&self, scene: &Scene, island: &Island) -> Worth {
        let History { strain, drift, credit, .. } = island.history;
        let (base, cap) = (work::of_base_step(island) as f32, scene.settings.refinement_work as f32);
        // Among small things that tumble, nobody sees an error that is small beside a metre.
        let seen = libm::powf(self.size.min(1.0), self.tumbling) / TOLERANCE;
        // Remembered loads go stale as the island moves, and it then gives by up to its strain.
        let coming = (strain.min(drift + self.travel) * seen).min(knob("SLOW", MAX_SLOWDOWN));
        // What stood still, and now gives way as a whole, will stand for long once its loads are found.
        let lasting = credit * self.stillness * self.participation;
        let loads = (base * (coming + lasting)).min(MAX_OVERRUN * cap);
        // A large pile always has an overlap somewhere, so the cap bounds what that is worth.
        Worth { loads, all: loads + (base * self.error * seen).min(cap) }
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
) -> History {
    let History { method, credit, .. } = island.history;
    History {
        method: if report.kept { report.method } else { method },
        strain: strain.unwrap_or(island.history.strain),
        drift: if strain.is_some() { 0.0 } else { island.history.drift },
        credit: (credit - report.work as f32 / work::of_base_step(island) as f32).max(0.0),
    }
}

/// The most base steps that a moving island's refinement may cost, step after step.
const MAX_SLOWDOWN: f32 = 32.0;

/// The most that one island's refinement may cost in one step, in caps on a step's work.
const MAX_OVERRUN: f32 = 50.0;

/// The credit that a still island gains in a step.
const SAVING: f32 = 0.5;

/// What is left of an island's strain after a step in which it went without the refinement that it asked for.
const STRAIN_DECAY: f32 = 0.9;
