//! The components by which a game names entities for snapshots, and adds entities to them.
//!
//! Stored scenes name a component by its `type_path`, so those stay as they were released.

use bevy::ecs::entity::{ComponentCloneCtx, SourceComponent};
use bevy::prelude::*;

/// Names a body, collider, joint or parent in a way that outlasts its `Entity`. No two may have the same.
///
/// A snapshot finds an entity by it after that was respawned, or in another app. What is spawned for one
/// step enters the engine in its order, so that results do not depend on the order of spawning.
///
/// A clone of an entity does not get its id. Scenes, snapshots and components that are moved to another entity keep it.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Reflect)]
#[component(clone_behavior = Custom(move_but_never_clone))]
#[require(InSnapshots)]
#[reflect(Component, Default)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[type_path = "bevy_cairn::sync::snapshot"]
pub struct PhysicsId(pub u64);

/// The clone behaviour of [`PhysicsId`]. `Ignore` would also drop the id from scenes, and from components that are moved.
fn move_but_never_clone(source: &SourceComponent, context: &mut ComponentCloneCtx) {
    if let Some(&id) = source.read::<PhysicsId>().filter(|_| context.moving()) {
        context.write_target_component(id);
    }
}

/// Makes an entity part of snapshots, as every body, collider and joint is.
///
/// A restore puts such an entity back in its place, respawns it if it has gone, and despawns it if it was spawned
/// since. So give this beforehand to a prop that is to become a body later.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[reflect(Component, Default)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[type_path = "bevy_cairn::sync::snapshot"]
pub struct InSnapshots;
