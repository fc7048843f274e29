//! The budget against a clock that the test moves, so that nothing depends on the machine.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_cairn::prelude::*;
use cairn_scenes::{Scene, hard, speed, tabletop};

use crate::sim::*;

const MS: Duration = Duration::from_millis(1);

/// The microseconds that collision takes in a step, and that a substep takes.
#[derive(Resource)]
struct Load(u64, u64);

fn under_load(scene: &Scene, budget: Duration) -> Sim {
    let (mut sim, time) = (Sim::of(scene), Arc::new(AtomicU64::new(0)));
    let (collision, solve) = (time.clone(), time.clone());
    let collide = move |load: Res<Load>| _ = collision.fetch_add(load.0, Relaxed);
    let sweep = move |load: Res<Load>, log: Res<WorkLog>| {
        let substeps = log.steps().last().copied().flatten().map_or(0, |work| work.substeps);
        solve.fetch_add(load.1 * u64::from(substeps), Relaxed);
    };
    sim.insert_resource(PhysicsClock::new(move || Duration::from_micros(time.load(Relaxed))))
        .insert_resource(PhysicsBudget::strict(budget))
        .insert_resource(WorkLog::recording())
        .insert_resource(Load(0, 0))
        .add_systems(
            PhysicsSchedule,
            (
                collide.in_set(PhysicsStepSystems::NarrowPhase),
                sweep.in_set(PhysicsStepSystems::Solver),
            ),
        );
    sim
}

#[test]
fn time_that_collision_took_comes_out_of_the_solve_and_quality_returns() {
    let mut sim = under_load(&speed::pyramids(1, 4), 6 * MS);
    sim.config().refinement = false;
    for (collision, substeps) in [(1000, 4), (2400, 3), (3500, 2), (500, 4)] {
        sim.insert_resource(Load(collision, 1000));
        sim.watch(2.0, |sim| {
            assert!(sim.stats().budget.used <= 6 * MS && !sim.stats().budget.overloaded)
        });
        assert_eq!(sim.stats().substeps, substeps);
    }
    let steps = sim.world().resource::<WorkLog>().steps();
    assert_eq!(steps.windows(2).filter(|pair| pair[0] != pair[1]).count(), 3);
}

#[test]
fn when_the_floor_does_not_fit_physics_slows_down_says_so_and_recovers() {
    let mut sim = under_load(&speed::pyramids(1, 4), 6 * MS);
    sim.insert_resource(TimeUpdateStrategy::FixedTimesteps(3)).insert_resource(Load(5000, 1000));
    sim.steps(20);
    let BudgetUse { steps, cut_steps, used, overloaded, .. } = sim.stats().budget;
    assert_eq!((steps, cut_steps, used, overloaded, sim.stats().step), (1, 2, 7 * MS, true, 20));
    assert_eq!(sim.log::<PhysicsOverload>(), [PhysicsOverload::Began]);

    sim.insert_resource(Load(100, 100));
    sim.steps(60);
    assert_eq!((sim.stats().budget.steps, sim.stats().substeps), (3, 4));
    assert_eq!(sim.log::<PhysicsOverload>(), [PhysicsOverload::Began, PhysicsOverload::Ended]);
}

#[test]
fn a_recorded_run_replays_bit_for_bit_under_another_clock() {
    let scene = hard::tower(12, 0.1, 0.01);
    let mut run = under_load(&scene, 6 * MS);
    run.insert_resource(TimeUpdateStrategy::FixedTimesteps(2));
    let frame = |frame: u64| {
        run.insert_resource(Load([0, 1500, 0, 4000][frame as usize / 40], frame % 7 * 50));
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
fn stacked_dice_and_coins_stand_for_a_minute() {
    let mut sim = Sim::of(&tabletop::tabletop());
    let tops = tabletop::STACK_TOPS.map(|top| (sim.bodies[top], sim.position(sim.bodies[top])));
    assert_near(tops[0].1.y / 0.02, tops[1].1.y / 0.002, 1e-3);
    let drift = |sim: &Sim| {
        tops.iter().map(|&(top, start)| sim.position(top).distance(start)).fold(0.0, f32::max)
    };
    assert_under(sim.peak(60.0, drift), 5e-4);
}
