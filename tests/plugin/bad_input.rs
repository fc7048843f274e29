//! Bad input gives one error that names its source, and harms nothing else.

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

#[track_caller]
fn assert_one_error(sim: &Sim, entity: Option<Entity>, word: &str) {
    let [error] = sim.errors() else { panic!("not one error about {word}: {:#?}", sim.errors()) };
    assert!(error.entity == entity && error.to_string().contains(word), "{error}");
    assert!(entity.is_none_or(|entity| error.to_string().contains(&entity.to_string())));
}

#[test]
fn four_broken_cubes_give_four_errors_and_the_other_sixteen_stand() {
    let mut sim = Sim::new();
    sim.floor();
    let cubes: Vec<_> = (0..20).map(|i| sim.cube(1.0, at(2.0 * i as f32, 0.5, 0.0))).collect();
    sim.steps(10);
    sim.edit(cubes[0]).insert(Position(Vec3::NAN));
    sim.edit(cubes[1]).insert(LinearVelocity(Vec3::INFINITY));
    sim.edit(cubes[2]).get_mut::<Transform>().unwrap().scale = Vec3::ZERO;
    sim.edit(cubes[3]).get_mut::<Transform>().unwrap().rotation = Quat::from_array([0.0; 4]);
    sim.run(2.0);
    assert_eq!(sim.errors().len(), 4, "{:#?}", sim.errors());
    assert!(
        cubes[..4].iter().all(|&cube| sim.errors().iter().any(|error| error.entity == Some(cube)))
    );
    for (i, &cube) in cubes.iter().enumerate().skip(4) {
        assert_under(sim.position(cube).distance(Vec3::new(2.0 * i as f32, 0.5, 0.0)), 1e-3);
    }
}

type Edit = fn(&mut EntityWorldMut);

macro_rules! insert {
    ($bundle:expr) => {
        |entity| _ = entity.insert($bundle)
    };
}

#[test]
fn a_bad_body_is_set_aside_until_it_is_mended() {
    let cases: [(&str, Edit, Edit); 13] = [
        ("position", insert!(at(f32::NAN, 9.0, 0.0)), insert!(at(0.0, 9.0, 0.0))),
        ("rotation", insert!(Rotation(Quat::NAN)), insert!(Rotation::IDENTITY)),
        ("scale", insert!(at(0.0, 9.0, 0.0).with_scale(Vec3::X)), insert!(at(0.0, 9.0, 0.0))),
        ("angular velocity", insert!(AngularVelocity(Vec3::NAN)), insert!(AngularVelocity::ZERO)),
        ("mass", insert!(Mass(0.0)), insert!(Mass(1.0))),
        ("mass", insert!(Mass(-1.0)), |entity| _ = entity.remove::<Mass>()),
        (
            "inertia",
            insert!(AngularInertia::new(Vec3::NEG_ONE)),
            insert!(AngularInertia::default()),
        ),
        ("damping", insert!(LinearDamping(-1.0)), insert!(LinearDamping(0.0))),
        ("radius", insert!(Collider::sphere(0.0)), insert!(Collider::sphere(1.0))),
        ("cuboid length", insert!(Collider::cuboid(1.0, -1.0, 1.0)), insert!(Collider::default())),
        (
            "part count",
            insert!(Collider::compound(Vec::<(Vec3, Quat, Collider)>::new())),
            insert!(Collider::default()),
        ),
        ("density", insert!(ColliderDensity(f32::INFINITY)), insert!(ColliderDensity(1.0))),
        ("friction", insert!(Friction::new(f32::NAN)), |entity| _ = entity.remove::<Friction>()),
    ];
    for ((word, spoil, mend), delay) in cases.into_iter().flat_map(|case| [(case, 0), (case, 3)]) {
        let mut sim = Sim::new();
        let ball = sim.ball(0.5, (Name::new("culprit"), at(0.0, 9.0, 0.0)));
        sim.steps(delay);
        for _ in 0..5 {
            spoil(&mut sim.edit(ball));
            sim.steps(2);
        }
        assert_one_error(&sim, Some(ball), word);
        assert!(sim.errors()[0].subject.contains("culprit") && sim.stats().bodies == 0);
        mend(&mut sim.edit(ball));
        sim.run(1.0);
        assert!(
            sim.position(ball).y < 5.0 && sim.errors().len() == 1,
            "{word}: {:#?}",
            sim.errors()
        );
    }
}

#[test]
fn a_bad_joint_is_set_aside_and_its_bodies_carry_on() {
    type Make = fn(Entity, Entity, Entity) -> Joint;
    let cases: [(&str, Make); 8] = [
        ("itself", |_, b, _| Joint::fixed(b, b)),
        ("despawned", |_, b, gone| Joint::fixed(gone, b)),
        ("limit", |a, b, _| Joint::revolute(a, b).with_angle_limits(1.0, -1.0)),
        ("limit", |a, b, _| Joint::distance(a, b).with_limits(-2.0, -1.0)),
        ("axis", |a, b, _| Joint::prismatic(a, b).with_slider_axis(Vec3::ZERO)),
        ("position", |a, b, _| Joint::spherical(a, b).with_anchor(Vec3::NAN)),
        ("force cap", |a, b, _| {
            Joint::revolute(a, b).with_motor(AngularMotor::default().with_max_torque(-1.0))
        }),
        ("ratio", |a, b, _| Joint::gear(a, b, f32::INFINITY)),
    ];
    for (word, make) in cases {
        let mut sim = Sim::new();
        let (anchor, ball, gone) = (sim.anchor(), sim.ball(0.5, ()), sim.spawn(()));
        sim.edit(gone).despawn();
        let joint = sim.spawn(make(anchor, ball, gone));
        sim.run(1.0);
        assert_one_error(&sim, Some(joint), word);
        assert_within_percent(sim.velocity(ball).y, -G, 0.01);
    }
}

