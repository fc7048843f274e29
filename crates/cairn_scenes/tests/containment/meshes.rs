//! Meshes that move are as solid as hulls.

use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use cairn_physics::glam::{Quat, Vec2, Vec3, Vec3Swizzles};
use cairn_physics::{BodyKind, Pose, Shape};
use cairn_scenes::{Geometry, Mesh};
use fastrand::Rng;

use crate::figures::{assert_at_most, assert_near};
use crate::rig::{Part, Rig};

/// A floor of triangles at y = 0, with cells of 1 m.
pub fn mesh_floor() -> Part {
    Part::fixed(&Geometry::grid(20, 20, |i, j| Vec3::new(i as f32 - 10.0, 0.0, j as f32 - 10.0)))
}

#[test]
fn struck_and_spinning_meshes_stay_in_their_rooms() {
    let corners = [[1.0, 1.0, 1.0], [-1.0, 1.0, -1.0], [-1.0, -1.0, 1.0], [1.0, -1.0, -1.0]];
    let tetrahedron = Geometry::Mesh(Arc::new(Mesh {
        vertices: corners.map(|corner| 0.5 * Vec3::from(corner)).to_vec(),
        triangles: vec![[0, 1, 2], [0, 3, 1], [0, 2, 3], [1, 3, 2]],
    }));
    let trough = Geometry::grid(6, 1, |i, j| {
        Quat::from_rotation_z(PI * i as f32 / 6.0) * Vec3::new(-0.3, 0.0, j as f32 - 0.5)
    });
    let mut rng = Rng::with_seed(1);
    let mut random_direction = || (Vec3::new(rng.f32(), rng.f32(), rng.f32()) - 0.5).normalize();
    for room in
        [Geometry::box_mesh(Vec3::splat(6.0), 1), Geometry::closed_box(Vec3::splat(6.0), 0.02)]
    {
        for prop in [&tetrahedron, &trough].repeat(40) {
            let mut rig = Rig::weightless();
            rig.add(Part::fixed(&room));
            let body = rig.add(
                Part::of(prop, 5.0)
                    .moving(random_direction() * 100.0)
                    .spinning(random_direction() * 50.0),
            );
            let center = rig.body(body).mass_properties().center;
            let reach = rig.peak(0.5, |rig| rig.point(body, center).abs().max_element());
            assert_near("reach", reach, 2.5, 0.5);
        }
    }
}

/// An urn of 6,000 triangles in three parts, rough by a millimetre as a scan is.
#[test]
fn a_detailed_mesh_comes_to_rest() {
    let rough = |geometry| {
        let Geometry::Mesh(mesh) = geometry else { unreachable!() };
        let jitter = |&at: &Vec3| at + 0.001 * (at.yzx() * 310.0 + at.zxy() * 470.0).map(f32::sin);
        let vertices: Vec<_> = mesh.vertices.iter().map(jitter).collect();
        (Pose::IDENTITY, Shape::trimesh(&vertices, &mesh.triangles).unwrap())
    };
    let parts = [
        Geometry::lathe(64, 16, |t| Vec2::new(0.2 * t, 0.0)),
        Geometry::lathe(64, 24, |t| Vec2::new(0.2 - 0.1 * t + 0.02 * (9.0 * t).sin(), 0.3 * t)),
        Geometry::lathe(32, 16, |t| Vec2::from_angle(PI * (t - 0.5)) * 0.12 + Vec2::Y * 0.38),
    ];
    let urn = Part::new(Shape::compound(parts.map(rough)).unwrap(), 4.0);
    for (height, tilt) in [(0.005, 0.0), (0.05, 0.05), (0.1, 0.1), (0.15, 0.2), (0.2, 0.1)] {
        let mut rig = Rig::on_earth();
        rig.add(Part::fixed(&Geometry::Box(Vec3::new(10.0, 0.1, 10.0))).at(Vec3::Y * -0.05));
        let urn = rig
            .add(urn.clone().at(Vec3::new(1.3, height, 0.4)).turned(Quat::from_rotation_x(tilt)));
        rig.run(3.0);
        let speed = rig.peak(1.0, |rig| rig.velocity(urn).length() + 0.2 * rig.spin(urn).length());
        assert_at_most("speed", speed, 0.005);
        assert_near("height", rig.position(urn).y, 0.0, 0.003);
    }
}

