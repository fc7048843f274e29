//! The numeric phase of sparse Cholesky factorisation, UᵀU = H, in 6 × 6 blocks. H is the symmetric
//! matrix of a Newton step, with one row of blocks for each body, and U is upper triangular.
//!
//! A [`Pattern`] says which blocks exist, and is only read. A *pivot* is the index of a row, in the
//! order of elimination. Factoring overwrites the matrix, and solving overwrites the right-hand
//! side.

use super::pattern::Pattern;
use crate::solver::dense::{self, Matrix, Vector, ZERO};

/// The upper triangle of a symmetric matrix, and after [`factor`](Self::factor) its factor.
#[derive(Debug, Default)]
pub(crate) struct BlockMatrix {
    /// The blocks on the diagonal, in elimination order.
    pub diagonal: Vec<Matrix>,
    /// The blocks above the diagonal, in the order of [`Pattern::columns`].
    pub upper: Vec<Matrix>,
    /// For each column, the index of its block in the row that is being factored.
    scatter: Vec<u32>,
}

impl BlockMatrix {
    /// Sets the matrix to this diagonal, with a zero block for each entry of the pattern.
    pub fn reset(&mut self, pattern: &Pattern, diagonal: impl Iterator<Item = Matrix>) {
        self.diagonal.clear();
        self.diagonal.extend(diagonal);
        self.upper.clear();
        self.upper.resize(pattern.columns.len(), [ZERO; 6]);
    }

    /// Factors the matrix in place. Returns whether it was positive definite, as far as `f64` can
    /// tell.
    ///
    /// ```text
    /// UₖₖᵀUₖⱼ = Hₖⱼ − Σ UᵢₖᵀUᵢⱼ,    summed over i < k, for each j ≥ k
    /// ```
    ///
    /// The order is left-looking: a row takes the updates of all earlier rows at once, while it is
    /// in the cache.
    #[inline(always)]
    pub fn factor(&mut self, pattern: &Pattern) -> bool {
        self.scatter.resize(self.diagonal.len(), 0);
        for (pivot, diagonal) in self.diagonal.iter_mut().enumerate() {
            let row = pattern.row(pivot);
            let (done, rest) = self.upper.split_at_mut(row.start);
            for (i, &column) in pattern.columns[row.clone()].iter().enumerate() {
                self.scatter[column as usize] = i as u32;
            }
            // A tail is the part of an earlier row from this column on.
            for tail in pattern.column(pivot) {
                let tail = tail.start as usize..tail.end as usize;
                let (blocks, columns) = (&done[tail.clone()], &pattern.columns[tail]);
                dense::subtract_transpose_product(diagonal, &blocks[0], &blocks[0]);
                // Elimination made the neighbours a clique, so each later one is in this row.
                for (block, &column) in blocks.iter().zip(columns).skip(1) {
                    let target = &mut rest[self.scatter[column as usize] as usize];
                    dense::subtract_transpose_product(target, &blocks[0], block);
                }
            }
            if !dense::cholesky(diagonal) {
                return false;
            }
            for block in &mut rest[..row.len()] {
                dense::forward_substitute_matrix(diagonal, block);
            }
        }
        true
    }

    /// Solves Hx = b in place, by `Uᵀy = b` and then `Ux = y`.
    #[inline(always)]
    pub fn solve(&self, pattern: &Pattern, b: &mut [Vector]) {
        for pivot in 0..b.len() {
            dense::forward_substitute(&self.diagonal[pivot], &mut b[pivot]);
            let known = b[pivot];
            for i in pattern.row(pivot) {
                let product = dense::transpose_mul(&self.upper[i], &known);
                dense::add_scaled(&mut b[pattern.columns[i] as usize], &product, -1.0);
            }
        }
        for pivot in (0..b.len()).rev() {
            let mut rest = b[pivot];
            for i in pattern.row(pivot) {
                let known = &b[pattern.columns[i] as usize];
                for (rest, row) in rest.iter_mut().zip(&self.upper[i]) {
                    *rest -= dense::dot(row, known);
                }
            }
            dense::back_substitute(&self.diagonal[pivot], &mut rest);
            b[pivot] = rest;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_factor_solves_random_sparse_systems() {
        let mut rng = fastrand::Rng::with_seed(3);
        for count in 2..30 {
            let edges: Vec<_> = (0..2 * count)
                .map(|_| [rng.u32(..count), rng.u32(..count)])
                .filter(|[a, b]| a != b)
                .collect();
            let pattern = Pattern::of_edges(count as usize, edges.clone());
            let mut random = || -> Vector { std::array::from_fn(|_| rng.f64() - 0.5) };
            let expected: Vec<_> = (0..count).map(|_| random()).collect();

            // H = I + Σ wwᵀ, with one w for each edge, and b = H·expected.
            let identity: Matrix =
                std::array::from_fn(|i| std::array::from_fn(|j| f64::from(i == j)));
            let (mut matrix, mut b) = (BlockMatrix::default(), expected.clone());
            matrix.reset(&pattern, (0..count).map(|_| identity));
            for edge in edges {
                let mut ends =
                    edge.map(|body| (pattern.inverse_order[body as usize] as usize, random()));
                ends.sort_by_key(|end| end.0);
                let speed: f64 =
                    ends.iter().map(|(pivot, w)| dense::dot(w, &expected[*pivot])).sum();
                for (pivot, w) in &ends {
                    dense::add_outer(&mut matrix.diagonal[*pivot], w, w, 1.0);
                    dense::add_scaled(&mut b[*pivot], w, speed);
                }
                dense::add_outer(
                    &mut matrix.upper[pattern.block(ends[0].0, ends[1].0)],
                    &ends[0].1,
                    &ends[1].1,
                    1.0,
                );
            }

            assert!(matrix.factor(&pattern));
            matrix.solve(&pattern, &mut b);
            assert!(
                b.as_flattened()
                    .iter()
                    .zip(expected.as_flattened())
                    .all(|(x, y)| (x - y).abs() < 1e-12)
            );
        }
    }

    #[test]
    fn a_tree_is_eliminated_without_fill() {
        let mut rng = fastrand::Rng::with_seed(4);
        let edges = (1..200).map(|body| [rng.u32(..body), body]).collect();
        assert_eq!(Pattern::of_edges(200, edges).columns.len(), 199);
    }
}
