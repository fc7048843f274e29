//! Scenes to look at and play with.
//!
//! Units are SI. `Scene::new` takes the friction coefficient, the seconds of a run and the camera's
//! view.

use glam::{Quat, Vec3};

use crate::{Body, Geometry, JointKind, Pose, Scene, hard, speed};

/// Every kind of collider, falling around a pyramid.
pub fn shapes() -> Scene {
    let mut scene =
        Scene { sleeping: true, ..Scene::new(0.6, 10.0, (Vec3::Y * 2.5, 21.0)) }.with_floor(200.0);
    speed::add_pyramid(&mut scene, Vec3::NEG_Z * 4.5, 9, 1.0);
    let arm = |axis| {
        (
            Pose::new(Vec3::ZERO, Quat::from_rotation_arc(Vec3::Y, axis)),
            Geometry::Capsule(0.12, 1.0),
        )
    };
    let geometries = [
        Geometry::Ball(0.45),
        Geometry::Box(Vec3::new(1.1, 0.4, 0.7)),
        Geometry::Capsule(0.3, 0.7),
        Geometry::Cylinder(0.45, 0.6),
        Geometry::Cone(0.5, 1.0),
        Geometry::icosahedron(0.55),
        Geometry::Compound(Vec3::AXES.map(arm).to_vec()),
    ];
    let (mut rng, mut rotation_rng) = (fastrand::Rng::with_seed(5), fastrand::Rng::with_seed(6));
    for (position, geometry) in
        speed::grid(4, 1.7, 0.15, &mut rng).zip(geometries.iter().cycle()).take(96)
    {
        let rotation = Quat::from_scaled_axis(
            Vec3::new(rotation_rng.f32(), rotation_rng.f32(), rotation_rng.f32()) * 4.0,
        );
        scene
            .add(Body::new(geometry.clone(), position + Vec3::new(0.0, 0.5, 2.5)).turned(rotation));
    }
    scene
}

/// A plank bridge under a load, a bob on a rod, a motor with a welded arm, and a slider.
pub fn joints() -> Scene {
    let mut scene = Scene::new(0.6, 10.0, (Vec3::Y * 2.5, 18.0)).with_floor(200.0);
    let post = |scene: &mut Scene, top: Vec3| {
        scene.add(
            Body::new(Geometry::Box(Vec3::new(0.3, top.y, 0.3)), top.with_y(0.5 * top.y))
                .fixed()
                .without_contacts(),
        )
    };

    // The bridge and its load.
    let sag = |x: f32| Vec3::new(x, 2.0 + 0.04 * x * x, 2.0);
    let mut previous = post(&mut scene, sag(-5.0));
    for x in (-5..5).map(|x| x as f32) {
        let (from, to) = (sag(x), sag(x + 1.0));
        let plank = Body::new(Geometry::Box(Vec3::new(0.85, 0.1, 2.0)), from.midpoint(to));
        let plank =
            scene.add(plank.turned(Quat::from_rotation_arc(Vec3::X, (to - from).normalize())));
        scene.join(JointKind::Hinge, [previous, plank], from, Vec3::Z);
        previous = plank;
    }
    let far_post = post(&mut scene, sag(5.0));
    scene.join(JointKind::Hinge, [previous, far_post], sag(5.0), Vec3::Z);
    scene.add(Body::new(Geometry::Ball(0.6), Vec3::new(-3.0, 5.0, 2.0)).weighing(5.0));

    // The rod, with a bob and a tail.
    let top = Vec3::new(-4.0, 6.0, -3.0);
    let mast = post(&mut scene, top);
    let bob = scene.add(Body::new(Geometry::icosahedron(0.5), top + Vec3::X * 2.0));
    scene.join(JointKind::Rod, [mast, bob], top, Vec3::X);
    let tail = scene.add(Body::new(Geometry::Capsule(0.15, 1.0), top + Vec3::new(2.0, -1.25, 0.0)));
    scene.join(JointKind::Ball, [bob, tail], top + Vec3::new(2.0, -0.55, 0.0), Vec3::X);

    // The motor and its two blades.
    let hub = Vec3::new(3.0, 5.0, -3.0);
    let tower = post(&mut scene, hub - Vec3::Z * 0.3);
    let blade = scene.add(Body::new(Geometry::Box(Vec3::new(4.0, 0.3, 0.1)), hub));
    scene.join(JointKind::Motor(1.0), [tower, blade], hub, Vec3::Z);
    let cross = scene.add(Body::new(Geometry::Box(Vec3::new(0.3, 4.0, 0.1)), hub + Vec3::Z * 0.12));
    scene.join(JointKind::Fixed, [blade, cross], hub, Vec3::X);

    // The slider.
    let rail = post(&mut scene, Vec3::new(7.0, 6.0, -1.0));
    let hammer = scene.add(Body::new(Geometry::Cylinder(0.5, 0.6), Vec3::new(7.0, 5.5, -1.0)));
    scene.join(JointKind::Slider, [rail, hammer], Vec3::new(7.0, 5.5, -1.0), Vec3::Y);
    scene
}

/// Two tonnes on a chain swing through a stone arch, and on into a tower.
pub fn wrecking_ball() -> Scene {
    let mut scene =
        Scene { sleeping: true, ..Scene::new(0.8, 10.0, (Vec3::Y * 8.0, 38.0)) }.with_floor(200.0);
    let across = Pose::new(Vec3::Z * 3.0, Quat::from_rotation_y(std::f32::consts::FRAC_PI_2));
    // The first body of each borrowed scene is its floor, which is skipped.
    let stones = hard::arch(0.13).placed(across).bodies.into_iter().skip(1);
    scene.bodies.extend(stones.map(|stone| stone.weighing(150.0)));
    let cubes =
        hard::tower(16, 1.0, 0.0).placed(Pose::at(Vec3::X * 5.0)).bodies.into_iter().skip(1);
    scene.bodies.extend(cubes.map(|cube| cube.weighing(100.0)));

    let hook = scene.add(Body::new(Geometry::cube(0.6), Vec3::Y * 17.5).fixed().without_contacts());
    let ball = Body::new(Geometry::Ball(1.0), Vec3::ZERO).weighing(2000.0);
    hard::hang_chain(&mut scene, hook, Vec3::new(-1.0, -0.1, 0.0).normalize(), 24, ball);
    scene
}
