//! Sparse Cholesky factorisation, UᵀU = H, in 6 × 6 blocks.

use super::dense::{self, Matrix, Vector, ZERO};
use super::pattern::Pattern;

/// The upper triangle of a symmetric matrix, and after [`factor`](Self::factor) its factor.
#[derive(Debug, Default)]
pub(crate) struct BlockMatrix {
    pub diagonal: Vec<Matrix>,
    /// As the [`Pattern`] lists them.
    pub upper: Vec<Matrix>,
}

impl BlockMatrix {
    pub fn reset(&mut self, pattern: &Pattern, diagonal: impl Iterator<Item = Matrix>) {
        self.diagonal.clear();
        self.diagonal.extend(diagonal);
        self.upper.clear();
        self.upper.resize(pattern.neighbours.len(), [ZERO; 6]);
    }

    /// Returns whether the matrix was positive definite, as far as `f64` can tell.
    pub fn factor(&mut self, pattern: &Pattern) -> bool {
        for place in 0..self.diagonal.len() {
            if !dense::factor(&mut self.diagonal[place]) {
                return false;
            }
            let row = pattern.row(place);
            let (done, later) = self.upper.split_at_mut(row.end);
            done[row.clone()]
                .iter_mut()
                .for_each(|block| dense::divide(&self.diagonal[place], block));
            for i in row.clone() {
                let neighbour = pattern.neighbours[i] as usize;
                dense::subtract_product(&mut self.diagonal[neighbour], &done[i], &done[i]);
                // Elimination made the neighbours a clique, so each later one is in this one's row.
                let mut target = pattern.row(neighbour).start;
                for j in i + 1..row.end {
                    while pattern.neighbours[target] != pattern.neighbours[j] {
                        target += 1;
                    }
                    dense::subtract_product(&mut later[target - row.end], &done[i], &done[j]);
                }
            }
        }
        true
    }

    /// Solves Hx = b in place.
    pub fn solve(&self, pattern: &Pattern, b: &mut [Vector]) {
        for place in 0..b.len() {
            dense::forward(&self.diagonal[place], &mut b[place]);
            let known = b[place];
            for i in pattern.row(place) {
                let later = &mut b[pattern.neighbours[i] as usize];
                self.upper[i]
                    .iter()
                    .zip(known)
                    .for_each(|(row, x)| dense::add_scaled(later, row, -x));
            }
        }
        for place in (0..b.len()).rev() {
            for i in pattern.row(place) {
                let product = dense::apply(&self.upper[i], &b[pattern.neighbours[i] as usize]);
                dense::add_scaled(&mut b[place], &product, -1.0);
            }
            dense::backward(&self.diagonal[place], &mut b[place]);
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
