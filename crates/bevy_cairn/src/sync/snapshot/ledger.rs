//! The [`Registry`] as plain lists, to be stored or to have its entities renamed.

use bevy::prelude::*;
use cairn_physics::{BodyId, ColliderId, JointId};

use crate::sync::Registry;
use crate::sync::colliders::Entry;
use crate::sync::glide::Glide;

#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Ledger {
    bodies: Vec<(Entity, BodyId)>,
    /// Each with its body, and that body's entity.
    colliders: Vec<(Entity, ColliderId, BodyId, Option<Entity>)>,
    joints: Vec<(Entity, (JointId, [BodyId; 2]))>,
    glides: Vec<(Entity, Glide)>,
    dirty: Vec<Entity>,
    dirty_trees: Vec<Entity>,
    dirty_joints: Vec<Entity>,
    orphans: Vec<Entity>,
    moved: Vec<Entity>,
    teleported: Vec<Entity>,
    held: Vec<Entity>,
    nested: Vec<Entity>,
    lost_body: bool,
}

/// Converts between the two, whose maps and sets of entities have the same names.
macro_rules! conversions {
    (maps: $($map:ident)*; sets: $($set:ident)*) => {
        impl Ledger {
            pub fn of(registry: &Registry) -> Self {
                let entry = |(&entity, entry): (_, &Entry)| (entity, entry.id, entry.body, entry.owner);
                Self {
                    $($map: registry.$map.iter().map(|(&entity, &value)| (entity, value)).collect(),)*
                    $($set: registry.$set.iter().copied().collect(),)*
                    colliders: registry.colliders.iter().map(entry).collect(),
                    lost_body: registry.lost_body,
                }
            }

            /// Without the `original`, shapes are stretched again when they are next looked at.
            pub fn open(self, rename: impl Fn(Entity) -> Entity, original: Option<&Registry>) -> Registry {
                let entry = |(entity, id, body, owner): (Entity, _, _, Option<Entity>)| {
                    let source = original.and_then(|original| original.colliders.get(&entity)?.source.clone());
                    (rename(entity), Entry { id, body, owner: owner.map(&rename), source })
                };
                Registry {
                    $($map: self.$map.into_iter().map(|(entity, value)| (rename(entity), value)).collect(),)*
                    $($set: self.$set.into_iter().map(&rename).collect(),)*
                    colliders: self.colliders.into_iter().map(entry).collect(),
                    lost_body: self.lost_body,
                    ..default()
                }
            }
        }
    };
}

conversions!(maps: bodies joints glides; sets: dirty dirty_trees dirty_joints orphans moved teleported held nested);
