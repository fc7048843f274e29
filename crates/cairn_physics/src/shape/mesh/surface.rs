//! Triangle adjacency for indexed meshes and heightfields alike, and the test that rejects contact
//! normals from internal edges, which would cause ghost collisions. Everything here only reads.
//!
//! The *boundary* is the edges that have only one triangle. A triangle's *front* is the side from
//! which its corners run anticlockwise.

use glam::Vec3A;

use crate::bvh::Pack;
use crate::math::Triangle4;

/// The largest slope from a plane at which a neighbouring vertex still counts as lying in it.
const MAX_COPLANAR_SLOPE: f32 = 2e-4;

/// Two triangles meet in a crease if the cosine between their normals is below this.
const CREASE_COSINE: f32 = 0.8;

/// Triangles that know their neighbours, however they are stored.
pub(super) trait Surface {
    fn vertex_count(&self) -> usize;

    fn triangle_count(&self) -> usize;

    fn vertex(&self, index: u32) -> Vec3A;

    /// The indices of a triangle's vertices.
    fn triangle(&self, index: usize) -> [u32; 3];

    /// A triangle's index in the user's list, which may also have had degenerate or repeated
    /// triangles that were dropped.
    fn source_index(&self, index: usize) -> u32;

    /// The triangles around a vertex.
    fn fan(&self, vertex: u32) -> impl ExactSizeIterator<Item = [u32; 3]>;

    /// For the front and the back of a triangle, whether the face normal is the only possible
    /// contact normal: no vertex is on the boundary, and no neighbouring vertex lies below the
    /// triangle's plane as seen from that side.
    fn face_only_sides(&self, index: usize) -> [bool; 2];

    /// Whether a vertex is on the boundary or on a crease.
    fn is_sharp(&self, vertex: u32) -> bool;

    /// The corners of the triangles in one of the surface's own packs.
    fn pack_corners(&self, pack: Pack) -> Triangle4;

    #[inline(always)]
    fn corners(&self, [a, b, c]: [u32; 3]) -> [Vec3A; 3] {
        [self.vertex(a), self.vertex(b), self.vertex(c)]
    }

    /// The triangles that have this edge.
    #[inline]
    fn edge_triangles(&self, [a, b]: [u32; 2]) -> impl Iterator<Item = [u32; 3]> {
        let (few, other) = if self.fan(a).len() <= self.fan(b).len() { (a, b) } else { (b, a) };
        self.fan(few).filter(move |triangle| triangle.contains(&other))
    }

    /// Whether an edge belongs to one triangle only.
    fn is_boundary_edge(&self, edge: [u32; 2]) -> bool {
        self.edge_triangles(edge).nth(1).is_none()
    }

    /// Whether a triangle around `vertex` makes a crease with the first triangle around it.
    fn is_on_crease(&self, vertex: u32) -> bool {
        let mut normals = self.fan(vertex).map(|triangle| normal_of(self.corners(triangle)));
        let first = normals.next().unwrap_or_default();
        normals.any(|normal| normal.dot(first).abs() < CREASE_COSINE)
    }

    /// Whether the unit `normal` is a true contact normal of the surface at a triangle: no
    /// neighbour of the triangle's highest vertex or edge along `normal` rises above that feature.
    #[inline]
    fn admits_normal(&self, indices: [u32; 3], normal: Vec3A) -> bool {
        let corners @ [a, b, c] = self.corners(indices);
        let top = Vec3A::new(0.0, (b - a).dot(normal), (c - a).dot(normal)).max_position();
        let slope = |vertex: u32| {
            let span = self.vertex(vertex) - corners[top];
            let rise = span.dot(normal);
            if rise * rise > MAX_COPLANAR_SLOPE * MAX_COPLANAR_SLOPE * span.length_squared() {
                rise
            } else {
                0.0
            }
        };
        let stays_under = |triangle: [u32; 3]| triangle.iter().all(|&vertex| slope(vertex) <= 0.0);
        let others = [indices[(top + 1) % 3], indices[(top + 2) % 3]];
        // The highest feature is the face, an edge or the vertex, by which other corners are level
        // with `top`.
        match [slope(others[0]) == 0.0, slope(others[1]) == 0.0] {
            [true, true] => true,
            [true, false] => self.edge_triangles([indices[top], others[0]]).all(stays_under),
            [false, true] => self.edge_triangles([indices[top], others[1]]).all(stays_under),
            [false, false] => self.fan(indices[top]).all(stays_under),
        }
    }
}

/// The unit normal about which the corners run anticlockwise, or +Y if they span no area.
#[inline]
pub(super) fn normal_of([a, b, c]: [Vec3A; 3]) -> Vec3A {
    (b - a).cross(c - a).normalize_or(Vec3A::Y)
}

/// For the front and the back of a triangle with this `normal`, whether no neighbouring vertex lies
/// below its plane as seen from that side. `spans` are the vectors from its corners to their
/// neighbours.
#[inline]
pub(super) fn flat_or_concave_sides(
    normal: Vec3A,
    spans: impl Iterator<Item = Vec3A>,
) -> [bool; 2] {
    let mut face_only_sides = [true; 2];
    for span in spans {
        let rise = span.dot(normal);
        if rise * rise > MAX_COPLANAR_SLOPE * MAX_COPLANAR_SLOPE * span.length_squared() {
            face_only_sides[usize::from(rise > 0.0)] = false;
        }
    }
    face_only_sides
}
