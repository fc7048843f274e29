//! One tile of a heightfield: a block of its cells, with a min-max quadtree over their heights that
//! lets a search skip whole squares. A *square* of level n has 2ⁿ cells each way, so level 0 is
//! single cells. A tile never changes once it is built.

use crate::math::{max, min};

/// The depth of a tile's quadtree.
pub(super) const LEVELS: usize = 6;

/// How many cells a tile has along each side. A tile at the edge of its field may have fewer.
pub(super) const TILE_CELLS: usize = 1 << LEVELS;

/// A block of a heightfield's cells.
#[derive(Debug)]
pub(super) struct Tile {
    /// How many rows and columns of cells the tile has.
    pub cells: [usize; 2],
    /// The heights, row by row. Each way there is one more height than there are cells.
    pub heights: Vec<f32>,
    /// At index `level - 1`, the least and greatest height of each square of 2^`level` cells each
    /// way.
    ranges: [Vec<[f32; 2]>; LEVELS],
}

impl Tile {
    pub fn new(cells: [usize; 2], heights: Vec<f32>) -> Self {
        let mut tile = Self { cells, heights, ranges: Default::default() };
        for level in 1..=LEVELS {
            let [rows, columns] = tile.squares(level);
            let squares = (0..rows).flat_map(|i| (0..columns).map(move |j| [i, j]));
            let range = |square| {
                union_of(
                    child_squares(square).into_iter().filter_map(|it| tile.range(level - 1, it)),
                )
            };
            tile.ranges[level - 1] = squares.map(range).collect();
        }
        tile
    }

    #[inline]
    pub fn height(&self, [i, j]: [usize; 2]) -> f32 {
        self.heights[i * (self.cells[1] + 1) + j]
    }

    /// The least and greatest height in square (i, j) of a level, or `None` if the square lies
    /// outside the tile.
    #[inline]
    pub fn range(&self, level: usize, [i, j]: [usize; 2]) -> Option<[f32; 2]> {
        let [rows, columns] = self.squares(level);
        (i < rows && j < columns).then(|| match level {
            0 => union_of(
                [[i, j], [i, j + 1], [i + 1, j], [i + 1, j + 1]]
                    .into_iter()
                    .map(|it| [self.height(it); 2]),
            ),
            _ => self.ranges[level - 1][i * columns + j],
        })
    }

    /// How many rows and columns of squares a level has.
    #[inline]
    fn squares(&self, level: usize) -> [usize; 2] {
        self.cells.map(|cells| (cells + (1 << level) - 1) >> level)
    }
}

/// The four children of a square, on the level below.
#[inline]
pub(super) fn child_squares([i, j]: [usize; 2]) -> [[usize; 2]; 4] {
    [[2 * i, 2 * j], [2 * i, 2 * j + 1], [2 * i + 1, 2 * j], [2 * i + 1, 2 * j + 1]]
}

/// The smallest range that holds all of `ranges`.
#[inline]
fn union_of(ranges: impl Iterator<Item = [f32; 2]>) -> [f32; 2] {
    ranges.fold([f32::MAX, f32::MIN], |[low, high], [a, b]| [min(low, a), max(high, b)])
}
