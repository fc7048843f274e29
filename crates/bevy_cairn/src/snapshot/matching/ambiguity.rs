//! Refuses to restore a snapshot from another run of the app if an unpaired entity of the snapshot
//! and one of the world may be the same object, which the restore would duplicate or wrongly
//! despawn. The check runs after all that can be recognised has been *paired*, and it only reads.
//!
//! An *id* is a [`PhysicsId`]. An entity is *tracked* if snapshots hold its components, and *solid*
//! if its role is `Moving` or `Fixed`: it has a body, a collider, or a field such as water.
//! [`Candidates`] indexes both sides: the snapshot's entities are *stored*, and the world's are
//! *present*. An entity's *signature* is its name, role, shape and `Transform`.

use bevy::prelude::*;
use cairn_physics::Error;
use cairn_physics::limits::MAX_NESTING;

use super::candidates::Candidates;
use super::pairs::Pairs;
use super::signature::Role;
use crate::body::RigidBody;
use crate::collider::{Collider, ColliderConstructorHierarchy};
use crate::identity::{InSnapshots, PhysicsId};
use crate::joint::Joint;
use crate::snapshot::history::SpawnedByRestore;
use crate::snapshot::records::EntityRecord;

/// Whether an entity has an id, has had a collider built for it, or was spawned with a physics
/// component or by a restore. Restoring a snapshot from another run of the app despawns such an
/// entity, unless the snapshot holds that entity.
pub(in crate::snapshot) fn belongs_to_physics(entity: EntityRef) -> bool {
    let ticks = [
        entity.get_change_ticks::<RigidBody>(),
        entity.get_change_ticks::<Collider>(),
        entity.get_change_ticks::<Joint>(),
        entity.get_change_ticks::<InSnapshots>(),
    ];
    entity.contains::<PhysicsId>()
        || entity.contains::<SpawnedByRestore>()
        // A collider constructor leaves `InSnapshots` beside the collider that it builds.
        || entity.contains::<Collider>() && entity.contains::<InSnapshots>()
        || ticks.into_iter().flatten().any(|ticks| ticks.added == entity.spawn_tick())
}

impl Candidates<'_> {
    /// Fails if the snapshot and the world both have unpaired entities without ids that could stand
    /// for each other. Entities that are left over on only one side are spawned or despawned.
    pub fn check_unpaired(&self, pairs: &Pairs) -> Result<(), Error> {
        // Whether the world lacks a match for a solid entity of the snapshot, and for one that is
        // neither solid nor a joint.
        let (mut lacks_solid, mut lacks_other) = (false, false);
        for record in &self.contents.records {
            if record.id.is_none() && record.is_tracked() && !pairs.has(record.entity) {
                match self.stored_signature(record.entity).role {
                    Role::Moving | Role::Fixed => lacks_solid = true,
                    Role::Other => lacks_other = true,
                    Role::Joint => {}
                }
            }
        }
        let is_ambiguous = |record: &&EntityRecord| {
            let entity = self.world.entity(record.entity);
            // An entity is available if it has neither a pair nor an id.
            let is_unpaired = record.is_tracked()
                && self.is_available(record.entity, pairs)
                && !self.is_under_unpaired_id(record.entity, pairs);
            match self.present_signature(record.entity).role {
                // This entity's colliders are still to be built, and may be those that are missing.
                _ if lacks_solid && entity.contains::<ColliderConstructorHierarchy>() => true,
                Role::Moving | Role::Fixed => is_unpaired && lacks_solid,
                Role::Other => {
                    is_unpaired && (lacks_other || lacks_solid && belongs_to_physics(entity))
                }
                Role::Joint => false,
            }
        };
        let Some(EntityRecord { entity, name, .. }) =
            self.present_records.iter().find(is_ambiguous)
        else {
            return Ok(());
        };
        let name = name.as_ref().map_or(String::new(), |name| format!(" \"{name}\""));
        Err(Error::invalid(
            "the snapshot",
            format_args!(
                "from another run, and it is ambiguous whether it holds entity {entity}{name}"
            ),
            "restored into an empty world, or into a finished level whose moving bodies have a PhysicsId",
        ))
    }

    /// Whether an entity of the world, or an ancestor, has an id that the snapshot lacks. The
    /// restore despawns such an entity in any case.
    fn is_under_unpaired_id(&self, entity: Entity, pairs: &Pairs) -> bool {
        let parent = |it: &Entity| self.present.get(it)?.parent;
        std::iter::successors(Some(entity), parent)
            .take(MAX_NESTING)
            .any(|it| !pairs.taken.contains(&it) && self.world.get::<PhysicsId>(it).is_some())
    }
}
