//! Bodies that are new: spawned, cloned, part of a scene, or short of a component.

use bevy::ecs::entity::{ComponentCloneCtx, SourceComponent};
use bevy::ecs::lifecycle::HookContext;
use bevy::ecs::world::DeferredWorld;
use bevy::prelude::*;

use super::{BodyLink, Registry};
use crate::body::Loads;
use crate::prelude::*;

impl BodyLink {
    /// Gives a new body a pose to be read before physics first runs. In the world of a scene, that pose would pass
    /// for one that the game gave.
    pub fn on_add(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
        if !world.contains_resource::<Registry>() {
            return;
        }
        let mut entity = world.entity_mut(entity);
        let Ok((transform, mut position, mut rotation, mut link)) =
            entity.get_components_mut::<(&Transform, &mut Position, &mut Rotation, &mut Self)>()
        else {
            return;
        };
        if *position == Position::PLACEHOLDER {
            position.0 = transform.translation;
            link.position = *position;
        }
        if *rotation == Rotation::PLACEHOLDER {
            rotation.0 = transform.rotation;
            link.rotation = *rotation;
        }
        link.transform = None;
    }

    /// Clones a [`Position`]. What physics wrote to the original must not pass for what the game wants of the clone.
    pub fn clone_position(source: &SourceComponent, context: &mut ComponentCloneCtx) {
        source.read::<Position>().into_iter().for_each(|&it| context.write_target_component(it));
        let (original, clone) = (context.source(), context.target());
        // This runs before the clone gets its components.
        context.queue_deferred(move |world, _| {
            if let Some(&Self { position, rotation, asleep, .. }) = world.get(original) {
                let mut link = Self::default();
                (link.position, link.rotation, link.asleep) = (position, rotation, asleep);
                world.entity_mut(clone).insert(link);
            }
        });
    }
}

type Incomplete = Or<(
    Or<(Without<Transform>, Without<Position>, Without<Rotation>)>,
    Or<(Without<LinearVelocity>, Without<AngularVelocity>, Without<Loads>, Without<BodyLink>)>,
    Or<(Without<ComputedMass>, Without<ComputedAngularInertia>, Without<ComputedCenterOfMass>)>,
)>;

/// Gives bodies back the required components that the game has removed.
pub(crate) fn complete_bodies(
    world: &mut World,
    bodies: &mut QueryState<
        (Entity, &RigidBody, Option<&Transform>, Option<&BodyLink>),
        Incomplete,
    >,
) {
    let missing = bodies.iter(world).map(|(entity, &kind, transform, link)| {
        (entity, (kind, transform.copied().or_else(|| link?.transform).unwrap_or_default()))
    });
    let missing: Vec<_> = missing.collect();
    _ = world.try_insert_batch(missing);
}

/// What a scene gives in its own world's axes is placed by its root.
#[cfg(feature = "bevy_scene")]
pub(crate) fn place_instance(
    ready: On<bevy::world_serialization::WorldInstanceReady>,
    spawner: Res<WorldInstanceSpawner>,
    mut bodies: Query<(&mut BodyLink, &mut Position, &mut Rotation, Has<Sleeping>)>,
    mut joints: Query<&mut Joint>,
    hierarchy: super::Hierarchy,
) {
    /// A pose this near that of the `Transform`, in metres for each metre from the origin, was derived from it.
    const ROUNDING: f32 = 1e-5;

    let root = hierarchy.in_world(ready.entity);
    let is_moved = root != super::hierarchy::Placement::IDENTITY;
    let place = |point: Vec3| root.pose.transform_point((root.stretch * point).into()).to_vec3();
    for entity in spawner.iter_instance_entities(ready.instance_id) {
        if let Ok(mut joint) = joints.get_mut(entity) {
            joint.move_world(place, root.pose.rotation);
        }
        let Ok((mut link, mut position, mut rotation, sleeps)) = bodies.get_mut(entity) else {
            continue;
        };
        let own = hierarchy.pose_of(entity);
        if ![link.position, Position::PLACEHOLDER].contains(&position) {
            position.0 = place(position.0);
            if position.abs_diff_eq(own.position.into(), ROUNDING * (1.0 + position.length())) {
                link.position = *position;
            }
        }
        if ![link.rotation, Rotation::PLACEHOLDER].contains(&rotation) {
            rotation.0 = root.pose.rotation * rotation.0;
            if rotation.abs_diff_eq(own.rotation, ROUNDING) {
                link.rotation = *rotation;
            }
        }
        // What it rested on may not be there.
        link.asleep |= sleeps && is_moved;
    }
}
