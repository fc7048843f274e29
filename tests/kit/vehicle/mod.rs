//! Vehicles on cast wheels.

mod drive;
mod grounds;

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::props::{CAR_MASS, car};
use crate::sim::*;
use crate::{Span, grid};

/// The default spring's compression under a quarter of the car.
const SAG: f32 = CAR_MASS * G / 4.0 / 30_000.0;

/// The radius and travel of a wheel, less that.
const RIDE: f32 = 0.35 + 0.3 - SAG;

impl Sim {
    fn road(&mut self, friction: f32, place: Transform) -> Entity {
        self.spawn((
            RigidBody::Static,
            Collider::half_space(Vec3::Y),
            Friction::new(friction),
            place,
        ))
    }

    fn controls(&mut self, car: Entity) -> Mut<'_, Vehicle> {
        self.change(car)
    }

    fn wheels(&self, car: Entity) -> Vec<Entity> {
        self.get::<Children>(car).to_vec()
    }

    fn contacts(&self, car: Entity) -> Vec<WheelContact> {
        self.wheels(car)
            .into_iter()
            .filter_map(|wheel| self.get::<WheelState>(wheel).contact)
            .collect()
    }
}

/// At rest on a road on which its tyres have a friction of (1 + `friction`)/2.
fn parked(friction: f32) -> (Sim, Entity) {
    let mut sim = Sim::with_kit();
    sim.road(friction, default());
    let car = sim.spawn((car(), at(0.0, RIDE, 0.0)));
    sim.run(0.25);
    (sim, car)
}

#[test]
fn it_rests_at_the_sag_of_its_springs_and_sleeps_until_the_road_goes() {
    for rate in [30.0, 64.0, 144.0] {
        let mut sim = Sim::with_kit().at_rate(rate);
        let road = sim.road(1.0, default());
        let car = sim.spawn((car(), at(0.0, 1.5, 0.0)));
        sim.run(4.0);
        println!("sag {} of {SAG}", 0.65 - sim.position(car).y);
        assert_within_percent(0.65 - sim.position(car).y, SAG, 0.5);
        let wheel = sim.wheels(car)[0];
        assert_near(sim.get::<GlobalTransform>(wheel).translation().y, 0.35, 1e-3);
        assert!(sim.is_asleep(car));
        sim.edit(road).despawn();
        sim.run(0.5);
        assert_under(sim.position(car).y, 0.0);
    }
}

#[test]
fn an_overload_rests_on_the_hard_stops() {
    let (mut sim, car) = parked(1.0);
    sim.edit(car).insert(Mass(10.0 * CAR_MASS));
    sim.run(3.0);
    assert_near(sim.position(car).y, 0.35, 2e-3);
}

#[test]
fn the_brake_holds_it_on_a_slope_whichever_way_it_faces() {
    for yaw in [0.0, 0.8, 1.57, 3.0] {
        let mut sim = Sim::with_kit().sleepless();
        let slope = Transform::from_rotation(Quat::from_rotation_x(20f32.to_radians()));
        sim.road(0.5, slope);
        let car = sim
            .spawn((car(), slope * at(0.0, RIDE, 0.0).with_rotation(Quat::from_rotation_y(yaw))));
        sim.controls(car).brake = 1.0;
        sim.run(3.0);
        let rest = sim.position(car);
        let creep = sim.peak(10.0, |sim| sim.position(car).distance(rest));
        println!("creep {creep}");
        assert_under(creep, 1e-3);
        assert_under(rest.distance(slope * (Vec3::Y * RIDE)), 0.05);
    }
}

#[test]
fn it_wakes_and_rolls_when_the_brake_is_let_off() {
    let (mut sim, angle) = (Sim::with_kit(), 20f32.to_radians());
    let slope = Transform::from_rotation(Quat::from_rotation_x(angle));
    sim.road(0.5, slope);
    let car = sim.spawn((car(), slope * at(0.0, RIDE, 0.0)));
    sim.controls(car).brake = 1.0;
    sim.run(4.0);
    assert!(sim.is_asleep(car));
    sim.controls(car).brake = 0.0;
    sim.run(2.0);
    assert_within_percent(
        sim.velocity(car).length(),
        2.0 * G * (angle.sin() - 0.015 * angle.cos()),
        2.0,
    );
}

#[test]
fn the_brake_holds_it_against_a_tow() {
    let (mut sim, car) = parked(1.0);
    sim.controls(car).brake = 1.0;
    sim.edit(car).insert(ConstantForce(Vec3::new(2000.0, 0.0, 3000.0)));
    sim.run(3.0);
    let rest = sim.position(car);
    assert_under(sim.peak(3.0, |sim| sim.position(car).distance(rest)), 1e-3);
}

