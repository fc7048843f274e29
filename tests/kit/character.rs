use std::f32::consts::{FRAC_PI_2, TAU};

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;
use crate::{Span, grid};

/// The default radius and its skin.
const REACH: f32 = 0.31;

/// How the boxes of a level are given.
#[derive(Clone, Copy, Debug)]
enum Build {
    Solid,
    Mesh,
}

const BUILDS: [Build; 2] = [Build::Solid, Build::Mesh];

impl Sim {
    fn character(&mut self, place: Transform) -> Entity {
        self.spawn((CharacterController::default(), place))
    }

    fn head(&mut self, character: Entity, velocity: Vec3) {
        self.change::<CharacterInput>(character).velocity = velocity;
    }

    fn ground(&self, character: Entity) -> Option<CharacterGround> {
        self.get::<CharacterState>(character).ground().copied()
    }

    fn wall(&mut self, build: Build, size: [f32; 3], place: Transform) -> Entity {
        let mesh = || Collider::trimesh_from_mesh(&Cuboid::from_size(size.into()).into()).unwrap();
        match build {
            Build::Solid => self.block(size, place),
            Build::Mesh => self.spawn((RigidBody::Static, mesh(), place)),
        }
    }

    /// It rises towards +X from x = 1.
    fn ramp(&mut self, build: Build, degrees: f32) {
        let foot = at(1.0, 0.0, 0.0).with_rotation(Quat::from_rotation_z(degrees.to_radians()));
        self.wall(build, [30.0, 1.0, 30.0], foot * at(14.0, -0.5, 0.0));
    }

    fn platform(&mut self, side: f32, rest: impl Bundle) -> Entity {
        self.spawn((
            RigidBody::Kinematic,
            Collider::cuboid(side, 0.2, side),
            at(0.0, -0.1, 0.0),
            rest,
        ))
    }
}

fn on_a_floor() -> (Sim, Entity) {
    let mut sim = Sim::with_kit();
    sim.floor();
    let character = sim.character(at(0.0, 0.0, 0.0));
    sim.steps(2);
    (sim, character)
}

#[test]
fn it_walks_over_a_mesh_at_its_pace_and_stops_dead() {
    let mut sim = Sim::with_kit();
    let floor = sim.spawn((RigidBody::Static, grid(40.0, 40)));
    let character = sim.character(at(0.0, 1.0, 0.0));
    sim.run(1.0);
    let pace = Vec3::new(4.0, 0.0, 1.3);
    sim.head(character, pace);
    sim.run(0.25);
    assert_under(sim.peak(3.0, |sim| sim.velocity(character).distance(pace)), 0.02);
    let ground = sim.ground(character).unwrap();
    assert_eq!((ground.entity, ground.velocity), (floor, Vec3::ZERO));
    assert_under(ground.normal.distance(Vec3::Y), 1e-3);
    assert_near(sim.position(character).y, 0.0, 1e-3);
    sim.head(character, Vec3::ZERO);
    sim.run(0.25);
    assert_eq!(sim.peak(0.5, |sim| sim.velocity(character).length()), 0.0);
}

#[test]
fn it_slides_along_a_wall_of_many_panels_at_full_speed() {
    for build in BUILDS {
        let (mut sim, character) = on_a_floor();
        (0..12).for_each(|z| _ = sim.wall(build, [1.0, 3.0, 1.0], at(1.5, 1.5, z as f32)));
        sim.head(character, Vec3::new(3.0, 0.0, 3.0));
        sim.run(0.5);
        assert_under(sim.peak(2.5, |sim| sim.velocity(character).distance(Vec3::Z * 3.0)), 0.1);
        assert_near(sim.position(character).x, 1.0 - REACH, 2e-3);
    }
}

#[test]
fn it_stands_still_in_any_corner_and_walks_out_again() {
    for build in BUILDS {
        for (degrees, speed) in [(30.0, 5.0), (90.0, 0.8), (90.0, 9.0), (140.0, 5.0)] {
            let (mut sim, character) = on_a_floor();
            let half = f32::to_radians(degrees) / 2.0;
            for sign in [-1.0, 1.0] {
                let apex = at(2.0, 1.5, 0.0).with_rotation(Quat::from_rotation_y(sign * half));
                sim.wall(build, [12.0, 3.0, 1.0], apex * at(-4.0, 0.0, sign * 0.5));
            }
            sim.head(character, Vec3::new(1.0, 0.0, 0.1) * speed);
            sim.run(3.0);
            let rest = sim.position(character);
            assert_near(rest.x, 2.0 - REACH / half.sin(), 0.01);
            assert_under(sim.peak(1.0, |sim| sim.position(character).distance(rest)), 1e-4);
            sim.head(character, Vec3::NEG_X * 2.0);
            sim.run(1.0);
            assert_under(sim.position(character).x, rest.x - 1.7);
        }
    }
}

