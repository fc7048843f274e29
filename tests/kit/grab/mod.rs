//! Hands that hold, carry and throw bodies.

mod owners;
mod strength;
mod teleports;
mod throws;

use std::f32::consts::{FRAC_PI_2, PI};

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::Span;
use crate::sim::*;

impl Sim {
    fn hand(&mut self, place: Vec3, grab: Grab) -> Entity {
        let hand = self.spawn((Transform::from_translation(place), grab));
        self.steps(1);
        hand
    }

    /// Moves a hand to a point at a steady speed.
    fn reach(&mut self, hand: Entity, to: Vec3, seconds: f32) {
        let from = self.position(hand);
        self.play(seconds, |sim, time| {
            sim.change::<Transform>(hand).translation = from.lerp(to, time / seconds);
        });
    }
}

/// A 1 kg cube of 10 cm, held by its centre at 90 Hz.
fn holding(place: Vec3) -> (Sim, Entity, Entity) {
    let mut sim = Sim::with_kit().at_rate(90.0);
    let cube = sim.cube(0.1, (Mass(1.0), Transform::from_translation(place)));
    let hand = sim.hand(place, Grab::new(cube));
    (sim, hand, cube)
}

#[test]
fn a_held_kilogram_keeps_up_with_the_hand() {
    // Each reaches 2 m/s: a line, a circle of half a metre, and a wave to and fro.
    let paths: [fn(f32) -> Vec3; 3] = [
        |time| Vec3::X * 2.0 * time,
        |time| Vec3::new((4.0 * time).sin(), 1.0 - (4.0 * time).cos(), 0.0) * 0.5,
        |time| Vec3::Y * 0.2 * (1.0 - (10.0 * time).cos()),
    ];
    for path in paths {
        let (mut sim, hand, cube) = holding(Vec3::ZERO);
        let (mut lag, mut twist) = (0.0f32, 0.0f32);
        sim.play(2.0, |sim, time| {
            lag = lag.max(sim.position(cube).distance(sim.position(hand)));
            twist = twist.max(sim.rotation(cube).angle_between(sim.rotation(hand)));
            let turn = Quat::from_scaled_axis(Vec3::new(1.0, 2.0, 0.5) * time);
            sim.edit(hand).insert(Transform::from_translation(path(time)).with_rotation(turn));
        });
        println!("lag {lag}, twist {twist}");
        assert_under(lag, 5e-3);
        assert_under(twist, 0.01);
    }
}

#[test]
fn pressed_into_a_table_it_neither_sinks_nor_shakes() {
    for depth in [0.01, 0.1, 0.5] {
        let (mut sim, hand, cube) = holding(Vec3::Y * 0.2);
        sim.floor();
        sim.insert_resource(TimeToSleep(f32::INFINITY))
            .world_mut()
            .entity_mut(hand)
            .insert(JointForces::new());
        let mut sunk = f32::MIN;
        sim.play(1.5, |sim, time| {
            sunk = sunk.max(0.05 - sim.position(cube).y);
            sim.change::<Transform>(hand).translation.y = (0.2 - time).max(0.05 - depth);
        });
        let mut spans = [Span::EMPTY; 3];
        let fastest = sim.peak(2.0, |sim| {
            (0..3).for_each(|axis| spans[axis].take(sim.position(cube)[axis]));
            sim.velocity(cube).length() + 0.05 * sim.spin(cube).length()
        });
        let shake = spans.iter().map(Span::width).fold(0.0, f32::max);
        println!("{depth}: sunk {sunk}, shake {shake}, speed {fastest}");
        // The spring reaches its cap at about a centimetre.
        assert_within_percent(-sim.get::<JointForces>(hand).force().y, 1000.0, 5.0);
        assert_under(sunk, 2e-3);
        assert_near(sim.position(cube).y, 0.05, 2e-3);
        assert_under(shake, 1e-4);
        assert_under(fastest, 5e-3);
    }
}

#[test]
fn a_throw_leaves_at_the_speed_of_the_hand() {
    let (mut sim, hand, cube) = holding(Vec3::ZERO);
    // An arm of 0.6 m whirls up to 8 m/s in a third of a second.
    let place =
        |time: f32| Quat::from_rotation_z(20.0 * time * time) * Vec3::NEG_Y * 0.6 + Vec3::Y * 0.6;
    sim.play(1.0 / 3.0, |sim, time| sim.change::<Transform>(hand).translation = place(time));
    sim.edit(hand).remove::<Grab>();
    sim.steps(1);
    let launch = sim.velocity(cube) + Vec3::Y * G * sim.dt();
    let last = (place(1.0 / 3.0) - place(1.0 / 3.0 - sim.dt())) / sim.dt();
    println!("thrown at {launch}, {} by a hand at {last}, {}", launch.length(), last.length());
    assert_within_percent(launch.length(), last.length(), 2.0);
    assert_under(launch.angle_between(last), 0.1);
    assert_eq!(sim.stats().joints, 0);
}

