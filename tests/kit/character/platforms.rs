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

#[test]
fn it_climbs_jumps_and_pushes_in_a_moving_carriage_as_in_a_standing_one() {
    let track = |kind, velocity: Vec3| {
        let (mut sim, motion) = (Sim::with_kit(), LinearVelocity(velocity));
        let deck = (Collider::cuboid(30.0, 0.2, 6.0), at(0.0, -0.1, 0.0));
        let step = (Collider::cuboid(1.5, 0.25, 6.0), at(2.0, 0.125, 0.0));
        let carriage = sim.spawn((
            kind,
            Mass(2e4),
            NoAutoMass,
            LockedAxes::ALL_LOCKED,
            motion,
            children![deck, step],
        ));
        let crate_ = sim.cube(0.8, (Mass(30.0), motion, at(7.0, 0.4, 0.0)));
        let character = sim.spawn((CharacterController::default(), motion));
        sim.run(0.25);
        sim.head(character, Vec3::X * 3.0);
        let mut track = Vec::new();
        sim.play(4.0, |sim, time| {
            if time == 0.75 {
                sim.jump(character, 3.0);
            }
            track.extend([character, crate_].map(|it| sim.position(it) - sim.position(carriage)));
        });
        track
    };
    let standing = track(RigidBody::Static, Vec3::ZERO);
    assert!(standing.last().unwrap().x > 9.0);
    for kind in [RigidBody::Kinematic, RigidBody::Dynamic] {
        for velocity in [Vec3::X * 30.0, Vec3::new(-12.0, 4.0, 9.0)] {
            let errors =
                track(kind, velocity).into_iter().zip(&standing).map(|(a, &b)| a.distance(b));
            let error = errors.fold(0.0, f32::max);
            assert!(error < 0.05, "{kind:?} at {velocity}: {error}");
        }
    }
}

#[test]
fn it_crosses_a_rope_bridge_of_light_planks_and_comes_to_rest_on_it() {
    for (rate, mass) in [(30.0, 10.0), (60.0, 2.0), (144.0, 5.0)] {
        let mut sim = Sim::with_kit().at_rate(rate);
        let corner = |index: u8| {
            let along = f32::from(index) / 12.0;
            Vec3::new(6.0 * along, -1.6 * along * (1.0 - along), 0.0)
        };
        let banks = [-5.02, 11.02].map(|x| sim.block([10.0, 0.06, 2.0], at(x, 0.0, 0.0)));
        let mut chain = vec![banks[0]];
        for index in 0..12 {
            let (from, to) = (corner(index), corner(index + 1));
            let place = Transform::from_translation(from.midpoint(to))
                .with_rotation(Quat::from_rotation_z((to - from).xy().to_angle()));
            chain.push(sim.spawn((
                RigidBody::Dynamic,
                Collider::cuboid(0.45, 0.06, 1.5),
                Mass(mass),
                place,
            )));
        }
        chain.push(banks[1]);
        for (pair, index) in chain.windows(2).zip(0..) {
            let [first, second] = [pair[0], pair[1]].map(|body| {
                sim.get::<Transform>(body)
                    .to_isometry()
                    .inverse_transform_point(corner(index))
                    .into()
            });
            let hinge = Joint::revolute(pair[0], pair[1]).with_hinge_axis(Vec3::Z);
            sim.spawn((
                hinge.with_local_anchor1(first).with_local_anchor2(second),
                JointCollisionDisabled,
            ));
        }
        let character = sim.character(at(-1.0, 0.03, 0.0));
        sim.head(character, Vec3::X * 2.0);
        assert_under(sim.peak(2.0, |sim| sim.velocity(character).length()), 4.0);
        sim.head(character, Vec3::ZERO);
        sim.run(3.0);
        let rest = sim.position(character);
        assert_near(rest.x, 3.0, 0.3);
        assert_under(sim.peak(1.0, |sim| sim.position(character).distance(rest)), 0.02);
        sim.head(character, Vec3::X * 4.0);
        sim.run(1.5);
        assert_near(sim.position(character).x, rest.x + 6.0, 0.6);
        assert_near(sim.position(character).y, 0.03, 2e-3);
    }
}

#[test]
fn a_lift_that_presses_it_against_a_beam_does_not_fling_it() {
    let mut sim = Sim::with_kit();
    sim.platform(8.0, LinearVelocity(Vec3::Y * 0.5));
    sim.block([1.0, 0.5, 8.0], at(0.0, 2.25, 0.0));
    let character = sim.character(at(0.1, 0.0, 0.0));
    assert_under(sim.peak(3.0, |sim| sim.velocity(character).length()), 4.0);
    assert_near(sim.position(character).y, 1.5, 0.01);
    assert_near(sim.position(character).x.abs(), 0.9, 0.2);
}

#[test]
fn a_shift_of_the_origin_leaves_it_on_an_animated_platform() {
    for shift in [500.0, 5.0] {
        let mut sim = Sim::with_kit();
        let platform = sim.platform(4.0, ());
        let character = sim.character(at(0.0, 0.0, 0.0));
        sim.steps(2);
        sim.play(1.0, |sim, time| {
            assert_near(sim.position(character).x, sim.position(platform).x, 0.05);
            sim.change::<Transform>(platform).translation.x += 2.0 / 64.0;
            if time == 0.5 {
                for entity in [platform, character] {
                    sim.change::<Transform>(entity).translation.x -= shift;
                }
            }
        });
    }
}

#[test]
fn after_a_launch_it_still_steers_relative_to_its_platform() {
    let mut sim = Sim::with_kit();
    sim.platform(40.0, LinearVelocity(Vec3::X * 10.0));
    let character = sim.character(at(0.0, 0.0, 0.0));
    sim.run(0.5);
    sim.change::<CharacterState>(character).launch(Vec3::new(10.0, 5.0, 0.0));
    sim.head(character, Vec3::NEG_X * 2.0);
    sim.run(0.8);
    assert_near(sim.velocity(character).x, 8.0, 1e-3);
}
