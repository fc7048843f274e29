//! Meshes, heightfields, voxels and decompositions, and the seams in and between them.

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

/// Each with the height of its centre when it rests.
fn sliders() -> [(Collider, Quat, f32); 6] {
    let (lying, yawed) =
        (Quat::from_rotation_z(std::f32::consts::FRAC_PI_2), Quat::from_rotation_y(0.5));
    [
        (Collider::cuboid(0.5, 0.5, 0.5), Quat::IDENTITY, 0.25),
        (Collider::sphere(0.25), Quat::IDENTITY, 0.25),
        (Collider::capsule(0.25, 0.5), lying, 0.25),
        (Collider::cuboid(0.5, 0.5, 0.5), yawed, 0.25),
        (Collider::cylinder(0.25, 0.4), Quat::IDENTITY, 0.2),
        (Collider::convex_hull_from_mesh(&Cuboid::new(0.6, 0.3, 0.4).into()).unwrap(), yawed, 0.15),
    ]
}

/// Sends each slider along X without friction, over a level whose top lies at y = 0.
#[track_caller]
fn assert_smooth(name: &str, from: f32, speed: f32, build: impl Fn(&mut Sim)) {
    for (index, (collider, rotation, height)) in sliders().into_iter().enumerate() {
        let mut sim = Sim::new().sleepless();
        sim.insert_resource(DefaultFriction(Friction::ZERO));
        build(&mut sim);
        let start = at(from, height, 0.1).with_rotation(rotation);
        let body =
            sim.spawn((RigidBody::Dynamic, collider, start, LinearVelocity(Vec3::X * speed)));
        let (mut hop, mut rise) = (0.0f32, 0.0f32);
        sim.watch(4.0, |sim| {
            hop = hop.max((sim.position(body).y - height).abs());
            rise = rise.max(sim.velocity(body).y.abs());
        });
        let (drift, lost) = ((sim.position(body).z - 0.1).abs(), speed - sim.velocity(body).x);
        assert!(
            hop < 1e-3 && rise < 0.01 && drift < 1e-3 && lost < 0.01,
            "slider {index} on {name}: hop {hop}, vertical speed {rise}, drift {drift}, lost {lost}"
        );
    }
}

#[test]
fn nothing_hops_on_a_flat_mesh() {
    assert_smooth("a mesh", -25.0, 10.0, |sim| {
        _ = sim.spawn((RigidBody::Static, flat_mesh([120, 20], 0.5)))
    });
}

#[test]
#[ignore = "long"]
fn nothing_snags_between_flush_colliders() {
    let places = || (0..40).map(|i| Vec3::new(i as f32, -0.5, 0.0));
    let cube = || Collider::cuboid(1.0, 1.0, 1.0);
    let hull = Collider::convex_hull_from_mesh(&Cuboid::from_length(1.0).into()).unwrap();
    let tiles = [("cubes", cube()), ("hulls", hull), ("box meshes", box_mesh(1.0, 1.0, 1.0))];
    for speed in [8.0, 0.7] {
        for (name, tile) in &tiles {
            assert_smooth(name, 0.0, speed, |sim| {
                places().for_each(|place| {
                    _ = sim.spawn((
                        RigidBody::Static,
                        tile.clone(),
                        Transform::from_translation(place),
                    ))
                });
            });
        }
        assert_smooth("a compound", 0.0, speed, |sim| {
            sim.spawn(Collider::compound(
                places().map(|place| (place, Quat::IDENTITY, cube())).collect(),
            ));
        });
        assert_smooth("sheets beside cubes", 0.0, speed, |sim| {
            for (i, place) in places().enumerate() {
                let (tile, y) =
                    if i % 3 == 0 { (cube(), -0.5) } else { (flat_mesh([2, 2], 0.5), 0.0) };
                sim.spawn((tile, Transform::from_translation(place.with_y(y))));
            }
        });
        assert_smooth("ragged voxels", 0.5, speed, |sim| {
            let cells = (0..40).flat_map(|x| {
                (-1..1 + x % 3).flat_map(move |z| (-1 - x % 2..0).map(move |y| IVec3::new(x, y, z)))
            });
            sim.spawn(Collider::voxels(Vec3::ONE, &cells.collect::<Vec<_>>()));
        });
    }
}

