//! Makes the ECS and the engine what they were.

use bevy::ecs::change_detection::Tick;
use bevy::ecs::entity::{EntityHashMap, EntityHashSet};
use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;

use super::columns::Kinds;
use super::identity::{Matching, Provenance, Renaming, belongs_to_physics};
use super::ledger::Ledger;
use super::{Contents, Member};
use crate::InputError;
use crate::engine::{Engine, entity};
use crate::limits::MAX_NESTING;
use crate::prelude::*;

pub(super) fn restore(
    world: &mut World,
    contents: &Contents,
) -> Result<EntityHashMap<Entity>, InputError> {
    let matching = Matching::new(world, contents)?;
    let renaming = &matching.renaming;

    // The hierarchy comes first, so that no despawn takes along what is to stay.
    let mut members: Vec<_> = contents.members.iter().collect();
    if !renaming.is_identity() {
        members.sort_by_key(|member| member.rank);
    }
    members.into_iter().for_each(|member| put_in_place(world, member, renaming));
    world.resource_scope(|world, mut kinds: Mut<Kinds>| {
        dismiss_outsiders(world, contents, &matching, &kinds);
        kinds.restore(world, &contents.columns, &matching);
    });
    world.flush();

    // This also forgets what observers have just noted of all that.
    let mut registry = match renaming.is_identity() {
        true => contents.registry.clone(),
        false => {
            Ledger::of(&contents.registry).open(|it| renaming.get(it), Some(&contents.registry))
        }
    };
    let unseen = contents.members.iter().filter(|member| member.unseen);
    registry.orphans.extend(unseen.map(|member| renaming.get(member.entity)));
    matching.toggled(world).into_iter().for_each(|entity| registry.doubt(entity));
    *world.resource_mut() = registry;
    *world.resource_mut() = contents.announced.clone();
    let mut engine = world.resource_mut::<Engine>();
    engine.restore(&contents.engine);
    if !renaming.is_identity() {
        engine.map_user_data(|data| entity(data).map_or(data, |it| renaming.get(it).to_bits()));
    }
    crate::time::rewind(&mut world.get_resource_or_init(), contents.elapsed.0);
    world.get_resource_or_init::<SolverStats>().step = contents.elapsed.1;

    Provenance::note(world, contents.origin, renaming);
    Ok(matching.renaming.members.into_iter().filter(|(old, new)| old != new).collect())
}

fn put_in_place(world: &mut World, member: &Member, renaming: &Renaming) {
    let Ok(mut entity) = world.get_entity_mut(renaming.get(member.entity)) else { return };
    let parent = member.parent.map(|parent| renaming.get(parent));
    if entity.get::<ChildOf>().map(ChildOf::parent) != parent {
        match parent {
            Some(parent) => entity.insert(ChildOf(parent)),
            None => entity.remove::<ChildOf>(),
        };
    }
    if entity.contains::<Disabled>() != member.disabled {
        if member.disabled {
            entity.insert(Disabled)
        } else {
            entity.remove::<Disabled>()
        };
    }
    if let Some(frame) = member.frame.filter(|frame| Some(frame) != entity.get()) {
        entity.insert(frame);
    }
}

/// Despawns what has come since the snapshot, and takes from older entities what they have gained.
///
/// Another run has no such moment. There, what belongs to physics is despawned, and the rest
/// go back to what they were spawned as.
fn dismiss_outsiders(world: &mut World, contents: &Contents, matching: &Matching, kinds: &Kinds) {
    if matching.outsiders.is_empty() {
        return;
    }
    let rename = |entity: &Entity| matching.renaming.get(*entity);
    let frames = contents.members.iter().filter(|member| member.frame.is_some());
    let frames: EntityHashSet = frames.map(|member| rename(&member.entity)).collect();
    // The meshes of a scene that was still loading are no less part of it for having got their colliders.
    let loading: EntityHashSet =
        contents.values::<ColliderConstructorHierarchy>().keys().map(rename).collect();
    for &outsider in &matching.outsiders {
        let Ok(entity) = world.get_entity(outsider) else { continue };
        let (spawned, now) = (entity.spawn_tick(), world.read_change_tick());
        let is_new = match matching.tick {
            Some(tick) => spawned.is_newer_than(tick, now),
            None => belongs_to_physics(entity),
        };
        let above =
            std::iter::successors(Some(outsider), |&it| Some(world.get::<ChildOf>(it)?.parent()));
        let is_scenery = !entity.contains::<RigidBody>()
            && above.take(MAX_NESTING).any(|it| loading.contains(&it));
        if is_new && !is_scenery && !frames.contains(&outsider) {
            let older = matching.tick.unwrap_or(Tick::new(spawned.get().wrapping_sub(1)));
            despawn_but_for_older(world, outsider, older);
        } else {
            let mut entity = world.entity_mut(outsider);
            kinds.remove_newer(entity.remove::<ColliderOf>(), matching.tick.unwrap_or(spawned));
        }
    }
}

/// Descendants that were there by this tick, such as a camera that has got into a car, only lose their parent.
fn despawn_but_for_older(world: &mut World, root: Entity, tick: Tick) {
    let (mut pending, now) = (vec![root], world.read_change_tick());
    while let Some(entity) = pending.pop() {
        for child in world.get::<Children>(entity).map_or(Vec::new(), |children| children.to_vec())
        {
            match world.entity(child).spawn_tick().is_newer_than(tick, now) {
                true => pending.push(child),
                false => _ = world.entity_mut(child).remove::<ChildOf>(),
            }
        }
    }
    world.despawn(root);
}
