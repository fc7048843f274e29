//! The benchmark scenes of [Box3D](https://github.com/erincatto/box3d), by Erin Catto, written
//! afresh from their parameters.
//!
//! Sizes, counts, steps, densities and the choice of what may sleep are Box3D's. So are the gravity
//! of 10 m/s² and the friction coefficient of 0.6. These things differ:
//!
//! - Each engine has its own thresholds for sleep.
//! - [`rain`] and [`trees`] have no rolling resistance, since Rapier and Avian have none.
//! - In [`trees`], every pair has the friction that Box3D gives a tree on the ground. Between two
//!   trees Box3D has 0.9.
//! - Each shape of a static body is a body of its own, and the shapes of a moving body are one
//!   compound.
//! - Joints that hold nothing are left out: the 99 between the fixed balls of [`joint_grid`], and
//!   the one that keeps a figure's thighs from colliding, which [`Body::grouped`] does here.

mod figure;

use std::f32::consts::TAU;

use glam::{Quat, Vec2, Vec3};

use crate::speed::add_pyramid;
use crate::{Body, BodyKind, Entry, Geometry, JointKind, Pose, Scene, Shake, Wave, entry};

/// The scenes by name.
pub const SCENES: &[Entry] = &[
    entry("large_pyramid", "Box3D: a flat pyramid of 5,050 cubes", large_pyramid),
    entry("many_pyramids", "Box3D: 196 pyramids of 55 cubes", many_pyramids),
    entry("joint_grid", "Box3D: a curtain of 100 × 100 balls on ball joints", joint_grid),
    entry("convex_pile", "Box3D: 5,120 hulls of 32 vertices collapse", convex_pile),
    entry("junkyard", "Box3D: a post ploughs through 10,584 rocks", junkyard),
    entry("washer", "Box3D: 8,000 cubes tumble in a drum", washer),
    entry("rain", "Box3D: 300 jointed figures at a time fall on rings", rain),
    entry("trees", "Box3D: fifty trees of 22 hulls topple on a mesh", trees),
    entry("large_world", "Box3D: 99 balls drop on a million static tiles", large_world),
];

/// An empty scene with Box3D's defaults.
fn empty(steps: usize, view: (Vec3, f32)) -> Scene {
    let scene = Scene::new(0.6, steps as f64 / 60.0, view);
    Scene { gravity: Vec3::NEG_Y * 10.0, density: 1000.0, sleeping: true, ..scene }
}

/// A scene with a square floor 2 m thick, whose top lies at y = 0.
fn with_floor(side: f32, steps: usize, view: (Vec3, f32)) -> Scene {
    let mut scene = empty(steps, view);
    scene.add(Body::new(Geometry::Box(Vec3::new(side, 2.0, side)), Vec3::NEG_Y).fixed());
    scene
}

/// The points of a lattice from zero to these counts. The last coordinate changes fastest.
fn lattice([xs, ys, zs]: [u16; 3]) -> impl Iterator<Item = Vec3> {
    let row = move |x: u16, y: u16| (0..zs).map(move |z| Vec3::new(x.into(), y.into(), z.into()));
    (0..xs).flat_map(move |x| (0..ys).flat_map(move |y| row(x, y)))
}

/// A regular prism that stands between two heights.
fn prism(sides: u8, radius: f32, heights: [f32; 2]) -> Geometry {
    let edge = |side| {
        let corner = Vec2::from_angle(TAU * f32::from(side) / f32::from(sides)) * radius;
        heights.map(|y| Vec3::new(corner.x, y, corner.y))
    };
    Geometry::Hull((0..sides).flat_map(edge).collect())
}

/// A mesh of square cells about the origin, with these counts along X and Z. `height` gets the
/// distances from the mesh's least corner.
fn ground([xs, zs]: [u32; 2], cell: f32, height: impl Fn(Vec2) -> f32) -> Geometry {
    let half = Vec3::new(xs as f32, 0.0, zs as f32) * 0.5 * cell;
    // The rows run against Z, which gives the cells Box3D's diagonal.
    Geometry::grid(zs, xs, |row, column| {
        let place = Vec2::new(column as f32, (zs - row) as f32) * cell;
        Vec3::new(place.x, height(place), place.y) - half
    })
}

/// A flat pyramid with 100 cubes in its lowest row.
pub fn large_pyramid() -> Scene {
    let floor = with_floor(800.0, 200, (Vec3::Y * 40.0, 140.0));
    let mut scene = Scene { density: 100.0, sleeping: false, ..floor };
    add_pyramid(&mut scene, Vec3::ZERO, 100, 1.0);
    scene
}

/// 14 × 14 flat pyramids with ten cubes in each lowest row.
pub fn many_pyramids() -> Scene {
    let floor = with_floor(154.0, 100, (Vec3::ZERO, 160.0));
    let mut scene = Scene { density: 100.0, sleeping: false, ..floor };
    for Vec3 { y: row, z: column, .. } in lattice([1, 14, 14]) {
        let foot = Vec3::new(11.0 * column - 71.5, 0.0, 152.0 / 13.0 * row - 76.0);
        add_pyramid(&mut scene, foot, 10, 1.0);
    }
    scene
}

