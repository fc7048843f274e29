//! Indexes the entities of a snapshot and of the world, so that a restore can pair those that have
//! no `PhysicsId` by *signature*: their name, kind, shape and `Transform`. It only reads.
//! `similarity` does the pairing, and `ambiguity` checks what is left.
//!
//! A *record* holds an entity's id, name and place in the hierarchy. There is one for each
//! *tracked* entity, whose components snapshots hold, and for each of their ancestors.

use bevy::ecs::change_detection::Tick;
use bevy::ecs::entity::{EntityHashMap, EntityIndexSet};
use bevy::prelude::*;

use super::pairs::Pairs;
use super::signature::Signature;
use crate::config::SubWorld;
use crate::field::{GravityField, Water, Wind};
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
    /// The change tick of the snapshot, if the snapshot was taken in this run of the app.
    taken_at: Option<Tick>,
}

impl<'a> Candidates<'a> {
    /// Indexes both sides. `named_roots` are the world's entities that have a `Name`, a `Transform`
    /// and no parent.
    pub fn new(
        world: &'a World,
        contents: &'a Contents,
        present_records: &'a [EntityRecord],
        named_roots: Vec<Entity>,
    ) -> Self {
        let roots = present_records.iter().filter(|it| it.parent.is_none()).map(|it| it.entity);
        let roots: EntityIndexSet = roots.chain(named_roots).collect();
        // Each call gives the snapshot's values of one component, whose type is inferred.
        let (bodies, colliders) = (contents.values(), contents.values());
        let (joints, transforms) = (contents.values(), contents.values());
        let (gravities, winds, waters) = (
            contents.values::<GravityField>(),
            contents.values::<Wind>(),
            contents.values::<Water>(),
        );
        let sub_worlds = contents.values::<SubWorld>();
        let mut stored = EntityHashMap::new();
        for record @ EntityRecord { entity, name, .. } in &contents.records {
            let components = (
                bodies.get(entity).copied(),
                colliders.get(entity).copied(),
                joints.get(entity).copied(),
            );
            let transform = record.ancestor_transform.as_ref().or(transforms.get(entity).copied());
            let fields = [
                gravities.contains_key(entity),
                winds.contains_key(entity),
                waters.contains_key(entity),
                sub_worlds.contains_key(entity),
            ];
            let signature =
                Signature::new(name.as_ref(), components, fields, transform, record.is_tracked());
            stored.insert(*entity, (record, signature));
        }
        Self {
            world,
            contents,
            stored,
            present_records,
            present: present_records.iter().map(|record| (record.entity, record)).collect(),
            roots: roots.into_iter().collect(),
            taken_at: world.resource::<RestoreHistory>().tick_of(contents.provenance),
        }
    }

    /// The signature of an entity of the snapshot.
    pub fn stored_signature(&self, entity: Entity) -> Signature<'a> {
        self.stored[&entity].1
    }

    /// The signature of an entity of the world.
    pub fn present_signature(&self, entity: Entity) -> Signature<'a> {
        let entity_ref = self.world.entity(entity);
        let is_tracked = self.present.get(&entity).is_some_and(|record| record.is_tracked());
        // A snapshot without a tick is of format version 1, which stores no names. So the world's
        // names are left out too.
        let name = entity_ref.get::<Name>().filter(|_| self.contents.provenance.tick.is_some());
        let (body, collider, joint) = (entity_ref.get(), entity_ref.get(), entity_ref.get());
        let fields = [
            entity_ref.contains::<GravityField>(),
            entity_ref.contains::<Wind>(),
            entity_ref.contains::<Water>(),
            entity_ref.contains::<SubWorld>(),
        ];
        Signature::new(
            name,
            (body, collider, joint),
            fields,
            entity_ref.get::<Transform>(),
            is_tracked,
        )
    }

    /// Whether an entity of the world may still be paired by its signature: it is unpaired and has
    /// no `PhysicsId`. If the snapshot is of this run, the entity must also be newer than the
    /// snapshot, since an older entity cannot be the replacement of a despawned one.
    pub fn is_available(&self, entity: Entity, pairs: &Pairs) -> bool {
        let (entity_ref, now) = (self.world.entity(entity), self.world.read_change_tick());
        let is_new =
            self.taken_at.is_none_or(|tick| entity_ref.spawn_tick().is_newer_than(tick, now));
        is_new && !pairs.taken.contains(&entity) && !entity_ref.contains::<PhysicsId>()
    }
}
