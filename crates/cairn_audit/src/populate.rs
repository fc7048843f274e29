//! Fills a scene with the copies of a structure or mechanism, a crowd of loose bodies and a distant
//! bystander. They are placed so that none touches another. The units are one body's size and mass,
//! with g = 1.

use std::f32::consts::TAU;
use std::ops::Range;

use cairn_scenes::{Body, BodyKind, Geometry, Joint, Pose, Scene};
use fastrand::Rng;
use glam::{EulerRot, Quat, Vec3};

use crate::random::Distributions;
use crate::scale::Scale;
use crate::structure::{bounds, scene_with_friction};

/// One copy of a structure or a mechanism in a scene.
#[derive(Clone, Debug)]
pub(crate) struct Instance {
    /// The indices of the copy's bodies in the scene.
    pub bodies: Range<usize>,
    /// The transform from the structure's own frame to the scene's.
    pub place: Pose,
}

/// Adds copies of a structure on a square grid. The grid is centred on the origin, where `f32` is
/// finest.
pub(crate) fn add_copies(scene: &mut Scene, structure: &Scene, copies: u32) -> Vec<Instance> {
    let [min, max] = bounds(structure);
    let columns = (copies as f32).sqrt().ceil() as u32;
    let cell = |index: u32| Vec3::new((index % columns) as f32, 0.0, (index / columns) as f32);
    let middle = 0.5 * cell(copies - 1).with_x(columns as f32 - 1.0);
    let add = |index| {
        let place = Pose::at((cell(index) - middle) * (max - min + 2.0) - min.midpoint(max));
        Instance { bodies: append(scene, structure.clone().placed(place)), place }
    };
    (0..copies).map(add).collect()
}

/// Adds a pit below everything else, into which `count` loose bodies of mixed shapes and masses
/// fall for about `time`, under a gravity of one. The crowd lacks the energy to rise to the rest of
/// the scene, and the rest lacks the time to fall to the crowd.
pub(crate) fn add_crowd(scene: &mut Scene, count: u32, time: f32, rng: &mut Rng) {
    // The height that the pit and its crowd stay within, in sizes of the crowd's bodies.
    const HEIGHT: f32 = 40.0;
    let geometries = [
        Geometry::cube(1.0),
        Geometry::Ball(0.5),
        Geometry::Capsule(0.3, 0.8),
        Geometry::icosahedron(0.7),
    ];
    let mut crowd =
        scene_with_friction(scene.friction).with_floor(10.0).with_walls(8.0, 0.5 * HEIGHT);
    for i in 0..count as usize {
        let cell = Vec3::new((i % 4) as f32 - 1.5, (i / 16) as f32 + 1.0, (i / 4 % 4) as f32 - 1.5);
        let [a, b, c] = [(); 3].map(|()| rng.uniform(0.0..=TAU));
        let body = Body::new(geometries[rng.u32(..4) as usize].clone(), cell * 1.8)
            .turned(Quat::from_euler(EulerRot::YXY, a, b, c))
            .moving(Vec3::NEG_Y * rng.uniform(0.0..=2.0));
        crowd.add(body.weighing(rng.log_uniform(1.0..=100.0)));
    }
    // With bodies of this length the crowd has landed by about half of `time`, and goes on
    // tumbling.
    let length = (time * time / 100.0).max(0.5);
    Scale { length, mass: length.powi(3), time: length.sqrt() }.apply(&mut crowd);
    let floor = bounds(scene)[0].y - 0.5 * time * time - HEIGHT * length;
    append(scene, crowd.placed(Pose::at(Vec3::Y * floor)));
}

/// Adds a crate on a fast platform, far above all else.
pub(crate) fn add_bystander(scene: &mut Scene) {
    let (place, velocity) = (Vec3::Y * (bounds(scene)[1].y + 1000.0), Vec3::X * 30.0);
    let deck = Body::new(Geometry::Box(Vec3::new(4.0, 1.0, 4.0)), place).moving(velocity);
    scene.add(Body { kind: BodyKind::Kinematic, ..deck });
    scene.add(Body::new(Geometry::cube(1.0), place + Vec3::Y).moving(velocity).weighing(1.0));
}

/// Adds one scene to another, and returns the indices of the added bodies.
fn append(scene: &mut Scene, other: Scene) -> Range<usize> {
    let first = scene.bodies.len();
    let moved = |joint: Joint| Joint { bodies: joint.bodies.map(|body| first + body), ..joint };
    scene.joints.extend(other.joints.into_iter().map(moved));
    scene.bodies.extend(other.bodies);
    first..scene.bodies.len()
}
