//! What a game might ask for by design or by mistake works, or is reported as not held.

use cairn_physics::glam::Vec3;
use cairn_physics::limits::MAX_OVERLAPS;
use cairn_scenes::{Run, Scene, extremes};

/// Takes the steps, asserts that no body runs away, and calls `look` after each.
fn run(scene: &Scene, steps: usize, mut look: impl FnMut(&Run)) -> Run {
    let mut run = Run::new(scene);
    for _ in 0..steps {
        run.step();
        assert!(run.world.runaway_bodies().is_empty());
        look(&run);
    }
    run
}

fn worst_error(run: &Run) -> f32 {
    run.world.stats().worst_island.map_or(0.0, |island| island.error)
}

#[test]
fn a_crowd_at_one_point_has_few_pairs_stays_on_the_floor_and_is_reported() {
    let count = 1000;
    let few = |run: &Run| assert!(run.world.stats().potential_contacts < 2 * MAX_OVERLAPS * count);
    let run = run(&extremes::one_point(count), 90, few);
    assert!((1..=count).all(|body| run.position(body).y > 0.0));
    assert!(worst_error(&run) > 0.5);
}

#[test]
fn a_small_crowd_comes_apart() {
    let run = run(&extremes::one_point(3 * MAX_OVERLAPS), 900, |_| {});
    let places: Vec<_> = (1..run.bodies.len()).map(|body| run.position(body)).collect();
    assert!(
        places.iter().enumerate().all(|(i, a)| places[..i].iter().all(|b| a.distance(*b) > 0.95))
    );
}

#[test]
fn a_slab_rests_on_ten_thousand_balls() {
    let run = run(&extremes::slab_on_balls(100), 15, |_| {});
    assert_eq!(run.world.stats().active_contacts, 20_000);
    assert!((run.last().pose().position.y - 1.5).abs() < 1e-3);
}

#[test]
fn a_chain_of_ten_thousand_does_not_stretch() {
    let scene = extremes::long_chain(10_000);
    let (end, length) = (scene.bodies.len() - 1, 5000.0);
    let start = Vec3::from(scene.bodies[end].pose.position);
    run(&scene, 60, |run| assert!(run.position(end).distance(start) < 1e-5 * length));
}

#[test]
fn cubes_from_a_millimetre_to_ten_kilometres_come_to_rest_on_one_floor() {
    let scene = extremes::all_sizes();
    let run = run(&scene, scene.steps(), |_| {});
    for (body, side) in (1..).zip((-3..=4).map(|power| 10f32.powi(power))) {
        assert!(
            run.position(body).distance(Vec3::new(2.0, 0.5, 0.0) * side) < 2e-3 * side,
            "{side}"
        );
    }
}

#[test]
fn a_thousand_kilometres_a_second_stay_in_a_closed_room() {
    let scene = extremes::ricochet();
    run(&scene, scene.steps(), |run| {
        for body in run.bodies.len() - 2..run.bodies.len() {
            assert!((run.position(body) - Vec3::Y * 5.0).abs().max_element() < 5.0);
        }
    });
}

#[test]
fn a_tower_stands_ten_kilometres_from_the_origin() {
    let scene = extremes::far_tower();
    let top = scene.bodies[scene.bodies.len() - 1].pose.position;
    run(&scene, scene.steps(), |run| assert!(run.last().pose().position.distance(top) < 0.01));
}
