//! Large and dense piles that are built at rest stay as they were built.

use cairn_physics::glam::{UVec3, Vec3};
use cairn_scenes::{Body, Geometry, Scene};

use crate::figures::{assert_at_most, greatest};
use crate::scenes::{self, pallet, pyramid};
use crate::trial::{MM, Trial};

/// A dry wall of house bricks in running bond, with a half brick at each end of every other course.
pub fn brick_wall(length: u8, courses: u8) -> Scene {
    const BRICK: Vec3 = Vec3::new(0.225, 0.075, 0.11);
    const HEAD_JOINT: f32 = 0.002;
    let mut scene = scenes::floor();
    for course in 0..courses {
        let offset = 0.5 * f32::from(course % 2);
        for start in (0..length + course % 2).map(|i| f32::from(i) - offset) {
            let (from, to) = (start.max(0.0), (start + 1.0).min(length.into()));
            let lengths = BRICK.with_x(BRICK.x * (to - from) - HEAD_JOINT);
            let position = BRICK * Vec3::new(from.midpoint(to), f32::from(course) + 0.5, 0.0);
            let mass = 2000.0 * lengths.element_product();
            scene.add(Body::new(Geometry::Box(lengths), position).weighing(mass));
        }
    }
    scene
}

#[test]
fn a_pallet_of_216_light_cubes_bears_a_tonne() {
    Trial::new(pallet(UVec3::splat(6), 1e3)).assert_stands(3.0, 2.0 * MM);
}

#[test]
fn a_pallet_of_125_light_cubes_bears_ten_tonnes() {
    Trial::new(pallet(UVec3::splat(5), 1e4)).assert_stands(3.0, 2.0 * MM);
}

/// The wall is plumb, 3 m tall and 0.11 m thick, so it would have to lean by 2° to tip.
#[test]
fn a_brick_wall_of_forty_courses_stands() {
    Trial::new(brick_wall(12, 40)).assert_stands(7.0, 2.0 * MM);
}

#[test]
fn a_pyramid_of_base_10_does_not_sag() {
    Trial::new(pyramid(10)).assert_stands(3.0, 2.0 * MM);
}

#[test]
fn a_pyramid_of_base_20_does_not_sag() {
    Trial::new(pyramid(20)).assert_stands(3.0, 2.0 * MM);
}

#[test]
fn a_pyramid_of_base_50_does_not_sag() {
    Trial::new(pyramid(50)).assert_stands(3.0, 2.0 * MM);
}

#[test]
fn a_pyramid_of_base_100_sags_by_under_a_centimetre() {
    Trial::new(pyramid(100)).assert_stands(3.0, 10.0 * MM);
}

/// The wall weighs 1.3 t and the pellet brings 0.6 N·s, so only the brick that it hits can move.
#[test]
fn a_pellet_does_not_shift_a_wall() {
    for height in [0.4, 1.3, 2.1] {
        let mut scene = brick_wall(12, 30);
        let (bricks, pellet) = (scene.bodies.len() - 1, Geometry::Ball(0.01));
        // The pellet falls by 0.3 m on its way.
        let start = Vec3::new(1.2, height + 0.3, -15.0);
        scene.add(Body::new(pellet, start).weighing(0.01).moving(Vec3::Z * 60.0));
        let mut trial = Trial::new(scene);
        trial.run(3.0);
        assert!(trial.last_position().z < 0.0, "the pellet has missed");
        let shifts = trial.dynamic_bodies().take(bricks).map(|(_, moved)| moved.length());
        assert_at_most("shift in mm", greatest(shifts) / MM, 10.0);
    }
}
