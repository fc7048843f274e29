//! Triangle meshes and heightfields, which collide as surfaces with two sides. This file builds
//! them, with their mass, and has their queries: tree searches, rays, support points and
//! containment.
//!
//! A mesh is *closed* if it encloses a volume, and otherwise *open*. *Cleaning* welds a user's
//! vertices, and drops triangles that repeat or have no area. A mesh never changes once it is
//! built.

mod facet;
mod heightfield;
mod indexed;
mod split_solid;
mod surface;
mod tile;
mod topology;

use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};

pub(crate) use facet::{Facet, LocalTriangle};
use glam::{BVec4A, DMat3, DVec3, Mat3A, Vec3, Vec3A, Vec4};
pub(crate) use heightfield::Heightfield;
use indexed::IndexedMesh;
use smallvec::SmallVec;
pub(super) use split_solid::split_solid_masses;
use surface::Surface;
pub(super) use topology::Topology;

use super::MassProperties;
use crate::bvh::Pack;
use crate::error::{Error, check_range, check_vector};
use crate::limits::{MAX_LENGTH, MIN_LENGTH};
use crate::math::{Aabb, Aabb4, MinMax, RayQuery, SupportQuery, TreeQuery, least_lane, set_bits};
use crate::simd::prefetch;

/// The thickness that gives an open mesh its mass, as a fraction of the mesh's length.
const SHEET_THICKNESS: f32 = 0.01;

/// In a closed mesh, the sum of the triangles' area vectors is under this fraction of the area.
const MAX_CLOSED_FLUX: f64 = 1e-4;

/// In a closed mesh, ∮ x nᵀ dA differs from V·I by at most this fraction of the volume V. Here x is
/// a point of the surface, n is its normal, and I is the identity.
const MAX_CLOSED_MOMENT_ERROR: f64 = 1e-3;

/// A triangle mesh or a heightfield, with its adjacency and its tree.
#[derive(Debug)]
pub(crate) struct Mesh {
    storage: Storage,
    /// If the mesh encloses a volume: 1 where its triangles face out, and −1 where they face in.
    winding: Option<f32>,
    /// The bounds in the mesh's own frame.
    pub bounds: Aabb,
    /// The length of which tolerances are fractions: about the thickness of a closed mesh, and a
    /// quarter of the length of an open one.
    pub width: f32,
    /// The mass properties at a density of one.
    pub mass: MassProperties,
    /// The triangles that would close an open mesh, which are found when they are first needed.
    lid: OnceLock<Vec<[Vec3A; 3]>>,
}

/// How a mesh holds its triangles.
#[derive(Debug, PartialEq)]
enum Storage {
    Indexed(IndexedMesh),
    Heightfield(Heightfield),
}

/// Evaluates an expression with a mesh's [`Surface`], whatever its type.
macro_rules! with_surface {
    ($mesh:expr, $surface:ident => $body:expr) => {
        match &$mesh.storage {
            $crate::shape::mesh::Storage::Indexed($surface) => $body,
            $crate::shape::mesh::Storage::Heightfield($surface) => $body,
        }
    };
}
use with_surface;

impl PartialEq for Mesh {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.storage == other.storage
    }
}

impl Mesh {
    /// A mesh from a user's triangles, which are welded and cleaned first.
    pub(super) fn new(vertices: &[Vec3], triangles: &[[u32; 3]]) -> Result<Self, Error> {
        let (vertices, topology) = Topology::clean(vertices, triangles)?;
        Self::indexed(vertices, Arc::new(topology))
    }

    /// A mesh exactly as it was stored. Cleaning it again would drop the triangles that a scale has
    /// made thin.
    #[cfg(feature = "serialize")]
    pub(super) fn restored(vertices: &[Vec3], triangles: &[[u32; 3]]) -> Result<Self, Error> {
        let topology = Topology::verbatim(vertices.len(), triangles)?;
        Self::indexed(vertices.iter().map(|&vertex| vertex.into()).collect(), Arc::new(topology))
    }

