//! Moves the engine's origin, and restates the ECS relative to it, for `MoveOrigin` and for the
//! restore of a snapshot. It writes `Transform`s, `Position`s, bounds, easing states, the hits of
//! casters, and the parts of joints that are given in the world. It adds an `ExactPosition` where
//! digits would be lost, and triggers `OriginMoved`.
//!
//! Physics finds the game's edits by comparing components with its *copies* of them, in each
//! `BodyLink` and kinematic target. Those are restated too, so that the move is not taken for an
//! edit, and an edit that physics has yet to see stays one.

use bevy::ecs::entity_disabling::Disabled;
use bevy::math::DVec3;
use bevy::prelude::*;
use bevy_transform_interpolation::TranslationEasingState;
use cairn_physics::{Error, WorldPoint};

use super::{IgnoreOrigin, OriginMoved};
use crate::body::{BodyLink, ExactPosition, Position};
use crate::collider::ColliderAabb;
use crate::joint::Joint;
use crate::query::casters;
use crate::sync::{self, Hierarchy, Locator};
use crate::worlds::Worlds;

/// Moves the origin, unless `new` is out of range.
pub(crate) fn move_origin(world: &mut World, new: DVec3) -> Result<(), Error> {
    let moved = OriginMoved { old: world.resource::<Worlds>().origin().0, new };
    if moved.old == new {
        return Ok(());
    }
    // Before the origin moves, take in edits of `ExactPosition` and note where each entity is.
    sync::assign_worlds(world);
    _ = world.run_system_cached(sync::read_exact_positions);
    let places = find_places(world);
    let current = world.run_system_cached(find_current_copies).unwrap_or_default();
    let states = &mut world.resource_mut::<Worlds>().into_inner().states;
    states.iter_mut().try_for_each(|it| it.engine.set_origin(WorldPoint(new)))?;

    for place in places {
        place.rebase(&mut world.entity_mut(place.entity), moved);
    }
    _ = world.run_system_cached_with(renew_copies, current);
    _ = world.run_system_cached_with(rebase_joints_and_bounds, moved);
    _ = world.run_system_cached(casters::cast);
    world.trigger(moved);
    Ok(())
}

/// Where a body or a *root*, which is an entity without a parent, is in the world.
#[derive(Clone, Copy)]
struct Place {
    entity: Entity,
    exact: WorldPoint,
    /// Whether the engine, or an ancestor, keeps all the digits of `exact`. If not, the entity
    /// needs an [`ExactPosition`] to do so.
    is_in_engine: bool,
}

/// The places of all bodies and roots. It walks the archetypes, since no query sees every disabled
/// entity.
fn find_places(world: &World) -> Vec<Place> {
    let place = |entity: EntityRef| {
        let (transform, link) = (entity.get::<Transform>()?, entity.get::<BodyLink>());
        let is_root = !entity.contains::<ChildOf>() && !entity.contains::<IgnoreOrigin>();
        let is_edited = |link: &BodyLink| !link.has_seen(transform) && !is_eased(entity.get());
        // An edited `Position` comes first, then a root's edited `Transform`, and then the link's
        // copy of the position. A root without a body has only its `Transform`.
        let rounded = match (link, entity.get::<Position>()) {
            (Some(link), Some(&position))
                if ![link.position, Position::PLACEHOLDER].contains(&position) =>
            {
                position.0
            }
            (Some(link), _) if !(is_root && is_edited(link)) => link.position.0,
            _ => is_root.then_some(transform.translation)?,
        };
        let locator = Locator::of(world.resource(), entity.id());
        let exact = locator.unround(entity.id(), rounded, entity.get());
        // A body below another entity is placed by that one until it is in the engine.
        let in_engine = locator.in_engine(entity.id());
        let is_in_engine = in_engine.map_or(!is_root, |it| it == exact);
        Some(Place { entity: entity.id(), exact, is_in_engine })
    };
    let transform = world.component_id::<Transform>();
    let archetypes =
        world.archetypes().iter().filter(|it| transform.is_some_and(|id| it.contains(id)));
    let entities = archetypes.flat_map(|archetype| archetype.entities());
    entities.filter_map(|entity| place(world.entity(entity.id()))).collect()
}

/// Whether *easing*, the smoothing between steps, writes an entity's translation in each frame.
fn is_eased(easing: Option<&TranslationEasingState>) -> bool {
    easing.is_some_and(|easing| easing.start.is_some() && easing.end.is_some())
}

