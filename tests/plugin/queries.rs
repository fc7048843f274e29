//! Queries, casters and picking.

use bevy::camera::visibility::RenderLayers;
use bevy::picking::backend::PointerHits;
use bevy::picking::backend::ray::{RayId, RayMap};
use bevy::picking::pointer::PointerId;
use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

/// Balls and boxes have closed forms, and a box's twelve triangles have the same surface.
#[derive(Clone, Copy, Debug)]
struct Known {
    entity: Entity,
    pose: Isometry3d,
    half: Vec3,
    radius: f32,
    hollow: bool,
}

impl Known {
    /// Negative inside.
    fn depth(&self, point: Vec3) -> f32 {
        let beyond = Vec3::from(self.pose.inverse_transform_point(point)).abs() - self.half;
        beyond.max(Vec3::ZERO).length() + beyond.max_element().min(0.0) - self.radius
    }

    fn distance(&self, point: Vec3) -> f32 {
        if self.hollow { self.depth(point).abs() } else { self.depth(point).max(0.0) }
    }

    /// Where a ball first touches it, by marching. `Err` for a graze, which either answer suits.
    fn march(&self, origin: Vec3, direction: Dir3, radius: f32) -> Result<Option<f32>, ()> {
        let gap = |travel: f32| self.distance(origin + direction * travel) - radius;
        let mut travel = 0.0;
        for _ in 0..300 {
            match gap(travel) {
                _ if travel > 30.0 => return Ok(None),
                ..1e-5 => return Ok(Some(travel)),
                room @ ..2e-3 if gap(travel + room) > 0.8 * room => return Err(()),
                room => travel += room,
            }
        }
        Err(())
    }
}

fn random_scene(rng: &mut fastrand::Rng) -> (Sim, Vec<Known>) {
    let mut sim = Sim::new();
    sim.world_mut().resource_mut::<Time<Physics>>().pause();
    let known = (0..60).map(|index| {
        let pose = Isometry3d::new(random_vector(rng) * 5.0, random_rotation(rng));
        let (size, radius) = (random_vector(rng) + 1.3, 0.2 + rng.f32() * 0.6);
        let (collider, half, radius, scale) = match index % 6 {
            0 => (Collider::sphere(radius), Vec3::ZERO, radius, Vec3::ONE),
            1 => (Collider::capsule(radius, size.y), Vec3::Y * size.y / 2.0, radius, Vec3::ONE),
            2 => (Collider::cuboid(size.x, size.y, size.z), size / 2.0, 0.0, Vec3::ONE),
            3 => (
                Collider::convex_hull_from_mesh(&Cuboid::from_size(size).into()).unwrap(),
                size / 2.0,
                0.0,
                Vec3::ONE,
            ),
            4 => (
                Collider::voxels(
                    Vec3::new(0.5, 1.0, 1.0),
                    &[-1, 0]
                        .map(|x| [-1, 0].map(|y| [-1, 0].map(|z| IVec3::new(x, y, z))))
                        .concat()
                        .concat(),
                ),
                Vec3::new(0.5, 1.0, 1.0),
                0.0,
                Vec3::ONE,
            ),
            _ => (box_mesh(1.0, 1.0, 1.0), size / 2.0, 0.0, size * Vec3::new(-1.0, 1.0, 1.0)),
        };
        let kind = [RigidBody::Static, RigidBody::Dynamic][rng.usize(..2)];
        let entity = sim.spawn((kind, collider, Transform::from_isometry(pose).with_scale(scale)));
        Known { entity, pose, half, radius, hollow: index % 6 == 5 }
    });
    let known = known.collect();
    sim.update();
    (sim, known)
}

