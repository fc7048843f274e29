//! Rigid things stay rigid: in great numbers, in large islands, and when a budget cuts the work.
//!
//! Nothing sleeps, and what stands must fall once its supports are gone. Run with `--nocapture` to
//! see the figures of the tests that pass.

mod crowds;
mod disturbed;
#[path = "../figures/mod.rs"]
mod figures;
mod joints;
mod piles;
mod scenes;
mod short_of_time;
mod trial;
mod unloading;
