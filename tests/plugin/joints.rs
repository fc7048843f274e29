//! Joints, with their limits and motors, against closed forms.

use std::f32::consts::{PI, TAU};

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

struct Rig {
    sim: Sim,
    body: Entity,
    joint: Entity,
}

/// Runs `test` on a 1 m cube of 2 kg at `position`, joined to the world at the origin: once as usual,
/// once by the sweep alone, and once with so weak a sweep that Newton's method must do the work.
fn with_rig(position: Vec3, joint: impl Fn(Entity, Entity) -> Joint, test: impl Fn(Rig)) {
    for (refinement, frequency) in [(true, 60.0), (false, 60.0), (true, 1.0)] {
        println!("refinement {refinement}, joint spring {frequency} Hz");
        let mut sim = Sim::new().sleepless();
        (sim.config().refinement, sim.config().joint_spring.frequency) = (refinement, frequency);
        let (anchor, body) =
            (sim.anchor(), sim.cube(1.0, (Mass(2.0), Transform::from_translation(position))));
        let joint = sim.spawn((joint(anchor, body), JointForces::new(), JointPosition::default()));
        if frequency < 60.0 {
            // Hangs a load where it has no lever, to strain the joint's island.
            let weight = sim.ball(
                0.01,
                (Mass(1e-3), Transform::from_translation(position), CollisionLayers::NONE),
            );
            sim.spawn(Joint::spherical(body, weight));
        }
        test(Rig { sim, body, joint });
    }
}

impl Rig {
    fn reading(&self) -> JointPosition {
        *self.sim.get(self.joint)
    }
}

#[test]
fn a_fixed_joint_holds_a_cantilever_and_reports_its_load() {
    with_rig(
        Vec3::X * 2.0,
        |a, b| Joint::fixed(a, b).with_anchor(Vec3::ZERO),
        |mut rig| {
            rig.sim.run(1.0);
            assert_under(rig.sim.position(rig.body).distance(Vec3::X * 2.0), 1e-3);
            let forces = rig.sim.get::<JointForces>(rig.joint);
            assert_under(forces.force().distance(Vec3::Y * 2.0 * G), 0.05);
            assert_under(forces.torque().distance(Vec3::Z * 4.0 * G), 0.1);
        },
    );
}

#[test]
fn a_slider_falls_along_its_axis_to_its_stop() {
    let axis = Vec3::new(0.6, -0.8, 0.0);
    with_rig(
        Vec3::ZERO,
        |a, b| Joint::prismatic(a, b).with_slider_axis(axis).with_limits(-1.0, 2.0),
        |mut rig| {
            rig.sim.run(0.5);
            assert_within_percent(rig.sim.velocity(rig.body).dot(axis), 0.8 * G * 0.5, 0.5);
            assert_near(rig.sim.peak(1.5, |sim| sim.position(rig.body).dot(axis)), 2.0, 1e-3);
            assert_under(rig.sim.position(rig.body).distance(axis * 2.0), 2e-3);
            assert_near(rig.reading().offset, 2.0, 1e-3);
        },
    );
}

#[test]
fn a_rope_goes_slack_and_a_rod_does_not() {
    with_rig(
        Vec3::Y,
        |a, b| Joint::distance(a, b).with_limits(0.0, 2.0),
        |mut rig| {
            rig.sim.run(0.5);
            assert_within_percent(rig.sim.velocity(rig.body).y, -0.5 * G, 0.1);
            assert_near(rig.sim.peak(1.0, |sim| -sim.position(rig.body).y), 2.0, 1e-3);
        },
    );
    with_rig(
        Vec3::new(1.2, 1.6, 0.0),
        |a, b| Joint::distance(a, b).with_limits(2.0, 2.0),
        |mut rig| {
            assert_under(
                rig.sim.peak(3.0, |sim| (sim.position(rig.body).length() - 2.0).abs()),
                5e-3,
            );
        },
    );
}

