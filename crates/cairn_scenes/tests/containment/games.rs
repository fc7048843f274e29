//! The toys of the gallery keep their pieces.

use cairn_physics::BodyKind;
use cairn_physics::glam::{Vec3, Vec3Swizzles};
use cairn_scenes::{Look, Run, Scene, games};

/// Runs a scene, and calls `check` after each step with each dynamic body's index, its position in
/// the frame of the first body that is not drawn solid, and whether the step was the last.
fn watch(scene: &Scene, mut check: impl FnMut(usize, Vec3, bool)) {
    let mut run = Run::new(scene);
    let frame = scene.bodies.iter().position(|body| body.look != Look::Solid).unwrap();
    for step in 1..=scene.steps() {
        run.step();
        assert_eq!(run.world.stats().clamped_bodies, 0);
        for index in
            (0..scene.bodies.len()).filter(|&index| scene.bodies[index].kind == BodyKind::Dynamic)
        {
            let place =
                run.body(frame).pose().inverse_transform_point(run.body(index).pose().position);
            check(index, place.into(), step == scene.steps());
        }
    }
}

#[test]
fn every_marble_ends_in_the_bowl() {
    watch(&games::marble_run(), |marble, place, is_last| {
        assert!(
            !is_last || place.xz().length() < 0.12 && place.y < 0.1,
            "marble {marble} at {place}"
        );
    });
}

#[test]
fn the_dice_stay_in_their_cup() {
    watch(&games::dice_cup(), |die, place, _| {
        assert!(place.xz().length() < 0.055 && place.y.abs() < 0.06, "die {die} at {place}");
    });
}

#[test]
fn the_balls_stay_on_the_pinball_table() {
    watch(&games::pinball(), |ball, place, _| {
        let is_under_glass = (-0.037..0.0).contains(&place.y);
        assert!(
            is_under_glass && place.x.abs() < 0.26 && place.z.abs() < 0.55,
            "ball {ball} at {place}"
        );
    });
}
