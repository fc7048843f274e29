//! A hand's strength does not depend on what it holds.

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_examples::audit::kit::grab::{Effort, Rates, Work};

use crate::sim::*;

#[test]
fn a_hand_is_as_strong_through_a_light_thing_as_through_a_heavy_one() {
    for (work, light, load) in [(Work::Push, 0.02, 40.0), (Work::Lift, 0.05, 15.0)] {
        for (held, max_force, travel) in
            [(light, 1000.0, 0.3), (2.0, 1000.0, 0.3), (2.0, 100.0, 0.0), (light, 100.0, 0.0)]
        {
            let effort = Effort { rates: Rates::even(60.0), work, held, load, max_force };
            let moved = effort.run();
            println!("{effort:?}: {moved}");
            assert_near(moved, travel, 0.02);
        }
    }
}

#[test]
fn a_light_body_rests_in_the_hand_whatever_its_caps() {
    for (mass, cap) in [(1e-3, 1e3), (1e-3, f32::INFINITY), (1.0, f32::MAX), (1e-6, 1e3)] {
        let mut sim = Sim::with_kit();
        let rod = sim.spawn((RigidBody::Dynamic, Collider::cuboid(1.0, 0.02, 0.02), Mass(mass)));
        let hand = sim.hand(Vec3::X * 0.5, Grab::new(rod).with_max_force(cap).with_max_torque(cap));
        sim.reach(hand, Vec3::new(0.5, 1.0, 1.0), 0.5);
        sim.run(1.5);
        assert_under(sim.position(rod).distance(Vec3::new(0.0, 1.0, 1.0)), 1e-3);
        assert!(sim.is_asleep(rod) && sim.errors().is_empty());
    }
}

#[test]
fn a_body_rests_between_two_hands_that_pull_apart() {
    for mass in [0.1, 1.0, 20.0] {
        let mut sim = Sim::with_kit().at_rate(90.0).sleepless();
        let bar = sim.spawn((RigidBody::Dynamic, Collider::cuboid(1.0, 0.04, 0.04), Mass(mass)));
        let hands = [-1.0, 1.0].map(|side| (sim.hand(Vec3::X * 0.2 * side, Grab::new(bar)), side));
        sim.play(1.5, |sim, time| {
            for (hand, side) in hands {
                let apart = side * time.min(0.5);
                let twist = Quat::from_rotation_x(0.4 * apart);
                sim.edit(hand).insert(at(0.2 * side + 0.1 * apart, 0.0, 0.0).with_rotation(twist));
            }
        });
        assert_under(
            sim.peak(0.5, |sim| sim.velocity(bar).length() + 0.1 * sim.spin(bar).length()),
            0.01,
        );
        assert_under(sim.position(bar).length(), 0.01);
    }
}

#[test]
fn a_light_key_turns_a_stiff_valve_up_to_the_cap_on_torque() {
    for (friction, angle) in [(40.0, 1.0), (60.0, 0.0)] {
        let mut sim = Sim::with_kit().at_rate(90.0);
        let (frame, key) = (sim.anchor(), sim.cube(0.03, Mass(0.02)));
        let valve = sim.cube(0.2, (Mass(5.0), at(0.0, 0.0, -0.2)));
        sim.spawn(Joint::fixed(key, valve).with_anchor(Vec3::ZERO));
        sim.spawn(Joint::revolute(frame, valve).with_anchor(Vec3::ZERO).with_friction(friction));
        let hand = sim.hand(Vec3::ZERO, Grab::new(key));
        sim.play(1.5, |sim, time| {
            sim.change::<Transform>(hand).rotation = Quat::from_rotation_z(time.min(1.0));
        });
        assert_near(sim.rotation(key).to_scaled_axis().z, angle, 0.03);
    }
}

#[test]
fn a_light_handle_stays_calm_in_the_hand_while_a_heavy_load_swings_from_it() {
    for (hertz, mass) in [(30.0, 0.01), (90.0, 0.1)] {
        let mut sim = Sim::with_kit().at_rate(hertz);
        let handle = sim.cube(0.05, Mass(mass));
        let load = sim.cube(0.3, (Mass(40.0), at(0.0, -1.0, 0.0)));
        sim.spawn(Joint::distance(handle, load).with_limits(0.0, 1.0));
        let hand = sim.hand(Vec3::ZERO, Grab::new(handle));
        sim.reach(hand, Vec3::X * 0.3, 0.5);
        sim.run(0.2);
        assert_under(sim.peak(1.0, |sim| sim.velocity(handle).length()), 0.02);
        assert_under(sim.position(handle).distance(Vec3::X * 0.3), 0.01);
    }
}
