//! The families of structures. Each says why physics has it stand, or fall.

pub mod frames;
mod grid;
pub mod hanging;
pub mod overhang;
pub mod piles;
mod thrust_line;
pub mod vaults;
