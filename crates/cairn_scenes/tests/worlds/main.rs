//! Large worlds, and what fills them.
//!
//! Run with `--nocapture` to see the figures of the tests that pass.

mod blasts;
mod far;
#[path = "../figures/mod.rs"]
mod figures;
mod gravity;
#[path = "../rig/mod.rs"]
mod rig;
mod water;
mod wind;
