//! The [`Polyhedron`] trait, through which the separating-axis test reads a box, a hull or a
//! triangle in its own frame, and the box that implements it.

use glam::Vec3A;

use crate::math::MinMax;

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

/// What the separating-axis test needs of a solid with flat faces.
pub(crate) trait Polyhedron {
    /// The plane of each face.
    fn planes(&self) -> impl Iterator<Item = Plane>;

    fn edges(&self) -> impl Iterator<Item = Edge>;

    /// The vertex farthest along `direction`.
    fn support(&self, direction: Vec3A) -> Vec3A;

    /// The radius of the largest ball around the origin that fits inside.
    fn inner_radius(&self) -> f32;

    /// Whether `point` is at most `tolerance` above every face.
    #[inline]
    fn contains(&self, point: Vec3A, tolerance: f32) -> bool {
        self.planes().all(|plane| plane.height_of(point) <= tolerance)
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

impl Polyhedron for Cuboid {
    #[inline]
    fn planes(&self) -> impl Iterator<Item = Plane> {
        let normals = [Vec3A::X, Vec3A::Y, Vec3A::Z, Vec3A::NEG_X, Vec3A::NEG_Y, Vec3A::NEG_Z];
        (0..6).map(move |i| Plane { normal: normals[i], offset: self.half[i % 3] })
    }

    #[inline]
    fn edges(&self) -> impl Iterator<Item = Edge> {
        (0..12).map(|i| {
            let (axis, [u, v]) = (i / 4, SQUARE_CORNERS[i % 4]);
            let normals = [Vec3A::AXES[(axis + 1) % 3] * u, Vec3A::AXES[(axis + 2) % 3] * v];
            let (middle, along) = (normals[0] + normals[1], Vec3A::AXES[axis]);
            Edge { ends: [(middle - along) * self.half, (middle + along) * self.half], normals }
        })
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