#[test]
fn it_climbs_a_step_of_its_limit_and_no_higher() {
    for build in BUILDS {
        for pace in [Vec3::X * 0.5, Vec3::X * 8.0, Vec3::new(2.0, 0.0, 3.0)] {
            for (limit, height, reached) in
                [(0.3, 0.3, 0.3), (0.3, 0.32, 0.0), (0.1, 0.15, 0.0), (0.5, 0.5, 0.5)]
            {
                let (mut sim, character) = on_a_floor();
                sim.change::<CharacterController>(character).step_height = limit;
                sim.wall(build, [40.0, height, 40.0], at(20.6, height / 2.0, 0.0));
                sim.head(character, pace);
                sim.watch(2.0, |sim| assert!(sim.ground(character).is_some()));
                let end = sim.position(character);
                assert!((end.y - reached).abs() < 2e-3, "{build:?} {pace} {height}: {end}");
            }
        }
    }
}

#[test]
fn it_takes_stairs_up_and_down_without_leaving_them() {
    for build in BUILDS {
        let (mut sim, character) = on_a_floor();
        for step in (0..8).map(|step| step as f32) {
            sim.wall(build, [20.0, 0.3, 4.0], at(11.0 + 0.3 * step, 0.15 + 0.3 * step, 0.0));
        }
        for (pace, height) in [(3.0, 2.4), (-3.0, 0.0)] {
            sim.head(character, Vec3::X * pace);
            sim.watch(1.6, |sim| assert!(sim.ground(character).is_some(), "{build:?} {pace}"));
            assert_near(sim.position(character).y, height, 2e-3);
        }
    }
}

#[test]
fn it_climbs_a_slope_of_its_limit_and_not_one_degree_more() {
    for build in BUILDS {
        for limit in [20.0f32, 45.0, 60.0] {
            for pace in [Vec3::X, Vec3::new(6.0, 0.0, 2.0)] {
                let height_on = |degrees| {
                    let (mut sim, character) = on_a_floor();
                    sim.change::<CharacterController>(character).max_slope = limit.to_radians();
                    sim.ramp(build, degrees);
                    sim.head(character, pace);
                    sim.peak(2.0, |sim| {
                        assert!(sim.ground(character).is_some(), "{build:?} {degrees} {pace}");
                        sim.position(character).y
                    })
                };
                assert!(height_on(limit) > 0.85 * (2.0 * pace.x - 1.0) * limit.to_radians().tan());
                assert_under(height_on(limit + 1.0), 0.01);
            }
        }
    }
}

#[test]
fn it_slides_off_a_steep_slope_however_it_struggles() {
    let mut sim = Sim::with_kit();
    sim.floor();
    sim.ramp(Build::Solid, 46.0);
    let character = sim.character(at(4.0, 3.4, 0.0));
    sim.head(character, Vec3::X * 5.0);
    sim.run(2.0);
    assert_under(sim.position(character).y, 0.01);
    sim.play(3.0, |sim, _| {
        sim.change::<CharacterInput>(character).jump = Some(4.0);
        assert_under(sim.position(character).y, 16.0 / (2.0 * G) + 0.05);
    });
}

#[test]
fn it_can_jump_out_of_a_steep_gully() {
    let mut sim = Sim::with_kit();
    for sign in [-1.0, 1.0] {
        let side = Transform::from_rotation(Quat::from_rotation_z(sign));
        sim.block([10.0, 1.0, 10.0], side * at(0.0, -0.5, 0.0));
    }
    let character = sim.character(at(0.3, 2.0, 0.0));
    sim.run(1.5);
    let bottom = sim.position(character).y;
    sim.change::<CharacterInput>(character).jump = Some(4.0);
    assert_within_percent(sim.peak(1.0, |sim| sim.position(character).y) - bottom, 8.0 / G, 2.0);
}

