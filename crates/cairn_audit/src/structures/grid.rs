//! Blocks of cells.

use glam::{UVec3, Vec3};

/// A block of cells, numbered with x fastest and y slowest.
#[derive(Clone, Copy)]
pub(super) struct Grid(pub UVec3);

impl Grid {
    /// About `count` cells in the given proportions, and at least `least` along each axis.
    pub fn of(count: u32, proportions: Vec3, least: UVec3) -> Self {
        let scale = (count as f32 / proportions.element_product()).cbrt();
        let [x, z] =
            [0, 2].map(|axis| ((proportions[axis] * scale).round() as u32).max(least[axis]));
        Self(UVec3::new(x, (count / (x * z)).max(least.y), z))
    }

    pub fn cells(self) -> impl Iterator<Item = UVec3> {
        let UVec3 { x, z, .. } = self.0;
        (0..self.0.element_product()).map(move |i| UVec3::new(i % x, i / (x * z), i / x % z))
    }

    pub fn index(self, cell: UVec3) -> usize {
        (cell.x + self.0.x * (cell.z + self.0.z * cell.y)) as usize
    }

    /// The centre of a unit cell, if the block stands on the origin.
    pub fn center(self, cell: UVec3) -> Vec3 {
        cell.as_vec3() + 0.5 - 0.5 * self.0.as_vec3().with_y(0.0)
    }
}
