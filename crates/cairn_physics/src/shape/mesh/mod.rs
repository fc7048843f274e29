//! Surfaces of triangles. They have two sides and no inside.

mod facet;
mod topology;
mod tree;

use std::sync::Arc;

pub(crate) use facet::{Facet, Flat};
use glam::{DMat3, DVec3, Mat3A, Vec3, Vec3A};
pub(super) use topology::Topology;
use tree::Tree;

use super::MassProperties;
use crate::error::{Error, check_range, check_vector};
use crate::limits::{MAX_LENGTH, MAX_TRIANGLES, MIN_LENGTH};
use crate::math::{Aabb, Beam, Seeker};

/// An open mesh weighs as a sheet of this share of its length.
const SHEET: f32 = 0.01;

#[derive(Debug)]
pub(crate) struct Mesh {
    vertices: Vec<Vec3A>,
    /// Shared by all scales of the mesh.
    topology: Arc<Topology>,
    tree: Tree,
    /// For the front and the back of each triangle, whether nothing can touch it but face on.
    plain: Vec<[bool; 2]>,
    /// The vertices on the rim or on a crease.
    sharp: fixedbitset::FixedBitSet,
    /// If the mesh encloses a volume: 1 where its triangles face out, and −1 where they face in.
    winding: Option<f32>,
    pub bounds: Aabb,
    pub width: f32,
    /// At a density of one.
    pub mass: MassProperties,
}

impl PartialEq for Mesh {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
            || (self.vertices == other.vertices && self.topology == other.topology)
    }
}

impl Mesh {
    pub(super) fn new(vertices: &[Vec3], triangles: &[[u32; 3]]) -> Result<Self, Error> {
        let (vertices, topology) = Topology::clean(vertices, triangles)?;
        Self::measured(vertices, Arc::new(topology))
    }

    /// A mesh as it was stored. To clean it again would lose the triangles that a scale has made thin.
    #[cfg(feature = "serialize")]
    pub(super) fn restored(vertices: &[Vec3], triangles: &[[u32; 3]]) -> Result<Self, Error> {
        let topology = Topology::verbatim(vertices.len(), triangles)?;
        Self::measured(vertices.iter().map(|&vertex| vertex.into()).collect(), Arc::new(topology))
    }

    /// Two triangles for each cell of a grid. `heights[i][j]` lies at step i along X and j along Z.
    pub(super) fn heightfield(heights: &[Vec<f32>], scale: Vec3) -> Result<Self, Error> {
        let (rows, columns) = (heights.len(), heights.first().map_or(0, Vec::len));
        check_range("heightfield row count", rows, 2..=MAX_TRIANGLES)?;
        check_range("heightfield row length", columns, 2..=MAX_TRIANGLES)?;
        let count = (2 * (rows - 1)).saturating_mul(columns - 1);
        check_range("triangle count", count, 0..=MAX_TRIANGLES)?;
        if let Some(row) = heights.iter().find(|row| row.len() != columns) {
            let expected = format_args!("{columns}, like that of the first row");
            return Err(Error::invalid("heightfield row length", row.len(), expected));
        }
        let along = |step: usize, count: usize| step as f32 / (count - 1) as f32 - 0.5;
        let points = (0..rows).flat_map(|i| {
            (0..columns)
                .map(move |j| Vec3::new(along(i, rows), heights[i][j], along(j, columns)) * scale)
        });
        let cells = (0..rows - 1).flat_map(|i| (0..columns - 1).map(move |j| i * columns + j));
        let triangles = cells.flat_map(|first| {
            let [a, b, c, d] = [0, 1, columns, columns + 1].map(|step| (first + step) as u32);
            [[a, b, c], [b, d, c]]
        });
        Self::new(&points.collect::<Vec<_>>(), &triangles.collect::<Vec<_>>())
    }

    pub(super) fn stretched(&self, map: Mat3A) -> Result<Self, Error> {
        let vertices = self.vertices.iter().map(|&vertex| map * vertex).collect();
        Self::measured(vertices, self.topology.clone())
    }

    fn measured(vertices: Vec<Vec3A>, topology: Arc<Topology>) -> Result<Self, Error> {
        vertices.iter().try_for_each(|&vertex| check_vector("mesh vertex", vertex, MAX_LENGTH))?;
        let bounds = Aabb::of(vertices.iter().copied());
        let length = bounds.extents().max_element();
        check_range("mesh length", length, MIN_LENGTH..=2.0 * MAX_LENGTH)?;
        let (winding, width, mass) = match enclosure(&vertices, &topology.triangles) {
            Some((volume, area)) => {
                let solid = MassProperties::of_mesh(&vertices, &topology.triangles);
                // Exact for a ball or a cube, and within three times for a plate.
                let width = (6.0 * volume.abs() / area).min(bounds.extents().min_element());
                (Some(volume.signum()), width, solid.scaled(volume.signum()))
            }
            None => {
                let sheet = MassProperties::of_sheet(&vertices, &topology.triangles);
                if !sheet.mass.is_normal() {
                    return Err(Error::EmptyMesh);
                }
                (None, 0.25 * length, sheet.scaled(SHEET * length))
            }
        };
        let boxes = |triangle| Aabb::of(corners(&vertices, &topology.triangles[triangle]));
        let tree = Tree::new(topology.triangles.len(), boxes);
        let (sharp, plain) = facet::survey(&vertices, &topology);
        Ok(Self { vertices, topology, tree, plain, sharp, winding, bounds, width, mass })
    }

