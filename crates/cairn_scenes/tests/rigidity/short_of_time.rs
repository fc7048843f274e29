//! Work that a budget takes away, for a step or for good, changes no load and so moves nothing.

use cairn_physics::Work;
use cairn_physics::glam::Vec3;
use cairn_scenes::Scene;

use crate::figures::{assert_at_most, assert_near};
use crate::scenes::{Chain, anvil, arches, tower};
use crate::trial::{DT, G, MM, Trial, all_work, with_each_work};

with_each_work!(
    [essential_work, two_substeps],
    [
        an_arch_stands_through_a_stall,
        an_arch_stands_through_a_slow_spell,
        dice_stand_through_a_stall,
        dice_stand_through_a_slow_spell,
        an_anvil_stands_through_a_stall,
        an_anvil_stands_through_a_slow_spell,
        a_tower_stands_through_a_catch_up_frame,
        a_stall_breaks_no_chain,
        a_slow_spell_does_not_stretch_a_chain,
    ]
);

/// Runs the scene with all the work for a second, then with `work` for `seconds`, and then with all
/// of it again. No body may move by over `most` metres.
fn stands_through(scene: Scene, work: Work, seconds: f32, most: f32) {
    let mut trial = Trial::new(scene);
    trial.run(1.0);
    trial.work = work;
    let displacement = trial.peak(seconds, Trial::displacement);
    assert_at_most("displacement while cut in mm", displacement / MM, most / MM);
    trial.work = all_work();
    trial.assert_stands(4.0, most);
}

fn dice() -> Scene {
    tower(10, 0.016)
}

fn an_arch_stands_through_a_stall(work: Work) {
    stands_through(arches(1), work, DT, 2.0 * MM);
}

fn an_arch_stands_through_a_slow_spell(work: Work) {
    stands_through(arches(1), work, 4.0, 2.0 * MM);
}

fn dice_stand_through_a_stall(work: Work) {
    stands_through(dice(), work, DT, 0.5 * MM);
}

fn dice_stand_through_a_slow_spell(work: Work) {
    stands_through(dice(), work, 4.0, 0.5 * MM);
}

fn an_anvil_stands_through_a_stall(work: Work) {
    stands_through(anvil(), work, DT, 2.0 * MM);
}

fn an_anvil_stands_through_a_slow_spell(work: Work) {
    stands_through(anvil(), work, 4.0, 2.0 * MM);
}

fn a_tower_stands_through_a_catch_up_frame(work: Work) {
    stands_through(tower(100, 1.0), work, 14.0 * DT, 5.0 * MM);
}

/// The top joint bears 550 kg, a ninth of what would break it.
fn a_stall_breaks_no_chain(work: Work) {
    let chain = Chain { link_mass: 2.5, load: 500.0, ..Chain::LOADED };
    let mut trial = Trial::breakable(chain.alone(Vec3::ZERO), Some(50e3));
    trial.run(1.0);
    trial.work = work;
    trial.step();
    trial.work = all_work();
    let load = trial.peak(3.0, |trial| trial.load(0));
    trial.assert_unbroken();
    assert_near("greatest load in N", load, 550.0 * G, 500.0);
}

fn a_slow_spell_does_not_stretch_a_chain(work: Work) {
    let mut trial = Trial::new(Chain::LOADED.alone(Vec3::ZERO));
    trial.run(1.0);
    let mut load = 0.0f32;
    for (work, seconds) in [(work, 4.0), (all_work(), 2.0)] {
        trial.work = work;
        let opening = trial.peak(seconds, |trial| {
            load = load.max(trial.load(0));
            trial.opening(0..trial.scene.joints.len())
        });
        assert_at_most("opening in mm", opening / MM, 5.0);
    }
    assert_near("greatest load in N", load, 1020.0 * G, 1e3);
    trial.assert_falls_without_supports();
}