#[test]
fn a_ball_joint_keeps_to_its_cone_and_its_twist() {
    let joint = |a, b| {
        Joint::spherical(a, b)
            .with_anchor(Vec3::ZERO)
            .with_swing_limits(-0.5, 0.5)
            .with_twist_limits(-0.2, 0.3)
    };
    with_rig(Vec3::Y, joint, |mut rig| {
        rig.sim
            .edit(rig.body)
            .insert((LinearVelocity::new(0.3, 0.0, 0.4), ConstantLocalTorque(Vec3::Y)));
        assert_near(
            rig.sim.peak(2.0, |sim| sim.position(rig.body).angle_between(Vec3::Y)),
            0.5,
            0.01,
        );
        assert_near(rig.reading().angle, 0.3, 0.01);
    });
}

#[test]
fn hinge_limits_hold_a_chain_against_gravity() {
    let mut sim = Sim::new();
    let (mut links, limit) = (vec![sim.anchor()], 10f32.to_radians());
    for x in (0..8).map(|i| 0.3 * i as f32) {
        let link = (
            RigidBody::Dynamic,
            Collider::cuboid(0.3, 0.05, 0.05),
            Mass(1.0),
            CollisionLayers::NONE,
        );
        links.push(sim.spawn((link, at(x + 0.15, 0.0, 0.0))));
        let hinge = Joint::revolute(links[links.len() - 2], links[links.len() - 1])
            .with_anchor(Vec3::X * x);
        sim.spawn(hinge.with_angle_limits(-limit, limit));
    }
    sim.run(5.0);
    for (i, pair) in links.windows(2).enumerate() {
        let [inner, outer] = [pair[0], pair[1]].map(|link| sim.rotation(link) * Vec3::X);
        assert_under(inner.angle_between(outer).to_degrees(), 10.5);
        let end = sim.position(pair[0]) + inner * if i == 0 { 0.0 } else { 0.15 };
        assert_under(end.distance(sim.position(pair[1]) - outer * 0.15), 1e-3);
    }
    assert_under(sim.position(links[8]).y, -1.0);
}

#[test]
fn a_motor_accelerates_by_its_cap_and_then_holds_its_speed() {
    let motor =
        AngularMotor::new(MotorModel::Velocity).with_target_velocity(6.0).with_max_torque(1.0);
    with_rig(
        Vec3::ZERO,
        |a, b| Joint::revolute(a, b).with_motor(motor),
        |mut rig| {
            rig.sim.run(1.0);
            assert_within_percent(rig.sim.spin(rig.body).z, 1.0 / (2.0 / 6.0), 0.5);
            rig.sim.run(2.0);
            assert_within_percent(rig.sim.spin(rig.body).z, 6.0, 0.1);
        },
    );
}

#[test]
fn a_servo_goes_several_turns_and_can_be_steered() {
    let motor = AngularMotor::default().with_target_position(5.0 * PI);
    with_rig(
        Vec3::ZERO,
        |a, b| Joint::revolute(a, b).with_motor(motor),
        |mut rig| {
            let dt = rig.sim.dt();
            rig.sim.run(2.0);
            assert_near(rig.reading().angle, 5.0 * PI, 1e-2);
            rig.sim
                .edit(rig.joint)
                .get_mut::<Joint>()
                .unwrap()
                .angular_motor_mut()
                .target_position = PI;
            let mut turned = 0.0;
            rig.sim.watch(2.0, |sim| turned += sim.spin(rig.body).z * dt);
            // The sum is rough, but tells which turn it is.
            assert_near(turned, -2.0 * TAU, 1.0);
            assert_near(rig.reading().angle, PI, 1e-2);
        },
    );
}

#[test]
fn a_lift_rises_only_if_its_cap_exceeds_the_weight() {
    for (cap, speed) in [(3.0 * G, 1.0), (G, -0.5 * G)] {
        let motor =
            LinearMotor::new(MotorModel::Velocity).with_target_velocity(1.0).with_max_force(cap);
        with_rig(
            Vec3::ZERO,
            |a, b| Joint::prismatic(a, b).with_slider_axis(Vec3::Y).with_motor(motor),
            |mut rig| {
                rig.sim.run(1.0);
                assert_within_percent(rig.sim.velocity(rig.body).y, speed, 1.0);
            },
        );
    }
}

