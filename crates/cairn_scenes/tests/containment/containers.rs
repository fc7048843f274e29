//! Items stay inside thin walls that move, and thin plates stay in their order.

use std::f32::consts::TAU;

use cairn_physics::glam::{Quat, Vec3};
use cairn_physics::{Axis, BodyId, BodyKind, Coordinate, JointDesc, Pose, Rule};
use cairn_scenes::Geometry;

use crate::figures::{assert_at_most, assert_near, greatest};
use crate::rig::{Part, Rig};

/// The inner side lengths of a drawer, in metres.
const DRAWER: Vec3 = Vec3::new(0.4, 0.1, 0.3);
/// The thickness of a drawer's walls, in metres.
const WALL: f32 = 0.005;

/// A closed drawer, with eight each of cubes, balls and rods on its bottom.
fn drawer(rig: &mut Rig, kind: BodyKind) -> (BodyId, Vec<BodyId>) {
    let drawer = rig.add(Part::of(&Geometry::closed_box(DRAWER, WALL), 2.0).of_kind(kind));
    let geometries = [Geometry::cube(0.016), Geometry::Ball(0.008), Geometry::Capsule(0.005, 0.04)];
    let item = |i: usize| {
        let at = Vec3::new(0.06 * (i % 6) as f32 - 0.15, -0.041, 0.07 * (i / 6) as f32 - 0.1);
        let lying = Quat::from_rotation_arc(Vec3::Y, Vec3::Z);
        rig.add(Part::of(&geometries[(i + i / 6) % 3], 0.01).at(at).turned(lying))
    };
    (drawer, (0..24).map(item).collect())
}

/// How far the centre of any item is past the inner face of a wall.
fn furthest_out(rig: &Rig, drawer: BodyId, items: &[BodyId]) -> f32 {
    greatest(
        items.iter().map(|&it| (rig.position_in(drawer, it).abs() - 0.5 * DRAWER).max_element()),
    )
}

#[test]
fn small_items_stay_in_a_shaken_drawer() {
    let mut rig = Rig::on_earth();
    let (drawer, items) = drawer(&mut rig, BodyKind::Kinematic);
    let mut time = 0.0;
    let out = rig.peak(3.0, |rig| {
        time += rig.dt;
        rig.throw(drawer, Vec3::X * 3.0 * (TAU * 2.0 * time).sin());
        furthest_out(rig, drawer, &items)
    });
    assert_at_most("way into a wall", out, 0.0);
}

#[test]
fn small_items_stay_in_a_drawer_that_is_slammed_against_its_stops() {
    let mut rig = Rig::on_earth();
    let (drawer, items) = drawer(&mut rig, BodyKind::Dynamic);
    let stops = Rule::Limit { min: 0.0, max: 0.45 };
    let slider = JointDesc::prismatic([Pose::IDENTITY; 2]).with(Coordinate::Linear(Axis::X), stops);
    rig.link([rig.ground, drawer], slider);
    for direction in [1.0, -1.0].repeat(3) {
        rig.throw(drawer, Vec3::X * direction * 3.0);
        let out = rig.peak(0.5, |rig| furthest_out(rig, drawer, &items));
        assert_at_most("way into a wall", out, 0.0);
    }
}

/// The case goes only a small share of its own size in a step, but several times that of a bead.
#[test]
fn beads_stay_in_a_large_case_that_is_knocked() {
    let beads =
        [Geometry::Ball(0.003), Geometry::cube(0.006), Geometry::box_mesh(Vec3::splat(0.006), 1)];
    for (bead, speed) in beads.iter().flat_map(|it| [0.5, 1.5, 4.0].map(|speed| (it, speed))) {
        let mut rig = Rig::weightless();
        let case = rig.add(Part::of(&Geometry::box_mesh(Vec3::splat(0.4), 1), 1.0));
        let beads = [0.001, 0.004, 0.01]
            .map(|gap| rig.add(Part::of(bead, 0.001).at(Vec3::new(gap - 0.197, 10.0 * gap, 0.0))));
        rig.add(Part::ball(0.1, 100.0).at(Vec3::X * -0.301).moving(Vec3::X * speed));
        let out = rig.peak(0.5, |rig| {
            greatest(beads.map(|it| rig.position_in(case, it).abs().max_element() - 0.2))
        });
        assert_at_most("way into a wall", out, 0.0);
    }
}

#[test]
fn falling_stacks_of_plates_keep_their_order() {
    const THICKNESS: f32 = 0.01;
    for drop in [0.8, 1.2, 1.6, 2.0, 2.4, 2.8] {
        let mut rig = Rig::on_earth();
        rig.add(Part::floor());
        let layers = (0..10).map(|layer| layer as f32 + 0.5);
        let plate = |layer| {
            let at = Vec3::Y * (drop + (THICKNESS + 0.005) * layer);
            (layer, rig.add(Part::cuboid(0.3, THICKNESS, 0.3, 0.5).at(at)))
        };
        let plates: Vec<_> = layers.map(plate).collect();
        rig.run(3.0);
        for (layer, plate) in plates {
            assert_near("layer", rig.position(plate).y / THICKNESS, layer, 0.4);
        }
    }
}

#[test]
fn an_item_whose_contacts_pass_a_pre_solve_hook_stays_in_a_shaken_drawer() {
    let mut rig = Rig::on_earth();
    let (drawer, items) = drawer(&mut rig, BodyKind::Kinematic);
    for &item in &items {
        let collider = rig.body(item).colliders().next().unwrap().id();
        let mut desc = rig.world.collider(collider).unwrap().desc().clone();
        desc.reviewed = true;
        rig.world.set_collider(collider, desc).unwrap();
    }
    for step in 0..120 {
        rig.throw(drawer, Vec3::new(4.0, 3.0, 2.0) * if step % 8 < 4 { 1.0 } else { -1.0 });
        // A pre-solve hook cannot run within a step, so CCD may clamp an item to its time of
        // impact.
        rig.world.step(rig.dt).unwrap();
    }
    assert_at_most("furthest out", furthest_out(&rig, drawer, &items), 0.0);
}
