use fastrand::Rng;
use glam::{Mat3, Quat, Vec3, Vec3A};
use parry3d::query::PointQuery;
use parry3d::shape::SharedShape;

use super::*;
use crate::math::parry;

pub fn random_vector(rng: &mut Rng) -> Vec3 {
    Vec3::new(rng.f32(), rng.f32(), rng.f32()) * 2.0 - 1.0
}

pub fn random_rotation(rng: &mut Rng) -> Quat {
    Quat::from_scaled_axis(random_vector(rng) * 3.0)
}

/// A bounded shape of any kind, about a metre across.
pub fn random_shape(rng: &mut Rng) -> Shape {
    let (a, b) = (0.2 + 0.5 * rng.f32(), 0.3 + rng.f32());
    match rng.usize(..7) {
        0 => Shape::sphere(a),
        1 => Shape::capsule(a, b),
        2 => Shape::cylinder(a, b),
        3 => Shape::cone(a, b),
        4 => Shape::cuboid(Vec3::new(2.0 * a, b, 0.3 + rng.f32())),
        5 => Shape::convex_hull(&(0..12).map(|_| random_vector(rng) * 0.7).collect::<Vec<_>>()),
        _ => Shape::convex_hull(
            &(0..80).map(|_| random_vector(rng).normalize() * a).collect::<Vec<_>>(),
        ),
    }
    .unwrap()
}

/// The same solid in parry, as an independent witness.
/// The solid of a shape that is one.
pub(crate) fn solid(shape: &Shape) -> Convex {
    let [Part { geometry: Geometry::Convex(convex), .. }] = shape.parts() else {
        panic!("{shape:?}")
    };
    convex.clone()
}

fn in_parry(convex: &Convex) -> SharedShape {
    match *convex {
        Convex::Sphere { radius } => SharedShape::ball(radius),
        Convex::Capsule { radius, half_length } => SharedShape::capsule_y(half_length, radius),
        Convex::Cylinder { radius, half_height } => SharedShape::cylinder(half_height, radius),
        Convex::Cone { radius, half_height } => SharedShape::cone(half_height, radius),
        Convex::Cuboid(Cuboid { half }) => SharedShape::cuboid(half.x, half.y, half.z),
        Convex::Hull(ref hull) => SharedShape::convex_hull(
            &hull.vertices.iter().map(|&v| parry::vector(v)).collect::<Vec<_>>(),
        )
        .unwrap(),
        Convex::HalfSpace | Convex::Triangle(_) => unreachable!(),
    }
}

#[test]
fn mass_properties_agree_with_parry() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..100 {
        let convex = solid(&random_shape(&mut rng));
        let (ours, theirs) = (convex.mass_properties(2.0), in_parry(&convex).mass_properties(2.0));
        let inertia = Mat3::from_cols_array(&theirs.reconstruct_inertia_matrix().to_cols_array());
        assert!((ours.mass / theirs.mass() - 1.0).abs() < 1e-3, "{convex:?}");
        assert!(
            ours.center.abs_diff_eq(parry::from_vector(theirs.local_com).into(), 1e-3),
            "{convex:?}"
        );
        assert!(ours.inertia.abs_diff_eq(inertia, 1e-3 * inertia.x_axis.x), "{convex:?}");
    }
}

#[test]
fn a_ray_stops_where_marching_along_it_first_enters_the_solid() {
    let (mut rng, mut hits) = (Rng::with_seed(2), 0);
    for _ in 0..400 {
        let convex = solid(&random_shape(&mut rng));
        let origin = Vec3A::from(random_vector(&mut rng).normalize() * 2.0);
        let direction = (Vec3A::from(random_vector(&mut rng)) * 0.5 - origin).normalize();
        let witness = in_parry(&convex);
        let inside =
            |point: Vec3A| PointQuery::contains_local_point(&*witness, parry::vector(point));
        let marched = (0..400).map(|i| 0.01 * i as f32).find(|&t| inside(origin + direction * t));
        match (convex.cast_ray(origin, direction, true), marched) {
            (Some((distance, normal)), Some(marched)) => {
                assert!(
                    (distance - marched).abs() < 0.02 && normal.dot(direction) <= 0.0,
                    "{convex:?}"
                );
                assert!(!inside(origin + direction * distance + normal * 5e-3), "{convex:?}");
                hits += 1;
            }
            (None, Some(_)) => panic!("missed {convex:?}"),
            // Marching can step over a graze.
            (_, None) => {}
        }
    }
    assert!(hits > 150);
}

