//! Tests of convex decomposition and of voxelisation, on the meshes of known shape in `meshes.rs`.
//! An *ell* is an L-shaped prism.

mod meshes;

use fastrand::Rng;
use glam::{IVec3, Mat3, Vec3};
use meshes::*;

use super::grid::Voxel;
use super::layer::{Layer, Region};
use super::voxel_hull::VoxelHull;
use super::*;
use crate::Probe;
use crate::shape::tests::{random_rotation, random_vector};
use crate::shape::{Convex, Geometry, Part};

const SOLID: FillMode = FillMode::FloodFill { detect_cavities: false };
const HOLLOW: FillMode = FillMode::FloodFill { detect_cavities: true };

fn coarse() -> VhacdParameters {
    VhacdParameters { resolution: 32, ..Default::default() }
}

fn decompose(mesh: &TestMesh, parameters: VhacdParameters) -> Shape {
    Shape::convex_decomposition(&mesh.vertices, &mesh.triangles, &parameters).unwrap()
}

fn volume(shape: &Shape) -> f32 {
    shape.mass_properties(1.0).mass
}

/// The distance from a shape to a point, which is not positive inside.
fn gap(shape: &Shape, point: Vec3) -> f32 {
    shape.probe(Pose::IDENTITY, &Probe::point(point)).unwrap().gap
}

/// The lowest and highest coordinates of some points.
fn bounds(points: impl Iterator<Item = Vec3>) -> [Vec3; 2] {
    points.fold([Vec3::MAX, Vec3::MIN], |[min, max], point| [min.min(point), max.max(point)])
}

fn corners(part: &Part) -> impl Iterator<Item = Vec3> {
    let Geometry::Convex(Convex::Hull(hull)) = &part.geometry else { panic!("{part:?}") };
    hull.vertices.iter().map(|&vertex| part.pose.transform_point(vertex).into())
}

fn turned(mesh: TestMesh, rng: &mut Rng) -> TestMesh {
    let rotation = random_rotation(rng);
    mesh.mapped(|vertex| rotation * vertex)
}

fn grid_of(mesh: &TestMesh, size: f64, fill_mode: FillMode) -> Grid {
    Grid::new(&Mesh::new(&mesh.vertices, &mesh.triangles).unwrap(), size, fill_mode)
}

#[test]
fn the_parts_hold_the_whole_surface_and_stay_within_a_voxel_of_its_bounds() {
    let mut rng = Rng::with_seed(1);
    let all = [ell(), stairs(), table(), torus(16), bowl(), cup(), folded_sheet(), curved_sheet()];
    for (index, mesh) in all.iter().cycle().take(24).enumerate() {
        let scale = [1.0, 1e-2, 1e5][index % 3];
        let mesh = if index < 8 { mesh.clone() } else { turned(mesh.clone(), &mut rng) };
        let offset = random_vector(&mut rng) * 3.0;
        let mesh = mesh.mapped(|vertex| vertex + offset);
        let resolution = rng.u32(2..24);
        let scaled = mesh.clone().mapped(|vertex| vertex * scale);
        let shape = decompose(&scaled, VhacdParameters { resolution, ..coarse() });
        let shape = shape.stretched(Mat3::IDENTITY / scale).unwrap();
        for triangle in &mesh.triangles {
            let [a, b, c] = triangle.map(|i| mesh.vertices[i as usize]);
            for point in [a, b, c, a.lerp(b.lerp(c, rng.f32()), rng.f32())] {
                assert!(gap(&shape, point) < 1e-4, "mesh {index} at {point}");
            }
        }
        let [min, max] = bounds(mesh.vertices.iter().copied());
        let [low, high] = bounds(shape.parts().iter().flat_map(corners));
        let voxel = 1.01 * (max - min).max_element() / (resolution - 1) as f32;
        assert!(low.abs_diff_eq(min, voxel) && high.abs_diff_eq(max, voxel), "mesh {index}");
    }
}

#[test]
fn a_convex_mesh_is_one_part_of_its_own_volume() {
    let mut rng = Rng::with_seed(2);
    let cube = block(Vec3::ZERO, Vec3::ONE);
    // The diamond's slopes run through the corners of voxels.
    let diamond = cube.clone().mapped(|it| Vec3::new(it.x + it.y, it.x - it.y, it.z) * 0.7);
    let plate = block(Vec3::ZERO, Vec3::new(1.0, 0.01, 0.6));
    for mesh in [ball(0.5), cube, diamond, plate] {
        for round in 0..6 {
            let mesh = if round < 3 { mesh.clone() } else { turned(mesh.clone(), &mut rng) };
            let resolution = rng.u32(2..40);
            let shape =
                decompose(&mesh, VhacdParameters { resolution, concavity: 0.0, ..coarse() });
            let whole = Shape::trimesh(&mesh.vertices, &mesh.triangles).unwrap();
            assert_eq!(shape.parts().len(), 1);
            assert!((volume(&shape) / volume(&whole) - 1.0).abs() < 1e-3);
        }
    }
}

