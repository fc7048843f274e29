//! Triangles that know their neighbours, however they are stored.

use glam::Vec3A;

/// A neighbour within this slope of a plane lies in it.
const LEVEL: f32 = 2e-4;

/// Triangles whose normals differ by more than this cosine meet in a crease.
const CREASE: f32 = 0.8;

pub(super) trait Surface {
    fn vertex_count(&self) -> usize;

    fn triangle_count(&self) -> usize;

    fn vertex(&self, index: u32) -> Vec3A;

    fn triangle(&self, index: usize) -> [u32; 3];

    /// A triangle's index among those that were given.
    fn name(&self, index: usize) -> u32;

    /// The triangles around a vertex.
    fn fan(&self, vertex: u32) -> impl ExactSizeIterator<Item = [u32; 3]>;

    /// For the front and the back of a triangle, whether nothing can touch it but face on: it is clear of the rim, and
    /// no neighbour falls away from its plane.
    fn plain(&self, index: usize) -> [bool; 2];

    /// Whether a vertex is on the rim or on a crease.
    fn is_sharp(&self, vertex: u32) -> bool;

    #[inline]
    fn corners(&self, triangle: [u32; 3]) -> [Vec3A; 3] {
        triangle.map(|vertex| self.vertex(vertex))
    }

    /// The triangles that have this edge.
    #[inline]
    fn wings(&self, [a, b]: [u32; 2]) -> impl Iterator<Item = [u32; 3]> {
        let (few, other) = if self.fan(a).len() <= self.fan(b).len() { (a, b) } else { (b, a) };
        self.fan(few).filter(move |triangle| triangle.contains(&other))
    }

    /// Whether an edge belongs to one triangle only.
    fn is_rim(&self, edge: [u32; 2]) -> bool {
        self.wings(edge).nth(1).is_none()
    }

    fn is_on_crease(&self, vertex: u32) -> bool {
        let mut normals = self.fan(vertex).map(|triangle| normal_of(self.corners(triangle)));
        let first = normals.next().unwrap_or_default();
        normals.any(|normal| normal.dot(first).abs() < CREASE)
    }

    /// Whether the surface can be touched at a triangle along a unit `normal`.
    #[inline]
    fn admits(&self, indices: [u32; 3], normal: Vec3A) -> bool {
        let corners = self.corners(indices);
        let top =
            Vec3A::from(corners.map(|corner| (corner - corners[0]).dot(normal))).max_position();
        let slope = |vertex: u32| {
            let span = self.vertex(vertex) - corners[top];
            let rise = span.dot(normal);
            if rise * rise > LEVEL * LEVEL * span.length_squared() { rise } else { 0.0 }
        };
        let stays_under = |triangle: [u32; 3]| triangle.iter().all(|&vertex| slope(vertex) <= 0.0);
        let others = [indices[(top + 1) % 3], indices[(top + 2) % 3]];
        match others.map(|vertex| slope(vertex) == 0.0) {
            [true, true] => true,
            [true, false] => self.wings([indices[top], others[0]]).all(stays_under),
            [false, true] => self.wings([indices[top], others[1]]).all(stays_under),
            [false, false] => self.fan(indices[top]).all(stays_under),
        }
    }
}

#[inline]
pub(super) fn normal_of([a, b, c]: [Vec3A; 3]) -> Vec3A {
    (b - a).cross(c - a).normalize_or(Vec3A::Y)
}

/// [`Surface::plain`] for a triangle with this normal, from the `spans` between its corners and their neighbours.
#[inline]
pub(super) fn plain_sides(normal: Vec3A, spans: impl Iterator<Item = Vec3A>) -> [bool; 2] {
    let mut plain = [true; 2];
    for span in spans {
        let rise = span.dot(normal);
        if rise * rise > LEVEL * LEVEL * span.length_squared() {
            plain[usize::from(rise > 0.0)] = false;
        }
    }
    plain
}