#[test]
fn a_load_above_the_cap_lags_whichever_way_the_hand_is_turned() {
    for turn in [Quat::IDENTITY, Quat::from_rotation_arc(Vec3::ONE.normalize(), Vec3::Y)] {
        let mut sim = Sim::with_kit().at_rate(90.0).weightless();
        let anvil = sim.cube(0.3, Mass(250.0));
        let hand = sim.spawn((Transform::from_rotation(turn), Grab::new(anvil)));
        sim.steps(1);
        sim.reach(hand, Vec3::Y * 5.0, 1.0);
        assert_within_percent(sim.velocity(anvil).y, 1000.0 / 250.0, 2.0);
    }
}

#[test]
fn a_heavy_load_arrives_without_swinging_past() {
    let mut sim = Sim::with_kit().at_rate(90.0).weightless();
    let anvil = sim.cube(0.3, (Mass(200.0), LinearVelocity(Vec3::Z)));
    sim.hand(Vec3::X * 2.0, Grab::new(anvil).with_grip(Vec3::ZERO));
    assert_under(sim.peak(3.0, |sim| sim.position(anvil).x), 2.02);
    assert_under(sim.position(anvil).distance(Vec3::X * 2.0), 1e-3);
}

#[test]
fn a_torque_above_the_cap_lags() {
    let mut sim = Sim::with_kit().at_rate(90.0).weightless();
    let wheel = sim.cube(1.0, Mass(300.0));
    let hand = sim.hand(Vec3::ZERO, Grab::new(wheel));
    let axis = Vec3::ONE.normalize();
    sim.play(1.0, |sim, time| {
        sim.change::<Transform>(hand).rotation = Quat::from_axis_angle(axis, 2.0 * time)
    });
    assert_within_percent(sim.spin(wheel).dot(axis), 50.0 / (300.0 / 6.0), 3.0);
}

#[test]
fn two_hands_lift_what_one_cannot() {
    for (grips, height) in [(&[0.0][..], 0.1), (&[-0.4, 0.4], 0.6)] {
        let mut sim = Sim::with_kit().at_rate(90.0);
        sim.floor();
        let bar = sim.spawn((
            RigidBody::Dynamic,
            Collider::cuboid(1.0, 0.2, 0.2),
            Mass(150.0),
            at(0.0, 0.1, 0.0),
        ));
        let hands: Vec<_> =
            grips.iter().map(|&x| sim.hand(Vec3::new(x, 0.1, 0.0), Grab::new(bar))).collect();
        sim.play(2.0, |sim, time| {
            for &hand in &hands {
                sim.change::<Transform>(hand).translation.y = 0.1 + 0.5 * time.min(1.0);
            }
        });
        assert_near(sim.position(bar).y, height, 5e-3);
    }
}

#[test]
fn it_opens_a_door_and_works_a_lever_to_its_stop() {
    for (axis, mass, limit) in [(Vec3::Y, 25.0, PI), (Vec3::Z, 1.0, 1.0)] {
        let mut sim = Sim::with_kit().at_rate(90.0);
        let frame = sim.anchor();
        let leaf = sim.spawn((
            RigidBody::Dynamic,
            Collider::cuboid(0.9, 0.3, 0.05),
            Mass(mass),
            at(0.45, 0.0, 0.0),
        ));
        let hinge = Joint::revolute(frame, leaf).with_hinge_axis(axis).with_anchor(Vec3::ZERO);
        let hinge = sim.spawn((hinge.with_angle_limits(0.0, limit), JointPosition::default()));
        let hand = sim.hand(Vec3::X * 0.8, Grab::new(leaf).with_max_torque(0.0));
        // The hand cuts the corner, as a real one would.
        sim.reach(hand, Quat::from_axis_angle(axis, FRAC_PI_2) * Vec3::X * 0.8, 1.0);
        sim.run(0.5);
        let hinge = sim.get::<JointPosition>(hinge);
        assert_near(hinge.angle, limit.min(FRAC_PI_2), 0.02);
        assert_under(hinge.distance, 2e-3);
    }
}

