//! Rigid bodies store no energy: a load that has gone leaves nothing behind, and holds nothing up.

use cairn_physics::glam::{UVec3, Vec3};
use cairn_physics::{Velocity, Work};
use cairn_scenes::{BodyKind, Scene};

use crate::figures::{assert_at_most, assert_near, greatest};
use crate::scenes::{COUNTERWEIGHT, overhang, pallet, pyramid};
use crate::trial::{DT, G, MM, Trial, with_each_work};

with_each_work!(
    [all_work, essential_work],
    [
        a_stack_does_not_jump_when_its_load_is_lifted,
        a_pyramid_does_not_jump_when_its_top_goes,
        a_pile_falls_at_once_when_its_support_goes,
        a_pile_falls_upwards_when_gravity_is_reversed,
        a_pile_slides_freely_when_gravity_turns_along_the_floor,
        an_overhang_topples_when_its_counterweight_goes,
    ]
);

/// A scene that has stood for a while, the last second of it with this work.
fn settled(scene: Scene, work: Work) -> Trial {
    let mut trial = Trial::new(scene);
    trial.run(1.5);
    trial.work = work;
    trial.run(1.0);
    trial
}

/// Removes what was built above this height. The rest does not rise over where it was built.
fn assert_no_jump(mut trial: Trial, height: f32) {
    trial.remove(|body| body.pose.position.y > height);
    let rise = trial.peak(1.0, |trial| greatest(trial.dynamic_bodies().map(|(_, moved)| moved.y)));
    assert_at_most("rise in mm", rise / MM, 2.0);
    trial.assert_falls_without_supports();
}

fn a_stack_does_not_jump_when_its_load_is_lifted(work: Work) {
    assert_no_jump(settled(pallet(UVec3::splat(3), 1e3), work), 0.75);
}

fn a_pyramid_does_not_jump_when_its_top_goes(work: Work) {
    assert_no_jump(settled(pyramid(30), work), 15.0);
}

/// After 0.2 s every body has the velocity of free fall, within 5%.
fn assert_free_fall(mut trial: Trial) {
    trial.run(0.2);
    let expected = 0.2 * trial.world.settings().gravity;
    let errors = trial.dynamic_bodies().map(|(body, _)| body.velocity().linear.distance(expected));
    assert_at_most("error of free fall in m/s", greatest(errors), 0.1);
}

fn a_pile_falls_at_once_when_its_support_goes(work: Work) {
    let mut trial = settled(pyramid(20), work);
    trial.remove(|body| body.kind == BodyKind::Static);
    assert_free_fall(trial);
}

fn a_pile_falls_upwards_when_gravity_is_reversed(work: Work) {
    let mut trial = settled(pyramid(20), work);
    trial.set_gravity(Vec3::Y * G);
    assert_free_fall(trial);
}

/// Nothing presses on the floor any more, so there is no friction.
fn a_pile_slides_freely_when_gravity_turns_along_the_floor(work: Work) {
    let mut trial = settled(pyramid(20), work);
    trial.set_gravity(Vec3::X * G);
    assert_free_fall(trial);
}

fn an_overhang_topples_when_its_counterweight_goes(work: Work) {
    let mut trial = settled(overhang(), work);
    assert_at_most("displacement while held in mm", trial.displacement() / MM, 30.0);
    trial.world.remove_body(trial.bodies[COUNTERWEIGHT]);
    trial.run(2.5);
    let (_, moved) = trial.dynamic_bodies().last().unwrap();
    assert!(moved.y < -1.5, "the top plank fell by only {} m", -moved.y);
}

/// The lift gains speed at 5 m/s² for 2 s, loses it at that rate for 1 s, and stops dead from 5
/// m/s.
#[test]
fn a_pile_rides_a_lift_and_flies_on_when_it_stops() {
    const LIFT: usize = 0;
    let mut scene = pallet(UVec3::new(2, 3, 2), 1e3);
    scene.bodies[LIFT].kind = BodyKind::Kinematic;
    let mut trial = Trial::new(scene);
    let drive = |trial: &mut Trial, speed: f32| {
        let velocity = Velocity { linear: Vec3::Y * speed, ..Velocity::ZERO };
        trial.world.set_velocity(trial.bodies[LIFT], velocity).unwrap();
    };
    let start = trial.position(LIFT);
    trial.run(1.0);

    let slip = greatest((1..=180u8).map(|step| {
        drive(&mut trial, 5.0 * DT * f32::from(step.min(240 - step)));
        trial.step();
        let risen = trial.position(LIFT) - start;
        greatest(trial.dynamic_bodies().map(|(_, moved)| moved.distance(risen)))
    }));
    assert_at_most("slip on the lift in mm", slip / MM, 3.0);

    drive(&mut trial, 0.0);
    let lid = trial.last_position().y;
    let flight = trial.peak(0.8, |trial| trial.last_position().y - lid);
    assert_near("flight of the lid in m", flight, 5.0 * 5.0 / (2.0 * G), 0.08);
}
