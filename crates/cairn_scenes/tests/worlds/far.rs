//! Physics is the same everywhere, and knows nothing of the origin.

use cairn_physics::glam::{DVec3, Quat, Vec3};
use cairn_physics::{
    BodyKind, Coordinate, JointDesc, Material, Pose, Probe, Rule, Shape, WorldPoint,
};
use fastrand::Rng;

use crate::figures::*;
use crate::rig::*;

/// A corner at which eight of the broad phase's sectors meet, and places up to the engine's limit.
const PLACES: [DVec3; 4] = [
    DVec3::new(4096.0, -4096.0, 4096.0),
    DVec3::new(1e4, 0.0, 0.0),
    DVec3::new(-6e6, 5e6, 7e6),
    DVec3::new(9e8, -9e8, 3e8),
];

fn go_to(rig: &mut Rig, place: DVec3) {
    rig.world.set_origin(WorldPoint(place)).unwrap();
}

#[test]
fn a_slow_body_moves_as_far_anywhere() {
    for place in PLACES {
        let mut rig = Rig::weightless();
        go_to(&mut rig, place);
        let mut part = Part::cube(1.0, 1.0).moving(Vec3::X * 1e-3);
        part.desc.linear_sleep_threshold = 0.0;
        let body = rig.add(part);
        rig.run(10.0);
        assert_near("distance", rig.position(body).x, 0.01, 5e-5);
    }
}

#[test]
fn a_far_stack_of_small_cubes_stands_and_has_no_more_pairs() {
    let stack = |place| {
        let mut rig = Rig::on_earth();
        go_to(&mut rig, place);
        rig.add(Part::cuboid(2.0, 0.2, 2.0, 1.0).at(Vec3::Y * -0.1).of_kind(BodyKind::Static));
        let cubes: Vec<_> = (0..180)
            .map(|i| {
                Vec3::new(
                    (i % 6) as f32 * 2.0 - 5.0,
                    (i / 36) as f32 + 0.5,
                    (i / 6 % 6) as f32 * 2.0 - 5.0,
                ) * 0.02
            })
            .map(|at| (rig.add(Part::cube(0.02, 0.01).at(at)), at))
            .collect();
        rig.run(2.0);
        let moved = greatest(cubes.iter().map(|&(cube, at)| rig.position(cube).distance(at)));
        assert_at_most("moved", moved, 1e-4);
        assert!(cubes.iter().all(|&(cube, _)| rig.body(cube).is_asleep()));
        rig.world.stats().potential_contacts as f32
    };
    let at_home = stack(DVec3::ZERO);
    PLACES.into_iter().for_each(|place| assert_at_most("pairs", stack(place), 1.1 * at_home));
}

#[test]
fn a_half_space_is_as_good_far_from_its_own_origin() {
    for (angle, distance) in [(0.0f32, 1e7), (0.4, 1e4), (0.4, 1e7)] {
        let (mut rig, turn) = (Rig::on_earth(), Quat::from_rotation_z(angle));
        let (normal, material) = (turn * Vec3::Y, Material::new(0.2, 0.0));
        let plane = Part::new(Shape::half_space(Vec3::Y).unwrap(), 1.0).turned(turn);
        rig.add(plane.made_of(material.clone()).of_kind(BodyKind::Static));
        go_to(&mut rig, (turn * Vec3::new(0.6, 0.0, 0.8)).as_dvec3() * distance);
        let down = Probe::ray(normal * 10.0, -normal);
        let ground = {
            rig.world.apply_edits();
            rig.world.probe(&down, |_| true).unwrap().1.point
        };
        let start = ground + normal * 0.05;
        let cube = rig.add(Part::cube(0.1, 1.0).at(start).turned(turn).made_of(material));
        rig.run(1.0);
        let acceleration = (G * (angle.sin() - 0.2 * angle.cos())).max(0.0);
        assert_near("speed", rig.velocity(cube).length(), acceleration, 0.01);
        assert_near("height", (rig.position(cube) - ground).dot(normal), 0.05, 1e-4);
        assert_at_most("tilt", degrees(rig.axis(cube, Vec3::Y), normal), 0.05);
    }
}

/// Pairs of balls meet head on, some across the boundary of a sector, and rays find each ball.
#[test]
fn things_meet_wherever_they_are_scattered() {
    let (mut rig, rng) = (Rig::weightless(), &mut Rng::with_seed(1));
    let vector = |rng: &mut Rng| DVec3::new(rng.f64(), rng.f64(), rng.f64()) * 2.0 - 1.0;
    let mut pairs = Vec::new();
    for index in 0..200 {
        let place = vector(rng) * 10f64.powf(4.0 + 4.0 * rng.f64());
        let place = if index % 2 == 0 {
            place.with_x((place.x / 8192.0).round() * 8192.0 + 4096.0)
        } else {
            place
        };
        go_to(&mut rig, place);
        let way = vector(rng).as_vec3().normalize();
        let balls = [(-1.0, 3.0), (0.3, 0.0)]
            .map(|(at, speed)| rig.add(Part::ball(0.05, 1.0).at(way * at).moving(way * speed)));
        pairs.push((place, way, balls));
    }
    rig.run(1.0);
    for (place, way, balls) in pairs {
        go_to(&mut rig, place);
        for ball in balls {
            assert_at_most("speed error", rig.velocity(ball).distance(way * 1.5), 0.02);
            let across = way.any_orthonormal_vector();
            let ray = Probe::ray(rig.position(ball) + across * 5.0, -across);
            let (collider, hit) = rig.world.probe(&ray, |_| true).unwrap();
            assert_eq!(collider.body().id(), ball);
            assert_near("range", hit.distance, 4.95, 1e-3);
            let (_, nearest) =
                rig.world.probe(&Probe::point(rig.position(ball) + across), |_| true).unwrap();
            assert_near("distance", nearest.distance, 0.95, 1e-3);
        }
    }
}

#[test]
fn a_far_pulley_keeps_its_wheels_when_the_origin_moves() {
    let atwood = |wanders: bool| {
        let mut rig = Rig::on_earth();
        go_to(&mut rig, PLACES[2]);
        let bodies = [(-1.0, 1.0), (1.0, 3.0)]
            .map(|(x, mass)| rig.add(Part::ball(0.1, mass).at(Vec3::X * x)));
        let wheels = [-1.0, 1.0].map(|x| Vec3::new(x, 5.0, 0.0));
        let rope = JointDesc::free([Pose::IDENTITY; 2]);
        rig.link(
            bodies,
            rope.with(
                Coordinate::Pulley { wheels, ratio: 1.0 },
                Rule::Limit { min: 0.0, max: 10.0 },
            ),
        );
        for step in 0..60 {
            if wanders {
                go_to(&mut rig, PLACES[step % 4]);
            }
            rig.step();
        }
        assert_near("speed", rig.velocity(bodies[0]).y, G * (3.0 - 1.0) / (3.0 + 1.0), 0.01);
        rig.world.state_hash()
    };
    assert_eq!(atwood(true), atwood(false));
}