#[test]
fn rays_and_ball_casts_agree_with_marching_to_every_collider() {
    let (mut rng, mut hits) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..4 {
        let (mut sim, known) = random_scene(&mut rng);
        sim.ask(|spatial| {
            for case in 0..300 {
                let (origin, direction) =
                    (random_vector(&mut rng) * 7.0, Dir3::new(random_vector(&mut rng)).unwrap());
                let (radius, all) = ([0.0, 0.3][case % 2], SpatialQueryFilter::DEFAULT);
                let (first, found): (_, Vec<_>) = if radius == 0.0 {
                    let hits = spatial.ray_hits(origin, direction, 30.0, u32::MAX, true, &all);
                    let first = spatial.cast_ray(origin, direction, 30.0, true, &all);
                    (
                        first.map(|hit| hit.distance),
                        hits.iter()
                            .map(|hit| {
                                (
                                    hit.entity,
                                    hit.distance,
                                    origin + direction * hit.distance,
                                    hit.normal,
                                )
                            })
                            .collect(),
                    )
                } else {
                    let (ball, config) =
                        (Collider::sphere(radius), ShapeCastConfig::from_max_distance(30.0));
                    let hits = spatial.shape_hits(
                        &ball,
                        origin,
                        Quat::IDENTITY,
                        direction,
                        u32::MAX,
                        &config,
                        &all,
                    );
                    let first =
                        spatial.cast_shape(&ball, origin, Quat::IDENTITY, direction, &config, &all);
                    (
                        first.map(|hit| hit.distance),
                        hits.iter()
                            .map(|hit| (hit.entity, hit.distance, hit.point1, hit.normal1))
                            .collect(),
                    )
                };
                assert!(
                    found.is_sorted_by_key(|hit| hit.1) && first == found.first().map(|hit| hit.1)
                );
                for solid in &known {
                    let Ok(expected) = solid.march(origin, direction, radius) else { continue };
                    match (found.iter().find(|hit| hit.0 == solid.entity), expected) {
                        (None, None) => {}
                        (Some(&(_, distance, point, normal)), Some(expected)) => {
                            assert!(
                                (distance - expected).abs() < 2e-3,
                                "{distance} for {expected}: {solid:?}"
                            );
                            let beyond = solid.distance(point + normal * 0.01);
                            assert!(
                                distance == 0.0 || (solid.distance(point) < 1e-3 && beyond > 0.0),
                                "{solid:?}"
                            );
                            hits += 1;
                        }
                        (found, expected) => {
                            panic!("{found:?} for {expected:?}: {solid:?}, radius {radius}")
                        }
                    }
                }
            }
        });
    }
    assert!(hits > 500);
}

#[test]
fn points_overlaps_and_boxes_agree_with_the_distance_to_every_collider() {
    let mut rng = fastrand::Rng::with_seed(2);
    let (mut sim, known) = random_scene(&mut rng);
    sim.ask(|spatial| {
        for _ in 0..1000 {
            let (point, all) = (random_vector(&mut rng) * 6.0, SpatialQueryFilter::DEFAULT);
            let least = |measure: &dyn Fn(&Known) -> f32| {
                known.iter().map(measure).fold(f32::MAX, f32::min)
            };
            let nearest = spatial.project_point(point, true, &all).unwrap();
            assert_near(nearest.point.distance(point), least(&|solid| solid.distance(point)), 1e-3);
            assert_under(least(&|solid| solid.distance(nearest.point)), 1e-3);
            let surface = spatial.project_point(point, false, &all).unwrap();
            assert_near(
                surface.point.distance(point),
                least(&|solid| solid.depth(point).abs()),
                1e-3,
            );

            let holding = spatial.point_intersections(point, &all);
            let overlapping =
                spatial.shape_intersections(&Collider::sphere(0.7), point, Quat::IDENTITY, &all);
            let boxed =
                spatial.aabb_intersections_with_aabb(ColliderAabb::new(point, Vec3::splat(0.7)));
            for solid in known.iter().filter(|solid| {
                solid.depth(point).abs() > 1e-3 && (solid.distance(point) - 0.7).abs() > 1e-3
            }) {
                assert_eq!(
                    holding.contains(&solid.entity),
                    solid.distance(point) == 0.0,
                    "{solid:?}"
                );
                assert_eq!(
                    overlapping.contains(&solid.entity),
                    solid.distance(point) < 0.7,
                    "{solid:?}"
                );
                assert!(boxed.contains(&solid.entity) || solid.distance(point) > 0.7);
            }
        }
    });
}

