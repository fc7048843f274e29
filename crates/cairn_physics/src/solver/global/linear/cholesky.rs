//! Sparse Cholesky factorisation, UᵀU = H, in 6 × 6 blocks.

use super::pattern::Pattern;
use crate::solver::dense::{self, Matrix, Vector, ZERO};

/// The upper triangle of a symmetric matrix, and after [`factor`](Self::factor) its factor.
#[derive(Debug, Default)]
pub(crate) struct BlockMatrix {
    pub diagonal: Vec<Matrix>,
    /// As the [`Pattern`] lists them.
    pub upper: Vec<Matrix>,
    /// For each column, the index of its block in the row that is being factored.
    targets: Vec<u32>,
}

impl BlockMatrix {
    pub fn reset(&mut self, pattern: &Pattern, diagonal: impl Iterator<Item = Matrix>) {
        self.diagonal.clear();
        self.diagonal.extend(diagonal);
        self.upper.clear();
        self.upper.resize(pattern.neighbours.len(), [ZERO; 6]);
    }

    /// Returns whether the matrix was positive definite, as far as `f64` can tell.
    ///
    /// It is left-looking: a row takes the updates of all earlier ones at once, while it is in the cache.
    #[inline(always)]
    pub fn factor(&mut self, pattern: &Pattern) -> bool {
        self.targets.resize(self.diagonal.len(), 0);
        for (place, diagonal) in self.diagonal.iter_mut().enumerate() {
            let row = pattern.row(place);
            let (done, rest) = self.upper.split_at_mut(row.start);
            for (i, &column) in pattern.neighbours[row.clone()].iter().enumerate() {
                self.targets[column as usize] = i as u32;
            }
            for tail in pattern.column(place) {
                let tail = tail.start as usize..tail.end as usize;
                let (blocks, columns) = (&done[tail.clone()], &pattern.neighbours[tail]);
                dense::subtract_product(diagonal, &blocks[0], &blocks[0]);
                // Elimination made the neighbours a clique, so each later one is in this row.
                for (block, &column) in blocks.iter().zip(columns).skip(1) {
                    let target = &mut rest[self.targets[column as usize] as usize];
                    dense::subtract_product(target, &blocks[0], block);
                }
            }
            if !dense::factor(diagonal) {
                return false;
            }
            for block in &mut rest[..row.len()] {
                dense::divide(diagonal, block);
            }
        }
        true
    }

    /// Solves Hx = b in place.
    #[inline(always)]
    pub fn solve(&self, pattern: &Pattern, b: &mut [Vector]) {
        for place in 0..b.len() {
            dense::forward(&self.diagonal[place], &mut b[place]);
            let known = b[place];
            for i in pattern.row(place) {
                let product = dense::apply(&self.upper[i], &known);
                dense::add_scaled(&mut b[pattern.neighbours[i] as usize], &product, -1.0);
            }
        }
        for place in (0..b.len()).rev() {
            let mut rest = b[place];
            for i in pattern.row(place) {
                let known = &b[pattern.neighbours[i] as usize];
                for (rest, row) in rest.iter_mut().zip(&self.upper[i]) {
                    *rest -= dense::dot(row, known);
                }
            }
            dense::backward(&self.diagonal[place], &mut rest);
            b[place] = rest;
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
                let mut ends = edge.map(|seat| (pattern.places[seat as usize] as usize, random()));
                ends.sort_by_key(|end| end.0);
                let speed: f64 =
                    ends.iter().map(|(place, w)| dense::dot(w, &expected[*place])).sum();
                for (place, w) in &ends {
                    dense::add_outer(&mut matrix.diagonal[*place], w, w, 1.0);
                    dense::add_scaled(&mut b[*place], w, speed);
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
        let edges = (1..200).map(|seat| [rng.u32(..seat), seat]).collect();
        assert_eq!(Pattern::of_edges(200, edges).neighbours.len(), 199);
    }
}
