//! Small scenes whose outcome is known in closed form.
//!
//! Units are SI. `Scene::new` takes the friction coefficient, the seconds of a run and the camera's
//! `(target, distance)`.

use glam::{Quat, Vec3};

use crate::{Body, Geometry, JointKind, Scene};

/// A 1 m cube at 10 m/s, with μ = 0.5, heading this many degrees from its own X axis.
pub fn slide(heading: f32) -> Scene {
    let mut scene = Scene::new(0.5, 3.0, (Vec3::X * 5.0, 14.0)).with_floor(40.0);
    let velocity = Quat::from_rotation_y(heading.to_radians()) * Vec3::X * 10.0;
    scene.add(Body::new(Geometry::cube(1.0), Vec3::Y * 0.5).moving(velocity));
    scene
}

/// A 1 m cube with μ = 0.5, on a slope this many degrees steeper than friction can hold.
pub fn incline(excess: f32) -> Scene {
    let mut scene = Scene::new(0.5, 10.0, (Vec3::ZERO, 9.0)).with_floor(12.0);
    scene.add(Body::new(Geometry::cube(1.0), Vec3::Y * 0.5));
    let slope = Quat::from_rotation_z(-0.5f32.atan() - excess.to_radians());
    scene.placed(crate::Pose::new(Vec3::ZERO, slope))
}

/// A ball of radius 0.11 at 8 m/s without spin, with μ = 0.2.
pub fn bowling() -> Scene {
    let mut scene = Scene::new(0.2, 3.0, (Vec3::X * 6.0, 12.0)).with_floor(60.0);
    scene.add(Body::new(Geometry::Ball(0.11), Vec3::Y * 0.11).moving(Vec3::X * 8.0));
    scene
}

/// A ball that is let go with its underside `clearance` above the floor.
pub fn bounce(radius: f32, clearance: f32, restitution: f32) -> Scene {
    let mut scene = Scene { restitution, ..Scene::new(0.5, 27.0, (Vec3::Y, 6.0)) }.with_floor(10.0);
    scene.add(Body::new(Geometry::Ball(radius), Vec3::Y * (radius + clearance)));
    scene
}

/// The side of the [`pendulum`]'s square section, in metres.
pub const ROD_WIDTH: f32 = 0.05;

/// A 1 m rod hinged at its end, at the origin, let go this many degrees from hanging.
pub fn pendulum(angle: f32) -> Scene {
    let mut scene = Scene::new(0.5, 20.0, (Vec3::NEG_Y * 0.5, 3.0));
    let pivot =
        scene.add(Body::new(Geometry::Ball(ROD_WIDTH), Vec3::ZERO).fixed().without_contacts());
    let rotation = Quat::from_rotation_z(angle.to_radians());
    let geometry = Geometry::Box(Vec3::new(ROD_WIDTH, 1.0, ROD_WIDTH));
    let rod = scene.add(Body::new(geometry, rotation * Vec3::NEG_Y * 0.5).turned(rotation));
    scene.join(JointKind::Hinge, [pivot, rod], Vec3::ZERO, Vec3::Z);
    scene
}

/// Five elastic balls of radius 0.5 without gravity. Four touch, and the first arrives at 2 m/s.
pub fn cradle() -> Scene {
    let mut scene = Scene {
        restitution: 1.0,
        gravity: Vec3::ZERO,
        ..Scene::new(0.0, 3.0, (Vec3::X * 1.5, 12.0))
    };
    scene.add(Body::new(Geometry::Ball(0.5), Vec3::NEG_X * 3.0).moving(Vec3::X * 2.0));
    for i in 0..4 {
        scene.add(Body::new(Geometry::Ball(0.5), Vec3::X * i as f32));
    }
    scene
}
