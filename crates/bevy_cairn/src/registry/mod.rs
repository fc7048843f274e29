//! One world's map from entities to its bodies, colliders, joints, custom constraints and fields,
//! and the lists of entities that wait for work. An entity is *dirty* if the engine may not have
//! its present components.
//!
//! `sync`, which copies between the ECS and the engine, writes it. Besides that, `schedule` clears
//! `was_paused`, `origin` restates the kinematic targets, and the gameplay kit adds to
//! `teleported`. Snapshots copy it, and a restore replaces it. Contacts, queries, interpolation and
//! debug drawing read it.

mod kinematic_target;
mod moved_bodies;
mod stored;

use bevy::ecs::entity::{EntityHashMap, EntityHashSet, EntityIndexMap, EntityIndexSet};
use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use cairn_physics::{BodyId, ColliderId, ConstraintId, FieldId, JointId, Shape, WorldPoint};
pub(crate) use kinematic_target::{KinematicTarget, Phase};
pub(crate) use moved_bodies::{MovedBodies, MovedBodySearch};
pub(crate) use stored::StoredRegistry;

use crate::identity::PhysicsId;

/// The engine's id for each entity, and the entities that sync has yet to deal with.
///
/// No result may depend on entity ids. So each collection whose order matters is a list or an index
/// map, in the order of its insertions and removals, or in that of `sort`.
#[derive(Clone, Default)]
pub(crate) struct Registry {
    pub bodies: EntityHashMap<BodyId>,
    pub colliders: EntityHashMap<ColliderEntry>,
    pub joints: EntityIndexMap<JointEntry>,
    pub custom: EntityIndexMap<CustomEntry>,
    pub fields: EntityIndexMap<FieldEntry>,
    /// For each kinematic body, the pose to which the game has moved its `Transform`, if any.
    pub kinematic_targets: EntityIndexMap<KinematicTarget>,
    /// The length of the last frame in seconds. A kinematic body that was moved in that frame gets
    /// this long to reach its target.
    pub last_frame: f32,
    /// Bodies that are disabled or wait for a collider to be built. The engine has them as static.
    pub suspended: EntityHashSet,
    /// Bodies with another body among their ancestors.
    pub nested_bodies: EntityIndexSet,

    /// Entities whose body or collider may differ from the engine's.
    pub dirty: EntityIndexSet,
    /// Entities whose descendants may have another body, place or material.
    pub dirty_subtrees: EntityIndexSet,
    /// Joints that changed, or are not in the engine yet.
    pub dirty_joints: EntityIndexSet,
    /// Entities whose `Transform` may now mean another place in the world, because they lost their
    /// parent, or were disabled or enabled.
    pub reparented: Vec<Entity>,
    /// Entities that have gained a field or custom constraints since the last step, in order.
    pub added: EntityIndexSet,
    /// Bodies whose motion must be looked at although no scan will find them, such as those that
    /// the game moved while another world was stepped alone.
    pub edited: EntityIndexSet,
    /// The exact position of each body that has come from another world, until it is added here.
    pub arrivals: EntityHashMap<WorldPoint>,
    /// Whether a body was removed from the engine, suspended or resumed, so that joints must be
    /// checked again.
    pub body_removed: bool,
    /// Whether physics has looked for edits since the present pause began.
    pub was_paused: bool,

    /// Bodies whose `Transform` must be written although no step moved them.
    pub stale_transforms: Vec<Entity>,
    /// Bodies that the game has put somewhere else since physics last ran.
    pub teleported: Vec<Entity>,
}

/// A note that an entity has changed, by the list of the [`Registry`] that it goes in.
#[derive(Clone, Copy)]
pub(crate) enum Mark {
    Dirty,
    DirtySubtree,
    DirtyJoint,
    Reparented,
    Added,
}

/// A collider that is in the engine.
#[derive(Clone)]
pub(crate) struct ColliderEntry {
    pub id: ColliderId,
    pub body: BodyId,
    /// The body's entity. Without one, `body` is a static body that was made for this collider.
    pub owner: Option<Entity>,
    /// The shape and the stretch (scale, mirror and shear) that the engine's shape was made from.
    /// They are kept because stretching again may mean building a hull. Files do not store them, so
    /// this is `None` after a load.
    pub source: Option<(Shape, Mat3)>,
}

/// A joint that is in the engine, and its two bodies.
pub(crate) type JointEntry = (JointId, [BodyId; 2]);

/// The engine's ids for the constraints and degrees of freedom of one `CustomConstraints`, in its
/// order. One that is not in the engine has `None`. Files store the fields by name.
#[derive(Clone, Default)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct CustomEntry {
    pub constraints: Vec<Option<ConstraintId>>,
    pub dofs: Vec<Option<BodyId>>,
}

/// The gravity, wind and water fields of one entity. Files store the ids by name.
#[derive(Clone, Default)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct FieldEntry {
    /// The engine's id for the entity's gravity, its wind and its water, where the engine has them.
    pub ids: [Option<FieldId>; 3],
    /// A cache of the last `FieldRegion`: its shape and stretch, and then the stretched shape.
    #[cfg_attr(feature = "serialize", serde(skip))]
    pub region: Option<((Shape, Mat3), Shape)>,
}

/// The [`PhysicsId`] of any entity, disabled or not.
pub(crate) type Ids<'w, 's> = Query<'w, 's, &'static PhysicsId, Allow<Disabled>>;

impl Registry {
    pub fn body(&self, entity: Entity) -> Option<BodyId> {
        self.bodies.get(&entity).copied()
    }

    /// An entity's own body, or the static one that was made for its collider.
    pub fn body_or_implicit_static(&self, entity: Entity) -> Option<BodyId> {
        let bodiless = || self.colliders.get(&entity).filter(|it| it.owner.is_none());
        self.body(entity).or_else(|| Some(bodiless()?.body))
    }

    pub fn collider(&self, entity: Entity) -> Option<ColliderId> {
        self.colliders.get(&entity).map(|entry| entry.id)
    }

    /// Whether the engine has a body, a collider or a joint of this entity.
    pub fn knows(&self, entity: Entity) -> bool {
        self.bodies.contains_key(&entity)
            || self.colliders.contains_key(&entity)
            || self.joints.contains_key(&entity)
    }

    pub fn mark(&mut self, entity: Entity, mark: Mark) {
        match mark {
            Mark::Dirty => _ = self.dirty.insert(entity),
            Mark::DirtySubtree => _ = self.dirty_subtrees.insert(entity),
            Mark::DirtyJoint => _ = self.dirty_joints.insert(entity),
            Mark::Reparented => self.reparented.push(entity),
            Mark::Added => _ = self.added.insert(entity),
        }
    }

    /// Marks an entity's body, collider and joint as dirty, and the colliders of its descendants.
    pub fn mark_subtree_dirty(&mut self, entity: Entity) {
        self.dirty_subtrees.insert(entity);
        self.dirty_joints.insert(entity);
    }

    /// Sorts entities so that no result depends on the order of a query, which a rollback changes.
    /// Entities that are in the engine come first, by their ids there. New entities follow by their
    /// [`PhysicsId`], or else keep their order.
    pub fn sort(&self, entities: &mut EntityIndexSet, ids: &Ids) {
        entities.sort_by_cached_key(|&entity| {
            let known = (
                self.body(entity),
                self.collider(entity),
                self.joints.get(&entity).map(|joint| joint.0),
            );
            (known == (None, None, None), known, ids.get(entity).ok().copied())
        });
    }
}
