//! A scripted `PhysicsClock`, which moves only by the price of the work that steps do.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bevy::prelude::*;
use bevy_cairn::prelude::*;

/// What the clock charges, in microseconds. By default everything is free.
#[derive(Resource, Clone, Copy, Default)]
pub struct Prices {
    /// For collision, in each step.
    pub collision: f32,
    /// For collision, for each potential contact of the step before.
    pub pair: f32,
    /// For each substep.
    pub substep: f32,
    /// For assembly and write-back of each awake body, contact and joint.
    pub item: f32,
    /// For each of those in each substep.
    pub item_substep: f32,
    /// For each unit of refinement's work.
    pub refinement: f32,
    /// Each charge is off by up to this share, either way.
    pub noise: f32,
}

impl Prices {
    /// About those of one core of a desktop processor.
    pub const DESKTOP: Self = Self {
        collision: 30.0,
        pair: 0.3,
        substep: 2.0,
        item: 0.15,
        item_substep: 0.07,
        refinement: 0.03,
        noise: 0.1,
    };

    fn of_collision(&self, stats: &SolverStats) -> f32 {
        self.collision + self.pair * stats.potential_contacts as f32
    }

    fn of_solve(&self, stats: &SolverStats) -> f32 {
        let items = (stats.awake_bodies + stats.active_contacts + stats.joints) as f32;
        let refinement: f32 = stats.refined.iter().map(|island| island.work as f32).sum();
        self.item * items
            + (self.substep + self.item_substep * items) * stats.substeps as f32
            + self.refinement * refinement
    }
}

/// Replaces the app's clock. A new `Prices` resource takes effect at once.
pub fn script_clock(app: &mut App, prices: Prices) {
    let nanoseconds = Arc::new(AtomicU64::new(0));
    let charge = |stage: PhysicsStepSystems, price: fn(&Prices, &SolverStats) -> f32| {
        let nanoseconds = nanoseconds.clone();
        let system = move |prices: Res<Prices>, stats: Res<SolverStats>| {
            let factor = 1.0 + prices.noise * noise((stats.step, stage));
            nanoseconds.fetch_add((1e3 * price(&prices, &stats) * factor) as u64, Relaxed);
        };
        system.in_set(stage)
    };
    let collision = charge(PhysicsStepSystems::NarrowPhase, Prices::of_collision);
    let solve = charge(PhysicsStepSystems::Last, Prices::of_solve);
    app.insert_resource(prices)
        .insert_resource(PhysicsClock::new(move || Duration::from_nanos(nanoseconds.load(Relaxed))))
        .add_systems(PhysicsSchedule, (collision, solve));
}

/// From −1 to 1, and the same for the same key.
fn noise(key: impl Hash) -> f32 {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    hasher.finish() as i32 as f32 / i32::MAX as f32
}
