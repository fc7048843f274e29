//! The [`Polyhedron`] trait, through which the separating-axis test reads a box, a hull or a
//! triangle in its own frame, and the box that implements it.

use glam::{Vec3A, Vec4};

use crate::math::{MinMax, Vec3x4, index_of_highest};

/// The points p with `normal · p = offset`. The normal points out of the solid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Plane {
    pub normal: Vec3A,
    pub offset: f32,
}

impl Plane {
    /// The signed distance of `point` from the plane, which is positive outside the solid.
    #[inline]
    pub fn height_of(&self, point: Vec3A) -> f32 {
        self.normal.dot(point) - self.offset
    }
}

/// An edge, with the normals of the two faces that meet at it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Edge {
    pub ends: [Vec3A; 2],
    pub normals: [Vec3A; 2],
}

/// Four planes, for searches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Plane4 {
    pub normals: Vec3x4,
    pub offsets: Vec4,
}

impl Plane4 {
    #[inline(always)]
    pub fn new([a, b, c, d]: [Plane; 4]) -> Self {
        Self {
            normals: Vec3x4::new([a.normal, b.normal, c.normal, d.normal]),
            offsets: Vec4::new(a.offset, b.offset, c.offset, d.offset),
        }
    }

    /// The [height](Plane::height_of) of `point` over each plane.
    #[inline(always)]
    pub fn heights_of(&self, point: Vec3A) -> Vec4 {
        self.normals.dot(Vec3x4::splat(point)) - self.offsets
    }
}

/// Four edges, for searches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Edge4 {
    /// One end of each edge.
    pub ends: Vec3x4,
    pub normals: [Vec3x4; 2],
    /// The squared cosine of half the angle between each edge's normals.
    pub half_cosines_squared: Vec4,
}

impl Edge4 {
    #[inline(always)]
    pub fn new([a, b, c, d]: [Edge; 4]) -> Self {
        let normals =
            |i: usize| Vec3x4::new([a.normals[i], b.normals[i], c.normals[i], d.normals[i]]);
        let normals = [normals(0), normals(1)];
        Self {
            ends: Vec3x4::new([a.ends[0], b.ends[0], c.ends[0], d.ends[0]]),
            normals,
            half_cosines_squared: normals[0].dot(normals[1]) * 0.5 + 0.5,
        }
    }

    /// A bit for each edge that may have a normal, between those of its faces, along which `point`
    /// lies more than `height` above the edge.
    #[inline(always)]
    pub fn lie_below(&self, point: Vec3A, height: f32) -> u32 {
        let offsets = Vec3x4::splat(point) - self.ends;
        let higher = self.normals[0].dot(offsets).at_least(self.normals[1].dot(offsets));
        // A blend of the two normals is lengthened by at most 1/cos(half their angle).
        let blend = (higher * higher.abs()).cmpgt(self.half_cosines_squared * (height * height));
        (higher.cmpgt(Vec4::splat(height)) | blend).bitmask()
    }

    /// Four bits for each side of a triangle, with one set for each edge that has a normal which
    /// is perpendicular to that side, and along which the triangle lies more than `height` above
    /// the edge. Side i starts at corner i.
    #[inline(always)]
    pub fn clear_sides(&self, [a, b, c]: [Vec3A; 3], height: f32) -> u32 {
        let heights = |corner| {
            let offsets = Vec3x4::splat(corner) - self.ends;
            [self.normals[0].dot(offsets), self.normals[1].dot(offsets)]
        };
        let is_clear = |start: [Vec4; 2], end: [Vec4; 2], apex: [Vec4; 2]| {
            // If the side rises along one face's normal and falls along the other's, the blend
            // u·n₀ + v·n₁ is perpendicular to it.
            let rises = [end[0] - start[0], end[1] - start[1]];
            let (u, v) = (rises[1].abs(), rises[0].abs());
            let least = (u * start[0] + v * start[1]).at_most(u * apex[0] + v * apex[1]);
            let length_squared = (u - v) * (u - v) + u * v * 4.0 * self.half_cosines_squared;
            let is_above = (least * least.abs()).cmpgt(length_squared * (height * height.abs()));
            ((rises[0] * rises[1]).cmplt(Vec4::ZERO) & is_above).bitmask()
        };
        let (a, b, c) = (heights(a), heights(b), heights(c));
        is_clear(a, b, c) | is_clear(b, c, a) << 4 | is_clear(c, a, b) << 8
    }
}

/// What the separating-axis test needs of a solid with flat faces. The last group of four planes or
/// edges may be padded with copies of earlier ones.
pub(crate) trait Polyhedron {
    fn face_count(&self) -> usize;

    /// The plane of the face with this index.
    fn plane(&self, face: usize) -> Plane;

