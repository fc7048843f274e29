//! Property tests of shapes, and the random shapes that the collision tests draw from too.

use fastrand::Rng;
use glam::{Mat3, Quat, Vec3, Vec3A};
use parry3d::query::PointQuery;
use parry3d::shape::SharedShape;

use super::*;

/// A point in the cube from −1 to 1.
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

/// The convex solid of a shape that has no other part.
pub(crate) fn solid(shape: &Shape) -> Convex {
    let [Part { geometry: Geometry::Convex(convex), .. }] = shape.parts() else {
        panic!("{shape:?}")
    };
    convex.clone()
}

fn parry_vector(vector: Vec3A) -> parry3d::math::Vector {
    vector.to_array().into()
}

/// The same solid in parry, as an independent reference.
fn in_parry(convex: &Convex) -> SharedShape {
    match *convex {
        Convex::Sphere { radius } => SharedShape::ball(radius),
        Convex::Capsule { radius, half_length } => SharedShape::capsule_y(half_length, radius),
        Convex::Cylinder { radius, half_height } => SharedShape::cylinder(half_height, radius),
        Convex::Cone { radius, half_height } => SharedShape::cone(half_height, radius),
        Convex::Cuboid(Cuboid { half }) => SharedShape::cuboid(half.x, half.y, half.z),
        Convex::Hull(ref hull) => SharedShape::convex_hull(
            &hull.vertices.iter().map(|&v| parry_vector(v)).collect::<Vec<_>>(),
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
        assert!(ours.center.abs_diff_eq(theirs.local_com.to_array().into(), 1e-3), "{convex:?}");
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
        let reference = in_parry(&convex);
        let inside =
            |point: Vec3A| PointQuery::contains_local_point(&*reference, parry_vector(point));
        let marched = (0..400).map(|i| 0.01 * i as f32).find(|&t| inside(origin + direction * t));
        let solid = true;
        match (convex.cast_ray(origin, direction, solid), marched) {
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
fn a_mesh_that_is_stretched_into_slivers_survives_serialization() {
    let corners = [Vec3::ZERO, Vec3::X, Vec3::Z, Vec3::new(1.0, 0.0, 1e-3)];
    let mesh = Shape::trimesh(&corners, &[[0, 1, 2], [0, 0, 1], [0, 3, 1]]).unwrap();
    // The degenerate triangle is dropped. Of the other two, one becomes too thin to be given to
    // `trimesh`, and then both.
    for length in [1e3, 1e5] {
        let long = mesh.stretched(Mat3::from_diagonal(Vec3::new(length, 1.0, 1e-2))).unwrap();
        assert!(Shape::from_bytes(&long.to_bytes()).unwrap() == long);
    }
}

/// A closed surface without holes, of V vertices, E edges and F triangles, has V − E + F = 2. With
/// E = 3F/2, that is 2V = 4 + F.
#[test]
fn the_hull_of_a_cloud_with_many_coplanar_and_repeated_points_is_closed_and_holds_them() {
    let mut rng = Rng::with_seed(5);
    for case in 0..300 {
        let (turn, cells) = (random_rotation(&mut rng), rng.u32(1..6) as f32);
        let turn = if case % 2 == 0 { turn } else { Quat::IDENTITY };
        let on_lattice = |point: Vec3| (point * cells).round() / cells;
        let on_drum = |point: Vec3| point.with_y(0.0).normalize().with_y(on_lattice(point).y);
        let point = |point| turn * if case % 3 == 0 { on_drum(point) } else { on_lattice(point) };
        let cloud: Vec<_> =
            (0..rng.usize(30..400)).map(|_| point(random_vector(&mut rng))).collect();
        let triangles = quickhull::triangles(cloud.iter().map(|it| it.as_dvec3())).unwrap();
        let corners: std::collections::BTreeSet<_> = triangles.as_flattened().iter().collect();
        assert_eq!(2 * corners.len(), 4 + triangles.len());
        let shape = Shape::convex_hull(&cloud).unwrap();
        let (Convex::Hull(hull), pose) = (solid(&shape), shape.parts()[0].pose) else { panic!() };
        assert!(
            cloud.iter().all(|&it| hull.contains(pose.inverse_transform_point(it.into()), 1e-3))
        );
    }
}

#[test]
fn principal_axes_make_the_inertia_diagonal() {
    let mut rng = Rng::with_seed(6);
    for case in 0..200 {
        let mut moments = random_vector(&mut rng).map(|it| 10f32.powf(2.0 * it)).to_array();
        moments[1] = moments[case % 2];
        let inertia = Mat3::from_diagonal(moments.into());
        let body = MassProperties { mass: 1.0, center: Vec3::ZERO, inertia }
            .placed(Pose::new(Vec3::ZERO, random_rotation(&mut rng)));
        let (found, axes) = body.principal_inertia();
        let again = MassProperties { inertia: Mat3::from_diagonal(found), ..body }
            .placed(Pose::new(Vec3::ZERO, axes));
        assert!(again.inertia.abs_diff_eq(body.inertia, 1e-5 * found.max_element()));
    }
}

/// Three open meshes close to a tetrahedron of 1 kg. A further sheet, beside it or at its corner,
/// weighs as if its thickness were a hundredth of its length.
#[test]
fn open_meshes_that_close_together_weigh_as_the_solid() {
    let corners = [Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::Z];
    let faces = [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]];
    let mut rng = Rng::with_seed(7);
    let mut patch = |faces: &[[u32; 3]]| {
        let pose = Pose::new(random_vector(&mut rng), random_rotation(&mut rng));
        let local = corners.map(|corner| pose.inverse_transform_point(corner.into()).into());
        (pose, Shape::trimesh(&local, faces).unwrap())
    };
    let patches = [&faces[..1], &faces[1..3], &faces[3..]].map(&mut patch);
    let solid = Shape::compound(patches.clone()).unwrap().mass_properties(6.0);
    assert!((solid.mass - 1.0).abs() < 1e-4 && solid.center.abs_diff_eq(Vec3::splat(0.25), 1e-4));
    assert!((solid.inertia.x_axis.x - 0.075).abs() < 1e-4);

    let mut loose = patches.clone();
    loose[0].0.position += 3e-5;
    assert!((Shape::compound(loose).unwrap().mass_properties(6.0).mass - 1.0).abs() < 1e-3);

    for x in [5.0, 1.0] {
        let sheet = (Pose::at(Vec3::X * x), Shape::trimesh(&corners, &faces[..1]).unwrap());
        let both = Shape::compound(patches.clone().into_iter().chain([sheet])).unwrap();
        assert!((both.mass_properties(6.0).mass - 1.03).abs() < 1e-4);
    }
}

#[test]
#[cfg(feature = "serialize")]
fn a_serialized_shape_with_any_bit_flipped_or_cut_short_is_refused() {
    let mut rng = Rng::with_seed(8);
    let heights = Shape::heightfield(&[vec![0.0, 1.0], vec![0.5, 0.2]], Vec3::ONE).unwrap();
    for shape in (0..10).map(|_| random_shape(&mut rng)).chain([heights]) {
        let bytes = shape.to_bytes();
        assert!(Shape::from_bytes(&bytes).unwrap() == shape);
        for bit in 0..8 * bytes.len() {
            let mut damaged = bytes.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(
                Shape::from_bytes(&damaged).is_err()
                    && Shape::from_bytes(&bytes[..bit / 8]).is_err()
            );
        }
    }
}

/// One rough square of ground, `side` metres wide, as a heightfield and as an indexed mesh.
fn rough_ground(rng: &mut Rng, side: f32) -> [Arc<Mesh>; 2] {
    let mesh = |shape: Result<Shape, Error>| match shape.unwrap().parts() {
        [Part { geometry: Geometry::Mesh(mesh), .. }] => mesh.clone(),
        _ => unreachable!("the shape is one mesh"),
    };
    let (rows, columns) = (rng.usize(3..20), rng.usize(3..20));
    let heights = Vec::from_iter((0..rows).map(|_| (0..columns).map(|_| rng.f32()).collect()));
    let field = mesh(Shape::heightfield(&heights, Vec3::new(1.0, 0.01, 1.0) * side));
    let vertices = Vec::from_iter(field.vertices().into_iter().map(Vec3::from));
    let triangles = Vec::from_iter(field.triangles().map(|(_, triangle)| triangle));
    [mesh(Shape::trimesh(&vertices, &triangles)), field]
}

#[test]
fn a_search_of_a_mesh_visits_each_triangle_in_a_box_once() {
    let mut rng = Rng::with_seed(11);
    for mesh in (0..100).flat_map(|_| rough_ground(&mut rng.fork(), 2.0)).collect::<Vec<_>>() {
        let bounds = Aabb::from_point(random_vector(&mut rng).into()).grown(2.0 * rng.f32());
        let (query, mut found) = (crate::math::SweptAabb::stationary(bounds), [vec![], vec![]]);
        mesh.search(&query, &mut 0.0, |facet, _| found[0].push(facet.source_index()));
        mesh.visit_within(&query, 0.0, |facet| found[1].push(facet.source_index()));
        let inside = mesh
            .sample(usize::MAX)
            .filter(|it| Aabb::from_points(it.corners()).intersects(&bounds));
        let expected = Vec::from_iter(inside.map(|facet| facet.source_index()));
        for mut found in found {
            found.sort_unstable();
            assert_eq!(found, expected);
        }
    }
}

#[test]
fn no_ray_passes_between_the_triangles_of_a_mesh() {
    let mut rng = Rng::with_seed(12);
    for side in [0.01, 1.0, 3000.0].repeat(5) {
        for mesh in rough_ground(&mut rng, side) {
            for facet in mesh.sample(usize::MAX) {
                // The ray is aimed at a corner or a side, from near or from very far.
                let [a, b, _] = facet.corners();
                let target = if rng.bool() { a } else { a.lerp(b, rng.f32()) };
                if target.x.abs().max(target.z.abs()) > 0.49 * side {
                    continue;
                }
                let tilt = random_vector(&mut rng).with_y(0.0) * [0.0, 1.0][rng.usize(..2)];
                let direction = Vec3A::from((tilt - Vec3::Y).normalize());
                let distance = side * [0.1, 1000.0][rng.usize(..2)];
                let hit = mesh.cast_ray(target - direction * distance, direction, f32::MAX);
                assert!(hit.is_some_and(|hit| (hit.1 / distance - 1.0).abs() < 1e-4), "{target}");
            }
        }
    }
}
