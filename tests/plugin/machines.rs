//! Mechanisms against their kinematics.

use std::f32::consts::{FRAC_PI_2, TAU};

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_scenes::{Scene, machines};

use crate::sim::*;

fn instrumented(scene: Scene) -> Sim {
    let mut sim = Sim::of(&scene);
    for joint in sim.joints.clone() {
        sim.edit(joint).insert(JointPosition::default());
    }
    sim
}

fn angle(sim: &Sim, joint: usize) -> f32 {
    sim.get::<JointPosition>(sim.joints[joint]).angle
}

#[test]
fn a_four_bar_linkage_follows_its_loop_equation() {
    let mut sim = instrumented(machines::four_bar());
    sim.watch(10.0, |sim| {
        // The elbow is 4 from the crank's pin and 3 from the rocker's pivot.
        let to_pin = Vec2::from_angle(angle(sim, 0)) - Vec2::X * 4.0;
        let opening = ((9.0 + to_pin.length_squared() - 16.0) / (6.0 * to_pin.length())).acos();
        let elbow = Vec2::X * 4.0 + Vec2::from_angle(-opening).rotate(to_pin.normalize()) * 3.0;
        let rocker = sim.last();
        let found = sim.position(rocker) + sim.rotation(rocker) * Vec3::NEG_X * 1.5;
        assert_under(found.truncate().distance(elbow), 1e-3);
    });
    assert_within_percent(angle(&sim, 0), 20.0, 0.1);
}

#[test]
fn a_slider_crank_lifts_half_a_tonne_along_its_curve() {
    let mut sim = instrumented(machines::slider_crank());
    sim.watch(10.0, |sim| {
        let (sin, cos) = angle(sim, 0).sin_cos();
        // A thousandth of the stroke.
        assert_near(sim.position(sim.last()).y, 0.5 * cos + (4.0 - 0.25 * sin * sin).sqrt(), 1e-3);
    });
    assert_within_percent(angle(&sim, 0), 30.0, 0.1);
}

#[test]
fn a_gear_train_keeps_its_ratios_while_it_lifts_a_rack() {
    let mut sim = instrumented(machines::gear_train());
    let (start, [first, second, third]) = (sim.position(sim.last()).y, machines::GEAR_RADII);
    sim.run(10.0);
    assert_within_percent(angle(&sim, 0), 10.0, 0.1);
    assert_within_percent(angle(&sim, 1), -10.0 * first / second, 0.1);
    assert_within_percent(angle(&sim, 3), 10.0 * first / third, 0.1);
    assert_within_percent(sim.position(sim.last()).y - start, 10.0 * first, 0.1);
}

#[test]
fn a_geneva_wheel_indexes_a_hundred_times_by_contact() {
    let mut sim = instrumented(machines::geneva());
    for index in 1..=100 {
        for _ in 0..200 {
            if angle(&sim, 0) < TAU * index as f32 {
                sim.update();
            }
        }
        // Only the brake holds the wheel between turns, and the pin may graze a slot's tip as it leaves.
        assert_near(angle(&sim, 1), -FRAC_PI_2 * index as f32, 0.03);
    }
}
