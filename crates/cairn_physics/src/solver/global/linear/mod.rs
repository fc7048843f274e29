//! Sparse symmetric systems in 6 × 6 blocks, with one row of blocks for each body. Newton's method
//! solves them by Cholesky factorisation: `pattern` is its symbolic phase, and `cholesky` its
//! numeric phase.

mod cholesky;
mod pattern;

pub(crate) use cholesky::BlockMatrix;
pub(crate) use pattern::{Pattern, PatternCache};
