//! The components by which a game names entities for snapshots, and adds entities to them.
//!
//! Scenes store a type under its `type_path`. So that must not change, though it is not the path of
//! this module.

use bevy::ecs::entity::{ComponentCloneCtx, SourceComponent};
use bevy::prelude::*;

/// Identifies a body, collider, joint or parent in a way that outlasts its `Entity`. No two
/// entities may have the same id.
///
/// A snapshot finds an entity by its id after the entity was respawned, or in another app. Entities
/// that are spawned for the same step are added to the simulation in ascending order of id, so that
/// results do not depend on the order of spawning.
///
/// A clone of an entity gets no id. Scenes and snapshots keep the id, and so does moving the
/// component to another entity.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Reflect)]
#[component(clone_behavior = Custom(move_but_never_clone))]
#[require(InSnapshots)]
#[reflect(Component, Default)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[type_path = "bevy_cairn::sync::snapshot"]
pub struct PhysicsId(pub u64);

/// The clone behaviour of [`PhysicsId`]. `Ignore` would also drop the id from scenes, and from
/// components that are moved.
fn move_but_never_clone(source: &SourceComponent, context: &mut ComponentCloneCtx) {
    if let Some(&id) = source.read::<PhysicsId>().filter(|_| context.moving()) {
        context.write_target_component(id);
    }
}

/// Makes an entity part of snapshots, as every body, collider and joint is.
///
/// A restore puts such an entity back in its place, respawns it if it has gone, and despawns it if
/// it was spawned after the snapshot. So give this component beforehand to a prop that is to become
/// a body later.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[reflect(Component, Default)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[type_path = "bevy_cairn::sync::snapshot"]
pub struct InSnapshots;