#[test]
fn a_joint_that_outlives_its_body_says_so_once() {
    let mut sim = Sim::new();
    let (anchor, ball) = (sim.anchor(), sim.ball(0.5, ()));
    let joint = sim.spawn(Joint::fixed(anchor, ball));
    sim.steps(5);
    sim.edit(anchor).despawn();
    sim.run(1.0);
    assert_one_error(&sim, Some(joint), "despawned");
    assert_under(sim.position(ball).y, -4.0);
}

#[test]
fn a_bad_force_is_dropped_and_a_good_one_beside_it_is_not() {
    let mut sim = Sim::new().weightless();
    let ball = sim.ball(0.5, (Mass(1.0), ConstantTorque(Vec3::NAN)));
    sim.push(ball, |forces| forces.apply_linear_impulse(Vec3::X));
    sim.steps(10);
    assert_one_error(&sim, Some(ball), "torque");
    assert_eq!(sim.velocity(ball), Vec3::X);
}

#[test]
fn a_bad_setting_keeps_its_last_good_value() {
    type Spoil = fn(&mut Sim);
    let cases: [(&str, Spoil); 7] = [
        ("Gravity", |sim| _ = sim.insert_resource(Gravity(Vec3::NAN))),
        ("SubstepCount", |sim| _ = sim.insert_resource(SubstepCount(0))),
        ("TimeToSleep", |sim| _ = sim.insert_resource(TimeToSleep(-1.0))),
        ("DefaultFriction", |sim| _ = sim.insert_resource(DefaultFriction(Friction::new(-1.0)))),
        ("iterations", |sim| sim.config().iterations = u32::MAX),
        ("contact_spring.frequency", |sim| sim.config().contact_spring.frequency = f32::NAN),
        ("max_threads", |sim| sim.config().max_threads = Some(0)),
    ];
    for (word, spoil) in cases {
        let mut sim = Sim::new();
        sim.floor();
        let cube = sim.cube(1.0, at(0.0, 1.0, 0.0));
        for _ in 0..3 {
            spoil(&mut sim);
            sim.run(0.5);
        }
        assert_one_error(&sim, None, word);
        assert_near(sim.position(cube).y, 0.5, 1e-3);
    }
}

/// Runs with and without refinement, and checks that the bodies that `build` returns stay slow and near.
fn assert_bounded(build: impl Fn(&mut Sim) -> Vec<Entity>) {
    for refinement in [true, false] {
        let mut sim = Sim::new();
        sim.config().refinement = refinement;
        let bodies = build(&mut sim);
        let greatest = |sim: &Sim| {
            bodies
                .iter()
                .map(|&body| sim.velocity(body).length().max(sim.position(body).length()))
                .fold(0.0, f32::max)
        };
        assert_under(sim.peak(4.0, greatest), 100.0);
        assert_eq!(sim.errors(), []);
    }
}

#[test]
fn redundant_and_contradictory_joints_stay_bounded() {
    for offset in [0.0, 0.5] {
        assert_bounded(|sim| {
            let (anchor, cube) = (sim.anchor(), sim.cube(1.0, at(1.0, 0.0, 0.0)));
            for i in 0..4 {
                let place = Vec3::new(1.0, offset * i as f32, 0.0);
                sim.spawn(Joint::fixed(anchor, cube).with_local_anchor1(place));
                sim.spawn(
                    Joint::revolute(anchor, cube)
                        .with_local_anchor1(place)
                        .with_angle_limits(offset, 2.0),
                );
            }
            vec![cube]
        });
    }
}

#[test]
fn a_loop_that_is_too_short_to_close_stays_bounded() {
    assert_bounded(|sim| {
        let anchor = sim.anchor();
        let links: Vec<_> = (0..6).map(|i| sim.cube(0.3, at(i as f32 + 0.5, 0.0, 0.0))).collect();
        sim.spawn(Joint::spherical(anchor, links[0]).with_anchor(Vec3::ZERO));
        (1..6).for_each(|i| {
            _ = sim.spawn(Joint::spherical(links[i - 1], links[i]).with_anchor(Vec3::X * i as f32))
        });
        sim.spawn(
            Joint::spherical(anchor, links[5])
                .with_local_anchor1(Vec3::X * 7.0)
                .with_local_anchor2(Vec3::X * 0.5),
        );
        links
    });
}

#[test]
fn a_body_squeezed_between_kinematic_ones_stays_bounded() {
    for shape in [Collider::cuboid(1.0, 1.0, 1.0), Collider::sphere(0.5)] {
        assert_bounded(|sim| {
            sim.floor();
            for side in [-1.0, 1.0] {
                let press = (
                    RigidBody::Kinematic,
                    Collider::cuboid(1.0, 4.0, 4.0),
                    LinearVelocity(Vec3::X * -0.3 * side),
                );
                sim.spawn((press, at(1.1 * side, 2.0, 0.0)));
            }
            vec![sim.spawn((RigidBody::Dynamic, shape.clone(), at(0.0, 0.5, 0.0)))]
        });
    }
}

#[test]
fn a_billion_to_one_on_a_chain_stays_bounded() {
    assert_bounded(|sim| {
        let mut bodies = vec![sim.anchor()];
        for (i, mass) in [1.0, 1.0, 1.0, 1e9].into_iter().enumerate() {
            bodies.push(sim.cube(0.3, (Mass(mass), at(i as f32 + 0.5, 0.0, 0.0))));
            sim.spawn(Joint::spherical(bodies[i], bodies[i + 1]).with_anchor(Vec3::X * i as f32));
        }
        bodies
    });
}
