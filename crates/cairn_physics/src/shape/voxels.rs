//! Builds a shape from the solid cells of a grid, as a compound of boxes. The cells are merged into
//! boxes by a greedy search, which grows each box along X, then Z, then Y.

use glam::{IVec3, Vec3};
use rustc_hash::FxHashSet;

use super::{Convex, Cuboid, Part, Shape};
use crate::error::{Error, check_range, check_vector};
use crate::limits::{MAX_COMPOUND_PARTS, MAX_LENGTH, MAX_VOXELS, MIN_LENGTH};
use crate::math::Pose;

/// The largest coordinate of a cell. Beyond it, `f32` no longer tells one cell from the next.
const MAX_CELL_COORDINATE: f32 = (1 << 23) as f32;

impl Shape {
    /// Solid cells of a grid. The cell at index `c` reaches from `size * c` to `size * (c + 1)`.
    pub fn voxels(size: Vec3, cells: &[IVec3]) -> Result<Self, Error> {
        check_range("voxel count", cells.len(), 1..=MAX_VOXELS)?;
        size.to_array()
            .into_iter()
            .try_for_each(|side| check_range("voxel size", side, MIN_LENGTH..=MAX_LENGTH))?;
        for cell in cells {
            check_vector("voxel coordinate", cell.as_vec3(), MAX_CELL_COORDINATE)?;
            check_vector("voxel position", cell.as_vec3() * size, MAX_LENGTH)?;
        }

        let mut unmerged: FxHashSet<_> = cells.iter().copied().collect();
        let mut seeds = cells.to_vec();
        seeds.sort_unstable_by_key(|cell| (cell.y, cell.z, cell.x));
        let mut parts = Vec::new();
        for seed in seeds {
            if !unmerged.remove(&seed) {
                continue;
            }
            let mut counts = IVec3::ONE;
            for axis in [0, 2, 1] {
                loop {
                    let step = IVec3::AXES[axis];
                    let slice = || block(seed + step * counts, counts - step * (counts - 1));
                    if !slice().all(|cell| unmerged.contains(&cell)) {
                        break;
                    }
                    slice().for_each(|cell| _ = unmerged.remove(&cell));
                    counts += step;
                }
            }
            let half = counts.as_vec3() * size * 0.5;
            check_range("count of merged voxels", parts.len() + 1, 1..=MAX_COMPOUND_PARTS)?;
            let solid = Convex::Cuboid(Cuboid { half: half.into() });
            parts.push(Part::convex(Pose::at(seed.as_vec3() * size + half), solid)?);
        }
        Ok(Self(parts.into()))
    }
}

/// The cells of the box that starts at `first` and has `counts` cells along each axis.
fn block(first: IVec3, counts: IVec3) -> impl Iterator<Item = IVec3> {
    let rows = (0..counts.y).flat_map(move |y| (0..counts.z).map(move |z| (y, z)));
    rows.flat_map(move |(y, z)| (0..counts.x).map(move |x| first + IVec3::new(x, y, z)))
}
