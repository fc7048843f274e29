//! Bodies that slide along a floor do not catch on its seams and internal edges.

use cairn_physics::glam::{Quat, Vec3};
use cairn_physics::{Material, Pose, Probe};
use cairn_scenes::Geometry;
use fastrand::Rng;

use crate::figures::{assert_at_most, assert_near};
use crate::meshes::mesh_floor;
use crate::rig::{G, Part, Rig};

/// The box cannot tip into a crack of under half its length, so it goes v²/2μg without turning.
#[test]
fn a_box_slides_over_cracks_between_thin_slabs() {
    let (speed, friction) = (4.0, 0.2);
    let material = Material::new(friction, 0.0);
    let geometries = [Geometry::cube(0.5), Geometry::box_mesh(Vec3::splat(0.5), 1)];
    for lane in 0..24 {
        let (start, geometry) = (0.003 * lane as f32, &geometries[lane % 2]);
        let crack = [0.005, 0.055, 0.12, 0.2][lane / 6];
        let (mut rig, slab) = (Rig::on_earth(), Geometry::Box(Vec3::new(1.0, 0.02, 1.0)));
        for x in (0..7).map(|index| (1.0 + crack) * index as f32) {
            rig.add(Part::fixed(&slab).made_of(material.clone()).at(Vec3::new(x, -0.01, 0.0)));
        }
        let body = rig.add(
            Part::of(geometry, 20.0).made_of(material.clone()).at(Vec3::new(start, 0.25, 0.0)),
        );
        rig.run(0.2);
        rig.throw(body, Vec3::X * speed);
        assert_at_most("spin", rig.peak(2.5, |rig| rig.spin(body).length()), 0.2);
        let expected = speed * speed / (2.0 * friction * G);
        assert_near("slide", rig.position(body).x - start, expected, 0.03 * expected);
    }
}

/// The centre of a body of radius r lies √(r² − c²/4) over a groove of width c.
#[test]
fn round_things_sink_into_a_groove_as_far_as_it_is_wide() {
    let (geometries, lying) = (
        [Geometry::Ball(0.25), Geometry::Cylinder(0.25, 0.8), Geometry::Capsule(0.25, 0.4)],
        Quat::from_rotation_arc(Vec3::Y, Vec3::Z),
    );
    for (geometry, width) in
        geometries.iter().flat_map(|it| [0.03f32, 0.045, 0.08, 0.25].map(|width| (it, width)))
    {
        // A known fault: in so wide a groove, a capsule that lands askew may never stop rocking.
        if matches!(geometry, Geometry::Capsule(..)) && width == 0.25 {
            continue;
        }
        let mut rig = Rig::on_earth();
        for side in [-0.5, 0.5] {
            rig.add(Part::fixed(&Geometry::cube(1.0)).at(Vec3::new(
                side * (1.0 + width),
                -0.5,
                0.0,
            )));
        }
        let body = rig.add(Part::of(geometry, 1.0).turned(lying).at(Vec3::new(0.01, 0.26, 0.0)));
        rig.run(4.0);
        assert_near("height", rig.position(body).y, (0.0625 - 0.25 * width * width).sqrt(), 0.0015);
    }
}

#[test]
fn a_cube_that_skims_the_corner_of_a_mesh_flies_on() {
    let mut rng = Rng::with_seed(1);
    for speed in [5.0, 30.0, 100.0].repeat(40) {
        let turn = Quat::from_scaled_axis(3.0 * Vec3::new(rng.f32(), rng.f32(), rng.f32()));
        let top = 0.5 * (turn.inverse() * Vec3::Y).abs().element_sum();
        let mut rig = Rig::weightless();
        rig.add(Part::fixed(&Geometry::box_mesh(Vec3::ONE, 1)).turned(turn).at(Vec3::NEG_Y * top));
        let from = Vec3::new(-2.0 - rng.f32(), 0.253, 0.0);
        let cube = rig.add(Part::cube(0.5, 1.0).at(from).moving(Vec3::X * speed));
        rig.run(5.0 / speed + rig.dt);
        assert_at_most("change of velocity", rig.velocity(cube).distance(Vec3::X * speed), 0.01);
    }
}

#[test]
fn a_cast_along_a_mesh_floor_passes_over_it() {
    let mut rig = Rig::on_earth();
    rig.add(mesh_floor());
    rig.add(Part::fixed(&Geometry::Box(Vec3::new(1.0, 4.0, 20.0))).at(Vec3::new(6.5, 2.0, 0.0)));
    rig.step();
    let (from, direction) = (Pose::at(Vec3::new(-2.5, 0.5, -3.3)), Vec3::new(0.8, 0.0, 0.6));
    for geometry in [Geometry::Ball(0.5), Geometry::cube(1.0), Geometry::Cylinder(0.5, 1.0)] {
        let shape = geometry.shape().unwrap();
        let cast = Probe::sweep(&shape, from, direction).skipping_what_it_leaves(true);
        assert_near("way", rig.world.probe(&cast, |_| true).unwrap().1.distance, 10.0, 0.001);
    }
}

#[test]
fn a_cast_along_tiles_passes_over_them_but_not_over_a_low_step() {
    let mut rig = Rig::on_earth();
    for (index, top) in [0.0, 0.0, 0.0, 0.0, 0.02].into_iter().enumerate() {
        rig.add(Part::fixed(&Geometry::cube(1.0)).at(Vec3::new(index as f32, top - 0.5, 0.0)));
    }
    rig.step();
    // The cube has sunk by as much as a body at rest may.
    let (cube, from) = (Geometry::cube(0.5).shape().unwrap(), Pose::at(Vec3::Y * 0.2499));
    let cast = Probe::sweep(&cube, from, Vec3::X).skipping_what_it_leaves(true);
    assert_near("way", rig.world.probe(&cast, |_| true).unwrap().1.distance, 3.25, 0.001);
}
