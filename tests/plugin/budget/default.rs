//! The default budget takes every step that is due, and sheds only work that cannot be seen.

use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_cairn::prelude::*;
use cairn_examples::spawn_scene;
use cairn_scenes::{Pose, hard, speed};

use super::{on_machine, was_cut};
use crate::clock::Prices;
use crate::sim::*;

/// Refinement is so dear that a few hundred units of it fill the default budget.
const DEAR: Prices = Prices { refinement: 20.0, ..Prices::DESKTOP };

/// A thin arch, whose bodies are the sim's, and far from it a pit with a pile that asks for refinement.
fn arch_and_pile(budget: PhysicsBudget, prices: Prices) -> Sim {
    let mut sim = on_machine(&hard::arch(0.12), budget, prices);
    spawn_scene(sim.world_mut(), &speed::mixed_pile(4, 100).placed(Pose::at(Vec3::X * 100.0)));
    sim
}

fn optional_work(sim: &Sim) -> u32 {
    sim.stats().refined.iter().filter(|island| !island.essential).map(|island| island.work).sum()
}

#[test]
fn optional_work_is_shed_and_nothing_that_stands_moves() {
    let [unlimited, limited] = [PhysicsBudget::deterministic(), default()].map(|budget| {
        let mut sim = arch_and_pile(budget, DEAR);
        let (built, mut done, mut cut) = (sim.poses(), 0, 0);
        let displacement = sim.peak(5.0, |sim| {
            assert_eq!(sim.stats().substeps, 4);
            (done, cut) = (done + optional_work(sim), cut + sim.stats().cut_refinement);
            let poses = sim.poses().into_iter().zip(&built);
            poses.map(|(pose, built)| pose.position.distance(built.position)).fold(0.0, f32::max)
        });
        assert_under(displacement, 0.002);
        (done, cut)
    });
    assert_eq!(unlimited.1, 0);
    assert!(limited.1 > 0 && limited.0 < unlimited.0 / 4, "{limited:?} against {unlimited:?}");
}

#[test]
fn every_step_that_is_due_is_taken_whole_however_late_the_frame() {
    let slow = Prices { collision: 12_000.0, substep: 3000.0, ..Prices::DESKTOP };
    let mut sim = on_machine(&speed::pyramids(1, 4), default(), slow);
    sim.insert_resource(TimeUpdateStrategy::FixedTimesteps(5));
    sim.watch(0.5, |sim| {
        let BudgetUse { used, limit, steps, cut_steps, cut_substeps, .. } = sim.stats().budget;
        assert!(used > limit.unwrap());
        assert_eq!((steps, cut_steps, cut_substeps), (5, 0, 0));
    });
    assert_eq!(sim.log::<PhysicsOverload>(), []);
}

#[test]
fn all_the_work_is_back_in_the_step_after_a_stall_or_a_slow_spell() {
    let usual = Prices { refinement: 0.01, ..Prices::DESKTOP };
    let slow_collision = Prices { collision: 12_000.0, ..usual };
    let slow_solver = Prices { substep: 3000.0, ..usual };
    // That the solver is fast again shows only once it has run, so its spell lasts a step longer.
    for (slow, steps, lag) in
        [(slow_collision, 1, 0), (slow_collision, 60, 0), (slow_solver, 1, 0), (slow_solver, 60, 1)]
    {
        let mut sim = arch_and_pile(default(), usual);
        let last_cap = |sim: &Sim| {
            sim.world().resource::<WorkLog>().steps().last().unwrap().unwrap().refinement
        };
        sim.steps(60);
        sim.insert_resource(slow);
        sim.steps(steps);
        assert!(steps == 1 || last_cap(&sim) == 0);
        sim.insert_resource(usual);
        sim.steps(lag);
        let all = SolverConfig::default().refinement_work;
        sim.watch(0.5, |sim| assert!(!was_cut(sim) && last_cap(sim) == all, "{}", last_cap(sim)));
    }
}
