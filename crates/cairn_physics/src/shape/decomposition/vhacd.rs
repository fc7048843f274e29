//! Volumetric hierarchical approximate convex decomposition (Mamou, 2016).
//!
//! The voxels of a mesh are cut in two along a plane of the grid. The most concave part is then
//! cut again, until every part is nearly convex or there are `max_convex_hulls` parts. Each part
//! becomes the hull of its interior voxels and of the mesh's triangles, clipped to the part's box.

use std::collections::BTreeMap;

use glam::{DVec3, IVec3};

use super::cut::{Cut, CutSearch};
use super::grid::{Grid, Voxel};
use super::layer::{Layer, Region};
use super::voxel_hull::VoxelHull;
use super::{VhacdParameters, clip};
use crate::shape::{Part, hull_builder};

/// The solid voxels in a box of the grid.
struct VoxelPart {
    /// The smallest box that holds the voxels.
    region: Region,
    /// For each axis, the voxels in slices one voxel thick across that axis.
    layers: [Vec<Layer>; 3],
    /// The triangles of the grid whose bounds meet the box.
    triangles: Vec<usize>,
    /// The volume of the voxels' convex hull, in voxels.
    hull_volume: f64,
    /// The number of empty voxels in that hull, which measures the part's concavity.
    excess: usize,
}

/// The convex parts of the solid in a grid. A part that is too small to be a shape is left out.
pub(super) fn decompose(grid: &Grid, parameters: &VhacdParameters) -> Vec<Part> {
    let everything = Region { min: IVec3::ZERO, max: grid.counts };
    let root = VoxelPart::new(grid, everything, 0..grid.triangles.len());
    let whole = root.hull_volume;
    // Parts are sorted by `excess`, so the most concave is last. A serial number breaks ties.
    let (mut parts, mut serials) = (BTreeMap::from([((root.excess, 0), root)]), 1_u32..);
    while parts.len() < parameters.max_convex_hulls as usize
        && let Some(worst) = parts.last_entry()
        && let excess = worst.get().excess as f64
        && excess > f64::from(parameters.concavity) * whole
        && let Some(cut) =
            (CutSearch { parameters, layers: &worst.get().layers, excess, whole }).best()
    {
        for (half, serial) in worst.remove().split(grid, cut).into_iter().zip(&mut serials) {
            parts.insert((half.excess, serial), half);
        }
    }
    parts.values().filter_map(|part| part.to_convex(grid)).collect()
}

impl VoxelPart {
    /// The solid voxels in `bounds`. `candidates` must include every triangle that meets `bounds`.
    fn new(grid: &Grid, bounds: Region, candidates: impl Iterator<Item = usize>) -> Self {
        let layers = [0, 1, 2].map(|axis| bounds.layers(grid, axis, |it| it != Voxel::Empty));
        let region = Region {
            min: layers.each_ref().map(|it| it.first().map_or(0, |first| first.level)).into(),
            max: layers.each_ref().map(|it| it.last().map_or(0, |last| last.level + 1)).into(),
        };
        let (min, max) = (region.min.as_dvec3(), region.max.as_dvec3());
        let meets = |&triangle: &usize| {
            let [a, b, c] = grid.triangles[triangle];
            a.min(b).min(c).cmple(max).all() && a.max(b).max(c).cmpge(min).all()
        };
        let mut hull = VoxelHull::default();
        hull.grow(layers[0].iter().flat_map(Layer::corners));
        Self {
            region,
            layers,
            triangles: candidates.filter(meets).collect(),
            hull_volume: hull.volume(),
            excess: hull.count_empty(grid, region),
        }
    }

    fn split(self, grid: &Grid, Cut { axis, level }: Cut) -> [Self; 2] {
        let halves = self.region.split(axis, level);
        halves.map(|half| Self::new(grid, half, self.triangles.iter().copied()))
    }

    /// The hull of the triangles, clipped to the box, and of the interior voxels.
    fn to_convex(&self, grid: &Grid) -> Option<Part> {
        let corners = |layers: &[Layer]| -> Vec<DVec3> {
            layers.iter().flat_map(Layer::corners).map(|corner| corner.as_dvec3()).collect()
        };
        let hull = |cloud: Vec<DVec3>| {
            let cloud: Vec<_> = cloud.into_iter().map(|point| grid.to_mesh(point)).collect();
            hull_builder::build_solid(&cloud).ok()
        };
        let mut cloud = corners(&self.region.layers(grid, 0, |it| it == Voxel::Interior));
        for &triangle in &self.triangles {
            let slab = |axis| [self.region.min, self.region.max].map(|it| f64::from(it[axis]));
            let whole = clip::Polygon::from_slice(&grid.triangles[triangle]);
            cloud.extend((0..3).fold(whole, |it, axis| clip::to_slab(&it, axis, slab(axis))));
        }
        // A part of a sheet is flat, and takes the thickness of its voxels.
        hull(cloud).or_else(|| hull(corners(&self.layers[0])))
    }
}
