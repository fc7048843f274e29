//! Voxels, merged into as few boxes as a greedy search finds.

use glam::{IVec3, Vec3};
use rustc_hash::FxHashSet;

use super::{Convex, Cuboid, Part, Shape};
use crate::error::{Error, check_range, check_vector};
use crate::limits::{MAX_COMPOUND_PARTS, MAX_LENGTH, MAX_VOXELS, MIN_LENGTH};
use crate::math::Pose;

/// Past this, `f32` no longer tells one cell from the next.
const MAX_CELL: f32 = (1 << 23) as f32;

impl Shape {
    /// Solid cells of a grid. Cell (i, j, k) reaches from `size` times that to `size` times one more.
    pub fn voxels(size: Vec3, cells: &[IVec3]) -> Result<Self, Error> {
        check_range("voxel count", cells.len(), 1..=MAX_VOXELS)?;
        size.to_array()
            .into_iter()
            .try_for_each(|side| check_range("voxel size", side, MIN_LENGTH..=MAX_LENGTH))?;
        for cell in cells {
            check_vector("voxel coordinate", cell.as_vec3(), MAX_CELL)?;
            check_vector("voxel position", cell.as_vec3() * size, MAX_LENGTH)?;
        }

        let mut left: FxHashSet<_> = cells.iter().copied().collect();
        let mut seeds = cells.to_vec();
        seeds.sort_unstable_by_key(|cell| (cell.y, cell.z, cell.x));
        let mut parts = Vec::new();
        for seed in seeds {
            if !left.remove(&seed) {
                continue;
            }
            let mut counts = IVec3::ONE;
            for axis in [0, 2, 1] {
                loop {
                    let step = IVec3::AXES[axis];
                    let slice = || block(seed + step * counts, counts - step * (counts - 1));
                    if !slice().all(|cell| left.contains(&cell)) {
                        break;
                    }
                    slice().for_each(|cell| _ = left.remove(&cell));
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

fn block(first: IVec3, counts: IVec3) -> impl Iterator<Item = IVec3> {
    let rows = (0..counts.y).flat_map(move |y| (0..counts.z).map(move |z| (y, z)));
    rows.flat_map(move |(y, z)| (0..counts.x).map(move |x| first + IVec3::new(x, y, z)))
}
