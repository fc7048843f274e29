//! Bodies on paths.

use std::f32::consts::TAU;

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

fn path(segments: usize, point: impl Fn(f32) -> Vec3) -> JointPath {
    JointPath::new(&FunctionCurve::new(Interval::UNIT, point), segments)
}

/// An upright circle, whose lowest point is the origin.
fn hoop(radius: f32) -> JointPath {
    path(48, |t| radius * Vec3::new(0.0, 1.0 - (TAU * t).cos(), -(TAU * t).sin()))
}

impl Sim {
    /// A cart of 100 kg at a distance along a path, and its joint.
    fn cart(&mut self, track: Entity, distance: f32, speed: f32) -> [Entity; 2] {
        let pose = self.get::<JointPath>(track).pose_at(distance);
        let place = *self.get::<Transform>(track) * Transform::from_isometry(pose);
        let cart = self.cube(0.5, (Mass(100.0), place, LinearVelocity(place.forward() * speed)));
        [cart, self.spawn(PathJoint::new(cart, track))]
    }
}

#[test]
fn a_cart_loops_the_loop_with_its_energy() {
    for (radius, rate) in [(5.0, 30.0), (5.0, 64.0), (1.0, 144.0), (20.0, 64.0)] {
        let mut sim = Sim::with_kit().at_rate(rate);
        let track = sim.spawn(hoop(radius));
        let [cart, _] = sim.cart(track, 0.0, (6.0 * G * radius).sqrt());
        sim.run(0.2);
        let energy = |sim: &Sim| sim.kinetic_energy(cart) + 100.0 * G * sim.position(cart).y;
        let (before, centre, mut top) = (energy(&sim), Vec3::Y * radius, 0.0f32);
        let off = sim.peak(20.0, |sim| {
            top = top.max(sim.position(cart).y);
            let spoke = centre - sim.position(cart);
            assert_under((sim.rotation(cart) * Vec3::Y).angle_between(spoke), 0.01);
            (spoke.length() - radius).abs()
        });
        println!("{radius} m at {rate} Hz: off by {off}, energy {}", energy(&sim) / before);
        assert_within_percent(top, 2.0 * radius, 1.0);
        assert_under(off, 0.002 * radius);
        assert_within_percent(energy(&sim), before, 2.0);
    }
}

#[test]
fn a_bead_swings_in_a_hoop_as_a_pendulum_does() {
    let mut sim = Sim::with_kit();
    let track = sim.spawn(hoop(2.0));
    let [bead, joint] = sim.cart(track, 0.2, 0.0);
    sim.change::<PathJoint>(joint).follows_rotation = false;
    let (start, turned) = (sim.position(bead), sim.rotation(bead));
    sim.run(3.0 * TAU * (2.0 / G).sqrt());
    assert_under(sim.position(bead).distance(start), 0.003);
    assert_under(sim.rotation(bead).angle_between(turned), 0.003);
}

#[test]
fn a_motor_climbs_a_slope_to_its_end_and_the_cart_sleeps_at_the_other() {
    let mut sim = Sim::with_kit();
    let track = sim.spawn(path(4, |t| Vec3::new(8.0, 6.0, 0.0) * t));
    let [cart, joint] = sim.cart(track, 1.0, 0.0);
    let motor = |sim: &mut Sim, force| {
        let it = sim.get::<PathJoint>(joint).with_motor(2.0, force);
        sim.edit(joint).insert(it);
    };
    motor(&mut sim, 2000.0);
    sim.run(2.0);
    assert_near(sim.velocity(cart).length(), 2.0, 1e-3);
    sim.run(4.0);
    assert_under(sim.position(cart).distance(Vec3::new(8.0, 6.0, 0.0)), 1e-3);
    motor(&mut sim, 0.5 * 0.6 * 100.0 * G);
    sim.run(1.0);
    assert_within_percent(sim.velocity(cart).length(), 0.3 * G, 1.0);
    motor(&mut sim, 0.0);
    sim.run(4.0);
    assert_under(sim.position(cart).length(), 1e-3);
    assert!(sim.is_asleep(cart));
}