    /// The planes of the faces, four at a time.
    fn plane_groups(&self) -> impl AsRef<[Plane4]>;

    fn edge_count(&self) -> usize;

    fn edge(&self, index: usize) -> Edge;

    /// The edges, four at a time.
    fn edge_groups(&self) -> impl AsRef<[Edge4]>;

    /// The vertex farthest along `direction`.
    fn support(&self, direction: Vec3A) -> Vec3A;

    /// The radius of the largest ball around the origin that fits inside.
    fn inner_radius(&self) -> f32;

    /// Whether `point` is at most `tolerance` above every face.
    fn contains(&self, point: Vec3A, tolerance: f32) -> bool;

    /// The plane of each face.
    #[inline]
    fn planes(&self) -> impl Iterator<Item = Plane> {
        (0..self.face_count()).map(|face| self.plane(face))
    }

    fn edges(&self) -> impl Iterator<Item = Edge> {
        (0..self.edge_count()).map(|index| self.edge(index))
    }

    /// The index of the face that a point in homogeneous coordinates is highest above. With a `w`
    /// of zero the point is a direction, and this is the face that is turned most towards it.
    #[inline]
    fn best_face(&self, point: Vec4) -> usize {
        let (vector, groups) = (Vec3x4::splat(Vec3A::from_vec4(point)), self.plane_groups());
        let heights = |planes: &Plane4| planes.normals.dot(vector) - planes.offsets * point.w;
        index_of_highest(groups.as_ref().iter().map(heights))
    }
}

/// A box that is centred on the origin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cuboid {
    /// Half the length of each side.
    pub half: Vec3A,
}

/// The signs of a square's corners, anticlockwise.
pub(super) const SQUARE_CORNERS: [[f32; 2]; 4] =
    [[1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0], [1.0, -1.0]];

/// The normal of each face of a box.
const CUBOID_NORMALS: [Vec3A; 6] =
    [Vec3A::X, Vec3A::Y, Vec3A::Z, Vec3A::NEG_X, Vec3A::NEG_Y, Vec3A::NEG_Z];

/// The edges of the box from −1 to 1, with four along each axis in turn.
const UNIT_EDGES: [Edge; 12] = {
    let mut edges = [Edge { ends: [Vec3A::ZERO; 2], normals: [Vec3A::ZERO; 2] }; 12];
    let mut i = 0;
    while i < edges.len() {
        let (axis, [u, v]) = (i / 4, SQUARE_CORNERS[i % 4]);
        edges[i] = Edge {
            ends: [from_axis(axis, [-1.0, u, v]), from_axis(axis, [1.0, u, v])],
            normals: [from_axis(axis, [0.0, u, 0.0]), from_axis(axis, [0.0, 0.0, v])],
        };
        i += 1;
    }
    edges
};

/// The vector with these components along `axis` and the two axes that follow it.
const fn from_axis(axis: usize, components: [f32; 3]) -> Vec3A {
    Vec3A::new(components[(3 - axis) % 3], components[(4 - axis) % 3], components[(5 - axis) % 3])
}

impl Polyhedron for Cuboid {
    #[inline]
    fn face_count(&self) -> usize {
        CUBOID_NORMALS.len()
    }

    #[inline(always)]
    fn plane(&self, face: usize) -> Plane {
        Plane { normal: CUBOID_NORMALS[face], offset: self.half[face % 3] }
    }

    #[inline(always)]
    fn plane_groups(&self) -> impl AsRef<[Plane4]> {
        let plane = |face| self.plane(face);
        [
            Plane4::new([plane(0), plane(1), plane(2), plane(3)]),
            Plane4::new([plane(4), plane(5), plane(0), plane(0)]),
        ]
    }

    #[inline]
    fn edge_count(&self) -> usize {
        UNIT_EDGES.len()
    }

    #[inline(always)]
    fn edge(&self, index: usize) -> Edge {
        let Edge { ends: [start, end], normals } = UNIT_EDGES[index];
        Edge { ends: [start * self.half, end * self.half], normals }
    }

    #[inline(always)]
    fn edge_groups(&self) -> impl AsRef<[Edge4]> {
        let edge = |index| self.edge(index);
        [
            Edge4::new([edge(0), edge(1), edge(2), edge(3)]),
            Edge4::new([edge(4), edge(5), edge(6), edge(7)]),
            Edge4::new([edge(8), edge(9), edge(10), edge(11)]),
        ]
    }

    #[inline]
    fn support(&self, direction: Vec3A) -> Vec3A {
        self.half.copysign(direction)
    }

    #[inline]
    fn inner_radius(&self) -> f32 {
        self.half.least()
    }

    #[inline]
    fn contains(&self, point: Vec3A, tolerance: f32) -> bool {
        point.abs().cmple(self.half + tolerance).all()
    }
}
