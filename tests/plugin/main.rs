//! Tests through the plugin, as a game would use it, at default settings under the deterministic
//! budget. They are one program, because each would take long to link.

mod bad_input;
mod bodies;
mod ecs;
mod everyday;
mod hard;
mod joints;
mod machines;
mod materials;
mod schedule;
mod sim;
mod sleeping;
