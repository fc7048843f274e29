//! The projected area of a *part*, which is one convex solid or mesh, and the centre of that area.
//! Wind, water drag and explosions push in proportion to it.

use std::f32::consts::PI;

use glam::Vec3A;

use super::{Convex, Geometry};

/// A part as it is seen along a direction.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Silhouette {
    /// The projected area, in m².
    pub area: f32,
    /// A point of the part's frame that projects to the centre of that area.
    pub center: Vec3A,
}

impl Geometry {
    /// The silhouette along a unit `direction` in the part's frame. Layers of a mesh that hide each
    /// other all count.
    pub fn silhouette(&self, direction: Vec3A) -> Silhouette {
        let (cosine, sine) = (direction.y.abs(), direction.with_y(0.0).length());
        let centered = |area| Silhouette { area, center: Vec3A::ZERO };
        match *self {
            Self::Convex(Convex::Sphere { radius }) => centered(PI * radius * radius),
            Self::Convex(Convex::Capsule { radius, half_length }) => {
                centered(radius * (PI * radius + 4.0 * half_length * sine))
            }
            Self::Convex(Convex::Cylinder { radius, half_height }) => {
                centered(radius * (PI * radius * cosine + 4.0 * half_height * sine))
            }
            // The silhouette is the convex hull of the tip and of the base, which projects to an
            // ellipse. `minor` is its semi-minor axis, `tip` the tip's distance from its centre,
            // and `rise` the height of the centroid above the base, in half heights.
            Self::Convex(Convex::Cone { radius, half_height }) => {
                let (minor, tip) = (radius * cosine, 2.0 * half_height * sine);
                let tangent = (tip * tip - minor * minor).max(0.0).sqrt();
                let area = radius * (minor * (PI - libm::atan2f(tangent, minor)) + tangent);
                let rise = 2.0 * radius * tangent.powi(3)
                    / (3.0 * tip * tip * area).max(f32::MIN_POSITIVE);
                Silhouette { area, center: Vec3A::Y * half_height * (rise - 1.0) }
            }
            Self::Convex(Convex::Cuboid(cuboid)) => {
                centered(box_area(2.0 * cuboid.half, direction))
            }
            _ => {
                let (mut area, mut moment) = (0.0, Vec3A::ZERO);
                self.visit_triangles(|[a, b, c]| {
                    let own = 0.5 * (b - a).cross(c - a).dot(direction).abs();
                    (area, moment) = (area + own, moment + (a + b + c) * (own / 3.0));
                });
                // A closed surface covers its silhouette twice.
                let is_open = matches!(self, Self::Mesh(mesh) if !mesh.is_closed());
                let center = moment / area.max(f32::MIN_POSITIVE);
                Silhouette { area: if is_open { area } else { 0.5 * area }, center }
            }
        }
    }
}

/// The area of a box with these `sides`, projected along a unit `direction`.
pub(crate) fn box_area(sides: Vec3A, direction: Vec3A) -> f32 {
    Vec3A::new(sides.y * sides.z, sides.z * sides.x, sides.x * sides.y).dot(direction.abs())
}
