//! Heightfields: two triangles for each cell of a grid of heights.
//!
//! No triangles are stored: they and their neighbours follow from the row and column. A *sample* is
//! one height, and a *cell* lies between four. The heights lie in square tiles of cells. A field
//! never changes, and an edited copy shares the untouched tiles with its original. A search goes
//! through a tree over the tiles, and then through the quadtree of each tile.

use std::sync::Arc;

use arrayvec::ArrayVec;
use glam::{Mat3A, Vec3A};

use super::surface::{Surface, flat_or_concave_sides, normal_of};
use super::tile::{LEVELS, TILE_CELLS, Tile, child_squares};
use crate::MassProperties;
use crate::bvh::{Bvh4, Pack};
use crate::error::{Error, check_range};
use crate::limits::{MAX_TRIANGLES, MIN_LENGTH};
use crate::math::{Aabb, Aabb4, TreeQuery, Triangle4};

/// The most cells along each axis from which the mass properties are estimated.
const MAX_MASS_CELLS: usize = 32;

/// A row and a column.
type Index = [usize; 2];

/// A grid of heights, with rows along X and columns along Z.
#[derive(Debug)]
pub(crate) struct Heightfield {
    /// How many rows and columns of heights the grid has.
    pub samples: Index,
    /// The linear map to the mesh's frame, from one in which the grid spans −0.5 to 0.5 in X and Z
    /// and the heights are Y. It holds the field's scale.
    pub map: Mat3A,
    /// The tiles, row by row.
    tiles: Vec<Arc<Tile>>,
    /// A tree whose leaves are the tiles.
    tree: Bvh4,
}

impl PartialEq for Heightfield {
    fn eq(&self, other: &Self) -> bool {
        self.changes_from(other) == Some(Aabb::EMPTY)
    }
}

impl Heightfield {
    /// Checks the heights, and cuts them into tiles.
    pub(in crate::shape) fn new(heights: &[Vec<f32>], map: Mat3A) -> Result<Self, Error> {
        let samples = [heights.len(), checked_row_length(heights)?];
        check_range("heightfield row count", samples[0], 2..=MAX_TRIANGLES)?;
        check_range("heightfield row length", samples[1], 2..=MAX_TRIANGLES)?;
        let count = (2 * (samples[0] - 1)).saturating_mul(samples[1] - 1);
        check_range("triangle count", count, 0..=MAX_TRIANGLES)?;
        check_heights(heights)?;
        let tile = |index| {
            let first @ [row, column] = first_cell(samples, index);
            let cells = [0, 1].map(|axis| TILE_CELLS.min(samples[axis] - 1 - first[axis]));
            let rows =
                heights[row..=row + cells[0]].iter().map(|it| &it[column..=column + cells[1]]);
            Arc::new(Tile::new(cells, rows.collect::<Vec<_>>().concat()))
        };
        let count = samples.iter().map(|count| (count - 1).div_ceil(TILE_CELLS)).product();
        Self::of_tiles(samples, map, (0..count).map(tile).collect())
    }

    /// A copy in which `patch[i][j]` is the height at `first` plus (i, j).
    pub(in crate::shape) fn with_patch(
        &self,
        first: Index,
        patch: &[Vec<f32>],
    ) -> Result<Self, Error> {
        let size = [patch.len(), checked_row_length(patch)?];
        let end = [0, 1].map(|axis| first[axis].saturating_add(size[axis]));
        check_range("end of a patch's rows", end[0], 0..=self.samples[0])?;
        check_range("end of a patch's columns", end[1], 0..=self.samples[1])?;
        check_heights(patch)?;
        let patched = |(index, tile): (usize, &Arc<Tile>)| {
            let origin = first_cell(self.samples, index);
            let [rows, columns] =
                [0, 1].map(|k| first[k].max(origin[k])..end[k].min(origin[k] + tile.cells[k] + 1));
            if rows.is_empty() || columns.is_empty() {
                return tile.clone();
            }
            let mut heights = tile.heights.clone();
            for (i, j) in rows.flat_map(|i| columns.clone().map(move |j| (i, j))) {
                heights[(i - origin[0]) * (tile.cells[1] + 1) + j - origin[1]] =
                    patch[i - first[0]][j - first[1]];
            }
            Arc::new(Tile::new(tile.cells, heights))
        };
        Self::of_tiles(self.samples, self.map, self.tiles.iter().enumerate().map(patched).collect())
    }

