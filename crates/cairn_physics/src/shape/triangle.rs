//! A single triangle as a convex solid with no thickness, so that the convex collision routines can
//! take a mesh one triangle at a time.

use glam::{Vec2, Vec3A, Vec4, Vec4Swizzles};

use super::{Edge, Edge4, Plane, Plane4, Polyhedron};
use crate::math::{Vec3x4, best_by};

/// A triangle in the plane y = 0, around the origin and anticlockwise about +Y.
///
/// A triangle of a mesh takes this form while it is tested against another solid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Triangle {
    /// The x and z of each corner.
    pub corners_xz: [Vec2; 3],
}

impl Triangle {
    #[inline]
    pub fn corners(&self) -> [Vec3A; 3] {
        let [a, b, c] = self.corners_xz;
        [Vec3A::new(a.x, 0.0, a.y), Vec3A::new(b.x, 0.0, b.y), Vec3A::new(c.x, 0.0, c.y)]
    }

    #[inline]
    pub fn sides(&self) -> [[Vec3A; 2]; 3] {
        let [a, b, c] = self.corners();
        [[a, b], [b, c], [c, a]]
    }

    /// Whether `point`, projected along Y, falls within `tolerance` of the triangle.
    #[inline]
    pub fn contains_projected(&self, point: Vec3A, tolerance: f32) -> bool {
        let (starts, spans) = self.sides_in_lanes();
        let beyond = (starts.x - point.x) * spans.z - (starts.z - point.z) * spans.x;
        let allowed = (spans.x * spans.x + spans.z * spans.z) * (tolerance * tolerance);
        (beyond * beyond.abs()).cmple(allowed).all()
    }

    /// The start of each side, and the vector to its end. The last lane repeats the first.
    #[inline(always)]
    pub fn sides_in_lanes(&self) -> (Vec3x4, Vec3x4) {
        let [a, b, c] = self.corners_xz;
        let (x, z) = (Vec4::new(a.x, b.x, c.x, a.x), Vec4::new(a.y, b.y, c.y, a.y));
        let y = Vec4::ZERO;
        (Vec3x4 { x, y, z }, Vec3x4 { x: x.yzxy() - x, y, z: z.yzxy() - z })
    }

    /// Whether `point`, projected along Y, comes within `tolerance` of the triangle at any time
    /// while it moves by the vector `path`.
    #[inline]
    pub fn meets_projected_path(&self, point: Vec3A, path: Vec3A, tolerance: f32) -> bool {
        let (mut enter, mut leave) = (0f32, 1f32);
        for [start, end] in self.sides() {
            let outward = (end - start).cross(Vec3A::Y);
            let (beyond, rate) =
                ((point - start).dot(outward) - tolerance * outward.length(), path.dot(outward));
            match rate {
                0.0 if beyond > 0.0 => return false,
                0.0 => {}
                ..0.0 => enter = enter.max(-beyond / rate),
                _ => leave = leave.min(-beyond / rate),
            }
        }
        enter <= leave
    }
}

impl Polyhedron for Triangle {
    #[inline]
    fn face_count(&self) -> usize {
        2
    }

    #[inline(always)]
    fn plane(&self, face: usize) -> Plane {
        Plane { normal: if face == 0 { Vec3A::Y } else { Vec3A::NEG_Y }, offset: 0.0 }
    }

    #[inline(always)]
    fn plane_groups(&self) -> impl AsRef<[Plane4]> {
        let (up, down) = (self.plane(0), self.plane(1));
        [Plane4::new([up, down, up, up])]
    }

    /// Each side comes twice, once for each face, with that face's normal and the side's outward
    /// direction. The separating-axis test uses the arc between an edge's two normals, and the two
    /// faces' normals, being opposite, would not define one.
    #[inline]
    fn edge_count(&self) -> usize {
        6
    }

    #[inline(always)]
    fn edge(&self, index: usize) -> Edge {
        let [start, end] = [self.corners_xz[index / 2], self.corners_xz[(index / 2 + 1) % 3]];
        let ends = [Vec3A::new(start.x, 0.0, start.y), Vec3A::new(end.x, 0.0, end.y)];
        let outward = (end - start).perp().normalize_or_zero();
        Edge {
            ends,
            normals: [self.plane(index % 2).normal, Vec3A::new(outward.x, 0.0, outward.y)],
        }
    }

    #[inline(always)]
    fn edge_groups(&self) -> impl AsRef<[Edge4]> {
        let edge = |index| self.edge(index);
        [
            Edge4::new([edge(0), edge(1), edge(2), edge(3)]),
            Edge4::new([edge(4), edge(5), edge(0), edge(0)]),
        ]
    }

    #[inline]
    fn support(&self, direction: Vec3A) -> Vec3A {
        best_by(self.corners(), |corner| corner.dot(direction)).map_or(Vec3A::ZERO, |best| best.0)
    }

    #[inline]
    fn inner_radius(&self) -> f32 {
        0.0
    }

    #[inline]
    fn contains(&self, point: Vec3A, tolerance: f32) -> bool {
        self.contains_projected(point, tolerance)
    }
}
