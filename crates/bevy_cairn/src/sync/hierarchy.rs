//! Works out where an entity lies in the world from the `Transform`s above it, since
//! `GlobalTransform` is stale in the fixed loop. It also finds an entity's body and walks its
//! descendants. It only reads.
//!
//! A `Pose` in the world is in `f32`, relative to the floating origin. A `WorldPose` has its
//! position in `f64`. A *root* is an entity without a parent.

use bevy::ecs::entity::EntityHashSet;
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::limits::MAX_NESTING;
use cairn_physics::{Error, Norm, Pose, WorldPose};
use smallvec::SmallVec;

use super::Locator;
use crate::body::{ExactPosition, RigidBody};
use crate::error::too_deep;

/// The parent of any entity. A disabled one still places its descendants.
pub(super) type Parents<'w, 's> = Query<'w, 's, &'static ChildOf, Allow<Disabled>>;

/// The `ExactPosition` of any entity.
pub(super) type ExactPositions<'w, 's> = Query<'w, 's, &'static ExactPosition, Allow<Disabled>>;

/// An affine transform, split into a linear map and the rigid pose that is applied after it: a
/// point `p` goes to `pose · (stretch · p)`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Placement {
    pub pose: Pose,
    /// Scale, mirror and shear.
    pub stretch: Mat3,
}

impl Placement {
    pub const IDENTITY: Self = Self { pose: Pose::IDENTITY, stretch: Mat3::IDENTITY };

    /// Composes a chain of `transforms`, innermost first, with `self` as the outermost.
    fn nest(self, transforms: impl Iterator<Item = Transform>) -> Self {
        self.nest_all(&transforms.collect::<SmallVec<[_; 8]>>())
    }