    pub(super) fn stretched(&self, map: Mat3A) -> Result<Self, Error> {
        Self::of_tiles(self.samples, map * self.map, self.tiles.clone())
    }

    /// Checks that the cells have an area under `map`, and builds the tree over the tiles.
    fn of_tiles(samples: Index, map: Mat3A, tiles: Vec<Arc<Tile>>) -> Result<Self, Error> {
        let sides = [map.x_axis / (samples[0] - 1) as f32, map.z_axis / (samples[1] - 1) as f32];
        if !map.is_finite() || sides[0].cross(sides[1]).length() < MIN_LENGTH * MIN_LENGTH {
            let scale = [map.x_axis, map.y_axis, map.z_axis].map(Vec3A::length);
            return Err(Error::invalid(
                "heightfield scale",
                Vec3A::from(scale),
                "finite, with cells that have an area",
            ));
        }
        let bare = Self { samples, map, tiles, tree: Bvh4::default() };
        Ok(Self { tree: Bvh4::new(bare.tiles.len(), |index| bare.tile_bounds(index)), ..bare })
    }

    /// The height at a row and column, before `map` is applied.
    #[inline]
    pub fn height(&self, sample: Index) -> f32 {
        let [i, j] = [0, 1].map(|axis| sample[axis].min(self.samples[axis] - 2) / TILE_CELLS);
        let tile = &self.tiles[i * (self.samples[1] - 1).div_ceil(TILE_CELLS) + j];
        tile.height([sample[0] - i * TILE_CELLS, sample[1] - j * TILE_CELLS])
    }

    /// A box around all triangles that differ between the two fields, both as they were and as they
    /// are. It is empty if none differs, and `None` if the fields have different grids.
    pub fn changes_from(&self, other: &Self) -> Option<Aabb> {
        if (self.samples, self.map) != (other.samples, other.map) {
            return None;
        }
        let (mut changes, pairs) = (Aabb::EMPTY, self.tiles.iter().zip(&other.tiles).enumerate());
        for (index, (new, old)) in pairs.filter(|(_, (new, old))| !Arc::ptr_eq(new, old)) {
            let [row, column] = first_cell(self.samples, index);
            for (i, j) in (0..new.cells[0]).flat_map(|i| (0..new.cells[1]).map(move |j| (i, j))) {
                let corners = [[i, j], [i, j + 1], [i + 1, j], [i + 1, j + 1]];
                if corners.iter().any(|&corner| new.height(corner) != old.height(corner)) {
                    let ranges = [new, old].into_iter().filter_map(|tile| tile.range(0, [i, j]));
                    let boxes =
                        ranges.map(|range| self.square_bounds([row + i, column + j], 0, range));
                    changes = boxes.fold(changes, Aabb::union);
                }
            }
        }
        Some(changes)
    }

    pub(super) fn bounds(&self) -> Aabb {
        (0..self.tiles.len()).map(|index| self.tile_bounds(index)).fold(Aabb::EMPTY, Aabb::union)
    }

    /// The approximate mass properties of the surface, with a mass of one for each unit of area.
    pub(super) fn sheet_mass_properties(&self) -> MassProperties {
        let cells = self.samples.map(|count| (count - 1).min(MAX_MASS_CELLS));
        let sample = |k: usize, axis: usize| k * (self.samples[axis] - 1) / cells[axis];
        let places = (0..=cells[0]).flat_map(|i| (0..=cells[1]).map(move |j| (i, j)));
        let vertices: Vec<_> =
            places.map(|(i, j)| self.point([sample(i, 0), sample(j, 1)])).collect();
        let triangles = (0..2 * cells[0] * cells[1]).map(|index| triangle(cells[1] + 1, index));
        MassProperties::of_sheet(&vertices, &triangles.collect::<Vec<_>>())
    }

