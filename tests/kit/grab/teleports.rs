//! A snap turn or a teleport takes the held body along, and strikes nothing.

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_examples::audit::kit::grab::{Rates, Turn};

use crate::sim::*;

#[track_caller]
fn assert_spares_the_vase(turn: Turn) {
    let [moved, lag] = turn.run();
    assert!(
        moved <= 0.005 && lag <= 0.02,
        "{turn:?}: the vase moves by {moved}, with a lag of {lag}"
    );
}

/// A player at the origin, whose hand holds a cube of 1 kg a metre ahead.
fn player(sim: &mut Sim) -> [Entity; 3] {
    let (player, cube) =
        (sim.spawn(at(0.0, 0.0, 0.0)), sim.cube(0.1, (Mass(1.0), at(0.0, 1.0, -1.0))));
    let hand = sim.spawn((ChildOf(player), at(0.0, 1.0, -1.0), Grab::new(cube)));
    sim.steps(3);
    [player, hand, cube]
}

#[test]
fn a_snap_turn_spares_a_vase_that_a_swing_strikes() {
    for (steps, frames) in [(90.0, 90.0), (30.0, 30.0), (30.0, 144.0), (144.0, 45.0)] {
        let rates = Rates { steps, frames };
        for degrees in [10.0, 45.0, 179.0] {
            assert_spares_the_vase(Turn { rates, degrees, ..Turn::SNAP });
        }
        for seconds in [0.1, 0.5] {
            assert!(Turn { rates, seconds, ..Turn::SNAP }.run()[0] > 0.1, "{rates:?}, {seconds} s");
        }
    }
}

#[test]
fn so_does_a_teleport_with_any_hands_and_any_sword() {
    for (degrees, shift) in [(30.0, 0.0), (0.0, 0.4), (0.0, 20.0)] {
        let turn = Turn { degrees, shift, ..Turn::SNAP };
        assert_spares_the_vase(Turn { has_parent: false, ..turn });
        assert_spares_the_vase(Turn { is_solid: true, ..turn });
        assert_spares_the_vase(Turn { is_two_handed: true, ..turn });
        assert_spares_the_vase(Turn { has_joint: true, ..turn });
    }
}

#[test]
fn a_hand_that_is_placed_by_its_position_or_in_a_pause_takes_the_body_along() {
    for is_paused in [false, true] {
        let mut sim = Sim::with_kit();
        let [player, hand, cube] = player(&mut sim);
        if is_paused {
            sim.frames_at(64.0);
            sim.world_mut().resource_mut::<Time<Virtual>>().pause();
            sim.steps(3);
            sim.change::<Transform>(player).translation.x = 3.0;
            sim.steps(3);
            sim.world_mut().resource_mut::<Time<Virtual>>().unpause();
        } else {
            sim.change::<Position>(hand).x = 3.0;
        }
        assert_under(sim.peak(0.2, |sim| sim.velocity(cube).length()), 0.05);
        assert_under(sim.position(cube).distance(Vec3::new(3.0, 1.0, -1.0)), 1e-3);
    }
}

#[test]
fn a_cup_on_a_tray_stays_there_through_a_snap_turn_in_a_fast_train() {
    let mut sim = Sim::with_kit().at_rate(90.0);
    let tray = (RigidBody::Dynamic, Collider::cuboid(0.4, 0.02, 0.4), Mass(0.5));
    let tray = sim.spawn((tray, at(0.0, 1.0, -1.0)));
    let cup = sim.cube(0.06, (Mass(0.2), at(0.0, 1.04, -1.0)));
    let player = sim.spawn(at(0.0, 0.0, 0.0));
    sim.spawn((ChildOf(player), at(0.0, 1.0, -0.8), Grab::new(tray)));
    sim.play(6.0, |sim, time| {
        let x = if time < 5.0 { 1.5 * time * time } else { 15.0 * time - 37.5 };
        let turn = Quat::from_rotation_y(if time > 5.5 { 0.8 } else { 0.0 });
        sim.edit(player).insert(at(x, 0.0, 0.0).with_rotation(turn));
    });
    assert_under(sim.position(cup).distance(sim.position(tray) + Vec3::Y * 0.04), 0.02);
    let expected = sim.get::<Transform>(player).transform_point(Vec3::new(0.0, 1.0, -1.0));
    assert_under(sim.position(tray).distance(expected), 2e-3);
}

#[test]
fn a_teleport_stops_the_body_short_of_a_wall() {
    let mut sim = Sim::with_kit();
    let [player, _, cube] = player(&mut sim);
    sim.block([2.0, 4.0, 4.0], at(5.0, 0.0, 0.0));
    sim.steps(1);
    sim.change::<Transform>(player).translation.x = 4.5;
    sim.watch(0.5, |sim| assert_near(sim.position(cube).x, 3.95, 0.01));
}

#[test]
fn a_door_a_load_too_heavy_to_lift_and_a_body_in_another_hand_stay_behind() {
    for reason in 0..4 {
        let mut sim = Sim::with_kit();
        let [player, hand, cube] = player(&mut sim);
        let frame = sim.anchor();
        match reason {
            0 => _ = sim.spawn(Joint::revolute(frame, cube).with_anchor(Vec3::new(0.0, 1.0, -1.0))),
            1 => _ = sim.edit(cube).insert(Mass(200.0)),
            2 => _ = sim.spawn((at(0.0, 1.0, -1.0), Grab::new(cube))),
            _ => sim.change::<Grab>(hand).follows_teleports = false,
        }
        sim.change::<Grab>(hand).max_distance = Some(1.0);
        sim.steps(2);
        sim.change::<Transform>(player).translation.x = 10.0;
        sim.steps(2);
        assert_near(sim.position(cube).x, 0.0, 1e-3);
        assert!(!sim.has::<Grab>(hand));
    }
}

