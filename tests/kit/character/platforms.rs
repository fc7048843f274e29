//! Ground that moves.

use super::*;

#[test]
fn it_rides_a_platform_that_moves_and_turns() {
    for animated in [false, true] {
        let mut sim = Sim::with_kit();
        let platform = sim.platform(8.0, ());
        let character = sim.character(at(2.0, 0.0, 0.0));
        sim.steps(4);
        let (velocity, spin) = (Vec3::new(2.0, 0.5, 0.0), Vec3::Y * 1.5);
        if !animated {
            sim.edit(platform).insert((LinearVelocity(velocity), AngularVelocity(spin)));
        }
        let mut drift = 0.0f32;
        sim.play(5.0, |sim, time| {
            let seat = *sim.get::<Transform>(platform) * Vec3::new(2.0, 0.1, 0.0);
            drift = drift.max(sim.position(character).distance(seat));
            if animated {
                let place = Transform::from_translation(velocity * time - Vec3::Y * 0.1);
                sim.edit(platform).insert(place.with_rotation(Quat::from_scaled_axis(spin * time)));
            }
        });
        println!("drift over 10 m: {drift}");
        assert_under(drift, 0.01);
        assert_under(sim.rotation(character).angle_between(sim.rotation(platform)), 0.01);
        let ground = sim.ground(character).unwrap();
        let expected = velocity + spin.cross(sim.position(character) - sim.position(platform));
        assert_eq!(ground.body, Some(platform));
        assert_under(ground.velocity.distance(expected), 0.1);
    }
}

#[test]
#[ignore = "long"]
fn it_neither_dips_into_a_lift_nor_leaves_it() {
    for animated in [false, true] {
        let mut sim = Sim::with_kit();
        let lift = sim.platform(3.0, ());
        let character = sim.character(at(0.0, 0.0, 0.0));
        sim.steps(2);
        let (mut gap, rate) = (Span::EMPTY, TAU / 4.0);
        sim.play(60.0, |sim, time| {
            gap.take(sim.position(character).y - sim.position(lift).y);
            assert!(sim.ground(character).is_some());
            match animated {
                true => {
                    sim.change::<Transform>(lift).translation.y = 2.0 * (rate * time).sin() - 0.1
                }
                false => sim.change::<LinearVelocity>(lift).y = 2.0 * rate * (rate * time).cos(),
            }
        });
        println!("foot gap varies by {}", gap.width());
        assert_under(gap.width(), 5e-3);
    }
}

#[test]
fn a_jump_on_a_moving_platform_lands_where_it_began() {
    let mut sim = Sim::with_kit();
    let platform = sim.platform(3.0, LinearVelocity::new(6.0, 1.0, 0.0));
    let character = sim.character(at(0.0, 0.0, 0.0));
    sim.run(0.5);
    let seat = sim.position(character) - sim.position(platform);
    sim.change::<CharacterInput>(character).jump = Some(4.0);
    sim.run(1.5);
    assert_under((sim.position(character) - sim.position(platform)).distance(seat), 0.15);
}

#[test]
fn a_wall_sweeps_it_off_a_platform_and_a_moving_wall_pushes_it() {
    let mut sim = Sim::with_kit();
    sim.platform(20.0, LinearVelocity(Vec3::X * 2.0));
    sim.block([0.1, 3.0, 4.0], at(1.05, 1.6, 0.0));
    let character = sim.character(at(0.0, 0.0, 0.0));
    assert_near(sim.peak(2.0, |sim| sim.position(character).x), 1.0 - REACH, 3e-3);

    let (mut sim, character) = on_a_floor();
    let wall = (RigidBody::Kinematic, Collider::cuboid(0.2, 3.0, 4.0), LinearVelocity(Vec3::X));
    sim.spawn((wall, at(-1.1, 1.5, 0.0)));
    sim.run(3.0);
    assert_near(sim.position(character).x, 2.0 + REACH, 0.03);
}

