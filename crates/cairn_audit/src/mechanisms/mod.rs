//! The families of mechanisms. Each states the laws that it obeys.

pub mod bad_spawns;
pub mod breakables;
pub mod drives;
pub mod impacts;
pub mod landings;
pub mod orbits;
pub mod pendulums;
pub mod spinners;
