//! A heightfield behaves as the mesh of its triangles does, and can be edited.

use cairn_physics::glam::{Mat3, Quat, Vec3};
use cairn_physics::{BodyId, BodyKind, ColliderId, Pose, Probe, Shape};
use cairn_scenes::Geometry;
use fastrand::Rng;

use crate::figures::{assert_at_most, assert_near};
use crate::rig::{Part, Rig};

fn heights(rows: usize, columns: usize, mut height: impl FnMut() -> f32) -> Vec<Vec<f32>> {
    (0..rows).map(|_| (0..columns).map(|_| height()).collect()).collect()
}

fn as_triangles(heights: &[Vec<f32>], scale: Vec3) -> Shape {
    let [rows, columns] = [heights.len(), heights[0].len()].map(|count| count as u32 - 1);
    let vertex = |i: u32, j: u32| {
        Vec3::new(
            i as f32 / rows as f32 - 0.5,
            heights[i as usize][j as usize],
            j as f32 / columns as f32 - 0.5,
        ) * scale
    };
    Geometry::grid(rows, columns, vertex).shape().unwrap()
}

#[test]
fn probes_find_what_they_find_on_the_same_triangles_after_any_patch_and_stretch() {
    let (mut rng, ball) = (Rng::with_seed(1), Shape::sphere(0.4).unwrap());
    for [rows, columns] in [[2, 2], [3, 70], [65, 65], [66, 131], [140, 9]] {
        let (scale, mut all) =
            (Vec3::new(rows as f32, 0.7, columns as f32), heights(rows, columns, || rng.f32()));
        let mut field = Shape::heightfield(&all, scale).unwrap();
        for _ in 0..5 {
            let first = [rng.usize(..rows), rng.usize(..columns)];
            let size = [rng.usize(1..=rows - first[0]), rng.usize(1..=columns - first[1])];
            let patch = heights(size[0], size[1], || 3.0 * rng.f32());
            field = field.with_heights(first, &patch).unwrap();
            all[first[0]..]
                .iter_mut()
                .zip(&patch)
                .for_each(|(row, new)| row[first[1]..][..size[1]].copy_from_slice(new));
        }
        assert_eq!(field, Shape::heightfield(&all, scale).unwrap());

        let map = Mat3::from_quat(Quat::from_rotation_z(0.3))
            * Mat3::from_diagonal(Vec3::new(-1.2, 2.0, 0.8));
        let shapes = [field, as_triangles(&all, scale)].map(|shape| shape.stretched(map).unwrap());
        let mut hits = 0;
        for _ in 0..300 {
            let mut vector = || Vec3::new(rng.f32(), rng.f32(), rng.f32()) - 0.5;
            let (from, way) =
                (map * (vector() * scale).with_y(4.0), map * (0.3 * vector() - Vec3::Y));
            for probe in [
                Probe::ray(from, way),
                Probe::sweep(&ball, Pose::at(from), way),
                Probe::point(from),
            ] {
                let [found, expected] = shapes
                    .each_ref()
                    .map(|it| it.probe(Pose::IDENTITY, &probe).map_or(-1.0, |hit| hit.distance));
                assert!(
                    (found - expected).abs() < 1e-3,
                    "{rows} by {columns}: {found} for {expected}"
                );
                hits += usize::from(expected > 0.0);
            }
        }
        assert!(hits > 600);
    }
}

#[test]
fn a_patch_that_does_not_fit_is_refused_with_the_reason() {
    let field = Shape::heightfield(&heights(4, 6, || 0.0), Vec3::ONE).unwrap();
    for (shape, first, patch, reason) in [
        (&field, [3, 0], vec![vec![1.0]; 2], "rows"),
        (&field, [0, usize::MAX], vec![vec![1.0]], "columns"),
        (&field, [0, 0], vec![vec![1.0], vec![]], "row length"),
        (&field, [0, 0], vec![vec![f32::NAN]], "finite"),
        (&Shape::sphere(1.0).unwrap(), [0, 0], vec![vec![1.0]], "heightfield"),
    ] {
        let message = shape.with_heights(first, &patch).unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
    }
}

/// Level ground with cells of 1 m. Stacks of two cubes sleep at its middle, and 10 m from there.
fn ground_with_sleepers() -> (Rig, ColliderId, [[BodyId; 2]; 2]) {
    let mut rig = Rig::on_earth();
    let field =
        Shape::heightfield(&heights(101, 101, || 0.0), Vec3::new(100.0, 1.0, 100.0)).unwrap();
    let ground = rig.add(Part::new(field, 1.0).of_kind(BodyKind::Static));
    let stacks = [0.3, 10.3]
        .map(|x| [0.25, 0.75].map(|y| rig.add(Part::cube(0.5, 1.0).at(Vec3::new(x, y, 0.2)))));
    rig.run(2.0);
    assert!(stacks.as_flattened().iter().all(|&cube| rig.body(cube).is_asleep()));
    let collider = rig.body(ground).colliders().next().unwrap().id();
    (rig, collider, stacks)
}

#[test]
fn what_stands_on_a_patch_follows_it_down_or_up_and_nothing_else_wakes() {
    for height in [-2.0, 0.05, 0.4, 5.0] {
        let (mut rig, ground, [near, far]) = ground_with_sleepers();
        let mut desc = rig.world.collider(ground).unwrap().desc().clone();
        desc.shape = desc.shape.with_heights([47, 47], &heights(7, 7, || height)).unwrap();
        rig.world.set_collider(ground, desc).unwrap();
        rig.step();
        assert!(far.iter().all(|&cube| rig.body(cube).is_asleep()));
        rig.run(2.0);
        for (cube, y) in near.into_iter().zip([0.25, 0.75]) {
            assert_near("height", rig.position(cube).y, height + y, 0.005);
        }
    }
}

