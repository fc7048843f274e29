//! Honest dynamics: no energy from nothing, and no motion taken away.
//!
//! Run with `--nocapture` to see the figures of the tests that pass.

mod custom;
mod energy;
#[path = "../figures/mod.rs"]
mod figures;
mod forces;
mod gears;
mod impacts;
mod independence;
mod machines;
#[path = "../rig/mod.rs"]
mod rig;
mod rotation;
mod sleep;
mod subdivision;
