//! Scenes at the edge of what a game might ask for, by design or by mistake.
//!
//! Units are SI. `Scene::new` takes the friction coefficient, the seconds of a run and the camera's
//! view.

use glam::Vec3;

use crate::{Body, Geometry, Look, Pose, Scene, hard, speed};

/// Cubes and balls of 1 m, all spawned at one point over a floor.
pub fn one_point(count: usize) -> Scene {
    let mut scene = Scene::new(0.5, 10.0, (Vec3::Y * 3.0, 60.0)).with_floor(400.0);
    for index in 0..count {
        let geometry = if index % 2 == 0 { Geometry::cube(1.0) } else { Geometry::Ball(0.5) };
        scene.add(Body::new(geometry, Vec3::Y * 3.0));
    }
    scene
}

/// A slab that lies on a square of `side` × `side` balls, and weighs as much as all of them.
pub fn slab_on_balls(side: usize) -> Scene {
    let width = 1.2 * side as f32;
    let mut scene = Scene::new(0.5, 3.0, (Vec3::Y, 1.5 * width)).with_floor(2.0 * width);
    let (pitch, jitter) = (1.2, 0.0);
    for place in
        speed::grid(side, pitch, jitter, &mut fastrand::Rng::with_seed(0)).take(side * side)
    {
        scene.add(Body::new(Geometry::Ball(0.5), place.with_y(0.5)).weighing(1.0));
    }
    let slab = Body::new(Geometry::Box(Vec3::new(width, 1.0, width)), Vec3::Y * 1.5);
    scene.add(slab.weighing((side * side) as f32));
    scene
}

/// A chain of links 0.5 m long that hangs straight down.
pub fn long_chain(links: usize) -> Scene {
    let length = 0.5 * links as f32;
    let mut scene = Scene::new(0.5, 10.0, (Vec3::NEG_Y * 0.5 * length, 1.5 * length));
    let hook = scene.add(Body::new(Geometry::Ball(0.15), Vec3::ZERO).fixed().without_contacts());
    let end = Body::new(Geometry::Ball(0.25), Vec3::ZERO).weighing(1.0).without_contacts();
    hard::hang_chain(&mut scene, hook, Vec3::NEG_Y, links, end);
    scene
}

/// A cube of each power of ten from 1 mm to 10 km, which starts a tenth of its side above the
/// floor.
pub fn all_sizes() -> Scene {
    let mut scene = Scene::new(0.5, 30.0, (Vec3::Y, 20.0));
    scene.add(Body::new(Geometry::Box(Vec3::new(6e4, 1.0, 6e4)), Vec3::NEG_Y * 0.5).fixed());
    for side in (-3..=4).map(|power| 10f32.powi(power)) {
        scene.add(Body::new(Geometry::cube(side), Vec3::new(2.0, 0.6, 0.0) * side));
    }
    scene
}

/// A ball and a cube of 10 cm that set off at 1,000 km/s in a closed room 10 m across, and bounce.
pub fn ricochet() -> Scene {
    let room = Scene::new(0.5, 5.0, (Vec3::Y * 5.0, 25.0)).with_floor(12.0).with_walls(10.0, 10.0);
    let mut scene = Scene { restitution: 0.9, ..room };
    let ceiling = Body::new(Geometry::Box(Vec3::new(12.0, 1.0, 12.0)), Vec3::Y * 10.5).fixed();
    scene.add(Body { look: Look::Hidden, ..ceiling });
    scene.add(
        Body::new(Geometry::cube(0.1), Vec3::Y * 3.0).moving(Vec3::new(-0.6, 0.48, 0.64) * 1e6),
    );
    scene.add(
        Body::new(Geometry::Ball(0.05), Vec3::Y * 5.0).moving(Vec3::new(0.8, 0.36, 0.48) * 1e6),
    );
    scene
}

/// A tower of ten cubes, 10 km from the origin along each axis.
pub fn far_tower() -> Scene {
    let (count, side, spacing) = (10, 1.0, 0.0);
    hard::tower(count, side, spacing).placed(Pose::at(Vec3::splat(1e4)))
}
