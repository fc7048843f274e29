//! Fuzzes shape constructors: each shape is refused, or has a finite mass, can be baked, and
//! collides.
//!
//! ```sh
//! cargo fuzz run --fuzz-dir crates/cairn_fuzz -O -s none shape
//! ```

#![no_main]

use arbitrary::Arbitrary;
use cairn_fuzz::{Splice, exercise, spliced};
use cairn_physics::glam::{IVec3, Mat3, Quat, Vec3};
use cairn_physics::*;

/// A coordinate or a length. Most lie on a coarse lattice, where points coincide, line up and share
/// planes.
#[derive(Arbitrary, Clone, Copy, Debug)]
enum Number {
    Whole(i8),
    Eighths(i8),
    Nudged(i8, i8),
    Any(f32),
}

impl Number {
    fn get(self) -> f32 {
        match self {
            Self::Whole(n) => f32::from(n % 3),
            Self::Eighths(n) => f32::from(n) / 8.0,
            Self::Nudged(n, by) => f32::from(n % 3) + 1e-6 * f32::from(by),
            Self::Any(x) => x,
        }
    }
}

type Point = [Number; 3];

fn vector(point: &Point) -> Vec3 {
    point.map(Number::get).into()
}

#[derive(Arbitrary, Debug)]
struct Mesh(Vec<Point>, Vec<[u8; 3]>);

impl Mesh {
    /// The vertices and the triangles. An index may be one past the last vertex.
    fn parts(&self) -> (Vec<Vec3>, Vec<[u32; 3]>) {
        let index =
            |index: u8| u32::from(index) % (self.0.len() as u32 + u32::from(index == 255)).max(1);
        (
            self.0.iter().map(vector).collect(),
            self.1.iter().map(|corners| corners.map(index)).collect(),
        )
    }
}

/// How to build a shape: a constructor and its arguments.
#[derive(Arbitrary, Debug)]
enum Recipe {
    Sphere(Number),
    Cuboid(Point),
    RoundCuboid(Point, Number),
    Capsule(Number, Point, Point),
    Cylinder(Number, Number),
    Cone(Number, Number),
    HalfSpace(Point),
    Hull(Vec<Point>),
    Trimesh(Mesh),
    Heightfield(Vec<Vec<Number>>, Point),
    Voxels(Point, Vec<[i32; 3]>),
    Voxelized(Mesh, bool),
    Decomposed(Mesh),
    Compound(Vec<(Point, Point, Recipe)>),
    Stretched(Box<Recipe>, [Point; 3]),
    Baked(Box<Recipe>, Vec<Splice>),
}

impl Recipe {
    fn build(&self) -> Result<Shape, Error> {
        match self {
            Self::Sphere(radius) => Shape::sphere(radius.get()),
            Self::Cuboid(lengths) => Shape::cuboid(vector(lengths)),
            Self::RoundCuboid(lengths, radius) => {
                Shape::round_cuboid(vector(lengths), radius.get())
            }
            Self::Capsule(radius, a, b) => {
                Shape::capsule_between(radius.get(), vector(a), vector(b))
            }
            Self::Cylinder(radius, height) => Shape::cylinder(radius.get(), height.get()),
            Self::Cone(radius, height) => Shape::cone(radius.get(), height.get()),
            Self::HalfSpace(normal) => Shape::half_space(vector(normal)),
            Self::Hull(points) => {
                Shape::convex_hull(&points.iter().map(vector).collect::<Vec<_>>())
            }
            Self::Trimesh(mesh) => Shape::trimesh(&mesh.parts().0, &mesh.parts().1),
            Self::Heightfield(rows, scale) => {
                let row = |row: &Vec<Number>| row.iter().map(|height| height.get()).collect();
                Shape::heightfield(&rows.iter().map(row).collect::<Vec<_>>(), vector(scale))
            }
            Self::Voxels(size, cells) => {
                let cells: Vec<_> = cells.iter().copied().map(IVec3::from).collect();
                Shape::voxels(vector(size), &cells)
            }
            Self::Voxelized(mesh, detect_cavities) => {
                let (vertices, triangles) = mesh.parts();
                // A few voxels across, which keeps a run short.
                let reach = vertices.iter().map(|vertex| vertex.length()).fold(0.0, f32::max);
                let fill = FillMode::FloodFill { detect_cavities: *detect_cavities };
                Shape::voxelized(&vertices, &triangles, 0.3 * reach, fill)
            }
            Self::Decomposed(mesh) => {
                let coarse =
                    VhacdParameters { resolution: 6, max_convex_hulls: 4, ..Default::default() };
                Shape::convex_decomposition(&mesh.parts().0, &mesh.parts().1, &coarse)
            }
            Self::Compound(parts) => {
                let part = |(place, turn, recipe): &(Point, Point, Self)| {
                    Ok((
                        Pose::new(vector(place), Quat::from_scaled_axis(vector(turn))),
                        recipe.build()?,
                    ))
                };
                Shape::compound(parts.iter().map(part).collect::<Result<Vec<_>, Error>>()?)
            }
            Self::Stretched(recipe, [x, y, z]) => {
                recipe.build()?.stretched(Mat3::from_cols(vector(x), vector(y), vector(z)))
            }
            Self::Baked(recipe, splices) => {
                Shape::from_bytes(&spliced(&recipe.build()?.to_bytes(), splices))
            }
        }
    }
}

/// Stacks three shapes, of which the first is static, and exercises that world.
fn collide(shapes: [Shape; 3]) -> Result<(), Error> {
    let mut world = World::new();
    for (i, shape) in shapes.into_iter().enumerate() {
        let kind = if i == 0 { BodyKind::Static } else { BodyKind::Dynamic };
        let body =
            world.add_body(BodyDesc::new(kind), Pose::at(Vec3::Y * i as f32), Velocity::ZERO)?;
        world.add_collider(body, ColliderDesc::new(shape))?;
    }
    exercise(world);
    Ok(())
}

libfuzzer_sys::fuzz_target!(|recipe: Recipe| {
    let Ok(shape) = recipe.build() else { return };
    assert!(shape.mass_properties(1.0).mass.is_finite());
    Shape::from_bytes(&shape.to_bytes()).expect("what was baked can be read");
    let cube = Shape::cuboid(Vec3::ONE).expect("a valid shape");
    collide([shape.clone(), cube, shape]).expect("a valid world");
});
