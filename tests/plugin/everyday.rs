//! Sliding, rolling, bouncing and swinging, against closed forms.

use std::f32::consts::TAU;

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_scenes::{Scene, everyday, hard};

use crate::sim::*;

#[test]
fn a_sliding_cube_stays_down_goes_straight_and_stops_where_coulomb_says() {
    for heading in [0.0, 22.5, 45.0] {
        let mut sim = Sim::of(&everyday::slide(heading));
        let (cube, direction) = (sim.last(), sim.velocity(sim.last()).normalize());
        assert_under(sim.peak(3.0, |sim| sim.position(cube).y - 0.5), 1e-3);
        assert_under(sim.position(cube).cross(direction).y.abs(), 1e-3);
        assert_within_percent(sim.position(cube).dot(direction), 100.0 / (2.0 * 0.5 * G), 1.0);
    }
}

#[test]
fn a_cube_holds_one_degree_under_the_angle_of_friction_and_slides_one_degree_over() {
    let travel = |excess, seconds| {
        let mut sim = Sim::of(&everyday::incline(excess));
        let start = sim.position(sim.last());
        sim.run(seconds);
        sim.position(sim.last()).distance(start)
    };
    assert_under(travel(-1.0, 10.0), 1e-3);
    let slope = 0.5f32.atan() + 1f32.to_radians();
    assert_within_percent(
        travel(1.0, 5.0),
        0.5 * G * (slope.sin() - 0.5 * slope.cos()) * 25.0,
        3.0,
    );
}

#[test]
fn a_bowling_ball_rolls_on_at_five_sevenths_of_its_speed() {
    let mut sim = Sim::of(&everyday::bowling());
    sim.run(3.0);
    assert_within_percent(sim.velocity(sim.last()).length(), 8.0 * 5.0 / 7.0, 0.5);
}

/// The room under the ball at the top of each bounce.
fn apexes(radius: f32, clearance: f32, restitution: f32, rate: f64, count: usize) -> Vec<f32> {
    let mut sim = Sim::of(&Scene { rate, ..everyday::bounce(radius, clearance, restitution) });
    let (ball, mut rising, mut apexes) = (sim.last(), false, Vec::new());
    sim.watch(1.3 * count as f32 + 1.0, |sim| {
        if std::mem::replace(&mut rising, sim.velocity(ball).y > 0.0) && !rising {
            apexes.push(sim.position(ball).y - radius);
        }
    });
    assert!(apexes.len() >= count);
    apexes
}

#[test]
fn a_perfectly_elastic_ball_neither_climbs_nor_fades() {
    for rate in [60.0, 64.0] {
        assert!(apexes(0.25, 2.0, 1.0, rate, 50).iter().all(|apex| (1.90..=2.02).contains(apex)));
    }
}

#[test]
fn a_bounce_does_not_depend_on_where_in_the_step_it_falls() {
    for clearance in (0..20).map(|i| 2.0 + 0.005 * i as f32) {
        assert_near(apexes(0.1, clearance, 0.8, 64.0, 1)[0] / clearance, 0.64, 0.02);
    }
}

#[test]
fn a_cube_dropped_flat_bounces_flat() {
    let mut sim = Sim::new();
    sim.insert_resource(DefaultRestitution(Restitution::new(0.5)));
    sim.floor();
    let cube = sim.cube(1.0, at(0.0, 2.5, 0.0));
    sim.run(0.7);
    assert_under(sim.spin(cube).length(), 0.01);
    assert_near(sim.peak(0.5, |sim| sim.position(cube).y - 0.5), 0.5, 0.03);
}

#[test]
fn an_impact_passes_through_touching_balls() {
    let mut sim = Sim::of(&everyday::cradle());
    sim.run(3.0);
    for (&ball, speed) in sim.bodies.iter().zip([0.0, 0.0, 0.0, 0.0, 2.0]) {
        assert_near(sim.velocity(ball).x, speed, 0.04);
    }
}

#[test]
fn a_tower_of_ten_stands_even_by_the_sweep_alone() {
    for refinement in [true, false] {
        let mut sim = Sim::of(&hard::tower(10, 1.0, 0.0));
        sim.config().refinement = refinement;
        let (top, start) = (sim.last(), sim.position(sim.last()));
        assert_under(sim.peak(20.0, |sim| (sim.position(top) - start).xz().length()), 0.05);
        assert_under(start.y - sim.position(top).y, 0.03);
    }
}

