//! One triangle among its neighbours.
//!
//! A triangle by itself has edges and corners that the surface does not have. So a contact normal
//! counts only if no neighbour rises above the plane that it stands for.

use glam::{Mat3A, Vec2, Vec3A};

use super::surface::{Surface, normal_of};
use super::{Mesh, with_surface};
use crate::math::Placement;
use crate::shape::{Convex, Triangle};

#[derive(Clone, Copy)]
pub(crate) struct Facet<'a> {
    pub(super) mesh: &'a Mesh,
    pub(super) index: usize,
}

/// A triangle in a frame of its own.
pub(crate) struct Flat {
    /// Where that frame lies in the mesh.
    pub frame: Placement,
    pub solid: Convex,
    /// Whether nothing on its upper side can touch it but face on.
    pub plain: bool,
}

impl Facet<'_> {
    #[inline]
    pub(super) fn indices(&self) -> [u32; 3] {
        with_surface!(self.mesh, surface => surface.triangle(self.index))
    }

    /// Its index among the triangles that were given.
    pub fn name(&self) -> u32 {
        with_surface!(self.mesh, surface => surface.name(self.index))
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

    /// The normal that points out of the mesh, if that is closed.
    pub fn outward(&self) -> Option<Vec3A> {
        self.mesh.winding.map(|winding| normal_of(self.corners()) * winding)
    }

    #[inline]
    pub fn center(&self) -> Vec3A {
        self.corners().into_iter().sum::<Vec3A>() / 3.0
    }

    /// A point just behind the triangle, or else the centre of mass of an open mesh.
    pub fn behind(&self) -> Vec3A {
        let inside = |outward| self.center() - outward * (0.25 * self.mesh.width);
        self.outward().map_or(self.mesh.mass.center.into(), inside)
    }

    /// In a frame whose +Y is `up`, one of its two normals.
    #[inline]
    pub fn laid_flat(&self, up: Vec3A) -> Flat {
        let [a, b, c] = self.corners();
        let front = (b - a).cross(c - a).dot(up) >= 0.0;
        let along = (b - a).normalize_or(Vec3A::X);
        let (across, position) = (along.cross(up), (a + b + c) / 3.0);
        let flat = if front { [a, b, c] } else { [a, c, b] }.map(|corner| {
            Vec2::new((corner - position).dot(along), (corner - position).dot(across))
        });
        Flat {
            frame: Placement { rotation: Mat3A::from_cols(along, up, across), position },
            solid: Convex::Triangle(Triangle { flat }),
            plain: with_surface!(self.mesh, surface => surface.plain(self.index))
                [usize::from(!front)],
        }
    }

    /// Whether the surface can be touched here along a unit `normal`.
    #[inline]
    pub fn admits(&self, normal: Vec3A) -> bool {
        with_surface!(self.mesh, surface => surface.admits(surface.triangle(self.index), normal))
    }

    /// The edges that no other triangle has, each as a point on it and its outward direction.
    pub fn rims(&self) -> impl Iterator<Item = (Vec3A, Vec3A)> {
        let (indices, corners) = (self.indices(), self.corners());
        let normal = normal_of(corners);
        let edges = (0..3).map(|i| (i, (i + 1) % 3));
        edges.filter(move |&(i, j)| with_surface!(self.mesh, surface => surface.is_rim([indices[i], indices[j]]))).map(
            move |(i, j)| (corners[i], (corners[j] - corners[i]).cross(normal).normalize_or_zero()),
        )
    }

    /// Whether it has a corner on the rim or on a crease, where another collider may carry on.
    #[inline]
    pub fn borders(&self) -> bool {
        with_surface!(self.mesh, surface => {
            surface.plain(self.index) != [true; 2] && self.indices().iter().any(|&vertex| surface.is_sharp(vertex))
        })
    }
}
