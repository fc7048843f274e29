//! Lists the entities that a snapshot holds, with their ids, names and hierarchy. Taking a snapshot
//! stores the list, and a restore may compare it with the world's own. It only reads the world.

use bevy::ecs::change_detection::Tick;
use bevy::ecs::entity::{EntityHashMap, EntityHashSet};
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::system::SystemChangeTick;
use bevy::math::DVec3;
use bevy::prelude::*;

use super::worlds::Scope;
use crate::body::{ExactPosition, RigidBody};
use crate::collider::{Collider, ColliderConstructorHierarchy};
use crate::identity::{InSnapshots, PhysicsId};
use crate::joint::Joint;
use crate::sync::LastScan;
use crate::worlds::Worlds;

/// Matches the *tracked* entities, whose components snapshots hold.
pub(super) type Tracked = (
    Or<(
        With<RigidBody>,
        With<Collider>,
        With<Joint>,
        With<InSnapshots>,
        With<ColliderConstructorHierarchy>,
    )>,
    Allow<Disabled>,
);

/// A tracked entity, or an ancestor of one, with its place in the hierarchy. Files store the fields
/// by name.
#[derive(Clone)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct EntityRecord {
    pub entity: Entity,
    pub id: Option<PhysicsId>,
    #[cfg_attr(feature = "serialize", serde(default))]
    pub name: Option<Name>,
    pub parent: Option<Entity>,
    /// The entity's index among its parent's children.
    #[cfg_attr(feature = "serialize", serde(default, rename = "rank"))]
    pub child_index: u32,
    pub disabled: bool,
    /// The `Transform` of an ancestor that is not tracked, and whose components are therefore not
    /// stored. It is `None` exactly for a tracked entity.
    #[cfg_attr(feature = "serialize", serde(rename = "frame"))]
    pub ancestor_transform: Option<Transform>,
    /// The `ExactPosition` of such an ancestor.
    #[cfg_attr(feature = "serialize", serde(default))]
    pub ancestor_position: Option<DVec3>,
    /// Whether the entity got its parent, or an untracked ancestor was moved, after physics last
    /// looked for changes. A restore must then have physics look at the entity again.
    #[cfg_attr(feature = "serialize", serde(rename = "unseen"))]
    pub has_pending_move: bool,
}

impl EntityRecord {
    pub fn is_tracked(&self) -> bool {
        self.ancestor_transform.is_none()
    }
}

type Node = (Option<&'static Name>, Option<Ref<'static, ChildOf>>, Has<Disabled>);

/// A record for each tracked entity within `scope`, and then one for each of their other ancestors.
pub(super) fn record_entities(
    In(scope): In<Scope>,
    worlds: Res<Worlds>,
    tracked: Query<(Entity, Option<&PhysicsId>, Node), Tracked>,
    ancestors: Query<(Option<Ref<Transform>>, Option<&ExactPosition>, Node), Allow<Disabled>>,
    children: Query<&Children, Allow<Disabled>>,
    (last_scan, now): (Res<LastScan>, SystemChangeTick),
) -> Vec<EntityRecord> {
    let is_pending = |tick: Option<Tick>| {
        tick.is_some_and(|tick| tick.is_newer_than(last_scan.0, now.this_run()))
    };
    let record = |entity, (name, parent, disabled): (Option<&Name>, Option<Ref<ChildOf>>, bool)| {
        EntityRecord {
            entity,
            id: None,
            name: name.cloned(),
            has_pending_move: is_pending(parent.as_ref().map(Ref::last_changed)),
            parent: parent.map(|parent| parent.parent()),
            child_index: 0,
            disabled,
            ancestor_transform: None,
            ancestor_position: None,
        }
    };
    let mut records = Vec::new();
    let in_scope = |entity| scope.has_entity(entity, &worlds.homes);
    for (entity, id, node) in tracked.iter().filter(|it| in_scope(it.0)) {
        records.push(EntityRecord { id: id.copied(), ..record(entity, node) });
    }

    // The list grows as it is walked, so that the ancestors' own parents are added too.
    let (mut parents, mut child_indices) = (EntityHashSet::new(), EntityHashMap::new());
    let mut next = 0;
    while let Some(&EntityRecord { entity, parent, .. }) = records.get(next) {
        if let Some(parent) = parent.filter(|&parent| parents.insert(parent)) {
            child_indices.extend(children.get(parent).into_iter().flatten().copied().zip(0..));
            if let Ok((transform, exact, node)) = ancestors.get(parent)
                && !(tracked.contains(parent) && in_scope(parent))
            {
                let mut record = record(parent, node);
                record.has_pending_move |= is_pending(transform.as_ref().map(Ref::last_changed));
                record.ancestor_transform = Some(transform.as_deref().copied().unwrap_or_default());
                record.ancestor_position = exact.map(|exact| exact.0);
                records.push(record);
            }
        }
        records[next].child_index =
            parent.and_then(|_| child_indices.get(&entity).copied()).unwrap_or(0);
        next += 1;
    }
    records
}