#[test]
fn a_pendulum_keeps_its_period() {
    let mut sim = Sim::of(&everyday::pendulum(10.0));
    let (rod, mut time, mut before, mut crossings) = (sim.last(), 0.0, 1.0, Vec::new());
    sim.watch(10.0, |sim| {
        let x = sim.position(rod).x;
        time += sim.dt();
        if before > 0.0 && x <= 0.0 {
            crossings.push(time - sim.dt() * x / (x - before));
        }
        before = x;
    });
    let inertia = 1.0 / 3.0 + everyday::ROD_WIDTH.powi(2) / 12.0;
    let period = TAU * (inertia / (0.5 * G)).sqrt() * (1.0 + 10f32.to_radians().powi(2) / 16.0);
    assert_within_percent((crossings[5] - crossings[0]) / 5.0, period, 0.5);
}

#[test]
fn a_sliding_slab_does_not_float_at_any_rate() {
    for rate in [30.0, 64.0, 90.0] {
        let mut sim = Sim::new();
        sim.insert_resource(Time::<Fixed>::from_hz(rate));
        sim.floor();
        let shape = (RigidBody::Dynamic, Collider::cuboid(1.0, 0.2, 1.0), CollisionEventsEnabled);
        let slab = sim.spawn((shape, at(0.0, 0.1, 0.0), LinearVelocity(Vec3::X * 6.0)));
        assert_under(sim.peak(3.0, |sim| sim.position(slab).y - 0.1), 1e-3);
        assert_within_percent(sim.position(slab).x, 36.0 / G, 3.0);
        assert_eq!((sim.log::<CollisionStart>().len(), sim.log::<CollisionEnd>().len()), (1, 0));
    }
}

#[test]
fn a_small_fast_cube_does_not_take_off_or_tumble() {
    let mut sim = Sim::new();
    sim.insert_resource(DefaultFriction(Friction::new(0.4)));
    sim.floor();
    let cube = sim.cube(0.2, (at(0.0, 0.1, 0.0), LinearVelocity(Vec3::X * 8.0)));
    sim.watch(3.0, |sim| {
        assert_under(sim.position(cube).y - 0.1, 1e-3);
        assert_under((sim.rotation(cube) * Vec3::Y).xz().length().asin().to_degrees(), 0.5);
    });
    assert_within_percent(sim.position(cube).x, 64.0 / (0.8 * G), 3.0);
}

#[test]
fn every_shape_comes_to_rest_on_every_kind_of_ground() {
    let lying = Quat::from_rotation_z(std::f32::consts::FRAC_PI_2);
    let corners = |half: Vec3| {
        (0..8)
            .map(|i| half * (UVec3::new(i & 1, i >> 1 & 1, i >> 2).as_vec3() * 2.0 - 1.0))
            .collect()
    };
    let leg =
        |x: f32, z: f32| (Vec3::new(x, 0.0, z), Quat::IDENTITY, Collider::cylinder(0.05, 0.6));
    let shapes = [
        (Collider::sphere(0.3), Quat::IDENTITY),
        (Collider::cuboid(0.8, 0.6, 0.7), Quat::IDENTITY),
        (Collider::capsule(0.3, 1.0), lying),
        (Collider::cylinder(0.4, 0.6), Quat::IDENTITY),
        (Collider::cylinder(0.3, 1.0), lying),
        (Collider::cone(0.4, 0.6), Quat::IDENTITY),
        (Collider::convex_hull(corners(Vec3::new(0.5, 0.3, 0.4))).unwrap(), Quat::IDENTITY),
        (Collider::compound(vec![leg(0.4, 0.0), leg(-0.3, 0.3), leg(-0.3, -0.3)]), Quat::IDENTITY),
    ];
    let grounds = [
        (Collider::half_space(Vec3::Y), 0.0),
        (Collider::cuboid(9.0, 1.0, 9.0), -0.5),
        (Collider::cylinder(4.0, 1.0), -0.5),
        (Collider::convex_hull(corners(Vec3::new(4.0, 0.5, 4.0))).unwrap(), -0.5),
    ];
    for (ground, height) in grounds {
        for (shape, rotation) in shapes.clone() {
            let mut sim = Sim::new();
            sim.spawn((ground.clone(), at(0.0, height, 0.0)));
            let body = sim.spawn((
                RigidBody::Dynamic,
                shape.clone(),
                at(1.0, 0.5, 0.5).with_rotation(rotation),
            ));
            sim.run(2.0);
            let position = sim.position(body);
            assert!(
                sim.is_asleep(body) && position.distance(Vec3::new(1.0, 0.3, 0.5)) < 5e-3,
                "{position} {shape:?} {ground:?}"
            );
            assert_near(position.y, 0.3, 1e-3);
        }
    }
}
