//! Sparse symmetric systems in 6 × 6 blocks, one for each body.

mod cholesky;
mod pattern;

pub(crate) use cholesky::BlockMatrix;
pub(crate) use pattern::{Pattern, PatternCache};
