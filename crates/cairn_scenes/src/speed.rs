//! Large scenes, for the benchmarks.
//!
//! Units are SI. `Scene::new` takes the friction coefficient, the seconds of a run and the camera's
//! view.

use std::sync::Arc;

use glam::{Quat, Vec3};

use crate::{Body, BodyKind, Geometry, JointKind, Look, Mesh, Scene};

/// A square of `side` × `side` flat pyramids of touching 1 m cubes, with `base` cubes in each
/// lowest row and μ = 0.6.
pub fn pyramids(side: usize, base: usize) -> Scene {
    let pitch = Vec3::new(base as f32 + 3.0, 0.0, 6.0);
    let width = pitch.x * side as f32;
    let mut scene = Scene::new(0.6, 200.0 / 60.0, (Vec3::Y * 0.4 * base as f32, 1.3 * width))
        .with_floor(2.0 * width);
    for place in 0..side * side {
        let cell =
            Vec3::new((place % side) as f32, 0.0, (place / side) as f32) - 0.5 * (side - 1) as f32;
        add_pyramid(&mut scene, cell * pitch, base, 1.0);
    }
    scene
}

/// Adds a flat pyramid of cubes of this side, with `base` of them in its lowest row, centred on
/// `foot`.
pub(crate) fn add_pyramid(scene: &mut Scene, foot: Vec3, base: usize, side: f32) {
    for row in 0..base {
        for i in 0..base - row {
            let x = i as f32 - 0.5 * (base - row - 1) as f32;
            scene.add(Body::new(
                Geometry::cube(side),
                foot + Vec3::new(x, row as f32 + 0.5, 0.0) * side,
            ));
        }
    }
}

/// Endless layers of `side` × `side` points above the origin, `pitch` apart. Each point is off its
/// place by up to `jitter` along each axis.
pub(crate) fn grid(
    side: usize,
    pitch: f32,
    jitter: f32,
    rng: &mut fastrand::Rng,
) -> impl Iterator<Item = Vec3> {
    let middle = 0.5 * (side - 1) as f32;
    (0..).map(move |i: usize| {
        let cell = Vec3::new(
            (i % side) as f32 - middle,
            (i / (side * side)) as f32 + 0.6,
            (i / side % side) as f32 - middle,
        );
        cell * pitch + (Vec3::new(rng.f32(), rng.f32(), rng.f32()) * 2.0 - 1.0) * jitter
    })
}

/// An empty square pit: a floor and four walls.
fn pit(width: f32, height: f32) -> Scene {
    Scene::new(0.5, 5.0, (Vec3::Y * 0.3 * width, 2.2 * width))
        .with_floor(3.0 * width)
        .with_walls(width, height)
}

/// `layers` of `side` × `side` balls of radius 0.5, above a pit that is 1.2·`side` metres wide.
pub fn ball_pit(side: usize, layers: usize) -> Scene {
    let mut scene = pit(1.2 * side as f32, 1.5 * layers as f32);
    for position in
        grid(side, 1.1, 0.04, &mut fastrand::Rng::with_seed(2)).take(side * side * layers)
    {
        scene.add(Body::new(Geometry::Ball(0.5), position));
    }
    scene
}

/// A cube, a ball, a capsule and an icosahedron, each about 1 m across.
fn props() -> [Geometry; 4] {
    [
        Geometry::cube(1.0),
        Geometry::Ball(0.5),
        Geometry::Capsule(0.3, 0.6),
        Geometry::icosahedron(0.6),
    ]
}

/// Cubes, balls, capsules and icosahedra of about 1 m, in layers of `side` × `side`, above a pit.
pub fn mixed_pile(side: usize, count: usize) -> Scene {
    let mut scene = pit(1.5 * side as f32, 2.0 * count.div_ceil(side * side) as f32);
    let (geometries, mut choice) = (props(), fastrand::Rng::with_seed(3));
    for position in grid(side, 1.4, 0.04, &mut fastrand::Rng::with_seed(4)).take(count) {
        scene.add(Body::new(geometries[choice.usize(..geometries.len())].clone(), position));
    }
    scene
}

/// A level net of balls 1 m apart, with ball joints midway between them and one edge fixed.
pub fn net(side: usize) -> Scene {
    let half = 0.5 * side as f32;
    let mut scene = Scene::new(0.5, 200.0 / 60.0, (Vec3::NEG_Y * 0.7 * half, 3.6 * half));
    for i in 0..side * side {
        let (column, row) = (i % side, i / side);
        let position = Vec3::new(column as f32 - half, 0.0, row as f32);
        let kind = if row == 0 { BodyKind::Static } else { BodyKind::Dynamic };
        scene.add(Body { kind, ..Body::new(Geometry::Ball(0.4), position).without_contacts() });
        if row > 0 {
            scene.join(JointKind::Ball, [i - side, i], position - Vec3::Z * 0.5, Vec3::X);
        }
        if row > 0 && column > 0 {
            scene.join(JointKind::Ball, [i - 1, i], position - Vec3::X * 0.5, Vec3::X);
        }
    }
    scene
}

/// The height of hills with slopes of up to 25°, in a bowl that keeps rolling props from leaving.
fn ground_height(x: f32, z: f32) -> f32 {
    let hills = 1.5 * (0.21 * x).sin() * (0.17 * z).cos() + 0.25 * (0.6 * x + 0.4 * z).sin();
    hills + 0.004 * (x.abs().max(z.abs()) - 90.0).max(0.0).powi(2)
}

