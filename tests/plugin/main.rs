//! Tests through the plugin, as a game would use it, at default settings under the deterministic
//! budget. They are one program, because each would take long to link.

mod bad_input;
mod bodies;
mod budget;
mod constructors;
mod contacts;
mod ecs;
mod edits;
mod everyday;
mod fast;
mod hard;
mod hierarchy;
mod hooks;
mod interpolation;
mod joints;
mod kinematic;
mod level;
mod machines;
mod materials;
mod queries;
mod rollback;
mod scenes;
mod schedule;
mod sim;
mod sleeping;
mod snapshots;
mod threads;
