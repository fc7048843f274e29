//! Exact positions, and the floating origin.

use bevy::ecs::entity_disabling::Disabled;
use bevy::math::DVec3;
use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

const FAR: DVec3 = DVec3::new(6_000_000.3, -5_000_000.7, 7_000_000.1);

fn move_origin(sim: &mut Sim, to: DVec3) {
    MoveOrigin(to).apply(sim.world_mut());
}

#[test]
fn a_slow_body_far_from_the_origin_moves() {
    let mut sim = Sim::new().weightless();
    let moving = (at(10_000.0, 0.0, 0.0), LinearVelocity(Vec3::X * 0.001), SleepingDisabled);
    let body = sim.cube(1.0, moving);
    sim.run(20.0);
    assert_near(sim.position(body).x - 10_000.0, 0.02, 1e-3);
    assert_near(sim.get::<Transform>(body).translation.x - 10_000.0, 0.02, 1e-3);
}

/// A level of every kind of entity that has a place: a sleeping stack on scenery under a plain
/// parent, a pulley, a sensor, a kinematic body, and bodies within bodies.
fn busy_level(sim: &mut Sim) -> Entity {
    let level =
        sim.spawn(Transform::from_xyz(0.1, 0.0, 0.2).with_rotation(Quat::from_rotation_y(0.3)));
    sim.spawn((Collider::cuboid(40.0, 1.0, 40.0), at(0.0, -0.5, 0.0), ChildOf(level)));
    sim.spawn((Collider::cuboid(1.0, 1.0, 1.0), at(7.3, 0.5, 0.1)));
    let sleeper = sim.cube(1.0, (at(0.0, 0.5, 0.0), ChildOf(level), CollisionEventsEnabled));
    sim.cube(0.5, (at(0.1, 1.25, 0.2), TransformInterpolation));
    sim.cube(0.5, at(7.3, 1.25, 0.1));
    let weights =
        [(4.1, 1.0), (5.1, 1.01)].map(|(x, mass)| sim.ball(0.1, (at(x, 3.0, 0.0), Mass(mass))));
    sim.spawn(Joint::pulley(weights[0], weights[1], [4.1, 5.1].map(|x| vec3(x, 9.3, 0.0)), 1.0));
    let spinner = (RigidBody::Kinematic, AngularVelocity(Vec3::Y), at(-5.3, 0.1, 0.0));
    let table = sim.spawn((spinner, Collider::cylinder(2.0, 0.2)));
    sim.cube(0.3, (at(1.0, 0.25, 0.0), ChildOf(table)));
    sim.spawn((
        Collider::sphere(0.4),
        Sensor,
        CollisionEventsEnabled,
        at(1.0, 0.25, 0.0),
        ChildOf(table),
    ));
    let ball = sim.ball(0.3, (at(0.0, 5.0, 5.0), Restitution::new(1.0), TransformExtrapolation));
    sim.spawn((RigidBody::Static, Collider::sphere(0.1), at(0.0, 1.0, 0.0), ChildOf(ball)));
    sleeper
}

#[test]
fn moving_the_origin_changes_no_bit_wakes_nothing_and_sends_no_event() {
    let [still, wandering] = [false, true].map(|wanders| {
        let (mut sim, rng) = (Sim::new(), &mut fastrand::Rng::with_seed(3));
        let sleeper = busy_level(&mut sim);
        sim.frames_at(90.0);
        let mut hashes = Vec::new();
        for frame in 0..300 {
            if wanders && frame % 3 == 2 {
                move_origin(&mut sim, random_vector(rng).as_dvec3() * 10f64.powi(rng.i32(0..8)));
            }
            sim.update();
            hashes.push(sim.world().physics_hash());
        }
        move_origin(&mut sim, DVec3::ZERO);
        assert!(sim.is_asleep(sleeper) && sim.errors().is_empty());
        (hashes, sim.events(), *sim.get::<Transform>(sleeper), *sim.get::<ColliderAabb>(sleeper))
    });
    assert_eq!(still.0.iter().zip(&wandering.0).position(|(a, b)| a != b), None);
    assert_eq!(still, wandering);
}

#[test]
fn roots_come_back_exactly_from_a_journey_of_the_origin() {
    let mut sim = Sim::new();
    let place = at(0.123, 4.567, -8.9);
    let roots =
        [sim.spawn(place), sim.spawn((place, Disabled)), sim.cube(1.0, (place, RigidBodyDisabled))];
    let (sky, child) = (sim.spawn((place, IgnoreOrigin)), sim.spawn((place, ChildOf(roots[0]))));
    let pulley =
        Joint::pulley(roots[2], sim.cube(1.0, ()), [place.translation, Vec3::Y * 1.1], 1.0);
    let pulley = sim.spawn(pulley);
    sim.edit(roots[2]).remove::<RigidBodyDisabled>().insert(RigidBody::Static);
    sim.update();
    let joint = sim.get::<Joint>(pulley).clone();

    move_origin(&mut sim, FAR);
    sim.steps(3);
    for root in roots {
        let expected = (place.translation.as_dvec3() - FAR).as_vec3();
        assert_eq!(sim.get::<Transform>(root).translation, expected);
    }
    assert_eq!([sky, child].map(|it| *sim.get::<Transform>(it)), [place; 2]);
    move_origin(&mut sim, DVec3::ZERO);
    assert_eq!(roots.map(|it| *sim.get::<Transform>(it)), [place; 3]);
    assert_eq!(*sim.get::<Joint>(pulley), joint);
}