#[test]
fn an_ell_is_cut_at_its_corner() {
    let shape = decompose(&ell(), VhacdParameters::default());
    // The cut may miss the corner by a voxel, which adds a wedge to one arm.
    let (exact, wedge) = ((0.3 + 0.7 * 0.3) * 0.4, 0.5 * 0.7 * 0.4 / 63.0);
    assert_eq!(shape.parts().len(), 2);
    assert!((exact - 1e-5..exact + wedge).contains(&volume(&shape)), "{}", volume(&shape));
}

#[test]
fn a_cup_stays_empty_and_its_wall_solid() {
    let (mut rng, shape) = (Rng::with_seed(3), decompose(&cup(), VhacdParameters::default()));
    for _ in 0..300 {
        let outward = random_vector(&mut rng).with_y(0.0).normalize();
        let height = Vec3::Y * (0.25 + 0.74 * rng.f32());
        assert!(gap(&shape, height + outward * 0.24 * rng.f32()) > 0.0);
        assert!(gap(&shape, height + outward * 0.37) < 1e-5);
    }
}

#[test]
fn a_flat_mesh_is_refused() {
    let flat = folded_sheet().mapped(|it| Vec3::new(it.x - it.y, 0.0, it.z));
    let result = Shape::convex_decomposition(&flat.vertices, &flat.triangles, &coarse());
    assert_eq!(result, Err(Error::FlatHull));
}

#[test]
fn there_are_as_many_parts_as_are_allowed_and_no_more() {
    for most in [1, 2, 3, 5, 8, 13] {
        let parameters = VhacdParameters { max_convex_hulls: most, concavity: 0.0, ..coarse() };
        assert_eq!(decompose(&torus(16), parameters).parts().len(), most as usize);
    }
}

#[test]
fn a_part_is_cut_if_its_hull_adds_more_than_the_concavity() {
    // The ell's outline has an area of 0.51. Its hull adds a triangle of 0.245, which is 0.32 of
    // their sum.
    let count =
        |concavity| decompose(&ell(), VhacdParameters { concavity, ..coarse() }).parts().len();
    assert_eq!([count(0.27), count(0.34)], [2, 1]);
}

#[test]
fn a_finer_grid_finds_a_narrower_slot() {
    let plate = |x| block(Vec3::X * x, Vec3::new(0.45, 1.0, 1.0));
    let pair = plate(0.0).and(plate(0.55));
    let is_open = |resolution| {
        let shape = decompose(&pair, VhacdParameters { resolution, ..coarse() });
        gap(&shape, Vec3::splat(0.5)) > 0.049
    };
    assert_eq!([is_open(6), is_open(32)], [false, true]);
}

/// The bounds of the two parts that one cut makes, with the lower first.
fn halves(mesh: &TestMesh, parameters: VhacdParameters) -> Vec<[Vec3; 2]> {
    let shape = decompose(mesh, VhacdParameters { max_convex_hulls: 2, ..parameters });
    let mut halves: Vec<_> = shape.parts().iter().map(|part| bounds(corners(part))).collect();
    halves.sort_by(|a, b| a[1].element_sum().total_cmp(&b[1].element_sum()));
    halves
}

#[test]
fn alpha_moves_a_cut_towards_equal_volumes() {
    // A square tube with a collar on one end. The tightest hulls come of cutting off the collar.
    let wall = |min: [f32; 2], size: [f32; 2]| {
        block(Vec3::new(0.0, min[0], min[1]), Vec3::new(1.0, size[0], size[1]))
    };
    let sides = wall([0.0, 0.0], [0.5, 0.0]).and(wall([0.0, 0.5], [0.5, 0.0]));
    let tube = sides.and(wall([0.0, 0.0], [0.0, 0.5])).and(wall([0.5, 0.0], [0.0, 0.5]));
    let mesh = tube.and(block(Vec3::new(0.0, -0.03, 0.0), Vec3::new(0.1, 0.03, 0.5)));
    let end_of_first = |alpha| {
        let fill_mode = FillMode::SurfaceOnly;
        halves(&mesh, VhacdParameters { alpha, beta: 0.0, fill_mode, ..coarse() })[0][1].x
    };
    assert!(end_of_first(0.0) < 0.15, "{}", end_of_first(0.0));
    assert!(end_of_first(1.0) > 0.4, "{}", end_of_first(1.0));
}