#[test]
fn it_stands_on_a_slope_and_keeps_to_it_downhill() {
    for build in BUILDS {
        let mut sim = Sim::with_kit();
        sim.floor();
        sim.ramp(build, 40.0);
        let character = sim.character(at(11.0, 9.0, 0.0));
        sim.run(1.0);
        let rest = sim.position(character);
        assert_under(sim.peak(1.0, |sim| sim.position(character).distance(rest)), 1e-5);
        assert_near(
            sim.ground(character).unwrap().normal.angle_between(Vec3::Y).to_degrees(),
            40.0,
            0.1,
        );
        sim.head(character, Vec3::NEG_X * 8.0);
        sim.watch(2.0, |sim| assert!(sim.ground(character).is_some()));
        assert_near(sim.position(character).y, 0.0, 2e-3);
    }
}

#[test]
fn it_falls_off_a_ledge() {
    let (mut sim, character) = on_a_floor();
    sim.change::<Transform>(character).translation.x = 49.0;
    sim.head(character, Vec3::X * 3.0);
    sim.run(1.5);
    assert!(sim.ground(character).is_none());
    assert_near(sim.velocity(character).x, 3.0, 0.01);
    assert_under(sim.position(character).y, -4.0);
}

#[test]
fn it_jumps_as_high_as_its_speed_says_or_to_the_ceiling() {
    let (mut sim, character) = on_a_floor();
    sim.change::<CharacterInput>(character).jump = Some(5.0);
    assert_within_percent(sim.peak(1.2, |sim| sim.position(character).y), 12.5 / G, 0.2);

    sim.block([4.0, 1.0, 4.0], at(0.0, 2.7, 0.0));
    sim.change::<CharacterInput>(character).jump = Some(5.0);
    // It rises for 0.09 s and falls for 0.28 s. Had it kept its speed, it would hang there.
    assert_near(sim.peak(0.42, |sim| sim.position(character).y), 0.39, 5e-3);
    assert!(sim.ground(character).is_some());
}

#[test]
fn it_crouches_under_a_beam_and_stands_up_only_beyond_it() {
    let (mut sim, character) = on_a_floor();
    sim.block([2.0, 1.0, 4.0], at(2.0, 1.7, 0.0));
    sim.head(character, Vec3::X * 2.0);
    sim.run(1.0);
    assert_near(sim.position(character).x, 1.0 - REACH, 2e-3);
    sim.change::<CharacterController>(character).height = 1.0;
    sim.run(0.5);
    sim.change::<CharacterController>(character).height = 1.8;
    sim.run(0.25);
    assert_near(sim.get::<CharacterState>(character).height(), 1.19, 2e-3);
    sim.run(1.0);
    assert_eq!(sim.get::<CharacterState>(character).height(), 1.8);
    assert_near(sim.get::<ColliderAabb>(character).max.y, 1.8, 2e-3);
    assert_near(sim.position(character).x, 1.0 - REACH + 3.5, 0.05);
}

#[test]
fn any_way_may_be_up() {
    for turn in [Quat::from_rotation_x(TAU / 2.0), Quat::from_euler(EulerRot::XYZ, 1.0, 2.0, -0.7)]
    {
        let (mut sim, frame) = (Sim::with_kit(), Transform::from_rotation(turn));
        sim.block([40.0, 1.0, 40.0], frame * at(0.0, -0.5, 0.0));
        sim.block([10.0, 0.3, 10.0], frame * at(7.0, 0.15, 0.0));
        let controller = CharacterController::default().with_up(turn * Dir3::Y);
        let character = sim.spawn((controller, Transform::from_translation(turn * Vec3::Y)));
        sim.run(1.0);
        sim.head(character, turn * Vec3::X * 3.0);
        sim.run(2.0);
        let local = turn.inverse() * sim.position(character);
        assert_near(local.y, 0.3, 2e-3);
        assert_near(local.x, 5.95, 0.1);
        assert_under((sim.rotation(character) * Vec3::Y).distance(turn * Vec3::Y), 2e-3);
    }
}

