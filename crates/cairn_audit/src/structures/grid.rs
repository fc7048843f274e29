//! Rectangular grids of unit cells, on which structures lay out their bodies.

use glam::{UVec3, Vec3};

/// A block of cells, given by their counts along each axis. The cells are numbered with x fastest
/// and y slowest.
#[derive(Clone, Copy)]
pub(super) struct Grid(pub UVec3);

impl Grid {
    /// About `count` cells in the given proportions, and at least `min_counts` along each axis.
    pub fn of(count: u32, proportions: Vec3, min_counts: UVec3) -> Self {
        let scale = (count as f32 / proportions.element_product()).cbrt();
        let [x, z] =
            [0, 2].map(|axis| ((proportions[axis] * scale).round() as u32).max(min_counts[axis]));
        Self(UVec3::new(x, (count / (x * z)).max(min_counts.y), z))
    }

    /// All cells, in the order of their indices.
    pub fn cells(self) -> impl Iterator<Item = UVec3> {
        let UVec3 { x, z, .. } = self.0;
        (0..self.0.element_product()).map(move |i| UVec3::new(i % x, i / (x * z), i / x % z))
    }

    /// The index of a cell.
    pub fn index(self, cell: UVec3) -> usize {
        (cell.x + self.0.x * (cell.z + self.0.z * cell.y)) as usize
    }

    /// The centre of a unit cell, if the middle of the block's base is at the origin.
    pub fn center(self, cell: UVec3) -> Vec3 {
        cell.as_vec3() + 0.5 - 0.5 * self.0.as_vec3().with_y(0.0)
    }
}