#[test]
fn beta_turns_a_cut_along_the_axis_of_symmetry() {
    // The tightest hulls come of parting two rings on one axis.
    let rings = torus(16).and(torus(16).mapped(|vertex| vertex + Vec3::Y * 0.27));
    let height_of_first = |beta| {
        let [min, max] = halves(&rings, VhacdParameters { alpha: 0.0, beta, ..coarse() })[0];
        max.y - min.y
    };
    assert!(height_of_first(0.0) < 0.27 && height_of_first(1.0) > 0.5);
}

#[test]
fn each_shortcut_changes_some_cut_but_hardly_the_volume() {
    let base = VhacdParameters {
        plane_downsampling: 8,
        convex_hull_downsampling: 1,
        convex_hull_approximation: false,
        ..coarse()
    };
    let mut rng = Rng::with_seed(4);
    let meshes = [table(), stairs(), bowl(), torus(16)].map(|mesh| turned(mesh, &mut rng));
    let all = |parameters: &VhacdParameters| {
        meshes.each_ref().map(|it| decompose(it, parameters.clone()))
    };
    let (first, total) = (all(&base), |shapes: &[Shape]| shapes.iter().map(volume).sum::<f32>());
    for parameters in [
        VhacdParameters { plane_downsampling: 1, ..base.clone() },
        VhacdParameters { convex_hull_downsampling: 8, ..base.clone() },
        VhacdParameters { convex_hull_approximation: true, ..base },
    ] {
        let shapes = all(&parameters);
        assert!(
            shapes != first && (total(&shapes) / total(&first) - 1.0).abs() < 0.05,
            "{parameters:?}"
        );
    }
}

#[test]
fn the_fill_mode_says_which_of_nested_balls_are_solid() {
    let nested = ball(0.5).and(ball(0.35)).and(ball(0.15));
    let cases = [
        (FillMode::SurfaceOnly, [false, false, false]),
        (SOLID, [true, true, true]),
        (HOLLOW, [true, false, true]),
    ];
    for (fill_mode, expected) in cases {
        let voxels = Shape::voxelized(&nested.vertices, &nested.triangles, 0.03, fill_mode);
        let parameters = VhacdParameters { fill_mode, concavity: 2e-4, ..coarse() };
        for shape in [voxels.unwrap(), decompose(&nested, parameters)] {
            let direction = Vec3::new(2.0, 3.0, 6.0) / 7.0;
            assert_eq!([0.41, 0.24, 0.02].map(|it| gap(&shape, direction * it) < 1e-5), expected);
        }
    }
}

#[test]
fn a_voxel_is_on_the_surface_if_a_triangle_touches_it() {
    let mut rng = Rng::with_seed(5);
    for _ in 0..30 {
        let vertices = (0..3).map(|_| random_vector(&mut rng)).collect();
        let grid = grid_of(&TestMesh { vertices, triangles: vec![[0, 1, 2]] }, 0.15, SOLID);
        let [a, b, c] = grid.triangles[0];
        // The reference is the separating-axis test between the triangle and a cube.
        let across = [b - a, c - b, a - c].map(|edge| DVec3::AXES.map(|axis| edge.cross(axis)));
        let axes = [across.as_flattened(), &DVec3::AXES, &[(b - a).cross(c - a)]].concat();
        for index in 0..grid.counts.element_product() {
            let IVec3 { x, y, z } = grid.counts;
            let cell = IVec3::new(index % x, index / x % y, index / (x * y) % z);
            let misses = |half: f64| {
                axes.iter().flat_map(|&axis| [axis, -axis]).any(|axis| {
                    let reach = axis.dot(cell.as_dvec3() + 0.5) + half * axis.abs().element_sum();
                    [a, b, c].iter().all(|corner| axis.dot(*corner) > reach)
                })
            };
            assert!(if grid.get(cell) == Voxel::Empty { misses(0.5) } else { !misses(0.502) });
        }
    }
}

#[test]
fn the_hull_of_voxels_has_the_volume_and_the_gaps_of_its_prism() {
    // Two arms of 11 by 4 by 5 voxels. Their hull adds a triangle with legs of 7, which holds 21 whole squares.
    let grid = grid_of(&ell(), 0.1, SOLID);
    let region = Region { min: IVec3::ZERO, max: grid.counts };
    for axis in 0..3 {
        let mut hull = VoxelHull::default();
        let layers = region.layers(&grid, axis, |voxel| voxel != Voxel::Empty);
        layers.chunks(3).for_each(|some| hull.grow(some.iter().flat_map(Layer::corners)));
        assert_eq!(hull.volume(), (121.0 - 24.5) * 5.0);
        assert_eq!(hull.count_empty(&grid, region), 21 * 5);
    }
}