/// A curtain of 100 × 100 balls with ball joints midway between them, which hangs from its top row.
pub fn joint_grid() -> Scene {
    const SIDE: u16 = 100;
    let mut scene = Scene { sleeping: false, ..empty(100, (Vec3::new(50.0, -50.0, 0.0), 140.0)) };
    for cell in lattice([SIDE, SIDE, 1]) {
        let position = cell.with_y(-cell.y);
        let ball = Body::new(Geometry::Ball(0.4), position).without_contacts();
        if cell.y == 0.0 {
            scene.add(ball.fixed());
            continue;
        }
        let ball = scene.add(ball);
        scene.join(JointKind::Ball, [ball - 1, ball], position + Vec3::Y * 0.5, Vec3::X);
        if cell.x > 0.0 {
            let left = ball - usize::from(SIDE);
            scene.join(JointKind::Ball, [left, ball], position - Vec3::X * 0.5, Vec3::X);
        }
    }
    scene
}

/// Eighty layers of 8 × 8 copies of one hull, whose 32 vertices lie at random on a sphere of radius
/// 2 m. Box3D has the scene from Pierre Terdiman's PEEL.
pub fn convex_pile() -> Scene {
    // PEEL's linear congruential generator and seed, which give the same hull.
    let mut state = 42u32;
    let mut random = || {
        state = state.wrapping_mul(2_147_001_325).wrapping_add(715_136_305);
        f32::from(state as u16) / f32::from(u16::MAX) - 0.5
    };
    let points = std::iter::repeat_with(|| Vec3::new(random(), random(), random()))
        .filter(|point| point.length_squared() <= 0.25);
    let hull = Geometry::Hull(points.take(32).map(|point| point.normalize() * 2.0).collect());

    let mut scene = with_floor(500.0, 500, (Vec3::Y * 20.0, 150.0));
    for Vec3 { x: layer, y: row, z: column } in lattice([80, 8, 8]) {
        scene.add(Body::new(hull.clone(), Vec3::new(column - 4.0, layer + 0.5, row - 4.0) * 4.0));
    }
    scene
}

/// 24 layers of 21 × 21 rocks fall into a yard, in which a post goes round once a minute.
pub fn junkyard() -> Scene {
    let mut scene = with_floor(240.0, 500, (Vec3::Y * 10.0, 160.0));
    for outward in [Vec3::NEG_X, Vec3::X, Vec3::NEG_Z, Vec3::Z] {
        let wall = Geometry::Box((100.0 - 98.0 * outward.abs()).with_y(16.0));
        scene.add(Body::new(wall, (outward * 50.0).with_y(7.0)).fixed());
    }

    // A Fibonacci lattice of ten points on a sphere.
    let golden_ratio = 0.5 + 1.25f32.sqrt();
    let vertex = |i: u8| {
        let (angle, z) = (f32::from(i) * TAU / golden_ratio, 0.9 - 0.2 * f32::from(i));
        (Vec2::from_angle(angle) * (1.0 - z * z).sqrt()).extend(z) * 1.5
    };
    let rock = Geometry::Hull((0..10).map(vertex).collect());
    for Vec3 { x: layer, y: row, z: column } in lattice([24, 21, 21]) {
        let position = Vec3::new(row, layer, column) * 4.0 + Vec3::new(-40.0, 25.0, -40.0);
        scene.add(Body::new(rock.clone(), position));
    }

    let (radius, rate) = (35.0, TAU / 60.0);
    let circling = Shake {
        quadrature: Vec3::NEG_Z * radius * rate,
        ..Shake::new(Vec3::NEG_X * radius * rate, Vec3::ZERO, rate)
    };
    scene.add(Body::new(prism(16, 4.0, [0.0, 24.0]), Vec3::X * radius).shaken(circling));
    scene
}

/// 8,000 cubes of 40 cm fall in an open drum of 36 staves and four paddles, which turns at 25° a
/// second.
pub fn washer() -> Scene {
    let stave = |radii: [f32; 2], degrees: [f32; 2]| {
        let corners = degrees.map(|angle| radii.map(|r| Vec2::from_angle(angle.to_radians()) * r));
        let ends = [-10.0, 10.0].into_iter();
        let points = ends.flat_map(|z| corners.as_flattened().iter().map(move |xy| xy.extend(z)));
        (Pose::IDENTITY, Geometry::Hull(points.collect()))
    };
    let starts = (0..36u8).map(|i| 10.0 * f32::from(i));
    let wall = starts.clone().map(|start| stave([16.0, 18.0], [start - 1.0, start + 11.0]));
    let paddles = starts.step_by(9).map(|start| stave([14.0, 16.0], [start, start + 10.0]));

    let center = Vec3::Y * 21.0;
    let mut scene = with_floor(120.0, 1000, (center, 70.0));
    let drum = Body::new(Geometry::Compound(wall.chain(paddles).collect()), center)
        .moving(Vec3::new(0.001, -0.002, 0.0))
        .spinning(Vec3::Z * 25f32.to_radians());
    scene.add(Body { kind: BodyKind::Kinematic, ..drum });
    for cell in lattice([20; 3]) {
        scene.add(Body::new(Geometry::cube(0.4), center + cell * 0.8 - 8.0));
    }
    scene
}

