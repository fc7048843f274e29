//! Fast bodies neither tunnel nor are deflected by what they miss.

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

fn bullets() -> [Collider; 3] {
    [Collider::sphere(0.01), Collider::cuboid(0.02, 0.02, 0.02), Collider::capsule(0.005, 0.02)]
}

#[test]
fn a_bullet_stays_on_the_near_side_of_a_wall_and_of_a_plate() {
    let wall = || Collider::cuboid(0.02, 2.0, 2.0);
    let sheet = Collider::from(Plane3d::new(Vec3::X, Vec2::ONE));
    let targets =
        [(RigidBody::Static, wall()), (RigidBody::Dynamic, wall()), (RigidBody::Static, sheet)];
    for (index, (kind, target)) in targets.into_iter().enumerate() {
        for bullet in bullets() {
            let mut sim = Sim::new();
            sim.insert_resource(Time::<Fixed>::from_hz(60.0));
            let shots: Vec<_> = (0..20)
                .map(|offset| {
                    let z = 5.0 * offset as f32;
                    let start = at(-10.0 - 0.25 * offset as f32, 0.1, z + 0.2);
                    let shot = sim.spawn((
                        RigidBody::Dynamic,
                        bullet.clone(),
                        start,
                        LinearVelocity(Vec3::X * 300.0),
                    ));
                    (shot, sim.spawn((kind, target.clone(), Mass(10.0), at(0.0, 0.0, z))))
                })
                .collect();
            sim.watch(0.25, |sim| {
                for &(shot, target) in &shots {
                    assert!(
                        sim.position(shot).x < sim.position(target).x,
                        "{bullet:?} passed target {index}"
                    );
                }
            });
        }
    }
}

#[test]
fn a_bullet_that_comes_in_at_a_slant_hits_a_small_target() {
    for bullet in bullets() {
        let mut sim = Sim::new().weightless();
        sim.spawn(Collider::cuboid(0.02, 0.2, 0.2));
        let direction = Vec3::new(1.0, 0.6, 0.3).normalize();
        let start = Transform::from_translation(direction * -3.0);
        let shot =
            sim.spawn((RigidBody::Dynamic, bullet, start, LinearVelocity(direction * 300.0)));
        sim.steps(1);
        assert_under(sim.velocity(shot).x, 150.0);
    }
}

#[test]
fn a_near_miss_is_not_deflected() {
    let passers = [Collider::sphere(0.015), Collider::cuboid(0.03, 0.03, 0.03)];
    for (index, obstacle) in
        [Collider::cuboid(0.05, 0.05, 0.05), box_mesh(0.05, 0.05, 0.05), Collider::sphere(0.025)]
            .into_iter()
            .enumerate()
    {
        for (passer, speed) in
            passers.iter().flat_map(|passer| [(passer, 5.0), (passer, 0.3), (passer, 200.0)])
        {
            let mut sim = Sim::new().weightless().sleepless();
            let velocity = Vec3::X * speed;
            let bodies: Vec<_> = (0..20)
                .map(|phase| {
                    let z = phase as f32;
                    sim.spawn((obstacle.clone(), at(0.0, 0.0, z)));
                    let start = at(-0.1 - speed / 64.0 * z / 20.0, 0.025 + 0.003 + 0.015, z);
                    sim.spawn((
                        RigidBody::Dynamic,
                        passer.clone(),
                        start,
                        LinearVelocity(velocity),
                        CollisionEventsEnabled,
                    ))
                })
                .collect();
            sim.run(1.0);
            let change = bodies
                .iter()
                .map(|&body| sim.velocity(body).distance(velocity))
                .fold(0.0, f32::max);
            assert!(
                change < 1e-3 && sim.events() == (0, 0),
                "{passer:?} at {speed} past obstacle {index}: {change}"
            );
        }
    }
}

#[test]
fn a_spinning_box_clears_a_wall_that_its_corners_miss() {
    let mut sim = Sim::new().weightless();
    sim.floor();
    let cube = sim.cube(1.0, (at(0.0, 0.5f32.sqrt() + 0.01, 0.0), AngularVelocity(Vec3::Z * 20.0)));
    sim.run(2.0);
    assert_under(sim.velocity(cube).length(), 1e-3);
}

#[test]
fn two_fast_balls_meet_head_on() {
    let mut sim = Sim::new().weightless();
    let [left, right] = [-1.0, 1.0].map(|side| {
        sim.ball(0.05, (at(5.0 * side, 0.0, 0.0), LinearVelocity(Vec3::X * -100.0 * side)))
    });
    sim.watch(1.0, |sim| assert!(sim.position(left).x < sim.position(right).x));
    assert_under(sim.velocity(left).length().max(sim.velocity(right).length()), 0.01);
}

#[test]
fn a_ball_that_is_struck_within_a_step_does_not_leave_through_a_wall() {
    for offset in 0..10 {
        let mut sim = Sim::new().weightless();
        sim.spawn((Collider::cuboid(0.02, 9.0, 9.0), at(0.5, 0.0, 0.0)));
        let struck = sim.ball(0.05, ());
        sim.ball(0.05, (at(-1.0 - 0.3 * offset as f32, 0.0, 0.0), LinearVelocity(Vec3::X * 300.0)));
        assert_under(sim.peak(0.5, |sim| sim.position(struck).x), 0.49);
    }
}

#[test]
fn elastic_bullets_never_leave_a_closed_room() {
    let (mut sim, mut rng) = (Sim::new(), fastrand::Rng::with_seed(3));
    sim.insert_resource(DefaultRestitution(Restitution::new(1.0)));
    sim.spawn(box_mesh(2.0, 2.0, 2.0));
    let shots: Vec<_> = bullets()
        .into_iter()
        .cycle()
        .take(30)
        .map(|bullet| {
            let start = Transform::from_translation(random_vector(&mut rng) * 0.8);
            sim.spawn((
                RigidBody::Dynamic,
                bullet,
                start,
                LinearVelocity(random_vector(&mut rng) * 200.0),
            ))
        })
        .collect();
    let farthest = |sim: &Sim| {
        shots.iter().map(|&shot| sim.position(shot).abs().max_element()).fold(0.0, f32::max)
    };
    assert_under(sim.peak(3.0, farthest), 1.0);
}

#[test]
fn a_fast_kinematic_paddle_hits_a_ball() {
    let mut sim = Sim::new().weightless();
    let paddle = sim.spawn((
        RigidBody::Kinematic,
        Collider::cuboid(0.02, 1.0, 1.0),
        at(-3.3, 0.0, 0.0),
        LinearVelocity(Vec3::X * 100.0),
    ));
    let ball = sim.ball(0.02, ());
    sim.watch(0.5, |sim| assert!(sim.position(ball).x > sim.position(paddle).x));
    assert_within_percent(sim.velocity(ball).x, 100.0, 1.0);
}