    /// Visits the cells that cost at most `limit`, each as a pack of its two triangles. Each visit
    /// may lower the limit. `tree_query` gives a box its cost, such as a distance along a ray.
    pub(super) fn search(
        &self,
        tree_query: &impl TreeQuery,
        limit: &mut f32,
        visit: &mut dyn FnMut(Pack, &mut f32),
    ) {
        self.tree.search(tree_query, limit, |index, limit| {
            let (tile, origin) = (&self.tiles[index], first_cell(self.samples, index));
            let mut pending = ArrayVec::<_, { 4 * LEVELS }>::new();
            pending.push((f32::NEG_INFINITY, LEVELS, [0, 0]));
            while let Some((cost, level, square)) = pending.pop() {
                if cost > *limit {
                    continue;
                }
                if level == 0 {
                    let cell =
                        (origin[0] + square[0]) * (self.samples[1] - 1) + origin[1] + square[1];
                    let first = 2 * cell as u32;
                    visit([first, first + 1, first, first], limit);
                } else {
                    let (level, quarters, start) =
                        (level - 1, child_squares(square), pending.len());
                    let (mut boxes, ranges) =
                        (Aabb4::EMPTY, quarters.map(|it| tile.range(level, it)));
                    for (k, range) in (0..4).filter_map(|k| Some((k, ranges[k]?))) {
                        let first = [0, 1].map(|axis| origin[axis] + (quarters[k][axis] << level));
                        boxes.set(k, self.square_bounds(first, level, range));
                    }
                    let costs = tree_query.costs(&boxes);
                    let near = (0..4).filter(|&k| ranges[k].is_some() && costs[k] <= *limit);
                    pending.extend(near.map(|k| (costs[k], level, quarters[k])));
                    pending[start..].sort_by(|a, b| b.0.total_cmp(&a.0));
                }
            }
        });
    }

    fn tile_bounds(&self, index: usize) -> Aabb {
        let range = self.tiles[index].range(LEVELS, [0, 0]).unwrap_or_default();
        self.square_bounds(first_cell(self.samples, index), LEVELS, range)
    }

    /// The bounds of the square of 2^`level` cells each way that starts at `first`, and whose
    /// heights lie between `low` and `high`.
    #[inline]
    fn square_bounds(&self, first: Index, level: usize, [low, high]: [f32; 2]) -> Aabb {
        let last = [0, 1].map(|axis| (first[axis] + (1 << level)).min(self.samples[axis] - 1));
        let [low, high] = [self.unit_point(first, low), self.unit_point(last, high)];
        // The terms are summed in the same order as for a vertex, so that rounding leaves no vertex
        // outside.
        let terms = [0, 1, 2]
            .map(|axis| Aabb::from_points([low, high].map(|end| self.map.col(axis) * end[axis])));
        Aabb {
            min: terms[0].min + terms[1].min + terms[2].min,
            max: terms[0].max + terms[1].max + terms[2].max,
        }
    }

    /// A sample's position over the unit square, before `map` is applied.
    #[inline]
    fn unit_point(&self, sample: Index, height: f32) -> Vec3A {
        let [x, z] = [0, 1].map(|axis| sample[axis] as f32 / (self.samples[axis] - 1) as f32 - 0.5);
        Vec3A::new(x, height, z)
    }

    /// A sample's position in the mesh's frame.
    #[inline]
    fn point(&self, sample: Index) -> Vec3A {
        let (map, point) = (&self.map, self.unit_point(sample, self.height(sample)));
        map.x_axis * point.x + map.y_axis * point.y + map.z_axis * point.z
    }

    /// The row and column of a vertex.
    #[inline]
    fn sample_of(&self, vertex: u32) -> Index {
        let columns = self.samples[1] as u32;
        [vertex / columns, vertex % columns].map(|index| index as usize)
    }

    /// Whether a sample lies on the outer boundary of the grid.
    #[inline]
    fn is_on_boundary(&self, sample: Index) -> bool {
        (0..2).any(|axis| sample[axis] == 0 || sample[axis] + 1 == self.samples[axis])
    }
}

