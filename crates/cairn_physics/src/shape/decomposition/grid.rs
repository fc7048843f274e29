//! Voxelises a mesh, for convex decomposition and for voxel shapes. It marks the voxels that
//! triangles touch, and then finds those inside by a flood fill.

use std::collections::VecDeque;
use std::ops::Range;

use glam::{DVec3, IVec3, Vec3A};

use super::{FillMode, clip};
use crate::shape::Mesh;

/// A triangle this near a voxel, in voxels, touches it. Without the margin, rounding would decide
/// which voxels a slope touches where it runs through their corners.
const MARGIN: f64 = 1e-3;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Voxel {
    Empty,
    /// A triangle touches it.
    Surface,
    /// It lies wholly inside the solid.
    Interior,
}

/// A mesh in a grid of cubes. In the grid's coordinates, voxel (i, j, k) reaches from that point to
/// (i + 1, j + 1, k + 1).
pub(super) struct Grid {
    /// The lowest corner of the mesh's bounds, which is the centre of the first voxel.
    origin: DVec3,
    /// The side of a voxel, in metres.
    size: f64,
    /// The number of voxels along each axis.
    pub counts: IVec3,
    /// The mesh's triangles, in the grid's coordinates.
    pub triangles: Vec<[DVec3; 3]>,
    voxels: Vec<Voxel>,
}

impl Grid {
    /// Voxelises `mesh` with cubes of side `size`. Each axis gets under `extent / size + 2` voxels,
    /// and the caller must check that this is not too many.
    pub fn new(mesh: &Mesh, size: f64, fill_mode: FillMode) -> Self {
        let (origin, vertices) = (mesh.bounds.min.as_dvec3(), mesh.vertices());
        let place = |point: Vec3A| (point.as_dvec3() - origin) / size + 0.5;
        let triangles: Vec<_> =
            mesh.triangles().map(|(_, it)| it.map(|i| place(vertices[i as usize]))).collect();
        let counts = (place(mesh.bounds.max) + MARGIN).as_ivec3() + 1;
        let voxels = vec![Voxel::Empty; counts.element_product() as usize];
        let mut grid = Self { origin, size, counts, triangles: Vec::new(), voxels };
        triangles.iter().for_each(|triangle| grid.mark_surface(triangle));
        if let FillMode::FloodFill { detect_cavities } = fill_mode {
            grid.fill(detect_cavities);
        }
        Self { triangles, ..grid }
    }

    /// From the grid's coordinates to the mesh's.
    pub fn to_mesh(&self, point: DVec3) -> Vec3A {
        (self.origin + (point - 0.5) * self.size).as_vec3a()
    }

    pub fn get(&self, cell: IVec3) -> Voxel {
        self.voxels[self.index(cell)]
    }

    pub fn solid_cells(&self) -> impl Iterator<Item = IVec3> {
        self.cells().filter(|&cell| self.get(cell) != Voxel::Empty)
    }

    fn cells(&self) -> impl Iterator<Item = IVec3> + use<> {
        let counts = self.counts;
        let rows = (0..counts.x).flat_map(move |x| (0..counts.y).map(move |y| (x, y)));
        rows.flat_map(move |(x, y)| (0..counts.z).map(move |z| IVec3::new(x, y, z)))
    }

    fn index(&self, cell: IVec3) -> usize {
        ((cell.x * self.counts.y + cell.y) * self.counts.z + cell.z) as usize
    }

    /// The coordinates along `axis` of the voxels that a polygon touches.
    fn layers_touched(&self, polygon: &[DVec3], axis: usize) -> Range<i32> {
        let along = || polygon.iter().map(|corner| corner[axis]);
        let first = along().map(|it| (it - MARGIN) as i32).min().unwrap_or(0);
        let end = along().map(|it| (it + MARGIN) as i32 + 1).max().unwrap_or(0);
        first..end.min(self.counts[axis])
    }

    /// Marks the voxels that a triangle touches. It is clipped to each slab of voxels across X, and
    /// then across Y, which leaves pieces that each touch one run of voxels along Z.
    fn mark_surface(&mut self, triangle: &[DVec3; 3]) {
        let slab = |layer: i32| [f64::from(layer) - MARGIN, f64::from(layer + 1) + MARGIN];
        for x in self.layers_touched(triangle, 0) {
            let strip = clip::to_slab(triangle, 0, slab(x));
            for y in self.layers_touched(&strip, 1) {
                for z in self.layers_touched(&clip::to_slab(&strip, 1, slab(y)), 2) {
                    let index = self.index(IVec3::new(x, y, z));
                    self.voxels[index] = Voxel::Surface;
                }
            }
        }
    }

    /// Marks the interior voxels, by flooding the grid from its border, one depth after another.
    /// The depth of a voxel is the fewest changes between empty space and surface on a way to it: 0
    /// outside, 1 in the outer surface, 2 within that, 3 in the wall of a cavity, 4 in the cavity.
    fn fill(&mut self, detect_cavities: bool) {
        let (mut is_reached, last) = (vec![false; self.voxels.len()], self.counts - 1);
        let (mut frontier, mut deeper) = (VecDeque::new(), VecDeque::new());
        let mut arrivals: Vec<_> =
            self.cells().filter(|it| (it.cmpeq(IVec3::ZERO) | it.cmpeq(last)).any()).collect();
        let mut depth = 0_u32;
        loop {
            for cell in arrivals.drain(..) {
                let index = self.index(cell);
                if !std::mem::replace(&mut is_reached[index], true) {
                    let is_level = (self.voxels[index] == Voxel::Surface) == (depth % 2 == 1);
                    if is_level { &mut frontier } else { &mut deeper }.push_back(cell);
                }
            }
            if frontier.is_empty() {
                std::mem::swap(&mut frontier, &mut deeper);
                depth += 1;
            }
            let Some(cell) = frontier.pop_front() else { return };
            let index = self.index(cell);
            let is_inside = if detect_cavities { depth % 4 == 2 } else { depth > 0 };
            if is_inside && self.voxels[index] == Voxel::Empty {
                self.voxels[index] = Voxel::Interior;
            }
            for (axis, step) in IVec3::AXES.into_iter().enumerate() {
                arrivals.extend((cell[axis] > 0).then_some(cell - step));
                arrivals.extend((cell[axis] < last[axis]).then_some(cell + step));
            }
        }
    }
}