    pub(super) fn of_heightfield(field: Heightfield) -> Result<Self, Error> {
        let (bounds, sheet) = (field.bounds(), field.sheet_mass_properties());
        [bounds.min, bounds.max]
            .into_iter()
            .try_for_each(|it| check_vector("mesh vertex", it, MAX_LENGTH))?;
        Self::open(Storage::Heightfield(field), bounds, sheet)
    }

    /// A copy of the mesh under a linear map.
    pub(super) fn stretched(&self, map: Mat3A) -> Result<Self, Error> {
        match &self.storage {
            Storage::Indexed(IndexedMesh { vertices, topology, .. }) => Self::indexed(
                vertices.iter().map(|&vertex| map * vertex).collect(),
                topology.clone(),
            ),
            Storage::Heightfield(field) => Self::of_heightfield(field.stretched(map)?),
        }
    }

    /// A mesh from triangles that are already clean. Finds out whether it is closed.
    fn indexed(vertices: Vec<Vec3A>, topology: Arc<Topology>) -> Result<Self, Error> {
        vertices.iter().try_for_each(|&vertex| check_vector("mesh vertex", vertex, MAX_LENGTH))?;
        let bounds = Aabb::from_points(vertices.iter().copied());
        let Some((volume, area)) = volume_and_area_if_closed(&vertices, &topology.triangles) else {
            let sheet = MassProperties::of_sheet(&vertices, &topology.triangles);
            return Self::open(
                Storage::Indexed(IndexedMesh::new(vertices, topology)),
                bounds,
                sheet,
            );
        };
        let mass = MassProperties::of_mesh(&vertices, &topology.triangles).scaled(volume.signum());
        // This width is exact for a ball or a cube, and within a factor of three for a plate.
        let width = (6.0 * volume.abs() / area).min(bounds.extents().least());
        let storage = Storage::Indexed(IndexedMesh::new(vertices, topology));
        Ok(Self {
            storage,
            winding: Some(volume.signum()),
            bounds,
            width,
            mass,
            lid: OnceLock::new(),
        })
    }

    /// A mesh that encloses no volume. `sheet` has a mass of one for each unit of area.
    fn open(storage: Storage, bounds: Aabb, sheet: MassProperties) -> Result<Self, Error> {
        let length = bounds.extents().greatest();
        check_range("mesh length", length, MIN_LENGTH..=2.0 * MAX_LENGTH)?;
        if !sheet.mass.is_normal() {
            return Err(Error::EmptyMesh);
        }
        Ok(Self {
            storage,
            winding: None,
            bounds,
            width: 0.25 * length,
            mass: sheet.scaled(SHEET_THICKNESS * length),
            lid: OnceLock::new(),
        })
    }

    /// The area of an open mesh, recovered from its mass.
    fn sheet_area(&self) -> f32 {
        self.mass.mass / (SHEET_THICKNESS * self.bounds.extents().greatest())
    }

    pub fn as_heightfield(&self) -> Option<&Heightfield> {
        if let Storage::Heightfield(field) = &self.storage { Some(field) } else { None }
    }

    pub fn vertices(&self) -> Vec<Vec3A> {
        with_surface!(self, surface => {
            (0..surface.vertex_count() as u32).map(|i| surface.vertex(i)).collect()
        })
    }

    /// The triangles that cleaning kept, each as its index in the user's list and the indices of
    /// its vertices.
    pub fn triangles(&self) -> impl Iterator<Item = (u32, [u32; 3])> {
        self.sample(usize::MAX).map(|facet| (facet.source_index(), facet.indices()))
    }

    /// The length of the user's list of triangles, without any at its end that cleaning dropped.
    pub fn source_count(&self) -> usize {
        with_surface!(self, surface => surface.source_index(surface.triangle_count() - 1)) as usize
            + 1
    }

    /// Whether the mesh encloses a volume.
    pub fn is_closed(&self) -> bool {
        self.winding.is_some()
    }

