//! Tests through the plugin, as a game would use it, at default settings, under the deterministic
//! budget or on a scripted clock. They are one program, because each would take long to link.

mod bad_input;
mod bodies;
mod budget;
mod clock;
mod constructors;
mod contacts;
mod ecs;
mod edits;
mod everyday;
mod fast;
mod fixtures;
mod hard;
mod hierarchy;
mod hooks;
mod interpolation;
mod joints;
mod kinematic;
mod level;
mod machines;
mod materials;
mod origin;
mod pauses;
mod prefabs;
mod queries;
mod registry;
mod rigidity;
mod rollback;
mod saved_games;
mod scenes;
mod schedule;
mod sim;
mod sleeping;
mod snapshots;
mod threads;
mod triangle_materials;