#[test]
fn a_cart_turns_the_track_that_it_drives_on() {
    let mut sim = Sim::with_kit().weightless();
    let ring = path(48, |t| 2.0 * Vec3::new((TAU * t).cos(), 0.0, -(TAU * t).sin()));
    let wheel = (
        RigidBody::Dynamic,
        AngularInertia::new(Vec3::splat(800.0)),
        LockedAxes::TRANSLATION_LOCKED,
    );
    let track = sim.spawn((ring, wheel));
    let [cart, joint] = sim.cart(track, 0.0, 0.0);
    sim.edit(joint).insert(PathJoint::new(cart, track).swivelling().with_motor(3.0, 500.0));
    sim.run(3.0);
    // The cart has half the ring's inertia about the hub, and so two thirds of their relative speed.
    assert_within_percent(sim.velocity(cart).length(), 2.0, 1.0);
    assert_within_percent(sim.spin(track).y * 2.0, -1.0, 1.0);
}

#[test]
fn a_heavy_train_runs_a_figure_of_eight_that_crosses_itself() {
    let mut sim = Sim::with_kit();
    let eight = path(200, |t| Vec3::new(30.0 * (TAU * t).sin(), 0.0, 15.0 * (2.0 * TAU * t).sin()));
    let length = eight.length();
    let track = sim.spawn(eight.with_up(|_| Vec3::Y));
    let cars: Vec<_> = (0..6).map(|car| sim.cart(track, 15.0 - 1.5 * car as f32, 0.0)).collect();
    for pair in cars.windows(2) {
        let apart = sim
            .get::<Transform>(pair[0][0])
            .translation
            .distance(sim.get::<Transform>(pair[1][0]).translation);
        sim.spawn(Joint::distance(pair[0][0], pair[1][0]).with_limits(apart, apart));
    }
    sim.edit(cars[5][0]).insert(Mass(20_000.0));
    sim.edit(cars[0][1]).insert(PathJoint::new(cars[0][0], track).with_motor(12.0, 1e5));
    let (mut gone, mut last) = (0.0, 15.0);
    let off = sim.peak(25.0, |sim| {
        let distance = sim.get::<PathJoint>(cars[0][1]).distance().unwrap();
        let step =
            (distance - std::mem::replace(&mut last, distance) + 1.0).rem_euclid(length) - 1.0;
        assert_under(step.abs(), 0.3);
        gone += step;
        cars.iter()
            .map(|&[_, joint]| {
                let rows = &sim.get::<CustomConstraints>(joint).constraints[0].rows;
                rows[0].error.unwrap().hypot(rows[1].error.unwrap())
            })
            .fold(0.0, f32::max)
    });
    println!("off by {off}");
    assert!(gone > 1.4 * length);
    assert_under(off, 0.01);
}

#[test]
fn a_path_without_a_length_is_reported_once() {
    let mut sim = Sim::with_kit();
    let (track, cart) = (sim.spawn(path(8, |_| Vec3::NAN)), sim.cube(1.0, ()));
    let joint = sim.spawn(PathJoint::new(cart, track));
    sim.run(1.0);
    sim.assert_refused(0, joint, "JointPath");
    assert_within_percent(sim.velocity(cart).y, -G, 1.0);
}

#[test]
fn a_disabled_joint_lets_its_cart_fall() {
    let mut sim = Sim::with_kit();
    let track = sim.spawn(hoop(5.0));
    let [cart, joint] = sim.cart(track, 0.0, 0.0);
    sim.run(0.2);
    sim.edit(joint).insert(JointDisabled);
    sim.run(1.0);
    assert_within_percent(sim.velocity(cart).y, -G, 0.1);
}
