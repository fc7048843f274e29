//! Reads and writes poses in the world for grabs and ragdolls, by composing `Transform`s up the
//! hierarchy, since `GlobalTransform` is stale in the fixed loop. Only `place` writes, to one
//! `Transform`.

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::Norm;

use crate::limits::MAX_NESTING;

/// Access to every `Transform`, in its parent's frame or in the world.
#[derive(SystemParam)]
pub(super) struct WorldTransforms<'w, 's> {
    transforms: Query<'w, 's, &'static mut Transform>,
    parents: Query<'w, 's, &'static ChildOf>,
}

impl WorldTransforms<'_, '_> {
    /// The ancestors of an entity, the nearest first.
    pub fn ancestors(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        self.parents.iter_ancestors(entity).take(MAX_NESTING)
    }

    pub fn try_local(&self, entity: Entity) -> Option<Transform> {
        self.transforms.get(entity).ok().copied()
    }

    /// An entity's `Transform`, or the identity if it has none.
    pub fn local(&self, entity: Entity) -> Transform {
        self.try_local(entity).unwrap_or_default()
    }

    /// An entity's `Transform` composed with those of its ancestors.
    pub fn in_world(&self, entity: Entity) -> Transform {
        self.ancestors(entity).fold(self.local(entity), |inner, outer| self.local(outer) * inner)
    }

    /// Puts an entity at a pose of the world. It keeps its scale.
    pub fn place(&mut self, entity: Entity, position: Vec3, rotation: Quat) {
        let outer = self.ancestors(entity).next().map_or(default(), |parent| self.in_world(parent));
        let back = outer.rotation.conjugate();
        let translation = back * (position - outer.translation) / outer.scale;
        if let Ok(mut transform) = self.transforms.get_mut(entity) {
            let (rotation, scale) = ((back * rotation).unit(), transform.scale);
            transform.set_if_neq(Transform { translation, rotation, scale });
        }
    }
}