#[test]
fn a_level_can_be_spawned_and_run_far_from_the_origin() {
    let mut sim = Sim::new();
    let level = sim.spawn(ExactPosition(FAR));
    sim.spawn((Collider::cuboid(1.0, 0.1, 1.0), at(0.0, -0.05, 0.0), ChildOf(level)));
    let child = sim.cube(0.1, (at(0.2, 0.3, 0.0), ChildOf(level)));
    let root = sim.cube(0.1, ExactPosition(FAR + DVec3::new(0.21, 0.6, 0.01)));
    sim.run(2.0);
    assert_under(sim.get::<Transform>(child).translation.distance(vec3(0.2, 0.05, 0.0)), 2e-3);
    let height = (sim.get::<ExactPosition>(root).0 - FAR).as_vec3();
    assert_under(height.distance(vec3(0.21, 0.15, 0.01)), 2e-3);

    move_origin(&mut sim, FAR);
    assert_eq!(sim.position(root), height);
    assert_near(sim.top(0.21).unwrap(), 0.2, 1e-3);

    // A move that no rounded position shows still counts.
    move_origin(&mut sim, DVec3::ZERO);
    sim.edit(level).insert(ExactPosition(FAR - DVec3::X * 0.01));
    sim.update();
    move_origin(&mut sim, FAR);
    assert_near(sim.get::<Position>(child).x, 0.19, 2e-3);
}

#[test]
fn an_edit_of_a_far_body_keeps_the_digits_that_it_leaves_alone() {
    let mut sim = Sim::new().weightless();
    let start = FAR.with_y(0.25);
    let body = sim.cube(1.0, ExactPosition(start));
    sim.update();
    let mut entity = sim.edit(body);
    let mut transform = entity.get_mut::<Transform>().unwrap();
    transform.rotate_y(1.0);
    transform.translation.y = 2.0;
    sim.update();
    assert_eq!(sim.get::<ExactPosition>(body).0, start.with_y(2.0));

    sim.edit(body).insert(ExactPosition(start + DVec3::X * 1e-4));
    sim.steps(2);
    assert_eq!(sim.get::<ExactPosition>(body).0, start + DVec3::X * 1e-4);
}

#[test]
fn spawns_and_edits_of_the_same_frame_survive_a_move_of_the_origin() {
    let mut sim = Sim::new().weightless();
    let [by_transform, by_position] = [0.0, 3.0].map(|y| sim.cube(1.0, at(0.0, y, 0.0)));
    sim.update();
    sim.edit(by_transform).insert(at(0.01, 0.0, 0.0));
    sim.edit(by_position).insert(Position::from_xyz(0.01, 3.0, 0.0));
    let new = sim.cube(1.0, at(0.01, 6.0, 0.0));
    move_origin(&mut sim, FAR);
    sim.steps(2);
    move_origin(&mut sim, DVec3::ZERO);
    for (body, y) in [(by_transform, 0.0), (by_position, 3.0), (new, 6.0)] {
        assert_eq!(sim.position(body), vec3(0.01, y, 0.0));
    }
}

#[test]
fn easing_goes_on_across_a_move_of_the_origin() {
    let mut sim = Sim::new().weightless();
    sim.insert_resource(Time::<Fixed>::from_hz(10.0));
    sim.frames_at(100.0);
    let moving = LinearVelocity(Vec3::X);
    let balls = [
        sim.ball(0.5, (TransformInterpolation, moving)),
        sim.ball(0.5, (TransformExtrapolation, moving, at(0.0, 3.0, 0.0))),
    ];
    sim.steps(30);
    let shown = |sim: &Sim, origin: f64| {
        balls.map(|it| sim.get::<Transform>(it).translation.x + origin as f32)
    };
    let (mut origin, mut before) = (0.0, shown(&sim, 0.0));
    for frame in 0..60 {
        if frame % 7 == 0 {
            origin += 31.7;
            move_origin(&mut sim, DVec3::X * origin);
        }
        sim.update();
        let now = shown(&sim, origin);
        (0..2).for_each(|ball| assert_near(now[ball] - before[ball], 0.01, 2e-4));
        before = now;
    }
}

#[test]
fn a_snapshot_takes_the_origin_back_and_opens_in_another_run() {
    let mut sim = Sim::new();
    move_origin(&mut sim, FAR);
    busy_level(&mut sim);
    let camera = sim.spawn(at(1.1, 2.2, 3.3));
    sim.run(0.3);
    move_origin(&mut sim, FAR * 0.5);
    let (snapshot, bytes, shown) =
        (sim.world_mut().snapshot_physics(), sim.save(), *sim.get::<Transform>(camera));
    sim.run(1.0);
    let hash = sim.world().physics_hash();

    move_origin(&mut sim, -FAR);
    sim.run(0.1);
    sim.world_mut().restore_physics(&snapshot);
    assert_eq!(*sim.get::<Transform>(camera), shown);
    let mut other = Sim::new();
    other.load(&bytes).unwrap();
    for sim in [&mut sim, &mut other] {
        sim.run(1.0);
        assert_eq!(sim.world().physics_hash(), hash);
    }
}

#[test]
fn a_bad_origin_or_exact_position_is_one_error() {
    let mut sim = Sim::new().weightless();
    let (good, bad) =
        (sim.cube(1.0, at(1.0, 0.0, 0.0)), sim.cube(1.0, ExactPosition(DVec3::X * 1e12)));
    sim.steps(2);
    move_origin(&mut sim, DVec3::NAN);
    sim.steps(3);
    let [first, second] = sim.errors() else { panic!("{:?}", sim.errors()) };
    assert!(first.entity == Some(bad) && first.to_string().contains("position"));
    assert!(second.to_string().contains("MoveOrigin"));
    assert_eq!(sim.position(good), Vec3::X);
}
