//! Converts the [`Registry`], which has the engine's id for each entity and the entities that wait
//! for work, to plain lists and back. A snapshot uses the lists to write the registry to a file, or
//! to replace its entities with those of the world that it is restored into.

use bevy::prelude::*;
use cairn_physics::{BodyId, ColliderId, WorldPoint};

use super::{ColliderEntry, CustomEntry, FieldEntry, JointEntry, KinematicTarget, Registry};

/// The fields of a [`Registry`] that outlast a step. [`Registry`] documents each under the same
/// name. Files store them under their `serde` names, which must not change.
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct StoredRegistry {
    bodies: Vec<(Entity, BodyId)>,
    /// For each collider: its entity, its id, its body's id, and its body's entity. The last is
    /// `None` if the body is a static one that was made for this collider.
    colliders: Vec<(Entity, ColliderId, BodyId, Option<Entity>)>,
    joints: Vec<(Entity, JointEntry)>,
    #[cfg_attr(feature = "serialize", serde(rename = "glides"))]
    kinematic_targets: Vec<(Entity, KinematicTarget)>,
    dirty: Vec<Entity>,
    #[cfg_attr(feature = "serialize", serde(rename = "dirty_trees"))]
    dirty_subtrees: Vec<Entity>,
    dirty_joints: Vec<Entity>,
    #[cfg_attr(feature = "serialize", serde(rename = "orphans"))]
    reparented: Vec<Entity>,
    #[cfg_attr(feature = "serialize", serde(rename = "moved"))]
    stale_transforms: Vec<Entity>,
    teleported: Vec<Entity>,
    #[cfg_attr(feature = "serialize", serde(rename = "held"))]
    suspended: Vec<Entity>,
    #[cfg_attr(feature = "serialize", serde(rename = "nested"))]
    nested_bodies: Vec<Entity>,
    #[cfg_attr(feature = "serialize", serde(rename = "lost_body"))]
    body_removed: bool,
    #[cfg_attr(feature = "serialize", serde(default))]
    last_frame: f32,
    #[cfg_attr(feature = "serialize", serde(default))]
    custom: Vec<(Entity, CustomEntry)>,
    #[cfg_attr(feature = "serialize", serde(default))]
    fields: Vec<(Entity, FieldEntry)>,
    #[cfg_attr(feature = "serialize", serde(default))]
    edited: Vec<Entity>,
    #[cfg_attr(feature = "serialize", serde(default))]
    added: Vec<Entity>,
    #[cfg_attr(feature = "serialize", serde(default))]
    arrivals: Vec<(Entity, WorldPoint)>,
}

/// Writes the conversions between [`Registry`] and [`StoredRegistry`], whose fields have the same
/// names.
macro_rules! conversions {
    (maps: $($map:ident)*; sets: $($set:ident)*) => {
        impl StoredRegistry {
            pub fn of(registry: &Registry) -> Self {
                let entry = |(&entity, entry): (_, &ColliderEntry)| (entity, entry.id, entry.body, entry.owner);
                Self {
                    $($map: registry.$map.iter().map(|(&entity, value)| (entity, value.clone())).collect(),)*
                    $($set: registry.$set.iter().copied().collect(),)*
                    colliders: registry.colliders.iter().map(entry).collect(),
                    body_removed: registry.body_removed,
                    last_frame: registry.last_frame,
                }
            }

            /// The registry, with every entity mapped. The `original` that this was made from
            /// supplies the shape and scale from which each collider's shape in the engine was
            /// made. Without it, the shape is scaled again when the collider is next synced to the
            /// engine.
            pub fn into_registry(self, map_entity: impl Fn(Entity) -> Entity, original: Option<&Registry>) -> Registry {
                let entry = |(entity, id, body, owner): (Entity, _, _, Option<Entity>)| {
                    let source = original.and_then(|original| original.colliders.get(&entity)?.source.clone());
                    (map_entity(entity), ColliderEntry { id, body, owner: owner.map(&map_entity), source })
                };
                Registry {
                    $($map: self.$map.into_iter().map(|(entity, value)| (map_entity(entity), value)).collect(),)*
                    $($set: self.$set.into_iter().map(&map_entity).collect(),)*
                    colliders: self.colliders.into_iter().map(entry).collect(),
                    body_removed: self.body_removed,
                    last_frame: self.last_frame,
                    ..default()
                }
            }
        }
    };
}

conversions!(
    maps: bodies joints custom fields kinematic_targets arrivals;
    sets: dirty dirty_subtrees dirty_joints added edited reparented stale_transforms teleported suspended nested_bodies
);
