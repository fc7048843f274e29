//! The constructors that make a solid [`Shape`] of a triangle mesh, and their parameters. Both
//! first find the voxels that the mesh fills. One returns those, and the other cuts them into
//! convex hulls by V-HACD (volumetric hierarchical approximate convex decomposition), which is in
//! `vhacd.rs`.

mod clip;
mod cut;
mod grid;
mod layer;
mod vhacd;
mod voxel_hull;

use glam::{DVec3, Vec3};
use grid::Grid;

use super::{Mesh, Shape, hull_builder};
use crate::error::{Error, check_range};
use crate::limits::{MAX_LENGTH, MAX_VOXELS, MIN_LENGTH};
use crate::math::{MinMax, Pose};

/// The most voxels along a side of a mesh that is decomposed.
const MAX_RESOLUTION: u32 = 256;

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
    /// A part is cut again while its hull adds more than this share of the volume of the whole mesh's hull.
    /// By default 0.01.
    pub concavity: f32,
    /// The bias towards cuts that leave equal volumes, from 0 to 1.
    pub alpha: f32,
    /// The bias towards cuts along an axis of symmetry, from 0 to 1.
    pub beta: f32,
    /// The voxels along the longest side, up to 256. By default 64.
    pub resolution: u32,
    /// The first search for a cut tries one in this many planes of the grid. The best is then
    /// refined.
    pub plane_downsampling: u32,
    /// That search judges a plane by the hulls of its two sides. It builds them from one in this
    /// many layers of voxels, and from the layers beside the plane.
    pub convex_hull_downsampling: u32,
    /// Which voxels are solid.
    pub fill_mode: FillMode,
    /// Whether the first search for a cut uses only the outermost corners of each layer of voxels,
    /// which is faster.
    pub convex_hull_approximation: bool,
    /// The most parts to make.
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
    fn check(&self) -> Result<(), Error> {
        check_range("concavity", self.concavity, 0.0..=1.0)?;
        check_range("alpha", self.alpha, 0.0..=1.0)?;
        check_range("beta", self.beta, 0.0..=1.0)?;
        check_range("resolution", self.resolution, 2..=MAX_RESOLUTION)?;
        check_range("plane downsampling", self.plane_downsampling, 1..=256)?;
        check_range("convex hull downsampling", self.convex_hull_downsampling, 1..=256)?;
        check_range("max convex hulls", self.max_convex_hulls, 1..=1 << 16)
    }
}

impl Shape {
    /// Convex hulls that together approximate a mesh. At a high resolution it can take seconds.
    pub fn convex_decomposition(
        vertices: &[Vec3],
        triangles: &[[u32; 3]],
        parameters: &VhacdParameters,
    ) -> Result<Self, Error> {
        parameters.check()?;
        let mesh = Mesh::new(vertices, triangles)?;
        // Refuses a flat mesh, which has no solid to cut.
        hull_builder::build_solid(&mesh.vertices())?;
        let length = f64::from(mesh.bounds.extents().greatest());
        // The mesh reaches from the centre of the first voxel to that of the last.
        let size = length / f64::from(parameters.resolution - 1);
        let parts = vhacd::decompose(&Grid::new(&mesh, size, parameters.fill_mode), parameters);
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
        let count = (mesh.bounds.extents() / size + 2.0).element_product();
        check_range("count of cells in the voxel grid", count, 0.0..=MAX_VOXELS as f32)?;
        let grid = Grid::new(&mesh, size.into(), fill_mode);
        let voxels = Self::voxels(Vec3::splat(size), &grid.solid_cells().collect::<Vec<_>>())?;
        Self::compound([(Pose::at(grid.to_mesh(DVec3::ZERO)), voxels)])
    }
}

#[cfg(test)]
mod tests;
