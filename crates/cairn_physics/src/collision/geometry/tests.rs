//! Property tests of the separations and contact points of convex solids.

use fastrand::Rng;
use glam::{Quat, Vec2, Vec3};

use super::*;
use crate::math::{TreeQuery, Triangle4};
use crate::shape::tests::{random_rotation, random_shape, random_vector, solid};
use crate::shape::{Cuboid, Edge, SweptSolid, Triangle};
use crate::{Pose, Shape};

fn query<'a>(first: &'a Convex, second: &'a Convex, pose: &Pose) -> ConvexQuery<'a> {
    let (placement, size) =
        (Placement::between(&Pose::IDENTITY, pose), first.width().min(second.width()));
    ConvexQuery { first, second, placement, size, range: 10.0 }
}

/// The gap is checked from below and from above. The support points along the normal show that the
/// solids are at least that far apart, and no nearby direction, nor any contact point, shows them
/// further.
#[test]
fn every_pair_of_shapes_has_the_right_gap_near_touch() {
    let mut rng = Rng::with_seed(1);
    for case in 0..4000 {
        let [first, second] = [(); 2].map(|()| solid(&random_shape(&mut rng)));
        let mut pose =
            Pose::new(random_vector(&mut rng).normalize() * 2.7, random_rotation(&mut rng));
        for _ in 0..12 {
            let Separation { normal, gap, .. } =
                query(&first, &second, &pose).separation(Vec3A::ZERO);
            pose.position -= normal * (gap - [0.0, -0.005][case % 2]);
        }

        let query = query(&first, &second, &pose);
        let separation @ Separation { normal, gap, .. } = query.separation(Vec3A::ZERO);
        assert!(
            (query.separation_along(normal).gap - gap).abs() < 2e-3,
            "case {case}: {separation:?}"
        );
        assert!(query.separation(-normal).gap > gap - 0.05, "case {case}: trapped by a stale hint");
        for spread in [0.003, 0.03, 0.3, 3.0].repeat(10) {
            let other = (normal + Vec3A::from(random_vector(&mut rng)) * spread).normalize();
            assert!(query.separation_along(other).gap < gap + 2e-3, "case {case}: {separation:?}");
        }
        let least = query
            .contact_points(&separation, 0.05)
            .iter()
            .map(|point| point.gap)
            .fold(f32::INFINITY, f32::min);
        assert!(
            least > gap - 2e-3 && (gap > -1e-3 || least < gap + 2e-3),
            "case {case}: {least} for {separation:?}"
        );
    }
}

#[test]
fn flush_solids_get_their_shared_face_with_its_corners() {
    let corners: Vec<_> =
        Cuboid { half: Vec3A::splat(0.5) }.edges().map(|edge| edge.ends.map(Vec3::from)).collect();
    let shapes = [
        Shape::cuboid(Vec3::ONE),
        Shape::convex_hull(corners.as_flattened()),
        Shape::cylinder(0.5, 1.0),
    ];
    let solids = shapes.map(|shape| solid(&shape.unwrap()));
    let mut rng = Rng::with_seed(2);
    for case in 0..900 {
        let shift = random_vector(&mut rng).with_y(0.0) * [0.0, 0.2][case % 2];
        let pose =
            Pose::new(Vec3::Y + shift, Quat::from_rotation_y([0.0, rng.f32()][case / 2 % 2]));
        let query = query(&solids[case % 3], &solids[case / 3 % 3], &pose);
        let separation = query.separation(Vec3A::ZERO);
        let points = query.contact_points(&separation, 0.02);
        assert!(separation.normal.abs_diff_eq(Vec3A::Y, 1e-5), "case {case}: {separation:?}");
        assert!(
            points.len() == 4 && points.iter().all(|point| point.gap.abs() < 1e-5),
            "case {case}: {points:?}"
        );
    }
}

#[test]
fn a_deep_overlap_with_a_wide_floor_leaves_through_the_top() {
    let (floor, mut rng) =
        (Convex::Cuboid(Cuboid { half: Vec3A::new(50.0, 2.0, 50.0) }), Rng::with_seed(3));
    for _ in 0..300 {
        let solid = solid(&random_shape(&mut rng));
        let pose =
            Pose::new((random_vector(&mut rng) * 40.0).with_y(1.7), random_rotation(&mut rng));
        assert!(
            query(&floor, &solid, &pose).separation(Vec3A::ZERO).normal.abs_diff_eq(Vec3A::Y, 1e-4)
        );
    }
}