#[test]
fn a_ball_joint_is_driven_to_an_orientation() {
    let target = Quat::from_scaled_axis(Vec3::new(1.5, -1.0, 2.0));
    with_rig(
        Vec3::ZERO,
        |a, b| Joint::spherical(a, b).with_orientation_motor(target, default()),
        |mut rig| {
            rig.sim.run(1.5);
            assert_under(rig.sim.rotation(rig.body).angle_between(target), 5e-3);
        },
    );
}

#[test]
fn a_spring_swings_at_its_frequency_and_sags_by_g_over_omega_squared() {
    let spring = |ratio| {
        move |a, b| Joint::prismatic(a, b).with_slider_axis(Vec3::Y).with_spring(0.0, 1.0, ratio)
    };
    let sag = G / (TAU * TAU);
    with_rig(Vec3::ZERO, spring(0.0), |mut rig| {
        rig.sim.run(0.25);
        assert_within_percent(-rig.reading().offset, sag, 3.0);
        rig.sim.run(0.25);
        assert_within_percent(-rig.reading().offset, 2.0 * sag, 3.0);
    });
    with_rig(Vec3::ZERO, spring(1.0), |mut rig| {
        assert_within_percent(rig.sim.peak(3.0, |sim| -sim.position(rig.body).y), sag, 1.0);
    });
    with_rig(
        Vec3::NEG_Y,
        |a, b| Joint::distance(a, b).with_limits(1.0, 1.0).with_compliance(0.01),
        |mut rig| {
            rig.sim.edit(rig.joint).insert(JointDamping::default());
            rig.sim.edit(rig.body).insert(LinearDamping(8.0));
            rig.sim.run(4.0);
            assert_within_percent(rig.reading().distance - 1.0, 0.01 * 2.0 * G, 4.0);
        },
    );
}

#[test]
fn dry_friction_holds_a_light_load_and_drags_on_a_heavy_one() {
    for (friction, speed) in [(2.1 * G, 0.0), (G, -0.5 * G)] {
        with_rig(
            Vec3::ZERO,
            |a, b| Joint::prismatic(a, b).with_slider_axis(Vec3::Y).with_friction(friction),
            |mut rig| {
                rig.sim.run(1.0);
                assert_near(rig.sim.velocity(rig.body).y, speed, 0.02);
            },
        );
    }
}

#[test]
fn joint_damping_decays_a_spin_exponentially() {
    with_rig(Vec3::ZERO, Joint::revolute, |mut rig| {
        rig.sim.edit(rig.joint).insert(JointDamping { linear: 0.0, angular: 2.0 });
        rig.sim.edit(rig.body).insert(AngularVelocity(Vec3::Z * 5.0));
        rig.sim.run(1.0);
        assert_within_percent(rig.sim.spin(rig.body).z, 5.0 * (-2f32).exp(), 2.0);
    });
}

#[test]
fn a_pulley_is_an_atwood_machine() {
    let mut sim = Sim::new();
    let [light, heavy] =
        [(-1.0, 1.0), (1.0, 3.0)].map(|(x, mass)| sim.ball(0.2, (Mass(mass), at(x, 0.0, 0.0))));
    sim.spawn(Joint::pulley(
        light,
        heavy,
        [Vec3::new(-1.0, 9.0, 0.0), Vec3::new(1.0, 9.0, 0.0)],
        1.0,
    ));
    sim.run(1.0);
    assert_within_percent(sim.velocity(light).y, G * (3.0 - 1.0) / (3.0 + 1.0), 0.2);
    assert_near(sim.position(light).y, -sim.position(heavy).y, 1e-3);
}

