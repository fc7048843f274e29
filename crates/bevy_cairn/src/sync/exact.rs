//! Positions in full precision. The engine has them in `f64`, while `Position` and `Transform` are
//! in `f32`, relative to the floating origin. This file recovers the digits that those two have
//! lost, and keeps each [`ExactPosition`] in step with them: an edit of it is written to the
//! `Position` or `Transform` before a step, and it is updated after the step.
//!
//! A coordinate that the game has not changed is the rounding of an exact one that physics knows,
//! and stands for that. Any other is taken as it is. A *root* is an entity without a parent.

use bevy::ecs::entity_disabling::Disabled;
use bevy::math::DVec3;
use bevy::prelude::*;
use cairn_physics::WorldPoint;

use crate::body::{BodyLink, ExactPosition, KnownExactPosition, Position};
use crate::engine::Engine;
use crate::registry::Registry;
use crate::worlds::{WorldState, Worlds};

/// The point that `rounded`, which is relative to `origin`, stands for. Each coordinate is that of
/// the first of the `known` points that rounds to it, or else that of `origin + rounded`.
pub(crate) fn unround<const N: usize>(
    rounded: Vec3,
    origin: WorldPoint,
    known: [Option<WorldPoint>; N],
) -> WorldPoint {
    known.into_iter().flatten().rfold(origin + rounded.into(), |best, known| {
        let agrees = Vec3::from(known - origin).cmpeq(rounded);
        WorldPoint(DVec3::select(agrees, known.0, best.0))
    })
}

/// Read access to the engine and to the registry of its ids, for finding an entity's exact
/// position.
#[derive(Clone, Copy)]
pub(crate) struct Locator<'a> {
    pub engine: &'a Engine,
    pub registry: &'a Registry,
}

impl<'a> Locator<'a> {
    /// The locator of an entity's world, or of the default world if it is in none.
    pub fn of(worlds: &'a Worlds, entity: Entity) -> Self {
        let WorldState { engine, registry, .. } =
            worlds.of(entity).unwrap_or(&worlds.states.default);
        Self { engine, registry }
    }

    /// The position of an entity's body in the engine, or in the one that it has just left.
    pub fn in_engine(&self, entity: Entity) -> Option<WorldPoint> {
        let here = || Some(self.engine.body(self.registry.body(entity)?)?.world_pose().position);
        self.registry.arrivals.get(&entity).copied().or_else(here)
    }

    /// The point that an entity's `Position`, or the translation of a root, stands for. The digits
    /// come from the entity's `own` exact position, or else from its body in the engine.
    pub fn unround(
        &self,
        entity: Entity,
        rounded: Vec3,
        own: Option<&ExactPosition>,
    ) -> WorldPoint {
        let known = [own.map(|own| WorldPoint(own.0)), self.in_engine(entity)];
        unround(rounded, self.engine.origin(), known)
    }
}

/// Moves each entity whose [`ExactPosition`] the game has set. This writes only the rounded
/// position, from which the rest of sync recovers the exact one.
pub(crate) fn read_exact_positions(
    mut edited: Query<
        (Entity, &ExactPosition, &mut KnownExactPosition, &mut Transform, Has<ChildOf>),
        (Changed<ExactPosition>, Allow<Disabled>),
    >,
    mut bodies: Query<(&mut BodyLink, &mut Position), Allow<Disabled>>,
    children: Query<&Children, Allow<Disabled>>,
    worlds: Res<Worlds>,
) {
    for (entity, exact, mut known, mut transform, has_parent) in &mut edited {
        // `known` is the value that physics last read or wrote, so an equal value is no edit.
        if !known.set_if_neq(KnownExactPosition(Some(exact.0))) {
            continue;
        }
        // Sync finds a move by comparing a body's components with the copies in its `BodyLink`.
        // This move may be too small to change a rounded position, so those copies are cleared.
        let rounded = Vec3::from(WorldPoint(exact.0) - worlds.origin());
        if let Ok((mut link, mut position)) = bodies.get_mut(entity) {
            (link.position, position.0) = (Position::PLACEHOLDER, rounded);
        } else if !has_parent {
            transform.translation = rounded;
            let mut below = bodies.iter_many_mut(children.iter_descendants(entity));
            while let Some((mut link, _)) = below.fetch_next() {
                link.forget_transform();
            }
        }
    }
}

/// Writes the [`ExactPosition`] of each body or root that has moved.
pub(crate) fn write_exact_positions(
    mut moved: Query<
        (Entity, &mut ExactPosition, &mut KnownExactPosition, &Transform),
        (Or<(With<BodyLink>, Without<ChildOf>)>, Or<(Changed<Position>, Changed<Transform>)>),
    >,
    worlds: Res<Worlds>,
    bodies: Query<(), With<BodyLink>>,
) {
    for (entity, mut exact, mut known, transform) in &mut moved {
        let locator = Locator::of(&worlds, entity);
        let position = match bodies.contains(entity) {
            true if worlds.is_frozen(entity) => None,
            true => locator.in_engine(entity),
            false => Some(locator.unround(entity, transform.translation, Some(&exact))),
        };
        // An edit that the game has made during the step is kept for the next.
        if let Some(WorldPoint(position)) = position.filter(|_| known.0 == Some(exact.0)) {
            exact.set_if_neq(ExactPosition(position));
            known.set_if_neq(KnownExactPosition(Some(position)));
        }
    }
}
