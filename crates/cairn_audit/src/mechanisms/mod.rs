//! The families of mechanisms. Each states the laws that it obeys.

pub mod blows;
pub mod breakables;
pub mod drives;
pub mod landings;
pub mod misfits;
pub mod orbits;
pub mod pendulums;
pub mod spinners;
