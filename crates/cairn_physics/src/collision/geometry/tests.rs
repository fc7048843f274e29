//! Property tests of the separations and contact points of convex solids.

use fastrand::Rng;
use glam::{Quat, Vec3};

use super::*;
use crate::shape::tests::{random_rotation, random_shape, random_vector, solid};
use crate::shape::{Cuboid, Edge};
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
