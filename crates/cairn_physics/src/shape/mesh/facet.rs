//! A read-only view of one triangle of a mesh, which collision and queries use. It knows the
//! triangle's neighbours.
//!
//! A triangle by itself has edges and corners that the surface does not have, which would cause
//! ghost collisions. So a contact normal counts only if no neighbouring triangle rises above the
//! contact plane, which is perpendicular to that normal and touches this triangle.

use glam::{Mat3A, Vec2, Vec3A};

use super::surface::{Surface, normal_of};
use super::{Mesh, with_surface};
use crate::math::Placement;
use crate::shape::{Convex, Triangle};

/// A reference to one triangle of a mesh. Its points and normals are in the mesh's frame.
#[derive(Clone, Copy)]
pub(crate) struct Facet<'a> {
    pub(super) mesh: &'a Mesh,
    pub(super) index: usize,
}

/// A triangle of a mesh as a convex solid, in a frame whose +Y is one of its normals.
pub(crate) struct LocalTriangle {
    /// The transform from the triangle's frame to the mesh's.
    pub frame: Placement,
    /// Always a [`Convex::Triangle`].
    pub solid: Convex,
    /// Whether +Y is the only possible contact normal on the triangle's upper side, because the
    /// surface is flat or concave all round it.
    pub is_face_only: bool,
}

impl Facet<'_> {
    /// The indices of the triangle's vertices.
    #[inline]
    pub(super) fn indices(&self) -> [u32; 3] {
        with_surface!(self.mesh, surface => surface.triangle(self.index))
    }

    /// The triangle's index in the user's list.
    pub fn source_index(&self) -> u32 {
        with_surface!(self.mesh, surface => surface.source_index(self.index))
    }

    #[inline]
    pub fn corners(&self) -> [Vec3A; 3] {
        with_surface!(self.mesh, surface => surface.corners(surface.triangle(self.index)))
    }

    /// The unit normal on the side of `point`.
    #[inline]
    pub fn normal_towards(&self, point: Vec3A) -> Vec3A {
        let corners = self.corners();
        let normal = normal_of(corners);
        if normal.dot(point - corners[0]) < 0.0 { -normal } else { normal }
    }

    /// The unit normal that points out of the mesh, if the mesh is closed.
    pub fn outward_normal(&self) -> Option<Vec3A> {
        self.mesh.winding.map(|winding| normal_of(self.corners()) * winding)
    }

    #[inline]
    pub fn center(&self) -> Vec3A {
        self.corners().into_iter().sum::<Vec3A>() / 3.0
    }

    /// A point on the inner side of the triangle: a quarter of the mesh's width behind it if the
    /// mesh is closed, and otherwise the mesh's centre of mass.
    pub fn point_behind(&self) -> Vec3A {
        let inside = |outward| self.center() - outward * (0.25 * self.mesh.width);
        self.outward_normal().map_or(self.mesh.mass.center.into(), inside)
    }

    /// The triangle in a frame at its centroid whose +Y is `up`, one of its two unit normals.
    #[inline]
    pub fn in_local_frame(&self, up: Vec3A) -> LocalTriangle {
        let [a, b, c] = self.corners();
        let front = (b - a).cross(c - a).dot(up) >= 0.0;
        let along = (b - a).normalize_or(Vec3A::X);
        let (across, position) = (along.cross(up), (a + b + c) / 3.0);
        let flatten = |corner: Vec3A| {
            Vec2::new((corner - position).dot(along), (corner - position).dot(across))
        };
        let (a, b, c) = (flatten(a), flatten(b), flatten(c));
        let flat = if front { [a, b, c] } else { [a, c, b] };
        LocalTriangle {
            frame: Placement { rotation: Mat3A::from_cols(along, up, across), position },
            solid: Convex::Triangle(Triangle { corners_xz: flat }),
            is_face_only: with_surface!(self.mesh, surface => surface.face_only_sides(self.index))
                [usize::from(!front)],
        }
    }

    /// Whether the unit `normal` is a true contact normal of the surface at this triangle, and not
    /// one of an internal edge or vertex.
    #[inline]
    pub fn admits_normal(&self, normal: Vec3A) -> bool {
        with_surface!(self.mesh, surface => {
            surface.admits_normal(surface.triangle(self.index), normal)
        })
    }

    /// The edges that no other triangle has, each as a point on it and its outward direction.
    pub fn boundary_edges(&self) -> impl Iterator<Item = (Vec3A, Vec3A)> {
        let (indices, corners) = (self.indices(), self.corners());
        let normal = normal_of(corners);
        let edges = (0..3).map(|i| (i, (i + 1) % 3));
        let is_boundary = move |&(i, j): &(usize, usize)| {
            let edge = [indices[i], indices[j]];
            with_surface!(self.mesh, surface => surface.is_boundary_edge(edge))
        };
        edges.filter(is_boundary).map(move |(i, j)| {
            (corners[i], (corners[j] - corners[i]).cross(normal).normalize_or_zero())
        })
    }

    /// Whether the triangle has a vertex on the mesh's boundary or on a crease, which is a sharp
    /// fold. There it may lie flush against another collider, and cause ghost collisions.
    #[inline]
    pub fn has_sharp_vertex(&self) -> bool {
        with_surface!(self.mesh, surface => {
            surface.face_only_sides(self.index) != [true; 2]
                && self.indices().iter().any(|&vertex| surface.is_sharp(vertex))
        })
    }
}
