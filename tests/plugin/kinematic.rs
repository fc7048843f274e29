//! Kinematic bodies carry what rides on them, however they are driven.

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

/// Gently enough for friction to hold the rider.
fn course(time: f32) -> Transform {
    let progress = 1.0 - time.cos();
    at(2.0 * progress, progress, 0.0).with_rotation(Quat::from_rotation_y(0.8 * progress))
}

/// A platform's velocity changes in jumps, and friction lets a rider slip by Δv²/2μg after each. Over the
/// hundred steps of half a swing, at up to 3 m/s², that comes to this.
const SLIP: f32 = 0.025;

#[derive(Component)]
struct Animated;

fn animate(time: Res<Time>, mut platforms: Query<&mut Transform, With<Animated>>) {
    platforms.iter_mut().for_each(|mut transform| *transform = course(time.elapsed_secs()));
}

fn platform() -> impl Bundle {
    (RigidBody::Kinematic, Collider::cuboid(4.0, 0.2, 4.0))
}

/// The farthest that a cube strays from its place on the platform.
fn slip(sim: &mut Sim, platform: Entity, frames: usize, cube: Entity) -> f32 {
    let slips = (0..frames).map(|_| {
        sim.update();
        let offset = sim.get::<Position>(cube).0 - sim.get::<Position>(platform).0;
        (sim.get::<Rotation>(platform).inverse() * offset).distance(Vec3::new(1.0, 0.35, 0.0))
    });
    slips.fold(0.0, f32::max)
}

#[test]
fn a_platform_with_a_velocity_wakes_and_carries_a_sleeper() {
    let mut sim = Sim::new();
    let (lift, cube) = (sim.spawn(platform()), sim.cube(0.5, at(1.0, 0.35, 0.0)));
    sim.run(1.0);
    assert!(sim.is_asleep(cube));
    sim.edit(lift).insert(LinearVelocity(Vec3::new(0.1, 0.05, 0.0)));
    assert_under(slip(&mut sim, lift, 640, cube), 3e-3);
    assert_near(sim.position(cube).x, 2.0, 3e-3);
}

#[test]
fn an_animated_platform_carries_its_rider_at_any_frame_rate() {
    for (rate, fixed) in [(64.0, true), (30.0, true), (30.0, false), (60.0, false), (144.0, false)]
    {
        let mut sim = Sim::new();
        sim.frames_at(rate);
        if fixed {
            sim.add_systems(FixedUpdate, animate)
        } else {
            sim.add_systems(Update, animate)
        };
        let (lift, cube) = (sim.spawn((platform(), Animated)), sim.cube(0.5, at(1.0, 0.35, 0.0)));
        let slip = slip(&mut sim, lift, 8 * rate as usize, cube);
        assert!(slip < SLIP, "{slip} at {rate} Hz");
        assert_under(
            sim.get::<Position>(lift).distance(sim.position(lift)),
            if fixed { 1e-4 } else { 0.15 },
        );
        assert_eq!(sim.velocity(lift), Vec3::ZERO);
    }
}

#[test]
fn a_platform_under_an_animated_parent_carries_a_rider_that_is_its_child() {
    let mut sim = Sim::new();
    sim.add_systems(FixedUpdate, animate);
    let arm = sim.spawn((Transform::default(), Animated));
    let lift = sim.spawn((platform(), ChildOf(arm)));
    let cube = sim.cube(0.5, (at(1.0, 0.35, 0.0), ChildOf(lift)));
    assert_under(slip(&mut sim, lift, 300, cube), SLIP);
    assert_under(sim.position(cube).distance(Vec3::new(1.0, 0.35, 0.0)), SLIP);
}

#[test]
fn a_platform_stops_where_its_animation_does_and_a_jump_flings_nothing() {
    let mut sim = Sim::new();
    let (lift, cube) = (sim.spawn(platform()), sim.cube(0.5, at(1.0, 0.35, 0.0)));
    sim.update();
    sim.edit(lift).insert(at(0.01, 0.0, 0.0));
    sim.run(1.5);
    assert!(sim.get::<Position>(lift).0 == Vec3::X * 0.01 && sim.is_asleep(cube));
    sim.edit(lift).insert(at(0.0, 10.0, 0.0));
    sim.steps(3);
    assert_eq!(sim.get::<Position>(lift).0, Vec3::Y * 10.0);
    assert_near(sim.velocity(cube).y, -3.0 * G * sim.dt(), 1e-3);
}

#[test]
fn custom_integration_leaves_the_velocity_to_the_game() {
    let mut sim = Sim::new();
    sim.add_systems(FixedUpdate, animate);
    let lift =
        sim.spawn((platform(), Animated, CustomPositionIntegration, LinearVelocity(Vec3::Z)));
    let cube = sim.cube(0.5, at(1.0, 0.35, 0.0));
    assert_under(slip(&mut sim, lift, 100, cube), SLIP);
    assert_eq!((sim.velocity(lift), sim.position(lift).z), (Vec3::Z, 0.0));
}
