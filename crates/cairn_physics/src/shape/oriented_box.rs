//! Finds a box that fits a hull or a mesh closely, even if that lies aslant in its own frame. The
//! box's axes are those of a large triangle of vertices (Barequet and Har-Peled, 2001).

use glam::{Mat3A, Quat, Vec3A};

use super::Geometry;
use crate::math::{Aabb, MinMax, Norm};

impl Geometry {
    /// A rotation from a box's axes to the part's frame, and the box in those axes. The part's own
    /// axes are kept unless others halve the box's surface.
    pub fn oriented_box(&self) -> (Quat, Aabb) {
        let own = (Quat::IDENTITY, self.local_bounds());
        let mut corners = Vec::new();
        self.visit_triangles(|triangle| corners.extend(triangle));
        let area = |(_, bounds): &(Quat, Aabb)| {
            let sides = bounds.extents();
            sides.x * sides.y + sides.y * sides.z + sides.z * sides.x
        };
        fit(&corners).filter(|it| 2.0 * area(it) < area(&own)).unwrap_or(own)
    }
}

/// A box around the points, unless they all lie on one line.
fn fit(points: &[Vec3A]) -> Option<(Quat, Aabb)> {
    let longest = |offset: &dyn Fn(Vec3A) -> Vec3A| {
        let offsets = points.iter().map(|&point| offset(point));
        offsets.max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()))
    };
    let first = *points.first()?;
    let end = first + longest(&|point| point - first)?;
    let x = longest(&|point| point - end)?.try_normalize()?;
    let across = longest(&|point| (point - end).reject_from_normalized(x))?;
    let z = x.cross(across).try_normalize()?;
    let rotation = Quat::from_mat3a(&Mat3A::from_cols(x, z.cross(x), z)).unit();
    let local = || points.iter().map(|&point| rotation.conjugate() * point);
    let (min, max) = (local().reduce(MinMax::at_most)?, local().reduce(MinMax::at_least)?);
    Some((rotation, Aabb { min, max }))
}