#[test]
fn small_mesh_rings_land_on_a_mesh_floor() {
    let (mut rig, ring) = (Rig::on_earth(), Part::of(&Geometry::ring(0.04, 0.016, 32), 0.1));
    rig.add(mesh_floor());
    let rings = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0].map(|i: f32| {
        let at = Vec3::new(0.5 * i, 0.02 + 0.05 * i, 0.0);
        rig.add(ring.clone().at(at).turned(Quat::from_rotation_x(0.1)))
    });
    rig.run(2.0);
    rings.into_iter().for_each(|ring| assert_near("height", rig.position(ring).y, 0.016, 0.002));
}

#[test]
fn the_hull_of_flat_points_is_a_thin_plate() {
    let corners =
        [0, 1, 2, 3, 4, 5].map(|i| Quat::from_rotation_y(TAU * i as f32 / 6.0) * Vec3::X * 0.5);
    let (mut rig, plate) = (Rig::on_earth(), Geometry::Hull(corners.to_vec()));
    rig.add(Part::floor());
    rig.add(Part::fixed(&plate).at(Vec3::Y));
    let ball = rig.add(Part::ball(0.1, 1.0).at(Vec3::new(0.2, 1.5, 0.0)));
    let loose = rig
        .add(Part::of(&plate, 1.0).at(Vec3::new(3.0, 0.5, 0.0)).turned(Quat::from_rotation_x(0.3)));
    rig.run(2.0);
    assert_near("height of the ball", rig.position(ball).y, 1.1, 0.01);
    assert_near("height of the loose plate", rig.position(loose).y, 0.0, 0.01);
}

#[test]
fn a_sheet_of_two_triangles_lands_flat_on_a_mesh_floor() {
    let card = Geometry::grid(1, 1, |i, j| 0.3 * Vec3::new(i as f32 - 0.5, 0.0, j as f32 - 0.5));
    for (height, tilt) in [(0.001, 0.0), (0.05, 0.0), (3.0, 0.0), (0.5, 0.02), (0.5, 0.4)] {
        let mut rig = Rig::on_earth();
        rig.add(mesh_floor());
        let card = rig.add(
            Part::of(&card, 0.01)
                .at(Vec3::new(0.1, height, 0.4))
                .turned(Quat::from_rotation_x(tilt)),
        );
        rig.run(2.5);
        assert_near("height", rig.position(card).y, 0.0, 0.001);
    }
}

#[test]
fn closed_meshes_that_cross_come_apart() {
    for cells in [1, 5] {
        for offset in [Vec3::ZERO, Vec3::X * 0.1, Vec3::X * 0.9, Vec3::new(0.3, 0.5, -0.2)] {
            let (mut rig, cube) =
                (Rig::weightless(), Part::of(&Geometry::box_mesh(Vec3::ONE, cells), 1.0));
            let [a, b] = [Vec3::ZERO, offset].map(|place| rig.add(cube.clone().at(place)));
            rig.run(3.0);
            let reach = rig.position_in(a, b).abs().max(rig.position_in(b, a).abs()).max_element();
            assert_at_most("overlap", 1.0 - reach, 0.02);
            assert_at_most("speed", rig.velocity(a).distance(rig.velocity(b)), 0.1);
        }
    }
}

#[test]
fn a_mesh_that_is_wholly_inside_another_stays_there() {
    for (side, kind) in
        [(0.2, BodyKind::Dynamic), (0.8, BodyKind::Dynamic), (0.8, BodyKind::Static)]
    {
        let mut rig = Rig::on_earth();
        rig.add(Part::floor().at(Vec3::NEG_Y * 2.0));
        let room = rig.add(Part::of(&Geometry::box_mesh(Vec3::ONE, 2), 5.0).of_kind(kind));
        let guest = rig.add(
            Part::of(&Geometry::box_mesh(Vec3::splat(side), 1), 1.0)
                .moving(Vec3::new(8.0, 3.0, 5.0)),
        );
        let furthest = rig.peak(3.0, |rig| rig.position_in(room, guest).abs().max_element());
        assert_at_most("way from the middle", furthest, 0.5 - 0.35 * side);
        assert_near(
            "way at rest",
            rig.position_in(room, guest).abs().max_element(),
            0.5 - 0.5 * side,
            0.005,
        );
    }
}

#[test]
fn an_open_cup_hangs_on_a_post_of_triangles() {
    let cup = Geometry::lathe(16, 2, |t| {
        [Vec2::new(0.0, 0.1), Vec2::new(0.05, 0.1), Vec2::new(0.06, 0.0)][(2.0 * t) as usize]
    });
    let mut rig = Rig::on_earth();
    rig.add(Part::fixed(&Geometry::box_mesh(Vec3::new(0.04, 1.0, 0.04), 1)).at(Vec3::NEG_Y * 0.5));
    let cup = rig.add(Part::of(&cup, 0.1).at(Vec3::new(0.005, 0.2, 0.0)));
    rig.run(2.0);
    assert_near("height of its bottom", rig.point(cup, Vec3::Y * 0.1).y, 0.0, 0.002);
}