/// Casting a solid at a ball is casting that ball back at the solid, which the tests above have checked
/// for some solids, and a ray along the hit's normal checks for the others.
#[test]
fn casting_any_shape_is_the_reverse_of_casting_at_it() {
    let mut rng = fastrand::Rng::with_seed(3);
    let shapes = [
        Collider::sphere(0.6),
        Collider::cuboid(1.0, 0.6, 1.4),
        Collider::capsule(0.3, 1.0),
        Collider::cylinder(0.6, 1.0),
        Collider::cone(0.7, 1.2),
        Collider::round_cuboid(0.8, 0.6, 0.8, 0.2),
        box_mesh(1.0, 1.2, 0.8),
    ];
    for (a, b) in shapes.iter().flat_map(|a| shapes.iter().map(move |b| (a, b))) {
        let mut sim = Sim::new();
        let poses = [Vec3::ZERO, Vec3::X * 4.0]
            .map(|place| (place + random_vector(&mut rng) * 0.1, random_rotation(&mut rng)));
        let [first, second] = [(a, poses[0]), (b, poses[1])].map(|(shape, (place, turn))| {
            sim.spawn((shape.clone(), Transform::from_translation(place).with_rotation(turn)))
        });
        sim.update();
        sim.ask(|spatial| {
            let cast = |shape, (place, turn), direction, own| {
                let filter = SpatialQueryFilter::from_excluded_entities([own]);
                spatial.cast_shape(shape, place, turn, direction, &default(), &filter).unwrap()
            };
            let (there, back) =
                (cast(a, poses[0], Dir3::X, first), cast(b, poses[1], Dir3::NEG_X, second));
            assert_near(there.distance, back.distance, 3e-3);
            let moved = poses[0].0 + Vec3::X * there.distance;
            assert_under(a.distance_to_point(moved, poses[0].1, there.point2, false).abs(), 3e-3);
            assert_under(
                b.distance_to_point(poses[1].0, poses[1].1, there.point1, false).abs(),
                3e-3,
            );
            let overlaps = |shift: f32| {
                spatial
                    .shape_intersections(a, moved + Vec3::X * shift, poses[0].1, &default())
                    .contains(&second)
            };
            assert!(overlaps(0.01) && !overlaps(-0.01));
        });
    }
}

#[test]
fn hits_name_the_child_and_the_triangle() {
    let mut sim = Sim::new();
    let corners = vec![Vec3::ZERO, Vec3::X, Vec3::Z, Vec3::new(1.0, 0.0, 1.0)];
    let sheet = Collider::trimesh(corners, vec![[0, 0, 1], [0, 2, 1], [1, 2, 3]]);
    let place = |x: f32, collider| (Vec3::X * x, Quat::IDENTITY, collider);
    let inner = Collider::compound(vec![place(0.0, Collider::sphere(0.5)), place(2.0, sheet)]);
    sim.spawn(Collider::compound(vec![place(-2.0, Collider::sphere(0.5)), place(0.0, inner)]));
    sim.spawn((flat_mesh([4, 3], 1.0), at(12.0, 0.0, 1.5)));
    sim.update();
    let mut part = |x, z| {
        sim.cast_down(Vec3::new(x, 5.0, z), default())
            .map(|hit| (hit.part.child, hit.part.triangle))
    };
    assert_eq!([part(-2.0, 0.0), part(0.0, 0.0)], [Some((0, None)), Some((1, None))]);
    assert_eq!([part(2.2, 0.2), part(2.8, 0.8)], [Some((2, Some(1))), Some((2, Some(2)))]);
    assert_eq!(part(12.1, 1.1), Some((0, Some(2 * (2 * 3 + 1)))));
}

