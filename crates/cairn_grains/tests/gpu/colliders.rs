//! Grains against static and kinematic colliders.

use cairn_physics::{Layers, Probe, Role, TriangleMaterials, WorldPoint};

use crate::rig::*;

/// A square of triangles without thickness, across the x axis.
fn sheet(side: f32) -> Shape {
    let corners = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]];
    let corners = corners.map(|[y, z]| Vec3::new(0.0, y, z) * 0.5 * side);
    Shape::trimesh(&corners, &[[0, 1, 2], [0, 2, 3]]).unwrap()
}

fn terrain(cells: usize, side: f32, height: impl Fn(f32, f32) -> f32) -> Shape {
    let at = |i| (i as f32 / cells as f32 - 0.5) * side;
    let heights: Vec<_> =
        (0..=cells).map(|i| (0..=cells).map(|j| height(at(i), at(j))).collect()).collect();
    Shape::heightfield(&heights, Vec3::new(side, 1.0, side)).unwrap()
}

fn every_shape() -> Vec<Shape> {
    let corners =
        [Vec3::X, Vec3::Y, Vec3::Z, -Vec3::ONE, Vec3::new(0.5, -0.6, 0.1)].map(|it| it * 0.1);
    let rod = Shape::capsule(0.02, 0.1).unwrap();
    let crossed = Pose::new(Vec3::X * 0.03, Quat::from_rotation_x(1.0));
    vec![
        Shape::sphere(0.08).unwrap(),
        cuboid(0.1, 0.15, 0.2),
        rod.clone(),
        Shape::cylinder(0.06, 0.1).unwrap(),
        Shape::cone(0.07, 0.15).unwrap(),
        Shape::convex_hull(&corners).unwrap(),
        Shape::compound([(Pose::IDENTITY, rod), (crossed, sheet(0.1))]).unwrap(),
        sheet(0.2),
        terrain(12, 0.2, |x, z| 0.02 * (40.0 * x).sin() + z * z),
    ]
}