#[test]
fn no_direction_leads_out_of_a_deep_overlap_much_sooner_than_the_one_found() {
    let mut rng = Rng::with_seed(4);
    for case in 0..2000 {
        let points = [(); 6].map(|()| random_vector(&mut rng));
        let hull = solid(&Shape::convex_hull(&points).unwrap());
        let cuboid = Convex::Cuboid(Cuboid { half: (random_vector(&mut rng) + 1.1).into() });
        let pose = Pose::new(random_vector(&mut rng) * 1.5, random_rotation(&mut rng));
        for query in [query(&hull, &cuboid, &pose), query(&cuboid, &hull, &pose)] {
            let found = query.separation(Vec3A::ZERO);
            for _ in 0..100 {
                let other = query.separation_along(random_vector(&mut rng).normalize().into()).gap;
                assert!(other.min(0.0) < found.gap + 0.06 * query.size, "case {case}: {found:?}");
            }
        }
    }
}

#[test]
fn pruning_loses_no_separating_axis_of_two_hulls() {
    let mut rng = Rng::with_seed(5);
    for case in 0..300 {
        let [first, second] = [(); 2].map(|()| {
            let points: Vec<_> =
                (0..rng.usize(4..24)).map(|_| random_vector(&mut rng).normalize()).collect();
            solid(&Shape::convex_hull(&points).unwrap())
        });
        let (Convex::Hull(a), Convex::Hull(b)) = (&first, &second) else { unreachable!() };
        let pose = Pose::new(random_vector(&mut rng) * 1.5, random_rotation(&mut rng));
        let query = query(&first, &second, &pose);
        let along = |edge: Edge| edge.ends[1] - edge.ends[0];
        let gap = |axis| query.separation_along(axis).gap;
        let faces =
            a.planes().map(|it| it.normal).chain(b.planes().map(|it| pose.rotation * -it.normal));
        let mut best = faces.map(gap).fold(f32::MIN, f32::max);
        for (one, other) in a.edges().flat_map(|one| b.edges().map(move |other| (one, other))) {
            let normal = along(one).cross(pose.rotation * along(other)).normalize();
            let span = query.placement.transform_point(other.ends[0]) - one.ends[0];
            // Two edges make a face of the Minkowski difference if both are extreme along it.
            let is_face = |&axis: &Vec3A| gap(axis) > span.dot(axis) - 1e-5;
            best = [normal, -normal].into_iter().filter(is_face).map(gap).fold(best, f32::max);
        }
        let found = query.separation(Vec3A::ZERO).gap;
        assert!((found - best).abs() < 2e-3, "case {case}: {found} for {best}");
    }
}

#[test]
fn a_ball_above_a_cone_is_not_taken_to_be_under_its_base() {
    let (cone, ball) =
        (Convex::Cone { radius: 0.5, half_height: 0.5 }, Convex::Sphere { radius: 0.3 });
    let separation = query(&cone, &ball, &Pose::at(Vec3::Y * 0.81)).separation(Vec3A::ZERO);
    assert!((separation.gap - 0.01).abs() < 1e-4 && separation.normal.y > 0.999, "{separation:?}");
}

/// A triangle from a tenth of a metre to a hundred across, and from stout to slender.
fn random_triangle(rng: &mut Rng) -> Triangle {
    let (length, aspect) = ([0.1, 1.0, 3.0, 100.0][rng.usize(..4)], [1.0, 0.02][rng.usize(..2)]);
    let apex = Vec2::new(2.0 * rng.f32() - 0.5, -aspect * (0.2 + rng.f32()));
    let corners = [Vec2::ZERO, Vec2::X, apex];
    Triangle { corners_xz: corners.map(|it| (it - (Vec2::X + apex) / 3.0) * length) }
}

/// A pose near the outline of a triangle.
fn pose_beside(triangle: &Triangle, rng: &mut Rng) -> Pose {
    let [start, end] = triangle.sides()[rng.usize(..3)];
    let on_side = start.lerp(end, (1.4 * rng.f32() - 0.2).clamp(0.0, 1.0));
    Pose::new(on_side + Vec3A::from(random_vector(rng)), random_rotation(rng))
}

#[test]
fn a_triangle_and_a_polyhedron_get_the_best_of_all_their_axes() {
    let mut rng = Rng::with_seed(6);
    for case in 0..3000 {
        let second = solid(&random_shape(&mut rng));
        let (planes, edges): (Vec<_>, Vec<_>) = match &second {
            Convex::Cuboid(it) => (it.planes().collect(), it.edges().collect()),
            Convex::Hull(it) if it.vertices.len() <= MAX_SAT_VERTICES => {
                (it.planes().collect(), it.edges().collect())
            }
            _ => continue,
        };
        let triangle = random_triangle(&mut rng);
        let (first, pose) = (Convex::Triangle(triangle), pose_beside(&triangle, &mut rng));
        let query = ConvexQuery { size: second.width(), ..query(&first, &second, &pose) };
        let mut axes = Vec::from_iter(planes.iter().map(|it| pose.rotation * it.normal));
        axes.push(Vec3A::Y);
        for [start, end] in triangle.sides() {
            let across = |it: &Edge| (end - start).cross(pose.rotation * (it.ends[1] - it.ends[0]));
            axes.extend(edges.iter().filter_map(|it| across(it).try_normalize()));
        }
        let gaps = axes.iter().flat_map(|&it| [it, -it]).map(|it| query.separation_along(it).gap);
        let (best, found) = (gaps.fold(f32::MIN, f32::max), query.separation(Vec3A::ZERO));
        assert!((query.separation_along(found.normal).gap - found.gap).abs() < 1e-4, "case {case}");
        // Solids that are apart have axes that are no face of their Minkowski difference.
        let shallow = if found.normal.y.abs() == 1.0 { 0.05 * query.size } else { 0.0 };
        assert!(found.gap > best.min(0.0) - shallow - 2e-3, "case {case}: {found:?} for {best}");
        assert!(found.gap < best + 1e-4, "case {case}: {found:?} for {best}");
    }
}

