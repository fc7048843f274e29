//! Keeps a character from colliding with its own hands, and with what they carry. The hands move
//! with the character, so any push on it would never end. Before each step, it spawns and despawns
//! `Joint`s that constrain nothing and only disable collision.

use bevy::ecs::entity::EntityHashSet;
use bevy::platform::collections::HashSet;
use bevy::prelude::*;

use super::engine::Overlaps;
use super::group::Groups;
use super::hand::{GrabHand, GrabHold};
use crate::kit::transforms::WorldTransforms;
use crate::prelude::*;

/// Marks a joint that only disables collision between a character and a body that it carries.
#[derive(Component, Clone, Reflect)]
pub(super) struct CarrierJoint;

/// Keeps one [`CarrierJoint`] for each hand with a collider that is a descendant of a character. It
/// also keeps one for the held body and all that is jointed to it, if the hand's greatest force,
/// `caps[0]`, could lift them. A door or a heavy crate still blocks the character that holds it.
pub(super) fn update(
    hands: Query<(Entity, Option<&GrabHold>), With<GrabHand>>,
    characters: Query<(), With<CharacterController>>,
    joints: Query<(Entity, &Joint), With<CarrierJoint>>,
    (groups, overlaps, transforms): (Groups, Overlaps, WorldTransforms),
    (fields, worlds): (FieldQuery, SubWorlds),
    mut commands: Commands,
) {
    let all_hands: EntityHashSet = hands.iter().map(|(hand, _)| hand).collect();
    let mut wanted = HashSet::new();
    for (hand, hold) in hands.iter().filter(|it| !worlds.is_frozen(it.0)) {
        let Some(owner) = transforms.ancestors(hand).find(|&it| characters.contains(it)) else {
            continue;
        };
        let load = hold.and_then(|hold| {
            let group = groups.tied_group(hold.body, &all_hands)?;
            (groups.mass(&group) * fields.gravity_on(hold.body).length() <= hold.caps[0])
                .then_some(group)
        });
        let own = overlaps.has_colliders(hand).then_some(hand);
        let bodies = load
            .into_iter()
            .flatten()
            .chain(own)
            .filter(|&body| body != owner && worlds.world_of(body) == worlds.world_of(owner));
        wanted.extend(bodies.map(|body| [owner, body]));
    }
    for (entity, joint) in joints.iter().filter(|it| !worlds.is_frozen(it.1.body1)) {
        if !wanted.remove(&[joint.body1, joint.body2]) {
            commands.entity(entity).try_despawn();
        }
    }
    // The order of joints affects the solver's results, so they are sorted by position, not by
    // hash.
    let place = |body| transforms.in_world(body).translation.to_array().map(f32::to_bits);
    let mut new: Vec<_> = wanted.into_iter().collect();
    new.sort_by_key(|pair| pair.map(place));
    for [owner, body] in new {
        commands.spawn((CarrierJoint, Joint::generic(owner, body), JointCollisionDisabled));
    }
}
