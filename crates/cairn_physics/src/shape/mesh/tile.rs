//! A square of a heightfield, with the range of heights in each node of a quadtree over it.

use crate::math::{max, min};

/// A tile has 2 to the power of this many cells each way, or fewer at the edge of its field.
pub(super) const LEVELS: usize = 6;
pub(super) const SIDE: usize = 1 << LEVELS;

#[derive(Debug)]
pub(super) struct Tile {
    pub cells: [usize; 2],
    /// By rows, with one more each way than it has cells.
    pub heights: Vec<f32>,
    /// For each level from the first, the least and greatest height of each square of 2^level cells.
    ranges: [Vec<[f32; 2]>; LEVELS],
}

impl Tile {
    pub fn new(cells: [usize; 2], heights: Vec<f32>) -> Self {
        let mut tile = Self { cells, heights, ranges: Default::default() };
        for level in 1..=LEVELS {
            let [rows, columns] = tile.squares(level);
            let squares = (0..rows).flat_map(|i| (0..columns).map(move |j| [i, j]));
            let range = |square| {
                span(quarters(square).into_iter().filter_map(|it| tile.range(level - 1, it)))
            };
            tile.ranges[level - 1] = squares.map(range).collect();
        }
        tile
    }

    #[inline]
    pub fn height(&self, [i, j]: [usize; 2]) -> f32 {
        self.heights[i * (self.cells[1] + 1) + j]
    }

    /// The least and greatest height in a square of 2^level cells, if the tile has any of those.
    #[inline]
    pub fn range(&self, level: usize, [i, j]: [usize; 2]) -> Option<[f32; 2]> {
        let [rows, columns] = self.squares(level);
        (i < rows && j < columns).then(|| match level {
            0 => span(
                [[i, j], [i, j + 1], [i + 1, j], [i + 1, j + 1]]
                    .into_iter()
                    .map(|it| [self.height(it); 2]),
            ),
            _ => self.ranges[level - 1][i * columns + j],
        })
    }

    #[inline]
    fn squares(&self, level: usize) -> [usize; 2] {
        self.cells.map(|cells| (cells + (1 << level) - 1) >> level)
    }
}

/// The four squares within one, on the level below.
#[inline]
pub(super) fn quarters([i, j]: [usize; 2]) -> [[usize; 2]; 4] {
    [[2 * i, 2 * j], [2 * i, 2 * j + 1], [2 * i + 1, 2 * j], [2 * i + 1, 2 * j + 1]]
}

#[inline]
fn span(ranges: impl Iterator<Item = [f32; 2]>) -> [f32; 2] {
    ranges.fold([f32::MAX, f32::MIN], |[low, high], [a, b]| [min(low, a), max(high, b)])
}
