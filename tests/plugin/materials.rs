//! Surfaces beyond plain friction. Each test runs by the sweep, and by Newton's method.

use std::f32::consts::TAU;

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

/// Calls `test` with a world whose floor is tilted down towards +X, by tilting gravity.
fn on_slope(degrees: f32, test: impl Fn(Sim, Entity)) {
    for newton in [false, true] {
        let mut sim = Sim::new().sleepless();
        sim.insert_resource(Gravity(Quat::from_rotation_z(degrees.to_radians()) * Vec3::NEG_Y * G));
        sim.config().refinement = newton;
        if newton {
            // The sweep now sags under any face, which hands its island over.
            sim.config().contact_spring.frequency = 1.0;
        }
        let floor = sim.floor();
        test(sim, floor);
    }
}

#[test]
fn static_friction_holds_what_kinetic_friction_lets_slide() {
    on_slope(30.0, |mut sim, _| {
        sim.insert_resource(DefaultFriction(Friction::new(0.3).with_static_coefficient(0.8)));
        let slab =
            sim.spawn((RigidBody::Dynamic, Collider::cuboid(1.0, 0.2, 1.0), at(0.0, 0.1, 0.0)));
        sim.run(10.0);
        assert_under(sim.position(slab).x.abs(), 1e-3);
        sim.edit(slab).insert(LinearVelocity(Vec3::X));
        sim.run(1.0);
        assert_within_percent(sim.velocity(slab).x - 1.0, G * (0.5 - 0.3 * 0.75f32.sqrt()), 2.0);
    });
}

#[test]
fn rolling_resistance_slows_a_ball_steadily_and_holds_it_on_a_slope() {
    on_slope(0.0, |mut sim, _| {
        let rolling = (LinearVelocity(Vec3::X * 3.0), AngularVelocity(Vec3::NEG_Z * 6.0));
        let ball = sim.ball(0.5, (at(0.0, 0.5, 0.0), RollingResistance(0.05), rolling));
        sim.run(2.0);
        assert_within_percent(3.0 - sim.velocity(ball).x, 2.0 * 5.0 / 7.0 * G * 0.05 / 0.5, 2.0);
    });
    on_slope(5.0, |mut sim, _| {
        let ball = sim.ball(0.5, (at(0.0, 0.5, 0.0), RollingResistance(0.05)));
        sim.run(5.0);
        assert_under(sim.position(ball).x.abs(), 5e-3);
    });
}

#[test]
fn spinning_resistance_slows_a_top_that_would_otherwise_spin_on() {
    for resistance in [0.0, 0.02] {
        on_slope(0.0, |mut sim, _| {
            let ball = sim.ball(
                0.5,
                (at(0.0, 0.5, 0.0), SpinningResistance(resistance), AngularVelocity(Vec3::Y * 9.0)),
            );
            sim.run(2.0);
            assert_near(sim.spin(ball).y, 9.0 - 2.0 * G * resistance / (0.4 * 0.25), 0.05);
        });
    }
}

#[test]
fn a_belt_brings_a_box_up_to_its_speed_along_its_own_axis() {
    on_slope(0.0, |mut sim, floor| {
        let turned = at(0.0, -0.5, 0.0).with_rotation(Quat::from_rotation_y(TAU / 4.0));
        sim.edit(floor).insert((turned, SurfaceVelocity(Vec3::X * 2.0)));
        let cube = sim.cube(1.0, at(0.0, 0.5, 0.0));
        sim.run(0.25);
        assert_within_percent(sim.velocity(cube).z, -0.5 * G * 0.25, 3.0);
        sim.run(1.0);
        assert_under(sim.velocity(cube).distance(Vec3::NEG_Z * 2.0), 2e-3);
    });
}

#[test]
fn a_soft_floor_gives_by_g_over_omega_squared() {
    on_slope(0.0, |mut sim, floor| {
        sim.edit(floor).insert(ContactSoftness::new(3.0, 1.0));
        let ball = sim.ball(0.5, (at(0.0, 0.5, 0.0), Mass(70.0)));
        sim.run(3.0);
        assert_within_percent(0.5 - sim.position(ball).y, G / (3.0 * TAU).powi(2), 2.0);
    });
}

#[test]
fn the_stronger_combine_rule_decides() {
    on_slope(10.0, |mut sim, _| {
        let ice = Friction::ZERO.with_combine_rule(CoefficientCombine::Min);
        let [slides, holds] = [(ice, 0.0), (Friction::ZERO, 3.0)]
            .map(|(friction, z)| sim.cube(1.0, (friction, at(0.0, 0.5, z))));
        sim.run(1.0);
        assert_within_percent(sim.velocity(slides).x, G * 10f32.to_radians().sin(), 0.5);
        assert_under(sim.velocity(holds).length(), 1e-3);
    });
}
