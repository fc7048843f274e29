//! One triangle among its neighbours.
//!
//! A triangle by itself has edges and corners that the surface does not have. So a contact normal
//! counts only if no neighbour rises above the plane that it stands for.

use fixedbitset::FixedBitSet;
use glam::{Mat3A, Vec2, Vec3A};

use super::topology::Topology;
use super::{Mesh, corners};
use crate::math::Placement;
use crate::shape::{Convex, Triangle};

/// A neighbour within this slope of a plane lies in it.
const LEVEL: f32 = 2e-4;

/// No triangle is called plain around a vertex with more than this many, which keeps the cost linear.
const MAX_PLAIN_FAN: usize = 32;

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
    fn indices(&self) -> [u32; 3] {
        self.mesh.topology.triangles[self.index]
    }

    /// Its index among the triangles that were given.
    pub fn name(&self) -> u32 {
        self.mesh.topology.names[self.index]
    }

    #[inline]
    pub fn corners(&self) -> [Vec3A; 3] {
        corners(&self.mesh.vertices, &self.indices())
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

    /// A point just behind the triangle, or else the centre of mass of an open mesh.
    pub fn behind(&self) -> Vec3A {
        let center = self.corners().into_iter().sum::<Vec3A>() / 3.0;
        let inside = |outward| center - outward * (0.25 * self.mesh.width);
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
            plain: self.mesh.plain[self.index][usize::from(!front)],
        }
    }

    /// Whether the surface can be touched here along a unit `normal`.
    #[inline]
    pub fn admits(&self, normal: Vec3A) -> bool {
        let (Mesh { vertices, topology, .. }, indices) = (self.mesh, self.indices());
        let corners = self.corners();
        let top =
            Vec3A::from(corners.map(|corner| (corner - corners[0]).dot(normal))).max_position();
        let slope = |vertex: u32| {
            let span = vertices[vertex as usize] - corners[top];
            let rise = span.dot(normal);
            if rise * rise > LEVEL * LEVEL * span.length_squared() { rise } else { 0.0 }
        };
        let stays_under = |triangle: &[u32; 3]| triangle.iter().all(|&vertex| slope(vertex) <= 0.0);
        let others = [indices[(top + 1) % 3], indices[(top + 2) % 3]];
        match others.map(|vertex| slope(vertex) == 0.0) {
            [true, true] => true,
            [true, false] => topology.wings([indices[top], others[0]]).all(stays_under),
            [false, true] => topology.wings([indices[top], others[1]]).all(stays_under),
            [false, false] => topology.fan(indices[top]).all(stays_under),
        }
    }

    /// The edges that no other triangle has, each as a point on it and its outward direction.
    pub fn rims(&self) -> impl Iterator<Item = (Vec3A, Vec3A)> {
        let (indices, corners) = (self.indices(), self.corners());
        let normal = normal_of(corners);
        let edges = (0..3).map(|i| (i, (i + 1) % 3));
        edges.filter(move |&(i, j)| self.mesh.topology.is_rim([indices[i], indices[j]])).map(
            move |(i, j)| (corners[i], (corners[j] - corners[i]).cross(normal).normalize_or_zero()),
        )
    }

    /// Whether it has a corner on the rim or on a crease, where another collider may carry on.
    #[inline]
    pub fn borders(&self) -> bool {
        self.mesh.plain[self.index] != [true; 2]
            && self.indices().iter().any(|&vertex| self.mesh.sharp.contains(vertex as usize))
    }
}

#[inline]
fn normal_of([a, b, c]: [Vec3A; 3]) -> Vec3A {
    (b - a).cross(c - a).normalize_or(Vec3A::Y)
}

/// Triangles whose normals differ by more than this cosine meet in a crease.
const CREASE: f32 = 0.8;

/// The vertices on a rim or a crease, and for each side of each triangle whether it is plain: clear of
/// the rim, with no neighbour that falls away from its plane.
pub(super) fn survey(vertices: &[Vec3A], topology: &Topology) -> (FixedBitSet, Vec<[bool; 2]>) {
    let (mut rim, mut sharp) =
        (FixedBitSet::with_capacity(vertices.len()), FixedBitSet::with_capacity(vertices.len()));
    for vertex in 0..vertices.len() as u32 {
        let fan = || topology.fan(vertex);
        let crowded = fan().len() > MAX_PLAIN_FAN;
        let open = crowded
            || fan().flatten().any(|&other| other != vertex && topology.is_rim([vertex, other]));
        let mut normals = fan().map(|triangle| normal_of(corners(vertices, triangle)));
        let first = normals.next().unwrap_or_default();
        rim.set(vertex as usize, open);
        sharp.set(vertex as usize, open || normals.any(|normal| normal.dot(first).abs() < CREASE));
    }

    let plain = topology.triangles.iter().map(|triangle| {
        if triangle.iter().any(|&vertex| rim.contains(vertex as usize)) {
            return [false; 2];
        }
        let (normal, mut plain) = (normal_of(corners(vertices, triangle)), [true; 2]);
        for &vertex in triangle {
            for &other in topology.fan(vertex).flatten() {
                let span = vertices[other as usize] - vertices[vertex as usize];
                let rise = span.dot(normal);
                if rise * rise > LEVEL * LEVEL * span.length_squared() {
                    plain[usize::from(rise > 0.0)] = false;
                }
            }
        }
        plain
    });
    (sharp, plain.collect())
}