#[test]
fn a_ball_rolls_off_a_sharp_ledge_beside_a_seam_as_it_does_elsewhere() {
    let fall = |borders: &[f32]| {
        let mut sim = Sim::new().sleepless();
        for ends in borders.windows(2) {
            let outline = [(0.0, 0.0), (-2.0, 0.0), (-2.0, -1.0)];
            let corners = ends.iter().flat_map(|&z| outline.map(|(x, y)| Vec3::new(x, y, z)));
            sim.spawn(Collider::convex_hull(corners.collect()).unwrap());
        }
        let ball = sim.ball(0.25, (at(-0.05, 0.25, 0.0), LinearVelocity(Vec3::X * 0.3)));
        sim.run(1.0);
        sim.position(ball)
    };
    let (whole, seamed) = (fall(&[-2.0, 2.0]), fall(&[-2.0, 0.02, 2.0]));
    assert!(whole.y < -0.25 && whole.distance(seamed) < 0.02, "{whole} and {seamed}");
}

#[test]
fn a_kerb_and_a_wall_on_a_floor_still_stop_a_box() {
    for obstacle in [
        Collider::cuboid(1.0, 0.06, 4.0),
        Collider::cuboid(1.0, 4.0, 4.0),
        box_mesh(1.0, 0.06, 4.0),
    ] {
        let mut sim = Sim::new();
        sim.insert_resource(DefaultFriction(Friction::ZERO))
            .world_mut()
            .spawn((obstacle, at(2.5, 0.0, 0.0)));
        sim.floor();
        let cube = sim
            .cube(0.5, (at(0.0, 0.25, 0.0), LinearVelocity(Vec3::X), LockedAxes::ROTATION_LOCKED));
        assert_near(sim.peak(3.0, |sim| sim.position(cube).x), 1.75, 2e-3);
    }
}

#[test]
fn a_box_runs_up_a_ramp_that_starts_flush_with_the_floor() {
    let mut sim = Sim::new();
    sim.insert_resource(DefaultFriction(Friction::ZERO));
    sim.floor();
    let corners = [-2.0, 2.0]
        .map(|z| [Vec3::new(2.0, 0.0, z), Vec3::new(12.0, 0.0, z), Vec3::new(12.0, 2.0, z)]);
    sim.spawn(Collider::convex_hull(corners.as_flattened().into()).unwrap());
    let cube = sim.cube(0.5, (at(0.0, 0.25, 0.0), LinearVelocity(Vec3::X * 4.0)));
    // Turning through 11° costs a few percent of the energy.
    assert_within_percent(sim.peak(3.0, |sim| sim.position(cube).y - 0.25), 16.0 / (2.0 * G), 8.0);
}

#[test]
fn vertical_rays_never_slip_through_the_borders_of_cells() {
    let (mut sim, mut rng) = (Sim::new(), fastrand::Rng::with_seed(1));
    sim.spawn(flat_mesh([32, 32], 1.0));
    sim.update();
    sim.ask(|spatial| {
        for ray in 0..100_000 {
            let (x, z, share) = (rng.i32(-15..=15) as f32, rng.i32(-15..=15) as f32, rng.f32());
            let [dx, dz] =
                [[0.0, 0.0], [share, 0.0], [0.0, share], [share, share], [share, -share]][ray % 5];
            let hit = spatial.cast_ray(
                Vec3::new(x + dx, 10.0, z + dz),
                Dir3::NEG_Y,
                20.0,
                true,
                &default(),
            );
            assert_near(hit.unwrap().distance, 10.0, 1e-4);
        }
    });
}

#[test]
fn round_shapes_come_to_rest_on_a_mesh() {
    let mut sim = Sim::new().sleepless();
    sim.spawn((RigidBody::Static, flat_mesh([20, 20], 0.5)));
    let (lying, half_angle) = (std::f32::consts::FRAC_PI_2, (0.2f32 / 0.6).atan());
    let shapes = [
        (Collider::cylinder(0.2, 0.6), lying, 0.2),
        (Collider::capsule(0.2, 0.6), lying, 0.2),
        (Collider::cone(0.2, 0.6), lying + half_angle, 0.3 * half_angle.sin()),
    ];
    let mut bodies = Vec::new();
    for ((collider, tilt, height), x) in shapes.into_iter().zip([-2.0, 0.0, 2.0]) {
        for (z, yaw) in [(0.0, 0.0), (2.13, 0.7)] {
            let start = at(x, height, z)
                .with_rotation(Quat::from_rotation_y(yaw) * Quat::from_rotation_z(tilt));
            bodies.push((sim.spawn((RigidBody::Dynamic, collider.clone(), start)), height));
        }
    }
    sim.run(1.0);
    let settled: Vec<_> = bodies.iter().map(|&(body, _)| sim.position(body)).collect();
    sim.watch(60.0, |sim| {
        for (&(body, height), &place) in bodies.iter().zip(&settled) {
            assert_under(sim.spin(body).length(), 0.01);
            assert_under(sim.position(body).distance(place), 1e-3);
            assert_near(sim.position(body).y, height, 1e-3);
        }
    });
}

