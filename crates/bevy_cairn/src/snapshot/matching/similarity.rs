//! For the restore of a snapshot, pairs the entities that have no `PhysicsId` by their signatures
//! (name, kind, shape and `Transform`) and their places in the hierarchy. It reads the
//! [`Candidates`] and adds to the [`Pairs`]. A *stored* entity is one of the snapshot, and a
//! *present* entity is one of the world. A *tracked* entity is one whose components snapshots hold.
//! Of its other ancestors they hold only the name and place.
//!
//! A nameless body that moves could be any such body, so it is never paired by its signature.

use bevy::ecs::entity::EntityHashSet;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;

use super::candidates::Candidates;
use super::pairs::Pairs;
use super::signature::{Criterion, Role, Signature};
use crate::joint::Joint;
use crate::snapshot::records::EntityRecord;

/// The rounds in which siblings are paired, the strictest first. `Place` compares whole signatures,
/// `Shape` all but the `Transform`, and `Name` only names. The flag says whether the world's entity
/// may be one that is neither tracked nor an ancestor of a tracked one.
const ROUNDS: [(Criterion, bool); 4] = [
    (Criterion::Place, false),
    (Criterion::Shape, false),
    (Criterion::Place, true),
    (Criterion::Name, true),
];

impl Candidates<'_> {
    /// Adds the pairs that follow from signatures, starting from the pairs that are known.
    pub fn pair_by_similarity(&self, pairs: &mut Pairs) {
        self.pair_parents(pairs);
        let added = self.pair_children(pairs);
        self.split_unconfirmed(&added, pairs);
        self.pair_joints(pairs);
    }

    /// Pairs the parents of each pair if their signatures are equal, and so on upwards. Parents
    /// that have a name may differ in their `Transform`.
    fn pair_parents(&self, pairs: &mut Pairs) {
        let records = self.contents.records.iter();
        let mut pending: Vec<_> =
            records.filter_map(|it| Some((it, *pairs.found.get(&it.entity)?))).collect();
        while let Some((record, entity)) = pending.pop() {
            let stored = record.parent.and_then(|it| self.stored.get(&it));
            let Some(&(parent_record, stored)) = stored else { continue };
            let Some(&ChildOf(parent)) = self.world.get(entity) else { continue };
            let mut present = self.present_signature(parent);
            if stored.name.is_some() {
                present.transform = stored.transform;
            }
            if parent_record.id.is_none()
                && (stored.name.is_some() || stored.role != Role::Moving)
                && self.is_available(parent, pairs)
                && stored == present
                && pairs.join(parent_record.entity, parent)
            {
                pending.push((parent_record, parent));
            }
        }
    }

    /// Pairs entities without a parent, and the children of each pair, and so on downwards. Returns
    /// the snapshot's entities that it has paired, each after its parent.
    fn pair_children(&self, pairs: &mut Pairs) -> Vec<Entity> {
        let records = &self.contents.records;
        let mut by_parent = HashMap::<_, Vec<_>>::new();
        for record in records.iter().filter(|record| record.id.is_none()) {
            by_parent.entry(record.parent).or_default().push(record);
        }
        for siblings in by_parent.values_mut() {
            siblings.sort_by_key(|it| (it.child_index, it.entity.index_u32()));
        }

        // The parents whose children are still to be paired. `None` stands for the top level.
        let paired = records.iter().map(|it| it.entity).filter(|&it| pairs.has(it));
        let mut pending: Vec<_> = paired.map(Some).chain([None]).collect();
        let mut added = Vec::new();
        while let Some(parent) = pending.pop() {
            let Some(stored) = by_parent.get(&parent) else { continue };
            let children: &[Entity] = match parent {
                None => &self.roots,
                Some(it) => self.world.get::<Children>(pairs.found[&it]).map_or(&[], |it| it),
            };
            for (criterion, includes_untracked) in ROUNDS {
                let mut present = children.to_vec();
                present.retain(|it| includes_untracked || self.present.contains_key(it));
                for (stored, present) in self.match_siblings(stored, &present, criterion, pairs) {
                    pairs.join(stored, present);
                    pending.push(Some(stored));
                    added.push(stored);
                }
            }
        }
        added
    }

    /// The new pairs among two lists of siblings. A *key* is the part of a signature that
    /// `criterion` compares. Siblings with one key are paired only if both sides have the same
    /// number of them. Several are paired in order, provided that none is a moving body, and that
    /// they are either children, which have an order, or fixed things in one place, which are
    /// interchangeable.
    fn match_siblings(
        &self,
        stored: &[&EntityRecord],
        present: &[Entity],
        criterion: Criterion,
        pairs: &Pairs,
    ) -> Vec<(Entity, Entity)> {
        let has_parent = stored[0].parent.is_some();
        let mut groups = HashMap::<Signature, (Vec<Entity>, Vec<Entity>)>::new();
        for entity in stored.iter().map(|it| it.entity).filter(|&it| !pairs.has(it)) {
            if let Some(key) = self.stored_signature(entity).key(criterion, has_parent) {
                groups.entry(key).or_default().0.push(entity);
            }
        }
        for &entity in present.iter().filter(|&&it| self.is_available(it, pairs)) {
            if let Some(key) = self.present_signature(entity).key(criterion, has_parent) {
                groups.entry(key).or_default().1.push(entity);
            }
        }

        let goes_by_order = |&it: &Entity| match (self.stored_signature(it).role, criterion) {
            (Role::Moving, _) => false,
            (Role::Fixed, Criterion::Place) => true,
            _ => has_parent,
        };
        let mut matches = Vec::new();
        for (stored, present) in groups.into_values() {
            if stored.len() == present.len()
                && (stored.len() == 1 || stored.iter().all(goes_by_order))
            {
                matches.extend(stored.into_iter().zip(present));
            }
        }
        matches
    }

    /// Removes each `added` pair of nameless, untracked ancestors that has no other pair below it.
    /// Two such entities in one place may well be unrelated.
    fn split_unconfirmed(&self, added: &[Entity], pairs: &mut Pairs) {
        let parent_of = |entity: &Entity| self.stored.get(entity)?.0.parent;
        let is_anonymous = |entity: Entity| {
            let signature = self.stored_signature(entity);
            signature.name.is_none() && !signature.is_tracked
        };
        let is_added: EntityHashSet = added.iter().copied().collect();
        let certain =
            pairs.found.keys().filter(|&&it| !is_anonymous(it) || !is_added.contains(&it));
        let mut confirmed: EntityHashSet = certain.filter_map(parent_of).collect();
        for entity in added.iter().rev().filter(|&&it| is_anonymous(it)) {
            match confirmed.contains(entity) {
                true => confirmed.extend(parent_of(entity)),
                false => pairs.split(*entity),
            }
        }
    }

    /// Pairs joints that have the same name and connect paired bodies.
    fn pair_joints(&self, pairs: &mut Pairs) {
        let mut present = HashMap::<_, Vec<_>>::new();
        for entity in self.present_records.iter().rev().map(|it| it.entity) {
            let Some(joint) = self.world.get::<Joint>(entity) else { continue };
            let Signature { name, role, .. } = self.present_signature(entity);
            if role == Role::Joint && self.is_available(entity, pairs) {
                let key = ([joint.body1, joint.body2].map(Some), name);
                present.entry(key).or_default().push(entity);
            }
        }
        let joints = self.contents.values::<Joint>();
        for &EntityRecord { entity, id, .. } in &self.contents.records {
            let Signature { name, role, .. } = self.stored_signature(entity);
            if id.is_some() || role != Role::Joint || pairs.has(entity) {
                continue;
            }
            let joint = joints[&entity];
            let bodies = [joint.body1, joint.body2].map(|body| pairs.found.get(&body).copied());
            if let Some(found) = present.get_mut(&(bodies, name)).and_then(Vec::pop) {
                pairs.join(entity, found);
            }
        }
    }
}
