//! Mechanisms in the XY plane, each on a static frame that is the scene's first body.
//!
//! Units are SI. `Scene::new` takes the friction coefficient, the seconds of a run and the camera's
//! view.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, SQRT_2};

use glam::{Quat, Vec3};

use crate::{Body, Geometry, JointKind, Pose, Scene};

/// The index of the static frame among the bodies.
const FRAME: usize = 0;

/// A scene that holds only the frame, a static plate behind the mechanism.
fn with_frame(seconds: f64, view: (Vec3, f32)) -> Scene {
    let mut scene = Scene::new(0.1, seconds, view);
    let plate = Geometry::Box(Vec3::new(0.8 * view.1, 0.6 * view.1, 0.1));
    scene.add(Body::new(plate, view.0 + Vec3::NEG_Z * 0.3).fixed().without_contacts());
    scene
}

/// Adds a bar of 1 kg from one point to another along its own X axis, and returns its index.
fn add_bar(scene: &mut Scene, from: Vec3, to: Vec3) -> usize {
    let geometry = Geometry::Box(Vec3::new(from.distance(to), 0.1, 0.1));
    let rotation = Quat::from_rotation_z((to - from).truncate().to_angle());
    scene.add(
        Body::new(geometry, from.midpoint(to)).turned(rotation).weighing(1.0).without_contacts(),
    )
}

/// A crank of 1 m at the origin, a coupler of 4 m and a rocker of 3 m at (4, 0). The motor turns at
/// 2 rad/s.
pub fn four_bar() -> Scene {
    let mut scene = with_frame(10.0, (Vec3::new(2.0, 1.0, 0.0), 10.0));
    // Where circles of 4 about (1, 0) and of 3 about (4, 0) meet.
    let elbow = Vec3::new(1.0 + 8.0 / 3.0, (16.0f32 - 64.0 / 9.0).sqrt(), 0.0);
    let pins = [Vec3::ZERO, Vec3::X, elbow, Vec3::X * 4.0];
    let [crank, coupler, rocker] = [0, 1, 2].map(|i| add_bar(&mut scene, pins[i], pins[i + 1]));
    scene.join(JointKind::Motor(2.0), [FRAME, crank], pins[0], Vec3::Z);
    scene.join(JointKind::Hinge, [crank, coupler], pins[1], Vec3::Z);
    scene.join(JointKind::Hinge, [coupler, rocker], pins[2], Vec3::Z);
    scene.join(JointKind::Hinge, [FRAME, rocker], pins[3], Vec3::Z);
    scene
}

/// A crank of 0.5 m at the origin, at 3 rad/s, lifts a piston of 500 kg through a rod of 2 m.
pub fn slider_crank() -> Scene {
    let mut scene = with_frame(10.0, (Vec3::Y * 1.2, 8.0));
    let pins = [Vec3::ZERO, Vec3::Y * 0.5, Vec3::Y * 2.5];
    let [crank, rod] = [0, 1].map(|i| add_bar(&mut scene, pins[i], pins[i + 1]));
    let piston = scene
        .add(Body::new(Geometry::Cylinder(0.25, 0.6), pins[2]).weighing(500.0).without_contacts());
    scene.join(JointKind::Motor(3.0), [FRAME, crank], pins[0], Vec3::Z);
    scene.join(JointKind::Hinge, [crank, rod], pins[1], Vec3::Z);
    scene.join(JointKind::Hinge, [rod, piston], pins[2], Vec3::Z);
    scene.join(JointKind::Slider, [FRAME, piston], pins[2], Vec3::Y);
    scene
}

/// The pitch radii of the gears of [`gear_train`], in metres.
pub const GEAR_RADII: [f32; 3] = [0.25, 0.6, 1.0];