#[test]
fn a_ball_rolls_through_a_mesh_valley_with_the_energy_of_a_rolling_ball() {
    let heights = (0..=80).map(|i| vec![0.02 * (i as f32 / 4.0 - 10.0).powi(2); 9]).collect();
    let mut sim = Sim::new().sleepless();
    sim.spawn(Collider::heightfield(heights, Vec3::new(20.0, 1.0, 2.0)));
    let ball = sim.ball(0.25, at(-7.0, 0.98 + 0.26, 0.05));
    let fastest = sim.peak(4.0, |sim| sim.velocity(ball).length());
    assert_within_percent(fastest, (10.0 / 7.0 * G * 0.99).sqrt(), 1.0);
}

#[test]
fn a_plank_rests_on_a_ridge_and_a_box_in_a_gutter() {
    let mut sim = Sim::new().sleepless();
    let profile = |heights: [f32; 3]| {
        Collider::heightfield(heights.map(|y| vec![y; 5]).into(), Vec3::new(4.0, 1.0, 4.0))
    };
    sim.spawn(profile([0.0, 0.5, 0.0]));
    sim.spawn((profile([2.0, 0.0, 2.0]), at(10.0, 0.0, 0.0)));
    let plank = sim.spawn((RigidBody::Dynamic, Collider::cuboid(2.0, 0.1, 1.5), at(0.0, 0.6, 0.2)));
    let cube = sim.cube(
        1.0,
        at(10.0, 0.8, 0.2).with_rotation(Quat::from_rotation_z(std::f32::consts::FRAC_PI_4)),
    );
    sim.run(1.0);
    assert_under(sim.position(plank).distance(Vec3::new(0.0, 0.55, 0.2)), 2e-3);
    assert_under(sim.position(cube).distance(Vec3::new(10.0, 0.5f32.sqrt(), 0.2)), 2e-3);
}

#[test]
fn dynamic_meshes_weigh_as_solids_and_rest_on_every_ground() {
    let grounds = [
        (Collider::half_space(Vec3::Y), 0.0),
        (Collider::cuboid(9.0, 1.0, 9.0), -0.5),
        (flat_mesh([12, 12], 0.7), 0.0),
    ];
    for (index, (ground, y)) in grounds.into_iter().enumerate() {
        let mut sim = Sim::new();
        sim.spawn((ground, at(0.0, y, 0.0)));
        let tilted =
            at(0.0, 1.2, 0.0).with_rotation(Quat::from_scaled_axis(Vec3::new(0.2, 0.4, 0.1)));
        let lower = sim.spawn((RigidBody::Dynamic, box_mesh(2.0, 1.0, 2.0), tilted));
        sim.run(2.0);
        let upper = sim.spawn((RigidBody::Dynamic, box_mesh(1.0, 1.0, 1.0), at(0.0, 2.0, 0.0)));
        sim.run(3.0);
        assert_near(sim.get::<ComputedMass>(lower).value(), 4.0, 1e-4);
        let heights = [lower, upper].map(|body| sim.position(body).y);
        assert!(
            (heights[0] - 0.5).abs() < 3e-3 && (heights[1] - 1.5).abs() < 6e-3,
            "ground {index}: {heights:?}"
        );
        assert!(sim.is_asleep(upper), "ground {index}");
    }
}

#[test]
fn a_decomposed_ring_keeps_its_hole_and_a_voxelised_ball_its_volume() {
    let ring = Torus::new(0.6, 1.0).mesh().major_resolution(16).minor_resolution(8).build();
    let parameters = VhacdParameters { resolution: 24, ..default() };
    let solid = Collider::convex_decomposition_from_mesh_with_config(&ring, &parameters).unwrap();
    let holds = |point| solid.contains_point(Vec3::ZERO, Quat::IDENTITY, point);
    assert!(!holds(Vec3::ZERO) && !holds(Vec3::X * 0.4) && !holds(Vec3::X * 1.1));
    assert!((0..12).all(|i| holds(Quat::from_rotation_y(i as f32) * Vec3::X * 0.78)));

    let fill = FillMode::FloodFill { detect_cavities: false };
    let ball = Collider::voxelized_trimesh_from_mesh(&Sphere::new(1.0).into(), 0.05, fill)
        .unwrap()
        .mass_properties(1.0);
    // Every cell that the surface cuts is whole, which adds up to 1.5 cells to the radius.
    assert!((1.0..1.075).contains(&(ball.mass * 0.75 / std::f32::consts::PI).cbrt()), "{ball:?}");
    assert_under(ball.center.length(), 0.025);
}