#[test]
fn filters_pass_layers_entities_bodies_sensors_and_what_a_predicate_refuses() {
    let mut sim = Sim::new();
    let body = sim.anchor();
    let ball = |y: f32| (Collider::sphere(0.4), at(0.0, y, 0.0));
    let sensor = sim.spawn((ball(5.0), Sensor));
    let parts = [4.0, 3.0].map(|y| sim.spawn((ball(y), ChildOf(body))));
    let layered = sim.spawn((ball(2.0), CollisionLayers::from_bits(2, 2)));
    let [named, last] = [1.0, 0.0].map(|y| sim.spawn(ball(y)));
    sim.spawn((ball(6.0), ColliderDisabled));
    sim.update();
    sim.ask(|spatial| {
        let seen = |filter: &SpatialQueryFilter| -> Vec<_> {
            spatial
                .ray_hits(Vec3::Y * 9.0, Dir3::NEG_Y, 99.0, 9, true, filter)
                .iter()
                .map(|hit| hit.entity)
                .collect()
        };
        assert_eq!(seen(&default()), [sensor, parts[0], parts[1], layered, named, last]);
        let filter =
            SpatialQueryFilter::from_mask(1).without_sensors().with_excluded_bodies([body]);
        assert_eq!(seen(&filter), [named, last]);
        assert_eq!(seen(&filter.clone().with_excluded_entities([named])), [last]);
        let hit = spatial.cast_ray_predicate(
            Vec3::Y * 9.0,
            Dir3::NEG_Y,
            99.0,
            true,
            &filter,
            &|entity| entity != named,
        );
        assert_eq!(hit.unwrap().entity, last);
    });
}

#[test]
fn a_cast_can_stop_short_and_leave_what_it_starts_in() {
    let mut sim = Sim::new();
    sim.spawn(flat_mesh([8, 8], 1.0));
    sim.update();
    sim.ask(|spatial| {
        let cast = |y, direction, config| {
            spatial.cast_shape(
                &Collider::cuboid(1.0, 1.0, 1.0),
                Vec3::Y * y,
                Quat::IDENTITY,
                direction,
                &config,
                &default(),
            )
        };
        let short = cast(3.0, Dir3::NEG_Y, ShapeCastConfig::from_target_distance(0.25)).unwrap();
        assert!(
            (short.distance - 2.25).abs() < 1e-4 && (short.penetration() + 0.25).abs() < 1e-4,
            "{short:?}"
        );
        assert_near(cast(0.49, Dir3::Y, default()).unwrap().penetration(), 0.01, 1e-4);
        let leaving = ShapeCastConfig { ignore_origin_penetration: true, ..default() };
        assert!(
            cast(0.49, Dir3::Y, leaving).is_none() && cast(0.49, Dir3::NEG_Y, leaving).is_some()
        );
    });
}

#[test]
fn queries_that_are_not_finite_find_nothing() {
    let mut sim = Sim::new();
    sim.spawn(flat_mesh([8, 8], 1.0));
    sim.spawn(Collider::half_space(Vec3::Y));
    sim.cube(1.0, at(0.0, 0.5, 0.0));
    sim.update();
    sim.ask(|spatial| {
        let (all, ball, down) = (SpatialQueryFilter::DEFAULT, Collider::sphere(1.0), Dir3::NEG_Y);
        for bad in [Vec3::NAN, Vec3::INFINITY, Vec3::MAX] {
            assert_eq!(spatial.cast_ray(bad, down, 9.0, true, &all), None);
            assert_eq!(
                spatial.cast_shape(&ball, bad, Quat::IDENTITY, down, &default(), &all),
                None
            );
            assert_eq!(spatial.project_point(bad, true, &all), None);
            assert_eq!(spatial.shape_intersections(&ball, bad, Quat::IDENTITY, &all), []);
        }
        assert_eq!(spatial.cast_ray(Vec3::Y, down, f32::NAN, true, &all), None);
        assert_eq!(spatial.cast_shape(&ball, Vec3::Y, Quat::NAN, down, &default(), &all), None);
        assert_eq!(
            spatial.shape_intersections(&Collider::sphere(-1.0), Vec3::ZERO, Quat::IDENTITY, &all),
            []
        );
        assert_eq!(
            spatial.aabb_intersections_with_aabb(ColliderAabb::new(Vec3::NAN, Vec3::ONE)),
            []
        );
        assert!(spatial.cast_ray(Vec3::Y * 5.0, down, f32::INFINITY, true, &all).is_some());
    });
}