#[test]
fn a_body_is_not_flung_by_a_release_in_a_snap_turn_nor_moved_twice() {
    for is_moved_by_game in [false, true] {
        let mut sim = Sim::with_kit().weightless();
        let [player, hand, cube] = player(&mut sim);
        sim.change::<Transform>(player).rotate_y(0.5);
        let place = Quat::from_rotation_y(0.5) * sim.position(cube);
        match is_moved_by_game {
            true => sim.change::<Position>(cube).0 = place,
            false => _ = sim.edit(hand).remove::<Grab>(),
        }
        assert_under(sim.peak(0.2, |sim| sim.velocity(cube).length()), 0.01);
    }
}

#[test]
fn an_empty_hand_strikes_nothing_either() {
    let mut sim = Sim::with_kit().weightless();
    let (player, vase) = (sim.spawn(at(0.0, 0.0, 0.0)), sim.cube(0.1, at(-0.25, 0.0, -0.97)));
    let hand = sim.spawn((
        ChildOf(player),
        at(0.0, 0.0, -1.0),
        GrabHand::default(),
        Collider::sphere(0.05),
    ));
    sim.steps(3);
    sim.change::<Transform>(player).rotate_y(0.5);
    assert_eq!(sim.peak(0.2, |sim| sim.velocity(vase).length()), 0.0);
    assert_eq!(sim.position(hand), Vec3::NEG_Z);
    assert_under(
        sim.get::<Position>(hand).distance(Quat::from_rotation_y(0.5) * Vec3::NEG_Z),
        1e-5,
    );
}

#[test]
fn a_swing_a_snap_turn_and_a_throw_replay_from_any_step() {
    let mut sim = Sim::with_kit();
    let [player, hand, cube] = player(&mut sim);
    sim.edit(hand).insert(Collider::sphere(0.1));
    let act = |sim: &mut Sim, step: u8| {
        sim.change::<Transform>(hand).translation.x = 2e-3 * f32::from(step).powi(2);
        match step {
            5 => sim.change::<Transform>(player).rotate_y(0.5),
            10 => _ = sim.edit(hand).remove::<Grab>(),
            _ => {}
        }
    };
    let mut saves = Vec::new();
    for step in 0..20 {
        act(&mut sim, step);
        saves.push(sim.save());
        sim.update();
    }
    let (hash, step_length) =
        (sim.world().physics_hash(), sim.world().resource::<Time<Fixed>>().timestep());
    assert!(sim.velocity(cube).length() > 1.0);
    for (saved, first) in saves.iter().zip(0..) {
        sim.load(saved).unwrap();
        sim.world_mut().step_physics(step_length);
        for step in first + 1..20 {
            act(&mut sim, step);
            sim.world_mut().step_physics(step_length);
        }
        assert_eq!(sim.world().physics_hash(), hash, "from step {first}");
    }
}

#[test]
fn a_walking_character_snaps_round_with_what_it_holds() {
    let mut sim = Sim::with_kit().at_rate(90.0);
    sim.floor();
    let [player, _, cube] = player(&mut sim);
    sim.edit(player).insert(CharacterController::default());
    sim.change::<CharacterInput>(player).velocity = Vec3::X * 2.0;
    sim.run(0.5);
    sim.change::<Transform>(player).rotate_y(0.5);
    assert_under(sim.peak(0.5, |sim| sim.velocity(cube).distance(Vec3::X * 2.0)), 0.2);
    let expected = sim.get::<Transform>(player).transform_point(Vec3::new(0.0, 1.0, -1.0));
    assert_under(sim.position(cube).distance(expected), 0.03);
}

#[test]
fn a_slider_stays_on_its_path_when_the_hand_is_teleported() {
    let mut sim = Sim::with_kit();
    let [player, _, cube] = player(&mut sim);
    let rail = FunctionCurve::new(Interval::UNIT, |share| vec3(2.0 * share - 1.0, 1.0, -1.0));
    let rail = sim.spawn(JointPath::new(&rail, 4));
    sim.spawn(PathJoint::new(cube, rail));
    sim.run(0.2);
    sim.change::<Transform>(player).translation.z = 5.0;
    assert_under(sim.peak(1.0, |sim| (sim.position(cube).z + 1.0).abs()), 0.005);
}

#[test]
fn a_snap_turn_stops_a_body_at_a_kinematic_wall_too() {
    let mut sim = Sim::with_kit();
    let [player, _, cube] = player(&mut sim);
    sim.spawn((RigidBody::Kinematic, Collider::cuboid(1.0, 4.0, 6.0), at(-1.2, 1.0, 0.0)));
    sim.steps(2);
    sim.change::<Transform>(player).rotate_y(std::f32::consts::FRAC_PI_2);
    assert_under(sim.peak(0.5, |sim| -sim.position(cube).x), 0.7 - 0.03);
}
