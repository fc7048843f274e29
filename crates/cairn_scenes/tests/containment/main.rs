//! Nothing passes through anything.
//!
//! Run with `--nocapture` to see the figures of the tests that pass.

mod containers;
mod crowds;
#[path = "../figures/mod.rs"]
mod figures;
mod games;
mod meshes;
mod projectiles;
#[path = "../rig/mod.rs"]
mod rig;
mod rooms;
mod seams;
mod sensors;
mod terrain;