/// 2,000 props over 200,000 triangles of hills, 250 m by 256. `rise` maps a random number from 0 to
/// 1 to a prop's height over the ground.
fn props_over_hills(kind: BodyKind, seconds: f64, rise: impl Fn(f32) -> f32) -> Scene {
    let (rows, columns, cell_side) = (313, 320, 0.8);
    let vertex = |i: u32| {
        let [x, z] = [(i / (columns + 1), rows), (i % (columns + 1), columns)]
            .map(|(step, count)| (step as f32 - 0.5 * count as f32) * cell_side);
        Vec3::new(x, ground_height(x, z), z)
    };
    let corners = (0..rows * columns).map(|cell| cell + cell / columns);
    let triangles = corners
        .flat_map(|a| [[a, a + 1, a + columns + 1], [a + 1, a + columns + 2, a + columns + 1]]);
    let mesh = Mesh {
        vertices: (0..(rows + 1) * (columns + 1)).map(vertex).collect(),
        triangles: triangles.collect(),
    };

    let mut scene = Scene { sleeping: true, ..Scene::new(0.5, seconds, (Vec3::ZERO, 90.0)) };
    scene.add(Body::new(Geometry::Mesh(Arc::new(mesh)), Vec3::ZERO).fixed());
    let (geometries, mut rng) = (props(), fastrand::Rng::with_seed(6));
    for place in grid(45, 3.2, 0.6, &mut fastrand::Rng::with_seed(7)).take(2000) {
        let position = place.with_y(ground_height(place.x, place.z) + rise(rng.f32()));
        let rotation = Quat::from_scaled_axis(Vec3::new(rng.f32(), rng.f32(), rng.f32()) * 4.0);
        scene.add(Body {
            kind,
            ..Body::new(geometries[rng.usize(..geometries.len())].clone(), position)
                .turned(rotation)
        });
    }
    scene
}

/// 2,000 props rain from up to 30 m on 200,000 triangles of hills, with sleeping on.
pub fn level() -> Scene {
    props_over_hills(BodyKind::Dynamic, 10.0, |chance| 2.0 + 28.0 * chance)
}

/// The [`level`] with its props held just over the ground, so that every engine's casts meet the
/// same shapes.
pub fn still_level() -> Scene {
    props_over_hills(BodyKind::Kinematic, 100.0 / 60.0, |_| 1.2)
}

/// A scene with `fixed` static blocks, `sleepers` cubes that fall asleep on some of the blocks, and
/// twenty stacks of five cubes that never sleep.
pub fn idle(fixed: usize, sleepers: usize) -> Scene {
    let mut scene =
        Scene { sleeping: true, ..Scene::new(0.5, 10.0, (Vec3::Y * 4.0, 40.0)) }.with_floor(30.0);
    for i in 0..fixed {
        let foot = Vec3::new(20.0 + 3.0 * (i % 250) as f32, 0.0, 3.0 * (i / 250) as f32);
        scene.add(Body::new(Geometry::Box(Vec3::new(2.0, 1.0, 2.0)), foot - Vec3::Y * 0.5).fixed());
        // The sleepers are spread evenly over the blocks.
        if i * sleepers / fixed != (i + 1) * sleepers / fixed {
            scene.add(Body::new(Geometry::cube(1.0), foot + Vec3::Y * 0.5));
        }
    }
    for i in 0..100 {
        let position =
            Vec3::new(2.0 * (i % 5) as f32, 0.5 + (i / 20) as f32, 2.0 * (i / 5 % 4) as f32);
        scene.add(Body { sleeping_disabled: true, ..Body::new(Geometry::cube(1.0), position) });
    }
    scene
}

/// 1,000 bullets of 2 cm and 10 g fly at 200 m/s in a closed hall, in which 1,000 crates stand in
/// stacks of four. The bullets set off from up to 60 m away, and so arrive over a third of a
/// second.
pub fn projectiles() -> Scene {
    let mut scene = Scene { restitution: 0.3, ..Scene::new(0.5, 2.0, (Vec3::Y, 45.0)) };
    // The floor comes first.
    for out in [Vec3::NEG_Y, Vec3::Y, Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z] {
        let (hall, look) =
            (Vec3::new(160.0, 10.0, 60.0), if out.y < 0.0 { Look::Solid } else { Look::Hidden });
        let wall = Geometry::Box((hall + 0.4) * (1.0 - out.abs()) + 0.2 * out.abs());
        scene.add(Body::new(wall, 0.5 * out * (hall + 0.2) + Vec3::Y * 5.0).fixed().drawn(look));
    }
    let mut rng = fastrand::Rng::with_seed(8);
    for i in 0..1000 {
        let place = Vec3::new(
            (i / 4 % 10) as f32 * 2.0,
            0.25 + (i % 4) as f32 * 0.5,
            (i / 40) as f32 * 1.5 - 18.0,
        );
        scene.add(
            Body::new(Geometry::cube(0.5), place + Vec3::Z * 0.15 * (i / 4 % 10) as f32)
                .weighing(10.0),
        );
    }
    for _ in 0..1000 {
        let from =
            Vec3::new(-5.0 - 60.0 * rng.f32(), 0.3 + 1.7 * rng.f32(), 36.0 * rng.f32() - 18.0);
        let heading = Vec3::new(1.0, 0.0, 0.1 * (rng.f32() - 0.5)).normalize();
        scene.add(Body::new(Geometry::Ball(0.01), from).moving(heading * 200.0).weighing(0.01));
    }
    scene
}
