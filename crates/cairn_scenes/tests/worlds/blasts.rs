//! Explosions push by exposed area.

use std::f32::consts::PI;

use cairn_physics::glam::{Quat, Vec3, Vec3A};
use cairn_physics::{BodyKind, Explosion, Pose, Shape, WorldPoint};

use crate::figures::*;
use crate::rig::*;

/// A blast of 1,000 N·s for each steradian, which hardly fades.
fn blast_at(rig: &mut Rig, center: Vec3) {
    rig.world
        .explode(&Explosion::new(WorldPoint::ZERO + Vec3A::from(center), 1e4, 1000.0))
        .unwrap();
}

#[test]
fn a_ball_takes_the_momentum_that_falls_on_it() {
    for (radius, distance) in [(0.05f32, 30.0), (0.5, 15.0), (20.0, 35.0)] {
        for way in [Vec3::X, Vec3::new(0.48, 0.6, -0.64)] {
            let mut rig = Rig::weightless();
            let ball = rig.add(Part::ball(radius, 1e3).at(way * distance));
            blast_at(&mut rig, Vec3::ZERO);
            // A cone of the half angle θ carries π·sin²θ along its axis.
            let expected = PI * (radius / distance).powi(2);
            assert_at_most("error", (rig.velocity(ball) / expected).distance(way), 0.04);
        }
    }
}

#[test]
fn a_plate_is_pushed_by_what_it_shows_and_turned_if_half_is_hidden() {
    let pushed = |angle: f32, wall: Option<f32>| {
        let mut rig = Rig::weightless();
        let plate = rig.add(
            Part::cuboid(0.001, 1.0, 2.0, 10.0)
                .at(Vec3::X * 40.0)
                .turned(Quat::from_rotation_y(angle)),
        );
        wall.map(|z| {
            rig.add(
                Part::cuboid(0.1, 9.0, 10.0, 1.0)
                    .at(Vec3::new(20.0, 0.0, z))
                    .of_kind(BodyKind::Static),
            )
        });
        blast_at(&mut rig, Vec3::ZERO);
        (rig.velocity(plate).x * 10.0 / (1000.0 * 2.0 / 1600.0), rig.spin(plate).y)
    };
    assert_near("face on", pushed(0.0, None).0, 1.0, 0.01);
    assert_near("at 60°", pushed(PI / 3.0, None).0, 0.5, 0.01);
    assert_eq!(pushed(0.0, Some(0.0)), (0.0, 0.0));
    let (half, spin) = pushed(0.0, Some(5.0));
    assert_near("half hidden", half, 0.5, 0.01);
    assert_near("spin", spin, -0.5 * 0.625 / (10.0 * 4.0 / 12.0), 0.005);
}

#[test]
fn a_blast_on_a_wall_stays_on_its_side_and_a_grenade_does_not_shelter() {
    let mut rig = Rig::weightless();
    rig.add(Part::cuboid(0.4, 9.0, 9.0, 1.0).at(Vec3::X * -0.2).of_kind(BodyKind::Static));
    let [front, back] = [2.0, -2.0].map(|x| rig.add(Part::cube(1.0, 100.0).at(Vec3::X * x)));
    let small = |center: Vec3| Explosion::new(WorldPoint::ZERO + Vec3A::from(center), 5.0, 1000.0);
    rig.world.explode(&small(Vec3::X * -1e-4)).unwrap();
    assert!(rig.velocity(front).x > 1.0 && rig.velocity(back) == Vec3::ZERO);

    let grenade = rig.add(Part::ball(0.04, 0.4).at(Vec3::X * -4.0));
    rig.world.explode(&small(Vec3::X * -4.0)).unwrap();
    assert!(rig.velocity(back).x > 1.0 && rig.velocity(grenade) == Vec3::ZERO);
}

#[test]
fn nothing_outruns_the_blast() {
    let mut rig = Rig::weightless();
    let paper = rig.add(
        Part::new(Shape::cuboid(Vec3::new(0.001, 0.2, 0.3)).unwrap(), 1e-3).at(Vec3::X * 30.0),
    );
    blast_at(&mut rig, Vec3::ZERO);
    assert_near("speed", rig.velocity(paper).length(), 50.0, 1.0);
}

