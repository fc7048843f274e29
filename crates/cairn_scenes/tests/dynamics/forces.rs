//! Forces that a game computes from positions, once a step, conserve energy.

use std::f32::consts::TAU;

use cairn_physics::glam::Vec3;
use cairn_physics::{BodyId, Waking};

use crate::figures::{assert_at_most, assert_near, greatest};
use crate::rig::{G, Part, Rig};

/// Runs with a force field on a body, and returns the greatest value that `figure` took of its
/// position.
fn peak_in_field(
    rig: &mut Rig,
    body: BodyId,
    seconds: f32,
    field: impl Fn(Vec3) -> Vec3,
    figure: impl Fn(Vec3) -> f32,
) -> f32 {
    let steps = 0..(seconds / rig.dt) as usize;
    greatest(steps.map(|_| {
        rig.world.apply_force(body, field(rig.position(body)), Vec3::ZERO, Waking::Wake).unwrap();
        rig.step();
        figure(rig.position(body))
    }))
}

#[test]
fn an_orbit_keeps_its_radius() {
    for rate in [30.0, 60.0, 144.0] {
        let mut rig = Rig::new(0.0, rate);
        let moon = rig.add(Part::ball(0.5, 1.0).at(Vec3::X * 10.0).moving(Vec3::Z * 10.0));
        let pull = |at: Vec3| -1000.0 * at / at.length().powi(3);
        let error = peak_in_field(&mut rig, moon, 60.0, pull, |at| (at.length() - 10.0).abs());
        assert_at_most("error of the radius", error, 0.1);
        assert_near("speed", rig.velocity(moon).length(), 10.0, 0.1);
    }
}

#[test]
fn a_spring_keeps_its_amplitude() {
    for frequency in [0.3, 1.0, 4.0, 9.0] {
        let mut rig = Rig::weightless();
        let bob = rig.add(Part::ball(0.5, 1.0).at(Vec3::X));
        let spring = |at: Vec3| -(TAU * frequency).powi(2) * at;
        peak_in_field(&mut rig, bob, 20.0, spring, |_| 0.0);
        assert_near("amplitude", peak_in_field(&mut rig, bob, 4.0, spring, |at| -at.x), 1.0, 0.03);
    }
}

#[test]
fn a_force_that_equals_the_weight_holds_a_body_still() {
    let mut rig = Rig::on_earth();
    let drone = rig.add(Part::ball(0.5, 1.0));
    assert_at_most(
        "drift",
        peak_in_field(&mut rig, drone, 5.0, |_| Vec3::Y * G, Vec3::length),
        1e-3,
    );
}

#[test]
fn a_burst_of_any_shape_gives_its_whole_impulse() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut rig = Rig::weightless();
    let (body, mut impulse) = (rig.add(Part::ball(0.5, 1.0)), 0.0);
    for _ in 0..50 {
        let (start, slope) = (60.0 * rng.f32(), 30.0 * (rng.f32() - 0.5));
        for force in (0..rng.u8(1..8)).map(|step| start + slope * f32::from(step)).chain([0.0]) {
            rig.world.apply_force(body, Vec3::X * force, Vec3::ZERO, Waking::Wake).unwrap();
            rig.step();
            impulse += force * rig.dt;
        }
        assert_near("momentum", rig.velocity(body).x, impulse, 1e-3);
    }
}

/// A force that a game switches is not taken to depend on position.
#[test]
fn a_force_gives_its_whole_impulse_in_its_own_step() {
    let mut rig = Rig::weightless();
    let (body, mut impulse) = (rig.add(Part::ball(0.5, 2.0)), 0.0);
    for force in [0.0, 60.0, 60.0, 0.0, 0.0, -10.0, 300.0, 0.0, 0.0] {
        rig.world.apply_force(body, Vec3::X * force, Vec3::ZERO, Waking::Wake).unwrap();
        rig.step();
        impulse += force * rig.dt;
        assert_near("momentum", 2.0 * rig.velocity(body).x, impulse, 1e-4);
    }
}

/// The drag is never zero, nor steady.
#[test]
fn a_thrust_under_drag_gives_its_whole_impulse() {
    for steps in 1..8 {
        let mut rig = Rig::weightless();
        let (body, mut impulse) = (rig.add(Part::ball(0.5, 1.0).moving(Vec3::Y)), 0.0);
        for step in 0..20 {
            let thrust = if (5..5 + steps).contains(&step) { 600.0 } else { 0.0 };
            let force = Vec3::X * thrust - 0.01 * rig.velocity(body);
            rig.world.apply_force(body, force, Vec3::ZERO, Waking::Wake).unwrap();
            rig.step();
            impulse += force.x * rig.dt;
            assert_near("momentum", rig.velocity(body).x, impulse, 0.01);
        }
    }
}