    pub fn vertices(&self) -> &[Vec3A] {
        &self.vertices
    }

    /// The triangles that were kept, each with its index among those that were given.
    pub fn triangles(&self) -> impl Iterator<Item = (u32, [u32; 3])> {
        self.topology.names.iter().copied().zip(self.topology.triangles.iter().copied())
    }

    pub fn is_closed(&self) -> bool {
        self.winding.is_some()
    }

    /// At most `count` triangles, from all over the mesh.
    pub fn sample(&self, count: usize) -> impl Iterator<Item = Facet<'_>> {
        let all = self.topology.triangles.len();
        let count = count.min(all);
        (0..count).map(move |i| Facet { mesh: self, index: i * all / count })
    }

    /// Each edge once.
    pub(super) fn edges(&self) -> impl Iterator<Item = [Vec3A; 2]> {
        self.topology
            .triangles
            .iter()
            .flat_map(move |triangle @ &[a, b, c]| {
                let owned =
                    move |&edge: &[u32; 2]| self.topology.wings(edge).next() == Some(triangle);
                [[a, b], [b, c], [c, a]].into_iter().filter(owned)
            })
            .map(|edge| edge.map(|vertex| self.vertices[vertex as usize]))
    }

    /// Visits the triangles whose boxes cost at most `limit`. Each visit may lower it.
    #[inline]
    pub fn search<'a>(
        &'a self,
        seeker: &impl Seeker,
        limit: &mut f32,
        mut visit: impl FnMut(Facet<'a>, &mut f32),
    ) {
        self.tree.search(seeker, limit, |index, limit| visit(Facet { mesh: self, index }, limit));
    }

    /// The first triangle within `limit` along a unit `direction`, and the distance to it.
    pub fn cast_ray(
        &self,
        origin: Vec3A,
        direction: Vec3A,
        mut limit: f32,
    ) -> Option<(Facet<'_>, f32)> {
        let mut first = None;
        self.search(&Beam::new(Aabb::at(origin), direction), &mut limit, |facet, limit| {
            // Two triangles compute their common edge's volume alike but for the sign, so no ray
            // passes between them.
            let [a, b, c] = facet.corners().map(|corner| corner.as_dvec3() - origin.as_dvec3());
            let d = direction.as_dvec3();
            let volumes = DVec3::new(b.cross(c).dot(d), c.cross(a).dot(d), a.cross(b).dot(d));
            if volumes.min_element() >= 0.0 || volumes.max_element() <= 0.0 {
                let normal = (b - a).cross(c - a);
                let distance = (a.dot(normal) / d.dot(normal)) as f32;
                if (0.0..=*limit).contains(&distance) {
                    (first, *limit) = (Some((facet, distance)), distance);
                }
            }
        });
        first
    }
}

#[inline]
fn corners(vertices: &[Vec3A], triangle: &[u32; 3]) -> [Vec3A; 3] {
    triangle.map(|vertex| vertices[vertex as usize])
}

/// The signed volume and the area, if the mesh is closed.
///
/// By the divergence theorem a closed surface has ∮ n dA = 0 and ∮ x nᵀ dA = V·I. Unlike a count of
/// edges, that forgives T-junctions and parts that overlap.
fn enclosure(vertices: &[Vec3A], triangles: &[[u32; 3]]) -> Option<(f32, f32)> {
    let origin = vertices[0].as_dvec3();
    let (mut area, mut flux, mut moment) = (0.0, DVec3::ZERO, DMat3::ZERO);
    for triangle in triangles {
        let [a, b, c] = corners(vertices, triangle).map(|corner| corner.as_dvec3() - origin);
        let (normal, center) = (0.5 * (b - a).cross(c - a), (a + b + c) / 3.0);
        (area, flux) = (area + normal.length(), flux + normal);
        moment += DMat3::from_cols(center * normal.x, center * normal.y, center * normal.z);
    }
    let volume = (moment.x_axis.x + moment.y_axis.y + moment.z_axis.z) / 3.0;
    let closed = flux.length() < 1e-4 * area
        && volume.abs() > f64::from(MIN_LENGTH) * area
        && moment.abs_diff_eq(DMat3::IDENTITY * volume, 1e-3 * volume.abs());
    closed.then_some((volume as f32, area as f32))
}
