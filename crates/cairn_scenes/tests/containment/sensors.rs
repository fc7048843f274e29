//! Sensors see the path that a body really took.

use cairn_physics::glam::Vec3;
use cairn_physics::{BodyId, ContactChange, Material};
use cairn_scenes::Geometry;

use crate::rig::{Part, Rig};

/// Runs, and returns how many contacts each of these bodies started.
fn starts(rig: &mut Rig, seconds: f32, bodies: &[BodyId]) -> Vec<usize> {
    let mut counts = vec![0; bodies.len()];
    rig.peak(seconds, |rig| {
        let started =
            rig.world.contact_events().iter().filter(|it| it.change == ContactChange::Started);
        for side in started.flat_map(|event| event.sides) {
            let body = rig.world.collider(side.collider).unwrap().body().id();
            bodies.iter().position(|&it| it == body).into_iter().for_each(|i| counts[i] += 1);
        }
        0.0
    });
    counts
}

#[test]
fn bouncing_balls_trip_a_sensor_that_lines_a_wall() {
    let (mut rig, rubber) = (Rig::weightless(), Material::new(0.5, 0.8));
    let slab = |width: f32| {
        Part::fixed(&Geometry::Box(Vec3::new(width, 4.0, 20.0))).made_of(rubber.clone())
    };
    rig.add(slab(1.0).at(Vec3::X * 0.5));
    rig.add(slab(0.02).at(Vec3::X * -0.01).sensing());
    let ball = |i| {
        let from = Vec3::new(-2.0 - 0.027 * i as f32, 0.0, 0.4 * i as f32 - 4.0);
        rig.add(Part::ball(0.033, 0.06).made_of(rubber.clone()).at(from).moving(Vec3::X * 30.0))
    };
    let balls: Vec<_> = (0..20).map(ball).collect();
    assert_eq!(starts(&mut rig, 0.5, &balls), [1; 20]);
    assert!(balls.iter().all(|&ball| rig.velocity(ball).x < -20.0));
}

#[test]
fn tumbling_rods_trip_a_mesh_sensor() {
    let mut rig = Rig::weightless();
    let sheet = Geometry::grid(1, 1, |i, j| 12.0 * Vec3::new(0.0, i as f32 - 0.5, j as f32 - 0.5));
    rig.add(Part::fixed(&sheet).sensing());
    let rod = |i: i32| {
        let from = Vec3::new(-2.0 - 0.037 * i as f32, (i % 10) as f32 - 4.5, (i / 10) as f32 - 4.5);
        rig.add(
            Part::capsule(0.015, 0.3, 0.2).at(from).moving(Vec3::X * 30.0).spinning(Vec3::Z * 40.0),
        )
    };
    let rods: Vec<_> = (0..100).map(rod).collect();
    assert_eq!(starts(&mut rig, 0.4, &rods), [1; 100]);
}