impl Place {
    /// Restates the entity's `Position`, the `Transform` and easing state of a root, and the copies
    /// of these in its link.
    fn rebase(&self, entity: &mut EntityWorldMut, moved: OriginMoved) {
        let here = Vec3::from(self.exact - WorldPoint(moved.new));
        let rebase = |point| moved.rebase_towards(point, here);
        if !self.is_in_engine && self.exact.0.is_finite() {
            entity.insert(ExactPosition::known(self.exact.0));
        }
        if let Ok((mut link, mut position)) =
            entity.get_components_mut::<(&mut BodyLink, &mut Position)>()
        {
            let is_edited = link.position != *position;
            position.0 = rebase(position.0);
            // The placeholder differs from every position, so the edit is still found.
            link.position = if is_edited { Position::PLACEHOLDER } else { *position };
        }
        if entity.contains::<ChildOf>() {
            return;
        }
        let Ok((mut transform, link, easing)) = entity.get_components_mut::<(
            &mut Transform,
            Option<&mut BodyLink>,
            Option<&mut TranslationEasingState>,
        )>() else {
            return;
        };
        let (old, rebased) =
            (*transform, |it: Transform| it.with_translation(rebase(it.translation)));
        // Marking the `Transform` as changed would end the easing, which marks it in every frame
        // anyway.
        match is_eased(easing.as_deref()) {
            true => *transform.bypass_change_detection() = rebased(old),
            false => *transform = rebased(old),
        }
        if let Some(mut easing) = easing {
            (easing.start, easing.end) = (easing.start.map(rebase), easing.end.map(rebase));
        }
        if let Some(mut link) = link {
            // If rounding makes the copy equal to an edited `Transform`, the copy is dropped.
            let was_seen = link.has_seen(&old);
            let keeps_edit = |copy: &Transform| was_seen || copy != &*transform;
            link.transform = link.transform.map(rebased).filter(keeps_edit);
        }
    }
}

/// The entities whose copies of their place in the hierarchy are up to date before the move. Only
/// those copies are renewed, since a stale one is the sign of an edit.
#[derive(Default)]
struct CurrentCopies {
    /// The bodies whose `parent_digest`, a hash of the parent's placement in the world, is current.
    digests: Vec<Entity>,
    /// The kinematic bodies that the game has not moved since their `sampled_pose` was taken.
    samples: Vec<Entity>,
}

fn find_current_copies(
    children: Query<(Entity, &BodyLink), (With<ChildOf>, Allow<Disabled>)>,
    (hierarchy, worlds): (Hierarchy, Res<Worlds>),
) -> CurrentCopies {
    let digests =
        children.iter().filter(|&(it, link)| link.parent_digest == hierarchy.parent_digest(it));
    let samples = (worlds.states.iter().flat_map(|world| &world.registry.kinematic_targets))
        .filter(|&(&it, target)| target.sampled_pose == hierarchy.pose_of(it));
    CurrentCopies {
        digests: digests.map(|(it, _)| it).collect(),
        samples: samples.map(|(&it, _)| it).collect(),
    }
}

fn renew_copies(
    In(CurrentCopies { digests, samples }): In<CurrentCopies>,
    mut links: Query<&mut BodyLink, Allow<Disabled>>,
    (hierarchy, mut worlds): (Hierarchy, ResMut<Worlds>),
) {
    for entity in digests {
        links
            .get_mut(entity)
            .into_iter()
            .for_each(|mut link| link.parent_digest = hierarchy.parent_digest(entity));
    }
    for entity in samples {
        let target =
            worlds.of_mut(entity).and_then(|it| it.registry.kinematic_targets.get_mut(&entity));
        target.into_iter().for_each(|target| target.sampled_pose = hierarchy.pose_of(entity));
    }
}

/// Writes every `ColliderAabb` again, and restates the points of joints that are given in the
/// world.
fn rebase_joints_and_bounds(
    In(moved): In<OriginMoved>,
    mut joints: Query<(Entity, &mut Joint), Allow<Disabled>>,
    mut bounds: Query<&mut ColliderAabb>,
    worlds: Res<Worlds>,
) {
    let colliders = worlds.states.iter().flat_map(|world| world.engine.colliders());
    colliders.for_each(|collider| sync::write_aabb(&mut bounds, collider));
    for (entity, mut joint) in &mut joints {
        // Pulley wheels are rounded from the engine's exact positions, so errors do not add up.
        let wheels = worlds
            .of(entity)
            .and_then(|it| it.engine.pulley_wheels(it.registry.joints.get(&entity)?.0));
        let known = wheels.into_iter().flatten().map(|wheel| Vec3::from(wheel - worlds.origin()));
        let rebase = |point| {
            let nearest = |a: &Vec3, b: &Vec3| {
                a.distance(moved.rebase(point)).total_cmp(&b.distance(moved.rebase(point)))
            };
            known
                .clone()
                .min_by(nearest)
                .map_or(moved.rebase(point), |it| moved.rebase_towards(point, it))
        };
        joint.bypass_change_detection().transform_world_parts(rebase, Quat::IDENTITY);
    }
}