#[test]
fn it_pulls_a_drawer_out_to_its_stop() {
    let mut sim = Sim::with_kit().at_rate(90.0);
    let (chest, drawer) = (sim.anchor(), sim.cube(0.4, Mass(3.0)));
    sim.spawn(Joint::prismatic(chest, drawer).with_limits(0.0, 0.35).with_friction(10.0));
    let hand = sim.hand(Vec3::X * 0.2, Grab::new(drawer));
    sim.reach(hand, Vec3::new(0.4, 0.03, 0.0), 0.5);
    assert_under(sim.position(drawer).distance(Vec3::X * 0.2), 5e-3);
    sim.reach(hand, Vec3::new(0.9, 0.1, -0.1), 0.5);
    assert_under(sim.position(drawer).distance(Vec3::X * 0.35), 2e-3);
}

#[test]
fn a_given_grip_is_drawn_into_a_hand_under_a_parent() {
    let mut sim = Sim::with_kit();
    let rig = sim.spawn(at(1.0, 2.0, 0.0).with_rotation(Quat::from_rotation_y(1.0)));
    let sword = sim.spawn((RigidBody::Dynamic, Collider::cuboid(1.0, 0.05, 0.02), Mass(1.5)));
    sim.spawn((ChildOf(rig), Grab::new(sword).with_grip(Vec3::X * -0.45)));
    sim.run(3.0);
    let expected = sim.get::<Transform>(rig).transform_point(Vec3::X * 0.45);
    assert_under(sim.position(sword).distance(expected), 5e-3);
}

#[test]
fn the_hold_ends_with_the_body_or_the_hand() {
    let (mut sim, hand, cube) = holding(Vec3::ZERO);
    let other = sim.hand(Vec3::ZERO, Grab::new(cube));
    sim.edit(other).despawn();
    sim.steps(1);
    assert_eq!(sim.stats().joints, 1);
    sim.edit(cube).despawn();
    sim.steps(2);
    assert!(!sim.edit(hand).contains::<Grab>() && !sim.edit(hand).contains::<Joint>());
    assert_eq!(sim.errors(), []);
}

#[test]
fn a_bad_cap_is_reported_once_and_holds_nothing_until_mended() {
    let (mut sim, hand, cube) = holding(Vec3::ZERO);
    sim.change::<Grab>(hand).max_force = -1.0;
    sim.run(0.2);
    sim.assert_refused(0, hand, "max_force is -1");
    assert_under(sim.position(cube).y, -0.15);
    sim.change::<Grab>(hand).max_force = 100.0;
    sim.run(1.0);
    assert_under(sim.position(cube).length(), 5e-3);
}

#[test]
fn a_hand_may_be_tracked_with_its_velocity_and_less_often_than_physics_steps() {
    let (mut sim, hand, cube) = holding(Vec3::ZERO);
    sim.insert_resource(bevy::time::TimeUpdateStrategy::FixedTimesteps(2));
    let (velocity, frame) = (Vec3::X * 2.0, 2.0 * sim.dt());
    for start in (0..45u8).map(|index| f32::from(index) * frame) {
        sim.edit(hand)
            .insert((Transform::from_translation(velocity * start), LinearVelocity(velocity)));
        sim.update();
        assert_under(sim.position(cube).distance(velocity * (start + frame)), 5e-3);
    }
}

#[test]
fn a_hand_lets_go_of_a_body_that_is_stuck_beyond_the_set_distance() {
    for max_distance in [0.05, 0.3, 1.0] {
        let (mut sim, hand, cube) = holding(Vec3::ZERO);
        sim.block([0.1, 2.0, 2.0], at(0.2, 0.0, 0.0));
        sim.change::<Grab>(hand).max_distance = Some(max_distance);
        let mut reach = 0.0;
        sim.play(1.5, |sim, time| {
            reach = if sim.has::<Grab>(hand) { time } else { reach };
            sim.change::<Transform>(hand).translation.x = time;
        });
        // The wall stops the cube at 0.1 m, and the hand moves at 1 m/s.
        assert_near(reach, 0.1 + max_distance, 0.025);
        assert_under(sim.position(cube).x, 0.11);
        assert_eq!((sim.stats().joints, sim.errors()), (0, &[][..]));
    }
}

#[test]
fn a_body_may_be_drawn_in_from_beyond_the_set_distance() {
    let mut sim = Sim::with_kit();
    let cube = sim.cube(0.1, (Mass(1.0), at(3.0, 0.0, 0.0)));
    let hand = sim.hand(Vec3::ZERO, Grab::new(cube).with_grip(Vec3::ZERO).with_max_distance(0.2));
    sim.run(1.0);
    assert_under(sim.position(cube).length(), 1e-3);
    sim.change::<Grab>(hand).max_distance = Some(f32::NAN);
    sim.steps(5);
    sim.assert_refused(0, hand, "max_distance is NaN");
}
