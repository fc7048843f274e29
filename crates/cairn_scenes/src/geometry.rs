//! Shapes as plain data.

use std::f32::consts::TAU;
use std::sync::Arc;

use cairn_physics::Pose;
use glam::{Quat, Vec2, Vec3};

/// A shape. A shape with an axis stands along Y.
#[derive(Clone, Debug, PartialEq)]
pub enum Geometry {
    /// A ball, by its radius.
    Ball(f32),
    /// A box, by its side lengths.
    Box(Vec3),
    /// A capsule, by its radius and the length of its straight part.
    Capsule(f32, f32),
    /// A cylinder, by its radius and height.
    Cylinder(f32, f32),
    /// A cone, by its radius and height.
    Cone(f32, f32),
    /// A convex hull, by its vertices.
    Hull(Vec<Vec3>),
    /// A triangle mesh.
    Mesh(Arc<Mesh>),
    /// A compound, by the pose and geometry of each part.
    Compound(Vec<(Pose, Geometry)>),
}

/// A surface of triangles.
#[derive(Debug, PartialEq)]
pub struct Mesh {
    /// The positions of the vertices.
    pub vertices: Vec<Vec3>,
    /// Each triangle, as indices into `vertices`.
    pub triangles: Vec<[u32; 3]>,
}

impl Geometry {
    /// A cube.
    pub fn cube(side: f32) -> Self {
        Self::Box(Vec3::splat(side))
    }

    /// An icosahedron whose vertices lie at `radius`.
    pub fn icosahedron(radius: f32) -> Self {
        let phi = 0.5 + 1.25f32.sqrt();
        let rectangle = [(1.0, phi), (1.0, -phi), (-1.0, phi), (-1.0, -phi)];
        let corners = rectangle
            .map(|(a, b)| [Vec3::new(0.0, a, b), Vec3::new(a, b, 0.0), Vec3::new(b, 0.0, a)]);
        Self::Hull(
            corners.as_flattened().iter().map(|corner| corner.normalize() * radius).collect(),
        )
    }

    /// Six boards of the thickness `wall` around a space with these side lengths. They overlap at
    /// the edges.
    pub fn closed_box(inside: Vec3, wall: f32) -> Self {
        let board = |out: Vec3| {
            let lengths = (inside + 2.0 * wall) * (1.0 - out.abs()) + wall * out.abs();
            (Pose::at(0.5 * out * (inside + wall)), Self::Box(lengths))
        };
        Self::Compound(Vec3::AXES.iter().flat_map(|&axis| [axis, -axis]).map(board).collect())
    }

    /// A mesh of `rows` × `columns` cells. `vertex(i, j)` gives the corner in row i and column j.
    pub fn grid(rows: u32, columns: u32, vertex: impl Fn(u32, u32) -> Vec3) -> Self {
        Self::Mesh(Arc::new(Mesh::grid(rows, columns, vertex)))
    }

    /// A surface of revolution about the Y axis, with `rounds` segments around the axis and `rings`
    /// along the axis. `profile` maps a parameter from 0 to 1 to the radius and the height.
    pub fn lathe(rounds: u32, rings: u32, profile: impl Fn(f32) -> Vec2) -> Self {
        Self::grid(rounds, rings, |i, j| {
            let turn = Quat::from_rotation_y(TAU * (i % rounds) as f32 / rounds as f32);
            turn * profile(j as f32 / rings as f32).extend(0.0)
        })
    }

    /// A torus of triangles about the Y axis, with the major radius `radius`, the minor radius
    /// `tube`, and `rounds` segments around the axis.
    pub fn ring(radius: f32, tube: f32, rounds: u32) -> Self {
        Self::lathe(rounds, rounds / 2, |t| {
            Vec2::from_angle(TAU * t.fract()) * tube + Vec2::X * radius
        })
    }

    /// A box of triangles, with `cells` squares along each edge.
    pub fn box_mesh(lengths: Vec3, cells: u32) -> Self {
        let mut mesh = Mesh { vertices: Vec::new(), triangles: Vec::new() };
        let along = |i: u32| i as f32 / cells as f32 - 0.5;
        for (axis, sign) in (0..3).flat_map(|axis| [(axis, 1.0), (axis, -1.0)]) {
            let [out, u, v] = [0, 1, 2].map(|i| Vec3::AXES[(axis + i) % 3]);
            let vertex = |i, j| ((0.5 * out + u * along(j)) * sign + v * along(i)) * lengths;
            let (face, first) = (Mesh::grid(cells, cells, vertex), mesh.vertices.len() as u32);
            mesh.vertices.extend(face.vertices);
            mesh.triangles.extend(face.triangles.iter().map(|corners| corners.map(|i| first + i)));
        }
        Self::Mesh(Arc::new(mesh))
    }
}

impl Mesh {
    fn grid(rows: u32, columns: u32, vertex: impl Fn(u32, u32) -> Vec3) -> Self {
        let each = |rows, columns| (0..rows).flat_map(move |i| (0..columns).map(move |j| (i, j)));
        let triangles = each(rows, columns).flat_map(|(i, j)| {
            let [a, b, c, d] = [0, 1, columns + 1, columns + 2].map(|k| i * (columns + 1) + j + k);
            [[a, b, c], [b, d, c]]
        });
        let vertices = each(rows + 1, columns + 1).map(|(i, j)| vertex(i, j));
        Self { vertices: vertices.collect(), triangles: triangles.collect() }
    }
}
