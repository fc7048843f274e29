//! Solids from meshes, by way of parry's voxeliser and its V-HACD.

use std::collections::BTreeMap;

use glam::{IVec3, Vec3, Vec3A};
use parry3d::math::Vector;
use parry3d::transformation::vhacd::{VHACD, VHACDParameters};
use parry3d::transformation::voxelization::{self, VoxelSet};

use super::{Mesh, Shape, hull_builder};
use crate::error::{Error, check_range};
use crate::limits::{MAX_LENGTH, MAX_VOXELS, MIN_LENGTH};
use crate::math::{MinMax, Pose, parry};

/// Which voxels of a mesh are solid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub enum FillMode {
    /// Those that its triangles pass through.
    SurfaceOnly,
    /// Those, and all that they enclose.
    FloodFill {
        /// Whether a closed surface inside another bounds a hollow.
        detect_cavities: bool,
    },
}

/// How a mesh is cut into convex parts.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct VhacdParameters {
    /// A part is cut again while its hull adds more than this share of the volume. By default 0.01.
    pub concavity: f32,
    /// The bias towards cuts that leave equal volumes, from 0 to 1.
    pub alpha: f32,
    /// The bias towards cuts along an axis of symmetry, from 0 to 1.
    pub beta: f32,
    /// The voxels along the longest side, up to 256. By default 64.
    pub resolution: u32,
    /// One in this many planes is tried for a cut.
    pub plane_downsampling: u32,
    /// One in this many voxels counts for the hulls that judge a cut.
    pub convex_hull_downsampling: u32,
    /// Which voxels are solid.
    pub fill_mode: FillMode,
    /// Whether those hulls are estimated, which is faster.
    pub convex_hull_approximation: bool,
    /// About the most parts to make.
    pub max_convex_hulls: u32,
}

impl Default for VhacdParameters {
    fn default() -> Self {
        Self {
            concavity: 0.01,
            alpha: 0.05,
            beta: 0.05,
            resolution: 64,
            plane_downsampling: 4,
            convex_hull_downsampling: 4,
            fill_mode: FillMode::FloodFill { detect_cavities: false },
            convex_hull_approximation: true,
            max_convex_hulls: 1024,
        }
    }
}

impl VhacdParameters {
    fn for_parry(&self) -> Result<VHACDParameters, Error> {
        check_range("concavity", self.concavity, 0.0..=1.0)?;
        check_range("alpha", self.alpha, 0.0..=1.0)?;
        check_range("beta", self.beta, 0.0..=1.0)?;
        check_range("resolution", self.resolution, 2..=256)?;
        check_range("plane downsampling", self.plane_downsampling, 1..=256)?;
        check_range("convex hull downsampling", self.convex_hull_downsampling, 1..=256)?;
        check_range("max convex hulls", self.max_convex_hulls, 1..=1 << 16)?;
        Ok(VHACDParameters {
            concavity: self.concavity,
            alpha: self.alpha,
            beta: self.beta,
            resolution: self.resolution,
            plane_downsampling: self.plane_downsampling,
            convex_hull_downsampling: self.convex_hull_downsampling,
            fill_mode: self.fill_mode.for_parry(),
            convex_hull_approximation: self.convex_hull_approximation,
            max_convex_hulls: self.max_convex_hulls,
        })
    }
}

impl FillMode {
    fn for_parry(self) -> voxelization::FillMode {
        match self {
            Self::SurfaceOnly => voxelization::FillMode::SurfaceOnly,
            Self::FloodFill { detect_cavities } => {
                voxelization::FillMode::FloodFill { detect_cavities }
            }
        }
    }
}

