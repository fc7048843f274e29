//! Wireframes of shapes, for debug drawing.

use glam::{Vec3, Vec3A};

use super::feature::circle;
use super::{Convex, Geometry, Polyhedron, Shape};
use crate::math::Pose;

impl Shape {
    /// Calls `line` with the ends of each line in a wire drawing of the shape at `pose`.
    pub fn outline(&self, pose: Pose, mut line: impl FnMut(Vec3, Vec3)) {
        for part in self.parts() {
            let pose = pose * part.pose;
            let line = &mut |ends: [Vec3A; 2]| {
                let [a, b] = ends.map(|end| pose.transform_point(end).into());
                line(a, b);
            };
            match &part.geometry {
                Geometry::Convex(convex) => outline(convex, line),
                Geometry::Mesh(mesh) => mesh.edges().for_each(line),
            }
        }
    }
}

/// Calls `line` with the ends of each line in the wireframe of a solid, in the solid's frame.
fn outline(convex: &Convex, line: &mut impl FnMut([Vec3A; 2])) {
    let mut draw_loop = |points: &[Vec3A]| {
        (0..points.len()).for_each(|i| line([points[i], points[(i + 1) % points.len()]]));
    };
    let ring = |radius: f32, y: f32| -> Vec<_> {
        circle(Vec3A::X * radius, Vec3A::Y).map(|point| point.with_y(y)).collect()
    };
    // Draws a solid of revolution: a ring at each height, and its profile in two planes.
    let mut revolve = |radius: f32, rings: &[f32], profile: &[Vec3A]| {
        rings.iter().for_each(|&y| draw_loop(&ring(radius, y)));
        draw_loop(profile);
        draw_loop(
            &profile.iter().map(|point| Vec3A::new(0.0, point.y, point.x)).collect::<Vec<_>>(),
        );
    };
    let at = |x: f32, y: f32| Vec3A::new(x, y, 0.0);
    match *convex {
        Convex::Sphere { radius } => {
            revolve(radius, &[0.0], &circle(at(radius, 0.0), Vec3A::Z).collect::<Vec<_>>());
        }
        Convex::Capsule { radius, half_length: h } => {
            // Nine points of the circle's sixteen make a half circle.
            let cap = || circle(at(radius, 0.0), Vec3A::Z).take(9).map(|point| point + at(0.0, h));
            revolve(radius, &[-h, h], &cap().chain(cap().map(|point| -point)).collect::<Vec<_>>());
        }
        Convex::Cylinder { radius: r, half_height: h } => {
            revolve(r, &[-h, h], &[at(r, h), at(-r, h), at(-r, -h), at(r, -h)]);
        }
        Convex::Cone { radius: r, half_height: h } => {
            revolve(r, &[-h], &[at(0.0, h), at(-r, -h), at(r, -h)]);
        }
        Convex::Cuboid(ref cuboid) => cuboid.edges().for_each(|edge| line(edge.ends)),
        Convex::Hull(ref hull) => hull.edges().for_each(|edge| line(edge.ends)),
        Convex::Triangle(ref triangle) => draw_loop(&triangle.corners()),
        Convex::HalfSpace => {
            // A half-space is drawn as a grid of one-metre squares.
            for step in (-10..=10).map(|step| step as f32) {
                line([-10.0, 10.0].map(|end| Vec3A::new(step, 0.0, end)));
                line([-10.0, 10.0].map(|end| Vec3A::new(end, 0.0, step)));
            }
        }
    }
}