impl Surface for Heightfield {
    fn vertex_count(&self) -> usize {
        self.samples[0] * self.samples[1]
    }

    fn triangle_count(&self) -> usize {
        2 * (self.samples[0] - 1) * (self.samples[1] - 1)
    }

    fn vertex(&self, index: u32) -> Vec3A {
        self.point(self.sample_of(index))
    }

    fn triangle(&self, index: usize) -> [u32; 3] {
        triangle(self.samples[1], index)
    }

    fn pack_corners(&self, [first, ..]: Pack) -> Triangle4 {
        let [i, j] = self.sample_of(self.triangle(first as usize)[0]);
        let [a, b, c, d] =
            [[i, j], [i, j + 1], [i + 1, j], [i + 1, j + 1]].map(|it| self.point(it));
        Triangle4::new([[a, b, c], [b, d, c], [a, b, c], [a, b, c]])
    }

    fn source_index(&self, index: usize) -> u32 {
        index as u32
    }

    fn fan(&self, vertex: u32) -> impl ExactSizeIterator<Item = [u32; 3]> {
        let ([i, j], [rows, columns]) = (self.sample_of(vertex), self.samples);
        // For each triangle around the vertex: how many rows and columns back its cell lies, and
        // which of the cell's two triangles it is.
        let around = [(0, 0, 0), (0, 1, 0), (0, 1, 1), (1, 0, 0), (1, 0, 1), (1, 1, 1)];
        let triangles = around.into_iter().filter_map(|(up, left, half)| {
            let (row, column) = (i.checked_sub(up)?, j.checked_sub(left)?);
            (row + 1 < rows && column + 1 < columns)
                .then(|| self.triangle(2 * (row * (columns - 1) + column) + half))
        });
        triangles.collect::<ArrayVec<_, 6>>().into_iter()
    }

    fn face_only_sides(&self, index: usize) -> [bool; 2] {
        let samples = self.triangle(index).map(|vertex| self.sample_of(vertex));
        if samples.iter().any(|&sample| self.is_on_boundary(sample)) {
            return [false; 2];
        }
        let corners = samples.map(|sample| self.point(sample));
        let spans = samples.into_iter().zip(corners).flat_map(|([i, j], corner)| {
            [[i - 1, j], [i - 1, j + 1], [i, j - 1], [i, j + 1], [i + 1, j - 1], [i + 1, j]]
                .map(|neighbour| self.point(neighbour) - corner)
        });
        flat_or_concave_sides(normal_of(corners), spans)
    }

    fn is_sharp(&self, vertex: u32) -> bool {
        self.is_on_boundary(self.sample_of(vertex)) || self.is_on_crease(vertex)
    }
}

/// The vertices of the triangle at `index`, in a grid with `columns` vertices in each row.
#[inline]
fn triangle(columns: usize, index: usize) -> [u32; 3] {
    let (columns, cell) = (columns as u32, index as u32 / 2);
    let [a, b, c, d] = [0, 1, columns, columns + 1].map(|step| cell + cell / (columns - 1) + step);
    if index.is_multiple_of(2) { [a, b, c] } else { [b, d, c] }
}

/// The row and column of the first cell of the tile at `index`.
fn first_cell(samples: Index, index: usize) -> Index {
    let across = (samples[1] - 1).div_ceil(TILE_CELLS);
    [index / across * TILE_CELLS, index % across * TILE_CELLS]
}

/// The length of the rows, or an error if they differ.
fn checked_row_length(rows: &[Vec<f32>]) -> Result<usize, Error> {
    let length = rows.first().map_or(0, Vec::len);
    match rows.iter().find(|row| row.len() != length) {
        None => Ok(length),
        Some(row) => {
            let expected = format_args!("{length}, like that of the first row");
            Err(Error::invalid("heightfield row length", row.len(), expected))
        }
    }
}

fn check_heights(rows: &[Vec<f32>]) -> Result<(), Error> {
    let wrong = rows.iter().flatten().find(|height| !height.is_finite());
    wrong.map_or(Ok(()), |height| Err(Error::invalid("height", height, "finite")))
}
