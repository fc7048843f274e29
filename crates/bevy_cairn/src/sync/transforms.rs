//! `Transform`s follow the poses that are [ahead](BodyLink::ahead) of them.

use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::system::SystemChangeTick;
use bevy::prelude::*;
use cairn_physics::Pose;

use super::edits::Written;
use super::hierarchy::{Parents, Placement, lineage};
use super::rows::Search;
use super::{BodyLink, Registry};
use crate::RigidBody;

pub(crate) fn write_transforms(
    mut registry: ResMut<Registry>,
    mut queries: ParamSet<(
        Query<(&mut BodyLink, &mut Transform), Without<ChildOf>>,
        (Query<&mut BodyLink>, Query<&mut Transform, Allow<Disabled>>),
    )>,
    children: Query<Entity, (With<ChildOf>, With<RigidBody>)>,
    (kinds, parents): (Query<&RigidBody>, Parents),
    (ticks, mut written): (SystemChangeTick, ResMut<Written>),
    mut due: Local<Vec<(usize, Entity)>>,
) {
    written.transforms = ticks.this_run();
    let registry = &mut *registry;
    let (mut links, _) = queries.p1();
    registry.moved.iter().for_each(|&entity| mark_ahead(&mut links, entity));
    carry_nested(registry, &mut links, &kinds, &parents);

    let search = std::mem::take(&mut registry.search);
    let listed = registry.stepped.iter().chain(&registry.moved).copied();
    search.visit(&mut queries.p0(), listed.clone(), |(mut link, transform)| {
        let link = link.bypass_change_detection();
        if std::mem::take(&mut link.ahead) {
            link.show(transform, link.pose(), 0);
        }
    });

    // A child's `Transform` is relative to its parent's new one.
    let with_depth = |entity| (lineage(entity, &parents).count(), entity);
    let (mut links, mut transforms) = queries.p1();
    let is_ahead = |&entity: &Entity| links.get(entity).is_ok_and(|link| link.ahead);
    match search {
        Search::Listed => due.extend(listed.filter(is_ahead).map(with_depth)),
        Search::Everywhere { .. } => due.extend(children.iter().filter(is_ahead).map(with_depth)),
    }
    due.sort_unstable();
    for (_, entity) in due.drain(..) {
        let above = lineage(entity, &parents).skip(1);
        let outer =
            Placement::of(above.map(|entity| transforms.get(entity).copied().unwrap_or_default()));
        let (Ok(mut link), Ok(transform)) = (links.get_mut(entity), transforms.get_mut(entity))
        else {
            continue;
        };
        let link = link.bypass_change_detection();
        let mut pose = outer.pose.inverse() * link.pose();
        pose.position = Mat3A::from(outer.stretch.inverse()) * pose.position;
        link.ahead = false;
        link.show(transform, pose, outer.digest());
    }
    registry.stepped.clear();
    registry.moved.clear();
}

fn mark_ahead(links: &mut Query<&mut BodyLink>, entity: Entity) {
    if let Ok(mut link) = links.get_mut(entity) {
        link.bypass_change_detection().ahead = true;
    }
}

/// Under a body that moved, a dynamic one stays where it is, and another is taken along.
fn carry_nested(
    Registry { moved, nested, .. }: &mut Registry,
    links: &mut Query<&mut BodyLink>,
    kinds: &Query<&RigidBody>,
    parents: &Parents,
) {
    nested.retain(|&entity| {
        let above = || lineage(entity, parents).skip(1);
        let Ok(kind) = kinds.get(entity) else { return false };
        let is_ahead = |entity| links.get(entity).is_ok_and(|link| link.ahead);
        if !is_ahead(entity) && above().any(is_ahead) {
            match links.get_mut(entity) {
                Ok(mut link) if !kind.is_dynamic() => link.forget_transform(),
                _ => moved.push(entity),
            }
        }
        above().any(|entity| kinds.contains(entity))
    });
    moved.iter().for_each(|&entity| mark_ahead(links, entity));
}

impl BodyLink {
    /// Writes a pose, which lies in a parent whose digest is `outer`.
    #[inline]
    fn show(&mut self, mut transform: Mut<Transform>, pose: Pose, outer: u64) {
        // A `Transform` that the game changed during the step is a teleport, for the next one.
        if self.id.is_some() && self.has_seen(&transform) {
            (transform.translation, transform.rotation) = (pose.position.into(), pose.rotation);
            (self.transform, self.outer) = (Some(*transform), outer);
        }
    }
}