#[test]
fn a_rocket_that_rounding_buries_in_a_mesh_bursts_above_it() {
    let corners =
        [(-9.0, -9.0), (-9.0, 9.0), (9.0, 9.0), (9.0, -9.0)].map(|(x, z)| Vec3::new(x, 0.0, z));
    let grounds = [
        Shape::trimesh(&corners, &[[0, 1, 2], [0, 2, 3]]),
        Shape::heightfield(&vec![vec![0.0; 4]; 4], Vec3::new(18.0, 1.0, 18.0)),
    ];
    for ground in grounds.map(Result::unwrap) {
        for (height, side) in [(1e-5, 1.0), (0.0, 1.0), (-1e-5, 1.0), (-1e-3, -1.0)] {
            let (mut rig, turn) = (Rig::weightless(), Quat::from_rotation_z(0.3));
            rig.add(Part::new(ground.clone(), 1.0).turned(turn).of_kind(BodyKind::Static));
            let [near, far] =
                [2.0, -2.0].map(|y| rig.add(Part::cube(1.0, 100.0).at(turn * Vec3::Y * y * side)));
            blast_at(&mut rig, turn * Vec3::new(0.1, height, 0.3));
            assert!(
                rig.velocity(near).length() > 1.0 && rig.velocity(far) == Vec3::ZERO,
                "{height}"
            );
        }
    }
}

#[test]
fn a_barrel_does_not_smother_its_own_blast() {
    let tips = [Vec3::X, Vec3::Y, Vec3::Z, Vec3::splat(-0.6)];
    let half = |y: f32| (Pose::at(Vec3::Y * y), Shape::cylinder(0.3, 0.5).unwrap());
    let barrels = [
        Shape::trimesh(&tips, &[[0, 1, 2], [3, 1, 0], [3, 2, 1], [3, 0, 2]]),
        Shape::compound([0.25, -0.25].map(half)),
        Shape::sphere(0.03),
    ];
    for barrel in barrels.map(Result::unwrap) {
        let mut rig = Rig::weightless();
        let barrel = rig.add(Part::new(barrel, 20.0));
        let ball = rig.add(Part::ball(0.5, 1e3).at(Vec3::X * 15.0));
        blast_at(&mut rig, Vec3::ZERO);
        assert_near("push", rig.velocity(ball).x * 900.0 / PI, 1.0, 0.04);
        assert_eq!(rig.velocity(barrel), Vec3::ZERO);
    }
}

#[test]
fn a_rod_that_lies_across_its_box_is_pushed_by_its_area() {
    for (width, angle) in [(0.05, PI / 4.0), (0.004, PI / 4.0), (0.001, PI / 4.0), (0.001, 0.3)] {
        let corner = |i: i32| {
            let signs = Vec3::new((i & 1) as f32, (i >> 1 & 1) as f32, (i >> 2) as f32) - 0.5;
            Quat::from_rotation_x(angle) * (signs * Vec3::new(width, width, 2.0))
        };
        let rod = Shape::convex_hull(&(0..8).map(corner).collect::<Vec<_>>()).unwrap();
        let mut rig = Rig::weightless();
        let rod = rig.add(Part::new(rod, 1.0).at(Vec3::X * 40.0));
        blast_at(&mut rig, Vec3::ZERO);
        assert_near("push", rig.velocity(rod).x / (1000.0 * 2.0 * width / 1600.0), 1.0, 0.03);
    }
}

#[test]
fn a_thin_wall_shelters_what_lies_flush_behind_it() {
    for (thickness, distance) in [(0.01, 20.0), (0.001, 20.0), (0.002, 300.0)] {
        let mut rig = Rig::weightless();
        let wall = Part::cuboid(thickness, 9.0, 9.0, 1.0).of_kind(BodyKind::Static);
        rig.add(wall.at(Vec3::X * (distance - thickness / 2.0)));
        let behind = rig.add(Part::cuboid(1.0, 1.0, 1.0, 1.0).at(Vec3::X * (distance + 0.5)));
        blast_at(&mut rig, Vec3::ZERO);
        assert_eq!(rig.velocity(behind), Vec3::ZERO);
    }
}

#[test]
fn a_mesh_shelters_what_rests_on_it_from_below_and_not_from_above() {
    for (thickness, distance) in [(1.0, 20.0), (0.002, 20.0), (0.2, 300.0)] {
        for side in [-1.0, 1.0] {
            let mut rig = Rig::on_earth();
            let corners = [Vec3::new(-9.0, 0.0, -9.0), Vec3::Z * 9.0, Vec3::new(9.0, 0.0, -9.0)];
            let floor = Shape::trimesh(&corners, &[[0, 1, 2]]).unwrap();
            rig.add(Part::new(floor, 1.0).of_kind(BodyKind::Static));
            let slab =
                rig.add(Part::cuboid(1.0, thickness, 1.0, 1.0).at(Vec3::Y * thickness / 2.0));
            rig.run(2.0);
            blast_at(&mut rig, Vec3::Y * (side * distance + thickness));
            let expected = if side > 0.0 { -1.0 } else { 0.0 };
            assert_near(
                "push",
                rig.velocity(slab).y * distance * distance / 1000.0,
                expected,
                0.05,
            );
        }
    }
}
