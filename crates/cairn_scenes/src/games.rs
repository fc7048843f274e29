//! Toys at their true size, with small, fast bodies and thin walls, which test continuous collision
//! detection.
//!
//! Units are SI. `Scene::new` takes the friction coefficient, the seconds of a run and the camera's
//! view.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use glam::{Quat, Vec2, Vec3};

use crate::{Body, BodyKind, Geometry, Look, Pose, Scene, Shake};

/// Marbles of 16 mm run down a ramp and round a loop, in a tube of triangles. The tube ends along
/// the wall of a funnel, which drains into a bowl.
pub fn marble_run() -> Scene {
    const TUBE_RADIUS: f32 = 0.014;
    const LOOP_RADIUS: f32 = 0.085;
    let mut scene = Scene {
        sleeping: true,
        restitution: 0.2,
        ..Scene::new(0.3, 12.0, (Vec3::new(-0.35, 0.62, 0.0), 2.4))
    }
    .with_floor(20.0);
    // The tube's centre line has three parts.
    let ramp =
        (0..40).map(|i| 1.0 - i as f32 / 40.0).map(|t| Vec3::new(-0.9 * t, 0.75 * t * t, 0.0));
    let circle = (0..48).map(|i| i as f32 / 48.0).map(|t| {
        Vec3::new(
            LOOP_RADIUS * (TAU * t).sin(),
            LOOP_RADIUS * (1.0 - (TAU * t).cos()),
            0.02 * (1.0 - (PI * t).cos()),
        )
    });
    let outlet = (0..12)
        .map(|i| Vec3::new(0.03 * i as f32, -0.003 * (i as f32 - 7.0).max(0.0).powi(2), 0.04));
    let path: Vec<_> = ramp
        .chain(circle)
        .chain(outlet)
        .map(|point| point + Vec3::new(-0.33, 0.56, 0.18))
        .collect();
    let tube = Geometry::grid(path.len() as u32 - 1, 12, |i, j| {
        let [before, after] =
            [i.saturating_sub(1), i + 1].map(|k| path[(k as usize).min(path.len() - 1)]);
        let along = (after - before).normalize();
        let across = Vec3::Z.reject_from_normalized(along).normalize();
        path[i as usize]
            + Quat::from_axis_angle(along, TAU * (j % 12) as f32 / 12.0) * across * TUBE_RADIUS
    });
    let funnel = Geometry::lathe(64, 16, |t| {
        Vec2::new(0.025 + 0.235 * (0.5 * PI * t).sin(), 0.2 + 0.14 * t.powi(3) + 0.2 * t)
    });
    let bowl =
        Geometry::lathe(32, 6, |t| Vec2::new(0.12 * (FRAC_PI_2 * t).sin(), 0.001 + 0.1 * t * t));
    for geometry in [tube, funnel, bowl] {
        scene.add(Body::new(geometry, Vec3::ZERO).fixed().drawn(Look::Glass));
    }
    for ends in path[1..14].windows(2) {
        // Each marble has the speed that it would have after sliding from the top.
        let speed = (2.0 * 9.81 * (path[0].y - ends[0].y)).sqrt();
        let marble = Body::new(Geometry::Ball(0.008), ends[0])
            .moving((ends[1] - ends[0]).normalize() * speed);
        scene.add(marble.weighing(0.005));
    }
    scene
}

/// Twelve dice of 16 mm in a closed cup of triangles, which is shaken four times a second at up to
/// 2.5 m/s.
pub fn dice_cup() -> Scene {
    let mut scene =
        Scene { restitution: 0.3, ..Scene::new(0.4, 5.0, (Vec3::new(0.03, 0.22, 0.0), 0.7)) }
            .with_floor(20.0);
    // The cup's outline, as (radius, height).
    let profile = [(0.0, -0.06), (0.04, -0.06), (0.055, 0.06), (0.0, 0.06)];
    let cup = Geometry::lathe(24, 3, |t| profile[(3.0 * t).round() as usize].into());
    let shake = Shake::new(Vec3::new(1.2, 2.2, 0.0), Vec3::NEG_Z * 10.0, TAU * 4.0);
    scene.add(Body::new(cup, Vec3::Y * 0.12).shaken(shake).drawn(Look::Glass));
    for i in 0..12 {
        let cell = Vec3::new((i % 2) as f32 - 0.5, (i / 4) as f32, (i / 2 % 2) as f32 - 0.5);
        scene.add(Body::new(Geometry::cube(0.016), cell * 0.02 + Vec3::Y * 0.07).weighing(0.005));
    }
    scene
}

