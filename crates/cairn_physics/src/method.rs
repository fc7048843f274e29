//! The ways in which an island can be solved, as the statistics of a step report them.

/// How an island was solved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// By the base step: a fixed count of Gauss-Seidel iterations, with trees of joints solved
    /// directly.
    #[default]
    Sweep,
    /// By the base step, with more substeps.
    Substeps,
    /// By Newton's method on the whole island at once. The solve may stop short of convergence.
    Newton,
    /// By the scheme of Anitescu and Tasora, as `Settings::paper` asks.
    Paper,
    /// By shock propagation, which passes loads down from the top of a pile.
    Propagation,
}
