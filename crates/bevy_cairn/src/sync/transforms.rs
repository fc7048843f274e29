//! Writes the `Transform` of each body whose pose has changed, at the end of each run of physics.
//! Such a `Transform` is *stale* until then. It reads the registry's lists of such bodies and
//! empties them, and updates their `BodyLink`s, the list of bodies below other bodies, and
//! `WritebackTicks`.
//!
//! A `BodyLink` is the component in which a body keeps what physics last knew of it, including the
//! pose to write. A *digest* is a hash of the parent's placement in the world, or zero without a
//! parent, by which a later move of an ancestor is noticed. *Stretch* is the part of that placement
//! that is not rigid.

use bevy::ecs::change_detection::Tick;
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::system::SystemChangeTick;
use bevy::prelude::*;
use cairn_physics::Pose;

use super::Locator;
use super::change_ticks::WritebackTicks;
use super::hierarchy::{ExactPositions, Parents, Placement, RootedPlacement, self_and_ancestors};
use crate::body::{BodyLink, RigidBody};
use crate::registry::{MovedBodies, MovedBodySearch, Registry};
use crate::worlds::Worlds;

/// Writes the bodies without a parent first, and then the others from the top down.
pub(crate) fn write_transforms(
    (mut worlds, mut moved): (ResMut<Worlds>, ResMut<MovedBodies>),
    mut queries: ParamSet<(
        Query<(&mut BodyLink, &mut Transform), Without<ChildOf>>,
        (Query<&mut BodyLink>, Query<&mut Transform, Allow<Disabled>>),
    )>,
    children: Query<Entity, (With<ChildOf>, With<RigidBody>)>,
    (kinds, parents): (Query<&RigidBody>, Parents),
    exact: ExactPositions,
    (ticks, mut written): (SystemChangeTick, ResMut<WritebackTicks>),
    mut due: Local<Vec<(usize, Entity)>>,
) {
    // This tick tells these writes from the game's edits.
    written.transforms = ticks.this_run();
    let (mut links, _) = queries.p1();
    // A body's ancestors may be in any world, so all are marked before any is asked about.
    let stale = worlds.states.iter().flat_map(|world| &world.registry.stale_transforms);
    stale.for_each(|&entity| mark_stale(&mut links, entity));
    for world in worlds.states.iter_mut() {
        update_nested_bodies(&mut world.registry, &mut links, (&kinds, &parents), ticks);
        moved.listed.append(&mut world.registry.stale_transforms);
    }

    // The bodies are found from the lists or, if many moved, by a pass over all of them.
    let search = std::mem::take(&mut moved.search);
    let listed = moved.listed.iter().copied();
    search.visit(&mut queries.p0(), listed.clone(), |(mut link, transform)| {
        let link = link.bypass_change_detection();
        if std::mem::take(&mut link.transform_is_stale) {
            link.write_transform(transform, link.pose(), 0);
        }
    });

    // A child's `Transform` is relative to its parent's new one.
    let with_depth = |entity| (self_and_ancestors(entity, &parents).count(), entity);
    let (mut links, mut transforms) = queries.p1();
    let is_stale = |&entity: &Entity| links.get(entity).is_ok_and(|link| link.transform_is_stale);
    match search {
        MovedBodySearch::ByList => due.extend(listed.filter(is_stale).map(with_depth)),
        MovedBodySearch::AllRows { .. } => {
            due.extend(children.iter().filter(is_stale).map(with_depth))
        }
    }
    due.sort_unstable();
    // Siblings mostly follow each other, and share the work on their parent.
    let mut last_parent = None::<(Entity, u64, Mat3A, RootedPlacement)>;
    for (_, entity) in due.drain(..) {
        let Ok(parent) = parents.get(entity).map(ChildOf::parent) else { continue };
        let transform_of = |entity| transforms.get(entity).copied().unwrap_or_default();
        last_parent.take_if(|&mut (last, ..)| last != parent);
        let &mut (_, digest, unstretch, ref parent) = last_parent.get_or_insert_with(|| {
            let chain = self_and_ancestors(parent, &parents).map(transform_of);
            let rooted = RootedPlacement::of(parent, &parents, transform_of);
            let unstretch = Mat3A::from(rooted.rest.stretch.inverse());
            (parent, Placement::of(chain).digest(), unstretch, rooted)
        });
        let (Ok(mut link), Ok(transform)) = (links.get_mut(entity), transforms.get_mut(entity))
        else {
            continue;
        };
        let (link, locator) = (link.bypass_change_detection(), Locator::of(&worlds, entity));
        // The offset from the parent is taken in `f64`, so that it keeps its digits far from the
        // origin.
        let outer = parent.pose(locator, &exact);
        let local = outer.inverse_transform_point(locator.unround(entity, link.position.0, None));
        let position = unstretch * local;
        let pose = Pose::new(position, outer.rotation.conjugate() * link.rotation.0);
        link.transform_is_stale = false;
        link.write_transform(transform, pose, digest);
    }
    moved.listed.clear();
}

fn mark_stale(links: &mut Query<&mut BodyLink>, entity: Entity) {
    if let Ok(mut link) = links.get_mut(entity) {
        link.bypass_change_detection().transform_is_stale = true;
    }
}

/// Deals with bodies below a body that has moved. A dynamic body stays where it is, so its
/// `Transform` becomes stale. A static or kinematic body keeps its `Transform`, and the next sync
/// moves it to where that now puts it. Bodies that are no longer below another leave the list.
fn update_nested_bodies(
    Registry { stale_transforms, nested_bodies, .. }: &mut Registry,
    links: &mut Query<&mut BodyLink>,
    (kinds, parents): (&Query<&RigidBody>, &Parents),
    ticks: SystemChangeTick,
) {
    nested_bodies.retain(|&entity| {
        let above = || self_and_ancestors(entity, parents).skip(1);
        let Ok(kind) = kinds.get(entity) else { return false };
        let is_stale = |entity| links.get(entity).is_ok_and(|link| link.transform_is_stale);
        if !is_stale(entity) && above().any(is_stale) {
            match links.get_mut(entity) {
                Ok(mut link) if !kind.is_dynamic() => {
                    link.forget_transform();
                    // Scans ignore the tick of write-back itself.
                    link.set_last_changed(Tick::new(ticks.this_run().get().wrapping_sub(1)));
                }
                _ => stale_transforms.push(entity),
            }
        }
        above().any(|entity| kinds.contains(entity))
    });
    stale_transforms.iter().for_each(|&entity| mark_stale(links, entity));
}

impl BodyLink {
    /// Writes `pose`, which is relative to a parent with this digest, into the body's `Transform`.
    #[inline]
    fn write_transform(&mut self, mut transform: Mut<Transform>, pose: Pose, parent_digest: u64) {
        // A `Transform` that the game changed during the step is kept, and teleports the body in
        // the next step.
        if self.id.is_some() && self.has_seen(&transform) {
            let (translation, scale) = (pose.position.into(), transform.scale);
            // Reading the `Transform` back would stall on the narrower writes of its fields.
            let new = Transform { translation, rotation: pose.rotation, scale };
            (*transform, self.transform, self.parent_digest) = (new, Some(new), parent_digest);
        }
    }
}
