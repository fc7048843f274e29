//! Restates the ECS relative to a new origin. It writes `Transform`s, `Position`s, bounds, hits and
//! the world parts of joints, and the copies in links, easing states and kinematic targets. An edit
//! that physics has yet to see stays an edit.

use bevy::ecs::entity_disabling::Disabled;
use bevy::math::DVec3;
use bevy::prelude::*;
use bevy_transform_interpolation::TranslationEasingState;
use cairn_physics::{Error, WorldPoint};

use super::{IgnoreOrigin, OriginMoved};
use crate::body::{BodyLink, ExactPosition, Position};
use crate::collider::ColliderAabb;
use crate::engine::Engine;
use crate::joint::Joint;
use crate::query::casters;
use crate::registry::Registry;
use crate::sync::{self, Hierarchy, Locator};

/// Moves the origin, unless `new` is out of range.
pub(crate) fn move_origin(world: &mut World, new: DVec3) -> Result<(), Error> {
    let moved = OriginMoved { old: world.resource::<Engine>().origin().0, new };
    if moved.old == new {
        return Ok(());
    }
    _ = world.run_system_cached(sync::read_exact_positions);
    let places = find_places(world);
    let current = world.run_system_cached(find_current_copies).unwrap_or_default();
    world.resource_mut::<Engine>().set_origin(WorldPoint(new))?;

    for place in places {
        place.rebase(&mut world.entity_mut(place.entity), moved);
    }
    _ = world.run_system_cached_with(renew_copies, current);
    _ = world.run_system_cached_with(rebase_joints_and_bounds, moved);
    _ = world.run_system_cached(casters::cast);
    world.trigger(moved);
    Ok(())
}

/// Where a body, or an entity without a parent, is in the world.
#[derive(Clone, Copy)]
struct Place {
    entity: Entity,
    exact: WorldPoint,
    /// Whether the engine holds `exact`. If not, the entity needs an [`ExactPosition`] to do so.
    is_in_engine: bool,
}

/// The places of all bodies and roots. It walks the archetypes, since no query sees every disabled
/// entity.
fn find_places(world: &World) -> Vec<Place> {
    let locator = Locator { engine: world.resource(), registry: world.resource() };
    let place = |entity: EntityRef| {
        let (transform, link) = (entity.get::<Transform>()?, entity.get::<BodyLink>());
        let is_root = !entity.contains::<ChildOf>() && !entity.contains::<IgnoreOrigin>();
        let is_edited = |link: &BodyLink| !link.has_seen(transform) && !is_eased(entity.get());
        let rounded = match (link, entity.get::<Position>()) {
            (Some(link), Some(&position))
                if ![link.position, Position::PLACEHOLDER].contains(&position) =>
            {
                position.0
            }
            (Some(link), _) if !(is_root && is_edited(link)) => link.position.0,
            _ => is_root.then_some(transform.translation)?,
        };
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

/// Whether easing writes an entity's translation in each frame.
fn is_eased(easing: Option<&TranslationEasingState>) -> bool {
    easing.is_some_and(|easing| easing.start.is_some() && easing.end.is_some())
}

impl Place {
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
        // A change would end the easing, which marks the `Transform` as changed in every frame anyway.
        match is_eased(easing.as_deref()) {
            true => *transform.bypass_change_detection() = rebased(old),
            false => *transform = rebased(old),
        }
        if let Some(mut easing) = easing {
            (easing.start, easing.end) = (easing.start.map(rebase), easing.end.map(rebase));
        }
        if let Some(mut link) = link {
            let was_seen = link.has_seen(&old);
            let keeps_edit = |copy: &Transform| was_seen || copy != &*transform;
            link.transform = link.transform.map(rebased).filter(keeps_edit);
        }
    }
}

/// The entities whose copies of what the hierarchy says are up to date.
#[derive(Default)]
struct CurrentCopies {
    /// The bodies whose digest is that of their parent's placement.
    digests: Vec<Entity>,
    /// The kinematic bodies that have not been moved since they were sampled.
    samples: Vec<Entity>,
}

fn find_current_copies(
    children: Query<(Entity, &BodyLink), (With<ChildOf>, Allow<Disabled>)>,
    (hierarchy, registry): (Hierarchy, Res<Registry>),
) -> CurrentCopies {
    let digests =
        children.iter().filter(|&(it, link)| link.parent_digest == hierarchy.parent_digest(it));
    let samples = registry
        .kinematic_targets
        .iter()
        .filter(|&(&it, target)| target.sampled_pose == hierarchy.pose_of(it));
    CurrentCopies {
        digests: digests.map(|(it, _)| it).collect(),
        samples: samples.map(|(&it, _)| it).collect(),
    }
}

fn renew_copies(
    In(CurrentCopies { digests, samples }): In<CurrentCopies>,
    mut links: Query<&mut BodyLink, Allow<Disabled>>,
    (hierarchy, mut registry): (Hierarchy, ResMut<Registry>),
) {
    for entity in digests {
        links
            .get_mut(entity)
            .into_iter()
            .for_each(|mut link| link.parent_digest = hierarchy.parent_digest(entity));
    }
    for entity in samples {
        registry.kinematic_targets[&entity].sampled_pose = hierarchy.pose_of(entity);
    }
}

fn rebase_joints_and_bounds(
    In(moved): In<OriginMoved>,
    mut joints: Query<(Entity, &mut Joint), Allow<Disabled>>,
    mut bounds: Query<&mut ColliderAabb>,
    (engine, registry): (Res<Engine>, Res<Registry>),
) {
    engine.colliders().for_each(|collider| sync::write_aabb(&mut bounds, collider));
    for (entity, mut joint) in &mut joints {
        let wheels = registry.joints.get(&entity).and_then(|&(id, _)| engine.pulley_wheels(id));
        let known = wheels.into_iter().flatten().map(|wheel| Vec3::from(wheel - engine.origin()));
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