#[test]
fn a_hull_merges_flat_faces_and_holds_all_its_points() {
    let mut rng = Rng::with_seed(3);
    for case in 0..200 {
        let (rotation, scale) =
            (random_rotation(&mut rng), Vec3::new(1.0, [1.0, 0.01][case % 2], 2.0));
        // A 3 × 3 × 3 lattice: a box, with points on its faces and edges.
        let lattice = (0..27).map(|i| glam::IVec3::new(i % 3, i / 3 % 3, i / 9).as_vec3());
        let points: Vec<_> = lattice.map(|point| rotation * (point * scale)).collect();
        let shape = Shape::convex_hull(&points).unwrap();
        let [Part { pose, geometry: Geometry::Convex(Convex::Hull(hull)) }] = shape.parts() else {
            panic!()
        };
        assert!(
            points
                .iter()
                .all(|&point| hull.contains(pose.inverse_transform_point(point.into()), 1e-4))
        );
        assert_eq!(hull.planes().count(), 6);
        assert!((0..6).all(|face| hull.outline(face).len() == 4));
        assert!(
            (shape.mass_properties(1.0).mass / (8.0 * scale.element_product()) - 1.0).abs() < 1e-3
        );
    }
}

#[test]
fn degenerate_clouds_are_refused() {
    let line = |i: usize| Vec3::ONE * i as f32;
    let tetrahedron = [Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::Z];
    let clouds = [
        Vec::new(),
        (0..2).map(line).collect(),
        (0..10).map(line).collect(),
        vec![Vec3::ONE; 8],
        tetrahedron.map(|corner| corner * 1e-20).to_vec(),
        [&tetrahedron[..], &[Vec3::NAN]].concat(),
    ];
    assert!(clouds.iter().all(|cloud| Shape::convex_hull(cloud).is_err()));
}

#[test]
fn stretching_scales_the_volume_and_carries_the_centre() {
    let mut rng = Rng::with_seed(4);
    for case in 0..60 {
        let pose = Pose::new(random_vector(&mut rng), random_rotation(&mut rng));
        let shape = Shape::compound([(pose, random_shape(&mut rng))]).unwrap();
        // Mirrored, and then also uneven, which makes round parts into hulls a little inside them.
        let (scale, tolerance) =
            [(Vec3::new(-2.0, 2.0, 2.0), 1e-3), (Vec3::new(-1.0, 3.0, 0.5), 0.08)][case % 2];
        let (before, after) = (
            shape.mass_properties(1.0),
            shape.stretched(Mat3::from_diagonal(scale)).unwrap().mass_properties(1.0),
        );
        assert!((after.mass / before.mass / scale.element_product().abs() - 1.0).abs() < tolerance);
        assert!(after.center.abs_diff_eq(before.center * scale, 1e-3));
    }
}

#[test]
#[cfg(feature = "serialize")]
fn a_mesh_that_is_stretched_into_slivers_is_baked_whole() {
    let corners = [Vec3::ZERO, Vec3::X, Vec3::Z, Vec3::new(1.0, 0.0, 1e-3)];
    let mesh = Shape::trimesh(&corners, &[[0, 1, 2], [0, 0, 1], [0, 3, 1]]).unwrap();
    // One of its triangles becomes too thin to be given to `trimesh`, and then both.
    for length in [1e3, 1e5] {
        let long = mesh.stretched(Mat3::from_diagonal(Vec3::new(length, 1.0, 1e-2))).unwrap();
        assert!(Shape::from_bytes(&long.to_bytes()).unwrap() == long);
    }
}
