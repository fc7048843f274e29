//! Boxes of voxels, and their *layers*: slices one voxel thick across an axis. A layer keeps only
//! its count of voxels and its convex outline, from which convex decomposition finds volumes and
//! hulls quickly. The grid is only read.

use std::ops::Range;

use glam::{IVec2, IVec3};

use super::grid::{Grid, Voxel};

/// The voxels from `min` up to `max`, which is left out.
#[derive(Clone, Copy)]
pub(super) struct Region {
    pub min: IVec3,
    pub max: IVec3,
}

/// The voxels of a region that pass a filter, and have the same coordinate along `axis`.
pub(super) struct Layer {
    axis: usize,
    /// That coordinate.
    pub level: i32,
    /// The number of voxels.
    pub count: i64,
    /// The corners of their convex outline, in the coordinates along the two axes that follow
    /// `axis` cyclically.
    outline: Vec<IVec2>,
}

impl Region {
    pub fn range(&self, axis: usize) -> Range<i32> {
        self.min[axis]..self.max[axis]
    }

    /// What lies below and above the plane at `level` along `axis`.
    pub fn split(self, axis: usize, level: i32) -> [Self; 2] {
        let [mut below, mut above] = [self; 2];
        (below.max[axis], above.min[axis]) = (level, level);
        [below, above]
    }

    /// The layers across `axis` of the voxels that `choose` accepts, from the lowest up. Empty
    /// layers are left out.
    pub fn layers(&self, grid: &Grid, axis: usize, choose: impl Fn(Voxel) -> bool) -> Vec<Layer> {
        let layer = |level| {
            let (mut count, mut corners) = (0, Vec::new());
            for u in self.range((axis + 1) % 3) {
                let is_chosen = |&v: &i32| choose(grid.get(point(axis, level, IVec2::new(u, v))));
                let mut row = self.range((axis + 2) % 3).filter(is_chosen);
                let Some(first) = row.next() else { continue };
                let (last, length) = row.fold((first, 1), |(_, length), v| (v, length + 1));
                count += length;
                corners.extend([[u, first], [u, last + 1], [u + 1, first], [u + 1, last + 1]]);
            }
            (count > 0).then(|| Layer { axis, level, count, outline: outline(corners) })
        };
        self.range(axis).filter_map(layer).collect()
    }
}

impl Layer {
    /// The corners of the layer's convex hull, which is a prism over its outline.
    pub fn corners(&self) -> impl Iterator<Item = IVec3> {
        self.outline.iter().flat_map(|&corner| self.edge_at(corner))
    }

    /// The corners that are outermost in eight directions within the layer. Their hull approximates
    /// the layer's.
    pub fn outermost_corners(&self) -> impl Iterator<Item = IVec3> {
        let directions = [[1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1], [0, -1], [1, -1]];
        let outermost = |to: [i32; 2]| self.outline.iter().max_by_key(|it| it.dot(to.into()));
        directions.into_iter().filter_map(outermost).flat_map(|&corner| self.edge_at(corner))
    }

    /// The two ends of the prism's edge at a corner of the outline.
    fn edge_at(&self, corner: IVec2) -> [IVec3; 2] {
        [self.level, self.level + 1].map(|level| point(self.axis, level, corner))
    }
}

/// The point at `level` along `axis`, and at `across` along the next two axes.
fn point(axis: usize, level: i32, across: IVec2) -> IVec3 {
    match axis {
        0 => IVec3::new(level, across.x, across.y),
        1 => IVec3::new(across.y, level, across.x),
        _ => across.extend(level),
    }
}

/// The corners of the convex hull of points in a plane (Andrew's monotone chain).
fn outline(mut points: Vec<[i32; 2]>) -> Vec<IVec2> {
    points.sort_unstable();
    let mut chain: Vec<IVec2> = Vec::new();
    for _ in 0..2 {
        let start = chain.len();
        for next in points.iter().copied().map(IVec2::from) {
            while matches!(chain[start..], [.., a, b] if (b - a).perp_dot(next - b) <= 0) {
                chain.pop();
            }
            chain.push(next);
        }
        chain.pop();
        points.reverse();
    }
    chain
}