#[test]
fn it_stops_in_the_distance_that_friction_allows() {
    for (road, speed) in [(1.0, 30.0), (0.5, 20.0), (0.0, 10.0)] {
        let (mut sim, car) = parked(road);
        let friction = (1.0 + road) / 2.0;
        sim.edit(car).insert(LinearVelocity(Vec3::NEG_Z * speed));
        sim.controls(car).brake = 1.0;
        sim.watch(5.0, |sim| {
            for WheelContact { force, .. } in sim.contacts(car) {
                assert!(force.xz().length() <= friction * force.y * 1.001);
            }
        });
        let expected = speed * speed / (2.0 * friction * G);
        println!("stops in {} of {expected}", -sim.position(car).z);
        assert_within_percent(-sim.position(car).z, expected, 5.0);
        assert_under(sim.position(car).x.abs(), 0.1);
        assert_under(sim.velocity(car).length(), 0.01);
    }
}

#[test]
fn it_speeds_up_by_its_torque_and_turns_by_its_wheelbase() {
    let (mut sim, car) = parked(1.0);
    sim.run(2.0);
    sim.controls(car).throttle = 0.5;
    sim.run(2.0);
    let push = 0.5 * 4.0 * 450.0 / 0.35 / CAR_MASS - 0.015 * G;
    assert_within_percent(-sim.velocity(car).z, 2.0 * push, 2.0);
    assert_within_percent(sim.get::<WheelState>(sim.wheels(car)[0]).spin * 0.35, 2.0 * push, 3.0);

    *sim.controls(car) = default();
    sim.controls(car).steering = 0.4;
    sim.run(2.0);
    assert_within_percent(
        sim.velocity(car).length() / sim.spin(car).y,
        (2.6 / 0.2f32.tan()).hypot(1.3),
        2.0,
    );
}

#[test]
fn it_crosses_a_mesh_at_thirty_metres_a_second_without_a_hop() {
    let mut sim = Sim::with_kit();
    sim.spawn((RigidBody::Static, grid(200.0, 100)));
    // One pair of wheels runs right along the seams.
    for (x, yaw) in [(0.85, 0.0), (20.0, 0.3)] {
        let place = at(x, RIDE, 90.0).with_rotation(Quat::from_rotation_y(yaw));
        let car = sim.spawn((car(), place, LinearVelocity(place.forward() * 30.0)));
        sim.controls(car).throttle = 0.015 * CAR_MASS * G * 0.35 / (4.0 * 450.0);
        let mut height = Span::EMPTY;
        sim.watch(5.0, |sim| {
            height.take(sim.position(car).y);
            assert_eq!(sim.contacts(car).len(), 4);
        });
        println!("height varies by {}", height.width());
        assert_under(height.width(), 1e-3);
        assert_within_percent(sim.velocity(car).length(), 30.0, 1.0);
        sim.edit(car).despawn();
    }
}

#[test]
fn its_tyres_push_the_ground_back() {
    for mass in [100.0, 3000.0] {
        let mut sim = Sim::with_kit();
        sim.road(0.0, default());
        let slick = Friction::new(0.0);
        let deck = (RigidBody::Dynamic, Collider::cuboid(6.0, 0.2, 40.0), Mass(mass), slick);
        let raft = sim.spawn((deck, at(0.0, 0.1, 0.0)));
        let car = sim.spawn((car(), at(0.0, 0.2 + RIDE, 0.0)));
        sim.run(2.0);
        assert_within_percent(0.85 - sim.position(car).y, SAG, 3.0);
        sim.controls(car).throttle = 0.2;
        sim.run(1.0);
        assert_under(sim.velocity(car).z, -0.5);
        assert_within_percent(sim.velocity(raft).z * mass, -sim.velocity(car).z * CAR_MASS, 1.0);
    }
}

#[test]
fn a_braked_car_rides_a_ferry() {
    let mut sim = Sim::with_kit();
    let deck = (RigidBody::Kinematic, Collider::cuboid(8.0, 0.2, 8.0), at(0.0, -0.1, 0.0));
    let (ferry, car) = (sim.spawn(deck), sim.spawn((car(), at(0.0, RIDE, 0.0))));
    sim.controls(car).brake = 1.0;
    sim.run(2.0);
    sim.play(6.0, |sim, time| {
        sim.change::<LinearVelocity>(ferry).0 = Vec3::new(1.0, 0.3, 1.0) * time.min(2.0)
    });
    // The ferry changes speed between steps and the car within them, so they differ by part of one.
    let shift = (sim.position(car) - sim.position(ferry)).distance(Vec3::Y * (RIDE + 0.1));
    assert_under(shift, sim.velocity(ferry).length() * sim.dt());
}

#[test]
fn bad_wheels_and_controls_are_reported_once() {
    let (mut sim, car) = parked(1.0);
    let wheel = sim.wheels(car)[0];
    sim.change::<Wheel>(wheel).radius = -0.35;
    sim.run(0.25);
    sim.assert_refused(0, wheel, "radius is -0.35");
    sim.change::<Wheel>(wheel).radius = 0.35;
    sim.controls(car).throttle = f32::NAN;
    sim.run(3.0);
    sim.assert_refused(1, car, "throttle");
    assert_near(sim.position(car).y, RIDE, 1e-3);
}
