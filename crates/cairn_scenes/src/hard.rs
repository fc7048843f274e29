//! Scenes that a few projected Gauss-Seidel iterations cannot hold: high mass ratios, tall stacks,
//! thin arches and deep piles.
//!
//! Units are SI. `Scene::new` takes the friction coefficient, the seconds of a run and the camera's
//! view.

use std::f32::consts::PI;

use glam::{Quat, Vec3};

use crate::{Body, Geometry, JointKind, Scene};

/// A 1 m cube of this mass, let go `drop` metres above a cube of 1 kg.
pub fn anvil(mass: f32, drop: f32) -> Scene {
    let mut scene = Scene::new(0.5, 5.0, (Vec3::Y, 7.0)).with_floor(10.0);
    scene.add(Body::new(Geometry::cube(1.0), Vec3::Y * 0.5).weighing(1.0));
    scene.add(Body::new(Geometry::cube(1.0), Vec3::Y * (1.5 + drop)).weighing(mass));
    scene
}

/// A tower of cubes of this side, with gaps of `spacing` between them. Cube i is off centre by (sin
/// i, cos 1.7i) times 2% of a side.
pub fn tower(count: usize, side: f32, spacing: f32) -> Scene {
    let height = count as f32 * side;
    let mut scene =
        Scene::new(0.6, 20.0, (Vec3::Y * 0.5 * height, 1.6 * height)).with_floor(4.0 * height);
    for i in (0..count).map(|i| i as f32) {
        let position = Vec3::new(0.02 * i.sin(), i + 0.5, 0.02 * (1.7 * i).cos()) * side;
        scene.add(Body::new(Geometry::cube(side), position + Vec3::Y * i * spacing));
    }
    scene
}

/// A chain of twenty links of 0.5 m and 1 kg from the origin, with a ball of 1,000 kg, released
/// horizontally.
pub fn chain() -> Scene {
    let mut scene = Scene::new(0.5, 10.0, (Vec3::NEG_Y * 5.0, 26.0));
    let hook = scene.add(Body::new(Geometry::Ball(0.15), Vec3::ZERO).fixed().without_contacts());
    hang_chain(
        &mut scene,
        hook,
        Vec3::X,
        20,
        Body::new(Geometry::Ball(0.5), Vec3::ZERO).weighing(1000.0).without_contacts(),
    );
    scene
}

/// Hangs `ball` from `hook` on a straight chain of links 0.5 m long.
pub(crate) fn hang_chain(
    scene: &mut Scene,
    hook: usize,
    direction: Vec3,
    links: usize,
    ball: Body,
) {
    let start = Vec3::from(scene.bodies[hook].pose.position);
    let along = |distance: f32| start + direction * distance;
    let mut previous = hook;
    for i in (0..links).map(|i| i as f32) {
        let link = Body::new(Geometry::Box(Vec3::new(0.5, 0.1, 0.1)), along(0.5 * i + 0.25));
        let link = scene.add(
            link.turned(Quat::from_rotation_arc(Vec3::X, direction))
                .weighing(1.0)
                .without_contacts(),
        );
        scene.join(JointKind::Ball, [previous, link], along(0.5 * i), Vec3::X);
        previous = link;
    }
    let (end, radius) =
        (0.5 * links as f32, if let Geometry::Ball(radius) = ball.geometry { radius } else { 0.0 });
    let ball = scene.add(Body { pose: crate::Pose::at(along(end + radius)), ..ball });
    scene.join(JointKind::Ball, [previous, ball], along(end), Vec3::X);
}

/// A half circle of 21 flush stones, of mid radius 5 and depth 2, with the keystone last.
///
/// Such an arch stands only if its thickness is over 0.107 of its radius.
pub fn arch(thickness_over_radius: f32) -> Scene {
    const STONES: usize = 21;
    let mut scene = Scene::new(0.8, 10.0, (Vec3::Y * 2.5, 15.0)).with_floor(40.0);
    let radii = [-0.5, 0.5].map(|side| 5.0 * (1.0 + side * thickness_over_radius));
    let spoke = |joint: f32| Quat::from_rotation_z(PI * joint / STONES as f32) * Vec3::X;
    for stone in (0..STONES).filter(|&stone| stone != STONES / 2).chain([STONES / 2]) {
        let center = spoke(stone as f32 + 0.5) * 5.0;
        let corner = |i: usize| {
            spoke((stone + i % 2) as f32) * radii[i / 2 % 2] + Vec3::Z * [-1.0, 1.0][i / 4]
        };
        scene.add(Body::new(Geometry::Hull((0..8).map(|i| corner(i) - center).collect()), center));
    }
    scene
}

/// The diameter of one of the [`beads`], in metres.
pub const BEAD: f32 = 0.026;

/// 1,000 beads of 10 g, with μ = 0.3, poured into a box of 0.2 × 0.2.
pub fn beads() -> Scene {
    let mut scene =
        Scene::new(0.3, 5.0, (Vec3::Y * 0.22, 0.9)).with_floor(2.0).with_walls(0.2, 1.0);
    let mut rng = fastrand::Rng::with_seed(1);
    for position in crate::speed::grid(7, 0.028, 0.0008, &mut rng).take(1000) {
        scene.add(Body::new(Geometry::Ball(0.5 * BEAD), position).weighing(0.01));
    }
    scene
}
