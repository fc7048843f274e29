//! A step's problem, for other solvers.
