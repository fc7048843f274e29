//! Convex hulls of voxels, by which convex decomposition judges how concave a part is and where to
//! cut it. Their corners are whole numbers, so their volumes are exact.

use glam::{I64Vec3, IVec3};

use super::MAX_RESOLUTION;
use super::grid::{Grid, Voxel};
use super::layer::Region;
use crate::shape::quickhull::{self, Triangle};

/// A convex hull in the grid's coordinates, which can grow. Its `triangles` index its `points`.
#[derive(Default)]
pub(super) struct VoxelHull {
    points: Vec<IVec3>,
    triangles: Vec<Triangle>,
}

impl VoxelHull {
    /// Builds the hull again, from its own vertices and these further corners of voxels.
    pub fn grow(&mut self, corners: impl IntoIterator<Item = IVec3>) {
        let mut used = self.triangles.as_flattened().to_vec();
        used.sort_unstable();
        used.dedup();
        self.points = used.into_iter().map(|i| self.points[i as usize]).chain(corners).collect();
        // Quickhull wants a cloud about one unit across. Dividing by a power of two is exact.
        let scaled = self.points.iter().map(|it| it.as_dvec3() / f64::from(MAX_RESOLUTION) - 0.5);
        self.triangles = quickhull::triangles(scaled).unwrap_or_default();
    }

    /// The volume in voxels, as a sum of signed tetrahedra about the origin.
    pub fn volume(&self) -> f64 {
        self.planes().map(|(_, offset)| offset).sum::<i64>() as f64 / 6.0
    }

    /// The number of empty voxels of a region that lie wholly in the hull. Unlike the hull's volume
    /// minus the solid's, it leaves out the staircase of voxels along a slope, so it is zero for a
    /// convex solid.
    pub fn count_empty(&self, grid: &Grid, region: Region) -> usize {
        // Each plane is moved inwards, so that a voxel is wholly behind the true plane if its
        // lowest corner is behind the moved one.
        let inset = |(normal, offset): (I64Vec3, i64)| {
            (normal, offset - normal.max(I64Vec3::ZERO).element_sum())
        };
        let planes: Vec<_> = self.planes().map(inset).collect();
        let in_column = |(x, y): (i32, i32)| {
            let (mut low, mut high) = (i64::from(region.min.z), i64::from(region.max.z) - 1);
            for &(normal, offset) in &planes {
                let room = offset - normal.x * i64::from(x) - normal.y * i64::from(y);
                match [low, high].map(|z| normal.z * z <= room) {
                    [true, true] => {}
                    [true, false] => high = room.div_euclid(normal.z),
                    [false, true] => low = -room.div_euclid(-normal.z),
                    [false, false] => return 0,
                }
            }
            (low..=high).filter(|&z| grid.get(IVec3::new(x, y, z as i32)) == Voxel::Empty).count()
        };
        region.range(0).flat_map(|x| region.range(1).map(move |y| (x, y))).map(in_column).sum()
    }

    /// Each triangle's plane as `(normal, offset)`. The outward normal is twice the triangle's area
    /// long, and the offset is `normal · p` for any point p of the triangle.
    fn planes(&self) -> impl Iterator<Item = (I64Vec3, i64)> {
        self.triangles.iter().map(|triangle| {
            let [a, b, c] = triangle.map(|i| self.points[i as usize].as_i64vec3());
            let normal = (b - a).cross(c - a);
            (normal, normal.dot(a))
        })
    }
}