#[test]
fn it_weighs_on_a_sprung_platform() {
    for mass in [2.0, 200.0] {
        let mut sim = Sim::with_kit();
        let anchor = sim.anchor();
        let pan = sim.spawn((RigidBody::Dynamic, Collider::cuboid(2.0, 0.2, 2.0), Mass(mass)));
        let spring = LinearMotor::new(MotorModel::ForceBased { stiffness: 2e4, damping: 2e3 });
        sim.spawn(Joint::prismatic(anchor, pan).with_slider_axis(Vec3::Y).with_motor(spring));
        let character = sim.character(at(0.0, 0.3, 0.0));
        sim.run(6.0);
        assert_within_percent(-sim.position(pan).y, (mass + 80.0) * G / 2e4, 2.0);
        assert_near(sim.position(character).y - sim.position(pan).y, 0.1, 2e-3);
    }
}

#[test]
fn it_keeps_its_place_on_a_platform_that_starts_and_stops_at_once() {
    let mut sim = Sim::with_kit();
    let platform = sim.platform(3.0, ());
    let character = sim.character(at(0.0, 0.0, 0.0));
    sim.steps(2);
    for velocity in [Vec3::new(3.0, -4.0, 0.0), Vec3::ZERO, Vec3::new(0.0, 4.0, 2.0), Vec3::ZERO] {
        sim.play(0.5, |sim, _| {
            sim.change::<Transform>(platform).translation += velocity / 64.0;
        });
        assert_under(
            (sim.position(character) - sim.position(platform)).distance(Vec3::Y * 0.1),
            1e-3,
        );
        assert!(sim.ground(character).is_some());
    }
}

#[test]
fn it_walks_on_a_motor_driven_lift_without_holding_it_back() {
    let mut sim = Sim::with_kit();
    let anchor = sim.anchor();
    let deck =
        (RigidBody::Dynamic, Collider::cuboid(8.0, 0.2, 8.0), Mass(300.0), at(0.0, -0.1, 0.0));
    let lift = sim.spawn(deck);
    let motor =
        LinearMotor::new(MotorModel::Velocity).with_target_velocity(2.0).with_max_force(8e3);
    sim.spawn(Joint::prismatic(anchor, lift).with_slider_axis(Vec3::Y).with_motor(motor));
    let character = sim.character(at(-2.0, 0.0, 0.0));
    sim.head(character, Vec3::X * 2.0);
    sim.run(0.5);
    let gap = |sim: &Sim| (sim.position(character).y - sim.position(lift).y - 0.1).abs();
    assert_under(sim.peak(1.5, gap), 2e-3);
    assert_within_percent(sim.velocity(lift).y, 2.0, 1.0);
    assert_near(sim.position(character).x, 2.0, 0.1);
}

/// A jump at 4 m/s in a closed cabin that moves at `velocity`, by a character that starts at `x` and
/// walks at `pace`. Returns where it lands from where it jumped, its height and its duration.
fn jump_in_a_cabin(rate: f64, velocity: Vec3, x: f32, pace: Vec3) -> (Vec3, f32, f32) {
    let mut sim = Sim::with_kit().at_rate(rate);
    let part = |x, y, [width, height]: [f32; 2]| {
        (Vec3::new(x, y, 0.0), Quat::IDENTITY, Collider::cuboid(width, height, 9.0))
    };
    let (deck, end) = ([12.0, 0.2], [0.2, 4.0]);
    let parts = vec![
        part(0.0, -0.1, deck),
        part(0.0, 4.1, deck),
        part(-6.1, 2.0, end),
        part(6.1, 2.0, end),
    ];
    let cabin = sim.spawn((RigidBody::Kinematic, Collider::compound(parts)));
    let character = sim.character(at(x, 0.0, 0.0));
    sim.run(0.2);
    sim.play(2.0, |sim, time| sim.change::<LinearVelocity>(cabin).0 = velocity * time / 2.0);
    sim.head(character, pace);
    sim.run(0.3);

    let seat = |sim: &Sim| sim.position(character) - sim.position(cabin);
    let (start, mut height, mut seconds) = (seat(&sim), 0.0f32, 0.0);
    sim.jump(character, 4.0);
    while seconds == 0.0 || sim.ground(character).is_none() {
        sim.update();
        (height, seconds) = (height.max(seat(&sim).y - start.y), seconds + sim.dt());
        assert_under(seconds, 3.0);
    }
    (seat(&sim) - start, height, seconds)
}

