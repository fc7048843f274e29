//! Jumping, crouching and pushing, and what the game does to it.

use super::*;

#[test]
fn it_jumps_as_high_as_its_speed_says_or_to_the_ceiling() {
    let (mut sim, character) = on_a_floor();
    sim.change::<CharacterInput>(character).jump = Some(5.0);
    assert_within_percent(sim.peak(1.2, |sim| sim.position(character).y), 12.5 / G, 0.2);

    sim.block([4.0, 1.0, 4.0], at(0.0, 2.7, 0.0));
    sim.change::<CharacterInput>(character).jump = Some(5.0);
    // It rises for 0.09 s and falls for 0.28 s. Had it kept its speed, it would hang there.
    assert_near(sim.peak(0.42, |sim| sim.position(character).y), 0.39, 5e-3);
    assert!(sim.ground(character).is_some());
}

#[test]
fn it_crouches_under_a_beam_and_stands_up_only_beyond_it() {
    let (mut sim, character) = on_a_floor();
    sim.block([2.0, 1.0, 4.0], at(2.0, 1.7, 0.0));
    sim.head(character, Vec3::X * 2.0);
    sim.run(1.0);
    assert_near(sim.position(character).x, 1.0 - REACH, 2e-3);
    sim.change::<CharacterController>(character).height = 1.0;
    sim.run(0.5);
    sim.change::<CharacterController>(character).height = 1.8;
    sim.run(0.25);
    assert_near(sim.get::<CharacterState>(character).height(), 1.19, 2e-3);
    sim.run(1.0);
    assert_eq!(sim.get::<CharacterState>(character).height(), 1.8);
    assert_near(sim.get::<ColliderAabb>(character).max.y, 1.8, 2e-3);
    assert_near(sim.position(character).x, 1.0 - REACH + 3.5, 0.05);
}

#[test]
fn it_pushes_what_its_strength_can_slide() {
    // With μ = 0.5, 400 N slide 81 kg.
    for (mass, moves) in [(0.2, true), (10.0, true), (60.0, true), (100.0, false), (2000.0, false)]
    {
        let (mut sim, character) = on_a_floor();
        let crate_ = (RigidBody::Dynamic, Collider::cuboid(1.5, 0.8, 1.5), Mass(mass));
        let crate_ = sim.spawn((crate_, at(1.5, 0.4, 0.0)));
        sim.head(character, Vec3::X * 1.5);
        let fastest = sim.peak(3.0, |sim| sim.velocity(crate_).length());
        let moved = sim.position(crate_).x - 1.5;
        assert!(if moves { moved > 2.5 } else { moved < 0.005 }, "{mass} kg moved {moved}");
        assert_under(fastest, 1.6);
        assert_under(sim.position(character).x + 0.29, sim.position(crate_).x - 0.75);
    }
}

#[test]
fn it_walks_through_sensors_and_other_layers_and_fires_the_sensors() {
    let (mut sim, character) = on_a_floor();
    let gate = Collider::cuboid(0.5, 3.0, 3.0);
    let sensor = sim.spawn((gate.clone(), Sensor, CollisionEventsEnabled, at(2.0, 1.6, 0.0)));
    sim.spawn((gate, CollisionLayers::from_bits(1, 2), at(4.0, 1.6, 0.0)));
    sim.head(character, Vec3::X * 3.0);
    sim.run(2.0);
    assert_near(sim.position(character).x, 6.0, 0.1);
    let ([start], [_]) = (sim.log::<CollisionStart>(), sim.log::<CollisionEnd>()) else {
        panic!("{:?}", sim.log::<CollisionStart>())
    };
    let pair = [start.collider1, start.collider2];
    assert!(pair.contains(&sensor) && pair.contains(&character));
}

#[test]
fn it_frees_itself_from_a_wall() {
    // The nearest way out of the wide one is through the floor.
    for (build, size) in [
        (Build::Solid, [1.0, 3.0, 9.0]),
        (Build::Solid, [6.0, 3.0, 6.0]),
        (Build::Mesh, [0.3, 3.0, 9.0]),
    ] {
        let mut sim = Sim::with_kit();
        sim.floor();
        sim.wall(build, size, at(0.0, 1.5, 0.0));
        let character = sim.character(at(0.05, 0.0, 0.0));
        sim.run(0.5);
        let end = sim.position(character);
        let is_beside = end.x.abs() > size[0] / 2.0 + 0.3 && end.y.abs() < 2e-3;
        assert!(is_beside || (end.y - 3.0).abs() < 2e-3, "{size:?}: {end}");
        assert_eq!(sim.velocity(character), Vec3::ZERO);
    }
}

#[test]
fn the_game_may_turn_it_as_it_walks_and_two_block_each_other() {
    let (mut sim, character) = on_a_floor();
    let other = sim.character(at(4.0, 0.0, 0.0));
    sim.head(character, Vec3::X * 2.0);
    sim.play(3.0, |sim, time| {
        sim.change::<Transform>(character).rotation = Quat::from_rotation_y(time * FRAC_PI_2);
    });
    assert_near(sim.position(character).x, 4.0 - 2.0 * REACH, 5e-3);
    assert_near(sim.position(other).x, 4.0, 5e-3);
    assert_under(
        sim.rotation(character).angle_between(Quat::from_rotation_y(3.0 * FRAC_PI_2)),
        0.01,
    );
}

#[test]
fn bad_parameters_are_reported_once_and_hold_it_until_mended() {
    let (mut sim, character) = on_a_floor();
    sim.head(character, Vec3::X);
    sim.change::<CharacterController>(character).radius = -0.3;
    sim.run(0.5);
    sim.assert_refused(0, character, "radius is -0.3");
    sim.change::<CharacterController>(character).radius = 0.3;
    sim.head(character, Vec3::NAN);
    sim.run(0.5);
    sim.assert_refused(1, character, "velocity");
    assert_eq!(sim.position(character).x, 0.0);
    sim.head(character, Vec3::X);
    sim.run(1.0);
    assert_near(sim.position(character).x, 1.0, 0.05);
}

#[test]
fn it_falls_when_its_ground_is_despawned() {
    let mut sim = Sim::with_kit();
    let platform = sim.platform(3.0, LinearVelocity(Vec3::X));
    let character = sim.character(at(0.0, 0.0, 0.0));
    sim.run(0.5);
    sim.edit(platform).despawn();
    sim.run(1.0);
    assert_within_percent(-sim.position(character).y, G / 2.0, 4.0);
    assert_eq!(sim.errors(), []);
}

#[test]
fn a_launch_throws_it_along_a_parabola() {
    let (mut sim, character) = on_a_floor();
    sim.change::<CharacterState>(character).launch(Vec3::new(3.0, 6.0, 0.0));
    sim.run(1.0);
    assert_under(sim.position(character).distance(Vec3::new(3.0, 6.0 - G / 2.0, 0.0)), 2e-3);
}
