//! Mass, forces, damping, locks and free rotation.

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

#[test]
fn a_one_off_force_wakes_a_sleeper() {
    let mut sim = Sim::new().weightless();
    let ball = sim.ball(0.5, Mass(2.0));
    sim.run(3.0);
    assert!(sim.is_asleep(ball));
    sim.push(ball, |forces| forces.non_waking().apply_force(Vec3::X * 128.0));
    sim.steps(1);
    assert!(sim.is_asleep(ball));
    sim.push(ball, |forces| forces.apply_force(Vec3::X * 128.0));
    sim.steps(3);
    assert!(!sim.is_asleep(ball));
    assert_near(sim.velocity(ball).x, 1.0, 1e-3);
}

#[test]
fn an_impulse_uses_the_mass_of_the_same_frame() {
    let mut sim = Sim::new().weightless();
    let ball = sim.ball(0.5, Mass(4.0));
    sim.push(ball, |forces| forces.apply_linear_impulse(Vec3::X * 8.0));
    sim.steps(1);
    assert_near(sim.velocity(ball).x, 2.0, 1e-4);
    sim.edit(ball).insert(Mass(0.5));
    sim.push(ball, |forces| forces.apply_linear_impulse(Vec3::X));
    sim.steps(1);
    assert_near(sim.velocity(ball).x, 4.0, 1e-4);
}

#[test]
fn an_impulse_off_the_centre_of_mass_gives_its_moment() {
    let mut sim = Sim::new().weightless();
    let inertia =
        (Mass(2.0), AngularInertia::new(Vec3::splat(0.5)), CenterOfMass::new(1.0, 0.0, 0.0));
    let body = sim.spawn((RigidBody::Dynamic, inertia, at(5.0, 0.0, 0.0)));
    sim.push(body, |forces| forces.apply_linear_impulse_at_point(Vec3::Y, Vec3::X * 8.0));
    sim.steps(1);
    assert!(
        sim.velocity(body).abs_diff_eq(Vec3::Y * 0.5, 1e-5)
            && sim.spin(body).abs_diff_eq(Vec3::Z * 4.0, 1e-4)
    );
}

#[test]
fn mass_comes_from_scaled_colliders_at_any_depth_and_follows_them() {
    let mut sim = Sim::new().weightless();
    let body = sim.cube(1.0, Transform::from_scale(Vec3::splat(2.0)));
    let middle = sim.spawn((ChildOf(body), at(1.0, 0.0, 0.0)));
    let part = sim.spawn((
        ChildOf(middle),
        Collider::cuboid(1.0, 1.0, 1.0),
        ColliderDensity(3.0),
        at(1.0, 0.0, 0.0),
    ));
    sim.steps(1);
    assert_near(sim.get::<ComputedMass>(body).value(), 8.0 + 24.0, 1e-4);
    assert_near(sim.get::<ComputedCenterOfMass>(body).x, 3.0, 1e-5);
    // Both cubes about their own centres, and their masses at 3 and 1 from the common one.
    assert_within_percent(
        sim.get::<ComputedAngularInertia>(body).tensor().z_axis.z,
        32.0 * 4.0 / 6.0 + 72.0 + 24.0,
        0.01,
    );

    sim.edit(middle).insert(at(-1.0, 0.0, 0.0));
    sim.steps(1);
    assert_near(sim.get::<ComputedCenterOfMass>(body).x, 0.0, 1e-5);
    sim.edit(part).despawn();
    sim.steps(1);
    assert_near(sim.get::<ComputedMass>(body).value(), 8.0, 1e-4);
}

#[test]
fn gravity_scale_steady_loads_damping_and_caps_act_as_stated() {
    let mut sim = Sim::new();
    let mut ball = |x: f32| sim.ball(0.5, (Mass(2.0), GravityScale(0.0), at(x, 0.0, 0.0)));
    let [light, pushed, damped, capped] = [0.0, 20.0, 40.0, 60.0].map(&mut ball);
    sim.edit(light).insert(GravityScale(0.5));
    sim.edit(pushed)
        .insert((ConstantForce::new(0.0, 0.0, 4.0), ConstantAngularAcceleration(Vec3::X)));
    sim.edit(damped).insert((
        LinearVelocity(Vec3::Y * 8.0),
        LinearDamping(1.0),
        AngularVelocity(Vec3::Y * 8.0),
        AngularDamping(2.0),
    ));
    sim.edit(capped).insert((GravityScale(1.0), MaxLinearSpeed(3.0)));
    sim.run(1.0);
    assert_within_percent(sim.velocity(light).y, -0.5 * G, 0.01);
    assert_within_percent(sim.velocity(pushed).z, 2.0, 0.01);
    assert_within_percent(sim.spin(pushed).x, 1.0, 0.01);
    assert_within_percent(sim.velocity(damped).y, 8.0 * (-1f32).exp(), 0.5);
    assert_within_percent(sim.spin(damped).y, 8.0 * (-2f32).exp(), 1.0);
    assert_within_percent(sim.velocity(capped).y, -3.0, 0.01);
}

