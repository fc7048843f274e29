//! A sparse matrix, with the few operations that building, solving and storing a problem need.

use std::ops::Range;

/// A row, a column and a value.
pub(crate) type Entry = (usize, usize, f64);

/// A matrix in compressed sparse row (CSR) form, with each row in ascending order of column.
#[derive(Clone, Debug)]
pub(crate) struct Sparse {
    /// Where each row starts in `columns` and `values`, followed by the end of the last row.
    row_starts: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
    /// The number of columns.
    pub width: usize,
}

impl Sparse {
    fn empty(width: usize) -> Self {
        Self { row_starts: vec![0], columns: Vec::new(), values: Vec::new(), width }
    }

    /// Builds a matrix from entries in any order, which must all lie inside it. Repeated entries
    /// add up.
    pub fn new([height, width]: [usize; 2], mut entries: Vec<Entry>) -> Self {
        entries.sort_by_key(|&(row, ..)| row);
        let (mut matrix, mut rest) = (Self::empty(width), &mut entries[..]);
        for row in 0..height {
            let (own, later) = rest.split_at_mut(rest.iter().take_while(|e| e.0 == row).count());
            matrix.push_row(own);
            rest = later;
        }
        matrix
    }

    /// Appends a row. Repeated columns add up, and zeros are dropped.
    fn push_row(&mut self, entries: &mut [Entry]) {
        entries.sort_by_key(|&(_, column, _)| column);
        for repeats in entries.chunk_by(|a, b| a.1 == b.1) {
            let value: f64 = repeats.iter().map(|entry| entry.2).sum();
            if value != 0.0 {
                self.columns.push(repeats[0].1 as u32);
                self.values.push(value);
            }
        }
        self.row_starts.push(self.values.len());
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.row_starts.len() - 1
    }

    #[inline]
    fn row_range(&self, row: usize) -> Range<usize> {
        self.row_starts[row]..self.row_starts[row + 1]
    }

    /// The columns and values of a row.
    #[inline]
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let columns = self.columns[self.row_range(row)].iter().map(|&column| column as usize);
        columns.zip(self.values[self.row_range(row)].iter().copied())
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        (0..self.height()).flat_map(|i| self.row(i).map(move |(j, value)| (i, j, value)))
    }

    /// The value at a row and column, which is zero if none is stored.
    pub fn get(&self, row: usize, column: usize) -> f64 {
        let place = self.columns[self.row_range(row)].binary_search(&(column as u32));
        place.map_or(0.0, |place| self.values[self.row_starts[row] + place])
    }

    /// The dot product of a row with `vector`.
    #[inline]
    pub fn dot(&self, row: usize, vector: &[f64]) -> f64 {
        self.row(row).map(|(column, value)| value * vector[column]).sum()
    }

    /// Adds `factor` times a row to `vector`.
    #[inline]
    pub fn add_row(&self, row: usize, factor: f64, vector: &mut [f64]) {
        self.row(row).for_each(|(column, value)| vector[column] += value * factor);
    }

    #[cfg(feature = "file")]
    pub fn transposed(&self) -> Self {
        let entries = self.entries().map(|(row, column, value)| (column, row, value));
        Self::new([self.width, self.height()], entries.collect())
    }

    /// The matrix product `self·other`.
    pub fn times(&self, other: &Self) -> Self {
        let (mut product, mut terms) = (Self::empty(other.width), Vec::new());
        for i in 0..self.height() {
            terms.clear();
            for (k, left) in self.row(i) {
                terms.extend(other.row(k).map(|(j, right)| (i, j, left * right)));
            }
            product.push_row(&mut terms);
        }
        product
    }
}