/// Three balls of 27 mm are shot up a lane at 6 m/s, round an arch of boards and into the bumpers,
/// on a table that slopes by 6.5°. The flippers beat by themselves, and leave no way out.
pub fn pinball() -> Scene {
    const HALF_SIZE: Vec2 = Vec2::new(0.26, 0.55);
    const WALL_HEIGHT: f32 = 0.035;
    let mut table = Scene { restitution: 0.6, ..Scene::new(0.1, 20.0, (Vec3::ZERO, 1.7)) };
    let at = |point: Vec2| Vec3::new(point.x, 0.5 * WALL_HEIGHT, point.y);
    let slab = |y: f32| {
        Body::new(
            Geometry::Box(Vec3::new(2.1 * HALF_SIZE.x, 0.004, 2.05 * HALF_SIZE.y)),
            Vec3::Y * y,
        )
        .fixed()
    };
    table.add(slab(-0.002));
    table.add(slab(WALL_HEIGHT + 0.002).drawn(Look::Hidden));

    let arch = (0..=32).map(|i| {
        Vec2::from_angle(-PI * i as f32 / 32.0) * HALF_SIZE.x
            + Vec2::Y * (HALF_SIZE.x - HALF_SIZE.y)
    });
    // The rail below the arch, as (x, z): the left side, the pocket of the flippers and the lane.
    let apron = [
        (-HALF_SIZE.x, 0.3),
        (-0.12, 0.42),
        (-0.12, 0.5),
        (0.08, 0.5),
        (0.08, 0.42),
        (0.22, 0.3),
        (0.22, -0.2),
    ];
    let lane = [(0.22, HALF_SIZE.y), (HALF_SIZE.x, HALF_SIZE.y)];
    let rail: Vec<_> = [(0.22, 0.3)]
        .into_iter()
        .chain(lane)
        .map(Vec2::from)
        .chain(arch)
        .chain(apron.map(Vec2::from))
        .collect();
    for ends in rail.windows(2) {
        let (span, middle) = (ends[1] - ends[0], ends[0].midpoint(ends[1]));
        let board = Body::new(
            Geometry::Box(Vec3::new(span.length() + 0.0002, WALL_HEIGHT, 0.003)),
            at(middle),
        );
        table.add(Body {
            kind: BodyKind::Kinematic,
            ..board.turned(Quat::from_rotation_y(-span.to_angle()))
        });
    }
    // The bumpers, at (x, z).
    for place in [(-0.1, -0.28), (0.06, -0.3), (-0.02, -0.16), (-0.15, 0.02), (0.11, 0.04)] {
        table.add(Body {
            kind: BodyKind::Kinematic,
            ..Body::new(Geometry::Cylinder(0.03, WALL_HEIGHT), at(place.into()))
        });
    }
    for side in [-1.0, 1.0] {
        // A flipper turns about its centre of mass, so it has a counterweight, which lies under the
        // table.
        let blade = |place: Vec3| {
            (Pose::new(place, Quat::from_rotation_z(FRAC_PI_2)), Geometry::Capsule(0.01, 0.075))
        };
        let geometry = Geometry::Compound(vec![
            blade(Vec3::new(-0.04 * side, 0.0, 0.0)),
            blade(Vec3::new(0.04 * side, -0.04, 0.0)),
        ]);
        let flipper = Body::new(geometry, at(Vec2::new(0.1 * side - 0.02, 0.43)))
            .turned(Quat::from_rotation_y(0.4 * side));
        table.add(flipper.shaken(Shake::new(Vec3::ZERO, Vec3::NEG_Y * side * 12.0, 24.0)));
    }
    for (index, speed) in [6.0, 4.0, 2.5].into_iter().enumerate() {
        let ball =
            Body::new(Geometry::Ball(0.0135), Vec3::new(0.24, 0.0135, 0.4 + 0.05 * index as f32));
        table.add(ball.moving(Vec3::NEG_Z * speed).weighing(0.08));
    }
    table
        .placed(Pose::new(Vec3::Y * 0.2, Quat::from_rotation_x(6.5f32.to_radians())))
        .with_floor(20.0)
}
