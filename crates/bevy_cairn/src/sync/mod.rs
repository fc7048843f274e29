//! Carries the game's edits from the ECS to the engine, and the results of a step back.
//!
//! Changes and removals only mark an entity as *dirty*, in its world's `Registry`, which also
//! holds the engine's id for each entity. [`reconcile()`] then reads what that entity is *now* and
//! makes the engine agree, so the order in which components came and went does not matter. Poses
//! and velocities, which change all the time, skip that: [`track_motion`] hands them straight to
//! the engine. Bad input is left out of the engine, and reported as a *fault*.
//!
//! | When | Modules |
//! |---|---|
//! | Each time physics runs | `required`, `membership`, `exact`, `changes`, `motion`, then `reconcile` with `bodies`, `colliders`, `mass` and `joints`, then `owners` and `fields` |
//! | Before a step | `membership`, `motion`, `kinematic`, `loads`, `custom` |
//! | After a step | `writeback`, `custom`, `transforms`, `exact` |
//!
//! Those modules share `change_ticks`, `hierarchy` and `simulation`. `scenes` runs when a scene has
//! been spawned.

mod bodies;
mod change_ticks;
mod changes;
mod colliders;
mod custom;
mod exact;
mod fields;
mod hierarchy;
mod joints;
mod kinematic;
mod loads;
mod mass;
mod membership;
mod motion;
mod owners;
mod reconcile;
mod required;
#[cfg(feature = "bevy_scene")]
mod scenes;
mod simulation;
mod transforms;
mod writeback;

pub(crate) use change_ticks::{WritebackTicks, with_own_tick};
pub(crate) use changes::{LastScan, find_changes, observe_components, observe_disabling};
pub(crate) use custom::{apply_custom, write_custom};
pub(crate) use exact::{Locator, read_exact_positions, write_exact_positions};
pub(crate) use fields::apply_fields;
pub(crate) use hierarchy::Hierarchy;
pub(crate) use kinematic::{detect_frame_moves, drive_to_targets, skip_tick_moves};
pub(crate) use loads::{apply_loads, drop_forces, put_back_loads, take_idle_loads};
pub(crate) use membership::{assign_new_entities, assign_worlds, report_bad_names};
pub(crate) use motion::{LastMotionScan, track_late_motion, track_motion};
pub(crate) use reconcile::reconcile;
pub(crate) use required::restore_required_components;
#[cfg(feature = "bevy_scene")]
pub(crate) use scenes::place_scene_instance;
use simulation::{Simulation, Simulations};
pub(crate) use transforms::write_transforms;
pub(crate) use writeback::{
    reject_runaway_bodies, write_aabb, write_bodies, write_joints, write_teleported_bounds,
};
