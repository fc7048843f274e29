//! Under the default budget, stalls and slow spells change nothing that happens.
//!
//! Nothing sleeps, and what stands must fall once its supports are gone.

#[path = "../../../crates/cairn_scenes/tests/rigidity/scenes.rs"]
mod scenes;
mod trial;

use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_cairn::prelude::*;
use cairn_scenes::BodyKind;
use scenes::{COUNTERWEIGHT, Chain};
use trial::{MM, SLOW, Trial, USUAL};

use crate::sim::*;

/// A thin arch, ten dice and a tonne on a kilogram each stand for a second, and on through the trouble.
fn delicate_things_stand(trouble: fn(&mut Trial)) {
    let arch = ("arch", scenes::arches(1), 2.0 * MM);
    let dice = ("dice", scenes::tower(10, 0.016), 0.5 * MM);
    for (name, scene, most) in [arch, dice, ("anvil", scenes::anvil(), 2.0 * MM)] {
        println!("The {name}");
        let mut trial = Trial::new(scene);
        trial.run(1.0);
        trouble(&mut trial);
        trial.assert_stands(4.0, most);
    }
}

#[test]
fn a_stall_moves_nothing_that_stands() {
    delicate_things_stand(Trial::stall);
}

#[test]
fn a_slow_spell_moves_nothing_that_stands() {
    delicate_things_stand(|trial| trial.collide_in(SLOW));
}

/// The top joint bears 550 kg, a ninth of what would break it.
#[test]
fn a_stall_breaks_no_chain() {
    let chain = Chain { link_mass: 2.5, load: 500.0, ..Chain::LOADED };
    let mut trial = Trial::new(chain.alone(Vec3::ZERO));
    for entity in trial.joints.clone() {
        let joint = trial.get::<Joint>(entity).clone().with_break_force(50e3);
        trial.edit(entity).insert(joint);
    }
    trial.run(1.0);
    trial.stall();
    let load = trial.peak_of(3.0, Trial::load);
    assert_eq!(trial.log::<JointBroken>().len(), 0);
    assert_near(load, 550.0 * G, 500.0);
}

#[test]
fn a_catch_up_frame_does_not_dip_a_tower() {
    let mut trial = Trial::new(scenes::tower(100, 1.0));
    trial.run(1.0);
    trial.insert_resource(TimeUpdateStrategy::FixedTimesteps(14)).update();
    assert_eq!(trial.stats().step, 60 + 14);
    assert_under(trial.displacement(), 5.0 * MM);
    trial.insert_resource(TimeUpdateStrategy::FixedTimesteps(1));
    trial.assert_stands(3.0, 5.0 * MM);
}

#[test]
fn a_slow_spell_does_not_stretch_a_chain() {
    let (mut trial, mut load) = (Trial::new(Chain::LOADED.alone(Vec3::ZERO)), 0.0f32);
    trial.run(1.0);
    for (milliseconds, seconds) in [(SLOW, 4.0), (USUAL, 2.0)] {
        trial.collide_in(milliseconds);
        let opening = trial.peak_of(seconds, |trial| {
            load = load.max(trial.load());
            trial.opening()
        });
        assert_under(opening, 5.0 * MM);
    }
    assert_near(load, 1020.0 * G, 1e3);
    trial.assert_falls_without_supports();
}

#[test]
fn a_stack_does_not_jump_when_its_load_is_lifted() {
    Trial::settled(scenes::pallet(UVec3::splat(3), 1e3))
        .for_each(|mut trial| trial.assert_no_jump(0.75));
}

#[test]
fn a_pyramid_does_not_jump_when_its_top_goes() {
    Trial::settled(scenes::pyramid(30)).for_each(|mut trial| trial.assert_no_jump(15.0));
}

#[test]
fn a_pile_falls_at_once_when_its_support_goes() {
    for mut trial in Trial::settled(scenes::pyramid(20)) {
        trial.despawn(|body| body.kind == BodyKind::Static);
        trial.assert_free_fall();
    }
}

/// Upwards or along the floor, nothing presses on the floor any more, so there is no friction.
#[test]
fn a_pile_follows_a_change_of_gravity() {
    for gravity in [Vec3::Y * G, Vec3::X * G] {
        for mut trial in Trial::settled(scenes::pyramid(20)) {
            trial.insert_resource(Gravity(gravity));
            trial.assert_free_fall();
        }
    }
}

#[test]
fn an_overhang_topples_when_its_counterweight_goes() {
    for mut trial in Trial::settled(scenes::overhang()) {
        assert_under(trial.displacement(), 30.0 * MM);
        let weight = trial.bodies[COUNTERWEIGHT];
        trial.edit(weight).despawn();
        trial.run(2.5);
        let (_, top_plank_moved) = trial.dynamic_bodies().last().unwrap();
        assert_under(top_plank_moved.y, -1.5);
    }
}