/// Figures of 14 limbs fall from 20 m on 10 × 10 tiles of triangles, in each of which stands half a
/// ring. A wave drops three on each tile of one column. After the tenth, each wave replaces the
/// oldest.
pub fn rain() -> Scene {
    let mut scene = empty(400, (Vec3::ZERO, 150.0));
    let place = |column: f32, row: f32| Vec3::new(column - 4.5, 0.0, row - 4.5) * 15.0;
    let tile = ground([8, 8], 15.0 / 8.0, |_| 0.0);
    // The profile runs clockwise, so that the triangles face out.
    let ring = Geometry::lathe(16, 16, |t| Vec2::from_angle(-TAU * t.fract()) + Vec2::X * 3.75);
    for cell in lattice([10, 1, 10]) {
        let center = place(cell.x, cell.z);
        scene.add(Body::new(tile.clone(), center).fixed());
        scene.add(Body::new(ring.clone(), center).turned(Quat::from_rotation_x(TAU / 4.0)).fixed());
    }

    let statics = scene.bodies.len();
    let wave = |(index, step): (usize, usize)| {
        let mut added = empty(0, scene.view);
        for Vec3 { y: row, z: figure, .. } in lattice([1, 10, 3]) {
            let feet = place((index % 10) as f32, row) + Vec3::new(0.75 * figure, 20.0, 0.0);
            figure::add(&mut added, feet);
        }
        if index < 10 {
            return Wave::new(step, added);
        }
        let removed_bodies = statics..statics + added.bodies.len();
        Wave { step, removed_bodies, removed_joints: 0..added.joints.len(), added }
    };
    let steps = (0..scene.steps()).filter(|step| matches!(step % 64, 0 | 16));
    Scene { waves: steps.enumerate().map(wave).collect(), ..scene }
}

/// Fifty trees, each a stack of 22 hexagonal prisms, topple to either side on 60,000 triangles of
/// waves. This is the version with cells of 1 m.
pub fn trees() -> Scene {
    let friction = (0.9f32 * 0.6).sqrt();
    let mut scene = Scene { friction, density: 1.0, ..empty(500, (Vec3::Y * 10.0, 170.0)) };
    let height = |place: Vec2| 0.4 * (TAU * 0.1 * place.x).sin() * (TAU * 0.05 * place.y).sin();
    scene.add(Body::new(ground([150, 200], 1.0, height), Vec3::ZERO).fixed());

    let (mut logs, mut y, mut radius) = (Vec::new(), 1.0, 0.75);
    let (mut weight, mut moment) = (0.0, 0.0);
    for _ in 0..22 {
        let (bottom, length) = (y - radius, 1.5 + 2.0 * radius);
        logs.push((Pose::IDENTITY, prism(6, radius, [bottom, bottom + length])));
        weight += radius * radius * length;
        moment += radius * radius * length * (bottom + 0.5 * length);
        (y, radius) = (y + length, 0.95 * radius);
    }
    let (tree, center_of_mass) = (Geometry::Compound(logs), Vec3::Y * moment / weight);
    for i in 0..50u8 {
        let sense = if i % 2 == 0 { Vec3::NEG_Z } else { Vec3::Z };
        let spin = sense * (0.25 + 0.005 * f32::from(i));
        let tree = Body::new(tree.clone(), Vec3::new(0.0, 1.0, 3.0 * f32::from(i) - 70.0));
        scene.add(tree.spinning(spin).moving(spin.cross(center_of_mass)));
    }
    scene
}

/// A floor of 1,000 × 1,000 static tiles of 10 m, on which a ball drops in every fifth step.
pub fn large_world() -> Scene {
    let mut scene = empty(500, (Vec3::new(-3600.0, 0.0, -3600.0), 40.0));
    let tile = |cell: Vec3| {
        let center = (cell * 10.0 - 4995.0).with_y(0.0);
        Body::new(Geometry::Box(Vec3::new(10.0, 0.5, 10.0)), center).fixed()
    };
    scene.bodies.extend(lattice([1000, 1, 1000]).map(tile));

    let wave = |(step, cell): (usize, Vec3)| {
        let mut added = empty(0, scene.view);
        let position = Vec3::new(800.0 * cell.z - 3600.0, 1.5, 800.0 * cell.x - 3600.0);
        added.add(Body::new(Geometry::Ball(0.5), position));
        Wave::new(step, added)
    };
    let waves = (5..scene.steps()).step_by(5).zip(lattice([10, 1, 10])).map(wave).collect();
    Scene { waves, ..scene }
}