    /// As `nest`, for a slice.
    fn nest_all(self, chain: &[Transform]) -> Self {
        chain.iter().rev().fold(self, |outer, inner| {
            // The outer stretch S is moved past the inner rotation R, by S·R = R·(Rᵀ·S·R). A
            // uniform scale commutes with R.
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

    /// A hash of the placement, by which a change is noticed.
    pub fn digest(&self) -> u64 {
        let Self { pose: Pose { position, rotation }, stretch } = self;
        crate::math::digest(
            position.as_ref().iter().chain(rotation.as_ref()).chain(stretch.as_ref()),
        )
    }

    /// Composes a chain of `transforms`, innermost first.
    pub fn of(transforms: impl Iterator<Item = Transform>) -> Self {
        Self::IDENTITY.nest(transforms)
    }
}

/// A placement that is split at the root of its hierarchy, whose position may have more digits than
/// its `Transform` holds.
pub(super) struct RootedPlacement {
    pub root: Entity,
    /// The translation of the root's `Transform`.
    pub root_translation: Vec3,
    /// The placement that the entity would have if that translation were zero.
    pub rest: Placement,
}

impl RootedPlacement {
    /// The placement of `entity`, given the `Transform` of any entity.
    pub fn of(entity: Entity, parents: &Parents, transform: impl Fn(Entity) -> Transform) -> Self {
        let mut root = (entity, Vec3::ZERO);
        let mut chain = SmallVec::<[_; 8]>::new();
        chain.extend(self_and_ancestors(entity, parents).inspect(|&it| root.0 = it).map(transform));
        chain.last_mut().into_iter().for_each(|it| root.1 = std::mem::take(&mut it.translation));
        Self { root: root.0, root_translation: root.1, rest: Placement::IDENTITY.nest_all(&chain) }
    }

    /// The pose in the world. The digits that the root's translation has lost come from the root's
    /// `ExactPosition`, or from its body in the engine.
    pub fn pose(&self, locator: Locator, exact: &ExactPositions) -> WorldPose {
        let root = locator.unround(self.root, self.root_translation, exact.get(self.root).ok());
        WorldPose::of(self.rest.pose, root)
    }
}

/// An entity and then its ancestors, of which there are at most [`MAX_NESTING`].
pub(super) fn self_and_ancestors(
    entity: Entity,
    parents: &Parents,
) -> impl Iterator<Item = Entity> {
    std::iter::successors(Some(entity), |&child| parents.get(child).ok().map(ChildOf::parent))
        .take(MAX_NESTING + 1)
}

/// Read access to the hierarchy and its `Transform`s, disabled entities included.
#[derive(SystemParam)]
pub(crate) struct Hierarchy<'w, 's> {
    transforms: Query<'w, 's, &'static Transform, Allow<Disabled>>,
    parents: Parents<'w, 's>,
    pub(super) exact: ExactPositions<'w, 's>,
    children: Query<'w, 's, &'static Children, Allow<Disabled>>,
    bodies: Query<'w, 's, &'static RigidBody, Allow<Disabled>>,
}

impl Hierarchy<'_, '_> {
    fn transform(&self, entity: Entity) -> Transform {
        self.transforms.get(entity).copied().unwrap_or_default()
    }

    /// The placement of an entity in the world, relative to the origin.
    pub(super) fn in_world(&self, entity: Entity) -> Placement {
        if !self.has_parent(entity) {
            return Placement::IDENTITY.nest_all(&[self.transform(entity)]);
        }
        Placement::of(
            self_and_ancestors(entity, &self.parents).map(|entity| self.transform(entity)),
        )
    }

    /// A digest of the placement of an entity's parent in the world, or zero if it has no parent.
    pub fn parent_digest(&self, entity: Entity) -> u64 {
        self.parents.get(entity).map_or(0, |parent| self.in_world(parent.parent()).digest())
    }

    /// The pose of an entity in full precision.
    pub(super) fn world_pose(&self, entity: Entity, locator: Locator) -> WorldPose {
        self.rooted(entity).pose(locator, &self.exact)
    }

    /// The placement of an entity in the world, split at its root.
    pub(super) fn rooted(&self, entity: Entity) -> RootedPlacement {
        RootedPlacement::of(entity, &self.parents, |it| self.transform(it))
    }

    /// The pose of an entity, relative to the origin.
    pub fn pose_of(&self, entity: Entity) -> Pose {
        self.in_world(entity).pose
    }

    pub(super) fn has_parent(&self, entity: Entity) -> bool {
        self.parents.contains(entity)
    }

    /// Fails if the entity has [`MAX_NESTING`] ancestors or more.
    pub(super) fn check_depth(&self, entity: Entity) -> Result<(), Error> {
        self_and_ancestors(entity, &self.parents)
            .nth(MAX_NESTING)
            .map_or(Ok(()), |_| Err(too_deep("the hierarchy above it")))
    }

    /// The kind of the nearest body above an entity.
    pub(super) fn body_above(&self, entity: Entity) -> Option<RigidBody> {
        self_and_ancestors(entity, &self.parents)
            .skip(1)
            .find_map(|entity| self.bodies.get(entity).ok().copied())
    }

    /// The nearest body on or above an entity.
    pub(super) fn body_of(&self, entity: Entity) -> Option<Entity> {
        self_and_ancestors(entity, &self.parents).find(|&entity| self.bodies.contains(entity))
    }

    /// The placement of an entity in the unscaled frame of `body`, which is the entity or an
    /// ancestor, and has this `stretch`.
    pub(super) fn in_body(&self, entity: Entity, body: Entity, stretch: Mat3) -> Placement {
        let frame = Placement { pose: Pose::IDENTITY, stretch };
        if entity == body {
            return frame;
        }
        let below = self_and_ancestors(entity, &self.parents).take_while(|&entity| entity != body);
        frame.nest(below.map(|entity| self.transform(entity)))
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
        let mut pending: Vec<_> = roots.rev().collect();
        let mut seen = EntityHashSet::with_capacity(pending.len());
        while let Some(entity) = pending.pop() {
            if seen.insert(entity) {
                visit(entity);
                pending.extend(self.children.get(entity).into_iter().flatten().rev());
            }
        }
    }
}