#[test]
fn ground_that_rises_under_any_part_of_a_body_does_not_swallow_it() {
    let on_its_feet = Geometry::Compound(vec![(
        Pose::at(Vec3::Y * 0.25),
        Geometry::box_mesh(Vec3::splat(0.5), 1),
    )]);
    let sheet = Geometry::grid(1, 1, |i, j| Vec3::new(i as f32, 0.0, j as f32));
    let plank = Geometry::Box(Vec3::new(12.0, 0.1, 0.5));
    // Each geometry comes with its position, and one of its points that is over the patch.
    for (geometry, place, over) in [
        (on_its_feet, Vec3::ZERO, Vec3::Y * 0.25),
        (sheet, Vec3::Y * 0.01, Vec3::new(0.5, 0.0, 0.5)),
        (plank, Vec3::new(-5.0, 0.05, 0.0), Vec3::X * 5.0),
    ] {
        for (height, mirror) in [(0.002, 1.0), (0.5, 1.0), (0.5, -1.0)] {
            let mut rig = Rig::on_earth();
            let scale = Vec3::new(40.0, mirror, 40.0);
            let field = Shape::heightfield(&heights(41, 41, || 0.0), scale).unwrap();
            let ground = rig.add(Part::new(field, 1.0).of_kind(BodyKind::Static));
            let body = rig.add(Part::of(&geometry, 1.0).at(place));
            rig.run(1.0);
            let ground = rig.body(ground).colliders().next().unwrap().id();
            let mut desc = rig.world.collider(ground).unwrap().desc().clone();
            let patch = heights(5, 5, || height * mirror);
            desc.shape = desc.shape.with_heights([18, 18], &patch).unwrap();
            rig.world.set_collider(ground, desc).unwrap();
            rig.run(2.0);
            assert!(rig.point(body, over).y > height - 0.001, "{place} under {height} m");
        }
    }
}

/// A static heightfield that passes through the origin, and rises along X.
fn hillside(slope: f32) -> Part {
    let heights: Vec<_> = (-8..=8).map(|x| vec![slope * x as f32; 17]).collect();
    let field = Shape::heightfield(&heights, Vec3::new(16.0, 1.0, 16.0)).unwrap();
    Part::new(field, 1.0).of_kind(BodyKind::Static)
}

/// Five solids of different kinds, each half a metre high.
fn solids() -> [Geometry; 5] {
    let knob = |y: f32| (Pose::at(Vec3::Y * y), Geometry::Box(Vec3::new(0.5, 0.1, 0.5)));
    let spool = Geometry::Compound(vec![
        knob(-0.2),
        (Pose::IDENTITY, Geometry::Cylinder(0.05, 0.3)),
        knob(0.2),
    ]);
    [
        Geometry::cube(0.5),
        Geometry::Ball(0.25),
        Geometry::Cylinder(0.4, 0.5),
        Geometry::box_mesh(Vec3::splat(0.5), 1),
        spool,
    ]
}

#[test]
fn what_is_spawned_across_a_heightfield_comes_out_on_top() {
    for (geometry, depth) in
        solids().iter().flat_map(|it| [0.2, 0.25, 0.3, 0.44].map(|depth| (it, depth)))
    {
        let mut rig = Rig::on_earth();
        rig.add(hillside(0.0));
        let body = rig.add(Part::of(geometry, 1.0).at(Vec3::new(0.3, 0.25 - depth, 0.1)));
        assert_at_most("height", rig.peak(3.0, |rig| rig.position(body).y), 0.3);
        assert_near("height at rest", rig.position(body).y, 0.25, 0.002);
    }
}

#[test]
fn what_comes_to_a_heightfield_from_beneath_stays_there() {
    let mut rng = Rng::with_seed(1);
    for (geometry, speed) in
        solids().iter().flat_map(|it| [2.0, 10.0, 100.0].map(|speed| (it, speed)))
    {
        for slope in [0.0, 0.3, 0.7] {
            let mut rig = Rig::weightless();
            rig.add(hillside(slope));
            let turn = Quat::from_scaled_axis(3.0 * Vec3::new(rng.f32(), rng.f32(), rng.f32()));
            let body = rig
                .add(Part::of(geometry, 1.0).turned(turn).at(Vec3::NEG_Y).moving(Vec3::Y * speed));
            let height =
                rig.peak(5.0 / speed, |rig| rig.position(body).y - slope * rig.position(body).x);
            assert_at_most("height", height, -0.2);
        }
    }
}

/// The slab's centre is under the planes of the triangles beyond the peak, whose backs it touches.
#[test]
fn a_slab_that_leans_on_a_peak_is_not_pulled_into_the_hill() {
    let height = |i: i8, j: i8| -0.15 * f32::from(i * i + j * j);
    let heights: Vec<Vec<_>> = (-2..=2).map(|i| (-2..=2).map(|j| height(i, j)).collect()).collect();
    let hill = Shape::heightfield(&heights, Vec3::new(4.0, 1.0, 4.0)).unwrap();
    for tilt in [0.3, 0.4, 0.5] {
        for yaw in [0.0, 0.8, 2.0, 4.0] {
            let mut rig = Rig::weightless();
            rig.add(Part::new(hill.clone(), 1.0).of_kind(BodyKind::Static));
            let turn = Quat::from_rotation_y(yaw) * Quat::from_rotation_z(tilt);
            let place = turn * Vec3::new(-0.3, 0.0495, 0.0);
            let slab = rig.add(Part::cuboid(0.7, 0.1, 0.4, 5.0).at(place).turned(turn));
            let sinking = rig.peak(0.2, |rig| place.y - rig.position(slab).y);
            assert_at_most("sinking", sinking, 0.001);
        }
    }
}
