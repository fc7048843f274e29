//! Sleep changes no outcome, and still does its job.

use cairn_physics::glam::{Quat, Vec3};
use cairn_physics::{BodyId, JointDesc, Material};

use crate::figures::{assert_at_most, greatest};
use crate::machines::motor;
use crate::rig::{G, Part, Rig};

/// The body that `build` returns follows the path that it takes in a world where nothing sleeps.
#[track_caller]
fn assert_same_without_sleep(gravity: f32, seconds: f32, build: impl Fn(&mut Rig) -> BodyId) {
    let [usual, awake] = [true, false].map(|sleeps| {
        let mut rig = Rig::new(gravity, 60.0);
        if !sleeps {
            let mut settings = rig.world.settings().clone();
            settings.time_to_sleep = f32::INFINITY;
            rig.world.set_settings(settings).unwrap();
        }
        let (body, mut path) = (build(&mut rig), Vec::new());
        rig.peak(seconds, |rig| {
            path.push(rig.point(body, Vec3::X));
            0.0
        });
        path
    });
    assert_at_most("apart", greatest(usual.iter().zip(&awake).map(|(a, b)| a.distance(*b))), 0.02);
    assert!(awake.iter().any(|at| at.distance(awake[0]) > 0.05), "nothing has moved");
}

#[test]
fn a_slow_motor_keeps_turning() {
    for speed in [0.1, 0.01] {
        assert_same_without_sleep(G, 10.0, |rig| {
            let table = rig.add(Part::disc(1.0, 0.1, 20.0));
            rig.join([rig.ground, table], Vec3::ZERO, Vec3::Y, motor(speed, f32::INFINITY));
            table
        });
    }
}

#[test]
fn a_slow_wheel_keeps_coasting() {
    for speed in [0.1, 0.005, 0.002] {
        assert_same_without_sleep(G, 30.0, |rig| {
            let wheel = rig.add(Part::disc(0.3, 0.1, 20.0).spinning(Vec3::Y * speed));
            rig.join([rig.ground, wheel], Vec3::ZERO, Vec3::Y, JointDesc::revolute);
            wheel
        });
    }
}

#[test]
fn a_slow_belt_keeps_carrying() {
    for speed in [0.1, 0.01] {
        assert_same_without_sleep(G, 10.0, |rig| {
            let mut belt = Material::default();
            belt.surface_velocity = Vec3::X * speed;
            rig.add(Part::floor().made_of(belt));
            rig.add(Part::cube(1.0, 10.0).at(Vec3::Y * 0.5))
        });
    }
}

#[test]
fn a_slow_body_in_space_keeps_drifting() {
    for speed in [0.1, 0.01] {
        assert_same_without_sleep(0.0, 10.0, |rig| {
            rig.add(Part::cube(1.0, 10.0).moving(Vec3::X * speed))
        });
        assert_same_without_sleep(0.0, 10.0, |rig| {
            rig.add(Part::cube(1.0, 10.0).spinning(Vec3::Y * speed))
        });
    }
}

#[test]
fn a_slow_ball_keeps_rolling_and_a_puck_keeps_sliding() {
    for (part, friction) in [(Part::ball(0.5, 1.0), 0.5), (Part::disc(0.5, 1.0, 1.0), 0.0)] {
        assert_same_without_sleep(G, 10.0, |rig| {
            rig.add(Part::floor().made_of(Material::new(friction, 0.0)));
            let part = part.clone().made_of(Material::new(friction, 0.0));
            rig.add(part.at(Vec3::Y * 0.5).moving(Vec3::X * 0.05))
        });
    }
}

#[test]
fn a_slow_ball_rolls_on_over_many_crates_at_rest() {
    assert_same_without_sleep(G, 5.0, |rig| {
        rig.add(Part::floor());
        for i in 0..100u8 {
            rig.add(Part::cube(1.0, 10.0).at(Vec3::new(f32::from(i % 10), 0.5, f32::from(i / 10))));
        }
        let ball = Part::ball(0.5, 1.0).at(Vec3::Y * 1.5);
        rig.add(ball.moving(Vec3::X * 0.02).spinning(Vec3::Z * -0.04))
    });
}

#[test]
fn a_welded_pair_keeps_drifting_and_a_small_lever_keeps_turning() {
    assert_same_without_sleep(0.0, 30.0, |rig| {
        let pair = [0.0, 1.0]
            .map(|x| rig.add(Part::cube(1.0, 1.0).at(Vec3::X * x).moving(Vec3::Z * 0.003)));
        rig.join(pair, Vec3::X * 0.5, Vec3::X, JointDesc::fixed);
        pair[0]
    });
    assert_same_without_sleep(G, 5.0, |rig| {
        let lever = rig.add(Part::cuboid(0.4, 0.03, 0.01, 1.0).spinning(Vec3::Y * 0.04));
        rig.join([rig.ground, lever], Vec3::ZERO, Vec3::Y, JointDesc::revolute);
        lever
    });
}

#[test]
fn a_ball_in_low_gravity_comes_down_again() {
    for (gravity, speed) in [(0.5, 1.0), (0.02, 0.04)] {
        assert_same_without_sleep(gravity, 8.0, |rig| {
            rig.add(Part::ball(0.5, 1.0).moving(Vec3::Y * speed))
        });
    }
}

#[test]
fn a_slow_pendulum_swings_back() {
    for reach in [0.7, 0.15] {
        assert_same_without_sleep(G, 9.0, |rig| {
            let bob = rig.add(Part::ball(0.5, 10.0).at(Vec3::X * reach));
            rig.join([rig.ground, bob], Vec3::Y * 20.0, Vec3::Z, JointDesc::revolute);
            bob
        });
    }
}

#[test]
fn a_sunken_block_rises_before_it_sleeps() {
    assert_same_without_sleep(G, 5.0, |rig| {
        rig.add(
            Part::cuboid(100.0, 20.0, 100.0, 1.0)
                .at(Vec3::Y * -10.0)
                .of_kind(cairn_physics::BodyKind::Static),
        );
        rig.add(Part::cube(5.0, 1000.0).at(Vec3::Y * 0.5))
    });
}

#[test]
fn a_heap_of_crates_falls_asleep() {
    let mut rig = Rig::on_earth();
    rig.add(Part::floor());
    let crates = Vec::from_iter((0..48u8).map(|i| {
        let [x, z, layer] = [i % 4, i / 4 % 4, i / 16].map(f32::from);
        let at = 0.9 * Vec3::new(x + 0.4 * layer, 0.6 + layer, z + 0.3 * layer);
        let turn = Quat::from_scaled_axis(Vec3::new(0.3, 0.7, 0.2) * f32::from(i));
        rig.add(Part::cube(0.5, 5.0).at(at).turned(turn))
    }));
    let mut time = 0.0;
    let last_awake = rig.peak(10.0, |rig| {
        time += rig.dt;
        if crates.iter().all(|&body| rig.body(body).is_asleep()) { 0.0 } else { time }
    });
    assert_at_most("seconds awake", last_awake, 4.0);
}