/// A motor at 1 rad/s turns three gears, and the last lifts a rack of 100 kg.
pub fn gear_train() -> Scene {
    let mut scene = with_frame(10.0, (Vec3::X * 1.6, 9.0));
    let mut center = Vec3::ZERO;
    for (i, radius) in GEAR_RADII.into_iter().enumerate() {
        let disc = (
            Pose::new(Vec3::ZERO, Quat::from_rotation_x(FRAC_PI_2)),
            Geometry::Cylinder(radius - 0.04, 0.2),
        );
        // The teeth are only for show: gear joints pass the motion on.
        let teeth = (40.0 * radius) as usize;
        let tooth = |tooth: usize| {
            let rotation = Quat::from_rotation_z(
                std::f32::consts::TAU * (tooth as f32 + 0.5 * (i / 2) as f32) / teeth as f32,
            );
            (
                Pose::new(rotation * Vec3::X * (radius - 0.01), rotation),
                Geometry::Box(Vec3::new(0.08, 0.06, 0.2)),
            )
        };
        let geometry = Geometry::Compound((0..teeth).map(tooth).chain([disc]).collect());
        center.x += if i == 0 { 0.0 } else { GEAR_RADII[i - 1] + radius };
        let gear = scene
            .add(Body::new(geometry, center).weighing(20.0 * radius * radius).without_contacts());
        scene.join(
            if i == 0 { JointKind::Motor(1.0) } else { JointKind::Hinge },
            [FRAME, gear],
            center,
            Vec3::Z,
        );
        if i > 0 {
            scene.join(
                JointKind::Gear(GEAR_RADII[i - 1] / radius),
                [gear - 1, gear],
                center,
                Vec3::Z,
            );
        }
    }
    let pitch_point = center + Vec3::X * GEAR_RADII[2];
    let bar =
        Body::new(Geometry::Box(Vec3::new(0.2, 4.0, 0.2)), pitch_point + Vec3::new(0.1, -1.5, 0.0));
    let rack = scene.add(bar.weighing(100.0).without_contacts());
    scene.join(JointKind::Slider, [FRAME, rack], pitch_point, Vec3::Y);
    scene.join(JointKind::Rack(GEAR_RADII[2]), [rack - 1, rack], center, Vec3::Z);
    scene
}

/// The speed of the Geneva drive's crank, in rad/s.
pub const GENEVA_SPEED: f32 = 4.0;

/// A crank's pin turns a wheel with four slots by a quarter at each turn of the crank. While the
/// pin is out of the slots, only a little friction in the wheel's bearing holds the wheel.
pub fn geneva() -> Scene {
    const PIN_RADIUS: f32 = 0.08;
    const WALL_RADIUS: f32 = 0.05;
    let mut scene = with_frame(20.0, (Vec3::X * 0.7, 6.0));
    let along_z = Quat::from_rotation_x(FRAC_PI_2);
    let crank = Geometry::Compound(vec![
        (Pose::at(Vec3::new(-0.5, 0.0, -0.15)), Geometry::Box(Vec3::new(1.2, 0.2, 0.1))),
        (Pose::new(Vec3::NEG_X, along_z), Geometry::Cylinder(PIN_RADIUS, 0.3)),
    ]);
    let crank = scene.add(Body::new(crank, Vec3::ZERO).weighing(2.0));

    // A slot meets the pin along its path if crank and slot are equally long and their axles are √2
    // times that length apart.
    let wall = |i: usize| {
        let slot = Quat::from_rotation_z(FRAC_PI_4 + FRAC_PI_2 * (i / 2) as f32);
        let side = [-1.0, 1.0][i % 2] * (PIN_RADIUS + WALL_RADIUS + 0.002);
        (Pose::new(slot * Vec3::new(side, 0.6, 0.0), slot), Geometry::Capsule(WALL_RADIUS, 0.8))
    };
    let hub = (Pose::new(Vec3::ZERO, along_z), Geometry::Cylinder(0.28, 0.1));
    let wheel = Geometry::Compound((0..8).map(wall).chain([hub]).collect());
    let wheel = scene.add(Body::new(wheel, Vec3::X * SQRT_2).weighing(2.0));
    scene.join(JointKind::Motor(GENEVA_SPEED), [FRAME, crank], Vec3::ZERO, Vec3::Z);
    scene.join(JointKind::Brake(2.0), [FRAME, wheel], Vec3::X * SQRT_2, Vec3::Z);
    scene
}