#[test]
fn it_rides_a_platform_that_moves_and_turns() {
    for animated in [false, true] {
        let mut sim = Sim::with_kit();
        let platform = sim.platform(8.0, ());
        let character = sim.character(at(2.0, 0.0, 0.0));
        sim.steps(4);
        let (velocity, spin) = (Vec3::new(2.0, 0.5, 0.0), Vec3::Y * 1.5);
        if !animated {
            sim.edit(platform).insert((LinearVelocity(velocity), AngularVelocity(spin)));
        }
        let mut drift = 0.0f32;
        sim.play(5.0, |sim, time| {
            let seat = *sim.get::<Transform>(platform) * Vec3::new(2.0, 0.1, 0.0);
            drift = drift.max(sim.position(character).distance(seat));
            if animated {
                let place = Transform::from_translation(velocity * time - Vec3::Y * 0.1);
                sim.edit(platform).insert(place.with_rotation(Quat::from_scaled_axis(spin * time)));
            }
        });
        println!("drift over 10 m: {drift}");
        assert_under(drift, 0.01);
        assert_under(sim.rotation(character).angle_between(sim.rotation(platform)), 0.01);
        let ground = sim.ground(character).unwrap();
        let expected = velocity + spin.cross(sim.position(character) - sim.position(platform));
        assert_eq!(ground.body, Some(platform));
        assert_under(ground.velocity.distance(expected), 0.1);
    }
}

#[test]
fn it_neither_dips_into_a_lift_nor_leaves_it() {
    for animated in [false, true] {
        let mut sim = Sim::with_kit();
        let lift = sim.platform(3.0, ());
        let character = sim.character(at(0.0, 0.0, 0.0));
        sim.steps(2);
        let (mut gap, rate) = (Span::EMPTY, TAU / 4.0);
        sim.play(60.0, |sim, time| {
            gap.take(sim.position(character).y - sim.position(lift).y);
            assert!(sim.ground(character).is_some());
            match animated {
                true => {
                    sim.change::<Transform>(lift).translation.y = 2.0 * (rate * time).sin() - 0.1
                }
                false => sim.change::<LinearVelocity>(lift).y = 2.0 * rate * (rate * time).cos(),
            }
        });
        println!("foot gap varies by {}", gap.width());
        assert_under(gap.width(), 5e-3);
    }
}

#[test]
fn a_jump_on_a_moving_platform_lands_where_it_began() {
    let mut sim = Sim::with_kit();
    let platform = sim.platform(3.0, LinearVelocity::new(6.0, 1.0, 0.0));
    let character = sim.character(at(0.0, 0.0, 0.0));
    sim.run(0.5);
    let seat = sim.position(character) - sim.position(platform);
    sim.change::<CharacterInput>(character).jump = Some(4.0);
    sim.run(1.5);
    assert_under((sim.position(character) - sim.position(platform)).distance(seat), 0.15);
}

#[test]
fn a_wall_sweeps_it_off_a_platform_and_a_moving_wall_pushes_it() {
    let mut sim = Sim::with_kit();
    sim.platform(20.0, LinearVelocity(Vec3::X * 2.0));
    sim.block([0.1, 3.0, 4.0], at(1.05, 1.6, 0.0));
    let character = sim.character(at(0.0, 0.0, 0.0));
    assert_near(sim.peak(2.0, |sim| sim.position(character).x), 1.0 - REACH, 3e-3);

    let (mut sim, character) = on_a_floor();
    let wall = (RigidBody::Kinematic, Collider::cuboid(0.2, 3.0, 4.0), LinearVelocity(Vec3::X));
    sim.spawn((wall, at(-1.1, 1.5, 0.0)));
    sim.run(3.0);
    assert_near(sim.position(character).x, 2.0 + REACH, 0.03);
}

#[test]
fn it_pushes_what_its_strength_can_slide() {
    // With μ = 0.5, 400 N slide 81 kg.
    for (mass, moves) in [(0.2, true), (10.0, true), (60.0, true), (100.0, false), (2000.0, false)]
    {
        let (mut sim, character) = on_a_floor();
        let crate_ = (RigidBody::Dynamic, Collider::cuboid(1.5, 0.8, 1.5), Mass(mass));
        let crate_ = sim.spawn((crate_, at(1.5, 0.4, 0.0)));
        sim.head(character, Vec3::X * 1.5);
        let fastest = sim.peak(3.0, |sim| sim.velocity(crate_).length());
        let moved = sim.position(crate_).x - 1.5;
        assert!(if moves { moved > 2.5 } else { moved < 0.005 }, "{mass} kg moved {moved}");
        assert_under(fastest, 1.6);
        assert_under(sim.position(character).x + 0.29, sim.position(crate_).x - 0.75);
    }
}

