//! The two sides that are compared by signature: the snapshot's entities and the world's. It only
//! reads them.

use bevy::ecs::change_detection::Tick;
use bevy::ecs::entity::{EntityHashMap, EntityIndexSet};
use bevy::prelude::*;

use super::pairs::Pairs;
use super::signature::Signature;
use crate::identity::PhysicsId;
use crate::snapshot::contents::Contents;
use crate::snapshot::history::RestoreHistory;
use crate::snapshot::records::EntityRecord;

/// The entities of a snapshot (*stored*) and of the world (*present*), indexed for comparison.
pub(super) struct Candidates<'a> {
    pub world: &'a World,
    pub contents: &'a Contents,
    /// The record and signature of each entity of the snapshot.
    pub stored: EntityHashMap<(&'a EntityRecord, Signature<'a>)>,
    /// The records that a snapshot of the world would have now.
    pub present_records: &'a [EntityRecord],
    /// `present_records` by entity.
    pub present: EntityHashMap<&'a EntityRecord>,
    /// The entities without a parent that are in `present`, or have a `Name` and a `Transform`.
    pub roots: Vec<Entity>,
    /// When the snapshot was taken, if that was in this run.
    taken_at: Option<Tick>,
}

impl<'a> Candidates<'a> {
    pub fn new(
        world: &'a World,
        contents: &'a Contents,
        present_records: &'a [EntityRecord],
        named_roots: Vec<Entity>,
    ) -> Self {
        let roots = present_records.iter().filter(|it| it.parent.is_none()).map(|it| it.entity);
        let roots: EntityIndexSet = roots.chain(named_roots).collect();
        let (bodies, colliders) = (contents.values(), contents.values());
        let (joints, transforms) = (contents.values(), contents.values());
        let mut stored = EntityHashMap::new();
        for record @ EntityRecord { entity, name, .. } in &contents.records {
            let parts = (
                bodies.get(entity).copied(),
                colliders.get(entity).copied(),
                joints.get(entity).copied(),
            );
            let transform = record.ancestor_transform.as_ref().or(transforms.get(entity).copied());
            let signature = Signature::new(name.as_ref(), parts, transform, record.is_tracked());
            stored.insert(*entity, (record, signature));
        }
        Self {
            world,
            contents,
            stored,
            present_records,
            present: present_records.iter().map(|record| (record.entity, record)).collect(),
            roots: roots.into_iter().collect(),
            taken_at: world.resource::<RestoreHistory>().tick_of(contents.origin),
        }
    }

    /// The signature of an entity of the snapshot.
    pub fn stored_signature(&self, entity: Entity) -> Signature<'a> {
        self.stored[&entity].1
    }

    /// The signature of an entity of the world.
    pub fn present_signature(&self, entity: Entity) -> Signature<'a> {
        let it = self.world.entity(entity);
        let is_tracked = self.present.get(&entity).is_some_and(|record| record.is_tracked());
        // A file of version 1 has no tick and no names, so the world's names are left out too.
        let name = it.get().filter(|_| self.contents.origin.tick.is_some());
        Signature::new(name, (it.get(), it.get(), it.get()), it.get(), is_tracked)
    }

    /// Whether an entity of the world may still be paired by its signature. One that is older than a
    /// snapshot of this run cannot be an entity that has been despawned since.
    pub fn is_available(&self, entity: Entity, pairs: &Pairs) -> bool {
        let (it, now) = (self.world.entity(entity), self.world.read_change_tick());
        let is_new = self.taken_at.is_none_or(|tick| it.spawn_tick().is_newer_than(tick, now));
        is_new && !pairs.taken.contains(&entity) && !it.contains::<PhysicsId>()
    }
}