#[test]
fn a_joint_breaks_once_past_its_force_or_torque() {
    let weld = |a, b| Joint::fixed(a, b).with_anchor(Vec3::ZERO);
    for (force, torque, breaks) in [(25.0, 50.0, false), (15.0, 50.0, true), (25.0, 30.0, true)] {
        with_rig(
            Vec3::X * 2.0,
            |a, b| weld(a, b).with_break_force(force).with_break_torque(torque),
            |mut rig| {
                rig.sim.run(1.0);
                let broken: Vec<_> =
                    rig.sim.log::<JointBroken>().iter().map(|event| event.entity).collect();
                assert_eq!(broken, breaks.then_some(rig.joint).as_slice());
                assert_eq!(rig.sim.position(rig.body).y < -4.0, breaks);
            },
        );
    }
}

#[test]
fn a_joint_holds_its_place_when_the_mass_and_its_centre_change() {
    with_rig(
        Vec3::X,
        |a, b| Joint::fixed(a, b).with_anchor(Vec3::ZERO),
        |mut rig| {
            rig.sim.run(0.2);
            rig.sim.edit(rig.body).insert((Mass(50.0), CenterOfMass::new(0.4, 0.3, -0.2)));
            assert_under(rig.sim.peak(1.0, |sim| sim.position(rig.body).distance(Vec3::X)), 1e-3);
        },
    );
}

#[test]
fn a_moving_anchor_wakes_what_hangs_from_it() {
    for kind in [RigidBody::Kinematic, RigidBody::Static] {
        let mut sim = Sim::new();
        let (anchor, lamp) = (sim.spawn(kind), sim.ball(0.2, at(0.0, -1.0, 0.0)));
        sim.spawn(Joint::spherical(anchor, lamp).with_anchor(Vec3::ZERO));
        sim.run(1.0);
        assert!(sim.is_asleep(lamp));
        match kind {
            RigidBody::Static => sim.edit(anchor).insert(at(0.0, 0.1, 0.0)),
            _ => sim.edit(anchor).insert(LinearVelocity(Vec3::Y * 0.05)),
        };
        sim.run(2.0);
        assert_near(sim.position(lamp).y, -0.9, 2e-3);
    }
}

#[test]
fn jointed_bodies_collide_unless_told_not_to() {
    let mut sim = Sim::new();
    let (floor, cube) = (sim.floor(), sim.cube(1.0, at(0.0, 0.5, 0.0)));
    let joint = sim.spawn(Joint::distance(floor, cube).with_limits(0.0, 5.0));
    sim.run(1.0);
    assert_near(sim.position(cube).y, 0.5, 1e-3);
    sim.edit(joint).insert(JointCollisionDisabled);
    sim.run(0.25);
    assert_under(sim.position(cube).y, 0.25);
    sim.edit(joint).remove::<JointCollisionDisabled>();
    sim.run(2.0);
    assert_near(sim.position(cube).y, 0.5, 2e-3);
}

#[test]
fn a_joint_holds_on_to_a_collider_without_a_body_and_names_one_that_is_part_of_a_body() {
    let mut sim = Sim::new();
    let hook = sim.spawn((Collider::sphere(0.1), at(0.0, 5.0, 0.0)));
    let lamp = sim.cube(0.2, (LinearDamping(3.0), at(2.0, 5.0, 0.0)));
    let rod = sim.spawn(Joint::distance(hook, lamp).with_limits(2.0, 2.0));
    let hangs_from = |sim: &mut Sim, x: f32| {
        sim.run(8.0);
        assert_under(sim.position(lamp).distance(Vec3::new(x, 3.0, 0.0)), 0.03);
    };
    hangs_from(&mut sim, 0.0);
    sim.edit(hook).insert(at(0.5, 5.0, 0.0));
    hangs_from(&mut sim, 0.5);

    let beam = sim.anchor();
    sim.edit(hook).insert(ChildOf(beam));
    sim.steps(3);
    assert!(matches!(sim.errors(), [error] if error.entity == Some(rod)));
    sim.edit(hook).insert(RigidBody::Static);
    hangs_from(&mut sim, 0.5);
}
