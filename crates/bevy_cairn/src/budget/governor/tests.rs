//! Tests the governor, which chooses each step's substeps and refinement to fit a time budget. The
//! machines are simulated: a step's time is computed from prices that the governor is not told.

use fastrand::Rng;

use super::*;

const MS: f32 = 1e-3;

/// The seconds that one body, contact or joint costs in collision detection, in assembly and in one
/// substep, and then the seconds for one unit of refinement.
type Prices = [f32; 4];

/// Four machines: one near the governor's initial estimate, one where refinement is dear, one where
/// it is cheap, and one where only substeps and refinement cost anything.
const MACHINES: [Prices; 4] = [
    [2e-7, 1e-7, 4e-8, 3e-8],
    [2e-7, 1e-7, 4e-8, 2e-7],
    [1e-7, 2e-7, 1e-7, 2e-8],
    [0.0, 0.0, 1e-7, 5e-8],
];

/// What a scene asks of a step.
#[derive(Clone, Copy)]
struct Load {
    /// The number of awake bodies, contacts and joints.
    size: usize,
    /// The units of refinement that are done whatever the plan.
    essential: u32,
    /// The units of refinement that the plan may cut.
    optional: u32,
    /// A factor on the time of everything.
    slowness: f32,
}

const STEADY: Load = Load { size: 2000, essential: 0, optional: 50_000, slowness: 1.0 };

/// What a step took in seconds, the work that it was allowed, and whether it lost any work.
struct Outcome {
    time: f32,
    work: Work,
    cut: bool,
}

/// Takes one step a frame, under a strict budget of this many seconds.
fn run(prices: Prices, budget: f32, loads: &[Load]) -> Vec<Outcome> {
    let (mut governor, wanted) = (Governor::default(), Work::of(&Default::default()));
    let step = |&Load { size, essential, optional, slowness }: &Load| {
        let [collide, assemble, substep, refine] = prices.map(|price| price * slowness);
        let collision = collide * size as f32;
        let work = governor.plan(Workload { size, wanted, min_substeps: 2 }, budget - collision, 0);
        let refinement = (essential + optional).min(work.refinement).max(essential);
        let solve =
            (assemble + substep * work.substeps as f32) * size as f32 + refine * refinement as f32;
        let counts = WorkCounts { size, substeps: work.substeps, refinement };
        governor.learn(
            Sample { counts, collision, solve },
            Demand { essential, total: essential + optional },
        );
        let cut = work.substeps < wanted.substeps || refinement < essential + optional;
        Outcome { time: collision + solve, work, cut }
    };
    loads.iter().map(step).collect()
}

/// 10,000 steps whose times vary by 10% either way. Every 250 steps the scene changes in size and
/// in the optional refinement that it asks for, and in some of those spells it asks only now and
/// then.
fn game(seed: u64) -> Vec<Load> {
    let (mut rng, mut loads) = (Rng::with_seed(seed), Vec::new());
    for _ in 0..40 {
        let (size, optional, often) = (rng.usize(500..6000), rng.u32(..150_000), rng.f32());
        loads.extend((0..250).map(|_| Load {
            size,
            essential: if rng.f32() < 0.05 { rng.u32(..2000) } else { 0 },
            optional: if rng.f32() < 2.0 * often { optional } else { 0 },
            slowness: 0.9 + 0.2 * rng.f32(),
        }));
    }
    loads
}

fn sorted_times(outcomes: &[Outcome]) -> Vec<f32> {
    let mut times: Vec<_> = outcomes.iter().map(|outcome| outcome.time).collect();
    times.sort_by(f32::total_cmp);
    times
}

#[test]
fn a_budget_a_quarter_above_the_least_work_is_kept_in_all_but_one_frame_of_a_thousand() {
    for (prices, seed) in MACHINES.into_iter().flat_map(|prices| [1, 2, 3].map(|s| (prices, s))) {
        let game = game(seed);
        // The 99th percentile of the time of a step with every cut made.
        let least = sorted_times(&run(prices, 0.0, &game))[9900];
        for budget in [1.25, 1.6, 2.5].map(|factor| factor * least) {
            let outcomes = run(prices, budget, &game);
            let late = outcomes.iter().filter(|outcome| outcome.time > 1.05 * budget).count();
            assert!(late <= 10, "{late} late at {budget} s, with {prices:?} and seed {seed}");
        }
    }
}

#[test]
fn a_budget_a_twentieth_above_the_slowest_frame_with_all_the_work_cuts_nothing() {
    for (prices, seed) in MACHINES.into_iter().flat_map(|prices| [1, 2, 3].map(|s| (prices, s))) {
        let game = game(seed);
        let slowest = sorted_times(&run(prices, f32::MAX, &game))[9999];
        let cuts = run(prices, 1.05 * slowest, &game).iter().filter(|outcome| outcome.cut).count();
        assert_eq!(cuts, 0, "with {prices:?} and seed {seed}");
    }
}

#[test]
fn a_growing_scene_loses_refinement_and_then_substeps() {
    let loads: Vec<_> = (1..150).map(|i| Load { size: 100 * i, ..STEADY }).collect();
    let outcomes = run(MACHINES[0], 6.0 * MS, &loads);
    assert!(outcomes.iter().all(|step| step.work.substeps == 4 || step.work.refinement == 0));
    assert!(outcomes.iter().all(|step| step.time < 1.05 * 6.0 * MS));
    assert!(!outcomes[0].cut && outcomes[outcomes.len() - 1].work.substeps == 2);
}

#[test]
fn one_stall_costs_later_steps_nothing() {
    for slowness in [1.2, 2.0, 1000.0] {
        let mut loads = [STEADY; 20];
        loads[10].slowness = slowness;
        let usual = run(MACHINES[0], f32::MAX, &[STEADY])[0].time;
        let outcomes = run(MACHINES[0], 1.01 * usual, &loads);
        assert!(outcomes[11..].iter().all(|step| !step.cut), "after {slowness} times as long");
    }
}

#[test]
fn one_step_after_a_slow_spell_all_the_work_is_back() {
    let mut loads = [STEADY; 120];
    loads[10..100].fill(Load { slowness: 3.0, ..STEADY });
    let outcomes = run(MACHINES[0], 4.0 * MS, &loads);
    assert!(outcomes[12..100].iter().all(|step| step.cut && step.time < 1.05 * 4.0 * MS));
    assert!(outcomes[101..].iter().all(|step| !step.cut));
}

#[test]
fn a_solver_that_costs_nothing_is_cut_only_when_no_time_is_left() {
    let free = [1e-6, 0.0, 0.0, 0.0];
    assert!(run(free, 2.1 * MS, &[STEADY; 10]).iter().all(|step| !step.cut));
    assert!(run(free, 1.9 * MS, &[STEADY; 10]).iter().all(|step| step.work.refinement == 0));
}