#[test]
fn it_weighs_on_a_sprung_platform() {
    for mass in [2.0, 200.0] {
        let mut sim = Sim::with_kit();
        let anchor = sim.anchor();
        let pan = sim.spawn((RigidBody::Dynamic, Collider::cuboid(2.0, 0.2, 2.0), Mass(mass)));
        let spring = LinearMotor::new(MotorModel::ForceBased { stiffness: 2e4, damping: 2e3 });
        sim.spawn(Joint::prismatic(anchor, pan).with_slider_axis(Vec3::Y).with_motor(spring));
        let character = sim.character(at(0.0, 0.3, 0.0));
        sim.run(6.0);
        assert_within_percent(-sim.position(pan).y, (mass + 80.0) * G / 2e4, 2.0);
        assert_near(sim.position(character).y - sim.position(pan).y, 0.1, 2e-3);
    }
}

#[test]
fn it_walks_through_sensors_and_other_layers_and_fires_the_sensors() {
    let (mut sim, character) = on_a_floor();
    let gate = Collider::cuboid(0.5, 3.0, 3.0);
    let sensor = sim.spawn((gate.clone(), Sensor, CollisionEventsEnabled, at(2.0, 1.6, 0.0)));
    sim.spawn((gate, CollisionLayers::from_bits(1, 2), at(4.0, 1.6, 0.0)));
    sim.head(character, Vec3::X * 3.0);
    sim.run(2.0);
    assert_near(sim.position(character).x, 6.0, 0.1);
    let ([start], [_]) = (sim.log::<CollisionStart>(), sim.log::<CollisionEnd>()) else {
        panic!("{:?}", sim.log::<CollisionStart>())
    };
    let pair = [start.collider1, start.collider2];
    assert!(pair.contains(&sensor) && pair.contains(&character));
}

#[test]
fn it_frees_itself_from_a_wall() {
    // The nearest way out of the wide one is through the floor.
    for (build, size) in [
        (Build::Solid, [1.0, 3.0, 9.0]),
        (Build::Solid, [6.0, 3.0, 6.0]),
        (Build::Mesh, [0.3, 3.0, 9.0]),
    ] {
        let mut sim = Sim::with_kit();
        sim.floor();
        sim.wall(build, size, at(0.0, 1.5, 0.0));
        let character = sim.character(at(0.05, 0.0, 0.0));
        sim.run(0.5);
        let end = sim.position(character);
        let is_beside = end.x.abs() > size[0] / 2.0 + 0.3 && end.y.abs() < 2e-3;
        assert!(is_beside || (end.y - 3.0).abs() < 2e-3, "{size:?}: {end}");
        assert_eq!(sim.velocity(character), Vec3::ZERO);
    }
}

#[test]
fn the_game_may_turn_it_as_it_walks_and_two_block_each_other() {
    let (mut sim, character) = on_a_floor();
    let other = sim.character(at(4.0, 0.0, 0.0));
    sim.head(character, Vec3::X * 2.0);
    sim.play(3.0, |sim, time| {
        sim.change::<Transform>(character).rotation = Quat::from_rotation_y(time * FRAC_PI_2);
    });
    assert_near(sim.position(character).x, 4.0 - 0.3 - REACH, 5e-3);
    assert_near(sim.position(other).x, 4.0, 5e-3);
    assert_under(
        sim.rotation(character).angle_between(Quat::from_rotation_y(3.0 * FRAC_PI_2)),
        0.01,
    );
}

#[test]
fn bad_parameters_are_reported_once_and_hold_it_until_mended() {
    let (mut sim, character) = on_a_floor();
    sim.head(character, Vec3::X);
    sim.change::<CharacterController>(character).radius = -0.3;
    sim.run(0.5);
    sim.assert_refused(0, character, "radius is -0.3");
    sim.change::<CharacterController>(character).radius = 0.3;
    sim.head(character, Vec3::NAN);
    sim.run(0.5);
    sim.assert_refused(1, character, "velocity");
    assert_eq!(sim.position(character).x, 0.0);
    sim.head(character, Vec3::X);
    sim.run(1.0);
    assert_near(sim.position(character).x, 1.0, 0.05);
}

#[test]
fn it_falls_when_its_ground_is_despawned() {
    let mut sim = Sim::with_kit();
    let platform = sim.platform(3.0, LinearVelocity(Vec3::X));
    let character = sim.character(at(0.0, 0.0, 0.0));
    sim.run(0.5);
    sim.edit(platform).despawn();
    sim.run(1.0);
    assert_within_percent(-sim.position(character).y, G / 2.0, 4.0);
    assert_eq!(sim.errors(), []);
}