#[test]
#[ignore = "needs a GPU adapter"]
fn grains_stop_at_every_shape_where_the_engine_finds_its_surface() {
    let mut rng = fastrand::Rng::with_seed(2);
    for (index, shape) in every_shape().into_iter().enumerate() {
        let pose =
            Pose::new(Vec3::new(3.0, 1.0, -2.0), Quat::from_scaled_axis(Vec3::new(0.4, 1.0, -0.7)));
        let mut rig = Rig::new(marbles(0.0));
        rig.set_gravity(Vec3::ZERO);
        rig.fix(shape.clone(), pose);
        let gap = |point| shape.probe(pose, &Probe::point(point)).unwrap().distance - R;
        // Each grain heads for the nearest point of the shape, so it stops dead there.
        let mut targets: Vec<(Grain, Vec3)> = Vec::new();
        for _ in 0..60 {
            let start = Vec3::from(pose.position)
                + Vec3::from([(); 3].map(|()| rng.f32() - 0.5)).normalize() * 0.25;
            let inwards =
                (shape.probe(pose, &Probe::point(start)).unwrap().point - start).normalize();
            let (path, grain) = (inwards * gap(start), Grain::new(start, R));
            if targets.iter().all(|(other, end)| {
                end.distance(start + path) > 1.5 * D && other.position.distance(start) > 1.5 * D
            }) {
                targets.push((Grain { velocity: path / (0.9 * DT), ..grain }, start + path));
            }
        }
        rig.add(targets.iter().map(|it| it.0));
        rig.step();
        for (grain, (_, end)) in rig.copy().iter().zip(&targets) {
            assert!(
                grain.position.distance(*end) < 0.05 * D,
                "shape {index}: {grain:?} is not at {end}"
            );
        }
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn no_grain_crosses_a_thin_moving_wall() {
    for speed in [0.3, 3.0, 40.0] {
        for wall in [sheet(60.0), cuboid(0.001, 60.0, 60.0)] {
            let mut rig = Rig::with_floor(gravel());
            rig.fill(Vec3::ZERO, Vec3::splat(0.15));
            let wall = rig.drive(
                wall,
                Pose::at(Vec3::X * (-0.1 - 2.5 * speed * DT)),
                Vec3::X * speed,
                Vec3::ZERO,
            );
            for _ in 0..(0.3 / speed / DT) as usize + 6 {
                rig.step();
                let last = quantile(rig.copy().iter().map(|grain| grain.position.x), 0.0);
                assert!(last > rig.position(wall).x, "at {speed} m/s");
            }
            assert!(rig.copy().iter().all(|grain| grain.position.y > 0.0), "at {speed} m/s");
        }
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn no_grain_leaves_a_thin_box_that_is_shaken_and_spun() {
    for (speed, spin) in [(1.0, 3.0), (6.0, 0.0), (3.0, 25.0)] {
        let mut rig = Rig::new(gravel());
        let sides = [Vec3::X, Vec3::Y, Vec3::Z].into_iter().flat_map(|axis| [axis, -axis]);
        let sides = sides
            .map(|out| (Pose::new(out * 0.1, Quat::from_rotation_arc(Vec3::X, out)), sheet(0.2)));
        let shaker =
            rig.drive(Shape::compound(sides).unwrap(), Pose::IDENTITY, Vec3::ZERO, Vec3::ZERO);
        rig.fill(Vec3::Y * -0.09, Vec3::new(0.18, 0.12, 0.18));
        for step in 0..60 {
            let linear = Vec3::new(0.6, 0.8, 0.0) * speed * (0.7 * step as f32).sin();
            rig.world
                .set_velocity(shaker, Velocity { linear, angular: Vec3::new(0.8, 0.0, 0.6) * spin })
                .unwrap();
            rig.step();
        }
        let (pose, grains) = (rig.world.body(shaker).unwrap().pose(), rig.copy());
        let outside = grains.iter().filter(|it| {
            pose.inverse_transform_point(it.position.into()).abs().max_element() > 0.1
        });
        assert_eq!((outside.count(), grains.len()), (0, 245), "at {speed} m/s and {spin} rad/s");
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn fast_grains_stay_in_a_narrow_wedge() {
    for speed in [2.0, 20.0, 200.0] {
        let mut rig = Rig::new(marbles(0.1));
        for side in [-0.2, 0.2] {
            rig.fix(sheet(400.0), Pose::new(Vec3::ZERO, Quat::from_rotation_z(side)));
        }
        let source = Source { velocity: Vec3::NEG_Y * speed, ..Source::default() };
        rig.grains
            .fill(&Region::new(Pose::at(Vec3::Y * 0.5), Vec3::splat(0.12)), &source, &rig.world)
            .unwrap();
        rig.run(0.4);
        let outside =
            rig.copy().into_iter().filter(|it| it.position.x.abs() > it.position.y * 0.2f32.tan());
        assert_eq!(outside.count(), 0, "at {speed} m/s");
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_ball_rolls_over_the_seams_of_meshes_and_tiles() {
    let tiles =
        (-20..20).map(|i| (Pose::at(Vec3::new(0.1 * i as f32, -0.5, 0.0)), cuboid(0.1, 1.0, 4.0)));
    for floor in [
        terrain(400, 4.0, |_, _| 0.0),
        terrain(9, 4.0, |_, _| 0.0),
        Shape::compound(tiles).unwrap(),
    ] {
        let mut rig = Rig::new(marbles(0.5));
        rig.fix(floor, Pose::IDENTITY);
        let velocity = Vec3::new(2.0, 0.0, 0.7);
        let angular_velocity = Vec3::Y.cross(velocity) / R;
        rig.add([Grain { velocity, angular_velocity, ..Grain::new(Vec3::new(-1.0, R, 0.0), R) }]);
        let errors = rig.watch(1.0, |rig| rig.copy()[0].velocity.distance(velocity));
        assert!(quantile(errors.clone(), 1.0) < 0.01, "{errors:?}");
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_fast_grain_that_just_misses_an_edge_flies_on() {
    for speed in [1.0, 7.0, 50.0] {
        let mut rig = Rig::new(marbles(0.5));
        rig.set_gravity(Vec3::ZERO);
        rig.fix(cuboid(0.1, 0.1, 5.0), Pose::IDENTITY);
        let velocity = Vec3::X * speed;
        let start = |i| Vec3::new(-0.1 - 0.007 * i as f32, 0.05 + 1.05 * R, 0.05 * i as f32);
        rig.add((0..30).map(|i| Grain { velocity, ..Grain::new(start(i), R) }));
        rig.run(0.5);
        assert!(
            rig.copy().iter().all(|grain| grain.velocity.distance(velocity) < 0.01 * speed),
            "at {speed} m/s"
        );
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn layers_roles_and_margins_count() {
    let height_after = |edit: fn(&mut ColliderDesc)| {
        let mut rig = Rig::with_floor(GrainSettings {
            layers: Layers { memberships: 2, filters: 3 },
            ..marbles(0.5)
        });
        let mut shelf = rig.collider(cuboid(1.0, 0.1, 1.0));
        edit(&mut shelf);
        rig.body(BodyDesc::new(BodyKind::Static), shelf, Pose::at(Vec3::Y * 0.15));
        rig.add([Grain::new(Vec3::Y * 0.3, R)]);
        rig.run(0.5);
        rig.copy()[0].position.y - R
    };
    assert_near(height_after(|_| {}), 0.2, 1e-3);
    assert_near(height_after(|it| it.margin = 0.03), 0.23, 1e-3);
    assert_near(height_after(|it| it.layers.memberships = 4), 0.0, 1e-3);
    assert_near(height_after(|it| it.layers.filters = 1), 0.0, 1e-3);
    assert_near(height_after(|it| it.role = Role::Sensor), 0.0, 1e-3);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_belt_carries_grains_by_the_friction_of_its_triangles() {
    let speed_after = |friction| {
        let mut settings = marbles(0.0);
        settings.material.rolling_resistance = R;
        let mut rig = Rig::new(settings);
        let mut belt = rig.collider(terrain(1, 4.0, |_, _| 0.0));
        belt.material.surface_velocity = Vec3::X;
        let materials = vec![Material::new(friction, 0.0)];
        belt.triangle_materials =
            Some(Box::new(TriangleMaterials { materials, indices: [0, 0].into() }));
        rig.body(
            BodyDesc::new(BodyKind::Static),
            belt,
            Pose::new(Vec3::ZERO, Quat::from_rotation_y(std::f32::consts::FRAC_PI_2)),
        );
        rig.add([Grain::new(Vec3::Y * R, R)]);
        rig.run(0.5);
        -rig.copy()[0].velocity.z
    };
    assert_near(speed_after(0.2), 0.1 * G * 0.5, 0.01);
    assert_near(speed_after(1.0), 1.0, 0.01);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_teleported_collider_sweeps_nothing_and_an_edited_one_counts_at_once() {
    let mut rig = Rig::with_floor(marbles(0.5));
    let block =
        rig.drive(cuboid(0.05, 1.0, 1.0), Pose::at(Vec3::X * -0.04), Vec3::ZERO, Vec3::ZERO);
    rig.add([Grain::new(Vec3::Y * R, R)]);
    rig.run(0.1);
    rig.world.set_pose(block, Pose::at(Vec3::X * 0.04)).unwrap();
    rig.run(0.1);
    assert_near(rig.copy()[0].position.x, 0.0, 1e-4);
    let collider = rig.world.body(block).unwrap().colliders().next().unwrap().id();
    rig.world.set_collider(collider, rig.collider(cuboid(0.1, 1.0, 1.0))).unwrap();
    rig.run(0.3);
    assert!(rig.copy()[0].position.x < -0.019);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn grains_rest_far_from_the_origin_and_stay_when_it_moves() {
    let mut rig = Rig::new(gravel());
    let place = Vec3::new(200.0, -150.0, 180.0);
    rig.fix(tub(0.1, 0.3), Pose::at(place));
    rig.fill(place, Vec3::new(0.1, 0.3, 0.1));
    rig.run(1.5);
    let before = rig.copy();
    rig.world.set_origin(WorldPoint(place.as_dvec3())).unwrap();
    rig.run(0.5);
    let after = rig.copy();
    assert!(median_speed(&after) < 1e-3 && after.len() > 150);
    assert!(
        quantile(
            before.iter().zip(&after).map(|(a, b)| b.position.distance(a.position - place)),
            0.9
        ) < 1e-3
    );
}
