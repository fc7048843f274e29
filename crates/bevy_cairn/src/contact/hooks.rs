//! Runs the game's [`CollisionHooks`] between the narrow phase and the solver, and writes what they
//! decide to the engine's contacts. A modification that the engine refuses is reported to
//! [`Faults`].

use bevy::ecs::system::{ReadOnlySystemParam, StaticSystemParam, SystemParamItem};
use bevy::prelude::*;
use cairn_physics::Contact;

use super::ContactPair;
use crate::error::{FaultKind, Faults};
use crate::worlds::{InWorld, Worlds};

/// Filters and modifies the contacts of colliders that have [`ActiveCollisionHooks`].
///
/// Implement this trait for a system parameter, and pass that type to
/// [`with_collision_hooks`](crate::PhysicsPlugins::with_collision_hooks). Hooks run for a pair of
/// colliders in every step in which the two are awake and near each other. They run on the thread
/// of the schedule, and may use [`SpatialQuery`](crate::SpatialQuery). A hook's decision applies to
/// that step alone.
///
/// ```
/// # use bevy::ecs::system::SystemParam;
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// #[derive(Component, PartialEq)]
/// struct Team(u8);
///
/// #[derive(SystemParam)]
/// struct NoFriendlyFire<'w, 's>(Query<'w, 's, &'static Team>);
///
/// impl CollisionHooks for NoFriendlyFire<'_, '_> {
///     fn filter_pairs(&self, a: Entity, b: Entity, _: &mut Commands) -> bool {
///         !self.0.get_many([a, b]).is_ok_and(|[a, b]| a == b)
///     }
/// }
///
/// App::new().add_plugins(PhysicsPlugins::default().with_collision_hooks::<NoFriendlyFire>());
/// ```
#[expect(unused_variables)]
pub trait CollisionHooks: ReadOnlySystemParam + Send + Sync {
    /// Returns whether the two colliders interact. One of them may be a sensor.
    fn filter_pairs(&self, collider1: Entity, collider2: Entity, commands: &mut Commands) -> bool {
        true
    }

    /// Modifies a contact, and returns whether to keep it. The hook may remove manifolds and
    /// points, and change their normals, penetrations, coefficients and tangent velocities. Points
    /// appear before the colliders touch, with a negative penetration.
    fn modify_contacts(&self, contacts: &mut ContactPair, commands: &mut Commands) -> bool {
        true
    }
}

/// Which [`CollisionHooks`] are called for this collider's contacts.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct ActiveCollisionHooks(u8);

bitflags::bitflags! {
    impl ActiveCollisionHooks: u8 {
        /// Calls [`CollisionHooks::filter_pairs`].
        const FILTER_PAIRS = 1;
        /// Calls [`CollisionHooks::modify_contacts`].
        const MODIFY_CONTACTS = 1 << 1;
    }
}

/// What the hooks want done with a contact.
pub(crate) enum HookDecision {
    /// The contact is left out of this step.
    Reject(Contact),
    /// The modified contact, and the collider that asked for the hook, which gets the blame if the
    /// modification is invalid.
    Amend(Contact, Entity),
}

/// Calls the hooks for each contact that asks for them. This system only reads the engine, so that
/// the hooks may read it too.
pub(crate) fn run_hooks<H: CollisionHooks + 'static>(
    worlds: Res<Worlds>,
    hooks: StaticSystemParam<H>,
    active: Query<&ActiveCollisionHooks>,
    mut commands: Commands,
) -> Vec<(InWorld, HookDecision)>
where
    for<'w, 's> SystemParamItem<'w, 's, H>: CollisionHooks,
{
    let mut decide = |mut contact: Contact| {
        let mut pair = ContactPair::take(&mut contact)?;
        let colliders = [pair.collider1, pair.collider2];
        let requester_of = |hook| {
            colliders
                .into_iter()
                .find(|&entity| active.get(entity).is_ok_and(|active| active.contains(hook)))
        };
        if requester_of(ActiveCollisionHooks::FILTER_PAIRS).is_some()
            && !hooks.filter_pairs(colliders[0], colliders[1], &mut commands)
        {
            return Some(HookDecision::Reject(contact));
        }
        let requester =
            requester_of(ActiveCollisionHooks::MODIFY_CONTACTS).filter(|_| !contact.sensor)?;
        let keep = hooks.modify_contacts(&mut pair, &mut commands);
        contact.manifolds = pair.manifolds;
        Some(if keep {
            HookDecision::Amend(contact, requester)
        } else {
            HookDecision::Reject(contact)
        })
    };
    let mut decisions = Vec::new();
    for world in worlds.stepping() {
        let own = world.engine.contacts_for_review().into_iter().filter_map(&mut decide);
        decisions.extend(own.map(|decision| (world.name, decision)));
    }
    decisions
}

/// Writes the hooks' decisions to the engine, and reports the modifications that it refuses.
pub(crate) fn apply_decisions(
    In(decisions): In<Vec<(InWorld, HookDecision)>>,
    mut worlds: ResMut<Worlds>,
    mut faults: ResMut<Faults>,
) {
    let mut refused = bevy::ecs::entity::EntityHashSet::new();
    for (world, decision) in &decisions {
        let Some(engine) = worlds.states.get_mut(*world).map(|it| &mut it.engine) else { continue };
        match decision {
            HookDecision::Reject(contact) => engine.reject_contact(contact),
            HookDecision::Amend(contact, requester) => {
                if let Err(cause) = engine.amend_contact(contact) {
                    faults.report(*requester, FaultKind::Hook, cause);
                    refused.insert(*requester);
                }
            }
        }
    }
    // Forget the faults that did not recur in this step, so that a new one is reported.
    let stands_still = |entity| worlds.stepping_of(entity).is_none();
    faults.retain(FaultKind::Hook, |entity| refused.contains(&entity) || stands_still(entity));
}
