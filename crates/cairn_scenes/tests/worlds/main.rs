//! Large worlds, and what fills them.
//!
//! Run with `--nocapture` to see the figures of the tests that pass.

mod far;
#[path = "../figures/mod.rs"]
mod figures;
#[path = "../rig/mod.rs"]
mod rig;
