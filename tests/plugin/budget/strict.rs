//! What a strict budget gives up, in which order, and what it says of that.

use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_cairn::prelude::*;
use cairn_scenes::{hard, speed};

use super::{MS, on_machine, was_cut};
use crate::clock::Prices;
use crate::sim::*;

/// A small pyramid under a budget of 6 ms.
fn six_milliseconds() -> Sim {
    on_machine(&speed::pyramids(1, 4), PhysicsBudget::strict(6 * MS), Prices::default())
}

/// Has collision and each substep take these many microseconds.
fn charge(sim: &mut Sim, collision: f32, substep: f32) {
    sim.insert_resource(Prices { collision, substep, ..default() });
}

#[test]
fn time_that_collision_took_comes_out_of_the_substeps_and_they_return_at_once() {
    let mut sim = six_milliseconds();
    sim.config().refinement = false;
    for (collision, substeps) in [(1000.0, 4), (2400.0, 3), (3500.0, 2), (500.0, 4)] {
        charge(&mut sim, collision, 1000.0);
        sim.watch(2.0, |sim| {
            let BudgetUse { used, overloaded, cut_substeps, .. } = sim.stats().budget;
            assert!(used <= 6 * MS && !overloaded, "{used:?} with {collision} µs of collision");
            assert_eq!((sim.stats().substeps, cut_substeps), (substeps, 4 - substeps));
        });
    }
}

#[test]
fn the_steps_of_a_frame_lose_substeps_before_any_is_dropped() {
    let mut sim = six_milliseconds();
    sim.config().refinement = false;
    charge(&mut sim, 500.0, 550.0);
    sim.steps(10);
    // Three steps take 8.1 ms with four substeps each, and 4.8 ms with two.
    sim.insert_resource(TimeUpdateStrategy::FixedTimesteps(3));
    sim.watch(0.5, |sim| {
        let BudgetUse { used, steps, cut_steps, cut_substeps, .. } = sim.stats().budget;
        assert!(used <= 6 * MS && cut_substeps > 0, "{used:?} with {cut_substeps} substeps cut");
        assert_eq!((steps, cut_steps), (3, 0));
    });
    assert_eq!(sim.log::<PhysicsOverload>(), []);
}

#[test]
fn when_the_least_work_does_not_fit_physics_slows_down_says_so_and_recovers() {
    let mut sim = six_milliseconds();
    sim.insert_resource(TimeUpdateStrategy::FixedTimesteps(3));
    charge(&mut sim, 5000.0, 1000.0);
    sim.steps(20);
    let BudgetUse { steps, cut_steps, used, before_solve, overloaded, .. } = sim.stats().budget;
    assert_eq!((steps, cut_steps, sim.stats().step), (1, 2, 20));
    assert_eq!((used, before_solve, overloaded), (7 * MS, 5 * MS, true));
    assert_eq!(sim.log::<PhysicsOverload>(), [PhysicsOverload::Began]);

    charge(&mut sim, 100.0, 100.0);
    sim.steps(1);
    assert_eq!((sim.stats().budget.steps, sim.stats().substeps), (3, 4));
    sim.steps(20);
    assert_eq!(sim.log::<PhysicsOverload>(), [PhysicsOverload::Began, PhysicsOverload::Ended]);
}

#[test]
fn a_stall_in_one_step_drops_no_later_step_that_fits() {
    let mut sim = six_milliseconds();
    sim.insert_resource(TimeUpdateStrategy::FixedTimesteps(2));
    let stall = |stats: Res<SolverStats>, mut prices: ResMut<Prices>| {
        prices.collision = if stats.step == 10 { 4000.0 } else { 300.0 };
    };
    sim.add_systems(PhysicsSchedule, stall.in_set(PhysicsStepSystems::First));
    charge(&mut sim, 300.0, 150.0);
    sim.config().refinement = false;
    sim.watch(0.5, |sim| assert!(!was_cut(sim), "at step {}", sim.stats().step));
}

#[test]
fn essential_work_is_done_with_no_time_for_it_and_is_reported() {
    let budget = PhysicsBudget::strict(MS / 1000);
    let mut sim = on_machine(&hard::anvil(1e3, 0.1), budget, Prices::DESKTOP);
    let mut overrun = 0;
    sim.watch(1.0, |sim| {
        let stats = sim.stats();
        assert!(stats.substeps == 2 && stats.refined.iter().all(|island| island.essential));
        let essential: u32 = stats.refined.iter().map(|island| island.work).sum();
        assert_eq!(stats.budget.essential_overrun, essential);
        overrun += essential;
    });
    assert!(overrun > 0);
    assert_near(sim.position(sim.last()).y, 1.5, 0.002);
    assert_eq!(sim.log::<PhysicsOverload>(), [PhysicsOverload::Began]);
}