/// The upright edges of the box are perpendicular to the triangle, so the axis that parts the two
/// lies at the very end of the arc between the triangle's two normals.
#[test]
fn an_upright_box_beside_a_level_triangle_is_apart_in_either_order() {
    let (mut rng, mut apart) = (Rng::with_seed(9), 0);
    let cube = solid(&Shape::cuboid(Vec3::ONE).unwrap());
    for case in 0..500 {
        let triangle = random_triangle(&mut rng);
        let position = pose_beside(&triangle, &mut rng).position * Vec3A::new(1.0, 0.3, 1.0);
        let pose = Pose::new(position, Quat::from_rotation_y(6.0 * rng.f32()));
        let triangle = Convex::Triangle(triangle);
        let orders = [query(&triangle, &cube, &pose), query(&cube, &triangle, &pose.inverse())];
        let parts = |it: &Separation| orders[0].separation_along(it.normal).gap > 0.01;
        let Some(exact) = gjk::nearest(&orders[0], Vec3A::Y, 0.0).filter(parts) else {
            continue;
        };
        for found in orders.map(|query| query.separation(Vec3A::ZERO)) {
            assert!(
                found.gap > 0.0 && found.gap < exact.gap + 1e-3,
                "case {case}: {found:?} for {exact:?}"
            );
        }
        apart += 1;
    }
    assert!(apart > 50, "only {apart} were apart");
}

#[test]
fn a_triangle_is_as_far_from_a_ball_or_a_capsule_as_gjk_finds() {
    let mut rng = Rng::with_seed(7);
    for case in 0..2000 {
        let second =
            [Convex::Sphere { radius: 0.1 }, Convex::Capsule { radius: 0.1, half_length: 0.4 }];
        let triangle = random_triangle(&mut rng);
        let (first, pose) = (Convex::Triangle(triangle), pose_beside(&triangle, &mut rng));
        let query = ConvexQuery { size: 0.2, ..query(&first, &second[case % 2], &pose) };
        let found = query.separation(Vec3A::ZERO);
        // A capsule that reaches through the plane may be nearest to the face with its other end.
        if found.gap > 0.0 && query.separation_along(Vec3A::Y * pose.position.y.signum()).gap > -0.1
        {
            let exact = gjk::nearest(&query, Vec3A::Y, 0.0).unwrap();
            assert!((found.gap - exact.gap).abs() < 1e-4, "case {case}: {found:?} for {exact:?}");
        }
    }
}

#[test]
fn a_swept_solid_culls_no_triangle_that_it_comes_near() {
    let (mut rng, mut near, mut culled) = (Rng::with_seed(8), 0, 0);
    for case in 0..3000 {
        let (second, triangle) = (solid(&random_shape(&mut rng)), random_triangle(&mut rng));
        let (first, pose) = (Convex::Triangle(triangle), pose_beside(&triangle, &mut rng));
        let path = Vec3A::from(random_vector(&mut rng)) * [0.0, 0.2, 4.0][case % 3];
        let start = query(&first, &second, &pose).moved(path * -0.5);
        let (start, margin) = (ConvexQuery { size: second.width(), ..start }, 0.1 * rng.f32());

        let mesh = Pose::new(random_vector(&mut rng) * 50.0, random_rotation(&mut rng));
        let mesh = Placement::from_pose(&mesh);
        let (placement, corners) = (mesh * start.placement, triangle.corners());
        let triangles = Triangle4::new([corners.map(|it| mesh.transform_point(it)); 4]);
        let swept = SweptSolid::new(&second, &placement, mesh.rotation * path, margin);
        let cost = swept.triangle_costs(&triangles, 1.0).x;

        let is_near = |&time: &f32| {
            let nearest = gjk::nearest(&start.moved(path * time), Vec3A::Y, 0.0);
            nearest.is_none_or(|it| it.gap < margin)
        };
        if let Some(time) = (0..=16u8).map(|it| f32::from(it) / 16.0).find(is_near) {
            assert!(cost <= time + 1e-4, "case {case}: {cost} for {time}");
            near += 1;
        }
        culled += usize::from(cost > 1.0);
    }
    assert!(near > 500 && culled > 1000, "{near} came near, and {culled} were culled");
}
