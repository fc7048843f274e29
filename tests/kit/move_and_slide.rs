//! Shapes that are moved through the world by `MoveAndSlide`.

use std::time::Duration;

use bevy::ecs::system::RunSystemOnce;
use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

/// A ball of radius 0.5 moves for a second from `start`, at a wall whose face is x = 2.
fn slide(start: Vec3, response: MoveAndSlideHitResponse) -> MoveAndSlideOutput {
    let mut sim = Sim::new();
    sim.block([2.0, 50.0, 50.0], at(3.0, 0.0, 0.0));
    sim.spawn((Collider::sphere(0.2), Sensor, at(1.0, 0.0, 0.7)));
    sim.steps(1);
    let run = move |mover: MoveAndSlide| {
        let (ball, velocity) = (Collider::sphere(0.5), Vec3::new(6.0, 0.0, 4.0));
        let (second, config) = (Duration::from_secs(1), MoveAndSlideConfig::default());
        mover.move_and_slide(
            &ball,
            start,
            Quat::IDENTITY,
            velocity,
            second,
            &config,
            &default(),
            |_| response,
        )
    };
    sim.world_mut().run_system_once(run).unwrap()
}

#[test]
fn a_hit_is_slid_along_passed_through_or_stopped_at() {
    let slid = slide(Vec3::ZERO, MoveAndSlideHitResponse::Accept);
    assert_under(slid.position.distance(Vec3::new(1.49, 0.0, 4.0)), 1e-3);
    assert_under(slid.projected_velocity.distance(Vec3::Z * 4.0), 1e-4);
    let passed = slide(Vec3::ZERO, MoveAndSlideHitResponse::Ignore);
    assert_under(passed.position.distance(Vec3::new(6.0, 0.0, 4.0)), 1e-3);
    let stopped = slide(Vec3::ZERO, MoveAndSlideHitResponse::Abort);
    assert_under(stopped.position.distance(Vec3::new(1.49, 0.0, 1.49 * 4.0 / 6.0)), 1e-3);
}

#[test]
fn a_shape_that_starts_in_a_wall_is_freed_first() {
    let slid = slide(Vec3::X * 2.2, MoveAndSlideHitResponse::Accept);
    assert_under(slid.position.distance(Vec3::new(1.49, 0.0, 4.0)), 1e-3);
}

#[test]
fn no_allowed_velocity_is_nearer_than_the_projected_one() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut vector = || Vec3::new(rng.f32(), rng.f32(), rng.f32()) * 2.0 - 1.0;
    for count in (0..200).map(|round| round % 5) {
        let normals: Vec<_> = (0..count).map(|_| Dir3::new(vector()).unwrap()).collect();
        let velocity = vector();
        let projected = MoveAndSlide::project_velocity(velocity, &normals);
        assert!(normals.iter().all(|normal| normal.dot(projected) > -1e-5));
        for other in (0..200).map(|_| vector()) {
            let is_allowed = normals.iter().all(|normal| normal.dot(other) >= 0.0);
            assert!(!is_allowed || other.distance(velocity) > projected.distance(velocity) - 1e-5);
        }
    }
}