impl Shape {
    /// Convex hulls that together come near a mesh. It can take seconds.
    pub fn convex_decomposition(
        vertices: &[Vec3],
        triangles: &[[u32; 3]],
        parameters: &VhacdParameters,
    ) -> Result<Self, Error> {
        let (parameters, mesh) = (parameters.for_parry()?, Mesh::new(vertices, triangles)?);
        // Refuses a flat mesh, which has no solid to cut.
        hull_builder::build_solid(&mesh.vertices())?;
        // parry's tolerances are absolute, so it is given the mesh at a length of one.
        let (origin, length) = (mesh.bounds.center(), mesh.bounds.extents().greatest());
        let (points, triangles) = for_parry(&mesh, |vertex| (vertex - origin) / length);
        let cuts = VHACD::decompose(&parameters, &points, &triangles, true);

        let hull = |cloud: Vec<Vec3A>| {
            let cloud: Vec<_> = cloud.into_iter().map(|point| point * length + origin).collect();
            hull_builder::build_solid(&cloud).ok()
        };
        let parts = cuts.voxel_parts().iter().filter_map(|part| {
            let surface = part.compute_primitive_intersections(&points, &triangles);
            let exact = surface.into_iter().map(parry::from_vector);
            // A part of a sheet is flat, and takes the thickness of its voxels.
            hull(exact.chain(corners(part, |on_surface| !on_surface)).collect())
                .or_else(|| hull(corners(part, |_| true).collect()))
        });
        let parts: Vec<_> = parts.collect();
        if parts.is_empty() { Err(Error::FlatHull) } else { Ok(Self(parts.into())) }
    }

    /// The cubes of side `size` that a mesh fills.
    pub fn voxelized(
        vertices: &[Vec3],
        triangles: &[[u32; 3]],
        size: f32,
        fill_mode: FillMode,
    ) -> Result<Self, Error> {
        check_range("voxel size", size, MIN_LENGTH..=MAX_LENGTH)?;
        let mesh = Mesh::new(vertices, triangles)?;
        let grid = (mesh.bounds.extents() / size + 2.0).element_product();
        check_range("count of cells in the voxel grid", grid, 0.0..=MAX_VOXELS as f32)?;
        let origin = mesh.bounds.min;
        let (points, triangles) = for_parry(&mesh, |vertex| (vertex - origin) / size);
        let set = VoxelSet::with_voxel_size(&points, &triangles, 1.0, fill_mode.for_parry(), false);
        let cells: Vec<_> =
            set.voxels().iter().map(|voxel| IVec3::from(voxel.coords.to_array())).collect();
        let first_corner = origin + (parry::from_vector(set.origin) - 0.5 * set.scale) * size;
        let voxels = Self::voxels(Vec3::splat(set.scale * size), &cells)?;
        Self::compound([(Pose::at(first_corner), voxels)])
    }
}

fn for_parry(mesh: &Mesh, map: impl Fn(Vec3A) -> Vec3A) -> (Vec<Vector>, Vec<[u32; 3]>) {
    let points = mesh.vertices().into_iter().map(|vertex| parry::vector(map(vertex)));
    (points.collect(), mesh.triangles().map(|(_, triangle)| triangle).collect())
}

/// The corners at the two ends of each column of the chosen voxels, which span the hull of them all.
fn corners(set: &VoxelSet, choose: impl Fn(bool) -> bool) -> impl Iterator<Item = Vec3A> {
    let mut columns = BTreeMap::new();
    for voxel in set.voxels().iter().filter(|voxel| choose(voxel.is_on_surface)) {
        let [x, y, z] = voxel.coords.to_array();
        for foot in [(x, z), (x + 1, z), (x, z + 1), (x + 1, z + 1)] {
            let [low, high] = columns.entry(foot).or_insert([y, y + 1]);
            (*low, *high) = (y.min(*low), (y + 1).max(*high));
        }
    }
    let (origin, size) = (parry::from_vector(set.origin), set.scale);
    columns.into_iter().flat_map(move |((x, z), ends)| {
        ends.map(|y| origin + (IVec3::new(x, y, z).as_vec3a() - 0.5) * size)
    })
}
