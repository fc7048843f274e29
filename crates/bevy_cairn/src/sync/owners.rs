//! Writes `ColliderOf` for the colliders whose body has changed, in one batch after `reconcile`.

use bevy::ecs::relationship::{RelationshipHookMode, RelationshipTarget};
use bevy::ecs::system::{SystemBuffer, SystemMeta};
use bevy::ecs::world::DeferredWorld;
use bevy::prelude::*;

use crate::collider::{ColliderOf, RigidBodyColliders};
use crate::worlds::Worlds;

/// Colliders, each with the body that it now belongs to, if any.
#[derive(Default, Deref, DerefMut)]
pub(super) struct NewOwners(Vec<(Entity, Option<Entity>)>);

impl SystemBuffer for NewOwners {
    fn queue(&mut self, _: &SystemMeta, mut world: DeferredWorld) {
        if !self.is_empty() {
            let owners = std::mem::take(&mut self.0);
            world.commands().queue(|world: &mut World| write(world, owners));
        }
    }
}

fn write(world: &mut World, owners: Vec<(Entity, Option<Entity>)>) {
    // The game may observe these components.
    world.resource_mut::<Worlds>().watch.interrupt();
    for (collider, owner) in owners {
        let Ok(mut entity) = world.get_entity_mut(collider) else { continue };
        match owner {
            // A new body with a collider of its own gets both sides of the relationship at once.
            Some(body)
                if body == collider
                    && !entity.contains::<RigidBodyColliders>()
                    && !entity.contains::<ColliderOf>() =>
            {
                let both =
                    (ColliderOf { body }, RigidBodyColliders::from_collection_risky(vec![body]));
                entity.insert_with_relationship_hook_mode(both, RelationshipHookMode::Skip)
            }
            Some(body) => entity.insert(ColliderOf { body }),
            None => entity.remove::<ColliderOf>(),
        };
    }
}