#[test]
fn locked_axes_hold_through_an_impact() {
    let mut sim = Sim::new();
    sim.floor();
    let rotation = Quat::from_scaled_axis(Vec3::new(0.3, 0.2, 0.5));
    let locks = LockedAxes::ROTATION_LOCKED.lock_translation_z();
    let cube = sim.cube(
        1.0,
        (locks, at(0.0, 2.0, 0.0).with_rotation(rotation), ConstantForce::new(0.0, 0.0, 5.0)),
    );
    sim.run(2.0);
    assert!(sim.rotation(cube).abs_diff_eq(rotation, 1e-5) && sim.position(cube).z == 0.0);
    assert_near(
        sim.position(cube).y,
        (rotation.inverse() * Vec3::Y).abs().element_sum() / 2.0,
        2e-3,
    );
}

#[test]
fn a_tumbling_box_flips_keeps_its_momentum_and_gains_no_energy() {
    let mut sim = Sim::new().weightless();
    let body = sim.spawn((
        RigidBody::Dynamic,
        Collider::cuboid(2.0, 1.0, 0.3),
        AngularVelocity::new(0.05, 8.0, 0.05),
    ));
    sim.steps(1);
    let momentum = |sim: &Sim| {
        let rotation = sim.rotation(body);
        rotation
            * (sim.get::<ComputedAngularInertia>(body).tensor()
                * (rotation.inverse() * sim.spin(body)))
    };
    let (energy, start, mut flipped) = (sim.kinetic_energy(body), momentum(&sim), false);
    sim.watch(20.0, |sim| {
        assert_within_percent(sim.kinetic_energy(body), energy, 0.1);
        assert_under(momentum(sim).distance(start), 0.05 * start.length());
        flipped |= (sim.rotation(body) * Vec3::Y).y < -0.9;
    });
    assert!(flipped, "a spin about the middle axis is unstable");
}

#[test]
fn a_marble_rolls_fast_with_no_cap_on_its_spin() {
    let mut sim = Sim::new();
    sim.floor();
    let rolling = (LinearVelocity(Vec3::X * 4.0), AngularVelocity(Vec3::NEG_Z * 500.0));
    let marble = sim.ball(0.008, (at(0.0, 0.008, 0.0), rolling));
    sim.run(2.0);
    assert_within_percent(sim.velocity(marble).x, 4.0, 0.1);
    assert_near(sim.position(marble).y, 0.008, 1e-4);
}

#[test]
fn a_kinematic_platform_carries_a_box_and_is_not_pushed_back() {
    let mut sim = Sim::new();
    let platform =
        sim.spawn((RigidBody::Kinematic, Collider::cuboid(6.0, 1.0, 6.0), at(0.0, -0.5, 0.0)));
    let cube = sim.cube(1.0, at(0.0, 0.5, 0.0));
    sim.run(1.0);
    assert!(sim.is_asleep(cube));
    let velocity = Vec3::new(0.1, 0.05, 0.0);
    sim.edit(platform).insert(LinearVelocity(velocity));
    sim.run(4.0);
    assert_under(sim.position(platform).distance(velocity * 4.0 - Vec3::Y * 0.5), 1e-4);
    assert_under(sim.position(cube).distance(velocity * 4.0 + Vec3::Y * 0.5), 3e-3);
}

#[test]
fn a_dominant_body_shoves_a_heavier_one_and_still_rests_on_the_floor() {
    let mut sim = Sim::new();
    sim.insert_resource(DefaultFriction(Friction::ZERO));
    sim.floor();
    let pusher = sim.cube(1.0, (at(0.0, 0.5, 0.0), Dominance(1), LinearVelocity(Vec3::X)));
    let load = sim.cube(1.0, (at(1.5, 0.5, 0.0), Mass(100.0)));
    sim.run(2.0);
    assert_under(sim.position(pusher).distance(Vec3::new(2.0, 0.5, 0.0)), 1e-3);
    assert_near(sim.velocity(load).x, 1.0, 0.03);
}