#[test]
fn a_jump_in_a_moving_carriage_is_as_in_a_standing_one() {
    for (rate, speed) in [(60.0, 20.0), (30.0, -45.0)] {
        for (x, pace) in [
            (0.0, Vec3::ZERO),
            (0.0, Vec3::NEG_X * 3.0),
            (5.6, Vec3::ZERO),
            (4.0, Vec3::new(3.0, 0.0, 2.0)),
        ] {
            let [still, moving] =
                [0.0, speed].map(|it| jump_in_a_cabin(rate, Vec3::X * it, x, pace));
            assert_under(moving.0.distance(still.0), 0.06);
            assert_near(moving.1, 8.0 / G, 0.03);
        }
    }
}

#[test]
fn a_jump_in_a_moving_lift_is_as_at_rest() {
    for rate in RATES {
        for speed in [0.0, 5.0, -5.0] {
            let (_, height, seconds) = jump_in_a_cabin(rate, Vec3::Y * speed, 0.0, Vec3::ZERO);
            assert_near(height, 8.0 / G, 0.03);
            assert_near(seconds, 8.0 / G, 1.0 / rate as f32);
        }
    }
}

#[test]
fn a_shift_of_the_origin_leaves_it_on_its_platform() {
    for (by_transform, speed) in [(true, 2.0), (false, 2.0), (true, 0.0), (false, 0.0)] {
        let mut sim = Sim::with_kit().at_rate(60.0);
        let platform = sim.platform(4.0, LinearVelocity(Vec3::X * speed));
        sim.change::<Transform>(platform).translation.x = 500.0;
        let character = sim.character(at(500.0, 0.0, 0.0));
        sim.run(1.0);
        let seat = |sim: &Sim| sim.position(character) - sim.position(platform);
        let before = seat(&sim);
        for entity in [platform, character] {
            match by_transform {
                true => sim.change::<Transform>(entity).translation.x -= 500.0,
                false => sim.change::<Position>(entity).x -= 500.0,
            }
        }
        assert_under(sim.peak(0.5, |sim| seat(sim).distance(before)), 0.005);
        assert_near(sim.position(platform).x, 1.5 * speed, 0.05);
    }
}

#[test]
fn it_goes_along_with_a_platform_that_is_teleported() {
    for seconds in [0.1, 1.5] {
        let mut sim = Sim::with_kit();
        let platform = sim.platform(4.0, ());
        let character = sim.character(at(1.0, 0.0, 0.0));
        sim.run(seconds);
        sim.change::<Position>(platform).0 += Vec3::new(30.0, 5.0, 0.0);
        assert_under(
            sim.peak(0.5, |sim| sim.position(character).distance(Vec3::new(31.0, 5.0, 0.0))),
            2e-3,
        );
    }
}

#[test]
fn it_rides_a_dynamic_wagon_that_speeds_up_and_adds_to_its_mass() {
    let mut sim = Sim::with_kit();
    let anchor = sim.anchor();
    let deck =
        (RigidBody::Dynamic, Collider::cuboid(4.0, 0.2, 4.0), Mass(120.0), at(0.0, -0.1, 0.0));
    let wagon = sim.spawn(deck);
    sim.spawn(Joint::prismatic(anchor, wagon).with_slider_axis(Vec3::X));
    let character = sim.character(at(0.0, 0.0, 0.0));
    sim.run(0.2);
    sim.edit(wagon).insert(ConstantForce(Vec3::X * 1000.0));
    sim.run(2.0);
    assert_within_percent(sim.velocity(wagon).x, 2.0 * 1000.0 / 200.0, 1.0);
    assert_near(sim.position(character).x, sim.position(wagon).x, 0.02);
}
