//! The budget against a clock that charges for the work done, so that nothing depends on the machine.

mod default;
mod promises;
mod strict;

use std::time::Duration;

use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_cairn::prelude::*;
use cairn_scenes::{Scene, hard, tabletop};

use crate::clock::{Prices, script_clock};
use crate::sim::*;

const MS: Duration = Duration::from_millis(1);

fn on_machine(scene: &Scene, budget: PhysicsBudget, prices: Prices) -> Sim {
    let mut sim = Sim::of(scene);
    script_clock(&mut sim, prices);
    sim.insert_resource(budget).insert_resource(WorkLog::recording());
    sim
}

/// Whether the last frame lost any work that it asked for.
fn was_cut(sim: &Sim) -> bool {
    let BudgetUse { cut_refinement, cut_substeps, cut_steps, .. } = sim.stats().budget;
    (cut_refinement, cut_substeps, cut_steps) != (0, 0, 0)
}

#[test]
fn a_recorded_run_replays_bit_for_bit_under_another_clock() {
    let scene = hard::tower(12, 0.1, 0.01);
    let mut run = on_machine(&scene, PhysicsBudget::strict(6 * MS), Prices::default());
    run.insert_resource(TimeUpdateStrategy::FixedTimesteps(2));
    let frame = |frame: usize| {
        let collision = [0.0, 1500.0, 0.0, 4000.0][frame / 40];
        run.insert_resource(Prices { collision, substep: (frame % 7) as f32 * 50.0, ..default() });
        run.update();
        run.world().physics_hash()
    };
    let hashes: Vec<_> = (0..160).map(frame).collect();
    let steps = run.world().resource::<WorkLog>().steps().to_vec();
    assert!(steps.contains(&None) && steps.iter().flatten().any(|work| work.substeps == 2));

    for (log, same) in [(WorkLog::replaying(steps), true), (WorkLog::recording(), false)] {
        let mut replay = Sim::of(&scene);
        replay.insert_resource(TimeUpdateStrategy::FixedTimesteps(2)).insert_resource(log);
        let replayed = (0..160).map(|_| {
            replay.update();
            replay.world().physics_hash()
        });
        assert_eq!(replayed.eq(hashes.iter().copied()), same);
    }
}

#[test]
#[ignore = "long"]
fn at_the_floor_nothing_on_the_table_flies_off_or_falls_through() {
    let mut sim = Sim::of(&tabletop::tabletop());
    sim.insert_resource(PhysicsBudget::strict(Duration::ZERO));
    let burst = cairn_examples::spawn_scene(sim.world_mut(), &tabletop::burst()).bodies;
    sim.bodies.extend(burst);
    let start = sim.energy();
    sim.watch(3.0, |sim| {
        assert!(sim.stats().substeps == 2 && sim.energy() < 1.01 * start);
        assert!(sim.bodies[5..].iter().all(|&body| (-0.001..0.45).contains(&sim.position(body).y)));
    });
}

#[test]
#[ignore = "long"]
fn stacked_dice_and_coins_stand_for_a_minute() {
    let mut sim = Sim::of(&tabletop::tabletop());
    let tops = tabletop::STACK_TOPS.map(|top| (sim.bodies[top], sim.position(sim.bodies[top])));
    assert_near(tops[0].1.y / 0.02, tops[1].1.y / 0.002, 1e-3);
    let drift = |sim: &Sim| {
        tops.iter().map(|&(top, start)| sim.position(top).distance(start)).fold(0.0, f32::max)
    };
    assert_under(sim.peak(60.0, drift), 5e-4);
}