#[test]
fn a_crater_wakes_and_lowers_only_what_stood_on_it() {
    let mut sim = Sim::new();
    let field = Collider::heightfield(vec![vec![0.0; 41]; 41], Vec3::new(40.0, 1.0, 40.0));
    let ground = sim.spawn((RigidBody::Static, field));
    let [near, far] = [0.0, 10.0].map(|x| sim.cube(0.5, at(x, 0.25, 0.0)));
    sim.run(2.0);
    assert!(sim.is_asleep(near) && sim.is_asleep(far));

    let crater = vec![vec![-2.0; 5]; 5];
    sim.edit(ground).get_mut::<Collider>().unwrap().set_heights([18, 18], &crater).unwrap();
    sim.watch(2.0, |sim| assert!(sim.is_asleep(far)));
    assert_near(sim.position(near).y, -1.75, 0.005);

    let edited = sim.get::<Collider>(ground);
    assert_eq!(&Collider::from_bytes(&edited.to_bytes().unwrap()).unwrap(), edited);
}

#[test]
fn degenerate_geometry_gives_an_error_or_a_finite_mass() {
    let corners = [Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::Z];
    let clouds: [Vec<Vec3>; 8] = [
        vec![],
        vec![Vec3::ONE],
        vec![Vec3::ZERO, Vec3::X],
        (0..10).map(|i| Vec3::ONE * i as f32).collect(),
        vec![Vec3::ONE; 8],
        corners.map(|corner| corner * 1e-20).into(),
        corners.into_iter().chain([Vec3::NAN]).collect(),
        corners.map(|corner| corner * 1e30).into(),
    ];
    for cloud in clouds {
        let count = cloud.len() as u32;
        let triangles: Vec<_> = (0..count).map(|i| [i, (i + 1) % count, (i + 2) % count]).collect();
        assert_eq!(Collider::convex_hull(cloud.clone()), None);
        assert!(
            Collider::convex_decomposition(cloud.clone(), triangles.clone()).checked().is_err()
        );
        let fill = FillMode::FloodFill { detect_cavities: true };
        for collider in [
            Collider::voxelized_trimesh(&cloud, &triangles, 0.1, fill),
            Collider::trimesh(cloud, triangles),
        ] {
            assert!(collider.mass_properties(1.0).inertia.is_finite());
        }
    }
}

#[test]
fn bad_level_geometry_names_its_entity_and_its_fault() {
    let triangle = || vec![Vec3::ZERO, Vec3::X, Vec3::Z];
    let too_fine = FillMode::SurfaceOnly;
    let cases = [
        (Collider::trimesh(vec![], vec![]), "at least one triangle"),
        (Collider::trimesh(triangle(), vec![[0, 1, 3]]), "vertex index is 3"),
        (
            Collider::trimesh(triangle(), vec![[0, 1, 2]; bevy_cairn::limits::MAX_TRIANGLES + 1]),
            "triangle count",
        ),
        (Collider::triangle(Vec3::ZERO, Vec3::X, Vec3::X * 2.0), "area"),
        (Collider::heightfield(vec![vec![0.0; 3], vec![0.0; 2]], Vec3::ONE), "row length is 2"),
        (Collider::heightfield(vec![vec![0.0; 3]], Vec3::ONE), "row count"),
        (Collider::heightfield(vec![vec![0.0, f32::NAN]; 2], Vec3::ONE), "NaN"),
        (Collider::voxels(Vec3::ONE, &[]), "voxel count"),
        (Collider::voxels(Vec3::ONE, &[IVec3::MAX]), "voxel coordinate"),
        (Collider::voxelized_trimesh(&triangle(), &[[0, 1, 2]], 1e-4, too_fine), "voxel grid"),
        (Collider::polyline(triangle(), Some(vec![[0, 7]])), "vertex index is 7"),
    ];
    for (collider, words) in cases {
        let mut sim = Sim::new();
        let entity = sim.spawn((RigidBody::Static, collider));
        sim.steps(3);
        let [error] = sim.errors() else { panic!("{words}: {:?}", sim.errors()) };
        assert!(error.entity == Some(entity) && error.to_string().contains(words), "{error}");
    }
}