#[test]
fn casters_follow_their_entity_and_pass_through_its_body() {
    let mut sim = Sim::new().weightless();
    let floor = sim.floor();
    let start =
        at(0.0, 3.0, 0.0).with_rotation(Quat::from_rotation_z(-std::f32::consts::FRAC_PI_2));
    let casters = (
        RayCaster::new(Vec3::ZERO, Dir3::X),
        ShapeCaster::new(Sphere::new(0.5), Vec3::ZERO, Quat::IDENTITY, Dir3::X),
    );
    let body = sim.ball(0.2, (start, LinearVelocity(Vec3::Y), casters));
    sim.spawn((Collider::sphere(0.2), at(1.0, 0.0, 0.0), ChildOf(body)));
    sim.run(1.0);
    assert!(
        matches!(sim.get::<RayHits>(body)[..], [hit] if hit.entity == floor && (hit.distance - 4.0).abs() < 1e-3)
    );
    assert!(matches!(sim.get::<ShapeHits>(body)[..], [hit] if (hit.distance - 3.5).abs() < 1e-3));
    sim.edit(body).get_mut::<RayCaster>().unwrap().disable();
    sim.update();
    assert!(sim.get::<RayHits>(body).is_empty());
}

fn with_picking() -> Sim {
    let mut sim = Sim::with((PhysicsPlugins::default(), PhysicsPickingPlugin));
    sim.add_message::<PointerHits>().init_resource::<RayMap>();
    sim
}

/// What a camera with these components picks, looking down the Y axis.
fn pick_from_above(sim: &mut Sim, camera: impl Bundle) -> PointerHits {
    let id = RayId::new(sim.spawn((Camera::default(), camera)), PointerId::Mouse);
    sim.world_mut().resource_mut::<RayMap>().map =
        [(id, Ray3d::new(Vec3::Y * 9.0, Dir3::NEG_Y))].into();
    sim.steps(2);
    sim.world_mut().resource_mut::<Messages<PointerHits>>().drain().last().unwrap()
}

#[test]
fn picking_reports_colliders_up_to_the_first_that_blocks() {
    let mut sim = with_picking();
    let ball = |y: f32| (Collider::sphere(0.4), at(0.0, y, 0.0));
    sim.spawn((ball(4.0), Pickable::IGNORE));
    let glass = sim.spawn((ball(3.0), Pickable { should_block_lower: false, is_hoverable: true }));
    let [target, _] = [2.0, 1.0].map(|y| sim.spawn(ball(y)));
    let hits = pick_from_above(&mut sim, ());
    assert!(hits.picks.iter().map(|pick| pick.0).eq([glass, target]));
    assert_near(hits.picks[1].1.position.unwrap().y, 2.4, 1e-4);
}

#[test]
fn picking_passes_what_the_camera_does_not_show() {
    let mut sim = with_picking();
    let ball = |y: f32| (Collider::sphere(0.4), at(0.0, y, 0.0));
    sim.spawn((ball(6.0), Visibility::Hidden));
    sim.spawn((Visibility::Hidden, Transform::default(), children![ball(5.0)]));
    let ghost = sim.spawn((RigidBody::Static, RenderLayers::layer(1), children![ball(4.0)]));
    let (ghost, plain) = (sim.get::<Children>(ghost)[0], sim.spawn(ball(3.0)));
    for (layer, expected) in [(0, plain), (1, ghost)] {
        let hits = pick_from_above(&mut sim, RenderLayers::layer(layer));
        assert!(hits.picks.iter().map(|pick| pick.0).eq([expected]));
    }
}