    /// Whether the mesh is closed and has `point` inside, so that a ray from there hits a back
    /// face.
    pub fn encloses(&self, point: Vec3A) -> bool {
        // This unit direction runs along no line of a grid.
        const DIRECTION: Vec3A = Vec3A::new(2.0 / 7.0, 6.0 / 7.0, 3.0 / 7.0);
        let outward =
            self.cast_ray(point, DIRECTION, f32::MAX).and_then(|(facet, _)| facet.outward_normal());
        outward.is_some_and(|outward| outward.dot(DIRECTION) > 0.0)
    }

    /// At most `count` triangles, evenly spaced by index.
    pub fn sample(&self, count: usize) -> impl Iterator<Item = Facet<'_>> {
        let all = with_surface!(self, surface => surface.triangle_count()) as u64;
        let count = all.min(count as u64);
        (0..count).map(move |i| Facet { mesh: self, index: (i * all / count) as usize })
    }

    /// The ends of every edge, with each edge listed once.
    pub(super) fn edges(&self) -> impl Iterator<Item = [Vec3A; 2]> {
        self.triangles().flat_map(move |(_, triangle @ [a, b, c])| {
            [[a, b], [b, c], [c, a]].into_iter().filter_map(move |edge| {
                with_surface!(self, surface => {
                    let is_first = surface.edge_triangles(edge).next() == Some(triangle);
                    is_first.then(|| edge.map(|end| surface.vertex(end)))
                })
            })
        })
    }

    /// The triangles that would close an open mesh, for buoyancy. They join each boundary edge to
    /// the mean of the boundary's vertices.
    pub(super) fn lid(&self) -> &[[Vec3A; 3]] {
        self.lid.get_or_init(|| {
            let edges = self.triangles().flat_map(|(_, [a, b, c])| [[b, a], [c, b], [a, c]]);
            let rim: Vec<_> = with_surface!(self, surface => {
                let rim = edges.filter(|&edge| surface.is_boundary_edge(edge));
                rim.map(|edge| edge.map(|end| surface.vertex(end))).collect()
            });
            let mean = rim.iter().map(|edge| edge[0]).sum::<Vec3A>() / rim.len() as f32;
            rim.into_iter().map(|[a, b]| [a, b, mean]).collect()
        })
    }

    /// Visits the triangles that cost at most `limit`. Each visit may lower the limit. The tree
    /// query gives the cost, such as a distance along a ray.
    #[inline]
    pub fn search<'a>(
        &'a self,
        tree_query: &impl TreeQuery,
        limit: &mut f32,
        mut visit: impl FnMut(Facet<'a>, &mut f32),
    ) {
        let mut open = |pack: Pack, limit: &mut f32| {
            let mut costs = self.pack_costs(pack, tree_query, *limit);
            while costs.least() <= limit.min(f32::MAX) {
                let lane = least_lane(costs);
                let is_taken = Vec4::new(0.0, 1.0, 2.0, 3.0).cmpeq(Vec4::splat(lane as f32));
                costs = Vec4::select(is_taken, Vec4::INFINITY, costs);
                visit(Facet { mesh: self, index: pack[lane] as usize }, limit);
            }
        };
        match &self.storage {
            Storage::Indexed(IndexedMesh { tree, packs, .. }) => {
                tree.search(tree_query, limit, |leaf, limit| open(packs[leaf], limit))
            }
            Storage::Heightfield(field) => field.search(tree_query, limit, &mut open),
        }
    }

    /// Visits the triangles that cost at most `limit`, in any order. That is faster than a
    /// [`search`](Self::search).
    #[inline]
    pub fn visit_within<'a>(
        &'a self,
        tree_query: &impl TreeQuery,
        mut limit: f32,
        mut visit: impl FnMut(Facet<'a>),
    ) {
        let mut found = SmallVec::<[Pack; 32]>::new();
        match &self.storage {
            Storage::Indexed(IndexedMesh { tree, packs, topology, vertices, .. }) => {
                let is_within = |boxes: &Aabb4| tree_query.costs(boxes).cmple(Vec4::splat(limit));
                _ = tree.visit_where(is_within, |leaf| {
                    found.push(packs[leaf]);
                    ControlFlow::Continue(())
                });
                let corners = found.iter().flat_map(|pack| topology.triangles[pack[0] as usize]);
                corners.for_each(|vertex| prefetch(&vertices[vertex as usize]));
            }
            Storage::Heightfield(field) => {
                field.search(tree_query, &mut limit, &mut |pack, _| found.push(pack))
            }
        }
        for pack in &found {
            let is_within = self.pack_costs(*pack, tree_query, limit).cmple(Vec4::splat(limit));
            for lane in set_bits(is_within.bitmask()) {
                visit(Facet { mesh: self, index: pack[lane % 4] as usize });
            }
        }
    }

    /// The costs of a pack's triangles, with infinity for its padding.
    #[inline(always)]
    fn pack_costs(&self, pack: Pack, tree_query: &impl TreeQuery, limit: f32) -> Vec4 {
        let (triangles, [a, b, c, d]) = (with_surface!(self, it => it.pack_corners(pack)), pack);
        let is_padding = BVec4A::new(false, b == a, c == a, d == a);
        Vec4::select(is_padding, Vec4::INFINITY, tree_query.triangle_costs(&triangles, limit))
    }

    /// The vertex that lies farthest along `direction`.
    pub fn support(&self, direction: Vec3A) -> Vec3A {
        let (mut farthest, mut cost) = (Vec3A::ZERO, f32::MAX);
        self.search(&SupportQuery(direction), &mut cost, |facet, cost| {
            for corner in facet.corners() {
                if -corner.dot(direction) < *cost {
                    (farthest, *cost) = (corner, -corner.dot(direction));
                }
            }
        });
        farthest
    }

    /// The first triangle within `limit` along a unit `direction`, and the distance to it.
    pub fn cast_ray(
        &self,
        origin: Vec3A,
        direction: Vec3A,
        mut limit: f32,
    ) -> Option<(Facet<'_>, f32)> {
        let mut first = None;
        self.search(&RayQuery::new(origin, direction), &mut limit, |facet, limit| {
            // The test is watertight: two triangles compute the same signed volume for their
            // common edge, but for the sign, so no ray passes between them.
            let ([a, b, c], relative) =
                (facet.corners(), |it: Vec3A| it.as_dvec3() - origin.as_dvec3());
            let (a, b, c) = (relative(a), relative(b), relative(c));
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

/// The signed volume and the area, if the mesh is closed.
///
/// By the divergence theorem a closed surface has ∮ n dA = 0 and ∮ x nᵀ dA = V·I. Unlike a check
/// that each edge has two triangles, that allows T-junctions and parts that overlap.
fn volume_and_area_if_closed(vertices: &[Vec3A], triangles: &[[u32; 3]]) -> Option<(f32, f32)> {
    let origin = vertices[0].as_dvec3();
    let (mut area, mut flux, mut moment) = (0.0, DVec3::ZERO, DMat3::ZERO);
    for triangle in triangles {
        let [a, b, c] = triangle.map(|vertex| vertices[vertex as usize].as_dvec3() - origin);
        let (normal, center) = (0.5 * (b - a).cross(c - a), (a + b + c) / 3.0);
        (area, flux) = (area + normal.length(), flux + normal);
        moment += DMat3::from_cols(center * normal.x, center * normal.y, center * normal.z);
    }
    let volume = (moment.x_axis.x + moment.y_axis.y + moment.z_axis.z) / 3.0;
    let closed = flux.length() < MAX_CLOSED_FLUX * area
        && volume.abs() > f64::from(MIN_LENGTH) * area
        && moment.abs_diff_eq(DMat3::IDENTITY * volume, MAX_CLOSED_MOMENT_ERROR * volume.abs());
    closed.then_some((volume as f32, area as f32))
}
