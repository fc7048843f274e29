//! Where an entity lies, from the `Transform`s above it. `GlobalTransform` is stale in the fixed loop.

use bevy::ecs::entity::EntityHashSet;
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::limits::MAX_NESTING;
use cairn_physics::{Error, Norm, Pose};
use smallvec::SmallVec;

use crate::RigidBody;

pub(crate) fn too_deep(field: &'static str) -> Error {
    Error::invalid(field, "deeper", format_args!("at most {MAX_NESTING} levels"))
}

/// A disabled entity still places its descendants.
pub(super) type Parents<'w, 's> = Query<'w, 's, &'static ChildOf, Allow<Disabled>>;

/// A pose, and before it a linear map for scale, mirror and shear.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Placement {
    pub pose: Pose,
    pub stretch: Mat3,
}

impl Placement {
    pub const IDENTITY: Self = Self { pose: Pose::IDENTITY, stretch: Mat3::IDENTITY };

    /// Of the first of `transforms`, each of which lies in the next, and the last in `self`.
    fn nest(self, transforms: impl Iterator<Item = Transform>) -> Self {
        let chain: SmallVec<[_; 8]> = transforms.collect();
        chain.iter().rev().fold(self, |outer, inner| {
            let stretch = if outer.stretch == Mat3::IDENTITY * outer.stretch.x_axis.x {
                outer.stretch
            } else {
                let turn = Mat3::from_quat(inner.rotation / inner.rotation.norm());
                turn.transpose() * outer.stretch * turn
            };
            let local = Pose::new(outer.stretch * inner.translation, inner.rotation);
            let pose = if outer.pose == Pose::IDENTITY { local } else { outer.pose * local };
            Self { pose, stretch: stretch * Mat3::from_diagonal(inner.scale) }
        })
    }

    pub fn digest(&self) -> u64 {
        let Self { pose: Pose { position, rotation }, stretch } = self;
        super::digest(position.as_ref().iter().chain(rotation.as_ref()).chain(stretch.as_ref()))
    }

    /// Of the first of `transforms` in the world.
    pub fn of(transforms: impl Iterator<Item = Transform>) -> Self {
        Self::IDENTITY.nest(transforms)
    }
}

/// An entity, and then its ancestors, up to one past the limit.
pub(super) fn lineage(entity: Entity, parents: &Parents) -> impl Iterator<Item = Entity> {
    std::iter::successors(Some(entity), |&child| parents.get(child).ok().map(ChildOf::parent))
        .take(MAX_NESTING + 1)
}

#[derive(SystemParam)]
pub(crate) struct Hierarchy<'w, 's> {
    transforms: Query<'w, 's, &'static Transform, Allow<Disabled>>,
    parents: Parents<'w, 's>,
    children: Query<'w, 's, &'static Children, Allow<Disabled>>,
    bodies: Query<'w, 's, &'static RigidBody, Allow<Disabled>>,
}

impl Hierarchy<'_, '_> {
    fn transform(&self, entity: Entity) -> Transform {
        self.transforms.get(entity).copied().unwrap_or_default()
    }

    pub(super) fn in_world(&self, entity: Entity) -> Placement {
        Placement::of(lineage(entity, &self.parents).map(|entity| self.transform(entity)))
    }

    /// A digest of where an entity's parent lies, or zero without one.
    pub(super) fn outer(&self, entity: Entity) -> u64 {
        self.parents.get(entity).map_or(0, |parent| self.in_world(parent.parent()).digest())
    }

    pub fn pose_of(&self, entity: Entity) -> Pose {
        self.in_world(entity).pose
    }

    pub(super) fn check_depth(&self, entity: Entity) -> Result<(), Error> {
        lineage(entity, &self.parents)
            .nth(MAX_NESTING)
            .map_or(Ok(()), |_| Err(too_deep("the hierarchy above it")))
    }

    /// The kind of the nearest body above an entity.
    pub(super) fn body_above(&self, entity: Entity) -> Option<RigidBody> {
        lineage(entity, &self.parents)
            .skip(1)
            .find_map(|entity| self.bodies.get(entity).ok().copied())
    }

    /// The nearest body on or above an entity.
    pub(super) fn body_of(&self, entity: Entity) -> Option<Entity> {
        lineage(entity, &self.parents).find(|&entity| self.bodies.contains(entity))
    }

    /// In the unscaled frame of `body`, which is the entity or above it, and has this `stretch`.
    pub(super) fn in_body(&self, entity: Entity, body: Entity, stretch: Mat3) -> Placement {
        let below = lineage(entity, &self.parents).take_while(|&entity| entity != body);
        Placement { pose: Pose::IDENTITY, stretch }.nest(below.map(|entity| self.transform(entity)))
    }

    pub(super) fn children(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        self.children.get(entity).into_iter().flatten().copied()
    }

    /// Visits these entities and all their descendants, each once.
    pub(super) fn visit_below(
        &self,
        roots: impl DoubleEndedIterator<Item = Entity>,
        mut visit: impl FnMut(Entity),
    ) {
        let (mut pending, mut seen): (Vec<_>, _) = (roots.rev().collect(), EntityHashSet::new());
        while let Some(entity) = pending.pop() {
            if seen.insert(entity) {
                visit(entity);
                pending.extend(self.children.get(entity).into_iter().flatten().rev());
            }
        }
    }
}