#[test]
fn it_keeps_its_place_on_a_platform_that_starts_and_stops_at_once() {
    let mut sim = Sim::with_kit();
    let platform = sim.platform(3.0, ());
    let character = sim.character(at(0.0, 0.0, 0.0));
    sim.steps(2);
    for velocity in [Vec3::new(3.0, -4.0, 0.0), Vec3::ZERO, Vec3::new(0.0, 4.0, 2.0), Vec3::ZERO] {
        sim.play(0.5, |sim, _| {
            sim.change::<Transform>(platform).translation += velocity / 64.0;
        });
        assert_under(
            (sim.position(character) - sim.position(platform)).distance(Vec3::Y * 0.1),
            1e-3,
        );
        assert!(sim.ground(character).is_some());
    }
}

#[test]
fn it_walks_on_a_motor_driven_lift_without_holding_it_back() {
    let mut sim = Sim::with_kit();
    let anchor = sim.anchor();
    let deck =
        (RigidBody::Dynamic, Collider::cuboid(8.0, 0.2, 8.0), Mass(300.0), at(0.0, -0.1, 0.0));
    let lift = sim.spawn(deck);
    let motor =
        LinearMotor::new(MotorModel::Velocity).with_target_velocity(2.0).with_max_force(8e3);
    sim.spawn(Joint::prismatic(anchor, lift).with_slider_axis(Vec3::Y).with_motor(motor));
    let character = sim.character(at(-2.0, 0.0, 0.0));
    sim.head(character, Vec3::X * 2.0);
    sim.run(0.5);
    let gap = |sim: &Sim| (sim.position(character).y - sim.position(lift).y - 0.1).abs();
    assert_under(sim.peak(1.5, gap), 2e-3);
    assert_within_percent(sim.velocity(lift).y, 2.0, 1.0);
    assert_near(sim.position(character).x, 2.0, 0.1);
}

#[test]
fn it_walks_round_a_planet() {
    let mut sim = Sim::with_kit();
    sim.spawn((RigidBody::Static, Collider::sphere(3.0)));
    let character = sim.character(at(0.0, 3.0, 0.0));
    sim.steps(2);
    // Its capsule's lower centre, not its feet, goes at its pace.
    sim.play(TAU * (3.0 + REACH) / 4.0 / 2.0, |sim, _| {
        let up = Dir3::new(sim.position(character)).unwrap();
        sim.change::<CharacterController>(character).up = up;
        sim.head(character, up.cross(Vec3::Z) * 4.0);
        assert!(sim.ground(character).is_some());
        assert_near(sim.position(character).length(), 3.0, 5e-3);
    });
    assert_under(sim.position(character).y, -2.8);
}

#[test]
fn it_roams_rough_ground_without_sinking_in() {
    let (mut sim, mut rng) = (Sim::with_kit(), fastrand::Rng::with_seed(2));
    let heights = (0..30).map(|_| (0..30).map(|_| rng.f32()).collect()).collect();
    let terrain = Collider::heightfield(heights, Vec3::new(30.0, 1.3, 30.0));
    sim.spawn((RigidBody::Static, terrain.clone()));
    let character = sim.character(at(0.0, 2.0, 0.0));
    let mut travelled = 0.0;
    for _ in 0..30 {
        let goal = Vec3::new(rng.f32() - 0.5, 0.0, rng.f32() - 0.5) * 20.0;
        sim.head(character, (goal - sim.position(character)).with_y(0.0).normalize() * 5.0);
        sim.change::<CharacterInput>(character).jump = rng.bool().then_some(4.0);
        sim.watch(0.5, |sim| {
            let center = sim.position(character) + Vec3::Y * REACH;
            assert!(terrain.distance_to_point(Vec3::ZERO, Quat::IDENTITY, center, false) > 0.3);
            assert_under(sim.velocity(character).length(), 25.0);
            travelled += sim.velocity(character).xz().length() * sim.dt();
        });
    }
    assert!(travelled > 30.0 && sim.position(character).y > -0.1, "{travelled}");
}

#[test]
fn a_launch_throws_it_along_a_parabola() {
    let (mut sim, character) = on_a_floor();
    sim.change::<CharacterState>(character).launch(Vec3::new(3.0, 6.0, 0.0));
    sim.run(1.0);
    assert_under(sim.position(character).distance(Vec3::new(3.0, 6.0 - G / 2.0, 0.0)), 2e-3);
}
