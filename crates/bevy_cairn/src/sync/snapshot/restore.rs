//! Makes the ECS and the engine what they were.

use bevy::ecs::entity::{EntityHashMap, EntityHashSet};
use bevy::ecs::entity_disabling::Disabled;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;

use super::columns::Kinds;
use super::ledger::Ledger;
use super::{Contents, Member, Tracked};
use crate::engine::{Engine, entity};
use crate::prelude::*;

pub(super) fn restore(world: &mut World, contents: &Contents) -> EntityHashMap<Entity> {
    let at_home = contents.home == Some(world.id());
    let (mut renamed, unwanted) = match_up(world, &contents.members, at_home);
    let now =
        |entity, renamed: &EntityHashMap<Entity>| renamed.get(&entity).copied().unwrap_or(entity);

    // The hierarchy comes first, so that no despawn takes along what is to stay.
    for member in &contents.members {
        if let Ok(entity) = world.get_entity_mut(now(member.entity, &renamed)) {
            put_in_place(entity, member.parent.map(|parent| now(parent, &renamed)), member);
        }
    }
    unwanted.into_iter().for_each(|entity| _ = world.try_despawn(entity));
    world.resource_scope(|world, mut kinds: Mut<Kinds>| {
        kinds.restore(world, &contents.columns, (&mut renamed, at_home))
    });
    world.flush();

    // This also forgets what observers have just noted of all that.
    let mut registry = match renamed.is_empty() {
        true => contents.registry.clone(),
        false => Ledger::of(&contents.registry)
            .open(|entity| now(entity, &renamed), Some(&contents.registry)),
    };
    let unseen = contents.members.iter().filter(|member| member.unseen);
    registry.orphans.extend(unseen.map(|member| now(member.entity, &renamed)));
    *world.resource_mut() = registry;
    *world.resource_mut() = contents.announced.clone();
    let mut engine = world.resource_mut::<Engine>();
    engine.restore(&contents.engine);
    if !renamed.is_empty() {
        engine.map_user_data(|data| {
            entity(data).map_or(data, |entity| now(entity, &renamed).to_bits())
        });
    }
    crate::time::rewind(&mut world.resource_mut(), contents.elapsed.0);
    world.resource_mut::<SolverStats>().step = contents.elapsed.1;
    renamed
}

fn census(
    tracked: Query<(Entity, Option<&PhysicsId>), Tracked>,
) -> Vec<(Entity, Option<PhysicsId>)> {
    tracked.iter().map(|(entity, id)| (entity, id.copied())).collect()
}

/// Finds or spawns an entity for each member. Returns those that differ, and the tracked ones left over.
fn match_up(
    world: &mut World,
    members: &[Member],
    at_home: bool,
) -> (EntityHashMap<Entity>, Vec<Entity>) {
    let present = world.run_system_cached(census).unwrap_or_default();
    let tracked = members.iter().filter(|member| member.frame.is_none());
    let same =
        at_home && tracked.map(|member| (member.entity, member.id)).eq(present.iter().copied());
    if same && members[present.len()..].iter().all(|member| world.get_entity(member.entity).is_ok())
    {
        return default();
    }

    let by_id: HashMap<_, _> =
        present.iter().filter_map(|&(entity, id)| Some((id?, entity))).collect();
    let nameless: EntityHashSet =
        present.iter().filter(|(_, id)| id.is_none()).map(|&(entity, _)| entity).collect();
    let (mut taken, mut renamed) = (EntityHashSet::new(), EntityHashMap::new());
    let found: Vec<_> = members
        .iter()
        .map(|member| by_id.get(&member.id?).copied().filter(|&entity| taken.insert(entity)))
        .collect();
    for (member, found) in members.iter().zip(found) {
        // In another app the same number may be anything, so there it must at least play the same part.
        let stands = match member.frame {
            _ if at_home => world.get_entity(member.entity).is_ok(),
            Some(_) => world.get::<Children>(member.entity).is_some(),
            None => nameless.contains(&member.entity),
        };
        let own = || Some(member.entity).filter(|&entity| stands && taken.insert(entity));
        let entity = found.or_else(own).unwrap_or_else(|| world.spawn_empty().id());
        if entity != member.entity {
            renamed.insert(member.entity, entity);
        }
    }
    (
        renamed,
        present
            .iter()
            .map(|&(entity, _)| entity)
            .filter(|entity| !taken.contains(entity))
            .collect(),
    )
}

fn put_in_place(mut entity: EntityWorldMut, parent: Option<Entity>, member: &Member) {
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