#[test]
fn a_hull_whose_flat_sides_were_rounded_in_a_file_comes_to_rest() {
    let mut rng = Rng::with_seed(1);
    for thickness in [0.0, 0.008].repeat(10) {
        let tilt = Quat::from_scaled_axis(3.0 * Vec3::new(rng.f32(), rng.f32(), rng.f32()));
        let rim = (0..12).map(|i| 0.2 * Vec2::from_angle(TAU * i as f32 / 12.0));
        let points = rim.flat_map(|it| [-0.5, 0.5].map(|y| it.extend(y * thickness).xzy()));
        let points: Vec<_> = points.map(|point| (tilt * point * 1e5).round() / 1e5).collect();
        let mut rig = Rig::on_earth();
        rig.add(mesh_floor());
        let plate = Part::new(Shape::convex_hull(&points).unwrap(), 1.0);
        let plate = rig.add(plate.turned(tilt.inverse()).at(Vec3::Y * 0.5));
        rig.run(2.0);
        assert!(rig.body(plate).is_asleep());
        assert_near("height", rig.position(plate).y, 0.5 * thickness.max(0.004), 2e-4);
    }
}

/// A disc with a shallow cone for its underside rests on one facet of the cone.
#[test]
fn a_hull_with_a_nearly_flat_side_rests_on_its_true_surface() {
    for slope in [0.001f32, 0.003, 0.01, 0.02, 0.04] {
        for floor in [Part::floor(), mesh_floor()] {
            let rim = (0..12).map(|i| 0.2 * Vec2::from_angle(TAU * i as f32 / 12.0));
            let points = rim.flat_map(|it| [0.0, 0.004].map(|y| it.extend(y).xzy()));
            let apex = Vec3::NEG_Y * 0.2 * slope;
            let points: Vec<_> = points.chain([apex]).collect();
            let mut rig = Rig::on_earth();
            rig.add(floor);
            let disc = Part::new(Shape::convex_hull(&points).unwrap(), 1.0);
            let disc = rig.add(disc.turned(Quat::from_rotation_x(0.05)).at(Vec3::Y * 0.1));
            rig.run(20.0);
            assert!(rig.body(disc).is_asleep(), "at a slope of {slope}");
            assert_near("height of the apex", rig.point(disc, apex).y, 0.0, 5e-5);
        }
    }
}

#[test]
fn a_slab_with_a_slight_bulge_stops_rocking() {
    let grid = (0..25).map(|i| Vec2::new((i / 5 - 2) as f32, (i % 5 - 2) as f32) * 0.1);
    let corners =
        |it: Vec2| [-1.0, 1.0].map(|y| it.extend(y * (0.05 - 0.001 * it.length_squared())).xzy());
    let slab = Shape::convex_hull(&grid.flat_map(corners).collect::<Vec<_>>()).unwrap();
    for tilt in [0.02, 0.05] {
        let mut rig = Rig::on_earth();
        rig.add(Part::floor());
        let slab = rig.add(
            Part::new(slab.clone(), 1.0).turned(Quat::from_rotation_x(tilt)).at(Vec3::Y * 0.09),
        );
        rig.run(5.0);
        assert!(rig.body(slab).is_asleep());
        assert_near("height", rig.position(slab).y, 0.05, 3e-4);
    }
}

#[test]
fn a_fast_kinematic_blade_hits_a_sleeping_mesh() {
    for (spin, angle) in
        [40.0, 80.0, 150.0].into_iter().flat_map(|it| [0.5, 1.1, 2.0].map(|a| (it, a)))
    {
        let mut rig = Rig::weightless();
        let place = Quat::from_rotation_y(angle) * Vec3::X * 0.7;
        let mesh = rig.add(Part::of(&Geometry::box_mesh(Vec3::splat(0.07), 1), 0.1).at(place));
        rig.run(1.0);
        assert!(rig.body(mesh).is_asleep());
        let blade = Part::cuboid(2.0, 0.5, 0.01, 1.0).of_kind(BodyKind::Kinematic);
        rig.add(blade.spinning(Vec3::Y * spin));
        rig.run(angle / spin + 2.0 * rig.dt);
        assert!(rig.velocity(mesh).length() > 0.6 * spin, "at {spin} rad/s, after {angle} rad");
    }
}
