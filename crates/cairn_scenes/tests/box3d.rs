//! Box3D's benchmark scenes have Box3D's counts, and what moves in them by script moves as there.

use cairn_scenes::glam::Vec3;
use cairn_scenes::{BodyKind, Run, Scene, box3d};

#[test]
fn the_counts_are_those_of_box3d() {
    // The steps, and then the dynamic bodies, the other bodies and the joints at the end.
    let counts = [
        ("large_pyramid", [200, 5050, 1, 0]),
        ("many_pyramids", [100, 10_780, 1, 0]),
        ("joint_grid", [100, 9900, 100, 19_800 - 99]),
        ("convex_pile", [500, 5120, 1, 0]),
        ("junkyard", [500, 10_584, 6, 0]),
        ("washer", [1000, 8000, 2, 0]),
        ("rain", [400, 4200, 200, 4200 - 300]),
        ("trees", [500, 50, 1, 0]),
        ("large_world", [500, 99, 1_000_000, 0]),
    ];
    let found = box3d::SCENES.iter().map(|entry| {
        let scene = (entry.build)().after(usize::MAX);
        let dynamic = scene.bodies.iter().filter(|body| body.kind == BodyKind::Dynamic).count();
        (entry.name, [scene.steps(), dynamic, scene.bodies.len() - dynamic, scene.joints.len()])
    });
    assert_eq!(found.collect::<Vec<_>>(), counts);
}

#[test]
fn the_post_of_the_junkyard_goes_round() {
    let mut scene = box3d::junkyard();
    scene.bodies.retain(|body| body.kind == BodyKind::Kinematic);
    let mut run = Run::new(&scene);
    (0..15 * 60).for_each(|_| run.step());
    assert!(run.position(0).distance(Vec3::NEG_Z * 35.0) < 0.01, "{}", run.position(0));
}

#[test]
fn a_run_ends_with_the_figures_that_the_waves_leave() {
    // With a wave in each step, the last figures have no time to fall.
    let mut scene = box3d::rain();
    let mut waves = scene.waves.to_vec();
    waves.iter_mut().enumerate().for_each(|(step, wave)| wave.step = step);
    scene.waves = waves.into();
    let mut run = Run::new(&scene);
    scene.waves.iter().for_each(|_| run.step());

    let end = scene.after(usize::MAX);
    assert_eq!([run.bodies.len(), run.joints.len()], [end.bodies.len(), end.joints.len()]);
    let poses: Vec<_> = (0..end.bodies.len()).map(|body| run.body(body).pose()).collect();
    for (pose, body) in poses.iter().zip(&end.bodies) {
        assert!(pose.position.distance(body.pose.position) < 0.5);
    }
    assert!(end.joints.iter().all(|joint| Scene::joint_gap(joint, &poses) < 0.05));
}
