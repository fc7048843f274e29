//! However a body is struck, it stays on its side of a wall.

use cairn_physics::glam::{Quat, Vec3};
use cairn_physics::{BodyDesc, BodyId, ColliderDesc, Pose, Shape, Velocity, World};
use cairn_scenes::Geometry;
use fastrand::Rng;

const DT: f32 = 1.0 / 60.0;

/// The distance from the middle of a room to its walls, in metres.
const ROOM_HALF_WIDTH: f32 = 4.0;

fn vector(rng: &mut Rng) -> Vec3 {
    Vec3::new(rng.f32(), rng.f32(), rng.f32()) * 2.0 - 1.0
}

fn box_mesh(half: Vec3, cells: u32) -> Shape {
    Geometry::box_mesh(2.0 * half, cells).shape().unwrap()
}

fn walls(thickness: f32) -> Shape {
    Geometry::closed_box(Vec3::splat(2.0 * ROOM_HALF_WIDTH), thickness).shape().unwrap()
}

type Named = (&'static str, Shape);

fn tetrahedron(lengths: Vec3) -> [Vec3; 4] {
    [Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::Z].map(|corner| corner * lengths)
}

fn solids(rng: &mut Rng) -> Vec<Named> {
    let lengths @ Vec3 { x, y, .. } = vector(rng) * 0.4 + 0.5;
    let bar = |x| (Pose::at(Vec3::X * x), Shape::capsule(0.15, y).unwrap());
    vec![
        ("sphere", Shape::sphere(0.5 * x).unwrap()),
        ("cuboid", Shape::cuboid(lengths).unwrap()),
        ("capsule", Shape::capsule(0.4 * x, y).unwrap()),
        ("cylinder", Shape::cylinder(0.5 * x, y).unwrap()),
        ("cone", Shape::cone(0.5 * x, y).unwrap()),
        ("hull", Shape::convex_hull(&tetrahedron(lengths)).unwrap()),
        ("compound", Shape::compound([bar(-0.3), bar(0.3)]).unwrap()),
    ]
}

fn meshes(rng: &mut Rng) -> Vec<Named> {
    let lengths = vector(rng) * 0.4 + 0.5;
    let faces = [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]];
    vec![
        ("tetrahedral mesh", Shape::trimesh(&tetrahedron(lengths), &faces).unwrap()),
        ("open mesh", Shape::trimesh(&tetrahedron(lengths), &faces[..2]).unwrap()),
        ("box mesh", box_mesh(0.5 * lengths, 1)),
    ]
}

fn body_in(surroundings: &Shape, shape: Shape, pose: Pose) -> (World, BodyId) {
    let mut world = World::new();
    world.add_collider(world.ground(), ColliderDesc::new(surroundings.clone())).unwrap();
    let body = world.add_body(BodyDesc::default(), pose, Velocity::ZERO).unwrap();
    world.add_collider(body, ColliderDesc::new(shape)).unwrap();
    (world, body)
}

/// Strikes a body now and then, to as much as 350 m/s and 170 rad/s. Returns the step in which it
/// left the room, if it did.
fn escape(room: &Shape, shape: Shape, rng: &mut Rng) -> Option<usize> {
    let pose = Pose::new(vector(rng), Quat::from_scaled_axis(vector(rng) * 3.0));
    let (mut world, id) = body_in(room, shape, pose);
    (0..200).find(|_| {
        if rng.f32() < 0.1 {
            let (linear, angular) =
                (vector(rng) * 200.0 * rng.f32(), vector(rng) * 100.0 * rng.f32());
            world.set_velocity(id, Velocity { linear, angular }).unwrap();
        }
        world.step(DT).unwrap();
        let body = world.body(id).unwrap();
        let center = body.pose().transform_point(body.mass_properties().center.into());
        center.abs().max_element() > ROOM_HALF_WIDTH + 1.0
    })
}

fn assert_kept_in(room: &Shape, shapes: fn(&mut Rng) -> Vec<Named>, seeds: u64) {
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        for (name, shape) in shapes(&mut rng) {
            assert_eq!(escape(room, shape, &mut rng), None, "{name}, seed {seed}");
        }
    }
}

#[test]
fn thick_walls_hold_every_shape() {
    assert_kept_in(&walls(1.0), solids, 20);
    assert_kept_in(&walls(1.0), meshes, 20);
}

#[test]
fn thin_walls_hold_every_shape() {
    assert_kept_in(&walls(0.02), solids, 20);
    assert_kept_in(&walls(0.02), meshes, 20);
}

#[test]
fn large_triangles_hold_every_shape() {
    assert_kept_in(&box_mesh(Vec3::splat(ROOM_HALF_WIDTH), 1), meshes, 20);
    assert_kept_in(&box_mesh(Vec3::splat(ROOM_HALF_WIDTH), 1), solids, 20);
}

#[test]
fn small_triangles_hold_every_shape() {
    assert_kept_in(&box_mesh(Vec3::splat(ROOM_HALF_WIDTH), 12), meshes, 3);
    assert_kept_in(&box_mesh(Vec3::splat(ROOM_HALF_WIDTH), 12), solids, 3);
}

/// The ring has no material at its centre, so CCD must not stop it at the peg.
#[test]
fn a_ring_that_is_struck_along_a_peg_flies_freely() {
    let side = |out: Vec3| {
        (Pose::at(out * 0.5), Shape::cuboid(Vec3::new(1.1, 0.1, 1.1) - out.abs()).unwrap())
    };
    let ring = Shape::compound([Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z].map(side)).unwrap();
    let (mut world, id) = body_in(&Shape::cylinder(0.1, 1.0).unwrap(), ring, Pose::at(Vec3::Y));
    world
        .set_velocity(id, Velocity { linear: Vec3::NEG_Y * 120.0, angular: Vec3::Y * 60.0 })
        .unwrap();
    world.step(DT).unwrap();
    let height = world.body(id).unwrap().pose().position.y;
    assert!((height - (1.0 - 120.0 * DT)).abs() < 0.01, "{height}");
}
